//! Converts values to typed operands, and results back to values.

use std::cmp::Ordering;

use super::container::Container;
use crate::theory::Value;
use crate::theory::domain_value::{DomainValue, TieGroups};
use crate::theory::grid::{Cell, Color, Grid, MAX_ITEMS, Patch};

/// Numbers stay below this, so that no sum or small multiple of two overflows.
const MAX_NUMBER: u32 = 1 << 24;
/// Nested containers stay below this many bytes.
const MAX_BYTES: usize = 1 << 20;

pub(super) type Point = (i32, i32);

/// A grid, or a set of cells.
pub(super) enum GridOrPatch<'a> {
    Grid(&'a Grid),
    Patch(&'a Patch),
}

/// The items of the container `value`; ascending for a set.
pub fn unpack_items(value: &Value) -> Option<Vec<Value>> {
    let Value::Datum(domain_value) = value else { return None };
    let cell_to_value =
        |cell: Cell| match (cell.color, DomainValue::Point(cell.row, cell.column).into()) {
            (Cell::NO_COLOR, point) => point,
            (color, point) => DomainValue::Tuple([i64::from(color).into(), point].into()).into(),
        };
    let row_to_value = |row: &[Color]| {
        Container::tuple(row.iter().map(|&color| i64::from(color).into())).into_value()
    };
    match domain_value {
        DomainValue::Point(row, column) => {
            Some(vec![i64::from(*row).into(), i64::from(*column).into()])
        }
        DomainValue::Grid(grid) => grid.rows().map(row_to_value).collect(),
        DomainValue::Patch(patch) => Some(patch.cells().map(cell_to_value).collect()),
        DomainValue::Tuple(values) | DomainValue::Set(values) => Some(values.to_vec()),
        DomainValue::UnorderedTuple(tuple) => Some(tuple.0.clone()),
        _ => None,
    }
}

/// The order of a set's items. Values of different kinds are ordered by kind.
pub(super) fn compare_values(a: &Value, b: &Value) -> Ordering {
    let kind = |value: &Value| match value {
        Value::Bool(_) => 0,
        Value::Int(_) => 1,
        Value::Datum(DomainValue::Function(_)) => 2,
        _ => 3 + u8::from(is_set(value)),
    };
    match (a, b) {
        (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
        (Value::Int(a), Value::Int(b)) => a.cmp(b),
        (Value::Datum(DomainValue::Patch(a)), Value::Datum(DomainValue::Patch(b))) => a.cmp(b),
        _ => kind(a).cmp(&kind(b)).then_with(|| match unpack_items(a).zip(unpack_items(b)) {
            Some((a, b)) => {
                let first_difference =
                    a.iter().zip(&b).map(|(a, b)| compare_values(a, b)).find(|order| order.is_ne());
                first_difference.unwrap_or(a.len().cmp(&b.len()))
            }
            None => a.to_string().cmp(&b.to_string()),
        }),
    }
}

/// `value`, unless its order is partly unknown, in which case comparisons with it are undefined.
pub(super) fn require_ordered(value: &Value) -> Option<&Value> {
    get_ties(value).is_none().then_some(value)
}

fn get_ties(value: &Value) -> Option<&TieGroups> {
    if let Value::Datum(DomainValue::UnorderedTuple(tuple)) = value { Some(&tuple.1) } else { None }
}

pub(super) fn is_set(value: &Value) -> bool {
    matches!(value, Value::Datum(DomainValue::Patch(_) | DomainValue::Set(_)))
}

pub(super) fn unpack_cell(value: &Value) -> Option<Cell> {
    match value {
        Value::Datum(DomainValue::Tuple(pair)) if pair.len() == 2 => Some(
            Cell::from_position(Point::from_value(&pair[1])?)
                .with_color(Color::from_value(&pair[0])?),
        ),
        _ => Point::from_value(value).map(Cell::from_position),
    }
}

fn pack_patch(values: &[Value]) -> Option<Patch> {
    let cells: Vec<Cell> = values.iter().map(unpack_cell).collect::<Option<_>>()?;
    let uncolored_count = cells.iter().filter(|cell| cell.color == Cell::NO_COLOR).count();
    Patch::new((uncolored_count == 0 || uncolored_count == cells.len()).then_some(cells)?)
}

fn pack_grid(values: &[Value]) -> Option<Grid> {
    let row = |row: &Value| match row {
        Value::Datum(DomainValue::Point(..) | DomainValue::Tuple(_)) => {
            unpack_items(row)?.iter().map(Color::from_value).collect()
        }
        _ => None,
    };
    Grid::from_rows(&values.iter().map(row).collect::<Option<Vec<Vec<Color>>>>()?)
}

/// An operand type of primitives.
pub(super) trait FromValue<'a>: Sized {
    fn from_value(value: &'a Value) -> Option<Self>;
}

macro_rules! operands {
    ($($kind:ty: |$value:ident| $read:expr;)*) => {
        $(impl<'a> FromValue<'a> for $kind {
            fn from_value($value: &'a Value) -> Option<Self> {
                $read
            }
        })*
    };
}

operands! {
    &'a Value: |value| Some(value);
    bool: |value| value.as_bool();
    i32: |value| value.as_small_int()?.try_into().ok().filter(|int: &i32| int.unsigned_abs() < MAX_NUMBER);
    Color: |value| value.as_small_int()?.try_into().ok().filter(|&color| color != Cell::NO_COLOR);
    Point: |value| if let Value::Datum(DomainValue::Point(row, column)) = value { Some((*row, *column)) } else { None };
    &'a Grid: |value| value.as_grid();
    Patch: |value| value.as_patch().cloned().or_else(|| pack_patch(&unpack_items(value)?));
    GridOrPatch<'a>: |value| value.as_grid().map(GridOrPatch::Grid).or(value.as_patch().map(GridOrPatch::Patch));
    Container: |value| Some(Container { is_set: is_set(value), values: unpack_items(value)?, ties: get_ties(value).cloned() });
}

/// A result type of primitives.
pub(super) trait IntoValue {
    fn into_value(self) -> Option<Value>;
}

macro_rules! outcomes {
    ($($kind:ty: |$result:ident| $pack:expr;)*) => {
        $(impl IntoValue for $kind {
            fn into_value(self) -> Option<Value> {
                let $result = self;
                $pack
            }
        })*
    };
}

outcomes! {
    Value: |value| Some(value);
    &Value: |value| Some(value.clone());
    bool: |truth| Some(truth.into());
    i32: |int| (int.unsigned_abs() < MAX_NUMBER).then(|| i64::from(int).into());
    usize: |count| i32::try_from(count).ok()?.into_value();
    Color: |color| Some(i64::from(color).into());
    Point: |point| point.0.into_value().and(point.1.into_value()).map(|_| DomainValue::Point(point.0, point.1).into());
    Grid: |grid| Some(DomainValue::Grid(grid).into());
    Patch: |patch| Some(DomainValue::Patch(patch).into());
}

impl<T: IntoValue> IntoValue for Option<T> {
    fn into_value(self) -> Option<Value> {
        self?.into_value()
    }
}

impl IntoValue for Container {
    fn into_value(self) -> Option<Value> {
        let is_ordered = self.ties.is_none() || self.is_constant_within_ranks(&self.values);
        let Container { is_set, mut values, ties } = self;
        if values.len() > MAX_ITEMS
            || values.iter().map(Value::heap_bytes).sum::<usize>() > MAX_BYTES
            || values.iter().any(|item| get_ties(item).is_some())
        {
            return None;
        }
        if is_set {
            return pack_patch(&values).into_value().or_else(|| {
                values.sort_by(compare_values);
                values.dedup();
                Some(DomainValue::Set(values.into()).into())
            });
        }
        if !is_ordered {
            return Some(DomainValue::UnorderedTuple((values, ties?).into()).into());
        }
        let point = if let [row, column] = &values[..] {
            i32::from_value(row).zip(i32::from_value(column))
        } else {
            None
        };
        point
            .into_value()
            .or_else(|| pack_grid(&values).into_value())
            .or_else(|| Some(DomainValue::Tuple(values.into()).into()))
    }
}
