//! The report as a self-contained HTML page.

use itertools::Itertools;

use super::tables::Table;
use super::{Report, Row};
use crate::bench::{Record, Verdict};

impl Report<'_> {
    /// Renders the HTML page.
    pub fn render_html(&self) -> Result<String, String> {
        let scatters = (1..self.solvers.len())
            .map(|other| self.render_scatter_plot(other))
            .collect::<Result<String, _>>()?;
        let disagreements = self.find_disagreements().into_iter().map(|disagreement| {
            format!(
                "<li>{} on {}<pre>{}</pre></li>",
                escape_html(&disagreement.record.solver),
                escape_html(&disagreement.record.task),
                escape_html(&disagreement.format_reason())
            )
        });
        let disagreements: String = disagreements.collect();
        let commands = self.records().map(|record| (&record.solver, &record.command)).unique();
        let commands = commands
            .map(|(name, command)| {
                format!("<li>{}: <code>{}</code></li>", escape_html(name), escape_html(command))
            })
            .join("");
        let columns =
            self.solvers.iter().flat_map(|name| [name.to_string(), format!("{name} size")]);
        Ok(format!(
            "{head}<h1>Benchmark report</h1>\n<p>{tasks} tasks, with up to {limit} s for each. Every solution was checked.</p>\n\
             <ul>{commands}</ul>\n<h2>Solvers</h2>\n{summary}<h2>Suites</h2>\n\
             <p>Speed and size are geometric means over the tasks that both solvers solve.</p>\n{suites}\
             <h2>Plots</h2>\n<p>The scatter plots draw an unsolved task at the limit.</p>\n<div>{cactus}{scatters}</div>\n\
             <h2>Disagreements</h2>\n{disagreements}\n<h2>Tasks</h2>\n\
             <p>Click a heading to sort, and a result to see the output.</p>\n\
             <table id=\"tasks\">{heading}<tbody>\n{rows}</tbody></table>\n<script>{script}</script>\n</html>\n",
            head = include_str!("head.html"),
            tasks = self.rows.len(),
            limit = self.max_timeout_seconds(),
            summary = render_table(&self.build_summary_table()),
            suites = render_table(&self.build_suite_table()),
            cactus = self.render_cactus_plot()?,
            disagreements = if disagreements.is_empty() {
                "<p>None.</p>".into()
            } else {
                format!("<ul>{disagreements}</ul>")
            },
            heading = render_header(["Task".to_owned()].into_iter().chain(columns)),
            rows = self.rows.iter().map(render_task_row).join(""),
            script = include_str!("sort.js"),
        ))
    }
}

fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn render_header(titles: impl Iterator<Item = String>) -> String {
    format!(
        "<thead><tr>{}</tr></thead>",
        titles.map(|title| format!("<th><button>{}</button></th>", escape_html(&title))).join("")
    )
}

fn render_table(table: &Table) -> String {
    let row = |cells: &Vec<String>| {
        format!(
            "<tr>{}</tr>\n",
            cells.iter().map(|cell| format!("<td>{}</td>", escape_html(cell))).join("")
        )
    };
    format!(
        "<table>{}<tbody>\n{}</tbody></table>\n",
        render_header(table[0].iter().cloned()),
        table[1..].iter().map(row).join("")
    )
}

fn render_task_row(row: &Row<'_>) -> String {
    let cells = |record: &Option<&Record>| {
        let Some(record) = record else { return "<td></td><td></td>".to_owned() };
        let (class, label) = match record.verdict {
            Verdict::Solved => ("solved", format!("{:.3} s", record.seconds)),
            verdict if row.find_disagreement(record).is_some() => ("fault", verdict.to_string()),
            verdict => ("unsolved", verdict.to_string()),
        };
        let text = escape_html([&*record.output, &record.detail].join("\n").trim());
        let size = record.size.map(|size| size.to_string()).unwrap_or_default();
        format!(
            "<td class=\"{class}\"><details><summary>{label}</summary><pre>{text}</pre></details></td><td>{size}</td>"
        )
    };
    format!(
        "<tr><td>{}</td>{}</tr>\n",
        escape_html(&row.first_record().task),
        row.0.iter().map(cells).join("")
    )
}
