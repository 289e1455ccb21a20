//! Primitives that measure, construct and transform sets of cells.

use itertools::Itertools;
use smallvec::SmallVec;

use super::container::Container;
use super::set_order::choose_item;
use super::values::{GridOrPatch, IntoValue, Point};
use super::work_meter::charge_work;
use crate::theory::Value;
use crate::theory::grid::{
    Bounds, Cell, Color, Grid, MAX_ITEMS, NEIGHBOR_OFFSETS, Patch, count_colors,
};

/// The maximum number of steps of `shoot` and `gravitate`.
const MAX_STEPS: i32 = 42;
/// The length of a frontier.
const FRONTIER_LENGTH: i32 = 30;

fn get_shape(operand: &GridOrPatch<'_>) -> Point {
    match operand {
        GridOrPatch::Grid(grid) => grid.shape(),
        GridOrPatch::Patch(patch) => {
            patch.bounds().map_or((0, 0), |bounds| (bounds.height(), bounds.width()))
        }
    }
}

fn count_palette(operand: &GridOrPatch<'_>) -> Option<SmallVec<(Color, u32), 10>> {
    match operand {
        GridOrPatch::Grid(grid) => Some(count_colors(grid.colors().iter().copied())),
        GridOrPatch::Patch(patch) => {
            Some(count_colors(get_colored_cells(patch)?.map(|cell| cell.color)))
        }
    }
}

/// The colour that minimizes its count in `operand` multiplied by `sign`.
fn select_color_by_frequency(operand: &GridOrPatch<'_>, sign: i32) -> Option<Color> {
    let counts = count_palette(operand)?;
    let minimum = counts.iter().map(|&(_, count)| sign * count as i32).min()?;
    choose_item(counts.iter().filter(|&&(_, count)| sign * count as i32 == minimum))
        .map(|entry| entry.0)
}

/// The most frequent colour of `grid`.
pub(super) fn find_background(grid: &Grid) -> Option<Color> {
    select_color_by_frequency(&GridOrPatch::Grid(grid), -1)
}

/// The cells of an object; `None` for uncoloured positions.
pub(super) fn get_colored_cells(patch: &Patch) -> Option<impl Iterator<Item = Cell>> {
    (patch.is_empty() || patch.is_colored()).then(|| patch.cells())
}

fn strip_colors(patch: &Patch) -> Option<Patch> {
    if patch.is_colored() {
        patch.map(|cell| cell.with_color(Cell::NO_COLOR))
    } else {
        Some(patch.clone())
    }
}

/// The result of `point` on the bounding box of `patch`; the empty tuple if `patch` is empty.
fn select_point(patch: &Patch, point: impl Fn(Bounds) -> Point) -> Option<Value> {
    patch
        .bounds()
        .map_or_else(|| Container::tuple([]).into_value(), |bounds| point(bounds).into_value())
}

fn find_center(patch: &Patch) -> Option<Point> {
    patch
        .bounds()
        .map(|bounds| (bounds.top + bounds.height() / 2, bounds.left + bounds.width() / 2))
}

fn normalize_patch(patch: &Patch) -> Option<Patch> {
    patch.translate_by(patch.bounds().map_or((0, 0), |bounds| (-bounds.top, -bounds.left)))
}

fn find_period(patch: &Patch, (down, right): Point) -> Option<i32> {
    let (patch, (height, width)) = (normalize_patch(patch)?, get_shape(&GridOrPatch::Patch(patch)));
    let extent = down * height + right * width;
    let repeats = |period: &i32| {
        let back = patch.cells().map(|cell| cell.translate_by((-down * period, -right * period)));
        Patch::new(back.filter(|cell| cell.row >= 0 && cell.column >= 0))
            .is_some_and(|back| back.filter_by_membership(&patch, false).is_empty())
    };
    Some((1..extent).find(repeats).unwrap_or(extent))
}

fn has_common_line(a: &Patch, b: &Patch, line: impl Fn(Cell) -> i32) -> bool {
    let lines: SmallVec<i32, 32> = a.cells().map(&line).dedup().collect();
    b.cells().any(|cell| lines.contains(&line(cell)))
}

/// The minimum Manhattan distance between `b` and `a` translated by `offset`.
fn min_distance(a: &Patch, offset: Point, b: &Patch) -> Option<i32> {
    charge_work(2 * a.len() * b.len())?;
    let from =
        |a: Cell| b.cells().map(move |b| (a.row - b.row).abs() + (a.column - b.column).abs());
    a.cells().filter_map(|cell| from(cell.translate_by(offset)).min()).min()
}

fn compute_gravitate_offset(a: &Patch, b: &Patch) -> Option<Point> {
    let (from, to) = (find_center(a)?, find_center(b)?);
    let toward = |from: i32, to: i32| if from < to { 1 } else { -1 };
    let step = if has_common_line(a, b, |cell| cell.column) {
        (toward(from.0, to.0), 0)
    } else {
        (0, toward(from.1, to.1))
    };
    let mut steps = 0;
    while steps < MAX_STEPS {
        // One step changes the distance by at most one.
        match min_distance(a, (step.0 * steps, step.1 * steps), b)? {
            1 => break,
            gap => steps = MAX_STEPS.min(steps + (gap - 1).max(1)),
        }
    }
    Some((step.0 * steps, step.1 * steps))
}

fn build_object_set(
    parts: impl IntoIterator<Item = impl IntoIterator<Item = Cell>>,
) -> Option<Container> {
    let objects = parts.into_iter().map(|cells| Patch::new(cells).into_value());
    objects.collect::<Option<Vec<_>>>().map(Container::set)
}

fn partition_by_color(grid: &Grid, excluded_color: Option<Color>) -> Option<Container> {
    let colors = count_colors(grid.colors().iter().copied())
        .into_iter()
        .filter(|&(color, _)| Some(color) != excluded_color);
    build_object_set(colors.map(|(color, _)| grid.cells().filter(move |cell| cell.color == color)))
}

fn find_frontiers(grid: &Grid) -> Option<Container> {
    let grid_bounds = grid.bounds();
    let rows = (0..grid.height()).map(|row| Bounds { top: row, bottom: row, ..grid_bounds });
    let columns =
        (0..grid.width()).map(|column| Bounds { left: column, right: column, ..grid_bounds });
    let cells = |line: Bounds| {
        line.cells().map(|cell| cell.with_color(grid.color_at(cell.row, cell.column)))
    };
    build_object_set(
        rows.chain(columns)
            .filter(|&line| cells(line).map(|cell| cell.color).all_equal())
            .map(cells),
    )
}

fn build_neighborhood(point: Point, steps: &[Point]) -> Option<Patch> {
    Patch::new(steps.iter().map(|&step| Cell::from_position(point).translate_by(step)))
}

fn build_outline(bounds: Bounds) -> Option<Patch> {
    let Bounds { top, bottom, left, right } = bounds;
    let (top, bottom, left, right) =
        (top.min(bottom), top.max(bottom), left.min(right), left.max(right));
    let across = (left..=right).flat_map(|column| [(top, column), (bottom, column)]);
    Patch::new(
        across
            .chain((top..=bottom).flat_map(|row| [(row, left), (row, right)]))
            .map(Cell::from_position),
    )
}

fn fill_bounding_box(patch: &Patch) -> Option<Patch> {
    Patch::new(patch.bounds().into_iter().flat_map(Bounds::cells))
}

fn build_segment(from: Point, to: Point) -> Option<Patch> {
    let (down, right) = (to.0 - from.0, to.1 - from.1);
    let is_straight = down == 0 || right == 0 || down.abs() == right.abs();
    let length = if is_straight { down.abs().max(right.abs()) + 1 } else { 0 };
    Patch::new((0..length).map(|index| {
        Cell::from_position((from.0 + index * down.signum(), from.1 + index * right.signum()))
    }))
}

fn find_occurrences(grid: &Grid, object: &Patch) -> Option<Patch> {
    let cells: Vec<Cell> = get_colored_cells(&normalize_patch(object)?)?.collect();
    let (height, width) = get_shape(&GridOrPatch::Patch(object));
    let corners =
        Bounds { top: 0, bottom: grid.height() - height, left: 0, right: grid.width() - width }
            .cells();
    Patch::new(corners.filter(|corner| {
        cells
            .iter()
            .all(|cell| grid.get_color(cell.translate_by(corner.position())) == Some(cell.color))
    }))
}

fn get_object_color(object: &Patch) -> Option<Color> {
    object.is_colored().then(|| choose_item(object.cells().map(|cell| cell.color).dedup()))?
}

fn has_object_color(object: &Patch, color: Color) -> Option<bool> {
    let is_present = object.cells().any(|cell| cell.color == color);
    object.is_colored().then(|| Some(is_present && get_object_color(object)? == color))?
}

primitives! {
    "height"(operand: GridOrPatch) get_shape(&operand).0;
    "width"(operand: GridOrPatch) get_shape(&operand).1;
    "shape"(operand: GridOrPatch) get_shape(&operand);
    "portrait"(operand: GridOrPatch) get_shape(&operand).0 > get_shape(&operand).1;
    "square"(operand: GridOrPatch) {
        let (height, width) = get_shape(&operand);
        height == width && !matches!(operand, GridOrPatch::Patch(patch) if patch.len() as i32 != height * width)
    };
    "vline"(patch: Patch) get_shape(&GridOrPatch::Patch(&patch)) == (patch.len() as i32, 1);
    "hline"(patch: Patch) get_shape(&GridOrPatch::Patch(&patch)) == (1, patch.len() as i32);
    "uppermost"(patch: Patch) patch.bounds()?.top;
    "lowermost"(patch: Patch) patch.bounds()?.bottom;
    "leftmost"(patch: Patch) patch.bounds()?.left;
    "rightmost"(patch: Patch) patch.bounds()?.right;
    "ulcorner"(patch: Patch) select_point(&patch, |bounds| (bounds.top, bounds.left));
    "urcorner"(patch: Patch) select_point(&patch, |bounds| (bounds.top, bounds.right));
    "llcorner"(patch: Patch) select_point(&patch, |bounds| (bounds.bottom, bounds.left));
    "lrcorner"(patch: Patch) select_point(&patch, |bounds| (bounds.bottom, bounds.right));
    "center"(patch: Patch) find_center(&patch);
    "centerofmass"(patch: Patch) {
        let sum = strip_colors(&patch)?.cells().fold(Cell::from_position((0, 0)), |sum, cell| sum.translate_by(cell.position()));
        select_point(&patch, |_| (sum.row.div_euclid(patch.len() as i32), sum.column.div_euclid(patch.len() as i32)))
    };
    "mostcolor"(operand: GridOrPatch) select_color_by_frequency(&operand, -1);
    "leastcolor"(operand: GridOrPatch) select_color_by_frequency(&operand, 1);
    "colorcount"(operand: GridOrPatch, color: Color) count_palette(&operand)?.iter().find(|entry| entry.0 == color).map_or(0, |entry| entry.1 as i32);
    "palette"(operand: GridOrPatch) Container::set(count_palette(&operand)?.iter().map(|&(color, _)| i64::from(color).into()));
    "numcolors"(operand: GridOrPatch) count_palette(&operand)?.len();
    "color"(object: Patch) get_object_color(&object);
    "hperiod"(object: Patch) find_period(&object, (0, 1));
    "vperiod"(object: Patch) find_period(&object, (1, 0));
    "hmatching"(a: Patch, b: Patch) has_common_line(&a, &b, |cell| cell.row);
    "vmatching"(a: Patch, b: Patch) has_common_line(&a, &b, |cell| cell.column);
    "manhattan"(a: Patch, b: Patch) min_distance(&a, (0, 0), &b);
    "adjacent"(a: Patch, b: Patch) min_distance(&a, (0, 0), &b)? == 1;
    "bordering"(patch: Patch, grid: &Grid) {
        let (inner, outer) = (patch.bounds()?, grid.bounds());
        inner.top == 0 || inner.left == 0 || inner.bottom == outer.bottom || inner.right == outer.right
    };
    "position"(a: Patch, b: Patch) {
        let (from, to) = (find_center(&a)?, find_center(&b)?);
        if from == to { (0, -1) } else { ((to.0 - from.0).signum(), (to.1 - from.1).signum()) }
    };
    "gravitate"(a: Patch, b: Patch) compute_gravitate_offset(&a, &b);

    "objects"(grid: &Grid, same_color: bool, corners: bool, without_background: bool) {
        let background = if without_background { Some(find_background(grid)?) } else { None };
        build_object_set(grid.find_components(background, same_color, corners))
    };
    "partition"(grid: &Grid) partition_by_color(grid, None);
    "fgpartition"(grid: &Grid) partition_by_color(grid, Some(find_background(grid)?));
    "frontiers"(grid: &Grid) find_frontiers(grid);
    "colorfilter"(objects: Container, color: Color) Container::set(objects.filter_items(|object| has_object_color(object.as_patch()?, color))?.values);
    "asobject"(grid: &Grid) Patch::new(grid.cells());
    "asindices"(grid: &Grid) Patch::new(grid.bounds().cells());
    "ofcolor"(grid: &Grid, color: Color) Patch::new(grid.cells().filter(|cell| cell.color == color).map(|cell| cell.with_color(Cell::NO_COLOR)));
    "toindices"(patch: Patch) strip_colors(&patch);
    "toobject"(patch: Patch, grid: &Grid) Patch::new(patch.cells().filter_map(|cell| Some(cell.with_color(grid.get_color(cell)?))));
    "recolor"(color: Color, patch: Patch) patch.map(|cell| cell.with_color(color));
    "shift"(patch: Patch, offset: Point) patch.translate_by(offset);
    "normalize"(patch: Patch) normalize_patch(&patch);
    "dneighbors"(point: Point) build_neighborhood(point, &NEIGHBOR_OFFSETS[..4]);
    "ineighbors"(point: Point) build_neighborhood(point, &NEIGHBOR_OFFSETS[4..]);
    "neighbors"(point: Point) build_neighborhood(point, &NEIGHBOR_OFFSETS);
    "corners"(patch: Patch) match patch.bounds() {
        Some(bounds) => Patch::new([bounds.top, bounds.bottom].into_iter().cartesian_product([bounds.left, bounds.right]).map(Cell::from_position)).into_value(),
        None => Container::set(Container::tuple([]).into_value()).into_value(),
    };
    "backdrop"(patch: Patch) fill_bounding_box(&patch);
    "delta"(patch: Patch) fill_bounding_box(&patch)?.filter_by_membership(&strip_colors(&patch)?, false);
    "box"(patch: Patch) patch.bounds().map_or(Some(patch), build_outline);
    "outbox"(patch: Patch) build_outline(patch.bounds()?.expand_by(1));
    "inbox"(patch: Patch) build_outline(patch.bounds()?.expand_by(-1));
    "connect"(from: Point, to: Point) build_segment(from, to);
    "shoot"(from: Point, step: Point) build_segment(from, (from.0 + MAX_STEPS * step.0, from.1 + MAX_STEPS * step.1));
    "hfrontier"(point: Point) build_segment((point.0, 0), (point.0, FRONTIER_LENGTH - 1));
    "vfrontier"(point: Point) build_segment((0, point.1), (FRONTIER_LENGTH - 1, point.1));
    "occurrences"(grid: &Grid, object: Patch) (grid.colors().len() <= MAX_ITEMS).then(|| find_occurrences(grid, &object));
}
