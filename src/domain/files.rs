//! The JSON files of DeepCoder and ARC tasks.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::problem::Example;
use crate::syntax::SyntaxError;
use crate::theory::Value;
use crate::theory::domain_value::DomainValue;
use crate::theory::grid::{Color, Grid, MAX_SIDE};

/// An ARC task.
#[derive(Debug, Deserialize)]
pub struct GridFile {
    pub train: Vec<Pair<CheckedGrid>>,
    #[serde(default)]
    pub test: Vec<Pair<Option<CheckedGrid>>>,
}

#[derive(Debug, Deserialize)]
pub struct Pair<Output> {
    pub input: CheckedGrid,
    pub output: Output,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "Vec<Vec<CheckedColor>>")]
pub struct CheckedGrid(pub Grid);

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "i64")]
struct CheckedColor(Color);

impl TryFrom<i64> for CheckedColor {
    type Error = String;

    fn try_from(number: i64) -> Result<CheckedColor, String> {
        let color = (0..10).contains(&number).then_some(CheckedColor(number as Color));
        color.ok_or_else(|| format!("{number} is not a colour from 0 to 9"))
    }
}

impl TryFrom<Vec<Vec<CheckedColor>>> for CheckedGrid {
    type Error = String;

    fn try_from(rows: Vec<Vec<CheckedColor>>) -> Result<CheckedGrid, String> {
        if let Some(row_index) = rows.iter().position(|row| row.len() != rows[0].len()) {
            let (row_length, first_length) = (rows[row_index].len(), rows[0].len());
            return Err(format!(
                "row {} of the grid that ends here has {row_length} cell(s), but its first has {first_length}",
                row_index + 1
            ));
        }
        let rows: Vec<Vec<Color>> =
            rows.iter().map(|row| row.iter().map(|color| color.0).collect()).collect();
        let grid = Grid::from_rows(&rows).map(CheckedGrid);
        grid.ok_or_else(|| {
            format!("the grid that ends here must have 1 to {MAX_SIDE} rows and columns")
        })
    }
}

#[derive(Deserialize)]
struct ListFile {
    examples: ListExamples,
}

#[derive(Deserialize)]
#[serde(try_from = "Vec<ListExample>")]
struct ListExamples(Vec<Example>);

#[derive(Deserialize)]
struct ListExample {
    inputs: Vec<ListValue>,
    output: ListValue,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a 64-bit integer or a list of them")]
enum ListValue {
    Number(i64),
    List(Vec<i64>),
}

impl TryFrom<Vec<ListExample>> for ListExamples {
    type Error = String;

    fn try_from(raw_examples: Vec<ListExample>) -> Result<ListExamples, String> {
        let value = |raw_value: ListValue| match raw_value {
            ListValue::Number(number) => number.into(),
            ListValue::List(items) => DomainValue::List(items.into()).into(),
        };
        let example = |example: ListExample| Example {
            inputs: example.inputs.into_iter().map(value).collect(),
            output: value(example.output),
        };
        let examples: Vec<Example> = raw_examples.into_iter().map(example).collect();
        let sorts = |example: &Example| {
            example.inputs.iter().chain([&example.output]).map(Value::sort).collect::<Vec<_>>()
        };
        let first = sorts(examples.first().ok_or("there is no example")?);
        match examples.iter().position(|example| sorts(example) != first) {
            Some(index) => Err(format!(
                "example {} does not have integers and lists where the first has them",
                index + 1
            )),
            None => Ok(ListExamples(examples)),
        }
    }
}

/// The examples of a DeepCoder task: at least one, all of the same sorts.
pub fn parse_list_examples(text: &str) -> Result<Vec<Example>, SyntaxError> {
    Ok(parse_json::<ListFile>(text)?.examples.0)
}

/// An ARC task with at least one training pair.
pub fn parse_grid_task(text: &str) -> Result<GridFile, SyntaxError> {
    let file: GridFile = parse_json(text)?;
    if file.train.is_empty() {
        Err(SyntaxError::new(0..1, "there is no training pair"))
    } else {
        Ok(file)
    }
}

fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T, SyntaxError> {
    let body = text.trim_start_matches('\u{feff}');
    serde_json::from_str(body).map_err(|error| {
        let line_offset: usize =
            body.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let offset = text.len() - body.len() + line_offset + error.column().saturating_sub(1);
        let message = error.to_string();
        SyntaxError::new(
            offset..offset + 1,
            message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause),
        )
    })
}
