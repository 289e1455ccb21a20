//! The constraints in the normal form that the strategies share.

use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use itertools::Itertools;

use crate::problem::{Evaluator, Function, Head, Node, Term, ensure_stack};
use crate::rewrite::elimination::VariableDefinitions;
use crate::rewrite::simplify::{build_connective, get_connective_operands, simplify_term};
use crate::runtime::{CancellationFlag, Context};
use crate::search::StepResult;
use crate::smt;
use crate::theory::batch_eval::FALSE;
use crate::theory::{Op, Sort, Value};
use crate::verify::{Point, Verifier, substitute_bodies};

/// A disjunction is distributed over a conjunction inside it only up to this depth.
const MAX_DISTRIBUTION_DEPTH: u32 = 32;

/// A problem's constraints as clauses, all of which must hold at every point.
pub struct Spec<'a> {
    pub verifier: &'a Verifier<'a>,
    pub functions: &'a [Function],
    pub clauses: Vec<Term>,
    /// Set when the run is cancelled, or when z3 is found to be missing.
    pub stop: CancellationFlag,
    /// Set when enumeration has ended at the functions' weight bounds.
    pub is_bound_exhausted: AtomicBool,
    counterexamples: Mutex<Vec<Point>>,
    node_count: usize,
    /// Whether variables that the premises define by calls were substituted away. The verifier's
    /// random points almost never satisfy such premises.
    has_eliminated_variables: bool,
    /// The functions that `clauses` no longer call, each with its body. A body may call the
    /// functions that are defined later or not at all.
    definitions: Vec<(usize, Term)>,
    /// Whether a definition was guessed, so that infeasibility does not carry over to the problem.
    has_guessed_definition: bool,
}

impl<'a> Spec<'a> {
    /// `None` if the constraints expand too far.
    pub fn new(verifier: &'a Verifier<'a>, context: &Context) -> Option<Spec<'a>> {
        let mut clauses = Vec::new();
        let mut has_eliminated_variables = false;
        for clause in to_clauses(&simplify_term(verifier.formula()?)) {
            let has_call_in_premise =
                get_connective_operands(Op::Or, &clause).iter().any(|literal| {
                    literal.as_op() == Some(Op::Not)
                        && literal.operands()[0].as_op() == Some(Op::Eq)
                        && literal.contains_function()
                });
            match has_call_in_premise.then(|| VariableDefinitions::from_clause(&clause)) {
                Some(definitions) if definitions.contains_function() => {
                    has_eliminated_variables = true;
                    clauses.extend(to_clauses(&definitions.substitute_into(&clause)));
                }
                _ => clauses.push(clause),
            }
        }
        Some(Spec {
            verifier,
            functions: &verifier.problem().functions,
            clauses,
            stop: context.stop.create_child(),
            is_bound_exhausted: AtomicBool::default(),
            counterexamples: Mutex::default(),
            node_count: verifier.formula()?.collect_subterms().len(),
            has_eliminated_variables,
            definitions: Vec::new(),
            has_guessed_definition: false,
        })
    }

    /// Returns the constraints that remain once `function` has the body `body`. `is_implied` says
    /// whether the constraints force that body.
    pub fn define_function(&self, function: usize, body: &Term, is_implied: bool) -> Spec<'a> {
        let formula = self.to_formula().rewrite_subterms(|term| {
            (get_callee(term) == Some(function)).then(|| body.substitute_params(term.operands()))
        });
        Spec {
            clauses: to_clauses(&simplify_term(&formula)),
            stop: self.stop.clone(),
            is_bound_exhausted: AtomicBool::default(),
            counterexamples: Mutex::default(),
            definitions: [&self.definitions[..], &[(function, body.clone())]].concat(),
            has_guessed_definition: self.has_guessed_definition || !is_implied,
            ..*self
        }
    }

    /// Replaces the elements of `bodies` that [`Spec::define_function`] has fixed; `None` if an
    /// expansion is too large.
    pub fn apply_definitions(&self, mut bodies: Vec<Term>) -> Option<Vec<Term>> {
        for (function, body) in self.definitions.iter().rev() {
            bodies[*function] = simplify_term(&substitute_bodies(body, &bodies)?);
        }
        Some(bodies)
    }

    /// Reports that the clauses have no solution, which is conclusive unless a definition was
    /// guessed.
    pub fn conclude_infeasible<T>(&self, reason: String) -> StepResult<T> {
        match self.has_guessed_definition {
            true => StepResult::Exhausted("a guessed function body leads to no solution".into()),
            false => StepResult::Infeasible(reason),
        }
    }

    /// Whether some function has a `max_weight`.
    pub fn is_bounded(&self) -> bool {
        self.functions.iter().any(|function| function.max_weight.is_some())
    }

    /// Whether each of `bodies` is within its function's `max_weight`.
    pub fn is_within_bounds(&self, bodies: &[Term]) -> bool {
        self.functions.iter().zip(bodies).all(|(function, body)| {
            function.max_weight.is_none_or(|bound| function.compute_weight(body) <= bound)
        })
    }

    /// Returns up to `max_count` of the verifier's points at which `bodies` violate the clauses.
    pub fn find_counterexamples(&self, bodies: &[Term], max_count: usize) -> Vec<Point> {
        let evaluate_clauses = || {
            let formula = substitute_bodies(&self.to_formula(), bodies)?;
            let mut points = self.verifier.lock_points();
            let outputs = points.evaluate_term(&formula)?;
            let rows = outputs.iter().positions(|&lane| lane == FALSE);
            Some(rows.take(max_count).map(|row| points.get_point(row)).collect())
        };
        let failures = self.has_eliminated_variables.then(evaluate_clauses).flatten();
        failures.unwrap_or_else(|| self.verifier.find_counterexamples(bodies, max_count))
    }

    /// The conjunction of the clauses.
    pub fn to_formula(&self) -> Term {
        build_connective(Op::And, self.clauses.iter().cloned())
    }

    /// The points that have refuted a candidate of any strategy, oldest first.
    pub fn lock_counterexamples(&self) -> MutexGuard<'_, Vec<Point>> {
        self.counterexamples.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stores `point`. Returns the reason for infeasibility if it falsifies a clause that calls no
    /// function.
    pub fn record_counterexample(&self, point: &Point) -> Option<String> {
        self.lock_counterexamples().push(point.clone());
        let evaluator = Evaluator { variables: point, bodies: &[] };
        let mut call_free_clauses =
            self.clauses.iter().filter(|clause| !clause.contains_function());
        let is_infeasible =
            call_free_clauses.any(|clause| evaluator.evaluate(clause, &[]) == Some(false.into()));
        is_infeasible.then(|| "a constraint can be false whatever the functions are".into())
    }

    /// Terminates a strategy whose z3 query returned unknown. If z3 is missing, cancels the other
    /// strategies, which cannot verify anything either unless the constraints are ground.
    pub fn handle_unknown<T>(&self, reason: String) -> StepResult<T> {
        if reason == smt::Z3_MISSING_MESSAGE && self.clauses.iter().any(Term::contains_variable) {
            self.stop.raise();
        }
        StepResult::Exhausted(reason)
    }

    /// Estimates the work of evaluating `bodies` on the verifier's sample points.
    pub fn estimate_test_work(&self, bodies: &[Term]) -> usize {
        let node_count = self.node_count
            + bodies.iter().map(|body| body.size().min(1 << 12) as usize).sum::<usize>();
        node_count * (1000 + 2 * self.verifier.lock_points().len())
    }

    /// Returns [`build_default_body`] of each function.
    pub fn build_smallest_bodies(&self) -> Option<Vec<Term>> {
        self.functions.iter().map(build_default_body).collect()
    }
}

/// Returns a smallest body of `function`. Zero is preferred, because it simplifies the bodies that
/// are defined in terms of this one.
pub fn build_default_body(function: &Function) -> Option<Term> {
    let zero = matches!(function.sort, Sort::Int | Sort::Real | Sort::BitVec(_))
        .then(|| Value::default_of(function.sort).map(Term::literal));
    let is_derivable = |zero: &Term| function.grammar.derive_term(zero).is_ok();
    zero.flatten().filter(is_derivable).or_else(|| function.grammar.find_smallest_term())
}

/// Splits `formula`, which must be in normal form, into clauses.
fn to_clauses(formula: &Term) -> Vec<Term> {
    let mut clauses = Vec::new();
    collect_clauses(&[], formula, MAX_DISTRIBUTION_DEPTH, &mut clauses);
    clauses
}

/// Appends the clauses of `guard_literals or formula` to `clauses`. `guard_literals` call no
/// function.
fn collect_clauses(guard_literals: &[Term], formula: &Term, depth: u32, clauses: &mut Vec<Term>) {
    for conjunct in get_connective_operands(Op::And, formula) {
        let (call_literals, local_guard_literals): (Vec<Term>, Vec<Term>) =
            get_connective_operands(Op::Or, conjunct)
                .iter()
                .cloned()
                .partition(Term::contains_function);
        let guard_literals = [guard_literals, &local_guard_literals].concat();
        match &call_literals[..] {
            [only] if only.as_op() == Some(Op::And) && depth > 0 => {
                ensure_stack(|| collect_clauses(&guard_literals, only, depth - 1, clauses))
            }
            _ => clauses
                .push(build_connective(Op::Or, guard_literals.into_iter().chain(call_literals))),
        }
    }
}

/// The index of the function that `term` is a call of.
pub fn get_callee(term: &Term) -> Option<usize> {
    if let Node::Apply(Head::Function(index)) = term.node() { Some(*index) } else { None }
}

/// The distinct calls in `term`, inner ones first.
pub fn collect_calls(term: &Term) -> Vec<Term> {
    term.collect_subterms().into_iter().filter(|subterm| get_callee(subterm).is_some()).collect()
}

/// Whether no argument of `call` calls a function itself.
pub fn is_flat_call(call: &Term) -> bool {
    !call.operands().iter().any(Term::contains_function)
}

/// `term` with `new` in place of `old`.
pub fn replace_subterm(term: &Term, old: &Term, new: &Term) -> Term {
    term.rewrite_subterms(|subterm| (subterm == old).then(|| new.clone()))
}

/// `term` as a body of the function that `call` calls; `None` if it needs more than the call's
/// arguments.
pub fn as_body(term: &Term, call: &Term) -> Option<Term> {
    abstract_arguments(term, call).filter(|body| !body.contains_function())
}

/// Replaces the arguments of `call` in `term` by parameters; `None` if a variable remains.
pub fn abstract_arguments(term: &Term, call: &Term) -> Option<Term> {
    let arguments =
        call.operands().iter().enumerate().filter(|(_, argument)| argument.contains_variable());
    let params: Vec<(&Term, Term)> = arguments
        .map(|(index, argument)| (argument, Term::leaf(Node::Param(index), argument.sort())))
        .sorted_by_key(|(argument, _)| std::cmp::Reverse(argument.size()))
        .collect();
    let (compound, atomic) =
        params.split_at(params.partition_point(|(argument, _)| argument.size() > 1));
    let term = compound
        .iter()
        .fold(term.clone(), |term, (argument, param)| replace_subterm(&term, argument, param));
    let atomic: HashMap<&Term, &Term> =
        atomic.iter().rev().map(|(argument, param)| (*argument, param)).collect();
    let body = term.rewrite_subterms(|subterm| atomic.get(subterm).map(|&param| param.clone()));
    (!body.contains_variable()).then_some(body)
}

/// `formula` with the values of `point` in place of its variables.
pub fn substitute_point(formula: &Term, point: &Point) -> Term {
    formula.rewrite_subterms(|subterm| match subterm.node() {
        Node::Variable(index) => Some(Term::literal(point[*index].clone())),
        _ => None,
    })
}
