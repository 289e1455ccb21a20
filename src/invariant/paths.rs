//! Compiles the guard of a clause to paths: sequences of assignments and checks.

use itertools::Itertools;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;

use super::clauses::Clause;
use crate::problem::{Binding, Evaluator, Node, Term, ensure_stack};
use crate::rewrite::equations::solve_equation;
use crate::rewrite::simplify::get_connective_operands;
use crate::runtime::WorkBudget;
use crate::theory::{Bits, Op, Sort, Value};
use crate::verify::{Point, compute_domain};

/// The maximum number of paths executed per guard.
const MAX_PATHS: usize = 64;
/// The number of attempts per state for a path that makes random choices.
const MAX_ATTEMPTS: usize = 3;

enum Step {
    Check(Term),
    Assign(usize, Term),
    /// Assigns the variable a random value, often near one of these bounds.
    AssignRandom(usize, Vec<Term>),
}

/// One execution path through a clause's guard. Its terms read the source state as parameters.
pub struct Path {
    pub clause_index: usize,
    /// The clause's head, with constants for its dead arguments.
    pub head: Option<Term>,
    steps: Vec<Step>,
}

/// Replaces the dead arguments of `head`, which may have any value, by constants.
pub fn fix_dead_arguments(head: &Term, is_live: &[bool]) -> Term {
    head.with_operands(head.operands().iter().zip(is_live).map(|(argument, is_live)| {
        Value::default_of(argument.sort())
            .filter(|_| !is_live)
            .map_or_else(|| argument.clone(), Term::literal)
    }))
}

/// Builds the paths of `clause`, which read only the live arguments of its body's call.
pub fn build_paths(
    (clause_index, clause): (usize, &Clause),
    is_live: &[bool],
    variables: &[Binding],
    budget: &mut WorkBudget,
) -> Vec<Path> {
    let arguments = clause.body.iter().flat_map(Term::operands).enumerate();
    let bind_argument = |(index, argument): (usize, &Term)| {
        Term::op(Op::Eq, [argument.clone(), Term::leaf(Node::Param(index), argument.sort())])
    };
    let bindings = arguments.filter(|&(index, _)| is_live[index]).map(bind_argument).collect_vec();
    let mut paths = Vec::new();
    for literals in budget.run_with_limit(budget.remaining_work() / 2, |budget| {
        collect_disjuncts(&clause.guard, budget)
    }) {
        let literals = bindings.iter().cloned().chain(literals).collect();
        let steps = schedule_literals(literals, clause.head.as_ref(), variables, budget);
        paths.push(Path { clause_index, head: clause.head.clone(), steps });
        if budget.is_exhausted() {
            break;
        }
    }
    paths
}

impl Path {
    /// Searches for `values` that make the path feasible from the state `arguments`, and returns
    /// whether it succeeded.
    pub fn try_execute(
        &self,
        arguments: &[Value],
        values: &mut Point,
        max_offset: i64,
        rng: &mut Xoshiro256PlusPlus,
        budget: &mut WorkBudget,
    ) -> bool {
        for _ in 0..MAX_ATTEMPTS {
            let mut has_chosen = false;
            let is_taken = self.steps.iter().all(|step| {
                budget.charge_work(80);
                let value = |term: &Term| {
                    Evaluator { variables: values, bodies: &[] }.evaluate(term, arguments)
                };
                let (variable, assigned) = match step {
                    Step::Check(literal) => return value(literal) == Some(true.into()),
                    Step::Assign(variable, term) => (*variable, value(term)),
                    Step::AssignRandom(variable, _) if values[*variable].sort() == Sort::Bool => {
                        (*variable, Some(rng.random_bool(0.5).into()))
                    }
                    Step::AssignRandom(variable, bounds) => {
                        let sort = values[*variable].sort();
                        let base = bounds.choose(rng).map_or(Value::default_of(sort), value);
                        let offset = rng.random_range(-max_offset..=max_offset);
                        (*variable, base.and_then(|base| add_offset(base, offset)))
                    }
                };
                has_chosen |= matches!(step, Step::AssignRandom(..));
                assigned.map(|assigned| values[variable] = assigned).is_some()
            });
            if is_taken || !has_chosen {
                return is_taken;
            }
        }
        false
    }
}

/// Returns `base + offset`, or `base` if it is not a number.
fn add_offset(base: Value, offset: i64) -> Option<Value> {
    match base.sort() {
        Sort::Int => Op::Add.apply(&[base, offset.into()]),
        Sort::Real => Op::Add.apply(&[base, Value::Real(offset.into())]),
        Sort::BitVec(width) => Op::BvAdd.apply(&[base, Bits::new(offset as u64, width).into()]),
        _ => Some(base),
    }
}

/// Some conjunctions of literals, each of which implies `formula`.
pub fn collect_disjuncts(formula: &Term, budget: &mut WorkBudget) -> Vec<Vec<Term>> {
    if !budget.charge_work(200) || formula.size() > 1 << 16 {
        return vec![vec![formula.clone()]];
    }
    let mut recurse = |part: &Term| ensure_stack(|| collect_disjuncts(part, budget));
    match formula.as_op() {
        Some(Op::Or) => formula.operands().iter().flat_map(recurse).take(MAX_PATHS).collect(),
        Some(Op::And) => get_connective_operands(Op::And, formula).iter().fold(
            vec![Vec::new()],
            |heads, part| {
                let tails = recurse(part);
                let joined = heads
                    .iter()
                    .flat_map(|head| tails.iter().map(move |tail| [&head[..], tail].concat()));
                joined.take(MAX_PATHS).collect()
            },
        ),
        _ => vec![vec![formula.clone()]],
    }
}

/// Orders `literals` so that equations become assignments, the others are checked as early as
/// possible, and every variable of `head` is assigned.
fn schedule_literals(
    literals: Vec<Term>,
    head: Option<&Term>,
    variables: &[Binding],
    budget: &mut WorkBudget,
) -> Vec<Step> {
    let mut pending_literals: Vec<(Term, Vec<usize>)> =
        literals.into_iter().map(|literal| (literal.clone(), compute_domain(&literal).0)).collect();
    let mut head_variables = head.map_or(Vec::new(), |head| compute_domain(head).0);
    let leaf = |index: usize| Term::leaf(Node::Variable(index), variables[index].sort);
    let mut steps = Vec::new();
    loop {
        budget.charge_work(1500 + 20 * pending_literals.len());
        steps.extend(
            pending_literals
                .extract_if(.., |(_, unknown)| unknown.is_empty())
                .map(|(literal, _)| Step::Check(literal)),
        );
        let solved =
            pending_literals.iter().enumerate().find_map(
                |(index, (literal, unknown))| match unknown[..] {
                    [only] => Some((index, only, solve_literal(literal, &leaf(only))?)),
                    _ => None,
                },
            );
        let variable = if let Some((index, variable, term)) = solved {
            pending_literals.remove(index);
            steps.push(Step::Assign(variable, term));
            variable
        } else {
            let constrained = pending_literals
                .iter()
                .min_by_key(|(_, unknown)| unknown.len())
                .map(|(_, unknown)| unknown[0]);
            let Some(variable) = constrained.or(head_variables.first().copied()) else {
                return steps;
            };
            let sides = pending_literals
                .iter()
                .filter(|(_, unknown)| unknown[..] == [variable])
                .map(|(literal, _)| literal.operands());
            let solve_boundary = |sides: &[Term]| {
                solve_equation(&Term::try_op(Op::Eq, sides.to_vec())?, &leaf(variable))
            };
            steps.push(Step::AssignRandom(variable, sides.filter_map(solve_boundary).collect()));
            variable
        };
        let unknowns =
            pending_literals.iter_mut().map(|(_, unknown)| unknown).chain([&mut head_variables]);
        unknowns.for_each(|unknown| unknown.retain(|&other| other != variable));
    }
}

/// Returns the value that `literal` requires of `variable`, its only unassigned one.
fn solve_literal(literal: &Term, variable: &Term) -> Option<Term> {
    match (literal.as_op(), literal.operands()) {
        _ if literal == variable => Some(Term::literal(true)),
        (Some(Op::Not), [operand]) if operand == variable => Some(Term::literal(false)),
        _ => solve_equation(literal, variable),
    }
}
