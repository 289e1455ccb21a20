//! ARC grids, by rules over objects.

mod config;
pub mod language;
mod learner;
pub(super) mod syntax;

use std::sync::Arc;

use super::definition::DomainDefinition;

pub(super) static DEFINITION: DomainDefinition = DomainDefinition {
    name: "arga",
    signature: &language::SIGNATURE,
    search_signature: &language::SIGNATURE,
    create_syntax: || Arc::new(syntax::RuleSyntax),
    search: &config::ArgaSearch,
};
