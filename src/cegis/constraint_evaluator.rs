//! Evaluates the constraints at a set of points for a batch of bank terms, using the outputs stored
//! in the banks.

use std::ops::Range;

use foldhash::HashMap;

use super::spec::get_callee;
use crate::problem::{
    Definedness, Evaluator, Kernel, Node, NonterminalId, Registers, Term, ensure_stack,
};
use crate::runtime::WorkBudget;
use crate::search::bank::{Bank, TermId};
use crate::theory::batch_eval::{self, FALSE, Lane, UNDEFINED};
use crate::theory::{Sort, ValueInterner};
use crate::verify::Point;

const BATCH_LANES: usize = 512;

/// Where an input of the kernel comes from.
enum InputSource {
    /// A call: the function, its sort, and which of the function's calls it is. A bank has one row
    /// for each point of its first call, then for each point of its second, and so on.
    Call(usize, Sort, usize),
    /// A call-free subterm, whose column is computed once.
    Fixed,
}

pub struct ConstraintEvaluator {
    kernel: Kernel,
    inputs: Vec<(InputSource, Vec<Lane>)>,
    point_count: usize,
    interner: ValueInterner,
    registers: Registers,
    truth_values: Vec<Lane>,
    is_exact: bool,
}

impl ConstraintEvaluator {
    /// Compiles `formula`, whose `calls` must not be nested. Returns `None` if a value is
    /// unspecified.
    pub fn new(formula: &Term, calls: &[Term], points: &[Point]) -> Option<ConstraintEvaluator> {
        let (mut subterms, mut interner) = (Vec::new(), ValueInterner::default());
        let kernel = Kernel::compile(
            &abstract_subterms(formula, &mut subterms, &mut HashMap::default()),
            &mut interner,
        )?;
        let copies = (BATCH_LANES / points.len()).max(1);
        let input = |input: &Node| {
            let &Node::Hole(hole) = input else { return None };
            let subterm = &subterms[hole];
            if let Some(function) = get_callee(subterm) {
                let call_index = calls
                    .iter()
                    .filter(|call| get_callee(call) == Some(function))
                    .position(|call| call == subterm)?;
                return Some((InputSource::Call(function, subterm.sort(), call_index), Vec::new()));
            }
            let value =
                |point: &Point| Evaluator { variables: point, bodies: &[] }.evaluate(subterm, &[]);
            let lanes =
                points.iter().map(|point| Some(interner.encode(subterm.sort(), &value(point)?)));
            Some((InputSource::Fixed, lanes.collect::<Option<Vec<_>>>()?.repeat(copies)))
        };
        let inputs = kernel.inputs().iter().map(input).collect::<Option<_>>()?;
        let (registers, truth_values) = Default::default();
        Some(ConstraintEvaluator {
            kernel,
            inputs,
            point_count: points.len(),
            interner,
            registers,
            truth_values,
            is_exact: true,
        })
    }

    /// Whether no term has been rejected because of an undefined value.
    pub fn is_exact(&self) -> bool {
        self.is_exact
    }

    /// Calls `report` with the formula's truth value at each point for each term in `block` of
    /// function `varied`, with the other functions fixed to `ids`. Term ids index the term tables
    /// of `nonterminals`.
    pub fn evaluate_batch(
        &mut self,
        banks: &[Bank],
        nonterminals: &[NonterminalId],
        ids: &[TermId],
        (varied, block): (usize, Range<TermId>),
        budget: &mut WorkBudget,
        mut report: impl FnMut(TermId, &[Lane]),
    ) {
        let (mut first, mut batch_size) =
            (block.start, (BATCH_LANES / self.point_count).max(1) as TermId);
        while first < block.end && !budget.context().stop.is_raised() {
            let terms = first..block.end.min(first + batch_size);
            for (source, column) in &mut self.inputs {
                let InputSource::Call(function, sort, call_index) = *source else { continue };
                let bank = &banks[function];
                column.clear();
                for id in terms.clone() {
                    let lanes = bank
                        .term_table(nonterminals[function])
                        .outputs(if function == varied { id } else { ids[function] });
                    column.extend_from_slice(
                        &lanes[call_index * self.point_count..][..self.point_count],
                    );
                }
                // An interned value has a different lane in each interner.
                let is_interned =
                    |lane: Lane| sort != Sort::Int || batch_eval::decode_small_int(lane).is_none();
                for lane in column
                    .iter_mut()
                    .filter(|lane| batch_eval::has_undefined(sort) && is_interned(**lane))
                {
                    *lane = bank
                        .interner()
                        .decode(sort, *lane)
                        .map_or(UNDEFINED, |value| self.interner.encode(sort, &value));
                }
            }
            let len = terms.len() * self.point_count;
            self.truth_values.resize(len, FALSE);
            let columns: Vec<&[Lane]> =
                self.inputs.iter().map(|(_, column)| &column[..len]).collect();
            let definedness = self.kernel.run(
                &columns,
                &mut self.truth_values,
                &mut self.interner,
                &mut self.registers,
            );
            budget
                .charge_work(100 + 10 * terms.len() + self.kernel.instruction_count() * (30 + len));
            match definedness {
                // One term invalidated the batch, so the remaining terms are evaluated
                // individually.
                Definedness::Invalid if terms.len() > 1 => batch_size = 1,
                Definedness::Invalid => (self.is_exact, first) = (false, terms.end),
                _ => {
                    first = terms.end;
                    terms
                        .zip(self.truth_values.chunks_exact(self.point_count))
                        .for_each(|(id, truths)| report(id, truths));
                }
            }
        }
    }
}

/// Replaces each call and each maximal call-free subterm of `term` by a hole, and appends it to
/// `subterms`.
fn abstract_subterms(
    term: &Term,
    subterms: &mut Vec<Term>,
    cache: &mut HashMap<Term, Term>,
) -> Term {
    if let Some(cached) = cache.get(term) {
        return cached.clone();
    }
    let replaced = if get_callee(term).is_some() || !term.contains_function() {
        subterms.push(term.clone());
        Term::leaf(Node::Hole(subterms.len() - 1), term.sort())
    } else {
        term.with_operands(
            term.operands()
                .iter()
                .map(|operand| ensure_stack(|| abstract_subterms(operand, subterms, cache))),
        )
    };
    cache.insert(term.clone(), replaced.clone());
    replaced
}
