//! Products, from the low bits up.

use smallvec::SmallVec;

use super::{OperandSearch, SAMPLE_WORDS, TopCandidates, score_simplification};
use crate::search::deduce::bits::scan::filter_terms;
use crate::search::deduce::bits::{KnownBits, Operand};

impl OperandSearch<'_> {
    /// A factor has no more trailing zeros than the product, and it determines the low bits of the
    /// other factor.
    pub(super) fn search_product(&mut self, unknown_side: usize) {
        let OperandSearch { rule, bit_goal, .. } = *self;
        let count = self.count_known_operands(unknown_side, self.scan_limit);
        let known_nonterminal = rule.nonterminals[1 - unknown_side];
        let lowest = |word: &KnownBits| {
            KnownBits::new(0, if word.value == 0 { 0 } else { word.value ^ (word.value - 1) })
        };
        let lowest: SmallVec<KnownBits, 8> = bit_goal.words.iter().map(lowest).collect();
        let (mut factors, max_count) = (Vec::new(), self.scan_limit / 16 + 4);
        let tests = self.operand_index.stores[known_nonterminal.0]
            .build_column_tests(&lowest, |word| (!word.mask).count_ones() % 64);
        let work = filter_terms(
            0..count,
            &tests,
            |word, lane| lane & word.mask != 0,
            |id| {
                factors.push(id);
                factors.len() < max_count
            },
        );
        drop(tests);
        self.budget.charge_work(work);
        let mut gains = TopCandidates::default();
        for id in factors {
            let other = Operand::BankTerm(id);
            let Some(subgoal) = rule.infer_operand_goal(bit_goal, unknown_side, |index| {
                self.operand_index.get_word(known_nonterminal, other, index)
            }) else {
                continue;
            };
            if let Some(found) = self.operand_index.find_operand(
                self.bank,
                &subgoal,
                self.scan_limit / (id + 1),
                self.budget,
            ) {
                self.record_pair(unknown_side, found, other);
            }
            let pairs = bit_goal.words.iter().zip(&subgoal.words).take(SAMPLE_WORDS);
            let (before, after) = pairs.fold((0, 0), |(before, after), (product, quotient)| {
                // Each trailing zero that a factor accounts for is a bit of evidence.
                (
                    before
                        + product.count_transitions()
                        + (product.mask ^ quotient.mask).count_ones(),
                    after + quotient.count_transitions(),
                )
            });
            gains.try_insert(
                score_simplification(
                    before as f32,
                    after as f32,
                    self.operand_index.get_size(known_nonterminal, other),
                ),
                id,
            );
            if !self.budget.charge_work(20 + 8 * bit_goal.words.len()) {
                break;
            }
        }
        self.add_candidates(unknown_side, gains);
    }
}
