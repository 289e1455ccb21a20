//! Serves a sequence of related queries: checks an earlier solution, or resumes an enumeration.

use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::alternatives::solutions;
use super::{Control, Options, limits};
use crate::problem::{Problem, Specification, Term};
use crate::runtime::{CancellationFlag, Context, StopReason};
use crate::search::Outcome;
use crate::verify;

/// Whether `bodies` are proved to solve `problem` within the limits of `options`.
pub fn recheck_solution(
    problem: &Problem,
    bodies: &[Term],
    options: &Options,
    control: &Control,
) -> bool {
    let check_solution = |context: &Context| {
        Outcome::Solved(verify::check(problem, bodies, options.verify, context).is_ok())
    };
    // Evaluating examples takes less time than starting the thread that enforces the limits.
    let outcome = match problem.classify_specification() {
        Specification::Examples(_) if !options.verify => {
            check_solution(&Context { stop: control.stop.clone(), ..Context::default() })
        }
        _ => limits::run_with_limits(options, control, check_solution),
    };
    *control.stats.strategy.lock().unwrap_or_else(std::sync::PoisonError::into_inner) =
        "previous solution";
    outcome == Outcome::Solved(true)
}

/// An enumeration of solutions that keeps its bank and counterexamples between requests. It runs on
/// its own thread, which is suspended until the next request and ends when this is dropped.
pub struct SolutionStream {
    requests: Sender<()>,
    outcomes: Receiver<Outcome>,
    stop: CancellationFlag,
}

impl SolutionStream {
    /// Creates the stream of solutions of `problem`. The timeout in `options` is ignored.
    pub fn start(problem: Problem, options: &Options, control: &Control) -> SolutionStream {
        let ((requests, request_receiver), (outcome_sender, outcomes)) =
            (mpsc::channel(), mpsc::channel());
        let options = Options { timeout: None, ..options.clone() };
        let control = Control { stop: control.stop.create_child(), stats: control.stats.clone() };
        let stop = control.stop.clone();
        let enumerate = move || {
            let wait_for_request =
                || request_receiver.recv().map_or(ControlFlow::Break(()), ControlFlow::Continue);
            wait_for_request()?;
            let outcome = solutions(&problem, &options, &control, usize::MAX, |bodies| {
                outcome_sender.send(Outcome::Solved(bodies.to_vec())).ok();
                wait_for_request()
            });
            outcome.into_result().or_else(|failure| outcome_sender.send(failure)).ok();
            ControlFlow::Continue(())
        };
        // If the thread fails to spawn, the channels are closed, which ends the stream.
        std::thread::Builder::new().spawn(enumerate).ok();
        SolutionStream { requests, outcomes, stop }
    }

    /// Waits up to `timeout` for the next solution for which `is_accepted` returns true.
    pub fn find_next(
        &mut self,
        timeout: Option<Duration>,
        mut is_accepted: impl FnMut(&[Term]) -> bool,
    ) -> Outcome {
        let start_time = Instant::now();
        loop {
            self.requests.send(()).ok();
            let remaining_time =
                timeout.unwrap_or(Duration::MAX).saturating_sub(start_time.elapsed());
            return match self.outcomes.recv_timeout(remaining_time) {
                Ok(Outcome::Solved(bodies)) if !is_accepted(&bodies) => continue,
                Ok(outcome) => outcome,
                Err(RecvTimeoutError::Timeout) => Outcome::Failed(StopReason::Timeout.to_string()),
                Err(RecvTimeoutError::Disconnected) => {
                    Outcome::Failed("found no further solution".into())
                }
            };
        }
    }
}

impl Drop for SolutionStream {
    fn drop(&mut self) {
        self.stop.raise();
    }
}
