//! Top-down search from the outputs through subgoals, each with a fraction of its parent's work
//! limit.

use std::rc::Rc;

use foldhash::HashMap;

use super::list_rules::{ListRule, SecondaryOperand};
use super::list_store::ListStore;
use super::pattern::{self, ListPattern, Preimage};
use crate::domain::deepcoder::language::{ListBuffer, ListOp};
use crate::problem::{Derivation, NonterminalId};
use crate::runtime::{Work, WorkBudget, tuning};
use crate::search::bank::{Bank, TermId};

/// The maximum number of matches tried per goal, since a pattern may match lists that do not
/// produce the output.
const MAX_MATCHES: usize = 16;

/// A rule on the path from the output to the unknown list, with its operand from the bank.
#[derive(Clone, Copy)]
pub struct Stage<'a> {
    rule: &'a ListRule,
    operand: TermId,
    /// The operand's value in each row, if it is a number.
    counts: &'a [i64],
}

/// The patterns that a list must match after the last `pending_stages` stages of the path are
/// applied to it.
#[derive(Clone)]
pub struct ListGoal {
    patterns: Rc<[ListPattern]>,
    pending_stages: usize,
    /// The row that rejects the most candidates.
    most_selective_row: usize,
}

impl ListGoal {
    /// Whether enough elements are known exactly that a property common to all of them is unlikely
    /// to be chance.
    fn is_well_constrained(&self) -> bool {
        let exact_elements = self
            .patterns
            .iter()
            .flat_map(|pattern| &pattern.intervals)
            .filter(|interval| interval.0 == interval.1);
        self.pending_stages == 0 && exact_elements.count() >= 8
    }

    pub fn new(patterns: Vec<ListPattern>) -> ListGoal {
        let size = |pattern: &ListPattern| {
            pattern
                .intervals
                .iter()
                .map(|interval| 2 + usize::from(interval.0 == interval.1 && interval.0 != 0))
                .sum::<usize>()
        };
        let lead = (0..patterns.len()).max_by_key(|&row| size(&patterns[row])).unwrap_or(0);
        ListGoal { patterns: patterns.into(), pending_stages: 0, most_selective_row: lead }
    }
}

pub struct ListSearch<'a> {
    pub bank: &'a Bank,
    pub lists: &'a mut ListStore,
    pub rules: &'a [ListRule],
    pub counts: &'a HashMap<NonterminalId, Vec<(TermId, Vec<i64>)>>,
    pub outputs: ListGoal,
    pub max_size: u32,
    pub path: Vec<Stage<'a>>,
    pub budget: &'a mut WorkBudget,
    pub buffers: [ListBuffer; 2],
}

impl<'a> ListSearch<'a> {
    /// Searches for a list that satisfies `expected`, the subgoal for the operand of `stage`.
    fn solve_subgoal(
        &mut self,
        stage: Stage<'a>,
        expected: &ListGoal,
        work_limit: usize,
    ) -> Option<Derivation> {
        self.path.push(stage);
        let found = self.find_in_bank(expected, work_limit / 2).or_else(|| {
            let size = self
                .path
                .iter()
                .map(|stage| self.bank.grammar()[stage.rule.rule_id].size)
                .sum::<u32>();
            (work_limit >= tuning::DEEPCODER_MIN_EXPANSION_WORK.get() && size + 2 <= self.max_size)
                .then(|| self.expand_goal(expected, self.rules, work_limit))?
        });
        self.path.pop();
        found
    }

    pub fn expand_goal(
        &mut self,
        expected: &ListGoal,
        rules: &'a [ListRule],
        work_limit: usize,
    ) -> Option<Derivation> {
        let goals: Vec<_> = iter_unary_stages(rules)
            .filter_map(|stage| Some((stage, self.invert_stage(stage, expected)?)))
            .collect();
        for (stage, goal) in &goals {
            // An operator that most outputs rule out is likely when it is feasible.
            let is_likely = expected.is_well_constrained()
                && stage.rule.chain.iter().any(|&(op, k)| is_selective(op, k));
            let subgoal_limit = work_limit
                / if !is_likely {
                    4 + 3 * goals.len() / 2
                } else if goal.pending_stages > 0 {
                    1
                } else {
                    4
                };
            if let found @ Some(_) = self.solve_subgoal(*stage, goal, subgoal_limit) {
                return found;
            }
        }
        let zips: Vec<&ListRule> = rules
            .iter()
            .filter(|rule| matches!(rule.secondary_operand, SecondaryOperand::List { .. }))
            .collect();
        rules
            .iter()
            .find_map(|rule| self.try_numeric_operands(rule, expected, work_limit))
            .or_else(|| self.try_zip_operands(&zips, expected, work_limit))
    }

    /// Tries `rule` with each numeric operand, if it takes one.
    fn try_numeric_operands(
        &mut self,
        rule: &'a ListRule,
        expected: &ListGoal,
        work_limit: usize,
    ) -> Option<Derivation> {
        let SecondaryOperand::Number(numbers) = rule.secondary_operand else { return None };
        let stages = self.counts[&numbers]
            .iter()
            .take(work_limit / 200)
            .map(|(id, counts)| Stage { rule, operand: *id, counts });
        let mut goals: Vec<(Stage<'a>, ListGoal)> = Vec::new();
        let is_take = expected.pending_stages == 0 && rule.chain[0].0 == ListOp::Take;
        for stage in stages {
            let Some(goal) = self.invert_stage(stage, expected) else { continue };
            let is_within = |wider: &ListGoal| {
                goal.patterns.iter().zip(&*wider.patterns).all(|(a, b)| a.max_len <= b.max_len)
            };
            if !is_take
                || !is_within(expected) && !goals.iter().any(|(_, existing)| is_within(existing))
            {
                goals.push((stage, goal));
            }
            if goals.len() > work_limit / 2_000 {
                break;
            }
        }
        let max_list_len = self.lists.max_list_len;
        let mut ranks = 0..;
        goals.iter().find_map(|(stage, goal)| {
            // A number that explains the length of every row is unlikely to be chance.
            let is_tight = |pattern: &ListPattern| {
                if is_take {
                    pattern.max_len >= max_list_len || pattern.intervals.len() == max_list_len
                } else {
                    pattern.max_len >= max_list_len && pattern.max_len < pattern::UNBOUNDED_LEN
                }
            };
            let is_likely = goal.pending_stages == 0
                && goal.patterns.iter().all(is_tight)
                && goal.patterns.iter().any(|pattern| !pattern.intervals.is_empty());
            let rank = ranks.next()?;
            self.solve_subgoal(
                *stage,
                goal,
                work_limit / if is_likely { 2 + rank / 2 } else { 12 * (rank + 1) },
            )
        })
    }

    /// Tries `zips` with each list in the bank as the other operand.
    fn try_zip_operands(
        &mut self,
        zips: &[&'a ListRule],
        expected: &ListGoal,
        work_limit: usize,
    ) -> Option<Derivation> {
        let min_subgoal_limit = if expected.pending_stages == 0 { 80 } else { 4_000 };
        for operand in 0..self.lists.len() {
            let subgoal_limit = work_limit
                / (if expected.pending_stages == 0 { 25 } else { 15 } * (operand as usize + 1));
            if zips.is_empty() || subgoal_limit < min_subgoal_limit || !self.budget.charge_work(10)
            {
                break;
            }
            if expected.pending_stages == 0
                && expected.patterns.iter().enumerate().any(|(row, pattern)| {
                    self.lists.get(operand, row).len() < pattern.intervals.len()
                })
            {
                continue;
            }
            for &rule in zips {
                let stage = Stage { rule, operand, counts: &[] };
                let Some(goal) = self.invert_stage(stage, expected) else { continue };
                let is_likely = expected.pending_stages == 0 && is_selective(rule.chain[0].0, None);
                let subgoal_limit =
                    if is_likely { (4 * subgoal_limit).min(work_limit / 8) } else { subgoal_limit };
                if let found @ Some(_) = self
                    .try_shared_operand(stage, &goal)
                    .or_else(|| self.solve_subgoal(stage, &goal, subgoal_limit))
                {
                    return found;
                }
            }
        }
        (expected.pending_stages > 0)
            .then(|| self.try_zip_with_subterms(zips, expected, work_limit / 4))?
    }

    /// Tries one more operator applied to the bank operand of `zip` as its other operand.
    fn try_shared_operand(&mut self, zip: Stage<'a>, expected: &ListGoal) -> Option<Derivation> {
        let goal = ListGoal { pending_stages: expected.pending_stages + 1, ..expected.clone() };
        self.path.push(zip);
        let found = iter_unary_stages(self.rules)
            .find_map(|stage| self.try_stage(stage, zip.operand, &goal));
        self.path.pop();
        found
    }

    /// Returns the complete term, if `stage` applied to the bank list `id` completes the path.
    fn try_stage(
        &mut self,
        stage: Stage<'a>,
        id: TermId,
        expected: &ListGoal,
    ) -> Option<Derivation> {
        self.path.push(stage);
        let found =
            self.matches_goal(id, expected).then(|| self.try_complete_solution(id)).flatten();
        self.path.pop();
        found
    }

    /// Tries each list in the bank zipped with one of its own subterms, as in a program that uses a
    /// variable twice.
    fn try_zip_with_subterms(
        &mut self,
        zips: &[&'a ListRule],
        expected: &ListGoal,
        work_limit: usize,
    ) -> Option<Derivation> {
        let (table, work_cutoff) = (
            self.bank.term_table(self.lists.nonterminal),
            self.budget.work_done() + work_limit as Work,
        );
        let goal = ListGoal { pending_stages: expected.pending_stages + 1, ..expected.clone() };
        for id in 0..self.lists.len() {
            if self.budget.work_done() > work_cutoff || self.budget.is_exhausted() {
                break;
            }
            let mut subterms = vec![id];
            while let Some(operand) = subterms.pop() {
                let nonterminals = &self.bank.grammar()[table.rule(operand)].operands;
                subterms.extend(
                    nonterminals
                        .iter()
                        .zip(table.operands(operand))
                        .filter(|(nonterminal, _)| **nonterminal == self.lists.nonterminal)
                        .map(|(_, id)| id),
                );
                for &rule in zips.iter().filter(|_| !nonterminals.is_empty()) {
                    if let found @ Some(_) =
                        self.try_stage(Stage { rule, operand, counts: &[] }, id, &goal)
                    {
                        return found;
                    }
                }
            }
        }
        None
    }

    /// Returns the subgoal for the list operand of `stage`, or `None` if it is infeasible.
    fn invert_stage(&mut self, stage: Stage<'a>, expected: &ListGoal) -> Option<ListGoal> {
        let deferred =
            || Some(ListGoal { pending_stages: expected.pending_stages + 1, ..expected.clone() });
        if !self.budget.charge_work(20) || expected.pending_stages > 0 {
            return deferred().filter(|_| !self.budget.is_exhausted());
        }
        let mut patterns = Vec::new();
        let mut is_known = true;
        for (row, pattern) in expected.patterns.iter().enumerate() {
            self.budget.charge_work(25 + 5 * pattern.intervals.len());
            let mut current: Option<ListPattern> = None;
            for &(op, k) in &stage.rule.chain {
                let pattern = current.as_ref().unwrap_or(pattern);
                let preimage = match (op, &stage.rule.secondary_operand) {
                    (ListOp::Zip(op), &SecondaryOperand::List { is_first }) => {
                        pattern.invert_zip(op, self.lists.get(stage.operand, row), is_first)
                    }
                    _ => pattern.invert_op(
                        op,
                        k.or(stage.counts.get(row).copied()).unwrap_or(0),
                        self.lists.max_list_len,
                    ),
                };
                match preimage {
                    Preimage::Empty => return None,
                    Preimage::Constrained(pattern) => current = Some(pattern),
                    Preimage::Unknown => {
                        is_known = false;
                        break;
                    }
                }
            }
            patterns.reserve(expected.patterns.len() - row);
            patterns.extend(current);
        }
        if is_known { Some(ListGoal::new(patterns)) } else { deferred() }
    }

    fn find_in_bank(&mut self, expected: &ListGoal, work_limit: usize) -> Option<Derivation> {
        if expected.pending_stages == 0 {
            let matches =
                self.lists.find_matches(&expected.patterns, MAX_MATCHES, work_limit, self.budget);
            return matches.into_iter().find_map(|id| self.try_complete_solution(id));
        }
        let scanned = (work_limit / (tuning::DEEPCODER_STAGE_WORK.get() * expected.pending_stages))
            .min(self.lists.len() as usize) as TermId;
        let mut remaining_attempts = MAX_MATCHES;
        for id in 0..scanned {
            if self.matches_goal(id, expected) {
                remaining_attempts -= 1;
                if let found @ Some(_) = self.try_complete_solution(id) {
                    return found;
                }
            }
            if remaining_attempts == 0 || self.budget.is_exhausted() {
                break;
            }
        }
        None
    }

    /// Whether the bank list `id` matches `expected` after the pending stages are applied.
    fn matches_goal(&mut self, id: TermId, expected: &ListGoal) -> bool {
        let ListSearch { lists, path, buffers: [source, destination], budget, .. } = self;
        let (mut source, mut destination) = (source, destination);
        let rows = expected.patterns.len();
        (expected.most_selective_row..expected.most_selective_row + rows).map(|row| row % rows).all(
            |row| {
                let mut input = Some(lists.get(id, row));
                for stage in path.iter().rev().take(expected.pending_stages) {
                    for &(op, k) in stage.rule.chain.iter().rev() {
                        budget.charge_work(tuning::DEEPCODER_STAGE_WORK.get());
                        let list = input.take().unwrap_or(source);
                        let result = match stage.rule.secondary_operand {
                            SecondaryOperand::List { is_first: true } => op.evaluate_into(
                                lists.get(stage.operand, row),
                                list,
                                0,
                                destination,
                            ),
                            SecondaryOperand::List { is_first: false } => op.evaluate_into(
                                list,
                                lists.get(stage.operand, row),
                                0,
                                destination,
                            ),
                            _ => op.evaluate_into(
                                list,
                                &[],
                                k.or(stage.counts.get(row).copied()).unwrap_or(0),
                                destination,
                            ),
                        };
                        if result.is_none() {
                            return false;
                        }
                        std::mem::swap(&mut source, &mut destination);
                    }
                }
                expected.patterns[row].matches(input.unwrap_or(source))
            },
        )
    }

    /// Applies the path to the bank list `id`. Returns the term if it produces the outputs.
    fn try_complete_solution(&mut self, id: TermId) -> Option<Derivation> {
        self.matches_goal(
            id,
            &ListGoal { pending_stages: self.path.len(), ..self.outputs.clone() },
        )
        .then_some(())?;
        let (bank, lists) = (self.bank, self.lists.nonterminal);
        let apply = |list: Derivation, stage: &Stage<'_>| {
            let operands = match &stage.rule.secondary_operand {
                SecondaryOperand::None => vec![list],
                SecondaryOperand::Literal(literal) => vec![list, literal.clone()],
                SecondaryOperand::Number(numbers) => {
                    vec![list, bank.build_derivation(*numbers, stage.operand)]
                }
                SecondaryOperand::List { is_first: true } => {
                    vec![bank.build_derivation(lists, stage.operand), list]
                }
                SecondaryOperand::List { is_first: false } => {
                    vec![list, bank.build_derivation(lists, stage.operand)]
                }
            };
            bank.grammar().apply_rule(stage.rule.rule_id, operands)
        };
        let solution = self.path.iter().rev().fold(bank.build_derivation(lists, id), apply);
        self.budget.charge_work(100 * solution.size() as usize);
        (solution.size() <= self.max_size).then_some(solution)
    }
}

/// Returns a stage for each rule that takes no operand from the bank.
fn iter_unary_stages(rules: &[ListRule]) -> impl Iterator<Item = Stage<'_>> {
    let unary_rules = rules.iter().filter(|rule| {
        matches!(rule.secondary_operand, SecondaryOperand::None | SecondaryOperand::Literal(_))
    });
    unary_rules.map(|rule| Stage { rule, operand: 0, counts: &[] })
}

/// Whether few lists can be results of the operator.
fn is_selective(op: ListOp, k: Option<i64>) -> bool {
    use crate::domain::deepcoder::language::ArithmeticOp::{Max, Min, Multiply, Power};
    match op {
        ListOp::Map(Multiply | Power) => k.is_some_and(|k| k.abs() > 1),
        ListOp::Sort
        | ListOp::Filter(_)
        | ListOp::Scan(Multiply | Max | Min)
        | ListOp::Zip(Multiply | Max | Min) => true,
        _ => false,
    }
}
