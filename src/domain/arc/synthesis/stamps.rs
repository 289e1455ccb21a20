//! Learns a constant pattern of cells that the outputs draw at each of several anchor points.

use itertools::Itertools;

use crate::domain::arc::template::{Expression, expression};
use crate::theory::domain_value::DomainValue;
use crate::theory::grid::{Bounds, Cell, Color, Grid, Patch};

/// The most cells in a stamp.
const MAX_STAMP_CELLS: usize = 60;

/// One position at which a stamp is expected.
pub(super) struct StampInstance<'a> {
    pub input: &'a Grid,
    pub target: &'a Grid,
    pub anchor: (i32, i32),
    /// The colour of the object at the anchor.
    pub color: Color,
}

/// The cells of `window`, relative to the anchors, that all `instances` draw in the same colour, or
/// each in its own if `uses_own_color`, in which case the cells have no colour.
pub(super) fn learn_stamp(
    instances: &[StampInstance<'_>],
    window: Bounds,
    uses_own_color: bool,
) -> Option<Patch> {
    let learn_cell = |offset: Cell| {
        let observations = instances.iter().filter_map(|instance| {
            let cell = offset.translate_by(instance.anchor);
            Some((
                instance.input.get_color(cell)?,
                instance.target.get_color(cell)?,
                instance.color,
            ))
        });
        let (_, first_color, _) =
            observations.clone().find(|(before, after, _)| before != after)?;
        let mut changed_count = 0;
        for (before, after, own_color) in observations {
            (after == if uses_own_color { own_color } else { first_color }).then_some(())?;
            changed_count += usize::from(before != after);
        }
        (changed_count >= 2).then_some(if uses_own_color {
            offset
        } else {
            offset.with_color(first_color)
        })
    };
    Patch::new(window.cells().filter_map(learn_cell))
        .filter(|stamp| (1..=MAX_STAMP_CELLS).contains(&stamp.len()))
}

/// The term for the constant `stamp`, which is not empty, and its cost.
pub(super) fn build_stamp_expression(stamp: &Patch) -> Option<(Expression, u32)> {
    let build_part = |(color, cells): (Color, Vec<Cell>)| {
        let mut points = cells
            .into_iter()
            .map(|cell| Expression::from_constant(DomainValue::Point(cell.row, cell.column)));
        let first = expression!("initset(A)", points.next()?);
        let patch = points.fold(first, |patch, point| expression!("insert(A, B)", point, patch));
        Some(match color {
            Cell::NO_COLOR => patch,
            color => {
                expression!("recolor(A, B)", Expression::from_constant(i64::from(color)), patch)
            }
        })
    };
    let parts = stamp
        .cells()
        .into_group_map_by(|cell| cell.color)
        .into_iter()
        .sorted()
        .filter_map(build_part);
    Some((
        parts.reduce(|a, b| expression!("combine(A, B)", a, b))?,
        4 + 2 * stamp.len().isqrt() as u32,
    ))
}
