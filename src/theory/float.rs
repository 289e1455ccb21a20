//! IEEE 754 numbers of any format up to 128 bits. An operator computes the exact rational result and
//! rounds it once.

use std::cmp::Ordering;
use std::fmt;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::ToPrimitive;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::extension::fits_width;
use super::registry::{OperatorInstance, Theory, declare_operators};
use super::{Bits, NaryAttribute, Op, Rational, Sampler, Sort, Value};

/// The widths of a floating-point sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FloatFormat {
    exponent_bits: u8,
    /// Includes the hidden bit.
    significand_bits: u8,
}

impl FloatFormat {
    /// The format with these widths; `None` unless each is from 2 to that of `Float128`.
    pub fn new(exponent_bits: u32, significand_bits: u32) -> Option<FloatFormat> {
        ((2..=15).contains(&exponent_bits) && (2..=113).contains(&significand_bits)).then_some(
            FloatFormat {
                exponent_bits: exponent_bits as u8,
                significand_bits: significand_bits as u8,
            },
        )
    }

    /// The formats `Float16`, `Float32`, `Float64` and `Float128`.
    pub const STANDARD: [FloatFormat; 4] = [
        FloatFormat { exponent_bits: 5, significand_bits: 11 },
        FloatFormat { exponent_bits: 8, significand_bits: 24 },
        FloatFormat { exponent_bits: 11, significand_bits: 53 },
        FloatFormat { exponent_bits: 15, significand_bits: 113 },
    ];

    /// The number of bits in the encoding.
    pub fn width(self) -> u32 {
        u32::from(self.exponent_bits) + u32::from(self.significand_bits)
    }

    fn fraction_bits(self) -> u32 {
        u32::from(self.significand_bits) - 1
    }

    fn infinity_magnitude(self) -> u128 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits()
    }

    /// The exponent of the least significant bit of a subnormal number.
    fn min_exponent(self) -> i64 {
        2 - (1 << (self.exponent_bits - 1)) - i64::from(self.fraction_bits())
    }
}

impl fmt::Display for FloatFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.exponent_bits, self.significand_bits)
    }
}

/// A rounding mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum RoundingMode {
    /// `RNE`
    NearestEven,
    /// `RNA`
    NearestAway,
    /// `RTP`
    TowardPositive,
    /// `RTN`
    TowardNegative,
    /// `RTZ`
    TowardZero,
}

impl RoundingMode {
    /// Each mode with its short and its long name.
    pub const ALL: [(RoundingMode, &str, &str); 5] = [
        (RoundingMode::NearestEven, "RNE", "roundNearestTiesToEven"),
        (RoundingMode::NearestAway, "RNA", "roundNearestTiesToAway"),
        (RoundingMode::TowardPositive, "RTP", "roundTowardPositive"),
        (RoundingMode::TowardNegative, "RTN", "roundTowardNegative"),
        (RoundingMode::TowardZero, "RTZ", "roundTowardZero"),
    ];

    /// Rounds `numerator / denominator` to an integer. `denominator` must be positive.
    fn round_quotient(self, numerator: &BigInt, denominator: &BigInt) -> BigInt {
        let (floor, remainder) = numerator.div_mod_floor(denominator);
        let is_negative = floor < BigInt::ZERO;
        let rounds_up = match (self, (&remainder << 1_u32).cmp(denominator)) {
            _ if remainder == BigInt::ZERO => false,
            (RoundingMode::TowardPositive, _) => true,
            (RoundingMode::TowardNegative, _) => false,
            (RoundingMode::TowardZero, _) => is_negative,
            (RoundingMode::NearestEven, Ordering::Equal) => floor.is_odd(),
            (RoundingMode::NearestAway, Ordering::Equal) => !is_negative,
            (_, ordering) => ordering.is_gt(),
        };
        floor + u32::from(rounds_up)
    }

    fn round_to_integer(self, exact: &Rational) -> BigInt {
        self.round_quotient(&exact.numerator().to_big(), &exact.denominator().to_big())
    }
}

/// A floating-point number. There is one NaN. `Display` gives the SMT-LIB literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Float {
    format: FloatFormat,
    is_negative: bool,
    /// The exponent and fraction fields, big-endian. A `u128` would raise the alignment of `Value`.
    magnitude: [u8; 16],
}

impl Float {
    fn new(format: FloatFormat, is_negative: bool, magnitude: u128) -> Float {
        let is_nan = magnitude > format.infinity_magnitude();
        let magnitude = magnitude.min(format.infinity_magnitude() + 1);
        Float { format, is_negative: is_negative && !is_nan, magnitude: magnitude.to_be_bytes() }
    }

    /// The number whose encoding is the low bits of `bits`.
    pub fn from_bits(format: FloatFormat, bits: u128) -> Float {
        let sign_bit = 1 << (format.width() - 1);
        Float::new(format, bits & sign_bit != 0, bits & (sign_bit - 1))
    }

    /// The constant written `(_ name exponent_bits significand_bits)`.
    pub fn from_name(name: &str, format: FloatFormat) -> Option<Float> {
        match name {
            "+zero" | "-zero" => Some(Float::new(format, name == "-zero", 0)),
            "+oo" | "-oo" => Some(Float::infinity(format, name == "-oo")),
            "NaN" => Some(Float::nan(format)),
            _ => None,
        }
    }

    fn infinity(format: FloatFormat, is_negative: bool) -> Float {
        Float::new(format, is_negative, format.infinity_magnitude())
    }

    fn nan(format: FloatFormat) -> Float {
        Float::new(format, false, u128::MAX)
    }

    /// The format.
    pub fn format(self) -> FloatFormat {
        self.format
    }

    fn magnitude(self) -> u128 {
        u128::from_be_bytes(self.magnitude)
    }

    fn is_nan(self) -> bool {
        self.magnitude() > self.format.infinity_magnitude()
    }

    fn is_infinite(self) -> bool {
        self.magnitude() == self.format.infinity_magnitude()
    }

    fn is_zero(self) -> bool {
        self.magnitude() == 0
    }

    fn with_sign(self, is_negative: bool) -> Float {
        Float::new(self.format, is_negative, self.magnitude())
    }

    /// The IEEE order; `None` if either number is NaN.
    fn compare_numerically(self, other: Float) -> Option<Ordering> {
        let key = |float: Float| float.magnitude() as i128 * if float.is_negative { -1 } else { 1 };
        (!self.is_nan() && !other.is_nan()).then(|| key(self).cmp(&key(other)))
    }

    /// The exact value; `None` for an infinity or NaN.
    fn to_rational(self) -> Option<Rational> {
        if self.magnitude() >= self.format.infinity_magnitude() {
            return None;
        }
        let fraction_bits = self.format.fraction_bits();
        let scale = (self.magnitude() >> fraction_bits).saturating_sub(1);
        let significand = (self.magnitude() - (scale << fraction_bits)) as i128;
        let significand = BigInt::from(if self.is_negative { -significand } else { significand });
        let (numerator, denominator) =
            scale_fraction(significand, 1.into(), scale as i64 + self.format.min_exponent());
        Rational::new(numerator.into(), denominator.into())
    }

    /// Rounds `exact`. If it is zero, the result is negative when `is_zero_negative` is set.
    fn round(
        format: FloatFormat,
        mode: RoundingMode,
        exact: &Rational,
        is_zero_negative: bool,
    ) -> Float {
        if exact.is_zero() {
            return Float::new(format, is_zero_negative, 0);
        }
        let (numerator, denominator) = (exact.numerator().to_big(), exact.denominator().to_big());
        let estimate = numerator.bits() as i64 - denominator.bits() as i64;
        let (scaled, unit) = scale_fraction(numerator.clone(), denominator.clone(), -estimate);
        let leading_exponent = estimate - i64::from(scaled.magnitude() < unit.magnitude());
        let exponent =
            (leading_exponent - i64::from(format.fraction_bits())).max(format.min_exponent());
        let (numerator, denominator) = scale_fraction(numerator, denominator, -exponent);
        // A carry out of the significand increments the exponent field.
        let magnitude = (BigInt::from(exponent - format.min_exponent()) << format.fraction_bits())
            + BigInt::from(mode.round_quotient(&numerator, &denominator).into_parts().1);
        let is_toward_zero = match mode {
            RoundingMode::TowardZero => true,
            RoundingMode::TowardPositive => exact.is_negative(),
            RoundingMode::TowardNegative => !exact.is_negative(),
            _ => false,
        };
        let max_magnitude = format.infinity_magnitude() - u128::from(is_toward_zero);
        Float::new(
            format,
            exact.is_negative(),
            magnitude.to_u128().unwrap_or(u128::MAX).min(max_magnitude),
        )
    }

    /// `left * right + addend`, rounded once. A missing `right` is 1, and a missing `addend` is
    /// left out.
    fn multiply_add(
        mode: RoundingMode,
        left: Float,
        right: Option<Float>,
        addend: Option<Float>,
    ) -> Float {
        let format = left.format;
        let factors = || [Some(left), right].into_iter().flatten();
        let is_negative = factors().fold(false, |sign, factor| sign ^ factor.is_negative);
        let is_infinite = factors().any(Float::is_infinite);
        let cancels = |addend: Float| addend.is_infinite() && addend.is_negative != is_negative;
        if factors().chain(addend).any(Float::is_nan)
            || is_infinite && (factors().any(Float::is_zero) || addend.is_some_and(cancels))
        {
            return Float::nan(format);
        }
        if is_infinite {
            return Float::infinity(format, is_negative);
        }
        let product = factors()
            .filter_map(Float::to_rational)
            .fold(1.into(), |product: Rational, next| product.multiply(&next));
        let Some(addend) = addend else { return Float::round(format, mode, &product, is_negative) };
        let Some(exact) = addend.to_rational() else { return addend };
        let is_zero_negative = if addend.is_negative == is_negative {
            is_negative
        } else {
            mode == RoundingMode::TowardNegative
        };
        Float::round(format, mode, &product.add(&exact), is_zero_negative)
    }

    fn divide(self, mode: RoundingMode, divisor: Float) -> Float {
        let (format, is_negative) = (self.format, self.is_negative != divisor.is_negative);
        match (self.to_rational(), divisor.to_rational()) {
            _ if self.is_nan() || divisor.is_nan() || self.is_zero() && divisor.is_zero() => {
                Float::nan(format)
            }
            (None, None) => Float::nan(format),
            (Some(_), None) => Float::new(format, is_negative, 0),
            (dividend, Some(divisor)) => {
                match dividend.and_then(|dividend| dividend.checked_div(&divisor)) {
                    Some(exact) => Float::round(format, mode, &exact, is_negative),
                    None => Float::infinity(format, is_negative),
                }
            }
        }
    }

    fn compute_remainder(self, divisor: Float) -> Option<Float> {
        let dividend = self.to_rational().filter(|_| !divisor.is_nan())?;
        let Some(divisor) = divisor.to_rational() else { return Some(self) };
        let mode = RoundingMode::NearestEven;
        let quotient = super::Int::from(mode.round_to_integer(&dividend.checked_div(&divisor)?));
        let exact = dividend.subtract(&divisor.multiply(&quotient.into()));
        Some(Float::round(self.format, mode, &exact, self.is_negative))
    }

    fn compute_square_root(self, mode: RoundingMode) -> Option<Float> {
        if self.is_negative && !self.is_zero() {
            return None;
        }
        let Some(exact) = self.to_rational().filter(|_| !self.is_zero()) else { return Some(self) };
        // sqrt(n / d) is sqrt(n * d * 4^k) / (d * 2^k). The lowest bit records an inexact root.
        let (denominator, extra_bits) = (exact.denominator().to_big(), self.format.width() + 2);
        let square = (exact.numerator().to_big() * &denominator) << (2 * extra_bits);
        let root = square.sqrt();
        let is_inexact = &root * &root != square;
        let sticky_root = (root << 1_u32) + u32::from(is_inexact);
        let root = Rational::new(sticky_root.into(), (denominator << (extra_bits + 1)).into())?;
        Some(Float::round(self.format, mode, &root, false))
    }

    /// The operands of `fp` that give the number, unless it is printed by name.
    pub(super) fn split_fields(self) -> Option<Vec<Value>> {
        let (fraction_bits, magnitude) = (self.format.fraction_bits(), self.magnitude());
        let fields: [(u128, u32); 3] = [
            (self.is_negative.into(), 1),
            (magnitude >> fraction_bits, self.format.exponent_bits.into()),
            (magnitude, fraction_bits),
        ];
        (1..self.format.infinity_magnitude())
            .contains(&magnitude)
            .then(|| fields.map(|(field, width)| Bits::from_big(field.into(), width).into()).into())
    }
}

/// Multiplies the fraction by 2 to the power `exponent`.
fn scale_fraction(numerator: BigInt, denominator: BigInt, exponent: i64) -> (BigInt, BigInt) {
    (numerator << exponent.max(0), denominator << (-exponent).max(0))
}

impl fmt::Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (format, sign) = (self.format, if self.is_negative { '-' } else { '+' });
        match self.magnitude() {
            0 => write!(f, "(_ {sign}zero {format})"),
            _ if self.is_infinite() => write!(f, "(_ {sign}oo {format})"),
            _ if self.is_nan() => write!(f, "(_ NaN {format})"),
            magnitude => {
                let digits = format!("{magnitude:0width$b}", width = format.width() as usize - 1);
                let (exponent, fraction) = digits.split_at(format.exponent_bits.into());
                write!(f, "(fp #b{} #b{exponent} #b{fraction})", u8::from(self.is_negative))
            }
        }
    }
}

declare_operators! {
    /// An operator on floating-point numbers.
    FloatOp {
        FromFields "fp",
        Abs "fp.abs",
        Neg "fp.neg",
        Add "fp.add",
        Sub "fp.sub",
        Mul "fp.mul",
        Div "fp.div",
        Fma "fp.fma",
        Sqrt "fp.sqrt",
        Rem "fp.rem",
        RoundToIntegral "fp.roundToIntegral",
        Min "fp.min",
        Max "fp.max",
        Le "fp.leq",
        Lt "fp.lt",
        Ge "fp.geq",
        Gt "fp.gt",
        Equal "fp.eq",
        IsNormal "fp.isNormal",
        IsSubnormal "fp.isSubnormal",
        IsZero "fp.isZero",
        IsInfinite "fp.isInfinite",
        IsNan "fp.isNaN",
        IsNegative "fp.isNegative",
        IsPositive "fp.isPositive",
        ToReal "fp.to_real",
    } {
        /// `(_ to_fp exponent_bits significand_bits)`
        Convert(FloatFormat) "to_fp",
        /// `(_ to_fp_unsigned exponent_bits significand_bits)`
        FromUnsigned(FloatFormat) "to_fp_unsigned",
        /// `(_ fp.to_ubv width)`
        ToUnsigned(u32) "fp.to_ubv",
        /// `(_ fp.to_sbv width)`
        ToSigned(u32) "fp.to_sbv",
    }
}

impl FloatOp {
    fn apply_rounded(self, mode: RoundingMode, operands: &[Value]) -> Option<Value> {
        use FloatOp::*;
        use Value::Float as F;
        let round_integer = |format, integer: BigInt, is_zero_negative| {
            Float::round(format, mode, &super::Int::from(integer).into(), is_zero_negative)
        };
        Some(F(match (self, operands) {
            (Add, &[F(a), F(b)]) => Float::multiply_add(mode, a, None, Some(b)),
            (Sub, &[F(a), F(b)]) => {
                Float::multiply_add(mode, a, None, Some(b.with_sign(!b.is_negative)))
            }
            (Mul, &[F(a), F(b)]) => Float::multiply_add(mode, a, Some(b), None),
            (Fma, &[F(a), F(b), F(c)]) => Float::multiply_add(mode, a, Some(b), Some(c)),
            (Div, &[F(a), F(b)]) => a.divide(mode, b),
            (Sqrt, &[F(a)]) => a.compute_square_root(mode).unwrap_or(Float::nan(a.format)),
            (RoundToIntegral, &[F(a)]) => a.to_rational().map_or(a, |exact| {
                round_integer(a.format, mode.round_to_integer(&exact), a.is_negative)
            }),
            (Convert(format), &[F(a)]) => match a.to_rational() {
                Some(exact) => Float::round(format, mode, &exact, a.is_negative),
                None if a.is_nan() => Float::nan(format),
                None => Float::infinity(format, a.is_negative),
            },
            (Convert(format), [Value::Real(exact)]) => Float::round(format, mode, exact, false),
            (Convert(format), [Value::Bits(bits)]) => {
                round_integer(format, bits.to_signed(), false)
            }
            (FromUnsigned(format), [Value::Bits(bits)]) => {
                round_integer(format, bits.to_big().into(), false)
            }
            (ToUnsigned(width) | ToSigned(width), [F(a)]) => {
                let integer = mode.round_to_integer(&a.to_rational()?);
                return fits_width(&integer, width, self == ToSigned(width))
                    .then(|| Bits::from_integer(&integer, width).into());
            }
            _ => return None,
        }))
    }
}

impl Theory for FloatOp {
    fn from_name(name: &str, indices: &[u32]) -> Option<Self> {
        match (name, indices) {
            ("to_fp", &[e, s]) => FloatFormat::new(e, s).map(FloatOp::Convert),
            ("to_fp_unsigned", &[e, s]) => FloatFormat::new(e, s).map(FloatOp::FromUnsigned),
            ("fp.to_ubv", &[width @ 1..=u32::MAX]) => Some(FloatOp::ToUnsigned(width)),
            ("fp.to_sbv", &[width @ 1..=u32::MAX]) => Some(FloatOp::ToSigned(width)),
            _ => FloatOp::find_plain(name, indices),
        }
    }

    fn name(self) -> &'static str {
        self.get_plain_name()
    }

    fn write_identifier(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use FloatOp::*;
        match self {
            Convert(format) | FromUnsigned(format) => write!(f, "(_ {} {format})", self.name()),
            ToUnsigned(width) | ToSigned(width) => write!(f, "(_ {} {width})", self.name()),
            _ => f.write_str(self.name()),
        }
    }

    fn nary_attribute(self) -> NaryAttribute {
        use FloatOp::*;
        match self {
            Le | Lt | Ge | Gt | Equal => NaryAttribute::Chainable,
            _ => NaryAttribute::Fixed,
        }
    }

    fn result_sort(self, operands: &[Sort]) -> Option<Sort> {
        use FloatOp::*;
        use Sort::{BitVec, Bool, Float as F, RoundingMode as Mode};
        Some(match (self, operands) {
            (FromFields, &[BitVec(1), BitVec(e), BitVec(s)]) => F(FloatFormat::new(e, s + 1)?),
            (Abs | Neg, [a @ F(_)]) | (Sqrt | RoundToIntegral, [Mode, a @ F(_)]) => *a,
            (Add | Sub | Mul | Div, [Mode, a @ F(_), b]) | (Rem | Min | Max, [a @ F(_), b])
                if a == b =>
            {
                *a
            }
            (Fma, [Mode, a @ F(_), b, c]) if a == b && b == c => *a,
            (Le | Lt | Ge | Gt | Equal, [a @ F(_), b]) if a == b => Bool,
            (
                IsNormal | IsSubnormal | IsZero | IsInfinite | IsNan | IsNegative | IsPositive,
                [F(_)],
            ) => Bool,
            (ToReal, [F(_)]) => Sort::Real,
            (Convert(format), &[BitVec(width)]) if width == format.width() => F(format),
            (Convert(format), [Mode, F(_) | Sort::Real | BitVec(_)])
            | (FromUnsigned(format), [Mode, BitVec(_)]) => F(format),
            (ToUnsigned(width) | ToSigned(width), [Mode, F(_)]) => BitVec(width),
            _ => return None,
        })
    }

    fn apply(self, operands: &[Value]) -> Option<Value> {
        use FloatOp::*;
        use Value::{Bits as B, Float as F};
        let is_below_normal = |a: Float| a.magnitude() >> a.format.fraction_bits() == 0;
        Some(match (self, operands) {
            (_, [Value::RoundingMode(mode), rest @ ..]) => return self.apply_rounded(*mode, rest),
            (FromFields, [B(sign), B(exponent), B(fraction)]) => {
                let format = FloatFormat::new(exponent.width(), fraction.width() + 1)?;
                let magnitude =
                    (exponent.to_big() << fraction.width() | fraction.to_big()).to_u128()?;
                F(Float::new(format, sign.to_u64()? == 1, magnitude))
            }
            (Convert(format), [B(bits)]) => F(Float::from_bits(format, bits.to_big().to_u128()?)),
            (Abs, &[F(a)]) => F(a.with_sign(false)),
            (Neg, &[F(a)]) => F(a.with_sign(!a.is_negative)),
            (Rem, &[F(a), F(b)]) => F(a.compute_remainder(b).unwrap_or(Float::nan(a.format))),
            (Min | Max, &[F(a), F(b)]) => F(match a.compare_numerically(b) {
                None if a.is_nan() => b,
                None => a,
                // The result for zeros of opposite signs is unspecified.
                Some(Ordering::Equal) if a != b => return None,
                Some(ordering) if ordering.is_lt() == (self == Min) => a,
                Some(_) => b,
            }),
            (Le, &[F(a), F(b)]) => a.compare_numerically(b).is_some_and(Ordering::is_le).into(),
            (Lt, &[F(a), F(b)]) => a.compare_numerically(b).is_some_and(Ordering::is_lt).into(),
            (Ge, &[F(a), F(b)]) => a.compare_numerically(b).is_some_and(Ordering::is_ge).into(),
            (Gt, &[F(a), F(b)]) => a.compare_numerically(b).is_some_and(Ordering::is_gt).into(),
            (Equal, &[F(a), F(b)]) => a.compare_numerically(b).is_some_and(Ordering::is_eq).into(),
            (IsNormal, &[F(a)]) => (!is_below_normal(a) && !a.is_infinite() && !a.is_nan()).into(),
            (IsSubnormal, &[F(a)]) => (is_below_normal(a) && !a.is_zero()).into(),
            (IsZero, &[F(a)]) => a.is_zero().into(),
            (IsInfinite, &[F(a)]) => a.is_infinite().into(),
            (IsNan, &[F(a)]) => a.is_nan().into(),
            (IsNegative, &[F(a)]) => a.is_negative.into(),
            (IsPositive, &[F(a)]) => (!a.is_negative && !a.is_nan()).into(),
            (ToReal, &[F(a)]) => a.to_rational()?.into(),
            _ => return None,
        })
    }

    fn is_value_constructor(self) -> bool {
        self == FloatOp::FromFields
    }

    fn list_default_operators(sort: Sort) -> Vec<OperatorInstance> {
        use FloatOp::*;
        if !matches!(sort, Sort::Float(_)) {
            return Vec::new();
        }
        let groups: [(&[FloatOp], &[Sort]); 4] = [
            (
                &[
                    Abs,
                    Neg,
                    IsNan,
                    IsZero,
                    IsInfinite,
                    IsNegative,
                    IsPositive,
                    IsNormal,
                    IsSubnormal,
                ],
                &[sort],
            ),
            (&[Lt, Le, Equal, Min, Max], &[sort, sort]),
            (&[Sqrt, RoundToIntegral], &[Sort::RoundingMode, sort]),
            (&[Add, Sub, Mul, Div], &[Sort::RoundingMode, sort, sort]),
        ];
        let instances = groups.into_iter().flat_map(|(operators, operands)| {
            operators.iter().map(|&op| (Op::Float(op), operands.to_vec()))
        });
        instances.collect()
    }

    fn sample_value(sort: Sort, sampler: &mut Sampler<'_>) -> Option<Value> {
        let format = match sort {
            Sort::Float(format) => format,
            Sort::RoundingMode => {
                return RoundingMode::ALL
                    .choose(sampler.rng)
                    .map(|mode| Value::RoundingMode(mode.0));
            }
            _ => return None,
        };
        let (infinity, min_normal) = (format.infinity_magnitude(), 1 << format.fraction_bits());
        Some(Value::Float(match sampler.rng.random_range(0..3) {
            0 => Float::from_bits(format, sampler.rng.random()),
            1 => {
                let edges =
                    [0, 0, 1, min_normal - 1, min_normal, infinity - 1, infinity, u128::MAX];
                Float::new(format, sampler.rng.random(), *edges.choose(sampler.rng)?)
            }
            _ => {
                let exact = sampler.sample_part(Sort::Real)?;
                Float::round(format, RoundingMode::NearestEven, exact.as_real()?, false)
            }
        }))
    }
}
