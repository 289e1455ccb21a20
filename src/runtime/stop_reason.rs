//! The reasons for which a run is stopped before it has a result.

/// The limit or request that stopped a run. Its `Display` text is the reason shown to users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StopReason {
    /// The wall-clock time limit was reached.
    #[error("timeout: exceeded the time limit")]
    Timeout,
    /// The process and its z3 children exceeded the memory limit.
    #[error("out of memory: exceeded the memory limit of {} MB", .limit_bytes >> 20)]
    OutOfMemory {
        /// The memory limit.
        limit_bytes: usize,
    },
    /// The maximum number of candidate programs was evaluated.
    #[error("exceeded the limit on evaluated programs")]
    ProgramLimit,
    /// The caller cancelled the run, or the process received a signal.
    #[error("cancelled")]
    Cancelled,
}
