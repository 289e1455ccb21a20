//! Reduces a task to a simpler one: on a view of its grids, or with each object as an example.

use itertools::Itertools;

use super::validation::{Validator, run_metered};
use crate::domain::arc::language::{ANY, unpack_items};
use crate::domain::arc::template::{
    Expression, Template, build_call, build_input, expression, iter_definitions,
};
use crate::guide::UntypedTerm;
use crate::problem::{Node, Term};
use crate::runtime::WorkBudget;
use crate::theory::Value;
use crate::theory::grid::Grid;

/// The cost of a view, or of mapping over objects.
const REDUCTION_COST: u32 = 3;
/// The most objects that become examples.
const MAX_OBJECT_EXAMPLES: usize = 60;

/// How a solution of a subproblem becomes a solution of the task.
#[derive(Clone, PartialEq)]
pub(super) struct Embedding {
    /// The term for the subproblem's input.
    pub input: Term,
    /// The term for the result, with the subproblem's output as hole 0.
    pub context: Term,
    /// If given, `input` and `context` are evaluated for each of these objects, and the results are
    /// painted on the task's input.
    objects: Option<Term>,
    pub cost: u32,
}

impl Embedding {
    /// The embedding of a subproblem that maps the grid `input` to the task's output.
    pub fn from_input(input: Term, cost: u32) -> Embedding {
        Embedding { input, context: Term::leaf(Node::Hole(0), ANY), objects: None, cost }
    }

    /// The program for the task, given the solution `body` of the subproblem.
    pub fn build_program(&self, body: &Term) -> Term {
        let mut output = body.substitute_params(std::slice::from_ref(&self.input));
        // A call of a function evaluates `input` once, and keeps the term small enough to read back.
        if self.objects.is_some() || output.size() > UntypedTerm::MAX_SIZE / 2 {
            let body = body.substitute_params(&[Expression::object_variable().to_term()]);
            output = build_call(
                "call",
                [Expression::Term(body).to_function().to_term(), self.input.clone()],
            );
        }
        let result = Expression::Term(self.context.substitute_holes(&[output]));
        match &self.objects {
            Some(objects) => expression!(
                "paint(I, mapply(A, B))",
                result.to_function(),
                Expression::Term(objects.clone())
            )
            .to_term(),
            None => result.to_term(),
        }
    }
}

/// The grids of a subproblem, and its embedding.
pub(super) struct Reduction {
    /// The training inputs, then the test inputs.
    pub inputs: Vec<Value>,
    pub targets: Vec<Grid>,
    pub embedding: Embedding,
}

/// The reductions that lose nothing of the training outputs, which have their inputs' shapes.
pub(super) fn find_reductions(validator: &Validator, budget: &mut WorkBudget) -> Vec<Reduction> {
    let mut reductions = Vec::new();
    for (_, objects) in iter_definitions("examples") {
        reductions.extend(reduce_to_objects(&Template::parse(objects), validator, budget));
    }
    for (view, inverse) in iter_definitions("views") {
        reductions.extend(reduce_by_view(view, inverse, validator, budget));
    }
    reductions.into_iter().unique_by(|reduction| reduction.inputs.clone()).collect()
}

fn reduce_by_view(
    view: &str,
    inverse: &str,
    validator: &Validator,
    budget: &mut WorkBudget,
) -> Option<Reduction> {
    let (view, inverse) = (Template::parse(view), Template::parse(inverse));
    let mut apply = |template: &Template, input, grid: &Value| {
        run_metered(budget, || template.evaluate(input, &[grid]))
    };
    let mut targets = Vec::new();
    for (input, output) in validator.inputs.iter().zip(&validator.outputs) {
        let target = apply(&view, input, output)?;
        (apply(&inverse, input, &target)? == *output).then_some(())?;
        targets.push(target.as_grid()?.clone());
    }
    let inputs: Vec<Value> =
        validator.inputs.iter().map(|input| apply(&view, input, input)).collect::<Option<_>>()?;
    let transpose = Template::parse("dmirror(A)");
    let is_transposed = validator
        .inputs
        .iter()
        .zip(&inputs)
        .all(|(input, viewed)| apply(&transpose, input, input).as_ref() == Some(viewed));
    let embedding = Embedding {
        context: inverse.term,
        ..Embedding::from_input(view.term.substitute_holes(&[build_input()]), REDUCTION_COST)
    };
    (inputs != validator.inputs && !is_transposed).then_some(Reduction {
        inputs,
        targets,
        embedding,
    })
}

fn reduce_to_objects(
    objects: &Template,
    validator: &Validator,
    budget: &mut WorkBudget,
) -> Option<Reduction> {
    let (crop, paste) =
        (Template::parse("subgrid(A, I)"), Template::parse("paint(I, grid_at(A, ulcorner(B)))"));
    let (mut inputs, mut targets) = (Vec::new(), Vec::new());
    for (example, input) in validator.inputs.iter().enumerate() {
        let (output, mut rebuilt) = (validator.outputs.get(example), input.clone());
        for object in unpack_items(&run_metered(budget, || objects.evaluate(input, &[]))?)? {
            (inputs.len() < MAX_OBJECT_EXAMPLES).then_some(())?;
            inputs.push(crop.evaluate(input, &[&object])?);
            if let Some(output) = output {
                let target = crop.evaluate(output, &[&object])?;
                rebuilt = paste.evaluate(&rebuilt, &[&target, &object])?;
                targets.push(target.as_grid()?.clone());
            }
        }
        output.is_none_or(|output| *output == rebuilt).then_some(())?;
    }
    let (object, hole) =
        (Expression::object_variable(), Expression::Term(Term::leaf(Node::Hole(0), ANY)));
    let embedding = Embedding {
        input: expression!("subgrid(A, I)", object).to_term(),
        context: expression!("grid_at(A, ulcorner(B))", hole, object).to_term(),
        objects: Some(objects.term.clone()),
        cost: REDUCTION_COST,
    };
    (targets.len() > validator.outputs.len()).then_some(Reduction { inputs, targets, embedding })
}
