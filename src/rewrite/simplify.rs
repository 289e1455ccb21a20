//! A normal form for terms with no macro or `let`: constants folded, negations pushed down to the
//! atoms, connectives flat, and linear arithmetic collected.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::linear::{LinearForm, RealForm};
use super::string_masks::decode_mask;
use crate::problem::{Term, ensure_stack};
use crate::theory::{Op, RealOp, Sort, Value};

/// Each row has a strict order, the non-strict order that is its negation with the operands
/// swapped, and their converses.
pub const ORDER_RELATIONS: [[Op; 4]; 3] = [
    [Op::Lt, Op::Le, Op::Gt, Op::Ge],
    [Op::BvUlt, Op::BvUle, Op::BvUgt, Op::BvUge],
    [Op::BvSlt, Op::BvSle, Op::BvSgt, Op::BvSge],
];

pub fn simplify_term(term: &Term) -> Term {
    Simplifier::default().visit_term(term, false)
}

/// The normal form of the negation of `formula`.
pub fn negate_formula(formula: &Term) -> Term {
    Simplifier::default().visit_term(formula, true)
}

pub fn as_bool_literal(formula: &Term) -> Option<bool> {
    formula.as_literal()?.as_bool()
}

/// The operands of `formula` if it is `op`, which is `and` or `or`; otherwise the formula itself.
pub fn get_connective_operands(op: Op, formula: &Term) -> &[Term] {
    match formula.as_op() {
        Some(root_op) if root_op == op => formula.operands(),
        _ if as_bool_literal(formula) == Some(op == Op::And) => &[],
        _ => std::slice::from_ref(formula),
    }
}

/// Builds the flattened `and` or `or` of `formulas`, which must be in normal form.
pub fn build_connective(op: Op, formulas: impl IntoIterator<Item = Term>) -> Term {
    let mut seen = HashSet::default();
    let mut flat: Vec<Term> = Vec::new();
    for formula in formulas {
        flat.extend(
            get_connective_operands(op, &formula)
                .iter()
                .filter(|&part| seen.insert(part.clone()))
                .cloned(),
        );
    }
    let has_complement =
        |part: &Term| part.as_op() == Some(Op::Not) && seen.contains(&part.operands()[0]);
    match &flat[..] {
        [] => Term::literal(op == Op::And),
        _ if flat.iter().any(|part| as_bool_literal(part).is_some() || has_complement(part)) => {
            Term::literal(op == Op::Or)
        }
        [only] => only.clone(),
        _ => Term::op(op, flat),
    }
}

/// The distinct Boolean subterms of `formula` that are not built by a connective.
pub fn collect_atoms(formula: &Term) -> impl Iterator<Item = Term> + use<> {
    let is_atom = |part: &Term| match part.as_op() {
        Some(_) => part.operands().iter().all(|operand| operand.sort() != Sort::Bool),
        None => part.as_literal().is_none(),
    };
    formula
        .collect_subterms_outside_binders()
        .into_iter()
        .filter(move |part| part.sort() == Sort::Bool && is_atom(part))
}

#[derive(Default)]
struct Simplifier(HashMap<(Term, bool), Term>);

impl Simplifier {
    fn visit_term(&mut self, term: &Term, negated: bool) -> Term {
        if term.operands().is_empty() {
            return apply_polarity(term.clone(), negated);
        }
        let key = (term.clone(), negated);
        if let Some(cached) = self.0.get(&key) {
            return cached.clone();
        }
        let normal = ensure_stack(|| self.simplify_application(term, negated));
        self.0.insert(key, normal.clone());
        normal
    }

    fn simplify_application(&mut self, term: &Term, negated: bool) -> Term {
        let connective = |op: Op| if (op == Op::And) != negated { Op::And } else { Op::Or };
        match (term.as_op(), term.operands()) {
            (Some(Op::Not), [operand]) => self.visit_term(operand, !negated),
            (Some(op @ (Op::And | Op::Or)), _) => {
                let nested = flatten_operands(op, term);
                build_connective(
                    connective(op),
                    nested.into_iter().map(|operand| self.visit_term(operand, negated)),
                )
            }
            (Some(Op::Implies), [antecedent, consequent]) => build_connective(
                connective(Op::Or),
                [self.visit_term(antecedent, !negated), self.visit_term(consequent, negated)],
            ),
            (Some(Op::Distinct), [_, _]) => {
                self.visit_term(&Term::op(Op::Eq, term.operands().to_vec()), !negated)
            }
            (Some(Op::Ite), [condition, then, otherwise]) => {
                self.simplify_conditional(condition, [then, otherwise], negated)
            }
            (_, operands) => {
                let term = term
                    .with_operands(operands.iter().map(|operand| self.visit_term(operand, false)));
                self.simplify_operation(term, negated)
            }
        }
    }

    fn simplify_conditional(
        &mut self,
        condition: &Term,
        branches: [&Term; 2],
        negated: bool,
    ) -> Term {
        let (holds, [then, otherwise]) =
            (self.visit_term(condition, false), branches.map(|arm| self.visit_term(arm, negated)));
        match (as_bool_literal(&holds), as_bool_literal(&then), as_bool_literal(&otherwise)) {
            (Some(false), ..) => otherwise,
            (Some(true), ..) => then,
            _ if then == otherwise => then,
            (_, Some(true), _) => build_connective(Op::Or, [holds, otherwise]),
            (_, Some(false), _) => {
                build_connective(Op::And, [self.visit_term(condition, true), otherwise])
            }
            (.., Some(true)) => build_connective(Op::Or, [self.visit_term(condition, true), then]),
            (.., Some(false)) => build_connective(Op::And, [holds, then]),
            // As two implications, the constraints on the functions become separate clauses.
            _ if then.sort() == Sort::Bool
                && (then.contains_function() || otherwise.contains_function()) =>
            {
                build_connective(
                    Op::And,
                    [
                        build_connective(Op::Or, [self.visit_term(condition, true), then]),
                        build_connective(Op::Or, [holds, otherwise]),
                    ],
                )
            }
            _ if holds.as_op() == Some(Op::Not) => {
                Term::op(Op::Ite, [holds.operands()[0].clone(), otherwise, then])
            }
            _ => Term::op(Op::Ite, [holds, then, otherwise]),
        }
    }

    /// The normal form of an application whose operands are normal.
    fn simplify_operation(&mut self, term: Term, negated: bool) -> Term {
        let Some(op) = term.as_op() else { return apply_polarity(term, negated) };
        let values: Option<Vec<Value>> =
            term.operands().iter().map(|operand| operand.as_literal().cloned()).collect();
        if let Some(value) =
            values.and_then(|values| op.apply(&values)).filter(|value| value.sort() == term.sort())
        {
            return apply_polarity(Term::literal(value), negated);
        }
        if matches!(op, Op::Add | Op::Sub | Op::Neg | Op::Mul) && term.sort() == Sort::Int {
            return LinearForm::from_term(&term).to_term();
        }
        if matches!(op, Op::Add | Op::Sub | Op::Neg | Op::Mul | Op::Real(RealOp::Div))
            && term.sort() == Sort::Real
        {
            return RealForm::from_term(&term).to_term();
        }
        if let Some(conditional) = decode_mask(&term) {
            return self.visit_term(&conditional, negated);
        }
        if let Some(atom) = simplify_real_comparison(&term, negated) {
            return atom;
        }
        match LinearForm::from_comparison(&term) {
            Some((form, false)) if negated => {
                return form.to_negated().add_constant(1).into_comparison(false);
            }
            Some((form, is_equation)) => {
                return apply_polarity(form.into_comparison(is_equation), negated);
            }
            None => {}
        }
        let [left, right] = term.operands() else { return apply_polarity(term, negated) };
        if let Some(order @ &[strict, weak, ..]) =
            ORDER_RELATIONS.iter().find(|order| order.contains(&op))
        {
            let is_strict = (op == order[0] || op == order[2]) != negated;
            let operands =
                if order[..2].contains(&op) != negated { [left, right] } else { [right, left] };
            return match left == right {
                true => Term::literal(!is_strict),
                false => Term::op(if is_strict { strict } else { weak }, operands.map(Term::clone)),
            };
        }
        match (
            op,
            as_bool_literal(left)
                .map(|truth| (truth, right))
                .or(as_bool_literal(right).map(|truth| (truth, left))),
        ) {
            (Op::Eq | Op::Xor, _) if left == right => Term::literal((op == Op::Eq) != negated),
            (Op::Eq | Op::Xor, Some((truth, other))) => {
                self.visit_term(other, negated ^ (truth != (op == Op::Eq)))
            }
            _ => apply_polarity(term, negated),
        }
    }
}

/// The normal form of `atom` or its negation, if it compares two reals.
fn simplify_real_comparison(atom: &Term, negated: bool) -> Option<Term> {
    let [left, right] = atom.operands() else { return None };
    let (low, high, is_strict) = match atom.as_op().filter(|_| left.sort() == Sort::Real)? {
        Op::Eq => {
            return Some(apply_polarity(
                RealForm::from_difference(left, right)?.into_atom(Op::Eq),
                negated,
            ));
        }
        op @ (Op::Lt | Op::Le) => (left, right, op == Op::Lt),
        op @ (Op::Gt | Op::Ge) => (right, left, op == Op::Gt),
        _ => return None,
    };
    let (low, high) = if negated { (high, low) } else { (low, high) };
    Some(RealForm::from_difference(low, high)?.into_atom(if is_strict != negated {
        Op::Lt
    } else {
        Op::Le
    }))
}

/// Returns the distinct operands of nested applications of `op`. Flattening level by level would
/// take quadratic time on a long chain.
fn flatten_operands(op: Op, term: &Term) -> Vec<&Term> {
    let (mut pending, mut seen, mut operands) = (vec![term], HashSet::default(), Vec::new());
    while let Some(next) = pending.pop() {
        match next.as_op() == Some(op) {
            true if seen.insert(next) => pending.extend(next.operands().iter().rev()),
            true => {}
            false => operands.push(next),
        }
    }
    operands.into_iter().unique().collect()
}

fn apply_polarity(term: Term, negated: bool) -> Term {
    match as_bool_literal(&term) {
        _ if !negated => term,
        Some(truth) => Term::literal(!truth),
        None => Term::op(Op::Not, [term]),
    }
}
