//! Inverts `div` and `mod` by a constant, which is solved for.

use itertools::Itertools;
use num_integer::Integer;
use num_traits::ToPrimitive;

use super::Incumbent;
use super::offset_terms::{OffsetTerm, OffsetTermSet};
use super::polynomials::PolynomialBasis;
use crate::problem::Derivation;
use crate::runtime::WorkBudget;
use crate::search::Goal;
use crate::search::bank::Bank;
use crate::search::equations::Equations;
use crate::theory::batch_eval::decode_small_int;
use crate::theory::{Int, Op};

/// With fewer rows, some divisor matches by chance.
const MIN_ROWS: usize = 6;
/// Every divisor up to this is tried, and larger ones as the slopes suggest.
const SMALL_DIVISORS: i64 = 64;
/// Under `mod`, an input is tried with every factor up to this.
const MAX_FACTOR: i64 = 32;

/// Finds a polynomial divided by a constant. The expected values lie within 1 of it, so least
/// squares approximates it.
pub(super) fn solve_quotient(
    bank: &Bank,
    polynomials: &PolynomialBasis<'_>,
    goal: &Goal,
    budget: &mut WorkBudget,
) -> Option<Derivation> {
    let (offset_terms, rows) = (polynomials.offset_terms, goal.care_set.count());
    (offset_terms.has_scaling_rule(Op::Div) && rows >= MIN_ROWS).then_some(())?;
    polynomials.counts_by_degree().take_while(|&count| count <= rows / 2).find_map(|count| {
        budget
            .charge_work(100 * (count + 2).pow(3) + (count + 2) * (rows * count + 3_000))
            .then_some(())?;
        let points: Vec<Vec<i64>> = goal
            .care_set
            .iter()
            .map(|row| polynomials.evaluate_monomials(goal, row, count))
            .collect::<Option<_>>()?;
        let slopes = fit_least_squares(&points)?;
        let suggested =
            slopes.iter().flat_map(|slope| enumerate_roundings((1.0 / slope).abs() + 0.5));
        let fits = (2..=SMALL_DIVISORS)
            .chain(suggested)
            .filter_map(|divisor| Some((fit_dividend(&points, &slopes, divisor)?, divisor)));
        let estimate_size = |coefficients: &[i64]| {
            coefficients.iter().map(|coefficient| coefficient.unsigned_abs().min(2)).sum::<u64>()
        };
        let (coefficients, divisor) =
            fits.min_by_key(|(coefficients, _)| estimate_size(coefficients))?;
        offset_terms.apply_with_constant(
            bank,
            Op::Div,
            polynomials.build_derivation(bank, &coefficients)?,
            divisor,
        )
    })
}

/// The slopes of the hyperplane that best gives the last column of `points` from the others.
fn fit_least_squares(points: &[Vec<i64>]) -> Option<Vec<f64>> {
    let points = points.iter().map(|point| [&[1], &point[..]].concat()).collect_vec();
    let columns = points[0].len();
    let product = |left: usize, right: usize| {
        points
            .iter()
            .try_fold(0, |sum: i64, point| sum.checked_add(point[left].checked_mul(point[right])?))
    };
    // The normal equations have no constant, so they hold at the origin.
    let mut normal = Equations::from_point(&vec![0; columns]);
    for left in 0..columns - 1 {
        normal.add_point(
            &(0..columns).map(|right| product(left, right)).collect::<Option<Vec<_>>>()?,
        );
    }
    let [_, factors @ .., pivot, _] = normal.last_column_equation()? else { return None };
    let real = |number: &Int| number.to_big().to_f64();
    factors.iter().map(|factor| Some(-real(factor)? / real(pivot)?)).collect()
}

/// `estimate` to one significant digit, to two, and so on.
fn enumerate_roundings(estimate: f64) -> impl Iterator<Item = i64> {
    let units =
        (0..12).rev().map(|digits| 10_i64.pow(digits)).filter(move |&unit| unit as f64 <= estimate);
    units
        .map(move |unit| ((estimate - 0.5) / unit as f64).round().min(1e6) as i64 * unit)
        .filter(|&rounded| rounded > 1)
}

/// Returns the coefficients and the constant, near `slopes`, of the dividend that gives the last
/// column when divided by `divisor`.
fn fit_dividend(points: &[Vec<i64>], slopes: &[f64], divisor: i64) -> Option<Vec<i64>> {
    let factors =
        slopes.iter().map(|slope| decode_small_int((slope * divisor as f64).round() as i64 as u64));
    let mut coefficients: Vec<i64> = factors.collect::<Option<_>>()?;
    let (mut lower_bound, mut upper_bound) = (i64::MIN, i64::MAX);
    for point in points {
        let mut terms = coefficients.iter().zip(point);
        let scaled_output = point.last()?.checked_mul(divisor)?;
        let residual = terms.try_fold(scaled_output, |residual, (factor, value)| {
            residual.checked_sub(factor.checked_mul(*value)?)
        })?;
        (lower_bound, upper_bound) =
            (lower_bound.max(residual), upper_bound.min(residual.checked_add(divisor - 1)?));
        (lower_bound <= upper_bound).then_some(())?;
    }
    coefficients.push(decode_small_int(0.clamp(lower_bound, upper_bound) as u64)?);
    Some(coefficients)
}

/// Finds a multiple of an offset term, plus a constant, modulo another constant. The modulus
/// divides every difference between the residuals of that multiple against the expected values.
pub(super) fn solve_remainder(
    bank: &Bank,
    offset_terms: &OffsetTermSet,
    goal: &Goal,
    best: &mut Incumbent,
    budget: &mut WorkBudget,
) -> Option<()> {
    (offset_terms.has_scaling_rule(Op::Mod) && goal.care_set.count() >= MIN_ROWS).then_some(())?;
    let expected = |row: usize| {
        Some((row, i128::from(i32::try_from(decode_small_int(goal.expected[row])?).ok()?)))
    };
    let expected: Vec<(usize, i128)> = goal.care_set.iter().map(expected).collect::<Option<_>>()?;
    let (low, high) = expected
        .iter()
        .map(|&(_, value)| value)
        .minmax()
        .into_option()
        .filter(|(low, high)| low < high)?;
    let fit = |offset_term: &OffsetTerm, factor: i64| {
        let residual = |&(row, value): &(usize, i128)| {
            value - i128::from(factor) * i128::from(offset_term.values[row])
        };
        let first = residual(&expected[0]);
        let modulus = expected.iter().try_fold(0, |gcd: i128, row| {
            Some(gcd.gcd(&(residual(row) - first))).filter(|&gcd| gcd == 0 || gcd > high - low)
        });
        let modulus = i128::from(i32::try_from(modulus?).ok().filter(|&modulus| modulus > 0)?);
        // The first base needs no constant inside, and the second none outside.
        let bases = [low - (low - first).rem_euclid(modulus), 0, low];
        let base = bases.into_iter().find(|&base| base <= low && high < base + modulus)?;
        let multiple = offset_terms.scale_term(
            bank,
            offset_terms.build_derivation(bank, offset_term)?,
            factor,
        )?;
        let inner = offset_terms.add_offset(
            bank,
            Some(multiple),
            (first - base).rem_euclid(modulus) as i64,
        )?;
        offset_terms.add_offset(
            bank,
            Some(offset_terms.apply_with_constant(bank, Op::Mod, inner, modulus as i64)?),
            base as i64,
        )
    };
    for offset_term in offset_terms.terms.iter().skip(1) {
        for factor in 1..=if offset_term.is_input() && offset_terms.has_scaling_rule(Op::Mul) {
            MAX_FACTOR
        } else {
            1
        } {
            (offset_term.rank + 2 <= best.max_size() && budget.charge_work(200)).then_some(())?;
            best.try_update(fit(offset_term, factor));
        }
    }
    Some(())
}
