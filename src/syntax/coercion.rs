//! Applies operators, reading an integer as a real where only that is well-sorted.

use crate::problem::{Term, ensure_stack};
use crate::theory::{Op, RealOp, Sort, Value};

/// A larger integer term is converted as a whole, not branch by branch.
const MAX_DISTRIBUTED_SIZE: u32 = 256;

/// Builds terms for a constraint or a definition, or else for a function's body, which must be
/// printed as it was written.
#[derive(Clone, Copy, Debug)]
pub(super) struct TermBuilder {
    pub is_body: bool,
}

impl TermBuilder {
    /// Returns `term`, converted if it is an integer and `sort` is `Real`.
    pub fn coerce_term(self, term: Term, sort: Sort) -> Term {
        if (term.sort(), sort) != (Sort::Int, Sort::Real) {
            return term;
        }
        match (term.as_literal(), term.as_op(), term.operands()) {
            (Some(Value::Int(int)), ..) if !self.is_body || !int.is_negative() => {
                Term::literal(Value::Real(int.clone().into()))
            }
            (_, Some(Op::Ite), [condition, then, otherwise])
                if !self.is_body && term.size() <= MAX_DISTRIBUTED_SIZE =>
            {
                let [then, otherwise] = [then, otherwise]
                    .map(|branch| ensure_stack(|| self.coerce_term(branch.clone(), sort)));
                Term::op(Op::Ite, [condition.clone(), then, otherwise])
            }
            _ => Term::op(
                Op::Real(if self.is_body { RealOp::Coerce } else { RealOp::ToReal }),
                [term],
            ),
        }
    }

    /// Applies `op` to `operands`; `None` if no coercion makes that well-sorted.
    pub fn apply_operator(self, op: Op, operands: &[Term]) -> Option<Term> {
        let apply_coerced = |should_coerce: &dyn Fn(usize) -> bool| {
            let coerce = |(index, operand): (usize, &Term)| {
                self.coerce_term(
                    operand.clone(),
                    if should_coerce(index) { Sort::Real } else { operand.sort() },
                )
            };
            Term::try_op(op, operands.iter().enumerate().map(coerce))
        };
        let term = Term::try_op(op, operands.iter().cloned()).or_else(|| match op {
            Op::Datatype(crate::theory::DatatypeOp::Construct(constructor)) => {
                apply_coerced(&|index| {
                    constructor.fields.get(index).is_some_and(|field| field.1 == Sort::Real)
                })
            }
            Op::Array(crate::theory::ArrayOp::Apply) => {
                let params = operands.first()?.sort().arguments();
                apply_coerced(&|index| index > 0 && params.get(index - 1) == Some(&Sort::Real))
            }
            _ => apply_coerced(&|_| true).or_else(|| {
                (0..operands.len().min(3)).find_map(|only| apply_coerced(&|index| index == only))
            }),
        })?;
        Some(self.fold_literal(op, &term).map_or(term, Term::literal))
    }

    /// The value of `term`, if it is a literal spelled as an application of `op`. In a body the
    /// value must also be printed as that application.
    fn fold_literal(self, op: Op, term: &Term) -> Option<Value> {
        let is_spelling = op.is_value_constructor() || op == Op::Real(RealOp::ToReal);
        if !is_spelling || term.sort() == Sort::Int {
            return None;
        }
        let operands = term.operands().iter().map(|operand| operand.as_literal().cloned());
        let operands: Vec<Value> = operands.collect::<Option<_>>()?;
        // Each step of a long chain of `store`s would copy the whole array.
        if operands.iter().any(|operand| operand.heap_bytes() > 1 << 12) {
            return None;
        }
        let value = op.apply(&operands)?;
        let is_printed_alike = || value.decompose() == Some((op, operands));
        (!self.is_body || is_printed_alike()).then_some(value)
    }
}
