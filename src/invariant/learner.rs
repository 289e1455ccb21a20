//! Learns invariants that are conjunctions of lemmas, from simulated states and from implications
//! between states, in stages of increasing expressiveness.

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;

use super::UNSAFE_MESSAGE;
use super::checked_learner::ClauseLearner;
use super::clauses::{Clause, Liveness, SafetyViolation, State, compute_liveness, evaluate_state};
use super::features::{Level, SystemSummary, Vocabulary, list_location_params};
use super::lemmas::CandidateLemmas;
use super::projection::{ClauseHints, collect_properties, list_params};
use super::selection::{Implication, LemmaSelector};
use super::simulation::Simulator;
use crate::cegis::driver::Learner;
use crate::cegis::spec::Spec;
use crate::problem::{Evaluator, Term};
use crate::rewrite::simplify::build_connective;
use crate::runtime::{WorkBudget, tuning};
use crate::search::StepResult;
use crate::theory::Op;
use crate::verify::Point;

/// A stage is suspended after this many rounds. Each time it resumes, it gets four times as many.
const STAGE_ROUNDS: u32 = 400;
/// A system with at most this many reachable states may get their list as its invariant.
const MAX_LISTED_STATES: usize = 64;

/// One attempt at an invariant.
#[derive(Clone, Copy, Debug)]
enum Stage {
    /// The single candidate `true`.
    Trivial,
    /// The single candidate that excludes only the states that violate a clause.
    Property,
    /// The single candidate that lists the simulated states.
    ReachableStates,
    /// Conjunctions of lemmas over the parameters that are live after a step.
    Lemmas(Level),
    /// The same over the parameters that are live initially, if there are more of those.
    InitialLemmas(Level),
}

const STAGES: &[Stage] = &[
    Stage::Trivial,
    Stage::Property,
    Stage::Lemmas(Level::Unguarded),
    Stage::Lemmas(Level::Locations),
    Stage::Lemmas(Level::Tests),
    Stage::ReachableStates,
    Stage::InitialLemmas(Level::Unguarded),
    Stage::Lemmas(Level::Extended),
    Stage::InitialLemmas(Level::Tests),
];

/// A stage of lemmas that has started, and the number of rounds before it is suspended.
struct RunningStage {
    selector: LemmaSelector,
    round_count: u32,
    round_limit: u32,
}

pub struct HoudiniLearner<'a> {
    spec: &'a Spec<'a>,
    clauses: Arc<[Clause]>,
    /// The proposed bodies of each predicate.
    proposals: Vec<Vec<Term>>,
    /// The parameters that are live initially, and after a step, and the hints over each.
    liveness: [Liveness; 2],
    hints: [Option<Vec<ClauseHints>>; 2],
    system: Option<SystemSummary>,
    simulator: Option<Simulator<'a>>,
    reachable: Vec<State>,
    implications: Vec<Implication<State>>,
    stages: std::slice::Iter<'static, Stage>,
    current: Option<RunningStage>,
    suspended: Vec<RunningStage>,
}

impl<'a> HoudiniLearner<'a> {
    pub fn new(spec: &'a Spec<'a>, clauses: &Arc<[Clause]>, proposals: Vec<Vec<Term>>) -> Self {
        let (hints, system, simulator, reachable, implications, current, suspended) =
            Default::default();
        HoudiniLearner {
            spec,
            clauses: clauses.clone(),
            proposals,
            liveness: compute_liveness(spec.functions, clauses),
            hints,
            system,
            simulator,
            reachable,
            implications,
            stages: STAGES.iter(),
            current,
            suspended,
        }
    }

    fn start_next_stage(&mut self, budget: &mut WorkBudget) -> StepResult<Vec<Term>> {
        let Some(&stage) = self.stages.next() else {
            if self.suspended.is_empty() {
                return StepResult::Exhausted(
                    "no conjunction of candidate lemmas is an invariant".into(),
                );
            }
            self.current = Some(self.suspended.remove(0));
            return StepResult::Pending;
        };
        log::debug!("invariant stage {stage:?}, with {} implications", self.implications.len());
        let predicates = 0..self.spec.functions.len();
        let has_locations = || {
            let mut functions = self.spec.functions.iter().zip(&self.liveness[1]);
            functions.any(|(function, is_live)| !list_location_params(function, is_live).is_empty())
        };
        let (level, liveness_index) = match stage {
            Stage::Trivial => {
                return StepResult::Found(predicates.map(|_| Term::literal(true)).collect());
            }
            Stage::Property => {
                let properties = predicates.map(|index| {
                    collect_properties(index, &self.clauses, &self.liveness[1][index])
                });
                return StepResult::Found(
                    properties.map(|parts| build_connective(Op::And, parts)).collect(),
                );
            }
            Stage::ReachableStates => {
                let bodies: Option<_> =
                    predicates.map(|index| self.list_reachable_states(index)).collect();
                return bodies.map_or(StepResult::Pending, StepResult::Found);
            }
            Stage::Lemmas(Level::Locations) if !has_locations() => return StepResult::Pending,
            Stage::InitialLemmas(_) if self.liveness[0] == self.liveness[1] => {
                return StepResult::Pending;
            }
            Stage::Lemmas(level) => (level, 1),
            Stage::InitialLemmas(level) => (level, 0),
        };
        if budget
            .run_with_limit(tuning::INVARIANT_SETUP_BUDGET.get(), |budget| {
                self.collect_reachable_states(level, budget)
            })
            .is_err()
        {
            return StepResult::Infeasible(UNSAFE_MESSAGE.into());
        }
        let selector = budget.run_with_limit(tuning::INVARIANT_SETUP_BUDGET.get(), |budget| {
            self.build_selector(level, liveness_index, budget)
        });
        // Each location needs lemmas of its own.
        let round_limit = STAGE_ROUNDS * if level == Level::Locations { 8 } else { 1 };
        self.current = Some(RunningStage { selector, round_count: 0, round_limit });
        StepResult::Pending
    }

    fn collect_reachable_states(
        &mut self,
        level: Level,
        budget: &mut WorkBudget,
    ) -> Result<(), SafetyViolation> {
        let simulator = self.simulator.get_or_insert_with(|| {
            Simulator::new(self.spec, &self.clauses, self.liveness.clone(), budget.context().seed)
        });
        let (trace_count, max_length) = match level {
            Level::Unguarded => (4, 8),
            Level::Locations => (12, 100),
            Level::Tests => (10, 24),
            Level::Extended => (16, 120),
        };
        // Every predicate should be visited.
        let max_length = max_length + 3 * (self.spec.functions.len() - 1);
        let mut seen: HashSet<State> = self.reachable.iter().cloned().collect();
        for _ in 0..trace_count {
            simulator.simulate_trace(None, max_length, budget, |state| {
                self.reachable.extend(seen.insert(state.clone()).then(|| state.clone()));
            })?;
        }
        Ok(())
    }

    /// Returns the disjunction of the simulated states of `predicate`; `None` if there are many.
    fn list_reachable_states(&self, predicate: usize) -> Option<Term> {
        let params = list_params(&self.spec.functions[predicate]);
        let describe_state = |(_, values): &State| {
            let build_equation = |index: usize| {
                let is_scalar = params[index].sort().arguments().is_empty();
                Term::try_op(Op::Eq, [params[index].clone(), Term::literal(values[index].clone())])
                    .filter(|_| is_scalar)
            };
            let live = self.liveness[1][predicate].iter().positions(|&is_live| is_live);
            Some(build_connective(Op::And, live.map(build_equation).collect::<Option<Vec<_>>>()?))
        };
        let states =
            self.reachable.iter().filter(|(other, _)| *other == predicate).map(describe_state);
        let states: Vec<Term> =
            states.unique().take(MAX_LISTED_STATES + 1).collect::<Option<_>>()?;
        (states.len() <= MAX_LISTED_STATES).then(|| build_connective(Op::Or, states))
    }

    fn build_selector(
        &mut self,
        level: Level,
        liveness_index: usize,
        budget: &mut WorkBudget,
    ) -> LemmaSelector {
        let (functions, liveness) = (self.spec.functions, &self.liveness[liveness_index]);
        let hints = self.hints[liveness_index].get_or_insert_with(|| {
            (0..functions.len())
                .map(|index| ClauseHints::new(index, &self.clauses, liveness))
                .collect()
        });
        let system = &*self.system.get_or_insert_with(|| SystemSummary::new(&self.clauses));
        let build_candidates = |index: usize| {
            let sources = (&hints[index], system);
            let vocabulary = Vocabulary::new(
                &functions[index],
                &liveness[index],
                sources,
                &self.proposals[index],
                level,
            );
            budget.charge_work(2000 * (vocabulary.hints.len() + vocabulary.guards.len()));
            CandidateLemmas::new(vocabulary, level != Level::Unguarded)
        };
        let mut selector = LemmaSelector::new((0..functions.len()).map(build_candidates).collect());
        self.reachable.iter().for_each(|state| _ = selector.add_state(state, budget));
        if level == Level::Extended {
            selector.candidates.iter_mut().for_each(CandidateLemmas::add_observed_thresholds);
        }
        selector
    }
}

impl Learner for HoudiniLearner<'_> {
    fn name(&self) -> &'static str {
        "conjunctions of facts"
    }

    fn propose_candidate(&mut self, budget: &mut WorkBudget) -> StepResult<Vec<Term>> {
        if let Some(stage) = self.current.take_if(|stage| stage.round_count == stage.round_limit) {
            self.suspended
                .push(RunningStage { round_limit: stage.round_limit.saturating_mul(4), ..stage });
        }
        let (Some(stage), Some(simulator)) = (&mut self.current, &mut self.simulator) else {
            return self.start_next_stage(budget);
        };
        stage.round_count += 1;
        let bodies = stage.selector.select_lemmas(&self.implications, simulator, budget);
        self.current.take_if(|_| bodies.is_none());
        bodies.map_or(StepResult::Pending, StepResult::Found)
    }

    fn add_counterexamples(&mut self, failures: Vec<Point>) {
        for point in failures.iter().take(tuning::INVARIANT_MAX_POINTS_PER_ROUND.get()) {
            self.clauses
                .clone()
                .iter()
                .for_each(|clause| self.add_clause_counterexample(clause, point));
        }
    }

    fn block_candidate(&mut self) -> bool {
        self.current.take_if(|stage| !stage.selector.block_largest_lemma());
        true
    }
}

impl ClauseLearner for HoudiniLearner<'_> {
    fn add_clause_counterexample(&mut self, clause: &Clause, point: &Point) {
        let instantiate = || {
            Evaluator { variables: point, bodies: &[] }
                .evaluate(&clause.guard, &[])?
                .as_bool()?
                .then_some(())?;
            let body = clause
                .body
                .iter()
                .map(|call| evaluate_state(call, point))
                .collect::<Option<_>>()?;
            let head = if let Some(call) = &clause.head {
                Some(evaluate_state(call, point)?)
            } else {
                None
            };
            Some(Implication { body, head })
        };
        self.implications.extend(instantiate());
    }
}
