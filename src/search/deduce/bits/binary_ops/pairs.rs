//! Non-invertible operators, evaluated forwards on one row of many operand pairs at a time.

use smallvec::SmallVec;

use super::OperandSearch;
use crate::search::deduce::bits::scan::filter_terms;
use crate::search::deduce::bits::{KnownBits, Operand};
use crate::theory::batch_eval::{Lane, encode_bool};
use crate::theory::bits::{self, OperatorVisitor};

impl OperandSearch<'_> {
    /// Evaluates the operator on about `pairs` pairs for each size, rejecting a pair at its first
    /// mismatching row.
    pub(super) fn enumerate_pairs(&mut self, unknown_side: usize, pairs: usize) {
        let OperandSearch { binary_op, rule, bit_goal, .. } = *self;
        let unpacked = |row: usize| {
            KnownBits::new(
                bit_goal.words[row / 64].value >> (row % 64),
                bit_goal.words[row / 64].mask >> (row % 64) & 1,
            )
        };
        let words: SmallVec<KnownBits, 8> = if binary_op.is_comparison {
            (0..self.bank.row_count()).map(unpacked).collect()
        } else {
            bit_goal.words.clone()
        };
        let mut rows: SmallVec<usize, 8> =
            (0..words.len()).filter(|&row| words[row].mask != 0).collect();
        // Rows with a common result, such as zero or the majority truth value, reject too few pairs
        // to be tested first.
        let common = 2 * rows.iter().filter(|&&row| words[row].value != 0).count() > rows.len();
        let mut counters = [0_u32; 2];
        rows.sort_by_cached_key(|&row| match binary_op.is_comparison {
            true => {
                let is_common = usize::from((words[row].value != 0) == common);
                counters[is_common] += 1;
                counters[is_common].wrapping_mul(0x9E37_79B9) / 2 / (2 - is_common as u32)
            }
            false => 64 - words[row].count_transitions(),
        });
        self.budget.charge_work(12 * words.len());
        for other in 0..self.count_known_operands(unknown_side, pairs.isqrt()) {
            let (store, known_store) = (
                &self.operand_index.stores[rule.nonterminals[unknown_side].0],
                &self.operand_index.stores[rule.nonterminals[1 - unknown_side].0],
            );
            let max_size = self
                .result
                .best_pair
                .map_or(self.max_size, |(size, _)| size - 1)
                .saturating_sub(known_store.sizes[other]);
            let test = |&row: &usize| {
                (&store.columns[row][..], (words[row], known_store.columns[row][other]))
            };
            let tests: SmallVec<_, 8> = rows.iter().map(test).collect();
            let scan = PairScan {
                tests: &tests,
                count: store.count_within_size(pairs / (other + 1), max_size),
                unknown_side,
            };
            let Some((found, work)) =
                bits::dispatch_operator(binary_op.op, binary_op.width, binary_op.width, scan)
            else {
                return;
            };
            drop(tests);
            found.into_iter().for_each(|id| {
                self.record_pair(unknown_side, Operand::BankTerm(id), Operand::BankTerm(other))
            });
            if !self
                .budget
                .charge_work(20 + 2 * rows.len() + work * (self.scan_limit / pairs.max(1)).max(1))
            {
                return;
            }
        }
    }
}

/// Finds the first of `count` terms that, as operand `unknown_side` with a known other operand,
/// satisfies every test.
struct PairScan<'a> {
    tests: &'a [(&'a [Lane], (KnownBits, Lane))],
    count: usize,
    unknown_side: usize,
}

impl OperatorVisitor<Lane> for PairScan<'_> {
    /// The term, and the work done.
    type Output = (Option<usize>, usize);

    fn visit_function(self, function: impl Fn(&Lane, &Lane) -> Lane) -> Self::Output {
        let mut first = None;
        let passes = |(word, other): (KnownBits, Lane), lane: Lane| {
            let (left, right) = if self.unknown_side == 0 { (lane, other) } else { (other, lane) };
            word.matches(function(&left, &right))
        };
        let work =
            filter_terms(0..self.count, self.tests, passes, |id| first.replace(id).is_some());
        (first, work)
    }

    fn visit_predicate(self, predicate: impl Fn(&Lane, &Lane) -> bool) -> Self::Output {
        self.visit_function(|left, right| encode_bool(predicate(left, right)))
    }
}
