//! Unbounded integers that stay in a machine word while they fit.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use num_bigint::{BigInt, ParseBigIntError};
use num_integer::Integer;
use num_traits::{Euclid, Signed, ToPrimitive};

/// An SMT-LIB integer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Int(Repr);

/// `Big` never holds a number that fits `Small`, so equal numbers have equal representations.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Repr {
    Small(i64),
    Big(Arc<BigInt>),
}

impl Int {
    /// The number as an `i64`, if it fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        if let Repr::Small(small) = self.0 { Some(small) } else { None }
    }

    /// The number clamped to the `i64` range, which is equivalent as a string index.
    #[inline]
    pub fn to_i64_saturating(&self) -> i64 {
        self.to_i64().unwrap_or_else(|| if self.is_negative() { i64::MIN } else { i64::MAX })
    }

    /// The number as a big integer.
    pub fn to_big(&self) -> BigInt {
        match &self.0 {
            Repr::Small(small) => BigInt::from(*small),
            Repr::Big(big) => BigInt::clone(big),
        }
    }

    /// The number of bits in the representation.
    pub fn bit_count(&self) -> u64 {
        if let Repr::Big(big) = &self.0 { big.bits() } else { 64 }
    }

    /// Whether the number is below zero.
    pub fn is_negative(&self) -> bool {
        match &self.0 {
            Repr::Small(small) => *small < 0,
            Repr::Big(big) => big.is_negative(),
        }
    }

    #[inline(always)]
    fn apply_binary(
        &self,
        other: &Int,
        small_op: fn(i64, i64) -> Option<i64>,
        big_op: fn(&BigInt, &BigInt) -> BigInt,
    ) -> Int {
        match self.to_i64().zip(other.to_i64()).and_then(|(left, right)| small_op(left, right)) {
            Some(small) => small.into(),
            None => self.apply_binary_big(other, big_op),
        }
    }

    #[cold]
    fn apply_binary_big(&self, other: &Int, big_op: fn(&BigInt, &BigInt) -> BigInt) -> Int {
        big_op(&self.to_big(), &other.to_big()).into()
    }

    /// `+`
    #[inline]
    pub fn add(&self, other: &Int) -> Int {
        self.apply_binary(other, i64::checked_add, |left, right| left + right)
    }

    /// Binary `-`
    #[inline]
    pub fn subtract(&self, other: &Int) -> Int {
        self.apply_binary(other, i64::checked_sub, |left, right| left - right)
    }

    /// `*`
    #[inline]
    pub fn multiply(&self, other: &Int) -> Int {
        self.apply_binary(other, i64::checked_mul, |left, right| left * right)
    }

    /// Unary `-`
    #[inline]
    pub fn negate(&self) -> Int {
        Int::from(0).subtract(self)
    }

    /// `abs`
    #[inline]
    pub fn abs(&self) -> Int {
        if self.is_negative() { self.negate() } else { self.clone() }
    }

    /// The greatest common divisor, which is never negative.
    pub fn gcd(&self, other: &Int) -> Int {
        self.apply_binary(
            other,
            |left, right| left.unsigned_abs().gcd(&right.unsigned_abs()).try_into().ok(),
            Integer::gcd,
        )
    }

    /// Euclidean `div`, which SMT-LIB leaves unspecified for a zero divisor.
    #[inline]
    pub fn checked_div_euclid(&self, divisor: &Int) -> Option<Int> {
        (divisor.to_i64() != Some(0))
            .then(|| self.apply_binary(divisor, i64::checked_div_euclid, Euclid::div_euclid))
    }

    /// Euclidean `mod`, which SMT-LIB leaves unspecified for a zero divisor.
    #[inline]
    pub fn checked_rem_euclid(&self, divisor: &Int) -> Option<Int> {
        (divisor.to_i64() != Some(0))
            .then(|| self.apply_binary(divisor, i64::checked_rem_euclid, Euclid::rem_euclid))
    }
}

impl From<i64> for Int {
    #[inline]
    fn from(small: i64) -> Self {
        Int(Repr::Small(small))
    }
}

impl From<BigInt> for Int {
    fn from(big: BigInt) -> Self {
        big.to_i64().map_or_else(|| Int(Repr::Big(Arc::new(big))), Int::from)
    }
}

impl FromStr for Int {
    type Err = ParseBigIntError;

    fn from_str(digits: &str) -> Result<Self, Self::Err> {
        digits.parse::<i64>().map(Int::from).or_else(|_| digits.parse::<BigInt>().map(Int::from))
    }
}

impl Ord for Int {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (&self.0, &other.0) {
            (Repr::Small(left), Repr::Small(right)) => left.cmp(right),
            _ => self.to_big().cmp(&other.to_big()),
        }
    }
}

impl PartialOrd for Int {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Repr::Small(small) => small.fmt(f),
            Repr::Big(big) => big.fmt(f),
        }
    }
}
