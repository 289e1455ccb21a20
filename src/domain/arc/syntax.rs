//! The concrete syntax of ARC programs.

use super::language;
use crate::domain::call_syntax::CallSyntax;

/// The concrete syntax of programs.
pub(in crate::domain) const SYNTAX: CallSyntax = CallSyntax {
    signature: &language::SIGNATURE,
    list_named_constants: || language::named_constants().collect(),
    input_names: &["I", "_arg_1"],
    keeps_unused_variables: true,
    prompt_description: "Python assignments in Hodel's ARC DSL, one call a line, from the input grid `I` to the output `O`",
};
