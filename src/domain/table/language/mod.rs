//! The table language: text, number and date primitives, and their evaluation.

pub mod cell;
pub mod date_parser;
mod moment;
pub mod number;
pub mod pattern;
mod primitives;
mod program;
pub mod text;

pub use primitives::{Method, SIGNATURE, compile_method};
pub use program::Program;
