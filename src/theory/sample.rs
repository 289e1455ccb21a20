//! Random values of every sort, biased towards edge cases.

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;

use super::registry::sample_theory_value;
use super::{Bits, Char, Sort, Value};

/// The number of distributions that [`sample_value`] has.
pub const DISTRIBUTION_COUNT: usize = 8;
/// A sampled value has about this many nested parts at most.
const MAX_PARTS: usize = 48;

/// The state of sampling one value.
pub struct Sampler<'a> {
    pub(super) rng: &'a mut Xoshiro256PlusPlus,
    pub(super) distribution: usize,
    literals: &'a [Value],
    remaining_parts: usize,
    /// The number of enclosing compound values.
    pub(super) depth: usize,
}

/// Returns a random value of `sort`; `None` for a domain sort. `distribution` selects the range of
/// numbers and the length of collections, and strings are built partly from `literals`.
pub fn sample_value(
    sort: Sort,
    distribution: usize,
    literals: &[Value],
    rng: &mut Xoshiro256PlusPlus,
) -> Option<Value> {
    let distribution = distribution % DISTRIBUTION_COUNT;
    Sampler { rng, distribution, literals, remaining_parts: MAX_PARTS, depth: 0 }.sample(sort)
}

impl Sampler<'_> {
    /// Samples a part of a compound value; the default value once the whole is large.
    pub(super) fn sample_part(&mut self, sort: Sort) -> Option<Value> {
        if self.remaining_parts == 0 && !sort.list_components().is_empty() {
            return Value::default_of(sort);
        }
        self.remaining_parts = self.remaining_parts.saturating_sub(1);
        self.depth += 1;
        let value = self.sample(sort);
        self.depth -= 1;
        value
    }

    /// Samples the elements of a collection.
    pub(super) fn sample_elements(&mut self, sort: Sort) -> Option<Vec<Value>> {
        (0..self.sample_length()).map(|_| self.sample_part(sort)).collect()
    }

    pub(super) fn sample_length(&mut self) -> usize {
        self.rng.random_range(0..=self.distribution + 2)
    }

    pub(super) fn sample_integer(&mut self) -> i64 {
        let max_magnitude: i64 = [20, 2, 200, 4, 8, 50, 1, 5000][self.distribution];
        self.rng.random_range(-max_magnitude..=max_magnitude)
    }

    fn sample(&mut self, sort: Sort) -> Option<Value> {
        Some(match sort {
            Sort::Bool => self.rng.random_bool(0.5).into(),
            Sort::Int => self.sample_integer().into(),
            Sort::BitVec(width) => self.sample_bits(width)?.into(),
            Sort::String => {
                let mut text: Vec<Char> = Vec::new();
                for _ in 0..self.sample_length() {
                    let literal = self.literals.choose(self.rng).and_then(Value::as_text);
                    match literal.filter(|_| self.rng.random_bool(0.3)) {
                        Some(literal) => text.extend(literal.iter()),
                        None => text.push((*b"abcxyzAB019 -.".choose(self.rng)?).into()),
                    }
                }
                Value::Text(text[..].into())
            }
            Sort::Uninterpreted(sort) => {
                Value::Abstract(sort, self.rng.random_range(0..self.distribution as u32 + 2))
            }
            _ => return sample_theory_value(sort, self),
        })
    }

    fn sample_bits(&mut self, width: u32) -> Option<Bits> {
        let rng = &mut *self.rng;
        let (top, word) = (width.min(64) - 1, rng.random::<u64>());
        let (bit, shift) = (1_u64 << rng.random_range(0..=top), rng.random_range(0..=top));
        let edges =
            [0, 1, u64::MAX, 1 << top, (1 << top) - 1, bit, bit - 1, !bit, bit.wrapping_neg()];
        let word = match self.distribution {
            1 => (word >> (63 - top)) >> shift,
            4 => word << shift,
            6 => *edges.choose(rng)?,
            7 if rng.random_bool(0.5) => u64::from(shift),
            7 => !(word << shift),
            _ => word,
        };
        Some(Bits::new(word, width))
    }
}
