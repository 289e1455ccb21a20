//! Reads a table into examples and unlabeled rows.

use itertools::Itertools;

use super::header::{is_column_name, resembles_header};
use super::layout::{Layout, TableFormat};
use super::records::{RecordReader, RowError};
use crate::syntax::Source;

/// The number of unlabeled rows that are kept, for ranking and for finding ambiguous rows.
const MAX_UNLABELED_ROWS: usize = 5_000;

/// A data row: the inputs, then the output.
#[derive(Clone, Debug)]
pub struct Row {
    pub cells: Vec<String>,
    pub line: usize,
}

impl Row {
    pub fn inputs(&self) -> &[String] {
        &self.cells[..self.cells.len() - 1]
    }

    pub fn output(&self) -> &str {
        &self.cells[self.cells.len() - 1]
    }
}

/// A table with at least one input column and one example.
#[derive(Debug)]
pub struct Table {
    pub source: Source,
    pub format: TableFormat,
    pub(super) layout: Layout,
    pub examples: Vec<Row>,
    /// The first rows whose output is unknown.
    pub unlabeled_rows: Vec<Row>,
}

impl Table {
    /// Parses `source`. An error message includes its location.
    pub fn parse(source: &Source, format: &TableFormat) -> Result<Table, String> {
        let mut source = source.clone();
        source.text.drain(..source.text.len() - source.text.trim_start_matches('\u{feff}').len());
        let name = source.name.clone();
        let locate = |error: RowError| error.format_with_location(&name);
        let layout = Layout::infer(&source.text, format).map_err(locate)?;
        let (examples, unlabeled_rows) = (Vec::new(), Vec::new());
        let mut table = Table { source, format: *format, layout, examples, unlabeled_rows };
        table.read_rows().and_then(|()| table.validate_rows()).map_err(locate)?;
        Ok(table)
    }

    /// The header's cells, if there is a header.
    pub fn header(&self) -> Option<&[String]> {
        self.layout.header.as_deref()
    }

    pub fn column_count(&self) -> usize {
        self.layout.column_count
    }

    fn read_rows(&mut self) -> Result<(), RowError> {
        let Layout { delimiter, preamble_length, column_count, .. } = self.layout;
        let mut reader = RecordReader::new(self.source.text.as_bytes(), delimiter);
        for index in 0.. {
            let Some(record) = reader.read_record()? else { break };
            if index < preamble_length || !self.layout.is_data_row(&record)? {
                continue;
            }
            let output = record.cells.get(column_count - 1).unwrap_or_default();
            let rows = match output.trim() {
                "" if self.format.is_empty_output_known => &mut self.examples,
                "" if self.unlabeled_rows.len() == MAX_UNLABELED_ROWS => continue,
                "" => &mut self.unlabeled_rows,
                _ => &mut self.examples,
            };
            let cells = record.cells.iter().take(column_count).map(String::from);
            let cells = cells.pad_using(column_count, |_| String::new()).collect();
            rows.push(Row { cells, line: record.line });
        }
        Ok(())
    }

    fn validate_rows(&self) -> Result<(), RowError> {
        let rows = self.examples.iter().merge_by(&self.unlabeled_rows, |a, b| a.line < b.line);
        let first_line = rows.clone().next().map_or(1, |row| row.line);
        let error = |message: &str| Err(RowError::new(first_line, message));
        if self.column_count() < 2 {
            return error("expected inputs and an output, separated by commas, semicolons or tabs");
        }
        if self.examples.iter().all(|row| row.output().trim().is_empty()) {
            return error(match rows.count() {
                0 => "there is no example",
                _ => {
                    "the last column, the output, is empty in every row; fill in at least one \
                     cell, or remove the delimiter at the end of each row"
                }
            });
        }
        // Titles that are padded to the table's width precede the header as unlabeled rows.
        let Some((first, _)) = self.examples.split_first() else { return Ok(()) };
        let later_rows = rows.filter(|row| row.line > first.line).map(|row| &row.cells[..]);
        let has_column_name = |cells: &[String]| cells.iter().any(|cell| is_column_name(cell));
        let advice = match (self.format.has_header, self.header()) {
            (None, _) => "give --header if it is, or --no-header if it is an example",
            // A title with a delimiter in it is taken for the header.
            (_, Some(header))
                if !has_column_name(header)
                    && has_column_name(&first.cells)
                    && first.line == first_line =>
            {
                "remove the title above it, or move this row down if it is an example"
            }
            _ => return Ok(()),
        };
        if resembles_header(&first.cells, &later_rows.collect_vec()) {
            return Err(RowError::new(first.line, format!("this row may be a header; {advice}")));
        }
        Ok(())
    }
}

/// The names of `column_count` columns: the cells of `header` if all are distinct and satisfy
/// `is_valid`, and otherwise `x1`, `x2` and so on.
pub fn choose_column_names(
    header: Option<&[String]>,
    column_count: usize,
    is_valid: impl Fn(&str) -> bool,
) -> Vec<String> {
    match header.map(|header| &header[..column_count]) {
        Some(names)
            if names.iter().all_unique()
                && names.iter().all(|name| !name.is_empty() && is_valid(name)) =>
        {
            names.to_vec()
        }
        _ => (1..=column_count).map(|number| format!("x{number}")).collect(),
    }
}
