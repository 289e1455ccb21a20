//! Executes a script's commands in order, and returns those that need a response.

use std::ops::Range;

use super::declarations::Declarations;
use super::diagnostic::SyntaxResult;
use super::sexpr::{ParseError, SExpr, SExprParser};
use super::{Query, SyntaxError, grammars};
use crate::problem::{Function, Problem};
use crate::theory::Sort;

/// A command that the parser has executed, as far as it affects the problem.
#[derive(Clone, Debug)]
pub struct Command {
    /// The byte range of the command.
    pub span: Range<usize>,
    /// What remains for the caller to do.
    pub kind: CommandKind,
}

/// The kinds of command that a caller must distinguish. Keywords have no leading colon.
#[derive(Clone, Debug)]
pub enum CommandKind {
    /// A declaration, a constraint, `push`, `pop` or `reset-assertions`.
    ProblemChange,
    /// `set-info`, `exit`, or another command that has no effect on the problem and no response.
    Silent,
    /// `check-synth` or `optimize-synth`.
    CheckSynth,
    /// `check-synth-next`.
    CheckSynthNext,
    /// `find-synth`, with its target and an unconstrained query for each grammar.
    FindSynth(String, Vec<Query>),
    /// `find-synth-next`.
    FindSynthNext,
    /// `set-option`, with its keyword and unquoted value.
    SetOption(String, String),
    /// `get-option`, with its keyword.
    GetOption(String),
    /// `get-info`, with its keyword.
    GetInfo(String),
    /// `echo`, with its string literal as written.
    Echo(String),
    /// `reset`.
    Reset,
}

/// The options that affect parsing.
#[derive(Clone, Debug, Default)]
pub struct ParserOptions {
    /// The logic that overrides `set-logic`.
    pub forced_logic: Option<String>,
    /// Whether the script is in version 1; `None` to detect it.
    pub is_version_1: Option<bool>,
    /// Whether declarations survive `pop` and `reset-assertions`.
    pub has_global_declarations: bool,
    /// Whether commands may name programs to run. A script cannot set this.
    pub allows_oracles: bool,
}

impl ParserOptions {
    /// Sets `is_version_1` from the value of `:sygus-version`.
    pub fn set_version(&mut self, version: &str) -> Result<(), String> {
        self.is_version_1 = Some(match version {
            "1" | "1.0" => true,
            "2" | "2.0" | "2.1" => false,
            _ => return Err("expected the version 1.0, 2.0 or 2.1".into()),
        });
        Ok(())
    }
}

/// The state that `pop` restores. It holds no constraints, so that `push` takes constant time in
/// their number.
#[derive(Clone, Debug)]
struct Snapshot {
    declarations: Declarations,
    constraint_count: usize,
    /// The assertion level before the `push`.
    level: usize,
}

/// An earlier query whose functions are the current ones, and whose assumptions are all in force.
#[derive(Clone, Copy, Debug)]
struct RetainedQuery {
    constraint_count: usize,
    assumption_count: usize,
    /// The number of its leading constraints that have not been popped.
    retained_count: usize,
}

/// An incremental parser that consumes one command at a time.
#[derive(Clone, Debug, Default)]
pub struct CommandParser {
    offset: usize,
    declarations: Declarations,
    initial_options: ParserOptions,
    options: ParserOptions,
    snapshots: Vec<Snapshot>,
    level: usize,
    /// What remains of the latest `check-synth`'s problem.
    latest_query: Option<RetainedQuery>,
    /// What remained of the `check-synth` before it, when the latest one was read.
    previous_query: Option<RetainedQuery>,
    has_exited: bool,
}

impl CommandParser {
    /// Creates a parser whose options are `options` at the start and after each `reset`.
    pub fn new(options: ParserOptions) -> CommandParser {
        let mut parser =
            CommandParser { initial_options: options.clone(), options, ..CommandParser::default() };
        parser.apply_options();
        parser
    }

    /// Executes the next command of `source`, which must start with the text passed to earlier
    /// calls. Returns `None` if no complete command remains. An incomplete command is an error if
    /// `is_whole_input` is set.
    pub fn parse_command(
        &mut self,
        source: &str,
        is_whole_input: bool,
    ) -> Result<Option<Command>, SyntaxError> {
        if self.has_exited {
            return Ok(None);
        }
        let command = match SExprParser::new(source, self.offset).next() {
            Some(Err(ParseError::Truncated(_))) if !is_whole_input => return Ok(None),
            Some(command) => command?,
            None => return Ok(None),
        };
        self.offset = command.span.end;
        Ok(Some(Command {
            kind: self.execute_command(&command, source)?,
            span: command.span.clone(),
        }))
    }

    /// Parses the rest of `source`, which must be the complete input, and returns the query of each
    /// `check-synth`.
    pub fn parse_remaining(&mut self, source: &str) -> Result<Vec<Query>, SyntaxError> {
        let mut queries = Vec::new();
        while self.advance_to_check_synth(source)? {
            queries.push(self.build_query());
        }
        Ok(queries)
    }

    /// Parses the rest of `source`, which must be the complete input, and returns the query of the
    /// last `check-synth`, without building the others.
    pub fn parse_last_query(&mut self, source: &str) -> Result<Option<Query>, SyntaxError> {
        let (mut second_pass, mut query_count, mut last_query) = (self.clone(), 0, None);
        while self.advance_to_check_synth(source)? {
            query_count += 1;
            last_query = (query_count == 1).then(|| self.build_query());
        }
        if query_count > 1 {
            (0..query_count)
                .try_for_each(|_| second_pass.advance_to_check_synth(source).map(drop))?;
            last_query = Some(second_pass.build_query());
        }
        Ok(last_query)
    }

    /// Builds a query from the commands parsed so far.
    pub fn build_query(&self) -> Query {
        self.declarations.build_query()
    }

    /// After a `check-synth`, builds the query without the constraints that the previous one also
    /// had, so that a solution of both solves the whole query. Returns `None` if there is no
    /// previous one with the same functions.
    pub fn build_incremental_query(&mut self) -> Option<Query> {
        let constraints = &mut self.declarations.problem.constraints;
        let new_constraints = constraints[self.previous_query?.retained_count..].to_vec();
        let all_constraints = std::mem::replace(constraints, new_constraints);
        let query = self.build_query();
        self.declarations.problem.constraints = all_constraints;
        Some(query)
    }

    /// After a `check-synth`, returns whether its problem is the previous one's with no change but
    /// added constraints, so that it is infeasible if that one was.
    pub fn has_only_added_constraints(&self) -> bool {
        self.previous_query.is_some_and(|previous| {
            previous.retained_count == previous.constraint_count
                && previous.assumption_count == self.declarations.problem.assumptions.len()
        })
    }

    /// The number of levels that `push` has opened and `pop` has not closed.
    pub fn assertion_level(&self) -> usize {
        self.level
    }

    /// Whether an `(exit)` has been read, after which the text is ignored.
    pub fn has_exited(&self) -> bool {
        self.has_exited
    }

    pub(super) fn take_let_sorts(&self) -> Vec<(usize, Sort)> {
        self.declarations.environment.let_sorts.take()
    }

    /// Runs commands, and returns whether it stopped at a `check-synth`.
    fn advance_to_check_synth(&mut self, source: &str) -> SyntaxResult<bool> {
        while let Some(command) = self.parse_command(source, true)? {
            if matches!(command.kind, CommandKind::CheckSynth) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn execute_command(&mut self, command: &SExpr<'_>, source: &str) -> SyntaxResult<CommandKind> {
        let (name, arguments) = command.as_application().unwrap_or_default();
        Ok(match (name, arguments) {
            ("check-synth", []) => {
                self.declarations.problem.objectives.clear();
                let Problem { constraints, assumptions, oracles, .. } = &self.declarations.problem;
                // Oracles add constraints and assumptions of their own.
                self.latest_query.take_if(|_| !oracles.is_empty());
                self.previous_query = self.latest_query.replace(RetainedQuery {
                    constraint_count: constraints.len(),
                    assumption_count: assumptions.len(),
                    retained_count: constraints.len(),
                });
                CommandKind::CheckSynth
            }
            ("optimize-synth", _) => {
                self.declarations.execute_command(command)?;
                (self.latest_query, self.previous_query) = (None, None);
                CommandKind::CheckSynth
            }
            ("check-synth-next", []) => CommandKind::CheckSynthNext,
            ("find-synth", [target, grammar @ ..]) if grammar.len() <= 2 => CommandKind::FindSynth(
                parse_keyword(target)?,
                self.build_enumeration_queries(command, grammar)?,
            ),
            ("find-synth-next", []) => CommandKind::FindSynthNext,
            ("set-info", [keyword, ..]) if keyword.as_atom() != Some(":sygus-version") => {
                CommandKind::Silent
            }
            ("set-option" | "set-info", [keyword, values @ ..]) => {
                let value = values.first().map_or("true".into(), |value| unquote(value, source));
                let keyword = parse_keyword(keyword)?;
                self.set_option(&keyword, &value).map_err(|cause| command.make_error(cause))?;
                CommandKind::SetOption(keyword, value)
            }
            ("get-option", [keyword]) => CommandKind::GetOption(parse_keyword(keyword)?),
            ("get-info", [keyword]) => CommandKind::GetInfo(parse_keyword(keyword)?),
            ("echo", []) => CommandKind::Echo("\"\"".into()),
            ("echo", [text]) if source[text.span.clone()].starts_with('"') => {
                CommandKind::Echo(source[text.span.clone()].into())
            }
            ("push", [] | [_]) => self.push_levels(parse_level_count(arguments)?),
            ("pop", [] | [_]) => {
                let count = parse_level_count(arguments)?;
                self.pop_to_level(self.level.checked_sub(count).ok_or_else(|| {
                    command
                        .make_error(format!("cannot pop {count} level(s): {} pushed", self.level))
                })?)
            }
            ("reset-assertions", []) => {
                self.pop_to_level(0);
                let mut declarations = Declarations::default();
                declarations.problem.logic = self.declarations.problem.logic.clone();
                self.restore_snapshot(Snapshot { declarations, constraint_count: 0, level: 0 });
                CommandKind::ProblemChange
            }
            ("reset", []) => {
                let parser = CommandParser::new(self.initial_options.clone());
                parser.declarations.environment.let_sorts.replace(self.take_let_sorts());
                *self = CommandParser { offset: self.offset, ..parser };
                CommandKind::Reset
            }
            ("exit", []) => {
                self.has_exited = true;
                CommandKind::Silent
            }
            _ if let Some(usage) = get_command_usage(name) => {
                return Err(command.make_error(format!("expected `({name}{usage})`")));
            }
            _ => {
                let function_count = self.declarations.problem.functions.len();
                self.declarations.execute_command(command)?;
                self.latest_query
                    .take_if(|_| function_count != self.declarations.problem.functions.len());
                CommandKind::ProblemChange
            }
        })
    }

    /// Applies the option `keyword` if it affects parsing.
    fn set_option(&mut self, keyword: &str, value: &str) -> Result<(), String> {
        match keyword {
            "sygus-version" => self.options.set_version(value)?,
            "force-logic" => self.options.forced_logic = Some(value.into()),
            "global-declarations" => self.options.has_global_declarations = value == "true",
            _ => {}
        }
        self.apply_options();
        Ok(())
    }

    fn apply_options(&mut self) {
        self.declarations.environment.forced_version_1 = self.options.is_version_1;
        self.declarations.allows_oracles = self.options.allows_oracles;
        if let Some(logic) = &self.options.forced_logic {
            self.declarations.problem.logic = logic.clone();
            self.declarations.is_logic_forced = true;
        }
    }

    fn push_levels(&mut self, count: usize) -> CommandKind {
        if count > 0 {
            let constraints = std::mem::take(&mut self.declarations.problem.constraints);
            let (declarations, constraint_count) = (self.declarations.clone(), constraints.len());
            self.snapshots.push(Snapshot { declarations, constraint_count, level: self.level });
            self.declarations.problem.constraints = constraints;
            self.level += count;
        }
        CommandKind::ProblemChange
    }

    fn pop_to_level(&mut self, level: usize) -> CommandKind {
        if level < self.level {
            self.snapshots.truncate(self.snapshots.partition_point(|saved| saved.level <= level));
            let snapshot = self.snapshots.pop().expect("a snapshot covers every open level");
            // One snapshot covers all the levels that its `push` opened.
            if snapshot.level < level {
                self.snapshots.push(snapshot.clone());
            }
            self.restore_snapshot(snapshot);
            self.level = level;
        }
        CommandKind::ProblemChange
    }

    fn restore_snapshot(&mut self, snapshot: Snapshot) {
        let Snapshot { mut declarations, constraint_count, .. } = snapshot;
        let (current, saved) = (&mut self.declarations.problem, &mut declarations.problem);
        self.latest_query = self
            .latest_query
            .filter(|latest| {
                current.functions.len() == saved.functions.len()
                    && latest.assumption_count <= saved.assumptions.len()
            })
            .map(|latest| RetainedQuery {
                retained_count: latest.retained_count.min(constraint_count),
                ..latest
            });
        current.constraints.truncate(constraint_count);
        current.assumptions.truncate(saved.assumptions.len());
        if !self.options.has_global_declarations {
            saved.constraints = std::mem::take(&mut current.constraints);
            declarations.environment.let_sorts.replace(self.take_let_sorts());
            self.declarations = declarations;
            self.apply_options();
        }
    }

    /// Builds an unconstrained query for `grammar`, or for each function if `grammar` is empty. The
    /// declared variables are in scope in `grammar`.
    fn build_enumeration_queries(
        &self,
        command: &SExpr<'_>,
        grammar: &[SExpr<'_>],
    ) -> SyntaxResult<Vec<Query>> {
        let Query { problem, dialect } = self.build_query();
        let functions = match grammar.split_last() {
            None if problem.functions.is_empty() => {
                return Err(command.make_error("`find-synth` needs a grammar or a `synth-fun`"));
            }
            None => problem.functions.clone(),
            Some((rules, declared)) => {
                let start = rules.as_list().and_then(|groups| groups.first()?.as_list()?.get(1));
                let start = start.ok_or_else(|| rules.make_error("expected a list of rules"))?;
                let (environment, params) = (&self.declarations.environment, &problem.variables);
                let sort = environment.parse_sort(start)?;
                let grammar =
                    grammars::parse_grammar(environment, params, sort, declared.first(), rules)?;
                vec![Function::new("find-synth", params.clone(), grammar)]
            }
        };
        let build_query = |function| {
            let (logic, macros) = (problem.logic.clone(), problem.macros.clone());
            let problem =
                Problem { logic, macros, functions: vec![function], ..Problem::default() };
            Query { problem, dialect }
        };
        Ok(functions.into_iter().map(build_query).collect())
    }
}

fn parse_keyword(expr: &SExpr<'_>) -> SyntaxResult<String> {
    let keyword = expr.as_atom().map(|atom| atom.trim_start_matches(':').to_owned());
    keyword.ok_or_else(|| expr.make_error("expected a keyword"))
}

/// Parses the optional argument of `push` or `pop`.
fn parse_level_count(arguments: &[SExpr<'_>]) -> SyntaxResult<usize> {
    let [count] = arguments else { return Ok(1) };
    let parsed = count.as_atom().and_then(|atom| atom.parse::<u32>().ok());
    parsed
        .map(|count| count as usize)
        .ok_or_else(|| count.make_error("expected a number of levels"))
}

/// Returns the text of an option's value, without the quotes of a string or a symbol.
fn unquote(value: &SExpr<'_>, source: &str) -> String {
    let text = &source[value.span.clone()];
    match text.strip_prefix('"').and_then(|text| text.strip_suffix('"')) {
        Some(contents) => contents.replace("\"\"", "\""),
        None => value.as_symbol().unwrap_or(text).to_owned(),
    }
}

fn get_command_usage(name: &str) -> Option<&'static str> {
    Some(match name {
        "check-synth" | "check-synth-next" | "find-synth-next" => "",
        "reset" | "reset-assertions" | "exit" => "",
        "find-synth" => " :target [grammar]",
        "set-option" | "set-info" => " :keyword value",
        "get-option" | "get-info" => " :keyword",
        "echo" => " \"text\"",
        "push" | "pop" => " levels",
        _ => return None,
    })
}
