//! The report's tables, as plain text, Markdown and CSV.

use itertools::Itertools;

use super::scores::{Scores, compute_mean_ratio, get_solution_size};
use super::{Report, Row, replace_control_characters};
use crate::bench::Record;

/// Rows of cells, of which the first is the header. Only the first column holds names.
pub(super) type Table = Vec<Vec<String>>;

impl Report<'_> {
    /// Builds the table with one row per solver.
    pub(super) fn build_summary_table(&self) -> Table {
        let scores =
            (0..self.solvers.len()).map(|solver| self.compute_scores(solver)).collect_vec();
        let percent = |fraction: f64| format!("{:.1}%", 100.0 * fraction);
        let format_count =
            |(count, total): (usize, usize)| (total > 0).then(|| format!("{count} of {total}"));
        type Column<'c> = (&'c str, &'c dyn Fn(&Scores) -> Option<String>);
        let columns: [Column<'_>; 10] = [
            ("Solved", &|score| Some(format!("{} of {}", score.solved, self.rows.len()))),
            ("Infeasible", &|score| Some(score.infeasible.to_string())),
            ("Faults", &|score| Some(score.incorrect.to_string())),
            ("Errors", &|score| Some(score.errors.to_string())),
            ("PAR-2 (s)", &|score| Some(format!("{:.3}", score.par2))),
            ("Score", &|score| Some(score.competition_score.to_string())),
            ("AUC time", &|score| Some(percent(score.time_auc))),
            ("AUC programs", &|score| score.programs_auc.map(percent)),
            ("Held-out examples", &|score| format_count(score.held_out_examples)),
            ("Held-out tasks", &|score| format_count(score.held_out_tasks)),
        ];
        let columns = columns
            .iter()
            .filter(|(_, cell)| scores.iter().any(|score| cell(score).is_some()))
            .collect_vec();
        let header = ["Solver"]
            .into_iter()
            .chain(columns.iter().map(|(title, _)| *title))
            .map(str::to_owned)
            .collect();
        let rows = self.solvers.iter().zip(&scores).map(|(&name, scores)| {
            let cells = columns.iter().map(|(_, cell)| cell(scores).unwrap_or("-".into()));
            [name.to_owned()].into_iter().chain(cells).collect()
        });
        [header].into_iter().chain(rows).collect()
    }

    /// Builds the table with one row per suite, which compares the first solver with the others.
    pub(super) fn build_suite_table(&self) -> Table {
        let mut header = vec!["Suite".to_owned(), "Tasks".to_owned()];
        header.extend(self.solvers.iter().map(|name| format!("Solved by {name}")));
        for name in self.solvers.iter().skip(1) {
            header.extend([format!("Speed against {name}"), format!("Size against {name}")]);
        }
        let build_row = |name: &str, rows: &[&Row<'_>]| {
            let solved = |solver| {
                rows.iter().filter_map(|row| row.get_solved_record(solver)).count().to_string()
            };
            let ratios = (1..self.solvers.len())
                .flat_map(|other| {
                    [
                        compute_mean_ratio(rows, other, 0, |record| record.seconds),
                        compute_mean_ratio(rows, 0, other, get_solution_size),
                    ]
                })
                .map(|ratio| {
                    ratio.map_or("-".into(), |value| {
                        format!("{value:.*}x", if value < 3.0 { 2 } else { 1 })
                    })
                });
            let solved = (0..self.solvers.len()).map(solved);
            [name.to_owned(), rows.len().to_string()]
                .into_iter()
                .chain(solved)
                .chain(ratios)
                .collect()
        };
        let suites = self.rows.iter().into_group_map_by(|row| &row.first_record().suite);
        let mut table = vec![header];
        table.extend(
            suites
                .iter()
                .sorted_by_key(|(name, _)| *name)
                .map(|(name, rows)| build_row(name, rows)),
        );
        if suites.len() > 1 {
            table.push(build_row("all", &self.rows.iter().collect_vec()));
        }
        table
    }

    /// Renders both tables and the disagreements as plain text.
    pub fn render_text(&self) -> String {
        let mut text = format!(
            "{}\n{}",
            format_aligned(&self.build_summary_table()),
            format_aligned(&self.build_suite_table())
        );
        let disagreements = self.find_disagreements();
        if !disagreements.is_empty() {
            text += &format!("\nDisagreements: {}\n", disagreements.len());
        }
        for disagreement in disagreements {
            let reason =
                disagreement.format_reason().lines().map(replace_control_characters).join("\n  ");
            text += &format!(
                "  {} on {}: {reason}\n",
                replace_control_characters(&disagreement.record.solver),
                replace_control_characters(&disagreement.record.task)
            );
        }
        text
    }

    /// Renders the suite table as Markdown.
    pub fn render_markdown(&self) -> String {
        let escape_cell = |cell: &String| -> String {
            replace_control_characters(cell)
                .chars()
                .flat_map(|c| "\\`*_[]<>|&~!$".contains(c).then_some('\\').into_iter().chain([c]))
                .collect()
        };
        let table = self.build_suite_table();
        let mut lines = table
            .iter()
            .map(|row| format!("| {} |\n", row.iter().map(escape_cell).join(" | ")))
            .collect_vec();
        lines.insert(1, format!("|---|{}\n", "--:|".repeat(table[0].len() - 1)));
        lines.concat()
    }

    /// Renders one CSV row per run.
    pub fn render_csv(&self) -> Result<Vec<u8>, csv::Error> {
        // A spreadsheet would evaluate such a cell as a formula.
        let escape_cell = |cell: &String| {
            if cell.starts_with(['=', '+', '-', '@', '\t', '\r']) {
                format!("'{cell}")
            } else {
                cell.clone()
            }
        };
        let mut bytes = Vec::new();
        let mut writer = csv::Writer::from_writer(&mut bytes);
        for record in self.records() {
            let [suite, task, solver, command, detail, output] = [
                &record.suite,
                &record.task,
                &record.solver,
                &record.command,
                &record.detail,
                &record.output,
            ]
            .map(escape_cell);
            writer.serialize(Record {
                suite,
                task,
                solver,
                command,
                detail,
                output,
                ..record.clone()
            })?;
        }
        writer.flush()?;
        drop(writer);
        Ok(bytes)
    }
}

fn format_aligned(table: &Table) -> String {
    let width =
        |column: usize| table.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let cell = |(column, cell): (usize, &String)| match (
        replace_control_characters(cell),
        width(column),
    ) {
        (cell, width) if column == 0 => format!("{cell:<width$}"),
        (cell, width) => format!("{cell:>width$}"),
    };
    table.iter().map(|row| row.iter().enumerate().map(cell).join("  ") + "\n").collect()
}
