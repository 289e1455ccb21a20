//! Satisfies a bit goal by one binary operator on two bank terms, or else reports candidate
//! operands for further search.

mod conjunction;
mod pairs;
mod product;
mod sum;

use smallvec::SmallVec;

use super::index::{HashIndex, IndexKey};
use super::invertible_rule::{BinaryOp, InvertibleRule};
use super::known_bits::{BitGoal, KnownBits, is_invertible};
use super::{Operand, OperandIndex};
use crate::problem::NonterminalId;
use crate::runtime::WorkBudget;
use crate::search::bank::Bank;
use crate::theory::{Op, Sort};

/// The maximum number of candidates per side of a binary operator.
const MAX_CANDIDATES: usize = 2;
/// The maximum weight of a candidate.
const MAX_CANDIDATE_WEIGHT: f32 = 0.45;
/// The number of words used to score a residual's simplicity, and in a per-goal index key.
const SAMPLE_WORDS: usize = 20;
/// The number of bits that a candidate must explain per node.
const BITS_PER_NODE: f32 = 2.5;

/// An operand that explains part of a bit goal.
#[derive(Clone, Copy, Debug)]
pub(super) struct OperandCandidate {
    /// The side that remains to be synthesized.
    pub unknown_side: usize,
    pub known_operand: Operand,
    /// The fraction of the parent goal's work that it receives.
    pub weight: f32,
}

#[derive(Default)]
pub(super) struct OperandSearchResult {
    /// The smallest pair of operands found, and its size.
    pub best_pair: Option<(u32, [Operand; 2])>,
    pub candidates: SmallVec<OperandCandidate, 4>,
}

/// The indexes built for one bit goal, shared by its binary operators.
pub(super) type IndexCache = foldhash::HashMap<(NonterminalId, IndexKey), HashIndex>;

/// The search for operands of one binary operator that satisfy one bit goal.
pub(super) struct OperandSearch<'a> {
    pub operand_index: &'a mut OperandIndex,
    pub bank: &'a Bank,
    pub budget: &'a mut WorkBudget,
    pub rule: &'a InvertibleRule,
    pub binary_op: BinaryOp,
    pub bit_goal: &'a BitGoal,
    /// The number of bank terms to scan.
    pub scan_limit: usize,
    /// The maximum total size of both operands.
    pub max_size: u32,
    pub result: OperandSearchResult,
}

impl OperandSearch<'_> {
    pub fn find_operands(mut self, index_cache: &mut IndexCache) -> OperandSearchResult {
        if self
            .rule
            .nonterminals
            .iter()
            .any(|nonterminal| self.operand_index.stores[nonterminal.0].len() == 0)
        {
            return self.result;
        }
        let has_gaps =
            self.bit_goal.words.iter().any(|word| word.mask != word.contiguous_low_mask());
        for unknown_side in self.binary_op.unknown_sides() {
            self.solve_for_constant(unknown_side);
            match self.binary_op.op {
                Op::BvAnd => self.search_conjunction(unknown_side),
                Op::BvXor | Op::BvAdd | Op::BvSub => {
                    self.search_by_hash_join(unknown_side, index_cache);
                    self.rank_residuals(unknown_side);
                }
                Op::BvMul if !has_gaps => self.search_product(unknown_side),
                Op::BvUdiv | Op::BvUrem | Op::BvSdiv | Op::BvSrem | Op::BvSmod => {
                    self.enumerate_pairs(unknown_side, self.scan_limit / 16)
                }
                _ => self.enumerate_pairs(unknown_side, self.scan_limit.saturating_mul(3)),
            }
        }
        self.result
    }

    /// Returns the number of terms to try on the side opposite `unknown_side`.
    fn count_known_operands(&self, unknown_side: usize, scan_limit: usize) -> usize {
        let max_size =
            self.result.best_pair.map_or(self.max_size, |(size, _)| size - 1).saturating_sub(1);
        self.operand_index.stores[self.rule.nonterminals[1 - unknown_side].0]
            .count_within_size(scan_limit, max_size)
    }

    fn record_pair(&mut self, unknown_side: usize, found: Operand, other: Operand) {
        let operands = if unknown_side == 0 { [found, other] } else { [other, found] };
        let size = (0..2)
            .map(|side| self.operand_index.get_size(self.rule.nonterminals[side], operands[side]))
            .sum();
        if size <= self.max_size
            && self.result.best_pair.is_none_or(|(best_size, _)| size < best_size)
        {
            self.result.best_pair = Some((size, operands));
        }
    }

    /// Adds `gains` to the candidates: bank terms, each with the fraction of the goal that it
    /// explains.
    fn add_candidates(&mut self, unknown_side: usize, gains: TopCandidates) {
        for (rank, &(fraction, id)) in gains.0.iter().enumerate() {
            let weight = fraction.min(1.0) * MAX_CANDIDATE_WEIGHT / (1 + 3 * rank) as f32;
            self.result.candidates.push(OperandCandidate {
                unknown_side,
                known_operand: Operand::BankTerm(id),
                weight,
            });
        }
    }

    fn solve_for_constant(&mut self, unknown_side: usize) {
        let OperandSearch { binary_op, rule, bit_goal, .. } = *self;
        let grammar = self.bank.grammar();
        let is_constant = |side: usize| {
            grammar[rule.nonterminals[side]].sort != Sort::Bool
                && grammar.find_constant_rule(rule.nonterminals[side]).is_some()
        };
        if binary_op.op == Op::BvAnd && is_constant(1 - unknown_side) {
            let required_ones = bit_goal.words.iter().fold(0, |bits, word| bits | word.value);
            let cleared: u32 =
                bit_goal.words.iter().map(|word| (word.mask & !required_ones).count_ones()).sum();
            let (other, fraction) = (
                Operand::Constant(required_ones ^ binary_op.flips[1 - unknown_side]),
                cleared as f32 / bit_goal.count_known_bits() as f32,
            );
            self.result.candidates.extend((cleared > 0).then_some(OperandCandidate {
                unknown_side,
                known_operand: other,
                weight: fraction.min(MAX_CANDIDATE_WEIGHT),
            }));
        }
        if !is_constant(unknown_side) || !is_invertible(binary_op.op, unknown_side) {
            return;
        }
        let (count, columns) = (
            self.count_known_operands(unknown_side, self.scan_limit / 2),
            &self.operand_index.stores[rule.nonterminals[1 - unknown_side].0].columns,
        );
        let solved = (0..count).take_while(|_| self.budget.charge_work(8)).find_map(|id| {
            let mut words = bit_goal.words.iter().zip(columns);
            Some((
                id,
                words.try_fold(KnownBits::default(), |combined, (&word, column)| {
                    combined.intersect(binary_op.infer_operand(word, unknown_side, column[id])?)
                })?,
            ))
        });
        if let Some((id, constant)) = solved {
            self.record_pair(
                unknown_side,
                Operand::Constant(constant.value),
                Operand::BankTerm(id),
            );
        }
    }
}

/// Returns the fraction of a goal that a term of `size` nodes explains by reducing a bit count from
/// `before` to `after`, beyond chance.
fn score_simplification(before: f32, after: f32, size: u32) -> f32 {
    2.0 * (before - after - before.sqrt() - BITS_PER_NODE * size as f32) / before.max(1.0)
}

/// The `MAX_CANDIDATES` terms with the highest positive scores, best first. On a tie the first one
/// inserted is kept.
#[derive(Default)]
struct TopCandidates(SmallVec<(f32, usize), { MAX_CANDIDATES + 1 }>);

impl TopCandidates {
    #[inline]
    fn try_insert(&mut self, score: f32, id: usize) {
        if score > self.0.get(MAX_CANDIDATES - 1).map_or(0.0, |&(min_score, _)| min_score)
            && self.0.iter().all(|entry| entry.0 != score)
        {
            self.0.insert(self.0.partition_point(|&(other, _)| other > score), (score, id));
            self.0.truncate(MAX_CANDIDATES);
        }
    }
}
