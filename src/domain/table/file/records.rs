//! Reads CSV records together with their source text, which the `csv` crate discards.
//!
//! The source text reveals malformed quoting, and lets a writer copy unchanged cells verbatim.

use std::io::Read;
use std::ops::Range;

use csv::StringRecord;

/// An error in a table, with its one-based line number.
#[derive(Debug)]
pub struct RowError {
    pub line: usize,
    pub message: String,
}

impl RowError {
    pub fn new(line: usize, message: impl Into<String>) -> RowError {
        RowError { line, message: message.into() }
    }

    /// Formats the error with its location in `file_name`.
    pub fn format_with_location(&self, file_name: &str) -> String {
        format!("{file_name}:{}:1: {}", self.line, self.message)
    }
}

/// One record. `source` includes the empty lines before it and its line terminator.
pub struct Record<'a> {
    pub cells: &'a StringRecord,
    pub source: &'a [u8],
    /// The range of each cell in `source`, including its quotes.
    pub cell_spans: &'a [Range<usize>],
    pub line: usize,
}

impl Record<'_> {
    /// Whether the record has no content. Spreadsheets save a blank row as bare delimiters, so a
    /// row of quoted empty cells is not blank.
    pub fn is_blank(&self) -> bool {
        self.cell_spans.iter().all(Range::is_empty)
            || self.cells.len() == 1 && self.cells[0].trim().is_empty()
    }
}

/// A reader that retains the bytes that pass through it.
struct RetainingReader<R> {
    inner: R,
    retained: Vec<u8>,
    /// The length of the prefix of `retained` that belongs to earlier records.
    consumed_length: usize,
}

impl<R: Read> Read for RetainingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.retained.drain(..std::mem::take(&mut self.consumed_length));
        let length = self.inner.read(buffer)?;
        self.retained.extend_from_slice(&buffer[..length]);
        Ok(length)
    }
}

/// A streaming reader of records.
pub struct RecordReader<R> {
    reader: csv::Reader<RetainingReader<R>>,
    cells: StringRecord,
    cell_spans: Vec<Range<usize>>,
}

impl<R: Read> RecordReader<R> {
    pub fn new(inner: R, delimiter: u8) -> RecordReader<R> {
        let reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(delimiter)
            .from_reader(RetainingReader { inner, retained: Vec::new(), consumed_length: 0 });
        RecordReader { reader, cells: StringRecord::new(), cell_spans: Vec::new() }
    }

    /// Reads the next record; `None` at the end of the input. Reading can continue after an error.
    pub fn read_record(&mut self) -> Result<Option<Record<'_>>, RowError> {
        let start = self.reader.position().clone();
        let mut line = start.line() as usize;
        let has_record =
            self.reader.read_record(&mut self.cells).map_err(|error| match error.kind() {
                csv::ErrorKind::Utf8 { .. } => RowError::new(line, "this is not UTF-8 text"),
                _ => RowError::new(line, error.to_string()),
            })?;
        if !has_record {
            return Ok(None);
        }
        let length = (self.reader.position().byte() - start.byte()) as usize;
        let input = self.reader.get_mut();
        input.consumed_length += length;
        let source = &input.retained[input.consumed_length - length..input.consumed_length];
        let mut offset = source.iter().take_while(|byte| b"\r\n".contains(byte)).count();
        line += source[..offset].iter().filter(|&&byte| byte == b'\n').count();
        self.cell_spans.clear();
        for (index, cell) in self.cells.iter().enumerate() {
            let length =
                measure_cell(&source[offset.min(source.len())..], cell).ok_or_else(|| {
                    let cause = "opens a quote that is not closed at the end of the cell";
                    let fix = "enclose the cell in quotes and double each quote inside it";
                    RowError::new(line, format!("cell {} {cause}; {fix}", index + 1))
                })?;
            self.cell_spans.push(offset..offset + length);
            offset += length + 1;
        }
        Ok(Some(Record { cells: &self.cells, source, cell_spans: &self.cell_spans, line }))
    }

    /// The text after the last record, once `read_record` has returned `None`.
    pub fn get_trailing_source(&self) -> &[u8] {
        let input = self.reader.get_ref();
        &input.retained[input.consumed_length..]
    }
}

/// The length of the encoding of `cell` at the start of `source`; `None` if its quoting is
/// malformed.
fn measure_cell(source: &[u8], cell: &str) -> Option<usize> {
    let Some(mut rest) = source.strip_prefix(b"\"") else { return Some(cell.len()) };
    for (index, part) in cell.split('"').enumerate() {
        let quote: &[u8] = if index == 0 { b"" } else { b"\"\"" };
        rest = rest.strip_prefix(quote)?.strip_prefix(part.as_bytes())?;
    }
    Some(source.len() - rest.strip_prefix(b"\"")?.len())
}
