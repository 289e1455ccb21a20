//! The flags for tasks that are not SyGuS files, and for the outputs predicted on them.

use std::fs::File;
use std::io::{IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use super::CliResult;
use super::choices::{Choice, build_choice_parser};
use super::{input, output};
use crate::domain::table::{FillSummary, TableFormat, TableTask, apply_saved_program};
use crate::domain::{Domain, DomainTask, get_standard_grammar, rendering};
use crate::problem::Term;
use crate::search::config::Guidance;
use crate::syntax::{Posed, Source};

const DOMAINS: &[Choice<Domain>] = &[
    ("deepcoder", Domain::Deepcoder, "Lists of integers"),
    ("arga", Domain::Arga, "ARC grids, by rules over objects"),
    ("arc", Domain::Arc, "ARC grids, in Hodel's language"),
    ("table", Domain::Table, "Text, numbers and dates in a CSV table"),
];

/// The file type of the problem.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Other kinds of task", group = clap::ArgGroup::new("task").multiple(true))]
pub struct TaskKind {
    /// The problem is a task of this domain
    #[arg(long, value_name = "NAME", group = "task", value_parser = build_choice_parser(DOMAINS))]
    pub domain: Option<Domain>,
    /// A grammar file, `strings` or `bitvectors`; without --domain, the problem is a CSV table of
    /// inputs and an output
    #[arg(long, value_name = "FILE", group = "task")]
    grammar: Option<PathBuf>,
    /// The table's first row names its columns
    #[arg(long, requires = "task")]
    header: bool,
    /// The table's first row is data, even if it resembles a header
    #[arg(long, requires = "task", conflicts_with = "header")]
    no_header: bool,
    /// The character between the table's cells, or `tab` [default: inferred]
    #[arg(long, value_name = "CHARACTER", requires = "task", value_parser = parse_delimiter)]
    delimiter: Option<u8>,
    /// An empty output cell is an example of the empty string, not a cell to fill
    #[arg(long, requires = "task")]
    empty_output: bool,
}

fn parse_delimiter(text: &str) -> CliResult<u8> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[delimiter] if !b"\"\r\n".contains(&delimiter) => Ok(delimiter),
        _ => Err("expected `tab`, or one ASCII character other than a quote or a newline".into()),
    }
}

impl TaskKind {
    /// The extensions of such files, unless they are SyGuS files.
    pub fn extensions(&self) -> Option<&'static [&'static str]> {
        match (self.domain, &self.grammar) {
            (Some(Domain::Table), _) | (None, Some(_)) => Some(&["csv", "tsv"]),
            (Some(_), _) => Some(&["json"]),
            (None, None) => None,
        }
    }

    /// Returns these flags as command-line arguments.
    #[cfg(all(feature = "bench", unix))]
    pub fn to_arguments(&self) -> Vec<String> {
        let domain = self.domain.map(|domain| format!("--domain={}", domain.name()));
        let grammar = self.grammar.as_ref().map(|path| format!("--grammar={}", path.display()));
        [domain, grammar].into_iter().flatten().chain(self.list_table_arguments()).collect()
    }

    fn list_table_arguments(&self) -> impl Iterator<Item = String> {
        let arguments = [
            self.header.then(|| "--header".into()),
            self.no_header.then(|| "--no-header".into()),
            self.delimiter.map(|delimiter| format!("--delimiter={}", char::from(delimiter))),
            self.empty_output.then(|| "--empty-output".into()),
        ];
        arguments.into_iter().flatten()
    }

    fn get_table_format(&self) -> TableFormat {
        TableFormat {
            has_header: (self.header || self.no_header).then_some(self.header),
            delimiter: self.delimiter,
            is_empty_output_known: self.empty_output,
        }
    }

    /// Parses the problem in `source`; `None` if it is a SyGuS file.
    pub fn parse_problem(&self, source: &Source) -> CliResult<Option<Box<dyn Posed>>> {
        let load = |path: &Path| {
            path.to_str().and_then(get_standard_grammar).map_or_else(|| Source::read_file(path), Ok)
        };
        let format = self.get_table_format();
        Ok(Some(match (self.domain, self.grammar.as_deref().map(load).transpose()?) {
            (Some(Domain::Table), grammar) => {
                Box::new(TableTask::read(source, &format, grammar.as_ref())?)
            }
            (Some(domain), _) if let Some(flag) = self.list_table_arguments().next() => {
                return Err(format!(
                    "error: '{flag}' cannot be used with '--domain {}'",
                    domain.name()
                ));
            }
            (Some(domain), grammar) => {
                Box::new(DomainTask::read(domain, source, grammar.as_ref())?)
            }
            (None, Some(grammar)) => {
                Box::new(TableTask::read_with_smt_grammar(source, &format, &grammar)?)
            }
            (None, None) => return Ok(None),
        }))
    }
}

/// Where to write the solution's outputs on a table's unlabeled rows or an ARC task's test inputs.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Other kinds of task")]
pub struct PredictionFlags {
    /// Write to this file the table with its empty output cells filled, or the grids predicted for
    /// the test inputs as JSON
    #[arg(long, value_name = "FILE", requires = "task")]
    predict: Option<PathBuf>,
    /// Do not search: fill the table with this saved program of `--domain table`, and write it to
    /// stdout or to the file of --predict
    #[arg(long, value_name = "PROGRAM", group = "task", conflicts_with = "grammar")]
    apply: Option<PathBuf>,
    /// Draw the predicted grids in this SVG file
    #[arg(long, value_name = "FILE", requires = "domain")]
    svg: Option<PathBuf>,
    /// Draw the predicted grids on stderr, in colour if that is a terminal
    #[arg(long, requires = "domain")]
    draw: bool,
}

/// Standard output, with the command line's handling of a closed pipe.
struct StdoutWriter;

impl Write for StdoutWriter {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        output::write_stdout(bytes).map(|()| bytes.len()).map_err(std::io::Error::other)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// Writes the file at `path` with `fill`. An existing regular file, which may be the input, is
/// replaced only once `fill` succeeds.
fn write_table(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> CliResult<FillSummary>,
) -> CliResult<FillSummary> {
    let describe_error = |error: std::io::Error| format!("{}: {error}", path.display());
    let existing = path.canonicalize().ok().filter(|target| target.is_file());
    let Some((target, directory)) =
        existing.as_deref().and_then(|target| Some((target, target.parent()?)))
    else {
        return fill(&mut File::create(path).map_err(describe_error)?);
    };
    let mut file = tempfile::NamedTempFile::new_in(directory).map_err(describe_error)?;
    let summary = fill(&mut file)?;
    let permissions = target.metadata().map_err(describe_error)?.permissions();
    file.as_file().set_permissions(permissions).map_err(describe_error)?;
    file.persist(target).map(|_| summary).map_err(|error| describe_error(error.error))
}

/// The bytes of the regular file at `path` that can be a byte-order mark.
fn read_file_prefix(path: &Path) -> Option<[u8; 3]> {
    let mut prefix = [0; 3];
    path.is_file().then(|| File::open(path).ok()?.read_exact(&mut prefix).ok())??;
    Some(prefix)
}

impl PredictionFlags {
    /// Fills the table at `path` with the program of `--apply`. Returns whether that flag is given.
    pub fn apply_program(&self, kind: &TaskKind, path: &Path) -> CliResult<bool> {
        let Some(program_path) = &self.apply else { return Ok(false) };
        if kind.domain.is_some_and(|domain| domain != Domain::Table) {
            return Err("error: '--apply' requires a program of '--domain table'".into());
        }
        let (program, (name, file)) = (Source::read_file(program_path)?, input::open_file(path)?);
        let fill = |output: &mut dyn Write| {
            apply_saved_program(&program, (&name, file), &kind.get_table_format(), output)
        };
        let summary = match &self.predict {
            Some(output_path) => write_table(output_path, fill)?,
            None => fill(&mut StdoutWriter)?,
        };
        summary.log_warnings();
        Ok(true)
    }

    /// Writes the requested files, and returns the text rendering for stderr.
    pub fn write_predictions(
        &self,
        posed: &dyn Posed,
        bodies: &[Term],
    ) -> CliResult<Option<String>> {
        if let (Some(task), [body], Some(path)) =
            (posed.downcast::<TableTask>(), bodies, &self.predict)
        {
            let prefix = read_file_prefix(Path::new(task.get_source_name())).unwrap_or_default();
            write_table(path, |output| task.write_filled_table(body, &prefix, output))?
                .log_warnings();
        }
        let is_requested = self.draw || self.predict.is_some() || self.svg.is_some();
        let (Some(task), [body], true) = (posed.downcast::<DomainTask>(), bodies, is_requested)
        else {
            return Ok(None);
        };
        let predictions = task.predict_test_outputs(body);
        for (path, render) in [
            (&self.predict, rendering::render_json as fn(_) -> _),
            (&self.svg, rendering::render_svg),
        ] {
            if let Some(path) = path {
                std::fs::write(path, render(&predictions))
                    .map_err(|error| format!("{}: {error}", path.display()))?;
            }
        }
        let in_color = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        Ok(self.draw.then(|| rendering::render_text(&predictions, in_color)))
    }
}

/// Logs the rows of a table that its examples leave open. `guidance` is that of the search that
/// found `bodies`.
pub fn log_ambiguous_rows(posed: &dyn Posed, bodies: &[Term], guidance: &Guidance) {
    if let (Some(task), [body]) = (posed.downcast::<TableTask>(), bodies)
        && log::log_enabled!(log::Level::Warn)
        && let Some(description) = task.describe_ambiguous_rows(body, guidance)
    {
        log::warn!("{description}");
    }
}
