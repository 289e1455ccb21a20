//! Tests the proposals in the full theory, reconstructs those that no point refutes, and edits the
//! others.

use std::collections::VecDeque;

use foldhash::HashSet;
use itertools::Itertools;

use super::driver::Learner;
use super::spec::{Spec, collect_calls, get_callee};
use crate::guide::{
    EditSearch, Finding, GuidanceModel, LossFunction, MAX_ROWS, Settings, UntypedTerm,
    check_proposals,
};
use crate::problem::{Evaluator, Function, Term};
use crate::runtime::{Work, WorkBudget, tuning};
use crate::search::StepResult;
use crate::search::config::{Guidance, select_main_config};
use crate::search::repair::{ValueSynthesizer, derive_body};
use crate::theory::Value;
use crate::verify::Point;

/// The maximum number of combinations of one proposal per function.
const MAX_COMBINATIONS: usize = 1_024;
/// The number of steps of the edit search.
const MAX_EDIT_STEPS: u32 = 100;
/// Failing points beyond this many do not add to the loss.
const MAX_LOSS: u32 = 512;
/// The number of failing points that faults are localized on.
const MAX_TEST_POINTS: usize = 8;

/// Proposes the reconstructions of proposals.
pub struct ProposalLearner<'a> {
    spec: &'a Spec<'a>,
    guidance: &'a Guidance,
    is_loaded: bool,
    /// Whether each proposal is tested once, with no edit and no retry.
    is_first_pass: bool,
    awaits_proposals: bool,
    /// The untested tuples of bodies, each with its reconstruction quota.
    queue: VecDeque<(Vec<Term>, Work)>,
    /// The tuple whose reconstruction was proposed last.
    last: Option<(Vec<Term>, Work)>,
    proposed: HashSet<Vec<Term>>,
    edits: EditSearch,
    edit_step_count: u32,
}

impl<'a> ProposalLearner<'a> {
    /// Creates the learner; `None` if `guidance` has no proposals and no source of any.
    pub fn new(spec: &'a Spec<'a>, guidance: &'a Guidance) -> Option<ProposalLearner<'a>> {
        let awaits_proposals = guidance.source.is_some();
        (awaits_proposals || !guidance.proposals.is_empty()).then(|| ProposalLearner {
            spec,
            guidance,
            is_loaded: false,
            is_first_pass: false,
            awaits_proposals,
            queue: VecDeque::new(),
            last: None,
            proposed: HashSet::default(),
            edits: EditSearch::default(),
            edit_step_count: 0,
        })
    }

    /// Restricts the learner to one test of each proposal that is already available.
    pub fn into_first_pass(self) -> ProposalLearner<'a> {
        ProposalLearner {
            is_first_pass: true,
            awaits_proposals: false,
            edit_step_count: MAX_EDIT_STEPS,
            ..self
        }
    }

    /// Queues the tuples of bodies that were proposed together, then the other combinations. A
    /// function without a proposal gets its smallest body.
    fn load_proposals(&mut self) {
        let (functions, macros) = (self.spec.functions, &self.spec.verifier.problem().macros);
        let check_bodies = |function: &Function, bodies: &[UntypedTerm]| {
            let typed = check_proposals(function, macros, bodies).into_iter();
            typed
                .filter(|proposal| proposal.is_complete)
                .map(|proposal| proposal.body)
                .collect_vec()
        };
        let untyped =
            functions.iter().map(|function| self.guidance.select_bodies(function)).collect_vec();
        let aligned_count = untyped.iter().map(Vec::len).min().filter(|_| functions.len() > 1);
        let aligned = (0..aligned_count.unwrap_or(0).min(MAX_COMBINATIONS)).filter_map(|index| {
            let pairs = functions.iter().zip(&untyped);
            pairs
                .map(|(function, bodies)| {
                    check_bodies(function, &bodies[index..=index]).into_iter().next()
                })
                .collect()
        });
        let mut typed = functions
            .iter()
            .zip(&untyped)
            .map(|(function, bodies)| {
                // Syntactic repair also drops extra operands, which type checking rejects.
                let model = GuidanceModel::new(
                    function,
                    bodies,
                    Settings { fragments: false, ..Settings::default() },
                );
                let repaired = model
                    .iter_complete_derivations()
                    .map(|derivation| function.grammar.build_term(&derivation));
                check_bodies(function, bodies).into_iter().chain(repaired).unique().collect_vec()
            })
            .collect_vec();
        if typed.iter().all(Vec::is_empty) {
            return;
        }
        for (bodies, function) in
            typed.iter_mut().zip(functions).filter(|(bodies, _)| bodies.is_empty())
        {
            bodies.extend(function.grammar.find_smallest_term());
        }
        let combinations = typed.into_iter().multi_cartesian_product().take(MAX_COMBINATIONS);
        self.queue.extend(
            aligned
                .chain(combinations)
                .unique()
                .map(|bodies| (bodies, tuning::CEGIS_PROPOSALS_INITIAL_QUOTA.get())),
        );
    }

    /// Derives `bodies` from the grammars. Subterms are synthesized from their values on the
    /// counterexamples and on sample points.
    fn reconstruct_bodies(
        &self,
        bodies: &[Term],
        quota: Work,
        budget: &mut WorkBudget,
    ) -> Option<Vec<Term>> {
        let mut points =
            self.spec.lock_counterexamples().iter().rev().take(MAX_ROWS / 2).cloned().collect_vec();
        let samples = self.spec.verifier.lock_points();
        let stride = samples.len().div_ceil(MAX_ROWS / 2).max(1) | 1;
        points.extend((0..samples.len()).step_by(stride).map(|row| samples.get_point(row)));
        drop(samples);
        let reconstruct = |(index, (function, body)): (usize, (&Function, &Term))| {
            let rows = collect_arguments(self.spec, bodies, index, &points);
            let synthesizer = ValueSynthesizer {
                function,
                rows: &rows,
                build_config: select_main_config,
                quota: quota / 8,
            };
            let derived = budget.run_with_limit(quota, |budget| {
                derive_body(body, &rows, rows.len(), synthesizer, budget)
            });
            let record = |finding| self.guidance.record_finding(function, finding);
            record(Finding::Program { origin: "proposal", body: body.clone() });
            let (body, steps) = derived.or_else(|| {
                record(Finding::NotReconstructed);
                None
            })?;
            steps.into_iter().map(Finding::Rewrite).for_each(record);
            Some(body)
        };
        self.spec.functions.iter().zip(bodies).enumerate().map(reconstruct).collect()
    }

    fn test_proposal(
        &mut self,
        bodies: Vec<Term>,
        quota: Work,
        budget: &mut WorkBudget,
    ) -> StepResult<Vec<Term>> {
        let loss = PointLoss(self.spec).compute_loss(&bodies, u32::MAX, budget);
        if loss > 0 {
            log::debug!("proposals: one fails on {loss} points");
            self.edits.add_program(bodies, loss);
            return StepResult::Pending;
        }
        match self.reconstruct_bodies(&bodies, quota, budget) {
            Some(derived) if self.proposed.insert(derived.clone()) => {
                self.last = Some((bodies, quota));
                return StepResult::Found(derived);
            }
            None if quota < tuning::CEGIS_PROPOSALS_MAX_QUOTA.get() && !self.is_first_pass => {
                self.queue.push_back((bodies, 4 * quota))
            }
            _ => log::debug!("proposals: one is not reconstructed in the grammar"),
        }
        StepResult::Pending
    }
}

impl Learner for ProposalLearner<'_> {
    fn name(&self) -> &'static str {
        "proposals"
    }

    fn propose_candidate(&mut self, budget: &mut WorkBudget) -> StepResult<Vec<Term>> {
        if !std::mem::replace(&mut self.is_loaded, true) {
            self.load_proposals();
        }
        if let Some((bodies, quota)) = self.queue.pop_front() {
            return self.test_proposal(bodies, quota, budget);
        }
        if !self.edits.is_exhausted() && self.edit_step_count < MAX_EDIT_STEPS {
            self.edit_step_count += 1;
            let edited =
                budget.run_with_limit(tuning::CEGIS_PROPOSALS_EDIT_QUOTA.get(), |budget| {
                    self.edits.find_repair(self.spec.functions, &mut PointLoss(self.spec), budget)
                });
            self.queue.extend(
                edited.map(|edited| (edited.bodies, tuning::CEGIS_PROPOSALS_INITIAL_QUOTA.get())),
            );
        } else if let Some(source) = self.guidance.source.as_ref().filter(|_| self.awaits_proposals)
        {
            if source.poll_lazily(budget).is_some() {
                (self.awaits_proposals, self.is_loaded, self.edit_step_count) = (false, false, 0);
            }
        } else {
            return StepResult::Exhausted("no proposal satisfies the constraints".into());
        }
        StepResult::Pending
    }

    /// The fault may be in the proposal or in its reconstruction, so the proposal is tested again.
    fn add_counterexamples(&mut self, _failures: Vec<Point>) {
        self.last.take().into_iter().for_each(|last| self.queue.push_front(last));
    }

    fn block_candidate(&mut self) -> bool {
        true
    }
}

/// The number of the verifier's points that refute a program.
struct PointLoss<'a>(&'a Spec<'a>);

impl LossFunction for PointLoss<'_> {
    fn compute_loss(&mut self, bodies: &[Term], max_loss: u32, budget: &mut WorkBudget) -> u32 {
        let failures = self.0.find_counterexamples(bodies, max_loss.min(MAX_LOSS) as usize + 1);
        budget.charge_work(self.0.estimate_test_work(bodies) + 200 * failures.len());
        failures.len() as u32
    }

    fn list_tests(&mut self, bodies: &[Term], function: usize) -> Vec<(Vec<Value>, bool)> {
        let failures = self.0.find_counterexamples(bodies, MAX_TEST_POINTS);
        collect_arguments(self.0, bodies, function, &failures)
            .into_iter()
            .map(|row| (row, true))
            .collect()
    }
}

/// Collects the distinct arguments that the function at index `function` is called with at `points`.
fn collect_arguments(
    spec: &Spec<'_>,
    bodies: &[Term],
    function: usize,
    points: &[Point],
) -> Vec<Vec<Value>> {
    let mut calls = collect_calls(&spec.to_formula());
    calls.retain(|call| get_callee(call) == Some(function));
    let rows = points.iter().cartesian_product(&calls).filter_map(|(point, call)| {
        let evaluator = Evaluator { variables: point, bodies };
        call.operands()
            .iter()
            .map(|argument| evaluator.evaluate(argument, &[]))
            .collect::<Option<Vec<_>>>()
    });
    rows.unique().take(MAX_ROWS).collect()
}
