//! Satisfies a `BitGoal` by a set cover over its bits, when no compact term can be found.
//!
//! The solution is a decision list, `a & b | (c | d) & (e | ...)`. Each clause of bank terms covers
//! some of the bits and leaves the others to the rest of the list. It satisfies the examples, with
//! no guarantee for other inputs.

use super::BitDeducer;
use super::column_store::ColumnStore;
use super::invertible_rule::InvertibleRule;
use super::known_bits::{BitGoal, KnownBits};
use super::scan::{BLOCK_SIZE, ColumnView, count_block_bits, split_into_blocks};
use crate::problem::{Derivation, NonterminalId};
use crate::runtime::WorkBudget;
use crate::search::Goal;
use crate::search::bank::{Bank, TermId};
use crate::theory::batch_eval::{Lane, encode_bool};

/// Terms that all equal `value` on the bits `covered_bits`, and do not all equal it on any bit that
/// requires the opposite value.
struct Clause {
    value: bool,
    terms: Vec<usize>,
    covered_bits: Vec<Lane>,
    /// The number of covered bits per node.
    score: f32,
}

impl BitDeducer {
    /// A decision list of at most `max_size` nodes for `goal`, if its nonterminal has conjunction
    /// and disjunction.
    pub fn solve_by_bit_cover(
        &mut self,
        bank: &mut Bank,
        goal: &Goal,
        max_size: u32,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let (mut bit_goal, nonterminal) = (self.prepare_bit_goal(bank, goal)?, goal.nonterminal);
        let find_gate = |absorbing_bit| {
            self.invertible_rules[nonterminal.0]
                .iter()
                .find(|rule| is_gate(rule, nonterminal, absorbing_bit))
        };
        let gates = [find_gate(false)?, find_gate(true)?];
        // About one scan is needed for every bit.
        let scan_count = 8 + bit_goal.count_known_bits() as usize;
        let count = budget.remaining_work() as usize / scan_count / (2 + bit_goal.words.len());
        self.operand_index.load_terms(bank, nonterminal, count, budget);
        let store = &self.operand_index.stores[nonterminal.0];
        let (count, mut clauses, mut size) = (count.min(store.len()), Vec::new(), 0);
        let last = loop {
            if let Some(last) = store.find_first_match(&bit_goal.words, store.len(), budget) {
                break last;
            }
            let candidates = [false, true]
                .into_iter()
                .filter_map(|value| build_clause(store, count, &bit_goal, value, budget));
            let best = candidates.max_by(|a, b| a.score.total_cmp(&b.score))?;
            for (word, covered_bits) in bit_goal.words.iter_mut().zip(&best.covered_bits) {
                *word = KnownBits::new(word.value, word.mask & !covered_bits);
            }
            size += best.terms.iter().map(|&id| 1 + store.sizes[id]).sum::<u32>();
            clauses.push((size < max_size).then_some(best)?);
        };
        let term = |id: usize| bank.build_derivation(nonterminal, id as TermId);
        let join = |absorbing_bit: bool, left, right| {
            gates[usize::from(absorbing_bit)].apply_binary(bank.grammar(), [left, right])
        };
        size.checked_add(store.sizes[last]).filter(|&size| size <= max_size)?;
        clauses.iter().rev().try_fold(term(last), |rest, Clause { value, terms, .. }| {
            Some(join(
                *value,
                terms.iter().map(|&id| term(id)).reduce(|left, right| join(!value, left, right))?,
                rest,
            ))
        })
    }
}

/// Whether `rule` combines two terms of `nonterminal` and has `absorbing_bit` as its absorbing
/// element.
fn is_gate(rule: &InvertibleRule, nonterminal: NonterminalId, absorbing_bit: bool) -> bool {
    rule.nonterminals == [nonterminal; 2] && rule.find_absorbing_bit() == Some(absorbing_bit)
}

/// Greedily adds the term that best separates the bits that require `value` from the others, until
/// none of the others remains.
fn build_clause(
    store: &ColumnStore,
    count: usize,
    bit_goal: &BitGoal,
    value: bool,
    budget: &mut WorkBudget,
) -> Option<Clause> {
    let flip = encode_bool(!value);
    let views = |expected_flip: Lane| -> Vec<ColumnView<'_>> {
        let words = store.columns.iter().zip(&bit_goal.words);
        words
            .map(|(column, word)| ColumnView {
                column,
                flip,
                offset: 0,
                mask: word.flip_bits(expected_flip).value,
            })
            .collect()
    };
    let total = |views: &[ColumnView<'_>]| {
        views.iter().map(|view| view.mask.count_ones()).sum::<u32>() as f32
    };
    let (mut positives, mut negatives, mut terms) = (views(flip), views(!flip), Vec::new());
    while total(&negatives) > 0.0 {
        let (mut best, odds) = ((0.0, None), 1.0 + total(&negatives) / total(&positives));
        let (mut positive_counts, mut negative_counts) = ([0; BLOCK_SIZE], [0; BLOCK_SIZE]);
        for ids in split_into_blocks(0..count) {
            count_block_bits(&positives, false, ids.clone(), &mut positive_counts[..ids.len()]);
            count_block_bits(&negatives, false, ids.clone(), &mut negative_counts[..ids.len()]);
            for ((id, &true_positives), &false_positives) in
                ids.clone().zip(&positive_counts).zip(&negative_counts)
            {
                let (lift, scale) = (
                    odds * true_positives as f32 / (true_positives + false_positives) as f32,
                    true_positives as f32 / (4 + store.sizes[id]) as f32,
                );
                // The first condition is an upper bound that avoids most logarithm evaluations.
                if scale * (lift - 1.0) > best.0
                    && scale * lift.ln() > best.0
                    && (false_positives as f32) < total(&negatives)
                {
                    best = (scale * lift.ln(), Some(id));
                }
            }
            budget.charge_work(ids.len() * (4 + positives.len()) / 2).then_some(())?;
        }
        let id = best.1?;
        positives
            .iter_mut()
            .chain(&mut negatives)
            .for_each(|view| view.mask &= view.column[id] ^ flip);
        terms.push(id);
    }
    let size: u32 = terms.iter().map(|&id| 1 + store.sizes[id]).sum();
    let covered_bits = positives.iter().map(|view| view.mask).collect();
    (size > 0).then(|| Clause {
        value,
        terms,
        covered_bits,
        score: total(&positives) / size as f32,
    })
}
