//! Runs a benchmark as a Slurm job array. Each job writes its own results file, and these are
//! merged.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use super::ResultsFile;

const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// The CPUs requested for each concurrent run, if the submitting machine has that many. It is the
/// number that the SyGuS competition gave a solver.
const CPUS_PER_RUN: usize = 4;
/// The memory requested for `bench` itself and for validation, in megabytes.
const RUNNER_MEGABYTES: usize = 512;

/// Returns the directory that holds the jobs' results and logs until they are merged into
/// `results_path`.
fn get_parts_directory(results_path: &Path) -> PathBuf {
    results_path.with_added_extension("parts")
}

/// Returns the path of the results file of the job `job_index`.
pub fn get_part_path(results_path: &Path, job_index: usize) -> PathBuf {
    get_parts_directory(results_path).join(format!("{job_index}.jsonl"))
}

fn list_files(results_path: &Path, extension: &str) -> Vec<PathBuf> {
    let entries =
        std::fs::read_dir(get_parts_directory(results_path)).into_iter().flatten().flatten();
    entries
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|actual| actual == extension))
        .collect()
}

/// Moves the records of all jobs into `results`, which is the file at `path`.
pub fn merge_parts(path: &Path, results: &mut ResultsFile) -> Result<(), String> {
    for part_path in list_files(path, "jsonl") {
        let part_results = ResultsFile::open(&part_path)?;
        part_results.records.iter().try_for_each(|record| results.append(record.clone()))?;
        std::fs::remove_file(&part_path)
            .map_err(|error| format!("{}: {error}", part_path.display()))?;
    }
    std::fs::remove_dir(get_parts_directory(path)).ok();
    Ok(())
}

/// Returns the cluster's `MaxArraySize`, or `None` if `scontrol` does not report it.
pub fn read_max_array_size() -> Option<usize> {
    let output = Command::new("scontrol").args(["show", "config"]).output().ok()?;
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .find_map(|line| line.strip_prefix("MaxArraySize")?.split_once('=')?.1.trim().parse().ok())
}

/// A job array.
pub struct JobArray<'a> {
    /// The number of jobs.
    pub job_count: usize,
    /// The command of each job. The job's index is appended as the last argument.
    pub command: &'a [String],
    /// The number of concurrent runs in each job.
    pub run_count: usize,
    /// The memory limit of each run, in bytes.
    pub run_memory: Option<usize>,
    /// Additional arguments for `sbatch`, which override the computed CPU count and memory.
    pub sbatch_arguments: &'a [String],
    /// The main results file.
    pub results_path: &'a Path,
}

impl JobArray<'_> {
    /// Builds the arguments that request each job's CPUs and memory.
    fn build_resource_arguments(&self) -> Vec<String> {
        let local_cpu_count = std::thread::available_parallelism().map_or(1, usize::from);
        let cpu_count =
            local_cpu_count.clamp(self.run_count, self.run_count.saturating_mul(CPUS_PER_RUN));
        // sbatch rejects `--mem` together with `--mem-per-cpu`.
        let has_memory_argument = self.sbatch_arguments.iter().any(|argument| {
            matches!(argument.split('=').next(), Some("--mem" | "--mem-per-cpu" | "--mem-per-gpu"))
        });
        let memory = self.run_memory.filter(|_| !has_memory_argument).map(|bytes| {
            format!(
                "--mem={}M",
                (bytes >> 20).saturating_mul(self.run_count).saturating_add(RUNNER_MEGABYTES)
            )
        });
        [format!("--cpus-per-task={cpu_count}")].into_iter().chain(memory).collect()
    }

    /// Submits the array and waits for it, or cancels it once `is_interrupted` returns true.
    /// `on_progress` is called with the number of runs that the jobs have recorded.
    pub fn submit_and_wait(
        &self,
        is_interrupted: &dyn Fn() -> bool,
        on_progress: &dyn Fn(usize),
    ) -> Result<(), String> {
        let format_error = |error: std::io::Error| format!("could not run sbatch: {error}");
        let parts_directory = get_parts_directory(self.results_path);
        std::fs::create_dir_all(&parts_directory)
            .map_err(|error| format!("{}: {error}", parts_directory.display()))?;
        let command = shlex::try_join(self.command.iter().map(String::as_str))
            .map_err(|error| error.to_string())?;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
        let name = format!("sygus-bench-{}-{now}", std::process::id());
        let mut sbatch = Command::new("sbatch");
        sbatch.args(self.build_resource_arguments()).args(self.sbatch_arguments).args([
            "--wait",
            "--quiet",
            &format!("--job-name={name}"),
        ]);
        sbatch.arg(format!(
            "--output={}/%a.log",
            parts_directory.display().to_string().replace('%', "%%")
        ));
        sbatch
            .arg(format!("--array=0-{}", self.job_count - 1))
            .stdin(Stdio::piped())
            .stdout(Stdio::null());
        let mut sbatch = sbatch.spawn().map_err(format_error)?;
        if let Some(mut script) = sbatch.stdin.take() {
            // If sbatch rejects its arguments it closes the pipe, and its exit status is reported
            // below.
            writeln!(script, "#!/bin/sh\nexec {command} \"$SLURM_ARRAY_TASK_ID\"").ok();
        }
        let status = loop {
            std::thread::sleep(POLL_INTERVAL);
            if is_interrupted() {
                sbatch.kill().and_then(|()| sbatch.wait()).map_err(format_error)?;
                let cancelled = Command::new("scancel").arg(format!("--name={name}")).status();
                return Err(cancelled.map_or_else(
                    |error| format!("could not run scancel: {error}"),
                    |_| "interrupted".into(),
                ));
            }
            if let Some(status) = sbatch.try_wait().map_err(format_error)? {
                break status;
            }
            let parts = list_files(self.results_path, "jsonl").into_iter().flat_map(std::fs::read);
            on_progress(
                parts.map(|bytes| bytes.iter().filter(|&&byte| byte == b'\n').count()).sum(),
            );
        };
        if !status.success() {
            return Err(format!(
                "the job array failed ({status}); any logs are in {}",
                parts_directory.display()
            ));
        }
        for log in list_files(self.results_path, "log") {
            std::fs::read(&log).and_then(|text| std::io::stderr().write_all(&text)).ok();
            std::fs::remove_file(log).ok();
        }
        Ok(())
    }
}
