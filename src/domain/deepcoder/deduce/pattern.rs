//! Constraints on an expected list, and what they imply for the operand of an operator that
//! produces it.

use smallvec::SmallVec;

use crate::domain::deepcoder::language::{ArithmeticOp, ElementPredicate, ListOp};

/// The inclusive lower and upper bounds of an element.
pub type Interval = (i64, i64);

/// Beyond this a bound counts as absent, which keeps arithmetic on bounds from overflowing.
const INFINITE_BOUND: i64 = 1 << 30;
const FULL_INTERVAL: Interval = (-INFINITE_BOUND, INFINITE_BOUND);
pub const UNBOUNDED_LEN: usize = usize::MAX / 2;

/// The lists that start with elements in `intervals` and are at most `max_len` long.
#[derive(Clone, Debug, PartialEq)]
pub struct ListPattern {
    pub intervals: SmallVec<Interval, 20>,
    pub max_len: usize,
}

/// What is known of an operand.
#[expect(clippy::large_enum_variant, reason = "boxing would allocate in the innermost loop")]
pub enum Preimage {
    /// No operand is feasible.
    Empty,
    /// The operand must match this pattern, which is necessary but may not be sufficient.
    Constrained(ListPattern),
    /// No constraint that a pattern can express.
    Unknown,
}

pub fn interval_contains((lower, upper): Interval, value: i64) -> bool {
    (lower..=upper).contains(&value.clamp(-INFINITE_BOUND, INFINITE_BOUND))
}

/// Whether some value in the interval passes `test`.
fn may_pass(test: ElementPredicate, (lower, upper): Interval, k: i64) -> bool {
    let multiple = upper - upper.checked_rem_euclid(k).unwrap_or(0);
    [lower, lower + 1, upper, k, multiple]
        .into_iter()
        .any(|x| (lower..=upper).contains(&x) && test.is_satisfied(x, k))
}

/// Returns the values whose product with `k` is in `interval`.
fn invert_multiplication(interval @ (lower, upper): Interval, k: i64) -> Interval {
    let scaled = |bound: i64, scale: &dyn Fn(i64) -> i64| {
        if bound.abs() == INFINITE_BOUND { bound } else { scale(bound) }
    };
    match k {
        0 if interval_contains(interval, 0) => FULL_INTERVAL,
        0 => (1, 0),
        ..0 => invert_multiplication((-upper, -lower), k.saturating_neg()),
        _ => (
            scaled(lower, &|lower| -(-lower).div_euclid(k)),
            scaled(upper, &|upper| upper.div_euclid(k)),
        ),
    }
}

/// Returns the values `x` for which `op(x, k)` may be in `interval`.
fn invert_arithmetic(op: ArithmeticOp, interval @ (lower, upper): Interval, k: i64) -> Interval {
    let k = k.clamp(-INFINITE_BOUND, INFINITE_BOUND);
    let shift_bound = |bound: i64, offset: i64| {
        if bound.abs() == INFINITE_BOUND { bound } else { bound + offset }
    };
    let (lower, upper) = match op {
        ArithmeticOp::Add => (shift_bound(lower, -k), shift_bound(upper, -k)),
        ArithmeticOp::Subtract => (shift_bound(lower, k), shift_bound(upper, k)),
        ArithmeticOp::Multiply => invert_multiplication(interval, k),
        ArithmeticOp::Divide if k < 0 => invert_arithmetic(op, (-upper, -lower), -k),
        ArithmeticOp::Divide => (
            lower * k - if lower <= 0 { k - 1 } else { 0 },
            upper * k + if upper >= 0 { k - 1 } else { 0 },
        ),
        ArithmeticOp::Power if k == 2 && (upper < 0 || upper.isqrt().pow(2) < lower) => (1, 0),
        ArithmeticOp::Power if k == 2 && upper < INFINITE_BOUND => (-upper.isqrt(), upper.isqrt()),
        ArithmeticOp::Power => FULL_INTERVAL,
        ArithmeticOp::Max if k > upper => (1, 0),
        ArithmeticOp::Max => (if k >= lower { -INFINITE_BOUND } else { lower }, upper),
        ArithmeticOp::Min if k < lower => (1, 0),
        ArithmeticOp::Min => (lower, if k <= upper { INFINITE_BOUND } else { upper }),
    };
    (lower.clamp(-INFINITE_BOUND, INFINITE_BOUND), upper.clamp(-INFINITE_BOUND, INFINITE_BOUND))
}

impl ListPattern {
    pub fn from_items(items: &[i64]) -> ListPattern {
        let intervals = items
            .iter()
            .map(|item| (*item).clamp(-INFINITE_BOUND, INFINITE_BOUND))
            .map(|item| (item, item))
            .collect();
        ListPattern { intervals, max_len: items.len() }
    }

    #[inline]
    pub fn matches(&self, items: &[i64]) -> bool {
        (self.intervals.len()..=self.max_len).contains(&items.len())
            && self
                .intervals
                .iter()
                .zip(items)
                .all(|(&interval, &item)| interval_contains(interval, item))
    }

    fn build_preimage(intervals: impl Iterator<Item = Interval>, max_len: usize) -> Preimage {
        let mut pattern = ListPattern { intervals: SmallVec::new(), max_len };
        for interval in intervals {
            if interval.0 > interval.1 {
                return Preimage::Empty;
            }
            pattern.intervals.push(interval);
        }
        Preimage::Constrained(pattern)
    }

    /// Returns the bound on the length of a list that is truncated to `len` before it is matched.
    fn max_len_before_truncation(&self, len: usize) -> Option<usize> {
        (len >= self.intervals.len()).then_some(if len <= self.max_len {
            UNBOUNDED_LEN
        } else {
            self.max_len
        })
    }

    /// Returns the preimage under zipping by `op` with `other`, which is the first operand if
    /// `is_first`.
    pub fn invert_zip(&self, op: ArithmeticOp, other: &[i64], is_first: bool) -> Preimage {
        let Some(max_len) = self.max_len_before_truncation(other.len()) else {
            return Preimage::Empty;
        };
        let solve = |(&interval, &k): (&Interval, &i64)| match op {
            ArithmeticOp::Subtract if is_first => {
                invert_arithmetic(op, (-interval.1, -interval.0), k)
            }
            _ => invert_arithmetic(op, interval, k),
        };
        ListPattern::build_preimage(self.intervals.iter().zip(other).map(solve), max_len)
    }

    /// Returns the preimage under `op` with the numeric argument `k`. No list is longer than
    /// `max_list_len`.
    pub fn invert_op(&self, op: ListOp, k: i64, max_list_len: usize) -> Preimage {
        let intervals = || self.intervals.iter().copied();
        let neighbors = || intervals().zip(intervals().skip(1));
        let unknown_if =
            |is_possible: bool| if is_possible { Preimage::Unknown } else { Preimage::Empty };
        let skip_prefix = |skipped: i64, max_len: usize| match usize::try_from(skipped) {
            Ok(_) if self.intervals.is_empty() => ListPattern::build_preimage(intervals(), max_len),
            Ok(skipped) if skipped + self.intervals.len() <= max_list_len => {
                ListPattern::build_preimage(
                    std::iter::repeat_n(FULL_INTERVAL, skipped).chain(intervals()),
                    max_len,
                )
            }
            _ => Preimage::Empty,
        };
        match op {
            ListOp::First => skip_prefix(0, UNBOUNDED_LEN),
            ListOp::Element => skip_prefix(k.saturating_sub(1), UNBOUNDED_LEN),
            ListOp::Drop => skip_prefix(k, self.max_len + k.clamp(0, INFINITE_BOUND) as usize),
            ListOp::Take => {
                match usize::try_from(k).ok().and_then(|len| self.max_len_before_truncation(len)) {
                    Some(max_len) => ListPattern::build_preimage(intervals(), max_len),
                    None => Preimage::Empty,
                }
            }
            ListOp::Count(_) => unknown_if(
                intervals().all(|(lower, upper)| upper >= 0 && lower <= max_list_len as i64),
            ),
            ListOp::Sort => unknown_if(neighbors().all(|(a, b)| a.0 <= b.1)),
            ListOp::Filter(test) => {
                unknown_if(intervals().all(|interval| may_pass(test, interval, k)))
            }
            ListOp::Reverse if self.max_len == self.intervals.len() => {
                ListPattern::build_preimage(intervals().rev(), self.max_len)
            }
            ListOp::Map(op) => ListPattern::build_preimage(
                intervals().map(|interval| invert_arithmetic(op, interval, k)),
                self.max_len,
            ),
            ListOp::Scan(op) => {
                // The new element lies between the solutions for the two bounds of the accumulator.
                let element = |((low, high), current): (Interval, Interval)| match op {
                    ArithmeticOp::Max => (
                        invert_arithmetic(op, current, high.min(current.1)).0,
                        if low > current.1 { -2 * INFINITE_BOUND } else { current.1 },
                    ),
                    ArithmeticOp::Min => (
                        if high < current.0 { 2 * INFINITE_BOUND } else { current.0 },
                        invert_arithmetic(op, current, low.max(current.0)).1,
                    ),
                    ArithmeticOp::Multiply if low == high => invert_arithmetic(op, current, low),
                    ArithmeticOp::Add if high - low < INFINITE_BOUND / 2 => (
                        invert_arithmetic(op, current, high).0,
                        invert_arithmetic(op, current, low).1,
                    ),
                    ArithmeticOp::Subtract if high - low < INFINITE_BOUND / 2 => (
                        invert_arithmetic(op, (-current.1, -current.0), low).0,
                        invert_arithmetic(op, (-current.1, -current.0), high).1,
                    ),
                    _ => FULL_INTERVAL,
                };
                ListPattern::build_preimage(
                    intervals().take(1).chain(neighbors().map(element)),
                    self.max_len,
                )
            }
            ListOp::Reverse
            | ListOp::Maximum
            | ListOp::Minimum
            | ListOp::Sum
            | ListOp::Last
            | ListOp::Zip(_) => Preimage::Unknown,
        }
    }
}
