//! The interface between a search strategy and the scheduler.

use super::Goal;
use super::bank::{Bank, EnumerationStatus};
use super::deduce::Deducer;
use crate::runtime::WorkBudget;

/// The result of one search step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StepResult<T> {
    /// The search is not finished.
    Pending,
    /// A solution that the verifier has yet to check.
    Found(T),
    /// No solution exists, with the reason. It requires a proof.
    Infeasible(String),
    /// This strategy has exhausted its search space, with the reason.
    Exhausted(String),
}

/// A resumable search for a `T`.
pub trait Strategy<T>: Send {
    /// The name shown in statistics.
    fn name(&self) -> &'static str;

    /// Runs one step, charged to `budget`. Early steps should be short, and each should end soon
    /// after `budget` is exhausted. Initialization belongs here and not in the constructor, because
    /// most strategies of an easy task never run.
    fn run_step(&mut self, budget: &mut WorkBudget) -> StepResult<T>;

    /// A solution that the strategy is still improving, used as the fallback when a limit is
    /// reached.
    fn best_solution(&self) -> Option<T> {
        None
    }
}

/// Populates an engine's bank in a custom order. Each enumerator is bound to one bank.
pub trait Enumerator: Send {
    /// Adds terms until `budget` is exhausted or a term satisfies `goal`.
    fn enumerate_terms(
        &mut self,
        bank: &mut Bank,
        deducer: &mut dyn Deducer,
        goal: &Goal,
        budget: &mut WorkBudget,
    ) -> EnumerationStatus;

    /// Whether the engine should restart with an empty bank and a new enumerator.
    fn needs_restart(&self) -> bool {
        false
    }
}

/// Runs `strategy` until it concludes or `budget` is exhausted, and returns its solution.
pub fn run_strategy<T>(strategy: &mut impl Strategy<T>, budget: &mut WorkBudget) -> Option<T> {
    while budget.charge_work(1_000) {
        match strategy.run_step(budget) {
            StepResult::Pending => {}
            StepResult::Found(solution) => return Some(solution),
            StepResult::Infeasible(_) | StepResult::Exhausted(_) => break,
        }
    }
    strategy.best_solution()
}
