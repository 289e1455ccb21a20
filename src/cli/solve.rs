//! The main command's flags, and the search for the response to one problem.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::compat::{Reply, Settings, StatsFormat};
use super::guidance::{self, GuidanceSource};
use super::input::InputFormat;
use super::size_bound::SIZE_BOUND_MESSAGE;
use super::supervisor::{FallbackOutput, RunLimits, Supervisor};
use super::values::{parse_megabytes, parse_seconds};
use super::{CliResult, logging, output};
use crate::problem::{Problem, Term};
use crate::search::Outcome;
use crate::solve::{Control, Options, minimize, recheck_solution, solutions, solve};
use crate::syntax::Posed;

#[derive(Debug, clap::Args)]
#[group(id = "solving")]
pub struct Arguments {
    /// The problem; stdin if it is `-` or omitted
    pub file: Option<PathBuf>,
    /// Print `fail` after this many seconds
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
    /// Print `fail` rather than use more memory, z3's included [default: four fifths of the
    /// machine's or the cgroup's]
    #[arg(long, value_name = "MB", value_parser = parse_megabytes)]
    memory: Option<usize>,
    /// The maximum number of search threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Have z3 check the solution even where evaluation alone verifies it
    #[arg(long)]
    verify: bool,
    /// Print `fail` after evaluating this many programs
    #[arg(long, value_name = "N")]
    max_programs: Option<u64>,
    /// Search for smaller solutions until there is none, a limit is reached or a signal is
    /// received; print the smallest
    #[arg(long)]
    minimize: bool,
    /// Print up to N different solutions, smallest first
    #[arg(long, value_name = "N", conflicts_with = "minimize")]
    solutions: Option<NonZeroUsize>,
    #[command(flatten)]
    pub format: InputFormat,
    #[command(flatten)]
    pub predictions: super::domain::PredictionFlags,
    #[command(flatten)]
    guidance: guidance::Flags,
}

impl Arguments {
    fn build_limits(&self, settings: &Settings) -> RunLimits {
        let timeout = take_minimum(self.timeout, settings.timeout);
        RunLimits { timeout, memory: self.memory, is_quiet: settings.is_quiet() }
    }
}

/// Solves problems and prints their responses.
pub struct Responder<'a> {
    arguments: &'a Arguments,
    pub settings: Settings,
    pub supervisor: Arc<Supervisor>,
    /// The number of queries that are known to follow the current one.
    pub pending_count: usize,
    guidance_source: GuidanceSource<'a>,
}

/// The search for the response to one problem.
pub struct SearchRequest<'a> {
    pub posed: &'a dyn Posed,
    pub options: Options,
    pub control: Control,
    start_time: Instant,
}

impl<'a> Responder<'a> {
    /// Starts to enforce the limits, and loads the proposals for the problem at `path`.
    pub fn start(
        arguments: &'a Arguments,
        settings: Settings,
        path: Option<&Path>,
    ) -> CliResult<Self> {
        if settings.is_streaming && (arguments.minimize || arguments.solutions.is_some()) {
            return Err(
                "error: '--sygus-stream' cannot be used with '--minimize' or '--solutions'".into(),
            );
        }
        let failure = settings.get_status(None, Reply::Fail);
        let fallback_output = FallbackOutput { solution: None, failure, failure_count: 1 };
        let supervisor = Supervisor::start(arguments.build_limits(&settings), fallback_output)?;
        let guidance_source =
            arguments.guidance.load_proposals(path, arguments.format.concrete_syntax())?;
        let mut responder =
            Responder { arguments, settings, supervisor, pending_count: 0, guidance_source };
        responder.apply_settings()?;
        Ok(responder)
    }

    /// Applies the settings that affect the whole process.
    pub fn apply_settings(&mut self) -> CliResult {
        let settings = &mut self.settings;
        self.supervisor.set_limits(self.arguments.build_limits(settings));
        logging::set_verbosity(settings.verbosity, settings.is_quiet());
        output::redirect_channels(
            settings.regular_channel.as_deref().unwrap_or("stdout"),
            settings.diagnostic_channel.as_deref().unwrap_or("stderr"),
        )?;
        for feature in std::mem::take(&mut settings.unsupported_options) {
            output::write_stderr(format!(
                "warning: {feature} is not supported; the option is ignored"
            ));
        }
        Ok(())
    }

    /// The time limit for a query that starts now.
    pub fn get_query_timeout(&self) -> Option<Duration> {
        take_minimum(self.supervisor.remaining_time(), self.settings.query_timeout)
    }

    /// Starts a query, with no guidance. A signal cancels `control`.
    pub fn begin_request<'p>(&self, posed: &'p dyn Posed, control: Control) -> SearchRequest<'p> {
        self.supervisor.begin_search(&control, self.build_fallback_output(posed, None, 1));
        let Arguments { memory, threads, verify, max_programs, .. } = *self.arguments;
        let options = Options {
            timeout: self.get_query_timeout(),
            memory,
            threads: threads.map(usize::from),
            seed: self.settings.seed,
            max_programs: take_minimum(max_programs, self.settings.max_programs),
            verify,
            ..Options::default()
        };
        SearchRequest { posed, options, control, start_time: Instant::now() }
    }

    /// Prints `bodies` as the response to `posed` if they solve it and one solution of any size is
    /// requested. Returns whether they were printed.
    pub fn reuse_solution(&self, posed: &dyn Posed, bodies: &[Term]) -> CliResult<bool> {
        if self.arguments.minimize
            || self.get_solution_count().is_some()
            || !self.is_within_size_bound(posed.problem(), bodies)
        {
            return Ok(false);
        }
        let request = self.begin_request(posed, Control::default());
        let is_solution =
            recheck_solution(posed.problem(), bodies, &request.options, &request.control);
        if is_solution {
            self.print_outcome(&request, &Outcome::Solved(bodies.to_vec()), false)?;
        }
        Ok(is_solution)
    }

    /// Solves `posed`, prints the response, and returns the outcome with the first solution printed.
    pub fn solve_and_respond(&self, posed: &dyn Posed) -> CliResult<Outcome> {
        let mut request = self.begin_request(posed, Control::default());
        request.options.guidance =
            self.guidance_source.build_guidance(posed.problem(), self.supervisor.remaining_time());
        request.options.timeout = self.get_query_timeout();
        let bound = self.settings.size_bound();
        let bounded_problem = bound.map(|bound| bound.restrict_problem(posed.problem()));
        let problem = bounded_problem.as_ref().unwrap_or(posed.problem());
        let weaken_outcome = |outcome| match outcome {
            Outcome::Infeasible(_) if bound.is_some() => Outcome::Failed(SIZE_BOUND_MESSAGE.into()),
            outcome => outcome,
        };
        let search =
            |options: &Options| weaken_outcome(self.find_solution(&request, problem, options));
        let solution_count = self.get_solution_count();
        let outcome = match (solution_count, bound) {
            (Some(count), _) => weaken_outcome(self.print_solutions(&request, problem, count)?),
            (None, Some(bound)) if !self.arguments.minimize => {
                bound.solve_problem(posed.problem(), &request.options, &request.control, search)
            }
            (None, _) => search(&request.options),
        };
        self.print_outcome(&request, &outcome, solution_count.is_some())?;
        Ok(outcome)
    }

    /// Prints the response for `outcome`, and its diagnostics. With `has_printed_solutions`, only
    /// the end of a stream of solutions is printed.
    pub fn print_outcome(
        &self,
        request: &SearchRequest<'_>,
        outcome: &Outcome,
        has_printed_solutions: bool,
    ) -> CliResult {
        let SearchRequest { posed, ref options, ref control, start_time } = *request;
        let (reply, bodies, reason) = match outcome {
            Outcome::Solved(bodies) => (Reply::Solution(bodies), &bodies[..], None),
            Outcome::Infeasible(reason) => (Reply::Infeasible, &[][..], Some(reason.clone())),
            Outcome::Failed(reason) => {
                self.supervisor.exit_if_signaled();
                (Reply::Fail, &[][..], Some(reason.clone()))
            }
        };
        super::domain::log_ambiguous_rows(posed, bodies, &options.guidance);
        let diagnostics = [
            reason.filter(|_| !self.settings.is_quiet()),
            self.arguments.predictions.write_predictions(posed, bodies)?,
            self.guidance_source.format_explanation(&options.guidance, posed.problem(), bodies),
            self.settings
                .stats_format
                .map(|format| format_statistics(format, control, reply, start_time)),
        ];
        let text = match reply {
            Reply::Solution(_) if self.settings.is_streaming => {
                self.settings.format_stream_end(posed)
            }
            Reply::Solution(_) if has_printed_solutions => String::new(),
            reply => self.settings.format_response(posed, reply),
        };
        self.supervisor.print_response(
            &text,
            &diagnostics.into_iter().flatten().collect_vec(),
            self.build_fallback_output(posed, None, 0),
        )
    }

    /// Whether `bodies` are within the bound of `--sygus-abort-size`, if there is one.
    pub fn is_within_size_bound(&self, problem: &Problem, bodies: &[Term]) -> bool {
        self.settings.size_bound().is_none_or(|bound| bound.admits_solution(problem, bodies))
    }

    /// Builds the fallback output: the unprinted text of `solution`, then a failure response for
    /// `open_count` current queries and for those that follow.
    pub fn build_fallback_output(
        &self,
        posed: &dyn Posed,
        solution: Option<String>,
        open_count: usize,
    ) -> FallbackOutput {
        let failure = self.settings.get_status(Some(posed), Reply::Fail);
        FallbackOutput { solution, failure, failure_count: open_count + self.pending_count }
    }

    /// The maximum number of solutions to print, if a sequence of them is requested.
    fn get_solution_count(&self) -> Option<usize> {
        self.arguments
            .solutions
            .map(usize::from)
            .or(self.settings.is_streaming.then_some(usize::MAX))
    }

    /// Finds one solution of `problem`, which is the request's with any size bound applied.
    fn find_solution(
        &self,
        request: &SearchRequest<'_>,
        problem: &Problem,
        options: &Options,
    ) -> Outcome {
        let SearchRequest { posed, ref control, .. } = *request;
        if !self.arguments.minimize && self.settings.size_bound().is_none() {
            return solve(problem, options, control);
        }
        let outcome = minimize(problem, options, control, |bodies| {
            if !self.is_within_size_bound(problem, bodies) {
                return ControlFlow::Continue(());
            }
            let text = self.settings.format_response(posed, Reply::Solution(bodies));
            self.supervisor.set_fallback_output(self.build_fallback_output(posed, Some(text), 0));
            if self.arguments.minimize { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        match outcome {
            Outcome::Solved(bodies) if !self.is_within_size_bound(problem, &bodies) => {
                Outcome::Failed(SIZE_BOUND_MESSAGE.into())
            }
            outcome => outcome,
        }
    }

    /// Prints up to `count` solutions of `problem` as they are found, and returns the first.
    fn print_solutions(
        &self,
        request: &SearchRequest<'_>,
        problem: &Problem,
        count: usize,
    ) -> CliResult<Outcome> {
        let SearchRequest { posed, ref options, ref control, .. } = *request;
        let (mut first_solution, mut print_result): (Option<Vec<Term>>, CliResult) = (None, Ok(()));
        let outcome = solutions(problem, options, control, count, |bodies| {
            if !self.is_within_size_bound(problem, bodies) {
                return ControlFlow::Break(());
            }
            first_solution.get_or_insert_with(|| bodies.to_vec());
            print_result = self.supervisor.print_response(
                &self.settings.format_response(posed, Reply::Solution(bodies)),
                &[],
                self.build_fallback_output(posed, Some(String::new()), 0),
            );
            if print_result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        print_result?;
        Ok(match (first_solution, outcome.into_result()) {
            (Some(first), _) => Outcome::Solved(first),
            (None, Ok(())) => Outcome::Failed(SIZE_BOUND_MESSAGE.into()),
            (None, Err(unsolved)) => unsolved,
        })
    }
}

fn take_minimum<T: Ord>(first: Option<T>, second: Option<T>) -> Option<T> {
    first.into_iter().chain(second).min()
}

fn format_statistics(
    format: StatsFormat,
    control: &Control,
    reply: Reply<'_>,
    start_time: Instant,
) -> String {
    let mut counters = serde_json::json!(*control.stats);
    counters["seconds"] = (start_time.elapsed().as_micros() as f64 / 1e6).into();
    if let Reply::Solution(bodies) = reply {
        counters["size"] = bodies.iter().map(|body| u64::from(body.size())).sum::<u64>().into();
    }
    match format {
        StatsFormat::Json => counters.to_string(),
        StatsFormat::Text => {
            let line = |(name, value): (&String, &serde_json::Value)| match value.as_str() {
                Some(text) => format!("{name:<16}{text}"),
                None => format!("{name:<16}{value}"),
            };
            counters.as_object().into_iter().flatten().map(line).join("\n")
        }
    }
}
