//! A SyGuS program synthesizer: it finds a program of a grammar that meets constraints.
//!
//! ```
//! use narcissus_sygus::{Control, Options, Outcome, Posed, parse, solve};
//!
//! let text = r#"
//!     (set-logic SLIA)
//!     (synth-fun initial ((name String)) String ((S String) (I Int))
//!       ((S String (name "." (str.++ S S) (str.at S I))) (I Int (0 1))))
//!     (constraint (= (initial "Wren") "W."))
//!     (check-synth)"#;
//! let query = parse(text)?.remove(0);
//! let options = Options { timeout: Some(std::time::Duration::from_secs(60)), ..Options::default() };
//! let Outcome::Solved(bodies) = solve(&query.problem, &options, &Control::default()) else { panic!("unsolved") };
//!
//! assert!(query.write_answer(&bodies).contains(r#"(str.++ (str.at name 0) ".")"#));
//! assert_eq!(bodies[0].evaluate(&["Ada".into()]), Some("A.".into()));
//! # Ok::<(), narcissus_sygus::SyntaxError>(())
//! ```
//!
//! | To | Use | Shown by `cargo run --example` |
//! |---|---|---|
//! | read SyGuS text | [`parse`], which gives a [`Query`] for each `check-synth` | `cancel` |
//! | build a problem in code | [`GrammarBuilder`], [`Function`], [`Problem::from_examples`] | `build` |
//! | solve within limits | [`solve()`] or [`minimize`], with [`Options`] | `build` |
//! | cancel or watch from another thread | [`Control`] | `cancel` |
//! | check any solver's answer | [`Posed::read_response`], then [`check`] | `check` |
//!
//! An answer is one [`Term`] for each function, and has passed [`check`] before it is returned.
//! Constraints over declared variables usually need z3: the `z3` program on `PATH`, or libz3 with
//! the cargo feature `z3`.
//!
//! The names at this level are the whole public interface.

#![warn(missing_docs)]

#[cfg(all(feature = "bench", unix))]
mod bench;
mod cegis;
mod cli;
mod domain;
mod guide;
mod invariant;
#[cfg(feature = "llm")]
mod llm;
mod problem;
mod rewrite;
mod runtime;
mod search;
mod smt;
mod solve;
mod syntax;
mod theory;
mod unrealizability;
mod verify;

pub use cli::run_command_line;
pub use domain::{Domain, DomainTask};
pub use guide::Proposal;
pub use guide::proposals::Completions;
pub use guide::{ConcreteSyntax, SExprSyntax};
pub use problem::{Binding, Example, Function, GrammarBuilder, Node, Problem, Term, ensure_stack};
pub use problem::{Grammar, NonterminalId};
pub use runtime::{CancellationFlag, Context, Stats};
pub use search::Outcome;
pub use search::config::{Guidance, Search};
pub use smt::set_z3_path;
pub use solve::{Control, Options, minimize, solutions, solve};
pub use syntax::{
    Dialect, Posed, Query, Response, Source, SyntaxError, Version, convert_version, parse,
};
pub use theory::{ArrayValue, Bits, Collection, Int, Op, Rational, Sort, Text, Value};
pub use verify::{Rejection, ValidationResult, Verdict, check, validate_output};

/// The internals that `benches/kernels.rs` times. They are not part of the public interface.
#[cfg(feature = "kernel-benchmarks")]
#[doc(hidden)]
pub mod kernels {
    pub use crate::problem::{InputTable, Kernel, Registers, Specification};
    pub use crate::runtime::{Work, WorkBudget};
    pub use crate::search::Goal;
    pub use crate::search::bank::{Bank, CostModel};
    pub use crate::search::deduce::LookupDeducer;
    pub use crate::search::unify::{PredicateSet, Unifier};
}
