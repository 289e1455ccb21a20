//! The threads that the strategies of a portfolio leave idle, lent to them for data parallelism.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// A thread pool that starts when a strategy first has enough parallel work for it.
#[derive(Debug)]
pub struct Workers {
    thread_limit: usize,
    strategy_count: AtomicUsize,
    pool: OnceLock<Option<ThreadPool>>,
}

impl Workers {
    /// Shares `thread_limit` threads with `strategy_count` concurrent strategies.
    pub fn new(thread_limit: usize, strategy_count: usize) -> Workers {
        Workers { thread_limit, strategy_count: strategy_count.into(), pool: OnceLock::new() }
    }

    /// Records that one strategy has ended, which may free a thread.
    pub fn release_strategy(&self) {
        self.strategy_count.fetch_sub(1, Relaxed);
    }

    /// Returns the pool, unless the strategies occupy every thread. A strategy blocks while its
    /// jobs run in the pool, so its own thread counts as idle.
    pub fn get_pool(&self) -> Option<&ThreadPool> {
        let idle_count = self.thread_limit.saturating_sub(self.strategy_count.load(Relaxed));
        let build_pool = || ThreadPoolBuilder::new().num_threads(idle_count + 1).build().ok();
        (idle_count > 0).then(|| self.pool.get_or_init(build_pool).as_ref())?
    }
}
