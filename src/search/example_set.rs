//! Sets of examples, and goals over them.

use bitvec::vec::BitVec;

use crate::problem::NonterminalId;
use crate::theory::batch_eval::Lane;

/// A set of a bank's rows. Set operations work on whole words, so the padding bits are kept zero.
#[derive(Clone, Debug)]
pub struct ExampleSet(BitVec<u64>);

impl ExampleSet {
    /// The empty set over `len` rows.
    pub fn empty(len: usize) -> ExampleSet {
        ExampleSet::from_words(vec![0; len.div_ceil(64)], len)
    }

    /// The set of all `len` rows.
    pub fn full(len: usize) -> ExampleSet {
        ExampleSet::from_fn(len, |_| true)
    }

    /// The rows below `len` for which `is_member` holds.
    pub fn from_fn(len: usize, mut is_member: impl FnMut(usize) -> bool) -> ExampleSet {
        let mut word = |first: usize| {
            (first..len.min(first + 64))
                .fold(0, |word, row| word | u64::from(is_member(row)) << (row % 64))
        };
        ExampleSet::from_words((0..len).step_by(64).map(&mut word).collect(), len)
    }

    /// The set whose bits are `words`, of which those from `len` on are clear.
    pub fn from_words(words: Vec<u64>, len: usize) -> ExampleSet {
        let mut bits = BitVec::from_vec(words);
        bits.truncate(len);
        ExampleSet(bits)
    }

    /// The bits, 64 rows to a word.
    #[inline]
    pub fn words(&self) -> &[u64] {
        self.0.as_raw_slice()
    }

    /// The number of rows that the set ranges over.
    pub fn universe_size(&self) -> usize {
        self.0.len()
    }

    /// Adds `row`.
    pub fn insert(&mut self, row: usize) {
        self.0.set(row, true);
    }

    /// Whether `row` is a member.
    #[inline]
    pub fn contains(&self, row: usize) -> bool {
        self.words()[row / 64] >> (row % 64) & 1 == 1
    }

    /// The members, ascending.
    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        self.words().iter().enumerate().flat_map(|(word_index, &word)| {
            let rests =
                std::iter::successors(Some(word), |&rest| Some(rest & rest.wrapping_sub(1)));
            rests
                .take_while(|&rest| rest != 0)
                .map(move |rest| word_index * 64 + rest.trailing_zeros() as usize)
        })
    }

    /// The number of members.
    #[inline]
    pub fn count(&self) -> usize {
        self.words().iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The size of the intersection with `other`.
    #[inline]
    pub fn count_intersection(&self, other: &ExampleSet) -> usize {
        self.words().iter().zip(other.words()).map(|(a, b)| (a & b).count_ones() as usize).sum()
    }

    /// Whether there is no member.
    pub fn is_empty(&self) -> bool {
        self.words().iter().all(|&word| word == 0)
    }

    /// Whether every member is in `other`.
    #[inline]
    pub fn is_subset(&self, other: &ExampleSet) -> bool {
        self.words().iter().zip(other.words()).all(|(a, b)| a & !b == 0)
    }

    /// The intersection.
    pub fn intersection(&self, other: &ExampleSet) -> ExampleSet {
        self.combine_words(other, |a, b| a & b)
    }

    /// The union.
    pub fn union(&self, other: &ExampleSet) -> ExampleSet {
        self.combine_words(other, |a, b| a | b)
    }

    /// The members that are not in `other`.
    pub fn difference(&self, other: &ExampleSet) -> ExampleSet {
        self.combine_words(other, |a, b| a & !b)
    }

    fn combine_words(&self, other: &ExampleSet, combine: impl Fn(u64, u64) -> u64) -> ExampleSet {
        ExampleSet::from_words(
            self.words().iter().zip(other.words()).map(|(&a, &b)| combine(a, b)).collect(),
            self.universe_size(),
        )
    }
}

impl PartialEq for ExampleSet {
    fn eq(&self, other: &ExampleSet) -> bool {
        self.words() == other.words()
    }
}

impl Eq for ExampleSet {}

impl std::hash::Hash for ExampleSet {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.words().hash(state);
    }
}

/// A request for a term of a nonterminal with given outputs on a subset of a bank's rows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Goal {
    /// The nonterminal.
    pub nonterminal: NonterminalId,
    /// The expected output on each row.
    pub expected: Vec<Lane>,
    /// The rows on which the output is constrained.
    pub care_set: ExampleSet,
}

impl Goal {
    /// The goal that constrains every row.
    pub fn exact(nonterminal: NonterminalId, expected: Vec<Lane>) -> Goal {
        Goal { nonterminal, care_set: ExampleSet::full(expected.len()), expected }
    }

    /// The goal with the same expected outputs, for `nonterminal` on `care_set`.
    pub fn restrict_to(&self, nonterminal: NonterminalId, care_set: ExampleSet) -> Goal {
        Goal { nonterminal, expected: self.expected.clone(), care_set }
    }

    /// Whether `outputs` equal the expected ones on every row of the care set.
    #[inline]
    pub fn is_satisfied_by(&self, outputs: &[Lane]) -> bool {
        self.care_set.iter().all(|row| outputs[row] == self.expected[row])
    }

    /// The rows of the care set on which `outputs` equal the expected ones.
    pub fn find_satisfied_rows(&self, outputs: &[Lane]) -> ExampleSet {
        ExampleSet::from_fn(outputs.len(), |row| {
            outputs[row] == self.expected[row] && self.care_set.contains(row)
        })
    }
}
