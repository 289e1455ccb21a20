//! Top-down deduction: satisfying a goal by inverting the grammar's rules, with operands from the
//! bank.

pub mod bits;
mod combined;
pub mod ints;
mod pareto;
pub mod registry;
pub mod text;

use super::bank::Bank;
use super::unify::PredicateSet;
use super::{ExampleSet, Goal};
use crate::problem::{Derivation, NonterminalId};
use crate::runtime::WorkBudget;

/// Inverts the operators of one theory. Each deducer is bound to one bank, which grows between
/// calls.
///
/// Derivations belong to the bank's grammar. The caller evaluates them, so an incorrect one only
/// costs time.
pub trait Deducer: Send {
    /// A term of at most `max_size` nodes that satisfies `goal`, the smallest found within
    /// `budget`. The goal may be for any nonterminal, of any sort.
    fn solve_goal(
        &mut self,
        bank: &mut Bank,
        goal: &Goal,
        max_size: u32,
        budget: &mut WorkBudget,
    ) -> Option<Derivation>;

    /// Terms that satisfy `goal` on the row `seed` and on as many other rows as possible,
    /// preferring `uncovered_examples`.
    fn deduce_branches(
        &mut self,
        bank: &mut Bank,
        goal: &Goal,
        seed: usize,
        uncovered_examples: &ExampleSet,
        budget: &mut WorkBudget,
    ) -> Vec<Derivation> {
        deduce_branches_incrementally(self, bank, goal, seed, uncovered_examples, budget)
    }

    /// Terms of `nonterminal`, beyond those in the bank, that may serve as a conditional's
    /// predicate to separate the rows `inside` from the rows `outside`, with either polarity.
    fn deduce_predicates(
        &mut self,
        _bank: &mut Bank,
        _nonterminal: NonterminalId,
        _inside: &ExampleSet,
        _outside: &ExampleSet,
        _budget: &mut WorkBudget,
    ) -> Vec<Derivation> {
        Vec::new()
    }

    /// A term that satisfies the task's root `goal` with conditionals below its root, each of at
    /// most `max_leaves` branches.
    fn solve_nested_conditionals(
        &mut self,
        _bank: &mut Bank,
        _predicates: &mut PredicateSet,
        _goal: &Goal,
        _max_leaves: usize,
        _budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        None
    }
}

/// Solves `goal` on the row `seed`, then again with each row of `uncovered_examples` that the last
/// term fails on.
fn deduce_branches_incrementally(
    deducer: &mut (impl Deducer + ?Sized),
    bank: &mut Bank,
    goal: &Goal,
    seed: usize,
    uncovered_examples: &ExampleSet,
    budget: &mut WorkBudget,
) -> Vec<Derivation> {
    let mut care_set = ExampleSet::empty(bank.row_count());
    let mut found: Vec<Derivation> = Vec::new();
    for row in [seed].into_iter().chain(uncovered_examples.iter()) {
        if care_set.contains(row) {
            continue;
        }
        let mut extended_care_set = care_set.clone();
        extended_care_set.insert(row);
        let quota = budget.remaining_work() / 4;
        let solution = budget.run_with_limit(quota, |budget| {
            deducer.solve_goal(
                bank,
                &goal.restrict_to(goal.nonterminal, extended_care_set),
                u32::MAX,
                budget,
            )
        });
        match solution.and_then(|branch| Some((bank.evaluate_derivation(&branch)?, branch))) {
            Some((outputs, branch)) => {
                care_set = goal.find_satisfied_rows(&outputs).intersection(uncovered_examples);
                found.push(branch);
            }
            None if found.is_empty() || budget.is_exhausted() => break,
            None => {}
        }
    }
    found
}

/// The deducer that inverts no rule and only looks goals up in the bank.
#[derive(Clone, Copy, Debug, Default)]
pub struct LookupDeducer;

impl Deducer for LookupDeducer {
    fn solve_goal(
        &mut self,
        bank: &mut Bank,
        goal: &Goal,
        max_size: u32,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        budget.charge_work(if goal.care_set.count() == bank.row_count() {
            50
        } else {
            2 * bank.term_table(goal.nonterminal).len() as usize
        });
        bank.lookup_goal(goal).filter(|found| found.size() <= max_size)
    }

    fn deduce_branches(
        &mut self,
        _: &mut Bank,
        _: &Goal,
        _: usize,
        _: &ExampleSet,
        _: &mut WorkBudget,
    ) -> Vec<Derivation> {
        Vec::new()
    }
}
