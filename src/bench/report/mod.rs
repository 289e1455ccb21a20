//! Turns records into scores, tables, plots and an HTML page.

mod html;
mod plots;
mod scores;
mod tables;

use foldhash::HashMap;
use itertools::Itertools;

use super::{Record, Verdict};

/// The latest record of each solver on each task.
#[derive(Debug)]
pub struct Report<'a> {
    /// The solvers. Ratios compare the first with each of the others.
    pub solvers: Vec<&'a str>,
    /// For each task, in order of name, the record of each solver that has run it.
    pub rows: Vec<Row<'a>>,
}

/// The records of one task, of which there is at least one.
#[derive(Debug)]
pub struct Row<'a>(pub Vec<Option<&'a Record>>);

/// A response that is provably incorrect.
#[derive(Debug)]
pub struct Disagreement<'a> {
    /// The incorrect run.
    pub record: &'a Record,
    /// A run that solved the same task.
    pub witness: Option<&'a Record>,
}

impl<'a> Row<'a> {
    fn records(&self) -> impl Iterator<Item = &'a Record> {
        self.0.iter().flatten().copied()
    }

    fn first_record(&self) -> &'a Record {
        self.records().next().expect("a row has a record")
    }

    fn get_solved_record(&self, solver: usize) -> Option<&'a Record> {
        self.0[solver].filter(|record| record.verdict == Verdict::Solved)
    }

    fn solved_records(&self) -> impl Iterator<Item = &'a Record> {
        (0..self.0.len()).filter_map(|solver| self.get_solved_record(solver))
    }

    fn find_disagreement(&self, record: &'a Record) -> Option<Disagreement<'a>> {
        let witness = self.solved_records().find(|other| other.digest == record.digest);
        let is_refuted = record.verdict == Verdict::Infeasible && witness.is_some();
        (record.verdict.is_invalid_solution() || is_refuted)
            .then_some(Disagreement { record, witness })
    }
}

impl Disagreement<'_> {
    /// Describes why the response is incorrect.
    pub fn format_reason(&self) -> String {
        match self.witness.filter(|_| self.record.verdict == Verdict::Infeasible) {
            Some(witness) => format!("infeasible, but {} has a solution", witness.solver),
            None => format!("{}: {}", self.record.verdict, self.record.detail),
        }
    }
}

impl<'a> Report<'a> {
    /// The report on `records`, oldest first, of `solvers`.
    pub fn new(records: impl IntoIterator<Item = &'a Record>, solvers: Vec<&'a str>) -> Report<'a> {
        let mut rows: HashMap<&str, Row<'a>> = HashMap::default();
        for record in records {
            if let Some(column) = solvers.iter().position(|&solver| solver == record.solver) {
                rows.entry(&record.task).or_insert_with(|| Row(vec![None; solvers.len()])).0
                    [column] = Some(record);
            }
        }
        Report {
            solvers,
            rows: rows.into_iter().sorted_by_key(|(task, _)| *task).map(|(_, row)| row).collect(),
        }
    }

    /// Finds every invalid solution, solution outside the grammar, and `infeasible` on a task that
    /// another solver solved.
    pub fn find_disagreements(&self) -> Vec<Disagreement<'a>> {
        self.rows
            .iter()
            .flat_map(|row| row.records().filter_map(|record| row.find_disagreement(record)))
            .collect()
    }

    fn records(&self) -> impl Iterator<Item = &'a Record> {
        self.rows.iter().flat_map(Row::records)
    }

    /// The largest timeout of any record, in seconds.
    fn max_timeout_seconds(&self) -> f64 {
        self.records().map(|record| record.limit_seconds).fold(0.0, f64::max)
    }
}

/// Returns `text` with each control character, including newlines, replaced by a space.
pub fn replace_control_characters(text: &str) -> String {
    text.replace(char::is_control, " ")
}
