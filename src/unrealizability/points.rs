//! Refutes a specification at one point, where it rejects every value that the grammar can have.

use foldhash::HashMap;
use itertools::Itertools;

use super::abstract_value::{AbstractValue, evaluate_abstractly};
use super::dataflow::FlatGrammar;
use crate::problem::{Binding, Evaluator, Head, Node, Term};
use crate::rewrite::simplify::{build_connective, simplify_term};
use crate::runtime::{WorkBudget, tuning};
use crate::smt::builtin::{Solver, is_supported};
use crate::theory::{Op, Value};
use crate::verify::Point;

/// The index of a function, and its arguments.
pub type GroundCall = (usize, Vec<Value>);

/// The number of calls that a reason describes.
const MAX_DESCRIBED_CALLS: usize = 2;
/// The number of constraints whose premises are solved for points.
const MAX_PREMISE_COUNT: usize = 4;

/// A superset of the values of the terms of `grammar` on `arguments`.
pub fn compute_possible_values(
    grammar: &FlatGrammar<'_>,
    arguments: &[Value],
    ignores_conditions: bool,
    budget: &mut WorkBudget,
) -> AbstractValue {
    let transfer = |template: Option<&Term>, holes: &[&AbstractValue]| {
        let mut evaluate_leaf = |leaf: &Term| match leaf.node() {
            Node::Param(index) => AbstractValue::Exact(arguments[*index].clone()),
            Node::Hole(index) => holes[*index].clone(),
            _ => AbstractValue::Any,
        };
        Some(template.map_or(AbstractValue::Any, |template| {
            evaluate_abstractly(template, ignores_conditions, &mut evaluate_leaf)
        }))
    };
    grammar.compute_fixpoint(transfer, budget).unwrap_or(AbstractValue::Any)
}

/// The function and the arguments at `point` of `call`; `None` if it is not a call, or an argument
/// depends on one.
pub fn evaluate_call(call: &Term, point: &[Value]) -> Option<GroundCall> {
    let Node::Apply(Head::Function(function)) = call.node() else { return None };
    let evaluate = |argument: &Term| {
        Evaluator { variables: point, bodies: &[] }
            .evaluate(argument, &[])
            .filter(|_| !argument.contains_function())
    };
    Some((*function, call.operands().iter().map(evaluate).collect::<Option<_>>()?))
}

/// Returns the reason why `constraint` is false at `point` for all terms of the `grammars`, if
/// abstract evaluation shows that.
pub fn refute_at_point(
    grammars: &[Option<FlatGrammar<'_>>],
    constraint: &Term,
    point: &[Value],
    cache: &mut HashMap<GroundCall, AbstractValue>,
    budget: &mut WorkBudget,
) -> Option<String> {
    let mut calls = Vec::new();
    let mut evaluate_leaf = |leaf: &Term| match leaf.node() {
        Node::Variable(index) => AbstractValue::Exact(point[*index].clone()),
        _ if let Some(call) = evaluate_call(leaf, point)
            && let Some(grammar) = &grammars[call.0] =>
        {
            let compute =
                |call: &(_, Vec<_>)| compute_possible_values(grammar, &call.1, false, budget);
            calls.push((&grammar.function.name, call.clone()));
            cache.entry(call).or_insert_with_key(compute).clone()
        }
        _ => AbstractValue::Any,
    };
    if evaluate_abstractly(constraint, false, &mut evaluate_leaf).as_bool() != Some(false) {
        return None;
    }
    let bounded_calls = calls.iter().unique().filter(|(_, call)| cache[call] != AbstractValue::Any);
    let facts = bounded_calls.take(MAX_DESCRIBED_CALLS).map(|(name, call)| {
        let arguments = call.1.iter().map(|argument| format!(" {argument}")).join("");
        format!("for ({name}{arguments}), every term of the grammar {}", cache[call])
    });
    Some(match facts.collect_vec().join(", and ") {
        facts if facts.is_empty() => "a constraint can be false whatever the functions are".into(),
        facts => format!(
            "{facts}; the grammar lacks a constant or an operator for the value that the constraints need"
        ),
    })
}

/// For some of the `constraints` that are implications, finds a point of the sorts of `sample` that
/// satisfies the premise. Random points may almost never do so.
pub fn find_premise_points(
    constraints: &[Term],
    sample: &[Value],
    budget: &mut WorkBudget,
) -> Vec<Point> {
    let premises = constraints.iter().filter_map(|mut constraint| {
        let mut premises = Vec::new();
        while let (Some(Op::Implies), [premise, conclusion]) =
            (constraint.as_op(), constraint.operands())
        {
            premises.extend((!premise.contains_function()).then(|| premise.clone()));
            constraint = conclusion;
        }
        (!premises.is_empty()).then(|| simplify_term(&build_connective(Op::And, premises)))
    });
    let variables =
        sample.iter().map(|value| Binding { name: "".into(), sort: value.sort() }).collect_vec();
    let points = premises.take(MAX_PREMISE_COUNT).filter(is_supported).filter_map(|premise| {
        let mut solver = Solver::from_formula(&variables, &premise);
        budget
            .run_with_limit(tuning::UNREALIZABILITY_POINTS_PREMISE_WORK.get(), |budget| {
                solver.check_sat(&[], budget)
            })?
            .then_some(())?;
        solver
            .extract_model(&variables)
            .filter(|point| point.iter().map(Value::sort).eq(sample.iter().map(Value::sort)))
    });
    points.collect()
}
