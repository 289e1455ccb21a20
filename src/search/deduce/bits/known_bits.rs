//! Partially known words, and the constraints that an operator's result implies for an operand.

use smallvec::SmallVec;

use crate::problem::NonterminalId;
use crate::theory::Op;
use crate::theory::batch_eval::Lane;
use crate::theory::bits::Word;

/// The words that have the bits of `value` wherever `mask` is set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct KnownBits {
    /// Zero outside `mask`.
    pub value: Lane,
    /// The constrained bits.
    pub mask: Lane,
}

/// A goal for a term of `nonterminal` that matches the known bits of each of `words`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct BitGoal {
    pub nonterminal: NonterminalId,
    pub words: SmallVec<KnownBits, 8>,
}

impl BitGoal {
    /// Returns the number of constrained bits.
    pub fn count_known_bits(&self) -> u32 {
        self.words.iter().map(|word| word.mask.count_ones()).sum()
    }

    /// Returns one word that matches all of `words`, if there is one.
    pub fn find_constant(&self) -> Option<Lane> {
        Some(
            self.words
                .iter()
                .try_fold(KnownBits::default(), |combined, &word| combined.intersect(word))?
                .value,
        )
    }
}

impl KnownBits {
    /// The words that agree with `value` on `mask`.
    #[inline(always)]
    pub fn new(value: Lane, mask: Lane) -> KnownBits {
        KnownBits { value: value & mask, mask }
    }

    /// Whether `lane` has the known bits.
    #[inline(always)]
    pub fn matches(self, lane: Lane) -> bool {
        lane & self.mask == self.value
    }

    /// The bits that must be clear.
    #[inline(always)]
    pub fn known_zeros(self) -> Lane {
        self.mask & !self.value
    }

    /// Returns a copy with the bits of `flip` inverted.
    #[inline(always)]
    pub fn flip_bits(self, flip: Lane) -> KnownBits {
        KnownBits::new(self.value ^ flip, self.mask)
    }

    /// Returns the mask of the known bits below the lowest unknown bit.
    #[inline(always)]
    pub fn contiguous_low_mask(self) -> Lane {
        self.mask & !self.mask.wrapping_add(1)
    }

    /// Counts the adjacent bits that are known to differ. The count is low for a small number and
    /// for a word with few or many ones.
    #[inline(always)]
    pub fn count_transitions(self) -> u32 {
        ((self.value ^ self.value >> 1) & self.mask & self.mask >> 1).count_ones()
    }

    /// Returns the intersection of both sets of words, or `None` if it is empty.
    #[inline(always)]
    pub fn intersect(self, other: KnownBits) -> Option<KnownBits> {
        let both = KnownBits { value: self.value | other.value, mask: self.mask | other.mask };
        ((self.value ^ other.value) & self.mask & other.mask == 0).then_some(both)
    }

    /// Returns the known bits of the sum with `addend`: those that no carry from an unknown bit can
    /// reach.
    #[inline(always)]
    fn add_constant(self, addend: Lane) -> KnownBits {
        let min_sum = self.value.wrapping_add(addend);
        KnownBits::new(min_sum, self.mask & !(min_sum ^ min_sum.wrapping_add(!self.mask)))
    }

    /// Returns the bits that operand `unknown_side` of `op` must have for the result to match
    /// `self`, where the operands have `width` bits and the other one, if any, is `other`. Returns
    /// `None` if no operand is feasible.
    ///
    /// The condition is also sufficient, except after arithmetic on a non-contiguous mask and where
    /// nothing is deduced.
    #[inline(always)]
    pub fn infer_operand(
        self,
        op: Op,
        width: u32,
        unknown_side: usize,
        other: Lane,
    ) -> Option<KnownBits> {
        let KnownBits { value, mask } = self;
        let (ones, amount) = (Lane::all_ones(width), other.to_shift_amount(width));
        let map_bits = |transform: &dyn Fn(Lane) -> Lane| {
            KnownBits::new(transform(value), transform(mask) & ones)
        };
        let rotated = |distance: u32| {
            map_bits(&|word| word.shift_left(distance) | word.shift_right(width - distance))
        };
        // The bits shifted or extended in are all copies of the operand's sign.
        let with_sign = |rest: KnownBits, copies: Lane| {
            let sign = 1 << (width - 1);
            let require_sign = |bits: Lane, value| {
                KnownBits::new(value, if bits & copies == 0 { 0 } else { sign })
            };
            rest.intersect(require_sign(value, sign))?
                .intersect(require_sign(self.known_zeros(), 0))
        };
        match (op, unknown_side) {
            (Op::BvNot, _) => Some(self.flip_bits(ones)),
            (Op::BvNeg, _) => Some(self.flip_bits(ones).add_constant(1)),
            (Op::BvXor, _) => Some(self.flip_bits(other)),
            (Op::BvAnd, _) => (value & !other == 0).then_some(KnownBits::new(value, mask & other)),
            (Op::BvOr, _) => {
                (self.known_zeros() & other == 0).then_some(KnownBits::new(value, mask & !other))
            }
            (Op::BvAdd, _) => Some(self.add_constant(other.wrapping_neg())),
            (Op::BvSub, 0) => Some(self.add_constant(other)),
            (Op::BvSub, _) => Some(self.flip_bits(ones).add_constant(other.wrapping_add(1))),
            (Op::BvMul, _) => {
                let trailing_zeros = other.trailing_zeros();
                let quotient = value
                    .shift_right(trailing_zeros)
                    .wrapping_mul(modular_inverse(other.shift_right(trailing_zeros)));
                let known_mask = (mask | Lane::all_ones(trailing_zeros)) & ones;
                (value & Lane::all_ones(trailing_zeros) == 0).then_some(KnownBits::new(
                    quotient,
                    KnownBits::new(0, known_mask).contiguous_low_mask().shift_right(trailing_zeros),
                ))
            }
            (Op::BvShl, 0) => (value & Lane::all_ones(amount) == 0)
                .then(|| map_bits(&|word| word.shift_right(amount))),
            (Op::BvLshr, 0) => (value.shift_right(width - amount) == 0)
                .then(|| map_bits(&|word| word.shift_left(amount))),
            (Op::BvAshr, 0) => with_sign(
                map_bits(&|word| word.shift_left(amount)),
                !Lane::all_ones(width - amount),
            ),
            (Op::RotateLeft(distance), _) => Some(rotated(width - distance % width)),
            (Op::RotateRight(distance), _) => Some(rotated(distance % width)),
            (Op::Extract(_, low), _) => Some(map_bits(&|word| word.shift_left(low))),
            (Op::ZeroExtend(_), _) => (value & !ones == 0).then(|| map_bits(&|word| word)),
            (Op::SignExtend(_), _) => with_sign(map_bits(&|word| word), !ones),
            _ => Some(KnownBits::default()),
        }
    }
}

/// Whether [`KnownBits::infer_operand`] deduces anything about operand `unknown_side` of `op`.
pub fn is_invertible(op: Op, unknown_side: usize) -> bool {
    use Op::*;
    match op {
        BvNot | BvNeg | BvXor | BvAnd | BvOr | BvAdd | BvSub | BvMul => true,
        BvShl | BvLshr | BvAshr | RotateLeft(_) | RotateRight(_) | Extract(..) | ZeroExtend(_)
        | SignExtend(_) => unknown_side == 0,
        _ => false,
    }
}

/// Returns the inverse of `odd` modulo 2^64, by Newton's method: each step doubles the number of
/// correct bits.
#[inline(always)]
pub(super) fn modular_inverse(odd: Lane) -> Lane {
    (0..4).fold(odd.wrapping_mul(3) ^ 2, |estimate, _| {
        estimate.wrapping_mul(2_u64.wrapping_sub(odd.wrapping_mul(estimate)))
    })
}
