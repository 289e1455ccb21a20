//! Oracles: external programs that a problem names. `verify` runs them.

use super::Term;
use crate::theory::Sort;

/// A program that is run with one argument for each input, and prints its outputs as SMT-LIB values.
#[derive(Clone, Debug)]
pub struct Oracle {
    /// The program's path, or its name on `PATH`.
    pub program: String,
    /// What the outputs mean.
    pub kind: OracleKind,
}

/// The kinds of [`Oracle`].
#[derive(Clone, Debug)]
pub enum OracleKind {
    /// The program computes the declared variable with this index, which is usually a function.
    Function(usize),
    /// Each run instantiates a formula.
    Generator {
        /// The sorts of the inputs. An input of a function sort is given a candidate solution.
        inputs: Vec<Sort>,
        /// The sorts of the outputs.
        outputs: Vec<Sort>,
        /// The formula, whose parameters are the inputs and then the outputs.
        template: Term,
        /// Whether the instances are assumptions instead of constraints.
        is_assumption: bool,
    },
}
