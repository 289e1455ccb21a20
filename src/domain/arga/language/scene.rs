//! The mutable state of the objects while transforms are applied.

use std::sync::Arc;

use super::rules::{Action, InsertAnchor, MirrorAxis, ObjectEdit, Rule};
use super::segmented_grid::{Object, SegmentedGrid, compute_centroid, compute_mean_position};
use crate::theory::grid::{Bounds, Cell, Color, Grid, NEIGHBOR_OFFSETS};

/// The effect of an action on the scene.
#[derive(Clone, Debug, Default)]
pub struct SceneDelta {
    /// The object's new cells; `None` if they are unchanged.
    pub cells: Option<Vec<Cell>>,
    /// The cells of an object that is added.
    pub added: Vec<Cell>,
}

/// The objects of a segmented grid, then the added objects, in rendering order.
#[derive(Clone, Debug)]
pub struct Scene {
    /// The grid filled with the background colour.
    pub background_grid: Grid,
    /// The cells of each object, in row-major order.
    pub objects: Vec<Arc<[Cell]>>,
    /// The number of objects that occupy each position.
    occupancy: Vec<u16>,
}

impl Scene {
    /// The scene before any rule.
    pub fn new(segmented_grid: &SegmentedGrid) -> Scene {
        let background_grid =
            segmented_grid.grid.with_edited_colors(|colors| colors.fill(segmented_grid.background));
        let objects = segmented_grid.objects.iter().map(|object| object.cells.clone()).collect();
        let mut scene =
            Scene { occupancy: vec![0; background_grid.colors().len()], background_grid, objects };
        (0..scene.objects.len()).for_each(|object| scene.update_occupancy(object, 1));
        scene
    }

    /// Renders the scene as a grid.
    pub fn render_grid(&self) -> Grid {
        self.background_grid
            .paint_cells(self.objects.iter().flat_map(|cells| cells.iter().copied()), |_| true)
    }

    /// Applies `rule`; `None` if it inserts an object that is not in `library`.
    pub fn apply_rule(
        &mut self,
        rule: &Rule,
        segmented_grid: &SegmentedGrid,
        library: &[Object],
    ) -> Option<()> {
        let selection = rule.select_objects(segmented_grid);
        for transform in &rule.transforms {
            for &pair in &selection {
                let SceneDelta { cells, added } = self.compute_delta(
                    pair[0],
                    transform.resolve_arguments(segmented_grid, pair)?,
                    library,
                )?;
                if let Some(cells) = cells {
                    self.update_occupancy(pair[0], -1);
                    self.objects[pair[0]] = self.normalize_cells(cells);
                    self.update_occupancy(pair[0], 1);
                }
                if !added.is_empty() {
                    self.objects.push(self.normalize_cells(added));
                    self.update_occupancy(self.objects.len() - 1, 1);
                }
            }
        }
        Some(())
    }

    fn update_occupancy(&mut self, object: usize, delta: i16) {
        for offset in
            self.objects[object].iter().filter_map(|&cell| self.background_grid.offset_of(cell))
        {
            self.occupancy[offset] = self.occupancy[offset].saturating_add_signed(delta);
        }
    }

    fn normalize_cells(&self, mut cells: Vec<Cell>) -> Arc<[Cell]> {
        cells.retain(|&cell| self.background_grid.offset_of(cell).is_some());
        cells.sort_by_key(|cell| cell.position());
        cells.dedup_by_key(|cell| cell.position());
        cells.into()
    }

    /// Computes the effect of `action` on `object` without applying it. The cells may be duplicated
    /// or out of bounds.
    pub fn compute_delta(
        &self,
        object: usize,
        action: Action,
        library: &[Object],
    ) -> Option<SceneDelta> {
        let cells = &self.objects[object][..];
        let Some(bounds) = Bounds::from_cells(cells.iter().copied()) else {
            return Some(SceneDelta::default());
        };
        let Bounds { top, bottom, left, right } = bounds;
        let is_inside = |cell: Cell| self.background_grid.offset_of(cell).is_some();
        let occupancy = |cell: Cell| {
            self.background_grid.offset_of(cell).map_or(0, |offset| self.occupancy[offset])
        };
        let is_own = |cell: Cell| {
            occupancy(cell) > 0
                && cells.binary_search_by_key(&cell.position(), |own| own.position()).is_ok()
        };
        let is_blocked = |cell: Cell| occupancy(cell) > 1 || occupancy(cell) == 1 && !is_own(cell);
        let map_cells = |transform: &dyn Fn(Cell) -> Cell| {
            cells.iter().map(|&cell| transform(cell)).collect::<Vec<_>>()
        };
        let replace_cells = |cells: Vec<Cell>| SceneDelta { cells: Some(cells), added: Vec::new() };
        let move_unless_blocked = |transform: &dyn Fn(i32, i32) -> (i32, i32)| {
            let moved = map_cells(&|cell| cell.with_position(transform(cell.row, cell.column)));
            if moved.iter().any(|&cell| is_blocked(cell)) {
                SceneDelta::default()
            } else {
                replace_cells(moved)
            }
        };
        let add_object = |cells: &mut dyn Iterator<Item = Cell>, color: Color| SceneDelta {
            cells: None,
            added: cells.map(|cell| cell.with_color(color)).collect(),
        };
        Some(match action {
            ObjectEdit::NoOp | ObjectEdit::Rotate { degrees: 0 } => SceneDelta::default(),
            ObjectEdit::Recolor(color) => replace_cells(map_cells(&|cell| cell.with_color(color))),
            ObjectEdit::Move(step) => replace_cells(map_cells(&|cell| cell.translate_by(step))),
            ObjectEdit::MoveMax((down, across)) => {
                let fits = |&steps: &i32| {
                    cells
                        .iter()
                        .map(|cell| cell.translate_by((down * steps, across * steps)))
                        .all(|cell| is_inside(cell) && !is_blocked(cell))
                };
                let steps = (1..).take_while(fits).last().unwrap_or(0);
                replace_cells(map_cells(&|cell| cell.translate_by((down * steps, across * steps))))
            }
            ObjectEdit::Extend { direction, overlap } => {
                let ray = |cell: &Cell| {
                    let ahead =
                        std::iter::successors(Some(cell.translate_by(direction)), move |cell| {
                            Some(cell.translate_by(direction))
                        });
                    ahead.take_while(|&cell| {
                        is_inside(cell) && (occupancy(cell) == 0 || overlap && !is_own(cell))
                    })
                };
                replace_cells(cells.iter().copied().chain(cells.iter().flat_map(ray)).collect())
            }
            ObjectEdit::Rotate { degrees: 90 } => replace_cells(rotate_cells(cells, -1)),
            ObjectEdit::Rotate { degrees: 180 } => {
                replace_cells(rotate_cells(&self.normalize_cells(rotate_cells(cells, 1)), 1))
            }
            ObjectEdit::Rotate { .. } => replace_cells(rotate_cells(cells, 1)),
            ObjectEdit::Flip { axis: "vertical" } => {
                move_unless_blocked(&|row, column| (top + bottom - row, column))
            }
            ObjectEdit::Flip { axis: "horizontal" } => {
                move_unless_blocked(&|row, column| (row, left + right - column))
            }
            ObjectEdit::Flip { axis: "diagonal_left" } => {
                move_unless_blocked(&|row, column| (top + column - left, left + row - top))
            }
            ObjectEdit::Flip { .. } => {
                move_unless_blocked(&|row, column| (top + right - column, right - (row - top)))
            }
            ObjectEdit::Mirror(MirrorAxis::Row(line)) => {
                move_unless_blocked(&|row, column| (2 * line - row, column))
            }
            ObjectEdit::Mirror(MirrorAxis::Column(line)) => {
                move_unless_blocked(&|row, column| (row, 2 * line - column))
            }
            ObjectEdit::Border(color) => {
                let around = cells
                    .iter()
                    .flat_map(|cell| NEIGHBOR_OFFSETS.map(|step| cell.translate_by(step)));
                add_object(&mut around.filter(|&cell| occupancy(cell) == 0), color)
            }
            ObjectEdit::Fill { color, overlap } => add_object(
                &mut bounds
                    .cells()
                    .filter(|&cell| occupancy(cell) == 0 || overlap && !is_own(cell)),
                color,
            ),
            ObjectEdit::Hollow(color) => {
                let (inner, outline): (Vec<Cell>, Vec<Cell>) =
                    cells.iter().partition(|&&cell| bounds.has_in_interior(cell));
                let is_shown = color != self.background_grid.color_at(0, 0);
                SceneDelta {
                    cells: Some(outline),
                    ..add_object(&mut inner.into_iter().filter(|_| is_shown), color)
                }
            }
            ObjectEdit::Insert { object, anchor: aim, half_steps_to_anchor: halves_toward_aim } => {
                let (copy, source, grid_bounds) =
                    (library.get(object)?, compute_centroid(cells), self.background_grid.bounds());
                let edge =
                    |sign: i32, current: i32, last: i32| [0, current, last][(sign + 1) as usize];
                let target = match aim {
                    InsertAnchor::GridEdge((down, across)) => (
                        edge(down, source.0, grid_bounds.bottom),
                        edge(across, source.1, grid_bounds.right),
                    ),
                    InsertAnchor::Position(point) => point,
                };
                let interpolate = |from: i32, to: i32| {
                    (from * (2 - halves_toward_aim) + to * halves_toward_aim) / 2
                };
                let offset = (
                    interpolate(source.0, target.0) - copy.centroid.0,
                    interpolate(source.1, target.1) - copy.centroid.1,
                );
                SceneDelta {
                    cells: None,
                    added: copy.cells.iter().map(|cell| cell.translate_by(offset)).collect(),
                }
            }
        })
    }
}

/// Rotates `cells` by 90 degrees about their mean position, clockwise if `sign` is 1 and
/// anticlockwise if it is -1.
fn rotate_cells(cells: &[Cell], sign: i32) -> Vec<Cell> {
    let (row, column) = if cells.is_empty() { (0, 0) } else { compute_mean_position(cells, 0) };
    cells
        .iter()
        .map(|cell| {
            cell.with_position((
                row + sign * (cell.column - column),
                column - sign * (cell.row - row),
            ))
        })
        .collect()
}
