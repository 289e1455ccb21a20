//! Deduces patches of the form `mapply(reshape, sfilter(objects, test))`, far beyond the sizes that
//! are banked.
//!
//! A banked function is applied to each object separately. The objects for which it draws the
//! expected colour, and those for which it does not, are then the positive and negative examples
//! for choosing a banked predicate.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::find_primitive_rule;
use super::layers::{CellMask, LayerState, PatchCandidate, PatchSource, TargetGrids};
use crate::domain::arc::language;
use crate::problem::{Derivation, NonterminalId};
use crate::runtime::{WorkBudget, tuning};
use crate::search::ExampleSet;
use crate::search::bank::{Bank, TermId};
use crate::theory::Value;
use crate::theory::grid::{Cell, Color};

/// Sets with more objects than this, over all rows, are ignored as noise.
const MAX_OBJECTS: usize = 256;
const MAX_PREDICATES: TermId = 600;

/// The objects of one banked set, and the predicates that distinguish them.
struct ObjectSet {
    /// Pairs of a row index and an object.
    objects: Vec<(usize, Value)>,
    predicates: Vec<(TermId, ExampleSet)>,
    seen: HashSet<ExampleSet>,
    tried_predicate_count: TermId,
    tried_function_count: TermId,
    /// Each function that is correct for some objects only, with the objects that its filter should
    /// select and those that it must reject.
    filter_goals: Vec<(TermId, ExampleSet, ExampleSet)>,
}

/// The resumable patch search of one `LayerSynthesizer`.
#[derive(Default)]
pub(super) struct FilteredPatchSearch {
    object_sets: HashMap<TermId, ObjectSet>,
    /// A set and a function are tried once the product of their ranks is at most this.
    max_rank_product: TermId,
}

impl FilteredPatchSearch {
    /// Returns new candidates of the nonterminal `patches` that fix some mismatched cells of
    /// `state`.
    pub fn deduce_patches(
        &mut self,
        bank: &mut Bank,
        patches: NonterminalId,
        target: &TargetGrids,
        state: &LayerState,
        budget: &mut WorkBudget,
    ) -> Option<Vec<PatchCandidate>> {
        let grammar = bank.grammar().clone();
        let mapply = find_primitive_rule(&grammar, patches, "mapply")?;
        let [functions, sets] = grammar[mapply].operands[..] else { return None };
        let sfilter = find_primitive_rule(&grammar, sets, "sfilter")?;
        let predicates = grammar[sfilter].operands[1];
        let mut found: Vec<Derivation> = Vec::new();
        for _ in 0..2 {
            for set in 0..bank.term_table(sets).len().min(self.max_rank_product / 8) {
                let object_set = self
                    .object_sets
                    .entry(set)
                    .or_insert_with(|| ObjectSet::new(bank, sets, set, budget));
                let (old_goal_count, old_predicate_count) =
                    (object_set.filter_goals.len(), object_set.predicates.len());
                let max_rank = self.max_rank_product / (set + 1);
                object_set.evaluate_functions(bank, functions, max_rank, target, state, budget);
                object_set.evaluate_predicates(
                    bank,
                    predicates,
                    (2 * max_rank).min(MAX_PREDICATES),
                    budget,
                );
                let first_goal = if object_set.predicates.len() > old_predicate_count {
                    0
                } else {
                    old_goal_count
                };
                for (function, predicate) in object_set.solve_filter_goals(first_goal, budget) {
                    let all_objects = bank.build_derivation(sets, set);
                    let chosen = predicate.map_or(all_objects.clone(), |predicate| {
                        grammar.apply_rule(
                            sfilter,
                            [all_objects, bank.build_derivation(predicates, predicate)],
                        )
                    });
                    found.push(
                        grammar.apply_rule(
                            mapply,
                            [bank.build_derivation(functions, function), chosen],
                        ),
                    );
                }
                if budget.is_exhausted() {
                    break;
                }
            }
            if !budget.is_exhausted() {
                self.max_rank_product =
                    (self.max_rank_product + self.max_rank_product / 2 + 16).min(1 << 20);
            }
        }
        let stop = budget.context().stop.clone();
        let build_candidate = |derivation: Derivation| {
            budget.charge_work(1_500 * bank.row_count() * derivation.size() as usize);
            let lanes = bank
                .evaluate_derivation(&derivation)
                .filter(|lanes| !lanes.contains(&crate::theory::batch_eval::UNDEFINED))?;
            let mask = CellMask::from_patches(
                lanes.iter().map(|&lane| bank.interner().get_value(lane)),
                target,
            )?;
            Some(PatchCandidate {
                mask,
                size: derivation.size(),
                source: PatchSource::Deduced(derivation),
            })
        };
        Some(
            found
                .into_iter()
                .take_while(|_| !stop.is_raised())
                .filter_map(build_candidate)
                .collect(),
        )
    }
}

impl ObjectSet {
    fn new(bank: &Bank, sets: NonterminalId, set: TermId, budget: &mut WorkBudget) -> ObjectSet {
        let of_row = |(row, &lane)| {
            language::unpack_items(bank.interner().get_value(lane))
                .into_iter()
                .flatten()
                .map(move |object| (row, object))
        };
        let mut objects: Vec<(usize, Value)> =
            bank.term_table(sets).outputs(set).iter().enumerate().flat_map(of_row).collect();
        budget.charge_work(200 + 30 * objects.len());
        if objects.len() > MAX_OBJECTS {
            objects.clear();
        }
        ObjectSet {
            objects,
            predicates: Vec::new(),
            seen: HashSet::default(),
            tried_predicate_count: 0,
            tried_function_count: 0,
            filter_goals: Vec::new(),
        }
    }

    /// Yields the row index and the result of the banked function `id` for each object.
    fn apply_to_objects<'a>(
        &'a self,
        bank: &'a Bank,
        nonterminal: NonterminalId,
        id: TermId,
    ) -> impl Iterator<Item = Option<(usize, Value)>> {
        let lanes = bank.term_table(nonterminal).outputs(id);
        self.objects.iter().map(|(row, object)| {
            Some((
                *row,
                language::call_function(
                    bank.interner().get_value(lanes[*row]),
                    std::slice::from_ref(object),
                )?,
            ))
        })
    }

    fn evaluate_predicates(
        &mut self,
        bank: &Bank,
        predicates: NonterminalId,
        max_count: TermId,
        budget: &mut WorkBudget,
    ) {
        while !self.filter_goals.is_empty()
            && self.tried_predicate_count < max_count.min(bank.term_table(predicates).len())
            && budget.charge_work(tuning::ARC_SELECTION_CALL_WORK.get() / 3 * self.objects.len())
        {
            let truths: Option<Vec<bool>> = self
                .apply_to_objects(bank, predicates, self.tried_predicate_count)
                .map(|result| result?.1.as_bool())
                .collect();
            let passing =
                truths.map(|truths| ExampleSet::from_fn(truths.len(), |index| truths[index]));
            self.predicates.extend(
                passing
                    .filter(|passing| self.seen.insert(passing.clone()))
                    .map(|passing| (self.tried_predicate_count, passing)),
            );
            self.tried_predicate_count += 1;
        }
    }

    fn evaluate_functions(
        &mut self,
        bank: &Bank,
        functions: NonterminalId,
        max_count: TermId,
        target: &TargetGrids,
        state: &LayerState,
        budget: &mut WorkBudget,
    ) {
        let object_count = self.objects.len();
        while object_count > 0
            && self.tried_function_count < max_count.min(bank.term_table(functions).len())
            && budget.charge_work(tuning::ARC_SELECTION_CALL_WORK.get() * object_count)
        {
            let function = self.tried_function_count;
            self.tried_function_count += 1;
            let compute_effect = |result: Option<(usize, Value)>| {
                let (row, patch) = result?;
                Some(DrawEffect::from_cells(
                    patch
                        .as_patch()?
                        .cells()
                        .filter_map(|cell| Some((cell, target.get_cell_index(row, cell)?))),
                    target,
                    state,
                ))
            };
            let Some(effects) = self
                .apply_to_objects(bank, functions, function)
                .map(compute_effect)
                .collect::<Option<Vec<DrawEffect>>>()
            else {
                continue;
            };
            let modes = effects
                .iter()
                .fold(0, |modes, effect| modes | effect.fixing_modes & effect.safe_modes);
            let build_filter_goal = |mode: u32| {
                let has = |bits: u32| bits >> mode & 1 == 1;
                let positives = ExampleSet::from_fn(object_count, |index| {
                    has(effects[index].fixing_modes & effects[index].safe_modes)
                });
                (
                    function,
                    positives,
                    ExampleSet::from_fn(object_count, |index| !has(effects[index].safe_modes)),
                )
            };
            self.filter_goals.extend(
                (0..u32::BITS)
                    .filter(|mode| modes >> mode & 1 == 1)
                    .map(build_filter_goal)
                    .unique(),
            );
        }
    }

    /// Removes the filter goals from index `first` on that a predicate satisfies or that need no
    /// filter, and returns the function and predicate of each.
    fn solve_filter_goals(
        &mut self,
        first: usize,
        budget: &mut WorkBudget,
    ) -> Vec<(TermId, Option<TermId>)> {
        budget.charge_work((self.filter_goals.len() - first) * (20 + 4 * self.predicates.len()));
        let mut solved = Vec::new();
        let mut unsolved = self.filter_goals.split_off(first);
        unsolved.retain(|(function, positives, negatives)| {
            let consistent = self.predicates.iter().filter(|(_, passing)| {
                passing.count_intersection(negatives) == 0 && positives.is_subset(passing)
            });
            // Some predicate separates almost any single object from the others, so one positive
            // example is no evidence.
            let predicate = if negatives.is_empty() {
                Some(None)
            } else {
                consistent
                    .map(|&(predicate, _)| Some(predicate))
                    .next()
                    .filter(|_| positives.count() > 1)
            };
            solved.extend(predicate.map(|predicate| (*function, predicate)));
            predicate.is_none() && positives.count() > 1
        });
        self.filter_goals.append(&mut unsolved);
        solved
    }
}

/// The effect of drawing some cells, with one bit for each draw mode: ten colours and the cells'
/// own, on all cells or on the background only.
struct DrawEffect {
    safe_modes: u32,
    fixing_modes: u32,
}

impl DrawEffect {
    const OWN_COLORS: Color = 10;
    const BACKGROUND_ONLY_SHIFT: u32 = 16;

    fn from_cells(
        cells: impl Iterator<Item = (Cell, usize)>,
        target: &TargetGrids,
        state: &LayerState,
    ) -> DrawEffect {
        let mut effect = DrawEffect { safe_modes: u32::MAX, fixing_modes: 0 };
        for (cell, index) in cells {
            let expected = target.colors[index];
            let correct = 1 << expected.clamp(0, 9)
                | u32::from(cell.color == expected) << DrawEffect::OWN_COLORS;
            let (correct, no_op_modes) = if state.background.contains(index) {
                (correct | correct << DrawEffect::BACKGROUND_ONLY_SHIFT, 0)
            } else {
                (correct, u32::MAX << DrawEffect::BACKGROUND_ONLY_SHIFT)
            };
            effect.safe_modes &= correct | no_op_modes;
            effect.fixing_modes |= if state.mismatched.contains(index) { correct } else { 0 };
        }
        effect
    }
}
