//! Proposals that are fetched in the background, and only once a search asks for them.

use std::fmt;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::Proposal;
use crate::runtime::{WorkBudget, tuning};

/// The longest wait in one poll.
const POLL_INTERVAL: Duration = Duration::from_millis(1);

enum State {
    Idle(Box<dyn FnOnce() -> Vec<Proposal> + Send>),
    Fetching(Receiver<Vec<Proposal>>),
    Done(Arc<[Proposal]>),
}

/// A request for proposals that starts on the first poll.
pub struct ProposalSource(Mutex<State>);

impl ProposalSource {
    /// Creates a source that calls `fetch` at most once, on a detached thread.
    pub fn new(fetch: impl FnOnce() -> Vec<Proposal> + Send + 'static) -> ProposalSource {
        ProposalSource(Mutex::new(State::Idle(Box::new(fetch))))
    }

    /// Starts the request if necessary, and returns the proposals if they arrive within a
    /// millisecond.
    pub fn poll_proposals(&self) -> Option<Arc<[Proposal]>> {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *state = match std::mem::replace(&mut *state, State::Done(Arc::default())) {
            State::Idle(fetch) => {
                log::debug!("proposals: requesting them from the model");
                let (sender, receiver) = channel();
                std::thread::Builder::new().spawn(move || sender.send(fetch())).ok();
                State::Fetching(receiver)
            }
            State::Fetching(receiver) => match receiver.recv_timeout(POLL_INTERVAL) {
                Err(RecvTimeoutError::Timeout) => State::Fetching(receiver),
                received => State::Done(received.unwrap_or_default().into()),
            },
            done => done,
        };
        drop(state);
        self.get_received()
    }

    /// Polls on behalf of a strategy, once the run has done its unguided work.
    pub fn poll_lazily(&self, budget: &mut WorkBudget) -> Option<Arc<[Proposal]>> {
        budget.charge_work(tuning::GUIDE_SOURCE_POLL_WORK.get());
        if budget.context().stats.work.load(std::sync::atomic::Ordering::Relaxed)
            >= tuning::GUIDE_SOURCE_UNGUIDED_WORK.get()
        {
            return self.poll_proposals();
        }
        std::thread::sleep(POLL_INTERVAL);
        self.get_received()
    }

    /// Returns the proposals if they have arrived.
    pub fn get_received(&self) -> Option<Arc<[Proposal]>> {
        match &*self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            State::Done(proposals) => Some(proposals.clone()),
            _ => None,
        }
    }
}

impl fmt::Debug for ProposalSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProposalSource").finish_non_exhaustive()
    }
}
