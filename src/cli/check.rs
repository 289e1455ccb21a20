//! `check`: validates any solver's solution.

use std::path::PathBuf;

use super::input::{self, InputFormat};
use super::{CliResult, output, signals};
use crate::runtime::Context;
use crate::verify::{Verdict, validate_output};

const EXIT_REJECTED: u8 = 2;
const EXIT_UNVERIFIED: u8 = 3;

#[derive(Debug, clap::Args)]
#[group(id = "checking")]
pub struct Arguments {
    /// The problem
    problem: PathBuf,
    /// A solver's output; stdin if it is `-` or omitted
    #[arg(default_value = "-", hide_default_value = true)]
    response: PathBuf,
    /// Have z3 check the solution even where evaluation alone verifies it
    #[arg(long)]
    verify: bool,
    /// Print `unverified` if z3 has not decided after this many seconds
    #[arg(long, value_name = "SECONDS", value_parser = super::values::parse_seconds)]
    timeout: Option<std::time::Duration>,
    #[command(flatten)]
    format: InputFormat,
}

pub fn run_command(arguments: &Arguments) -> CliResult<u8> {
    let posed = arguments.format.parse_last_problem(&input::read_source(&arguments.problem)?)?;
    let solver_output = input::read_source(&arguments.response)?;
    let context = Context::default();
    if let Some(timeout) = arguments.timeout {
        let stop = context.stop.clone();
        signals::spawn_thread(move || {
            std::thread::sleep(timeout);
            stop.raise();
        })?;
    }
    let validation = validate_output(&*posed, &solver_output, arguments.verify, &context);
    let (code, text) = match (validation.verdict, validation.solution_size()) {
        (Verdict::Solved, Some(size)) => (0, format!("solved {size}\n")),
        (Verdict::Unverified, _) => {
            (EXIT_UNVERIFIED, format!("unverified\n{}\n", validation.detail))
        }
        (verdict, _) => (EXIT_REJECTED, format!("{verdict}\n{}\n", validation.detail)),
    };
    output::write_stdout(text)?;
    Ok(code)
}
