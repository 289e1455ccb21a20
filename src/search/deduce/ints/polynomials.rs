//! Satisfies an integer goal with a polynomial in the inputs, whose coefficients are solved for.

use itertools::Itertools;

use super::offset_terms::{OffsetTerm, OffsetTermSet};
use crate::problem::Derivation;
use crate::runtime::WorkBudget;
use crate::search::bank::Bank;
use crate::search::equations::{Equations, enumerate_monomials};
use crate::search::{ExampleSet, Goal};
use crate::theory::batch_eval::decode_small_int;
use crate::theory::{Int, Op};

const MAX_DEGREE: usize = 4;
const MAX_MONOMIALS: usize = 40;

/// The monomials that the grammar can express, simplest first.
pub(super) struct PolynomialBasis<'a> {
    pub offset_terms: &'a OffsetTermSet,
    pub inputs: Vec<&'a OffsetTerm>,
    monomials: Vec<Vec<usize>>,
}

impl<'a> PolynomialBasis<'a> {
    /// `None` if the grammar can neither multiply nor divide, which leaves only sums.
    pub fn new(offset_terms: &'a OffsetTermSet) -> Option<PolynomialBasis<'a>> {
        (offset_terms.has_scaling_rule(Op::Mul) || offset_terms.has_scaling_rule(Op::Div))
            .then_some(())?;
        let inputs =
            offset_terms.terms.iter().skip(1).take_while(|offset_term| offset_term.is_input());
        let inputs = inputs.unique_by(|input| &input.values).take(MAX_MONOMIALS).collect_vec();
        let degree = if offset_terms.mul.is_some() { MAX_DEGREE } else { 1 };
        let monomials = enumerate_monomials(inputs.len(), degree).take(MAX_MONOMIALS).collect();
        Some(PolynomialBasis { offset_terms, inputs, monomials })
    }

    /// Returns the polynomial that satisfies `goal`, if there are more rows than unknowns to
    /// validate it.
    pub fn solve(&self, bank: &Bank, goal: &Goal, budget: &mut WorkBudget) -> Option<Derivation> {
        let (rows, count) = (goal.care_set.count(), self.monomials.len());
        let (coefficients, satisfied_count) = self.fit_coefficients(
            goal,
            goal.care_set.iter(),
            count.min(rows.checked_sub(2)?),
            budget,
        )?;
        self.build_derivation(bank, &coefficients).filter(|_| satisfied_count == rows)
    }

    /// Returns the linear function that satisfies `goal` on `seed` and on the most rows of
    /// `uncovered_examples` nearest to it.
    pub fn fit_linear_branch(
        &self,
        bank: &Bank,
        goal: &Goal,
        seed: usize,
        uncovered_examples: &ExampleSet,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let distance = |&row: &usize| {
            let distances =
                self.inputs.iter().map(|input| input.values[row].abs_diff(input.values[seed]));
            distances.fold(0, u64::saturating_add)
        };
        let nearest = [seed]
            .into_iter()
            .chain(uncovered_examples.iter().filter(|&row| row != seed).sorted_by_key(distance));
        self.build_derivation(
            bank,
            &self.fit_coefficients(goal, nearest, self.inputs.len(), budget)?.0,
        )
    }

    /// Returns integer coefficients for the first `count` monomials and the constant that satisfy
    /// the longest possible prefix of `rows`, and the length of that prefix.
    fn fit_coefficients(
        &self,
        goal: &Goal,
        mut rows: impl Iterator<Item = usize>,
        count: usize,
        budget: &mut WorkBudget,
    ) -> Option<(Vec<i64>, usize)> {
        let point = |row: usize| self.evaluate_monomials(goal, row, count);
        let mut equations = Equations::from_point(&point(rows.next()?)?);
        let mut best = None;
        for (point, satisfied_count) in rows.map_while(point).zip(2..) {
            budget.charge_work(200 + 40 * count * count);
            equations.add_point(&point);
            let Some(equation) =
                equations.last_column_equation().filter(|_| !budget.context().stop.is_raised())
            else {
                break;
            };
            best = solve_for_last_column(equation)
                .map(|coefficients| (coefficients, satisfied_count))
                .or(best);
        }
        best
    }

    /// How many monomials there are up to each degree.
    pub fn counts_by_degree(&self) -> impl Iterator<Item = usize> {
        (1..=MAX_DEGREE)
            .map(|degree| self.monomials.partition_point(|factors| factors.len() <= degree))
            .dedup()
    }

    /// Returns the values on `row` of the first `count` monomials, followed by the expected output.
    pub fn evaluate_monomials(&self, goal: &Goal, row: usize, count: usize) -> Option<Vec<i64>> {
        let value = |factors: &Vec<usize>| {
            factors.iter().try_fold(1, |product: i64, &index| {
                product.checked_mul(self.inputs[index].values[row])
            })
        };
        self.monomials[..count]
            .iter()
            .map(value)
            .chain([decode_small_int(goal.expected[row])])
            .collect()
    }

    /// The term with these coefficients for the first monomials, the last being the constant.
    pub fn build_derivation(&self, bank: &Bank, coefficients: &[i64]) -> Option<Derivation> {
        let (offset_terms, (&constant, factors)) = (self.offset_terms, coefficients.split_last()?);
        let product = |factors: &Vec<usize>| {
            let mut terms = factors
                .iter()
                .map(|&index| offset_terms.build_derivation(bank, self.inputs[index]));
            terms.next()?.and_then(|first| {
                terms.try_fold(first, |product, next| {
                    Some(bank.grammar().apply_rule(offset_terms.mul?, [product, next?]))
                })
            })
        };
        let summands = self.monomials.iter().zip(factors).filter(|(_, factor)| **factor != 0);
        let mut sum = None;
        for (monomial, &factor) in summands.sorted_by_key(|(_, factor)| **factor < 0) {
            let subtracts = factor < 0 && sum.is_some() && offset_terms.sub.is_some();
            let term = offset_terms.scale_term(
                bank,
                product(monomial)?,
                if subtracts { -factor } else { factor },
            )?;
            let rule = if subtracts { offset_terms.sub } else { offset_terms.add };
            sum = Some(match sum {
                Some(sum) => bank.grammar().apply_rule(rule?, [sum, term]),
                None => term,
            });
        }
        offset_terms.add_offset(bank, sum, constant)
    }
}

/// Solves `equation` for its last column. Returns the other coefficients and the constant, if they
/// are integers.
fn solve_for_last_column(equation: &[Int]) -> Option<Vec<i64>> {
    let [others @ .., pivot, constant] = equation else { return None };
    let sign = pivot.to_i64().filter(|pivot| pivot.unsigned_abs() == 1)?;
    others
        .iter()
        .chain([constant])
        .map(|number| Some(-sign * decode_small_int(number.to_i64()? as u64)?))
        .collect()
}
