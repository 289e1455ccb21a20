//! Renders test inputs and the grids predicted for them.

use std::fmt::Write;

use itertools::Itertools;

use crate::theory::grid::{Color, Grid};

/// A test input, and the grid predicted for it unless the program fails there.
pub type Prediction = (Grid, Option<Grid>);

/// The side length of a cell in an SVG image, and the margin around grids, in pixels.
const CELL_SIZE: i32 = 16;

/// The RGB value of `color` in ARC's own viewer; white for an out-of-range number.
fn color_to_rgb(color: Color) -> [u8; 3] {
    const PALETTE: [u32; 10] = [
        0x000000, 0x0074d9, 0xff4136, 0x2ecc40, 0xffdc00, 0xaaaaaa, 0xf012be, 0xff851b, 0x7fdbff,
        0x870c25,
    ];
    let [_, red, green, blue] = PALETTE.get(color as usize).unwrap_or(&0xffffff).to_be_bytes();
    [red, green, blue]
}

/// A list of `input` and `output` grids, like the `test` member of a task. A missing output is
/// `null`.
pub fn render_json(predictions: &[Prediction]) -> String {
    let pair = |(input, output): &Prediction| serde_json::json!({ "input": input.rows().collect_vec(), "output": output.as_ref().map(|grid| grid.rows().collect_vec()) });
    format!("{}\n", serde_json::Value::from_iter(predictions.iter().map(pair)))
}

/// Renders each input beside its prediction as digits, with ANSI background colours if `use_color`.
pub fn render_text(predictions: &[Prediction], use_color: bool) -> String {
    let cell = |&color: &Color| match color_to_rgb(color) {
        [red, green, blue] if use_color => {
            format!("\x1b[48;2;{red};{green};{blue}m{color:2}\x1b[0m")
        }
        _ => format!("{color:2}"),
    };
    let lines = |grid: &Grid| grid.rows().map(|row| row.iter().map(cell).join("")).collect_vec();
    let pair = |(input, output): &Prediction| {
        let right = output.as_ref().map_or_else(|| vec![" the program fails".into()], lines);
        let rows = lines(input).into_iter().zip_longest(right).enumerate().map(|(row, sides)| {
            let (left, right) = sides.or_else(|| "  ".repeat(input.width() as usize), String::new);
            format!("{left}  {} {right}", if row == 0 { "->" } else { "  " }).trim_end().to_owned()
        });
        rows.collect_vec().join("\n")
    };
    predictions.iter().map(pair).join("\n\n")
}

/// Renders each input beside its prediction as an SVG image.
pub fn render_svg(predictions: &[Prediction]) -> String {
    let (mut shapes, mut width, mut top) = (String::new(), CELL_SIZE, CELL_SIZE);
    for (input, output) in predictions {
        let (mut left, mut bottom) = (CELL_SIZE, top);
        for grid in [input].into_iter().chain(output) {
            for cell in grid.cells() {
                let ([red, green, blue], x, y) = (
                    color_to_rgb(cell.color),
                    left + CELL_SIZE * cell.column,
                    top + CELL_SIZE * cell.row,
                );
                let fill = format_args!("#{red:02x}{green:02x}{blue:02x}");
                writeln!(shapes, r#"<rect x="{x}" y="{y}" width="{CELL_SIZE}" height="{CELL_SIZE}" fill="{fill}"/>"#).ok();
            }
            left += CELL_SIZE * (grid.width() + 1);
            bottom = bottom.max(top + CELL_SIZE * (grid.height() + 1));
        }
        (width, top) = (width.max(left), bottom);
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{top}\" stroke=\"#555\">\n{shapes}</svg>\n"
    )
}
