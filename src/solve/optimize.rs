//! `optimize-synth`: improves the objectives in lexicographic order, by solving again under a
//! tighter bound on each.

use std::time::Duration;

use super::{Control, Options};
use crate::problem::{Objective, Problem, Term};
use crate::runtime::Context;
use crate::search::Outcome;
use crate::theory::{Op, Sort, Value};

/// The time for one improvement. Over an infinite grammar, the last attempt may never be refuted.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(1);
/// The number of improvements of one objective, which may be unbounded.
const MAX_IMPROVEMENTS: usize = 48;

/// Returns the best solution of `problem` that is found by improving on the solution `bodies`.
pub(super) fn optimize_solution(
    problem: &Problem,
    mut bodies: Vec<Term>,
    options: &Options,
    context: &Context,
) -> Vec<Term> {
    let options = Options { timeout: Some(ATTEMPT_TIMEOUT), ..options.clone() };
    let control = Control { stop: context.stop.clone(), stats: context.stats.clone() };
    let mut bounded = Problem { objectives: Vec::new(), ..problem.clone() };
    for (index, objective) in problem.objectives.iter().enumerate() {
        // The required gain doubles after each success, so a distant optimum takes few attempts.
        let (mut margin, mut is_optimal) = (0_i64, false);
        let get_value =
            |bodies: &[Term]| Some(problem.evaluate_objectives(bodies)?.swap_remove(index));
        for _ in 0..MAX_IMPROVEMENTS {
            let Some(value) = get_value(&bodies).filter(|_| !context.stop.is_raised()) else {
                break;
            };
            bounded.constraints.push(build_bound(objective, &value, margin));
            let outcome = super::solve(&bounded, &options, &control);
            bounded.constraints.pop();
            match outcome {
                Outcome::Solved(better) => {
                    (bodies, margin) = (better, margin.saturating_mul(2).max(1))
                }
                _ if margin > 0 => margin = 0,
                outcome => {
                    is_optimal = matches!(outcome, Outcome::Infeasible(_));
                    break;
                }
            }
        }
        if !is_optimal {
            log::warn!("objective {} is not proved to be optimal", index + 1);
        }
        bounded.constraints.extend(
            get_value(&bodies)
                .map(|value| Term::op(Op::Eq, [objective.term.clone(), Term::literal(value)])),
        );
    }
    bodies
}

/// The constraint that `objective` is better than `value`, for a number by more than `margin`.
fn build_bound(objective: &Objective, value: &Value, margin: i64) -> Term {
    let shift = if objective.is_maximized { margin } else { -margin };
    let shift = if value.sort() == Sort::Real { Value::Real(shift.into()) } else { shift.into() };
    let bound = Op::Add.apply(&[value.clone(), shift]).unwrap_or_else(|| value.clone());
    let mut operands = [objective.term.clone(), Term::literal(bound)];
    operands.rotate_left(objective.is_maximized.into());
    Term::op(if value.sort().width().is_some() { Op::BvUlt } else { Op::Lt }, operands)
}
