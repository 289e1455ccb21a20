//! Recognizes outputs that are a fixed arrangement of rotated and mirrored copies of one tile.

use itertools::Itertools;

use crate::domain::arc::language::ANY;
use crate::domain::arc::template::{Template, build_call, build_constant};
use crate::problem::{Node, Term};
use crate::theory::Value;
use crate::theory::domain_value::DomainValue;
use crate::theory::grid::Grid;

/// The most tiles along one side.
const MAX_TILES: i32 = 5;
/// The transformations of a tile, the likeliest first.
const TRANSFORMS: [&str; 7] =
    ["vmirror", "hmirror", "rot180", "rot90", "rot270", "dmirror", "cmirror"];

/// A decomposition of the outputs into copies of their first tile.
pub(super) struct Tiling {
    /// The first tile of each output.
    pub tiles: Vec<Grid>,
    /// The term that builds an output from its first tile, which is hole 0.
    pub context: Term,
    pub cost: u32,
}

/// Every tiling of `targets` with more than one tile, the finest first.
pub(super) fn find_tilings(targets: &[Grid]) -> Vec<Tiling> {
    let counts = (1..=MAX_TILES).cartesian_product(1..=MAX_TILES).skip(1);
    let counts = counts.sorted_by_key(|(row_count, column_count)| -row_count * column_count);
    counts
        .filter_map(|(row_count, column_count)| find_tiling(targets, row_count, column_count))
        .collect()
}

fn find_tiling(targets: &[Grid], row_count: i32, column_count: i32) -> Option<Tiling> {
    let cut_tiles = |tile_row: i32, tile_column: i32| -> Option<Vec<Value>> {
        let cut_tile = |grid: &Grid| {
            let (height, width) = (grid.height() / row_count, grid.width() / column_count);
            ((height * row_count, width * column_count) == grid.shape()).then_some(())?;
            let tile = Grid::from_fn(height, width, |row, column| {
                grid.color_at(tile_row * height + row, tile_column * width + column)
            })?;
            Some(DomainValue::Grid(tile).into())
        };
        targets.iter().map(cut_tile).collect()
    };
    let (first_tiles, hole) = (cut_tiles(0, 0)?, Term::leaf(Node::Hole(0), ANY));
    let blank =
        build_call("canvas", [build_constant(&0.into()), build_call("shape", [hole.clone()])]);
    let images = TRANSFORMS.map(|name| build_call(name, [hole.clone()]));
    let images = [hole].into_iter().chain(images).chain([blank]).map(|image| {
        let template = Template::compile(image.clone());
        (
            first_tiles
                .iter()
                .map(|tile| template.evaluate(tile, &[tile]))
                .collect::<Option<Vec<_>>>(),
            image,
        )
    });
    let images = images.collect_vec();
    let mut rows = Vec::new();
    for tile_row in 0..row_count {
        let find_image = |tile_column| {
            let tiles = cut_tiles(tile_row, tile_column);
            images.iter().find(|(values, _)| *values == tiles).map(|(_, image)| image.clone())
        };
        let row: Vec<Term> = (0..column_count).map(find_image).collect::<Option<_>>()?;
        rows.extend(row.into_iter().reduce(|left, right| build_call("hconcat", [left, right])));
    }
    Some(Tiling {
        tiles: first_tiles.iter().filter_map(Value::as_grid).cloned().collect(),
        context: rows.into_iter().reduce(|top, bottom| build_call("vconcat", [top, bottom]))?,
        cost: 2 + (row_count * column_count).ilog2(),
    })
}
