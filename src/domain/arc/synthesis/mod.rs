//! The default search for ARC programs, in the whole of Hodel's language.
//!
//! A [`Subproblem`] enumerates grids and patches by the rules of `grammars/arc-rules.txt`, on the
//! whole grid and on each object, and stacks them in layers. Further subproblems start from a
//! promising intermediate grid, work on a view of the grids, or aim at one tile of the output.
//! Solutions are ranked by
//! description length, and the search goes on for longer the longer the best one is.

mod conjunction;
mod features;
mod layers;
mod object_scope;
mod output_shape;
mod reductions;
mod regularities;
mod repair;
mod rules;
mod scope;
mod stamps;
mod subproblem;
mod tiling;
mod validation;

use std::sync::Arc;

use itertools::Itertools;

use self::reductions::{Embedding, Reduction, find_reductions};
use self::repair::ProposalRepair;
use self::rules::Type;
use self::scope::{TypedTerm, has_type};
use self::subproblem::Subproblem;
use self::validation::Validator;
use super::template::{Expression, build_input, simplify_program};
use crate::guide::UntypedTerm;
use crate::problem::Term;
use crate::runtime::{Work, WorkBudget, tuning};
use crate::search::{StepResult, Strategy, Task};
use crate::theory::Value;
use crate::theory::grid::Grid;

/// The highest cost of a stack of layers. Longer programs almost never generalize.
const MAX_COST: u32 = 120;
/// The extra cost for each regularity of the training pairs that a prediction lacks, and the most
/// such regularities that count.
const VIOLATION_COST: u32 = 4;
const MAX_VIOLATIONS: usize = 2;
/// The extra cost of a program that fails on a test input.
const UNDEFINED_TEST_COST: u32 = MAX_COST;
/// The most subproblems on views or on objects.
const MAX_REDUCTIONS: usize = 3;
/// The most subproblems.
const MAX_SUBPROBLEMS: usize = 7;
/// The level and cost of a subterm of a proposal as an operand.
const PROPOSED_SUBTERM_COST: u32 = 3;

/// A subproblem, and how its solutions become solutions of the task.
struct Branch {
    subproblem: Subproblem,
    embedding: Embedding,
    /// The work so far, scaled by `work_factor`, plus that of the first branch at the start.
    scaled_work: Work,
    work_factor: Work,
}

/// The default strategy for ARC.
pub(super) struct ProgramSearch {
    validator: Validator,
    repair: ProposalRepair,
    repair_work: Work,
    branches: Vec<Branch>,
    /// Searches `grammars/arc.sl`, which has programs that the rules lack.
    fallback: Option<Box<dyn Strategy<Term>>>,
    fallback_work: Work,
    next_continuation_work: Work,
    total_work: Work,
    /// The cheapest solution, its cost and the total work at which it is returned.
    best: Option<(Term, u32, Work)>,
}

impl ProgramSearch {
    pub fn new(
        task: &Arc<Task>,
        proposals: &[UntypedTerm],
        fallback: impl Strategy<Term> + 'static,
    ) -> ProgramSearch {
        ProgramSearch {
            validator: Validator::new(task),
            repair: ProposalRepair::new(proposals),
            repair_work: 0,
            branches: Vec::new(),
            fallback: Some(Box::new(fallback)),
            fallback_work: tuning::ARC_FALLBACK_START_WORK.get(),
            next_continuation_work: tuning::ARC_FIRST_CONTINUATION_WORK.get(),
            total_work: 0,
            best: None,
        }
    }

    /// Adds the branch of `reduction`, which gets a share of `1 / work_factor`.
    fn add_branch(&mut self, reduction: Reduction, work_factor: Work, budget: &mut WorkBudget) {
        let Reduction { inputs, targets, embedding } = reduction;
        log::debug!("grids: subproblem {} starts at cost {}", self.branches.len(), embedding.cost);
        self.branches.push(Branch {
            subproblem: Subproblem::new(inputs, targets, budget),
            embedding,
            scaled_work: self.branches.first().map_or(0, |first| first.scaled_work),
            work_factor,
        });
    }

    /// Adds branches on views of the grids, and from the most promising intermediate grid.
    fn add_later_branches(&mut self, budget: &mut WorkBudget) {
        let preserves_shape = self.branches[0].subproblem.preserves_shape;
        if preserves_shape
            && self.next_continuation_work == tuning::ARC_FIRST_CONTINUATION_WORK.get()
        {
            for reduction in
                find_reductions(&self.validator, budget).into_iter().take(MAX_REDUCTIONS)
            {
                self.add_branch(reduction, 2, budget);
            }
        }
        self.next_continuation_work *= 3;
        let Some(grid) = self.branches[0].subproblem.find_intermediate_grid() else { return };
        let embedding = Embedding::from_input(grid.expression.to_term(), grid.cost + 1);
        if self.branches.iter().all(|branch| branch.embedding.input != embedding.input)
            && let Some(inputs) = self.validator.evaluate_on_inputs(&embedding.input, budget)
        {
            let reduction = Reduction { inputs, targets: self.validator.list_targets(), embedding };
            self.add_branch(reduction, if preserves_shape { 3 } else { 1 }, budget);
        }
    }

    fn add_initial_branches(&mut self, budget: &mut WorkBudget) {
        let (inputs, targets) = (self.validator.inputs.clone(), self.validator.list_targets());
        let embedding = Embedding::from_input(build_input(), 0);
        self.add_branch(
            Reduction { inputs: inputs.clone(), targets: targets.clone(), embedding },
            1,
            budget,
        );
        if !self.branches[0].subproblem.preserves_shape {
            let input_shapes = self
                .validator
                .inputs
                .iter()
                .filter_map(Value::as_grid)
                .map(Grid::shape)
                .collect_vec();
            let (input_sized, others): (Vec<_>, Vec<_>) =
                tiling::find_tilings(&targets).into_iter().partition(|tiling| {
                    tiling
                        .tiles
                        .iter()
                        .zip(&input_shapes)
                        .all(|(tile, &shape)| tile.shape() == shape)
                });
            if let Some(tiling) = input_sized.into_iter().chain(others).next() {
                let mut embedding = Embedding::from_input(build_input(), tiling.cost);
                embedding.context = tiling.context;
                self.add_branch(Reduction { inputs, targets: tiling.tiles, embedding }, 1, budget);
            }
        }
        for subterm in self.repair.list_subterms() {
            let Some(values) = self.validator.evaluate_on_inputs(&subterm, budget) else {
                continue;
            };
            let kinds = [
                Type::Grid,
                Type::Patch,
                Type::Object,
                Type::Objects,
                Type::Color,
                Type::Int,
                Type::Offset,
            ];
            for kind in
                kinds.into_iter().filter(|&kind| values.iter().all(|value| has_type(value, kind)))
            {
                let term = TypedTerm::new(
                    kind,
                    Expression::Term(subterm.clone()),
                    values.clone().into(),
                    PROPOSED_SUBTERM_COST,
                );
                self.branches[0].subproblem.insert_term(term, budget);
            }
        }
    }

    /// Records `program` if it is a solution that costs less than the best one. Returns whether it
    /// was examined and found invalid or implausible. Only a program that is not `is_proposed` must
    /// keep the regularities of the training pairs.
    fn submit_program(
        &mut self,
        program: Term,
        cost: u32,
        is_proposed: bool,
        budget: &mut WorkBudget,
    ) -> bool {
        let is_cheaper = |cost| self.best.as_ref().is_none_or(|best| cost < best.1);
        if !is_cheaper(cost) {
            return false;
        }
        let program = if is_proposed { program } else { simplify_program(&program) };
        let Some(predictions) = self.validator.validate_program(&program, budget) else {
            log::debug!("grids: a program of cost {cost} and size {} is rejected", program.size());
            return true;
        };
        let violation_count =
            if is_proposed { 0 } else { self.validator.count_violations(&predictions) };
        let penalty = if predictions.contains(&None) {
            UNDEFINED_TEST_COST
        } else {
            VIOLATION_COST * violation_count.min(MAX_VIOLATIONS) as u32
        };
        let cost = cost + penalty;
        if is_cheaper(cost) {
            log::debug!(
                "grids: a solution of cost {cost}, {penalty} for its predictions, after {} work",
                self.total_work
            );
            let extra_work = (tuning::ARC_BASE_EXTRA_WORK.get() << (cost / 2).min(20))
                .min(tuning::ARC_MAX_EXTRA_WORK.get());
            let deadline = self
                .best
                .as_ref()
                .map_or(Work::MAX, |best| best.2)
                .min(self.total_work + extra_work);
            self.best = Some((program, cost, deadline));
        }
        penalty > 0
    }

    fn run_branch(&mut self, index: usize, budget: &mut WorkBudget) {
        let (branch, start_work) = (&mut self.branches[index], budget.work_done());
        let max_cost =
            self.best.as_ref().map_or(MAX_COST, |best| best.1.saturating_sub(1).min(MAX_COST));
        branch.subproblem.run_slice(max_cost.saturating_sub(branch.embedding.cost), budget);
        branch.scaled_work += (budget.work_done() - start_work) * branch.work_factor;
        for solution in std::mem::take(&mut branch.subproblem.solutions).into_iter().rev() {
            let embedding = &self.branches[index].embedding;
            let (program, cost) =
                (embedding.build_program(&solution.expression.to_term()), embedding.cost);
            if self.submit_program(program, cost + solution.cost, false, budget) {
                self.branches[index].subproblem.penalize_solution(&solution);
            }
        }
        if self.branches[0].scaled_work >= self.next_continuation_work
            && self.branches.len() < MAX_SUBPROBLEMS
        {
            self.add_later_branches(budget);
        }
    }

    /// Runs one slice of the part that is furthest behind its share; `None` if all are exhausted.
    fn run_slice(&mut self, budget: &mut WorkBudget) -> Option<()> {
        let start_work = budget.work_done();
        let open_branches = self
            .branches
            .iter()
            .enumerate()
            .filter(|(_, branch)| !branch.subproblem.is_exhausted());
        let (branch_work, branch_index) = open_branches
            .map(|(index, branch)| (branch.scaled_work, Some(index)))
            .min()
            .unwrap_or((Work::MAX, None));
        if !self.repair.is_exhausted()
            && (self.repair.is_urgent()
                || self.branches.is_empty() && self.repair_work == 0
                || self.repair_work <= branch_work && !self.branches.is_empty())
        {
            if let Some((program, cost)) = self.repair.run_slice(&self.validator, budget) {
                self.submit_program(program, cost, true, budget);
            }
            self.repair_work += 1 + (budget.work_done() - start_work) / 2;
        } else if self.branches.is_empty() {
            self.add_initial_branches(budget);
        } else if let Some(fallback) = &mut self.fallback
            && self.fallback_work <= branch_work
        {
            let result = fallback.run_step(budget);
            let program = if let StepResult::Found(program) = &result {
                Some(program.clone())
            } else {
                fallback.best_solution()
            };
            self.fallback_work +=
                tuning::ARC_FALLBACK_WORK_FACTOR.get() * (budget.work_done() - start_work + 1_000);
            self.fallback.take_if(|_| result != StepResult::Pending);
            if let Some(program) = program {
                let cost = 3 * program.size();
                self.submit_program(program, cost, false, budget);
            }
        } else {
            self.run_branch(branch_index?, budget);
        }
        Some(())
    }
}

impl Drop for ProgramSearch {
    /// Frees the terms of a long search on another thread, so that its solution is not delayed.
    fn drop(&mut self) {
        if self.total_work >= tuning::ARC_BACKGROUND_DROP_WORK.get() {
            let state = (std::mem::take(&mut self.branches), self.fallback.take());
            // If no thread can be started, the closure is dropped here.
            _ = std::thread::Builder::new().spawn(move || drop(state));
        }
    }
}

impl Strategy<Term> for ProgramSearch {
    fn name(&self) -> &'static str {
        "grids"
    }

    fn run_step(&mut self, budget: &mut WorkBudget) -> StepResult<Term> {
        let start_work = budget.work_done();
        let is_exhausted = self.run_slice(budget).is_none();
        self.total_work += budget.work_done() - start_work;
        match &self.best {
            Some((program, _, deadline)) if is_exhausted || self.total_work >= *deadline => {
                StepResult::Found(program.clone())
            }
            _ if is_exhausted => StepResult::Exhausted(
                "no program of the searched rules satisfies the examples".into(),
            ),
            _ => StepResult::Pending,
        }
    }

    fn best_solution(&self) -> Option<Term> {
        self.best.as_ref().map(|best| best.0.clone())
    }
}
