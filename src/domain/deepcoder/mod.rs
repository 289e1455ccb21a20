//! Lists of integers.

mod config;
mod deduce;
pub mod language;

use std::sync::Arc;

use super::call_syntax::CallSyntax;
use super::definition::DomainDefinition;

pub(super) static DEFINITION: DomainDefinition = DomainDefinition {
    name: "deepcoder",
    signature: &language::SIGNATURE,
    search_signature: &language::SIGNATURE,
    create_syntax: || Arc::new(SYNTAX),
    search: &config::DeepcoderSearch,
};

/// The concrete syntax of programs.
const SYNTAX: CallSyntax = CallSyntax {
    signature: &language::SIGNATURE,
    list_named_constants: Vec::new,
    input_names: &["I"],
    keeps_unused_variables: false,
    prompt_description: "nested Python calls on `_arg_1` and `_arg_2` (the suffix `St` keeps elements above the literal, `Gt` \
        those below it, and `getindex` counts from 1)",
};
