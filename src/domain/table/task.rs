//! A table encoded as a problem, over the table language or over a grammar of SMT-LIB.

use std::io::Write;

use foldhash::HashMap;
use num_bigint::BigUint;

use super::ambiguity::describe_ambiguous_rows;
use super::file::{
    FillSummary, Row, Table, TableFormat, TableStream, choose_column_names, fill_table,
};
use super::language::cell::decode_text;
use super::language::{Program, SIGNATURE};
use super::notation::{self, TableSyntax};
use super::search::{build_grammar, find_column, get_alternative_programs};
use crate::guide::ConcreteSyntax;
use crate::problem::{Binding, Example, Function, Problem, Term};
use crate::search::config::Guidance;
use crate::syntax::{GrammarFile, Posed, Query, Response, Source, SyntaxError};
use crate::theory::{Bits, Op, Sort, Value};

/// A table of examples: a row for each, with the inputs first and the output last.
#[derive(Debug)]
pub struct TableTask {
    table: Table,
    query: Query,
    /// The name of the output column in the table language; `None` if solutions are in SMT-LIB.
    output_name: Option<String>,
}

impl TableTask {
    /// Reads the table in `source`, to be solved in the table language, or in the part of it that
    /// `grammar` derives.
    pub fn read(
        source: &Source,
        format: &TableFormat,
        grammar: Option<&Source>,
    ) -> Result<TableTask, String> {
        let table = Table::parse(source, format)?;
        check_consistency(&table)?;
        let mut names =
            choose_column_names(table.header(), table.column_count(), notation::is_valid_name);
        let output_name = names.pop();
        let params = build_params(names, Sort::String);
        let rules = match grammar {
            None => build_grammar(&params),
            Some(grammar) => GrammarFile::parse(&grammar.text, Some(&SIGNATURE))
                .and_then(|file| file.into_grammar(&params, Sort::String))
                .map_err(|error| grammar.format_error(&error))?,
        };
        let function =
            Function { restricted: grammar.is_some(), ..Function::new("f", params, rules) };
        TableTask::new(table, function, output_name)
    }

    /// Reads the table in `source`, to be solved in the SMT-LIB `grammar`. Every column has the sort
    /// of the grammar's first nonterminal.
    pub fn read_with_smt_grammar(
        source: &Source,
        format: &TableFormat,
        grammar: &Source,
    ) -> Result<TableTask, String> {
        let locate = |error| grammar.format_error(&error);
        let file = GrammarFile::parse(&grammar.text, None).map_err(locate)?;
        let sort = file.parse_first_sort().map_err(locate)?;
        let table = Table::parse(source, format)?;
        let names = choose_column_names(table.header(), table.column_count() - 1, |name| {
            name.chars().all(|character| character.is_alphanumeric() || " _".contains(character))
                && Op::from_name(name, 2).is_none()
                && !["f", "true", "false"].contains(&name)
        });
        let params = build_params(names, sort);
        let rules = file.into_grammar(&params, sort).map_err(locate)?;
        TableTask::new(table, Function::new("f", params, rules), None)
    }

    fn new(
        table: Table,
        mut function: Function,
        output_name: Option<String>,
    ) -> Result<TableTask, String> {
        let sort = function.sort;
        let parse_row = |row: &Row, cells: &[String]| -> Result<Box<[Value]>, String> {
            let describe_error = |cell| {
                let may_be_header = table.header().is_none() && row.line == table.examples[0].line;
                let hint = if may_be_header {
                    "; if this row names the columns, give --header"
                } else {
                    ""
                };
                format!(
                    "{}:{}:1: `{cell}` is not a value of sort {sort}{hint}",
                    table.source.name, row.line
                )
            };
            cells
                .iter()
                .map(|cell| parse_cell(cell, sort).ok_or_else(|| describe_error(cell)))
                .collect()
        };
        let examples = table.examples.iter().map(|row| {
            let values = parse_row(row, &row.cells)?;
            let (inputs, output) = values.split_at(row.inputs().len());
            Ok(Example { inputs: inputs.into(), output: output[0].clone() })
        });
        let examples = examples.collect::<Result<Vec<_>, String>>()?;
        function.unlabeled_inputs = table
            .unlabeled_rows
            .iter()
            .filter_map(|row| parse_row(row, row.inputs()).ok())
            .collect();
        let query = Query {
            problem: Problem::from_examples(function, &examples),
            dialect: Default::default(),
        };
        Ok(TableTask { table, query, output_name })
    }

    /// The path of the table, or `<stdin>`.
    pub fn get_source_name(&self) -> &str {
        &self.table.source.name
    }

    fn function(&self) -> &Function {
        &self.query.problem.functions[0]
    }

    /// Writes the table to `output`, with the results of `body` in its empty output cells. If
    /// `file_prefix`, the first bytes of its file, is a byte-order mark, the output has that encoding.
    pub fn write_filled_table(
        &self,
        body: &Term,
        file_prefix: &[u8],
        output: &mut dyn Write,
    ) -> Result<FillSummary, String> {
        let (sort, input_count) = (self.function().sort, self.function().params.len());
        let program = self.output_name.is_some().then(|| Program::compile(body));
        let predict = |cells: &csv::StringRecord, text: &mut String| match &program {
            Some(program) => program.append_text(&|column| &cells[column], text),
            None => {
                let inputs = cells.iter().take(input_count).map(|cell| parse_cell(cell, sort));
                let value = body.evaluate(&inputs.collect::<Option<Vec<_>>>()?)?;
                format_cell(&value).map(|cell| text.push_str(&cell))
            }
        };
        fill_table(
            TableStream::from_table(&self.table, file_prefix),
            (input_count, ""),
            predict,
            output,
        )
    }

    /// Lists the unlabeled rows on which `body` and the other likely programs, which the search left
    /// in `guidance`, disagree; `None` if there are none.
    pub fn describe_ambiguous_rows(&self, body: &Term, guidance: &Guidance) -> Option<String> {
        let mut programs = self.output_name.as_ref().map(|_| vec![body.clone()])?;
        if !self.function().restricted {
            programs.extend(get_alternative_programs(guidance));
        }
        describe_ambiguous_rows(&programs, &self.table.unlabeled_rows)
    }
}

impl Posed for TableTask {
    fn problem(&self) -> &Problem {
        &self.query.problem
    }

    fn write_answer(&self, bodies: &[Term]) -> String {
        match &self.output_name {
            Some(name) => notation::format_program(name, &bodies[0], self.function()),
            None => self.query.write_answer(bodies),
        }
    }

    /// In the table language, uses the last program in `output`.
    fn read_response(&self, output: &str) -> Result<Response, SyntaxError> {
        if self.output_name.is_none() {
            return self.query.read_response(output);
        }
        let body = match (TableSyntax.parse_proposals(output).pop(), output.trim()) {
            (Some(proposal), _) => proposal.body,
            (None, "infeasible") => return Ok(Response::Infeasible),
            (None, "" | "fail") => return Ok(Response::Silent),
            (None, _) => notation::parse_program(output)?.body,
        };
        let find_param =
            |name: &str| find_column(self.function().params.iter().map(|param| &*param.name), name);
        Ok(Response::Answer(vec![notation::resolve_body(&body, output, &find_param)?]))
    }

    fn format_term(&self, function: usize, term: &Term) -> String {
        match self.output_name {
            Some(_) => TableSyntax.format_term(term, self.function(), &[]),
            None => self.query.format_term(function, term),
        }
    }
}

fn build_params(names: Vec<String>, sort: Sort) -> Vec<Binding> {
    names.into_iter().map(|name| Binding { name: name.into(), sort }).collect()
}

/// Rejects two examples with the same inputs and different outputs.
fn check_consistency(table: &Table) -> Result<(), String> {
    let mut first_rows = HashMap::default();
    for row in &table.examples {
        let first: &Row = first_rows.entry(row.inputs()).or_insert(row);
        if first.output() != row.output() {
            let cause = format!("line {} has the same inputs but a different output", first.line);
            return Err(format!("{}:{}:1: {cause}", table.source.name, row.line));
        }
    }
    Ok(())
}

fn parse_cell(cell: &str, sort: Sort) -> Option<Value> {
    let token = || cell.trim().to_ascii_lowercase();
    match sort {
        Sort::String => {
            cell.chars().all(|c| u32::from(c) <= crate::theory::text::MAX_CHAR).then(|| cell.into())
        }
        Sort::Bool => token().parse::<bool>().ok().map(Value::Bool),
        Sort::Int => token().parse().ok().map(Value::Int),
        Sort::BitVec(width) => {
            let token = token();
            let (radix, digits) = match token.split_at_checked(2) {
                Some(("#x" | "0x", digits)) => (16, digits),
                Some(("#b" | "0b", digits)) => (2, digits),
                _ => (10, &*token),
            };
            let number = BigUint::parse_bytes(digits.as_bytes(), radix)
                .filter(|number| number.bits() <= width.into())?;
            Some(Bits::from_big(number, width).into())
        }
        _ => None,
    }
}

/// Formats `value` as [`parse_cell`] reads it.
fn format_cell(value: &Value) -> Option<String> {
    match value {
        Value::Text(_) => decode_text(value),
        Value::Int(int) => Some(int.to_string()),
        _ => Some(value.to_string().replace('#', "0")),
    }
}
