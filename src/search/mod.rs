//! Term search: enumeration, deduction, unification and minimization. It has no access to files,
//! clocks or output.

pub mod bank;
mod circuit;
pub mod config;
mod constants;
pub mod deduce;
mod engine;
pub mod equations;
mod example_set;
pub mod guided;
mod minimizer;
pub mod portfolio;
pub mod rank;
pub mod reconstruction;
pub mod repair;
mod strategy;
pub mod syntactic;
mod task;
#[cfg(test)]
mod tests;
pub mod unify;

pub use circuit::CircuitSearch;
pub use engine::{BudgetSchedule, Engine, EngineConfig, ImprovementBudget};
pub use example_set::{ExampleSet, Goal};
pub use portfolio::Outcome;
pub use strategy::{Enumerator, StepResult, Strategy, run_strategy};
pub use task::{PartialSolution, Task};
