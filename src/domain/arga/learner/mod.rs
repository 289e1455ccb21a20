//! Divide and conquer over objects, for ARGA's rules.
//!
//! A program is extended one rule at a time. Each transform is applied to each object separately, a
//! filter is learned that selects the objects that it improves, and the rules with the best
//! estimated gain are executed. Programs of all abstractions share one priority queue, ordered by
//! remaining error and length.

mod components;
mod gains;
mod propose;
mod segmentation;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use components::{RuleComponents, apply_primitive};
use itertools::Itertools;
use propose::RuleProposer;
use segmentation::Segmentation;

use super::language::{self, FilterExpr, Rule, Scene};
use crate::problem::Term;
use crate::runtime::{Work, WorkBudget};
use crate::search::{ImprovementBudget, StepResult, Strategy, Task};
use crate::theory::grid::Grid;
use crate::theory::short_hash;

/// The stopping rule, by the weight of the best program.
const IMPROVEMENT_BUDGET: ImprovementBudget =
    ImprovementBudget { scale: 300_000, max_size: 80, discount: 0 };

/// How many of a program's extensions are queued.
const BRANCHING_FACTOR: usize = 6;
/// The weight of a rule with no filter and the simplest transform.
const MIN_RULE_WEIGHT: u32 = 5;
const MAX_RULES: usize = 24;
/// An abstraction that finds more objects than this is not tried.
const MAX_OBJECTS: usize = 3_000;

/// A program under one abstraction. Each of its terms is one rule or several.
#[derive(Clone)]
struct CandidateProgram {
    segmentation_index: usize,
    rules: Vec<Term>,
    error: i32,
}

/// A [`Strategy`] that learns ARGA rules.
pub struct RuleLearner {
    task: Arc<Task>,
    /// Programs and parts of programs that have been proposed.
    hints: Vec<Term>,
    search: Option<RuleSearch>,
}

struct RuleSearch {
    components: RuleComponents,
    outputs: Vec<Grid>,
    segmentations: Vec<Segmentation>,
    /// The error of the empty program under each segmentation.
    initial_errors: Vec<i32>,
    candidates: Vec<CandidateProgram>,
    /// Pairs of a priority and an index into `candidates`.
    queue: BinaryHeap<Reverse<(u32, usize)>>,
    /// The minimum weight of a candidate for each segmentation index and hash of its scenes.
    seen: foldhash::HashMap<(usize, u32), u32>,
    /// The weight and term of the minimum-weight program that satisfies the examples.
    solution: Option<(u32, Term)>,
    work_done: Work,
}

impl RuleLearner {
    /// A learner for `task`, which also builds on `hints`: rules, sequences of rules and tests.
    pub fn new(task: Arc<Task>, hints: Vec<Term>) -> RuleLearner {
        RuleLearner { task, hints, search: None }
    }

    fn initialize_search(&self, budget: &mut WorkBudget) -> Option<RuleSearch> {
        let collect_grids = |get_grid: fn(&crate::problem::Example) -> Option<&Grid>| {
            self.task
                .examples
                .iter()
                .map(|example| get_grid(example).cloned())
                .collect::<Option<Vec<_>>>()
        };
        let (inputs, outputs) = (
            collect_grids(|example| example.inputs.first()?.as_grid())?,
            collect_grids(|example| example.output.as_grid())?,
        );
        inputs.iter().map(Grid::shape).eq(outputs.iter().map(Grid::shape)).then_some(())?;
        let mut components = RuleComponents::new(&self.task.function.grammar)?;
        components
            .predicates
            .extend(components::decode_terms(self.hints.iter().cloned(), FilterExpr::parse_node));
        let pairs = self.task.examples[0].inputs.get(1)?;
        let build_segmentation = |named: &(Term, _)| {
            Some(Segmentation::new(named, &inputs, language::build_library(named.1, pairs)?))
        };
        let segmentations: Vec<Segmentation> = components
            .abstractions
            .iter()
            .filter_map(build_segmentation)
            .filter(|segmentation| segmentation.objects.len() <= MAX_OBJECTS)
            .collect();
        budget.charge_work(3_000_000);
        let (initial_errors, candidates, queue, seen) = Default::default();
        let mut search = RuleSearch {
            components,
            outputs,
            segmentations,
            initial_errors,
            candidates,
            queue,
            seen,
            solution: None,
            work_done: 0,
        };
        for segmentation_index in 0..search.segmentations.len() {
            let empty = CandidateProgram { segmentation_index, rules: Vec::new(), error: 0 };
            let scenes = search.execute_program(&empty, budget)?;
            search.initial_errors.push(search.compute_error(&scenes).max(1));
            search.queue.push(Reverse((0, search.candidates.len())));
            search
                .candidates
                .push(CandidateProgram { error: search.compute_error(&scenes), ..empty });
        }
        Some(search)
    }
}

impl RuleSearch {
    fn compute_weight(&self, candidate: &CandidateProgram) -> u32 {
        candidate
            .rules
            .iter()
            .map(|rule| self.segmentations[candidate.segmentation_index].compute_weight(rule) + 1)
            .sum()
    }

    fn is_below_best_weight(&self, weight: u32) -> bool {
        self.solution.as_ref().is_none_or(|(min_weight, _)| weight < *min_weight)
    }

    fn compute_error(&self, scenes: &[Scene]) -> i32 {
        scenes
            .iter()
            .zip(&self.outputs)
            .map(|(scene, output)| gains::compute_scene_error(scene, output))
            .sum()
    }

    fn execute_program(
        &self,
        candidate: &CandidateProgram,
        budget: &mut WorkBudget,
    ) -> Option<Vec<Scene>> {
        let initial_scenes =
            self.segmentations[candidate.segmentation_index].grids.iter().map(Scene::new).collect();
        candidate.rules.iter().try_fold(initial_scenes, |scenes, rules| {
            self.apply_rules(candidate.segmentation_index, scenes, rules, budget)
        })
    }

    fn apply_rules(
        &self,
        segmentation_index: usize,
        mut scenes: Vec<Scene>,
        rules: &Term,
        budget: &mut WorkBudget,
    ) -> Option<Vec<Scene>> {
        let segmentation = &self.segmentations[segmentation_index];
        for rule in Rule::parse_sequence(&rules.evaluate(&[])?)? {
            for (scene, segmented_grid) in scenes.iter_mut().zip(&segmentation.grids) {
                let pairs = if rule.filter.references_object(1) {
                    segmented_grid.objects.len().pow(2)
                } else {
                    0
                };
                budget.charge_work(
                    2_000
                        + 200 * segmented_grid.objects.len()
                        + 15 * pairs
                        + 5 * scene.background_grid.colors().len(),
                );
                (!budget.context().stop.is_raised()).then_some(())?;
                scene.apply_rule(&rule, segmented_grid, &segmentation.library)?;
            }
        }
        Some(scenes)
    }

    /// Queues the best extensions of `candidate` by a proposed rule or one of `hints`. Returns the
    /// extensions with zero error.
    fn expand_candidate(
        &mut self,
        candidate: &CandidateProgram,
        hints: &[Term],
        budget: &mut WorkBudget,
    ) -> Option<Vec<CandidateProgram>> {
        if !self.segmentations[candidate.segmentation_index].is_evaluated() {
            self.segmentations[candidate.segmentation_index]
                .evaluate_predicates(&self.components.predicates, budget);
        }
        let scenes = self.execute_program(candidate, budget)?;
        let mut rules = RuleProposer::new(
            &self.segmentations[candidate.segmentation_index],
            &scenes,
            &self.outputs,
        )
        .propose_rules(&self.components.transforms, budget);
        // Repeating a rule that moves objects may reduce the error further, once other objects no
        // longer block them.
        rules.extend(candidate.rules.last().into_iter().chain(hints).cloned());
        rules.truncate(budget.reserve_programs(rules.len()));
        let mut extended = Vec::new();
        for rule in rules {
            let Some(after) =
                self.apply_rules(candidate.segmentation_index, scenes.clone(), &rule, budget)
            else {
                continue;
            };
            let next = CandidateProgram {
                segmentation_index: candidate.segmentation_index,
                rules: candidate.rules.iter().cloned().chain([rule]).collect(),
                error: self.compute_error(&after),
            };
            let key = (
                candidate.segmentation_index,
                short_hash(&after.iter().map(Scene::render_grid).collect_vec()),
            );
            if next.error < candidate.error
                && self.seen.get(&key).is_none_or(|&size| self.compute_weight(&next) < size)
            {
                self.seen.insert(key, self.compute_weight(&next));
                extended.push(next);
            }
        }
        let (finished, mut unfinished): (Vec<CandidateProgram>, Vec<CandidateProgram>) =
            extended.into_iter().partition(|next| next.error == 0);
        unfinished.sort_by_key(|next| self.compute_priority(next));
        for (rank, next) in (0..)
            .zip(unfinished)
            .take(BRANCHING_FACTOR)
            .filter(|(_, next)| next.rules.len() < MAX_RULES)
        {
            self.queue
                .push(Reverse((self.compute_priority(&next) + 30 * rank, self.candidates.len())));
            self.candidates.push(next);
        }
        Some(finished)
    }

    /// Returns a lower value for a `candidate` with less remaining error and less weight.
    fn compute_priority(&self, candidate: &CandidateProgram) -> u32 {
        let error_ratio =
            candidate.error as f32 / self.initial_errors[candidate.segmentation_index] as f32;
        (1_000.0 * error_ratio.sqrt()) as u32 + 4 * self.compute_weight(candidate)
    }

    /// Returns the weight and program of a zero-error `candidate`, with redundant rules removed.
    fn build_program(
        &self,
        candidate: &CandidateProgram,
        budget: &mut WorkBudget,
    ) -> Option<(u32, Term)> {
        let split = |rules: &Term| {
            let rests = std::iter::successors(Some(rules.clone()), |rest| {
                rest.operands().get(1).filter(|_| is_sequence(rest)).cloned()
            });
            rests.map(|rest| if is_sequence(&rest) { rest.operands()[0].clone() } else { rest })
        };
        let mut candidate = CandidateProgram {
            rules: candidate.rules.iter().flat_map(split).collect(),
            ..*candidate
        };
        for index in (0..candidate.rules.len()).rev() {
            let mut shorter = candidate.clone();
            shorter.rules.remove(index);
            if !shorter.rules.is_empty()
                && self
                    .execute_program(&shorter, budget)
                    .is_some_and(|scenes| self.compute_error(&scenes) == 0)
            {
                candidate = shorter;
            }
        }
        let weight = self.compute_weight(&candidate);
        let mut rules = candidate.rules.into_iter();
        let last = rules.next_back()?;
        let rules = rules.try_rfold(last, |rest, rule| apply_primitive("do", [rule, rest]))?;
        Some((
            weight,
            self.components.program_template.substitute_holes(&[
                self.segmentations[candidate.segmentation_index].abstraction.clone(),
                rules,
            ]),
        ))
    }
}

fn is_sequence(term: &Term) -> bool {
    term.as_op().is_some_and(|op| op.name() == "do")
}

impl Strategy<Term> for RuleLearner {
    fn name(&self) -> &'static str {
        "object rules"
    }

    fn run_step(&mut self, budget: &mut WorkBudget) -> StepResult<Term> {
        let before = budget.work_done();
        if self.search.is_none() {
            self.search = self.initialize_search(budget);
            let rules =
                components::decode_terms(std::mem::take(&mut self.hints), Rule::parse_sequence);
            self.hints = rules.into_iter().map(|(term, _)| term).unique().collect();
        }
        let Some(search) = &mut self.search else {
            return StepResult::Exhausted(
                "object rule learning is not applicable to this task".into(),
            );
        };
        let Some(Reverse((_, next))) = search.queue.pop() else {
            return self.best_solution().map_or_else(
                || {
                    StepResult::Exhausted(
                        "search exhausted: no object rule reduces the error".into(),
                    )
                },
                StepResult::Found,
            );
        };
        let candidate = search.candidates[next].clone();
        if search.is_below_best_weight(search.compute_weight(&candidate) + MIN_RULE_WEIGHT) {
            let hints = if candidate.rules.is_empty() { &self.hints[..] } else { &[] };
            let function = &self.task.function;
            for finished in search.expand_candidate(&candidate, hints, budget).unwrap_or_default() {
                let is_legal = |program: &Term| {
                    function.grammar.derive_term(program).is_ok_and(|derivation| {
                        function
                            .max_weight
                            .is_none_or(|max_weight| derivation.weight() <= max_weight)
                    })
                };
                let found = search.build_program(&finished, budget).filter(|(weight, program)| {
                    search.is_below_best_weight(*weight) && is_legal(program)
                });
                search.solution = found.or(search.solution.take());
            }
        }
        search.work_done += budget.work_done() - before;
        match &search.solution {
            // A program with a high weight is likely to overfit the examples, so it gets a larger
            // improvement budget.
            Some((weight, program))
                if search.work_done >= IMPROVEMENT_BUDGET.compute_work(*weight) =>
            {
                StepResult::Found(program.clone())
            }
            _ => StepResult::Pending,
        }
    }

    fn best_solution(&self) -> Option<Term> {
        self.search.as_ref()?.solution.clone().map(|(_, program)| program)
    }
}
