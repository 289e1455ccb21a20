//! Work is counted, not timed, so that a single-threaded run is deterministic.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::workers::Workers;

/// An amount of work. One unit is calibrated to about a nanosecond.
pub type Work = u64;

/// A flag that cancels searches. Clones share its state.
#[derive(Clone, Debug, Default)]
pub struct CancellationFlag {
    raised: Arc<AtomicBool>,
    parent: Option<Arc<CancellationFlag>>,
}

impl CancellationFlag {
    /// Cancels every search that polls this flag or one of its descendants.
    pub fn raise(&self) {
        self.raised.store(true, Relaxed);
    }

    /// Whether this flag or one of its ancestors is raised.
    #[inline]
    pub fn is_raised(&self) -> bool {
        self.raised.load(Relaxed) || self.parent.as_ref().is_some_and(|parent| parent.is_raised())
    }

    /// A flag that is raised with this one, and can also be raised alone.
    pub fn create_child(&self) -> CancellationFlag {
        CancellationFlag { raised: Arc::default(), parent: Some(Arc::new(self.clone())) }
    }
}

/// A run's counters.
#[derive(Debug, Default, serde::Serialize)]
pub struct Stats {
    /// Candidate programs evaluated.
    pub programs: AtomicU64,
    /// Terms stored in banks.
    pub banked: AtomicU64,
    /// Candidates refuted by an example or a point that the search had not used.
    pub counterexamples: AtomicU64,
    /// Queries sent to z3.
    pub z3_queries: AtomicU64,
    /// Counted work, over all strategies.
    pub work: AtomicU64,
    /// The name of the strategy that decided the problem.
    pub strategy: std::sync::Mutex<&'static str>,
}

/// The state shared by all strategies of a run.
#[derive(Clone, Debug)]
pub struct Context {
    /// Cancels the run.
    pub stop: CancellationFlag,
    /// The run's counters.
    pub stats: Arc<Stats>,
    /// Seeds every random choice.
    pub seed: u64,
    /// The maximum number of concurrent strategies; 0 for one per core.
    pub threads: usize,
    /// The memory limit of one bank, in bytes.
    pub bank_bytes: usize,
    /// The search ends after evaluating this many candidates.
    pub max_programs: u64,
}

impl Default for Context {
    fn default() -> Self {
        let (stop, stats) = Default::default();
        Context { stop, stats, seed: 0, threads: 1, bank_bytes: 1 << 28, max_programs: u64::MAX }
    }
}

/// Counts one strategy's work against a limit, and reports cancellation.
#[derive(Debug)]
pub struct WorkBudget {
    context: Context,
    work_done: Work,
    limit: Work,
    workers: Option<Arc<Workers>>,
}

impl WorkBudget {
    /// A budget with no work limit, which only `context` can cancel.
    pub fn new(context: &Context) -> WorkBudget {
        WorkBudget { context: context.clone(), work_done: 0, limit: Work::MAX, workers: None }
    }

    /// The number of candidate programs that may still be evaluated.
    pub fn remaining_programs(&self) -> u64 {
        self.context.max_programs.saturating_sub(self.context.stats.programs.load(Relaxed))
    }

    /// Lets the work charged to this budget run on `workers`.
    pub fn with_workers(self, workers: Option<Arc<Workers>>) -> WorkBudget {
        WorkBudget { workers, ..self }
    }

    /// The threads available for data parallelism, if any.
    pub fn workers(&self) -> Option<&Arc<Workers>> {
        self.workers.as_ref()
    }

    /// The run's shared state.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The work counted so far.
    pub fn work_done(&self) -> Work {
        self.work_done
    }

    /// The work remaining before the innermost limit.
    pub fn remaining_work(&self) -> Work {
        self.limit.saturating_sub(self.work_done)
    }

    /// Charges `work`, and returns `false` if the budget is then exhausted.
    #[inline]
    pub fn charge_work(&mut self, work: usize) -> bool {
        self.work_done += work as Work;
        !self.is_exhausted()
    }

    /// Whether the limit is reached or the run is cancelled.
    #[inline]
    pub fn is_exhausted(&self) -> bool {
        self.work_done >= self.limit || self.context.stop.is_raised()
    }

    /// Counts up to `requested` candidate programs, and returns how many `max_programs` allows.
    pub fn reserve_programs(&mut self, requested: usize) -> usize {
        let Context { stats, max_programs, stop, .. } = &self.context;
        let allowed =
            max_programs.saturating_sub(stats.programs.load(Relaxed)).min(requested as u64);
        stats.programs.fetch_add(allowed, Relaxed);
        if allowed == 0 && requested > 0 {
            stop.raise();
        }
        allowed as usize
    }

    /// Runs `job` with at most `quota` more work.
    pub fn run_with_limit<T>(&mut self, quota: Work, job: impl FnOnce(&mut WorkBudget) -> T) -> T {
        let outer_limit = self.limit;
        self.limit = outer_limit.min(self.work_done.saturating_add(quota));
        let result = job(self);
        self.limit = outer_limit;
        result
    }
}
