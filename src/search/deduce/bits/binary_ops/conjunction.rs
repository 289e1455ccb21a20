//! Conjunctions and disjunctions, as covers of the bits that they must clear.

use smallvec::SmallVec;

use super::{BITS_PER_NODE, OperandSearch, TopCandidates};
use crate::search::deduce::bits::{KnownBits, Operand};
use crate::theory::batch_eval::Lane;

/// The maximum number of matching operands that a conjunction considers.
const MAX_CONJUNCTS: usize = 2048;

impl OperandSearch<'_> {
    /// Each operand of a conjunction must set all the required ones, and together they must clear
    /// all the required zeros.
    pub(super) fn search_conjunction(&mut self, unknown_side: usize) {
        let OperandSearch { binary_op, rule, bit_goal, .. } = *self;
        let count = self.count_known_operands(unknown_side, self.scan_limit.saturating_mul(4));
        let (store, flip) = (
            &self.operand_index.stores[rule.nonterminals[1 - unknown_side].0],
            binary_op.flips[1 - unknown_side],
        );
        let ones: SmallVec<KnownBits, 8> =
            bit_goal.words.iter().map(|word| KnownBits::new(!flip, word.value)).collect();
        let zeros: u32 = bit_goal.words.iter().map(|word| word.known_zeros().count_ones()).sum();
        let (mut matching, max_count) = (Vec::new(), MAX_CONJUNCTS.min(self.scan_limit / 2));
        store.for_each_match(&ones, count, self.budget, |id| {
            let cleared = |(word, column): (&KnownBits, &Vec<Lane>)| {
                (word.known_zeros() & !(column[id] ^ flip)).count_ones()
            };
            matching
                .push((bit_goal.words.iter().zip(&store.columns).map(cleared).sum::<u32>(), id));
            matching.len() < max_count
        });
        self.budget.charge_work(matching.len() * (4 + 3 * bit_goal.words.len()));
        let mut gains = TopCandidates::default();
        for &(cleared, id) in &matching {
            let explained = cleared as f32 - 2.0 * BITS_PER_NODE * store.sizes[id] as f32;
            // A few cleared bits are no evidence, but if few bits are constrained, a term that
            // clears a large fraction of them is still tried.
            let fraction =
                explained.max(cleared as f32 / (2 + store.sizes[id]) as f32) / zeros as f32;
            gains.try_insert(1.5 * fraction, id);
        }
        self.add_candidates(unknown_side, gains);
        // One of the two operands clears at least half of the zeros. If the operator is symmetric,
        // the other is also in `matching`.
        let work_limit = self.budget.work_done() + self.scan_limit as u64;
        for &(_, id) in matching.iter().filter(|&&(cleared, _)| 2 * cleared >= zeros) {
            let known_word = |index| {
                self.operand_index.get_word(
                    rule.nonterminals[1 - unknown_side],
                    Operand::BankTerm(id),
                    index,
                )
            };
            let Some(subgoal) = rule
                .infer_operand_goal(bit_goal, unknown_side, known_word)
                .filter(|_| self.budget.work_done() < work_limit)
            else {
                break;
            };
            let store = &self.operand_index.stores[subgoal.nonterminal.0];
            let found = if binary_op.is_symmetric {
                self.budget.charge_work(30 + 2 * matching.len());
                matching.iter().map(|&(_, id)| id).find(|&id| store.is_match(id, &subgoal.words))
            } else {
                store.find_first_match(&subgoal.words, count, self.budget)
            };
            found.into_iter().for_each(|found| {
                self.record_pair(unknown_side, Operand::BankTerm(found), Operand::BankTerm(id))
            });
        }
    }
}
