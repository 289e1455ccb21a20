//! The SMT-LIB text interface to z3. A transport only sends a script and returns its output.
//!
//! Each session has its own thread, so z3 starts and solves concurrently with the caller.

#[cfg(feature = "z3")]
#[path = "linked.rs"]
mod transport;
#[cfg(not(feature = "z3"))]
#[path = "process.rs"]
mod transport;

pub mod builtin;
pub mod model;
pub mod script;
mod session;
#[cfg(test)]
mod tests;

pub use transport::list_z3_process_ids;

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

pub use self::session::Session;
use crate::problem::{Binding, Term};
use crate::runtime::Context;

use crate::syntax::sexpr::{SExpr, SExprParser};
use crate::theory::{Sort, Value};

/// The interval between checks of the cancellation flag while waiting for z3.
pub const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// The reason for an `Unknown` verdict when z3 is not installed.
pub const Z3_MISSING_MESSAGE: &str =
    "this problem needs z3 on PATH: install it with `apt install z3` or `pip install z3-solver`";

static Z3_PATH: OnceLock<PathBuf> = OnceLock::new();

/// Makes later queries run the program at `path` instead of the `z3` on `PATH`. Only the first call
/// has an effect, and none does if libz3 is linked.
pub fn set_z3_path(path: PathBuf) {
    Z3_PATH.set(path).ok();
}

/// z3's verdict on a formula.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Satisfiability<T = Vec<Value>> {
    /// The formula is satisfiable. Holds a model.
    Sat(T),
    /// The formula is unsatisfiable.
    Unsat,
    /// z3 returned `unknown`, crashed or is not installed. Holds the reason.
    Unknown(String),
}

/// A z3 session. Dropping it terminates z3, even during a query.
pub struct Z3 {
    scripts: Sender<String>,
    replies: Receiver<Result<String, String>>,
    handle: transport::Handle,
    context: Context,
    /// The sorts of the variables in the last query.
    variable_sorts: Vec<Sort>,
}

impl Z3 {
    /// Starts z3 in the background and sends it `prelude`, whose output is discarded. A start-up
    /// failure is reported in the first reply.
    pub fn start(context: &Context, prelude: &'static str) -> Z3 {
        let (scripts, script_receiver) = mpsc::channel::<String>();
        let (reply_sender, replies) = mpsc::channel();
        let handle = transport::Handle::default();
        let shared = handle.clone();
        let serve = move || {
            let result = transport::run_transport(&shared, |exchange| {
                exchange(prelude)?;
                script_receiver.iter().try_for_each(|script| {
                    exchange(&script).map(|reply| _ = reply_sender.send(Ok(reply)))
                })
            });
            result.or_else(|error| reply_sender.send(Err(error))).ok();
        };
        // If the thread fails to spawn, the session's channels are closed, which is reported as a
        // crash.
        std::thread::Builder::new()
            .name("z3".into())
            .stack_size(transport::STACK_BYTES)
            .spawn(serve)
            .ok();
        Z3 { scripts, replies, handle, context: context.clone(), variable_sorts: Vec::new() }
    }

    /// Sends a script whose first output is that of a `check-sat`.
    pub fn send_script(&mut self, script: String) {
        self.context.stats.z3_queries.fetch_add(1, Relaxed);
        self.scripts.send(script).ok();
    }

    /// Waits up to `timeout` for the reply to the last script. After `sat`, `parse_model` receives
    /// the next expression.
    pub fn receive_reply<T>(
        &mut self,
        timeout: Duration,
        parse_model: impl FnOnce(&SExpr<'_>) -> Option<T>,
    ) -> Option<Satisfiability<T>> {
        let text = match self.replies.recv_timeout(timeout) {
            Ok(Ok(text)) => text,
            Ok(Err(error)) => return Some(Satisfiability::Unknown(error)),
            Err(RecvTimeoutError::Disconnected) => {
                return Some(Satisfiability::Unknown("z3 is not running".into()));
            }
            Err(RecvTimeoutError::Timeout) => return None,
        };
        let mut output = SExprParser::new(&text, 0).map_while(Result::ok);
        let verdict = match output.next().as_ref().and_then(SExpr::as_atom) {
            Some("unsat") => Some(Satisfiability::Unsat),
            Some("sat") => output.next().as_ref().and_then(parse_model).map(Satisfiability::Sat),
            _ => None,
        };
        let first_line =
            || text.lines().next().unwrap_or_default().chars().take(200).collect::<String>();
        Some(
            verdict.unwrap_or_else(|| {
                Satisfiability::Unknown(format!("z3 returned `{}`", first_line()))
            }),
        )
    }

    /// Sends a query for values of `variables` that satisfy `formula`, which must contain no macro,
    /// `let` or call.
    pub fn send_check_sat(&mut self, variables: &[Binding], formula: &Term) {
        self.variable_sorts = variables.iter().map(|variable| variable.sort).collect();
        self.send_script(script::format_check_sat(variables, formula));
    }

    /// Waits up to `timeout` for the reply to [`Z3::send_check_sat`].
    pub fn receive_model(&mut self, timeout: Duration) -> Option<Satisfiability> {
        let sorts = self.variable_sorts.clone();
        self.receive_reply(timeout, |pairs| {
            let pairs = pairs.as_list()?.iter().skip(1).zip(sorts);
            pairs.map(|(pair, sort)| model::parse_value(pair.as_list()?.get(1)?, sort)).collect()
        })
    }

    /// Checks the satisfiability of `formula`, blocking until z3 replies or the context is
    /// cancelled.
    #[cfg(test)]
    pub fn check_sat(&mut self, variables: &[Binding], formula: &Term) -> Satisfiability {
        self.send_check_sat(variables, formula);
        while !self.context.stop.is_raised() {
            if let Some(verdict) = self.receive_model(POLL_INTERVAL) {
                return verdict;
            }
        }
        Satisfiability::Unknown("stopped while waiting for z3".into())
    }
}

impl Drop for Z3 {
    fn drop(&mut self) {
        self.handle.terminate();
    }
}
