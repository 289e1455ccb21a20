//! The search for a term that maps given input grids to given target grids.

use itertools::Itertools;

use super::layers::{Approximation, LayerLearner};
use super::object_scope::ObjectScope;
use super::output_shape::ShapePredictor;
use super::rules::Type;
use super::scope::{ABSENCE_COST, Scope, TypedTerm};
use super::stamps::{StampInstance, build_stamp_expression, learn_stamp};
use crate::domain::arc::template::{Expression, build_input, expression};
use crate::runtime::{Work, WorkBudget, tuning};
use crate::theory::Value;
use crate::theory::domain_value::DomainValue;
use crate::theory::grid::{Bounds, Color, Grid};

/// The most segmentations that get a scope.
const MAX_OBJECT_SCOPES: usize = 14;
/// The most terms for the output's shape.
const MAX_SHAPES: usize = 4;
/// The ARC enumeration work between two rounds of learning, as a percentage of that so far.
const ROUND_GROWTH_PERCENT: Work = 60;
/// The first round of learning only looks for stacks within this cost. The limit grows by
/// `COST_LIMIT_STEP` each time the enumeration work doubles.
const FIRST_COST_LIMIT: u32 = 24;
const COST_LIMIT_STEP: u32 = 12;
/// The cost of a constant pattern at a fixed position, besides that of its cells.
const FIXED_STAMP_COST: u32 = 4;

/// The scopes and the learner for one list of inputs and targets.
pub(super) struct Subproblem {
    /// The training inputs, then the test inputs.
    inputs: Vec<Value>,
    targets: Vec<Grid>,
    pub preserves_shape: bool,
    scope: Scope,
    scope_work: Work,
    /// Each object scope, with its work scaled by the inverse of its share.
    object_scopes: Vec<(ObjectScope, Work)>,
    shape_predictor: ShapePredictor,
    shape_count: usize,
    layers: LayerLearner,
    enumeration_work: Work,
    next_round_work: Work,
    /// The grid of the targets' shapes with the fewest errors for its cost, other than a blank one.
    closest_grid: Option<Approximation>,
    /// The terms without errors that have been found and not yet taken.
    pub solutions: Vec<Approximation>,
}

impl Subproblem {
    pub fn new(inputs: Vec<Value>, targets: Vec<Grid>, budget: &mut WorkBudget) -> Subproblem {
        let grids = inputs.iter().filter_map(Value::as_grid).cloned().collect_vec();
        let preserves_shape =
            grids.iter().zip(&targets).all(|(input, target)| input.shape() == target.shape());
        let sections = ["grid", "both", "lines", "reshape"];
        let mut subproblem = Subproblem {
            scope: Scope::new(inputs.clone(), 0, &sections[..4 - usize::from(preserves_shape)]),
            scope_work: 0,
            object_scopes: Vec::new(),
            shape_predictor: ShapePredictor::new(&inputs, &targets),
            shape_count: 0,
            layers: LayerLearner::new(&targets),
            enumeration_work: 0,
            next_round_work: tuning::ARC_SUBPROBLEM_MIN_ROUND_WORK.get(),
            closest_grid: None,
            solutions: Vec::new(),
            inputs,
            targets,
            preserves_shape,
        };
        subproblem.scope.targets = subproblem.targets.clone();
        let input = TypedTerm::new(
            Type::Input,
            Expression::Term(build_input()),
            subproblem.inputs.clone().into(),
            0,
        );
        let training_grids = grids[..subproblem.targets.len()].iter().chain(&subproblem.targets);
        let palette = training_grids
            .flat_map(Grid::colors)
            .copied()
            .chain([0])
            .unique()
            .sorted()
            .collect_vec();
        for color in palette.into_iter().map(i64::from) {
            let values = vec![color.into(); grids.len()].into();
            subproblem.insert_term(
                TypedTerm::new(Type::Color, Expression::from_constant(color), values, 1),
                budget,
            );
        }
        let shape = match preserves_shape {
            true => Some(build_shape_term(&input.with_type(Type::Grid), 0)),
            false => subproblem.shape_predictor.build_shape(),
        };
        for term in [input.with_type(Type::Grid), input]
            .into_iter()
            .chain(shape)
            .chain(subproblem.learn_fixed_stamp())
        {
            subproblem.insert_term(term, budget);
        }
        subproblem
    }

    /// The constant pattern that every target draws at the same position of a grid of one shape.
    fn learn_fixed_stamp(&self) -> Option<TypedTerm> {
        (self.preserves_shape && self.targets.iter().map(Grid::shape).all_equal()).then_some(())?;
        let instances = self.iter_pairs().map(|(input, target)| StampInstance {
            input,
            target,
            anchor: (0, 0),
            color: 0,
        });
        let stamp = learn_stamp(&instances.collect_vec(), self.targets[0].bounds(), false)?;
        let (expression, cost) = build_stamp_expression(&stamp)?;
        let values = vec![DomainValue::Patch(stamp).into(); self.inputs.len()];
        Some(TypedTerm::new(Type::Drawing, expression, values.into(), cost + FIXED_STAMP_COST))
    }

    /// Makes the parts of the implausible `solution` costlier, and looks for another one at once.
    pub fn penalize_solution(&mut self, solution: &Approximation) {
        if self.layers.penalize_stack(solution) {
            self.next_round_work = self.enumeration_work;
        }
    }

    /// Whether every scope has enumerated all its terms and the last round of learning has run.
    pub fn is_exhausted(&self) -> bool {
        self.next_round_work == Work::MAX
    }

    /// The most promising grid to continue from, as the input of another subproblem.
    pub fn find_intermediate_grid(&self) -> Option<Approximation> {
        let candidates = [
            self.closest_grid.as_ref().filter(|_| !self.preserves_shape),
            self.layers.best_partial_stack.as_ref().filter(|_| self.preserves_shape),
        ];
        candidates.into_iter().flatten().next().cloned()
    }

    /// Runs one slice of enumeration, or a round of learning if one is due. Only solutions within
    /// `max_cost` are of interest.
    pub fn run_slice(&mut self, max_cost: u32, budget: &mut WorkBudget) {
        let start_work = budget.work_done();
        let open_scopes = self
            .object_scopes
            .iter()
            .enumerate()
            .filter(|(_, (scope, _))| scope.get_level().is_some());
        let object_scopes = open_scopes.map(|(index, (_, work))| (*work, Some(index)));
        let next_scope = self
            .scope
            .get_level()
            .map(|_| (self.scope_work, None))
            .into_iter()
            .chain(object_scopes)
            .min();
        let Some((_, scope_index)) =
            next_scope.filter(|_| self.enumeration_work < self.next_round_work)
        else {
            self.run_learning_round(max_cost, budget);
            let interval = (self.enumeration_work * ROUND_GROWTH_PERCENT / 100).clamp(
                tuning::ARC_SUBPROBLEM_MIN_ROUND_WORK.get(),
                tuning::ARC_SUBPROBLEM_MAX_ROUND_WORK.get(),
            );
            let interval = interval.max(2 * (budget.work_done() - start_work));
            self.next_round_work =
                next_scope.map_or(Work::MAX, |_| self.enumeration_work + interval);
            return;
        };
        while budget.work_done() < start_work + tuning::ARC_SUBPROBLEM_SLICE_WORK.get()
            && budget.charge_work(100)
            && self.solutions.is_empty()
        {
            match scope_index {
                Some(index) => self.object_scopes[index].0.enumerate_next(budget),
                None if let Some(term) = self.scope.evaluate_next(budget) => {
                    self.insert_term(term, budget)
                }
                None => {}
            }
        }
        scope_index.into_iter().for_each(|index| self.import_exports(index, budget));
        let work = budget.work_done() - start_work;
        self.enumeration_work += work;
        match scope_index.map(|index| &mut self.object_scopes[index]) {
            Some((scope, scaled_work)) => *scaled_work += work << scope.peers.level.clamp(1, 4),
            None => self.scope_work += work,
        }
    }

    fn run_learning_round(&mut self, max_cost: u32, budget: &mut WorkBudget) {
        for index in 0..self.object_scopes.len() {
            self.object_scopes[index].0.learn_filters(budget);
            self.import_exports(index, budget);
        }
        let start_work = budget.work_done();
        let doubling_count =
            (self.enumeration_work / tuning::ARC_SUBPROBLEM_MIN_ROUND_WORK.get()).max(1).ilog2();
        let max_cost = max_cost.min(FIRST_COST_LIMIT + COST_LIMIT_STEP * doubling_count);
        let stacks = self.layers.learn_stacks(
            max_cost,
            self.enumeration_work >= tuning::ARC_SUBPROBLEM_THOROUGH_WORK.get(),
            budget,
        );
        log::trace!(
            "grids: level {:?} and object levels {:?} after {} work; layers took {}",
            self.scope.get_level(),
            self.object_scopes.iter().filter_map(|(scope, _)| scope.get_level()).collect_vec(),
            self.enumeration_work,
            budget.work_done() - start_work,
        );
        self.solutions.extend(stacks);
    }

    fn import_exports(&mut self, scope_index: usize, budget: &mut WorkBudget) {
        for term in std::mem::take(&mut self.object_scopes[scope_index].0.exports) {
            if budget.is_exhausted() {
                return;
            }
            self.insert_term(term, budget);
        }
    }

    /// Whether `term` is a patch or a colour that every training input has and a test input lacks.
    fn is_absent_from_tests(&self, term: &TypedTerm) -> bool {
        let mut is_present = term.values.iter().zip(&self.inputs).map(|(value, input)| {
            match (value.as_patch(), input.as_grid()) {
                (Some(patch), _) => !patch.is_empty(),
                (_, Some(grid)) if term.kind == Type::Color => {
                    grid.colors().iter().any(|&color| value.as_small_int() == Some(color.into()))
                }
                _ => true,
            }
        });
        is_present.by_ref().take(self.targets.len()).all(|is_present| is_present)
            && is_present.any(|is_present| !is_present)
    }

    /// Adds `term`, which has a value for each input, to everything that can use it.
    pub fn insert_term(&mut self, mut term: TypedTerm, budget: &mut WorkBudget) {
        let byte_count: usize = term.values.iter().map(Value::heap_bytes).sum();
        budget.charge_work(500 + byte_count / 2);
        if self.is_absent_from_tests(&term) {
            term.cost += ABSENCE_COST;
        }
        if term.kind == Type::Shape {
            term.level = u32::from(term.cost > 2);
        }
        if term.kind == Type::Shape && self.shape_count >= MAX_SHAPES
            || !self.scope.insert_term(&term)
        {
            return;
        }
        budget.charge_work(1_000 + 2 * byte_count);
        self.object_scopes.iter_mut().for_each(|(scope, _)| scope.import_term(&term));
        match term.kind {
            Type::Grid => self.insert_grid(&term, budget),
            Type::Patch | Type::Stroke if self.shape_count > 0 => self.layers.insert_mask(&term),
            Type::Object | Type::Drawing if self.shape_count > 0 => {
                self.layers.insert_object(&term)
            }
            Type::Objects => self.insert_segmentation(&term),
            Type::Color => {
                budget.charge_work(4 * self.layers.get_cell_count());
                self.layers.insert_color(&term);
                if term.level <= 2 && self.is_hole_color(&term) {
                    self.scope.insert_term(&term.with_type(Type::Hole));
                }
            }
            Type::Int if !self.preserves_shape && self.shape_predictor.insert_number(&term) => {
                self.shape_predictor
                    .build_shape()
                    .into_iter()
                    .for_each(|shape| self.insert_term(shape, budget));
            }
            Type::Shape => {
                self.shape_count += 1;
                let (input_area, target_area) =
                    self.iter_pairs().fold((0, 0), |sums, (input, target)| {
                        (sums.0 + input.colors().len(), sums.1 + target.colors().len())
                    });
                self.scope.insert_term(&term.with_type(if target_area > input_area {
                    Type::Larger
                } else {
                    Type::Smaller
                }));
            }
            _ => {}
        }
    }

    fn iter_pairs(&self) -> impl Iterator<Item = (&Grid, &Grid)> {
        self.inputs.iter().filter_map(Value::as_grid).zip(&self.targets)
    }

    /// Whether the targets restore the cells of the colour `term`: only those cells change, or the
    /// targets have the shape of their bounding box.
    fn is_hole_color(&self, term: &TypedTerm) -> bool {
        self.iter_pairs().zip(term.values.iter()).all(|((input, target), color)| {
            let is_hole = |other: Color| color.as_small_int() == Some(other.into());
            match self.preserves_shape {
                true => input
                    .colors()
                    .iter()
                    .zip(target.colors())
                    .all(|(&before, &after)| before == after || is_hole(before)),
                false => Bounds::from_cells(input.cells().filter(|cell| is_hole(cell.color)))
                    .is_some_and(|bounds| (bounds.height(), bounds.width()) == target.shape()),
            }
        })
    }

    fn insert_segmentation(&mut self, term: &TypedTerm) {
        let scope = (self.object_scopes.len() < MAX_OBJECT_SCOPES)
            .then(|| ObjectScope::new(term, &self.inputs, &self.targets));
        if let Some(mut scope) = scope.flatten() {
            for kind in
                [Type::Background, Type::Color, Type::Step, Type::Shape, Type::Patch, Type::Object]
            {
                self.scope.iter_terms(kind).for_each(|term| scope.import_term(term));
            }
            self.object_scopes
                .push((scope, tuning::ARC_SUBPROBLEM_SLICE_WORK.get() << term.level.min(8)));
        }
    }

    fn insert_grid(&mut self, term: &TypedTerm, budget: &mut WorkBudget) {
        let grids = || term.values.iter().filter_map(Value::as_grid);
        if !grids().zip(&self.targets).all(|(grid, target)| grid.shape() == target.shape()) {
            return;
        }
        budget.charge_work(4 * self.layers.get_cell_count());
        let colors =
            self.scope.iter_terms(Type::Background).chain(self.scope.iter_terms(Type::Color));
        let error_count = self.layers.insert_grid(
            term,
            colors,
            u32::from(self.preserves_shape && term.cost > 0),
            budget,
        );
        let approximation = Approximation::from_grid(term, error_count);
        let get_rank = |grid: &Approximation| grid.error_count * (grid.cost as usize + 2).pow(2);
        if error_count == 0 {
            self.solutions.push(approximation);
        } else if self
            .closest_grid
            .as_ref()
            .is_none_or(|best| get_rank(&approximation) < get_rank(best))
            && !grids().all(|grid| grid.colors().iter().all_equal())
        {
            self.closest_grid = Some(approximation);
        }
        if self.shape_count == 0 {
            self.insert_term(build_shape_term(term, term.cost), budget);
        }
    }
}

/// The term for the shape of `grid`.
fn build_shape_term(grid: &TypedTerm, cost: u32) -> TypedTerm {
    let shapes = grid
        .values
        .iter()
        .filter_map(Value::as_grid)
        .map(|grid| DomainValue::Point(grid.height(), grid.width()).into());
    TypedTerm::new(Type::Shape, expression!("shape(A)", grid.expression), shapes.collect(), cost)
}
