//! Validates the output of any solver, and describes why it is invalid.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Rejection;
use crate::problem::{Evaluator, Head, Node, Problem, Term};
use crate::runtime::Context;
use crate::syntax::{Posed, Printer, Response, Source, quote_symbol};
use crate::theory::{Op, Value};

/// Larger terms are identified by their position, not printed.
const MAX_PRINTED_TERM_SIZE: u32 = 400;
const MAX_PRINTED_CALLS: usize = 8;

/// How a run on one task ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The solution is in the grammar and satisfies the constraints.
    Solved,
    /// The solution violates a constraint.
    Wrong,
    /// The grammar does not derive the solution.
    OutsideGrammar,
    /// The output is not well formed or not well sorted.
    Malformed,
    /// The solution could be neither proved nor refuted.
    Unverified,
    /// The solver reports that no solution exists.
    Infeasible,
    /// The solver exited without a solution.
    #[default]
    NoAnswer,
    /// The solver exceeded the timeout.
    Timeout,
    /// The solver exceeded the memory limit.
    OutOfMemory,
    /// The solver crashed or rejected the task.
    Error,
}

impl Verdict {
    /// Whether the solver printed an invalid solution.
    pub fn is_invalid_solution(self) -> bool {
        matches!(self, Verdict::Wrong | Verdict::OutsideGrammar | Verdict::Malformed)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A verdict, with the solution and a diagnostic.
#[derive(Clone, Debug, Default)]
pub struct ValidationResult {
    /// The verdict.
    pub verdict: Verdict,
    /// The solution with its `let`s expanded, if the output contains one.
    pub bodies: Option<Vec<Term>>,
    /// A human-readable diagnostic.
    pub detail: String,
}

impl ValidationResult {
    /// The number of nodes in the solution.
    pub fn solution_size(&self) -> Option<u64> {
        Some(self.bodies.as_ref()?.iter().map(|body| u64::from(body.size())).sum())
    }
}

/// Validates `output` as a response to `posed`: the grammar first, then the constraints. With
/// `with_z3`, z3 also checks solutions that evaluation alone can verify.
pub fn validate_output(
    posed: &dyn Posed,
    output: &Source,
    with_z3: bool,
    context: &Context,
) -> ValidationResult {
    let without_solution =
        |verdict, detail: &str| ValidationResult { verdict, bodies: None, detail: detail.into() };
    let parsed = match posed.read_response(&output.text) {
        Ok(Response::Answer(bodies)) => bodies,
        Ok(Response::Infeasible) => {
            return without_solution(
                Verdict::Infeasible,
                "the output reports that no solution exists",
            );
        }
        Ok(Response::Silent) => {
            return without_solution(
                Verdict::NoAnswer,
                "the output does not define every function",
            );
        }
        Err(error) => return without_solution(Verdict::Malformed, &output.format_error(&error)),
    };
    let problem = posed.problem();
    let expanded: Vec<Term> =
        parsed.iter().map(|body| body.inline_lets().unwrap_or_else(|| body.clone())).collect();
    // A `let` either abbreviates the answer or comes from a rule of the grammar.
    let candidates = problem.functions.iter().zip(&parsed).zip(&expanded).map(
        |((function, parsed), expanded)| {
            if parsed != expanded
                && function.restricted
                && function.grammar.derive_term(parsed).is_ok()
            {
                parsed.clone()
            } else {
                expanded.clone()
            }
        },
    );
    let (verdict, detail) = match super::check(problem, &candidates.collect_vec(), with_z3, context)
    {
        Ok(()) => (Verdict::Solved, String::new()),
        Err(Rejection::OutsideGrammar(index, mismatch)) => {
            let function = &problem.functions[index];
            let subterm = match mismatch.term.size() {
                ..=MAX_PRINTED_TERM_SIZE => posed.format_term(index, &mismatch.term),
                size => format!("a subterm of {size} nodes"),
            };
            let nonterminal = &function.grammar[mismatch.nonterminal].name;
            (
                Verdict::OutsideGrammar,
                format!(
                    "in `{}`, the nonterminal `{nonterminal}` cannot derive {subterm}",
                    function.name
                ),
            )
        }
        Err(Rejection::Wrong { constraint, point }) => (
            Verdict::Wrong,
            describe_counterexample(
                problem,
                constraint,
                Evaluator { variables: &point, bodies: &expanded },
            ),
        ),
        Err(Rejection::Unverified(reason)) => (Verdict::Unverified, reason),
    };
    ValidationResult { verdict, bodies: Some(expanded), detail }
}

/// Describes why the constraint at `index` is false under `evaluator`.
fn describe_counterexample(problem: &Problem, index: usize, evaluator: Evaluator<'_>) -> String {
    let evaluate = |term: &Term| evaluator.evaluate(term, &[]);
    let format_value =
        |term: &Term| evaluate(term).map_or("undefined".into(), |value| value.to_string());
    let mut violated = problem.constraints[index].clone();
    loop {
        let is_false = |operand: &&Term| evaluate(operand) != Some(Value::Bool(true));
        violated = match (violated.node(), violated.operands()) {
            (Node::Apply(Head::Op(Op::And)), conjuncts)
                if let Some(conjunct) = conjuncts.iter().find(is_false) =>
            {
                conjunct.clone()
            }
            (Node::Apply(Head::Op(Op::Implies)), [.., conclusion]) => conclusion.clone(),
            (Node::Apply(Head::Macro(callee)), arguments) if callee.body.contains_function() => {
                callee.body.substitute_params(arguments)
            }
            _ => break,
        };
    }
    let format_call = |call: &Term| {
        let Node::Apply(Head::Function(function)) = call.node() else { return None };
        let name = quote_symbol(&problem.functions[*function].name);
        let arguments = call.operands().iter().map(format_value).join(" ");
        Some(if arguments.is_empty() { name.into_owned() } else { format!("({name} {arguments})") })
    };
    let expectation = match (violated.as_op(), violated.operands()) {
        (Some(Op::Eq), [call, expected] | [expected, call])
            if format_call(call).is_some() && !expected.contains_function() =>
        {
            Some((call, format_value(expected)))
        }
        (Some(Op::Not), [call]) => Some((call, "false".into())),
        _ => Some((&violated, "true".into())),
    };

    let mut lines = vec![format!("constraint {} does not hold", index + 1)];
    if !evaluator.variables.is_empty() {
        let assignment = problem.variables.iter().zip(evaluator.variables);
        lines.push(format!(
            "at:       {}",
            assignment.map(|(variable, value)| format!("{} = {value}", variable.name)).join(", ")
        ));
    }
    if let Some((call, expected)) = expectation
        && let Some(text) = format_call(call)
    {
        lines.extend([
            format!("call:     {text}"),
            format!("expected: {expected}"),
            format!("actual:   {}", format_value(call)),
        ]);
        return lines.join("\n  ");
    }
    if violated.size() <= MAX_PRINTED_TERM_SIZE {
        lines.push(format!(
            "expected: {}",
            Printer { problem: Some(problem), ..Printer::default() }.format_term(&violated)
        ));
    }
    let calls = violated.collect_subterms().into_iter().filter_map(|subterm| {
        Some(format!("actual:   {} = {}", format_call(&subterm)?, format_value(&subterm)))
    });
    lines.extend(calls.unique().take(MAX_PRINTED_CALLS));
    lines.join("\n  ")
}
