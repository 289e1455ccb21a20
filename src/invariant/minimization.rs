//! Shrinks a proved invariant: drops the conjuncts that no proof needs, then the parts of the rest.

use std::cmp::Reverse;

use itertools::Itertools;

use super::checker::{ClauseChecker, Conjunct, Verdict, join_conjuncts, split_conjuncts};
use super::clauses::get_predicate;
use crate::cegis::spec::replace_subterm;
use crate::problem::Term;
use crate::rewrite::linear::LinearForm;
use crate::rewrite::simplify::{build_connective, negate_formula, simplify_term};
use crate::runtime::{WorkBudget, tuning};
use crate::theory::{Op, Sort};

/// Parts are not removed from a larger conjunct.
const MAX_CONJUNCT_SIZE: u32 = 400;

/// Returns bodies that satisfy the clauses and are no larger than the invariant `conjuncts`.
pub fn minimize_invariant(
    checker: &mut ClauseChecker<'_>,
    predicate_count: usize,
    mut conjuncts: Vec<Conjunct>,
    budget: &mut WorkBudget,
) -> Vec<Term> {
    conjuncts.sort_by_key(|(_, part)| part.size());
    if let Some(needed) = budget
        .run_with_limit(tuning::INVARIANT_MINIMIZATION_CORE_BUDGET.get(), |budget| {
            find_needed_conjuncts(checker, &conjuncts, budget)
        })
    {
        conjuncts = needed;
    }
    budget.run_with_limit(tuning::INVARIANT_MINIMIZATION_SHRINKING_BUDGET.get(), |budget| {
        while let Some(smaller) = shrink_conjuncts(checker, &conjuncts, budget) {
            conjuncts = smaller;
        }
    });
    join_conjuncts(&conjuncts, predicate_count)
}

/// Returns the conjuncts that the proofs of the headless clauses use, directly or indirectly.
fn find_needed_conjuncts(
    checker: &mut ClauseChecker<'_>,
    conjuncts: &[Conjunct],
    budget: &mut WorkBudget,
) -> Option<Vec<Conjunct>> {
    let clauses = checker.clauses.clone();
    let (mut is_needed, mut pending) = (vec![false; conjuncts.len()], vec![None]);
    while let Some(goal) = pending.pop() {
        let goal: Option<&Conjunct> = goal.map(|index: usize| &conjuncts[index]);
        let predicate = goal.map(|(predicate, _)| *predicate);
        for index in
            clauses.iter().positions(|clause| clause.head.as_ref().map(get_predicate) == predicate)
        {
            let Verdict::Valid(core) =
                checker.check_clause(index, conjuncts, goal.cloned().as_slice(), budget)
            else {
                return None;
            };
            let is_new = |&index: &usize| !std::mem::replace(&mut is_needed[index], true);
            pending.extend(core.into_iter().filter(is_new).map(Some));
        }
    }
    Some(
        is_needed
            .into_iter()
            .positions(|is_needed| is_needed)
            .map(|index| conjuncts[index].clone())
            .collect(),
    )
}

/// Removes or replaces each conjunct where that leaves an invariant; `None` if nothing changes.
fn shrink_conjuncts(
    checker: &mut ClauseChecker<'_>,
    original: &[Conjunct],
    budget: &mut WorkBudget,
) -> Option<Vec<Conjunct>> {
    let mut current = original.to_vec();
    for is_removal in [true, false] {
        for old in current.clone().into_iter().sorted_by_key(|(_, part)| Reverse(part.size())) {
            let Some(index) = current.iter().position(|conjunct| *conjunct == old) else {
                continue;
            };
            let variants = match is_removal {
                true => vec![Term::literal(true)],
                false => generate_variants(&old.1),
            };
            for variant in variants {
                if !budget.charge_work(200 * variant.size() as usize) {
                    break;
                }
                let mut candidate = current.clone();
                let parts = split_conjuncts(&[variant]).into_iter().map(|(_, part)| (old.0, part));
                candidate.splice(index..=index, parts);
                if checker.is_invariant(&candidate, budget) {
                    current = candidate;
                    break;
                }
            }
        }
    }
    (current != original).then_some(current)
}

/// Generates smaller formulas that resemble `conjunct`.
fn generate_variants(conjunct: &Term) -> Vec<Term> {
    if conjunct.size() > MAX_CONJUNCT_SIZE || conjunct.contains_binder() {
        return Vec::new();
    }
    let subterms = conjunct.collect_subterms();
    let replace = |old: &Term, new: Term| simplify_term(&replace_subterm(conjunct, old, &new));
    let smaller = subterms
        .iter()
        .flat_map(|old| generate_reductions(old).into_iter().map(|new| replace(old, new)));
    let mut variants =
        smaller.filter(|variant| variant.size() < conjunct.size()).unique().collect_vec();
    variants.sort_by_key(Term::size);
    variants
}

/// Generates the terms that omit one operand of a connective or one summand of a comparison.
fn generate_reductions(term: &Term) -> Vec<Term> {
    match (term.as_op(), term.operands()) {
        (Some(op @ (Op::And | Op::Or)), operands) => {
            let omit = |omitted| {
                build_connective(op, operands.iter().filter(|&operand| operand != omitted).cloned())
            };
            operands.iter().map(omit).chain(operands.iter().cloned()).collect()
        }
        (Some(Op::Eq | Op::Xor | Op::Ite), operands)
            if term.sort() == Sort::Bool && operands[0].sort() == Sort::Bool =>
        {
            operands.iter().flat_map(|operand| [operand.clone(), negate_formula(operand)]).collect()
        }
        (Some(Op::Not), [equation])
            if let (Some(Op::Eq), [left, right]) = (equation.as_op(), equation.operands()) =>
        {
            let order = if left.sort() == Sort::Int { Op::Lt } else { Op::BvUlt };
            [[left, right], [right, left]]
                .into_iter()
                .filter_map(|sides| Term::try_op(order, sides.map(Term::clone)))
                .collect()
        }
        _ if let Some((form, is_equation)) = LinearForm::from_comparison(term) => {
            let without_terms = form.terms.iter().map(|(summand, _)| form.split_off(summand).1);
            let forms =
                without_terms.chain([0, 1].map(|constant| LinearForm { constant, ..form.clone() }));
            forms.map(|form| form.into_comparison(is_equation)).collect()
        }
        _ => Vec::new(),
    }
}
