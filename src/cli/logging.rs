//! Prints this crate's log records on stderr: warnings by default, and the rest with `-v`.

use std::sync::OnceLock;
use std::time::Instant;

use log::{Level, LevelFilter, Log, Metadata, Record};

use super::output;

const TARGET_PREFIX: &str = concat!(env!("CARGO_CRATE_NAME"), "::");

struct StderrLogger {
    start_time: Instant,
}

impl Log for StderrLogger {
    /// Records of dependencies are dropped, since the HTTP client's can hold the API key.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with(TARGET_PREFIX)
    }

    fn log(&self, record: &Record<'_>) {
        let Some(module) = record.target().strip_prefix(TARGET_PREFIX) else { return };
        let (seconds, message) = (self.start_time.elapsed().as_secs_f64(), record.args());
        match record.level() {
            Level::Error | Level::Warn => output::write_stderr(message),
            _ => output::write_stderr(format!("[{seconds:.4} {module}] {message}")),
        }
    }

    fn flush(&self) {}
}

/// Enables debug records if `verbosity` is 1, and also trace records if it is greater. Warnings are
/// enabled unless `is_quiet` is set.
pub fn set_verbosity(verbosity: u8, is_quiet: bool) {
    static LOGGER: OnceLock<StderrLogger> = OnceLock::new();
    log::set_logger(LOGGER.get_or_init(|| StderrLogger { start_time: Instant::now() })).ok();
    log::set_max_level(match verbosity {
        0 if is_quiet => LevelFilter::Off,
        0 => LevelFilter::Warn,
        1 => LevelFilter::Debug,
        _ => LevelFilter::Trace,
    });
}
