//! Sets of bit-vectors of up to 64 bits, described by the bits on which all members agree.

use std::fmt;

use crate::theory::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownBits {
    width: u32,
    /// The bits that are 0 in every member, including those beyond `width`.
    zeros: u64,
    ones: u64,
}

/// The mask of the lowest `count` bits.
fn build_low_mask(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

impl KnownBits {
    fn new(width: u32, zeros: u64, ones: u64) -> KnownBits {
        KnownBits {
            width,
            zeros: zeros | !build_low_mask(width),
            ones: ones & build_low_mask(width),
        }
    }

    pub fn from_value(width: u32, value: u64) -> KnownBits {
        KnownBits::new(width, !value, value)
    }

    pub fn create_unknown(width: u32) -> KnownBits {
        KnownBits::new(width, 0, 0)
    }

    pub fn join(self, other: KnownBits) -> KnownBits {
        KnownBits::new(self.width, self.zeros & other.zeros, self.ones & other.ones)
    }

    pub fn is_disjoint(self, other: KnownBits) -> bool {
        self.zeros & other.ones | self.ones & other.zeros != 0
    }

    /// The known bits of `op` applied to `operands`, if it is an operator that keeps any.
    pub fn apply_operator(op: Op, operands: &[KnownBits]) -> Option<KnownBits> {
        let (left, right) = (*operands.first()?, *operands.last().filter(|_| operands.len() <= 2)?);
        let (left_known, right_known) = (left.zeros | left.ones, right.zeros | right.ones);
        // The low bits of a sum or a product depend only on the low bits of the operands.
        let low_mask = build_low_mask((left_known & right_known).trailing_ones());
        let keep_bits = |value: u64, mask: u64| (!value & mask, value & mask);
        let shift = (right_known == u64::MAX).then_some(right.ones.min(64) as u32);
        let (zeros, ones) = match (op, shift) {
            (Op::BvNot, _) => (left.ones, left.zeros),
            (Op::BvAnd, _) => (left.zeros | right.zeros, left.ones & right.ones),
            (Op::BvOr, _) => (left.zeros & right.zeros, left.ones | right.ones),
            (Op::BvXor, _) => keep_bits(left.ones ^ right.ones, left_known & right_known),
            (Op::BvNeg, _) => keep_bits(left.ones.wrapping_neg(), low_mask),
            (Op::BvAdd, _) => keep_bits(left.ones.wrapping_add(right.ones), low_mask),
            (Op::BvSub, _) => keep_bits(left.ones.wrapping_sub(right.ones), low_mask),
            (Op::BvMul, _) => {
                let zero_mask =
                    build_low_mask(left.zeros.trailing_ones() + right.zeros.trailing_ones());
                keep_bits(left.ones.wrapping_mul(right.ones), low_mask | zero_mask)
            }
            (Op::BvShl, Some(shift)) => {
                (!(!left.zeros).unbounded_shl(shift), left.ones.unbounded_shl(shift))
            }
            (Op::BvLshr, Some(shift)) => {
                (!(!left.zeros).unbounded_shr(shift), left.ones.unbounded_shr(shift))
            }
            (Op::BvShl, None) => (build_low_mask(left.zeros.trailing_ones()), 0),
            (Op::BvLshr, None) => (!u64::MAX.unbounded_shr(left.zeros.leading_ones()), 0),
            _ => return None,
        };
        Some(KnownBits::new(left.width, zeros, ones))
    }
}

impl fmt::Display for KnownBits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format_bit = |bit: u32| match (self.zeros >> bit & 1, self.ones >> bit & 1) {
            (1, _) => '0',
            (_, 1) => '1',
            _ => '?',
        };
        write!(f, "#b{}", (0..self.width).rev().map(format_bit).collect::<String>())
    }
}
