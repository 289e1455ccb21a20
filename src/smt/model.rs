//! Parses the values in z3's models.
//!
//! A value that has no exact representation is approximated: an irrational number by a nearby
//! rational, and an array that no finite table describes by a table of the indices it mentions. Such
//! a point is only a suggestion, and counts as a counterexample once evaluation confirms it.

use itertools::Itertools;

use crate::problem::ensure_stack;
use crate::syntax::parse_literal;
use crate::syntax::sexpr::SExpr;
use crate::theory::{
    ArrayValue, ExtensionOp, Int, Op, Rational, RealOp, RoundingMode, Sort, Value,
};

/// An array over at most this many indices is tabulated completely.
const MAX_TABULATED_INDICES: usize = 256;
/// An integer-indexed `lambda` is also tabulated on the indices from 0 to this one.
const LAST_PROBED_INDEX: i64 = 32;
/// The denominator of the rational that approximates an algebraic number.
const ROOT_DENOMINATOR: i64 = 1 << 20;

/// Parses `expr` as a value of `sort`.
pub fn parse_value(expr: &SExpr<'_>, sort: Sort) -> Option<Value> {
    if let Ok(Some(value)) = parse_literal(expr) {
        return Some(convert_value(value, sort)).filter(|value| value.sort() == sort);
    }
    let mut parser = ModelParser { sorts: Sort::collect_reachable([sort]), locals: Vec::new() };
    parser.evaluate(expr, Some(sort)).filter(|value| value.sort() == sort)
}

/// Converts an integer to a real, or a characteristic array to a set, if `sort` calls for it.
fn convert_value(value: Value, sort: Sort) -> Value {
    match (&value, sort) {
        (Value::Int(int), Sort::Real) => Value::Real(int.clone().into()),
        (Value::Array(array), Sort::Set(&element)) => {
            let indices = Value::enumerate(element, MAX_TABULATED_INDICES).unwrap_or_else(|| {
                array.entries().iter().map(|(index, _)| index.clone()).collect()
            });
            let members = indices.into_iter().filter(|index| *array.select(index) == true.into());
            Value::build_set(element, members.collect())
        }
        _ => value,
    }
}

#[derive(Clone)]
enum Local<'e, 'a> {
    /// A `let` binding, which is evaluated where it is used, because that gives its sort.
    Deferred(&'e SExpr<'a>),
    Evaluated(Value),
}

struct ModelParser<'e, 'a> {
    /// The sorts that a part of the value can have.
    sorts: Vec<Sort>,
    locals: Vec<(&'a str, Local<'e, 'a>)>,
}

impl<'e, 'a> ModelParser<'e, 'a> {
    fn evaluate(&mut self, expr: &'e SExpr<'a>, sort: Option<Sort>) -> Option<Value> {
        // z3 is given a set as an array.
        let z3_sort = sort.map(|sort| {
            if let Sort::Set(&element) = sort { Sort::array(element, Sort::Bool) } else { sort }
        });
        let value = match parse_literal(expr).ok()? {
            Some(value) => value,
            None => ensure_stack(|| self.evaluate_application(expr, z3_sort))?,
        };
        Some(match sort {
            Some(sort) => convert_value(value, sort),
            None => value,
        })
    }

    fn evaluate_application(&mut self, expr: &'e SExpr<'a>, sort: Option<Sort>) -> Option<Value> {
        let (head, operands) = expr.as_list().and_then(<[_]>::split_first).unwrap_or((expr, &[]));
        match (head.as_symbol().or_else(|| head.as_list()?.get(1)?.as_symbol())?, operands) {
            ("let", [bindings, body]) => {
                let outer_count = self.locals.len();
                for binding in bindings.as_list()? {
                    let (name, [value]) = binding.as_application()? else { return None };
                    self.locals.push((name, Local::Deferred(value)));
                }
                let value = self.evaluate(body, sort);
                self.locals.truncate(outer_count);
                value
            }
            ("lambda", [params, body]) => {
                self.tabulate_lambda(params.as_list()?.first()?.as_application()?.0, body, sort?)
            }
            ("const", [element]) => {
                let default = self.evaluate(element, Some(sort?.as_map()?.1))?;
                Some(ArrayValue::build(sort?, default, Vec::new()))
            }
            ("store", [array, index, element]) => {
                let (index_sort, element_sort) = sort?.as_map()?;
                let array = self.evaluate(array, sort)?;
                let index = self.evaluate(index, Some(index_sort))?;
                Some(array.as_array()?.store(&index, &self.evaluate(element, Some(element_sort))?))
            }
            ("ite", [condition, then, otherwise]) => {
                let holds = self.evaluate(condition, None)?.as_bool()?;
                self.evaluate(if holds { then } else { otherwise }, sort)
            }
            ("root-obj", [polynomial, index]) => {
                approximate_root(polynomial, index.as_atom()?.parse().ok()?)
            }
            ("as", [name, _]) if name.as_atom() == Some("seq.empty") => Value::default_of(sort?),
            ("as", [name, _]) => self.evaluate(name, sort),
            (name, _) => self.evaluate_named(name, operands, sort),
        }
    }

    fn evaluate_named(
        &mut self,
        name: &str,
        operands: &'e [SExpr<'a>],
        sort: Option<Sort>,
    ) -> Option<Value> {
        match self.locals.iter().rfind(|local| local.0 == name).map(|local| local.1.clone()) {
            Some(Local::Deferred(bound)) => return self.evaluate(bound, sort),
            Some(Local::Evaluated(value)) => return Some(value),
            None => {}
        }
        if let Some((sort_name, index)) = name.split_once("!val!") {
            let Sort::Uninterpreted(sort) =
                self.sorts.iter().find(|sort| sort.format_for_z3() == sort_name)?
            else {
                return None;
            };
            return Some(Value::Abstract(sort, index.parse().ok()?));
        }
        if let Some(&(mode, ..)) =
            RoundingMode::ALL.iter().find(|mode| mode.1 == name || mode.2 == name)
        {
            return Some(Value::RoundingMode(mode));
        }
        let mut constructors = self.sorts.iter().flat_map(|sort| sort.constructors());
        if let Some(constructor) =
            constructors.find(|constructor| constructor.format_for_z3() == name)
        {
            let fields = operands.iter().zip(constructor.field_sorts());
            return constructor.construct(
                fields
                    .map(|(field, sort)| self.evaluate(field, Some(sort)))
                    .collect::<Option<_>>()?,
            );
        }
        let op = Op::from_name(name, operands.len())?;
        let operand_sort = match (op.name(), sort) {
            ("/", _) => Some(Sort::Real),
            ("seq.unit", Some(Sort::Seq(&element))) => Some(element),
            ("seq.++", _) => sort,
            _ => None,
        };
        let values = operands.iter().map(|operand| self.evaluate(operand, operand_sort));
        op.apply(&values.collect::<Option<Vec<Value>>>()?)
    }

    fn tabulate_lambda(
        &mut self,
        param: &'a str,
        body: &'e SExpr<'a>,
        sort: Sort,
    ) -> Option<Value> {
        let (index_sort, element_sort) = sort.as_map()?;
        let mut indices = Value::enumerate(index_sort, MAX_TABULATED_INDICES).unwrap_or_default();
        let mut pending = vec![body];
        while let Some(expr) = pending.pop() {
            match self.evaluate(expr, None).filter(|value| value.sort() == index_sort) {
                Some(index) => indices.push(index),
                None => pending.extend(expr.as_list().unwrap_or_default()),
            }
        }
        if index_sort == Sort::Int {
            let neighbours = indices.iter().cartesian_product([-1, 1]);
            let neighbours =
                neighbours.filter_map(|(index, step)| Op::Add.apply(&[index.clone(), step.into()]));
            indices
                .extend(neighbours.chain((0..=LAST_PROBED_INDEX).map(Value::from)).collect_vec());
        }
        let unmentioned = pick_unmentioned_index(index_sort, &indices)?;
        let mut evaluate_at = |index: Value| {
            self.locals.push((param, Local::Evaluated(index.clone())));
            let element = self.evaluate(body, Some(element_sort));
            self.locals.pop();
            Some((index, element?))
        };
        let default = evaluate_at(unmentioned)?.1;
        Some(ArrayValue::build(
            sort,
            default,
            indices.into_iter().map(evaluate_at).collect::<Option<_>>()?,
        ))
    }
}

/// A value of `sort` that is not in `indices`, if one is easily found, or else the default value.
fn pick_unmentioned_index(sort: Sort, indices: &[Value]) -> Option<Value> {
    let convert = |number: i64| match sort {
        Sort::Int => Some(number.into()),
        Sort::Real => Op::Real(RealOp::ToReal).apply(&[number.into()]),
        Sort::String => Op::StrFromInt.apply(&[number.into()]),
        Sort::BitVec(width) => Op::Extension(ExtensionOp::IntToBv(width)).apply(&[number.into()]),
        Sort::Uninterpreted(sort) => Some(Value::Abstract(sort, number as u32)),
        _ => None,
    };
    let mut candidates = (1_000_003..).take(indices.len() + 1).filter_map(convert);
    candidates.find(|index| !indices.contains(index)).or_else(|| Value::default_of(sort))
}

/// Approximates the real root number `index`, from 1 and ascending, of a polynomial in `x`.
fn approximate_root(polynomial: &SExpr<'_>, index: usize) -> Option<Value> {
    let roots = find_real_roots(&parse_polynomial(polynomial)?);
    let scaled = (roots.get(index.checked_sub(1)?)? * ROOT_DENOMINATOR as f64).round();
    Rational::new(Int::from(scaled as i64), ROOT_DENOMINATOR.into()).map(Value::Real)
}

/// The coefficients of a sum of monomials, from degree 0 upwards.
fn parse_polynomial(expr: &SExpr<'_>) -> Option<Vec<f64>> {
    fn parse_monomial(expr: &SExpr<'_>) -> Option<(f64, usize)> {
        match (expr.as_atom(), expr.as_application()) {
            (Some("x"), _) => Some((1.0, 1)),
            (Some(numeral), _) => Some((numeral.parse().ok()?, 0)),
            (_, Some(("^", [_, degree]))) => Some((1.0, degree.as_atom()?.parse().ok()?)),
            (_, Some(("-", [operand]))) => {
                parse_monomial(operand).map(|(factor, degree)| (-factor, degree))
            }
            (_, Some(("*", [factor, power]))) => {
                Some((parse_monomial(factor)?.0, parse_monomial(power)?.1))
            }
            _ => None,
        }
    }
    let ("+", monomials) = expr.as_application()? else { return None };
    let mut coefficients = Vec::new();
    for monomial in monomials {
        let (factor, degree) = parse_monomial(monomial)?;
        coefficients.resize(coefficients.len().max(degree + 1), 0.0);
        coefficients[degree] += factor;
    }
    Some(coefficients)
}

/// The simple real roots, ascending. Each lies between two roots of the derivative.
fn find_real_roots(coefficients: &[f64]) -> Vec<f64> {
    let [_, .., leading] = coefficients else { return Vec::new() };
    let is_positive_at = |x: f64| coefficients.iter().rfold(0.0, |sum, next| sum * x + next) > 0.0;
    let bound = 1.0
        + coefficients.iter().map(|coefficient| (coefficient / leading).abs()).fold(0.0, f64::max);
    let derivative = coefficients
        .iter()
        .zip(0..)
        .skip(1)
        .map(|(coefficient, degree)| coefficient * f64::from(degree));
    let limits = [vec![-bound], find_real_roots(&derivative.collect_vec()), vec![bound]].concat();
    let bisect = |pair: &[f64]| {
        let halve = |(low, high): (f64, f64), _| {
            let middle = low.midpoint(high);
            if is_positive_at(middle) == is_positive_at(low) {
                (middle, high)
            } else {
                (low, middle)
            }
        };
        (0..200).fold((pair[0], pair[1]), halve).0
    };
    limits
        .windows(2)
        .filter(|pair| is_positive_at(pair[0]) != is_positive_at(pair[1]))
        .map(bisect)
        .collect()
}
