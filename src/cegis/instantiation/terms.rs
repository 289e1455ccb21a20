//! Derives candidate terms for the calls from the atoms of the constraints.

use itertools::Itertools;

use crate::cegis::spec::{abstract_arguments, as_body, replace_subterm};
use crate::problem::{Node, Term, ensure_stack};
use crate::rewrite::equations::solve_equation;
use crate::rewrite::linear::LinearForm;
use crate::rewrite::simplify::{
    ORDER_RELATIONS, collect_atoms, get_connective_operands, negate_formula, simplify_term,
};
use crate::rewrite::terms::build_conditional;
use crate::runtime::WorkBudget;
use crate::theory::{Bits, Op, Rational, RealOp, Sort, Value};

/// The maximum number of copies of a clause whose variables range over listed terms.
const MAX_CLAUSE_COPIES: usize = 256;

/// A term for each unknown, and the condition under which they satisfy the formula.
pub type Instance = (Vec<Term>, Term);

fn contains_subterm(term: &Term, subterm: &Term) -> bool {
    term.collect_subterms().contains(subterm)
}

/// Replaces each variable that no element of `calls` takes, and that the premise of `clause`
/// restricts to a list of terms, by each of those terms.
pub fn expand_listed_variables(clause: &Term, calls: &[Term]) -> Vec<Term> {
    let list_values = |literal: &Term| {
        let negations = get_connective_operands(Op::And, literal);
        negations.iter().all(|negation| negation.as_op() == Some(Op::Not)).then_some(())?;
        let is_hidden = |term: &Term| {
            matches!(term.node(), Node::Variable(_))
                && !calls.iter().any(|call| contains_subterm(call, term))
        };
        literal.collect_subterms().into_iter().filter(is_hidden).find_map(|variable| {
            let values =
                negations.iter().map(|negation| solve_equation(&negation.operands()[0], &variable));
            Some((values.collect::<Option<Vec<Term>>>()?, variable))
        })
    };
    let (mut pending, mut expanded) = (vec![clause.clone()], Vec::new());
    while let Some(next) = pending.pop() {
        if pending.len() + expanded.len() > MAX_CLAUSE_COPIES {
            return vec![clause.clone()];
        }
        let mut premises = get_connective_operands(Op::Or, &next)
            .iter()
            .filter(|literal| !literal.contains_function());
        match premises.find_map(list_values) {
            Some((values, variable)) => pending.extend(
                values.iter().map(|value| simplify_term(&replace_subterm(&next, &variable, value))),
            ),
            None => expanded.push(next.clone()),
        }
    }
    expanded
}

/// Returns up to `max_count` assignments of a term to each of `unknowns`, each with the residual of
/// `formula`.
pub fn generate_instances(
    formula: &Term,
    unknowns: &[Term],
    max_count: usize,
    budget: &mut WorkBudget,
) -> Vec<Instance> {
    let Some(last) = unknowns.last() else { return vec![(Vec::new(), formula.clone())] };
    // Later functions tend to be defined by earlier ones.
    let listed = unknowns.iter().enumerate().rev();
    let listed =
        listed.filter_map(|(index, unknown)| Some((index, find_listed_terms(formula, unknown)?)));
    let (index, choices) = listed
        .min_by_key(|(_, choices)| choices.len())
        .unwrap_or_else(|| (unknowns.len() - 1, find_boundary_terms(formula, last)));
    let others = [&unknowns[..index], &unknowns[index + 1..]].concat();
    let mut instances = Vec::new();
    for choice in choices {
        if instances.len() >= max_count
            || !budget.charge_work(300 * formula.size().min(1 << 14) as usize)
        {
            break;
        }
        let residual = simplify_term(&replace_subterm(formula, &unknowns[index], &choice));
        for (mut terms, condition) in ensure_stack(|| {
            generate_instances(&residual, &others, max_count - instances.len(), budget)
        }) {
            let resolved =
                others.iter().zip(&terms).fold(choice.clone(), |resolved, (other, term)| {
                    replace_subterm(&resolved, other, term)
                });
            terms.insert(index, simplify_term(&resolved));
            instances.push((terms, condition));
        }
    }
    instances
}

/// Returns the terms of a clause that equates `unknown` with one of them, under premises that every
/// clause on `unknown` has.
fn find_listed_terms(formula: &Term, unknown: &Term) -> Option<Vec<Term>> {
    let clauses = get_connective_operands(Op::And, formula).iter();
    let clauses = clauses.filter(|clause| contains_subterm(clause, unknown));
    let clauses = clauses.map(|clause| get_connective_operands(Op::Or, clause)).collect_vec();
    let is_common = |literal: &Term| {
        !literal.contains_function() && clauses.iter().all(|literals| literals.contains(literal))
    };
    let lists = clauses.iter().filter_map(|literals| {
        let equations = literals.iter().filter(|literal| !is_common(literal));
        equations.map(|equation| solve_equation(equation, unknown)).collect::<Option<Vec<Term>>>()
    });
    lists.min_by_key(Vec::len)
}

/// An atom that bounds an unknown from one side.
struct Bound {
    term: Term,
    is_upper: bool,
    is_strict: bool,
    /// The non-strict order that the atom belongs to.
    order: Op,
}

impl Bound {
    /// Solves `atom`, which must be in normal form, for `unknown`.
    fn from_atom(atom: &Term, unknown: &Term) -> Option<Bound> {
        let (op, [left, right]) = (atom.as_op()?, atom.operands()) else { return None };
        let &[strict, order, ..] =
            ORDER_RELATIONS.iter().find(|relations| relations.contains(&op))?;
        let term = solve_equation(&Term::op(Op::Eq, [left.clone(), right.clone()]), unknown)?;
        Some(Bound {
            term,
            is_upper: contains_subterm(left, unknown),
            is_strict: op == strict,
            order,
        })
    }

    /// Returns the tightest of `terms` as bounds on the same side as this one. The balanced
    /// tournament has quadratic size as a tree, but linear size with sharing.
    fn build_extremum(&self, terms: &[Term]) -> Option<Term> {
        if terms.len() < 2 {
            return terms.first().cloned();
        }
        let (left, right) = terms.split_at(terms.len() / 2);
        let (left, right) = (self.build_extremum(left)?, self.build_extremum(right)?);
        let test = Term::op(self.order, [left.clone(), right.clone()]);
        let [then, otherwise] = if self.is_upper { [left, right] } else { [right, left] };
        Some(build_conditional(&test, &then, &otherwise))
    }

    /// Returns a term that satisfies the bound, at or next to it.
    fn to_witness(&self) -> Option<Term> {
        match self.is_strict {
            true => add_unit(&self.term, !self.is_upper),
            false => Some(self.term.clone()),
        }
    }
}

/// Returns `term` plus one if `is_increment`, else minus one; `None` unless it is a number.
fn add_unit(term: &Term, is_increment: bool) -> Option<Term> {
    let (operators, unit) = match term.sort() {
        Sort::BitVec(width) => ([Op::BvSub, Op::BvAdd], Term::literal(Bits::new(1, width))),
        Sort::Int => ([Op::Sub, Op::Add], Term::literal(1)),
        Sort::Real => ([Op::Sub, Op::Add], Term::literal(Rational::from(1))),
        _ => return None,
    };
    Some(Term::op(operators[usize::from(is_increment)], [term.clone(), unit]))
}

/// Returns the terms at which an atom of `formula` changes its truth value as `unknown` varies.
fn find_boundary_terms(formula: &Term, unknown: &Term) -> Vec<Term> {
    if unknown.sort() == Sort::Bool {
        let [allowed, unneeded] =
            [true, false].map(|truth| replace_subterm(formula, unknown, &Term::literal(truth)));
        return [simplify_term(&allowed), negate_formula(&unneeded)]
            .into_iter()
            .min_by_key(|term| (abstract_arguments(term, unknown).is_none(), term.size()))
            .into_iter()
            .collect();
    }
    let subterms = formula.collect_subterms();
    let mut boundary_terms: Vec<Term> = Vec::new();
    for atom in collect_atoms(formula).filter(Term::contains_function) {
        if let Some(bound) = Bound::from_atom(&atom, unknown) {
            boundary_terms.extend(bound.to_witness());
        } else if let Some(solution) = solve_equation(&atom, unknown) {
            if subterms.contains(&Term::op(Op::Not, [atom.clone()])) {
                boundary_terms.extend(
                    [true, false]
                        .into_iter()
                        .filter_map(|is_increment| add_unit(&solution, is_increment)),
                );
            }
            boundary_terms.push(solution);
        } else {
            boundary_terms.extend(compute_rounded_bound(&atom, unknown));
        }
    }
    if boundary_terms.is_empty() {
        boundary_terms.extend(Value::default_of(unknown.sort()).map(Term::literal));
    }
    boundary_terms.iter().map(simplify_term).unique().collect()
}

/// The value of `unknown` nearest to the bound that `atom` sets on a multiple of it.
fn compute_rounded_bound(atom: &Term, unknown: &Term) -> Option<Term> {
    let (coefficient, rest) = LinearForm::from_comparison(atom)?.0.split_off(unknown);
    let dividend = match coefficient {
        0 => return None,
        1.. => rest.to_negated(),
        _ => rest.add_constant(-coefficient - 1),
    };
    let bound = Term::op(Op::Div, [dividend.to_term(), Term::literal(coefficient.abs())]);
    (!contains_subterm(&bound, unknown)).then_some(bound)
}

/// Returns the greatest lower bound and the least upper bound that the clauses of `formula` set on
/// `call`, and for reals their midpoint, each with the number of bounds that it combines.
pub fn build_extreme_bounds(formula: &Term, call: &Term) -> Vec<(Term, usize)> {
    let to_bound = |clause: &Term| {
        let literals = get_connective_operands(Op::Or, clause).iter();
        let atom = literals.filter(|literal| literal.contains_function()).exactly_one().ok()?;
        Bound::from_atom(atom, call).filter(|bound| as_body(&bound.term, call).is_some())
    };
    let bounds = get_connective_operands(Op::And, formula).iter().filter_map(to_bound);
    let (upper, lower): (Vec<Bound>, Vec<Bound>) = bounds.partition(|bound| bound.is_upper);
    let combine_bounds = |bounds: &[Bound]| {
        let first = bounds.first()?;
        let is_uniform = bounds.iter().all(|bound| bound.is_strict == first.is_strict);
        let terms = bounds
            .iter()
            .map(|bound| if is_uniform { Some(bound.term.clone()) } else { bound.to_witness() });
        let term = first.build_extremum(&terms.flatten().unique().collect_vec())?;
        Some(Bound { term, is_strict: is_uniform && first.is_strict, ..*first })
    };
    let sides = [lower, upper].map(|bounds| Some((combine_bounds(&bounds)?, bounds.len())));
    let witnesses =
        sides.iter().flatten().filter_map(|(bound, count)| Some((bound.to_witness()?, *count)));
    // Strict bounds on both sides may be closer together than any fixed step.
    let midpoint = match &sides {
        [Some((lower, lower_count)), Some((upper, upper_count))] if call.sort() == Sort::Real => {
            let sum = Term::op(Op::Add, [lower.term.clone(), upper.term.clone()]);
            let half = Term::op(Op::Real(RealOp::Div), [sum, Term::literal(Rational::from(2))]);
            Some((half, *lower_count.max(upper_count)))
        }
        _ => None,
    };
    midpoint.into_iter().chain(witnesses).collect()
}
