//! Primitives that rotate, crop, concatenate, scale and paint grids.

use itertools::Itertools;

use super::container::Container;
use super::patches::{find_background, get_colored_cells};
use super::set_order::{choose_index, is_ascending};
use super::values::{FromValue, GridOrPatch, IntoValue, Point, unpack_cell};
use crate::theory::Value;
use crate::theory::domain_value::DomainValue;
use crate::theory::grid::{Bounds, Cell, Color, Grid, MAX_SIDE, Patch};

/// Reverses the rows of `operand` if `flip_rows` and its columns if `flip_columns`, then transposes
/// it if `transpose`.
fn reorient_operand(
    operand: GridOrPatch<'_>,
    flip_rows: bool,
    flip_columns: bool,
    transpose: bool,
) -> Option<Value> {
    let reversed = |is_reversed: bool, index: i32, extent: i32| {
        if is_reversed { extent - 1 - index } else { index }
    };
    let swapped = |(a, b): Point| if transpose { (b, a) } else { (a, b) };
    match operand {
        GridOrPatch::Grid(grid) => {
            let (height, width) = swapped(grid.shape());
            let color = |row, column| {
                let (row, column) = swapped((row, column));
                grid.color_at(
                    reversed(flip_rows, row, grid.height()),
                    reversed(flip_columns, column, grid.width()),
                )
            };
            Grid::from_fn(height, width, color).into_value()
        }
        GridOrPatch::Patch(patch) => {
            let bounds = patch.bounds()?;
            let relative_position = |cell: Cell| {
                (
                    reversed(flip_rows, cell.row - bounds.top, bounds.height()),
                    reversed(flip_columns, cell.column - bounds.left, bounds.width()),
                )
            };
            patch
                .map(|cell| {
                    cell.with_position(swapped(relative_position(cell)))
                        .translate_by((bounds.top, bounds.left))
                })
                .into_value()
        }
    }
}

fn scale_grid(grid: &Grid, row_factor: i32, column_factor: i32) -> Option<Grid> {
    let (height, width) =
        (grid.height().checked_mul(row_factor)?, grid.width().checked_mul(column_factor)?);
    Grid::from_fn(height, width, |row, column| {
        grid.color_at(row / row_factor, column / column_factor)
    })
}

fn upscale_operand(operand: GridOrPatch<'_>, factor: i32) -> Option<Value> {
    match operand {
        GridOrPatch::Grid(grid) => scale_grid(grid, factor, factor).into_value(),
        GridOrPatch::Patch(_) if factor > MAX_SIDE => None,
        GridOrPatch::Patch(patch) => {
            let (top, left) = patch.bounds().map_or((0, 0), |bounds| (bounds.top, bounds.left));
            let block = |cell: Cell| {
                let corner = cell.with_position((
                    top + (cell.row - top) * factor,
                    left + (cell.column - left) * factor,
                ));
                (0..factor)
                    .cartesian_product(0..factor)
                    .map(move |offset| corner.translate_by(offset))
            };
            Patch::new(get_colored_cells(patch)?.flat_map(block)).into_value()
        }
    }
}

/// Crops `grid` with Python's slice semantics.
fn crop_grid(grid: &Grid, (top, left): Point, (height, width): Point) -> Option<Grid> {
    let bound =
        |index: i32, extent: i32| (if index < 0 { index + extent } else { index }).clamp(0, extent);
    let (bottom, right) = (bound(top + height, grid.height()), bound(left + width, grid.width()));
    let (top, left) = (bound(top, grid.height()), bound(left, grid.width()));
    Grid::from_fn(bottom - top, right - left, |row, column| grid.color_at(top + row, left + column))
}

/// Splits `extent` rows or columns into `count` subgrids, each produced by `crop(start, length)`.
fn split_grid(
    extent: i32,
    count: i32,
    crop: impl Fn(i32, i32) -> Option<Grid>,
) -> Option<Container> {
    let (length, gap) = (extent.checked_div(count)?, i32::from(extent % count != 0));
    let subgrids = (0..count).map(|index| crop(index * (length + gap), length).into_value());
    subgrids.collect::<Option<Vec<_>>>().map(Container::tuple)
}

fn select_subgrid(
    grid: &Grid,
    keeps_row: impl Fn(&i32) -> bool,
    keeps_column: impl Fn(&i32) -> bool,
) -> Option<Grid> {
    let (rows, columns) = (
        (0..grid.height()).filter(keeps_row).collect_vec(),
        (0..grid.width()).filter(keeps_column).collect_vec(),
    );
    Grid::from_fn(rows.len() as i32, columns.len() as i32, |row, column| {
        grid.color_at(rows[row as usize], columns[column as usize])
    })
}

fn map_colors(grid: &Grid, map_color: impl Fn(Color) -> Color) -> Grid {
    grid.with_edited_colors(|colors| colors.iter_mut().for_each(|color| *color = map_color(*color)))
}

fn fill_patch(
    grid: &Grid,
    color: Color,
    patch: &Patch,
    can_overwrite: impl Fn(Color) -> bool,
) -> Grid {
    grid.paint_cells(patch.cells().map(|cell| cell.with_color(color)), can_overwrite)
}

fn is_background(grid: &Grid) -> Option<impl Fn(Color) -> bool + use<>> {
    let background = find_background(grid)?;
    Some(move |color| color == background)
}

/// Paints `object` over the colours that satisfy `can_overwrite`. Where it has several colours at
/// one position, set order decides between them.
fn paint_patch(grid: &Grid, object: &Patch, can_overwrite: impl Fn(Color) -> bool) -> Option<Grid> {
    let cells = get_colored_cells(object)?;
    if is_ascending() {
        return Some(grid.paint_cells(cells, can_overwrite));
    }
    let (mut is_painted, mut selected) = (vec![false; grid.colors().len()], Vec::new());
    for (cell, offset) in cells.filter_map(|cell| Some((cell, grid.offset_of(cell)?))) {
        let is_conflict = std::mem::replace(&mut is_painted[offset], true);
        if can_overwrite(grid.colors()[offset]) && (!is_conflict || choose_index(2)? == 0) {
            selected.push(cell);
        }
    }
    Some(grid.paint_cells(selected, |_| true))
}

/// Paints `object`, which is a patch or a tuple of cells in which later cells overwrite earlier.
fn paint_object(grid: &Grid, object: &Value) -> Option<Grid> {
    if let Some(patch) = object.as_patch() {
        return paint_patch(grid, patch, |_| true);
    }
    let tuple = Container::from_value(object)?;
    let cells = tuple.iter_ranked_items().map(|(rank, item)| Some((rank, unpack_cell(item)?)));
    let cells: Vec<(usize, Cell)> = cells.collect::<Option<_>>()?;
    let last_ranks: foldhash::HashMap<Point, usize> =
        cells.iter().map(|&(rank, cell)| (cell.position(), rank)).collect();
    let visible = cells.into_iter().filter(|(rank, cell)| last_ranks[&cell.position()] == *rank);
    paint_patch(grid, &Patch::new(visible.map(|(_, cell)| cell))?, |_| true)
}

primitives! {
    "hmirror"(operand: GridOrPatch) reorient_operand(operand, true, false, false);
    "vmirror"(operand: GridOrPatch) reorient_operand(operand, false, true, false);
    "dmirror"(operand: GridOrPatch) reorient_operand(operand, false, false, true);
    "cmirror"(operand: GridOrPatch) reorient_operand(operand, true, true, true);
    "rot90"(grid: &Grid) reorient_operand(GridOrPatch::Grid(grid), true, false, true);
    "rot180"(grid: &Grid) reorient_operand(GridOrPatch::Grid(grid), true, true, false);
    "rot270"(grid: &Grid) reorient_operand(GridOrPatch::Grid(grid), false, true, true);
    "upscale"(operand: GridOrPatch, factor: i32) upscale_operand(operand, factor);
    "hupscale"(grid: &Grid, factor: i32) scale_grid(grid, 1, factor);
    "vupscale"(grid: &Grid, factor: i32) scale_grid(grid, factor, 1);
    "downscale"(grid: &Grid, factor: i32) (factor != 0).then(|| select_subgrid(grid, |row| row % factor == 0, |column| column % factor == 0));
    "compress"(grid: &Grid) select_subgrid(
        grid,
        |&row| !(0..grid.width()).map(|column| grid.color_at(row, column)).all_equal(),
        |&column| !(0..grid.height()).map(|row| grid.color_at(row, column)).all_equal(),
    );

    "canvas"(color: Color, shape: Point) Grid::from_fn(shape.0, shape.1, |_, _| color);
    "index"(grid: &Grid, point: Point) grid.get_color(Cell::from_position(point)).into_value().unwrap_or(DomainValue::Keyword("None").into());
    "crop"(grid: &Grid, corner: Point, shape: Point) crop_grid(grid, corner, shape);
    "subgrid"(patch: Patch, grid: &Grid) patch.bounds().map(|bounds: Bounds| crop_grid(grid, (bounds.top, bounds.left), (bounds.height(), bounds.width())));
    "trim"(grid: &Grid) Grid::from_fn(grid.height() - 2, grid.width() - 2, |row, column| grid.color_at(row + 1, column + 1));
    "tophalf"(grid: &Grid) crop_grid(grid, (0, 0), (grid.height() / 2, grid.width()));
    "bottomhalf"(grid: &Grid) crop_grid(grid, ((grid.height() + 1) / 2, 0), grid.shape());
    "lefthalf"(grid: &Grid) crop_grid(grid, (0, 0), (grid.height(), grid.width() / 2));
    "righthalf"(grid: &Grid) crop_grid(grid, (0, (grid.width() + 1) / 2), grid.shape());
    "hsplit"(grid: &Grid, count: i32) split_grid(grid.width(), count, |left, width| crop_grid(grid, (0, left), (grid.height(), width)));
    "vsplit"(grid: &Grid, count: i32) split_grid(grid.height(), count, |top, height| crop_grid(grid, (top, 0), (height, grid.width())));
    "hconcat"(a: &Grid, b: &Grid) Grid::from_fn(a.height().min(b.height()), a.width() + b.width(), |row, column| {
        if column < a.width() { a.color_at(row, column) } else { b.color_at(row, column - a.width()) }
    });
    "vconcat"(a: &Grid, b: &Grid) Grid::from_rows(&a.rows().chain(b.rows()).collect_vec());

    "replace"(grid: &Grid, old: Color, new: Color) map_colors(grid, |color| if color == old { new } else { color });
    "switch"(grid: &Grid, a: Color, b: Color) map_colors(grid, |color| if color == a { b } else if color == b { a } else { color });
    "cellwise"(a: &Grid, b: &Grid, fallback: Color) (b.height() >= a.height() && b.width() >= a.width()).then(|| {
        Grid::from_fn(a.height(), a.width(), |row, column| if a.color_at(row, column) == b.color_at(row, column) { a.color_at(row, column) } else { fallback })
    });
    "fill"(grid: &Grid, color: Color, patch: Patch) fill_patch(grid, color, &patch, |_| true);
    "underfill"(grid: &Grid, color: Color, patch: Patch) fill_patch(grid, color, &patch, is_background(grid)?);
    "paint"(grid: &Grid, object: &Value) paint_object(grid, object);
    "underpaint"(grid: &Grid, object: Patch) paint_patch(grid, &object, is_background(grid)?);
    "cover"(grid: &Grid, patch: Patch) fill_patch(grid, find_background(grid)?, &patch, |_| true);
    "move"(grid: &Grid, object: Patch, offset: Point) {
        paint_patch(&fill_patch(grid, find_background(grid)?, &object, |_| true), &object.translate_by(offset)?, |_| true)
    };
}
