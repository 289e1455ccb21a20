//! The verifier for one problem. It caches test points, solver sessions and proved solutions between
//! calls.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use itertools::Itertools;

use super::termination::prove_termination;
use super::{OracleSession, Point, PointSet, Rejection, bounded_strings, finite};
use crate::problem::{DerivationError, Evaluator, Head, Node, Problem, Term, link_bodies};
use crate::runtime::{Context, tuning};
use crate::smt::{POLL_INTERVAL, Satisfiability, Session, builtin};
use crate::theory::batch_eval::FALSE;
use crate::theory::{Op, Sort, Value};

const TOO_LARGE_MESSAGE: &str = "the constraints are too large once their macros are expanded";

/// Verifies candidate solutions to one problem.
pub struct Verifier<'a> {
    problem: &'a Problem,
    context: Context,
    formula: OnceLock<Option<Term>>,
    points: OnceLock<Mutex<PointSet>>,
    /// Copies of prefixes of `points`, on which candidates are evaluated with no lock held.
    idle_replicas: Mutex<Vec<PointSet>>,
    idle_sessions: Mutex<Vec<Session>>,
    /// The solutions proved so far, each with whether z3 alone was asked.
    proved_solutions: Mutex<Vec<(Vec<Term>, bool)>>,
}

/// A possibly pending query for whether a solution satisfies the constraints.
pub struct VerificationQuery {
    bodies: Vec<Term>,
    state: Result<Satisfiability, Session>,
    is_for_z3: bool,
}

fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Verifier<'a> {
    /// Creates the verifier for `problem`. Its state is initialized lazily.
    pub fn new(problem: &'a Problem, context: &Context) -> Verifier<'a> {
        let (formula, points, idle, proved) = Default::default();
        Verifier {
            problem,
            context: context.clone(),
            formula,
            points,
            idle_replicas: Mutex::default(),
            idle_sessions: idle,
            proved_solutions: proved,
        }
    }

    /// The problem.
    pub fn problem(&self) -> &'a Problem {
        self.problem
    }

    /// Verifies that each of `bodies` derives from its grammar and that together they satisfy the
    /// constraints. If `with_z3` is set, z3 also checks what evaluation has already verified.
    pub fn verify_solution(&self, bodies: &[Term], with_z3: bool) -> Result<(), Rejection> {
        self.check_syntax(bodies)?;
        if !self.problem.oracles.is_empty() {
            return OracleSession::start(self.problem, &self.context)
                .verify_solution(bodies, with_z3);
        }
        if !self.problem.weight_symbols.is_empty() {
            return self.verify_some_derivation(bodies, with_z3);
        }
        if lock_mutex(&self.proved_solutions)
            .iter()
            .any(|(proved, by_z3)| proved == bodies && (*by_z3 || !with_z3))
        {
            return Ok(());
        }
        let is_verified = self.evaluate_closed(bodies)?;
        // z3 knows nothing of the operators and values of a domain.
        let is_outside_smt = |term: &Term| {
            matches!(term.sort(), Sort::Domain(_)) || matches!(term.as_op(), Some(Op::Primitive(_)))
        };
        let terms = bodies.iter().chain(&self.problem.constraints);
        if is_verified
            && (!with_z3
                || terms.flat_map(Term::collect_subterms).any(|term| is_outside_smt(&term)))
        {
            return Ok(());
        }
        if !is_verified
            && let Some(rejection) = self
                .find_counterexamples(bodies, 1)
                .iter()
                .find_map(|point| self.find_violation(bodies, point, true))
        {
            return Err(rejection);
        }
        let mut query = self.start_query(bodies, with_z3);
        loop {
            match self.poll_query(&mut query, POLL_INTERVAL) {
                Some(Satisfiability::Unsat) => return Ok(()),
                Some(Satisfiability::Unknown(reason)) => return Err(Rejection::Unverified(reason)),
                Some(Satisfiability::Sat(point)) => {
                    let unconfirmed = || {
                        Rejection::Unverified(
                            "z3's counterexample violates no constraint when evaluated".into(),
                        )
                    };
                    let rejection = self
                        .find_violation(bodies, &point, true)
                        .or_else(|| self.find_violation(bodies, &point, false));
                    return Err(rejection.unwrap_or_else(unconfirmed));
                }
                None if self.context.stop.is_raised() => {
                    return Err(Rejection::Unverified("stopped while waiting for z3".into()));
                }
                None => {}
            }
        }
    }

    /// Verifies `bodies` under each value that their derivations give the weight symbols, until one
    /// satisfies the constraints.
    fn verify_some_derivation(&self, bodies: &[Term], with_z3: bool) -> Result<(), Rejection> {
        let mut rejection = None;
        for resolved in self.problem.resolve_weights(bodies) {
            match super::check(&resolved, bodies, with_z3, &self.context) {
                Ok(()) => return Ok(()),
                Err(_) if matches!(rejection, Some(Rejection::Unverified(_))) => {}
                Err(next) => rejection = Some(next),
            }
        }
        Err(rejection.unwrap_or_else(|| Rejection::Unverified(TOO_LARGE_MESSAGE.into())))
    }

    fn check_syntax(&self, bodies: &[Term]) -> Result<(), Rejection> {
        if bodies.len() != self.problem.functions.len() {
            return Err(Rejection::Unverified(
                "the solution needs one body for each function".into(),
            ));
        }
        for (index, (function, body)) in self.problem.functions.iter().zip(bodies).enumerate() {
            let outside_grammar = |underivable| Rejection::OutsideGrammar(index, underivable);
            let inlined = body
                .inline_lets()
                .ok_or_else(|| Rejection::Unverified(TOO_LARGE_MESSAGE.into()))?;
            // A `let` that is not in the grammar is only notation, so the inlined term is checked
            // instead.
            if function.restricted && function.grammar.derive_term(body).is_err() {
                function.grammar.derive_term(&inlined).map_err(outside_grammar)?;
            }
            let is_out_of_scope = |subterm: &Term| match subterm.node() {
                Node::Param(index) => {
                    function.params.get(*index).is_none_or(|param| param.sort != subterm.sort())
                }
                Node::Apply(head @ (Head::Macro(_) | Head::Recursive(..))) => {
                    let call = Term::leaf(Node::Apply(head.clone()), subterm.sort());
                    call.contains_variable() || call.contains_function()
                }
                _ => false,
            };
            let ill_sorted = || (body.sort() != function.sort).then(|| body.clone());
            let out_of_scope = || body.collect_subterms().into_iter().find(is_out_of_scope);
            if let Some(term) = self
                .problem
                .find_shadowed_subterm(function, body)
                .or_else(out_of_scope)
                .or_else(ill_sorted)
            {
                return Err(outside_grammar(DerivationError {
                    term,
                    nonterminal: function.grammar.start(),
                }));
            }
            if body.contains_function() && !prove_termination(function, index, body, &self.context)
            {
                return Err(Rejection::Unverified(format!(
                    "`{}` is not proved to terminate",
                    function.name
                )));
            }
        }
        Ok(())
    }

    /// Whether the reference interpreter evaluates every constraint to true with no variable
    /// assigned.
    fn evaluate_closed(&self, bodies: &[Term]) -> Result<bool, Rejection> {
        let evaluator = Evaluator { variables: &[], bodies };
        if self
            .problem
            .constraints
            .iter()
            .all(|term| evaluator.evaluate(term, &[]) == Some(true.into()))
        {
            return Ok(true);
        }
        self.find_violation(bodies, &self.build_default_point(), true).map_or(Ok(false), Err)
    }

    /// Returns the point at which every variable is false, zero or empty.
    pub fn build_default_point(&self) -> Point {
        self.problem
            .variables
            .iter()
            .filter_map(|variable| Value::default_of(variable.sort))
            .collect()
    }

    /// Finds the first constraint that `bodies` violate at `point`. Unless `must_be_definite` is
    /// set, an unspecified value also counts as a violation.
    fn find_violation(
        &self,
        bodies: &[Term],
        point: &[Value],
        must_be_definite: bool,
    ) -> Option<Rejection> {
        let evaluator = Evaluator { variables: point, bodies };
        let evaluates_to = |term: &Term, truth: bool| {
            evaluator.evaluate(term, &[]).map_or(!must_be_definite, |value| value == truth.into())
        };
        let is_assumed = self.problem.assumptions.iter().all(|term| evaluates_to(term, true));
        let constraint = self
            .problem
            .constraints
            .iter()
            .position(|term| is_assumed && evaluates_to(term, false))?;
        Some(Rejection::Wrong { constraint, point: point.to_vec() })
    }

    /// The formula "the assumptions imply the constraints", with macros expanded; `None` if the
    /// expansion is too large.
    pub fn formula(&self) -> Option<&Term> {
        let build = || {
            let conjoin = |terms: &[Term]| {
                let pairs = terms
                    .iter()
                    .cloned()
                    .tree_reduce(|left, right| Term::op(Op::And, [left, right]));
                pairs.unwrap_or_else(|| Term::literal(true))
            };
            match &self.problem.assumptions[..] {
                [] => conjoin(&self.problem.constraints).expand_macros(),
                assumptions => Term::op(
                    Op::Implies,
                    [conjoin(assumptions), conjoin(&self.problem.constraints)],
                )
                .expand_macros(),
            }
        };
        self.formula.get_or_init(build).as_ref()
    }

    /// Builds the formula that is true exactly at the points where `bodies` violate the
    /// constraints.
    fn build_violation_formula(&self, bodies: &[Term]) -> Option<Term> {
        Some(Term::op(Op::Not, [substitute_bodies(self.formula()?, bodies)?]))
    }

    fn collect_literals(&self) -> Vec<Value> {
        let subterms = self.formula().map(Term::collect_subterms).unwrap_or_default();
        subterms
            .iter()
            .filter_map(Term::as_literal)
            .filter(|value| value.as_bool().is_none())
            .cloned()
            .collect()
    }

    /// Locks the test points: the random sample, followed by the solvers' counterexamples and their
    /// neighbours.
    pub fn lock_points(&self) -> MutexGuard<'_, PointSet> {
        lock_mutex(self.points.get_or_init(|| {
            let mut points = PointSet::new(&self.problem.variables, self.context.seed);
            points.add_random_points(
                if self.problem.variables.is_empty() {
                    1
                } else {
                    tuning::VERIFY_VERIFIER_RANDOM_POINT_COUNT.get()
                },
                &self.collect_literals(),
            );
            Mutex::new(points)
        }))
    }

    /// Returns up to `max_count` of the stored points at which `bodies` violate the constraints.
    pub fn find_counterexamples(&self, bodies: &[Term], max_count: usize) -> Vec<Point> {
        let violation = self.build_violation_formula(bodies);
        let mut points = self.acquire_replica();
        let counterexamples = match violation.and_then(|violation| points.evaluate_term(&violation))
        {
            Some(outputs) => outputs
                .iter()
                .positions(|&lane| lane != FALSE)
                .take(max_count)
                .map(|row| points.get_point(row))
                .collect(),
            None => {
                let newest = (0..points.len())
                    .rev()
                    .take(tuning::VERIFY_VERIFIER_INTERPRETED_POINT_COUNT.get())
                    .map(|row| points.get_point(row));
                let running = newest.take_while(|_| !self.context.stop.is_raised());
                running
                    .filter(|point| self.find_violation(bodies, point, true).is_some())
                    .take(max_count)
                    .collect()
            }
        };
        lock_mutex(&self.idle_replicas).push(points);
        counterexamples
    }

    /// Returns a copy of the test points.
    fn acquire_replica(&self) -> PointSet {
        let idle_replica = lock_mutex(&self.idle_replicas).pop();
        let points = self.lock_points();
        idle_replica
            .filter(|replica| replica.len() == points.len())
            .unwrap_or_else(|| points.clone())
    }

    /// Starts a z3 session now if verification will need one.
    pub fn prestart_z3(&self) {
        let needs_z3 = |formula: &Term| {
            formula.contains_variable()
                && !builtin::is_supported(formula)
                && !finite::has_small_domain(formula)
        };
        if self.formula().is_some_and(needs_z3) {
            let mut session = self.acquire_session();
            session.start_z3();
            lock_mutex(&self.idle_sessions).push(session);
        }
    }

    fn acquire_session(&self) -> Session {
        lock_mutex(&self.idle_sessions).pop().unwrap_or_else(|| Session::new(&self.context))
    }

    /// Starts a query for whether `bodies` satisfy the constraints. Grammar membership is not
    /// checked.
    pub fn start_query(&self, bodies: &[Term], with_z3: bool) -> VerificationQuery {
        let variables = &self.problem.variables;
        let check_exhaustively = |violation: &Term| {
            finite::check_sat(variables, violation, &self.context.stop)
                .or_else(|| bounded_strings::check_sat(variables, violation, &self.context))
        };
        let state = match self.build_violation_formula(bodies) {
            None => Ok(Satisfiability::Unknown(TOO_LARGE_MESSAGE.into())),
            Some(violation) => {
                (!with_z3).then(|| check_exhaustively(&violation)).flatten().ok_or_else(|| {
                    let mut session = self.acquire_session();
                    match with_z3 {
                        true => session.send_check_sat_to_z3(variables, &violation),
                        false => session.send_check_sat(variables, &violation),
                    }
                    session
                })
            }
        };
        VerificationQuery { bodies: bodies.to_vec(), state, is_for_z3: with_z3 }
    }

    /// Waits up to `timeout` for the result of `query`: `Unsat` if the solution is correct, or
    /// `Sat` with a counterexample.
    pub fn poll_query(
        &self,
        query: &mut VerificationQuery,
        timeout: Duration,
    ) -> Option<Satisfiability> {
        let verdict = match &mut query.state {
            Ok(verdict) => verdict.clone(),
            Err(session) => session.receive_model(timeout)?,
        };
        let session = std::mem::replace(&mut query.state, Ok(verdict.clone())).err();
        match &verdict {
            Satisfiability::Unsat => {
                lock_mutex(&self.proved_solutions).push((query.bodies.clone(), query.is_for_z3))
            }
            Satisfiability::Sat(point) => self.lock_points().push_with_neighbours(point),
            Satisfiability::Unknown(_) => return Some(verdict),
        }
        lock_mutex(&self.idle_sessions).extend(session);
        Some(verdict)
    }
}

/// Substitutes `bodies` for the function calls in `formula`; `None` if the expansion of a body is
/// too large.
pub fn substitute_bodies(formula: &Term, bodies: &[Term]) -> Option<Term> {
    Some(formula.substitute_functions(&link_bodies(bodies)?))
}
