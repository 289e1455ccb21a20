//! One function to synthesize from examples.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::problem::{Example, Function, Term};
use crate::runtime::CancellationFlag;
use crate::theory::Value;

/// A term that satisfies some of the examples.
#[derive(Clone, Debug)]
pub struct PartialSolution {
    /// The term.
    pub term: Term,
    /// The fraction of the evaluated examples that it satisfies, from 0 to 1.
    pub accuracy: f32,
}

/// A function and its examples, shared by all the strategies that work on it.
#[derive(Debug)]
pub struct Task {
    /// The function.
    pub function: Function,
    /// Its examples, with distinct inputs.
    pub examples: Vec<Example>,
    /// Candidate literals for rules that allow any constant.
    pub constants: Vec<Value>,
    /// Raised once enumeration by weight has passed the function's `max_weight` without a solution
    /// or a proof that there is none.
    pub weight_limit_signal: CancellationFlag,
    partial_solutions: Mutex<Vec<PartialSolution>>,
}

impl Task {
    /// The task of satisfying `examples`. `hints` are additional literals for rules that allow any
    /// constant.
    pub fn new(function: Function, examples: Vec<Example>, hints: &[Value]) -> Task {
        let takes_constants = function.grammar.rules().any(|(_, rule)| rule.template().is_none());
        let constants = if takes_constants {
            super::constants::suggest_literals(&examples, hints)
        } else {
            Vec::new()
        };
        Task {
            function,
            examples,
            constants,
            weight_limit_signal: CancellationFlag::default(),
            partial_solutions: Mutex::default(),
        }
    }

    /// The partial solutions that strategies have published, oldest first.
    pub fn lock_partial_solutions(&self) -> MutexGuard<'_, Vec<PartialSolution>> {
        self.partial_solutions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes `partial` available to the other strategies.
    pub fn publish_partial_solution(&self, partial: PartialSolution) {
        let mut partials = self.lock_partial_solutions();
        if partials.iter().all(|existing| existing.term != partial.term) {
            partials.push(partial);
        }
    }
}
