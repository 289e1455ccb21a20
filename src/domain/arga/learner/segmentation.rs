//! The training inputs under one abstraction, and the sets of objects that filters can select in
//! them.

use std::ops::Range;

use foldhash::HashSet;

use super::components::apply_primitive;
use crate::domain::arga::language::{Abstraction, FilterExpr, Object, SegmentedGrid};
use crate::problem::{Term, ensure_stack};
use crate::runtime::WorkBudget;
use crate::search::ExampleSet;
use crate::theory::grid::Grid;

/// With more pairs of objects than this, no rule references `other`.
const MAX_PAIRS: usize = 30_000;
/// Maximum total number of bits in all conjunctions over pairs.
const MAX_BINDER_BITS: usize = 1 << 23;
/// Maximum number of predicates in a learned filter.
const MAX_CONJUNCTS: usize = 3;

/// A predicate, and the objects or pairs of objects that satisfy it.
#[derive(Clone)]
pub struct Filter {
    /// `None` for the constant true predicate.
    pub term: Option<Term>,
    pub passing: ExampleSet,
    /// Whether it binds `other` existentially, which only one predicate of a rule can do
    /// independently.
    binds_other: bool,
}

impl Filter {
    pub fn size(&self) -> u32 {
        self.term.as_ref().map_or(0, Term::size)
    }

    fn and(&self, other: &Filter) -> Filter {
        Filter {
            term: conjoin_terms(&self.term, &other.term),
            passing: self.passing.intersection(&other.passing),
            binds_other: self.binds_other || other.binds_other,
        }
    }
}

pub fn conjoin_terms(a: &Option<Term>, b: &Option<Term>) -> Option<Term> {
    match (a, b) {
        (Some(a), Some(b)) => apply_primitive("and", [a.clone(), b.clone()]),
        _ => a.clone().or(b.clone()),
    }
}

pub struct Segmentation {
    pub abstraction: Term,
    pub grids: Vec<SegmentedGrid>,
    pub library: Vec<Object>,
    /// The grid index and object index of every object.
    pub objects: Vec<(usize, usize)>,
    /// For each object, the index range of its pairs with every other object of its grid.
    pub pair_ranges: Vec<Range<usize>>,
    /// The other object of each pair.
    pub others: Vec<usize>,
    /// Predicates over objects, smallest first.
    filters: Vec<Filter>,
    /// Predicates over pairs, smallest first.
    pub binders: Vec<Filter>,
}

impl Segmentation {
    pub fn new(
        (term, abstraction): &(Term, Abstraction),
        inputs: &[Grid],
        library: Vec<Object>,
    ) -> Segmentation {
        let grids: Vec<SegmentedGrid> =
            inputs.iter().map(|grid| SegmentedGrid::new(grid, *abstraction)).collect();
        let objects: Vec<_> = grids
            .iter()
            .enumerate()
            .flat_map(|(index, grid)| (0..grid.objects.len()).map(move |object| (index, object)))
            .collect();
        let has_pairs =
            grids.iter().map(|grid| grid.objects.len().pow(2)).sum::<usize>() <= MAX_PAIRS;
        let (mut pair_ranges, mut others) = (Vec::new(), Vec::new());
        for &(grid_index, this) in &objects {
            let first = others.len();
            others.extend(
                (0..if has_pairs { grids[grid_index].objects.len() } else { 0 })
                    .filter(|&other| other != this),
            );
            pair_ranges.push(first..others.len());
        }
        Segmentation {
            abstraction: term.clone(),
            grids,
            library,
            objects,
            pair_ranges,
            others,
            filters: Vec::new(),
            binders: Vec::new(),
        }
    }

    /// Returns the size of `term` plus a penalty for each object that it inserts. The library comes
    /// from the outputs, so inserting a large object amounts to hard-coding the output.
    pub fn compute_weight(&self, term: &Term) -> u32 {
        match term.operands() {
            [number, ..] if term.as_op().is_some_and(|op| op.name() == "insert") => {
                let id =
                    number.evaluate(&[]).and_then(|id| usize::try_from(id.as_small_int()?).ok());
                term.size()
                    + id.and_then(|id| self.library.get(id))
                        .map_or(0, |object| 6 + object.cells.len().min(60) as u32)
            }
            operands => {
                1 + operands
                    .iter()
                    .map(|operand| ensure_stack(|| self.compute_weight(operand)))
                    .sum::<u32>()
            }
        }
    }

    /// Whether [`Segmentation::evaluate_predicates`] has been called.
    pub fn is_evaluated(&self) -> bool {
        !self.binders.is_empty()
    }

    /// Computes the objects or pairs that each of `predicates` selects.
    pub fn evaluate_predicates(
        &mut self,
        predicates: &[(Term, FilterExpr)],
        budget: &mut WorkBudget,
    ) {
        let (object_count, pair_count) = (self.objects.len(), self.others.len());
        let pair_subjects: Vec<usize> = self
            .pair_ranges
            .iter()
            .enumerate()
            .flat_map(|(index, pairs)| pairs.clone().map(move |_| index))
            .collect();
        let mut seen: HashSet<ExampleSet> =
            [ExampleSet::full(object_count), ExampleSet::empty(object_count)].into_iter().collect();
        let mut seen_pairs: HashSet<ExampleSet> =
            [ExampleSet::full(pair_count), ExampleSet::empty(pair_count)].into_iter().collect();
        let mut seen_others = HashSet::default();
        let mut binders =
            vec![Filter { term: None, passing: ExampleSet::full(pair_count), binds_other: true }];
        let mut relations = Vec::new();
        for (term, predicate) in predicates {
            let holds = |index: usize, other: usize| {
                predicate.is_satisfied(
                    &self.grids[self.objects[index].0],
                    [self.objects[index].1, other],
                )
            };
            let evaluate_unary =
                || ExampleSet::from_fn(object_count, |index| holds(index, self.objects[index].1));
            let filter =
                |passing, binds_other| Filter { term: Some(term.clone()), passing, binds_other };
            let is_relation = predicate.references_object(0) && predicate.references_object(1);
            if !budget.charge_work(100 + 15 * if is_relation { pair_count } else { object_count }) {
                break;
            }
            if !predicate.references_object(1) {
                self.filters.extend(
                    Some(evaluate_unary())
                        .filter(|passing| seen.insert(passing.clone()))
                        .map(|passing| filter(passing, false)),
                );
                continue;
            }
            let passing = match (!is_relation).then(evaluate_unary) {
                Some(passing_objects) if !seen_others.insert(passing_objects.clone()) => continue,
                Some(passing_objects) => ExampleSet::from_fn(pair_count, |pair| {
                    passing_objects.contains(
                        pair_subjects[pair] - self.objects[pair_subjects[pair]].1
                            + self.others[pair],
                    )
                }),
                None => ExampleSet::from_fn(pair_count, |pair| {
                    holds(pair_subjects[pair], self.others[pair])
                }),
            };
            budget.charge_work(3 * pair_count);
            if seen_pairs.insert(passing.clone()) {
                relations.extend(is_relation.then_some(binders.len()));
                binders.push(filter(passing, true));
            }
        }
        let atomic_binder_count = binders.len();
        for (relation, other) in relations
            .into_iter()
            .flat_map(|relation| (1..atomic_binder_count).map(move |other| (relation, other)))
        {
            if binders.len() * pair_count > MAX_BINDER_BITS
                || !budget.charge_work(200 + pair_count / 16)
            {
                break;
            }
            if seen_pairs.insert(binders[relation].passing.intersection(&binders[other].passing)) {
                binders.push(binders[relation].and(&binders[other]));
            }
        }
        binders.sort_by_key(Filter::size);
        for binder in &binders[1..] {
            budget.charge_work(100 + 10 * object_count);
            let passing = ExampleSet::from_fn(object_count, |index| {
                self.find_first_pair(index, &binder.passing, &binder.passing).is_some()
            });
            self.filters
                .extend(seen.insert(passing.clone()).then(|| Filter { passing, ..binder.clone() }));
        }
        self.filters.sort_by_key(Filter::size);
        self.binders = binders;
    }

    /// Returns the first pair of `object` that is in both `a` and `b`.
    pub fn find_first_pair(&self, object: usize, a: &ExampleSet, b: &ExampleSet) -> Option<usize> {
        let Range { mut start, end } = self.pair_ranges[object];
        while start < end {
            match (a.words()[start / 64] & b.words()[start / 64]) >> (start % 64) {
                0 => start = (start / 64 + 1) * 64,
                word => {
                    return Some(start + word.trailing_zeros() as usize).filter(|&pair| pair < end);
                }
            }
        }
        None
    }

    /// Returns conjunctions that select objects with a high sum of `gains`, each with that sum.
    /// They bind `other` only if `may_bind`.
    pub fn learn_filters(
        &self,
        gains: &[i32],
        may_bind: bool,
        budget: &mut WorkBudget,
    ) -> Vec<(Option<Term>, i32)> {
        let true_filter =
            Filter { term: None, passing: ExampleSet::full(gains.len()), binds_other: !may_bind };
        let mut learned = vec![(None, gains.iter().sum())];
        // A low `loss_weight` favours recall, and a high one favours precision.
        for loss_weight in [1, 8] {
            let mut filter = true_filter.clone();
            for _ in 0..MAX_CONJUNCTS {
                let nonzero_gains: Vec<(usize, i32)> = filter
                    .passing
                    .iter()
                    .map(|index| (index, gains[index]))
                    .filter(|entry| entry.1 != 0)
                    .collect();
                if nonzero_gains.iter().all(|entry| entry.1 > 0)
                    || !budget.charge_work(self.filters.len() * (5 + nonzero_gains.len() * 3 / 2))
                {
                    break;
                }
                let score_filter = |candidate: &Filter| {
                    let kept = nonzero_gains
                        .iter()
                        .map(|&(index, gain)| gain * i32::from(candidate.passing.contains(index)));
                    let (total_gain, total_loss) =
                        kept.fold((0, 0), |(total_gain, total_loss), gain| {
                            (total_gain + gain.max(0), total_loss - gain.min(0))
                        });
                    (total_gain as f32).powi(2)
                        / (1 + total_gain + loss_weight * total_loss) as f32
                        / (1.0 + 0.01 * candidate.size() as f32)
                };
                let candidates = self
                    .filters
                    .iter()
                    .filter(|candidate| !(candidate.binds_other && filter.binds_other));
                let scored = candidates
                    .map(|candidate| (score_filter(candidate), candidate))
                    .filter(|(score, _)| *score > 0.0);
                let Some((_, next)) =
                    scored.reduce(|best, next| if next.0 > best.0 { next } else { best })
                else {
                    break;
                };
                if nonzero_gains.iter().all(|&(index, _)| next.passing.contains(index)) {
                    break;
                }
                filter = filter.and(next);
                learned.push((
                    filter.term.clone(),
                    filter.passing.iter().map(|index| gains[index]).sum(),
                ));
            }
        }
        learned
    }
}
