//! Enumeration of multiple solutions in order of weight.

use std::ops::ControlFlow;

use foldhash::{HashMap, HashSet};

use super::{Control, Options, limits, search_and_verify};
use crate::problem::{Function, InputTable, Problem, Specification, Term};
use crate::runtime::{Context, Work, WorkBudget, tuning};
use crate::search::Outcome;
use crate::search::bank::{Bank, CostModel, EnumerationStatus, TermCursor};
use crate::theory::batch_eval::Lane;
use crate::theory::{Sort, Value};
use crate::verify::{PointSet, Verifier};

/// A request for more solutions than this is served in batches.
const MAX_BATCH_SIZE: usize = 256;
/// Terms are compared on at most this many inputs. The verifier checks every resulting candidate.
const MAX_INPUT_ROWS: usize = 32;

/// Calls `on_solution` with up to `count` distinct solutions in ascending order of weight. There
/// are fewer calls if no more solutions exist or a limit is reached. If `count` exceeds 256 they
/// are produced in batches, each sorted separately.
pub fn solutions(
    problem: &Problem,
    options: &Options,
    control: &Control,
    count: usize,
    mut on_solution: impl FnMut(&[Term]) -> ControlFlow<()>,
) -> Outcome<()> {
    limits::run_with_limits(options, control, |context| {
        let first = match search_and_verify(problem, options, context).into_result() {
            Ok(first) => first,
            Err(failure) => return failure,
        };
        let mut emitted: HashSet<Vec<Term>> = HashSet::default();
        let mut batch_size = if count <= MAX_BATCH_SIZE { count } else { 1 };
        loop {
            let solutions = collect_alternatives(
                problem,
                first.clone(),
                batch_size,
                tuning::SOLVE_ALTERNATIVES_IMPROVEMENT_BUDGET.get(),
                context,
            );
            let is_last = solutions.len() < batch_size || batch_size == count;
            for solution in solutions {
                if emitted.len() < count
                    && emitted.insert(solution.clone())
                    && on_solution(&solution).is_break()
                {
                    return Outcome::Solved(());
                }
            }
            if is_last {
                return Outcome::Solved(());
            }
            batch_size = count.min(batch_size * 2);
        }
    })
}

fn compute_total_weight(problem: &Problem, bodies: &[Term]) -> u32 {
    problem
        .functions
        .iter()
        .zip(bodies)
        .map(|(function, body)| function.compute_weight(body))
        .fold(0, u32::saturating_add)
}

/// Returns the `count` lowest-weight solutions obtained by replacing one subterm of `first` with a
/// term from the bank.
///
/// The first pass keeps at most `count` terms that agree on the bank's rows. Unless those rows are
/// the whole specification, a dropped term may be a solution where the kept ones are not, so a
/// second pass keeps every term.
pub(super) fn collect_alternatives(
    problem: &Problem,
    first: Vec<Term>,
    count: usize,
    improvement_budget: Work,
    context: &Context,
) -> Vec<Vec<Term>> {
    let examples = match problem.classify_specification() {
        Specification::Examples(examples) => Some(examples),
        _ => None,
    };
    let mut is_lossless = examples.iter().flatten().any(|examples| !examples.is_empty())
        && examples.iter().flatten().all(|examples| examples.len() <= MAX_INPUT_ROWS);
    let create_replacer = |index: usize, max_equivalent_terms: usize| {
        let example_inputs = examples
            .iter()
            .flat_map(|examples| &examples[index])
            .map(|example| example.inputs.to_vec());
        let inputs: Vec<Vec<Value>> = example_inputs.take(MAX_INPUT_ROWS).collect();
        SubtermReplacer::new(&problem.functions[index], &first[index], inputs, max_equivalent_terms)
    };
    let create_replacers = |max_equivalent_terms: usize| -> Vec<SubtermReplacer> {
        (0..first.len()).map(|index| create_replacer(index, max_equivalent_terms)).collect()
    };
    let mut replacers = create_replacers(count);
    let mut tried: HashSet<Vec<Term>> = [first.clone()].into_iter().collect();
    let mut solutions = vec![(compute_total_weight(problem, &first), first.clone())];
    let (verifier, mut budget) = (Verifier::new(problem, context), WorkBudget::new(context));
    loop {
        let mut is_complete = true;
        for (index, replacer) in replacers.iter_mut().enumerate() {
            let status = budget.run_with_limit(100_000 + budget.work_done() / 8, |budget| {
                replacer.bank.enumerate_terms(budget)
            });
            for body in replacer.generate_candidates().take_while(|_| budget.charge_work(2_000)) {
                let function = &problem.functions[index];
                if function.max_weight.is_some_and(|limit| function.compute_weight(&body) > limit) {
                    continue;
                }
                let mut solution = first.clone();
                solution[index] = body;
                let weight = compute_total_weight(problem, &solution);
                let rank = solutions.partition_point(|(other, _)| *other <= weight);
                if rank < count
                    && tried.insert(solution.clone())
                    && verifier.verify_solution(&solution, false).is_ok()
                {
                    solutions.insert(rank, (weight, solution));
                    solutions.truncate(count);
                }
            }
            let worst_weight =
                solutions.get(count.saturating_sub(1)).map_or(u32::MAX, |(weight, _)| *weight);
            let max_useful_weight = worst_weight
                .saturating_sub(1)
                .min(problem.functions[index].max_weight.unwrap_or(u32::MAX));
            is_complete &= matches!(status, EnumerationStatus::Exhausted { .. })
                || replacer.bank.has_reached_weight(max_useful_weight)
                // Where the grammar has any constant, this ends a bounded stream without a proof.
                || problem.functions[index].max_weight.is_some_and(|limit| replacer.bank.has_passed_weight(limit));
        }
        if is_complete && !is_lossless {
            (replacers, is_lossless, is_complete) = (create_replacers(usize::MAX), true, false);
        }
        if is_complete
            || budget.is_exhausted()
            || (solutions.len() >= count && budget.work_done() >= improvement_budget)
        {
            return solutions.into_iter().map(|(_, solution)| solution).collect();
        }
    }
}

/// Finds terms in the bank that are observationally equivalent to a subterm of `body`.
struct SubtermReplacer {
    body: Term,
    bank: Bank,
    subterms_by_outputs: HashMap<(Sort, Vec<Lane>), Vec<Term>>,
    /// Set when there are no examples: any start term is then a candidate, regardless of its
    /// outputs.
    tries_every_body: bool,
    cursors: Vec<TermCursor>,
}

impl SubtermReplacer {
    fn new(
        function: &Function,
        body: &Term,
        mut inputs: Vec<Vec<Value>>,
        max_equivalent_terms: usize,
    ) -> SubtermReplacer {
        let literals: Vec<Value> = body
            .collect_subterms()
            .iter()
            .filter_map(|subterm| subterm.as_literal().cloned())
            .collect();
        let tries_every_body = inputs.is_empty();
        if tries_every_body {
            let mut points = PointSet::new(&function.params, 0);
            points.add_random_points(MAX_INPUT_ROWS, &literals);
            inputs = (0..MAX_INPUT_ROWS).map(|row| points.get_point(row)).collect();
        }
        let mut table = InputTable::new(&function.params, inputs.iter().map(Vec::as_slice));
        let mut subterms_by_outputs: HashMap<(Sort, Vec<Lane>), Vec<Term>> = HashMap::default();
        for subterm in body.collect_subterms() {
            let outputs = inputs
                .iter()
                .map(|row| Some(table.interner.encode(subterm.sort(), &subterm.evaluate(row)?)));
            if let Some(outputs) = outputs.collect() {
                subterms_by_outputs.entry((subterm.sort(), outputs)).or_default().push(subterm);
            }
        }
        let mut bank = Bank::new(CostModel::by_weight(function.grammar.clone()), table, &literals);
        bank.set_max_equivalent_terms(max_equivalent_terms);
        let cursors = vec![TermCursor::default(); function.grammar.nonterminals().len()];
        SubtermReplacer { body: body.clone(), bank, subterms_by_outputs, tries_every_body, cursors }
    }

    /// Yields the candidate bodies built from terms added to the bank since the last call.
    fn generate_candidates(&mut self) -> impl Iterator<Item = Term> {
        let SubtermReplacer { body, bank, subterms_by_outputs, tries_every_body, cursors } = self;
        let (body, bank, subterms, grammar) =
            (&*body, &*bank, &*subterms_by_outputs, bank.grammar());
        let new_terms = grammar.nonterminals().flat_map(move |(nonterminal_id, nonterminal)| {
            cursors[nonterminal_id.0].read_new_terms(bank.term_table(nonterminal_id)).map(
                move |(id, outputs)| (nonterminal_id, id, (nonterminal.sort, outputs.to_vec())),
            )
        });
        new_terms.flat_map(move |(nonterminal_id, id, key)| {
            let root = (*tries_every_body && nonterminal_id == grammar.start()).then_some(body);
            subterms.get(&key).into_iter().flatten().chain(root).map(move |subterm| {
                replace_subterm(
                    body,
                    subterm,
                    &grammar.build_term(&bank.build_derivation(nonterminal_id, id)),
                )
            })
        })
    }
}

fn replace_subterm(body: &Term, old: &Term, new: &Term) -> Term {
    body.rewrite_subterms(|subterm| (subterm == old).then(|| new.clone()))
}
