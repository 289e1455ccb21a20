//! The results file: append-only JSON Lines.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Verdict;

/// The version of the format. Fields may be added without a new one.
pub(super) const FORMAT_VERSION: u32 = 1;
const RECORD_PREFIX: &[u8] = br#"{"version":"#;

/// One run of one solver on one task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The version of the format.
    pub version: u32,
    /// The name of the task's parent directory.
    pub suite: String,
    /// The task's path.
    pub task: String,
    /// A prefix of the SHA-256 of the text that the solver was given, before any conversion.
    pub digest: String,
    /// The solver's name.
    pub solver: String,
    /// The solver's command, with its placeholders.
    pub command: String,
    /// The wall-clock timeout.
    pub limit_seconds: f64,
    /// The memory limit.
    pub limit_megabytes: Option<usize>,
    /// How the run ended.
    pub verdict: Verdict,
    /// Wall time.
    pub seconds: f64,
    /// User and system time.
    pub cpu_seconds: f64,
    /// Peak resident memory.
    pub megabytes: f64,
    /// The number of nodes in the solution, with `let`s expanded.
    pub size: Option<u64>,
    /// The number of programs evaluated, if the solver reported it.
    pub programs: Option<u64>,
    /// The number of examples withheld from the solver.
    pub held_out: usize,
    /// The number of held-out examples that the solution satisfies.
    pub held_out_met: usize,
    /// Why the verdict is not `solved`.
    pub detail: String,
    /// A prefix of the solver's stdout.
    pub output: String,
}

impl Record {
    /// Whether both are runs of the same command on the same text under the same limits.
    pub fn has_same_configuration(&self, other: &Record) -> bool {
        (&self.digest, &self.command, self.limit_seconds, self.limit_megabytes)
            == (&other.digest, &other.command, other.limit_seconds, other.limit_megabytes)
    }
}

/// A results file that this process alone appends to.
#[derive(Debug)]
pub struct ResultsFile {
    path: PathBuf,
    file: File,
    /// The length in bytes of the complete lines.
    length: u64,
    /// Its contents, oldest first.
    pub records: Vec<Record>,
}

impl ResultsFile {
    /// Opens or creates the file at `path`. An incomplete last line, left by a killed run, is
    /// truncated.
    pub fn open(path: &Path) -> Result<ResultsFile, String> {
        let format_error = |error: std::io::Error| format!("{}: {error}", path.display());
        let mut file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(path)
            .map_err(format_error)?;
        if !file.metadata().map_err(format_error)?.is_file() {
            return Err(format!("{}: the results path must be a regular file", path.display()));
        }
        // Some network file systems do not support locks, so other lock errors are ignored.
        if let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
            return Err(format!("{}: another run is writing to this file", path.display()));
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(format_error)?;
        let (records, length) = parse_records(path, &bytes)?;
        file.set_len(length as u64).map_err(format_error)?;
        let mut results = ResultsFile { path: path.into(), file, length: length as u64, records };
        if bytes[..length].last().is_some_and(|&last| last != b'\n') {
            results.write_bytes(b"\n")?;
        }
        Ok(results)
    }

    /// Reads the records of the file at `path`, which another process may be appending to.
    pub fn read_records(path: &Path) -> Result<Vec<Record>, String> {
        let bytes = std::fs::read(path).map_err(|error| format!("{}: {error}", path.display()))?;
        Ok(parse_records(path, &bytes)?.0)
    }

    /// Appends `record`. If that fails, as on a full disk, the file is left unchanged.
    pub fn append(&mut self, record: Record) -> Result<(), String> {
        self.write_bytes(
            (serde_json::to_string(&record).map_err(|error| error.to_string())? + "\n").as_bytes(),
        )?;
        self.records.push(record);
        Ok(())
    }

    fn write_bytes(&mut self, bytes: &[u8]) -> Result<(), String> {
        self.file.write_all(bytes).map_err(|error| {
            self.file.set_len(self.length).ok();
            format!("{}: {error}", self.path.display())
        })?;
        self.length += bytes.len() as u64;
        Ok(())
    }
}

/// Returns the records in `bytes`, and the number of bytes before any incomplete last line.
fn parse_records(path: &Path, bytes: &[u8]) -> Result<(Vec<Record>, usize), String> {
    #[derive(Deserialize)]
    struct VersionHeader {
        version: u32,
    }
    let (mut records, mut length) = (Vec::new(), 0);
    for (index, line) in bytes.split_inclusive(|&byte| byte == b'\n').enumerate() {
        let make_error = |cause: String| Err(format!("{}:{}: {cause}", path.display(), index + 1));
        let has_record_prefix = line.starts_with(RECORD_PREFIX) || RECORD_PREFIX.starts_with(line);
        match serde_json::from_slice::<Record>(line) {
            Ok(record) if record.version == FORMAT_VERSION => records.push(record),
            _ if line.trim_ascii().is_empty() => {}
            Err(error) if error.is_eof() && has_record_prefix && !line.ends_with(b"\n") => break,
            parsed => {
                return match (serde_json::from_slice(line), parsed.err()) {
                    (Ok(VersionHeader { version }), _) if version != FORMAT_VERSION => {
                        make_error(format!(
                            "this result has format version {version}, and only {FORMAT_VERSION} is supported"
                        ))
                    }
                    (_, error) => make_error(format!(
                        "invalid result record ({})",
                        error.map(|error| error.to_string()).unwrap_or_default()
                    )),
                };
            }
        }
        length += line.len();
    }
    Ok((records, length))
}
