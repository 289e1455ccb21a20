//! Decides exhaustively whether one gate applied to bank terms satisfies a goal.

use itertools::Itertools;

use super::known_bits::BitGoal;
use super::{BitDeducer, BoolLayout};
use crate::problem::{Derivation, RuleId};
use crate::runtime::WorkBudget;
use crate::search::Goal;
use crate::search::bank::{Bank, TermId};
use crate::theory::Sort;

impl BitDeducer {
    /// Returns the smallest term for the Boolean `goal` that applies one of `rules` to bank terms,
    /// each rule being `not`, `and`, `or` or `xor`. If it returns `None` and `budget` is not
    /// exhausted, no such term exists.
    pub fn solve_exhaustively(
        &mut self,
        bank: &mut Bank,
        goal: &Goal,
        rules: &[RuleId],
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let bit_goal = self.prepare_bit_goal(bank, goal)?;
        let mut best: Option<Derivation> = None;
        for rule in self.invertible_rules[goal.nonterminal.0]
            .iter()
            .filter(|rule| rules.contains(&rule.rule_id))
        {
            let [known_nonterminal, unknown_nonterminal] = rule.nonterminals;
            for nonterminal in rule.nonterminals {
                self.operand_index.stores[nonterminal.0].load_terms(
                    bank.term_table(nonterminal),
                    usize::MAX,
                    self.layout,
                    Sort::Bool,
                    budget,
                );
            }
            let (known_store, store) = (
                &self.operand_index.stores[known_nonterminal.0],
                &self.operand_index.stores[unknown_nonterminal.0],
            );
            let Some(bit_goal) = rule.invert_unary_steps(&bit_goal) else { continue };
            let find = |bit_goal: &BitGoal, max_size: u32, budget: &mut WorkBudget| {
                let id = if self.layout == BoolLayout::TruthTables
                    && bit_goal.count_known_bits() as usize == 64 * bit_goal.words.len()
                {
                    bank.term_table(unknown_nonterminal).find_by_outputs(
                        &bit_goal.words.iter().map(|word| word.value).collect_vec(),
                    )?
                } else {
                    store.find_first_match(
                        &bit_goal.words,
                        store.count_within_size(usize::MAX, max_size),
                        budget,
                    )? as TermId
                };
                Some(bank.build_derivation(unknown_nonterminal, id))
            };
            for id in 0..if rule.binary_op.is_some() { known_store.len() } else { 1 } {
                let max_size = best.as_ref().map_or(u32::MAX, |best| best.size() - 1);
                let found = match rule.binary_op {
                    None => find(&bit_goal, max_size, budget)
                        .map(|operand| bank.grammar().apply_rule(rule.rule_id, [operand])),
                    Some(_) => rule
                        .infer_operand_goal(&bit_goal, 1, |index| known_store.columns[index][id])
                        .and_then(|subgoal| {
                            find(&subgoal, max_size.saturating_sub(known_store.sizes[id]), budget)
                        })
                        .map(|right| {
                            rule.apply_binary(
                                bank.grammar(),
                                [bank.build_derivation(known_nonterminal, id as TermId), right],
                            )
                        }),
                };
                best = found.filter(|found| found.size() <= max_size).or(best);
                if !budget.charge_work(30 + 4 * bit_goal.words.len()) {
                    return best;
                }
            }
        }
        best
    }
}
