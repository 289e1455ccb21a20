//! The verifier that every solution must pass. It is independent of how the solution was found.
//!
//! Constraints with no variables are evaluated. Otherwise a solution is tested on sample points,
//! and then proved by exhaustive enumeration of a small finite domain or else by z3.

mod bounded_strings;
mod finite;
mod oracles;
mod points;
mod termination;
mod validation;
mod verifier;

pub use finite::compute_domain;
pub use oracles::OracleSession;
pub use points::{Point, PointSet};
pub use validation::{ValidationResult, Verdict, validate_output};
pub use verifier::{VerificationQuery, Verifier, substitute_bodies};

use crate::problem::{DerivationError, Problem, Term};
use crate::runtime::Context;
use crate::theory::Value;

/// The reason that a solution failed verification.
#[derive(Clone, Debug)]
pub enum Rejection {
    /// The grammar of the function with this index cannot derive its body.
    OutsideGrammar(usize, DerivationError),
    /// A constraint is false.
    Wrong {
        /// The index of the constraint.
        constraint: usize,
        /// The values of the declared variables that make it false.
        point: Vec<Value>,
    },
    /// The constraints could be neither proved nor refuted, for this reason.
    Unverified(String),
}

/// Verifies that each of `bodies` derives from its grammar and that together they satisfy the
/// constraints. If `with_z3` is set, z3 also checks what evaluation has already verified.
pub fn check(
    problem: &Problem,
    bodies: &[Term],
    with_z3: bool,
    context: &Context,
) -> Result<(), Rejection> {
    Verifier::new(problem, context).verify_solution(bodies, with_z3)
}
