//! Tables of examples, and a language of text, numbers and dates in which to fill them.

mod ambiguity;
mod file;
mod language;
mod learner;
mod notation;
mod saved_program;
mod search;
mod task;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use self::file::{FillSummary, TableFormat};
pub use self::saved_program::apply_saved_program;
pub use self::task::TableTask;
use super::definition::DomainDefinition;

pub(super) static DEFINITION: DomainDefinition = DomainDefinition {
    name: "table",
    signature: &language::SIGNATURE,
    search_signature: &language::SIGNATURE,
    create_syntax: || Arc::new(notation::TableSyntax),
    search: &search::TableSearch,
};
