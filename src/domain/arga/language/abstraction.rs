//! Methods of segmenting a grid into objects.

use itertools::Itertools;

use crate::theory::grid::{Bounds, Cell, Color, Grid, count_colors};

/// A method of segmenting a grid into objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Abstraction(&'static str);

/// Black if the grid has any, and otherwise its most frequent colour.
pub(super) fn find_background(grid: &Grid) -> Color {
    if grid.colors().contains(&0) { 0 } else { grid.most_frequent_color() }
}

impl Abstraction {
    /// The names of all abstractions.
    pub const NAMES: [&str; 11] =
        ["nbccg", "na", "ccgbr", "nbccgm", "ccg", "ccgbr2", "mcccg", "nbvcg", "nbhcg", "lrg", "sp"];

    /// The abstraction called `name`.
    pub fn from_name(name: &str) -> Option<Abstraction> {
        Abstraction::NAMES.into_iter().find(|candidate| *candidate == name).map(Abstraction)
    }

    /// The colour that does not block visibility between objects.
    pub(super) fn transparent_color(self, grid: &Grid) -> Color {
        if matches!(self.0, "nbccg" | "nbccgm" | "lrg") { 0 } else { find_background(grid) }
    }

    /// The objects of `grid` in order, each with its cells in row-major order.
    pub(super) fn segment_grid(self, grid: &Grid) -> Vec<Vec<Cell>> {
        let (transparent_color, grid_bounds) = (self.transparent_color(grid), grid.bounds());
        let without_margin = |is_outer: &dyn Fn(&Cell) -> bool| {
            let mut regions = grid.find_components(None, true, false);
            regions.retain(|region| {
                region[0].color != transparent_color || !region.iter().any(is_outer)
            });
            regions
        };
        let runs = |cells: Vec<Cell>, line: fn(&Cell) -> i32| {
            let runs = cells.chunk_by(|a, b| a.color == b.color && line(a) == line(b));
            runs.filter(|run| run[0].color != transparent_color).map(<[Cell]>::to_vec).collect()
        };
        let mut objects: Vec<Vec<Cell>> = match self.0 {
            "nbccg" => grid.find_components(Some(transparent_color), true, false),
            "nbccgm" => grid.find_components(Some(transparent_color), true, true),
            "ccg" => grid.find_components(None, true, false),
            "ccgbr" => without_margin(&|cell| {
                [0, grid_bounds.bottom].contains(&cell.row)
                    && [0, grid_bounds.right].contains(&cell.column)
            }),
            "ccgbr2" => without_margin(&|&cell| !grid_bounds.has_in_interior(cell)),
            "nbvcg" => {
                runs(grid.cells().sorted_by_key(|cell| cell.column).collect(), |cell| cell.column)
            }
            "nbhcg" => runs(grid.cells().collect(), |cell| cell.row),
            "lrg" => extract_rectangles(grid),
            "sp" => grid
                .cells()
                .filter(|cell| cell.color != transparent_color)
                .map(|cell| vec![cell])
                .collect(),
            "mcccg" => grid.find_components(Some(transparent_color), false, false),
            _ => vec![grid.cells().collect()],
        };
        objects.iter_mut().for_each(|cells| cells.sort_unstable_by_key(|cell| cell.position()));
        if !matches!(self.0, "sp" | "mcccg") {
            objects.sort_by_key(|cells| cells[0].color);
        }
        objects
    }
}

/// For each colour but black, greedily extracts the largest filled rectangles.
fn extract_rectangles(grid: &Grid) -> Vec<Vec<Cell>> {
    let mut objects = Vec::new();
    for (color, _) in count_colors(grid.colors().iter().copied().filter(|&color| color != 0)) {
        let row_mask = |row: &[Color]| {
            row.iter()
                .rev()
                .fold(0_u128, |bits, &cell_color| bits << 1 | u128::from(cell_color == color))
        };
        let mut rows: Vec<u128> = grid.rows().map(row_mask).collect();
        while let Some(largest) = find_largest_rectangle(&rows) {
            largest.cells().for_each(|cell| rows[cell.row as usize] &= !(1 << cell.column));
            objects.push(largest.cells().map(|cell| cell.with_color(color)).collect());
        }
    }
    objects
}

/// The largest rectangle of set bits in `rows`. Ties resolve to the minimum left, then top, then
/// right.
fn find_largest_rectangle(rows: &[u128]) -> Option<Bounds> {
    let rank = |bounds: &Bounds| {
        (-bounds.height() * bounds.width(), bounds.left, bounds.top, bounds.right)
    };
    let mut best: Option<Bounds> = None;
    for top in 0..rows.len() {
        let mut common = u128::MAX;
        for (bottom, row) in rows.iter().enumerate().skip(top) {
            common &= row;
            if common == 0 {
                break;
            }
            let mut rest = common;
            while rest != 0 {
                let left = rest.trailing_zeros() as i32;
                let right = left + (rest >> left).trailing_ones() as i32 - 1;
                rest &= u128::MAX << (right + 1);
                let found = Bounds { top: top as i32, bottom: bottom as i32, left, right };
                best = best.filter(|best| rank(best) <= rank(&found)).or(Some(found));
            }
        }
    }
    best
}
