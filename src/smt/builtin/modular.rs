//! Encodes linear bit-vector terms as integers. Wrap-around is a case split, so that sums are
//! decided by simplex and not by reasoning about adders.

use num_bigint::BigInt;

use super::Solver;
use super::circuit::{Bit, Relation};
use super::linear_sum::LinearSum;
use super::simplex::{Bound, DeltaRational, Side};
use crate::problem::{Term, ensure_stack};
use crate::theory::{Bits, Int, Op, Rational};

/// A sum that can wrap around more often than this gets an integer quotient and no case split.
const MAX_WRAP_CASES: i64 = 12;

/// Whether `term` is not a bit-vector operation, or is one that this encoding supports.
pub fn is_linear_operation(term: &Term) -> bool {
    let operands = term.operands();
    let is_constant = |operand: &Term| !operand.contains_variable() && !operand.contains_function();
    let has_words = operands.iter().any(|operand| operand.sort().width().is_some());
    match term.as_op().filter(|_| has_words) {
        None | Some(Op::BvAdd | Op::BvSub | Op::BvNeg | Op::BvNot) => true,
        Some(Op::Ite | Op::Eq | Op::Distinct) => true,
        Some(Op::BvMul) => operands.iter().filter(|operand| !is_constant(operand)).count() <= 1,
        Some(Op::BvUrem | Op::BvUdiv) => operands[1].as_literal().is_some(),
        Some(op) => super::decode_order(op).is_some(),
    }
}

fn compute_modulus(width: u32) -> Rational {
    Int::from(BigInt::from(1) << width).into()
}

fn divide_down(dividend: &Rational, divisor: &Rational) -> Int {
    dividend.checked_div(divisor).expect("a modulus is positive").floor()
}

/// Replaces each number in `sum` by the congruent one that is nearest to zero.
fn normalize_sum(mut sum: LinearSum, modulus: &Rational) -> LinearSum {
    let half = Rational::from(divide_down(modulus, &2.into()));
    for number in sum.coefficients.iter_mut().map(|(_, factor)| factor).chain([&mut sum.constant]) {
        if number.abs() > half {
            let quotient = divide_down(&number.add(&half), modulus);
            *number = number.subtract(&modulus.multiply(&quotient.into()));
        }
    }
    sum.coefficients.retain(|(_, factor)| !factor.is_zero());
    sum
}

/// Returns the least and greatest floor of `sum / modulus`, with each variable in `0..modulus`;
/// `None` if they are too far apart for a case split.
fn compute_quotient_range(sum: &LinearSum, modulus: &Rational) -> Option<(i64, i64)> {
    let max_value = modulus.subtract(&1.into());
    let mut extremes = [sum.constant.clone(), sum.constant.clone()];
    for (_, factor) in &sum.coefficients {
        let extreme = &mut extremes[usize::from(!factor.is_negative())];
        *extreme = extreme.add(&factor.multiply(&max_value));
    }
    let [low, high] = extremes.map(|extreme| divide_down(&extreme, modulus).to_i64());
    low.zip(high).filter(|(low, high)| high.saturating_sub(*low) < MAX_WRAP_CASES)
}

impl Solver {
    /// Returns a sum that is congruent to `term` modulo 2^width. Its variables are in `0..2^width`.
    fn encode_residue(&mut self, term: &Term, modulus: &Rational) -> LinearSum {
        if let Some(sum) = self.arithmetic.sums.get(term) {
            return sum.clone();
        }
        let sum =
            ensure_stack(|| self.encode_modular_operator(term, modulus)).unwrap_or_else(|| {
                self.record_leaf(term);
                self.create_word_variable(modulus)
            });
        let sum = normalize_sum(sum, modulus);
        self.arithmetic.sums.insert(term.clone(), sum.clone());
        sum
    }

    fn create_word_variable(&mut self, modulus: &Rational) -> LinearSum {
        let variable = self.create_variable(true);
        for (side, limit) in [(Side::Lower, 0.into()), (Side::Upper, modulus.subtract(&1.into()))] {
            let bound = Bound { value: DeltaRational::new(limit, 0), reason: None };
            let simplex = self.search.simplex_mut();
            simplex.variables[variable.coefficients[0].0].bounds[side as usize] = Some(bound);
        }
        variable
    }

    fn encode_modular_operator(&mut self, term: &Term, modulus: &Rational) -> Option<LinearSum> {
        let to_number = |bits: &Bits| Rational::from(Int::from(BigInt::from(bits.to_big())));
        if let Some(value) = term.as_literal() {
            return Some(LinearSum::from_constant(to_number(value.as_bits()?)));
        }
        Some(match (term.as_op()?, term.operands()) {
            (op @ (Op::BvAdd | Op::BvSub), [first, rest @ ..]) => {
                let sign = Rational::from(if op == Op::BvAdd { 1 } else { -1 });
                let first = self.encode_residue(first, modulus);
                rest.iter().fold(first, |sum, next| {
                    sum.add_scaled(&sign, &self.encode_residue(next, modulus))
                })
            }
            (op @ (Op::BvNeg | Op::BvNot), [operand]) => {
                LinearSum::from_constant(-i64::from(op == Op::BvNot))
                    .subtract(&self.encode_residue(operand, modulus))
            }
            (Op::BvMul, [left, right]) => {
                let [left, right] =
                    [left, right].map(|factor| self.encode_residue(factor, modulus));
                match left.as_constant() {
                    Some(factor) => right.to_scaled(factor),
                    None => left.to_scaled(right.as_constant()?),
                }
            }
            (op @ (Op::BvUrem | Op::BvUdiv), [dividend, divisor]) => {
                let divisor = to_number(divisor.as_literal()?.as_bits()?);
                let dividend = self.encode_unsigned(dividend, &0.into(), modulus);
                let quotient = match divisor.is_zero() {
                    true => LinearSum::from_constant(-1),
                    false => self.build_floor_quotient(&dividend, &divisor),
                };
                match op {
                    Op::BvUdiv => quotient,
                    _ => {
                        // A variable of its own keeps the remainder's range from being overestimated.
                        let remainder = self.create_word_variable(modulus);
                        let difference =
                            dividend.add_scaled(&divisor.negate(), &quotient).subtract(&remainder);
                        let is_defined = self.build_comparison(difference, Relation::Equal);
                        self.add_clause([is_defined]);
                        remainder
                    }
                }
            }
            (Op::Ite, [condition, then, otherwise]) => {
                let condition = self.encode_formula(condition);
                let branches = [then, otherwise]
                    .map(|branch| self.encode_unsigned(branch, &0.into(), modulus));
                self.build_conditional(condition, branches)
            }
            _ => return None,
        })
    }

    /// Returns the unsigned value of `term + offset`.
    fn encode_unsigned(&mut self, term: &Term, offset: &Rational, modulus: &Rational) -> LinearSum {
        let sum = self.encode_residue(term, modulus).add_constant(offset);
        self.reduce_sum(sum, modulus)
    }

    fn reduce_sum(&mut self, sum: LinearSum, modulus: &Rational) -> LinearSum {
        let Some((low, high)) = compute_quotient_range(&sum, modulus) else {
            let quotient = self.build_floor_quotient(&sum, modulus);
            return sum.add_scaled(&modulus.negate(), &quotient);
        };
        let shift =
            |quotient: i64| sum.clone().add_constant(&modulus.multiply(&(-quotient).into()));
        (low + 1..=high).fold(shift(low), |below, quotient| {
            let is_reached = self.build_comparison(shift(quotient), Relation::AtLeast);
            self.build_conditional(is_reached, [shift(quotient), below])
        })
    }

    pub(super) fn encode_modular_equation(&mut self, operands: [&Term; 2], width: u32) -> Bit {
        let modulus = compute_modulus(width);
        let [left, right] = operands.map(|operand| self.encode_residue(operand, &modulus));
        let difference = normalize_sum(left.subtract(&right), &modulus);
        let Some((low, high)) = compute_quotient_range(&difference, &modulus) else {
            let remainder = self.reduce_sum(difference, &modulus);
            return self.build_comparison(remainder, Relation::Equal);
        };
        // The range is rounded down, so its least multiple of `modulus` is usually out of reach.
        let minimum = difference
            .coefficients
            .iter()
            .filter(|(_, factor)| factor.is_negative())
            .fold(difference.constant.clone(), |minimum, (_, factor)| {
                minimum.add(&factor.multiply(&modulus.subtract(&1.into())))
            });
        let cases: Vec<Bit> = (low..=high)
            .map(|quotient| modulus.multiply(&quotient.into()))
            .filter(|multiple| *multiple >= minimum)
            .map(|multiple| {
                self.build_comparison(
                    difference.clone().add_constant(&multiple.negate()),
                    Relation::Equal,
                )
            })
            .collect();
        self.search.circuit.build_or(cases)
    }

    /// Builds the bit for `operands[0] < operands[1]`.
    pub(super) fn encode_modular_less(
        &mut self,
        operands: [&Term; 2],
        width: u32,
        is_signed: bool,
    ) -> Bit {
        let modulus = compute_modulus(width);
        let offset = if is_signed { compute_modulus(width - 1) } else { 0.into() };
        let [left, right] =
            operands.map(|operand| self.encode_unsigned(operand, &offset, &modulus));
        !self.build_comparison(left.subtract(&right), Relation::AtLeast)
    }
}
