//! Finds the unlabeled rows on which the best programs disagree, which are the ones to label next.

use itertools::Itertools;

use super::file::Row;
use super::language::Program;
use super::notation::quote_text;
use crate::problem::{Node, Term};

/// The number of unlabeled rows on which the programs are compared.
const MAX_COMPARED_ROWS: usize = 1_000;
/// The number of rows that are listed.
const MAX_LISTED_ROWS: usize = 5;
/// The number of outputs that are shown for a row.
const MAX_LISTED_OUTPUTS: usize = 3;
/// The number of characters that are shown of a cell.
const MAX_CELL_LENGTH: usize = 60;

/// Lists the `rows` on which the `programs`, best first, disagree or the best one fails; `None` if
/// there are none. Rows whose output would rule out the most programs come first.
pub fn describe_ambiguous_rows(programs: &[Term], rows: &[Row]) -> Option<String> {
    let subterms = programs.iter().flat_map(Term::collect_subterms).collect_vec();
    let is_read = |&column: &usize| subterms.iter().any(|term| *term.node() == Node::Param(column));
    let columns = (0..rows.first()?.inputs().len()).filter(is_read).collect_vec();
    let programs = programs.iter().map(Program::compile).collect_vec();
    let rows = rows.iter().unique_by(|row| row.inputs()).take(MAX_COMPARED_ROWS);
    let evaluate =
        |row: &Row| programs.iter().map(|program| program.compute_text(row.inputs())).collect_vec();
    let is_ambiguous =
        |outputs: &[Option<String>]| outputs[0].is_none() || !outputs.iter().flatten().all_equal();
    let mut ambiguous = rows
        .map(|row| (row, evaluate(row)))
        .filter(|(_, outputs)| is_ambiguous(outputs))
        .collect_vec();
    ambiguous.sort_by(|a, b| measure_information(&b.1).total_cmp(&measure_information(&a.1)));
    // Rows that partition the programs alike give the same information.
    let distinct = ambiguous.iter().unique_by(|(_, outputs)| {
        outputs.iter().map(|output| outputs.iter().position(|other| other == output)).collect_vec()
    });
    let mut lines = distinct.take(MAX_LISTED_ROWS).map(|(row, outputs)| {
        let shown =
            outputs[..1].iter().chain(outputs.iter().filter(|output| output.is_some())).unique();
        let mut shown = shown
            .take(MAX_LISTED_OUTPUTS)
            .map(|output| output.as_deref().map_or("no output".into(), format_cell));
        let inputs = columns.iter().map(|&column| format_cell(&row.cells[column])).join(", ");
        format!("\n  line {}: {inputs} gives {}", row.line, shown.join(" or "))
    });
    let count = Some(ambiguous.len()).filter(|&count| count > 0)?;
    Some(format!(
        "the examples do not determine {count} row(s); label one of these next:{}",
        lines.join("")
    ))
}

/// The entropy of `outputs` when each program's weight is the inverse of its rank. A failure of the
/// best program counts as one more bit.
fn measure_information(outputs: &[Option<String>]) -> f64 {
    let get_weight = |rank: usize| 1.0 / (rank + 1) as f64;
    let total_weight: f64 = (0..outputs.len()).map(get_weight).sum();
    let probabilities = outputs.iter().unique().map(|output| {
        outputs.iter().positions(|other| other == output).map(get_weight).sum::<f64>()
            / total_weight
    });
    probabilities.map(|probability| -probability * probability.log2()).sum::<f64>()
        + f64::from(outputs[0].is_none())
}

fn format_cell(cell: &str) -> String {
    match cell.char_indices().nth(MAX_CELL_LENGTH) {
        Some((offset, _)) => quote_text(&cell[..offset]) + "...",
        None => quote_text(cell),
    }
}
