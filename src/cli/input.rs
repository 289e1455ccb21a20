//! Parses every kind of input into problems, each of which can format and parse its solutions.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::CliResult;
use crate::guide::{ConcreteSyntax, SExprSyntax};
use crate::syntax::{Command, CommandParser, Posed, Source};

/// The flags that select the input format. Solving, `check` and `bench` all accept them.
#[derive(Clone, Debug, clap::Args)]
pub struct InputFormat {
    #[command(flatten)]
    pub kind: super::domain::TaskKind,
}

impl InputFormat {
    /// Whether the input is SyGuS text, which can be solved incrementally as it is read.
    pub fn is_sygus(&self) -> bool {
        self.kind.extensions().is_none()
    }

    /// The extensions of the task files in a directory.
    #[cfg(all(feature = "bench", unix))]
    pub fn extensions(&self) -> &'static [&'static str] {
        self.kind.extensions().unwrap_or(&["sl", "sy"])
    }

    /// Returns these flags as arguments for another process of this program.
    #[cfg(all(feature = "bench", unix))]
    pub fn to_arguments(&self) -> Vec<String> {
        self.kind.to_arguments()
    }

    /// Parses the last problem in `source`, which is the one that a solution is validated against.
    pub fn parse_last_problem(&self, source: &Source) -> CliResult<Box<dyn Posed>> {
        if let Some(posed) = self.kind.parse_problem(source)? {
            return Ok(posed);
        }
        match CommandParser::default().parse_last_query(&source.text) {
            Ok(Some(query)) => Ok(Box::new(query)),
            Ok(None) => Err(format!("{}: there is no `(check-synth)`", source.name)),
            Err(error) => Err(source.format_error(&error)),
        }
    }

    /// The concrete syntax of programs in proposals and explanations.
    pub fn concrete_syntax(&self) -> Arc<dyn ConcreteSyntax> {
        self.kind.domain.map_or_else(
            || Arc::new(SExprSyntax::default()) as _,
            crate::domain::Domain::concrete_syntax,
        )
    }
}

/// Opens `path`, where `-` is stdin, and also returns its name for messages.
pub fn open_file(path: &Path) -> CliResult<(String, File)> {
    let (name, file) = match path.to_str() {
        Some("-") => ("<stdin>".to_owned(), duplicate_stdin()),
        _ => (path.display().to_string(), File::open(path)),
    };
    let file = file.map_err(|error| format!("{name}: {error}"))?;
    Ok((name, file))
}

fn duplicate_stdin() -> std::io::Result<File> {
    #[cfg(unix)]
    let duplicate = std::os::fd::AsFd::as_fd(&std::io::stdin()).try_clone_to_owned();
    #[cfg(windows)]
    let duplicate =
        std::os::windows::io::AsHandle::as_handle(&std::io::stdin()).try_clone_to_owned();
    duplicate.map(File::from)
}

/// Reads all of `path`, where `-` is stdin.
pub fn read_source(path: &Path) -> CliResult<Source> {
    let (name, file) = open_file(path)?;
    Source::from_file(name, file)
}

/// Reads a SyGuS script. A pipe or a terminal is read on demand, since its writer may wait for each
/// response before it continues.
pub struct ScriptReader {
    /// The text read so far.
    pub source: Source,
    /// `None` once `source` is the whole input.
    pipe: Option<File>,
    decoder: encoding_rs::Decoder,
}

impl ScriptReader {
    /// Opens `path`, where `-` is stdin.
    pub fn open(path: &Path) -> CliResult<ScriptReader> {
        let (name, file) = open_file(path)?;
        let (source, pipe) = if file.metadata().is_ok_and(|metadata| metadata.is_file()) {
            (Source::from_file(name, file)?, None)
        } else {
            (Source { name, text: String::new() }, Some(file))
        };
        Ok(ScriptReader { source, pipe, decoder: Source::create_decoder() })
    }

    /// Whether `source` is the whole input.
    pub fn is_complete(&self) -> bool {
        self.pipe.is_none()
    }

    /// Waits for the next command and executes it in `parser`; `None` at the end of the script.
    pub fn read_command(&mut self, parser: &mut CommandParser) -> CliResult<Option<Command>> {
        loop {
            let start_time = Instant::now();
            let command = parser
                .parse_command(&self.source.text, self.is_complete())
                .map_err(|error| self.source.format_error(&error))?;
            if command.is_some() || parser.has_exited() || self.is_complete() {
                return Ok(command);
            }
            // An incomplete command is lexed again on each attempt, so a slow attempt is followed
            // by a longer wait for more text.
            let timeout = start_time.elapsed();
            self.read_chunk()?;
            while self.pipe.as_ref().is_some_and(|pipe| is_readable_within(pipe, timeout)) {
                self.read_chunk()?;
            }
        }
    }

    fn read_chunk(&mut self) -> CliResult {
        let mut chunk = [0; 1 << 16];
        let count = match self.pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut chunk)) {
            Ok(count) => count,
            Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(()),
            Err(error) => return Err(format!("{}: {error}", self.source.name)),
        };
        self.pipe.take_if(|_| count == 0);
        self.source.append(&mut self.decoder, &chunk[..count], count == 0)
    }
}

#[cfg(not(unix))]
fn is_readable_within(_: &File, _: Duration) -> bool {
    false
}

#[cfg(unix)]
fn is_readable_within(pipe: &File, timeout: Duration) -> bool {
    use std::os::fd::AsRawFd;
    let mut poll_fd = libc::pollfd { fd: pipe.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: the pointer is to one `pollfd`, which outlives the call.
    unsafe { libc::poll(&mut poll_fd, 1, timeout.as_millis().min(100) as i32) > 0 }
}
