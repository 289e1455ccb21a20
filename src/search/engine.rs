//! The default search: enumeration, deduction and unification, in rounds of increasing work.
//!
//! It runs on a sample of the examples. If a candidate fails on other examples, some of them are
//! added to the sample and the search restarts.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::bank::{Bank, CostModel, EnumerationStatus};
use super::deduce::{Deducer, LookupDeducer};
use super::minimizer::SolutionMinimizer;
use super::unify::{PredicateSet, Unifier};
use super::{Enumerator, Goal, PartialSolution, StepResult, Strategy, Task};
use crate::problem::{Derivation, InputTable, Term};
use crate::runtime::{Work, WorkBudget, tuning};

const LARGE_BANK_BYTES: usize = 4 << 20;

/// The stopping rule: the total work after which a candidate is accepted. It is quadratic in the
/// candidate's size, because a large candidate is the more likely to have a smaller alternative.
#[derive(Clone, Copy, Debug)]
pub struct ImprovementBudget {
    /// The factor of the squared size.
    pub scale: Work,
    /// Larger candidates get the work of this size.
    pub max_size: u32,
    /// Subtracted from the work, so that small candidates are accepted at once.
    pub discount: Work,
}

impl ImprovementBudget {
    /// Accepts the first candidate.
    pub const NONE: ImprovementBudget = ImprovementBudget { scale: 0, max_size: 0, discount: 0 };

    /// Returns the total work after which a candidate of `size` nodes is accepted.
    pub fn compute_work(self, size: u32) -> Work {
        (Work::from(size.min(self.max_size)).pow(2) * self.scale).saturating_sub(self.discount)
    }
}

/// How an engine allocates its work.
#[derive(Clone, Copy, Debug)]
pub struct BudgetSchedule {
    /// The number of examples in the initial sample.
    pub initial_sample_size: usize,
    /// The enumeration quota of the first round. It is multiplied by 1.5 in each round.
    pub initial_quota: Work,
    /// The quota of deduction and of unification in a round, in percent of the enumeration quota.
    pub deduction_percent: Work,
    /// The maximum number of branches in a solution, given the work done on the sample and the
    /// sample size.
    pub max_leaves: fn(Work, usize) -> usize,
    /// The quota for minimizing a solution, given the work of finding it.
    pub minimization_budget: fn(Work) -> Work,
    /// When the search for a smaller candidate stops.
    pub improvement_budget: ImprovementBudget,
}

impl Default for BudgetSchedule {
    fn default() -> Self {
        BudgetSchedule {
            initial_sample_size: 8,
            initial_quota: 50_000,
            deduction_percent: 100,
            max_leaves: |work_done, row_count| {
                (1 + row_count / 4).max((work_done / 2_000_000) as usize)
            },
            minimization_budget: |work_done| 300_000 + work_done / 4,
            improvement_budget: ImprovementBudget::NONE,
        }
    }
}

/// What an engine enumerates and how it deduces.
#[derive(Clone)]
pub struct EngineConfig {
    /// The name shown in statistics.
    pub name: &'static str,
    /// The bank's cost model. Its grammar may differ from the task's, provided that its language is
    /// a subset.
    pub cost_model: CostModel,
    /// Creates the deducer for a new bank.
    pub create_deducer: fn(&Bank) -> Box<dyn Deducer>,
    /// The work allocation.
    pub schedule: BudgetSchedule,
}

impl EngineConfig {
    /// Enumeration by size with divide and conquer, and no deduction. It applies to any grammar and
    /// is complete.
    pub fn exhaustive(task: &Task) -> EngineConfig {
        let cost_model = CostModel::by_size(task.function.grammar.clone());
        EngineConfig {
            name: "enumeration",
            cost_model,
            create_deducer: |_| Box::new(LookupDeducer),
            schedule: BudgetSchedule::default(),
        }
    }

    /// Enumeration by weight alone, which can prove that no solution is within the function's
    /// `max_weight`.
    pub fn by_weight(task: &Task) -> EngineConfig {
        let (cost_model, schedule) = (
            CostModel::by_weight(task.function.grammar.clone()),
            BudgetSchedule { max_leaves: |_, _| 1, ..BudgetSchedule::default() },
        );
        EngineConfig {
            name: "lightest first",
            cost_model,
            schedule,
            ..EngineConfig::exhaustive(task)
        }
    }
}

type EnumeratorFactory = Box<dyn Fn(&Bank, &Goal) -> Box<dyn Enumerator> + Send>;

/// A [`Strategy`] configured by an [`EngineConfig`].
pub struct Engine {
    task: Arc<Task>,
    config: EngineConfig,
    enumerator_factory: Option<EnumeratorFactory>,
    /// The indices of the examples in use.
    sample: Vec<usize>,
    state: Option<SampleState>,
    /// The smallest term found that satisfies every example.
    solution: Option<Term>,
    /// The best branches for the last sample.
    branches: Vec<Derivation>,
    work_done: Work,
}

/// The search state for one sample.
struct SampleState {
    bank: Bank,
    goal: Goal,
    enumerator: Option<Box<dyn Enumerator>>,
    deducer: Box<dyn Deducer>,
    unifier: Option<Unifier>,
    predicates: PredicateSet,
    quota: Work,
    work_done: Work,
    /// The size of the smallest candidate that satisfies the sample, and the indices of some
    /// counterexamples to it.
    candidate: Option<(u32, Vec<usize>)>,
}

impl Engine {
    /// An engine for a task that has at least one example.
    pub fn new(task: Arc<Task>, config: EngineConfig) -> Engine {
        let example_count = task.examples.len();
        let row_count = if example_count <= config.schedule.initial_sample_size * 3 / 2 {
            example_count
        } else {
            config.schedule.initial_sample_size
        };
        Engine {
            sample: (0..row_count).map(|row| row * example_count / row_count).collect(),
            task,
            config,
            enumerator_factory: None,
            state: None,
            solution: None,
            branches: Vec::new(),
            work_done: 0,
        }
    }

    /// Populates each bank with an enumerator from `factory`, instead of in the order of the cost
    /// model.
    pub fn with_enumerator<G: Enumerator + 'static>(
        mut self,
        factory: impl Fn(&Bank, &Goal) -> G + Send + 'static,
    ) -> Engine {
        self.enumerator_factory = Some(Box::new(move |bank, goal| Box::new(factory(bank, goal))));
        self
    }

    fn create_state(&mut self, budget: &mut WorkBudget) -> SampleState {
        let Task { function, examples, constants, .. } = &*self.task;
        let sampled = || self.sample.iter().map(|&index| &examples[index]);
        let mut table =
            InputTable::new(&function.params, sampled().map(|example| &example.inputs[..]));
        let expected: Vec<_> = sampled()
            .map(|example| table.interner.encode(function.sort, &example.output))
            .collect();
        let mut bank = Bank::new(self.config.cost_model.clone(), table, constants);
        bank.set_target_outputs(expected.clone());
        let goal = Goal::exact(bank.grammar().start(), expected);
        let mut unifier = Unifier::new(&bank, &goal);
        if let Some(unifier) = &mut unifier {
            unifier.add_branches(&mut bank, std::mem::take(&mut self.branches), budget);
        }
        SampleState {
            enumerator: self.enumerator_factory.as_ref().map(|factory| factory(&bank, &goal)),
            deducer: (self.config.create_deducer)(&bank),
            unifier,
            predicates: PredicateSet::default(),
            quota: self.config.schedule.initial_quota
                * self.sample.len().div_ceil(self.config.schedule.initial_sample_size) as Work,
            work_done: 0,
            candidate: self.solution.as_ref().map(|solution| (solution.size(), Vec::new())),
            bank,
            goal,
        }
    }

    /// Runs one round on the sample. A derivation that it returns satisfies the sample and is
    /// smaller than the last candidate.
    fn run_round(
        &self,
        state: &mut SampleState,
        budget: &mut WorkBudget,
    ) -> StepResult<Derivation> {
        let SampleState {
            bank,
            goal,
            enumerator,
            deducer,
            unifier,
            predicates,
            quota,
            work_done,
            candidate,
        } = state;
        let max_size = candidate.as_ref().map_or(u32::MAX, |(size, _)| size - 1);
        let max_weight = self.task.function.max_weight.unwrap_or(u32::MAX);
        let max_size =
            if bank.grammar().has_weights() { max_size } else { max_size.min(max_weight) };
        let is_improvement = |bank: &mut Bank, found: &Derivation| {
            let is_within_limits = found.size() <= max_size && found.weight() <= max_weight;
            is_within_limits
                && bank
                    .evaluate_derivation(found)
                    .is_some_and(|outputs| goal.is_satisfied_by(&outputs))
        };
        let status = budget.run_with_limit(*quota, |budget| match enumerator {
            Some(enumerator) => enumerator.enumerate_terms(bank, &mut **deducer, goal, budget),
            None => bank.enumerate_terms(budget),
        });
        let banked = bank.lookup_goal(goal);
        let is_search_complete = match status {
            EnumerationStatus::Exhausted { complete } if banked.is_none() => complete,
            _ => {
                bank.is_lossless()
                    && bank.has_reached_weight(max_weight)
                    && banked.as_ref().is_none_or(|derivation| derivation.weight() > max_weight)
            }
        };
        if is_search_complete && Arc::ptr_eq(bank.grammar(), &self.task.function.grammar) {
            return StepResult::Infeasible("no term of the grammar satisfies the examples".into());
        }
        if self.work_done >= tuning::ENGINE_WEIGHT_LIMIT_WORK.get()
            && bank.has_passed_weight(max_weight)
        {
            self.task.weight_limit_signal.raise();
        }
        if let Some(found) = banked.filter(|found| is_improvement(bank, found)) {
            return StepResult::Found(found);
        }
        match status {
            _ if budget.context().stop.is_raised() => return StepResult::Pending,
            // Once enumeration is exhausted, further rounds only allow more deduction and more
            // branches.
            EnumerationStatus::Exhausted { .. } if *quota > tuning::ENGINE_MAX_QUOTA.get() => {
                return StepResult::Exhausted("enumeration exhausted without a solution".into());
            }
            EnumerationStatus::Exhausted { .. } => *work_done += *quota,
            _ => {}
        }
        let phase_quota = *quota * self.config.schedule.deduction_percent / 100;
        *quota = (*quota + *quota / 2).min(2 * tuning::ENGINE_MAX_QUOTA.get());
        let deduced = budget
            .run_with_limit(phase_quota, |budget| deducer.solve_goal(bank, goal, max_size, budget));
        if let Some(found) = deduced.filter(|found| is_improvement(bank, found)) {
            return StepResult::Found(found);
        }
        let max_leaves = (self.config.schedule.max_leaves)(*work_done, self.sample.len())
            .min(max_size as usize / 2);
        let tree = unifier.as_mut().and_then(|unifier| {
            let tree = budget.run_with_limit(phase_quota, |budget| {
                unifier.solve_goal(bank, predicates, &mut **deducer, max_leaves, budget)
            });
            for cover in unifier
                .covers()
                .find_max_coverage(&goal.care_set)
                .into_iter()
                .filter(|_| tree.is_none())
            {
                let fit = cover.rows.count() as f32 / bank.row_count() as f32;
                self.task.publish_partial_solution(PartialSolution {
                    term: bank.grammar().build_term(&cover.derivation),
                    accuracy: fit,
                });
            }
            tree
        });
        let nested = budget.run_with_limit(phase_quota, |budget| {
            deducer.solve_nested_conditionals(bank, predicates, goal, max_leaves, budget)
        });
        let found = [tree, nested]
            .into_iter()
            .flatten()
            .filter(|found| is_improvement(bank, found))
            .min_by_key(Derivation::size);
        found.map_or(StepResult::Pending, StepResult::Found)
    }

    /// The indices of the first `max_count` examples that `term` fails on.
    fn find_counterexamples(
        &self,
        term: &Term,
        max_count: usize,
        budget: &mut WorkBudget,
    ) -> Vec<usize> {
        let mut failures = Vec::new();
        for (index, example) in self.task.examples.iter().enumerate() {
            budget.charge_work(15 * term.depth() as usize);
            if !example.is_satisfied_by(term) {
                failures.push(index);
            }
            if failures.len() >= max_count || budget.context().stop.is_raised() {
                break;
            }
        }
        failures
    }

    /// Checks `found`, which satisfies the sample, against all the examples, and minimizes it if it
    /// passes.
    fn validate_candidate(
        &mut self,
        state: &mut SampleState,
        found: &Derivation,
        budget: &mut WorkBudget,
    ) {
        let SampleState { bank, goal, deducer, candidate, .. } = state;
        let term = bank.grammar().build_term(found);
        let failures = self.find_counterexamples(&term, self.sample.len().div_ceil(2), budget);
        let mut size = term.size();
        if failures.is_empty() {
            let minimized =
                budget.run_with_limit(
                    (self.config.schedule.minimization_budget)(self.work_done),
                    |budget| {
                        SolutionMinimizer { bank, deducer: &mut **deducer, budget }
                            .minimize_derivation(goal.nonterminal, found, &goal.care_set)
                    },
                );
            let smaller = (minimized.weight() < found.weight())
                .then(|| bank.grammar().build_term(&minimized));
            let solution = smaller
                .filter(|smaller| self.find_counterexamples(smaller, 1, budget).is_empty())
                .unwrap_or(term);
            size = solution.size();
            // A check interrupted by cancellation is inconclusive.
            if !budget.context().stop.is_raised() {
                self.solution = Some(solution);
            }
        }
        *candidate = Some((size, failures));
    }

    /// Returns the best solution once the improvement budget is exhausted or `is_final_round` is
    /// set. Otherwise adds the candidate's counterexamples to `self.sample`.
    fn accept_or_refine(
        &mut self,
        state: SampleState,
        is_final_round: bool,
        budget: &mut WorkBudget,
    ) -> StepResult<Term> {
        let is_budget_exhausted = |size: u32| {
            is_final_round
                || size <= state.bank.completed_cost() + 1
                || self.work_done >= self.config.schedule.improvement_budget.compute_work(size)
        };
        let result = match (&self.solution, &state.candidate) {
            (Some(solution), _) if is_budget_exhausted(solution.size()) => {
                StepResult::Found(solution.clone())
            }
            (_, Some((size, failures)))
                if !failures.is_empty() && is_budget_exhausted(size / 2) =>
            {
                budget.context().stats.counterexamples.fetch_add(1, Relaxed);
                if failures.iter().any(|failure| self.sample.contains(failure)) {
                    return StepResult::Exhausted("a candidate is undefined on an example".into());
                }
                self.sample.extend(failures);
                self.branches =
                    state.unifier.as_ref().map(Unifier::select_best_branches).unwrap_or_default();
                return StepResult::Pending;
            }
            _ => StepResult::Pending,
        };
        self.state = Some(state);
        result
    }
}

/// Frees a large bank on a background thread, since that takes longer than printing a solution and
/// could overrun the timeout.
impl Drop for Engine {
    fn drop(&mut self) {
        if let Some(large_state) =
            self.state.take().filter(|state| state.bank.memory_bytes() > LARGE_BANK_BYTES)
        {
            std::thread::Builder::new().spawn(move || drop(large_state)).ok();
        }
    }
}

impl Strategy<Term> for Engine {
    fn name(&self) -> &'static str {
        self.config.name
    }

    fn run_step(&mut self, budget: &mut WorkBudget) -> StepResult<Term> {
        let work_before = budget.work_done();
        self.state.take_if(|state| {
            state.enumerator.as_ref().is_some_and(|enumerator| enumerator.needs_restart())
        });
        let mut state = self.state.take().unwrap_or_else(|| self.create_state(budget));
        let result = self.run_round(&mut state, budget);
        state.work_done += budget.work_done() - work_before;
        self.work_done += budget.work_done() - work_before;
        match result {
            StepResult::Found(found) => self.validate_candidate(&mut state, &found, budget),
            StepResult::Pending => {}
            StepResult::Infeasible(reason) => return StepResult::Infeasible(reason),
            StepResult::Exhausted(reason) if state.candidate.is_none() => {
                return StepResult::Exhausted(reason);
            }
            StepResult::Exhausted(_) => return self.accept_or_refine(state, true, budget),
        }
        self.accept_or_refine(state, false, budget)
    }

    fn best_solution(&self) -> Option<Term> {
        self.solution.clone()
    }
}
