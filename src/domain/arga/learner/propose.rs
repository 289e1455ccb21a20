//! Proposes the next rule: a transform that reduces the error on some objects, and a filter that
//! selects those.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;

use super::components::apply_primitive;
use super::gains::GainEstimator;
use super::segmentation::{Segmentation, conjoin_terms};
use crate::domain::arga::language::{AST_NODE, Action, ObjectEdit, Scene, Transform};
use crate::problem::{Node, Term};
use crate::runtime::WorkBudget;
use crate::search::ExampleSet;
use crate::theory::domain_value::DomainValue;
use crate::theory::grid::Grid;

/// Maximum number of steps that one rule moves an object. Intermediate steps need not reduce the
/// error, so they are tried together.
const MAX_STEPS: i32 = 6;
/// Maximum number of transforms for which a filter is learned.
const MAX_TRANSFORMS: usize = 28;
/// Maximum number of bindings of `other` with which a transform is tried.
const MAX_BINDERS: usize = 3;
/// Maximum number of proposed rules.
const MAX_PROPOSED_RULES: usize = 20;

/// A transform, and its gain on each object.
struct TransformCandidate {
    transforms: Term,
    /// The predicate that binds `other`, if an argument depends on `other`.
    binder: Option<Option<Term>>,
    gains: Vec<i32>,
}

/// Returns the maximum gain of any filter, with penalties for negative `gains` and for `size`.
fn estimate_max_gain(gains: impl Iterator<Item = i32>, size: u32) -> i64 {
    let (total_gain, regression_count) =
        gains.fold((0, 0), |(total_gain, regression_count), gain| {
            (total_gain + i64::from(gain.max(0)), regression_count + i64::from(gain < 0))
        });
    if total_gain == 0 {
        0
    } else {
        1_000_000 * total_gain / (40 + i64::from(size)) - regression_count
    }
}

pub struct RuleProposer<'a> {
    segmentation: &'a Segmentation,
    estimators: Vec<GainEstimator<'a>>,
    gain_cache: HashMap<(usize, Action), i32>,
}

impl<'a> RuleProposer<'a> {
    pub fn new(
        segmentation: &'a Segmentation,
        scenes: &'a [Scene],
        outputs: &'a [Grid],
    ) -> RuleProposer<'a> {
        RuleProposer {
            segmentation,
            estimators: scenes
                .iter()
                .zip(outputs)
                .map(|(scene, output)| GainEstimator::new(scene, output))
                .collect(),
            gain_cache: HashMap::default(),
        }
    }

    /// Returns the rules with the best estimated gain, each using one of `transforms`.
    pub fn propose_rules(
        &mut self,
        transforms: &[(Term, Transform)],
        budget: &mut WorkBudget,
    ) -> Vec<Term> {
        let mut candidates = Vec::new();
        for (term, transform) in transforms {
            if matches!(transform, ObjectEdit::Insert { object, .. } if *object >= self.segmentation.library.len())
                || budget.is_exhausted()
            {
                continue;
            }
            let mut repeated = Some(term.clone());
            for steps in 1..=if matches!(transform, ObjectEdit::Move(_)) { MAX_STEPS } else { 1 } {
                candidates.extend(
                    repeated
                        .iter()
                        .flat_map(|all| self.evaluate_transform(all, transform, steps, budget)),
                );
                repeated = repeated.and_then(|rest| apply_primitive("apply", [term.clone(), rest]));
            }
        }
        let size = |candidate: &TransformCandidate| {
            self.segmentation.compute_weight(&candidate.transforms)
                + candidate.binder.iter().flatten().map(Term::size).sum::<u32>()
        };
        candidates.retain(|candidate| candidate.gains.iter().any(|&gain| gain > 0));
        candidates.sort_by_cached_key(|candidate| {
            Reverse(estimate_max_gain(candidate.gains.iter().copied(), size(candidate)))
        });
        // Transforms with equal gains are usually equivalent, but not always, so two of each are
        // kept.
        let mut count_by_gains: HashMap<&[i32], u32> = HashMap::default();
        let distinct = candidates.iter().filter(|candidate| {
            *count_by_gains.entry(&candidate.gains).and_modify(|count| *count += 1).or_default() < 2
        });
        let mut rules = Vec::new();
        for candidate in distinct.take(MAX_TRANSFORMS) {
            for (filter, gain) in self.segmentation.learn_filters(
                &candidate.gains,
                candidate.binder.is_none(),
                budget,
            ) {
                let filter = conjoin_terms(&filter, &candidate.binder.clone().flatten());
                let filter = filter.unwrap_or_else(|| {
                    Term::leaf(Node::Literal(DomainValue::Keyword("always").into()), AST_NODE)
                });
                rules.extend(
                    apply_primitive("rule", [filter, candidate.transforms.clone()])
                        .filter(|_| gain > 0)
                        .map(|rule| (rule, gain)),
                );
            }
        }
        rules.sort_by_cached_key(|(rule, gain)| {
            Reverse(estimate_max_gain([*gain].into_iter(), self.segmentation.compute_weight(rule)))
        });
        rules.into_iter().map(|(rule, _)| rule).unique().take(MAX_PROPOSED_RULES).collect()
    }

    /// Returns the gain of `transform`, applied `steps` times to the object at `object_index` with
    /// `other`; `None` if it is undefined there.
    fn estimate_gain(
        &mut self,
        transform: &Transform,
        steps: i32,
        object_index: usize,
        other: usize,
        budget: &mut WorkBudget,
    ) -> Option<i32> {
        let (grid_index, this) = self.segmentation.objects[object_index];
        budget.charge_work(60);
        let action = match transform
            .resolve_arguments(&self.segmentation.grids[grid_index], [this, other])?
        {
            ObjectEdit::Move((row_delta, column_delta)) => {
                ObjectEdit::Move((steps * row_delta, steps * column_delta))
            }
            action => action,
        };
        let mut compute_gain = || {
            let (gain, cells) =
                self.estimators[grid_index].estimate_gain(this, action, &self.segmentation.library);
            budget.charge_work(80 + 12 * cells);
            gain
        };
        Some(if this == other {
            compute_gain()
        } else {
            *self.gain_cache.entry((object_index, action)).or_insert_with(compute_gain)
        })
    }

    fn evaluate_transform(
        &mut self,
        term: &Term,
        transform: &Transform,
        steps: i32,
        budget: &mut WorkBudget,
    ) -> Vec<TransformCandidate> {
        let segmentation = self.segmentation;
        let objects = 0..segmentation.objects.len();
        if !transform.references_other() {
            let gains = objects
                .map(|object_index| {
                    self.estimate_gain(
                        transform,
                        steps,
                        object_index,
                        segmentation.objects[object_index].1,
                        budget,
                    )
                    .unwrap_or(0)
                })
                .collect();
            return vec![TransformCandidate { transforms: term.clone(), binder: None, gains }];
        }
        if matches!(transform, ObjectEdit::Insert { .. }) && segmentation.others.len() > 400 {
            return Vec::new();
        }
        self.gain_cache.clear();
        let pairs = objects.clone().flat_map(|object_index| {
            segmentation.pair_ranges[object_index]
                .clone()
                .map(move |pair| (object_index, segmentation.others[pair]))
        });
        let pair_gains: Vec<Option<i32>> = pairs
            .map(|(object_index, other)| {
                self.estimate_gain(transform, steps, object_index, other, budget)
            })
            .collect();
        let improved_objects: Vec<usize> = objects
            .clone()
            .filter(|&object_index| {
                pair_gains[segmentation.pair_ranges[object_index].clone()]
                    .iter()
                    .any(|gain| *gain > Some(0))
            })
            .collect();
        if improved_objects.is_empty() {
            return Vec::new();
        }
        let defined = ExampleSet::from_fn(pair_gains.len(), |pair| pair_gains[pair].is_some());
        let gain = |object_index: usize, passing: &ExampleSet| {
            segmentation
                .find_first_pair(object_index, passing, &defined)
                .and_then(|pair| pair_gains[pair])
                .unwrap_or(0)
        };
        budget.charge_work(
            segmentation.binders.len() * (20 + 5 * improved_objects.len())
                + 60 * segmentation.objects.len(),
        );
        // A binder's gain is estimated on `improved_objects`; negative gains are counted only for
        // the best few binders.
        let estimates = segmentation.binders.iter().map(|binder| {
            (
                Reverse(estimate_max_gain(
                    improved_objects
                        .iter()
                        .map(|&object_index| gain(object_index, &binder.passing)),
                    binder.size() / 4,
                )),
                binder,
            )
        });
        let candidates = estimates
            .k_smallest_by_key(4 * MAX_BINDERS, |(estimate, _)| *estimate)
            .map(|(_, binder)| TransformCandidate {
                transforms: term.clone(),
                binder: Some(binder.term.clone()),
                gains: objects
                    .clone()
                    .map(|object_index| gain(object_index, &binder.passing))
                    .collect(),
            });
        let mut candidates = candidates.collect_vec();
        candidates[1..]
            .sort_by_cached_key(|candidate| Reverse(candidate.gains.iter().sum::<i32>()));
        candidates.truncate(MAX_BINDERS);
        candidates
    }
}
