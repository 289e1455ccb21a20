//! The values of the options that both flags and `set-option` can set.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::cli::size_bound::SizeBound;
use crate::syntax::ParserOptions;

/// The solver whose response format is the default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Personality {
    Cvc4,
    Cvc5,
}

/// The value of `--lang`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    AnyVersion,
    Version1,
    Version2,
}

/// The value of `--sygus-out`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputMode {
    Status,
    StatusAndDef,
    StatusOrDef,
    SygusStandard,
}

/// The value of `--stats`.
#[derive(Clone, Copy, Debug)]
pub enum StatsFormat {
    Text,
    Json,
}

/// The current value of every option in the table that has an effect.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub personality: Option<Personality>,
    pub language: Option<Language>,
    pub output_language: Option<Language>,
    /// The initial options of the parser, which applies later changes itself.
    pub parser_options: ParserOptions,
    /// Whether the script declares version 2.0, whose responses have no outer parentheses.
    pub is_version_2_0: bool,
    pub timeout: Option<Duration>,
    pub query_timeout: Option<Duration>,
    pub max_programs: Option<u64>,
    pub seed: u64,
    pub output_mode: Option<OutputMode>,
    pub output_tags: Vec<&'static str>,
    pub let_threshold: usize,
    pub prints_binary_literals: bool,
    pub prints_indexed_literals: bool,
    pub prints_success: bool,
    pub is_streaming: bool,
    pub max_applications: Option<usize>,
    pub is_size_summed: bool,
    pub is_parse_only: bool,
    pub stats_format: Option<StatsFormat>,
    pub has_quiet_flag: bool,
    pub verbosity: u8,
    pub input_path: Option<PathBuf>,
    pub regular_channel: Option<String>,
    pub diagnostic_channel: Option<String>,
    /// Whether `set-option` may not name a file.
    pub denies_file_access: bool,
    /// The flag of this program, `--help` or `--version`, that an option stands for.
    pub info_flag: Option<&'static str>,
    /// The enabled options that select a task that this program cannot do.
    pub unsupported_options: Vec<&'static str>,
    /// The last value of each option that was set, for `get-option`.
    pub assigned_values: Vec<(&'static str, String)>,
}

impl Settings {
    /// The defaults for a program that was started as `program_path`.
    pub fn for_program(program_path: &Path) -> Settings {
        let name = program_path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let personality = match name.get(..4) {
            Some("cvc4") => Some(Personality::Cvc4),
            Some("cvc5") => Some(Personality::Cvc5),
            _ => None,
        };
        Settings { personality, ..Settings::default() }
    }

    /// Whether reasons and progress are omitted. Tools that call cvc5 or CVC4 may take any text on
    /// stderr for an error.
    pub fn is_quiet(&self) -> bool {
        self.has_quiet_flag || self.personality.is_some() && self.verbosity == 0
    }

    /// The bound of `--sygus-abort-size`.
    pub fn size_bound(&self) -> Option<SizeBound> {
        Some(SizeBound { max_applications: self.max_applications?, is_summed: self.is_size_summed })
    }

    /// Whether `--output` has enabled `tag`.
    pub fn has_output_tag(&self, tag: &str) -> bool {
        self.output_tags.contains(&tag)
    }
}
