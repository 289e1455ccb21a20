//! The learner that converts counterexamples to input-output examples, so that every example-based
//! search applies, including deduction and divide and conquer.

use std::sync::Arc;

use super::driver::Learner;
use super::group::StrategyGroup;
use super::hints;
use super::sketch::Sketch;
use super::spec::{Spec, build_default_body};
use crate::problem::{Example, Function, Term};
use crate::runtime::WorkBudget;
use crate::search::config::{Guidance, build_portfolio};
use crate::search::{StepResult, Strategy, Task};
use crate::unrealizability::prove_infeasible;
use crate::verify::Point;

/// Chooses the outputs that the functions must have at the counterexamples.
pub trait ExampleSource: Send {
    /// Whether every solution has these outputs.
    const IS_IMPLIED: bool;

    /// Receives points on which the last candidate fails.
    fn add_counterexamples(&mut self, failures: Vec<Point>);

    /// Performs one bounded step towards the examples of each function.
    fn build_examples(&mut self, budget: &mut WorkBudget) -> StepResult<Vec<Vec<Example>>>;
}

/// Which engines of the example-based portfolio a learner runs. The primary and the secondary ones
/// can be two learners on two threads.
#[derive(Clone, Copy)]
pub enum EngineSelection {
    All,
    Primary,
    Secondary,
}

/// The synthesis of one hole of a sketch.
struct Subproblem {
    function: Function,
    /// Whether infeasibility of the hole's examples carries over to the function's examples.
    is_complete: bool,
    examples: Vec<Example>,
    /// A term that satisfies `examples`.
    solution: Option<Term>,
}

pub struct ExampleLearner<'a, S> {
    spec: &'a Spec<'a>,
    source: S,
    sketches: Vec<Sketch>,
    guidance: &'a Guidance,
    engines: EngineSelection,
    /// The holes of all sketches, in order.
    subproblems: Vec<Subproblem>,
    has_current_examples: bool,
    /// The search for the first subproblem with no solution.
    search: Option<StrategyGroup<'static, Term>>,
    name: &'static str,
}

impl<'a, S: ExampleSource> ExampleLearner<'a, S> {
    /// Creates the learner that completes one of `sketches` for each function of `spec`.
    pub fn new(
        spec: &'a Spec<'a>,
        source: S,
        sketches: Vec<Sketch>,
        guidance: &'a Guidance,
    ) -> Self {
        let subproblems = sketches.iter().flat_map(|sketch| {
            sketch.holes.iter().map(|function| Subproblem {
                function: function.clone(),
                // The default grammar derives only some of the legal bodies.
                is_complete: sketch.is_complete && function.restricted,
                examples: Vec::new(),
                solution: None,
            })
        });
        ExampleLearner {
            spec,
            source,
            subproblems: subproblems.collect(),
            sketches,
            guidance,
            engines: EngineSelection::All,
            has_current_examples: false,
            search: None,
            name: "enumeration",
        }
    }

    pub fn with_engines(self, engines: EngineSelection) -> Self {
        ExampleLearner { engines, ..self }
    }

    /// Assigns each of the functions' `examples` to the hole that must produce its output.
    fn distribute_examples(&mut self, examples: Vec<Vec<Example>>) -> StepResult<Vec<Term>> {
        self.subproblems.iter_mut().for_each(|subproblem| subproblem.examples.clear());
        let mut first_index = 0;
        for (sketch, examples) in self.sketches.iter().zip(examples) {
            for example in examples {
                let Some(branch) = sketch.select_branch(&example.inputs) else { continue };
                if let Some(hole) = branch.as_hole() {
                    let subproblem = &mut self.subproblems[first_index + hole];
                    subproblem.solution.take_if(|solution| !example.is_satisfied_by(solution));
                    subproblem.examples.push(example);
                } else if branch
                    .evaluate(&example.inputs)
                    .is_some_and(|value| value != example.output)
                {
                    let reason = "the grammar's start rule fixes a wrong output".into();
                    return Self::conclude_infeasible(sketch.is_complete, reason);
                }
            }
            first_index += sketch.holes.len();
        }
        self.has_current_examples = true;
        StepResult::Pending
    }

    fn conclude_infeasible<T>(is_complete: bool, reason: String) -> StepResult<T> {
        match is_complete && S::IS_IMPLIED {
            true => StepResult::Infeasible(reason),
            false => StepResult::Exhausted("no term searched satisfies the examples".into()),
        }
    }

    /// Runs one step of the search for the subproblem at `index`.
    fn search_subproblem(&mut self, index: usize, budget: &mut WorkBudget) -> StepResult<Term> {
        let Subproblem { function, examples, .. } = &self.subproblems[index];
        if examples.is_empty()
            && matches!(self.engines, EngineSelection::Secondary)
            && self.subproblems.len() == 1
        {
            return StepResult::Exhausted("no sample point gives an example".into());
        }
        if examples.is_empty() {
            let exhausted = || StepResult::Exhausted("the grammar has no closed term".into());
            return build_default_body(function).map_or_else(exhausted, StepResult::Found);
        }
        if self.search.is_none()
            && let Some(reason) = prove_infeasible(function, examples)
        {
            return StepResult::Infeasible(reason);
        }
        let search = self.search.get_or_insert_with(|| {
            // The literals of examples are their own inputs and outputs.
            let literals = match self.spec.clauses.iter().any(Term::contains_variable) {
                true => hints::collect_literals(self.spec),
                false => hints::suggest_operands(examples),
            };
            let task = Arc::new(Task::new(function.clone(), examples.clone(), &literals));
            let mut entries = build_portfolio(&task, self.guidance);
            // The second entry is the secondary engine, unless it is the guided strategy.
            let secondary_count = usize::from(entries.len() > 2);
            match self.engines {
                EngineSelection::All => {}
                EngineSelection::Primary => drop(entries.drain(1..1 + secondary_count)),
                EngineSelection::Secondary => {
                    entries = entries.drain(1..1 + secondary_count).collect()
                }
            }
            StrategyGroup::new(entries)
        });
        let result = search.run_step(budget);
        self.name = search.name();
        result
    }
}

impl<S: ExampleSource> Learner for ExampleLearner<'_, S> {
    fn name(&self) -> &'static str {
        if S::IS_IMPLIED { self.name } else { "output tables" }
    }

    fn propose_candidate(&mut self, budget: &mut WorkBudget) -> StepResult<Vec<Term>> {
        if !self.has_current_examples {
            return match self.source.build_examples(budget) {
                StepResult::Found(examples) => self.distribute_examples(examples),
                StepResult::Pending => StepResult::Pending,
                StepResult::Infeasible(reason) => StepResult::Infeasible(reason),
                StepResult::Exhausted(reason) => StepResult::Exhausted(reason),
            };
        }
        while let Some(index) = self.subproblems.iter().position(|hole| hole.solution.is_none()) {
            match self.search_subproblem(index, budget) {
                StepResult::Found(solution) => {
                    (self.subproblems[index].solution, self.search) = (Some(solution), None)
                }
                StepResult::Pending => return StepResult::Pending,
                StepResult::Infeasible(reason) => {
                    return Self::conclude_infeasible(self.subproblems[index].is_complete, reason);
                }
                StepResult::Exhausted(reason) => return StepResult::Exhausted(reason),
            }
        }
        let mut solutions =
            self.subproblems.iter().filter_map(|subproblem| subproblem.solution.clone());
        let complete_sketch = |sketch: &Sketch| {
            let operands: Vec<Term> = solutions.by_ref().take(sketch.holes.len()).collect();
            sketch.template.substitute_holes(&operands)
        };
        StepResult::Found(self.sketches.iter().map(complete_sketch).collect())
    }

    fn add_counterexamples(&mut self, failures: Vec<Point>) {
        self.source.add_counterexamples(failures);
        self.has_current_examples = false;
    }
}
