//! Divide and conquer: terms that each satisfy some of the examples, combined by a decision tree.

mod conditional;
mod covers;
mod grammar_trees;
mod predicates;
pub mod tree;

pub use conditional::Conditional;
pub use covers::{Cover, Covers};
pub use predicates::PredicateSet;

use self::grammar_trees::GrammarTrees;
use super::Goal;
use super::bank::Bank;
use super::deduce::Deducer;
use crate::problem::Derivation;
use crate::runtime::WorkBudget;

/// Unifies partial solutions of one goal. It is bound to one bank, which grows between calls.
pub struct Unifier {
    goal: Goal,
    /// The branches known for each nonterminal that a tree for the goal can reach.
    covers: Vec<Covers>,
}

impl Unifier {
    /// The unifier for `goal`, or `None` if its nonterminal has no conditional.
    pub fn new(bank: &Bank, goal: &Goal) -> Option<Unifier> {
        let grammar = bank.grammar();
        Conditional::find_all(grammar, goal.nonterminal).next()?;
        let mut reached = vec![goal.nonterminal];
        let mut index = 0;
        while let Some(&nonterminal) = reached.get(index) {
            for branch in Conditional::find_all(grammar, nonterminal)
                .flat_map(|conditional| conditional.arm_nonterminals(grammar))
            {
                if !reached.contains(&branch) {
                    reached.push(branch);
                }
            }
            index += 1;
        }
        Some(Unifier { goal: goal.clone(), covers: reached.into_iter().map(Covers::new).collect() })
    }

    /// The branches found so far for the goal's own nonterminal.
    pub fn covers(&self) -> &Covers {
        &self.covers[0]
    }

    /// The terms of a greedy cover of the goal, used to seed the unifier of a larger sample.
    pub fn select_best_branches(&self) -> Vec<Derivation> {
        let mut uncovered_examples = self.goal.care_set.clone();
        let next = || {
            self.covers()
                .find_max_coverage(&uncovered_examples)
                .inspect(|cover| uncovered_examples = uncovered_examples.difference(&cover.rows))
        };
        std::iter::from_fn(next).map(|cover| cover.derivation.clone()).collect()
    }

    /// Adds `branches`, external terms of the goal's nonterminal, as candidate branches.
    pub fn add_branches(
        &mut self,
        bank: &mut Bank,
        branches: Vec<Derivation>,
        budget: &mut WorkBudget,
    ) {
        self.covers[0].try_insert_all(bank, &self.goal, branches, budget);
    }

    /// A tree of at most `max_leaves` branches that satisfies the goal.
    pub fn solve_goal(
        &mut self,
        bank: &mut Bank,
        predicates: &mut PredicateSet,
        deducer: &mut dyn Deducer,
        max_leaves: usize,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        for covers in &mut self.covers {
            covers.index_new_terms(bank, &self.goal, budget);
            covers.deduce_branches(bank, deducer, &self.goal, max_leaves, budget);
        }
        self.build_tree(bank, predicates, deducer, max_leaves, budget)
    }

    /// The branches of every nonterminal, for a caller that checks terms against more than the
    /// goal's expected outputs.
    pub fn covers_mut(&mut self) -> &mut [Covers] {
        &mut self.covers
    }

    /// A tree of at most `max_leaves` of the stored branches that is correct on the goal's care
    /// set.
    pub fn build_tree(
        &self,
        bank: &mut Bank,
        predicates: &mut PredicateSet,
        deducer: &mut dyn Deducer,
        max_leaves: usize,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let covers = self.covers.iter().flat_map(Covers::iter);
        let reachable = covers.fold(super::ExampleSet::empty(bank.row_count()), |rows, cover| {
            rows.union(&cover.rows)
        });
        if max_leaves < 2 || !self.goal.care_set.is_subset(&reachable) {
            return None;
        }
        let mut trees = GrammarTrees { bank, covers: &self.covers, predicates, deducer, budget };
        tree::learn_tree(&mut trees, self.goal.nonterminal, &self.goal.care_set, &mut {
            max_leaves
        })
    }
}
