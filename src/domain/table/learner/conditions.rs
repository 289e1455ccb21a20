//! Enumerates the conditions that split the examples.

use std::rc::Rc;

use itertools::Itertools;
use rust_decimal::{Decimal, RoundingStrategy};

use super::expression::{Call, Cost, Expression};
use super::rows::{RowSet, Rows, iterate_rows};
use super::substrings::SubstringEnumerator;
use crate::domain::table::language::cell::{Cell, encode_number, encode_pattern};
use crate::domain::table::language::number::round_to_multiple;
use crate::domain::table::language::pattern::{Pattern, is_alphanumeric};
use crate::problem::Term;

/// The maximum number of words of a column's examples that are tested for.
const MAX_WORD_COUNT: usize = 100;

/// A Boolean term that is defined on every row.
pub struct Condition {
    pub term: Term,
    pub cost: Cost,
    /// The rows on which it is true.
    pub rows: RowSet,
}

/// The conditions with distinct truth values, and how similar they show the rows to be.
pub struct Conditions {
    pub conditions: Vec<Condition>,
    /// For each row and example, the number of conditions on which they differ.
    distances: Vec<Vec<usize>>,
}

impl Conditions {
    pub fn enumerate<'a>(rows: &Rows<'_>, columns: &[SubstringEnumerator<'a>]) -> Conditions {
        let tests = columns.iter().flat_map(enumerate_tests);
        let conditions = tests.filter_map(|test| {
            let get_bit =
                |row| Some(RowSet::from(*test.get_value(row)? == Cell::Bool(true)) << row);
            let true_rows = (0..rows.inputs.len()).map(get_bit).sum::<Option<RowSet>>()?;
            Some(Condition { term: test.term.clone(), cost: test.cost, rows: true_rows })
        });
        let conditions = conditions.sorted_by(|a, b| a.cost.total_cmp(&b.cost)).collect_vec();
        let count_differences = |row: usize, example: usize| {
            conditions
                .iter()
                .filter(|condition| (condition.rows >> row ^ condition.rows >> example) & 1 == 1)
                .count()
        };
        let list_distances = |row| {
            (0..rows.example_count()).map(|example| count_differences(row, example)).collect()
        };
        let distances = (0..rows.inputs.len()).map(list_distances).collect();
        Conditions {
            conditions: conditions.into_iter().unique_by(|condition| condition.rows).collect(),
            distances,
        }
    }

    /// The number of `unlabeled` rows that the split into `true_rows` and the rest separates from
    /// the most similar of the `examples`.
    pub fn count_separated_rows(
        &self,
        true_rows: RowSet,
        examples: RowSet,
        unlabeled: RowSet,
    ) -> usize {
        let is_separated = |&row: &usize| {
            let measure_distance = |side| {
                iterate_rows(examples & side).map(|example| self.distances[row][example]).min()
            };
            let own_side = if true_rows >> row & 1 == 1 { true_rows } else { !true_rows };
            measure_distance(own_side) > measure_distance(!own_side)
        };
        iterate_rows(unlabeled).filter(is_separated).count()
    }
}

fn enumerate_tests<'a>(column: &SubstringEnumerator<'a>) -> Vec<Rc<Expression<'a>>> {
    let source = &column.source;
    let texts = source.example_values.iter().flatten().filter_map(Cell::as_text).collect_vec();
    let words = texts.iter().flat_map(|text| text.split(|character| !is_alphanumeric(character)));
    let words = words.filter(|word| !word.is_empty()).unique().take(MAX_WORD_COUNT);
    let compute_word_cost = |word: &str| if word.starts_with(char::is_numeric) { 4.0 } else { 1.6 };
    let words = words.map(|word| (Pattern::Literal(word.into()), compute_word_cost(word)));

    let mut calls = vec![Call::new("is_date", [], 3.5), Call::new("equals", ["".into()], 2.0)];
    calls.extend(
        texts.iter().map(|&text| {
            Call::new("equals", [text.into()], 3.4 + 0.2 * text.len().min(16) as Cost)
        }),
    );
    for (pattern, cost) in column.patterns.iter().cloned().chain(words) {
        let methods = [("contains", 2.0), ("starts_with", 2.2), ("ends_with", 2.3)];
        calls.extend(methods.map(|(name, base_cost)| {
            Call::new(name, [encode_pattern(&pattern)], base_cost + cost)
        }));
    }
    let initials = texts.iter().filter_map(|text| text.get(..text.chars().next()?.len_utf8()));
    calls.extend(initials.map(|initial| Call::new("starts_with", [initial.into()], 4.8)));
    let mut tests = calls.iter().map(|call| source.apply_call(call)).collect_vec();

    let counts = column
        .patterns
        .iter()
        .map(|(pattern, cost)| Call::new("count", [encode_pattern(pattern)], 2.0 + cost));
    for measure in counts.chain([Call::new("length", [], 2.8), Call::new("number", [], 2.4)]) {
        let number = source.apply_call(&measure);
        let values =
            number.example_values.iter().flatten().filter_map(Cell::as_number).sorted().dedup();
        for bound in values.tuple_windows().map(|(low, high)| choose_round_bound(low, high)) {
            tests.push(number.apply_call(&Call::new("at_least", [encode_number(bound)], 1.0)));
        }
    }
    tests
}

/// The roundest number that is above `low` and at most `high`.
fn choose_round_bound(low: Decimal, high: Decimal) -> Decimal {
    let steps = (0..=12)
        .rev()
        .flat_map(|exponent| [5, 1].map(|digit| Decimal::new(digit * 10_i64.pow(exponent), 3)));
    let mut bounds = steps
        .filter_map(|step| round_to_multiple(high, step, RoundingStrategy::ToNegativeInfinity));
    bounds.find(|&bound| bound > low).unwrap_or(high)
}
