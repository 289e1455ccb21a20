//! Runs solvers as processes on many tasks, validates their solutions and scores them. It does not
//! depend on any solver's internals.

mod guardian;
pub mod planted;
mod process;
mod reduce;
pub mod report;
mod results;
mod runner;
pub mod slurm;
mod solver;
mod task;
#[cfg(test)]
mod tests;

pub use results::{Record, ResultsFile};
pub use runner::{BenchmarkRunner, Limits};
pub use solver::Solver;
pub use task::Task;

pub use crate::verify::{ValidationResult, Verdict, validate_output};
