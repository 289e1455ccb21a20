//! Tries tuples of whole terms in order of total size. Each is tested with the interpreter on the
//! counterexamples so far, and then verified.

use std::time::{Duration, Instant};

use itertools::Itertools;

use super::Checker;
use crate::cegis::spec::get_callee;
use crate::problem::{Evaluator, Problem, Term};
use crate::runtime::{Context, WorkBudget, tuning};
use crate::search::Outcome;
use crate::search::syntactic::SyntacticEnumerator;
use crate::smt::{POLL_INTERVAL, Satisfiability};
use crate::theory::{Sort, Value};
use crate::verify::{Point, Rejection, Verifier};

/// The number of a function's constant arguments in the constraints that tell its terms apart.
const MAX_GROUND_INPUTS: usize = 32;
/// The step limit for testing a candidate on one constraint and one point.
const MAX_TEST_STEPS: u64 = 1 << 14;
/// z3's time for one candidate. It does not terminate on many that need induction.
const VERIFICATION_TIMEOUT: Duration = Duration::from_millis(250);

/// A resumable search over all the grammars of a problem.
pub(super) struct ExhaustiveSearch<'a> {
    problem: &'a Problem,
    enumerators: Vec<SyntacticEnumerator<'a>>,
    total_size: usize,
    /// The point that refuted the last candidate is first.
    points: Vec<Point>,
    /// Whether every candidate so far is known not to be a solution.
    has_refuted_all: bool,
}

impl<'a> ExhaustiveSearch<'a> {
    pub fn new(verifier: &Verifier<'a>, context: &Context) -> ExhaustiveSearch<'a> {
        let problem = verifier.problem();
        let subterms = verifier.formula().map(Term::collect_subterms_deeply).unwrap_or_default();
        let literals = subterms.iter().filter_map(Term::as_literal).cloned().collect_vec();
        let create_enumerator = |index: usize| {
            let symbols = problem.weight_symbols.iter().filter(|symbol| symbol.function == index);
            let calls = subterms.iter().filter(|term| get_callee(term) == Some(index));
            let inputs = calls.filter_map(|call| {
                call.operands()
                    .iter()
                    .map(|argument| argument.evaluate(&[]))
                    .collect::<Option<Vec<Value>>>()
            });
            let keywords = symbols.map(|symbol| symbol.keyword.clone()).collect();
            SyntacticEnumerator::new(
                &problem.functions[index],
                keywords,
                &literals,
                inputs.take(MAX_GROUND_INPUTS).collect(),
                context.seed,
            )
        };
        let random_points = verifier.lock_points();
        ExhaustiveSearch {
            problem,
            enumerators: (0..problem.functions.len()).map(create_enumerator).collect(),
            total_size: 0,
            points: (0..random_points.len().min(tuning::SOLVE_EXHAUSTIVE_RANDOM_POINT_COUNT.get()))
                .map(|row| random_points.get_point(row))
                .unique()
                .collect(),
            has_refuted_all: true,
        }
    }

    /// The candidates tried so far have fewer nodes than this.
    pub fn total_size(&self) -> usize {
        self.total_size
    }

    /// Tries the candidates of the next total size; `None` if there are larger ones left to try.
    pub fn try_next_size(
        &mut self,
        checker: &mut Checker<'_, '_>,
        budget: &mut WorkBudget,
    ) -> Option<Outcome> {
        let mut enumerators = std::mem::take(&mut self.enumerators);
        if self.total_size >= enumerators.len() {
            enumerators.iter_mut().for_each(|enumerator| enumerator.build_next_level(budget));
        }
        let mut tests = self.build_tests(checker);
        let mut solution = None;
        visit_tuples(&enumerators, self.total_size, &mut Vec::new(), &mut |bodies| {
            if budget.reserve_programs(1) == 0
                || !budget.charge_work(1000 * self.total_size)
                || checker.get_failure().is_some()
            {
                self.has_refuted_all = false;
                return false;
            }
            if self.passes_tests(&tests, bodies) {
                solution = self.verify_candidate(checker, bodies, budget).then(|| bodies.to_vec());
                tests = self.build_tests(checker);
            }
            solution.is_none()
        });
        self.enumerators = enumerators;
        self.total_size += 1;
        let final_size: Option<usize> =
            self.enumerators.iter().map(SyntacticEnumerator::get_final_size).sum();
        let bounds = self.problem.functions.iter().map(|function| {
            function
                .max_weight
                .filter(|_| !function.grammar.has_weights())
                .map(|bound| bound as usize)
        });
        let is_past_bound =
            bounds.sum::<Option<usize>>().is_some_and(|bound| bound < self.total_size);
        let is_proof =
            self.has_refuted_all && self.enumerators.iter().all(SyntacticEnumerator::is_complete);
        match solution {
            Some(bodies) => Some(Outcome::Solved(bodies)),
            None if is_past_bound => {
                Some(Outcome::Failed("no solution was found within the size bound".into()))
            }
            None if final_size.is_none_or(|size| size >= self.total_size) => None,
            None if is_proof => Some(Outcome::Infeasible(
                "no term of the finite grammar satisfies the constraints".into(),
            )),
            None => Some(Outcome::Failed(
                "no enumerated term could be proved to satisfy the constraints".into(),
            )),
        }
    }

    /// Builds the problem that candidates are tested on. A closed assumption that evaluation cannot
    /// decide is taken to be a valid lemma, as it usually is.
    fn build_tests(&mut self, checker: &Checker<'_, '_>) -> Problem {
        let mut tests = checker.build_relaxation(false);
        let assumption_count = tests.assumptions.len();
        tests.assumptions.retain(|assumption| {
            assumption.contains_variable()
                || assumption.contains_function()
                || assumption.evaluate(&[]).is_some()
        });
        self.has_refuted_all &= tests.assumptions.len() == assumption_count;
        tests
    }

    fn passes_tests(&mut self, tests: &Problem, bodies: &[Term]) -> bool {
        let mut pairs = self.problem.functions.iter().zip(bodies);
        if pairs.any(|(function, body)| {
            body.contains_local() && self.problem.find_shadowed_subterm(function, body).is_some()
        }) {
            return false;
        }
        if self.problem.functions.iter().zip(bodies).any(|(function, body)| {
            function.max_weight.is_some_and(|bound| function.compute_weight(body) > bound)
        }) {
            self.has_refuted_all = false;
            return false;
        }
        let mut is_undefined = false;
        let refuting = self.points.iter().position(|point| {
            let evaluate = |term: &Term| {
                Evaluator { variables: point, bodies }.evaluate_within(term, &[], MAX_TEST_STEPS)
            };
            let is_violated = |constraint: &Term| {
                let value = evaluate(constraint);
                // Without a quantifier, the usual causes are an unspecified value or divergence.
                is_undefined |= value.is_none()
                    && !constraint.contains_binder()
                    && bodies.iter().any(Term::contains_function);
                is_undefined || value == Some(false.into())
            };
            tests.assumptions.iter().all(|term| evaluate(term) == Some(true.into()))
                && tests.constraints.iter().any(is_violated)
        });
        self.has_refuted_all &= !is_undefined;
        refuting.inspect(|&position| self.points[..=position].rotate_right(1)).is_none()
    }

    fn verify_candidate(
        &mut self,
        checker: &mut Checker<'_, '_>,
        bodies: &[Term],
        budget: &mut WorkBudget,
    ) -> bool {
        let (verifier, start_time) = (checker.verifier, Instant::now());
        let is_open = |formula: &Term| formula.contains_variable() || formula.contains_binder();
        if self.problem.weight_symbols.is_empty()
            && self.problem.oracles.is_empty()
            && verifier.formula().is_some_and(is_open)
        {
            let mut query = verifier.start_query(bodies, false);
            let verdict = loop {
                match verifier.poll_query(&mut query, POLL_INTERVAL) {
                    None if start_time.elapsed() < VERIFICATION_TIMEOUT
                        && !budget.is_exhausted() => {}
                    verdict => break verdict,
                }
            };
            budget.charge_work(start_time.elapsed().as_nanos() as usize);
            match verdict {
                Some(Satisfiability::Unsat) => {}
                Some(Satisfiability::Sat(point)) => {
                    // z3's encoding of sets has models that are not finite sets.
                    let subterms = verifier
                        .formula()
                        .into_iter()
                        .chain(bodies)
                        .flat_map(Term::collect_subterms_deeply);
                    let sorts = Sort::collect_reachable(subterms.map(|subterm| subterm.sort()));
                    self.has_refuted_all &= !sorts.iter().any(|sort| matches!(sort, Sort::Set(_)));
                    self.points.insert(0, point);
                    return false;
                }
                _ => {
                    self.has_refuted_all = false;
                    return false;
                }
            }
        }
        match checker.verify_solution(bodies) {
            Ok(()) => return true,
            Err(Rejection::Wrong { point, .. }) if !self.points.contains(&point) => {
                self.points.insert(0, point)
            }
            Err(Rejection::Unverified(_)) => self.has_refuted_all = false,
            Err(_) => {}
        }
        false
    }
}

/// Passes `visit` each extension of `bodies` by one term of each of `enumerators`, where the added
/// terms have `size` nodes in all. Stops, and returns `false`, once `visit` does.
fn visit_tuples(
    enumerators: &[SyntacticEnumerator<'_>],
    size: usize,
    bodies: &mut Vec<Term>,
    visit: &mut dyn FnMut(&[Term]) -> bool,
) -> bool {
    let Some((first, rest)) = enumerators.split_first() else { return size > 0 || visit(bodies) };
    let min_size = if rest.is_empty() { size } else { 1 };
    (min_size..=size.saturating_sub(rest.len())).all(|first_size| {
        first.get_terms(first_size).all(|term| {
            bodies.push(term.clone());
            let may_continue = crate::problem::ensure_stack(|| {
                visit_tuples(rest, size - first_size, bodies, visit)
            });
            bodies.pop();
            may_continue
        })
    })
}
