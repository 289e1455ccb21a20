//! The rows that the learner works on: some examples, then a sample of the other rows.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;
use itertools::Itertools;

use crate::domain::table::language::pattern::is_letter;

/// A set of rows, with bit `i` for row `i`.
pub type RowSet = u64;

/// The maximum number of examples that one program is learned from.
pub const MAX_EXAMPLE_COUNT: usize = 32;
/// The maximum number of unlabeled rows on which programs are ranked.
const MAX_SAMPLE_SIZE: usize = RowSet::BITS as usize - MAX_EXAMPLE_COUNT;

/// The indices of the rows in `rows`, ascending.
pub fn iterate_rows(mut rows: RowSet) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let row = (rows != 0).then(|| rows.trailing_zeros() as usize)?;
        rows &= rows - 1;
        Some(row)
    })
}

/// The inputs of each row, and the outputs of the first rows, which are the examples.
pub struct Rows<'a> {
    pub inputs: Vec<&'a [String]>,
    pub outputs: Vec<&'a str>,
}

impl Rows<'_> {
    pub fn example_count(&self) -> usize {
        self.outputs.len()
    }

    pub fn column_count(&self) -> usize {
        self.inputs[0].len()
    }

    pub fn get_example_set(&self) -> RowSet {
        (1 << self.outputs.len()) - 1
    }

    pub fn get_unlabeled_set(&self) -> RowSet {
        (self.outputs.len()..self.inputs.len()).map(|row| 1 << row).sum()
    }
}

/// Samples distinct rows: up to half for their distinct shapes, and the rest evenly spaced.
pub fn sample_rows<'a>(rows: &[&'a [String]]) -> Vec<&'a [String]> {
    let by_shape =
        rows.iter().unique_by(|row| row.iter().map(|cell| hash_shape(cell)).collect_vec());
    let evenly_spaced = rows.iter().step_by((rows.len() / MAX_SAMPLE_SIZE).max(1));
    let rows = by_shape.take(MAX_SAMPLE_SIZE / 2).chain(evenly_spaced);
    rows.copied().unique().take(MAX_SAMPLE_SIZE).collect()
}

/// Maps digits to `0`, letters to `a` and whitespace to a space.
pub fn classify_char(character: char) -> char {
    match character {
        '0'..='9' => '0',
        _ if is_letter(character) => 'a',
        _ if character.is_whitespace() => ' ',
        _ => character,
    }
}

/// Hashes the sequence of runs of character classes in `text`.
pub fn hash_shape(text: &str) -> u64 {
    text.chars().map(classify_char).dedup().fold(0, |hash, class| compute_hash((hash, class)))
}

pub fn compute_hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// Whether `offset` splits a run of digits or a word of `text`. A capital starts a new word.
pub fn is_inside_token(text: &str, offset: usize) -> bool {
    match (text[..offset].chars().next_back(), text[offset..].chars().next()) {
        (Some(before), Some(after)) => {
            classify_char(before) == classify_char(after)
                && matches!(classify_char(after), '0' | 'a')
                && !(before.is_lowercase() && after.is_uppercase())
        }
        _ => false,
    }
}
