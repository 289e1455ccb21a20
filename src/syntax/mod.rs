//! SyGuS text: tokens, S-expressions, sort checking, diagnostics and printing.
//!
//! Versions 1, 2.0 and 2.1 and mixtures of them are detected automatically; the [`Dialect`] records
//! which one to use for output.

mod coercion;
mod commands;
mod convert;
mod datatypes;
mod declarations;
mod diagnostic;
mod environment;
mod grammar_file;
mod grammars;
mod heap;
pub mod limits;
mod literals;
mod oracles;
mod posed;
mod print;
mod query;
pub mod sexpr;
mod sharing;
mod source;
mod spelling;
mod terms;
#[cfg(test)]
mod tests;
pub mod token;
mod unsupported;

pub use commands::{Command, CommandKind, CommandParser, ParserOptions};
pub use convert::{Version, convert_version};
pub use diagnostic::SyntaxError;
pub use grammar_file::GrammarFile;
pub use literals::parse_literal;
pub use posed::{Posed, Response};
pub use print::{Dialect, Printer};
pub use query::{Query, parse_oracle_output};
pub use sharing::bind_common_subterms;
pub use source::Source;

pub use crate::theory::quote_symbol;

/// Parses `source` and returns the problem state at each `check-synth`.
pub fn parse(source: &str) -> Result<Vec<Query>, SyntaxError> {
    CommandParser::default().parse_remaining(source)
}
