//! Expands the bit-vector operators that a grammar lacks into masks, shifts and subtractions. The
//! identities are exact, and too large for enumeration to find.

use super::Vocabulary;
use crate::guide::template::instantiate;
use crate::problem::{Function, Term};
use crate::theory::{Bits, Op};

/// The maximum width of an expanded division, whose size doubles with each bit.
const MAX_DIVISION_WIDTH: u32 = 8;
/// The maximum width of an expanded product.
const MAX_PRODUCT_WIDTH: u32 = 32;

/// Expands the conditionals, products and divisions of `body` that the grammar of `function` lacks;
/// `None` if there is none.
pub fn expand_bit_operators(function: &Function, body: &Term) -> Option<Term> {
    let (vocabulary, body) = (Vocabulary::new(function), body.expand_macros()?);
    let expanded = body.rewrite_subterms(|term| {
        let (op, width) = (term.as_op()?, term.sort().width().filter(|&width| width <= 64)?);
        (!vocabulary.has_operator(op, term.sort())).then_some(())?;
        expand_operator(op, term.operands(), width)
    });
    (expanded != body).then_some(expanded)
}

fn expand_operator(op: Op, operands: &[Term], width: u32) -> Option<Term> {
    let build_shift = |count: u32| Term::literal(Bits::new(count.into(), width));
    Some(match (op, operands) {
        (Op::Ite, [condition, then, otherwise]) => {
            let mask = spread_sign(&build_sign(condition, width)?, width);
            instantiate("(bvor (bvand a c) (bvand b (bvnot c)))", &[then, otherwise, &mask])
        }
        (Op::BvMul, [left, right]) if width <= MAX_PRODUCT_WIDTH => {
            let rows = (0..width).map(|bit| {
                let sign = instantiate("(bvshl a b)", &[right, &build_shift(width - 1 - bit)]);
                instantiate(
                    "(bvand (bvshl a b) c)",
                    &[left, &build_shift(bit), &spread_sign(&sign, width)],
                )
            });
            rows.reduce(|sum, row| Term::op(Op::BvAdd, [sum, row]))?
        }
        (Op::BvUdiv | Op::BvUrem, [dividend, divisor]) if width <= MAX_DIVISION_WIDTH => {
            let (mut remainder, mut quotient_bits) = (dividend.clone(), Vec::new());
            for bit in (0..width).rev() {
                let fits = match bit {
                    0 => build_sign(
                        &Term::op(Op::BvUle, [divisor.clone(), remainder.clone()]),
                        width,
                    )?,
                    // The shifted remainder's sign is clear, which simplifies the comparison.
                    _ => instantiate(
                        "(bvnot (bvor b (bvsub (bvlshr a c) b)))",
                        &[&remainder, divisor, &build_shift(bit)],
                    ),
                };
                let (mask, shift) = (spread_sign(&fits, width), build_shift(bit));
                quotient_bits.push(instantiate(
                    "(bvshl (bvlshr a b) c)",
                    &[&fits, &build_shift(width - 1), &shift],
                ));
                remainder = instantiate(
                    "(bvsub a (bvand (bvshl b c) d))",
                    &[&remainder, divisor, &shift, &mask],
                );
            }
            let quotient =
                quotient_bits.into_iter().reduce(|sum, bit| Term::op(Op::BvOr, [sum, bit]))?;
            if op == Op::BvUdiv { quotient } else { remainder }
        }
        _ => return None,
    })
}

/// Builds a term of `width` bits whose most significant bit is the truth value of `condition`.
fn build_sign(condition: &Term, width: u32) -> Option<Term> {
    let (op, operands) = (condition.as_op()?, condition.operands());
    if let Op::Not | Op::And | Op::Or = op {
        let signs = operands.iter().map(|operand| build_sign(operand, width));
        let bitwise = [(Op::Not, Op::BvNot), (Op::And, Op::BvAnd), (Op::Or, Op::BvOr)];
        let (_, bitwise) = bitwise.into_iter().find(|&(connective, _)| connective == op)?;
        return Term::try_op(bitwise, signs.collect::<Option<Vec<_>>>()?);
    }
    let [left, right] = operands else { return None };
    (left.sort().width() == Some(width)).then_some(())?;
    let template = match op {
        Op::Eq | Op::Distinct => "(bvor (bvsub a b) (bvsub b a))",
        Op::BvUlt | Op::BvUle | Op::BvUgt | Op::BvUge => {
            "(bvor (bvand (bvnot a) b) (bvand (bvor (bvnot a) b) (bvsub a b)))"
        }
        Op::BvSlt | Op::BvSle | Op::BvSgt | Op::BvSge => {
            "(bvor (bvand a (bvnot b)) (bvand (bvor a (bvnot b)) (bvsub a b)))"
        }
        _ => return None,
    };
    let is_mirrored = matches!(op, Op::BvUgt | Op::BvUle | Op::BvSgt | Op::BvSle);
    let sign = instantiate(template, &if is_mirrored { [right, left] } else { [left, right] });
    let is_negated = matches!(op, Op::Eq | Op::BvUle | Op::BvUge | Op::BvSle | Op::BvSge);
    Some(if is_negated { Term::op(Op::BvNot, [sign]) } else { sign })
}

/// Copies the most significant bit of `term` to every bit.
fn spread_sign(term: &Term, width: u32) -> Term {
    instantiate(
        "(bvneg (bvlshr a b))",
        &[term, &Term::literal(Bits::new((width - 1).into(), width))],
    )
}
