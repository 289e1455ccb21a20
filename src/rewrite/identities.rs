//! Equivalent rewrites of a term at its root, one of which a grammar may derive.

use super::linear::{Coefficient, Linear, LinearForm, RealForm};
use super::simplify::{
    ORDER_RELATIONS, as_bool_literal, build_connective, negate_formula, simplify_term,
};
use super::terms::build_binary;
use crate::problem::Term;
use crate::theory::{NaryAttribute, Op, RealOp, Sort};

/// Larger chains are not regrouped, because that takes quadratic time.
const MAX_BALANCED_SIZE: u32 = 256;

/// Returns `term` and its rewrites of about the same size.
pub fn generate_similar_size_rewrites(term: &Term) -> Vec<Term> {
    let mut rewrites = vec![term.clone()];
    match (term.as_op(), term.operands()) {
        (Some(Op::Ite), [test, then, otherwise]) => {
            rewrites
                .push(Term::op(Op::Ite, [negate_formula(test), otherwise.clone(), then.clone()]));
        }
        (Some(op @ (Op::And | Op::Or)), [rest @ .., last]) => {
            let rest = build_connective(op, rest.iter().cloned());
            rewrites.extend([build_binary(op, &rest, last), build_binary(op, last, &rest)]);
        }
        _ if term.sort() == Sort::Int => {
            rewrites.extend(generate_sum_rewrites(&LinearForm::from_term(term)))
        }
        _ if term.sort() == Sort::Real => {
            rewrites.extend(generate_sum_rewrites(&RealForm::from_term(term)))
        }
        (Some(op), [left, right]) => match LinearForm::from_comparison(term) {
            Some((form, is_equation)) => {
                rewrites.extend(generate_comparison_rewrites(&form, is_equation))
            }
            None if op.is_commutative() => rewrites.push(build_binary(op, right, left)),
            None => rewrites.extend(ORDER_RELATIONS.iter().find_map(|order| {
                Some(build_binary(
                    order[(order.iter().position(|&relation| relation == op)? + 2) % 4],
                    right,
                    left,
                ))
            })),
        },
        _ => {}
    }
    rewrites
}

/// Returns larger rewrites of `term`, used as a fallback.
pub fn generate_fallback_rewrites(term: &Term) -> Vec<Term> {
    let mut rewrites = Vec::from_iter(balance_chain(term));
    match (term.as_op(), term.operands()) {
        (Some(Op::Or), [first, rest @ ..]) => {
            rewrites.push(build_binary(
                Op::Implies,
                &negate_formula(first),
                &build_connective(Op::Or, rest.iter().cloned()),
            ));
        }
        (Some(Op::Not), [atom]) if atom.as_op() == Some(Op::Eq) => {
            rewrites.push(Term::op(Op::Distinct, atom.operands().to_vec()));
            rewrites.extend(as_inequalities(term));
        }
        _ => rewrites.extend(as_inequalities(term)),
    }
    if let Some(truth) = as_bool_literal(term) {
        rewrites.extend(generate_comparison_rewrites(
            &LinearForm::from_constant((!truth).into()),
            false,
        ));
        rewrites.extend(generate_comparison_rewrites(
            &LinearForm::from_constant((!truth).into()),
            true,
        ));
    }
    if term.sort() == Sort::Bool {
        rewrites.extend([
            Term::op(Op::Not, [negate_formula(term)]),
            build_binary(Op::And, term, term),
            build_binary(Op::Or, term, term),
        ]);
    }
    rewrites
}

/// Regroups a chain of an associative and commutative operator to have the least depth, for
/// grammars that bound the depth.
fn balance_chain(term: &Term) -> Option<Term> {
    let op = term
        .as_op()
        .filter(|op| op.is_commutative() && op.nary_attribute() == NaryAttribute::LeftAssoc)?;
    (term.size() <= MAX_BALANCED_SIZE).then_some(())?;
    let (mut pending, mut operands) = (vec![term], Vec::new());
    while let Some(next) = pending.pop() {
        match next.as_op() == Some(op) {
            true => pending.extend(next.operands()),
            false => operands.push(next.clone()),
        }
    }
    (operands.len() > 2).then_some(())?;
    loop {
        operands.sort_by_key(|operand| std::cmp::Reverse(operand.depth()));
        let shallowest = operands.pop()?;
        let Some(next) = operands.pop() else { return Some(shallowest) };
        operands.push(build_binary(op, &next, &shallowest));
    }
}

/// An equation of numbers, or its negation, as two inequalities.
pub(super) fn as_inequalities(equation: &Term) -> Option<Term> {
    match (equation.as_op()?, equation.operands()) {
        (Op::Not, [atom]) => as_inequalities(atom).as_ref().map(negate_formula),
        (Op::Eq, [left, right]) if matches!(left.sort(), Sort::Int | Sort::Real) => {
            let bounds = [Op::Ge, Op::Le].map(|op| simplify_term(&build_binary(op, left, right)));
            Some(build_connective(Op::And, bounds))
        }
        _ => None,
    }
}

/// `form` as one operator on two simpler forms.
fn generate_sum_rewrites<C: Coefficient>(form: &Linear<C>) -> Vec<Term> {
    let [added, subtracted] = form.split_by_sign();
    let mut rewrites = Vec::new();
    if subtracted != Linear::default() {
        rewrites.push(build_binary(Op::Sub, &added.to_term(), &subtracted.to_term()));
        rewrites.extend(
            (added == Linear::default()).then(|| Term::op(Op::Neg, [subtracted.to_term()])),
        );
    }
    let zero = C::from(0);
    let first =
        match (&form.terms[..], form.constant == zero) {
            ([], _) => return rewrites,
            ([(term, coefficient)], true) => {
                let factor = Term::literal(coefficient.clone());
                rewrites.extend([
                    build_binary(Op::Mul, &factor, term),
                    build_binary(Op::Mul, term, &factor),
                ]);
                let divisor = C::from(1).divide_exactly(coefficient).map(Term::literal);
                rewrites.extend(divisor.and_then(|divisor| {
                    Term::try_op(Op::Real(RealOp::Div), [term.clone(), divisor])
                }));
                Linear { terms: vec![(term.clone(), coefficient.halve())], constant: zero.clone() }
            }
            ([first, ..], true) => Linear { terms: vec![first.clone()], constant: zero.clone() },
            (_, false) => Linear::from_constant(form.constant.clone()),
        };
    let is_proper = first.terms.iter().all(|(_, coefficient)| *coefficient != zero);
    if let Some(rest) = form.clone().add_scaled((-1).into(), &first).filter(|_| is_proper) {
        let (first, rest) = (first.to_term(), rest.to_term());
        rewrites
            .extend([build_binary(Op::Add, &first, &rest), build_binary(Op::Add, &rest, &first)]);
    }
    rewrites
}

/// Returns `form = 0` if `is_equation`, else `form <= 0`, with the summands arranged on either side
/// of each operator.
fn generate_comparison_rewrites(form: &LinearForm, is_equation: bool) -> Vec<Term> {
    let operators = match is_equation {
        true => vec![(Op::Eq, Op::Eq, 0)],
        false => vec![(Op::Le, Op::Ge, 0), (Op::Lt, Op::Gt, -1)],
    };
    let mut rewrites = Vec::new();
    for (op, mirrored, shift) in operators {
        let form = form.clone().add_constant(shift);
        let (varying, fixed) =
            (LinearForm { constant: 0, ..form.clone() }, LinearForm::from_constant(form.constant));
        let arrangements = [
            form.split_by_sign(),
            [varying.clone(), fixed.to_negated()],
            [fixed, varying.to_negated()],
            [form.clone(), LinearForm::default()],
            [LinearForm::default(), form.to_negated()],
        ];
        for [low, high] in arrangements.map(|sides| sides.map(|side| side.to_term())) {
            rewrites.extend([build_binary(op, &low, &high), build_binary(mirrored, &high, &low)]);
        }
    }
    rewrites
}
