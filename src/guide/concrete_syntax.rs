//! The concrete syntax of programs, the only language-specific part of guidance.

use super::Proposal;
use crate::problem::{Function, Term};

/// A parser and printer for the programs of one language.
pub trait ConcreteSyntax: std::fmt::Debug + Send + Sync {
    /// Parses every program in `text`, which may also contain prose, code fences and malformed
    /// programs. Never fails, and runs in time linear in the length of `text`.
    fn parse_proposals(&self, text: &str) -> Vec<Proposal>;

    /// Formats `term`, a body of `function` or a subterm of one. `holes` gives the text of each
    /// hole.
    fn format_term(&self, term: &Term, function: &Function, holes: &[String]) -> String;

    /// Completes "Write the program as ..." in a prompt.
    fn get_prompt_description(&self) -> &'static str;
}
