//! The default engine with guidance, restarted whenever better self-proposals are available.

use std::sync::{Arc, PoisonError};

use itertools::Itertools;

use super::{EXHAUSTION_REASON, Guidance};
use crate::guide::{GuidanceModel, Proposal, UntypedTerm, check_proposals};
use crate::problem::{Example, Function, RuleId, Term};
use crate::runtime::{Work, WorkBudget, tuning};
use crate::search::bank::{CostModel, PruningFilter};
use crate::search::guided::{LocalRepair, ProposalReplay};
use crate::search::repair::SemanticRepairer;
use crate::search::{
    BudgetSchedule, Engine, EngineConfig, ImprovementBudget, PartialSolution, StepResult, Strategy,
    Task, run_strategy,
};

/// The number of partial solutions used as self-proposals. The best are chosen, and ties go to the
/// most recent.
const MAX_SELF_PROPOSALS: usize = 24;
/// Each refresh solves `SUBSETS_PER_REFRESH` small example subsets, with a budget of at least
/// `GUIDED_STRATEGY_MIN_SUBSET_BUDGET` each, and scores the solutions on at most `MAX_SCORED_EXAMPLES` examples.
const SUBSETS_PER_REFRESH: usize = 4;
const MAX_SCORED_EXAMPLES: usize = 64;
/// A rule is preferred if its score, normalized to 0 for the worst and 1 for the best, is at least
/// this.
const PREFERRED_SCORE_THRESHOLD: f32 = 0.12;
/// The work charged for repair, mining and compilation, per distinct subterm of the proposals.
const WORK_PER_SUBTERM: usize = 3_000;

/// The number of proposals that are rewritten into the grammar before they are mined.
const MAX_LOWERED_PROPOSALS: usize = 8;

pub(super) struct GuidedStrategy {
    task: Arc<Task>,
    guidance: Guidance,
    /// Configures the unguided engine, whose deducer and schedule the guided one shares.
    build_main_config: fn(&Task) -> EngineConfig,
    engine: Option<Engine>,
    /// The number of partial solutions that had been published when `engine` started.
    seen_partial_count: usize,
    subset_count: usize,
    awaits_proposals: bool,
    work_done: Work,
    next_refresh: Work,
}

impl GuidedStrategy {
    pub fn new(
        task: Arc<Task>,
        guidance: Guidance,
        build_main_config: fn(&Task) -> EngineConfig,
    ) -> GuidedStrategy {
        GuidedStrategy {
            task,
            awaits_proposals: guidance.source.is_some(),
            guidance,
            build_main_config,
            engine: None,
            seen_partial_count: 0,
            subset_count: 0,
            work_done: 0,
            next_refresh: 0,
        }
    }

    fn update_self_proposals(&mut self) {
        let partials = self.task.lock_partial_solutions();
        self.seen_partial_count = partials.len();
        let best = partials
            .iter()
            .rev()
            .sorted_by(|a, b| b.accuracy.total_cmp(&a.accuracy))
            .take(MAX_SELF_PROPOSALS);
        let function = Some(self.task.function.name.clone());
        let mut partial_solutions =
            self.guidance.partial_solutions.lock().unwrap_or_else(PoisonError::into_inner);
        partial_solutions.retain(|proposal| proposal.function != function);
        let bodies = best.filter_map(|partial| UntypedTerm::from_term(&partial.term));
        partial_solutions.extend(bodies.map(|body| Proposal { function: function.clone(), body }));
    }

    /// Publishes solutions of small example subsets, since not every engine publishes partial
    /// solutions.
    fn solve_example_subsets(&mut self, budget: &mut WorkBudget) {
        let Task { function, examples, constants, .. } = &*self.task;
        for _ in 0..SUBSETS_PER_REFRESH.min(examples.len() - 1) {
            self.subset_count += 1;
            let count = (2 + self.subset_count % 2).min(examples.len() - 1);
            let subset = examples
                .iter()
                .cycle()
                .skip(3 * self.subset_count % examples.len())
                .take(count)
                .cloned()
                .collect();
            let subtask = Arc::new(Task::new(function.clone(), subset, constants));
            let config = (self.build_main_config)(&subtask);
            let schedule = BudgetSchedule {
                max_leaves: |_, _| 1,
                improvement_budget: ImprovementBudget::NONE,
                ..config.schedule
            };
            let mut engine = Engine::new(subtask, EngineConfig { schedule, ..config });
            let quota = tuning::GUIDED_STRATEGY_MIN_SUBSET_BUDGET.get().max(self.work_done / 20);
            if let Some(term) =
                budget.run_with_limit(quota, |budget| run_strategy(&mut engine, budget))
            {
                let is_satisfied = |example: &&Example| {
                    budget.charge_work(40 * term.size() as usize) && example.is_satisfied_by(&term)
                };
                let scored_examples = &examples[..examples.len().min(MAX_SCORED_EXAMPLES)];
                let fit = scored_examples.iter().filter(is_satisfied).count() as f32
                    / scored_examples.len() as f32;
                self.task.publish_partial_solution(PartialSolution { term, accuracy: fit });
            }
        }
    }

    /// Collects the proposals, with the first of them also rewritten into the grammar's operators.
    fn collect_bodies(&self, budget: &mut WorkBudget) -> Vec<UntypedTerm> {
        let mut bodies = self.guidance.select_latest_bodies(&self.task.function);
        let repairer = SemanticRepairer { task: &self.task, build_config: self.build_main_config };
        let typed = check_proposals(
            &self.task.function,
            &[],
            &bodies[..bodies.len().min(MAX_LOWERED_PROPOSALS)],
        );
        bodies.extend(typed.iter().filter_map(|proposal| {
            let lowered = budget
                .run_with_limit(tuning::GUIDED_STRATEGY_MIN_SUBSET_BUDGET.get(), |budget| {
                    repairer.lower_sketch(&proposal.body, budget)
                })?;
            UntypedTerm::from_term(&lowered).filter(|_| lowered != proposal.body)
        }));
        bodies
    }

    fn restart_engine(&mut self, budget: &mut WorkBudget) -> StepResult<Term> {
        self.next_refresh =
            tuning::GUIDED_STRATEGY_FIRST_REFRESH_WORK.get().max(self.work_done.saturating_mul(3));
        if self.guidance.self_proposals
            && (self.engine.is_some() || self.guidance.proposals.is_empty())
        {
            self.solve_example_subsets(budget);
            if self.engine.is_some()
                && self.task.lock_partial_solutions().len() == self.seen_partial_count
            {
                return StepResult::Pending;
            }
            self.update_self_proposals();
        }
        let config = (self.build_main_config)(&self.task);
        let function =
            Function { grammar: config.cost_model.grammar.clone(), ..self.task.function.clone() };
        let bodies = self.collect_bodies(budget);
        let guide = Arc::new(
            GuidanceModel::new(&function, &bodies, self.guidance.settings).with_adapted_weights(),
        );
        budget.charge_work(WORK_PER_SUBTERM * guide.sketches.ids().len());
        if guide.iter_usable_proposals().next().is_none() {
            return match self.awaits_proposals {
                true => StepResult::Pending,
                false => StepResult::Exhausted(EXHAUSTION_REASON.into()),
            };
        }
        // A self-proposal that satisfies the examples may be large and overfitted, so it must go
        // through the engine's minimizer.
        if self.engine.is_none()
            && !self.guidance.proposals.is_empty()
            && let StepResult::Found(solution) =
                ProposalReplay::new(self.task.clone(), guide.clone()).run_step(budget)
        {
            return StepResult::Found(solution);
        }
        let config = EngineConfig {
            name: "guided",
            cost_model: build_guided_cost_model(&config.cost_model, &guide),
            ..config
        };
        self.engine = Some(
            Engine::new(self.task.clone(), config)
                .with_enumerator(move |_, _| LocalRepair::new(guide.clone())),
        );
        StepResult::Pending
    }
}

impl Strategy<Term> for GuidedStrategy {
    fn name(&self) -> &'static str {
        self.engine.as_ref().map_or("proposals", Engine::name)
    }

    fn run_step(&mut self, budget: &mut WorkBudget) -> StepResult<Term> {
        let before = budget.work_done();
        if let Some(source) = self.guidance.source.as_ref().filter(|_| self.awaits_proposals) {
            let received = match self.engine {
                Some(_) => source.get_received(),
                None => source.poll_lazily(budget),
            };
            if received.is_some() {
                (self.awaits_proposals, self.engine) = (false, None);
            } else if self.engine.is_none() && self.work_done > 0 {
                return StepResult::Pending;
            }
        }
        let is_stale = self.guidance.self_proposals
            && self.work_done >= self.next_refresh
            && self.best_solution().is_none();
        let result = match &mut self.engine {
            Some(engine) if !is_stale => engine.run_step(budget),
            _ => self.restart_engine(budget),
        };
        self.work_done += budget.work_done() - before;
        result
    }

    fn best_solution(&self) -> Option<Term> {
        self.engine.as_ref()?.best_solution()
    }
}

/// Extends the cost model `unguided` to the grammar of `guide`. A fragment costs one more than its
/// root rule. A rule that is not preferred costs one more, and one with the worst score two more.
pub fn build_guided_cost_model(unguided: &CostModel, guide: &Arc<GuidanceModel>) -> CostModel {
    let roots: Vec<RuleId> = guide
        .grammar
        .rules()
        .map(|(id, _)| guide.sketches[guide.get_pattern(id)].rule().unwrap_or(id))
        .collect();
    let mut costs = vec![None; roots.len()];
    for (nonterminal_id, nonterminal) in guide.grammar.nonterminals() {
        let scores = guide.compute_bottom_up_scores(nonterminal_id);
        let (worst, best) = scores.iter().copied().minmax().into_option().unwrap_or_default();
        for (rule, score) in nonterminal.rules.iter().zip(scores) {
            let is_fragment = roots[rule.0] != *rule;
            let penalty_conditions = [
                is_fragment,
                score < worst + PREFERRED_SCORE_THRESHOLD * (best - worst),
                score == worst && worst < best,
            ];
            let penalty = penalty_conditions.into_iter().map(u32::from).sum();
            costs[rule.0] =
                unguided.costs[roots[rule.0].0].map(|cost| cost.saturating_add(penalty));
        }
    }
    let pruning_filter = unguided.pruning_filter.clone().map(|pruning_filter| -> PruningFilter {
        Arc::new(move |nonterminal_id, rule, outputs, interner| {
            pruning_filter(nonterminal_id, roots[rule.0], outputs, interner)
        })
    });
    CostModel { costs, pruning_filter, ..CostModel::by_size(guide.grammar.clone()) }
}
