//! The CEGIS loop: a learner proposes a candidate, and the verifier proves it or returns
//! counterexamples to the learner.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::rounding::generate_rounded_variants;
use super::spec::Spec;
use crate::problem::Term;
use crate::runtime::{Work, WorkBudget, tuning};
use crate::search::reconstruction::Reconstructors;
use crate::search::{StepResult, Strategy};
use crate::smt::{POLL_INTERVAL, Satisfiability};
use crate::verify::{Point, VerificationQuery};

/// A learner that repeats a candidate more often than this is making no progress from its
/// counterexamples.
const MAX_REPEATS: u32 = 2;
/// If reconstruction adds more nodes than this to a solution, its constants are rounded.
const MAX_RECONSTRUCTION_GROWTH: u64 = 8;

/// Proposes bodies that satisfy the constraints on the points seen so far. They need not be
/// derivable from the grammars.
pub trait Learner: Send {
    /// The name shown in statistics.
    fn name(&self) -> &'static str;

    /// Performs one bounded step of the search.
    fn propose_candidate(&mut self, budget: &mut WorkBudget) -> StepResult<Vec<Term>>;

    /// Whether the learner has proved the last candidate, so that no sample point can refute it.
    fn has_proved_candidate(&self) -> bool {
        false
    }

    /// Receives points on which the last candidate fails.
    fn add_counterexamples(&mut self, _failures: Vec<Point>) {}

    /// Excludes the last candidate, which is correct but not derivable from the grammars within the
    /// weight bounds. Returns whether another candidate may exist.
    fn block_candidate(&mut self) -> bool {
        false
    }
}

/// Runs `poll`, which may wait for z3, and charges the elapsed time to `budget`. A run that has
/// sent no query to z3 is charged a fixed amount instead, so that it stays deterministic.
pub fn charge_elapsed_time<T>(budget: &mut WorkBudget, poll: impl FnOnce() -> T) -> T {
    /// The work charged for a poll that is answered in process.
    const IN_PROCESS_POLL_WORK: usize = 100_000;
    let start = Instant::now();
    let reply = poll();
    budget.charge_work(match budget.context().stats.z3_queries.load(Relaxed) {
        0 => IN_PROCESS_POLL_WORK,
        _ => start.elapsed().as_nanos() as usize,
    });
    reply
}

/// A candidate that no sample point refutes, and its verification query.
struct PendingCandidate {
    query: VerificationQuery,
    bodies: Vec<Term>,
    /// `bodies` reconstructed in the grammars, if that succeeded.
    solution: Option<Vec<Term>>,
    start: Instant,
}

/// The strategy that runs the CEGIS loop for one learner. It returns only verified solutions.
pub struct CegisLoop<'a, L> {
    spec: &'a Spec<'a>,
    learner: L,
    reconstructors: Reconstructors<'a>,
    candidate_counts: HashMap<Vec<Term>, u32>,
    pending: Option<PendingCandidate>,
    /// A verified solution, which is returned once `rounded_variants` is empty.
    solution: Option<Vec<Term>>,
    rounded_variants: Vec<Vec<Term>>,
    remaining_work: Work,
    grace_period: Duration,
    is_exhaustive: bool,
}

fn compute_total_size(bodies: &[Term]) -> u64 {
    bodies.iter().map(|body| u64::from(body.size())).sum()
}

impl<'a, L: Learner> CegisLoop<'a, L> {
    pub fn new(spec: &'a Spec<'a>, learner: L) -> Self {
        CegisLoop {
            spec,
            learner,
            reconstructors: Reconstructors::new(spec.functions).with_emulation(false),
            candidate_counts: HashMap::default(),
            pending: None,
            solution: None,
            rounded_variants: Vec::new(),
            remaining_work: Work::MAX,
            is_exhaustive: false,
            grace_period: Duration::ZERO,
        }
    }

    /// Limits the total work of the loop to `remaining_work`.
    pub fn with_work_limit(self, remaining_work: Work) -> Self {
        CegisLoop { remaining_work, ..self }
    }

    /// Charges no work for the first `grace_period` of each verification query, so that strategies
    /// with larger solutions do not overtake this one while z3 starts.
    pub fn with_grace_period(self, grace_period: Duration) -> Self {
        CegisLoop { grace_period, ..self }
    }

    /// Emulates the operators of a candidate that the grammar lacks.
    pub fn with_emulation(self) -> Self {
        CegisLoop { reconstructors: self.reconstructors.with_emulation(true), ..self }
    }

    /// Declares that the learner enumerates the terms within the weight bounds. Once it is
    /// exhausted, the loops without this declaration end too.
    pub fn into_exhaustive(self) -> Self {
        CegisLoop { is_exhaustive: true, ..self }
    }

    fn advance_search(&mut self, budget: &mut WorkBudget) -> StepResult<Vec<Term>> {
        if let Some(pending) = self.pending.take() {
            return self.poll_verifier(pending, budget);
        }
        if let Some(solution) = &self.solution {
            let Some(variant) = self.rounded_variants.pop() else {
                return StepResult::Found(solution.clone());
            };
            return self.test_candidate(variant, budget);
        }
        match self.learner.propose_candidate(budget) {
            StepResult::Found(bodies) => {
                let repeat_count = self.candidate_counts.entry(bodies.clone()).or_default();
                *repeat_count += 1;
                match self.spec.apply_definitions(bodies) {
                    Some(bodies)
                        if *repeat_count <= MAX_REPEATS && self.learner.has_proved_candidate() =>
                    {
                        self.verify_candidate(bodies, budget)
                    }
                    Some(bodies) if *repeat_count <= MAX_REPEATS => {
                        self.test_candidate(bodies, budget)
                    }
                    _ => StepResult::Exhausted(
                        "the learner repeated a candidate despite its counterexamples".into(),
                    ),
                }
            }
            StepResult::Infeasible(reason) => self.spec.conclude_infeasible(reason),
            other => other,
        }
    }

    fn test_candidate(
        &mut self,
        bodies: Vec<Term>,
        budget: &mut WorkBudget,
    ) -> StepResult<Vec<Term>> {
        budget.charge_work(self.spec.estimate_test_work(&bodies));
        let failures =
            self.spec.find_counterexamples(&bodies, tuning::CEGIS_DRIVER_FAILURES_PER_ROUND.get());
        if !failures.is_empty() {
            return self.handle_counterexamples(failures, budget);
        }
        self.verify_candidate(bodies, budget)
    }

    fn verify_candidate(
        &mut self,
        bodies: Vec<Term>,
        budget: &mut WorkBudget,
    ) -> StepResult<Vec<Term>> {
        let solution = self.reconstruct_solution(&bodies, budget);
        let max_size = self.solution.as_deref().map(compute_total_size);
        let size = solution.as_deref().map_or(u64::MAX, compute_total_size);
        if max_size.is_none_or(|max_size| size < max_size) {
            log::debug!(
                "{}: verifying a candidate of size {}",
                self.name(),
                compute_total_size(&bodies)
            );
            let query = self.spec.verifier.start_query(solution.as_ref().unwrap_or(&bodies), false);
            self.pending =
                Some(PendingCandidate { query, bodies, solution, start: Instant::now() });
        }
        StepResult::Pending
    }

    /// Derives `bodies` from the grammars, within the weight bounds.
    fn reconstruct_solution(
        &mut self,
        bodies: &[Term],
        budget: &mut WorkBudget,
    ) -> Option<Vec<Term>> {
        let solution = self.reconstructors.reconstruct_bodies(bodies, budget)?;
        let simplified = self.reconstructors.simplify_bodies(solution.clone(), budget);
        [simplified, solution].into_iter().find(|solution| self.spec.is_within_bounds(solution))
    }

    fn poll_verifier(
        &mut self,
        mut pending: PendingCandidate,
        budget: &mut WorkBudget,
    ) -> StepResult<Vec<Term>> {
        let uses_z3 = budget.context().stats.z3_queries.load(Relaxed) > 0;
        let is_free = uses_z3 && pending.start.elapsed() < self.grace_period;
        let mut poll = || self.spec.verifier.poll_query(&mut pending.query, POLL_INTERVAL);
        match if is_free { poll() } else { charge_elapsed_time(budget, poll) } {
            None => {
                self.pending = Some(pending);
                StepResult::Pending
            }
            Some(Satisfiability::Sat(point)) => self.handle_counterexamples(vec![point], budget),
            Some(Satisfiability::Unsat) => match pending.solution {
                Some(solution) => self.accept_solution(&pending.bodies, solution, budget),
                None if self.learner.block_candidate() => StepResult::Pending,
                None => StepResult::Exhausted(
                    "no solution found could be reconstructed in the grammar".into(),
                ),
            },
            Some(Satisfiability::Unknown(reason)) => self.spec.handle_unknown(reason),
        }
    }

    /// Returns `solution`, the verified reconstruction of `bodies`, unless rounding may shrink it.
    fn accept_solution(
        &mut self,
        bodies: &[Term],
        solution: Vec<Term>,
        budget: &mut WorkBudget,
    ) -> StepResult<Vec<Term>> {
        if compute_total_size(&solution) <= compute_total_size(bodies) + MAX_RECONSTRUCTION_GROWTH {
            return StepResult::Found(solution);
        }
        self.rounded_variants = generate_rounded_variants(bodies, &mut self.reconstructors, budget);
        if self.solution.replace(solution).is_none() {
            self.remaining_work = tuning::CEGIS_DRIVER_ROUNDING_BUDGET.get();
        }
        StepResult::Pending
    }

    fn handle_counterexamples(
        &mut self,
        failures: Vec<Point>,
        budget: &mut WorkBudget,
    ) -> StepResult<Vec<Term>> {
        if self.solution.is_some() {
            return StepResult::Pending;
        }
        budget.context().stats.counterexamples.fetch_add(1, Relaxed);
        if let Some(reason) = self.spec.record_counterexample(&failures[0]) {
            return self.spec.conclude_infeasible(reason);
        }
        self.learner.add_counterexamples(failures);
        StepResult::Pending
    }
}

impl<L: Learner> Strategy<Vec<Term>> for CegisLoop<'_, L> {
    fn name(&self) -> &'static str {
        self.learner.name()
    }

    fn run_step(&mut self, budget: &mut WorkBudget) -> StepResult<Vec<Term>> {
        let work_before = budget.work_done();
        if !self.is_exhaustive && self.spec.is_bound_exhausted.load(Relaxed) {
            self.remaining_work =
                self.remaining_work.min(tuning::CEGIS_DRIVER_BOUNDED_SEARCH_BUDGET.get());
        }
        let result = match self.remaining_work {
            0 => StepResult::Exhausted("the search exhausted its work budget".into()),
            _ => self.advance_search(budget),
        };
        self.remaining_work = self.remaining_work.saturating_sub(budget.work_done() - work_before);
        if self.is_exhaustive
            && self.spec.is_bounded()
            && matches!(result, StepResult::Exhausted(_))
        {
            self.spec.is_bound_exhausted.store(true, Relaxed);
        }
        match (result, &self.solution) {
            (StepResult::Exhausted(_), Some(solution)) => StepResult::Found(solution.clone()),
            (result, _) => result,
        }
    }

    fn best_solution(&self) -> Option<Vec<Term>> {
        self.solution.clone()
    }
}
