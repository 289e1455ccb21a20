//! Estimates how an action on one object changes a scene's error, without rendering the scene
//! again.

use crate::domain::arga::language::{Action, Object, Scene, SceneDelta};
use crate::theory::grid::{Color, Grid};

/// Returns the distance between the colours `actual` and `expected`. A mismatch costs half if
/// neither is `background`.
fn compute_color_distance(actual: Color, expected: Color, background: Color) -> i32 {
    if actual == expected {
        0
    } else {
        1 + i32::from(actual == background || expected == background)
    }
}

/// Returns the total colour distance between `scene` and `expected`, which has the same shape.
pub fn compute_scene_error(scene: &Scene, expected: &Grid) -> i32 {
    let background = scene.background_grid.color_at(0, 0);
    scene
        .render_grid()
        .colors()
        .iter()
        .zip(expected.colors())
        .map(|(&actual, &expected)| compute_color_distance(actual, expected, background))
        .sum()
}

/// A scene, with the colour and topmost object of each cell.
pub struct GainEstimator<'a> {
    scene: &'a Scene,
    expected: &'a Grid,
    actual: Vec<Color>,
    /// The 1-based index of the topmost object, and the colour beneath it.
    top: Vec<(usize, Color)>,
    /// The colours while an action is evaluated; otherwise equal to `actual`.
    scratch: Vec<Color>,
}

impl<'a> GainEstimator<'a> {
    pub fn new(scene: &'a Scene, expected: &'a Grid) -> GainEstimator<'a> {
        let mut actual = scene.background_grid.colors().to_vec();
        let mut top = vec![(0, 0); actual.len()];
        for (object, cells) in scene.objects.iter().enumerate() {
            for (cell, index) in
                cells.iter().filter_map(|&cell| Some((cell, expected.offset_of(cell)?)))
            {
                top[index] = (object + 1, std::mem::replace(&mut actual[index], cell.color));
            }
        }
        GainEstimator { scene, expected, scratch: actual.clone(), actual, top }
    }

    /// Returns the error reduction from applying `action` to `object` alone, and the number of
    /// cells visited.
    pub fn estimate_gain(
        &mut self,
        object: usize,
        action: Action,
        library: &[Object],
    ) -> (i32, usize) {
        let Some(SceneDelta { cells, added }) = self.scene.compute_delta(object, action, library)
        else {
            return (0, 0);
        };
        let GainEstimator { scene, expected, actual, top, scratch } = self;
        let old = if cells.is_some() { &scene.objects[object][..] } else { &[] };
        let new = cells.unwrap_or_default();
        for index in old
            .iter()
            .filter_map(|&cell| expected.offset_of(cell))
            .filter(|&index| top[index].0 == object + 1)
        {
            scratch[index] = top[index].1;
        }
        for (cell, is_added) in
            new.iter().map(|cell| (cell, false)).chain(added.iter().map(|cell| (cell, true)))
        {
            if let Some(index) =
                expected.offset_of(*cell).filter(|&index| is_added || top[index].0 <= object + 1)
            {
                scratch[index] = cell.color;
            }
        }
        let (background, mut gain) = (scene.background_grid.color_at(0, 0), 0);
        for index in
            old.iter().chain(&new).chain(&added).filter_map(|&cell| expected.offset_of(cell))
        {
            let new_color = std::mem::replace(&mut scratch[index], actual[index]);
            gain += compute_color_distance(actual[index], expected.colors()[index], background)
                - compute_color_distance(new_color, expected.colors()[index], background);
        }
        (gain, scene.objects[object].len() + new.len() + added.len())
    }
}
