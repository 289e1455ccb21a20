//! Completes a solution that is right for the predicates at loop heads and too weak for the others,
//! by propagating weakest preconditions backwards.

use itertools::Itertools;

use super::checker::{ClauseChecker, Conjunct, Verdict, join_conjuncts, split_conjuncts};
use super::clauses::get_predicate;
use super::paths::collect_disjuncts;
use super::projection::Projection;
use crate::problem::Term;
use crate::rewrite::simplify::{build_connective, get_connective_operands, negate_formula};
use crate::runtime::WorkBudget;
use crate::theory::Op;

/// Propagation that exceeds this many conjuncts is going around a loop.
const MAX_CONJUNCTS: usize = 4000;

/// Strengthens `bodies` until every clause holds; `None` if a violated clause does not have exactly
/// one call in its body, or if `budget` is exhausted.
pub fn strengthen_bodies(
    checker: &mut ClauseChecker<'_>,
    bodies: &[Term],
    budget: &mut WorkBudget,
) -> Option<Vec<Term>> {
    let (clauses, mut conjuncts) = (checker.clauses.clone(), split_conjuncts(bodies));
    let list_incoming = |predicate: usize| {
        clauses
            .iter()
            .positions(move |clause| clause.head.as_ref().map(get_predicate) == Some(predicate))
    };
    let queries =
        clauses.iter().positions(|clause| clause.head.is_none()).map(|index| (index, None));
    let goals = conjuncts
        .iter()
        .flat_map(|goal| list_incoming(goal.0).map(move |index| (index, Some(goal.clone()))));
    let mut obligations: Vec<(usize, Option<Conjunct>)> = goals.chain(queries).collect();
    while let Some((index, goal)) = obligations.pop() {
        if let Verdict::Valid(_) = checker.check_clause(index, &conjuncts, goal.as_slice(), budget)
        {
            continue;
        }
        let clause = &clauses[index];
        log::trace!("strengthening the body of clause {index}, with {} conjuncts", conjuncts.len());
        let [call] = &clause.body[..] else { return None };
        let is_bounded = conjuncts.len() < MAX_CONJUNCTS
            && budget.charge_work(1000 * clause.guard.size().min(1 << 12) as usize);
        is_bounded.then_some(())?;
        let failure = goal
            .zip(clause.head.as_ref())
            .map(|((_, goal), head)| negate_formula(&goal.substitute_params(head.operands())));
        // Variables are eliminated by equations, so each path through the guard is projected alone.
        let paths = collect_disjuncts(&clause.guard, budget).into_iter();
        let violation = build_connective(
            Op::Or,
            paths.map(|path| build_connective(Op::And, path.into_iter().chain(failure.clone()))),
        );
        let is_live = vec![true; call.operands().len()];
        let precondition =
            negate_formula(&Projection::new(call, &is_live).project_formula(&violation));
        for part in get_connective_operands(Op::And, &precondition) {
            let conjunct = (get_predicate(call), part.clone());
            if !conjuncts.contains(&conjunct) {
                obligations
                    .extend(list_incoming(conjunct.0).map(|index| (index, Some(conjunct.clone()))));
                conjuncts.push(conjunct);
            }
        }
    }
    Some(join_conjuncts(&conjuncts, bodies.len()))
}
