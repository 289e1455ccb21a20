//! Deduction for DeepCoder's lists: inverts operators from the output until a list in the bank
//! matches.
//!
//! A goal is a pattern for each row. A non-invertible operator, such as `sort`, stays pending and
//! is evaluated forwards on candidates instead. Each goal divides its work limit among its
//! subgoals, with the largest part for cheap operands, and the limit of the root grows from round
//! to round.

mod list_rules;
mod list_store;
mod pattern;
mod search;

use list_store::ListStore;
use pattern::ListPattern;
use search::{ListGoal, ListSearch};

use super::language::LIST;
use crate::problem::Derivation;
use crate::runtime::{Work, WorkBudget};
use crate::search::bank::Bank;
use crate::search::deduce::{Deducer, LookupDeducer};
use crate::search::{ExampleSet, Goal};
use crate::theory::{Sort, Value};

/// The deducer for lists.
pub struct ListDeducer {
    lists: Option<ListStore>,
    root_work_limit: usize,
    /// The work that the last search took.
    last_work: Work,
}

impl ListDeducer {
    /// A deducer for `bank`.
    pub fn new(bank: &Bank) -> ListDeducer {
        let lists = bank
            .grammar()
            .nonterminals()
            .find(|(_, nonterminal)| nonterminal.sort == LIST && !nonterminal.rules.is_empty());
        ListDeducer {
            lists: lists.map(|(id, _)| ListStore::new(id, bank.row_count())),
            root_work_limit: 100_000,
            last_work: 0,
        }
    }
}

impl Deducer for ListDeducer {
    fn solve_goal(
        &mut self,
        bank: &mut Bank,
        goal: &Goal,
        max_size: u32,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let bank_match = LookupDeducer.solve_goal(bank, goal, max_size, budget);
        let should_search = bank_match.is_none()
            && bank.is_target(goal)
            && budget.remaining_work() >= 3 * self.last_work;
        let Some(lists) = self.lists.as_mut().filter(|_| should_search) else { return bank_match };
        let initial_work = budget.work_done();
        lists.load_new_terms(bank, budget);
        let sort = bank.grammar()[goal.nonterminal].sort;
        let outputs: Vec<Value> = goal
            .expected
            .iter()
            .map(|&lane| bank.interner().decode(sort, lane))
            .collect::<Option<_>>()?;
        let pattern = |value: &Value| {
            value
                .as_list()
                .map(ListPattern::from_items)
                .or_else(|| Some(ListPattern::from_items(&[value.as_small_int()?])))
        };
        let outputs = ListGoal::new(outputs.iter().map(pattern).collect::<Option<_>>()?);
        let (root_rules, list_rules) = (
            list_rules::collect_list_rules(bank, goal.nonterminal, lists.nonterminal),
            list_rules::collect_list_rules(bank, lists.nonterminal, lists.nonterminal),
        );
        let numbers =
            bank.grammar().nonterminals().filter(|(_, nonterminal)| nonterminal.sort == Sort::Int);
        let counts = numbers
            .map(|(id, _)| {
                (id, list_store::collect_count_operands(bank, id, lists.max_list_len, budget))
            })
            .collect();
        let mut search = ListSearch {
            bank,
            lists,
            rules: &list_rules,
            counts: &counts,
            outputs: outputs.clone(),
            max_size,
            path: Vec::new(),
            budget,
            buffers: Default::default(),
        };
        let found = search.expand_goal(&outputs, &root_rules, self.root_work_limit);
        self.last_work = budget.work_done() - initial_work;
        if !budget.is_exhausted() {
            self.root_work_limit = self.root_work_limit.saturating_mul(3);
        }
        found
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
