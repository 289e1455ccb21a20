//! Synthesis of inductive invariants, which solve Horn clauses, and of ranking functions.

mod acceleration;
mod checked_learner;
mod checker;
mod clauses;
mod features;
mod learner;
mod lemmas;
mod locations;
mod minimization;
mod modular_equations;
mod paths;
mod projection;
mod quantified;
mod ranking;
mod selection;
mod simulation;
mod spacer;
mod strengthening;
#[cfg(test)]
mod tests;
mod unrolling;

use std::sync::Arc;

use self::checked_learner::CheckedLearner;
use self::learner::HoudiniLearner;
use self::quantified::QuantifiedLearner;
use self::ranking::RankingLearner;
use self::simulation::DeepSimulation;
use self::spacer::Spacer;
use self::unrolling::BoundedModelChecker;
use crate::cegis::driver::CegisLoop;
use crate::cegis::spec::Spec;
use crate::guide::check_proposals;
use crate::problem::{Function, Term};
use crate::rewrite::simplify::{build_connective, collect_atoms, simplify_term};
use crate::runtime::{Work, WorkBudget, tuning};
use crate::search::config::Guidance;
use crate::search::portfolio::PortfolioEntry;
use crate::search::{StepResult, Strategy};
use crate::theory::Op;

/// The number of proposals for one predicate that seed its lemmas.
const MAX_PROPOSALS: usize = 32;
/// The reason for infeasibility when an execution of the clauses reaches one with no head.
const UNSAFE_MESSAGE: &str = "a state that violates the constraints is reachable";

/// The strategies of this module that apply to a problem.
#[derive(Default)]
pub struct Strategies<'a> {
    /// The portfolio entries; none if no strategy applies.
    pub entries: Vec<PortfolioEntry<'a, Vec<Term>>>,
    /// Whether the constraints are Horn clauses.
    pub is_horn: bool,
    /// The start delay for enumeration beside `entries`.
    pub enumeration_delay: Work,
}

/// Creates the strategies that apply to `spec`.
pub fn create_strategies<'a>(spec: &'a Spec<'a>, guidance: &Guidance) -> Strategies<'a> {
    let Some(clauses) = clauses::extract_horn_clauses(spec).map(Arc::<[_]>::from) else {
        let ranking = RankingLearner::new(spec).map(|learner| {
            PortfolioEntry::new(
                LongFirstStep { strategy: CegisLoop::new(spec, learner), has_started: false },
                24,
            )
        });
        return Strategies { entries: ranking.into_iter().collect(), ..Strategies::default() };
    };
    let seeds: Vec<_> =
        spec.functions.iter().map(|function| collect_proposals(spec, function, guidance)).collect();
    let has_words =
        spec.verifier.problem().variables.iter().any(|variable| variable.sort.width().is_some());
    let quantified = QuantifiedLearner::new(spec, &clauses, &seeds);
    let houdini = CheckedLearner::new(spec, &clauses, HoudiniLearner::new(spec, &clauses, seeds));
    let spacer = CheckedLearner::new(spec, &clauses, Spacer::new(spec, clauses.clone()));
    let houdini = LongFirstStep { strategy: CegisLoop::new(spec, houdini), has_started: false };
    // Spacer's step only waits for z3, so its high weight leaves z3 a core.
    let mut entries = vec![
        PortfolioEntry::new(houdini, 32),
        PortfolioEntry::new(CegisLoop::new(spec, spacer), 64).with_start_delay(if has_words {
            tuning::INVARIANT_WORD_SPACER_DELAY.get()
        } else {
            1
        }),
        PortfolioEntry::new(BoundedModelChecker::new(spec, &clauses), 3).with_start_delay(1),
        PortfolioEntry::new(DeepSimulation::new(spec, &clauses), 3).with_start_delay(1),
    ];
    entries
        .extend(quantified.map(|learner| PortfolioEntry::new(CegisLoop::new(spec, learner), 64)));
    Strategies {
        entries,
        is_horn: true,
        enumeration_delay: tuning::INVARIANT_ENUMERATION_DELAY.get(),
    }
}

/// Returns the most frequent proposals for `function` in normal form. One with holes is replaced by
/// the conjunction of its atoms that have none.
fn collect_proposals(spec: &Spec<'_>, function: &Function, guidance: &Guidance) -> Vec<Term> {
    let bodies = guidance.select_bodies(function);
    if bodies.is_empty() {
        return Vec::new();
    }
    let proposals = check_proposals(function, &spec.verifier.problem().macros, &bodies);
    let normalized = proposals.iter().take(MAX_PROPOSALS).filter_map(|proposal| {
        let body = simplify_term(&proposal.body.expand_macros()?);
        let has_no_hole =
            |atom: &Term| atom.collect_subterms().iter().all(|subterm| subterm.as_hole().is_none());
        Some(if proposal.is_complete {
            body
        } else {
            build_connective(Op::And, collect_atoms(&body).filter(has_no_hole))
        })
    });
    normalized.collect()
}

/// Extends the first step of `strategy` to `INVARIANT_INITIAL_WORK`.
struct LongFirstStep<S> {
    strategy: S,
    has_started: bool,
}

impl<S: Strategy<Vec<Term>>> Strategy<Vec<Term>> for LongFirstStep<S> {
    fn name(&self) -> &'static str {
        self.strategy.name()
    }

    fn run_step(&mut self, budget: &mut WorkBudget) -> StepResult<Vec<Term>> {
        let is_first = !std::mem::replace(&mut self.has_started, true);
        loop {
            match self.strategy.run_step(budget) {
                StepResult::Pending
                    if is_first
                        && budget.work_done() < tuning::INVARIANT_INITIAL_WORK.get()
                        && budget.charge_work(1000) => {}
                result => return result,
            }
        }
    }
}
