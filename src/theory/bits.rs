//! Bit-vectors of any width. The operators are generic over [`Word`], so machine words and big
//! numbers share them.

use std::fmt;
use std::sync::Arc;

use num_bigint::BigUint;
use num_traits::{One, ToPrimitive, Zero};

use super::Op;

/// A bit-vector value. `Display` gives the SMT-LIB literal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bits {
    width: u32,
    repr: Repr,
}

/// `Wide` is used exactly when the width is over 64.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Repr {
    Narrow(u64),
    Wide(Arc<BigUint>),
}

impl Bits {
    /// The low `width` bits of `word`.
    pub fn new(word: u64, width: u32) -> Bits {
        if width <= 64 {
            Bits { width, repr: Repr::Narrow(word.truncate_to(width)) }
        } else {
            Bits::from_big(word.into(), width)
        }
    }

    /// The low `width` bits of `big`.
    pub fn from_big(big: BigUint, width: u32) -> Bits {
        let big = big.truncate_to(width);
        let narrow = big.to_u64().filter(|_| width <= 64);
        Bits { width, repr: narrow.map_or_else(|| Repr::Wide(Arc::new(big)), Repr::Narrow) }
    }

    /// The number of bits.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The bits as a machine word, if the width is at most 64.
    pub fn to_u64(&self) -> Option<u64> {
        if let Repr::Narrow(word) = self.repr { Some(word) } else { None }
    }

    /// The bits as an unsigned number.
    pub fn to_big(&self) -> BigUint {
        match &self.repr {
            Repr::Narrow(word) => BigUint::from(*word),
            Repr::Wide(big) => BigUint::clone(big),
        }
    }
}

impl fmt::Display for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hex = self.width.is_multiple_of(4);
        let digits = self.to_big().to_str_radix(if hex { 16 } else { 2 });
        let padding = (if hex { self.width / 4 } else { self.width }) as usize - digits.len();
        write!(f, "{}{}{digits}", if hex { "#x" } else { "#b" }, "0".repeat(padding))
    }
}

/// An unsigned integer type that can store a bit-vector. Results may exceed the width until
/// [`Word::truncate_to`] is called.
#[allow(missing_docs)]
pub trait Word: Clone + Ord + Zero + One {
    fn all_ones(width: u32) -> Self;
    fn and(&self, other: &Self) -> Self;
    fn or(&self, other: &Self) -> Self;
    fn xor(&self, other: &Self) -> Self;
    fn add_word(&self, other: &Self) -> Self;
    fn mul_word(&self, other: &Self) -> Self;
    fn div_word(&self, divisor: &Self) -> Option<Self>;
    fn rem_word(&self, divisor: &Self) -> Option<Self>;
    fn shift_left(&self, amount: u32) -> Self;
    fn shift_right(&self, amount: u32) -> Self;
    /// The number as a shift amount, capped at `width`.
    fn to_shift_amount(&self, width: u32) -> u32;

    #[inline(always)]
    fn truncate_to(&self, width: u32) -> Self {
        self.and(&Self::all_ones(width))
    }
    #[inline(always)]
    fn complement(&self, width: u32) -> Self {
        self.xor(&Self::all_ones(width))
    }
    #[inline(always)]
    fn negate(&self, width: u32) -> Self {
        self.complement(width).add_word(&Self::one()).truncate_to(width)
    }
    #[inline(always)]
    fn is_negative(&self, width: u32) -> bool {
        !self.shift_right(width - 1).is_zero()
    }
    #[inline(always)]
    fn negate_if(&self, condition: bool, width: u32) -> Self {
        if condition { self.negate(width) } else { self.clone() }
    }
    #[inline(always)]
    fn signed_abs(&self, width: u32) -> Self {
        self.negate_if(self.is_negative(width), width)
    }
}

macro_rules! inlined {
    ($($method:item)*) => { $(#[inline(always)] $method)* };
}

#[rustfmt::skip]
impl Word for u64 {
    inlined! {
        fn all_ones(width: u32) -> u64 { u64::MAX.unbounded_shr(64 - width) }
        fn and(&self, other: &u64) -> u64 { self & other }
        fn or(&self, other: &u64) -> u64 { self | other }
        fn xor(&self, other: &u64) -> u64 { self ^ other }
        fn add_word(&self, other: &u64) -> u64 { self.wrapping_add(*other) }
        fn mul_word(&self, other: &u64) -> u64 { self.wrapping_mul(*other) }
        fn div_word(&self, divisor: &u64) -> Option<u64> { self.checked_div(*divisor) }
        fn rem_word(&self, divisor: &u64) -> Option<u64> { self.checked_rem(*divisor) }
        fn shift_left(&self, amount: u32) -> u64 { self.unbounded_shl(amount) }
        fn shift_right(&self, amount: u32) -> u64 { self.unbounded_shr(amount) }
        fn to_shift_amount(&self, width: u32) -> u32 { (*self).min(u64::from(width)) as u32 }
    }
}

#[rustfmt::skip]
impl Word for BigUint {
    fn all_ones(width: u32) -> BigUint { (BigUint::one() << width) - 1_u32 }
    fn and(&self, other: &BigUint) -> BigUint { self & other }
    fn or(&self, other: &BigUint) -> BigUint { self | other }
    fn xor(&self, other: &BigUint) -> BigUint { self ^ other }
    fn add_word(&self, other: &BigUint) -> BigUint { self + other }
    fn mul_word(&self, other: &BigUint) -> BigUint { self * other }
    fn div_word(&self, divisor: &BigUint) -> Option<BigUint> { (!divisor.is_zero()).then(|| self / divisor) }
    fn rem_word(&self, divisor: &BigUint) -> Option<BigUint> { (!divisor.is_zero()).then(|| self % divisor) }
    fn shift_left(&self, amount: u32) -> BigUint { self << amount }
    fn shift_right(&self, amount: u32) -> BigUint { self >> amount }
    fn to_shift_amount(&self, width: u32) -> u32 { self.to_u32().map_or(width, |amount| amount.min(width)) }
}

/// A visitor that receives an operator as a closure, so that operator dispatch stays outside its
/// loop.
pub trait OperatorVisitor<W> {
    /// The result of a visit.
    type Output;
    /// Visits an operator with a bit-vector result. A unary operator ignores the second argument of
    /// `function`.
    fn visit_function(self, function: impl Fn(&W, &W) -> W) -> Self::Output;
    /// Visits a comparison.
    fn visit_predicate(self, predicate: impl Fn(&W, &W) -> bool) -> Self::Output;
}

/// Passes `visitor` the semantics of `op` on operands of widths `width` and `second_width`. Returns
/// `None` for an operator of another theory.
#[inline(always)]
pub fn dispatch_operator<W: Word, C: OperatorVisitor<W>>(
    op: Op,
    width: u32,
    second_width: u32,
    visitor: C,
) -> Option<C::Output> {
    let w = width;
    let divide = |a: &W, b: &W| a.div_word(b).unwrap_or_else(|| W::all_ones(w));
    let remainder = |a: &W, b: &W| a.rem_word(b).unwrap_or_else(|| a.clone());
    let signed_remainder =
        |a: &W, b: &W| remainder(&a.signed_abs(w), &b.signed_abs(w)).negate_if(a.is_negative(w), w);
    // Flipping the sign bit turns the signed order into the unsigned one.
    let biased = |a: &W| a.xor(&W::one().shift_left(w - 1));
    let rotate_left =
        |a: &W, amount: u32| a.shift_left(amount).or(&a.shift_right(w - amount)).truncate_to(w);
    Some(match op {
        Op::BvNot => visitor.visit_function(|a, _| a.complement(w)),
        Op::BvNeg => visitor.visit_function(|a, _| a.negate(w)),
        Op::BvAnd => visitor.visit_function(|a, b| a.and(b)),
        Op::BvOr => visitor.visit_function(|a, b| a.or(b)),
        Op::BvXor => visitor.visit_function(|a, b| a.xor(b)),
        Op::BvNand => visitor.visit_function(|a, b| a.and(b).complement(w)),
        Op::BvNor => visitor.visit_function(|a, b| a.or(b).complement(w)),
        Op::BvXnor => visitor.visit_function(|a, b| a.xor(b).complement(w)),
        Op::BvAdd => visitor.visit_function(|a, b| a.add_word(b).truncate_to(w)),
        Op::BvSub => visitor.visit_function(|a, b| a.add_word(&b.negate(w)).truncate_to(w)),
        Op::BvMul => visitor.visit_function(|a, b| a.mul_word(b).truncate_to(w)),
        Op::BvUdiv => visitor.visit_function(divide),
        Op::BvUrem => visitor.visit_function(remainder),
        Op::BvSdiv => visitor.visit_function(|a, b| {
            divide(&a.signed_abs(w), &b.signed_abs(w))
                .negate_if(a.is_negative(w) != b.is_negative(w), w)
        }),
        Op::BvSrem => visitor.visit_function(signed_remainder),
        Op::BvSmod => visitor.visit_function(|a, b| {
            let signed_result = signed_remainder(a, b);
            if signed_result.is_zero() || a.is_negative(w) == b.is_negative(w) {
                signed_result
            } else {
                signed_result.add_word(b).truncate_to(w)
            }
        }),
        Op::BvShl => {
            visitor.visit_function(|a, b| a.shift_left(b.to_shift_amount(w)).truncate_to(w))
        }
        Op::BvLshr => visitor.visit_function(|a, b| a.shift_right(b.to_shift_amount(w))),
        Op::BvAshr => visitor.visit_function(|a, b| {
            let sign = if a.is_negative(w) { W::all_ones(w) } else { W::zero() };
            a.xor(&sign).shift_right(b.to_shift_amount(w)).xor(&sign)
        }),
        Op::BvComp => visitor.visit_function(|a, b| if a == b { W::one() } else { W::zero() }),
        Op::Concat => visitor.visit_function(|high, low| high.shift_left(second_width).or(low)),
        Op::Extract(high, low) => {
            visitor.visit_function(|a, _| a.shift_right(low).truncate_to(high - low + 1))
        }
        Op::ZeroExtend(_) => visitor.visit_function(|a, _| a.clone()),
        Op::SignExtend(extra_bits) => visitor.visit_function(|a, _| {
            if a.is_negative(w) { a.or(&W::all_ones(extra_bits).shift_left(w)) } else { a.clone() }
        }),
        Op::Repeat(repeat_count) => visitor.visit_function(|a, _| {
            (0..repeat_count).fold(W::zero(), |sum, _| sum.shift_left(w).or(a))
        }),
        Op::RotateLeft(amount) => visitor.visit_function(|a, _| rotate_left(a, amount % w)),
        Op::RotateRight(amount) => visitor.visit_function(|a, _| rotate_left(a, w - amount % w)),
        Op::BvUlt => visitor.visit_predicate(|a, b| a < b),
        Op::BvUle => visitor.visit_predicate(|a, b| a <= b),
        Op::BvUgt => visitor.visit_predicate(|a, b| a > b),
        Op::BvUge => visitor.visit_predicate(|a, b| a >= b),
        Op::BvSlt => visitor.visit_predicate(|a, b| biased(a) < biased(b)),
        Op::BvSle => visitor.visit_predicate(|a, b| biased(a) <= biased(b)),
        Op::BvSgt => visitor.visit_predicate(|a, b| biased(a) > biased(b)),
        Op::BvSge => visitor.visit_predicate(|a, b| biased(a) >= biased(b)),
        _ => return None,
    })
}
