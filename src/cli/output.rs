//! Writes responses and diagnostics without panicking. They go to stdout and stderr unless a script
//! redirects them.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::sync::{PoisonError, RwLock};

use super::CliResult;

/// A destination of output.
enum Channel {
    Stdout,
    Stderr,
    File(File),
}

static REGULAR_CHANNEL: RwLock<Channel> = RwLock::new(Channel::Stdout);
static DIAGNOSTIC_CHANNEL: RwLock<Channel> = RwLock::new(Channel::Stderr);

impl Channel {
    /// Opens `stdout`, `stderr`, or the file `name` for appending.
    fn open(name: &str) -> CliResult<Channel> {
        Ok(match name {
            "stdout" | "-" | "--" => Channel::Stdout,
            "stderr" => Channel::Stderr,
            path => {
                let file = File::options().append(true).create(true).open(path);
                Channel::File(file.map_err(|error| format!("{path}: {error}"))?)
            }
        })
    }

    fn write_bytes(&self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Channel::Stdout => {
                let mut stdout = io::stdout().lock();
                stdout.write_all(bytes).and_then(|()| stdout.flush())
            }
            Channel::Stderr => io::stderr().write_all(bytes),
            Channel::File(file) => (&*file).write_all(bytes),
        }
    }
}

/// Sends later responses to `regular_name`, and later diagnostics to `diagnostic_name`.
pub fn redirect_channels(regular_name: &str, diagnostic_name: &str) -> CliResult {
    for (channel, name) in
        [(&REGULAR_CHANNEL, regular_name), (&DIAGNOSTIC_CHANNEL, diagnostic_name)]
    {
        *channel.write().unwrap_or_else(PoisonError::into_inner) = Channel::open(name)?;
    }
    Ok(())
}

/// Writes and flushes `text` on stdout. If the pipe is closed, the process exits silently, by
/// SIGPIPE where there is one.
pub fn write_stdout(text: impl AsRef<[u8]>) -> CliResult {
    match REGULAR_CHANNEL.read().unwrap_or_else(PoisonError::into_inner).write_bytes(text.as_ref())
    {
        #[cfg(unix)]
        Err(error) if error.kind() == ErrorKind::BrokenPipe => exit_with_signal(libc::SIGPIPE),
        #[cfg(not(unix))]
        Err(error) if error.kind() == ErrorKind::BrokenPipe => signal_hook::low_level::exit(1),
        result => result.map_err(|error| format!("could not write to stdout: {error}")),
    }
}

/// Writes `message` and a newline on stderr, or as a comment if diagnostics are redirected to
/// stdout. Write errors are ignored, since they cannot be reported.
pub fn write_stderr(message: impl Display) {
    let channel = DIAGNOSTIC_CHANNEL.read().unwrap_or_else(PoisonError::into_inner);
    let text = match *channel {
        Channel::Stdout => format!("; {}\n", message.to_string().replace('\n', "\n; ")),
        _ => format!("{message}\n"),
    };
    channel.write_bytes(text.as_bytes()).ok();
}

/// Terminates the process by the default action of `signal`, so that a calling shell sees the
/// cause.
pub fn exit_with_signal(signal: i32) -> ! {
    signal_hook::low_level::emulate_default_handler(signal).ok();
    signal_hook::low_level::exit(128 + signal)
}
