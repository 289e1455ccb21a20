//! `bench`: runs solvers on tasks, and reports on the results.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use foldhash::HashMap;
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;

use super::input::InputFormat;
use super::signals::SignalState;
use super::values::{parse_megabytes, parse_seconds};
use super::{CliResult, output};
use crate::bench::report::{Report, replace_control_characters};
use crate::bench::{BenchmarkRunner, Limits, Record, ResultsFile, Solver, Task, Verdict, slurm};
use crate::syntax::Source;

#[derive(Debug, clap::Args)]
#[group(id = "benchmarking")]
pub struct Arguments {
    /// Task files, and directories to search for them. With no tasks, only the reports are written
    paths: Vec<PathBuf>,
    /// Run this program with these flags. With no --config and no --solver, it runs with none
    #[arg(long, value_name = "NAME=FLAGS")]
    config: Vec<String>,
    /// Run a command, in which {} is the task, {v1} and {v2} a copy in that SyGuS version, and
    /// {stem} its name
    #[arg(long, value_name = "NAME=COMMAND", value_parser = Solver::parse)]
    solver: Vec<Solver>,
    /// The wall-clock timeout of each run
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, default_value = "5")]
    timeout: Duration,
    /// The resident memory limit of each run, including its child processes
    #[arg(long, value_name = "MB", value_parser = parse_megabytes)]
    memory: Option<usize>,
    /// The number of concurrent runs
    #[arg(long, short, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// Take only every Nth file
    #[arg(long, value_name = "N", default_value = "1")]
    every: NonZeroUsize,
    /// Show solvers only the first N examples of a task, and test their solutions on the rest
    #[arg(long, value_name = "N")]
    show_examples: Option<usize>,
    /// Append each run to this JSON Lines file, and skip the runs that it already has
    #[arg(long, value_name = "FILE", default_value = "results.jsonl")]
    results: PathBuf,
    #[command(flatten)]
    format: InputFormat,

    /// Write every run as CSV
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    csv: Option<PathBuf>,
    /// Write a self-contained page with tables and plots
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    html: Option<PathBuf>,
    /// Write the table by suite as Markdown
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    markdown: Option<PathBuf>,
    /// Write the cactus plot
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    svg: Option<PathBuf>,

    /// Add N random problems, each with a planted solution
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Differential testing")]
    planted: u32,
    /// The seed of the first planted problem; the others count up from it
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Differential testing")]
    seed: u64,
    /// Shrink each task on which a solver is incorrect, and write it to this directory
    #[arg(long, value_name = "DIRECTORY", help_heading = "Differential testing")]
    shrink: Option<PathBuf>,

    /// Run as a Slurm array of N jobs, wait for it, and merge the results
    #[arg(long, value_name = "N", help_heading = "Slurm")]
    slurm: Option<NonZeroUsize>,
    /// An argument for sbatch, such as --sbatch=--partition=short
    #[arg(
        long,
        value_name = "ARGUMENT",
        requires = "slurm",
        allow_hyphen_values = true,
        help_heading = "Slurm"
    )]
    sbatch: Vec<String>,
    /// Run as the array job with this index
    #[arg(long, hide = true, requires = "slurm")]
    slurm_job: Option<usize>,
    /// The size of the array that was submitted
    #[arg(long, hide = true, requires = "slurm_job")]
    slurm_job_count: Option<NonZeroUsize>,
}

/// `executable` is the path of this program; by default, the current executable.
pub fn run_command(arguments: &Arguments, executable: Option<PathBuf>) -> CliResult {
    let executable = executable
        .map_or_else(std::env::current_exe, Ok)
        .map_err(|error| format!("could not locate the current executable: {error}"))?;
    let signals = SignalState::install_handlers()?;
    let result = run_benchmark(arguments, &executable, &|| signals.is_caught());
    if signals.is_caught() {
        output::write_stderr(format!(
            "interrupted; the same command resumes from {}",
            arguments.results.display()
        ));
        signals.exit_if_caught();
    }
    result
}

fn run_benchmark(
    arguments: &Arguments,
    executable: &Path,
    is_interrupted: &(dyn Fn() -> bool + Sync),
) -> CliResult {
    let files = Task::find_all(&arguments.paths, arguments.format.extensions())?
        .into_iter()
        .step_by(arguments.every.get());
    let planted = (0..arguments.planted)
        .map(|index| Task::Planted(arguments.seed.wrapping_add(index.into())));
    let tasks = files.chain(planted).collect_vec();
    if tasks.is_empty() {
        let records = ResultsFile::read_records(&arguments.results)
            .map_err(|error| format!("there are no tasks, and {error}"))?;
        let solvers = records.iter().map(|record| &*record.solver).unique().collect();
        return arguments.write_reports(&Report::new(&records, solvers));
    }
    let (format, solvers) = (arguments.format.clone(), arguments.build_solvers(executable)?);
    let runner = BenchmarkRunner {
        solvers: &solvers,
        limits: Limits { timeout: arguments.timeout, memory: arguments.memory },
        job_count: arguments.jobs.get(),
        max_visible_examples: arguments.show_examples,
        parse_problem: &move |source: &Source| format.parse_last_problem(source),
        is_interrupted,
    };
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} tasks, {eta} left")
        .map_err(|error| error.to_string())?;
    let bar = ProgressBar::new(tasks.len() as u64)
        .with_style(style)
        .with_finish(indicatif::ProgressFinish::AndClear);
    let on_task_done = |load_error: Option<String>| {
        load_error
            .inspect(|reason| bar.suspend(|| output::write_stderr(format!("skipped {reason}"))));
        bar.inc(1);
    };
    if let Some((job, jobs)) = arguments.slurm_job.zip(arguments.slurm_job_count) {
        let job_tasks = tasks.into_iter().skip(job).step_by(jobs.get()).collect_vec();
        let mut part_results = ResultsFile::open(&slurm::get_part_path(&arguments.results, job))?;
        return runner.run_tasks(
            &job_tasks,
            &ResultsFile::read_records(&arguments.results)?,
            &mut part_results,
            &on_task_done,
        );
    }

    let mut results = ResultsFile::open(&arguments.results)?;
    slurm::merge_parts(&arguments.results, &mut results)?;
    let previous_count = results.records.len();
    if let Some(jobs) = arguments.slurm {
        let job_count =
            jobs.get().min(tasks.len()).min(slurm::read_max_array_size().unwrap_or(usize::MAX));
        if job_count == 0 {
            return Err("the cluster has disabled job arrays: its MaxArraySize is 0".into());
        }
        let program = executable.display().to_string();
        let forwarded_arguments = std::env::args_os()
            .skip_while(|argument| argument != "bench")
            .skip(1)
            .map(|argument| argument.display().to_string());
        let command = [program, "bench".into()]
            .into_iter()
            .chain(forwarded_arguments)
            .chain([format!("--slurm-job-count={job_count}"), "--slurm-job".into()])
            .collect_vec();
        let array = slurm::JobArray {
            job_count,
            run_count: arguments.jobs.get(),
            run_memory: arguments.memory,
            command: &command,
            sbatch_arguments: &arguments.sbatch,
            results_path: &arguments.results,
        };
        let array_result = array.submit_and_wait(is_interrupted, &|runs| {
            bar.set_position((runs / solvers.len()) as u64)
        });
        array_result.and(slurm::merge_parts(&arguments.results, &mut results))?;
    } else {
        runner.run_tasks(&tasks, &[], &mut results, &on_task_done)?;
    }
    bar.finish_and_clear();

    let by_name: HashMap<String, &Task> = tasks.iter().map(|task| (task.name(), task)).collect();
    let records = results.records.iter().filter(|record| by_name.contains_key(&record.task));
    let report = Report::new(records, solvers.iter().map(|solver| &*solver.name).collect());
    if report.rows.is_empty() {
        return Err("no task could be read".into());
    }
    let runs = report.rows.iter().flat_map(|row| row.0.iter().flatten()).count();
    if let reused @ 1.. = runs.saturating_sub(results.records.len() - previous_count) {
        output::write_stderr(format!(
            "reused {reused} of {runs} runs from {}",
            arguments.results.display()
        ));
    }
    arguments.write_reports(&report)?;
    arguments.shrink.as_ref().map_or(Ok(()), |output_directory| {
        shrink_failures(&runner, &report, &by_name, output_directory)
    })
}

impl Arguments {
    fn build_solvers(&self, executable: &Path) -> CliResult<Vec<Solver>> {
        let default =
            (self.config.is_empty() && self.solver.is_empty()).then(|| "narcissus=".to_owned());
        let common_flags = self.format.to_arguments();
        let configurations = self.config.iter().chain(&default).map(|text| {
            Solver::parse_configuration(text, executable, &common_flags)
                .map_err(|error| format!("--config {text}: {error}"))
        });
        let solvers: Vec<Solver> =
            configurations.chain(self.solver.iter().cloned().map(Ok)).try_collect()?;
        if let Some(name) = solvers.iter().map(|solver| &solver.name).duplicates().next() {
            return Err(format!("duplicate solver name `{name}`"));
        }
        Ok(solvers)
    }

    fn write_reports(&self, report: &Report<'_>) -> CliResult {
        let save = |path: &Option<PathBuf>, contents: &dyn Fn() -> CliResult<Vec<u8>>| match path {
            Some(path)
                if std::fs::canonicalize(path).ok()
                    == std::fs::canonicalize(&self.results).ok() =>
            {
                Err(format!("{}: a report cannot overwrite the results file", path.display()))
            }
            Some(path) => write_file(path, contents()?),
            None => Ok(()),
        };
        save(&self.csv, &|| report.render_csv().map_err(|error| error.to_string()))?;
        save(&self.html, &|| report.render_html().map(String::into_bytes))?;
        save(&self.markdown, &|| Ok(report.render_markdown().into_bytes()))?;
        save(&self.svg, &|| report.render_cactus_plot().map(String::into_bytes))?;
        output::write_stdout(report.render_text())
    }
}

fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> CliResult {
    std::fs::write(path, contents).map_err(|error| format!("{}: {error}", path.display()))
}

/// Shrinks the disagreements, and the crashes on planted problems, which are known to be well
/// formed.
fn shrink_failures(
    runner: &BenchmarkRunner<'_>,
    report: &Report<'_>,
    tasks: &HashMap<String, &Task>,
    output_directory: &Path,
) -> CliResult {
    std::fs::create_dir_all(output_directory)
        .map_err(|error| format!("{}: {error}", output_directory.display()))?;
    let is_crash = |record: &&Record| {
        record.verdict == Verdict::Error && matches!(tasks[&record.task], Task::Planted(_))
    };
    let crashes =
        report.rows.iter().flat_map(|row| row.0.iter().flatten().copied()).filter(is_crash);
    let disagreements = report
        .find_disagreements()
        .into_iter()
        .map(|disagreement| (disagreement.record, disagreement.witness));
    for (record, witness) in disagreements.chain(crashes.map(|record| (record, None))) {
        let Some(solver) = runner.solvers.iter().find(|solver| solver.name == record.solver) else {
            continue;
        };
        let (task, label) = (
            tasks[&record.task],
            replace_control_characters(&format!("{} on {}", record.solver, record.task)),
        );
        let Some(text) =
            runner.reduce_task(task, solver, witness.map(|witness| &*witness.output))?
        else {
            output::write_stderr(format!("{label}: the failure did not reproduce"));
            continue;
        };
        let stem = task.path().file_stem().unwrap_or_default().display().to_string();
        let name = format!("{stem}-{}-{}", record.solver, record.digest);
        let path = output_directory
            .join(name.replace(|c: char| !c.is_alphanumeric() && c != '-', "_") + ".sl");
        write_file(&path, format!("; {label}: {}\n{text}", record.verdict))?;
        output::write_stderr(format!("{label}: shrunk to {}", path.display()));
    }
    Ok(())
}
