//! Solves an equation for one of its subterms.

use super::linear::{LinearForm, RealForm};
use crate::problem::Term;
use crate::theory::{Op, Sort};

/// Returns the unique value of `unknown` that satisfies `atom`, if `atom` is an equation in which
/// it can be isolated.
pub fn solve_equation(atom: &Term, unknown: &Term) -> Option<Term> {
    fn isolate_unknown(side: &Term, value: Term, unknown: &Term) -> Option<Term> {
        let has_unknown = |term: &Term| term.collect_subterms().contains(unknown);
        let (inner, value) = match (side.as_op(), side.operands()) {
            _ if side == unknown => return Some(value).filter(|value| !has_unknown(value)),
            (Some(op @ (Op::BvNot | Op::BvNeg)), [inner]) => (inner, Term::op(op, [value])),
            (Some(Op::BvSub), [left, inner]) if has_unknown(inner) => {
                (inner, Term::op(Op::BvSub, [left.clone(), value]))
            }
            (Some(op @ (Op::BvAdd | Op::BvSub | Op::BvXor)), [left, right]) => {
                let (inner, other) = if has_unknown(left) { (left, right) } else { (right, left) };
                let inverse = if op == Op::BvAdd { Op::BvSub } else { Op::BvAdd };
                (
                    inner,
                    Term::op(if op == Op::BvXor { op } else { inverse }, [value, other.clone()]),
                )
            }
            _ => return None,
        };
        crate::problem::ensure_stack(|| isolate_unknown(inner, value, unknown))
    }
    let (Some(Op::Eq), [left, right]) = (atom.as_op(), atom.operands()) else { return None };
    let linear_solution = match left.sort() {
        _ if unknown.sort() != left.sort() => None,
        Sort::Int => {
            LinearForm::from_difference(left, right).and_then(|form| form.solve_for(unknown))
        }
        Sort::Real => {
            RealForm::from_difference(left, right).and_then(|form| form.solve_for(unknown))
        }
        _ => None,
    };
    match linear_solution {
        Some(solution) => isolate_unknown(unknown, solution, unknown),
        None => isolate_unknown(left, right.clone(), unknown)
            .or_else(|| isolate_unknown(right, left.clone(), unknown)),
    }
}
