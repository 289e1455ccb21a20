//! Runs every solver on every task that the results do not yet cover.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use rayon::iter::{ParallelBridge, ParallelIterator};
use sha2::{Digest, Sha256};

use super::process::Monitor;
use super::results::FORMAT_VERSION;
use super::task::{extract_examples, truncate_constraints};
use super::{Record, ResultsFile, Solver, Task, ValidationResult, Verdict, validate_output};
use crate::problem::Example;
use crate::runtime::Context;
use crate::syntax::{Posed, Query, Source, convert_version};

/// The timeout for validating one solution, unless the solvers' timeout is longer.
const VALIDATION_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_RECORDED_BYTES: usize = 4096;

/// Parses the problem in a source file.
pub type ProblemParser = dyn Fn(&Source) -> Result<Box<dyn Posed>, String> + Sync;

/// The resource limits of one run.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The wall-clock timeout.
    pub timeout: Duration,
    /// Resident bytes, over the solver and its children.
    pub memory: Option<usize>,
}

/// The configuration of a benchmark: solvers, limits and parallelism.
pub struct BenchmarkRunner<'a> {
    /// The solvers, with distinct names.
    pub solvers: &'a [Solver],
    /// The limits of each run.
    pub limits: Limits,
    /// The number of concurrent runs.
    pub job_count: usize,
    /// Give solvers only this many constraints of a SyGuS task that consists of examples.
    pub max_visible_examples: Option<usize>,
    /// Parses a task.
    pub parse_problem: &'a ProblemParser,
    /// Once this is true, solvers are killed and their runs are not recorded.
    pub is_interrupted: &'a (dyn Fn() -> bool + Sync),
}

/// A task in the form that solvers receive.
pub(super) struct LoadedTask {
    pub source: Source,
    pub posed: Box<dyn Posed>,
    /// The task's path, and whether the text is that of a file there.
    pub path: (PathBuf, bool),
    pub held_out: Vec<Example>,
    /// An output that is known to be correct.
    pub witness: Option<String>,
}

impl BenchmarkRunner<'_> {
    /// Appends to `results` a record for each run that is in neither `results` nor
    /// `existing_records`. `on_task_done` is called after each task, with the error if the task
    /// could not be loaded.
    pub fn run_tasks(
        &self,
        tasks: &[Task],
        existing_records: &[Record],
        results: &mut ResultsFile,
        on_task_done: &(dyn Fn(Option<String>) + Sync),
    ) -> Result<(), String> {
        let previous_records = results.records.clone();
        let latest: HashMap<(&str, &str), &Record> = existing_records
            .iter()
            .chain(&previous_records)
            .map(|record| ((&*record.task, &*record.solver), record))
            .collect();
        let results = Mutex::new(results);
        let run_task = |monitor: &Monitor, task: &Task| {
            let loaded = match self.load_task(task) {
                Ok(loaded) => loaded,
                Err(reason) => {
                    on_task_done(Some(reason));
                    return Ok(());
                }
            };
            let digest = Sha256::digest(&loaded.source.text)
                .iter()
                .take(8)
                .map(|byte| format!("{byte:02x}"))
                .join("");
            for solver in self.solvers {
                let base_record = Record {
                    version: FORMAT_VERSION,
                    suite: task.suite(),
                    task: task.name(),
                    digest: digest.clone(),
                    solver: solver.name.clone(),
                    command: solver.description.clone(),
                    limit_seconds: self.limits.timeout.as_secs_f64(),
                    limit_megabytes: self.limits.memory.map(|bytes| bytes >> 20),
                    ..Record::default()
                };
                if !latest
                    .get(&(&*base_record.task, &*solver.name))
                    .is_some_and(|record| record.has_same_configuration(&base_record))
                {
                    let record = self.run_solver(monitor, &loaded, solver, base_record)?;
                    results.lock().map_err(|error| error.to_string())?.append(record)?;
                }
            }
            on_task_done(None);
            Ok(())
        };
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.job_count)
            .build()
            .map_err(|error| error.to_string())?;
        Monitor::scope(self.is_interrupted, |monitor| {
            pool.install(|| tasks.iter().par_bridge().try_for_each(|task| run_task(monitor, task)))
        })
    }

    pub(super) fn load_task(&self, task: &Task) -> Result<LoadedTask, String> {
        let (source, witness) = task.read_source()?;
        let posed = (self.parse_problem)(&source)?;
        let path = (task.path(), matches!(task, Task::File(_)));
        let full_task =
            LoadedTask { held_out: posed.get_held_out_examples(), source, posed, path, witness };
        let count =
            self.max_visible_examples.filter(|_| full_task.posed.downcast::<Query>().is_some());
        let Some((count, mut examples)) =
            count.and_then(|count| Some((count, extract_examples(full_task.posed.problem())?)))
        else {
            return Ok(full_task);
        };
        let truncated_task =
            self.with_text(&full_task, truncate_constraints(&full_task.source.text, count))?;
        let visible_examples: HashSet<Example> =
            extract_examples(truncated_task.posed.problem()).into_iter().flatten().collect();
        examples.retain(|example| !visible_examples.contains(example));
        Ok(LoadedTask { held_out: examples, ..truncated_task })
    }

    pub(super) fn with_text(&self, task: &LoadedTask, text: String) -> Result<LoadedTask, String> {
        let source = Source { name: task.source.name.clone(), text };
        let (posed, path) = ((self.parse_problem)(&source)?, (task.path.0.clone(), false));
        Ok(LoadedTask { source, posed, path, held_out: Vec::new(), witness: task.witness.clone() })
    }

    /// Runs `solver` on `task` and returns `base_record` with the results filled in. An error
    /// aborts the benchmark.
    pub(super) fn run_solver(
        &self,
        monitor: &Monitor,
        task: &LoadedTask,
        solver: &Solver,
        base_record: Record,
    ) -> Result<Record, String> {
        let base_record = Record { held_out: task.held_out.len(), ..base_record };
        let (path, is_file) = &task.path;
        let version =
            solver.get_required_version().filter(|_| task.posed.downcast::<Query>().is_some());
        let converted =
            match version.map(|version| convert_version(&task.source.text, version)).transpose() {
                Ok(converted) => converted.filter(|text| *text != task.source.text),
                Err(error) => {
                    return Ok(Record {
                        verdict: Verdict::Error,
                        detail: task.source.format_error(&error),
                        ..base_record
                    });
                }
            };
        let copy = converted
            .as_ref()
            .or((!is_file).then_some(&task.source.text))
            .map(|text| write_temporary_copy(path, text));
        let copy = copy
            .transpose()
            .map_err(|error| format!("could not write a temporary file: {error}"))?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let command = solver.build_command(copy.as_ref().map_or(path, |copy| copy.path()), &stem);
        let run = monitor
            .run_command(command, self.limits)
            .map_err(|error| format!("could not run {}: {error}", solver.name))?;

        let output = Source { name: "output".into(), text: run.stdout };
        let mut validation = match run.limit_verdict {
            Some(verdict) => ValidationResult { verdict, ..ValidationResult::default() },
            None => self.validate_with_timeout(monitor, task, &output),
        };
        if (self.is_interrupted)() {
            return Err("interrupted".into());
        }
        let stats = run
            .stderr
            .lines()
            .next_back()
            .and_then(|line| serde_json::from_str::<serde_json::Value>(line).ok());
        let diagnostics = run.stderr.lines().dropping_back(stats.iter().count()).join("\n");
        match validation.verdict {
            Verdict::NoAnswer | Verdict::Malformed if !run.status.success() => {
                (validation.verdict, validation.detail) =
                    (Verdict::Error, format!("{}\n{diagnostics}", run.status));
            }
            Verdict::NoAnswer => validation.detail = diagnostics,
            Verdict::Infeasible if task.witness.is_some() => {
                (validation.verdict, validation.detail) =
                    (Verdict::Wrong, "`infeasible`, but a solution exists".into());
            }
            _ => {}
        }
        let body = validation
            .bodies
            .as_ref()
            .and_then(|bodies| bodies.first())
            .filter(|_| validation.verdict == Verdict::Solved);
        let truncate =
            |text: &str| text[..text.floor_char_boundary(MAX_RECORDED_BYTES)].trim_end().to_owned();
        Ok(Record {
            verdict: validation.verdict,
            seconds: run.wall_time.as_micros() as f64 / 1e6,
            cpu_seconds: run.cpu_time.as_micros() as f64 / 1e6,
            megabytes: (run.peak_bytes as f64 / f64::from(1 << 20) * 10.0).round() / 10.0,
            size: validation.solution_size(),
            programs: stats.and_then(|stats| stats["programs"].as_u64()),
            held_out_met: body.map_or(0, |body| {
                task.held_out.iter().filter(|example| example.is_satisfied_by(body)).count()
            }),
            detail: truncate(&validation.detail),
            output: truncate(&output.text),
            ..base_record
        })
    }

    pub(super) fn validate_with_timeout(
        &self,
        monitor: &Monitor,
        task: &LoadedTask,
        output: &Source,
    ) -> ValidationResult {
        let check = |stop| {
            validate_output(&*task.posed, output, false, &Context { stop, ..Context::default() })
        };
        monitor.run_with_timeout(VALIDATION_TIMEOUT.max(self.limits.timeout), check)
    }
}

/// Writes `text` to a temporary file with the extension of `path`, because some solvers select
/// their input language by it.
fn write_temporary_copy(path: &Path, text: &str) -> std::io::Result<tempfile::NamedTempFile> {
    let suffix = format!(".{}", path.extension().unwrap_or("sl".as_ref()).display());
    let mut copy = tempfile::Builder::new().prefix("task-").suffix(&suffix).tempfile()?;
    std::io::Write::write_all(&mut copy, text.as_bytes())?;
    Ok(copy)
}
