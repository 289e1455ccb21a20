//! Satisfies an integer goal with a signed sum of up to three offset terms and a constant.
//!
//! A term's fingerprint is a random linear form of its values in which a constant cancels. The
//! fingerprint of a sum is the sum of the fingerprints, so finding the missing summand takes one
//! hash lookup for any number of rows.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::offset_terms::{OffsetTerm, OffsetTermSet};
use crate::problem::Derivation;
use crate::runtime::WorkBudget;
use crate::search::Goal;
use crate::search::bank::Bank;
use crate::theory::batch_eval::decode_small_int;

/// Offset terms with their signs: `true` adds.
type Summands<'a> = SmallVec<(&'a OffsetTerm, bool), 3>;

/// Returns the smallest such sum of at most `max_size` nodes that is found within `budget`.
pub(super) fn solve_sum(
    bank: &Bank,
    offset_terms: &OffsetTermSet,
    goal: &Goal,
    max_size: u32,
    budget: &mut WorkBudget,
) -> Option<Derivation> {
    let rows: Vec<usize> = goal.care_set.iter().collect();
    let expected: Vec<i64> =
        goal.expected.iter().map(|&lane| decode_small_int(lane).unwrap_or(0)).collect();
    let &reference_row = rows
        .first()
        .filter(|_| rows.iter().all(|&row| decode_small_int(goal.expected[row]).is_some()))?;
    let weights: Vec<u64> = rows
        .iter()
        .map(|row| crate::theory::widen_hash(crate::theory::short_hash(row)).rotate_left(29) | 1)
        .collect();
    let fingerprint = |values: &[i64]| {
        let terms = rows.iter().zip(&weights).map(|(&row, weight)| {
            weight.wrapping_mul((values[row] - values[reference_row]) as u64)
        });
        terms.fold(0, u64::wrapping_add)
    };
    let max_count = (budget.remaining_work() / (2 * (30 + 2 * rows.len() as u64))).max(16) as usize;
    let usable = offset_terms
        .terms
        .iter()
        .take(max_count)
        .filter(|offset_term| offset_term.size <= max_size);
    let fingerprints: Vec<(u64, &OffsetTerm)> =
        usable.map(|offset_term| (fingerprint(&offset_term.values), offset_term)).collect();
    budget.charge_work(fingerprints.len() * (30 + 2 * rows.len()));
    let target = fingerprint(&expected);

    let mut search = SumSearch {
        offset_terms,
        reference_row,
        expected: expected[reference_row],
        best: None,
        max_size,
    };
    let mut by_fingerprint: HashMap<u64, &OffsetTerm> = HashMap::default();
    let mut distinct = Vec::new();
    for &(hash, offset_term) in &fingerprints {
        if hash == target {
            search.try_update_best([(offset_term, true)].into_iter().collect());
        }
        if *by_fingerprint.entry(hash).or_insert(offset_term) as *const OffsetTerm == offset_term {
            distinct.push((hash, offset_term));
        }
    }
    let signs = [(offset_terms.add, true), (offset_terms.sub, false)]
        .into_iter()
        .filter_map(|(rule, is_added)| rule.map(|_| is_added));
    let signed = |&(hash, offset_term): &(u64, _)| {
        signs.clone().map(move |is_added| {
            (if is_added { hash } else { hash.wrapping_neg() }, offset_term, is_added)
        })
    };
    let signed_terms: Vec<(u64, &OffsetTerm, bool)> =
        distinct.iter().skip(1).flat_map(signed).collect();
    for &(hash, second, is_added) in &signed_terms {
        if let Some(&rest) = by_fingerprint.get(&target.wrapping_sub(hash)) {
            search.try_update_best([(rest, true), (second, is_added)].into_iter().collect());
        }
    }
    budget.charge_work(8 * signed_terms.len());
    for (index, &(third_hash, third, is_third_added)) in signed_terms.iter().enumerate() {
        if search.best.is_some() || third.size + 4 > max_size || !budget.charge_work(8 * index) {
            break;
        }
        for &(hash, second, is_added) in &signed_terms[..=index] {
            if let Some(&rest) =
                by_fingerprint.get(&target.wrapping_sub(hash).wrapping_sub(third_hash))
            {
                search.try_update_best(
                    [(rest, true), (second, is_added), (third, is_third_added)]
                        .into_iter()
                        .collect(),
                );
            }
        }
    }
    search.build_derivation(bank)
}

struct SumSearch<'a> {
    offset_terms: &'a OffsetTermSet,
    /// The row that the constant is read from, and the goal's value there.
    reference_row: usize,
    expected: i64,
    best: Option<(Summands<'a>, i64)>,
    max_size: u32,
}

impl<'a> SumSearch<'a> {
    fn try_update_best(&mut self, summands: Summands<'a>) {
        let sum: i64 = summands
            .iter()
            .map(|(offset_term, is_added)| {
                offset_term.values[self.reference_row] * if *is_added { 1 } else { -1 }
            })
            .sum();
        let offset = self.expected - sum;
        let others: u32 = summands[1..].iter().map(|(offset_term, _)| 1 + offset_term.size).sum();
        let size = self.offset_terms.size_with_offset(summands[0].0.size, offset) + others;
        if size <= self.max_size.min(super::INFINITE_SIZE - 1) {
            self.max_size = size - 1;
            self.best = Some((summands, offset));
        }
    }

    fn build_derivation(self, bank: &Bank) -> Option<Derivation> {
        let (offset_terms, (summands, offset)) = (self.offset_terms, self.best?);
        let start = offset_terms.add_offset(
            bank,
            offset_terms.build_derivation(bank, summands[0].0),
            offset,
        )?;
        summands[1..].iter().try_fold(start, |sum, &(offset_term, is_added)| {
            let rule = if is_added { offset_terms.add } else { offset_terms.sub };
            Some(
                bank.grammar()
                    .apply_rule(rule?, [sum, offset_terms.build_derivation(bank, offset_term)?]),
            )
        })
    }
}
