//! The transport that calls libz3.

use std::ffi::{CStr, CString};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use z3::Context;

/// z3 recurses on this thread's stack.
pub const STACK_BYTES: usize = 64 << 20;

/// Returns no process id, because a linked z3 runs in this process.
pub fn list_z3_process_ids() -> Vec<u32> {
    Vec::new()
}

/// Interrupts z3 from another thread.
#[derive(Clone, Default)]
pub struct Handle(Arc<AtomicBool>);

impl Handle {
    pub fn terminate(&self) {
        self.0.store(true, Relaxed);
    }
}

/// Calls `run_session` with a function that executes a script and returns its output.
pub fn run_transport(
    handle: &Handle,
    run_session: impl FnOnce(&mut dyn FnMut(&str) -> Result<String, String>) -> Result<(), String>,
) -> Result<(), String> {
    let context = Context::thread_local();
    let mut exchange = |script: &str| {
        let script = CString::new(script).map_err(|error| error.to_string())?;
        // SAFETY: the context is alive and this thread's own, and the output is copied before the
        // next call on it.
        let output = unsafe {
            CStr::from_ptr(z3_sys::Z3_eval_smtlib2_string(
                context.get_z3_context(),
                script.as_ptr(),
            ))
        };
        Ok(output.to_string_lossy().into_owned())
    };
    let (interrupter, finished) = (context.handle(), AtomicBool::new(false));
    std::thread::scope(|scope| {
        // An interrupt only reaches the command that is running, so it is repeated.
        scope.spawn(|| {
            while !finished.load(Relaxed) {
                std::thread::sleep(super::POLL_INTERVAL);
                if handle.0.load(Relaxed) {
                    interrupter.interrupt();
                }
            }
        });
        let result = run_session(&mut exchange);
        finished.store(true, Relaxed);
        result
    })
}
