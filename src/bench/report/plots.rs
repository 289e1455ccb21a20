//! Cactus and scatter plots, as SVG.

use itertools::Itertools;
use plotters::coord::Shift;
use plotters::prelude::*;

use super::{Report, replace_control_characters};

/// Okabe and Ito's colours, which stay distinct under colour blindness.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];
const GRID_COLOUR: RGBColor = RGBColor(228, 228, 228);
const FONT: (&str, u32) = ("sans-serif", 17);
const MIN_SECONDS: f64 = 0.001;

type DrawResult = Result<(), DrawingAreaErrorKind<std::io::Error>>;

impl Report<'_> {
    /// Renders the cactus plot: the number of tasks that each solver solves within each time.
    pub fn render_cactus_plot(&self) -> Result<String, String> {
        let (limit, task_count) = (self.max_axis_seconds(), self.rows.len());
        render_svg((760, 440), |area| {
            let mut chart = create_chart_builder(area)
                .build_cartesian_2d((MIN_SECONDS..limit).log_scale(), 0..task_count + 1)?;
            let mut mesh = chart.configure_mesh();
            mesh.x_desc("Time for each task")
                .y_desc(format!("Tasks solved, of {task_count}"))
                .x_label_formatter(&format_time_label);
            mesh.label_style(FONT)
                .bold_line_style(GRID_COLOUR)
                .light_line_style(TRANSPARENT)
                .max_light_lines(1)
                .draw()?;
            for (solver, name) in self.solvers.iter().enumerate() {
                let style = COLOURS[solver % COLOURS.len()].stroke_width(2);
                let times = self
                    .rows
                    .iter()
                    .filter_map(|row| row.get_solved_record(solver))
                    .map(|record| record.seconds.max(MIN_SECONDS));
                let times = times.sorted_by(f64::total_cmp).collect_vec();
                let steps = times.iter().enumerate().flat_map(|(solved_count, &time)| {
                    [(time, solved_count), (time, solved_count + 1)]
                });
                let points = steps
                    .chain([(limit, times.len())])
                    .dedup_by(|a, b| chart.backend_coord(a) == chart.backend_coord(b));
                chart
                    .draw_series(LineSeries::new(points.collect_vec(), style))?
                    .label(format!("{} ({})", replace_control_characters(name), times.len()))
                    .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
            }
            let mut legend = chart.configure_series_labels();
            legend
                .position(SeriesLabelPosition::LowerRight)
                .label_font(FONT)
                .background_style(WHITE.mix(0.8))
                .draw()
        })
    }

    /// Plots the first solver's time against that of `other_solver`, for each task. An unsolved
    /// task is drawn at the timeout.
    pub(super) fn render_scatter_plot(&self, other_solver: usize) -> Result<String, String> {
        let limit = self.max_axis_seconds();
        render_svg((460, 440), |area| {
            let axis = || (MIN_SECONDS..limit * 1.3).log_scale();
            let mut chart = create_chart_builder(area).build_cartesian_2d(axis(), axis())?;
            let mut mesh = chart.configure_mesh();
            mesh.x_desc(replace_control_characters(self.solvers[0]))
                .y_desc(replace_control_characters(self.solvers[other_solver]));
            mesh.x_label_formatter(&format_time_label).y_label_formatter(&format_time_label);
            mesh.label_style(FONT)
                .bold_line_style(GRID_COLOUR)
                .light_line_style(TRANSPARENT)
                .max_light_lines(1)
                .draw()?;
            chart.draw_series(LineSeries::new(
                [(MIN_SECONDS, MIN_SECONDS), (limit, limit)],
                BLACK.mix(0.4),
            ))?;
            let style = COLOURS[other_solver % COLOURS.len()].mix(0.5).filled();
            let points = self.rows.iter().map(|row| {
                let time = |solver| {
                    row.get_solved_record(solver)
                        .map_or(limit, |record| record.seconds.max(MIN_SECONDS))
                };
                (time(0), time(other_solver))
            });
            chart.draw_series(points.map(|point| Circle::new(point, 3, style))).map(drop)
        })
    }

    fn max_axis_seconds(&self) -> f64 {
        self.max_timeout_seconds().max(10.0 * MIN_SECONDS)
    }
}

fn render_svg(
    size: (u32, u32),
    draw: impl FnOnce(&DrawingArea<SVGBackend<'_>, Shift>) -> DrawResult,
) -> Result<String, String> {
    let mut text = String::new();
    let area = SVGBackend::with_string(&mut text, size).into_drawing_area();
    let result = area.fill(&WHITE).and_then(|()| draw(&area)).and_then(|()| area.present());
    drop(area);
    result.map(|()| text).map_err(|error| format!("could not draw a plot: {error}"))
}

fn create_chart_builder<'a, 'b, 'c>(
    area: &'a DrawingArea<SVGBackend<'c>, Shift>,
) -> ChartBuilder<'a, 'b, SVGBackend<'c>> {
    let mut builder = ChartBuilder::on(area);
    builder.margin(16).x_label_area_size(48).y_label_area_size(76);
    builder
}

fn format_time_label(seconds: &f64) -> String {
    if *seconds < 0.9995 {
        format!("{:.0} ms", seconds * 1000.0)
    } else {
        format!("{seconds:.0} s")
    }
}
