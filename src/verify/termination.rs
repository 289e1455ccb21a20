//! Proves that a recursive body terminates. z3 could prove anything from one that does not.
//!
//! One parameter must decrease at every recursive call, under the `ite` conditions around the call:
//! a datatype structurally, a string or a sequence in length, and an integer while not negative.

use super::check;
use crate::problem::{Binding, Function, Head, Node, Problem, Term};
use crate::runtime::Context;
use crate::theory::{DatatypeOp, Op, SeqOp, Sort};

/// A larger recursive body is not analysed, because each path through it is visited.
const MAX_BODY_SIZE: u32 = 1 << 12;

/// Whether `body`, the body of `function`, which has the index `index`, is proved to terminate.
pub(super) fn prove_termination(
    function: &Function,
    index: usize,
    body: &Term,
    context: &Context,
) -> bool {
    let is_recursive_call = |term: &Term| *term.node() == Node::Apply(Head::Function(index));
    let Some(body) = body.expand_macros() else { return false };
    if !body.collect_subterms().iter().any(is_recursive_call) {
        return true;
    }
    if body.size() > MAX_BODY_SIZE || body.contains_binder() {
        return false;
    }
    let mut calls: Vec<(Term, Term)> = Vec::new();
    let mut pending = vec![(Term::literal(true), body)];
    while let Some((condition, term)) = pending.pop() {
        for (position, operand) in
            term.operands().iter().enumerate().filter(|entry| entry.1.contains_function())
        {
            let guard = match (term.as_op(), position) {
                (Some(Op::Ite), 1) => term.operands()[0].clone(),
                (Some(Op::Ite), 2) => Term::op(Op::Not, [term.operands()[0].clone()]),
                _ => Term::literal(true),
            };
            pending.push((Term::op(Op::And, [condition.clone(), guard]), operand.clone()));
        }
        calls.extend(is_recursive_call(&term).then_some((condition, term)));
    }
    function.params.iter().enumerate().any(|(position, param)| {
        let param = Term::leaf(Node::Param(position), param.sort);
        let obligations = calls.iter().map(|(condition, call)| {
            Some(Term::op(
                Op::Implies,
                [condition.clone(), build_decrease(&call.operands()[position], &param)?],
            ))
        });
        obligations.collect::<Option<Vec<Term>>>().is_some_and(|obligations| {
            check(&build_validity_problem(&function.params, &obligations), &[], false, context)
                .is_ok()
        })
    })
}

/// The condition under which `argument` is smaller than `param`, if their sort has a measure.
fn build_decrease(argument: &Term, param: &Term) -> Option<Term> {
    let compare = |length: Op| {
        Term::op(Op::Lt, [argument, param].map(|operand| Term::op(length, [operand.clone()])))
    };
    Some(match param.sort() {
        Sort::Int => Term::op(
            Op::And,
            [
                Term::op(Op::Le, [Term::literal(0), param.clone()]),
                Term::op(Op::Lt, [argument.clone(), param.clone()]),
            ],
        ),
        Sort::BitVec(_) => Term::op(Op::BvUlt, [argument.clone(), param.clone()]),
        Sort::String => compare(Op::StrLen),
        Sort::Seq(_) => compare(Op::Seq(SeqOp::Len)),
        _ => {
            let (mut tests, mut part) = (Vec::new(), argument);
            while let Some(Op::Datatype(DatatypeOp::Select(constructor, _))) = part.as_op() {
                part = &part.operands()[0];
                tests.push(Term::op(Op::Datatype(DatatypeOp::Test(constructor)), [part.clone()]));
            }
            Term::try_op(Op::And, tests).filter(|_| part == param)?
        }
    })
}

/// The problem that holds if `formulas` are true for all `params` and all results of calls.
fn build_validity_problem(params: &[Binding], formulas: &[Term]) -> Problem {
    let mut variables = params.to_vec();
    let mut replace = |term: &Term| match term.node() {
        Node::Param(index) => Some(Term::leaf(Node::Variable(*index), term.sort())),
        Node::Apply(Head::Function(_)) => {
            variables.push(Binding { name: "result".into(), sort: term.sort() });
            Some(Term::leaf(Node::Variable(variables.len() - 1), term.sort()))
        }
        _ => None,
    };
    let constraints =
        formulas.iter().map(|formula| formula.rewrite_subterms(&mut replace)).collect();
    Problem { variables, constraints, ..Problem::default() }
}
