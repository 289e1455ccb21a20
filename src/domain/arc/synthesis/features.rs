//! Predicates and further features that compare an object's feature with constants, or with the
//! same feature of the other objects of its grid.

use std::ops::Range;

use itertools::Itertools;

use super::conjunction::Atom;
use super::rules::Type;
use super::scope::{ABSENCE_COST, TypedTerm};
use super::stamps::build_stamp_expression;
use crate::domain::arc::template::{Expression, expression};
use crate::search::ExampleSet;
use crate::theory::Value;

/// The number of a feature's smallest values that it is compared with.
const MAX_THRESHOLDS: usize = 10;
/// The most cells of a constant shape that objects are compared with, and its cost.
const MAX_CONSTANT_SHAPE_CELLS: usize = 16;
const CONSTANT_SHAPE_COST: u32 = 4;
/// The highest level of a feature from which further features are derived.
const MAX_BASE_LEVEL: u32 = 3;

/// Maps each row's value of `feature`, and the values of all rows of its example, by `compute`.
fn map_within_examples<T, R>(
    values: &[T],
    row_ranges: &[Range<usize>],
    compute: impl Fn(&T, &[T]) -> R,
) -> Vec<R> {
    let compute = &compute;
    row_ranges
        .iter()
        .map(|range| &values[range.clone()])
        .flat_map(|peers| peers.iter().map(move |value| compute(value, peers)))
        .collect()
}

/// The predicates on `feature`, which is defined on every object of the set `peers`. The first
/// `training_count` of `row_ranges` belong to training pairs.
pub(super) fn derive_predicates(
    feature: &TypedTerm,
    peers: &Expression,
    row_ranges: &[Range<usize>],
    training_count: usize,
) -> Vec<Atom> {
    let (term, mut predicates) = (&feature.expression, Vec::new());
    let mut add_predicate = |expression, extra_cost: u32, holds: &dyn Fn(usize) -> bool| {
        let members = ExampleSet::from_fn(feature.values.len(), holds);
        // A predicate that splits the objects of every training input should split a test input's.
        let mut splits = row_ranges.iter().map(|range| !range.clone().map(holds).all_equal());
        let is_suspect = splits.by_ref().take(training_count).all(|is_split| is_split)
            && splits.any(|is_split| !is_split);
        predicates.push(Atom::new(
            members,
            expression,
            feature.cost + extra_cost + if is_suspect { ABSENCE_COST } else { 0 },
        ));
    };
    if feature.kind == Type::Bool {
        add_predicate(term.clone(), 0, &|row| feature.values[row] == Value::Bool(true));
    }
    if feature.kind == Type::Key {
        let training_shapes = row_ranges[..training_count].iter().flat_map(|range| {
            feature.values[range.clone()].iter().filter_map(Value::as_patch).unique()
        });
        let small_shapes = training_shapes
            .filter(|shape| !shape.is_colored() && shape.len() <= MAX_CONSTANT_SHAPE_CELLS);
        for shape in small_shapes.unique().take(2 * MAX_THRESHOLDS) {
            if let Some((constant, _)) = build_stamp_expression(shape) {
                add_predicate(
                    expression!("equality(A, B)", term, constant),
                    CONSTANT_SHAPE_COST,
                    &|row| feature.values[row].as_patch() == Some(shape),
                );
            }
        }
    }
    let Some(numbers) =
        feature.values.iter().map(Value::as_small_int).collect::<Option<Vec<i64>>>()
    else {
        return predicates;
    };
    if feature.kind == Type::Int {
        let is_maximum = map_within_examples(&numbers, row_ranges, |number, peers| {
            peers.iter().all(|other| other <= number)
        });
        let is_minimum = map_within_examples(&numbers, row_ranges, |number, peers| {
            peers.iter().all(|other| other >= number)
        });
        add_predicate(
            expression!("equality(A, valmax(B, C))", term, peers, term.to_function()),
            1,
            &|row| is_maximum[row],
        );
        add_predicate(
            expression!("equality(A, valmin(B, C))", term, peers, term.to_function()),
            1,
            &|row| is_minimum[row],
        );
        add_predicate(expression!("even(A)", term), 3, &|row| numbers[row] % 2 == 0);
    }
    for threshold in numbers.iter().copied().sorted_unstable().dedup().take(MAX_THRESHOLDS) {
        let constant = Expression::from_constant(threshold);
        let cost = if feature.kind == Type::Color || threshold <= 1 {
            1
        } else {
            2 + u32::from(threshold > 6)
        };
        add_predicate(expression!("equality(A, B)", term, constant), cost, &|row| {
            numbers[row] == threshold
        });
        if feature.kind == Type::Int {
            add_predicate(expression!("greater(A, B)", term, constant), cost + 1, &|row| {
                numbers[row] > threshold
            });
        }
    }
    predicates
}

/// The number of objects that share an object's value of `feature`, and that value's ranks.
pub(super) fn derive_features(
    feature: &TypedTerm,
    peers: &Expression,
    row_ranges: &[Range<usize>],
) -> Vec<TypedTerm> {
    let (term, function, mut features) =
        (&feature.expression, feature.expression.to_function(), Vec::new());
    let mut add_feature = |expression, extra_cost: u32, counts: Vec<usize>| {
        let values = counts.into_iter().map(|count| Value::from(count as i64)).collect();
        features.push(TypedTerm::new(Type::Int, expression, values, feature.cost + extra_cost));
    };
    if feature.level > MAX_BASE_LEVEL || feature.kind == Type::Bool {
        return features;
    }
    let counts = map_within_examples(&feature.values, row_ranges, |value, peers| {
        peers.iter().filter(|other| *other == value).count()
    });
    add_feature(
        expression!("size(sfilter(A, matcher(B, C)))", peers, function, term),
        1 + u32::from(feature.kind == Type::Int),
        counts,
    );
    if feature.kind == Type::Int {
        let numbers = feature.values.iter().map(Value::as_small_int).collect_vec();
        let rank_by = |ordering| {
            map_within_examples(&numbers, row_ranges, |number, peers| {
                peers
                    .iter()
                    .filter(|other| other.cmp(&number) == ordering)
                    .sorted_unstable()
                    .dedup()
                    .count()
            })
        };
        add_feature(
            expression!("size(sfilter(apply(B, A), rbind(greater, C)))", peers, function, term),
            2,
            rank_by(std::cmp::Ordering::Greater),
        );
        add_feature(
            expression!("size(sfilter(apply(B, A), lbind(greater, C)))", peers, function, term),
            2,
            rank_by(std::cmp::Ordering::Less),
        );
    }
    features
}
