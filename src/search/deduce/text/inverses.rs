//! Solves a string goal by whichever of `str.++`, `str.replace` and `str.from_int` gives the
//! smallest term.

use super::StringDeducer;
use super::atoms::EvaluatedTerm;
use super::concat::ConcatSearch;
use super::rewrites::Rewriter;
use crate::problem::{Derivation, RuleId};
use crate::runtime::WorkBudget;
use crate::search::Goal;
use crate::search::bank::Bank;
use crate::search::deduce::Deducer;
use crate::search::deduce::ints::Incumbent;
use crate::theory::{Op, text};

impl StringDeducer {
    pub(super) fn solve_string(
        &mut self,
        bank: &mut Bank,
        goal: &Goal,
        best: &mut Incumbent,
        budget: &mut WorkBudget,
    ) {
        budget.run_with_limit(budget.remaining_work() / 3, |budget| {
            self.solve_by_replace(bank, goal, best, budget)
        });
        budget.run_with_limit(budget.remaining_work() / 4, |budget| {
            self.solve_by_from_int(bank, goal, best, budget)
        });
        self.solve_by_concat(bank, goal, best, budget);
    }

    pub(super) fn solve_by_concat(
        &mut self,
        bank: &mut Bank,
        goal: &Goal,
        best: &mut Incumbent,
        budget: &mut WorkBudget,
    ) {
        let mut rows: Vec<usize> = goal.care_set.iter().collect();
        let len = |index: &usize| bank.interner().get_text(goal.expected[rows[*index]]).len();
        let Some(pivot) = (0..rows.len())
            .rev()
            .max_by_key(len)
            .filter(|pivot| len(pivot) > 0 && best.max_size() >= 3)
        else {
            return;
        };
        rows.swap(0, pivot);
        let piece_sources = self.collect_piece_sources(bank, rows.len(), budget);
        let mut search =
            ConcatSearch::new(bank, &piece_sources, goal, &rows, true, best.max_size());
        search.run_search(budget);
        best.try_update(search.build_complete_terms().into_iter().next());
        let is_whole_task = bank.is_target(goal);
        if let Some((pieces, nonterminal, offsets)) =
            search.find_best_prefix().filter(|_| is_whole_task && best.derivation.is_none())
        {
            let mut rest = goal.restrict_to(nonterminal, goal.care_set.clone());
            for (&row, offset) in rows.iter().zip(offsets) {
                let len = bank.interner().get_text(goal.expected[row]).len();
                rest.expected[row] =
                    bank.interner_mut().intern_substring(goal.expected[row], offset as usize..len);
            }
            self.common_prefix = Some((pieces, rest));
        }
    }

    /// Rewrites each input, and its substring with the smallest edit distance to the expected
    /// string.
    fn solve_by_replace(
        &mut self,
        bank: &mut Bank,
        goal: &Goal,
        best: &mut Incumbent,
        budget: &mut WorkBudget,
    ) {
        let (grammar, nonterminal) = (bank.grammar().clone(), goal.nonterminal);
        let Some(rule) = grammar
            .find_operator_rule(nonterminal, Op::StrReplace)
            .filter(|&rule| grammar[rule].operands[0] == nonterminal && best.max_size() >= 4)
        else {
            return;
        };
        let [pattern_atoms, replacement_atoms] =
            [1, 2].map(|index| &self.atoms[&grammar[rule].operands[index]]);
        let mut rewriter = Rewriter::new(bank, goal, rule, pattern_atoms, replacement_atoms);
        rewriter.beam_width = (budget.remaining_work() / 500_000).clamp(1, 8) as usize;
        let mut rewritten = Vec::new();
        let mut bases = Vec::new();
        for input in &self.atoms[&nonterminal].inputs {
            let chain = budget.run_with_limit(budget.remaining_work() / 2, |budget| {
                rewriter.find_chain(bank, input, best.max_size(), budget)
            });
            best.try_update(
                chain
                    .last()
                    .filter(|last| goal.is_satisfied_by(&last.outputs))
                    .map(|last| last.derivation.clone()),
            );
            rewritten.extend(chain.into_iter().take(4));
            // The chain is found before its base term, with the input as a placeholder.
            if let Some(lanes) = rewriter.find_nearest_substrings(bank, input, budget) {
                let placeholder =
                    EvaluatedTerm { derivation: input.derivation.clone(), outputs: lanes.clone() };
                let chain = rewriter.find_chain(bank, &placeholder, best.max_size(), budget);
                let is_promising = |last: &&EvaluatedTerm| {
                    3 * goal.find_satisfied_rows(&last.outputs).count() >= goal.care_set.count()
                };
                bases.extend(
                    chain.last().filter(is_promising).map(|last| (lanes, last.derivation.clone())),
                );
            }
        }
        self.rewritten_inputs.remove(&nonterminal);
        for (lanes, chain) in bases {
            let mut base =
                Incumbent::with_max_size((best.max_size() + 1).saturating_sub(chain.size()));
            self.solve_by_concat(
                bank,
                &Goal { expected: lanes, ..goal.clone() },
                &mut base,
                budget,
            );
            if let Some(term) = base.derivation.and_then(|base| {
                EvaluatedTerm::from_derivation(bank, rebase_chain(bank, &chain, base))
            }) {
                best.try_update(
                    goal.is_satisfied_by(&term.outputs).then(|| term.derivation.clone()),
                );
                rewritten.push(term);
            }
        }
        self.rewritten_inputs.insert(nonterminal, rewritten);
    }

    /// Inverts `str.from_int`.
    fn solve_by_from_int(
        &mut self,
        bank: &mut Bank,
        goal: &Goal,
        best: &mut Incumbent,
        budget: &mut WorkBudget,
    ) {
        let Some(rule) = bank.grammar().find_operator_rule(goal.nonterminal, Op::StrFromInt) else {
            return;
        };
        let mut number = goal.restrict_to(bank.grammar()[rule].operands[0], goal.care_set.clone());
        for row in goal.care_set.iter() {
            let value = text::to_int(bank.interner().get_text(goal.expected[row]));
            number.expected[row] = bank.interner_mut().encode_int(&value);
        }
        if bank
            .apply_rule(rule, &[&number.expected])
            .is_some_and(|lanes| goal.is_satisfied_by(&lanes))
        {
            let found = self.arithmetic.solve_goal(
                bank,
                &number,
                best.max_size().saturating_sub(1),
                budget,
            );
            best.try_update(found.map(|number| bank.grammar().apply_rule(rule, [number])));
        }
    }

    /// Returns the rule for `str.to_int` and the goal for its operand, if no expected number is
    /// negative.
    pub(super) fn invert_to_int(bank: &mut Bank, goal: &Goal) -> Option<(RuleId, Goal)> {
        let rule = bank.grammar().find_operator_rule(goal.nonterminal, Op::StrToInt)?;
        let mut digits = goal.restrict_to(bank.grammar()[rule].operands[0], goal.care_set.clone());
        for row in goal.care_set.iter() {
            let number = bank
                .interner()
                .decode_int(goal.expected[row])
                .filter(|number| !number.is_negative())?;
            digits.expected[row] =
                bank.interner_mut().build_text(|_, chars| text::from_int(&number, chars));
        }
        Some((rule, digits))
    }
}

/// Returns the replacement `chain` with `base` substituted for its innermost string.
fn rebase_chain(bank: &Bank, chain: &Derivation, base: Derivation) -> Derivation {
    match chain.operands() {
        [inner, old, new] => bank
            .grammar()
            .apply_rule(chain.rule(), [rebase_chain(bank, inner, base), old.clone(), new.clone()]),
        _ => base,
    }
}
