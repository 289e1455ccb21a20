//! Sums, differences and exclusive ors, where one operand determines the other.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::{IndexCache, OperandSearch, SAMPLE_WORDS, TopCandidates, score_simplification};
use crate::search::deduce::bits::index::{HashIndex, IndexKey};
use crate::search::deduce::bits::scan::{
    BLOCK_SIZE, ColumnView, count_block_bits, split_into_blocks,
};
use crate::search::deduce::bits::{KnownBits, Operand};
use crate::theory::batch_eval::Lane;
use crate::theory::{Op, Sort};

impl OperandSearch<'_> {
    /// Meet-in-the-middle search: looks up the residual of each bank term in a hash index.
    pub(super) fn search_by_hash_join(
        &mut self,
        unknown_side: usize,
        index_cache: &mut IndexCache,
    ) {
        let OperandSearch { binary_op, rule, bit_goal, .. } = *self;
        let (nonterminal, count) = (
            rule.nonterminals[unknown_side],
            self.count_known_operands(unknown_side, self.scan_limit),
        );
        let carry_free = if binary_op.op == Op::BvXor {
            Some(bit_goal.words.clone())
        } else {
            find_carry_free_bits(&bit_goal.words, self.scan_limit)
        };
        let Some(carry_free) = carry_free else {
            return self.enumerate_pairs(unknown_side, self.scan_limit.saturating_mul(3));
        };
        let (store, known_store) = (
            &self.operand_index.stores[nonterminal.0],
            &self.operand_index.stores[rule.nonterminals[1 - unknown_side].0],
        );
        let index = match &mut self.operand_index.indexes[nonterminal.0] {
            persistent if persistent.supports_lookup(&carry_free) => {
                persistent.index_terms(store, store.len(), self.budget);
                &*persistent
            }
            _ => {
                let index = index_cache
                    .entry((nonterminal, select_key_words(&carry_free)))
                    .or_insert_with_key(|(_, key)| HashIndex::new(key.clone()));
                index.index_terms(
                    store,
                    store.count_within_size(self.scan_limit / 2, self.max_size - 1),
                    self.budget,
                );
                &*index
            }
        };
        let views = index.create_views(known_store, |word_index| {
            compute_inverse_transform(binary_op.op, unknown_side, bit_goal.words[word_index].value)
        });
        let mut best: Option<(u32, usize, usize)> = None;
        index.hash_join(&views, count, self.budget, |other, id| {
            let size = store.sizes[id] + known_store.sizes[other];
            let is_match = |(word_index, word): (usize, &KnownBits)| {
                let (found, other) =
                    (store.columns[word_index][id], known_store.columns[word_index][other]);
                word.matches(match (binary_op.op, unknown_side) {
                    (Op::BvXor, _) => found ^ other,
                    (Op::BvSub, 0) => found.wrapping_sub(other),
                    (Op::BvSub, _) => other.wrapping_sub(found),
                    _ => found.wrapping_add(other),
                })
            };
            if best.is_none_or(|(best_size, ..)| size < best_size)
                && bit_goal.words.iter().enumerate().all(is_match)
            {
                best = Some((size, id, other));
            }
        });
        drop(views);
        best.into_iter().for_each(|(_, id, other)| {
            self.record_pair(unknown_side, Operand::BankTerm(id), Operand::BankTerm(other))
        });
    }

    /// Adds as candidates the terms with the simplest residuals: small numbers, or words whose bits
    /// are mostly equal.
    pub(super) fn rank_residuals(&mut self, unknown_side: usize) {
        let OperandSearch { binary_op, rule, bit_goal, .. } = *self;
        let (store, count) = (
            &self.operand_index.stores[rule.nonterminals[1 - unknown_side].0],
            self.count_known_operands(unknown_side, self.scan_limit / 2),
        );
        let is_truth_table =
            self.bank.grammar()[rule.nonterminals[unknown_side]].sort == Sort::Bool;
        let key = select_key_words(&bit_goal.words);
        let view = |&(word_index, mask): &(usize, Lane)| {
            let (flip, offset) = compute_inverse_transform(
                binary_op.op,
                unknown_side,
                bit_goal.words[word_index].value,
            );
            ColumnView { column: &store.columns[word_index], flip, offset, mask }
        };
        let views: SmallVec<ColumnView<'_>, SAMPLE_WORDS> = key.iter().map(view).collect();
        let bits: u32 = key.iter().map(|(_, mask)| mask.count_ones()).sum();
        let folded = |count: u32| if is_truth_table { count.min(bits - count) } else { count };
        let goal_complexity = |&(word_index, _): &(usize, Lane)| {
            if is_truth_table {
                bit_goal.words[word_index].value.count_ones()
            } else {
                bit_goal.words[word_index].count_transitions()
            }
        };
        let before = folded(key.iter().map(goal_complexity).sum()) as f32;
        let (mut gains, mut counts) = (TopCandidates::default(), [0; BLOCK_SIZE]);
        for ids in split_into_blocks(0..count)
            .take_while(|ids| self.budget.charge_work(20 + ids.len() * (2 + views.len()) / 4))
        {
            let counts = &mut counts[..ids.len()];
            count_block_bits(&views, !is_truth_table, ids.clone(), counts);
            for (id, &count) in
                ids.zip(&*counts).filter(|&(_, &count)| (folded(count as u32) as f32) < before)
            {
                gains.try_insert(
                    score_simplification(before, folded(count as u32) as f32, store.sizes[id]),
                    id,
                );
            }
        }
        drop(views);
        self.add_candidates(unknown_side, gains);
    }
}

/// Returns the XOR mask and offset that map a known operand to the value that `unknown_side` needs
/// for `op` to give `result`.
fn compute_inverse_transform(op: Op, unknown_side: usize, result: Lane) -> (Lane, Lane) {
    match (op, unknown_side) {
        (Op::BvXor, _) => (result, 0),
        (Op::BvSub, 0) => (0, result),
        (Op::BvSub, _) => (0, result.wrapping_neg()),
        _ => (Lane::MAX, result.wrapping_add(1)),
    }
}

/// Returns the bits of a sum that a carry from unconstrained bits rarely reaches, if they suffice
/// to distinguish `term_count` terms.
fn find_carry_free_bits(words: &[KnownBits], term_count: usize) -> Option<SmallVec<KnownBits, 8>> {
    (2..=6).rev().find_map(|depth| {
        let carry_free_mask = |word: &KnownBits| {
            (1..=depth)
                .fold(word.mask, |carry_free_mask, shift| carry_free_mask & word.mask << shift)
                | word.contiguous_low_mask()
        };
        // Bits equal to their neighbours, such as sign bits, carry little information.
        let count_transitions = |word: &KnownBits| {
            ((word.value ^ word.value << 1) & carry_free_mask(word)).count_ones()
        };
        let is_enough = 2 * words.iter().map(count_transitions).sum::<u32>()
            >= term_count.ilog2() + depth - 4
            || words.iter().all(|word| carry_free_mask(word) == word.mask);
        is_enough.then(|| {
            words.iter().map(|word| KnownBits::new(word.value, carry_free_mask(word))).collect()
        })
    })
}

/// Returns a key of the words with the most constrained bits.
fn select_key_words(words: &[KnownBits]) -> IndexKey {
    let mut key: IndexKey =
        words.iter().map(|word| word.mask).enumerate().filter(|&(_, mask)| mask != 0).collect();
    if key.len() > SAMPLE_WORDS {
        key.sort_by_key(|(_, mask)| Reverse(mask.count_ones()));
        key.truncate(SAMPLE_WORDS);
    }
    key
}
