//! Proves that no ranking function exists, by finding an infinite execution along a line.

use itertools::Itertools;

use crate::cegis::spec::{collect_calls, replace_subterm};
use crate::invariant::acceleration::Trajectory;
use crate::problem::{Binding, Node, Term};
use crate::rewrite::simplify::build_connective;
use crate::runtime::WorkBudget;
use crate::smt::builtin::Solver;
use crate::theory::{Op, Sort};

/// The line is guessed from its first two points and from the one this many steps away.
const DISTANT_ITERATION: i64 = 1 << 20;
/// The magnitude of the values at the line's start, which is far below that distance.
const MAX_START: i64 = 1 << 10;

/// Whether `formula`, which has exactly two calls of one function, forces its value to decrease for
/// ever while it stays at or above `min_rank`.
pub fn has_infinite_descent(
    variables: &[Binding],
    formula: &Term,
    min_rank: i64,
    budget: &mut WorkBudget,
) -> bool {
    let calls = collect_calls(formula);
    let [first, second] = &calls[..] else { return false };
    [[first, second], [second, first]].into_iter().any(|calls| {
        first.node() == second.node()
            && first.sort() == Sort::Int
            && guess_trajectory(variables, formula, calls, budget).is_some_and(|trajectory| {
                prove_descent(&trajectory, formula, calls, min_rank, budget)
            })
    })
}

fn replace_calls(formula: &Term, calls: [&Term; 2], ranks: [&Term; 2]) -> Term {
    replace_subterm(&replace_subterm(formula, calls[0], ranks[0]), calls[1], ranks[1])
}

/// Finds a line on which each sampled point is a transition to the next point.
fn guess_trajectory(
    variables: &[Binding],
    formula: &Term,
    calls: [&Term; 2],
    budget: &mut WorkBudget,
) -> Option<Trajectory> {
    let zero = Term::literal(0);
    // The constraints exclude equal ranks exactly where there is a transition.
    let is_transition = Term::op(Op::Not, [replace_calls(formula, calls, [&zero, &zero])]);
    let shift = |term: &Term, iteration: i64| {
        term.rewrite_subterms(|start| {
            let (Node::Variable(index), Sort::Int) = (start.node(), start.sort()) else {
                return None;
            };
            let step = Term::leaf(Node::Variable(variables.len() + index), Sort::Int);
            Some(Term::op(
                Op::Add,
                [start.clone(), Term::op(Op::Mul, [Term::literal(iteration), step])],
            ))
        })
    };
    let mut conditions = Vec::new();
    for iteration in [0, 1, DISTANT_ITERATION] {
        conditions.push(shift(&is_transition, iteration));
        let pairs = calls[0].operands().iter().zip(calls[1].operands());
        conditions.extend(pairs.map(|(current, next)| {
            Term::op(Op::Eq, [shift(current, iteration + 1), shift(next, iteration)])
        }));
    }
    for index in variables.iter().positions(|variable| variable.sort == Sort::Int) {
        let start = Term::leaf(Node::Variable(index), Sort::Int);
        conditions.push(Term::op(Op::Le, [start.clone(), Term::literal(MAX_START)]));
        conditions.push(Term::op(Op::Le, [Term::literal(-MAX_START), start]));
    }
    let unknowns = [variables, variables].concat();
    let mut solver = Solver::from_formula(&unknowns, &build_connective(Op::And, conditions));
    solver.check_sat(&[], budget)?.then_some(())?;
    let model = solver.extract_model(&unknowns)?;
    let (start, steps) = model.split_at(variables.len());
    let advance = |(value, step): (&_, &_)| {
        Op::Add
            .apply(&[Clone::clone(value), Clone::clone(step)])
            .unwrap_or_else(|| Clone::clone(value))
    };
    Trajectory::new(
        variables,
        start,
        &start.iter().zip(steps).map(advance).collect_vec(),
        Sort::Int,
    )
}

/// Proves that at every iteration of `trajectory` the calls are chained, and that `formula` forces
/// the first to exceed the second and to be at least `min_rank`.
fn prove_descent(
    trajectory: &Trajectory,
    formula: &Term,
    calls: [&Term; 2],
    min_rank: i64,
    budget: &mut WorkBudget,
) -> bool {
    let rank_variables = vec![Binding { name: "rank".into(), sort: Sort::Int }; 2];
    let [rank, next_rank] = [0, 1]
        .map(|offset| Term::leaf(Node::Variable(trajectory.variables.len() + offset), Sort::Int));
    let constraint = trajectory.instantiate(&replace_calls(formula, calls, [&rank, &next_rank]));
    let descent = [
        Term::op(Op::Lt, [next_rank, rank.clone()]),
        Term::op(Op::Le, [Term::literal(min_rank), rank]),
    ];
    let pairs = calls[0].operands().iter().zip(calls[1].operands());
    let links = pairs.map(|(current, next)| trajectory.build_link(current, next));
    let claim = build_connective(
        Op::And,
        links.chain([Term::op(Op::Implies, [constraint, Term::op(Op::And, descent)])]),
    );
    let is_iteration = Term::op(Op::Le, [Term::literal(0), trajectory.counter.clone()]);
    let refutation = Term::op(Op::And, [is_iteration, Term::op(Op::Not, [claim])]);
    let variables = [&trajectory.variables[..], &rank_variables].concat();
    Solver::from_formula(&variables, &refutation).check_sat(&[], budget) == Some(false)
}
