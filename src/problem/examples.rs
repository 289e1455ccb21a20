//! Recognises constraints that are input-output examples.

use foldhash::HashMap;

use super::{Head, Node, Problem, Term};
use crate::theory::{Op, Value};

/// The output that a function must give on some inputs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Example {
    /// One value for each parameter.
    pub inputs: Box<[Value]>,
    /// The required result.
    pub output: Value,
}

impl Example {
    /// Whether the reference interpreter evaluates `body` on `inputs` to `output`.
    pub fn is_satisfied_by(&self, body: &Term) -> bool {
        body.evaluate(&self.inputs).as_ref() == Some(&self.output)
    }
}

/// The classification of a problem's constraints.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Specification {
    /// Only examples: one list per function, with distinct inputs and in source order.
    Examples(Vec<Vec<Example>>),
    /// Unsatisfiable: one input has two outputs, or a ground constraint is false.
    Contradictory,
    /// Anything else.
    Logical,
}

impl Problem {
    /// Classifies the constraints.
    pub fn classify_specification(&self) -> Specification {
        if !self.assumptions.is_empty() {
            return Specification::Logical;
        }
        let mut extracted: Vec<(usize, Example)> = Vec::with_capacity(self.constraints.len());
        let mut all_examples = true;
        let mut visited_conjunctions = foldhash::HashSet::default();
        let mut pending: Vec<&Term> = self.constraints.iter().rev().collect();
        while let Some(constraint) = pending.pop() {
            if constraint.as_op() == Some(Op::And) {
                if visited_conjunctions.insert(constraint) {
                    pending.extend(constraint.operands().iter().rev());
                }
            } else if let Some(example) = as_example(constraint) {
                extracted.push(example);
            } else {
                match evaluate_ground_term(constraint) {
                    Some(Value::Bool(false)) => return Specification::Contradictory,
                    Some(_) => {}
                    None => all_examples = false,
                }
            }
        }
        let mut outputs: HashMap<(usize, &[Value]), &Value> = HashMap::default();
        outputs.reserve(extracted.len());
        let mut is_first = Vec::with_capacity(extracted.len());
        for (function, example) in &extracted {
            match outputs.insert((*function, &example.inputs), &example.output) {
                Some(earlier) if *earlier != example.output => return Specification::Contradictory,
                earlier => is_first.push(earlier.is_none()),
            }
        }
        if !all_examples {
            return Specification::Logical;
        }
        let mut examples = vec![Vec::new(); self.functions.len()];
        for ((function, example), _) in
            extracted.into_iter().zip(is_first).filter(|(_, first)| *first)
        {
            examples[function].push(example);
        }
        Specification::Examples(examples)
    }

    /// The problem of finding `function` from `examples` alone.
    pub fn from_examples(function: super::Function, examples: &[Example]) -> Problem {
        let constraint = |example: &Example| {
            let typed = |value: &Value, sort| Term::leaf(Node::Literal(value.clone()), sort);
            let inputs = example
                .inputs
                .iter()
                .zip(&function.params)
                .map(|(value, param)| typed(value, param.sort));
            let call = Term::new(Node::Apply(Head::Function(0)), inputs, function.sort);
            Term::op(Op::Eq, [call, typed(&example.output, function.sort)])
        };
        let constraints = examples.iter().map(constraint).collect();
        Problem { functions: vec![function], constraints, ..Problem::default() }
    }
}

fn as_example(constraint: &Term) -> Option<(usize, Example)> {
    let example = |call: &Term, output: Option<Value>| {
        let Node::Apply(Head::Function(function)) = call.node() else { return None };
        let is_comparable = |term: &Term| term.sort().has_canonical_values();
        if !is_comparable(call) || !call.operands().iter().all(is_comparable) {
            return None;
        }
        let inputs = call.operands().iter().map(evaluate_ground_term).collect::<Option<_>>()?;
        Some((*function, Example { inputs, output: output? }))
    };
    match (constraint.as_op(), constraint.operands()) {
        (Some(Op::Eq), [left, right]) => example(left, evaluate_ground_term(right))
            .or_else(|| example(right, evaluate_ground_term(left))),
        (Some(Op::Not), [call]) => example(call, Some(false.into())),
        _ => example(constraint, Some(true.into())),
    }
}

fn evaluate_ground_term(term: &Term) -> Option<Value> {
    match term.as_literal() {
        Some(value) => Some(value.clone()),
        None if term.contains_function() || term.contains_variable() => None,
        None => term.evaluate(&[]),
    }
}
