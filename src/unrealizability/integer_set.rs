//! Sets of integers described by an interval and a congruence.

use std::fmt;

use itertools::Itertools;
use num_integer::Integer;

/// The magnitude of a bound that stands for infinity. Products of two bounds fit an `i128`.
const INFINITY: i128 = 1 << 62;

/// The integers from `low` to `high` that equal `residue` modulo `modulus`; with a `modulus` of 0,
/// only `residue`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntegerSet {
    low: i128,
    high: i128,
    modulus: i128,
    residue: i128,
}

impl IntegerSet {
    pub const ALL: IntegerSet =
        IntegerSet { low: -INFINITY, high: INFINITY, modulus: 1, residue: 0 };
    pub const NATURALS: IntegerSet = IntegerSet { low: 0, ..IntegerSet::ALL };

    /// Weakens the numbers that are out of range.
    fn new(low: i128, high: i128, modulus: i128, residue: i128) -> IntegerSet {
        let residue = if modulus == 0 { residue } else { residue.rem_euclid(modulus) };
        let (modulus, residue) =
            if modulus.max(residue.abs()) < INFINITY { (modulus, residue) } else { (1, 0) };
        let (low, high) = (low.clamp(-INFINITY, INFINITY - 1), high.clamp(1 - INFINITY, INFINITY));
        IntegerSet { low, high, modulus, residue }
    }

    pub fn from_value(value: i64) -> IntegerSet {
        IntegerSet::new(value.into(), value.into(), 0, value.into())
    }

    pub fn join(self, other: IntegerSet) -> IntegerSet {
        let modulus = self.modulus.gcd(&other.modulus).gcd(&(self.residue - other.residue));
        IntegerSet::new(self.low.min(other.low), self.high.max(other.high), modulus, self.residue)
    }

    /// Moves each bound that differs from that of `previous` to zero or to infinity.
    pub fn widen(mut self, previous: IntegerSet) -> IntegerSet {
        if self.low < previous.low {
            self.low = if self.low >= 0 { 0 } else { -INFINITY };
        }
        if self.high > previous.high {
            self.high = if self.high <= 0 { 0 } else { INFINITY };
        }
        self
    }

    pub fn negate(self) -> IntegerSet {
        IntegerSet::new(-self.high, -self.low, self.modulus, -self.residue)
    }

    pub fn add(self, other: IntegerSet) -> IntegerSet {
        let add_bounds = |a: i128, b: i128, infinite: i128| {
            if a == infinite || b == infinite { infinite } else { a + b }
        };
        IntegerSet::new(
            add_bounds(self.low, other.low, -INFINITY),
            add_bounds(self.high, other.high, INFINITY),
            self.modulus.gcd(&other.modulus),
            self.residue + other.residue,
        )
    }

    pub fn multiply(self, other: IntegerSet) -> IntegerSet {
        // An infinite bound times a non-zero one is out of range, so it stays infinite.
        let [a, b, c, d] = [
            self.low * other.low,
            self.low * other.high,
            self.high * other.low,
            self.high * other.high,
        ];
        let cross_modulus = (self.modulus * other.residue).gcd(&(other.modulus * self.residue));
        let modulus = cross_modulus.gcd(&(self.modulus * other.modulus));
        IntegerSet::new(
            a.min(b).min(c).min(d),
            a.max(b).max(c).max(d),
            modulus,
            self.residue * other.residue,
        )
    }

    pub fn compute_absolute(self) -> IntegerSet {
        match self.low {
            0.. => self,
            _ => IntegerSet { low: 0, ..self.join(self.negate()) },
        }
    }

    /// The quotients by the positive `divisor`, rounded down.
    pub fn divide(self, divisor: i64) -> IntegerSet {
        let divide = |bound: i128| {
            if bound.abs() == INFINITY { bound } else { bound.div_euclid(divisor.into()) }
        };
        IntegerSet::new(divide(self.low), divide(self.high), 1, 0)
    }

    /// The remainders by the positive `divisor`.
    pub fn compute_remainder(self, divisor: i64) -> IntegerSet {
        IntegerSet::new(0, i128::from(divisor) - 1, self.modulus.gcd(&divisor.into()), self.residue)
    }

    /// The integers from zero to the greatest member, which must not be negative.
    pub fn extend_to_zero(self) -> IntegerSet {
        IntegerSet::new(0, self.high, 1, 0)
    }

    pub fn may_contain_zero(self) -> bool {
        self.low <= 0 && self.high >= 0 && self.residue == 0
    }

    /// Whether the members are negative, if all agree.
    pub fn decide_negative(self) -> Option<bool> {
        (self.high < 0 || self.low >= 0).then_some(self.high < 0)
    }
}

impl fmt::Display for IntegerSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let IntegerSet { low, high, modulus, residue } = *self;
        let properties = [
            (low > -INFINITY).then(|| format!("at least {low}")),
            (high < INFINITY).then(|| format!("at most {high}")),
            (modulus > 1 && residue == 0).then(|| format!("a multiple of {modulus}")),
            (modulus > 1 && residue > 0).then(|| format!("{residue} modulo {modulus}")),
        ];
        match modulus {
            0 => residue.fmt(f),
            _ => properties.iter().flatten().format(" and ").fmt(f),
        }
    }
}
