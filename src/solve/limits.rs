//! Enforces a run's time, memory and program limits.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::{Control, Options};
use crate::runtime::{Context, StopReason, memory};
use crate::search::Outcome;

const POLL_INTERVAL: Duration = Duration::from_millis(5);
/// Each bank gets the memory limit divided by this, because several grow concurrently and their
/// vectors double.
const BANK_MEMORY_DIVISOR: usize = 6;
/// Beyond this size, the cost of searching a bank outweighs the benefit of more terms.
const MAX_BANK_BYTES: usize = 1 << 30;

/// Runs `search` with a context that is cancelled when a limit in `options` is reached. If `search`
/// fails, the reason names that limit.
pub(super) fn run_with_limits<T>(
    options: &Options,
    control: &Control,
    search: impl FnOnce(&Context) -> Outcome<T>,
) -> Outcome<T> {
    let memory = options.memory.unwrap_or_else(get_default_memory_limit);
    let context = Context {
        stop: control.stop.create_child(),
        stats: control.stats.clone(),
        seed: options.seed,
        threads: options.threads.unwrap_or(0),
        bank_bytes: (memory / BANK_MEMORY_DIVISOR).min(MAX_BANK_BYTES),
        max_programs: options.max_programs.unwrap_or(u64::MAX),
    };
    let deadline = options.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let (done_sender, done_receiver) = mpsc::channel::<()>();
    let (reason_sender, reason_receiver) = mpsc::channel();
    let stop = context.stop.clone();
    // Detached, because joining would add the thread's wake-up latency to every easy task.
    let watchdog = std::thread::Builder::new().spawn(move || {
        while done_receiver.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            if let Some(reason) = find_exceeded_limit(deadline, read_used_bytes(), memory) {
                reason_sender.send(reason).ok();
                return stop.raise();
            }
        }
    });
    if let Err(error) = watchdog {
        return Outcome::Failed(format!("could not start a thread: {error}"));
    }
    let outcome = search(&context);
    drop(done_sender);
    let Outcome::Failed(cause) = outcome else { return outcome };
    let stop_reason = if control.stop.is_raised() {
        Some(StopReason::Cancelled)
    } else if context.stats.programs.load(Relaxed) >= context.max_programs {
        Some(StopReason::ProgramLimit)
    } else {
        reason_receiver.try_recv().ok()
    };
    Outcome::Failed(stop_reason.map_or(cause, |reason| reason.to_string()))
}

/// Returns the reason to stop if `deadline` has passed or `used_bytes` exceeds `limit_bytes`.
pub fn find_exceeded_limit(
    deadline: Option<Instant>,
    used_bytes: usize,
    limit_bytes: usize,
) -> Option<StopReason> {
    if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
        return Some(StopReason::Timeout);
    }
    (used_bytes > limit_bytes).then_some(StopReason::OutOfMemory { limit_bytes })
}

/// Returns the resident memory of this process and of the z3 processes that it has started.
pub fn read_used_bytes() -> usize {
    let z3_bytes =
        crate::smt::list_z3_process_ids().into_iter().map(memory::read_tree_resident_bytes);
    memory::read_resident_bytes(std::process::id()) + z3_bytes.sum::<usize>()
}

/// Returns four fifths of the memory that is available to this process, in bytes.
pub fn get_default_memory_limit() -> usize {
    static LIMIT: LazyLock<usize> = LazyLock::new(|| memory::read_available_bytes() / 5 * 4);
    *LIMIT
}
