//! Finds a weighted sum of the inputs that is lower on one set of rows than on another.

use itertools::Itertools;

use super::polynomials::PolynomialBasis;
use crate::problem::Derivation;
use crate::runtime::WorkBudget;
use crate::search::ExampleSet;
use crate::search::bank::Bank;

/// With fewer rows than this per input, some sum separates them by chance.
const ROWS_PER_INPUT: usize = 8;
const ITERATION_COUNT: usize = 200;
const MAX_WEIGHT: i32 = 32;

/// Returns a sum with small weights and a bound, such that the sum is below the bound on the rows
/// `low` and not on the rows `high`.
pub(super) fn find_linear_separator(
    bank: &Bank,
    polynomials: &PolynomialBasis<'_>,
    [low, high]: [&ExampleSet; 2],
    budget: &mut WorkBudget,
) -> Option<(Derivation, i64)> {
    let (inputs, rows) = (&polynomials.inputs, low.count() + high.count());
    (inputs.len() >= 2
        && rows >= ROWS_PER_INPUT * inputs.len()
        && low.count().min(high.count()) > inputs.len())
    .then_some(())?;
    budget.charge_work(2 * ITERATION_COUNT * rows * inputs.len());
    let point = |row: usize| inputs.iter().map(|input| input.values[row] as f64).collect_vec();
    let [low, high] = [low, high].map(|rows| rows.iter().map(point).collect_vec());
    let direction = find_max_margin_direction(&low, &high)?;
    let max_weight =
        direction.iter().fold(0.0, |max_weight: f64, weight| max_weight.max(weight.abs()));
    (1..=MAX_WEIGHT).find_map(|scale| {
        let weights = direction
            .iter()
            .map(|weight| (weight / max_weight * f64::from(scale)).round())
            .collect_vec();
        let [low_support, high_support] =
            find_support_points(&low, &high, &weights)?.map(|point| dot_product(point, &weights));
        (low_support < high_support && low_support.abs().max(high_support.abs()) < 1e15)
            .then_some(())?;
        let coefficients = weights.iter().map(|&weight| weight as i64).chain([0]).collect_vec();
        Some((
            polynomials.build_derivation(bank, &coefficients)?,
            low_support.midpoint(high_support).ceil() as i64,
        ))
    })
}

/// Returns the shortest vector from the convex hull of `low` to that of `high`, by Gilbert's
/// algorithm.
fn find_max_margin_direction(low: &[Vec<f64>], high: &[Vec<f64>]) -> Option<Vec<f64>> {
    let mut direction = subtract_vectors(&high[0], &low[0]);
    for _ in 0..ITERATION_COUNT {
        let [low_support, high_support] = find_support_points(low, high, &direction)?;
        let update = subtract_vectors(&direction, &subtract_vectors(high_support, low_support));
        let step_size = (dot_product(&direction, &update)
            / dot_product(&update, &update).max(f64::MIN_POSITIVE))
        .clamp(0.0, 1.0);
        direction
            .iter_mut()
            .zip(update)
            .for_each(|(component, update)| *component -= step_size * update);
    }
    Some(direction)
}

/// The highest point of `low` and the lowest of `high`, along `direction`.
fn find_support_points<'a>(
    low: &'a [Vec<f64>],
    high: &'a [Vec<f64>],
    direction: &[f64],
) -> Option<[&'a [f64]; 2]> {
    let order = |a: &&Vec<f64>, b: &&Vec<f64>| {
        dot_product(a, direction).total_cmp(&dot_product(b, direction))
    };
    Some([low.iter().max_by(order)?, high.iter().min_by(order)?])
}

fn dot_product(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

fn subtract_vectors(left: &[f64], right: &[f64]) -> Vec<f64> {
    left.iter().zip(right).map(|(left, right)| left - right).collect()
}
