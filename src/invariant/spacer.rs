//! Solves the clauses with z3's Horn engine, Spacer.
//!
//! Spacer does far better when it may inline predicates, but its model then has quantified or too
//! weak bodies for them. Those are recomputed from the other predicates.

use std::sync::Arc;

use itertools::Itertools;

use super::UNSAFE_MESSAGE;
use super::checked_learner::ClauseLearner;
use super::checker::ClauseChecker;
use super::clauses::Clause;
use super::locations::LocationSplit;
use super::strengthening::strengthen_bodies;
use crate::cegis::driver::{Learner, charge_elapsed_time};
use crate::cegis::spec::Spec;
use crate::problem::{Binding, Function, Problem, Term};
use crate::rewrite::simplify::{build_connective, simplify_term};
use crate::runtime::{WorkBudget, tuning};
use crate::search::StepResult;
use crate::smt::{POLL_INTERVAL, Satisfiability, Z3, Z3_MISSING_MESSAGE, script};
use crate::syntax::sexpr::SExpr;
use crate::syntax::{Dialect, Query};
use crate::theory::Op;

/// Slicing would drop parameters from the model.
const PRELUDE: &str = "(set-logic HORN)(set-option :fp.xform.slice false)";
const NO_INLINING: &str =
    "(set-option :fp.xform.inline_linear false)(set-option :fp.xform.inline_eager false)";

/// A query that z3 is answering.
struct Attempt {
    session: Z3,
    functions: Vec<Function>,
    clauses: Arc<[Clause]>,
    split: Option<LocationSplit>,
    is_inlining: bool,
}

pub struct Spacer<'a> {
    spec: &'a Spec<'a>,
    clauses: Arc<[Clause]>,
    attempt: Option<Attempt>,
    has_started: bool,
    is_last_attempt: bool,
}

impl<'a> Spacer<'a> {
    pub fn new(spec: &'a Spec<'a>, clauses: Arc<[Clause]>) -> Self {
        Spacer { spec, clauses, attempt: None, has_started: false, is_last_attempt: false }
    }

    /// Sends the clauses: with inlining the first time if there are several predicates or
    /// locations, and otherwise as they are.
    fn start_attempt(&mut self, budget: &mut WorkBudget) -> Attempt {
        let variables = &self.spec.verifier.problem().variables;
        let mut session = Z3::start(budget.context(), PRELUDE);
        let is_first = !std::mem::replace(&mut self.has_started, true);
        let split = match self.spec.functions {
            [function] if is_first => budget
                .run_with_limit(tuning::INVARIANT_SPACER_SPLIT_BUDGET.get(), |budget| {
                    LocationSplit::new(function, &self.clauses, variables, budget)
                }),
            _ => None,
        };
        let (functions, clauses) = match &split {
            Some(split) => (
                vec![self.spec.functions[0].clone(); split.locations.len()],
                split.clauses[..].into(),
            ),
            None => (self.spec.functions.to_vec(), self.clauses.clone()),
        };
        let is_inlining = is_first && functions.len() > 1;
        self.is_last_attempt = !is_inlining;
        log::debug!("running Spacer on {} predicates, inlining: {is_inlining}", functions.len());
        let options = if is_inlining { "" } else { NO_INLINING };
        session.send_script(options.to_owned() + &build_query(&functions, variables, &clauses));
        Attempt { session, functions, clauses, split, is_inlining }
    }

    /// Converts z3's model to bodies for the problem's predicates.
    fn complete_model(
        &self,
        attempt: Attempt,
        mut bodies: Vec<Term>,
        budget: &mut WorkBudget,
    ) -> Option<Vec<Term>> {
        if attempt.is_inlining {
            bodies
                .iter_mut()
                .filter(|body| body.contains_binder())
                .for_each(|body| *body = Term::literal(true));
            let mut checker =
                ClauseChecker::new(&self.spec.verifier.problem().variables, &attempt.clauses);
            let completed = budget
                .run_with_limit(tuning::INVARIANT_SPACER_COMPLETION_BUDGET.get(), |budget| {
                    strengthen_bodies(&mut checker, &bodies, budget)
                });
            log::debug!("completed Spacer's model: {}", completed.is_some());
            bodies = completed?;
        }
        Some(attempt.split.map(|split| vec![split.join_bodies(&bodies)]).unwrap_or(bodies))
    }
}

impl ClauseLearner for Spacer<'_> {}

impl Learner for Spacer<'_> {
    fn name(&self) -> &'static str {
        "z3's Horn engine"
    }

    fn propose_candidate(&mut self, budget: &mut WorkBudget) -> StepResult<Vec<Term>> {
        let Some(mut attempt) = self.attempt.take() else {
            if self.is_last_attempt {
                return StepResult::Exhausted(
                    "the invariant returned by z3 failed verification".into(),
                );
            }
            self.attempt = Some(self.start_attempt(budget));
            return StepResult::Pending;
        };
        let parse_model = |model: &SExpr<'_>| parse_model_bodies(&attempt.functions, model);
        match charge_elapsed_time(budget, || {
            attempt.session.receive_reply(POLL_INTERVAL, parse_model)
        }) {
            None => {
                self.attempt = Some(attempt);
                StepResult::Pending
            }
            Some(Satisfiability::Sat(bodies)) => self
                .complete_model(attempt, bodies, budget)
                .map_or(StepResult::Pending, StepResult::Found),
            Some(Satisfiability::Unsat) => StepResult::Infeasible(UNSAFE_MESSAGE.into()),
            // The built-in solver may still prove another strategy's invariant.
            Some(Satisfiability::Unknown(reason)) if reason == Z3_MISSING_MESSAGE => {
                log::warn!("continuing without Spacer: {reason}");
                StepResult::Exhausted(reason)
            }
            Some(Satisfiability::Unknown(reason)) if self.is_last_attempt => {
                StepResult::Exhausted(reason)
            }
            Some(Satisfiability::Unknown(_)) => StepResult::Pending,
        }
    }
}

fn parse_body(function: &Function, [params, sort, body]: [&SExpr<'_>; 3]) -> Option<Term> {
    let reader = Query { problem: Problem::default(), dialect: Dialect::default() };
    Some(simplify_term(&reader.parse_body(function, params, sort, body).ok()?.expand_macros()?))
}

fn build_query(functions: &[Function], variables: &[Binding], clauses: &[Clause]) -> String {
    let assertion = |clause: &Clause| {
        let body = build_connective(Op::And, clause.body.iter().chain([&clause.guard]).cloned());
        let rule = Term::op(
            Op::Implies,
            [body, clause.head.clone().unwrap_or_else(|| Term::literal(false))],
        );
        let used = crate::verify::compute_domain(&rule).0.into_iter();
        let bound = used
            .map(|index| {
                format!(
                    "({} {})",
                    script::format_variable_name(index),
                    script::format_sort(variables[index].sort)
                )
            })
            .join("");
        format!("(assert (forall ((unused Bool){bound}) {}))", script::format_term(&rule))
    };
    let parts = clauses.iter().flat_map(|clause| clause.iter_calls().chain([&clause.guard]));
    format!(
        "{}{}{}(check-sat)(get-model)",
        script::format_preamble(parts, variables.iter().map(|variable| variable.sort)),
        script::format_declarations(functions),
        clauses.iter().map(assertion).join("")
    )
}

/// Parses the predicates' bodies from `model`. A predicate that `model` omits is unconstrained.
fn parse_model_bodies(functions: &[Function], model: &SExpr<'_>) -> Option<Vec<Term>> {
    let mut bodies = vec![Term::literal(true); functions.len()];
    for item in model.as_list()? {
        let Some(("define-fun", [name, params, sort, body])) = item.as_application() else {
            continue;
        };
        if let Some(index) = (0..bodies.len())
            .find(|&index| name.as_symbol() == Some(&script::format_function_name(index)))
        {
            bodies[index] = parse_body(&functions[index], [params, sort, body])?;
        }
    }
    Some(bodies)
}
