//! Tuples and sets.

use itertools::Itertools;

use super::container::{Container, choose_first};
use super::set_order::choose_item;
use super::values::{
    FromValue, IntoValue, compare_values, is_set, require_ordered, unpack_cell, unpack_items,
};
use crate::theory::Value;
use crate::theory::grid::{MAX_ITEMS, Patch};

/// The items of all the items of `outer`, in a container of the same kind.
pub(super) fn merge_containers(outer: &Container) -> Option<Value> {
    let (is_set, parts) = (outer.is_set, &outer.values);
    let patches: Option<Vec<&Patch>> = parts.iter().map(Value::as_patch).collect();
    let is_one_kind = |patches: &Vec<&Patch>| {
        patches.iter().filter(|patch| !patch.is_empty()).map(|patch| patch.is_colored()).all_equal()
    };
    if let Some(patches) = patches.filter(|patches| is_set && is_one_kind(patches)) {
        return Patch::new(patches.into_iter().flat_map(Patch::cells)).into_value();
    }
    let (mut items, mut first_rank) = (Vec::new(), 0);
    for (_, group) in &outer.iter_ranked_items().chunk_by(|&(rank, _)| rank) {
        let group = group.collect_vec();
        for (_, part) in &group {
            let part = Container::from_value(part)?;
            let get_rank = |rank| if group.len() == 1 { first_rank + rank } else { first_rank };
            items.extend(
                part.iter_ranked_items().map(|(rank, item)| (get_rank(rank), item.clone())),
            );
            (items.len() <= MAX_ITEMS).then_some(())?;
        }
        first_rank = items.last().map_or(0, |(rank, _)| rank + 1);
    }
    if is_set {
        return Container::set(items.into_iter().map(|(_, item)| item)).into_value();
    }
    Container::from_ranked_items(items).into_value()
}

/// The items of `a` that are in `b` if `keep_shared`, and otherwise those that are not.
fn filter_by_membership(a: &Value, b: &Value, keep_shared: bool) -> Option<Value> {
    if let Some((a, b)) = a.as_patch().zip(b.as_patch()) {
        return a.filter_by_membership(b, keep_shared).into_value();
    }
    let others: foldhash::HashSet<Value> = unpack_items(b)?.into_iter().collect();
    Container::from_value(a)?
        .filter_items(|item| Some(others.contains(item) == keep_shared))
        .into_value()
}

fn contains_item(container: &Value, item: &Value) -> Option<bool> {
    Some(match container.as_patch() {
        Some(patch) => unpack_cell(item).is_some_and(|cell| patch.contains(cell)),
        None => unpack_items(container)?.contains(item),
    })
}

fn remove_duplicates(tuple: Container) -> Option<Container> {
    let mut seen = foldhash::HashSet::default();
    (!tuple.is_set).then(|| tuple.filter_items(|item| Some(seen.insert(item.clone()))))?
}

fn count_items(container: &Value) -> Option<usize> {
    container.as_patch().map(Patch::len).or_else(|| Some(unpack_items(container)?.len()))
}

/// The item that minimizes its occurrence count multiplied by `sign`.
fn select_by_frequency(mut tuple: Container, sign: isize) -> Option<Value> {
    (!tuple.is_set).then_some(())?;
    tuple.values.sort_by(compare_values);
    let counts = tuple.values.into_iter().dedup_with_count();
    choose_item(counts.min_set_by_key(|(count, _)| sign * *count as isize).iter())
        .map(|(_, item)| item.clone())
}

fn unpack_integers(container: &Container) -> Option<Vec<i32>> {
    container.values.iter().map(i32::from_value).collect()
}

fn build_interval(start: i32, stop: i32, step: i32) -> Option<Container> {
    let values = std::iter::successors(Some(start), |value| Some(value + step))
        .take_while(|value| (stop - value) * step.signum() > 0);
    (step != 0).then(|| Container::tuple(values.map(|value| i64::from(value).into())))
}

fn build_pair(a: Value, b: Value) -> Option<Value> {
    Container::tuple([a, b]).into_value()
}

/// The set of `combine` applied to each item of `a` with each item of `b`.
pub(super) fn map_product(
    a: &Container,
    b: &Container,
    combine: impl Fn(Value, Value) -> Option<Value>,
) -> Option<Container> {
    let pairs = a.values.iter().cartesian_product(&b.values).take(MAX_ITEMS + 1);
    pairs
        .map(|(a, b)| combine(a.clone(), b.clone()))
        .collect::<Option<Vec<_>>>()
        .map(Container::set)
}

primitives! {
    "size"(container: &Value) count_items(container);
    "contained"(item: &Value, container: &Value) contains_item(container, require_ordered(item)?);
    "combine"(a: &Value, b: &Value) merge_containers(&Container { is_set: is_set(a), ..Container::tuple([a.clone(), b.clone()]) });
    "intersection"(a: &Value, b: &Value) (is_set(a) && is_set(b)).then(|| filter_by_membership(a, b, true));
    "difference"(a: &Value, b: &Value) filter_by_membership(a, b, false);
    "dedupe"(tuple: Container) remove_duplicates(tuple);
    "repeat"(item: &Value, times: i32) Container::tuple((0..times).map(|_| item.clone()));
    "merge"(outer: Container) merge_containers(&outer);
    "maximum"(container: Container) unpack_integers(&container)?.into_iter().max().unwrap_or(0);
    "minimum"(container: Container) unpack_integers(&container)?.into_iter().min().unwrap_or(0);
    "mostcommon"(tuple: Container) select_by_frequency(tuple, -1);
    "leastcommon"(tuple: Container) select_by_frequency(tuple, 1);
    "initset"(item: &Value) Container::set([item.clone()]);
    "insert"(item: &Value, set: Container) set.is_set.then(|| Container::set(set.values.into_iter().chain([item.clone()])));
    "remove"(item: &Value, container: Container) container.filter_items(|other| Some(other != require_ordered(item)?));
    "totuple"(container: Container) match container.is_set {
        true => Container::from_ranked_items(container.iter_ranked_items().map(|(rank, item)| (rank, item.clone()))),
        false => container,
    };
    "first"(container: Container) choose_first(container.iter_ranked_items());
    "last"(container: Container) choose_first(container.iter_ranked_items().rev());
    "other"(container: Container, item: &Value) require_ordered(item).and(choose_first(container.iter_ranked_items().filter(|(_, other)| *other != item)));
    "interval"(start: i32, stop: i32, step: i32) build_interval(start, stop, step);
    "product"(a: Container, b: Container) map_product(&a, &b, build_pair);
    "pair"(a: Container, b: Container) a.zip_with(b, build_pair);
    "sizefilter"(outer: Container, target_size: i32) {
        let sizes: Vec<usize> = outer.values.iter().map(count_items).collect::<Option<_>>()?;
        Container::set(outer.values.into_iter().zip(sizes).filter(|(_, size)| *size as i32 == target_size).map(|(item, _)| item))
    };
}
