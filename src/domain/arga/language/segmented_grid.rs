//! The objects of an input grid, on which filters and computed arguments are evaluated.

use std::sync::Arc;

use itertools::Itertools;

use super::abstraction::{Abstraction, find_background};
use crate::theory::grid::{Bounds, Cell, Color, Grid, NEIGHBOR_OFFSETS};

/// A set of cells, with the properties that depend on no other object.
#[derive(Clone, Debug)]
pub struct Object {
    /// The cells in row-major order; never empty.
    pub cells: Arc<[Cell]>,
    pub(super) bounds: Bounds,
    /// The colour, if there is only one.
    pub(super) color: Option<Color>,
    pub(super) centroid: (i32, i32),
    /// A bit mask of the occupied rows.
    row_mask: u128,
    /// A bit mask of the occupied columns.
    pub(super) column_mask: u128,
}

/// The mean position of `cells` rounded down, after `bias` is added to the sums.
pub(super) fn compute_mean_position(cells: &[Cell], bias: i32) -> (i32, i32) {
    let sum = cells
        .iter()
        .fold(Cell::from_position((bias, bias)), |sum, cell| sum.translate_by(cell.position()));
    (sum.row.div_euclid(cells.len() as i32), sum.column.div_euclid(cells.len() as i32))
}

pub(super) fn compute_centroid(cells: &[Cell]) -> (i32, i32) {
    compute_mean_position(cells, cells.len() as i32 / 2)
}

impl Object {
    /// The object with `cells`, which are in row-major order and inside a grid; `None` if `cells`
    /// is empty.
    pub fn new(cells: Vec<Cell>) -> Option<Object> {
        Some(Object {
            bounds: Bounds::from_cells(cells.iter().copied())?,
            color: cells.iter().map(|cell| cell.color).all_equal_value().ok(),
            centroid: compute_centroid(&cells),
            row_mask: cells.iter().fold(0, |bits, cell| bits | 1 << cell.row),
            column_mask: cells.iter().fold(0, |bits, cell| bits | 1 << cell.column),
            cells: cells.into(),
        })
    }

    /// The cells, translated so that the bounding box starts at the origin.
    pub(super) fn normalized_cells(&self) -> impl Iterator<Item = Cell> {
        self.cells.iter().map(|cell| cell.translate_by((-self.bounds.top, -self.bounds.left)))
    }

    /// The unit offset towards `target`, if it is aligned vertically, horizontally or diagonally.
    pub(super) fn direction_to(&self, target: &Object) -> Option<(i32, i32)> {
        let sign = |lines: u128, line: fn(&Cell) -> i32| {
            let last = |object: &Object| {
                object
                    .cells
                    .iter()
                    .rfind(|cell| lines >> line(cell) & 1 == 1)
                    .map(|cell| cell.position())
            };
            (lines != 0).then(|| if last(self) > last(target) { -1 } else { 1 })
        };
        let vertical = || {
            sign(self.column_mask & target.column_mask, |cell| cell.column).map(|down| (down, 0))
        };
        let horizontal =
            || sign(self.row_mask & target.row_mask, |cell| cell.row).map(|right| (0, right));
        let (from, to) = (self.bounds, target.bounds);
        let down = (to.top - from.bottom).max(0) + (to.bottom - from.top).min(0);
        let right = (to.left - from.right).max(0) + (to.right - from.left).min(0);
        vertical()
            .or_else(horizontal)
            .or((down != 0 && down.abs() == right.abs()).then_some((down.signum(), right.signum())))
    }
}

/// A grid segmented into objects.
#[derive(Clone, Debug)]
pub struct SegmentedGrid {
    pub(super) grid: Grid,
    pub(super) background: Color,
    /// The objects, in order.
    pub objects: Vec<Object>,
    /// The index of the object at each position.
    object_indices: Vec<Option<usize>>,
    /// For each object, the objects visible from it, ascending, each with whether it is visible
    /// along a row.
    neighbors: Vec<Vec<(usize, bool)>>,
}

impl SegmentedGrid {
    /// Segments `grid` into objects with `abstraction`.
    pub fn new(grid: &Grid, abstraction: Abstraction) -> SegmentedGrid {
        let objects: Vec<Object> =
            abstraction.segment_grid(grid).into_iter().filter_map(Object::new).collect();
        let mut object_indices = vec![None; grid.colors().len()];
        for (index, object) in objects.iter().enumerate() {
            object
                .cells
                .iter()
                .filter_map(|&cell| grid.offset_of(cell))
                .for_each(|offset| object_indices[offset] = Some(index));
        }
        let mut neighbors = vec![Vec::new(); objects.len()];
        let (transparent, width) = (abstraction.transparent_color(grid), grid.width() as usize);
        let rows = (0..grid.height() as usize)
            .map(|row| ((row * width..(row + 1) * width).step_by(1), true));
        let columns =
            (0..width).map(|column| ((column..object_indices.len()).step_by(width), false));
        for (line, is_row) in rows.chain(columns) {
            let mut visible: Vec<usize> = Vec::new();
            for offset in line {
                for (&neighbor, current_object) in visible
                    .iter()
                    .cartesian_product(object_indices[offset])
                    .filter(|&(&neighbor, current_object)| neighbor != current_object)
                {
                    neighbors[current_object].push((neighbor, is_row));
                    neighbors[neighbor].push((current_object, is_row));
                }
                if grid.colors()[offset] != transparent {
                    visible.clear();
                }
                visible.extend(
                    object_indices[offset]
                        .filter(|current_object| !visible.contains(current_object)),
                );
            }
        }
        for adjacency_list in &mut neighbors {
            adjacency_list.sort_unstable_by_key(|&(other, is_row)| (other, !is_row));
            adjacency_list.dedup_by_key(|(other, _)| *other);
        }
        SegmentedGrid {
            grid: grid.clone(),
            background: find_background(grid),
            objects,
            object_indices,
            neighbors,
        }
    }

    /// If objects `a` and `b` are mutually visible, whether that is along a row; otherwise `None`.
    pub(super) fn get_visibility(&self, a: usize, b: usize) -> Option<bool> {
        let adjacency_list = &self.neighbors[a];
        adjacency_list
            .binary_search_by_key(&b, |&(other, _)| other)
            .ok()
            .map(|index| adjacency_list[index].1)
    }

    pub(super) fn neighbor_count(&self, object: usize) -> usize {
        self.neighbors[object].len()
    }

    fn object_at(&self, cell: Cell) -> Option<usize> {
        self.object_indices[self.grid.offset_of(cell)?]
    }

    pub(super) fn has_square_hole(&self, object: usize) -> bool {
        let Object { bounds, cells, .. } = &self.objects[object];
        let missing = bounds.height() * bounds.width() - cells.len() as i32;
        Bounds::from_cells(bounds.cells().filter(|&cell| self.object_at(cell) != Some(object)))
            .is_some_and(|hole| {
                let is_inside = [(hole.top, hole.left), (hole.bottom, hole.right)]
                    .into_iter()
                    .all(|corner| bounds.has_in_interior(Cell::from_position(corner)));
                is_inside
                    && hole.height() == hole.width()
                    && hole.height() * hole.width() == missing
            })
    }

    pub(super) fn encloses_others(&self, object: usize) -> bool {
        let bounds = self.objects[object].bounds;
        let is_inner_object_cell = |cell: Cell| {
            bounds.has_in_interior(cell)
                && self.object_at(cell).is_some_and(|other_object| other_object != object)
        };
        let is_enclosed = |cell: Cell| {
            NEIGHBOR_OFFSETS[..4]
                .iter()
                .map(|&step| cell.translate_by(step))
                .all(|next| is_inner_object_cell(next) || self.object_at(next) == Some(object))
        };
        let mut inner_cells = bounds.cells().filter(|&cell| is_inner_object_cell(cell)).peekable();
        inner_cells.peek().is_some() && inner_cells.all(is_enclosed)
    }
}
