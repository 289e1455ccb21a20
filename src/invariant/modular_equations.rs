//! The linear equations modulo 2^width that hold on a growing set of bit-vector tuples.

use itertools::Itertools;

use crate::problem::Term;
use crate::theory::{Bits, Op};

/// An equation is scaled by odd factors up to this to make its coefficients small.
const MAX_SCALE: u64 = 31;
/// An equation whose coefficients stay above this only fits the observed states by accident.
const MAX_COEFFICIENT: u64 = 1 << 10;

/// A coefficient for each column and then a constant, which sum to zero modulo 2^`bit_count`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ModularEquation {
    numbers: Vec<i64>,
    bit_count: u32,
}

/// Generators of the equations that hold on the points so far.
#[derive(Clone)]
pub struct ModularEquations(Vec<ModularEquation>);

/// Returns the number nearest to zero that is congruent to `number` modulo 2^`bit_count`.
fn reduce_number(number: i64, bit_count: u32) -> i64 {
    number << (64 - bit_count) >> (64 - bit_count)
}

/// Returns the inverse of `odd` modulo 2^64, by Newton's iteration.
fn invert_odd(odd: i64) -> i64 {
    (0..5).fold(odd, |inverse: i64, _| {
        inverse.wrapping_mul(2_i64.wrapping_sub(odd.wrapping_mul(inverse)))
    })
}

impl ModularEquation {
    fn compute_residual(&self, point: &[i64]) -> i64 {
        let products = self.numbers.iter().zip(point.iter().chain([&1]));
        let sum = products
            .fold(0, |sum: i64, (factor, value)| sum.wrapping_add(factor.wrapping_mul(*value)));
        reduce_number(sum, self.bit_count)
    }

    pub fn holds_on(&self, point: &[i64]) -> bool {
        self.compute_residual(point) == 0
    }

    fn coefficients(&self) -> &[i64] {
        &self.numbers[..self.numbers.len() - 1]
    }

    /// Estimates the size of the equation as a term, relative to one between two columns.
    pub fn estimate_cost(&self, width: u32) -> u32 {
        let costs = self.coefficients().iter().map(|factor| factor.unsigned_abs().min(2) as u32);
        costs.sum::<u32>() / 2 + if self.bit_count < width { 6 } else { 0 }
    }

    /// Returns the equivalent equation with the smallest coefficients; `None` if they are large.
    fn to_normalized(&self) -> Option<ModularEquation> {
        let inverse = invert_odd(*self.coefficients().iter().find(|&&factor| factor & 1 == 1)?);
        let scale = |number: i64, factor: u64| {
            reduce_number(number.wrapping_mul(inverse).wrapping_mul(factor as i64), self.bit_count)
        };
        let compute_norm = |factor| {
            self.coefficients().iter().map(|&number| scale(number, factor).unsigned_abs()).max()
        };
        let factor = (1..=MAX_SCALE).step_by(2).min_by_key(|&factor| compute_norm(factor))?;
        let numbers = self.numbers.iter().map(|&number| scale(number, factor)).collect();
        (compute_norm(factor)? <= MAX_COEFFICIENT).then_some(ModularEquation { numbers, ..*self })
    }

    /// Builds the equation over `columns`, which are bit-vectors of `width` bits.
    pub fn build_term(&self, columns: &[Term], width: u32) -> Term {
        let literal = |number: i64| Term::literal(Bits::new(number as u64, width));
        let list_summands = |sign: i64| {
            let multiples = columns
                .iter()
                .zip(self.coefficients())
                .filter(|(_, factor)| factor.signum() == sign);
            let build_multiple = |(column, factor): (&Term, &i64)| match factor.abs() {
                1 => column.clone(),
                factor => Term::op(Op::BvMul, [literal(factor), column.clone()]),
            };
            multiples.map(build_multiple).collect_vec()
        };
        let add = |summands: Vec<Term>| {
            summands
                .into_iter()
                .reduce(|sum, next| Term::op(Op::BvAdd, [sum, next]))
                .unwrap_or_else(|| literal(0))
        };
        let (left, mut right) = (list_summands(1), list_summands(-1));
        let constant = self.numbers[self.numbers.len() - 1].wrapping_neg();
        if self.bit_count < width {
            let difference =
                right.into_iter().fold(add(left), |rest, next| Term::op(Op::BvSub, [rest, next]));
            let modulus = 1_i64 << self.bit_count;
            let remainder = Term::op(Op::BvUrem, [difference, literal(modulus)]);
            return Term::op(Op::Eq, [remainder, literal(constant & modulus.wrapping_sub(1))]);
        }
        right.extend((constant != 0).then(|| literal(constant)));
        Term::op(Op::Eq, [add(left), add(right)])
    }
}

impl ModularEquations {
    /// The equations that hold on `point` alone, whose values have `width` bits.
    pub fn from_point(point: &[i64], width: u32) -> ModularEquations {
        let fix_column = |(fixed_column, value): (usize, &i64)| {
            let coefficients = (0..point.len()).map(|column| i64::from(column == fixed_column));
            ModularEquation {
                numbers: coefficients.chain([value.wrapping_neg()]).collect(),
                bit_count: width,
            }
        };
        ModularEquations(point.iter().enumerate().map(fix_column).collect())
    }

    /// Restricts the equations to those that also hold on `point`. Among the violated ones of each
    /// modulus, the one whose residual has the fewest factors of two eliminates the others'
    /// residuals, and is then kept modulo that power of two.
    pub fn add_point(&mut self, point: &[i64]) {
        while let Some((pivot_index, residual)) =
            (self.0.iter().map(|equation| equation.compute_residual(point)))
                .enumerate()
                .filter(|&(_, residual)| residual != 0)
                .min_by_key(|&(index, residual)| {
                    (std::cmp::Reverse(self.0[index].bit_count), residual.trailing_zeros())
                })
        {
            let (pivot, twos) = (self.0.remove(pivot_index), residual.trailing_zeros());
            let inverse = invert_odd(residual >> twos);
            for equation in
                self.0.iter_mut().filter(|equation| equation.bit_count == pivot.bit_count)
            {
                let factor = (equation.compute_residual(point) >> twos).wrapping_mul(inverse);
                for (number, pivot_number) in equation.numbers.iter_mut().zip(&pivot.numbers) {
                    *number = number.wrapping_sub(factor.wrapping_mul(*pivot_number));
                }
            }
            self.0.extend((twos > 0).then_some(ModularEquation { bit_count: twos, ..pivot }));
        }
    }

    /// Iterates over the equations with small coefficients that do not hold on `point`.
    pub fn iter_violated(&self, point: &[i64]) -> impl Iterator<Item = ModularEquation> {
        self.0
            .iter()
            .filter(|equation| !equation.holds_on(point))
            .filter_map(ModularEquation::to_normalized)
    }
}
