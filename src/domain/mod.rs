//! Tasks that are not SyGuS files: DeepCoder, ARGA and ARC tasks, and tables of examples.
//!
//! Each becomes an ordinary [`Problem`](crate::problem::Problem) over a grammar file, so that every
//! search applies.

pub mod arc;
pub mod arga;
mod call_syntax;
pub mod deepcoder;
mod definition;
mod files;
pub mod rendering;
pub mod table;
mod task;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use task::DomainTask;

use self::definition::DomainDefinition;
use crate::guide::ConcreteSyntax;
use crate::problem::Grammar;
use crate::search::config::{DomainSearch, uses_sort};
use crate::syntax::Source;
use crate::theory::Signature;

/// A language outside SMT-LIB, with its task file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    /// Lists of integers
    Deepcoder,
    /// ARC grids, by rules over objects
    Arga,
    /// ARC grids, in Hodel's language
    Arc,
    /// Text, numbers and dates in a CSV table
    Table,
}

impl Domain {
    fn get_definition(self) -> &'static DomainDefinition {
        match self {
            Domain::Deepcoder => &deepcoder::DEFINITION,
            Domain::Arga => &arga::DEFINITION,
            Domain::Arc => &arc::DEFINITION,
            Domain::Table => &table::DEFINITION,
        }
    }

    /// The name, which is also that of its standard grammar.
    pub fn name(self) -> &'static str {
        self.get_definition().name
    }

    /// Its sorts, operators and constants.
    pub fn signature(self) -> &'static Signature {
        self.get_definition().signature
    }

    /// The concrete syntax of its programs.
    pub fn concrete_syntax(self) -> Arc<dyn ConcreteSyntax> {
        (self.get_definition().create_syntax)()
    }
}

/// The search configuration of the domain whose sorts `grammar` uses, if there is one.
pub fn find_search(grammar: &Grammar) -> Option<&'static dyn DomainSearch> {
    [Domain::Deepcoder, Domain::Arga, Domain::Arc, Domain::Table]
        .map(Domain::get_definition)
        .into_iter()
        .find(|domain| domain.signature.sorts.iter().any(|&sort| uses_sort(grammar, sort)))
        .map(|domain| domain.search)
}

/// The grammar called `name` that is built into the program.
pub fn get_standard_grammar(name: &str) -> Option<Source> {
    let text = match name {
        "strings" => include_str!("../../grammars/strings.sl"),
        "bitvectors" => include_str!("../../grammars/bitvectors.sl"),
        "deepcoder" => include_str!("../../grammars/deepcoder.sl"),
        "arga" => include_str!("../../grammars/arga.sl"),
        "arc" => include_str!("../../grammars/arc.sl"),
        _ => return None,
    };
    Some(Source { name: format!("grammars/{name}.sl"), text: text.into() })
}
