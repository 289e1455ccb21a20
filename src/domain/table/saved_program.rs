//! Applies a saved program to a table, row by row.

use std::io::{Read, Write};

use itertools::Itertools;

use super::file::{FillSummary, TableFormat, TableStream, fill_table};
use super::language::Program;
use super::notation::{parse_program, resolve_body};
use super::search::{find_column, parse_positional_name};
use crate::syntax::Source;

/// Copies the table `input`, called `input_name`, to `output` with the results of the program in
/// `program_source`. They fill the empty cells of the column that the program assigns, or a new last
/// column. The table has a header by default if the program names its columns.
pub fn apply_saved_program(
    program_source: &Source,
    (input_name, input): (&str, impl Read),
    format: &TableFormat,
    output: &mut dyn Write,
) -> Result<FillSummary, String> {
    let locate = |error| program_source.format_error(&error);
    let statement = parse_program(&program_source.text).map_err(locate)?;
    let resolve =
        |find: &dyn Fn(&str) -> _| resolve_body(&statement.body, &program_source.text, find);
    let has_header = format.has_header.or(resolve(&parse_positional_name).is_err().then_some(true));
    let table = TableStream::open(input_name, input, &TableFormat { has_header, ..*format })?;
    let names =
        table.header().map_or_else(|| vec![String::new(); table.column_count()], <[_]>::to_vec);
    if let Some(name) = names.iter().duplicates().find(|name| !name.is_empty())
        && resolve(&|reference| {
            find_column(names.iter().map(|column| &column[..]), reference)
                .filter(|_| reference != *name)
        })
        .is_err()
    {
        return Err(format!(
            "{input_name}: the program cannot tell apart two columns called `{name}`"
        ));
    }
    let find_index = |name: &str| find_column(names.iter().map(|column| &column[..]), name);
    let program = Program::compile(&resolve(&find_index).map_err(locate)?);
    let output_name = statement.output_name.as_deref().unwrap_or("output");
    let output_column = find_index(output_name).unwrap_or(names.len());
    let predict = |cells: &csv::StringRecord, text: &mut String| {
        program.append_text(&|column| cells.get(column).unwrap_or_default(), text)
    };
    fill_table(table, (output_column, output_name), predict, output)
}
