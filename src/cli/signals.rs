//! Handles SIGINT, SIGTERM and SIGHUP, so that child processes can be terminated first.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{CliResult, output};

/// Records the last signal received.
#[derive(Clone)]
pub struct SignalState(Arc<AtomicUsize>);

impl SignalState {
    pub fn install_handlers() -> CliResult<SignalState> {
        let caught = Arc::new(AtomicUsize::new(0));
        for signal in [libc::SIGINT, libc::SIGTERM].into_iter().chain(get_hangup_signal()) {
            signal_hook::flag::register_usize(signal, caught.clone(), signal as usize)
                .map_err(|error| format!("could not handle signals: {error}"))?;
        }
        Ok(SignalState(caught))
    }

    pub fn is_caught(&self) -> bool {
        self.0.load(Relaxed) != 0
    }

    pub fn exit_if_caught(&self) {
        if self.is_caught() {
            output::exit_with_signal(self.0.load(Relaxed) as i32);
        }
    }
}

/// Returns SIGHUP, unless it is ignored, as it is under `nohup`.
#[cfg(unix)]
fn get_hangup_signal() -> Option<i32> {
    // SAFETY: zero is a valid `sigaction`, and the call only writes to that local.
    let disposition = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action);
        action.sa_sigaction
    };
    (disposition != libc::SIG_IGN).then_some(libc::SIGHUP)
}

#[cfg(not(unix))]
fn get_hangup_signal() -> Option<i32> {
    None
}

/// Spawns a detached thread that runs `body`.
pub fn spawn_thread(body: impl FnOnce() + Send + 'static) -> CliResult {
    std::thread::Builder::new()
        .spawn(body)
        .map(drop)
        .map_err(|error| format!("could not start a thread: {error}"))
}
