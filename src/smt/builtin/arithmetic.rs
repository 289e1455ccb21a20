//! Encodes integer and real terms as linear sums, and their comparisons as bounds.

use foldhash::HashMap;
use itertools::Itertools;

use super::Solver;
use super::circuit::{Bit, Relation};
use super::linear_sum::{Coefficients, LinearSum, compute_primitive_scale};
use crate::problem::{Term, ensure_stack};
use crate::theory::{Op, Rational, RealOp, Sort, Value};

/// A comparison is distributed over the branches of one conditional up to this many cases, and over
/// those of several up to the second number. Otherwise a conditional becomes a variable.
const MAX_CASES_OF_ONE: u32 = 256;
const MAX_CASES_OF_SEVERAL: u32 = 16;
/// A product is expanded only up to this many monomials.
const MAX_MONOMIALS: usize = 64;

#[derive(Clone)]
struct Conditional {
    condition: Bit,
    branches: [LinearSum; 2],
    case_count: u32,
    is_defined: bool,
}

#[derive(Default)]
pub struct ArithmeticCache {
    pub sums: HashMap<Term, LinearSum>,
    comparisons: HashMap<(LinearSum, Relation), Bit>,
    slack_variables: HashMap<Coefficients, usize>,
    conditionals: HashMap<usize, Conditional>,
    quotients: HashMap<(LinearSum, Rational), usize>,
    monomials: HashMap<Vec<usize>, usize>,
    factors: HashMap<usize, Vec<usize>>,
}

impl Solver {
    /// Encodes a term of sort `Int` or `Real`.
    pub(super) fn encode_number(&mut self, term: &Term) -> LinearSum {
        if let Some(sum) = self.arithmetic.sums.get(term) {
            return sum.clone();
        }
        let sum = ensure_stack(|| self.encode_arithmetic_operator(term)).unwrap_or_else(|| {
            self.record_leaf(term);
            self.create_variable(term.sort() == Sort::Int)
        });
        self.arithmetic.sums.insert(term.clone(), sum.clone());
        sum
    }

    fn encode_arithmetic_operator(&mut self, term: &Term) -> Option<LinearSum> {
        match term.as_literal() {
            Some(Value::Int(int)) => return Some(LinearSum::from_constant(int.clone())),
            Some(value) => return value.as_real().cloned().map(LinearSum::from_constant),
            None => {}
        }
        Some(match (term.as_op()?, term.operands()) {
            (op @ (Op::Add | Op::Sub), [first, rest @ ..]) => {
                let sign = Rational::from(if op == Op::Add { 1 } else { -1 });
                let first = self.encode_number(first);
                rest.iter()
                    .fold(first, |sum, next| sum.add_scaled(&sign, &self.encode_number(next)))
            }
            (Op::Mul, factors) => {
                factors.iter().try_fold(LinearSum::from_constant(1), |product, next| {
                    let next = self.encode_number(next);
                    self.multiply_sums(&product, &next)
                })?
            }
            (Op::Neg, [operand]) => self.encode_number(operand).to_scaled(&(-1).into()),
            (Op::Abs, [operand]) => {
                let sum = self.encode_number(operand);
                let is_nonpositive = self.build_comparison(sum.clone(), Relation::AtMost);
                self.build_conditional(is_nonpositive, [sum.to_scaled(&(-1).into()), sum])
            }
            (Op::Ite, [condition, then, otherwise]) => {
                let condition = self.encode_formula(condition);
                let branches = [then, otherwise].map(|branch| self.encode_number(branch));
                self.build_conditional(condition, branches)
            }
            (op @ (Op::Div | Op::Mod), [dividend, divisor]) => {
                let divisor = self.encode_divisor(divisor)?;
                let dividend = self.encode_number(dividend);
                let quotient = self.build_floor_quotient(&dividend, &divisor.abs());
                match op {
                    Op::Mod => dividend.add_scaled(&divisor.abs().negate(), &quotient),
                    _ => quotient.to_scaled(&divisor.abs().checked_div(&divisor)?),
                }
            }
            (Op::Real(RealOp::Div), [dividend, divisor]) => {
                let inverse = Rational::from(1).checked_div(&self.encode_divisor(divisor)?)?;
                self.encode_number(dividend).to_scaled(&inverse)
            }
            (Op::Real(RealOp::ToReal), [operand]) => self.encode_number(operand),
            (Op::Real(RealOp::ToInt), [operand]) => {
                let sum = self.encode_number(operand);
                self.build_floor_quotient(&sum, &1.into())
            }
            _ => return None,
        })
    }

    /// Returns the value of `divisor` if it is a nonzero constant.
    fn encode_divisor(&mut self, divisor: &Term) -> Option<Rational> {
        self.encode_number(divisor).as_constant().filter(|value| !value.is_zero()).cloned()
    }

    pub(super) fn create_variable(&mut self, is_integer: bool) -> LinearSum {
        LinearSum::from_variable(self.search.simplex_mut().add_variable(is_integer, None))
    }

    fn has_integer_variables(&self, coefficients: &Coefficients) -> bool {
        coefficients.iter().all(|(index, _)| self.search.simplex().variables[*index].is_integer)
    }

    /// Expands the product into monomials. Each nonlinear one is an unconstrained variable.
    fn multiply_sums(&mut self, left: &LinearSum, right: &LinearSum) -> Option<LinearSum> {
        (left.coefficients.len() * right.coefficients.len() <= MAX_MONOMIALS).then_some(())?;
        let mut product = right
            .to_scaled(&left.constant)
            .add_scaled(&right.constant, left)
            .add_constant(&left.constant.multiply(&right.constant).negate());
        for (first, second) in left.coefficients.iter().cartesian_product(&right.coefficients) {
            self.is_exact = false;
            let ArithmeticCache { monomials, factors, .. } = &mut self.arithmetic;
            let get_factors = |index| factors.get(&index).cloned().unwrap_or_else(|| vec![index]);
            let monomial =
                [first.0, second.0].into_iter().flat_map(get_factors).sorted().collect_vec();
            (monomial.len() <= MAX_MONOMIALS).then_some(())?;
            let simplex = self.search.simplex_mut();
            let is_integer = monomial.iter().all(|&index| simplex.variables[index].is_integer);
            let index = *monomials
                .entry(monomial.clone())
                .or_insert_with(|| simplex.add_variable(is_integer, None));
            factors.insert(index, monomial);
            product =
                product.add_scaled(&first.1.multiply(&second.1), &LinearSum::from_variable(index));
        }
        Some(product)
    }

    /// Adds the tangent planes at the last model for each product of two variables to which it
    /// assigns a wrong value, and returns whether there is one.
    pub(super) fn linearize_products(&mut self) -> bool {
        let values = &self.values;
        let is_wrong = |&(product, [left, right]): &(usize, [usize; 2])| {
            values[product] != values[left].multiply(&values[right])
        };
        let products = self
            .arithmetic
            .factors
            .iter()
            .filter_map(|(&product, factors)| Some((product, *factors.as_array()?)));
        let wrong_products = products.filter(is_wrong).sorted().collect_vec();
        for &(product, factors) in &wrong_products {
            let [left_value, right_value] = factors.map(|index| self.values[index].clone());
            let offsets = factors.map(|index| {
                LinearSum::from_variable(index).add_constant(&self.values[index].negate())
            });
            // This equals the product of the two offsets, whose signs determine its sign.
            let excess = LinearSum::from_variable(product)
                .add_scaled(&right_value.negate(), &offsets[0])
                .add_scaled(&left_value.negate(), &offsets[1])
                .add_constant(&left_value.multiply(&right_value).negate());
            let signs = [Relation::AtMost, Relation::AtLeast];
            for (left_sign, right_sign) in signs.into_iter().cartesian_product(signs) {
                let clause = [
                    !self.build_defined_atom(offsets[0].clone(), left_sign),
                    !self.build_defined_atom(offsets[1].clone(), right_sign),
                    self.build_defined_atom(
                        excess.clone(),
                        signs[usize::from(left_sign == right_sign)],
                    ),
                ];
                self.add_clause(clause);
            }
        }
        !wrong_products.is_empty()
    }

    /// Builds the floor of `dividend / divisor` for a positive `divisor`.
    pub(super) fn build_floor_quotient(
        &mut self,
        dividend: &LinearSum,
        divisor: &Rational,
    ) -> LinearSum {
        let key = (dividend.clone(), divisor.clone());
        if let Some(&index) = self.arithmetic.quotients.get(&key) {
            return LinearSum::from_variable(index);
        }
        let quotient = self.create_variable(true);
        self.arithmetic.quotients.insert(key, quotient.coefficients[0].0);
        let remainder = dividend.clone().add_scaled(&divisor.negate(), &quotient);
        let is_nonnegative = self.build_comparison(remainder.clone(), Relation::AtLeast);
        let is_too_large =
            self.build_comparison(remainder.add_constant(&divisor.negate()), Relation::AtLeast);
        self.add_clause([is_nonnegative]);
        self.add_clause([!is_too_large]);
        quotient
    }

    /// Builds the sum that equals `branches[0]` if `condition` holds and else `branches[1]`.
    pub(super) fn build_conditional(
        &mut self,
        condition: Bit,
        branches: [LinearSum; 2],
    ) -> LinearSum {
        if condition == Bit::TRUE || condition == Bit::FALSE || branches[0] == branches[1] {
            return branches[usize::from(condition == Bit::FALSE)].clone();
        }
        let is_integer = branches.iter().all(|branch| {
            branch.constant.is_integer()
                && branch.coefficients.iter().all(|(_, factor)| factor.is_integer())
                && self.has_integer_variables(&branch.coefficients)
        });
        let case_count =
            self.count_cases(&branches[0]).saturating_add(self.count_cases(&branches[1]));
        let variable = self.create_variable(is_integer);
        let conditional = Conditional { condition, branches, case_count, is_defined: false };
        self.arithmetic.conditionals.insert(variable.coefficients[0].0, conditional);
        variable
    }

    fn count_cases(&self, sum: &LinearSum) -> u32 {
        let conditionals = sum
            .coefficients
            .iter()
            .filter_map(|(index, _)| self.arithmetic.conditionals.get(index));
        conditionals.fold(1, |count: u32, conditional| count.saturating_mul(conditional.case_count))
    }

    /// Builds the bit for `relation` between `sum` and zero.
    pub(super) fn build_comparison(&mut self, sum: LinearSum, relation: Relation) -> Bit {
        let conditionals = &self.arithmetic.conditionals;
        let positions = sum
            .coefficients
            .iter()
            .positions(|(index, _)| conditionals.contains_key(index))
            .collect_vec();
        let Some(&position) = positions.last() else {
            return self.build_linear_atom(sum, relation);
        };
        let key = (sum.clone(), relation);
        if let Some(&bit) = self.arithmetic.comparisons.get(&key) {
            return bit;
        }
        let max_cases = if positions.len() == 1 { MAX_CASES_OF_ONE } else { MAX_CASES_OF_SEVERAL };
        let bit = if self.count_cases(&sum) <= max_cases {
            let mut rest = sum;
            let (index, factor) = rest.coefficients.remove(position);
            let Conditional { condition, branches, .. } = conditionals[&index].clone();
            let [then, otherwise] = branches.map(|branch| {
                ensure_stack(|| {
                    self.build_comparison(rest.clone().add_scaled(&factor, &branch), relation)
                })
            });
            self.search.circuit.build_ite(condition, then, otherwise)
        } else {
            self.build_defined_atom(sum, relation)
        };
        self.arithmetic.comparisons.insert(key, bit);
        bit
    }

    /// Builds a comparison in which conditionals are variables, and asserts their definitions.
    fn build_defined_atom(&mut self, sum: LinearSum, relation: Relation) -> Bit {
        for (index, _) in &sum.coefficients {
            let conditional = self.arithmetic.conditionals.get_mut(index);
            let Some(conditional) = conditional.filter(|conditional| !conditional.is_defined)
            else {
                continue;
            };
            conditional.is_defined = true;
            let Conditional { condition, branches, .. } = conditional.clone();
            for (other_case, branch) in [!condition, condition].into_iter().zip(branches) {
                let difference = LinearSum::from_variable(*index).subtract(&branch);
                let is_equal =
                    ensure_stack(|| self.build_defined_atom(difference, Relation::Equal));
                self.add_clause([other_case, is_equal]);
            }
        }
        self.build_linear_atom(sum, relation)
    }

    /// Builds the bound for `relation` between `sum` and zero. Proportional sums share a variable.
    pub(super) fn build_linear_atom(&mut self, sum: LinearSum, relation: Relation) -> Bit {
        let Some((_, first)) = sum.coefficients.first() else {
            let satisfied =
                if sum.constant.is_negative() { Relation::AtMost } else { Relation::AtLeast };
            return Bit::from_bool(sum.constant.is_zero() || relation == satisfied);
        };
        let scale = compute_primitive_scale(sum.coefficients.iter().map(|(_, factor)| factor));
        let (scale, relation) = match relation {
            _ if !first.is_negative() => (scale, relation),
            Relation::AtMost => (scale.negate(), Relation::AtLeast),
            Relation::AtLeast => (scale.negate(), Relation::AtMost),
            Relation::Equal => (scale.negate(), relation),
        };
        let LinearSum { coefficients, constant } =
            if scale == 1.into() { sum } else { sum.to_scaled(&scale) };
        let is_integer = self.has_integer_variables(&coefficients);
        let index = match coefficients[..] {
            [(index, _)] => index,
            _ => *self.arithmetic.slack_variables.entry(coefficients).or_insert_with_key(
                |definition| {
                    self.search.simplex_mut().add_variable(is_integer, Some(definition.clone()))
                },
            ),
        };
        self.search.build_bound(index, relation, constant.negate())
    }
}
