//! Predicts the height and the width of the output, each as a simple function of one number.

use itertools::Itertools;

use super::rules::Type;
use super::scope::TypedTerm;
use crate::domain::arc::template::{Expression, expression};
use crate::theory::Value;
use crate::theory::domain_value::DomainValue;
use crate::theory::grid::Grid;

/// The cost of a constant side length.
const CONSTANT_COST: u32 = 2;

/// A term for one side of the output.
#[derive(Clone)]
struct SideTerm {
    expression: Expression,
    lengths: Vec<i64>,
    cost: u32,
}

/// The cheapest terms so far for the height and the width of the output.
pub(super) struct ShapePredictor {
    /// The heights, then the widths, of the inputs and of the training outputs.
    input_sides: [Vec<i64>; 2],
    target_sides: [Vec<i64>; 2],
    best_sides: [Option<SideTerm>; 2],
}

impl ShapePredictor {
    pub fn new(inputs: &[Value], targets: &[Grid]) -> ShapePredictor {
        let list_sides = |grids: Vec<&Grid>| {
            [Grid::height, Grid::width]
                .map(|get_side| grids.iter().map(|grid| i64::from(get_side(grid))).collect_vec())
        };
        let target_sides = list_sides(targets.iter().collect());
        let best_sides = target_sides.each_ref().map(|sides| {
            let side = *sides.iter().all_equal_value().ok()?;
            Some(SideTerm {
                expression: Expression::from_constant(side),
                lengths: vec![side; inputs.len()],
                cost: CONSTANT_COST,
            })
        });
        ShapePredictor {
            input_sides: list_sides(inputs.iter().filter_map(Value::as_grid).collect()),
            target_sides,
            best_sides,
        }
    }

    /// The best term for the shape, if both sides have one.
    pub fn build_shape(&self) -> Option<TypedTerm> {
        let [Some(height), Some(width)] = &self.best_sides else { return None };
        let shapes = height
            .lengths
            .iter()
            .zip(&width.lengths)
            .map(|(&height, &width)| DomainValue::Point(height as i32, width as i32).into());
        let expression = expression!("astuple(A, B)", height.expression, width.expression);
        Some(TypedTerm::new(
            Type::Shape,
            expression,
            shapes.collect(),
            (height.cost + width.cost).div_ceil(2),
        ))
    }

    /// Tries functions of the integer `term` for each side, and returns whether one is the best.
    pub fn insert_number(&mut self, term: &TypedTerm) -> bool {
        let numbers = term.values.iter().filter_map(Value::as_small_int).collect_vec();
        let (number, mut is_improved) = (&term.expression, false);
        for (axis, best) in self.best_sides.iter_mut().enumerate() {
            let (targets, input_sides) = (&self.target_sides[axis], &self.input_sides[axis]);
            // The other side of the input is a less likely source than this side.
            let base_cost = term.cost + u32::from(term.cost == 0 && numbers != *input_sides);
            let mut try_function =
                |cost: u32, compute: &dyn Fn(usize) -> i64, build: &dyn Fn() -> Expression| {
                    let cost = base_cost + cost;
                    if best.as_ref().is_none_or(|best| cost < best.cost)
                        && targets
                            .iter()
                            .enumerate()
                            .all(|(example, &side)| compute(example) == side)
                    {
                        *best = Some(SideTerm {
                            expression: build(),
                            lengths: (0..numbers.len()).map(compute).collect(),
                            cost,
                        });
                        is_improved = true;
                    }
                };
            let constant = Expression::from_constant;
            try_function(0, &|example| numbers[example], &|| number.clone());
            try_function(2, &|example| numbers[example].pow(2).min(1 << 10), &|| {
                expression!("multiply(A, A)", number)
            });
            try_function(1, &|example| numbers[example] * input_sides[example], &|| match axis {
                0 => expression!("multiply(A, height(I))", number),
                _ => expression!("multiply(A, width(I))", number),
            });
            for factor in 2..=5 {
                try_function(1, &|example| numbers[example] * factor, &|| {
                    expression!("multiply(A, B)", number, constant(factor))
                });
                try_function(1, &|example| numbers[example] / factor, &|| {
                    expression!("divide(A, B)", number, constant(factor))
                });
            }
            for (factor, offset) in (1..=4).cartesian_product([1, -1, 2, -2, 3]) {
                let build = || {
                    expression!(
                        "add(multiply(A, B), C)",
                        number,
                        constant(factor),
                        constant(offset)
                    )
                };
                try_function(
                    2 + u32::from(factor > 1),
                    &|example| numbers[example] * factor + offset,
                    &build,
                );
            }
        }
        is_improved
    }
}
