//! The similarity of a term's outputs to the expected outputs.

use crate::search::Goal;
use crate::search::bank::Bank;
use crate::search::deduce::text::EditDistancePattern;
use crate::theory::Sort;
use crate::theory::batch_eval::{Lane, decode_small_int};

/// The maximum score of an incorrect output, where a correct one scores 1.
const MAX_MISMATCH_SCORE: f32 = 0.5;

pub(super) struct FitnessFunction {
    sort: Sort,
    expected: Vec<Lane>,
    expected_patterns: Vec<EditDistancePattern>,
}

impl FitnessFunction {
    pub fn new(bank: &Bank, goal: &Goal) -> FitnessFunction {
        let sort = bank.grammar()[goal.nonterminal].sort;
        let texts = goal
            .expected
            .iter()
            .filter(|_| sort == Sort::String)
            .map(|&lane| bank.interner().get_text(lane));
        FitnessFunction {
            sort,
            expected: goal.expected.clone(),
            expected_patterns: texts
                .map(|text| EditDistancePattern::new(text.iter().copied()))
                .collect(),
        }
    }

    /// The fitness of `outputs`, from 0 to 1. Only the expected outputs score 1.
    pub fn compute_fitness(&self, bank: &Bank, outputs: &[Lane]) -> f32 {
        let row = |(row, (&lane, &expected)): (usize, (&Lane, &Lane))| match self.sort {
            _ if lane == expected => 1.0,
            Sort::String => {
                let (text, len) =
                    (bank.interner().get_text(lane), bank.interner().get_text(expected).len());
                let text = &text[..text.len().min(4 * len + 32)];
                MAX_MISMATCH_SCORE
                    * (1.0
                        - self.expected_patterns[row].compute_distance(text) as f32
                            / text.len().max(len).max(1) as f32)
            }
            Sort::Int => decode_small_int(lane)
                .zip(decode_small_int(expected))
                .map_or(0.0, |(a, b)| MAX_MISMATCH_SCORE / a.abs_diff(b) as f32),
            Sort::BitVec(width @ ..=64) => {
                MAX_MISMATCH_SCORE * (1.0 - (lane ^ expected).count_ones() as f32 / width as f32)
            }
            _ => 0.0,
        };
        outputs.iter().zip(&self.expected).enumerate().map(row).sum::<f32>() / outputs.len() as f32
    }
}
