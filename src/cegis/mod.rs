//! Counterexample-guided inductive synthesis: the loop, and the learners that it drives.

pub mod conflicts;
pub mod constants;
pub mod constraint_evaluator;
pub mod decomposition;
pub mod driver;
pub mod examples;
pub mod functional_spec;
pub mod group;
pub mod hints;
pub mod instantiation;
pub mod proposals;
pub mod reference;
pub mod relations;
mod rounding;
pub mod sketch;
pub mod spec;
pub mod tables;
#[cfg(test)]
mod tests;
