//! Parses the values that several flags take.

use std::time::Duration;

use super::CliResult;

/// Parses a positive number of seconds.
pub fn parse_seconds(text: &str) -> CliResult<Duration> {
    let seconds = text.parse().ok().filter(|&seconds: &f64| seconds > 0.0);
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a positive number".into())
}

/// Parses a number of megabytes and returns it in bytes.
pub fn parse_megabytes(text: &str) -> CliResult<usize> {
    let megabytes = text.parse().ok().filter(|&megabytes: &usize| megabytes > 0);
    megabytes
        .map(|megabytes| megabytes.saturating_mul(1 << 20))
        .ok_or("expected a positive integer".into())
}
