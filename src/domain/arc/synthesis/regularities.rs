//! Properties that every training pair has, which a prediction for a test input should have too.

use itertools::Itertools;

use crate::theory::grid::Grid;

/// The bitset of the colours of `grid`.
fn collect_palette(grid: &Grid) -> u32 {
    grid.colors().iter().fold(0, |palette, &color| palette | 1 << (color & 31))
}

/// For each property, whether the pair has it, or `None` if it does not apply to the pair.
fn evaluate_properties(input: &Grid, output: &Grid) -> Vec<Option<bool>> {
    let (before, after) = (collect_palette(input), collect_palette(output));
    let background = input.most_frequent_color();
    let (height, width) = output.shape();
    let is_unchanged = |is_selected: &dyn Fn(i8) -> bool| {
        let mut pairs = input.colors().iter().zip(output.colors());
        (input.shape() == output.shape())
            .then(|| pairs.all(|(&before, &after)| before == after || !is_selected(before)))
    };
    let is_invariant = |map: &dyn Fn(i32, i32) -> (i32, i32)| {
        Some(output.cells().all(|cell| {
            output.get_color(cell.with_position(map(cell.row, cell.column))) == Some(cell.color)
        }))
    };
    let count_objects = |grid: &Grid| grid.find_components(Some(background), true, true).len();
    let mut properties = vec![
        Some(input != output),
        Some(after.count_ones() > 1),
        Some(after & !before == 0),
        Some(before & !after == 0),
        Some(after >> background & 1 == 0),
        Some(after.count_ones() < before.count_ones()),
        Some(input.colors().iter().sorted().eq(output.colors().iter().sorted())),
        Some(count_objects(input) == count_objects(output)),
        is_unchanged(&|color| color == background),
        is_unchanged(&|color| color != background),
        is_invariant(&|row, column| (height - 1 - row, column)),
        is_invariant(&|row, column| (row, width - 1 - column)),
        is_invariant(&|row, column| (column, row)),
    ];
    for color in 0..10 {
        let is_in_input = before >> color & 1 == 1;
        properties.push(is_in_input.then_some(after >> color & 1 == 0));
        properties.push(is_unchanged(&|other| other == color).filter(|_| is_in_input));
    }
    properties
}

/// The number of properties that all `training_pairs` have and the pair `prediction` lacks.
pub(super) fn count_violations<'a>(
    training_pairs: impl Iterator<Item = (&'a Grid, &'a Grid)>,
    prediction: (&Grid, &Grid),
) -> usize {
    let mut violations = evaluate_properties(prediction.0, prediction.1)
        .into_iter()
        .map(|holds| holds == Some(false))
        .collect_vec();
    for (input, output) in training_pairs {
        violations
            .iter_mut()
            .zip(evaluate_properties(input, output))
            .for_each(|(is_violated, holds)| *is_violated &= holds == Some(true));
    }
    violations.into_iter().filter(|&is_violated| is_violated).count()
}
