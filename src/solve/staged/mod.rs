//! Solves the problems that the main strategies cannot evaluate directly: those with oracles, weight
//! symbols, calls under a binder or in a recursive definition, or rules that are not compositional.
//!
//! Two searches alternate with growing budgets. One enumerates whole terms, which handles
//! everything but reaches only small ones. The other gives the main strategies a relaxation, and
//! verifies their solution against the whole problem.

mod exhaustive;
mod relaxation;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use self::exhaustive::ExhaustiveSearch;
use self::relaxation::{
    is_compositional, is_plain_constraint, reads_external_symbol, solve_compositionally,
};
use crate::problem::{Oracle, OracleKind, Problem, Term};
use crate::runtime::{Context, WorkBudget, tuning};
use crate::search::Outcome;
use crate::smt::Z3_MISSING_MESSAGE;
use crate::theory::Sort;
use crate::verify::{OracleSession, Rejection, Verifier};

/// The program limit of the main strategies in the first round.
const FIRST_PROGRAM_LIMIT: u64 = 4_000_000;
/// Converts that limit to a timeout, where the main strategies may wait on z3 instead.
const NANOSECONDS_PER_PROGRAM: u64 = 25;
/// Both budgets grow by this factor in each round.
const BUDGET_GROWTH: u64 = 4;

/// Runs the main strategies on the problem of a verifier.
type PlainSolver<'s> = &'s dyn Fn(&Verifier<'_>, &Context) -> Outcome;

/// Solves the problem of `verifier`: with `solve_plain` alone if that can evaluate it.
pub(super) fn solve_problem(
    verifier: &Verifier<'_>,
    context: &Context,
    solve_plain: PlainSolver<'_>,
) -> Outcome {
    let problem = verifier.problem();
    if needs_stages(problem) {
        let generates_assumptions = |oracle: &Oracle| {
            matches!(oracle.kind, OracleKind::Generator { is_assumption: true, .. })
        };
        return match solve_in_stages(verifier, context, Some(solve_plain)) {
            Outcome::Infeasible(_) if problem.oracles.iter().any(generates_assumptions) => {
                Outcome::Failed(
                    "the assumptions that the oracles generated admit no solution".into(),
                )
            }
            outcome => outcome,
        };
    }
    match solve_plain(verifier, context) {
        Outcome::Failed(reason)
            if !context.stop.is_raised()
                && reason != Z3_MISSING_MESSAGE
                && has_undecided_terms(verifier) =>
        {
            log::debug!("the main strategies ended: {reason}");
            solve_in_stages(verifier, context, None)
        }
        outcome => outcome,
    }
}

/// Whether the main strategies may overlook a solution, so that they cannot prove infeasibility: a
/// kernel runs the interpreter under a step limit, or equal results may differ as values.
fn has_inexact_kernels(problem: &Problem) -> bool {
    let is_interpreted =
        |template: &Term| template.contains_binder() || template.contains_recursion();
    problem.functions.iter().any(|function| {
        let mut templates = function.grammar.rules().filter_map(|(_, rule)| rule.template());
        !function.sort.has_canonical_values()
            || function.restricted && templates.any(is_interpreted)
    })
}

/// Whether the constraints may have terms that evaluation leaves unknown, but z3 decides.
fn has_undecided_terms(verifier: &Verifier<'_>) -> bool {
    let is_undecided = |term: &Term| {
        term.contains_binder()
            || term.contains_recursion()
            || !matches!(
                term.sort(),
                Sort::Bool | Sort::Int | Sort::String | Sort::BitVec(_) | Sort::Domain(_)
            )
    };
    verifier.formula().is_some_and(|formula| formula.collect_subterms().iter().any(is_undecided))
}

fn needs_stages(problem: &Problem) -> bool {
    !problem.oracles.is_empty()
        || may_need_induction(problem)
        || has_inexact_kernels(problem)
        || !has_compositional_grammars(problem)
        || !problem
            .assumptions
            .iter()
            .chain(&problem.constraints)
            .all(|formula| is_plain_constraint(problem, formula))
}

/// Whether z3 may never decide some candidates, on which the main strategies would wait forever.
fn may_need_induction(problem: &Problem) -> bool {
    problem.assumptions.iter().any(Term::contains_binder)
        || problem.constraints.iter().any(|constraint| {
            constraint.contains_recursion()
                && (constraint.contains_variable() || constraint.contains_binder())
        })
}

/// Runs `solve` with a context that is cancelled after `timeout`, if there is one.
fn solve_within(
    context: &Context,
    timeout: Option<Duration>,
    solve: impl FnOnce(&Context) -> Outcome,
) -> Outcome {
    let (done_sender, done_receiver) = mpsc::channel::<()>();
    if let Some(timeout) = timeout {
        let stop = context.stop.clone();
        let cancel = move || {
            (done_receiver.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout))
                .then(|| stop.raise())
        };
        std::thread::Builder::new().spawn(cancel).ok();
    }
    let outcome = solve(context);
    drop(done_sender);
    outcome
}

fn has_compositional_grammars(problem: &Problem) -> bool {
    problem
        .functions
        .iter()
        .all(|function| function.grammar.rules().all(|(_, rule)| is_compositional(function, rule)))
}

/// Verifies candidates, with one oracle session for all of them.
struct Checker<'v, 'a> {
    verifier: &'v Verifier<'a>,
    oracles: Option<OracleSession<'v>>,
}

impl Checker<'_, '_> {
    fn verify_solution(&mut self, bodies: &[Term]) -> Result<(), Rejection> {
        match &mut self.oracles {
            Some(session) => session.verify_solution(bodies, false),
            None => self.verifier.verify_solution(bodies, false),
        }
    }

    fn get_failure(&self) -> Option<&str> {
        self.oracles.as_ref()?.failure()
    }

    /// Returns a problem that every solution solves, and that reads no weight symbol or oracle. If
    /// `must_be_plain` is set, the main strategies can use all of its constraints.
    fn build_relaxation(&self, must_be_plain: bool) -> Problem {
        let problem = self.verifier.problem();
        let is_kept = |formula: &Term| {
            if must_be_plain {
                is_plain_constraint(problem, formula)
            } else {
                !reads_external_symbol(problem, formula)
            }
        };
        let mut relaxed =
            Problem { oracles: Vec::new(), weight_symbols: Vec::new(), ..problem.clone() };
        if let Some(session) = &self.oracles {
            relaxed.constraints = session.abstraction().constraints.clone();
            relaxed.assumptions = session
                .abstraction()
                .assumptions
                .iter()
                .filter(|assumption| !session.is_fact(assumption))
                .cloned()
                .collect();
        }
        // Without one of its assumptions, a constraint would be stronger.
        if !relaxed.assumptions.iter().all(is_kept) {
            (relaxed.assumptions, relaxed.constraints) = Default::default();
        }
        relaxed
            .constraints
            .extend(self.oracles.iter().flat_map(OracleSession::learned_constraints).cloned());
        relaxed.constraints.retain(is_kept);
        relaxed
    }
}

/// Solves the problem of `verifier`. `solve_plain` runs the main strategies; without it only whole
/// terms are enumerated.
fn solve_in_stages(
    verifier: &Verifier<'_>,
    context: &Context,
    mut solve_plain: Option<PlainSolver<'_>>,
) -> Outcome {
    let problem = verifier.problem();
    let oracles = (!problem.oracles.is_empty()).then(|| OracleSession::start(problem, context));
    let mut checker = Checker { verifier, oracles };
    let mut enumeration = Ok(ExhaustiveSearch::new(verifier, context));
    let mut budget = WorkBudget::new(context);
    let (mut work_limit, mut program_limit) =
        (tuning::SOLVE_STAGED_FIRST_ENUMERATION_WORK.get(), FIRST_PROGRAM_LIMIT);
    while !context.stop.is_raised() && checker.get_failure().is_none() {
        while let Ok(search) = &mut enumeration
            && budget.work_done() < work_limit
            && !budget.is_exhausted()
            && checker.get_failure().is_none()
        {
            log::debug!("enumerating whole terms of size {}", search.total_size());
            budget.charge_work(1000);
            match search.try_next_size(&mut checker, &mut budget) {
                Some(Outcome::Failed(reason)) => enumeration = Err(reason),
                Some(outcome) => return record_strategy(context, outcome),
                None => {}
            }
        }
        while let Some(solve) =
            solve_plain.filter(|_| !context.stop.is_raised() && checker.get_failure().is_none())
        {
            let relaxed = checker.build_relaxation(true);
            let max_programs = context
                .max_programs
                .min(context.stats.programs.load(Relaxed).saturating_add(program_limit));
            let timeout = may_need_induction(&relaxed).then(|| {
                Duration::from_nanos(program_limit.saturating_mul(NANOSECONDS_PER_PROGRAM))
            });
            let start_time = Instant::now();
            let solve_limited = |problem: &Problem| {
                let context =
                    Context { stop: context.stop.create_child(), max_programs, ..context.clone() };
                solve_within(&context, timeout, |context| {
                    solve(&Verifier::new(problem, context), context)
                })
            };
            let outcome = if has_compositional_grammars(problem) {
                solve_limited(&relaxed)
            } else {
                solve_compositionally(&relaxed, &solve_limited)
            };
            match outcome {
                Outcome::Solved(bodies) if checker.verify_solution(&bodies).is_ok() => {
                    return Outcome::Solved(bodies);
                }
                Outcome::Infeasible(reason) if !has_inexact_kernels(problem) => {
                    return Outcome::Infeasible(reason);
                }
                Outcome::Solved(_)
                    if checker.build_relaxation(true).constraints.len()
                        > relaxed.constraints.len() => {}
                Outcome::Failed(_) if context.stats.programs.load(Relaxed) >= max_programs => break,
                Outcome::Failed(_)
                    if timeout.is_some_and(|timeout| start_time.elapsed() >= timeout) =>
                {
                    break;
                }
                _ => solve_plain = None,
            }
        }
        if let (Err(reason), None) = (&enumeration, solve_plain) {
            return Outcome::Failed(checker.get_failure().unwrap_or(reason).to_owned());
        }
        work_limit = work_limit.max(budget.work_done()).saturating_mul(BUDGET_GROWTH);
        program_limit = program_limit.saturating_mul(BUDGET_GROWTH);
    }
    Outcome::Failed(checker.get_failure().unwrap_or("the search was cancelled").to_owned())
}

fn record_strategy(context: &Context, outcome: Outcome) -> Outcome {
    if let Ok(mut strategy) = context.stats.strategy.lock() {
        *strategy = "whole terms";
    }
    outcome
}
