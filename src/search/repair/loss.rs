//! How far a program is from satisfying examples.

use crate::guide::LossFunction;
use crate::problem::{Example, Term};
use crate::runtime::WorkBudget;
use crate::search::deduce::text::EditDistancePattern;
use crate::theory::Value;

/// The number of examples that faults are localized on.
const MAX_TESTS: usize = 32;

/// The loss of a program on examples.
pub struct ExampleLoss<'a>(pub &'a [Example]);

impl ExampleLoss<'_> {
    /// The loss of an output that does not resemble the expected one. A wrong output that does
    /// costs at least half of it.
    pub const MAX_PER_EXAMPLE: u32 = 32;
}

impl LossFunction for ExampleLoss<'_> {
    fn compute_loss(&mut self, bodies: &[Term], max_loss: u32, budget: &mut WorkBudget) -> u32 {
        let (half, mut loss) = (Self::MAX_PER_EXAMPLE / 2, 0);
        for example in self.0 {
            budget.charge_work(40 * bodies[0].size().min(1_000) as usize);
            loss += match bodies[0].evaluate(&example.inputs) {
                Some(actual) if actual == example.output => 0,
                Some(actual) => {
                    half + (half as f32 * measure_difference(&actual, &example.output)) as u32
                }
                None => Self::MAX_PER_EXAMPLE,
            };
            if loss > max_loss {
                break;
            }
        }
        loss
    }

    fn list_tests(&mut self, bodies: &[Term], _: usize) -> Vec<(Vec<Value>, bool)> {
        let tests = self
            .0
            .iter()
            .map(|example| (example.inputs.to_vec(), !example.is_satisfied_by(&bodies[0])));
        let (failing, passing): (Vec<_>, Vec<_>) = tests.partition(|(_, is_failing)| *is_failing);
        [failing, passing]
            .into_iter()
            .flat_map(|tests| tests.into_iter().take(MAX_TESTS / 2))
            .collect()
    }
}

/// Returns the difference between two values, from 0 to 1.
fn measure_difference(actual: &Value, expected: &Value) -> f32 {
    match (actual, expected) {
        (Value::Text(actual), Value::Text(expected)) if actual.len() <= 4 * expected.len() + 32 => {
            let distance =
                EditDistancePattern::new(expected.iter().copied()).compute_distance(actual);
            distance as f32 / actual.len().max(expected.len()) as f32
        }
        (Value::Int(actual), Value::Int(expected)) => {
            1.0 - 1.0 / actual.subtract(expected).abs().to_i64_saturating() as f32
        }
        (Value::Bits(actual), Value::Bits(expected)) => {
            let differing = (actual.to_big() ^ expected.to_big()).count_ones();
            (2.0 * differing as f32 / actual.width() as f32).min(1.0)
        }
        _ => 1.0,
    }
}
