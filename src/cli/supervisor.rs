//! Supervises a run: shows its progress, and prints a fallback response if the run does not exit
//! promptly after a limit or a signal.
//!
//! The search checks the same limits, and normally exits by itself within the grace period. Parsing
//! does not check them.

use std::io::IsTerminal;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressStyle};

use super::signals::{SignalState, spawn_thread};
use super::{CliResult, output};
use crate::runtime::StopReason;
use crate::solve::{Control, find_exceeded_limit, get_default_memory_limit, read_used_bytes};

const POLL_INTERVAL: Duration = Duration::from_millis(5);
const GRACE_PERIOD: Duration = Duration::from_millis(60);
const PROGRESS_DELAY: Duration = Duration::from_secs(1);

/// The resource limits of the process, and its verbosity.
#[derive(Clone, Copy)]
pub struct RunLimits {
    pub timeout: Option<Duration>,
    pub memory: Option<usize>,
    pub is_quiet: bool,
}

/// The output that is printed if the run must be terminated now.
#[derive(Default)]
pub struct FallbackOutput {
    /// The unprinted text of the solutions found so far. If it is set, a signal causes a normal
    /// exit.
    pub solution: Option<String>,
    /// The response to a query that is not solved.
    pub failure: &'static str,
    /// The number of queries that are known to need a response, besides any in `solution`.
    pub failure_count: usize,
}

#[derive(Default)]
struct SupervisorState {
    fallback_output: FallbackOutput,
    control: Control,
    progress: Option<ProgressBar>,
}

/// All output of a run goes through its supervisor, so that no response is duplicated or truncated.
pub struct Supervisor {
    start_time: Instant,
    limits: Mutex<RunLimits>,
    state: Mutex<SupervisorState>,
    signals: SignalState,
}

impl Supervisor {
    pub fn start(limits: RunLimits, fallback_output: FallbackOutput) -> CliResult<Arc<Supervisor>> {
        let supervisor = Arc::new(Supervisor {
            start_time: Instant::now(),
            limits: Mutex::new(limits),
            state: Mutex::new(SupervisorState { fallback_output, ..SupervisorState::default() }),
            signals: SignalState::install_handlers()?,
        });
        let thread_supervisor = supervisor.clone();
        spawn_thread(move || thread_supervisor.run_monitor_loop())?;
        Ok(supervisor)
    }

    /// Replaces the limits. The timeout still counts from the start of the run.
    pub fn set_limits(&self, limits: RunLimits) {
        *self.limits.lock().unwrap_or_else(PoisonError::into_inner) = limits;
    }

    fn get_limits(&self) -> RunLimits {
        *self.limits.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The time remaining until the whole run's timeout.
    pub fn remaining_time(&self) -> Option<Duration> {
        self.get_limits().timeout.map(|timeout| timeout.saturating_sub(self.start_time.elapsed()))
    }

    /// Sets `fallback_output`, and the `control` of the search that a signal cancels.
    pub fn begin_search(&self, control: &Control, fallback_output: FallbackOutput) {
        let mut state = self.lock();
        (state.fallback_output, state.control) = (fallback_output, control.clone());
    }

    /// Sets the text written to stdout if a timeout, the memory limit or a signal terminates the
    /// process.
    pub fn set_fallback_output(&self, fallback_output: FallbackOutput) {
        self.lock().fallback_output = fallback_output;
    }

    /// Prints `text` on stdout and `diagnostics` on stderr, and sets `fallback_output`.
    pub fn print_response(
        &self,
        text: &str,
        diagnostics: &[String],
        fallback_output: FallbackOutput,
    ) -> CliResult {
        let mut state = self.lock();
        state.fallback_output = fallback_output;
        if let Some(progress) = state.progress.take() {
            progress.finish_and_clear();
        }
        output::write_stdout(text)?;
        diagnostics.iter().for_each(output::write_stderr);
        Ok(())
    }

    /// Terminates the process if a signal has been received.
    pub fn exit_if_signaled(&self) {
        if self.signals.is_caught() {
            self.terminate_run(self.lock(), StopReason::Cancelled);
        }
    }

    /// Exits with status 0, without printing the fallback output or spending time on deallocation.
    pub fn exit(&self) -> ! {
        let _guard = self.lock();
        std::process::exit(0)
    }

    fn lock(&self) -> MutexGuard<'_, SupervisorState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run_monitor_loop(&self) {
        std::thread::sleep(POLL_INTERVAL);
        let is_terminal = std::io::stderr().is_terminal();
        let mut overdue_since = None;
        loop {
            let (limits, resident_bytes) = (self.get_limits(), read_used_bytes());
            let memory_limit = limits.memory.unwrap_or_else(get_default_memory_limit);
            let deadline = limits.timeout.and_then(|timeout| self.start_time.checked_add(timeout));
            let is_interrupted = self.signals.is_caught();
            let reason = is_interrupted
                .then_some(StopReason::Cancelled)
                .or_else(|| find_exceeded_limit(deadline, resident_bytes, memory_limit));
            overdue_since = reason.map(|_| overdue_since.unwrap_or_else(Instant::now));
            let overdue = overdue_since.map_or(Duration::ZERO, |since| since.elapsed());
            match (self.state.try_lock(), reason) {
                (Ok(state), Some(reason))
                    if overdue > GRACE_PERIOD
                        || resident_bytes > memory_limit.saturating_add(memory_limit / 10) =>
                {
                    self.terminate_run(state, reason)
                }
                (Ok(state), _) if is_interrupted => state.control.stop.raise(),
                (Ok(mut state), None) if is_terminal && !limits.is_quiet => {
                    self.show_progress(&mut state, resident_bytes)
                }
                // The run is blocked writing to a pipe that is not being read.
                (Err(_), _) if overdue > 10 * GRACE_PERIOD => self.signals.exit_if_caught(),
                _ => {}
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    fn show_progress(&self, state: &mut SupervisorState, resident_bytes: usize) {
        let (elapsed, programs) =
            (self.start_time.elapsed(), state.control.stats.programs.load(Relaxed));
        if elapsed < PROGRESS_DELAY
            || (state.fallback_output.failure_count == 0
                && state.fallback_output.solution.is_none())
            || programs == 0
        {
            return;
        }
        let style =
            || ProgressStyle::with_template("{wide_msg}").expect("the template is well formed");
        let progress =
            state.progress.get_or_insert_with(|| ProgressBar::no_length().with_style(style()));
        let hint = if state.fallback_output.solution.is_some() {
            "; Ctrl-C exits with the solutions found so far"
        } else {
            ""
        };
        let (seconds, programs, megabytes) =
            (elapsed.as_secs(), HumanCount(programs), resident_bytes >> 20);
        progress.set_message(format!(
            "searching: {seconds} s, {programs} programs, {megabytes} MB{hint}"
        ));
    }

    fn terminate_run(&self, state: MutexGuard<'_, SupervisorState>, reason: StopReason) -> ! {
        state.control.stop.raise();
        if let Some(progress) = &state.progress {
            progress.finish_and_clear();
        }
        let FallbackOutput { solution, failure, failure_count } = &state.fallback_output;
        let text = solution.clone().unwrap_or_default() + &failure.repeat(*failure_count);
        let print_result = output::write_stdout(text).map_err(output::write_stderr);
        if !self.get_limits().is_quiet {
            output::write_stderr(reason);
        }
        if solution.is_none() {
            self.signals.exit_if_caught();
        }
        signal_hook::low_level::exit(print_result.is_err().into())
    }
}
