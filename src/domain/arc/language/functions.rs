//! Functions as values: combinators, and the primitives that take a function.

use std::cell::Cell;
use std::cmp::Ordering;

use itertools::Itertools;
use smallvec::SmallVec;

use super::container::{Container, choose_first};
use super::containers::{map_product, merge_containers};
use super::set_order::merge_choices;
use super::values::{IntoValue, compare_values, require_ordered};
use super::work_meter::apply_primitive;
use crate::theory::domain_value::DomainValue;
use crate::theory::{Closure, Value};

/// The maximum number of calls within one top-level call, since nested loops could run for hours.
const MAX_CALLS: u32 = 1 << 16;

impl IntoValue for Closure {
    fn into_value(self) -> Option<Value> {
        Some(self.into())
    }
}

/// The result of `function` on `arguments`; `None` if it fails, exceeds `MAX_CALLS` or is not a
/// function.
pub fn call_function(function: &Value, arguments: &[Value]) -> Option<Value> {
    thread_local!(static CALLS: Cell<u32> = const { Cell::new(0) });
    let Value::Datum(DomainValue::Function(closure)) = function else { return None };
    let previous_call_count = CALLS.replace(CALLS.get().saturating_add(1));
    let result = if previous_call_count < MAX_CALLS {
        stacker::maybe_grow(64 << 10, 1 << 20, || {
            merge_choices(|| invoke_closure(closure, arguments))
        })
    } else {
        None
    };
    if previous_call_count == 0 {
        CALLS.set(0);
    }
    result
}

fn invoke_closure(closure: &Closure, arguments: &[Value]) -> Option<Value> {
    let concat_arguments =
        |a: &[Value], b: &[Value]| a.iter().chain(b).cloned().collect::<SmallVec<Value, 4>>();
    match (closure, arguments) {
        (Closure::Primitive(primitive), _) => apply_primitive(primitive, arguments),
        (Closure::Chain(parts), [argument]) => {
            parts.iter().try_rfold(argument.clone(), |value, part| call_function(part, &[value]))
        }
        (Closure::Fork([outer, a, b]), [_]) => {
            call_function(outer, &[call_function(a, arguments)?, call_function(b, arguments)?])
        }
        (Closure::Matcher(function, value), [_]) => Some(
            (require_ordered(&call_function(function, arguments)?)? == require_ordered(value)?)
                .into(),
        ),
        (Closure::LeftBound(function, value), [_, ..]) => {
            call_function(function, &concat_arguments(std::slice::from_ref(value), arguments))
        }
        (Closure::RightBound(function, value), [_, ..]) => {
            call_function(function, &concat_arguments(arguments, std::slice::from_ref(value)))
        }
        (Closure::Power(function, iteration_count), [argument]) => (0..*iteration_count)
            .try_fold(argument.clone(), |value, _| call_function(function, &[value])),
        _ => None,
    }
}

/// The results of `function` on the items of `container`, in a container of the same kind.
fn map_items(function: &Value, container: Container) -> Option<Container> {
    let results =
        container.values.iter().map(|item| call_function(function, std::slice::from_ref(item)));
    Some(Container { values: results.collect::<Option<_>>()?, ..container })
}

/// The triples `(function(item), rank, item)` for the items of `container`.
fn compute_keys<'a>(
    function: &Value,
    container: &'a Container,
) -> Option<Vec<(Value, usize, &'a Value)>> {
    let compute_key = |(rank, item)| {
        let key = call_function(function, std::slice::from_ref(item))?;
        require_ordered(&key).is_some().then_some((key, rank, item))
    };
    container.iter_ranked_items().map(compute_key).collect()
}

fn sort_by_key(container: &Container, function: &Value) -> Option<Container> {
    let mut keys = compute_keys(function, container)?;
    keys.sort_by(|a, b| compare_values(&a.0, &b.0));
    let groups = keys.chunk_by(|a, b| a.0 == b.0 && a.1 == b.1).enumerate();
    let items =
        groups.flat_map(|(rank, group)| group.iter().map(move |entry| (rank, entry.2.clone())));
    Some(Container::from_ranked_items(items))
}

/// The triples of [`compute_keys`] with the maximum key if `ordering` is `Greater`, or the minimum
/// if it is `Less`.
fn find_extrema<'a>(
    container: &'a Container,
    function: &Value,
    ordering: Ordering,
) -> Option<Vec<(Value, usize, &'a Value)>> {
    let keys = compute_keys(function, container)?.into_iter();
    Some(match ordering {
        Ordering::Greater => keys.max_set_by(|a, b| compare_values(&a.0, &b.0)),
        _ => keys.min_set_by(|a, b| compare_values(&a.0, &b.0)),
    })
}

fn find_extremum(container: &Container, function: &Value, ordering: Ordering) -> Option<Value> {
    choose_first(
        find_extrema(container, function, ordering)?.iter().map(|entry| (entry.1, entry.2)),
    )
}

fn find_extremum_key(container: &Container, function: &Value, ordering: Ordering) -> Option<Value> {
    match find_extrema(container, function, ordering)?.pop() {
        Some((key, ..)) => Some(key),
        None => call_function(function, &[0.into()]),
    }
}

fn evaluate_predicate(predicate: &Value, item: &Value) -> Option<bool> {
    call_function(predicate, std::slice::from_ref(item))?.as_bool()
}

fn extract_item(container: &Container, predicate: &Value) -> Option<Value> {
    let mut matches: Vec<(usize, &Value)> = Vec::new();
    for (rank, item) in container.iter_ranked_items() {
        if matches.first().is_some_and(|&(first_rank, _)| first_rank < rank) {
            break;
        }
        matches.extend(evaluate_predicate(predicate, item)?.then_some((rank, item)));
    }
    choose_first(matches.into_iter())
}

primitives! {
    "order"(container: Container, key: &Value) sort_by_key(&container, key);
    "argmax"(container: Container, key: &Value) find_extremum(&container, key, Ordering::Greater);
    "argmin"(container: Container, key: &Value) find_extremum(&container, key, Ordering::Less);
    "valmax"(container: Container, key: &Value) find_extremum_key(&container, key, Ordering::Greater);
    "valmin"(container: Container, key: &Value) find_extremum_key(&container, key, Ordering::Less);
    "sfilter"(container: Container, predicate: &Value) container.filter_items(|item| evaluate_predicate(predicate, item));
    "mfilter"(container: Container, predicate: &Value) merge_containers(&container.filter_items(|item| evaluate_predicate(predicate, item))?);
    "extract"(container: Container, predicate: &Value) extract_item(&container, predicate);
    "apply"(function: &Value, container: Container) map_items(function, container);
    "mapply"(function: &Value, container: Container) merge_containers(&map_items(function, container)?);
    "rapply"(functions: Container, argument: &Value) {
        let results = functions.values.iter().map(|function| call_function(function, std::slice::from_ref(argument)));
        Container { values: results.collect::<Option<_>>()?, ..functions }
    };
    "papply"(function: &Value, a: Container, b: Container) a.zip_with(b, |a, b| call_function(function, &[a, b]));
    "mpapply"(function: &Value, a: Container, b: Container) merge_containers(&a.zip_with(b, |a, b| call_function(function, &[a, b]))?);
    "prapply"(function: &Value, a: Container, b: Container) map_product(&a, &b, |a, b| call_function(function, &[a, b]));
    "compose"(f: &Value, g: &Value) Closure::Chain([f, g].into_iter().cloned().collect());
    "chain"(f: &Value, g: &Value, h: &Value) Closure::Chain([f, g, h].into_iter().cloned().collect());
    "fork"(f: &Value, g: &Value, h: &Value) Closure::Fork([f, g, h].map(Value::clone));
    "matcher"(function: &Value, value: &Value) Closure::Matcher(function.clone(), value.clone());
    "lbind"(function: &Value, value: &Value) Closure::LeftBound(function.clone(), value.clone());
    "rbind"(function: &Value, value: &Value) Closure::RightBound(function.clone(), value.clone());
    "power"(function: &Value, iteration_count: i32) (iteration_count > 0).then(|| Closure::Power(function.clone(), iteration_count));
    // Programs write these as `function(a)` and `function(a, b)`.
    "call"(function: &Value, a: &Value) call_function(function, std::slice::from_ref(a));
    "call"(function: &Value, a: &Value, b: &Value) call_function(function, &[a.clone(), b.clone()]);
}
