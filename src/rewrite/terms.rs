//! Constructors and recognizers that the rewrites share.

use crate::problem::Term;
use crate::theory::{Op, Value};

pub fn build_binary(op: Op, left: &Term, right: &Term) -> Term {
    Term::op(op, [left.clone(), right.clone()])
}

pub fn build_conditional(test: &Term, then: &Term, otherwise: &Term) -> Term {
    Term::op(Op::Ite, [test, then, otherwise].map(Term::clone))
}

/// Returns the test and the two branches of `term` if it is an `ite`.
pub fn as_conditional(term: &Term) -> Option<&[Term; 3]> {
    term.operands().try_into().ok().filter(|_| term.as_op() == Some(Op::Ite))
}

/// Whether `term` is the literal false, zero or the empty string.
pub fn is_default_literal(term: &Term) -> bool {
    term.as_literal().is_some_and(|value| Value::default_of(term.sort()).as_ref() == Some(value))
}
