//! Infers a table's delimiter, and where its rows start.

use itertools::Itertools;

use super::header::resembles_header;
use super::records::{Record, RecordReader, RowError};

/// The number of leading records from which the layout is inferred.
const SAMPLE_RECORD_COUNT: usize = 200;

/// The delimiters that are recognised, in order of precedence.
const DELIMITERS: [u8; 4] = *b"\t,;|";

/// What the user states about a table. The rest is inferred.
#[derive(Clone, Copy, Debug, Default)]
pub struct TableFormat {
    /// Whether the first row names the columns. If `None`, it is data, and a first row that
    /// resembles a header is an error.
    pub has_header: Option<bool>,
    /// The ASCII character between cells.
    pub delimiter: Option<u8>,
    /// Whether an empty output cell is an example of the empty string instead of a cell to fill.
    pub is_empty_output_known: bool,
}

/// The structure of a table.
#[derive(Clone, Debug)]
pub struct Layout {
    pub delimiter: u8,
    /// The number of records before the first data row: a `sep=` line, titles and the header.
    pub preamble_length: usize,
    pub column_count: usize,
    /// The number of cells in a row, including the empty ones after the last column.
    cell_count: usize,
    /// The trimmed cells of the header, which is the last record of the preamble.
    pub header: Option<Vec<String>>,
}

/// The first records of a table under one delimiter.
struct Sample {
    delimiter: u8,
    /// The cells and line of each record. A blank record has no cells.
    records: Vec<(Vec<String>, usize)>,
    first_error: Option<RowError>,
}

impl Sample {
    fn read(text: &str, delimiter: u8) -> Sample {
        let mut sample = Sample { delimiter, records: Vec::new(), first_error: None };
        let mut reader = RecordReader::new(text.as_bytes(), delimiter);
        for _ in 0..SAMPLE_RECORD_COUNT {
            match reader.read_record() {
                Ok(None) => break,
                Ok(Some(record)) => {
                    let cells = record.cells.iter().filter(|_| !record.is_blank());
                    sample.records.push((cells.map(String::from).collect(), record.line));
                }
                Err(error) => _ = sample.first_error.get_or_insert(error),
            }
        }
        sample
    }

    /// The number of records that have the most frequent cell count above one, and that cell count.
    fn find_modal_width(&self) -> (usize, usize) {
        let widths =
            || self.records.iter().map(|(cells, _)| cells.len()).filter(|&width| width > 1);
        let counts = widths().counts();
        let modal_width = widths().rev().max_by_key(|width| counts[width]);
        modal_width.map_or((0, 1), |width| (counts[&width], width))
    }

    /// Whether the delimiter is only used as prose and numbers use it: before a space, or as a
    /// decimal comma.
    fn is_delimiter_in_prose(&self) -> bool {
        let is_digit = |character: char| character.is_ascii_digit();
        let mut neighbors = self.records.iter().flat_map(|(cells, _)| cells.iter().tuple_windows());
        neighbors.all(|(before, after)| {
            after.starts_with(' ')
                || self.delimiter == b','
                    && before.ends_with(is_digit)
                    && after.starts_with(is_digit)
        })
    }
}

impl Layout {
    /// Infers the layout from `text`, which is a prefix of the table.
    pub fn infer(text: &str, format: &TableFormat) -> Result<Layout, RowError> {
        let declared_delimiter = parse_separator_line(text);
        let Sample { delimiter, records, .. } = &match format.delimiter.or(declared_delimiter) {
            Some(delimiter) => Sample::read(text, delimiter),
            None => select_delimiter(text)?,
        };
        let has_header = format.has_header == Some(true);
        let records_start = usize::from(declared_delimiter.is_some());
        let count_filled =
            |cells: &[String]| cells.iter().filter(|cell| !cell.trim().is_empty()).count();
        let is_title = |cells: &[String]| {
            let is_padded_title = has_header && count_filled(&cells[cells.len().min(1)..]) == 0;
            cells.len() <= 1 || is_padded_title
        };
        let mut rows = records.iter().enumerate().skip(records_start);
        let first_row = (rows.clone().find(|(_, (cells, _))| !is_title(cells)))
            .or_else(|| rows.find(|(_, (cells, _))| !cells.is_empty()));
        let Some((index, (cells, _))) = first_row else {
            let error = Sample::read(text, *delimiter).first_error;
            return Err(error.unwrap_or_else(|| RowError::new(1, "the table has no row")));
        };
        // In two columns, a title looks like a header that leaves the output column unnamed.
        if let Some((title, line)) =
            records[records_start..index].last().filter(|title| title.0.len() == 2)
        {
            let later_rows = records[index + 1..].iter().map(|record| &record.0[..]);
            if !resembles_header(
                cells,
                &later_rows.filter(|row| row.len() == cells.len()).collect_vec(),
            ) {
                let cause = format!("`{}` may be a title or the name of a column", title[0]);
                return Err(RowError::new(
                    *line,
                    format!("{cause}; remove the title, or name both columns"),
                ));
            }
        }
        // A delimiter at the end of every line adds a column with no name and no value.
        let is_unused = |column: usize| {
            let mut cells = records[index..].iter().filter_map(|(cells, _)| cells.get(column));
            has_header && column > 1 && cells.all(|cell| cell.trim().is_empty())
        };
        let unused_count = (0..cells.len()).rev().take_while(|&column| is_unused(column)).count();
        let column_count = cells.len() - unused_count;
        Ok(Layout {
            delimiter: *delimiter,
            preamble_length: index + usize::from(has_header),
            column_count,
            cell_count: cells.len(),
            header: has_header
                .then(|| cells[..column_count].iter().map(|cell| cell.trim().into()).collect()),
        })
    }

    /// Whether `record`, which follows the preamble, is a data row and not a blank row or a repeated
    /// header. A data row with the wrong number of cells is an error.
    pub fn is_data_row(&self, record: &Record<'_>) -> Result<bool, RowError> {
        let is_header =
            |header: &Vec<String>| record.cells.iter().take(header.len()).map(str::trim).eq(header);
        if record.is_blank() || self.header.as_ref().is_some_and(is_header) {
            return Ok(false);
        }
        let (actual, expected) = (record.cells.len(), self.cell_count);
        if let Some(column) = (self.column_count..actual.min(expected))
            .find(|&column| !record.cells[column].trim().is_empty())
        {
            return Err(RowError::new(record.line, format!("column {} has no name", column + 1)));
        }
        // Editors strip the trailing tab of a row whose last cell is empty.
        if actual == expected
            || self.delimiter == b'\t' && (self.column_count - 1..expected).contains(&actual)
        {
            return Ok(true);
        }
        let message = format!("this row has {actual} cell(s), but the first has {expected}");
        Err(RowError::new(record.line, message))
    }
}

/// The delimiter that Excel's `sep=` line declares, if `text` starts with one.
fn parse_separator_line(text: &str) -> Option<u8> {
    match text.split(['\r', '\n']).next()?.trim_matches('"').as_bytes() {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter, ..] if delimiter.is_ascii() => {
            Some(*delimiter)
        }
        _ => None,
    }
}

/// Selects the delimiter under which the most records have the same number of cells.
fn select_delimiter(text: &str) -> Result<Sample, RowError> {
    let samples = DELIMITERS.map(|delimiter| Sample::read(text, delimiter));
    let mut best = samples.into_iter().max_set_by_key(|sample| sample.find_modal_width().0);
    let index = match &best[..] {
        [first, ..] if first.find_modal_width().0 == 0 => 1,
        [comma, semicolon, ..] if [comma.delimiter, semicolon.delimiter] == *b",;" => {
            match (comma.is_delimiter_in_prose(), semicolon.is_delimiter_in_prose()) {
                (true, false) => 1,
                (false, true) => 0,
                _ => {
                    let cause = "every row has both commas and semicolons";
                    let fix = "give --delimiter ',' or --delimiter ';'";
                    return Err(RowError::new(1, format!("{cause}; {fix}")));
                }
            }
        }
        _ => 0,
    };
    Ok(best.swap_remove(index))
}
