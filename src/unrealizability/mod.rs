//! Proofs that no term of a grammar, even an infinite one, satisfies a specification.

mod abstract_value;
mod dataflow;
mod forced_forms;
mod integer_set;
mod known_bits;
mod pieces;
mod points;
mod prover;
mod queries;
mod strings;
#[cfg(test)]
mod tests;

pub use prover::{Argument, ProofStatus, Prover};
pub use strings::prove_infeasible;
