//! The main command: executes a script's commands, and responds to each.

use std::collections::VecDeque;
use std::path::Path;

use foldhash::HashSet;

use super::compat::{self, Reply, Settings};
use super::input::{self, ScriptReader};
use super::solve::{Arguments, Responder};
use super::supervisor::FallbackOutput;
use super::{CliResult, output};
use crate::problem::Term;
use crate::search::Outcome;
use crate::solve::{Control, SolutionStream};
use crate::syntax::{Command, CommandKind, CommandParser, Query, SyntaxError};

/// Responds to the input that `arguments` names, and exits. Returns only on an error.
pub fn run_command(arguments: &Arguments, settings: &Settings) -> CliResult {
    let path = arguments.file.as_deref().or(settings.input_path.as_deref());
    let responder = Responder::start(arguments, settings.clone(), path)?;
    let path = path.unwrap_or(Path::new("-"));
    if arguments.predictions.apply_program(&arguments.format.kind, path)? {
        responder.supervisor.exit()
    }
    if !arguments.format.is_sygus() {
        let posed = arguments.format.parse_last_problem(&input::read_source(path)?)?;
        if !settings.is_parse_only {
            responder.solve_and_respond(&*posed)?;
        }
        responder.supervisor.exit()
    }
    let mut session = Session {
        reader: ScriptReader::open(path)?,
        parser: CommandParser::new(settings.parser_options.clone()),
        responder,
        initial_settings: settings,
        has_queries: false,
        last_outcome: None,
        alternatives: None,
        term_streams: VecDeque::new(),
    };
    while let Some(command) = session.reader.read_command(&mut session.parser)? {
        session.execute_command(command)?;
    }
    let settings = &session.responder.settings;
    if !session.has_queries && !settings.is_parse_only && !settings.is_quiet() {
        let name = &session.reader.source.name;
        output::write_stderr(format!(
            "{name}: there is no `(check-synth)`, so there is nothing to solve"
        ));
    }
    session.responder.supervisor.exit()
}

struct Session<'a> {
    reader: ScriptReader,
    parser: CommandParser,
    responder: Responder<'a>,
    /// The settings that `reset` restores.
    initial_settings: &'a Settings,
    has_queries: bool,
    /// The outcome of the last `check-synth`, which the next one tries to reuse.
    last_outcome: Option<Outcome>,
    /// The state of `check-synth-next`; `None` if the problem has changed since the last query.
    alternatives: Option<Alternatives>,
    /// The state of `find-synth-next`: the grammars that may have more terms, which take turns.
    term_streams: VecDeque<(Query, Alternatives)>,
}

/// The solutions of one query that have been printed, and the search for more.
#[derive(Default)]
struct Alternatives {
    printed: HashSet<Vec<Term>>,
    stream: Option<SolutionStream>,
    control: Control,
}

impl Session<'_> {
    fn execute_command(&mut self, Command { span, kind }: Command) -> CliResult {
        if self.responder.settings.has_output_tag("raw-benchmark") {
            output::write_stdout(format!("{}\n", &self.reader.source.text[span.clone()]))?;
        }
        if is_query(&kind) {
            return self.execute_query(kind);
        }
        let settings = &mut self.responder.settings;
        let response = match kind {
            CommandKind::SetOption(keyword, value) => {
                let is_known = compat::set_option(settings, &keyword, &value)
                    .and_then(|is_known| self.apply_settings().map(|()| is_known));
                let locate =
                    |cause| self.reader.source.format_error(&SyntaxError::new(span.clone(), cause));
                let settings = &self.responder.settings;
                match is_known.map_err(locate)? {
                    true => None,
                    false if settings.personality.is_some() || settings.prints_success => {
                        Some("unsupported".into())
                    }
                    false if settings.is_quiet() => None,
                    false => {
                        output::write_stderr(locate(format!(
                            "warning: the unknown option `:{keyword}` is ignored"
                        )));
                        None
                    }
                }
            }
            CommandKind::GetOption(keyword) => {
                Some(compat::get_option(settings, &keyword).unwrap_or("unsupported".into()))
            }
            CommandKind::GetInfo(keyword) => Some(self.format_info(&keyword)),
            CommandKind::Echo(literal) => Some(literal),
            CommandKind::Reset => {
                let previous_settings = std::mem::replace(settings, self.initial_settings.clone());
                self.apply_settings()?;
                self.alternatives = None;
                self.term_streams.clear();
                previous_settings.prints_success.then(|| "success".into())
            }
            CommandKind::ProblemChange => {
                self.alternatives = None;
                None
            }
            _ => None,
        };
        let settings = &self.responder.settings;
        match response.or_else(|| settings.prints_success.then(|| "success".into())) {
            Some(response) if !settings.is_parse_only => output::write_stdout(response + "\n"),
            _ => Ok(()),
        }
    }

    fn apply_settings(&mut self) -> CliResult {
        let Responder { settings, supervisor, pending_count, .. } = &self.responder;
        supervisor.set_fallback_output(FallbackOutput {
            solution: None,
            failure: settings.get_status(None, Reply::Fail),
            failure_count: pending_count + usize::from(!self.has_queries),
        });
        self.responder.apply_settings()
    }

    fn format_info(&self, keyword: &str) -> String {
        let value = match keyword {
            "name" => concat!('"', env!("CARGO_PKG_NAME"), '"').into(),
            "version" => concat!('"', env!("CARGO_PKG_VERSION"), '"').into(),
            "authors" => concat!("\"the ", env!("CARGO_PKG_NAME"), " authors\"").into(),
            "error-behavior" => "immediate-exit".into(),
            "assertion-stack-levels" => self.parser.assertion_level().to_string(),
            _ => return "unsupported".into(),
        };
        format!("(:{keyword} {value})")
    }

    fn execute_query(&mut self, kind: CommandKind) -> CliResult {
        if self.responder.settings.is_parse_only {
            self.last_outcome = None;
            return Ok(());
        }
        self.responder.pending_count = if !self.has_queries && self.reader.is_complete() {
            self.count_remaining_queries()?
        } else {
            self.responder.pending_count.saturating_sub(1)
        };
        self.has_queries = true;
        match kind {
            CommandKind::CheckSynth => self.check_synth(),
            CommandKind::CheckSynthNext => self.check_synth_next(),
            CommandKind::FindSynth(target, queries) => {
                let queries = queries.into_iter().filter(|_| target == "enum");
                self.term_streams = queries.map(|query| (query, Alternatives::default())).collect();
                self.print_next_terms(&format!("`find-synth :{target}` is not supported"))
            }
            _ => self.print_next_terms("there are no more terms"),
        }
    }

    /// Checks the rest of the input, so that a file with an error gets no solutions, and returns
    /// the number of queries in it.
    fn count_remaining_queries(&mut self) -> CliResult<usize> {
        let (mut parser, mut settings) = (self.parser.clone(), self.responder.settings.clone());
        let mut query_count = 0;
        while let Some(Command { span, kind }) = self.reader.read_command(&mut parser)? {
            query_count += usize::from(is_query(&kind));
            if let CommandKind::SetOption(keyword, value) = kind {
                compat::set_option(&mut settings, &keyword, &value).map_err(|cause| {
                    self.reader.source.format_error(&SyntaxError::new(span, cause))
                })?;
            }
        }
        Ok(query_count)
    }

    fn check_synth(&mut self) -> CliResult {
        let is_reused = match (&self.last_outcome, self.parser.build_incremental_query()) {
            (Some(Outcome::Solved(bodies)), Some(query)) => {
                self.responder.reuse_solution(&query, bodies)?
            }
            (Some(outcome @ Outcome::Infeasible(_)), Some(query))
                if self.parser.has_only_added_constraints() =>
            {
                let request = self.responder.begin_request(&query, Control::default());
                self.responder.print_outcome(&request, outcome, false).map(|()| true)?
            }
            _ => false,
        };
        if !is_reused {
            let query = self.parser.build_query();
            output::write_stdout(self.responder.settings.format_query_outputs(&query))?;
            self.last_outcome = Some(self.responder.solve_and_respond(&query)?);
        }
        let printed = match &self.last_outcome {
            Some(Outcome::Solved(bodies)) => HashSet::from_iter([bodies.clone()]),
            _ => HashSet::default(),
        };
        self.alternatives = Some(Alternatives { printed, ..Alternatives::default() });
        Ok(())
    }

    fn check_synth_next(&mut self) -> CliResult {
        let (query, alternatives) =
            (self.parser.build_query(), self.alternatives.get_or_insert_default());
        let outcome = alternatives.find_next_solution(&self.responder, &query);
        let request = self.responder.begin_request(&query, alternatives.control.clone());
        self.responder.print_outcome(&request, &outcome, false)
    }

    /// Prints the next term for `find-synth`, or all of them with `--sygus-stream`. If no grammar
    /// remains, the response is a failure with `empty_reason`.
    fn print_next_terms(&mut self, empty_reason: &str) -> CliResult {
        let (responder, mut reason) = (&self.responder, empty_reason.to_owned());
        let start_time = std::time::Instant::now();
        while responder.settings.query_timeout.is_none_or(|timeout| start_time.elapsed() < timeout)
            && let Some((query, mut alternatives)) = self.term_streams.pop_front()
        {
            match alternatives.find_next_solution(responder, &query) {
                Outcome::Solved(terms) => {
                    let text = responder.settings.format_enumerated_term(&query, &terms[0]);
                    let fallback_output = responder.build_fallback_output(&query, None, 0);
                    responder.supervisor.print_response(&text, &[], fallback_output)?;
                    self.term_streams.push_back((query, alternatives));
                    if !responder.settings.is_streaming {
                        return Ok(());
                    }
                    reason = crate::runtime::StopReason::Timeout.to_string();
                }
                Outcome::Failed(cause) | Outcome::Infeasible(cause) => reason = cause,
            }
        }
        let query = self.parser.build_query();
        responder.print_outcome(
            &responder.begin_request(&query, Control::default()),
            &Outcome::Failed(reason),
            false,
        )
    }
}

impl Alternatives {
    /// Finds a solution of `query` that has not been printed, within the time limit of one query.
    fn find_next_solution(&mut self, responder: &Responder<'_>, query: &Query) -> Outcome {
        if self.stream.is_none() {
            self.control = Control::default();
        }
        let request = responder.begin_request(query, self.control.clone());
        let stream = self.stream.get_or_insert_with(|| {
            let bound = responder.settings.size_bound();
            let problem = bound.map(|bound| bound.restrict_problem(&query.problem));
            SolutionStream::start(
                problem.unwrap_or_else(|| query.problem.clone()),
                &request.options,
                &self.control,
            )
        });
        let outcome = stream.find_next(request.options.timeout, |bodies| {
            responder.is_within_size_bound(&query.problem, bodies)
                && self.printed.insert(bodies.to_vec())
        });
        self.stream.take_if(|_| !matches!(outcome, Outcome::Solved(_)));
        match outcome {
            Outcome::Infeasible(reason) if responder.settings.size_bound().is_some() => {
                Outcome::Failed(reason)
            }
            outcome => outcome,
        }
    }
}

fn is_query(kind: &CommandKind) -> bool {
    use CommandKind::{CheckSynth, CheckSynthNext, FindSynth, FindSynthNext};
    matches!(kind, CheckSynth | CheckSynthNext | FindSynth(..) | FindSynthNext)
}
