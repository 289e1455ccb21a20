//! Real arithmetic on exact rationals. `+`, `-`, `*`, `abs` and the comparisons are the operators of
//! [`Op`] that integers use.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::Signed;
use rand::seq::IndexedRandom;

use super::registry::{Theory, declare_operators};
use super::{Int, NaryAttribute, Op, Sampler, Sort, Value, Z3Encoding};

/// A rational number in lowest terms. `Display` gives the SMT-LIB literal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rational(Repr);

/// A numerator and a positive denominator. `Big` never holds a number that fits `Small`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Repr {
    Small(i64, u32),
    Big(Arc<(Int, Int)>),
}

impl Rational {
    /// `numerator / denominator`; `None` if `denominator` is zero.
    pub fn new(numerator: Int, denominator: Int) -> Option<Rational> {
        match denominator.to_i64() {
            Some(0) => return None,
            Some(1) => return Some(numerator.into()),
            _ => {}
        }
        let divisor = numerator.gcd(&denominator);
        let divisor = if denominator.is_negative() { divisor.negate() } else { divisor };
        Some(Rational::from_reduced(
            numerator.checked_div_euclid(&divisor)?,
            denominator.checked_div_euclid(&divisor)?,
        ))
    }

    /// `numerator / denominator`, which must be coprime, with `denominator` positive.
    #[inline]
    pub(super) fn from_reduced(numerator: Int, denominator: Int) -> Rational {
        match (numerator.to_i64(), denominator.to_i64().map(u32::try_from)) {
            (Some(numerator), Some(Ok(denominator))) => {
                Rational(Repr::Small(numerator, denominator))
            }
            _ => Rational(Repr::Big(Arc::new((numerator, denominator)))),
        }
    }

    /// Parses the decimal `digits.digits`.
    pub fn parse_decimal(text: &str) -> Option<Rational> {
        let (whole, fraction) = text.split_once('.')?;
        let is_numeral = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        if !is_numeral(whole) || !is_numeral(fraction) {
            return None;
        }
        let scale = BigInt::from(10).pow(fraction.len().try_into().ok()?);
        Rational::new(format!("{whole}{fraction}").parse().ok()?, scale.into())
    }

    /// The numerator, which has the sign.
    #[inline]
    pub fn numerator(&self) -> Int {
        match &self.0 {
            Repr::Small(numerator, _) => (*numerator).into(),
            Repr::Big(parts) => parts.0.clone(),
        }
    }

    /// The denominator, which is positive.
    #[inline]
    pub fn denominator(&self) -> Int {
        match &self.0 {
            Repr::Small(_, denominator) => i64::from(*denominator).into(),
            Repr::Big(parts) => parts.1.clone(),
        }
    }

    /// The number of bits in the representation.
    pub fn bit_count(&self) -> u64 {
        if let Repr::Big(parts) = &self.0 { parts.0.bit_count() + parts.1.bit_count() } else { 64 }
    }

    /// Whether the denominator is 1.
    pub fn is_integer(&self) -> bool {
        self.denominator().to_i64() == Some(1)
    }

    /// Whether the number is zero.
    pub fn is_zero(&self) -> bool {
        matches!(self.0, Repr::Small(0, _))
    }

    /// Whether the number is below zero.
    pub fn is_negative(&self) -> bool {
        self.numerator().is_negative()
    }

    /// `+`
    #[inline]
    pub fn add(&self, other: &Rational) -> Rational {
        if let Some(result) = self.apply_to_small_integers(other, i64::checked_add) {
            return result;
        }
        let (left, right) = self.cross_multiply(other);
        self.divide_by_denominators(other, left.add(&right))
    }

    /// Binary `-`
    #[inline]
    pub fn subtract(&self, other: &Rational) -> Rational {
        if let Some(result) = self.apply_to_small_integers(other, i64::checked_sub) {
            return result;
        }
        let (left, right) = self.cross_multiply(other);
        self.divide_by_denominators(other, left.subtract(&right))
    }

    /// `*`
    #[inline]
    pub fn multiply(&self, other: &Rational) -> Rational {
        if let Some(result) = self.apply_to_small_integers(other, i64::checked_mul) {
            return result;
        }
        self.divide_by_denominators(other, self.numerator().multiply(&other.numerator()))
    }

    /// `/`, which SMT-LIB leaves unspecified for a zero divisor.
    pub fn checked_div(&self, divisor: &Rational) -> Option<Rational> {
        let (numerator, denominator) = self.cross_multiply(divisor);
        Rational::new(numerator, denominator)
    }

    /// Unary `-`
    pub fn negate(&self) -> Rational {
        Rational::from_reduced(self.numerator().negate(), self.denominator())
    }

    /// `abs`
    pub fn abs(&self) -> Rational {
        Rational::from_reduced(self.numerator().abs(), self.denominator())
    }

    /// `to_int`: the largest integer that is not above the number.
    pub fn floor(&self) -> Int {
        self.numerator().checked_div_euclid(&self.denominator()).expect("the divisor is positive")
    }

    /// The number of digits after the point, if the decimal expansion is finite.
    pub(super) fn count_decimal_digits(&self) -> Option<u32> {
        let mut rest = self.denominator().to_big();
        let twos = rest.trailing_zeros()?;
        rest >>= twos;
        let mut fives = 0;
        while &rest % 5_u32 == BigInt::ZERO {
            rest /= 5_u32;
            fives += 1;
        }
        (rest == BigInt::from(1)).then_some(twos.max(fives).max(1) as u32)
    }

    /// The fast path for two integers whose result fits an `i64`.
    #[inline(always)]
    fn apply_to_small_integers(
        &self,
        other: &Rational,
        op: fn(i64, i64) -> Option<i64>,
    ) -> Option<Rational> {
        let (&Repr::Small(left, 1), &Repr::Small(right, 1)) = (&self.0, &other.0) else {
            return None;
        };
        op(left, right).map(Rational::from)
    }

    #[inline]
    fn cross_multiply(&self, other: &Rational) -> (Int, Int) {
        (
            self.numerator().multiply(&other.denominator()),
            other.numerator().multiply(&self.denominator()),
        )
    }

    #[inline]
    fn divide_by_denominators(&self, other: &Rational, numerator: Int) -> Rational {
        Rational::new(numerator, self.denominator().multiply(&other.denominator()))
            .expect("denominators are positive")
    }
}

impl From<Int> for Rational {
    #[inline]
    fn from(int: Int) -> Self {
        Rational::from_reduced(int, 1.into())
    }
}

impl From<i64> for Rational {
    fn from(int: i64) -> Self {
        Rational(Repr::Small(int, 1))
    }
}

impl From<Rational> for Value {
    fn from(rational: Rational) -> Self {
        Value::Real(rational)
    }
}

impl Ord for Rational {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        if let (Repr::Small(left, 1), Repr::Small(right, 1)) = (&self.0, &other.0) {
            return left.cmp(right);
        }
        let (left, right) = self.cross_multiply(other);
        left.cmp(&right)
    }
}

impl PartialOrd for Rational {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Rational {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_negative() {
            return write!(f, "(- {})", self.negate());
        }
        let (numerator, denominator) = (self.numerator(), self.denominator());
        let Some(digit_count) = self.count_decimal_digits() else {
            return write!(f, "(/ {numerator}.0 {denominator}.0)");
        };
        let scaled = numerator.to_big() * BigInt::from(10).pow(digit_count) / denominator.to_big();
        let digits = scaled.abs().to_string();
        let digits = "0".repeat((digit_count as usize + 1).saturating_sub(digits.len())) + &digits;
        let (whole, fraction) = digits.split_at(digits.len() - digit_count as usize);
        write!(f, "{whole}.{fraction}")
    }
}

/// Applies an operator that integers and reals share; `None` for any other.
#[inline]
pub(super) fn apply_shared_operator(op: Op, a: &Rational, b: &Rational) -> Option<Value> {
    Some(match op {
        Op::Neg => a.negate().into(),
        Op::Abs => a.abs().into(),
        Op::Add => a.add(b).into(),
        Op::Sub => a.subtract(b).into(),
        Op::Mul => a.multiply(b).into(),
        Op::Lt => (a < b).into(),
        Op::Le => (a <= b).into(),
        Op::Gt => (a > b).into(),
        Op::Ge => (a >= b).into(),
        _ => return None,
    })
}

declare_operators! {
    /// An operator that only reals have. `Coerce` is a `to_real` that a production leaves implicit,
    /// so it is not printed.
    RealOp {
        Div "/",
        DivTotal "/_total",
        ToReal "to_real",
        ToInt "to_int",
        IsInt "is_int",
        Coerce "",
    } {}
}

impl Theory for RealOp {
    fn from_name(name: &str, indices: &[u32]) -> Option<Self> {
        RealOp::find_plain(name, indices).filter(|&op| op != RealOp::Coerce)
    }

    fn name(self) -> &'static str {
        self.get_plain_name()
    }

    fn nary_attribute(self) -> NaryAttribute {
        if self == RealOp::Div { NaryAttribute::LeftAssoc } else { NaryAttribute::Fixed }
    }

    fn result_sort(self, operands: &[Sort]) -> Option<Sort> {
        match (self, operands) {
            (RealOp::Div | RealOp::DivTotal, [Sort::Real, Sort::Real])
            | (RealOp::ToReal, [Sort::Int | Sort::Real])
            | (RealOp::Coerce, [Sort::Int]) => Some(Sort::Real),
            (RealOp::ToInt, [Sort::Real]) => Some(Sort::Int),
            (RealOp::IsInt, [Sort::Real]) => Some(Sort::Bool),
            _ => None,
        }
    }

    fn apply(self, operands: &[Value]) -> Option<Value> {
        use Value::Real;
        Some(match (self, operands) {
            (RealOp::Div, [Real(a), Real(b)]) => Real(a.checked_div(b)?),
            (RealOp::DivTotal, [Real(a), Real(b)]) => Real(a.checked_div(b).unwrap_or(0.into())),
            (RealOp::ToReal | RealOp::Coerce, [Value::Int(a)]) => Real(a.clone().into()),
            (RealOp::ToReal, [real @ Real(_)]) => real.clone(),
            (RealOp::ToInt, [Real(a)]) => Value::Int(a.floor()),
            (RealOp::IsInt, [Real(a)]) => a.is_integer().into(),
            _ => return None,
        })
    }

    fn is_value_constructor(self) -> bool {
        matches!(self, RealOp::Div | RealOp::Coerce)
    }

    fn encode_for_z3(self, operands: &[Sort]) -> Option<Z3Encoding> {
        match (self, operands) {
            (RealOp::DivTotal, _) => Some("(ite (= b 0.0) 0.0 (/ a b))".into()),
            (RealOp::Coerce, _) => Some("(to_real a)".into()),
            (RealOp::ToReal, [Sort::Real]) => Some("a".into()),
            _ => None,
        }
    }

    fn sample_value(sort: Sort, sampler: &mut Sampler<'_>) -> Option<Value> {
        if sort != Sort::Real {
            return None;
        }
        let denominator = *[1, 1, 1, 2, 2, 3, 4, 10].choose(sampler.rng)?;
        Rational::new(sampler.sample_integer().into(), denominator.into()).map(Value::Real)
    }
}
