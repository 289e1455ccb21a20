//! Weight minimization, by solving the problem again under decreasing weight limits.

use std::ops::ControlFlow;

use super::alternatives::collect_alternatives;
use super::{Control, Options, limits, search_and_verify};
use crate::problem::{Problem, Specification, Term};
use crate::runtime::{Context, Work};
use crate::search::Outcome;

/// Like [`solve`](super::solve), but searches for lower-weight solutions until it proves that none
/// exists, a limit is reached or it is cancelled, and then returns the best. A term's weight is its
/// size unless the grammar specifies weights. `on_improvement` is called with the first solution
/// and with intermediate improvements, and may return `Break` to accept one.
pub fn minimize(
    problem: &Problem,
    options: &Options,
    control: &Control,
    mut on_improvement: impl FnMut(&[Term]) -> ControlFlow<()>,
) -> Outcome {
    limits::run_with_limits(options, control, |context| {
        let mut best = match search_and_verify(problem, options, context) {
            Outcome::Solved(first) => first,
            failure => return failure,
        };
        let mut minimizer = Minimizer { problem, options, context, infeasible_limits: Vec::new() };
        while on_improvement(&best).is_continue() {
            match minimizer.find_lighter_solution(&best) {
                Outcome::Solved(lighter) => best = lighter,
                Outcome::Infeasible(_) => break,
                Outcome::Failed(reason) => {
                    best =
                        collect_alternatives(problem, best, 1, Work::MAX, context).swap_remove(0);
                    if !context.stop.is_raised() {
                        log::warn!("the solution is not proved minimal: {reason}");
                    }
                    break;
                }
            }
        }
        Outcome::Solved(best)
    })
}

struct Minimizer<'a> {
    problem: &'a Problem,
    options: &'a Options,
    context: &'a Context,
    /// Weight limits, one per function, under which the problem is proved infeasible.
    infeasible_limits: Vec<Vec<u32>>,
}

impl Minimizer<'_> {
    /// Finds a solution of lower total weight than `best`. `Infeasible` proves `best` minimal.
    fn find_lighter_solution(&mut self, best: &[Term]) -> Outcome {
        let functions = &self.problem.functions;
        let weights: Vec<u32> = functions
            .iter()
            .zip(best)
            .map(|(function, body)| function.compute_weight(body))
            .collect();
        let mut outcome = Outcome::Infeasible("no solution has a lower weight".into());
        for index in (0..weights.len()).filter(|&index| weights[index] > 0) {
            let mut limits = weights.clone();
            limits[index] -= 1;
            match self.solve_within_limits(&limits) {
                Outcome::Infeasible(_) => {}
                failure @ Outcome::Failed(_) => outcome = failure,
                solved => return solved,
            }
        }
        // Where constraints link functions, a heavier body may allow much lighter other bodies.
        let is_linked = weights.len() > 1
            && matches!(self.problem.classify_specification(), Specification::Logical);
        match weights.iter().copied().fold(0, u32::saturating_add).checked_sub(1) {
            Some(total) if is_linked && matches!(outcome, Outcome::Infeasible(_)) => {
                self.try_compositions(&mut Vec::new(), total)
            }
            _ => outcome,
        }
    }

    /// Tries every extension of `limits` that distributes `total` over the remaining functions.
    fn try_compositions(&mut self, limits: &mut Vec<u32>, total: u32) -> Outcome {
        if limits.len() + 1 == self.problem.functions.len() {
            return self.solve_within_limits(&[&limits[..], &[total]].concat());
        }
        for limit in 0..=total {
            limits.push(limit);
            let outcome = self.try_compositions(limits, total - limit);
            limits.pop();
            if !matches!(outcome, Outcome::Infeasible(_)) {
                return outcome;
            }
        }
        Outcome::Infeasible("no solution has a lower weight".into())
    }

    fn solve_within_limits(&mut self, limits: &[u32]) -> Outcome {
        let is_subsumed = |other: &Vec<u32>| limits.iter().zip(other).all(|(a, b)| a <= b);
        let functions = || self.problem.functions.iter().zip(limits);
        let is_too_low =
            functions().any(|(function, &limit)| limit == 0 && !function.grammar.has_weights());
        if self.context.stop.is_raised() {
            return Outcome::Failed("the search was stopped".into());
        }
        if is_too_low || self.infeasible_limits.iter().any(is_subsumed) {
            return Outcome::Infeasible("no solution is within the weight limits".into());
        }
        let mut limited = self.problem.clone();
        for (function, &limit) in limited.functions.iter_mut().zip(limits) {
            function.max_weight = Some(limit.min(function.max_weight.unwrap_or(u32::MAX)));
        }
        match search_and_verify(&limited, self.options, self.context) {
            Outcome::Solved(bodies)
                if functions()
                    .zip(&bodies)
                    .any(|((function, &limit), body)| function.compute_weight(body) > limit) =>
            {
                Outcome::Failed("no strategy enforces the weight limit".into())
            }
            // A default grammar has only some of the terms that a function without a grammar may use.
            Outcome::Infeasible(_) if functions().any(|(function, _)| !function.restricted) => {
                Outcome::Failed("only the default grammar was searched".into())
            }
            infeasible @ Outcome::Infeasible(_) => {
                self.infeasible_limits.push(limits.to_vec());
                infeasible
            }
            outcome => outcome,
        }
    }
}
