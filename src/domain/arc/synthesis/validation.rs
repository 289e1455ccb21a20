//! Checks that a program satisfies the training pairs under every set order.

use crate::domain::arc::language::{evaluate_in_every_order, measure_work};
use crate::domain::arc::template::{Template, build_call};
use crate::guide::UntypedTerm;
use crate::problem::Term;
use crate::runtime::{WorkBudget, tuning};
use crate::search::Task;
use crate::theory::grid::Grid;
use crate::theory::{Op, Value};

/// The grids of a task.
pub(super) struct Validator {
    /// The training inputs, then the test inputs.
    pub inputs: Vec<Value>,
    /// The training outputs.
    pub outputs: Vec<Value>,
}

impl Validator {
    pub fn new(task: &Task) -> Validator {
        let arguments = task
            .examples
            .iter()
            .map(|example| &example.inputs)
            .chain(&task.function.unlabeled_inputs);
        Validator {
            inputs: arguments.map(|arguments| arguments[0].clone()).collect(),
            outputs: task.examples.iter().map(|example| example.output.clone()).collect(),
        }
    }

    /// The training outputs, as grids.
    pub fn list_targets(&self) -> Vec<Grid> {
        self.outputs.iter().filter_map(Value::as_grid).cloned().collect()
    }

    /// The number of regularities of the training pairs that `predictions` violate, one for each
    /// test input.
    pub fn count_violations(&self, predictions: &[Option<Value>]) -> usize {
        let inputs = self.inputs.iter().filter_map(Value::as_grid);
        let pairs = inputs.clone().zip(self.outputs.iter().filter_map(Value::as_grid));
        let predictions = inputs
            .skip(self.outputs.len())
            .zip(predictions)
            .filter_map(|(input, prediction)| Some((input, prediction.as_ref()?.as_grid()?)));
        predictions
            .map(|prediction| super::regularities::count_violations(pairs.clone(), prediction))
            .sum()
    }

    /// The value of `term` on each input; `None` if a step fails or depends on set order.
    pub fn evaluate_on_inputs(&self, term: &Term, budget: &mut WorkBudget) -> Option<Vec<Value>> {
        let template = Template::compile(term.clone());
        self.inputs
            .iter()
            .map(|input| run_metered(budget, || template.evaluate(input, &[])))
            .collect()
    }

    /// If `program` satisfies the training pairs under every set order and is small enough to be
    /// read back, returns its grid for each test input on which that is defined.
    pub fn validate_program(
        &self,
        program: &Term,
        budget: &mut WorkBudget,
    ) -> Option<Vec<Option<Value>>> {
        (program.size() <= UntypedTerm::MAX_SIZE).then_some(())?;
        let template = Template::compile(correlate_first_and_last(&restore_branches(program)));
        let mut results = self.inputs.iter().map(|input| {
            let result =
                run_metered(budget, || evaluate_in_every_order(|| template.evaluate(input, &[])));
            result.filter(|value| value.as_grid().is_some())
        });
        let is_satisfied =
            self.outputs.iter().all(|output| results.next().flatten().as_ref() == Some(output));
        is_satisfied.then(|| results.collect())
    }
}

/// Runs `job`, which evaluates primitives, and charges its work to `budget`.
pub(super) fn run_metered<T>(
    budget: &mut WorkBudget,
    job: impl FnOnce() -> Option<T>,
) -> Option<T> {
    let (result, work) =
        measure_work(tuning::ARC_VALIDATION_MAX_EVALUATION_WORK.get(), &budget.context().stop, job);
    budget.charge_work(200 + work);
    result
}

/// Rewrites `ite` and `=` to the primitives that they are printed as.
fn restore_branches(program: &Term) -> Term {
    program.rewrite_subterms(|term| match term.as_op()? {
        Op::Ite => Some(build_call("branch", term.operands().to_vec())),
        Op::Eq => Some(build_call("equality", term.operands().to_vec())),
        _ => None,
    })
}

/// Rewrites `last(c)` so that it differs from `first(c)` if `c` has several items, all distinct.
/// Otherwise the two would be chosen independently, as no iteration order chooses them.
fn correlate_first_and_last(program: &Term) -> Term {
    let subterms = program.collect_subterms();
    let call = |name, operands: &[&Term]| build_call(name, operands.iter().copied().cloned());
    program.rewrite_subterms(|term| {
        let container =
            term.operands().first().filter(|_| term.as_op().map(Op::name) == Some("last"))?;
        let first = call("first", &[container]);
        subterms.contains(&first).then_some(())?;
        let rest = call("remove", &[&first, container]);
        let is_unique = call(
            "equality",
            &[&call("increment", &[&call("size", &[&rest])]), &call("size", &[container])],
        );
        let reordered = call("combine", &[&call("totuple", &[&call("initset", &[&first])]), &rest]);
        Some(call("last", &[&call("branch", &[&is_unique, &reordered, container])]))
    })
}
