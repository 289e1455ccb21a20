//! Composes the deducers of several theories on a grammar that mixes their sorts.

use super::Deducer;
use crate::problem::{Derivation, NonterminalId};
use crate::runtime::WorkBudget;
use crate::search::bank::Bank;
use crate::search::unify::PredicateSet;
use crate::search::{ExampleSet, Goal};
use crate::theory::Sort;

/// A deducer, and the sorts of the goals that it takes.
pub type TheoryDeducer = (Box<dyn Deducer>, fn(Sort) -> bool);

/// Passes each goal to the deducers that take its sort, in order, with equal shares of the budget.
pub struct CombinedDeducer(pub Vec<TheoryDeducer>);

impl CombinedDeducer {
    fn run_deducers<R: IntoIterator<Item = Derivation>>(
        &mut self,
        sort: Sort,
        budget: &mut WorkBudget,
        mut run: impl FnMut(&mut dyn Deducer, &mut WorkBudget) -> R,
    ) -> Vec<Derivation> {
        let applicable: Vec<_> =
            self.0.iter_mut().filter(|(_, takes_sort)| takes_sort(sort)).collect();
        let quota = budget.remaining_work() / applicable.len().max(1) as u64;
        let run_deducer = |(deducer, _): &mut TheoryDeducer| {
            budget.run_with_limit(quota, |budget| run(&mut **deducer, budget))
        };
        applicable.into_iter().flat_map(run_deducer).collect()
    }
}

impl Deducer for CombinedDeducer {
    fn solve_goal(
        &mut self,
        bank: &mut Bank,
        goal: &Goal,
        max_size: u32,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let found =
            self.run_deducers(bank.grammar()[goal.nonterminal].sort, budget, |deducer, budget| {
                deducer.solve_goal(bank, goal, max_size, budget)
            });
        found.into_iter().min_by_key(Derivation::size)
    }

    fn deduce_branches(
        &mut self,
        bank: &mut Bank,
        goal: &Goal,
        seed: usize,
        uncovered_examples: &ExampleSet,
        budget: &mut WorkBudget,
    ) -> Vec<Derivation> {
        self.run_deducers(bank.grammar()[goal.nonterminal].sort, budget, |deducer, budget| {
            deducer.deduce_branches(bank, goal, seed, uncovered_examples, budget)
        })
    }

    fn deduce_predicates(
        &mut self,
        bank: &mut Bank,
        nonterminal: NonterminalId,
        inside: &ExampleSet,
        outside: &ExampleSet,
        budget: &mut WorkBudget,
    ) -> Vec<Derivation> {
        self.run_deducers(bank.grammar()[nonterminal].sort, budget, |deducer, budget| {
            deducer.deduce_predicates(bank, nonterminal, inside, outside, budget)
        })
    }

    fn solve_nested_conditionals(
        &mut self,
        bank: &mut Bank,
        predicates: &mut PredicateSet,
        goal: &Goal,
        max_leaves: usize,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let found =
            self.run_deducers(bank.grammar()[goal.nonterminal].sort, budget, |deducer, budget| {
                deducer.solve_nested_conditionals(bank, predicates, goal, max_leaves, budget)
            });
        found.into_iter().min_by_key(Derivation::size)
    }
}
