//! ARC grids, in Hodel's language.

mod config;
mod deduce;
pub mod language;
pub(super) mod syntax;
mod synthesis;
mod template;

use std::sync::Arc;

use super::definition::DomainDefinition;

pub(super) static DEFINITION: DomainDefinition = DomainDefinition {
    name: "arc",
    signature: &language::SIGNATURE,
    search_signature: &language::STRICT_SIGNATURE,
    create_syntax: || Arc::new(syntax::SYNTAX),
    search: &config::ArcSearch,
};
