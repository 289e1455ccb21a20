//! Builds an expected grid as layers drawn on a banked grid.
//!
//! Layers are chosen from the top down: the top one must be correct on every cell that it draws,
//! and those below it may then be incorrect there. The cells of all examples share one index space,
//! so that a layer is a few bitsets.

use foldhash::HashMap;

use super::find_primitive_rule;
use super::selection::FilteredPatchSearch;
use crate::problem::{Derivation, NonterminalId};
use crate::runtime::WorkBudget;
use crate::search::ExampleSet;
use crate::search::bank::{Bank, TermId};
use crate::theory::Value;
use crate::theory::batch_eval::Lane;
use crate::theory::grid::{Cell, Color, Grid};

/// Number of banked grids tried as the bottom layer.
const MAX_BASES: usize = 3;
/// Number of banked colours tried for a patch.
const MAX_COLORS: usize = 24;
const MAX_LAYERS: usize = 12;

/// The expected grids, with their cells indexed consecutively across grids.
pub(super) struct TargetGrids {
    grids: Vec<Grid>,
    start_indices: Vec<usize>,
    /// The expected colour of each cell.
    pub colors: Vec<Color>,
}

impl TargetGrids {
    /// Returns the global index of `cell` in the grid of `row`, if it is in bounds.
    pub fn get_cell_index(&self, row: usize, cell: Cell) -> Option<usize> {
        Some(self.start_indices[row] + self.grids[row].offset_of(cell)?)
    }

    fn select_cells(&self, predicate: impl Fn(usize, usize, Color) -> bool) -> ExampleSet {
        let mut cells = self.grids.iter().enumerate().flat_map(|(row, grid)| {
            grid.colors().iter().enumerate().map(move |(index, &color)| (row, index, color))
        });
        ExampleSet::from_fn(self.colors.len(), |_| {
            cells.next().is_some_and(|(row, index, color)| predicate(row, index, color))
        })
    }
}

/// The cells that a patch covers, and the subset on which its own colours are correct.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct CellMask {
    pub covered: ExampleSet,
    pub correct: Option<ExampleSet>,
}

impl CellMask {
    /// Returns the mask of `patches`, one for each row; `None` if a value is not a patch.
    pub fn from_patches<'a>(
        patches: impl Iterator<Item = &'a Value>,
        target: &TargetGrids,
    ) -> Option<CellMask> {
        let words = vec![0; target.colors.len().div_ceil(64)];
        let (mut covered, mut correct, mut is_colored) = (words.clone(), words, false);
        for (row, patch) in patches.enumerate() {
            is_colored |= patch.as_patch()?.is_colored();
            for (cell, index) in patch
                .as_patch()?
                .cells()
                .filter_map(|cell| Some((cell, target.get_cell_index(row, cell)?)))
            {
                covered[index / 64] |= 1 << (index % 64);
                correct[index / 64] = correct[index / 64] & !(1 << (index % 64))
                    | u64::from(cell.color == target.colors[index]) << (index % 64);
            }
        }
        let to_bitset = |words| ExampleSet::from_words(words, target.colors.len());
        Some(CellMask {
            covered: to_bitset(covered),
            correct: is_colored.then(|| to_bitset(correct)),
        })
    }
}

/// A patch that a layer may draw.
pub(super) struct PatchCandidate {
    pub mask: CellMask,
    pub size: u32,
    pub source: PatchSource,
}

pub(super) enum PatchSource {
    Banked(TermId),
    Deduced(Derivation),
}

/// The state of the top-down layer selection.
pub(super) struct LayerState {
    /// The cells that no higher layer covers.
    pub visible: ExampleSet,
    /// The visible cells that still have an incorrect colour.
    pub mismatched: ExampleSet,
    /// The cells that have the bottom layer's background colour.
    pub background: ExampleSet,
}

#[derive(Clone, Copy)]
struct Layer {
    candidate_index: usize,
    /// The index of a banked colour; `None` for the patch's own colours.
    color: Option<usize>,
    /// Whether the layer draws only on background cells.
    is_background_only: bool,
}

/// Finds layers for one goal, in a bank that grows between calls.
pub(super) struct LayerSynthesizer {
    nonterminal: NonterminalId,
    target: TargetGrids,
    candidates: Vec<PatchCandidate>,
    /// The index in `candidates` of each mask.
    index_by_mask: HashMap<CellMask, usize>,
    /// Banked colours, each with the cells that are expected to have it.
    colors: Vec<(TermId, ExampleSet)>,
    /// Each banked grid of the expected shapes with fewer mismatched cells than all cheaper ones,
    /// and that count.
    bases: Vec<(TermId, usize)>,
    /// The cheapest grids of the expected shapes.
    cheapest_bases: Vec<TermId>,
    indexed_grid_count: TermId,
    indexed_patch_count: TermId,
    selector: FilteredPatchSearch,
}

impl LayerSynthesizer {
    pub fn new(grids: &[Grid], nonterminal: NonterminalId) -> LayerSynthesizer {
        let starts = grids
            .iter()
            .scan(0, |start, grid| Some(std::mem::replace(start, *start + grid.colors().len())))
            .collect();
        let target = TargetGrids {
            grids: grids.to_vec(),
            start_indices: starts,
            colors: grids.iter().flat_map(Grid::colors).copied().collect(),
        };
        let (candidates, seen, colors, bases, first_bases, selector) = Default::default();
        LayerSynthesizer {
            nonterminal,
            target,
            candidates,
            index_by_mask: seen,
            colors,
            bases,
            cheapest_bases: first_bases,
            indexed_grid_count: 0,
            indexed_patch_count: 0,
            selector,
        }
    }

    /// Returns the smallest term found whose outputs are `expected`.
    pub fn solve(
        &mut self,
        bank: &mut Bank,
        expected: &[Lane],
        max_size: u32,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let fill = find_primitive_rule(bank.grammar(), self.nonterminal, "fill")?;
        let [_, colors, patches] = bank.grammar()[fill].operands[..] else { return None };
        self.index_new_bases(bank, budget);
        if self.bases.is_empty() {
            return None;
        }
        self.index_new_colors(bank, colors, budget);
        budget.run_with_limit(budget.remaining_work() / 2, |budget| {
            self.index_new_patches(bank, patches, budget)
        });
        let mut bases: Vec<TermId> = self
            .bases
            .iter()
            .rev()
            .take(MAX_BASES)
            .map(|&(id, _)| id)
            .chain(self.cheapest_bases.iter().copied())
            .collect();
        bases.sort_unstable();
        bases.dedup();
        let deduced = budget.run_with_limit(budget.remaining_work() / 2, |budget| {
            let state = self.build_initial_state(bank, bases[0])?;
            self.selector.deduce_patches(bank, patches, &self.target, &state, budget)
        });
        deduced.into_iter().flatten().for_each(|candidate| self.insert_candidate(candidate));
        let mut best: Option<Derivation> = None;
        for base in bases {
            let max_size = best.as_ref().map_or(max_size, |best| best.size() - 1);
            let found = self
                .select_layers(bank, base, max_size, budget)
                .and_then(|layers| self.build_derivation(bank, base, &layers, [colors, patches]));
            best = found
                .filter(|found| {
                    found.size() <= max_size
                        && bank.evaluate_derivation(found).as_deref() == Some(expected)
                })
                .or(best);
        }
        best
    }

    fn index_new_bases(&mut self, bank: &Bank, budget: &mut WorkBudget) {
        for (id, lanes) in
            bank.term_table(self.nonterminal).iter().skip(self.indexed_grid_count as usize)
        {
            let count_mismatches = |(&lane, expected): (&Lane, &Grid)| {
                let grid = bank
                    .interner()
                    .get_value(lane)
                    .as_grid()
                    .filter(|grid| grid.shape() == expected.shape())?;
                Some(grid.colors().iter().zip(expected.colors()).filter(|(a, b)| a != b).count())
            };
            if let Some(mismatch_count) =
                lanes.iter().zip(&self.target.grids).map(count_mismatches).sum::<Option<usize>>()
            {
                budget.charge_work(self.target.colors.len() / 4);
                let is_blank = || {
                    bank.grammar()[bank.term_table(self.nonterminal).rule(id)]
                        .as_single_op()
                        .is_some_and(|op| op.name() == "canvas")
                };
                if self.cheapest_bases.is_empty()
                    || self.cheapest_bases.len() < MAX_BASES && is_blank()
                {
                    self.cheapest_bases.push(id);
                }
                if self
                    .bases
                    .last()
                    .is_none_or(|&(_, min_mismatch_count)| mismatch_count < min_mismatch_count)
                {
                    self.bases.push((id, mismatch_count));
                }
            }
            self.indexed_grid_count = id + 1;
            if !budget.charge_work(20) {
                break;
            }
        }
    }

    fn index_new_colors(&mut self, bank: &Bank, colors: NonterminalId, budget: &mut WorkBudget) {
        let first = self.colors.last().map_or(0, |&(id, _)| id + 1);
        for (id, lanes) in bank.term_table(colors).iter().take(MAX_COLORS).skip(first as usize) {
            let row_colors: Vec<Option<i64>> =
                lanes.iter().map(|&lane| bank.interner().get_value(lane).as_small_int()).collect();
            self.colors.push((
                id,
                self.target.select_cells(|row, _, color| row_colors[row] == Some(color.into())),
            ));
            budget.charge_work(5 * self.target.colors.len());
        }
    }

    fn index_new_patches(&mut self, bank: &Bank, patches: NonterminalId, budget: &mut WorkBudget) {
        let table = bank.term_table(patches);
        while self.indexed_patch_count < table.len()
            && budget.charge_work(400 + self.target.colors.len() / 2)
        {
            let id = self.indexed_patch_count;
            if let Some(mask) = CellMask::from_patches(
                table.outputs(id).iter().map(|&lane| bank.interner().get_value(lane)),
                &self.target,
            ) {
                self.insert_candidate(PatchCandidate {
                    mask,
                    size: table.size(id),
                    source: PatchSource::Banked(id),
                });
            }
            self.indexed_patch_count += 1;
        }
    }

    fn insert_candidate(&mut self, candidate: PatchCandidate) {
        let index =
            *self.index_by_mask.entry(candidate.mask.clone()).or_insert(self.candidates.len());
        match self.candidates.get_mut(index) {
            Some(existing) if existing.size > candidate.size => *existing = candidate,
            Some(_) => {}
            None => self.candidates.push(candidate),
        }
    }

    fn build_initial_state(&self, bank: &Bank, base: TermId) -> Option<LayerState> {
        let lanes = bank.term_table(self.nonterminal).outputs(base);
        let grids: Vec<&Grid> = lanes
            .iter()
            .map(|&lane| bank.interner().get_value(lane).as_grid())
            .collect::<Option<_>>()?;
        let backgrounds: Vec<Color> = grids.iter().map(|grid| grid.most_frequent_color()).collect();
        Some(LayerState {
            visible: ExampleSet::full(self.target.colors.len()),
            mismatched: self
                .target
                .select_cells(|row, index, color| grids[row].colors()[index] != color),
            background: self
                .target
                .select_cells(|row, index, _| grids[row].colors()[index] == backgrounds[row]),
        })
    }

    /// Returns layers that turn the banked grid `base` into the goal, the top one first.
    fn select_layers(
        &self,
        bank: &Bank,
        base: TermId,
        max_size: u32,
        budget: &mut WorkBudget,
    ) -> Option<Vec<Layer>> {
        let mut state = self.build_initial_state(bank, base)?;
        let (mut layers, mut size) = (Vec::new(), bank.term_table(self.nonterminal).size(base));
        while !state.mismatched.is_empty() {
            let work = 10 * self.target.colors.len()
                + self.candidates.len() * (25 + state.visible.words().len());
            (layers.len() < MAX_LAYERS && size < max_size && budget.charge_work(work))
                .then_some(())?;
            let layer = self.find_best_layer(&state)?;
            let PatchCandidate {
                mask: CellMask { covered: touched, .. }, size: patch_size, ..
            } = &self.candidates[layer.candidate_index];
            // A background-only layer is visible only where lower layers leave the background, so
            // it covers no cell.
            if layer.is_background_only {
                state.mismatched =
                    state.mismatched.difference(&touched.intersection(&state.background));
            } else {
                (state.mismatched, state.visible) =
                    (state.mismatched.difference(touched), state.visible.difference(touched));
            }
            size += patch_size + 2;
            layers.push(layer);
        }
        Some(layers)
    }

    /// Returns the layer that is correct on all its visible cells and fixes the most mismatches for
    /// its size.
    fn find_best_layer(&self, state: &LayerState) -> Option<Layer> {
        let background_masks = [
            state.visible.intersection(&state.background),
            state.mismatched.intersection(&state.background),
        ];
        let mut best: (f32, Option<Layer>) = (0.0, None);
        for (
            candidate_index,
            PatchCandidate { mask: CellMask { covered: touched, correct: right }, size, .. },
        ) in self.candidates.iter().enumerate()
        {
            for (is_background_only, [visible, mismatched]) in
                [(false, [&state.visible, &state.mismatched]), (true, background_masks.each_ref())]
            {
                let score = touched.count_intersection(mismatched) as f32 / (size + 8) as f32;
                if score <= best.0 {
                    continue;
                }
                let is_correct = |correct: &ExampleSet| {
                    touched
                        .words()
                        .iter()
                        .zip(visible.words())
                        .zip(correct.words())
                        .all(|((a, b), correct)| a & b & !correct == 0)
                };
                let color = self.colors.iter().position(|(_, correct)| is_correct(correct));
                let uses_own_colors = right.as_ref().is_some_and(is_correct);
                if uses_own_colors || color.is_some() {
                    best = (
                        score,
                        Some(Layer {
                            candidate_index,
                            color: color.filter(|_| !uses_own_colors),
                            is_background_only,
                        }),
                    );
                }
            }
        }
        best.1
    }

    fn build_derivation(
        &self,
        bank: &Bank,
        base: TermId,
        layers: &[Layer],
        [colors, patches]: [NonterminalId; 2],
    ) -> Option<Derivation> {
        layers.iter().try_rfold(bank.build_derivation(self.nonterminal, base), |below, layer| {
            let name = [["paint", "underpaint"], ["fill", "underfill"]]
                [usize::from(layer.color.is_some())][usize::from(layer.is_background_only)];
            let rule = find_primitive_rule(bank.grammar(), self.nonterminal, name)?;
            let patch = match &self.candidates[layer.candidate_index].source {
                PatchSource::Banked(id) => bank.build_derivation(patches, *id),
                PatchSource::Deduced(derivation) => derivation.clone(),
            };
            let color =
                layer.color.map(|index| bank.build_derivation(colors, self.colors[index].0));
            let operand_nonterminals = [self.nonterminal]
                .into_iter()
                .chain(color.as_ref().map(|_| colors))
                .chain([patches]);
            operand_nonterminals.eq(bank.grammar()[rule].operands.iter().copied()).then(|| {
                bank.grammar().apply_rule(rule, [below].into_iter().chain(color).chain([patch]))
            })
        })
    }
}
