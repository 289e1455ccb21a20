//! Weighted fair scheduling of strategies by counted work.
//!
//! The strategy with the least work per unit of weight runs next. Easy problems finish before any
//! thread is started.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use super::{StepResult, Strategy};
use crate::problem::Term;
use crate::runtime::{CancellationFlag, Context, Work, WorkBudget, Workers, tuning};

/// The result of a search.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome<T = Vec<Term>> {
    /// A solution: for a whole problem, one body for each function.
    Solved(T),
    /// It is proved that no solution exists. Holds the reason.
    Infeasible(String),
    /// The search ended without a solution or a proof. Holds the reason.
    Failed(String),
}

impl<T> Outcome<T> {
    /// Returns the solution, or else the same unsolved outcome converted to `Outcome<U>`.
    pub fn into_result<U>(self) -> Result<T, Outcome<U>> {
        match self {
            Outcome::Solved(solution) => Ok(solution),
            Outcome::Infeasible(reason) => Err(Outcome::Infeasible(reason)),
            Outcome::Failed(reason) => Err(Outcome::Failed(reason)),
        }
    }
}

/// A strategy in a portfolio, with its scheduling state.
pub struct PortfolioEntry<'a, T> {
    strategy: Box<dyn Strategy<T> + 'a>,
    weight: u32,
    /// The work done so far divided by `weight`, plus the start delay.
    virtual_time: Work,
    end_signal: Option<(CancellationFlag, &'static str)>,
}

impl<'a, T> PortfolioEntry<'a, T> {
    /// Creates an entry that gives `strategy` work in proportion to `weight`. Ties go to the entry
    /// listed first.
    pub fn new(strategy: impl Strategy<T> + 'a, weight: u32) -> PortfolioEntry<'a, T> {
        PortfolioEntry {
            strategy: Box::new(strategy),
            weight: weight.max(1),
            virtual_time: 0,
            end_signal: None,
        }
    }

    /// Delays the strategy until every other entry has done `work` per unit of its weight.
    pub fn with_start_delay(self, work: Work) -> PortfolioEntry<'a, T> {
        PortfolioEntry { virtual_time: work, ..self }
    }

    /// Replaces the strategy by the one that `wrap` builds around it.
    pub fn map_strategy<S: Strategy<T> + 'a>(
        self,
        wrap: impl FnOnce(Box<dyn Strategy<T> + 'a>) -> S,
    ) -> PortfolioEntry<'a, T> {
        PortfolioEntry { strategy: Box::new(wrap(self.strategy)), ..self }
    }

    /// Makes the strategy count as exhausted, for `reason`, once `signal` is raised.
    pub fn with_end_signal(self, signal: CancellationFlag, reason: &'static str) -> Self {
        PortfolioEntry { end_signal: Some((signal, reason)), ..self }
    }

    /// The strategy's work so far divided by its weight, plus its start delay.
    pub fn virtual_time(&self) -> Work {
        self.virtual_time
    }

    /// The name shown in statistics.
    pub fn name(&self) -> &'static str {
        self.strategy.name()
    }

    /// See [`Strategy::best_solution`].
    pub fn best_solution(&self) -> Option<T> {
        self.strategy.best_solution()
    }

    /// Runs one step of the strategy and advances its virtual time.
    pub fn run_slice(&mut self, budget: &mut WorkBudget) -> StepResult<T> {
        if let Some((signal, reason)) = &self.end_signal
            && signal.is_raised()
        {
            return self
                .best_solution()
                .map_or_else(|| StepResult::Exhausted((*reason).into()), StepResult::Found);
        }
        let work_before = budget.work_done();
        let step_result = self.strategy.run_step(budget);
        let work = (budget.work_done() - work_before).max(tuning::PORTFOLIO_MIN_SLICE_WORK.get());
        self.virtual_time += work / Work::from(self.weight);
        step_result
    }
}

struct SchedulerState<'a, T> {
    ready_queue: Vec<PortfolioEntry<'a, T>>,
    outcome: Option<Outcome<T>>,
    last_failure_reason: String,
    total_work: Work,
}

/// Runs `entries` until one solves the problem or proves it infeasible, all are exhausted, or
/// `context` is cancelled.
pub fn run_portfolio<T: Send>(
    entries: Vec<PortfolioEntry<'_, T>>,
    context: &Context,
) -> Outcome<T> {
    let context = Context { stop: context.stop.create_child(), ..context.clone() };
    let mut shared_state = Mutex::new(SchedulerState {
        ready_queue: entries,
        outcome: None,
        last_failure_reason: "the search was stopped".into(),
        total_work: 0,
    });
    if run_worker_loop(&shared_state, &context, None) {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let thread_limit = if context.threads == 0 { cores() } else { context.threads };
        let state = shared_state.get_mut().unwrap_or_else(PoisonError::into_inner);
        let strategy_count = state.ready_queue.len();
        let workers = Arc::new(Workers::new(thread_limit, strategy_count));
        let run_to_end = || _ = run_worker_loop(&shared_state, &context, Some(&workers));
        let extra_thread_count = strategy_count.min(thread_limit) - 1;
        let build_pool = || rayon::ThreadPoolBuilder::new().num_threads(extra_thread_count).build();
        match (extra_thread_count > 0).then(build_pool) {
            Some(Ok(pool)) => pool.in_place_scope(|scope| {
                scope.spawn_broadcast(|_, _| run_to_end());
                run_to_end();
            }),
            _ => run_to_end(),
        }
    }
    let shared_state = shared_state.into_inner().unwrap_or_else(PoisonError::into_inner);
    let best_so_far = || {
        shared_state.ready_queue.iter().find_map(PortfolioEntry::best_solution).map(Outcome::Solved)
    };
    shared_state
        .outcome
        .or_else(best_so_far)
        .unwrap_or(Outcome::Failed(shared_state.last_failure_reason))
}

/// Runs time slices: without `workers`, only until the total work reaches `PORTFOLIO_SINGLE_THREAD_WORK`.
/// Returns whether any work remains.
fn run_worker_loop<T>(
    shared_state: &Mutex<SchedulerState<'_, T>>,
    context: &Context,
    workers: Option<&Arc<Workers>>,
) -> bool {
    let lock = || shared_state.lock().unwrap_or_else(PoisonError::into_inner);
    loop {
        let mut state = lock();
        let next =
            (0..state.ready_queue.len()).min_by_key(|&index| state.ready_queue[index].virtual_time);
        let Some(next) = next.filter(|_| !context.stop.is_raised()) else { return false };
        if workers.is_none() && state.total_work >= tuning::PORTFOLIO_SINGLE_THREAD_WORK.get() {
            return true;
        }
        let mut entry = state.ready_queue.remove(next);
        drop(state);

        let mut budget = WorkBudget::new(context).with_workers(workers.cloned());
        let step_result = entry.run_slice(&mut budget);
        let work = budget.work_done().max(tuning::PORTFOLIO_MIN_SLICE_WORK.get());
        context.stats.work.fetch_add(work, Relaxed);

        let name = entry.name();
        log::trace!("{name}: ran a step of {work} work units");

        let mut state = lock();
        state.total_work += work;
        let outcome = match step_result {
            StepResult::Pending => None,
            StepResult::Found(solution) => Some(Outcome::Solved(solution)),
            StepResult::Infeasible(reason) => Some(Outcome::Infeasible(reason)),
            StepResult::Exhausted(reason) => {
                log::debug!("{name}: exhausted: {reason}");
                workers.inspect(|workers| workers.release_strategy());
                state.last_failure_reason = reason;
                continue;
            }
        };
        // A cancelled search may have concluded infeasibility from a partially enumerated cost
        // level.
        let is_sound = !context.stop.is_raised() || matches!(outcome, Some(Outcome::Solved(_)));
        if outcome.is_some() && state.outcome.is_none() && is_sound {
            log::debug!("{name}: concluded after {} work units in total", state.total_work);
            *context.stats.strategy.lock().unwrap_or_else(PoisonError::into_inner) = name;
            state.outcome = outcome;
            context.stop.raise();
        }
        state.ready_queue.push(entry);
    }
}
