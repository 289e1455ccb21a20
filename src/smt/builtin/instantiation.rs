//! Adds instances of the axioms of arrays and quantifiers, whose terms are otherwise unconstrained
//! variables. A universal formula is instantiated with the array indices and the witnesses.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{Bit, Solver};
use crate::problem::{BinderKind, Evaluator, Node, Term};
use crate::theory::{ArrayOp, Op, Sort, Value};

/// A term that first appears in an instance is one generation younger than the instance's
/// arguments. Younger terms than this are not used as arguments.
const MAX_GENERATION: u32 = 1;
/// The maximum number of instances of one quantifier.
const MAX_INSTANCES: usize = 100;
/// Only this many reads of one array are related to each other.
const MAX_RELATED_READS: usize = 64;

/// A quantified formula, or an equation between arrays, which quantifies over their index.
struct Quantifier {
    formula: Term,
    sorts: Vec<Sort>,
    is_existential: bool,
    generation: u32,
    has_witness: bool,
    instances: HashSet<Vec<Term>>,
}

#[derive(Default)]
pub struct Instantiations {
    /// The index for the next witness variable.
    pub next_variable: usize,
    /// The unconstrained terms that have no axioms yet, with their generations.
    pending: Vec<(Term, u32)>,
    generation: u32,
    quantifiers: Vec<Quantifier>,
    arguments: Vec<(Term, u32)>,
    reads_by_array: HashMap<Term, Vec<Term>>,
}

fn build_read(array: &Term, index: &Term) -> Term {
    Term::op(Op::Array(ArrayOp::Select), [array.clone(), index.clone()])
}

fn build_equation(left: &Term, right: &Term) -> Term {
    Term::op(Op::Eq, [left.clone(), right.clone()])
}

impl Quantifier {
    fn instantiate(&self, arguments: &[Term]) -> Term {
        match self.formula.operands() {
            [left, right] => {
                build_equation(&build_read(left, &arguments[0]), &build_read(right, &arguments[0]))
            }
            _ => self.formula.instantiate(arguments),
        }
    }
}

impl Instantiations {
    pub fn add_term(&mut self, term: &Term) {
        self.pending.push((term.clone(), self.generation));
    }

    fn add_argument(&mut self, argument: &Term) {
        if self.generation <= MAX_GENERATION
            && self.arguments.iter().all(|(other, _)| other != argument)
        {
            self.arguments.push((argument.clone(), self.generation));
        }
    }

    /// Returns the axioms about `term`, and registers it if it is a quantifier.
    fn generate_axioms(&mut self, term: &Term) -> Vec<Term> {
        let (sorts, is_existential) = match (term.as_op(), term.operands()) {
            (Some(Op::Array(ArrayOp::Select)), [array, index]) => {
                return self.generate_read_axioms(term, array, index);
            }
            (Some(Op::Eq), [left, _]) if let Sort::Array(&[index_sort, _]) = left.sort() => {
                (vec![index_sort], false)
            }
            _ if let Some((binder, _)) = term.as_binder() => (
                binder.variables.iter().map(|variable| variable.sort).collect(),
                binder.kind == BinderKind::Exists,
            ),
            _ => return Vec::new(),
        };
        let (formula, generation, instances) = (term.clone(), self.generation, HashSet::default());
        self.quantifiers.push(Quantifier {
            formula,
            sorts,
            is_existential,
            generation,
            has_witness: false,
            instances,
        });
        Vec::new()
    }

    fn generate_read_axioms(&mut self, read: &Term, array: &Term, index: &Term) -> Vec<Term> {
        self.add_argument(index);
        let value = match (array.as_op(), array.operands()) {
            (Some(Op::Array(ArrayOp::Store)), [inner, stored_index, element]) => {
                self.add_argument(stored_index);
                Term::op(
                    Op::Ite,
                    [
                        build_equation(index, stored_index),
                        element.clone(),
                        build_read(inner, index),
                    ],
                )
            }
            (Some(Op::Array(ArrayOp::Const(_))), [element]) => element.clone(),
            (Some(Op::Ite), [condition, then, otherwise]) => Term::op(
                Op::Ite,
                [condition.clone(), build_read(then, index), build_read(otherwise, index)],
            ),
            _ => {
                let reads = self.reads_by_array.entry(array.clone()).or_default();
                let relate = |other: &Term| {
                    Term::op(
                        Op::Implies,
                        [build_equation(index, &other.operands()[1]), build_equation(read, other)],
                    )
                };
                let axioms = reads.iter().take(MAX_RELATED_READS).map(relate).collect();
                reads.push(read.clone());
                return axioms;
            }
        };
        vec![build_equation(read, &value)]
    }
}

impl Solver {
    /// Whether a quantifier or an equation between arrays is encoded. Their instances accumulate.
    pub fn has_quantifiers(&self) -> bool {
        !self.instantiations.quantifiers.is_empty()
    }

    pub(super) fn assert_pending_axioms(&mut self) {
        while let Some((term, generation)) = self.instantiations.pending.pop() {
            self.instantiations.generation = generation;
            for axiom in self.instantiations.generate_axioms(&term) {
                let holds = self.encode_formula(&axiom);
                self.add_clause([holds]);
            }
        }
        self.instantiations.generation = 0;
    }

    /// Adds the witnesses that the last model relies on or, if it has them all, the instances.
    /// Returns whether there was a new one.
    pub(super) fn instantiate_quantifiers(&mut self) -> bool {
        let (mut witnessed, mut instantiated): (Vec<(Bit, Term, u32)>, Vec<_>) = Default::default();
        let Instantiations { quantifiers, arguments, next_variable, .. } = &mut self.instantiations;
        for quantifier in quantifiers.iter_mut().filter(|quantifier| !quantifier.has_witness) {
            let holds_somewhere =
                self.formulas[&quantifier.formula].negate_if(!quantifier.is_existential);
            if self.search.is_relied_on(holds_somewhere) {
                quantifier.has_witness = true;
                let create_witness = |&sort: &Sort| {
                    *next_variable += 1;
                    Term::leaf(Node::Variable(*next_variable - 1), sort)
                };
                let witnesses = quantifier.sorts.iter().map(create_witness).collect_vec();
                let usable = witnesses.iter().filter(|_| quantifier.generation <= MAX_GENERATION);
                arguments.extend(usable.map(|witness| (witness.clone(), quantifier.generation)));
                let instance =
                    negate_if(quantifier.instantiate(&witnesses), !quantifier.is_existential);
                witnessed.push((holds_somewhere, instance, quantifier.generation));
            }
        }
        for quantifier in quantifiers.iter_mut().filter(|_| witnessed.is_empty()) {
            let holds_everywhere =
                self.formulas[&quantifier.formula].negate_if(quantifier.is_existential);
            if !self.search.is_relied_on(holds_everywhere) {
                continue;
            }
            let choices = quantifier
                .sorts
                .iter()
                .map(|&sort| arguments.iter().filter(move |(term, _)| term.sort() == sort));
            for choice in choices.multi_cartesian_product().take(MAX_INSTANCES) {
                let (terms, generations): (Vec<Term>, Vec<u32>) =
                    choice.into_iter().cloned().unzip();
                if quantifier.instances.insert(terms.clone()) {
                    let generation = generations
                        .into_iter()
                        .fold(quantifier.generation, |max, next| max.max(next + 1));
                    let instance =
                        negate_if(quantifier.instantiate(&terms), quantifier.is_existential);
                    instantiated.push((holds_everywhere, instance, generation));
                }
            }
        }
        let has_new = !witnessed.is_empty() || !instantiated.is_empty();
        for (premise, instance, generation) in witnessed.into_iter().chain(instantiated) {
            self.instantiations.generation = generation;
            let holds = self.encode_formula(&instance);
            self.add_clause([!premise, holds]);
        }
        has_new
    }

    /// Stores the value of each read in its array in `model`, which has the witnesses' values too.
    pub(super) fn extract_arrays(&self, model: &mut [Value]) -> Option<()> {
        let reads = self.instantiations.reads_by_array.values().flatten();
        for read in reads.sorted_by_key(|read| read.depth()) {
            let [array, index] = read.operands() else { continue };
            let &Node::Variable(variable) = array.node() else { continue };
            let index = Evaluator { variables: model, bodies: &[] }.evaluate(index, &[])?;
            let operands = [model[variable].clone(), index, self.extract_value(read)?];
            model[variable] = Op::Array(ArrayOp::Store).apply(&operands)?;
        }
        Some(())
    }
}

fn negate_if(formula: Term, condition: bool) -> Term {
    if condition { Term::op(Op::Not, [formula]) } else { formula }
}
