//! Decides a formula with the built-in solver, and with z3 beside it once that has not sufficed.

use std::time::Duration;

use super::builtin::Solver;
use super::{Satisfiability, Z3};
use crate::problem::{Binding, Evaluator, Term};
use crate::rewrite::simplify::{as_bool_literal, simplify_term};
use crate::runtime::{Context, Work, WorkBudget, tuning};

/// The first command that needs a solver accounts for most of z3's start-up time, so one is sent
/// immediately.
const WARM_UP_SCRIPT: &str = "(push)(pop)";

/// Answers one satisfiability query at a time. z3 starts only when a query needs it.
pub struct Session {
    context: Context,
    z3: Option<Z3>,
    query: Option<Query>,
}

struct Query {
    variables: Vec<Binding>,
    formula: Term,
    /// `None` once it has returned a spurious model, or if only z3 may answer.
    solver: Option<Box<Solver>>,
    work_done: Work,
    is_sent_to_z3: bool,
    z3_failure: Option<String>,
}

impl Session {
    /// Creates a session, which starts nothing yet.
    pub fn new(context: &Context) -> Session {
        Session { context: context.clone(), z3: None, query: None }
    }

    /// Starts z3 in the background unless it is running.
    pub fn start_z3(&mut self) -> &mut Z3 {
        self.z3.get_or_insert_with(|| Z3::start(&self.context, WARM_UP_SCRIPT))
    }

    /// Starts a query for values of `variables` that satisfy `formula`, which must contain no
    /// macro, `let` or call.
    pub fn send_check_sat(&mut self, variables: &[Binding], formula: &Term) {
        let solver = Solver::from_formula(variables, formula);
        self.replace_query(variables, formula, Some(Box::new(solver)));
    }

    /// Starts the same query as [`Session::send_check_sat`], to be answered by z3 alone.
    pub fn send_check_sat_to_z3(&mut self, variables: &[Binding], formula: &Term) {
        self.replace_query(variables, formula, None).is_sent_to_z3 = true;
        self.start_z3().send_check_sat(variables, formula);
    }

    fn replace_query(
        &mut self,
        variables: &[Binding],
        formula: &Term,
        solver: Option<Box<Solver>>,
    ) -> &mut Query {
        self.cancel_query();
        self.query.insert(Query {
            variables: variables.to_vec(),
            formula: formula.clone(),
            solver,
            work_done: 0,
            is_sent_to_z3: false,
            z3_failure: None,
        })
    }

    /// Drops the query, and terminates z3 if it has received it.
    fn cancel_query(&mut self) {
        if self.query.take().is_some_and(|query| query.is_sent_to_z3) {
            self.z3 = None;
        }
    }

    /// Runs one step of the query, waiting up to `timeout` for z3; `None` if it is still pending.
    pub fn receive_model(&mut self, timeout: Duration) -> Option<Satisfiability> {
        let verdict = self.advance_query(timeout)?;
        self.cancel_query();
        Some(verdict)
    }

    fn advance_query(&mut self, timeout: Duration) -> Option<Satisfiability> {
        let Some(query) = &mut self.query else {
            return Some(Satisfiability::Unknown("no query is pending".into()));
        };
        let is_exact = query.solver.as_ref().is_some_and(|solver| solver.is_exact());
        let first_slice = if is_exact && self.z3.is_none() {
            tuning::SMT_SESSION_WORK_BEFORE_Z3.get()
        } else {
            tuning::SMT_SESSION_SHORT_WORK_BEFORE_Z3.get()
        };
        let max_work = if query.z3_failure.is_some() {
            tuning::SMT_SESSION_MAX_WORK_WITHOUT_Z3.get()
        } else {
            tuning::SMT_SESSION_MAX_WORK_BESIDE_Z3.get()
        };
        let is_solving = query.solver.is_some() && query.work_done < max_work;
        if is_solving
            && let Some(verdict) =
                query.run_solver(first_slice.max(query.work_done / 8), &self.context)
        {
            return Some(verdict);
        }
        if let Some(reason) = &query.z3_failure {
            return (!is_solving).then(|| Satisfiability::Unknown(reason.clone()));
        }
        if !query.is_sent_to_z3 && as_bool_literal(&simplify_term(&query.formula)) == Some(false) {
            return Some(Satisfiability::Unsat);
        }
        let z3 = self.z3.get_or_insert_with(|| Z3::start(&self.context, WARM_UP_SCRIPT));
        if !std::mem::replace(&mut query.is_sent_to_z3, true) {
            log::debug!("sending a query to z3 after {} units of built-in work", query.work_done);
            z3.send_check_sat(&query.variables, &query.formula);
        }
        match z3.receive_model(if is_solving { Duration::ZERO } else { timeout })? {
            Satisfiability::Unknown(reason) => query.z3_failure = Some(reason),
            verdict => {
                query.is_sent_to_z3 = false;
                return Some(verdict);
            }
        }
        None
    }
}

impl Query {
    fn run_solver(&mut self, quota: Work, context: &Context) -> Option<Satisfiability> {
        let solver = self.solver.as_mut()?;
        let mut budget = WorkBudget::new(context);
        let verdict = budget.run_with_limit(quota, |budget| solver.check_sat(&[], budget));
        self.work_done += budget.work_done();
        if !verdict? {
            return Some(Satisfiability::Unsat);
        }
        let model = self.solver.take()?.extract_model(&self.variables)?;
        let value = Evaluator { variables: &model, bodies: &[] }.evaluate(&self.formula, &[]);
        (value == Some(true.into())).then_some(Satisfiability::Sat(model))
    }
}
