//! Runs a learner against the clause checker, which is faster than the verifier.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::checker::{ClauseChecker, Verdict, split_conjuncts};
use super::clauses::Clause;
use super::minimization::minimize_invariant;
use crate::cegis::driver::Learner;
use crate::cegis::spec::Spec;
use crate::problem::{Evaluator, Term};
use crate::runtime::WorkBudget;
use crate::search::StepResult;
use crate::verify::Point;

/// A learner that can use the knowledge of which clause a counterexample violates.
pub trait ClauseLearner: Learner {
    fn add_clause_counterexample(&mut self, _clause: &Clause, _point: &Point) {}
}

/// Refutes a learner's candidates with a [`ClauseChecker`], and minimizes the one that it proves.
/// Only that one, and those that it cannot decide, reach the verifier.
pub struct CheckedLearner<'a, L> {
    spec: &'a Spec<'a>,
    learner: L,
    checker: ClauseChecker<'a>,
    is_proved: bool,
}

impl<'a, L> CheckedLearner<'a, L> {
    pub fn new(spec: &'a Spec<'a>, clauses: &Arc<[Clause]>, learner: L) -> Self {
        let checker = ClauseChecker::new(&spec.verifier.problem().variables, clauses);
        CheckedLearner { spec, learner, checker, is_proved: false }
    }
}

impl<L: ClauseLearner> Learner for CheckedLearner<'_, L> {
    fn name(&self) -> &'static str {
        self.learner.name()
    }

    fn propose_candidate(&mut self, budget: &mut WorkBudget) -> StepResult<Vec<Term>> {
        let bodies = match self.learner.propose_candidate(budget) {
            StepResult::Found(bodies) => bodies,
            other => return other,
        };
        let (conjuncts, clauses) = (split_conjuncts(&bodies), self.checker.clauses.clone());
        let (mut is_refuted, mut is_proved) = (false, true);
        for (index, clause) in clauses.iter().enumerate() {
            match self.checker.check_clause(index, &conjuncts, &conjuncts, budget) {
                Verdict::Valid(_) => {}
                Verdict::Refuted(point) if is_violated_at(clause, &bodies, &point) => {
                    self.learner.add_clause_counterexample(clause, &point);
                    is_refuted = true;
                }
                _ => is_proved = false,
            }
        }
        if is_refuted {
            budget.context().stats.counterexamples.fetch_add(1, Relaxed);
            return StepResult::Pending;
        }
        log::debug!("{}: {} lemmas, proved in process: {is_proved}", self.name(), conjuncts.len());
        self.is_proved = is_proved;
        StepResult::Found(match is_proved {
            true => {
                minimize_invariant(&mut self.checker, self.spec.functions.len(), conjuncts, budget)
            }
            false => bodies,
        })
    }

    fn has_proved_candidate(&self) -> bool {
        self.is_proved
    }

    fn add_counterexamples(&mut self, failures: Vec<Point>) {
        self.learner.add_counterexamples(failures);
    }

    fn block_candidate(&mut self) -> bool {
        self.learner.block_candidate()
    }
}

fn is_violated_at(clause: &Clause, bodies: &[Term], point: &Point) -> bool {
    let evaluates_to = |formula: &Term, truth: bool| {
        Evaluator { variables: point, bodies }.evaluate(formula, &[]) == Some(truth.into())
    };
    clause.body.iter().chain([&clause.guard]).all(|premise| evaluates_to(premise, true))
        && clause.head.iter().all(|head| evaluates_to(head, false))
}
