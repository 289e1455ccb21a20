//! Builds the expected grids as a stack of layers on a base grid.
//!
//! A layer draws a source (a colour, an object or a grid) through a conjunction of masks. The cells
//! of all training outputs share one index space, so that sources and masks are bitsets.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;

use super::conjunction::{
    Atom, AtomTable, Conjunction, ConjunctionQuery, TermChoice, count_members, list_nonzero_words,
};
use super::rules::Type;
use super::scope::TypedTerm;
use crate::domain::arc::template::{Expression, expression};
use crate::runtime::WorkBudget;
use crate::search::ExampleSet;
use crate::theory::Value;
use crate::theory::grid::{Color, Grid, Patch};

/// The cost of a layer, besides that of its source and its masks.
const LAYER_COST: u32 = 3;
/// The most sources in a table.
const MAX_SOURCES: usize = 30_000;
/// The number of cheapest colours, which are tried with every mask.
const MAX_COLOR_SOURCES: usize = 16;
/// The number of further sources that are tried with masks for one layer.
const MAX_MASKED_SOURCES: usize = 10;
/// The number of cheapest masks that those sources are tried with.
const MAX_SOURCE_MASKS: usize = 500;
/// Only this many grids contribute a mask for each of their colours.
const MAX_MASK_GRIDS: usize = 250;
/// The number of base grids that are tried.
const MAX_BASES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum SourceKind {
    Color,
    Object,
    Grid,
}

/// What a layer draws.
struct Source {
    kind: SourceKind,
    term: TermChoice,
    /// The cells that it gives the expected colour.
    correct: ExampleSet,
    /// The cells that it gives another colour.
    incorrect: ExampleSet,
}

#[derive(Clone)]
struct Layer {
    source_index: usize,
    mask: Conjunction,
}

/// The order in which layers are chosen.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    /// A layer must be correct wherever no earlier layer covers it.
    TopDown,
    /// A layer must not change a correct cell.
    BottomUp,
}

/// A term that approximates the expected grids.
#[derive(Clone)]
pub(super) struct Approximation {
    pub expression: Expression,
    pub cost: u32,
    /// The number of cells with an unexpected colour.
    pub error_count: usize,
    layers: Vec<Layer>,
}

impl Approximation {
    /// The grid `term`, with no layers.
    pub fn from_grid(term: &TypedTerm, error_count: usize) -> Approximation {
        Approximation {
            expression: term.expression.clone(),
            cost: term.cost,
            error_count,
            layers: Vec::new(),
        }
    }
}

/// The sources and masks for one list of expected grids.
pub(super) struct LayerLearner {
    targets: Vec<Grid>,
    /// The index of the first cell of each target, which is a multiple of 64, and then the total.
    start_indices: Vec<usize>,
    all_cells: ExampleSet,
    masks: AtomTable,
    sources: Vec<Source>,
    source_indices: HashMap<(ExampleSet, ExampleSet), usize>,
    mask_grid_count: usize,
    /// The stack with the fewest errors for its cost, of those whose layers every pair supports.
    pub best_partial_stack: Option<Approximation>,
}

impl LayerLearner {
    pub fn new(targets: &[Grid]) -> LayerLearner {
        let mut start_indices = vec![0];
        for (index, target) in targets.iter().enumerate() {
            start_indices.push(start_indices[index] + target.colors().len().next_multiple_of(64));
        }
        let mut learner = LayerLearner {
            targets: targets.to_vec(),
            start_indices,
            all_cells: ExampleSet::empty(0),
            masks: AtomTable::default(),
            sources: Vec::new(),
            source_indices: HashMap::default(),
            mask_grid_count: 0,
            best_partial_stack: None,
        };
        learner.all_cells = learner.select_cells(|_, _, _| true);
        learner
    }

    /// The number of bits in a set of cells.
    pub fn get_cell_count(&self) -> usize {
        self.start_indices[self.targets.len()]
    }

    /// The cells for which `predicate(example, offset, expected_color)` holds.
    fn select_cells(&self, predicate: impl Fn(usize, usize, Color) -> bool) -> ExampleSet {
        let mut words = vec![0; self.get_cell_count() / 64];
        for (example, target) in self.targets.iter().enumerate() {
            let words = &mut words[self.start_indices[example] / 64..];
            for (offset, &color) in target.colors().iter().enumerate() {
                words[offset / 64] |= u64::from(predicate(example, offset, color)) << (offset % 64);
            }
        }
        ExampleSet::from_words(words, self.get_cell_count())
    }

    /// The cells on which `patches` have the expected colour, and their other cells.
    fn classify_cells(&self, patches: &[Value]) -> [ExampleSet; 2] {
        let mut words = [0, 1].map(|_| vec![0; self.get_cell_count() / 64]);
        for ((target, start), patch) in self.targets.iter().zip(&self.start_indices).zip(patches) {
            for cell in patch.as_patch().into_iter().flat_map(Patch::cells) {
                if let Some(offset) = target.offset_of(cell) {
                    let is_incorrect = target.colors()[offset] != cell.color;
                    words[usize::from(is_incorrect)][(start + offset) / 64] |= 1 << (offset % 64);
                }
            }
        }
        words.map(|words| ExampleSet::from_words(words, self.get_cell_count()))
    }

    fn insert_source(&mut self, source: Source) {
        let key = (source.correct.clone(), source.incorrect.clone());
        match self.source_indices.get(&key) {
            Some(&index) if source.kind == self.sources[index].kind => {
                _ = self.sources[index].term.insert_term(source.term)
            }
            // A grid or a colour has uses that an equal object lacks.
            Some(_) if source.kind != SourceKind::Object => {
                self.source_indices.insert(key, self.sources.len());
                self.sources.push(source);
            }
            None if self.sources.len() < MAX_SOURCES && !source.correct.is_empty() => {
                self.source_indices.insert(key, self.sources.len());
                self.sources.push(source);
            }
            _ => {}
        }
    }

    fn insert_full_source(&mut self, kind: SourceKind, term: &TypedTerm, correct: ExampleSet) {
        let incorrect = self.all_cells.difference(&correct);
        self.insert_source(Source {
            kind,
            term: TermChoice::new(term.expression.clone(), term.cost),
            correct,
            incorrect,
        });
    }

    /// Adds the colour `term` as a source.
    pub fn insert_color(&mut self, term: &TypedTerm) {
        let colors = term.values.iter().map(Value::as_small_int).collect_vec();
        let correct = self.select_cells(|example, _, color| colors[example] == Some(color.into()));
        self.insert_full_source(SourceKind::Color, term, correct);
    }

    /// Adds the positions of the patch `term` as a mask.
    pub fn insert_mask(&mut self, term: &TypedTerm) {
        let [correct, incorrect] = self.classify_cells(&term.values);
        let members = correct.union(&incorrect);
        self.masks.insert_atom(Atom::new(members, term.expression.clone(), term.cost));
    }

    /// Adds the object `term` as a source, unless it has two colours at one position.
    pub fn insert_object(&mut self, term: &TypedTerm) {
        let [correct, incorrect] = self.classify_cells(&term.values);
        let is_unambiguous = |value: &Value| {
            let cells = value.as_patch().into_iter().flat_map(Patch::cells);
            let mut rows = [0_u32; 32];
            cells.filter(|cell| (0..30).contains(&cell.row) && (0..30).contains(&cell.column)).all(
                |cell| {
                    rows[cell.row as usize] ^= 1 << cell.column;
                    rows[cell.row as usize] >> cell.column & 1 == 1
                },
            )
        };
        if !correct.is_empty() && term.values.iter().all(is_unambiguous) {
            let expression = term.expression.clone();
            self.insert_source(Source {
                kind: SourceKind::Object,
                term: TermChoice::new(expression, term.cost),
                correct,
                incorrect,
            });
        }
    }

    /// Adds the grid `term`, which has the expected shapes, as a source and a base, and the
    /// positions of each of `colors` in it as a mask, for `extra_mask_cost` more. Returns its number
    /// of errors.
    pub fn insert_grid<'a>(
        &mut self,
        term: &TypedTerm,
        colors: impl Iterator<Item = &'a TypedTerm>,
        extra_mask_cost: u32,
        budget: &mut WorkBudget,
    ) -> usize {
        let grids = term.values.iter().filter_map(Value::as_grid).map(Grid::colors).collect_vec();
        let correct = self.select_cells(|example, offset, color| grids[example][offset] == color);
        let error_count = self.all_cells.count() - correct.count();
        self.mask_grid_count += 1;
        let color_count =
            if self.mask_grid_count <= MAX_MASK_GRIDS { MAX_COLOR_SOURCES } else { 2 };
        for color in colors.take(color_count) {
            let values = color
                .values
                .iter()
                .map(|value| value.as_small_int().unwrap_or(-1) as Color)
                .collect_vec();
            let members =
                self.select_cells(|example, offset, _| grids[example][offset] == values[example]);
            budget.charge_work(2 * self.get_cell_count());
            if color.kind == Type::Background && !members.is_empty() {
                self.insert_source(Source {
                    kind: SourceKind::Object,
                    term: TermChoice::new(
                        expression!("cells_except(A, B)", term.expression, color.expression),
                        term.cost + 1,
                    ),
                    correct: correct.difference(&members),
                    incorrect: self.all_cells.difference(&correct).difference(&members),
                });
            }
            let expression = expression!("ofcolor(A, B)", term.expression, color.expression);
            self.masks.insert_atom(Atom::new(
                members,
                expression,
                term.cost + color.cost.max(1) + extra_mask_cost,
            ));
        }
        self.insert_full_source(SourceKind::Grid, term, correct);
        error_count
    }

    /// The stacks without errors that are found, each cheaper than the last and within `max_cost`.
    pub fn learn_stacks(
        &mut self,
        mut max_cost: u32,
        is_thorough: bool,
        budget: &mut WorkBudget,
    ) -> Vec<Approximation> {
        self.masks.sort_by_cost();
        let list_sources = |kind| {
            (0..self.sources.len()).filter(|&index| self.sources[index].kind == kind).collect_vec()
        };
        let get_cost = |&index: &usize| self.sources[index].term.cost;
        let colors = list_sources(SourceKind::Color)
            .into_iter()
            .sorted_by_key(get_cost)
            .take(MAX_COLOR_SOURCES)
            .collect_vec();
        let grids = list_sources(SourceKind::Grid);
        let get_base_rank = |&index: &usize| {
            (self.sources[index].incorrect.count() + 1) * (4 + get_cost(&index) as usize).pow(2)
        };
        let closest = grids.iter().copied().k_smallest_by_key(MAX_BASES, get_base_rank);
        let blank = grids.iter().copied().filter(|&index| {
            colors.iter().any(|&color| self.sources[color].correct == self.sources[index].correct)
        });
        let bases = grids
            .iter()
            .copied()
            .min_by_key(get_cost)
            .into_iter()
            .chain(blank.min_by_key(get_base_rank))
            .chain(closest)
            .unique()
            .collect_vec();
        budget.charge_work(100 * self.sources.len() + 20 * self.masks.atoms.len());
        let mut stacks = Vec::new();
        let variants = [(Direction::BottomUp, 2), (Direction::TopDown, 2), (Direction::TopDown, 1)];
        for &(direction, gain_exponent) in &variants[..if is_thorough { 3 } else { 2 }] {
            for &base in &bases {
                if let Some(layers) =
                    self.select_layers(base, &colors, direction, gain_exponent, max_cost, budget)
                {
                    let stack = self.build_stack(base, &self.remove_redundant_layers(base, layers));
                    max_cost = stack.cost.saturating_sub(1);
                    stacks.push(stack);
                }
            }
        }
        stacks
    }

    /// Raises the costs of the masks and the objects of `stack`, and returns whether it has any.
    pub fn penalize_stack(&mut self, stack: &Approximation) -> bool {
        let mut is_changed = false;
        for layer in &stack.layers {
            let source = &mut self.sources[layer.source_index];
            if source.kind == SourceKind::Object {
                source.term.penalize_term();
            }
            layer
                .mask
                .literals
                .iter()
                .for_each(|literal| self.masks.atoms[literal.index].term.penalize_term());
            is_changed |= source.kind == SourceKind::Object || !layer.mask.literals.is_empty();
        }
        is_changed
    }

    /// The number of examples in which `cells` has a member.
    fn count_supporting_examples(&self, cells: &ExampleSet) -> usize {
        let has_member = |(start, end): &(&usize, &usize)| {
            cells.words()[*start / 64..*end / 64].iter().any(|&word| word != 0)
        };
        self.start_indices.iter().tuple_windows().filter(has_member).count()
    }

    /// Greedily selects layers that correct `base`, and returns them from the bottom up.
    fn select_layers(
        &mut self,
        base: usize,
        colors: &[usize],
        direction: Direction,
        gain_exponent: i32,
        max_cost: u32,
        budget: &mut WorkBudget,
    ) -> Option<Vec<Layer>> {
        let (mut errors, mut visible) =
            (self.sources[base].incorrect.clone(), self.all_cells.clone());
        let initial_error_count =
            self.sources.iter().find(|source| source.kind == SourceKind::Grid)?.incorrect.count();
        let mut remaining_cost = max_cost.checked_sub(self.sources[base].term.cost)?;
        let (mut layers, mut is_supported) = (Vec::new(), direction == Direction::BottomUp);
        while !errors.is_empty() {
            (!budget.is_exhausted()).then_some(())?;
            let protected = if direction == Direction::TopDown {
                visible.clone()
            } else {
                self.all_cells.difference(&errors)
            };
            // A layer that only one pair supports could not be learned with that pair left out.
            let adjust_cost = |cost: u32, corrected: &ExampleSet| match self
                .count_supporting_examples(corrected)
            {
                count if count == self.targets.len() => cost,
                1 => 2 * cost - 2,
                _ => cost + 1,
            };
            // The remaining errors must be correctable at half this layer's rate.
            let min_gain = errors.count() as f32 * 4.0 / (2 * remaining_cost + 1) as f32;
            let mut query = ConjunctionQuery {
                max_atoms: usize::MAX,
                max_cost: remaining_cost,
                gain_exponent,
                min_score: min_gain.powi(gain_exponent) / 4.0,
                adjust_cost: &adjust_cost,
                best: None,
            };
            let layer = self.find_best_layer(&errors, &protected, colors, &mut query, budget)?;
            let source = &self.sources[layer.source_index];
            let corrected = self.masks.restrict_set(&source.correct, &layer.mask.literals);
            is_supported &= self.count_supporting_examples(&corrected.intersection(&errors))
                == self.targets.len();
            (errors, visible) = (errors.difference(&corrected), visible.difference(&corrected));
            remaining_cost -= layer.mask.cost;
            layers.push(layer);
            if is_supported && !errors.is_empty() && 3 * errors.count() <= 2 * initial_error_count {
                let partial = self.build_stack(base, &layers);
                let get_rank =
                    |stack: &Approximation| stack.error_count * (stack.cost as usize + 4);
                if self
                    .best_partial_stack
                    .as_ref()
                    .is_none_or(|best| get_rank(&partial) < get_rank(best))
                {
                    self.best_partial_stack = Some(partial);
                }
            }
        }
        if direction == Direction::TopDown {
            layers.reverse();
        }
        Some(layers)
    }

    /// The best layer for `query` that corrects some of `errors` and is correct on `protected`.
    fn find_best_layer(
        &self,
        errors: &ExampleSet,
        protected: &ExampleSet,
        colors: &[usize],
        query: &mut ConjunctionQuery<'_>,
        budget: &mut WorkBudget,
    ) -> Option<Layer> {
        let mut best = None;
        let mut try_source =
            |source_index: usize, query: &mut ConjunctionQuery<'_>, budget: &mut WorkBudget| {
                let source = &self.sources[source_index];
                let prefix =
                    Conjunction { cost: LAYER_COST + source.term.cost, ..Conjunction::default() };
                let (positives, negatives) =
                    (source.correct.intersection(errors), source.incorrect.intersection(protected));
                self.masks.learn_conjunction(&prefix, &positives, &negatives, query, budget);
                best = query.best.take().map(|mask| Layer { source_index, mask }).or(best.take());
            };
        let (error_words, protected_words) =
            (list_nonzero_words(errors), list_nonzero_words(protected));
        let mut inexact_sources = Vec::new();
        budget.charge_work(self.sources.len() * (30 + error_words.len()));
        for (index, source) in self.sources.iter().enumerate() {
            let gain = count_members(source.correct.words(), &error_words);
            if query.accepts(gain, LAYER_COST + source.term.cost) {
                budget.charge_work(protected_words.len());
                match count_members(source.incorrect.words(), &protected_words) {
                    0 => try_source(index, query, budget),
                    _ if colors.contains(&index) => {}
                    loss => {
                        let promise = (gain * gain) as f32
                            / ((gain + loss) as f32).sqrt()
                            / (source.term.cost + 3) as f32;
                        inexact_sources.push((promise.to_bits(), Reverse(index)));
                    }
                }
            }
        }
        let get_gain = |&&index: &&usize| {
            Reverse(count_members(self.sources[index].correct.words(), &error_words))
        };
        colors
            .iter()
            .sorted_by_cached_key(get_gain)
            .for_each(|&index| try_source(index, query, budget));
        query.max_atoms = MAX_SOURCE_MASKS;
        for (_, Reverse(index)) in inexact_sources.into_iter().k_largest(MAX_MASKED_SOURCES) {
            try_source(index, query, budget);
        }
        best
    }

    fn find_errors(&self, base: usize, layers: &[Layer]) -> ExampleSet {
        layers.iter().fold(self.sources[base].incorrect.clone(), |errors, layer| {
            let source = &self.sources[layer.source_index];
            let restrict = |cells| self.masks.restrict_set(cells, &layer.mask.literals);
            errors.difference(&restrict(&source.correct)).union(&restrict(&source.incorrect))
        })
    }

    /// Removes the layers and the masks that the result does not depend on.
    fn remove_redundant_layers(&self, base: usize, mut layers: Vec<Layer>) -> Vec<Layer> {
        for index in (0..layers.len()).rev() {
            for position in (0..layers[index].mask.literals.len()).rev() {
                let mut simplified = layers.clone();
                let mask = &mut simplified[index].mask;
                mask.cost -= self.masks.atoms[mask.literals.remove(position).index].term.cost;
                if self.find_errors(base, &simplified).is_empty() {
                    layers = simplified;
                }
            }
            let layer = layers.remove(index);
            if !self.find_errors(base, &layers).is_empty() {
                layers.insert(index, layer);
            }
        }
        layers
    }

    fn build_stack(&self, base: usize, layers: &[Layer]) -> Approximation {
        let base_grid = &self.sources[base].term.expression;
        let draw_layer = |below: Expression, layer: &Layer| {
            let Source { kind, term: TermChoice { expression: source, .. }, .. } =
                &self.sources[layer.source_index];
            let literals = layer.mask.literals.iter().sorted_by_key(|literal| literal.is_negated);
            let mask = literals.fold(None, |mask: Option<Expression>, literal| {
                let atom = &self.masks.atoms[literal.index].term.expression;
                Some(match (mask, literal.is_negated) {
                    (None, false) => atom.clone(),
                    (None, true) => expression!("difference(asindices(A), B)", base_grid, atom),
                    (Some(mask), false) => expression!("intersection(A, B)", mask, atom),
                    (Some(mask), true) => expression!("difference(A, B)", mask, atom),
                })
            });
            match (kind, mask) {
                (SourceKind::Object, None) => expression!("paint(A, B)", below, source),
                (SourceKind::Object, Some(mask)) => {
                    expression!(
                        "paint(A, sfilter(B, compose(rbind(contained, C), last)))",
                        below,
                        source,
                        mask
                    )
                }
                (_, mask) => {
                    let mask = mask.unwrap_or_else(|| expression!("asindices(A)", base_grid));
                    match kind {
                        SourceKind::Color => expression!("fill(A, B, C)", below, source, mask),
                        _ => expression!("paint(A, toobject(C, B))", below, source, mask),
                    }
                }
            }
        };
        Approximation {
            expression: layers.iter().fold(base_grid.clone(), draw_layer),
            cost: self.sources[base].term.cost
                + layers.iter().map(|layer| layer.mask.cost).sum::<u32>(),
            error_count: self.find_errors(base, layers).count(),
            layers: layers.to_vec(),
        }
    }
}
