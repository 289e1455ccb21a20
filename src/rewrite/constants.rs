//! Rewrites of an integer, bit-vector or string constant as one operator on simpler constants.

use super::terms::build_binary;
use crate::problem::Term;
use crate::theory::{Bits, Op, Value};

/// Above this quotient, repeated addition of the largest available constant is replaced by
/// multiplication or halving.
const MAX_REPEATED_ADDENDS: i64 = 8;
/// The number of available divisors that are tried as factors.
const MAX_FACTORS: usize = 2;

/// Returns terms equal to `value` whose operands are in `available` or smaller in magnitude.
pub fn generate_constant_rewrites(value: &Value, available: &[Value]) -> Vec<Term> {
    let rewrites = match value {
        Value::Int(int) => {
            int.to_i64().filter(|number| number.unsigned_abs() < 1 << 62).map(|number| {
                let available = available.iter().filter_map(|value| value.as_int()?.to_i64());
                let available = available.filter(|constant| constant.unsigned_abs() < 1 << 62);
                rewrite_integer(number, &available.collect::<Vec<_>>())
            })
        }
        Value::Bits(bits) if bits.width() <= u64::BITS => bits.to_u64().map(|word| {
            let available = available.iter().filter_map(|value| value.as_bits()?.to_u64());
            rewrite_word(word, bits.width(), &available.collect::<Vec<_>>())
        }),
        Value::Text(text) if text.len() > 1 => {
            let is_available = |len: &usize| {
                available
                    .iter()
                    .any(|value| value.as_text().is_some_and(|other| other[..] == text[..*len]))
            };
            let (prefix, suffix) =
                text.split_at((1..text.len()).rev().find(is_available).unwrap_or(1));
            let operands = [prefix, suffix].map(|part| Term::literal(Value::Text(part.into())));
            Some(vec![Term::op(Op::StrConcat, operands)])
        }
        _ => None,
    };
    rewrites.unwrap_or_default()
}

fn rewrite_integer(number: i64, available: &[i64]) -> Vec<Term> {
    let mut rewrites = Vec::new();
    let mut add_rewrite = |op: Op, left: i64, right: i64| {
        rewrites.push(Term::op(op, [left, right].map(Term::literal)));
        rewrites
            .extend(op.is_commutative().then(|| Term::op(op, [right, left].map(Term::literal))));
    };
    let reduces_magnitude = |constant: &i64| (number - constant).abs() < number.abs();
    let addends = || available.iter().copied().filter(reduces_magnitude);
    let nearest_below = addends().filter(|constant| constant.abs() < number.abs());
    let nearest_below = nearest_below.max_by_key(|constant| constant.abs());
    match nearest_below {
        Some(addend) if number / addend <= MAX_REPEATED_ADDENDS => {
            add_rewrite(Op::Add, number - addend, addend)
        }
        _ if number.abs() > 1 => {
            add_rewrite(Op::Add, number - number / 2, number / 2);
            add_rewrite(Op::Sub, number - number / 2, -(number / 2));
            if let Some(factor) = nearest_below.filter(|factor| number % factor != 0) {
                add_rewrite(Op::Add, number - number % factor, number % factor);
            }
        }
        _ => {}
    }
    let nearest_above = addends().filter(|constant| constant.abs() > number.abs());
    if let Some(minuend) = nearest_above.min_by_key(|constant| constant.abs()) {
        add_rewrite(Op::Sub, minuend, minuend - number);
    }
    let is_factor = |&factor: &i64| factor.abs() > 1 && factor != number && number % factor == 0;
    let mut factors: Vec<i64> = available.iter().copied().filter(is_factor).collect();
    factors.sort_by_key(|factor| -factor.abs());
    for &factor in factors.iter().take(if number == 0 { 0 } else { MAX_FACTORS }) {
        add_rewrite(Op::Mul, factor, number / factor);
    }
    rewrites
}

fn rewrite_word(word: u64, width: u32, available: &[u64]) -> Vec<Term> {
    let mask = u64::MAX >> (u64::BITS - width);
    let literal = |word: u64| Term::literal(Bits::new(word, width));
    let mut rewrites = Vec::new();
    let (complement, negation) = (!word & mask, word.wrapping_neg() & mask);
    if complement < word {
        rewrites.extend([
            Term::op(Op::BvNot, [literal(complement)]),
            Term::op(Op::BvNeg, [literal(negation)]),
            build_binary(Op::BvSub, &literal(0), &literal(negation)),
        ]);
    }
    // Clearing the trailing zeros leaves an odd word, from which the next step subtracts.
    let shift = u64::from(word.trailing_zeros());
    if word > 0 && shift > 0 {
        rewrites.push(build_binary(Op::BvShl, &literal(word >> shift), &literal(shift)));
        rewrites.push(build_binary(Op::BvAdd, &literal(word / 2), &literal(word / 2)));
    }
    let is_low_bits = |&low_bits: &u64| {
        (1..word).contains(&low_bits) && word & (u64::MAX >> low_bits.leading_zeros()) == low_bits
    };
    if let Some(low_bits) = available.iter().copied().filter(is_low_bits).max() {
        let join = |op: Op| build_binary(op, &literal(word - low_bits), &literal(low_bits));
        rewrites.extend([Op::BvOr, Op::BvAdd, Op::BvXor].map(join));
    }
    rewrites
}
