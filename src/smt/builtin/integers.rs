//! Excludes a rational solution that is not integral: by a divisibility conflict, a Gomory cut or a
//! branch.

use batsat::Lit;

use super::linear_sum::{LinearSum, compute_primitive_scale};
use super::simplex::{Side, Simplex, Variable};
use crate::theory::Rational;

/// One refinement in this many is a cut, where one applies.
const CUT_PERIOD: usize = 3;
/// A cut with a larger denominator would slow every later pivot.
const MAX_CUT_DENOMINATOR: i64 = 1 << 12;

pub enum Refinement {
    /// The literals imply that the sum is at most zero.
    Cut(Vec<Lit>, LinearSum),
    /// The variable is either at most this integer or greater.
    Branch(usize, Rational),
}

/// Returns the refinement for round number `round`; `None` if every integer variable has an integer
/// value.
pub fn find_refinement(simplex: &Simplex, round: usize) -> Option<Refinement> {
    let fractional = || {
        simplex.variables.iter().enumerate().filter(|(_, variable)| {
            variable.is_integer
                && !(variable.value.real.is_integer() && variable.value.delta.is_zero())
        })
    };
    let count = fractional().filter(|(_, variable)| !variable.is_slack).count();
    let compute_range = |variable: &Variable| {
        let [Some(lower), Some(upper)] = &variable.bounds else { return i64::MAX };
        upper.value.real.subtract(&lower.value.real).floor().to_i64_saturating()
    };
    // Rotating among equal ranges keeps one unbounded variable from taking every branch.
    let (_, (index, variable)) = fractional()
        .filter(|(_, variable)| !variable.is_slack)
        .enumerate()
        .min_by_key(|(rank, (_, variable))| (compute_range(variable), (rank + round) % count))?;
    let conflict =
        fractional().find_map(|(_, variable)| find_divisibility_conflict(simplex, variable));
    let cut = || {
        let is_due = round % CUT_PERIOD == CUT_PERIOD - 1;
        fractional().filter(|_| is_due).find_map(|(_, variable)| build_cut(simplex, variable))
    };
    let is_just_below = variable.value.real.is_integer() && variable.value.delta.is_negative();
    let floor = Rational::from(variable.value.real.floor());
    let branch = Refinement::Branch(index, floor.subtract(&i64::from(is_just_below).into()));
    Some(conflict.or_else(cut).unwrap_or(branch))
}

/// Returns the reasons for both bounds of `variable` if they are equal.
fn explain_fixed_value(variable: &Variable) -> Option<impl Iterator<Item = Lit> + use<>> {
    let lower = variable.get_tight_bound(Side::Lower)?.reason;
    Some(lower.into_iter().chain(variable.get_tight_bound(Side::Upper)?.reason))
}

/// Tests whether the row of `basic` has no integer solution given only its fixed variables.
fn find_divisibility_conflict(simplex: &Simplex, basic: &Variable) -> Option<Refinement> {
    let (mut reasons, mut constant, mut free) = (Vec::new(), Rational::from(0), vec![1.into()]);
    for (index, factor) in basic.row.as_ref()? {
        let variable = &simplex.variables[*index];
        if let Some(literals) = explain_fixed_value(variable) {
            reasons.extend(literals);
            constant = constant.add(&factor.multiply(&variable.value.real));
        } else {
            free.push(variable.is_integer.then(|| factor.clone())?);
        }
    }
    let is_divisible = constant.multiply(&compute_primitive_scale(free.iter())).is_integer();
    (!is_divisible).then(|| Refinement::Cut(reasons, LinearSum::from_constant(1)))
}

/// Builds the Gomory cut from the row of `basic`; `None` unless its variables are integers and
/// those with fractional coefficients are at a bound.
fn build_cut(simplex: &Simplex, basic: &Variable) -> Option<Refinement> {
    let one = Rational::from(1);
    let compute_fraction = |number: &Rational| number.subtract(&number.floor().into());
    let base = compute_fraction(&basic.value.real);
    let (mut reasons, mut sum) = (Vec::new(), LinearSum::from_constant(1));
    for (index, factor) in basic.row.as_ref()? {
        let variable = &simplex.variables[*index];
        let is_small = factor.denominator().to_i64_saturating() <= MAX_CUT_DENOMINATOR;
        (variable.is_integer && is_small).then_some(())?;
        if factor.is_integer() {
            continue;
        }
        if let Some(literals) = explain_fixed_value(variable) {
            reasons.extend(literals);
            continue;
        }
        let at_lower = variable.get_tight_bound(Side::Lower).map(|bound| (bound, -1));
        let (bound, sign) = at_lower.or(variable.get_tight_bound(Side::Upper).zip(Some(1)))?;
        reasons.extend(bound.reason);
        let fraction = compute_fraction(&factor.multiply(&sign.into()));
        let complement = one.subtract(&fraction).checked_div(&one.subtract(&base))?;
        let weight = fraction.checked_div(&base)?.min(complement);
        let offset = LinearSum::from_variable(*index).add_constant(&bound.value.real.negate());
        sum = sum.add_scaled(&weight.multiply(&sign.into()), &offset);
    }
    Some(Refinement::Cut(reasons, sum))
}
