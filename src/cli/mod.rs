//! The command line: flags, stdin and stdout, exit codes.

#[cfg(all(feature = "bench", unix))]
mod bench;
mod check;
mod choices;
mod compat;
mod convert;
mod domain;
mod guidance;
mod input;
mod logging;
mod output;
#[cfg(feature = "llm")]
mod propose;
mod session;
mod signals;
mod size_bound;
mod solve;
mod supervisor;
mod tuning;
mod values;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::compat::Settings;

/// The result of a command. An error is a message for stderr, and the exit code is then 1.
type CliResult<T = ()> = Result<T, String>;

/// Finds a program of a SyGuS file's grammar that satisfies its constraints.
#[derive(Debug, Parser)]
#[command(
    version,
    args_conflicts_with_subcommands = true,
    args_override_self = true,
    disable_help_subcommand = true
)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Log what each strategy does on stderr; twice for more detail
    #[arg(long, short, global = true, action = clap::ArgAction::Count)]
    verbose: u8,
    /// Set a tuning parameter; an unknown name lists them all
    #[arg(long, hide = true, value_name = "NAME=VALUE")]
    tune: Vec<String>,
    #[command(flatten)]
    solve: solve::Arguments,
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
enum Command {
    /// Validate any solver's solution to a problem
    Check(check::Arguments),
    /// Rewrite a SyGuS file in version 1 or 2.1
    Convert(convert::Arguments),
    /// Run solvers on many tasks, check their solutions and compare them
    #[cfg(all(feature = "bench", unix))]
    Bench(Box<bench::Arguments>),
    /// Request proposals from a language model, and print them for `--proposals`
    #[cfg(feature = "llm")]
    Propose(Box<propose::Arguments>),
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the manual page, as roff
    Man,
}

/// Runs the command line `arguments`, whose first is the program's name, and returns the exit code.
/// It may instead exit the process, and it installs signal handlers. `executable` is the program
/// that `bench` runs, if that is not the current executable.
pub fn run_command_line(arguments: Vec<OsString>, executable: Option<PathBuf>) -> u8 {
    let mut settings = Settings::for_program(arguments.first().map_or(Path::new(""), Path::new));
    let result = parse_arguments(arguments, &mut settings).and_then(|arguments| match arguments {
        Some(arguments) => dispatch_command(arguments, &settings, executable),
        None => Ok(0),
    });
    result.unwrap_or_else(|message| {
        output::write_stderr(settings.format_error(message));
        1
    })
}

/// Parses `arguments`, and applies those of the option table to `settings`. Returns `None` if it
/// has printed the help text or the version.
fn parse_arguments(
    mut arguments: Vec<OsString>,
    settings: &mut Settings,
) -> CliResult<Option<Arguments>> {
    let command = Arguments::command();
    let is_subcommand =
        |argument: &OsString| argument.to_str().is_some_and(Command::has_subcommand);
    let starts_with_subcommand = arguments.get(1).is_some_and(is_subcommand);
    if !starts_with_subcommand {
        arguments = compat::extract_options(arguments.into_iter(), &command, settings)?;
        arguments.extend(settings.info_flag.map(OsString::from));
    }
    match compat::add_help_entries(command).try_get_matches_from(arguments) {
        Ok(matches) if matches.subcommand().is_some() && !starts_with_subcommand => {
            Err("error: a subcommand must be the first argument".into())
        }
        Ok(mut matches) => Arguments::from_arg_matches_mut(&mut matches)
            .map(Some)
            .map_err(|error| error.to_string()),
        Err(error) if error.use_stderr() => Err(error.to_string().trim_end().into()),
        Err(error) => match settings.format_version() {
            Some(version) if error.kind() == ErrorKind::DisplayVersion => {
                output::write_stdout(version).map(|()| None)
            }
            _ => Ok(error.print().ok().and(None)),
        },
    }
}

fn dispatch_command(
    arguments: Arguments,
    settings: &Settings,
    #[allow(unused_variables, reason = "only `bench` uses it")] executable: Option<PathBuf>,
) -> CliResult<u8> {
    let build_command = || compat::add_help_entries(Arguments::command());
    logging::set_verbosity(arguments.verbose, false);
    arguments.tune.iter().try_for_each(|assignment| tuning::apply_assignment(assignment))?;
    match arguments.command {
        None => {
            // `verbose` is a flag of every subcommand, so clap parses its long form.
            let verbosity = settings.verbosity.saturating_add(arguments.verbose);
            let has_file = arguments.solve.file.is_some() || settings.input_path.is_some();
            if !has_file && settings.personality.is_none() && std::io::stdin().is_terminal() {
                return Err(build_command().render_help().to_string());
            }
            session::run_command(&arguments.solve, &Settings { verbosity, ..settings.clone() })?
        }
        Some(Command::Check(arguments)) => return check::run_command(&arguments),
        Some(Command::Convert(arguments)) => convert::run_command(&arguments)?,
        #[cfg(all(feature = "bench", unix))]
        Some(Command::Bench(arguments)) => bench::run_command(&arguments, executable)?,
        #[cfg(feature = "llm")]
        Some(Command::Propose(arguments)) => propose::run_command(&arguments)?,
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(
                shell,
                &mut build_command(),
                env!("CARGO_PKG_NAME"),
                &mut script,
            );
            output::write_stdout(script)?;
        }
        Some(Command::Man) => {
            output::write_stdout(render_manual().map_err(|error| error.to_string())?)?
        }
    }
    Ok(0)
}

/// Renders the manual page, with a section for each subcommand.
fn render_manual() -> std::io::Result<Vec<u8>> {
    let mut command = compat::add_help_entries(Arguments::command());
    command.build();
    let mut page = Vec::new();
    clap_mangen::Man::new(command.clone()).render(&mut page)?;
    for subcommand in command.get_subcommands() {
        let (manual, mut sections) = (clap_mangen::Man::new(subcommand.clone()), Vec::new());
        manual.render_synopsis_section(&mut sections)?;
        manual.render_options_section(&mut sections)?;
        let (title, sections) =
            (subcommand.get_name().to_uppercase(), String::from_utf8_lossy(&sections));
        page.extend(
            format!(".SH \"THE {title} COMMAND\"\n{}", sections.replace("\n.SH ", "\n.SS "))
                .bytes(),
        );
    }
    Ok(page)
}
