//! Translates separation logic, without the magic wand, into formulas over arrays.

use crate::problem::{BinderKind, Binding, Term, ensure_stack};
use crate::theory::{ArrayOp, Op, Sort, Value};

/// The declared variables that stand for the heap.
#[derive(Clone, Debug)]
pub(super) struct Heap {
    /// The array from locations to data.
    pub contents: Term,
    /// The array from locations to whether they are allocated.
    pub domain: Term,
    /// `sep.nil`, which is never allocated.
    pub nil: Term,
}

fn select_element(array: &Term, index: &Term) -> Option<Term> {
    Term::try_op(Op::Array(ArrayOp::Select), [array.clone(), index.clone()])
}

fn store_flag(domain: Term, location: &Term, is_allocated: bool) -> Option<Term> {
    Term::try_op(Op::Array(ArrayOp::Store), [domain, location.clone(), Term::literal(is_allocated)])
}

impl Heap {
    /// The location, if `formula` is a conjunction that makes it the whole domain, as `pto` does.
    fn find_location<'t>(&self, formula: &'t Term) -> Option<&'t Term> {
        let [singleton, domain] = formula.operands().get(1)?.operands() else { return None };
        let location = singleton.operands().get(1)?;
        let expected =
            store_flag(Term::literal(Value::default_of(self.domain.sort())?), location, true)?;
        let is_points_to =
            formula.as_op() == Some(Op::And) && *domain == self.domain && *singleton == expected;
        is_points_to.then_some(location)
    }

    /// `formula` on the part of the heap whose domain is `part`.
    fn restrict_domain(&self, formula: &Term, part: &Term) -> Option<Term> {
        let expanded = formula.expand_macros().filter(|expanded| !expanded.contains_recursion())?;
        Some(expanded.rewrite_subterms(|term| (*term == self.domain).then(|| part.clone())))
    }

    pub fn has_symbol(name: &str) -> bool {
        matches!(name, "pto" | "sep" | "sep.emp" | "sep.nil")
    }

    /// Translates `name` applied to `operands`; `None` if that is ill-sorted or too large.
    pub fn apply_symbol(
        &self,
        name: &str,
        operands: &[Term],
        create_variable: &dyn Fn(Sort) -> Binding,
    ) -> Option<Term> {
        let empty = Term::literal(Value::default_of(self.domain.sort())?);
        let equate = |left: Term, right: &Term| Term::try_op(Op::Eq, [left, right.clone()]);
        match (name, operands) {
            ("sep.nil", []) => Some(self.nil.clone()),
            ("sep.emp", []) => equate(empty, &self.domain),
            ("pto", [location, data]) => {
                let singleton = store_flag(empty, location, true)?;
                let is_not_nil = Term::op(Op::Distinct, [location.clone(), self.nil.clone()]);
                let holds_data = equate(select_element(&self.contents, location)?, data)?;
                Term::try_op(Op::And, [is_not_nil, equate(singleton, &self.domain)?, holds_data])
            }
            ("sep", [only]) => Term::try_op(Op::And, [only.clone()]),
            // A points-to operand determines its part of the heap, so it needs no quantifier.
            ("sep", _)
                if let Some((index, location)) = operands
                    .iter()
                    .enumerate()
                    .find_map(|(index, operand)| Some((index, self.find_location(operand)?))) =>
            {
                let rest = [&operands[..index], &operands[index + 1..]].concat();
                let rest = ensure_stack(|| self.apply_symbol(name, &rest, create_variable))?;
                let conjuncts = [
                    select_element(&self.domain, location)?,
                    self.restrict_domain(&operands[index], &store_flag(empty, location, true)?)?,
                    self.restrict_domain(
                        &rest,
                        &store_flag(self.domain.clone(), location, false)?,
                    )?,
                ];
                Term::try_op(Op::And, conjuncts)
            }
            ("sep", [first, rest @ ..]) => {
                let parts = [(); 2].map(|()| create_variable(self.domain.sort()));
                let location = create_variable(self.nil.sort());
                let is_in = |domain: &Term| select_element(domain, &location.to_local());
                let memberships = [is_in(&parts[0].to_local())?, is_in(&parts[1].to_local())?];
                let is_covered =
                    equate(Term::op(Op::Or, memberships.clone()), &is_in(&self.domain)?)?;
                let is_partition = Term::op(
                    Op::And,
                    [is_covered, Term::op(Op::Not, [Term::op(Op::And, memberships)])],
                );
                let rest = ensure_stack(|| self.apply_symbol(name, rest, create_variable))?;
                let conjuncts = [
                    Term::bind(BinderKind::Forall, vec![location], is_partition),
                    self.restrict_domain(first, &parts[0].to_local())?,
                    self.restrict_domain(&rest, &parts[1].to_local())?,
                ];
                Some(Term::bind(
                    BinderKind::Exists,
                    parts.into(),
                    Term::try_op(Op::And, conjuncts)?,
                ))
            }
            _ => None,
        }
    }
}
