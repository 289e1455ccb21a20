//! A column-major copy of a `TermTable`, so that one word of many terms can be read at once.

use smallvec::SmallVec;

use super::known_bits::{BitGoal, KnownBits};
use super::scan::{BLOCK_SIZE, filter_terms};
use crate::runtime::WorkBudget;
use crate::search::Goal;
use crate::search::bank::{TermId, TermTable};
use crate::theory::Sort;
use crate::theory::batch_eval::{Lane, encode_bool};
use crate::theory::bits::Word;

/// What a Boolean lane of the bank holds. Either way deduction works on truth values packed 64 to a
/// word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoolLayout {
    /// The truth value of one example.
    Rows,
    /// The truth values of 64 examples.
    TruthTables,
}

impl BoolLayout {
    /// Packs the `lanes` of a term of `sort` into words.
    pub(super) fn pack_words(self, sort: Sort, lanes: &[Lane]) -> impl Iterator<Item = Lane> {
        let is_packed = self == BoolLayout::Rows && sort == Sort::Bool;
        lanes
            .chunks(if is_packed { 64 } else { 1 })
            .map(move |lanes| if is_packed { pack_low_bits(lanes) } else { lanes[0] })
    }

    /// Converts `goal`, which is for `width`-bit words of `sort`, to a `BitGoal`.
    pub(super) fn to_bit_goal(self, sort: Sort, width: u32, goal: &Goal) -> BitGoal {
        let masks: Vec<Lane> = (0..goal.expected.len())
            .map(|row| encode_bool(goal.care_set.contains(row)).truncate_to(width))
            .collect();
        let words = self.pack_words(sort, &goal.expected).zip(self.pack_words(sort, &masks));
        BitGoal {
            nonterminal: goal.nonterminal,
            words: words.map(|(value, mask)| KnownBits::new(value, mask)).collect(),
        }
    }
}

/// The low bit of each of up to 64 lanes.
fn pack_low_bits(lanes: &[Lane]) -> Lane {
    lanes.iter().enumerate().fold(0, |word, (row, lane)| word | (lane & 1) << row)
}

/// The first terms of a term table, with one column per word.
#[derive(Clone, Debug, Default)]
pub(super) struct ColumnStore {
    pub columns: Vec<Vec<Lane>>,
    pub sizes: Vec<u32>,
}

impl ColumnStore {
    pub fn len(&self) -> usize {
        self.sizes.len()
    }

    /// Copies terms from `table` until the store has `count` terms or all of them.
    pub fn load_terms(
        &mut self,
        table: &TermTable,
        count: usize,
        layout: BoolLayout,
        sort: Sort,
        budget: &mut WorkBudget,
    ) {
        let end = count.min(table.len() as usize);
        while self.len() < end && !budget.context().stop.is_raised() {
            let ids = self.len() as TermId..end.min(self.len() + BLOCK_SIZE) as TermId;
            let (lanes, rows) = (table.outputs_in_range(ids.clone()), table.outputs(0).len());
            self.columns.resize(layout.pack_words(sort, table.outputs(0)).count(), Vec::new());
            for (index, column) in self.columns.iter_mut().enumerate() {
                let terms = lanes.chunks_exact(rows);
                if layout == BoolLayout::Rows && sort == Sort::Bool {
                    column.extend(
                        terms.map(|lanes| {
                            pack_low_bits(&lanes[index * 64..rows.min(index * 64 + 64)])
                        }),
                    );
                } else {
                    column.extend(terms.map(|lanes| lanes[index]));
                }
            }
            self.sizes.extend(ids.map(|id| table.size(id)));
            budget.charge_work(lanes.len());
        }
    }

    /// How many of the first `count` terms come before the first of more than `max_size` nodes.
    pub fn count_within_size(&self, count: usize, max_size: u32) -> usize {
        let sizes = &self.sizes[..count.min(self.len())];
        // Sizes ascend unless rules have costs of their own, and then this is only a heuristic.
        if sizes.last().is_some_and(|&last| last <= max_size) {
            return sizes.len();
        }
        sizes.partition_point(|&size| size <= max_size)
    }

    /// Returns the columns of the constrained words, each with its known bits. The one with the
    /// highest `selectivity` is first.
    pub fn build_column_tests(
        &self,
        words: &[KnownBits],
        selectivity: impl Fn(KnownBits) -> u32,
    ) -> SmallVec<(&[Lane], KnownBits), 8> {
        let all = self.columns.iter().map(Vec::as_slice).zip(words.iter().copied());
        let mut tests: SmallVec<_, 8> = all.filter(|&(_, word)| selectivity(word) > 0).collect();
        if let Some(best) = (0..tests.len()).max_by_key(|&index| selectivity(tests[index].1)) {
            tests.swap(0, best);
        }
        tests
    }

    /// Whether term `id` matches `words`.
    #[inline]
    pub fn is_match(&self, id: usize, words: &[KnownBits]) -> bool {
        self.columns.iter().zip(words).all(|(column, word)| word.matches(column[id]))
    }

    /// Calls `on_match` with each of the first `count` terms that matches `words`, until it returns
    /// false.
    pub fn for_each_match(
        &self,
        words: &[KnownBits],
        count: usize,
        budget: &mut WorkBudget,
        on_match: impl FnMut(usize) -> bool,
    ) {
        let tests = self.build_column_tests(words, |word| word.mask.count_ones());
        budget.charge_work(filter_terms(
            0..count.min(self.len()),
            &tests,
            |word, lane| word.matches(lane),
            on_match,
        ));
    }

    /// Returns the first of the first `count` terms that matches `words`.
    pub fn find_first_match(
        &self,
        words: &[KnownBits],
        count: usize,
        budget: &mut WorkBudget,
    ) -> Option<usize> {
        let mut first = None;
        self.for_each_match(words, count, budget, |id| first.replace(id).is_some());
        first
    }
}
