//! A solver is a command line with a placeholder for the task's path.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use crate::syntax::Version;

const TASK_PLACEHOLDERS: [(&str, Option<Version>); 3] =
    [("{}", None), ("{v1}", Some(Version::One)), ("{v2}", Some(Version::Two))];
const STEM_PLACEHOLDER: &str = "{stem}";

/// A named command.
#[derive(Clone, Debug)]
pub struct Solver {
    /// The name in results and reports.
    pub name: String,
    /// The command in results; a run is repeated when this has changed.
    pub description: String,
    program: OsString,
    arguments: Vec<String>,
}

impl Solver {
    /// Parses `NAME=COMMAND`. The command is split as a shell would split it, but no shell runs it.
    pub fn parse(text: &str) -> Result<Solver, String> {
        let (name, command, mut arguments) = split_definition(text)?;
        if arguments.is_empty() {
            return Err("the command is empty".into());
        }
        Ok(Solver {
            name,
            description: command.into(),
            program: arguments.remove(0).into(),
            arguments,
        })
    }

    /// Parses `NAME=FLAGS` as a configuration of `program`, which is this synthesizer.
    /// `common_flags` come first.
    pub fn parse_configuration(
        text: &str,
        program: &Path,
        common_flags: &[String],
    ) -> Result<Solver, String> {
        let (name, _, flags) = split_definition(text)?;
        let arguments = [&["--stats=json".to_owned()], common_flags, &flags].concat();
        let description = format!(
            "{} {} {}",
            env!("CARGO_PKG_NAME"),
            env!("CARGO_PKG_VERSION"),
            arguments.join(" ")
        );
        Ok(Solver { name, description, program: program.into(), arguments })
    }

    /// Returns the SyGuS version that the task must be converted to, if any.
    pub(super) fn get_required_version(&self) -> Option<Version> {
        self.find_placeholder().and_then(|(_, version)| version)
    }

    /// Builds the command for the file at `path`, which holds the task named `stem`.
    pub(super) fn build_command(&self, path: &Path, stem: &str) -> Command {
        let mut command = Command::new(&self.program);
        let path = Path::new(".").join(path);
        let Some((placeholder, _)) = self.find_placeholder() else {
            command
                .args(
                    self.arguments.iter().map(|argument| argument.replace(STEM_PLACEHOLDER, stem)),
                )
                .arg(path);
            return command;
        };
        for argument in &self.arguments {
            let parts = argument
                .split(placeholder)
                .map(|part| OsString::from(part.replace(STEM_PLACEHOLDER, stem)));
            command.arg(parts.collect::<Vec<_>>().join(path.as_os_str()));
        }
        command
    }

    fn find_placeholder(&self) -> Option<(&'static str, Option<Version>)> {
        TASK_PLACEHOLDERS.into_iter().find(|(placeholder, _)| {
            self.arguments.iter().any(|argument| argument.contains(placeholder))
        })
    }
}

fn split_definition(text: &str) -> Result<(String, &str, Vec<String>), String> {
    let (name, rest) = text
        .split_once('=')
        .filter(|(name, _)| !name.is_empty())
        .ok_or("expected a name and `=` first")?;
    Ok((name.into(), rest, shlex::split(rest).ok_or("unterminated quote")?))
}
