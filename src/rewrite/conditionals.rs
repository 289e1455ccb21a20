//! Rewrites of a conditional, for grammars whose conditionals are restricted or absent.

use super::identities::as_inequalities;
use super::linear::LinearForm;
use super::simplify::{build_connective, simplify_term};
use super::terms::{as_conditional, build_binary, build_conditional, is_default_literal};
use crate::problem::Term;
use crate::theory::{Op, Sort, Value};

/// Rewrites a conditional to have a simpler condition, which duplicates one branch.
pub fn split_condition(term: &Term) -> Option<Term> {
    let [test, then, otherwise] = as_conditional(term)?;
    let (Some(op @ (Op::And | Op::Or)), [first, rest @ ..]) = (test.as_op(), test.operands())
    else {
        return Some(build_conditional(&as_inequalities(test)?, then, otherwise));
    };
    let inner = build_conditional(&build_connective(op, rest.iter().cloned()), then, otherwise);
    Some(match op {
        Op::And => build_conditional(first, &inner, otherwise),
        _ => build_conditional(first, then, &inner),
    })
}

/// Rewrites a conditional as a sum of conditionals that each have a zero branch. A grammar with no
/// `ite` can often express those by masking.
pub fn split_branches(term: &Term) -> Vec<Term> {
    let (Some([test, then, otherwise]), Some(zero)) =
        (as_conditional(term), Value::default_of(term.sort()))
    else {
        return Vec::new();
    };
    if is_default_literal(then) || is_default_literal(otherwise) {
        return Vec::new();
    }
    let zero = Term::literal(zero);
    let operators: &[Op] = match term.sort() {
        Sort::Bool => &[Op::Or],
        Sort::Int | Sort::Real => &[Op::Add],
        Sort::String => &[Op::StrConcat],
        Sort::BitVec(_) => &[Op::BvOr, Op::BvAdd, Op::BvXor],
        _ => &[],
    };
    let [masked_then, masked_otherwise] =
        [build_conditional(test, then, &zero), build_conditional(test, &zero, otherwise)];
    let mut rewrites: Vec<Term> =
        operators.iter().map(|&op| build_binary(op, &masked_then, &masked_otherwise)).collect();
    if term.sort() == Sort::Int {
        let subtract = |left, right| simplify_term(&build_binary(Op::Sub, left, right));
        let (excess, deficit) = (subtract(then, otherwise), subtract(otherwise, then));
        rewrites.extend([
            build_binary(Op::Add, otherwise, &build_conditional(test, &excess, &zero)),
            build_binary(Op::Sub, otherwise, &build_conditional(test, &deficit, &zero)),
            build_binary(Op::Sub, then, &build_conditional(test, &zero, &excess)),
        ]);
    }
    rewrites
}

/// Rewrites a conditional on an integer inequality to test the sign of one term, in each of the
/// four ways.
pub fn generate_sign_tests(term: &Term) -> Vec<Term> {
    let Some([test, then, otherwise]) = as_conditional(term) else { return Vec::new() };
    let Some((form, false)) = LinearForm::from_comparison(test) else { return Vec::new() };
    let (zero, negated) = (Term::literal(0), form.to_negated());
    let tests = [
        build_binary(Op::Le, &form.to_term(), &zero),
        build_binary(Op::Lt, &form.add_constant(-1).to_term(), &zero),
        build_binary(Op::Le, &zero, &negated.to_term()),
        build_binary(Op::Lt, &zero, &negated.add_constant(1).to_term()),
    ];
    tests.iter().map(|test| build_conditional(test, then, otherwise)).collect()
}
