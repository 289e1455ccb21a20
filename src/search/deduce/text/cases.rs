//! Puts conditionals below the root: inside a concatenation, or under a comparison for a Boolean
//! goal.

use itertools::Itertools;

use super::{StringDeducer, columns};
use crate::problem::Derivation;
use crate::runtime::WorkBudget;
use crate::search::Goal;
use crate::search::bank::Bank;
use crate::search::deduce::Deducer;
use crate::search::deduce::ints::{ComparisonSynthesizer, Incumbent};
use crate::search::unify::{PredicateSet, Unifier};
use crate::theory::batch_eval::{FALSE, Lane};
use crate::theory::{Char, Op};

/// Strings with more columns than this are treated as unstructured text.
const MAX_COLUMNS: usize = 24;

/// The search state of one subgoal.
#[derive(Default)]
pub(super) struct SubgoalState {
    unifier: Option<Unifier>,
    best: Option<Derivation>,
}

pub(super) struct NestedConditionalSearch<'a> {
    pub deducer: &'a mut StringDeducer,
    pub bank: &'a mut Bank,
    pub predicates: &'a mut PredicateSet,
    pub max_leaves: usize,
}

impl NestedConditionalSearch<'_> {
    /// Solves `goal` as `(= (ite test 1 ...) 1)`, for a grammar with conditionals on integers only.
    pub fn solve_bool(&mut self, goal: &Goal, budget: &mut WorkBudget) -> Option<Derivation> {
        let comparer = ComparisonSynthesizer::new(self.bank, goal.nonterminal)?;
        let (equal, operand) = (comparer.equality_rule?, comparer.operand_nonterminal);
        let constants = self
            .bank
            .term_table(operand)
            .iter()
            .filter(|(_, lanes)| lanes.iter().all(|&lane| lane == lanes[0]));
        let ((true_term, true_lane), (_, false_lane)) =
            constants.map(|(id, lanes)| (id, lanes[0])).next_tuple()?;
        let lanes = goal
            .expected
            .iter()
            .map(|&lane| if lane == FALSE { false_lane } else { true_lane })
            .collect();
        let indicator = self.solve_subgoal(
            &Goal { nonterminal: operand, expected: lanes, care_set: goal.care_set.clone() },
            budget,
        )?;
        Some(
            self.bank
                .grammar()
                .apply_rule(equal, [indicator, self.bank.build_derivation(operand, true_term)]),
        )
    }

    /// Solves `goal` as a concatenation with conditionals in some of its operands.
    pub fn solve_string(&mut self, goal: &Goal, budget: &mut WorkBudget) -> Option<Derivation> {
        let mut best = Incumbent::with_max_size(u32::MAX);
        best.try_update(budget.run_with_limit(budget.remaining_work() / 3, |budget| {
            self.solve_after_common_prefix(budget)
        }));
        best.try_update(self.solve_by_columns(goal, budget));
        best.derivation
    }

    fn solve_after_common_prefix(&mut self, budget: &mut WorkBudget) -> Option<Derivation> {
        let (prefix, rest) = self.deducer.common_prefix.clone()?;
        let rest = self.solve_subgoal(&rest, budget)?;
        Some(prefix.concat_with(self.bank, rest))
    }

    fn solve_by_columns(&mut self, goal: &Goal, budget: &mut WorkBudget) -> Option<Derivation> {
        let grammar = self.bank.grammar().clone();
        let concat = grammar
            .find_operator_rule(goal.nonterminal, Op::StrConcat)
            .filter(|&rule| grammar[rule].operands == [goal.nonterminal; 2])?;
        let rows: Vec<usize> = goal.care_set.iter().collect();
        let texts: Vec<&[Char]> =
            rows.iter().map(|&row| self.bank.interner().get_text(goal.expected[row])).collect();
        let boundaries = Some(columns::find_boundaries(&texts))
            .filter(|boundaries| (3..=MAX_COLUMNS).contains(&boundaries.len()))?;
        let span = |bank: &mut Bank, from: usize, to: usize| {
            let mut lanes: Vec<Lane> = goal.expected.clone();
            for (index, &row) in rows.iter().enumerate() {
                lanes[row] = bank.interner_mut().intern_substring(
                    goal.expected[row],
                    boundaries[from][index]..boundaries[to][index],
                );
            }
            Goal { expected: lanes, ..goal.clone() }
        };
        let column_count = boundaries.len() - 1;
        let work_limit = budget.remaining_work() / (column_count as u64 + 1);
        let mut parts: Vec<Option<Derivation>> = Vec::new();
        for column in 0..column_count {
            let part = span(self.bank, column, column + 1);
            parts.push(
                budget.run_with_limit(work_limit, |budget| self.solve_subgoal(&part, budget)),
            );
        }
        let parts: Vec<Derivation> = parts.into_iter().collect::<Option<_>>()?;

        // Adjacent columns can often be merged into one substring.
        let mut joined: Vec<Derivation> = Vec::new();
        let mut first = 0;
        for (column, part) in parts.into_iter().enumerate() {
            let merged = joined.last().and_then(|last| {
                let (merged_goal, max_size) =
                    (span(self.bank, first, column + 1), last.size() + part.size());

                budget.run_with_limit(work_limit, |budget| {
                    self.deducer.solve_goal(self.bank, &merged_goal, max_size, budget)
                })
            });
            match merged {
                Some(merged) => *joined.last_mut()? = merged,
                None => {
                    first = column;
                    joined.push(part);
                }
            }
        }
        joined.into_iter().rev().reduce(|rest, part| grammar.apply_rule(concat, [part, rest]))
    }

    /// Returns the smallest term found so far for `goal`, with or without conditionals.
    fn solve_subgoal(&mut self, goal: &Goal, budget: &mut WorkBudget) -> Option<Derivation> {
        let mut state = self
            .deducer
            .subgoals
            .remove(goal)
            .unwrap_or_else(|| SubgoalState { unifier: Unifier::new(self.bank, goal), best: None });
        let mut best = Incumbent::with_max_size(u32::MAX);
        best.try_update(state.best.take());
        let unconditional = budget.run_with_limit(budget.remaining_work() / 3, |budget| {
            self.deducer.solve_goal(self.bank, goal, best.max_size(), budget)
        });
        best.try_update(unconditional);
        if let Some(unifier) = state.unifier.as_mut().filter(|_| best.max_size() > 8) {
            best.try_update(unifier.solve_goal(
                self.bank,
                self.predicates,
                self.deducer,
                self.max_leaves,
                budget,
            ));
        }
        state.best = best.derivation.clone();
        self.deducer.subgoals.insert(goal.clone(), state);
        best.derivation
    }
}
