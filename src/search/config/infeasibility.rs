//! Interleaves attempts to prove infeasibility with a search, on the search's thread.

use crate::problem::{Function, Term};
use crate::runtime::{Work, WorkBudget};
use crate::search::portfolio::PortfolioEntry;
use crate::search::{StepResult, Strategy};
use crate::unrealizability::{Argument, ProofStatus, Prover};
use crate::verify::Point;

/// The search's work before each list of arguments is tried.
const PROOF_STAGES: [(Work, &[Argument]); 3] = [
    (4_000_000, Argument::FAST),
    (12_000_000, &[Argument::UnreadParams]),
    (120_000_000, Argument::SLOW),
];
/// The search does this many units of work for each unit of a proof attempt.
const SEARCH_WORK_RATIO: Work = 4;

/// What an attempt to prove infeasibility needs.
pub struct ProofInputs<'a> {
    /// The functions to synthesize.
    pub functions: &'a [Function],
    /// Builds a formula, without macros, that every solution satisfies at every point.
    pub build_formula: &'a (dyn Fn() -> Option<Term> + Sync),
    /// Lists at least one point, the most promising first.
    pub list_points: &'a (dyn Fn() -> Vec<Point> + Sync),
}

/// Makes the first of `entries` also try to prove infeasibility, if the user restricts a grammar.
pub fn attach_prover<'a, T: 'a>(
    mut entries: Vec<PortfolioEntry<'a, T>>,
    inputs: ProofInputs<'a>,
) -> Vec<PortfolioEntry<'a, T>> {
    if !entries.is_empty() && inputs.functions.iter().any(|function| function.restricted) {
        let entry = entries.remove(0).map_strategy(|search| ProvingSearch {
            search,
            inputs,
            stage: 0,
            prover: None,
            search_work: 0,
            next_proof_work: PROOF_STAGES[0].0,
            exhaustion_reason: None,
            is_proved: false,
        });
        entries.insert(0, entry);
    }
    entries
}

struct ProvingSearch<'a, T> {
    search: Box<dyn Strategy<T> + 'a>,
    inputs: ProofInputs<'a>,
    /// The index in [`PROOF_STAGES`] of the arguments being tried.
    stage: usize,
    prover: Option<Prover<'a>>,
    search_work: Work,
    /// The value of `search_work` at which the prover takes its next step.
    next_proof_work: Work,
    /// Set once the search has ended, after which only the prover runs.
    exhaustion_reason: Option<String>,
    is_proved: bool,
}

impl<T> ProvingSearch<'_, T> {
    fn run_proof_step(
        &mut self,
        arguments: &'static [Argument],
        budget: &mut WorkBudget,
    ) -> StepResult<T> {
        let ProofInputs { functions, build_formula, list_points } = self.inputs;
        if self.prover.is_none() {
            self.prover = build_formula().map(|formula| Prover::new(functions, formula, arguments));
        }
        let work_before = budget.work_done();
        match self.prover.as_mut().map(|prover| prover.run_step(list_points, budget)) {
            Some(ProofStatus::Proved(reason)) => {
                self.is_proved = true;
                return StepResult::Infeasible(reason);
            }
            Some(ProofStatus::Pending) => {
                self.next_proof_work += SEARCH_WORK_RATIO * (budget.work_done() - work_before)
            }
            Some(ProofStatus::Exhausted) | None => {
                (self.stage, self.prover) = (self.stage + 1, None);
                self.next_proof_work =
                    PROOF_STAGES.get(self.stage).map_or(Work::MAX, |stage| stage.0);
            }
        }
        StepResult::Pending
    }
}

impl<T> Strategy<T> for ProvingSearch<'_, T> {
    fn name(&self) -> &'static str {
        if self.is_proved { "unrealizability" } else { self.search.name() }
    }

    fn run_step(&mut self, budget: &mut WorkBudget) -> StepResult<T> {
        match (PROOF_STAGES.get(self.stage), &self.exhaustion_reason) {
            (Some((_, arguments)), reason)
                if reason.is_some() || self.search_work >= self.next_proof_work =>
            {
                return self.run_proof_step(arguments, budget);
            }
            (_, Some(reason)) => return StepResult::Exhausted(reason.clone()),
            _ => {}
        }
        let work_before = budget.work_done();
        let result = self.search.run_step(budget);
        self.search_work += budget.work_done() - work_before;
        match result {
            // A search within a size bound is expected to end without a solution.
            StepResult::Exhausted(reason)
                if self.inputs.functions.iter().all(|function| function.max_weight.is_none()) =>
            {
                self.exhaustion_reason = Some(reason);
                StepResult::Pending
            }
            result => result,
        }
    }

    fn best_solution(&self) -> Option<T> {
        self.search.best_solution()
    }
}
