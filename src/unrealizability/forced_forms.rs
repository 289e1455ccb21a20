//! Finds the linear forms that a specification forces a function to equal on unbounded regions.
//!
//! Far along a generic direction, each linear comparison has the sign of its slope, so the
//! specification reduces to a condition on the function's value. If only one linear form satisfies
//! it, the function equals that form on a whole cone, which finitely many hyperplanes cannot cover.

use std::cmp::Ordering;

use itertools::Itertools;
use num_integer::Integer;

use crate::problem::{Head, Node, Term, ensure_stack};
use crate::rewrite::linear::LinearForm;
use crate::theory::{Op, Sort};

/// The maximum magnitude of a coefficient or a constant, so that slopes fit an `i128`.
const MAX_COEFFICIENT: i64 = 1 << 24;
/// The maximum number of distinct comparisons.
const MAX_COMPARISON_COUNT: usize = 400;
/// The maximum number of integer `ite`s that are lifted out of comparisons.
const MAX_LIFT_COUNT: usize = 400;

/// A coefficient for each declared variable, then a constant.
pub type Form = Vec<i64>;

/// The sum of the products of the coefficients of `form` with `direction`.
pub fn compute_slope(form: &[i64], direction: &[i128]) -> i128 {
    form.iter().zip(direction).map(|(&coefficient, step)| i128::from(coefficient) * step).sum()
}

/// A three-valued formula over the signs of comparisons.
enum Formula {
    Constant(Option<bool>),
    /// The comparison with this index is zero, or else at most zero.
    Comparison {
        index: usize,
        is_equation: bool,
    },
    Not(Box<Formula>),
    /// A conjunction if the flag is false, and otherwise a disjunction.
    Connective(bool, Vec<Formula>),
    Conditional(Box<[Formula; 3]>),
}

impl Formula {
    fn evaluate(&self, get_sign: &impl Fn(usize) -> Option<Ordering>) -> Option<bool> {
        let evaluate = |operand: &Formula| ensure_stack(|| operand.evaluate(get_sign));
        match self {
            Formula::Constant(truth) => *truth,
            Formula::Comparison { index, is_equation } => {
                get_sign(*index).map(if *is_equation { Ordering::is_eq } else { Ordering::is_le })
            }
            Formula::Not(operand) => evaluate(operand).map(|truth| !truth),
            Formula::Connective(decisive, operands) => {
                let mut result = Some(!decisive);
                for truth in operands.iter().map(evaluate) {
                    if truth == Some(*decisive) {
                        return truth;
                    }
                    result = truth.and(result);
                }
                result
            }
            Formula::Conditional(parts) => match evaluate(&parts[0]) {
                Some(truth) => evaluate(&parts[if truth { 1 } else { 2 }]),
                None => evaluate(&parts[1]).filter(|&truth| evaluate(&parts[2]) == Some(truth)),
            },
        }
    }
}

/// The points at which the primitive `normal`, whose first non-zero coefficient is positive, has
/// the value `level`.
#[derive(Clone, Copy)]
pub struct Hyperplane<'a> {
    pub normal: &'a [i64],
    pub level: i64,
}

/// A specification, as far as it is linear in the variables and in one call.
pub struct LinearSpecification {
    /// The declared variable that is each argument of the call.
    pub argument_variables: Vec<usize>,
    pub variable_count: usize,
    /// With the flag, the call minus the form; without it, the form.
    comparisons: Vec<(bool, Form)>,
    formula: Formula,
    lift_count: usize,
}

impl LinearSpecification {
    /// Abstracts `formula` around the first call of `function` on distinct integer variables.
    pub fn new(
        formula: &Term,
        function: usize,
        variable_count: usize,
    ) -> Option<LinearSpecification> {
        let (call, argument_variables) =
            formula.collect_subterms().into_iter().find_map(|call| {
                let get_variable = |argument: &Term| match argument.node() {
                    Node::Variable(index) if argument.sort() == Sort::Int => Some(*index),
                    _ => None,
                };
                let is_call = *call.node() == Node::Apply(Head::Function(function))
                    && call.sort() == Sort::Int;
                let variables = is_call.then(|| {
                    call.operands().iter().map(get_variable).collect::<Option<Vec<_>>>()
                })??;
                variables.iter().all_unique().then_some((call, variables))
            })?;
        let (comparisons, placeholder) = (Vec::new(), Formula::Constant(None));
        let mut specification = LinearSpecification {
            argument_variables,
            variable_count,
            comparisons,
            formula: placeholder,
            lift_count: 0,
        };
        specification.formula = specification.convert_formula(formula, &call);
        Some(specification)
    }

    fn convert_formula(&mut self, term: &Term, call: &Term) -> Formula {
        let mut convert = |operand: &Term| ensure_stack(|| self.convert_formula(operand, call));
        let negate = |formula| Formula::Not(Box::new(formula));
        match (term.as_op(), term.operands()) {
            (Some(Op::Not), [operand]) => negate(convert(operand)),
            (Some(op @ (Op::And | Op::Or)), operands) => {
                Formula::Connective(op == Op::Or, operands.iter().map(convert).collect())
            }
            (Some(Op::Implies), [a, b]) => {
                Formula::Connective(true, vec![negate(convert(a)), convert(b)])
            }
            (Some(Op::Ite), [a, b, c]) => Formula::Conditional(Box::new([a, b, c].map(convert))),
            (Some(Op::Distinct), [a, b]) => {
                negate(convert(&Term::op(Op::Eq, [a.clone(), b.clone()])))
            }
            _ => (self.convert_comparison(term, call)).unwrap_or_else(|| {
                Formula::Constant(term.as_literal().and_then(|value| value.as_bool()))
            }),
        }
    }

    fn convert_comparison(&mut self, atom: &Term, call: &Term) -> Option<Formula> {
        let (linear, is_equation) = LinearForm::from_comparison(atom)?;
        if let Some((conditional, _)) =
            linear.terms.iter().find(|(term, _)| term.as_op() == Some(Op::Ite))
        {
            self.lift_count += 1;
            let [condition, then, otherwise] = conditional.operands() else { return None };
            let substitute = |branch: &Term| {
                atom.rewrite_subterms(|subterm| (subterm == conditional).then(|| branch.clone()))
            };
            let lifted =
                Term::op(Op::Ite, [condition.clone(), substitute(then), substitute(otherwise)]);
            return (self.lift_count <= MAX_LIFT_COUNT)
                .then(|| self.convert_formula(&lifted, call));
        }
        let (call_coefficient, rest) = linear.split_off(call);
        let mut form = vec![0; self.variable_count];
        for (term, coefficient) in &rest.terms {
            let Node::Variable(index) = term.node() else { return None };
            form[*index] = *coefficient;
        }
        form.push(rest.constant);
        if form.iter().any(|number| number.unsigned_abs() > MAX_COEFFICIENT as u64) {
            return None;
        }
        match call_coefficient {
            0 => {}
            1 => form.iter_mut().for_each(|number| *number = -*number),
            // `form - call <= 0` is `not (call - (form - 1) <= 0)`.
            -1 => form[self.variable_count] -= i64::from(!is_equation),
            _ => return None,
        }
        let comparison = (call_coefficient != 0, form);
        let index = self
            .comparisons
            .iter()
            .position(|existing| *existing == comparison)
            .unwrap_or(self.comparisons.len());
        if index == self.comparisons.len() {
            self.comparisons.extend((index < MAX_COMPARISON_COUNT).then_some([comparison])?);
        }
        let formula = Formula::Comparison { index, is_equation };
        Some(if call_coefficient == -1 && !is_equation {
            Formula::Not(Box::new(formula))
        } else {
            formula
        })
    }

    /// The work of one call of [`LinearSpecification::find_forced_form`].
    pub fn estimate_work(&self) -> usize {
        let root_count = self.comparisons.iter().filter(|(has_call, _)| *has_call).count();
        self.comparisons.len() * (2 * self.variable_count + 10 * root_count)
    }

    /// For each comparison without the call: its primitive normal, and the level at or after which
    /// its sign changes.
    pub fn list_boundaries(&self) -> impl Iterator<Item = (Vec<i64>, i64)> {
        let forms = self.comparisons.iter().filter(|(has_call, _)| !has_call);
        let boundaries = forms.filter_map(|(_, form)| {
            let (constant, coefficients) = form.split_last()?;
            let sign = coefficients.iter().find(|&&coefficient| coefficient != 0)?.signum();
            let divisor =
                sign * coefficients.iter().fold(0, |divisor, number| number.gcd(&divisor));
            let level = Integer::div_floor(&(-constant + i64::from(sign < 0)), &divisor);
            Some((coefficients.iter().map(|coefficient| coefficient / divisor).collect(), level))
        });
        boundaries.unique()
    }

    /// The only form that the call can equal far along `direction`, within `hyperplane` if there is
    /// one, to which `direction` must then be parallel.
    pub fn find_forced_form(
        &self,
        direction: &[i128],
        hyperplane: Option<Hyperplane<'_>>,
    ) -> Option<&Form> {
        let slopes =
            self.comparisons.iter().map(|(_, form)| compute_slope(form, direction)).collect_vec();
        // The sign of the form `minuend`, or zero if it is `None`, minus the form `subtrahend`.
        let compare_forms = |minuend: Option<usize>, subtrahend: usize| {
            match minuend.map_or(0, |form_index| slopes[form_index]).cmp(&slopes[subtrahend]) {
                Ordering::Equal => {}
                sign => return Some(sign),
            }
            let get_number = |index| {
                minuend.map_or(0, |form_index| self.comparisons[form_index].1[index])
                    - self.comparisons[subtrahend].1[index]
            };
            let (normal, level) =
                hyperplane.map_or((&[][..], 0), |plane| (plane.normal, plane.level));
            let ratio = normal
                .iter()
                .position(|&coefficient| coefficient != 0)
                .map_or(0, |variable| get_number(variable) / normal[variable]);
            let is_parallel = (0..self.variable_count)
                .all(|variable| get_number(variable) == ratio * normal.get(variable).unwrap_or(&0));
            is_parallel.then(|| (ratio * level + get_number(self.variable_count)).cmp(&0))
        };
        // The signs change only at the roots, so the values at and beside each root are all cases.
        let roots = self.comparisons.iter().positions(|(has_call, _)| *has_call);
        let cases = roots.cartesian_product([Ordering::Less, Ordering::Equal, Ordering::Greater]);
        let possible_cases = cases.filter(|&(root, side)| {
            let get_sign = |index: usize| match self.comparisons[index].0 {
                true => compare_forms(Some(root), index).map(|sign| sign.then(side)),
                false => compare_forms(None, index).map(Ordering::reverse),
            };
            self.formula.evaluate(&get_sign) != Some(false) && !self.is_empty_gap(root, side)
        });
        match possible_cases.at_most_one() {
            Ok(Some((root, Ordering::Equal))) => Some(&self.comparisons[root].1),
            _ => None,
        }
    }

    /// Whether the neighbouring integer on `side` of `root` is a root too, so that none is between.
    fn is_empty_gap(&self, root: usize, side: Ordering) -> bool {
        let mut neighbor = self.comparisons[root].clone();
        neighbor.1[self.variable_count] += side as i64;
        side.is_ne() && self.comparisons.contains(&neighbor)
    }
}
