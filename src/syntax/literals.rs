//! Parses literals, numerals and names.

use num_bigint::BigUint;

use super::SyntaxError;
use super::diagnostic::SyntaxResult;
use super::limits::{MAX_BIT_WIDTH, MAX_NUMERAL_DIGITS};
use super::sexpr::{SExpr, SExprKind};
use crate::theory::text::MAX_CHAR;
use crate::theory::{Bits, Char, Float, FloatFormat, Int, Op, Rational, Text, Value};

/// Returns the value of `expr` if it is a literal, or an error if the literal is malformed or
/// exceeds a limit.
pub fn parse_literal(expr: &SExpr<'_>) -> Result<Option<Value>, SyntaxError> {
    parse_literal_with_escapes(expr, false)
}

/// Like [`parse_literal`]; `has_c_escapes` also decodes the string escapes of version 1.
pub(super) fn parse_literal_with_escapes(
    expr: &SExpr<'_>,
    has_c_escapes: bool,
) -> SyntaxResult<Option<Value>> {
    let parse_number = |word: &str| match word {
        _ if !word.starts_with(|c: char| c.is_ascii_digit()) => Ok(None),
        _ if word.len() > MAX_NUMERAL_DIGITS => Err(expr.make_error(format!(
            "this numeral has more than the limit of {MAX_NUMERAL_DIGITS} digits"
        ))),
        _ if word.bytes().all(|byte| byte.is_ascii_digit()) => {
            Ok(word.parse::<Int>().ok().map(Value::Int))
        }
        _ => Ok(Rational::parse_decimal(word).map(Value::Real)),
    };
    let negate = |number: Value| Op::Neg.apply(&[number]);
    let make_alphabet_error = || {
        expr.make_error(format!(
            "this string has a character above U+{MAX_CHAR:X}, the last in SMT-LIB"
        ))
    };
    Ok(match (&expr.kind, expr.as_application()) {
        (SExprKind::StringLiteral(raw), _) => {
            Some(Value::Text(unescape_string(raw, has_c_escapes).ok_or_else(make_alphabet_error)?))
        }
        (SExprKind::Atom("true"), _) => Some(true.into()),
        (SExprKind::Atom("false"), _) => Some(false.into()),
        (SExprKind::Atom(word), _) if word.starts_with('#') => {
            Some(parse_bit_vector_literal(expr, word)?.into())
        }
        (SExprKind::Atom(word), _) => match word.strip_prefix('-') {
            Some(digits) => parse_number(digits)?.and_then(negate),
            None => parse_number(word)?,
        },
        // `(- 0)` is an application, because its value is not printed that way.
        (_, Some(("-", [operand]))) => parse_number(operand.as_atom().unwrap_or_default())?
            .and_then(|number| negate(number.clone()).filter(|negated| *negated != number)),
        (_, Some(("_", [name, code]))) if name.as_atom() == Some("char") => {
            let digits = code.as_atom().and_then(|word| word.strip_prefix("#x"));
            let code = digits.and_then(|digits| Char::from_str_radix(digits, 16).ok());
            let code = code.ok_or_else(|| expr.make_error("expected `(_ char #xCODE)`"))?;
            if code > MAX_CHAR {
                return Err(make_alphabet_error());
            }
            Some(Value::Text([code][..].into()))
        }
        (_, Some(("_", [name, width]))) => {
            match parse_number(
                name.as_atom().and_then(|name| name.strip_prefix("bv")).unwrap_or_default(),
            )? {
                Some(Value::Int(int)) => {
                    let width = validate_width(parse_index(width)?.into(), width)?;
                    Some(Bits::from_integer(&int.to_big(), width).into())
                }
                _ => None,
            }
        }
        (_, Some(("_", [name, exponent, significand])))
            if let Some(name @ ("+zero" | "-zero" | "+oo" | "-oo" | "NaN")) = name.as_atom() =>
        {
            Float::from_name(name, parse_float_format(exponent, significand)?).map(Value::Float)
        }
        _ => None,
    })
}

/// Parses the two widths of a floating-point sort.
pub(super) fn parse_float_format(
    exponent: &SExpr<'_>,
    significand: &SExpr<'_>,
) -> SyntaxResult<FloatFormat> {
    FloatFormat::new(parse_index(exponent)?, parse_index(significand)?).ok_or_else(|| {
        exponent.make_error(
            "floating-point formats need 2 to 15 exponent bits and 2 to 113 significand bits",
        )
    })
}

/// Parses a symbol that is being declared.
pub(super) fn parse_name<'a>(expr: &SExpr<'a>) -> SyntaxResult<&'a str> {
    expr.as_symbol()
        .filter(|_| matches!(parse_literal(expr), Ok(None)))
        .ok_or_else(|| expr.make_error("expected a name"))
}

fn parse_bit_vector_literal(expr: &SExpr<'_>, word: &str) -> SyntaxResult<Bits> {
    let malformed =
        || expr.make_error("expected `#b` and binary digits, or `#x` and hexadecimal digits");
    let (bits_per_digit, digits): (u32, &str) = match word.split_at_checked(2) {
        Some(("#b", digits)) => (1, digits),
        Some(("#x", digits)) => (4, digits),
        _ => return Err(malformed()),
    };
    let radix = 1 << bits_per_digit;
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(malformed());
    }
    let width = validate_width(digits.len() as u64 * u64::from(bits_per_digit), expr)?;
    match u64::from_str_radix(digits, radix) {
        Ok(word) => Ok(Bits::new(word, width)),
        Err(_) => Ok(Bits::from_big(
            BigUint::parse_bytes(digits.as_bytes(), radix).ok_or_else(malformed)?,
            width,
        )),
    }
}

/// Decodes `""`, `\uXXXX` and `\u{X}`; `None` if a raw character is outside SMT-LIB's alphabet.
fn unescape_string(raw: &str, has_c_escapes: bool) -> Option<Text> {
    let mut chars: Vec<Char> = Vec::with_capacity(raw.len());
    let mut rest = raw;
    while let Some(first) = rest.chars().next() {
        let (code, len) = match first {
            '"' => ('"'.into(), 2),
            '\\' => parse_escape(rest)
                .or_else(|| parse_c_escape(rest).filter(|_| has_c_escapes))
                .unwrap_or(('\\'.into(), 1)),
            _ => (first.into(), first.len_utf8()),
        };
        chars.push(Some(code).filter(|&code| code <= MAX_CHAR)?);
        rest = rest.get(len..).unwrap_or_default();
    }
    Some(chars[..].into())
}

/// The character and the length of the escape that `text` starts with.
fn parse_escape(text: &str) -> Option<(Char, usize)> {
    use nom::bytes::complete::{tag, take_while_m_n};
    use nom::sequence::{delimited, preceded};
    use nom::{IResult, Parser};
    let hex = |min_digits, max_digits| {
        take_while_m_n(min_digits, max_digits, |c: char| c.is_ascii_hexdigit())
    };
    let braced = delimited(tag("{"), hex(1, 5), tag("}"));
    let parsed: IResult<&str, &str, ()> = preceded(tag("\\u"), braced.or(hex(4, 4))).parse(text);
    let (rest, digits) = parsed.ok()?;
    Char::from_str_radix(digits, 16)
        .ok()
        .filter(|&code| code <= MAX_CHAR)
        .map(|code| (code, text.len() - rest.len()))
}

/// The letter of each C escape, and the character that it stands for.
pub(super) const C_ESCAPES: [(char, Char); 8] =
    [('a', 7), ('b', 8), ('t', 9), ('n', 10), ('v', 11), ('f', 12), ('r', 13), ('\\', 92)];

/// The character and the length of the C escape that `text` starts with, as CVC4 reads it.
fn parse_c_escape(text: &str) -> Option<(Char, usize)> {
    let parse_digits = |range: std::ops::Range<usize>, radix| {
        let digits =
            text.get(range.clone()).filter(|digits| digits.chars().all(|c| c.is_digit(radix)))?;
        Some((u8::from_str_radix(digits, radix).ok()?.into(), range.end))
    };
    match text[1..].chars().next()? {
        'x' => parse_digits(2..4, 16),
        '0'..='7' => (2..=4).rev().find_map(|end| parse_digits(1..end, 8)),
        letter => C_ESCAPES.iter().find(|escape| escape.0 == letter).map(|escape| (escape.1, 2)),
    }
}

/// A numeral that indexes a sort or an operator.
pub(super) fn parse_index(expr: &SExpr<'_>) -> SyntaxResult<u32> {
    match expr.as_atom().filter(|word| word.bytes().all(|byte| byte.is_ascii_digit())) {
        Some(digits) => digits
            .parse()
            .map_err(|_| expr.make_error(format!("this is over the limit of {}", u32::MAX))),
        None => Err(expr.make_error("expected a numeral")),
    }
}

pub(super) fn validate_width(width: u64, expr: &SExpr<'_>) -> SyntaxResult<u32> {
    match u32::try_from(width) {
        Ok(0) => Err(expr.make_error("a bit-vector needs at least one bit")),
        Ok(width @ ..=MAX_BIT_WIDTH) => Ok(width),
        _ => Err(expr
            .make_error(format!("a width of {width} bits is over the limit of {MAX_BIT_WIDTH}"))),
    }
}

/// Parses the value of a weight attribute.
pub(super) fn parse_weight(expr: &SExpr<'_>) -> SyntaxResult<i64> {
    let weight = parse_literal(expr)?.and_then(|value| value.as_small_int());
    weight.ok_or_else(|| expr.make_error("expected a weight: an integer of at most 64 bits"))
}
