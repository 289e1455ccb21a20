//! `convert`: rewrites a file in another version of the format.

use std::path::PathBuf;

use super::{CliResult, input, output};
use crate::syntax::{Version, convert_version};

#[derive(Debug, clap::Args)]
#[group(id = "converting")]
pub struct Arguments {
    /// The SyGuS file; stdin if it is `-` or omitted
    #[arg(default_value = "-", hide_default_value = true)]
    file: PathBuf,
    /// The version to print
    #[arg(long, value_name = "VERSION", default_value = "2.1")]
    to: TargetVersion,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum TargetVersion {
    #[value(name = "1")]
    One,
    #[value(name = "2.1", alias = "2")]
    Two,
}

pub fn run_command(arguments: &Arguments) -> CliResult {
    let source = input::read_source(&arguments.file)?;
    let version = match arguments.to {
        TargetVersion::One => Version::One,
        TargetVersion::Two => Version::Two,
    };
    output::write_stdout(
        convert_version(&source.text, version).map_err(|error| source.format_error(&error))?,
    )
}
