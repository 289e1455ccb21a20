//! The operators on integers, strings and bit-vectors that SMT-LIB 2.7 or cvc5 adds.

use std::fmt;

use num_bigint::BigInt;
use num_integer::Integer;

use super::registry::{Theory, declare_operators};
use super::{Bits, Char, Int, Op, Rational, SeqOp, Sort, Value, Z3Encoding, text};

/// A power with more bits than this is undefined.
const MAX_POWER_BITS: u64 = 1 << 20;

declare_operators! {
    /// An operator outside SMT-LIB 2.6. `div_total` is 0 and `mod_total` the dividend for a zero
    /// divisor; `^` is unspecified for an exponent that is not a natural number.
    ExtensionOp {
        DivTotal "div_total",
        ModTotal "mod_total",
        Power "^",
        ToLower "str.to_lower",
        ToUpper "str.to_upper",
        StrRev "str.rev",
        StrUpdate "str.update",
        UnsignedToInt "ubv_to_int",
        SignedToInt "sbv_to_int",
        RedOr "bvredor",
        RedAnd "bvredand",
        BvIte "bvite",
        NegOverflow "bvnego",
        UaddOverflow "bvuaddo",
        SaddOverflow "bvsaddo",
        UsubOverflow "bvusubo",
        SsubOverflow "bvssubo",
        UmulOverflow "bvumulo",
        SmulOverflow "bvsmulo",
        SdivOverflow "bvsdivo",
    } {
        /// `(_ int_to_bv width)`
        IntToBv(u32) "int_to_bv",
        /// `(_ divisible divisor)`
        Divisible(u32) "divisible",
    }
}

impl Bits {
    /// The bits as a two's complement number.
    pub fn to_signed(&self) -> BigInt {
        let unsigned = BigInt::from(self.to_big());
        let is_negative = unsigned.bit(u64::from(self.width() - 1));
        if is_negative { unsigned - (BigInt::from(1) << self.width()) } else { unsigned }
    }

    /// `number` modulo 2 to the power `width`.
    pub fn from_integer(number: &BigInt, width: u32) -> Bits {
        Bits::from_big(number.mod_floor(&(BigInt::from(1) << width)).into_parts().1, width)
    }
}

/// Whether `number` is in the range of a bit-vector of `width` bits.
pub(super) fn fits_width(number: &BigInt, width: u32, is_signed: bool) -> bool {
    let bits = Bits::from_integer(number, width);
    *number == if is_signed { bits.to_signed() } else { bits.to_big().into() }
}

impl ExtensionOp {
    /// For the overflow predicate of `+`, `-` or `*`: that operator, and whether it is signed.
    fn as_overflow_check(self) -> Option<(Op, bool)> {
        use ExtensionOp::*;
        let op = match self {
            UaddOverflow | SaddOverflow => Op::BvAdd,
            UsubOverflow | SsubOverflow => Op::BvSub,
            UmulOverflow | SmulOverflow => Op::BvMul,
            _ => return None,
        };
        Some((op, matches!(self, SaddOverflow | SsubOverflow | SmulOverflow)))
    }
}

fn raise_to_power(base: &Rational, exponent: &Rational) -> Option<Rational> {
    let count =
        u32::try_from(exponent.numerator().to_i64()?).ok().filter(|_| exponent.is_integer())?;
    let raise = |part: Int| {
        let part = part.to_big();
        (part.bits() * u64::from(count) <= MAX_POWER_BITS).then(|| Int::from(part.pow(count)))
    };
    Rational::new(raise(base.numerator())?, raise(base.denominator())?)
}

impl Theory for ExtensionOp {
    fn from_name(name: &str, indices: &[u32]) -> Option<Self> {
        match (name, indices) {
            ("int_to_bv" | "int2bv", &[width @ 1..=u32::MAX]) => Some(ExtensionOp::IntToBv(width)),
            ("divisible", &[divisor @ 1..=u32::MAX]) => Some(ExtensionOp::Divisible(divisor)),
            ("bv2nat" | "bv2int", []) => Some(ExtensionOp::UnsignedToInt),
            ("str.tolower", []) => Some(ExtensionOp::ToLower),
            ("str.toupper", []) => Some(ExtensionOp::ToUpper),
            _ => ExtensionOp::find_plain(name, indices),
        }
    }

    fn name(self) -> &'static str {
        self.get_plain_name()
    }

    fn write_identifier(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ExtensionOp::IntToBv(index) | ExtensionOp::Divisible(index) => {
                write!(f, "(_ {} {index})", self.name())
            }
            _ => f.write_str(self.name()),
        }
    }

    fn result_sort(self, operands: &[Sort]) -> Option<Sort> {
        use ExtensionOp::*;
        use Sort::{BitVec, Bool, Int, Real, String as Str};
        Some(match (self, operands) {
            (DivTotal | ModTotal, [Int, Int]) | (UnsignedToInt | SignedToInt, [BitVec(_)]) => Int,
            (Power, [base @ (Int | Real), exponent]) if base == exponent || *exponent == Int => {
                *base
            }
            (Divisible(_), [Int]) | (NegOverflow, [BitVec(_)]) => Bool,
            (ToLower | ToUpper | StrRev, [Str]) | (StrUpdate, [Str, Int, Str]) => Str,
            (IntToBv(width), [Int]) => BitVec(width),
            (RedOr | RedAnd, [BitVec(_)]) => BitVec(1),
            (BvIte, [BitVec(1), sort @ BitVec(_), other]) if sort == other => *sort,
            (_, [sort @ BitVec(_), other])
                if sort == other
                    && (self == SdivOverflow || self.as_overflow_check().is_some()) =>
            {
                Bool
            }
            _ => return None,
        })
    }

    fn apply(self, operands: &[Value]) -> Option<Value> {
        use ExtensionOp::*;
        use Value::{Bits as B, Int as I, Real, Text as T};
        let map_ascii = |text: &[Char], convert: fn(&u8) -> u8| {
            let convert =
                |&code: &Char| u8::try_from(code).map_or(code, |byte| convert(&byte).into());
            T(text.iter().map(convert).collect::<Vec<_>>()[..].into())
        };
        let is_minimum = |bits: &Bits| !fits_width(&-bits.to_signed(), bits.width(), true);
        let is_all_ones = |bits: &Bits| bits.to_signed() == BigInt::from(-1);
        Some(match (self, operands) {
            (DivTotal, [I(a), I(b)]) => I(a.checked_div_euclid(b).unwrap_or(0.into())),
            (ModTotal, [I(a), I(b)]) => I(a.checked_rem_euclid(b).unwrap_or_else(|| a.clone())),
            (Divisible(divisor), [I(a)]) => {
                (a.checked_rem_euclid(&i64::from(divisor).into())? == 0.into()).into()
            }
            (Power, [I(a), I(b)]) => {
                I(raise_to_power(&a.clone().into(), &b.clone().into())?.floor())
            }
            (Power, [Real(a), I(b)]) => Real(raise_to_power(a, &b.clone().into())?),
            (Power, [Real(a), Real(b)]) => Real(raise_to_power(a, b)?),

            (ToLower, [T(a)]) => map_ascii(a, u8::to_ascii_lowercase),
            (ToUpper, [T(a)]) => map_ascii(a, u8::to_ascii_uppercase),
            (StrRev, [T(a)]) => T(a.iter().rev().copied().collect::<Vec<_>>()[..].into()),
            (StrUpdate, [T(a), I(start), T(b)]) => {
                T(text::update(a, start.to_i64_saturating(), b)[..].into())
            }

            (UnsignedToInt, [B(a)]) => I(BigInt::from(a.to_big()).into()),
            (SignedToInt, [B(a)]) => I(a.to_signed().into()),
            (IntToBv(width), [I(a)]) => B(Bits::from_integer(&a.to_big(), width)),
            (RedOr, [B(a)]) => B(Bits::new((*a != Bits::new(0, a.width())).into(), 1)),
            (RedAnd, [B(a)]) => B(Bits::new(is_all_ones(a).into(), 1)),
            (BvIte, [B(condition), then, otherwise]) => {
                if is_all_ones(condition) { then } else { otherwise }.clone()
            }
            (NegOverflow, [B(a)]) => is_minimum(a).into(),
            (SdivOverflow, [B(a), B(b)]) => (is_minimum(a) && is_all_ones(b)).into(),
            (_, [B(a), B(b)]) => {
                let (op, is_signed) = self.as_overflow_check()?;
                let [left, right] = [a, b]
                    .map(|bits| if is_signed { bits.to_signed() } else { bits.to_big().into() });
                let exact = match op {
                    Op::BvAdd => left + right,
                    Op::BvSub => left - right,
                    _ => left * right,
                };
                (!fits_width(&exact, a.width(), is_signed)).into()
            }
            _ => return None,
        })
    }

    fn encode_for_z3(self, operands: &[Sort]) -> Option<Z3Encoding> {
        use ExtensionOp::*;
        let width = operands[0].width().unwrap_or(1);
        let zero = format!("(_ bv0 {width})");
        let is_minimum = format!("(and (= a (bvneg a)) (distinct a {zero}))");
        let template = match self {
            DivTotal => "(ite (= b 0) 0 (div a b))".into(),
            ModTotal => "(ite (= b 0) a (mod a b))".into(),
            Divisible(divisor) => format!("(= (mod a {divisor}) 0)"),
            Power => {
                let [base, exponent] = [operands[0], operands[1]];
                let name = format!("|power {base} {exponent}|");
                let definition = format!(
                    "(declare-fun |unspecified {base} {exponent}| ({base} {exponent}) {base})\
                     (define-fun-rec {name} ((a {base}) (b {exponent})) {base} (ite (< b 1) \
                     (ite (= b 0) 1 (|unspecified {base} {exponent}| a b)) (* a ({name} a (- b 1)))))"
                );
                let template = format!(
                    "(ite (and (<= 0 b) (is_int b)) ({name} a b) (|unspecified {base} {exponent}| a b))"
                );
                return Some(Z3Encoding { template, definition: Some(definition) });
            }
            ToLower | ToUpper => {
                let (name, first, offset) =
                    if self == ToLower { ("lower", 65, "+") } else { ("upper", 97, "-") };
                let definition = format!(
                    "(define-fun-rec {name} ((a String)) String (ite (= a \"\") a (str.++ \
                     (let ((b (str.to_code (str.at a 0)))) (ite (<= {first} b (+ {first} 25)) \
                     (str.from_code ({offset} b 32)) (str.at a 0))) \
                     ({name} (str.substr a 1 (- (str.len a) 1))))))"
                );
                return Some(Z3Encoding {
                    template: format!("({name} a)"),
                    definition: Some(definition),
                });
            }
            StrRev => return SeqOp::Rev.encode_for_z3(operands),
            StrUpdate => return SeqOp::Update.encode_for_z3(operands),
            UnsignedToInt => "(bv2nat a)".into(),
            SignedToInt => format!("(ite (bvslt a {zero}) (- (bv2nat (bvneg a))) (bv2nat a))"),
            IntToBv(width) => format!("((_ int2bv {width}) a)"),
            RedOr => format!("(ite (= a {zero}) #b0 #b1)"),
            RedAnd => format!("(ite (= (bvnot a) {zero}) #b1 #b0)"),
            BvIte => "(ite (= a #b1) b c)".into(),
            NegOverflow => is_minimum,
            SdivOverflow => format!("(and {is_minimum} (= (bvnot b) {zero}))"),
            _ => {
                let (op, is_signed) = self.as_overflow_check()?;
                let extend =
                    format!("(_ {}_extend {width})", if is_signed { "sign" } else { "zero" });
                format!("(distinct ({extend} ({op} a b)) ({op} ({extend} a) ({extend} b)))")
            }
        };
        Some(template.into())
    }
}
