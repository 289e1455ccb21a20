//! Grids of colours and sets of cells, which the ARC and ARGA theories share.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

/// A colour. Tasks use 0 to 9.
pub type Color = i8;

/// The longest side of any grid; tasks stay within 30.
pub const MAX_SIDE: i32 = 120;
/// The most cells in a patch, and the most items in any container.
pub const MAX_ITEMS: usize = 1 << 12;
/// Exclusive upper bound on the absolute value of a patch's row and column indices.
const COORDINATE_LIMIT: i32 = 1 << 11;

/// A position with an optional colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cell {
    /// The colour, or [`Cell::NO_COLOR`].
    pub color: Color,
    /// The row, growing downward.
    pub row: i32,
    /// The column.
    pub column: i32,
}

impl Cell {
    /// The colour of an uncoloured position.
    pub const NO_COLOR: Color = Color::MIN;

    /// An uncoloured cell at `(row, column)`.
    pub fn from_position((row, column): (i32, i32)) -> Cell {
        Cell { color: Cell::NO_COLOR, row, column }
    }

    /// The row and the column.
    pub fn position(self) -> (i32, i32) {
        (self.row, self.column)
    }

    /// The cell with the same colour at `(row, column)`.
    pub fn with_position(self, (row, column): (i32, i32)) -> Cell {
        Cell { row, column, ..self }
    }

    /// The cell translated by `row_delta` rows and `column_delta` columns.
    pub fn translate_by(self, (row_delta, column_delta): (i32, i32)) -> Cell {
        self.with_position((self.row + row_delta, self.column + column_delta))
    }

    /// The same position in another colour.
    pub fn with_color(self, color: Color) -> Cell {
        Cell { color, ..self }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.color {
            Cell::NO_COLOR => write!(f, "{:?}", self.position()),
            color => write!(f, "{:?}", (color, self.position())),
        }
    }
}

/// The offsets of the four orthogonal neighbours, then of the four diagonal neighbours.
pub const NEIGHBOR_OFFSETS: [(i32, i32); 8] =
    [(-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)];

/// A rectangle, with both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub top: i32,
    pub bottom: i32,
    pub left: i32,
    pub right: i32,
}

impl Bounds {
    /// The bounding box of `cells`; `None` if there are none.
    pub fn from_cells(cells: impl IntoIterator<Item = Cell>) -> Option<Bounds> {
        let cell_bounds = |cell: Cell| Bounds {
            top: cell.row,
            bottom: cell.row,
            left: cell.column,
            right: cell.column,
        };
        cells.into_iter().map(cell_bounds).reduce(|a, b| Bounds {
            top: a.top.min(b.top),
            bottom: a.bottom.max(b.bottom),
            left: a.left.min(b.left),
            right: a.right.max(b.right),
        })
    }

    /// The number of rows.
    pub fn height(self) -> i32 {
        self.bottom - self.top + 1
    }

    /// The number of columns.
    pub fn width(self) -> i32 {
        self.right - self.left + 1
    }

    /// The rectangle with each side moved outward by `margin`.
    pub fn expand_by(self, margin: i32) -> Bounds {
        let Bounds { top, bottom, left, right } = self;
        Bounds {
            top: top - margin,
            bottom: bottom + margin,
            left: left - margin,
            right: right + margin,
        }
    }

    /// Every position, in row-major order.
    pub fn cells(self) -> impl Iterator<Item = Cell> {
        (self.top..=self.bottom).flat_map(move |row| {
            (self.left..=self.right).map(move |column| Cell::from_position((row, column)))
        })
    }

    /// Whether `cell` is inside and not on the outline.
    pub fn has_in_interior(self, cell: Cell) -> bool {
        self.top < cell.row
            && cell.row < self.bottom
            && self.left < cell.column
            && cell.column < self.right
    }
}

/// A non-empty matrix of colours, stored as its height, its width and its colours in row-major
/// order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Grid(Arc<[Color]>);

impl Grid {
    /// The grid with `color(row, column)` at each position; `None` if it would be empty or too
    /// large.
    pub fn from_fn(
        height: i32,
        width: i32,
        mut color: impl FnMut(i32, i32) -> Color,
    ) -> Option<Grid> {
        if ![height, width].iter().all(|side| (1..=MAX_SIDE).contains(side)) {
            return None;
        }
        let mut data: Arc<[Color]> =
            std::iter::repeat_n(0, 2 + (height * width) as usize).collect();
        let (header, colors) = Arc::get_mut(&mut data)?.split_at_mut(2);
        header.copy_from_slice(&[height as Color, width as Color]);
        for (row, line) in (0..).zip(colors.chunks_exact_mut(width as usize)) {
            (0..).zip(line).for_each(|(column, slot)| *slot = color(row, column));
        }
        Some(Grid(data))
    }

    /// The grid with these `rows`; `None` if they are ragged, empty or too many.
    pub fn from_rows(rows: &[impl AsRef<[Color]>]) -> Option<Grid> {
        let width = rows.first()?.as_ref().len();
        rows.iter().all(|row| row.as_ref().len() == width).then_some(())?;
        let color = |row: i32, column: i32| rows[row as usize].as_ref()[column as usize];
        Grid::from_fn(rows.len().try_into().ok()?, width.try_into().ok()?, color)
    }

    /// The number of rows.
    #[inline]
    pub fn height(&self) -> i32 {
        self.0[0].into()
    }

    /// The number of columns.
    #[inline]
    pub fn width(&self) -> i32 {
        self.0[1].into()
    }

    /// The height and the width.
    pub fn shape(&self) -> (i32, i32) {
        (self.height(), self.width())
    }

    /// The rectangle of all positions.
    pub fn bounds(&self) -> Bounds {
        Bounds { top: 0, bottom: self.height() - 1, left: 0, right: self.width() - 1 }
    }

    /// The colours in row-major order.
    #[inline]
    pub fn colors(&self) -> &[Color] {
        &self.0[2..]
    }

    /// The rows.
    pub fn rows(&self) -> impl Iterator<Item = &[Color]> {
        self.colors().chunks_exact(self.width() as usize)
    }

    /// Every cell, in row-major order.
    pub fn cells(&self) -> impl Iterator<Item = Cell> {
        let line = |(row, colors)| {
            (0..).zip(colors).map(move |(column, &color): (_, &Color)| Cell { color, row, column })
        };
        (0..).zip(self.rows()).flat_map(line)
    }

    /// The colour at a position inside the grid.
    #[inline]
    pub fn color_at(&self, row: i32, column: i32) -> Color {
        self.colors()[(row * self.width() + column) as usize]
    }

    /// The row-major offset of `cell`, if it is inside the grid.
    #[inline]
    pub fn offset_of(&self, cell: Cell) -> Option<usize> {
        let is_inside =
            (0..self.height()).contains(&cell.row) && (0..self.width()).contains(&cell.column);
        is_inside.then(|| (cell.row * self.width() + cell.column) as usize)
    }

    /// The grid's colour at the position of `cell`, if it is inside the grid.
    #[inline]
    pub fn get_color(&self, cell: Cell) -> Option<Color> {
        self.offset_of(cell).map(|offset| self.colors()[offset])
    }

    /// A copy whose colours, in row-major order, have been modified by `edit`.
    pub fn with_edited_colors(&self, edit: impl FnOnce(&mut [Color])) -> Grid {
        let mut data: Arc<[Color]> = self.0[..].into();
        edit(&mut Arc::make_mut(&mut data)[2..]);
        Grid(data)
    }

    /// A copy with `cells` written in order over the colours that satisfy `can_overwrite`.
    /// Out-of-bounds cells are ignored.
    pub fn paint_cells(
        &self,
        cells: impl IntoIterator<Item = Cell>,
        can_overwrite: impl Fn(Color) -> bool,
    ) -> Grid {
        self.with_edited_colors(|colors| {
            for cell in cells {
                if let Some(offset) =
                    self.offset_of(cell).filter(|&offset| can_overwrite(colors[offset]))
                {
                    colors[offset] = cell.color;
                }
            }
        })
    }

    /// The most frequent colour; the smallest on a tie.
    pub fn most_frequent_color(&self) -> Color {
        let counts = count_colors(self.colors().iter().copied());
        counts.iter().rev().max_by_key(|(_, count)| count).map_or(0, |&(color, _)| color)
    }

    /// The connected components of the cells not of `excluded_color`, ordered by their first cell
    /// in row-major order, which each starts with. Connectivity is 8-way if `include_diagonals`,
    /// else 4-way; with `same_color`, only cells of equal colour are connected.
    pub fn find_components(
        &self,
        excluded_color: Option<Color>,
        same_color: bool,
        include_diagonals: bool,
    ) -> Vec<Vec<Cell>> {
        let mut seen: Vec<bool> =
            self.colors().iter().map(|&color| Some(color) == excluded_color).collect();
        let mut regions = Vec::new();
        for (offset, first) in self.cells().enumerate() {
            if std::mem::replace(&mut seen[offset], true) {
                continue;
            }
            let (mut region, mut visited) = (vec![first], 0);
            while let Some(&cell) = region.get(visited) {
                visited += 1;
                for next in NEIGHBOR_OFFSETS[..if include_diagonals { 8 } else { 4 }]
                    .iter()
                    .map(|&step| cell.translate_by(step))
                {
                    let is_connected = |&offset: &usize| {
                        !seen[offset] && (!same_color || self.colors()[offset] == cell.color)
                    };
                    if let Some(offset) = self.offset_of(next).filter(is_connected) {
                        seen[offset] = true;
                        region.push(next.with_color(self.colors()[offset]));
                    }
                }
            }
            regions.push(region);
        }
        regions
    }
}

/// Each of `colors` with its occurrence count, ascending by colour.
pub fn count_colors(colors: impl IntoIterator<Item = Color>) -> SmallVec<(Color, u32), 10> {
    let mut counts = [0; 256];
    let (mut min_color, mut max_color) = (Color::MAX, Color::MIN);
    for color in colors {
        counts[color as u8 as usize] += 1;
        (min_color, max_color) = (min_color.min(color), max_color.max(color));
    }
    (min_color..=max_color)
        .map(|color| (color, counts[color as u8 as usize]))
        .filter(|&(_, count)| count > 0)
        .collect()
}

/// A set of cells, each packed into a word so that words and cells have the same order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Patch(Arc<[u32]>);

impl Patch {
    /// The set of `cells`; `None` if there are too many or a coordinate reaches `COORDINATE_LIMIT`.
    pub fn new(cells: impl IntoIterator<Item = Cell>) -> Option<Patch> {
        let mut words: SmallVec<u32, 128> = SmallVec::new();
        for cell in cells {
            (words.len() < 4 * MAX_ITEMS).then_some(())?;
            words.push(pack_cell(cell)?);
        }
        // The stable sort merges ascending runs, which most callers produce.
        words.sort();
        words.dedup();
        (words.len() <= MAX_ITEMS).then(|| Patch(words[..].into()))
    }

    /// The cells, ascending.
    pub fn cells(&self) -> impl DoubleEndedIterator<Item = Cell> + Clone {
        self.0.iter().map(|&word| Cell {
            color: ((word >> 24) as u8 ^ 0x80) as Color,
            row: (word >> 12 & 0xfff) as i32 - COORDINATE_LIMIT,
            column: (word & 0xfff) as i32 - COORDINATE_LIMIT,
        })
    }

    /// The number of cells.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there is no cell.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether there are cells and they have colours.
    pub fn is_colored(&self) -> bool {
        self.cells().next().is_some_and(|cell| cell.color != Cell::NO_COLOR)
    }

    /// The bounding box of the cells; `None` if the patch is empty.
    pub fn bounds(&self) -> Option<Bounds> {
        Bounds::from_cells(self.cells())
    }

    /// The set of the results of `transform` on each cell.
    pub fn map(&self, transform: impl FnMut(Cell) -> Cell) -> Option<Patch> {
        Patch::new(self.cells().map(transform))
    }

    /// The intersection with `other` if `keep_shared`, and otherwise the difference.
    pub fn filter_by_membership(&self, other: &Patch, keep_shared: bool) -> Patch {
        let mut position = 0;
        let mut words: SmallVec<u32, 128> = SmallVec::with_capacity(self.len());
        for &word in &self.0[..] {
            while other.0.get(position).is_some_and(|&other_word| other_word < word) {
                position += 1;
            }
            if (other.0.get(position) == Some(&word)) == keep_shared {
                words.push(word);
            }
        }
        Patch(words[..].into())
    }

    /// Whether `cell` is a member.
    pub fn contains(&self, cell: Cell) -> bool {
        pack_cell(cell).is_some_and(|word| self.0.binary_search(&word).is_ok())
    }

    /// The set of cells moved by `offset`; `None` if a coordinate reaches `COORDINATE_LIMIT`.
    pub fn translate_by(&self, offset: (i32, i32)) -> Option<Patch> {
        let mut is_in_range = true;
        let words = self.cells().map(|cell| {
            let word = pack_cell(cell.translate_by(offset));
            is_in_range &= word.is_some();
            word.unwrap_or(0)
        });
        let patch = Patch(words.collect());
        is_in_range.then_some(patch)
    }
}

#[inline]
fn pack_cell(Cell { color, row, column }: Cell) -> Option<u32> {
    (row.abs().max(column.abs()) < COORDINATE_LIMIT).then(|| {
        u32::from(color as u8 ^ 0x80) << 24
            | ((row + COORDINATE_LIMIT) << 12 | (column + COORDINATE_LIMIT)) as u32
    })
}
