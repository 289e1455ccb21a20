//! Refutes a specification by the linear pieces that it needs and a grammar cannot provide.
//!
//! A term of sums and conditionals equals one of finitely many linear forms at each point, so every
//! form that the specification forces on a cone is one of the term's pieces. The grammar bounds the
//! pieces' values, number, affine dimension and size, and the size of the comparisons between them.

use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::abstract_value::AbstractValue;
use super::dataflow::{FlatGrammar, Lattice};
use super::forced_forms::{Form, Hyperplane, LinearSpecification, compute_slope};
use super::points::compute_possible_values;
use crate::problem::{Node, Term};
use crate::runtime::WorkBudget;
use crate::theory::{Op, Sort, Value};
use crate::verify::Point;

/// The number of random directions that are tried.
const DIRECTION_COUNT: usize = 2_000;
/// The search for directions ends when this many in a row, per parameter squared, find no new form.
const STALE_DIRECTION_FACTOR: usize = 16;
/// The number of directions that are tried within each boundary.
const BOUNDARY_DIRECTION_COUNT: usize = 24;
/// The maximum magnitude of a random direction's coordinates.
const DIRECTION_RANGE: i128 = 1 << 10;
/// The maximum number of declared variables.
const MAX_VARIABLE_COUNT: usize = 64;
/// The value of a parameter at which its coefficient dominates the constant.
const LARGE_ARGUMENT: i64 = 1 << 30;
/// The bound that stands for no bound.
const UNBOUNDED: u64 = u64::MAX;

/// The sums of a linear form's positive numbers, of its negative numbers' magnitudes, and of both.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Size([u64; 3]);

impl Size {
    fn measure(numbers: impl IntoIterator<Item = i64>) -> Size {
        let measure_number =
            |number: i64| Size([number.max(0), number.min(0), number].map(i64::unsigned_abs));
        numbers.into_iter().map(measure_number).fold(Size::default(), Size::add)
    }

    fn combine(self, other: Size, combine: impl Fn(u64, u64) -> u64) -> Size {
        Size(std::array::from_fn(|index| combine(self.0[index], other.0[index])))
    }

    fn add(self, other: Size) -> Size {
        self.combine(other, u64::saturating_add)
    }

    fn negate(self) -> Size {
        Size([self.0[1], self.0[0], self.0[2]])
    }

    fn covers(self, other: Size) -> bool {
        self.combine(other, u64::max) == self
    }
}

/// Upper bounds on the pieces of terms. Only `guarded_size` is meaningful for a Boolean term.
#[derive(Clone, Copy, Debug, PartialEq)]
struct PieceBounds {
    reads_params: bool,
    count: u64,
    /// The dimension of the affine hull of one term's pieces.
    dimension: u64,
    size: Size,
    /// The total size of a piece of a term that has a comparison of the required size; `None` if no
    /// term has one.
    guarded_size: Option<u64>,
}

impl PieceBounds {
    fn from_leaf(size: Size, reads_params: bool) -> PieceBounds {
        PieceBounds { reads_params, count: 1, dimension: 0, size, guarded_size: None }
    }

    fn negate(self) -> PieceBounds {
        PieceBounds { size: self.size.negate(), ..self }
    }

    fn add(self, other: PieceBounds) -> PieceBounds {
        let add_guarded = |a: PieceBounds, b: PieceBounds| {
            a.guarded_size.map(|size| size.saturating_add(b.size.0[2]))
        };
        PieceBounds {
            reads_params: self.reads_params || other.reads_params,
            count: self.count.saturating_mul(other.count),
            dimension: self.dimension.saturating_add(other.dimension),
            size: self.size.add(other.size),
            guarded_size: add_guarded(self, other).max(add_guarded(other, self)),
        }
    }

    /// Multiplies by `factor`, which reads no parameter and so is one number.
    fn scale(self, factor: PieceBounds) -> PieceBounds {
        let scale_size = |size: Size, by: u64| Size(size.0.map(|bound| bound.saturating_mul(by)));
        let [positive, negative, total] = factor.size.0;
        let size = scale_size(self.size, positive)
            .combine(scale_size(self.size.negate(), negative), u64::max);
        PieceBounds {
            size,
            guarded_size: self.guarded_size.map(|size| size.saturating_mul(total)),
            ..self
        }
    }
}

impl Lattice for PieceBounds {
    fn join(&self, other: &PieceBounds) -> PieceBounds {
        PieceBounds {
            reads_params: self.reads_params || other.reads_params,
            count: self.count.max(other.count),
            dimension: self.dimension.max(other.dimension),
            size: self.size.combine(other.size, u64::max),
            guarded_size: self.guarded_size.max(other.guarded_size),
        }
    }

    fn widen(self, previous: &PieceBounds) -> PieceBounds {
        let widen = |bound: u64, previous: u64| if bound > previous { UNBOUNDED } else { bound };
        PieceBounds {
            reads_params: self.reads_params,
            count: widen(self.count, previous.count),
            dimension: widen(self.dimension, previous.dimension),
            size: self.size.combine(previous.size, widen),
            guarded_size: self
                .guarded_size
                .map(|bound| widen(bound, previous.guarded_size.unwrap_or(bound))),
        }
    }
}

/// Bounds the pieces of `template`; `None` unless it is piecewise linear. `guard_size` is the
/// required size of a comparison.
fn bound_pieces(template: &Term, holes: &[&PieceBounds], guard_size: Size) -> Option<PieceBounds> {
    if !matches!(template.sort(), Sort::Int | Sort::Bool) {
        return None;
    }
    let operands =
        template.operands().iter().map(|operand| bound_pieces(operand, holes, guard_size));
    Some(match (template.node(), template.as_op(), &operands.collect::<Option<Vec<_>>>()?[..]) {
        (Node::Hole(index), ..) => *holes[*index],
        (Node::Param(_), ..) => PieceBounds::from_leaf(Size::measure([1]), true),
        (Node::Literal(Value::Bool(_)), ..) => PieceBounds::from_leaf(Size::default(), false),
        (Node::Literal(value), ..) => {
            PieceBounds::from_leaf(Size::measure([value.as_small_int()?]), false)
        }
        (_, Some(Op::Neg), &[a]) => a.negate(),
        (_, Some(Op::Add), &[a, b]) => a.add(b),
        (_, Some(Op::Sub), &[a, b]) => a.add(b.negate()),
        (_, Some(Op::Mul), &[a, b] | &[b, a]) if !b.reads_params => a.scale(b),
        (_, Some(Op::Ite), &[condition, a, b]) if template.sort() == Sort::Int => {
            let size = a.size.combine(b.size, u64::max);
            let beside = |guarded: PieceBounds, size: Size| guarded.guarded_size.map(|_| size.0[2]);
            let guarded_sizes = [
                a.guarded_size,
                b.guarded_size,
                beside(a, b.size),
                beside(b, a.size),
                beside(condition, size),
            ];
            PieceBounds {
                reads_params: condition.reads_params || a.reads_params || b.reads_params,
                count: a.count.saturating_add(b.count),
                dimension: a.dimension.saturating_add(b.dimension).saturating_add(1),
                size,
                guarded_size: guarded_sizes.into_iter().max()?,
            }
        }
        (_, Some(op), operands) if template.sort() == Sort::Bool => {
            let is_comparison =
                matches!(op, Op::Eq | Op::Distinct | Op::Lt | Op::Le | Op::Gt | Op::Ge);
            let has_guard = match operands {
                &[a, b] if is_comparison && template.operands()[0].sort() == Sort::Int => {
                    let size = a.size.add(b.size.negate());
                    size.covers(guard_size) || size.covers(guard_size.negate())
                }
                _ if template.operands().iter().all(|operand| operand.sort() == Sort::Bool) => {
                    false
                }
                _ => return None,
            };
            let guarded_size = (has_guard
                || operands.iter().any(|operand| operand.guarded_size.is_some()))
            .then_some(0);
            PieceBounds {
                guarded_size,
                ..PieceBounds::from_leaf(
                    Size::default(),
                    operands.iter().any(|operand| operand.reads_params),
                )
            }
        }
        _ => return None,
    })
}

fn bound_grammar(
    grammar: &FlatGrammar<'_>,
    guard_size: Size,
    budget: &mut WorkBudget,
) -> Option<PieceBounds> {
    let any_constant = PieceBounds::from_leaf(Size([UNBOUNDED; 3]), false);
    let transfer = |template: Option<&Term>, holes: &[&PieceBounds]| {
        template.map_or(Some(any_constant), |template| bound_pieces(template, holes, guard_size))
    };
    grammar.compute_fixpoint(transfer, budget)
}

/// Returns the reason why no term of `grammar`, that of the function at `function_index`, satisfies
/// `formula`, if its pieces show that. The directions of `points` are tried besides random ones.
pub fn refute_by_pieces(
    (function_index, grammar): (usize, &FlatGrammar<'_>),
    formula: &Term,
    points: &[Point],
    budget: &mut WorkBudget,
) -> Option<String> {
    let variable_count =
        points.first().map(Vec::len).filter(|&count| count <= MAX_VARIABLE_COUNT)?;
    let specification = LinearSpecification::new(formula, function_index, variable_count)?;
    let bounds = bound_grammar(grammar, Size::default(), budget)?;
    let rng = Xoshiro256PlusPlus::seed_from_u64(budget.context().seed);
    let mut analysis = PieceAnalysis { grammar, specification: &specification, rng, budget };
    let forms = analysis.collect_forced_forms(points);
    let largest = forms.iter().max_by_key(|form| Size::measure(form.iter().copied()).0[2])?;
    let (count, dimension) = (forms.len() as u64, compute_affine_dimension(&forms));
    if count > bounds.count || dimension > bounds.dimension {
        let (needed, limit) = if count > bounds.count {
            (count, bounds.count)
        } else {
            (dimension + 1, bounds.dimension + 1)
        };
        let kind = if count > bounds.count { "different" } else { "affinely independent" };
        return Some(format!(
            "`{}` must be each of {needed} {kind} linear functions on some region, but a term of the \
             grammar has at most {limit}; the grammar lacks conditionals",
            grammar.function.name
        ));
    }
    (analysis.find_underivable_form(&forms, bounds))
        .or_else(|| analysis.find_underivable_guard(largest))
}

struct PieceAnalysis<'a> {
    grammar: &'a FlatGrammar<'a>,
    specification: &'a LinearSpecification,
    rng: Xoshiro256PlusPlus,
    budget: &'a mut WorkBudget,
}

impl PieceAnalysis<'_> {
    fn sample_direction(&mut self) -> Vec<i128> {
        let variables = 0..self.specification.variable_count;
        variables.map(|_| self.rng.random_range(-DIRECTION_RANGE..=DIRECTION_RANGE)).collect()
    }

    /// Converts `form` from the declared variables to the parameters; `None` if it needs a variable
    /// that is not an argument.
    fn convert_to_params(&self, form: &[i64]) -> Option<Form> {
        let LinearSpecification { argument_variables, variable_count, .. } = self.specification;
        let is_expressible = (0..*variable_count)
            .all(|variable| form[variable] == 0 || argument_variables.contains(&variable));
        is_expressible.then(|| {
            argument_variables
                .iter()
                .chain([variable_count])
                .map(|&variable| form[variable])
                .collect()
        })
    }

    fn collect_forced_forms(&mut self, points: &[Point]) -> Vec<Form> {
        let (mut forms, mut last_new_index) = (Vec::new(), points.len());
        let max_stale_count =
            STALE_DIRECTION_FACTOR * self.specification.argument_variables.len().pow(2).max(4);
        for index in 0..points.len() + DIRECTION_COUNT {
            // A point is scaled so that the random direction only breaks its ties.
            let mut direction = self.sample_direction();
            for (step, value) in direction.iter_mut().zip(points.get(index).into_iter().flatten()) {
                *step += DIRECTION_RANGE.pow(2) * i128::from(value.as_small_int().unwrap_or(0));
            }
            let form = self
                .specification
                .find_forced_form(&direction, None)
                .and_then(|form| self.convert_to_params(form));
            if let Some(form) = form.filter(|form| !forms.contains(form)) {
                forms.push(form);
                last_new_index = last_new_index.max(index);
            }
            if !self.budget.charge_work(self.specification.estimate_work())
                || index
                    > last_new_index + max_stale_count.min(DIRECTION_COUNT / 8 * (forms.len() + 1))
            {
                break;
            }
        }
        forms
    }

    /// Describes a form that is larger than the grammar's pieces, or differs from all of them at a
    /// point that isolates its constant, a coefficient or their sum.
    fn find_underivable_form(&mut self, forms: &[Form], bounds: PieceBounds) -> Option<String> {
        let params = &self.grammar.function.params;
        let describe = |form: &Form, lack: String| {
            let name = &self.grammar.function.name;
            Some(format!(
                "`{name}` must be {} on an unbounded region, but the grammar {lack}",
                format_form(form, self.grammar)
            ))
        };
        for form in forms {
            let size = Size::measure(form.iter().copied());
            if size.0[1] > 0 && bounds.size.0[1] == 0 {
                return describe(form, "lacks subtraction and negative constants".into());
            } else if !bounds.size.covers(size) {
                return describe(
                    form,
                    "lacks the additions or constants for numbers that large".into(),
                );
            }
        }
        let unit_points = params.iter().enumerate().map(|(index, param)| {
            let point =
                (0..params.len()).map(|other| if other == index { LARGE_ARGUMENT } else { 0 });
            (point.collect(), format!("that coefficient of `{}`", param.name))
        });
        let constant_points = [(0, "that constant"), (1, "that sum of coefficients")];
        for (point, subject) in constant_points
            .map(|(argument, name)| (vec![argument; params.len()], name.to_owned()))
            .into_iter()
            .chain(unit_points)
        {
            let arguments = point.iter().map(|&argument| Value::from(argument)).collect_vec();
            let possible_values =
                compute_possible_values(self.grammar, &arguments, true, self.budget);
            let evaluate = |form: &Form| {
                form.iter().zip(point.iter().chain(&[1])).map(|(a, b)| a * b).sum::<i64>()
            };
            if let Some(form) = forms.iter().find(|form| {
                possible_values.is_disjoint(&AbstractValue::Exact(evaluate(form).into()))
            }) {
                return describe(form, format!("lacks a constant or an operator for {subject}"));
            }
        }
        None
    }

    /// Describes a boundary between two forms that no term with the piece `largest` can test for.
    ///
    /// If the function is one form on two adjacent levels of a hyperplane and another on the next
    /// two, then a comparison parallel to it changes its truth within those four levels.
    fn find_underivable_guard(&mut self, largest: &Form) -> Option<String> {
        let (specification, mut checked_sizes) = (self.specification, Vec::new());
        for (normal, level) in specification.list_boundaries() {
            let nearest_level = 0.clamp(level - 1, level + 2);
            let Some(guard) = self.convert_to_params(&[&normal[..], &[-nearest_level]].concat())
            else {
                continue;
            };
            let guard_size = Size::measure(guard.iter().copied());
            let squared_length: i128 =
                normal.iter().map(|&coefficient| i128::from(coefficient).pow(2)).sum();
            let is_boundary = |_| {
                let direction = self.sample_direction();
                let slope = compute_slope(&normal, &direction);
                let projected = direction.iter().zip(&normal).map(|(step, &coefficient)| {
                    step * squared_length - slope * i128::from(coefficient)
                });
                let projected = projected.collect_vec();
                let [a, b, c, d] = [-1, 0, 1, 2].map(|offset| {
                    specification.find_forced_form(
                        &projected,
                        Some(Hyperplane { normal: &normal, level: level + offset }),
                    )
                });
                self.budget.charge_work(4 * specification.estimate_work());
                a.is_some() && c.is_some() && a == b && c == d && b != c
            };
            if checked_sizes.contains(&guard_size)
                || !(0..BOUNDARY_DIRECTION_COUNT).any(is_boundary)
            {
                continue;
            }
            checked_sizes.push(guard_size);
            let guarded_size = bound_grammar(self.grammar, guard_size, self.budget)?.guarded_size;
            if guarded_size < Some(Size::measure(largest.iter().copied()).0[2]) {
                let left_side =
                    format_form(&[&guard[..guard.len() - 1], &[0]].concat(), self.grammar);
                let piece = guarded_size.map(|_| {
                    format!(" and also to compute {}", format_form(largest, self.grammar))
                });
                return Some(format!(
                    "`{}` must change where {left_side} passes {level}, but the grammar lacks the additions or \
                     constants to test for that{}",
                    self.grammar.function.name,
                    piece.unwrap_or_default()
                ));
            }
        }
        None
    }
}

/// A lower bound on the dimension of the affine hull of `forms`: its value modulo a prime.
fn compute_affine_dimension(forms: &[Form]) -> u64 {
    const PRIME: i64 = (1 << 31) - 1;
    let mut basis: Vec<(usize, Form)> = Vec::new();
    for form in forms {
        let mut row =
            form.iter().zip(&forms[0]).map(|(a, b)| (a - b).rem_euclid(PRIME)).collect_vec();
        for (pivot, basis_row) in &basis {
            let (scale, factor) = (basis_row[*pivot], row[*pivot]);
            row.iter_mut()
                .zip(basis_row)
                .for_each(|(a, b)| *a = (*a * scale - factor * b).rem_euclid(PRIME));
        }
        basis.extend(row.iter().position(|&number| number != 0).map(|pivot| (pivot, row)));
    }
    basis.len() as u64
}

/// Formats `form`, which is over the parameters of `grammar`, in infix notation.
fn format_form(form: &[i64], grammar: &FlatGrammar<'_>) -> String {
    let names = grammar.function.params.iter().map(|param| Some(&param.name)).chain([None]);
    let mut summands =
        form.iter().zip(names).filter(|(number, _)| **number != 0).map(|summand| match summand {
            (number, None) => number.to_string(),
            (1, Some(name)) => name.to_string(),
            (-1, Some(name)) => format!("-{name}"),
            (number, Some(name)) => format!("{number}*{name}"),
        });
    Some(summands.join(" + ").replace("+ -", "- "))
        .filter(|text| !text.is_empty())
        .unwrap_or("0".into())
}
