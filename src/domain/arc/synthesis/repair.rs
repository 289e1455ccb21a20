//! Tests proposals in the whole language, and repairs those that are one call away from a solution.
//!
//! An edit replaces one subterm, its site. The rest of the program is compiled once for each site,
//! and only replacements with a new value on the first example are run through it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::validation::{Validator, run_metered};
use crate::domain::arc::language::{self, ANY, apply_primitive, in_ascending_order};
use crate::domain::arc::template::{
    Template, TermResolver, build_call, build_constant, find_unknown_call,
};
use crate::guide::UntypedTerm;
use crate::problem::{Node, Term};
use crate::runtime::WorkBudget;
use crate::theory::{Op, Primitive, Value};

/// The number of most frequent proposals that are edited, and whose subterms are operands.
const MAX_EDITED_PROPOSALS: usize = 32;
/// The most subterms of proposals that become operands.
const MAX_SUBTERMS: usize = 200;
/// The most partly repaired programs, which arise when a proposal has several unknown calls.
const MAX_PARTIAL_REPAIRS: usize = 300;
/// The cost of a proposal is this, plus one for every `CALLS_PER_COST` calls.
const PROPOSAL_COST: u32 = 2;
const CALLS_PER_COST: usize = 8;

/// A kind of edit, in the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Edit {
    /// Leaves the program as it is.
    Keep,
    /// Replaces the function of an unknown call.
    ResolveUnknown,
    /// Replaces the function of a call, reorders its operands or replaces it by one of them.
    ReplaceFunction,
    /// Replaces one operand of a call.
    ReplaceOperand,
    /// Replaces an unknown call by any call of up to two operands, or adds an operand to it.
    ReplaceUnknown,
    /// Applies a unary function to a subterm.
    InsertCall,
}

impl Edit {
    fn get_cost(self) -> u32 {
        match self {
            Edit::Keep => 0,
            Edit::ResolveUnknown => 2,
            Edit::ReplaceFunction | Edit::ReplaceOperand => 6,
            Edit::ReplaceUnknown | Edit::InsertCall => 8,
        }
    }
}

/// A term and its value on the first example.
type Operand = Rc<(Term, Value)>;

/// The edits that remain to be tried.
pub(super) struct ProposalRepair {
    /// The distinct proposals with their frequencies, the most frequent first.
    proposals: Vec<(Term, usize)>,
    /// The program and the site of each edit, by kind and order of arrival.
    queue: BTreeMap<(Edit, usize), (Term, Term)>,
    queued_count: usize,
    partial_repair_count: usize,
}

impl ProposalRepair {
    pub fn new(proposals: &[UntypedTerm]) -> ProposalRepair {
        let frequencies = proposals.iter().counts();
        let distinct =
            proposals.iter().unique().sorted_by_key(|proposal| Reverse(frequencies[proposal]));
        let proposals = distinct
            .map(|proposal| {
                (TermResolver::default().resolve_term(proposal, &[]), frequencies[proposal])
            })
            .collect_vec();
        let mut repair = ProposalRepair {
            proposals: proposals.clone(),
            queue: BTreeMap::new(),
            queued_count: 0,
            partial_repair_count: 0,
        };
        if let Some((first, _)) = proposals.first() {
            repair.enqueue_edit(Edit::Keep, first, first);
        }
        proposals
            .iter()
            .take(MAX_EDITED_PROPOSALS)
            .for_each(|(program, _)| repair.enqueue_edits(program));
        repair
    }

    fn enqueue_edit(&mut self, edit: Edit, program: &Term, site: &Term) {
        self.queued_count += 1;
        self.queue.insert((edit, self.queued_count), (program.clone(), site.clone()));
    }

    fn enqueue_edits(&mut self, program: &Term) {
        if let Some(site) = find_unknown_call(program) {
            self.enqueue_edit(Edit::ResolveUnknown, program, &site);
            return self.enqueue_edit(Edit::ReplaceUnknown, program, &site);
        }
        for site in
            program.collect_subterms().iter().rev().filter(|site| site.as_literal().is_none())
        {
            for edit in [Edit::ReplaceFunction, Edit::ReplaceOperand, Edit::InsertCall] {
                self.enqueue_edit(edit, program, site);
            }
        }
    }

    /// Whether no edit remains.
    pub fn is_exhausted(&self) -> bool {
        self.queue.is_empty()
    }

    /// Whether the next edit is cheap and likely enough to run before any other search.
    pub fn is_urgent(&self) -> bool {
        self.partial_repair_count == 0
            && self.queue.keys().next().is_some_and(|(edit, _)| *edit <= Edit::ResolveUnknown)
    }

    /// The distinct calls in the most frequent proposals that contain no unknown call.
    pub fn list_subterms(&self) -> Vec<Term> {
        let subterms = self
            .proposals
            .iter()
            .take(MAX_EDITED_PROPOSALS)
            .flat_map(|(program, _)| program.collect_subterms());
        let calls = subterms
            .unique()
            .filter(|term| !term.operands().is_empty() && find_unknown_call(term).is_none());
        calls.take(MAX_SUBTERMS).collect()
    }

    /// Tries the next edit, and returns the best solution that it gives, with its cost.
    pub fn run_slice(
        &mut self,
        validator: &Validator,
        budget: &mut WorkBudget,
    ) -> Option<(Term, u32)> {
        let ((edit, _), (program, site)) = self.queue.pop_first()?;
        let programs = match edit {
            Edit::Keep => self.proposals.clone(),
            _ => self
                .apply_edit(edit, &program, &site, validator, budget)
                .into_iter()
                .map(|program| (program, 1))
                .collect(),
        };
        // The solutions vote on the test outputs, and the shortest one with the winning outputs is taken.
        let (mut solutions, mut votes) = (Vec::new(), HashMap::<_, usize>::default());
        for (program, frequency) in programs {
            if budget.reserve_programs(1) == 1
                && !budget.is_exhausted()
                && let Some(predictions) = validator.validate_program(&program, budget)
            {
                *votes.entry(predictions.clone()).or_default() += frequency;
                solutions.push((program, predictions));
            }
        }
        let (solution, _) = solutions.into_iter().min_by_key(|(program, predictions)| {
            (predictions.contains(&None), Reverse(votes[predictions]), program.size())
        })?;
        log::debug!("grids: a proposal satisfies the examples after the edit {edit:?}");
        let call_count =
            solution.collect_subterms().iter().filter(|term| !term.operands().is_empty()).count();
        Some((solution, PROPOSAL_COST + edit.get_cost() + (call_count / CALLS_PER_COST) as u32))
    }

    /// The results of `edit` at `site` of `program` that satisfy the first example.
    fn apply_edit(
        &mut self,
        edit: Edit,
        program: &Term,
        site: &Term,
        validator: &Validator,
        budget: &mut WorkBudget,
    ) -> Vec<Term> {
        let input = &validator.inputs[0];
        let constant_input = [Term::leaf(Node::Literal(input.clone()), ANY)];
        let hole = Term::leaf(Node::Hole(0), ANY);
        let context = program.rewrite_subterms(|term| (term == site).then(|| hole.clone()));
        let has_unknown_calls = find_unknown_call(&context).is_some();
        let compile_context = || {
            Some(in_ascending_order(|| {
                Template::compile(context.substitute_params(&constant_input))
            }))
        };
        let Some(compiled_context) = run_metered(budget, compile_context) else {
            return Vec::new();
        };
        let mut cache = HashMap::default();
        let mut to_operand = |term: &Term| {
            Some(Rc::new((
                term.clone(),
                run_metered(budget, || {
                    in_ascending_order(|| evaluate_term(term, input, &mut cache))
                })?,
            )))
        };
        let Some(operands) =
            site.operands().iter().map(&mut to_operand).collect::<Option<Vec<_>>>()
        else {
            return Vec::new();
        };
        let constants = language::named_constants().map(|(_, value)| build_constant(&value));
        let functions = language::SIGNATURE
            .primitives()
            .filter(|primitive| primitive.name != "call")
            .filter_map(|primitive| (language::SIGNATURE.parse_constant)(primitive.name));
        let subterms = program
            .collect_subterms()
            .into_iter()
            .chain(self.list_subterms())
            .filter(|term| term.as_literal().is_none());
        let candidates =
            subterms.unique().chain(constants).filter_map(|term| to_operand(&term)).collect_vec();
        let functions = functions
            .filter_map(|(function, _)| to_operand(&build_constant(&function)))
            .collect_vec();
        let current = to_operand(site);

        let (mut results, mut is_passing) = (Vec::new(), HashMap::<Value, bool>::default());
        let mut partial_values = HashSet::default();
        let mut try_call = |primitive: &'static Primitive, arguments: &[&Operand]| {
            if !budget.charge_work(100) {
                return;
            }
            let values = arguments.iter().map(|argument| argument.1.clone()).collect_vec();
            let Some(value) =
                run_metered(budget, || in_ascending_order(|| apply_primitive(primitive, &values)))
            else {
                return;
            };
            let passes = match is_passing.get(&value) {
                _ if has_unknown_calls => partial_values.insert(value),
                Some(&passes) => passes,
                None => {
                    let output = run_metered(budget, || {
                        in_ascending_order(|| compiled_context.evaluate(input, &[&value]))
                    });
                    *is_passing.entry(value).or_insert(output.as_ref() == validator.outputs.first())
                }
            };
            if passes && results.len() < MAX_PARTIAL_REPAIRS {
                let terms = arguments.iter().map(|argument| argument.0.clone());
                let replacement = if primitive.name == "identity" {
                    arguments[0].0.clone()
                } else {
                    build_call(primitive.name, terms)
                };
                results.push(context.substitute_holes(&[replacement]));
            }
        };
        let mut try_every_function = |arguments: &[&Operand]| {
            let primitives = language::SIGNATURE
                .primitives()
                .filter(|primitive| primitive.operands.len() == arguments.len());
            primitives.for_each(|primitive| try_call(primitive, arguments));
        };
        let original = operands.iter().collect_vec();
        match edit {
            Edit::Keep => {}
            Edit::ResolveUnknown if original.is_empty() => {
                let identity = language::SIGNATURE.find_primitive("identity", 1);
                candidates
                    .iter()
                    .chain(&functions)
                    .cartesian_product(identity)
                    .for_each(|(item, identity)| try_call(identity, &[item]));
            }
            Edit::ResolveUnknown | Edit::ReplaceFunction => {
                try_every_function(&original);
                let closures = candidates.iter().filter(|item| {
                    matches!(
                        item.1,
                        Value::Datum(crate::theory::domain_value::DomainValue::Function(_))
                    )
                });
                closures
                    .for_each(|closure| try_every_function(&[&[closure], &original[..]].concat()));
                if edit == Edit::ReplaceFunction {
                    original
                        .iter()
                        .copied()
                        .permutations(original.len())
                        .skip(1)
                        .for_each(|arguments| try_every_function(&arguments));
                    original.iter().for_each(|operand| try_every_function(&[operand]));
                }
            }
            Edit::ReplaceOperand => {
                for (index, item) in
                    (0..original.len()).cartesian_product(candidates.iter().chain(&functions))
                {
                    if let Some(Op::Primitive(primitive)) = site.as_op() {
                        try_call(
                            primitive,
                            &[&original[..index], &[item], &original[index + 1..]].concat(),
                        );
                    }
                }
            }
            Edit::ReplaceUnknown => {
                for item in candidates.iter().chain(&functions) {
                    (0..=original.len()).for_each(|index| {
                        try_every_function(
                            &[&original[..index], &[item], &original[index..]].concat(),
                        )
                    });
                    try_every_function(&[item]);
                }
                candidates
                    .iter()
                    .cartesian_product(&candidates)
                    .for_each(|(first, second)| try_every_function(&[first, second]));
            }
            Edit::InsertCall => current.iter().for_each(|current| try_every_function(&[current])),
        }
        if has_unknown_calls {
            for partial in results.drain(..).take(MAX_PARTIAL_REPAIRS - self.partial_repair_count) {
                self.partial_repair_count += 1;
                find_unknown_call(&partial)
                    .into_iter()
                    .for_each(|site| self.enqueue_edit(Edit::ResolveUnknown, &partial, &site));
            }
        }
        results
    }
}

/// The value of `term` on `input`, with the values of its subterms kept in `cache`.
fn evaluate_term(
    term: &Term,
    input: &Value,
    cache: &mut HashMap<Term, Option<Value>>,
) -> Option<Value> {
    if let Some(value) = cache.get(term) {
        return value.clone();
    }
    let value = match (term.node(), term.as_op()) {
        (Node::Literal(value), _) => Some(value.clone()),
        (Node::Param(_), _) => Some(input.clone()),
        (_, Some(Op::Primitive(primitive))) => {
            let operands = term.operands().iter().map(|operand| {
                crate::problem::ensure_stack(|| evaluate_term(operand, input, cache))
            });
            operands
                .collect::<Option<Vec<_>>>()
                .and_then(|operands| apply_primitive(primitive, &operands))
        }
        _ => None,
    };
    cache.insert(term.clone(), value.clone());
    value
}
