//! `--sygus-abort-size`: a bound on the number of rules with operands that a solution applies.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use crate::problem::{Derivation, Function, Problem, Rule, Term, ensure_stack};
use crate::search::Outcome;
use crate::solve::{Control, Options, solve};

/// The reason for `fail` when the bound excludes every solution.
pub const SIZE_BOUND_MESSAGE: &str = "found no solution within --sygus-abort-size";
/// The number of programs that each search may evaluate in the first round.
const INITIAL_PROGRAM_QUOTA: u64 = 100_000;
/// The factor by which that quota grows in each round.
const QUOTA_GROWTH: u64 = 8;

/// A bound on the number of rules with operands that a solution applies.
#[derive(Clone, Copy, Debug)]
pub struct SizeBound {
    /// The maximum number of applications.
    pub max_applications: usize,
    /// Whether the bound applies to the sum over all functions, instead of to each function.
    pub is_summed: bool,
}

impl SizeBound {
    /// Returns `problem` with weights and maximum weights that admit exactly the bodies that are
    /// each within the bound.
    ///
    /// A derivation has one leaf, and `k - 1` more for each rule of `k` operands. If a leaf weighs
    /// `leaf_weight` and such a rule `step - (k - 1) * leaf_weight`, a derivation with `n` such
    /// rules weighs `leaf_weight + n * step`. Both are chosen so that no weight is below the size.
    pub fn restrict_problem(self, problem: &Problem) -> Problem {
        let mut bounded_problem = problem.clone();
        for function in &mut bounded_problem.functions {
            let rules = || function.grammar.rules().map(|(_, rule)| rule);
            let leaves = rules().filter(|rule| rule.operands.is_empty());
            let leaf_weight = leaves.map(|rule| rule.size).max().unwrap_or(1);
            let compute_added_leaf_weight = |rule: &Rule| {
                Some((rule.operands.len() as u32).checked_sub(1)?.saturating_mul(leaf_weight))
            };
            let steps = rules().filter_map(|rule| {
                Some(compute_added_leaf_weight(rule)?.saturating_add(rule.size))
            });
            let step = steps.max().unwrap_or(1);
            let max_weight = self
                .max_applications
                .saturating_mul(step as usize)
                .saturating_add(leaf_weight as usize);
            function.max_weight = u32::try_from(max_weight).ok();
            function.grammar = Arc::new(function.grammar.with_weights(|rule| {
                compute_added_leaf_weight(rule).map_or(leaf_weight, |added| step - added)
            }));
        }
        bounded_problem
    }

    /// Finds a solution of `problem` within the bound. `search_bounded` solves the restricted
    /// problem under the options that it receives.
    ///
    /// Only that search ends if there is none, but a maximum weight disables some strategies. So it
    /// alternates with an unrestricted search, until that one finds a solution or gives up.
    pub fn solve_problem(
        self,
        problem: &Problem,
        options: &Options,
        control: &Control,
        mut search_bounded: impl FnMut(&Options) -> Outcome,
    ) -> Outcome {
        let start_time = Instant::now();
        let count_programs = || control.stats.programs.load(Relaxed);
        // Returns `None` if `search` was stopped by `quota`, and not by a limit of the caller.
        let run_with_quota = |quota: u64, search: &mut dyn FnMut(&Options) -> Outcome| {
            let (quota_end, max_programs) =
                (count_programs().saturating_add(quota), options.max_programs.unwrap_or(u64::MAX));
            let outcome = search(&Options {
                timeout: options
                    .timeout
                    .map(|timeout| timeout.saturating_sub(start_time.elapsed())),
                max_programs: Some(quota_end.min(max_programs)),
                ..options.clone()
            });
            let is_paused = matches!(outcome, Outcome::Failed(_))
                && (quota_end..max_programs).contains(&count_programs());
            (!is_paused).then_some(outcome)
        };
        let mut quota = INITIAL_PROGRAM_QUOTA;
        loop {
            if quota < u64::MAX {
                match run_with_quota(quota, &mut |options| solve(problem, options, control)) {
                    Some(Outcome::Solved(bodies)) if self.admits_solution(problem, &bodies) => {
                        return Outcome::Solved(bodies);
                    }
                    Some(infeasible @ Outcome::Infeasible(_)) => return infeasible,
                    Some(_) => quota = u64::MAX,
                    None => {}
                }
            }
            match run_with_quota(quota, &mut search_bounded) {
                Some(outcome) => return outcome,
                None => quota = quota.saturating_mul(QUOTA_GROWTH),
            }
        }
    }

    /// Whether `bodies`, a solution of `problem`, are within the bound.
    pub fn admits_solution(self, problem: &Problem, bodies: &[Term]) -> bool {
        let count_applications =
            |(function, body): (&Function, &Term)| match function.grammar.derive_term(body) {
                Ok(derivation) => count_inner_nodes(&derivation, Derivation::operands),
                Err(_) => count_inner_nodes(body, Term::operands),
            };
        let counts = problem.functions.iter().zip(bodies).map(count_applications);
        let size = if self.is_summed { counts.sum() } else { counts.max().unwrap_or(0) };
        size <= self.max_applications
    }
}

fn count_inner_nodes<T>(tree: &T, operands: fn(&T) -> &[T]) -> usize {
    let descendant_count: usize = operands(tree)
        .iter()
        .map(|operand| ensure_stack(|| count_inner_nodes(operand, operands)))
        .sum();
    descendant_count + usize::from(!operands(tree).is_empty())
}
