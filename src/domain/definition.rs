//! What a domain registers.

use std::sync::Arc;

use crate::guide::ConcreteSyntax;
use crate::search::config::DomainSearch;
use crate::theory::Signature;

/// The registration of a language outside SMT-LIB.
pub(super) struct DomainDefinition {
    /// The value of `--domain`, and the name of the standard grammar.
    pub name: &'static str,
    /// The sorts, operators and constants.
    pub signature: &'static Signature,
    /// The signature of grammars, whose operators may fail on more operands.
    pub search_signature: &'static Signature,
    /// Creates the parser and printer of programs.
    pub create_syntax: fn() -> Arc<dyn ConcreteSyntax>,
    /// The strategies for a grammar that uses one of the sorts of `signature`.
    pub search: &'static dyn DomainSearch,
}
