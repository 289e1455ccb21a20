//! Copies a table with its empty output cells filled, preserving its dialect and encoding.

use std::io::{Cursor, Read, Write};

use csv::StringRecord;
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::layout::{Layout, TableFormat};
use super::records::{Record, RecordReader};
use super::rows::Table;

/// The number of bytes from which a stream's layout is inferred, and that are written at a time.
const CHUNK_BYTES: usize = 1 << 16;

/// A table whose rows are yet to be read.
pub struct TableStream<'a> {
    name: &'a str,
    /// The UTF-8 text, without a byte-order mark.
    text: Box<dyn Read + 'a>,
    /// The encoding that the byte-order mark names, if there is one.
    marked_encoding: Option<&'static Encoding>,
    layout: Layout,
    is_empty_output_known: bool,
}

impl<'a> TableStream<'a> {
    /// Reads enough of `input` to infer its layout.
    pub fn open(
        name: &'a str,
        mut input: impl Read + 'a,
        format: &TableFormat,
    ) -> Result<TableStream<'a>, String> {
        let mut head = Vec::new();
        let read_result = input.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut head);
        read_result.map_err(|error| format!("{name}: {error}"))?;
        let layout = Layout::infer(&encoding_rs::UTF_8.decode(&head).0, format)
            .map_err(|error| error.format_with_location(name))?;
        let marked_encoding = Encoding::for_bom(&head).map(|(encoding, _)| encoding);
        let text = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(Cursor::new(head).chain(input));
        let is_empty_output_known = false;
        Ok(TableStream {
            name,
            text: Box::new(text),
            marked_encoding,
            layout,
            is_empty_output_known,
        })
    }

    /// Streams the rows of `table` again. `file_prefix` holds the first bytes of its file.
    pub fn from_table(table: &'a Table, file_prefix: &[u8]) -> TableStream<'a> {
        TableStream {
            name: &table.source.name,
            text: Box::new(table.source.text.as_bytes()),
            marked_encoding: Encoding::for_bom(file_prefix).map(|(encoding, _)| encoding),
            layout: table.layout.clone(),
            is_empty_output_known: table.format.is_empty_output_known,
        }
    }

    /// The header's cells, if there is a header.
    pub fn header(&self) -> Option<&[String]> {
        self.layout.header.as_deref()
    }

    pub fn column_count(&self) -> usize {
        self.layout.column_count
    }
}

/// The result of filling a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FillSummary {
    /// The number of rows whose output cell was empty.
    pub empty_row_count: usize,
    /// The number of those on which the program fails.
    pub failed_row_count: usize,
    /// The line of the first such row.
    pub first_failed_line: Option<usize>,
}

impl FillSummary {
    /// Logs a warning if there are failed rows, or none to fill.
    pub fn log_warnings(&self) {
        if self.empty_row_count == 0 {
            log::warn!("there is nothing to fill: no cell of the output column is empty");
        }
        if let (count, Some(line)) = (self.failed_row_count, self.first_failed_line) {
            log::warn!(
                "the program fails on {count} row(s), left empty; the first is on line {line}"
            );
        }
    }
}

/// Copies `table` to `output`, filling each empty cell of `output_column` with the text that
/// `predict` appends to its second argument. If `output_column` is one past the last column, it is
/// added with the header `output_name`.
pub fn fill_table(
    table: TableStream<'_>,
    (output_column, output_name): (usize, &str),
    mut predict: impl FnMut(&StringRecord, &mut String) -> Option<()>,
    output: &mut dyn Write,
) -> Result<FillSummary, String> {
    let TableStream { name, text, marked_encoding, layout, is_empty_output_known } = table;
    let mut reader = RecordReader::new(text, layout.delimiter);
    let mut buffer = Vec::from(marked_encoding.map_or("", |_| "\u{feff}"));
    let (mut summary, mut prediction) = (FillSummary::default(), String::new());
    let locate = |error: super::records::RowError| error.format_with_location(name);
    for record_number in 1.. {
        let Some(record) = reader.read_record().map_err(locate)? else { break };
        let new_cell = if record_number <= layout.preamble_length {
            let is_header = record_number == layout.preamble_length && layout.header.is_some();
            (is_header && output_column == layout.column_count).then_some(output_name)
        } else if layout.is_data_row(&record).map_err(locate)?
            && record.cells.get(output_column).is_none_or(|cell| cell.trim().is_empty())
            && !is_empty_output_known
        {
            summary.empty_row_count += 1;
            prediction.clear();
            if predict(record.cells, &mut prediction).is_none() {
                prediction.clear();
                summary.failed_row_count += 1;
                summary.first_failed_line.get_or_insert(record.line);
            }
            Some(&prediction[..])
        } else {
            None
        };
        write_record(
            &record,
            new_cell.map(|cell| (output_column, cell)),
            layout.delimiter,
            &mut buffer,
        );
        if buffer.len() >= CHUNK_BYTES {
            flush_buffer(&mut buffer, marked_encoding, output)?;
        }
    }
    buffer.extend_from_slice(reader.get_trailing_source());
    flush_buffer(&mut buffer, marked_encoding, output).map(|()| summary)
}

/// Appends `record` to `buffer`, with `replacement` as the cell of its column.
fn write_record(
    record: &Record<'_>,
    replacement: Option<(usize, &str)>,
    delimiter: u8,
    buffer: &mut Vec<u8>,
) {
    let is_quoted =
        |column: usize| record.source[record.cell_spans[column].clone()].starts_with(b"\"");
    let is_all_quoted = |count: usize| count > 0 && (0..count).all(is_quoted);
    let mut copied_length = 0;
    for (column, (cell, span)) in record.cells.iter().zip(record.cell_spans).enumerate() {
        let new_cell = replacement
            .filter(|replacement| replacement.0 == column)
            .map(|replacement| replacement.1);
        if let Some(cell) = new_cell.or_else(|| is_formula(cell).then_some(cell)) {
            buffer.extend_from_slice(&record.source[copied_length..span.start]);
            write_cell(cell, is_quoted(column), delimiter, buffer);
            copied_length = span.end;
        }
    }
    let cell_count = record.cells.len();
    if let Some((column, cell)) = replacement.filter(|replacement| replacement.0 >= cell_count) {
        let end = record.cell_spans[cell_count - 1].end;
        buffer.extend_from_slice(&record.source[copied_length..end]);
        buffer.extend(std::iter::repeat_n(delimiter, column + 1 - cell_count));
        write_cell(cell, cell_count > 1 && is_all_quoted(cell_count), delimiter, buffer);
        copied_length = end;
    }
    buffer.extend_from_slice(&record.source[copied_length..]);
}

/// Appends `cell`, quoted if necessary, and after an apostrophe if it is a formula.
fn write_cell(cell: &str, is_quote_forced: bool, delimiter: u8, buffer: &mut Vec<u8>) {
    let is_special = |byte: u8| byte == delimiter || matches!(byte, b'"' | b'\r' | b'\n');
    let quote = (is_quote_forced || cell.bytes().any(is_special)).then_some(b'"');
    buffer.extend(quote.into_iter().chain(is_formula(cell).then_some(b'\'')));
    match quote {
        Some(_) if cell.contains('"') => buffer.extend(cell.replace('"', "\"\"").bytes()),
        _ => buffer.extend_from_slice(cell.as_bytes()),
    }
    buffer.extend(quote);
}

/// Whether a spreadsheet would evaluate `cell`. A signed number or amount is not a formula.
fn is_formula(cell: &str) -> bool {
    let is_numeral = |text: &str| {
        let digits = text.trim_start_matches(['$', '€', '£', '¥']).trim_end_matches('%');
        digits.contains(|character: char| character.is_ascii_digit())
            && digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b','))
    };
    let cell = cell.trim_ascii();
    match cell.bytes().next() {
        Some(b'+' | b'-') => !is_numeral(&cell[1..]),
        first_byte => matches!(first_byte, Some(b'=' | b'@')),
    }
}

/// Writes the UTF-8 text in `buffer` to `output` in `encoding`, and clears `buffer`.
fn flush_buffer(
    buffer: &mut Vec<u8>,
    encoding: Option<&'static Encoding>,
    output: &mut dyn Write,
) -> Result<(), String> {
    if encoding == Some(UTF_16LE) || encoding == Some(UTF_16BE) {
        let to_bytes = if encoding == Some(UTF_16LE) { u16::to_le_bytes } else { u16::to_be_bytes };
        *buffer = String::from_utf8_lossy(buffer).encode_utf16().flat_map(to_bytes).collect();
    }
    output.write_all(buffer).map_err(|error| format!("cannot write the table: {error}"))?;
    buffer.clear();
    Ok(())
}
