//! Enumerates text that is rewritten: replacements, joins, trimming, letter case and padding.

use std::rc::Rc;

use itertools::Itertools;

use super::expression::{Call, Cost, Expression};
use super::rows::{Rows, is_inside_token};
use super::substrings::{SubstringEnumerator, fold_text};
use crate::domain::table::language::cell::encode_pattern;
use crate::domain::table::language::pattern::{Pattern, Selection, is_alphanumeric};
use crate::domain::table::language::text::count_characters;

/// The number of substrings of a column, including itself, that are rewritten.
const MAX_REWRITTEN_SUBSTRINGS: usize = 10;
/// The number of an output's separators that are tried as replacements.
const MAX_REPLACEMENT_COUNT: usize = 5;
/// The maximum width to which a text is padded.
const MAX_PADDED_WIDTH: usize = 200;
const REPLACE_COST: Cost = 3.2;
const JOIN_COST: Cost = 3.6;
const PAD_COST: Cost = 4.0;
/// The additional cost of padding with trailing zeros, which are usually part of a number.
const TRAILING_ZERO_COST: Cost = 4.0;

/// The replacements and joins whose folded text on the example `seed` occurs in its folded output.
pub fn find_replacements<'a>(
    rows: &Rows<'_>,
    substrings: &SubstringEnumerator<'a>,
    seed: usize,
) -> Vec<Rc<Expression<'a>>> {
    let separators = rows.outputs.iter().flat_map(|output| output.split(is_alphanumeric));
    // A run of one symbol may replace as many characters, as in a mask.
    let separators = separators.flat_map(|run| [run].into_iter().chain(run.matches(|_| true)));
    let replacements = [""].into_iter().chain(separators).unique().take(1 + MAX_REPLACEMENT_COUNT);
    let (mut calls, mut literal_calls) = (Vec::new(), Vec::new());
    for ((pattern, cost), replacement) in substrings.patterns.iter().cartesian_product(replacements)
    {
        let arguments = [encode_pattern(pattern), replacement.into()];
        let cost = cost + 0.4 * replacement.len() as Cost;
        let replace = Call::new("replace", arguments.clone(), REPLACE_COST + cost);
        match pattern {
            Pattern::Literal(_) => literal_calls.push(replace),
            Pattern::Class(_) => {
                calls.extend([replace, Call::new("join", arguments, JOIN_COST + cost)])
            }
        }
    }
    let source = &substrings.source;
    let edits = (0..rows.example_count())
        .filter_map(|row| find_edit(source.get_text(row)?, rows.outputs[row]));
    literal_calls.extend(edits.unique().take(MAX_REPLACEMENT_COUNT).map(|(old, new)| {
        Call::new(
            "replace",
            [old.into(), new.into()],
            REPLACE_COST + 1.0 + 0.5 * old.len() as Cost + 2.0 * new.len() as Cost,
        )
    }));

    let output = fold_text(rows.outputs[seed]);
    let mut results = Vec::new();
    let mut try_calls = |receiver: &Rc<Expression<'a>>, calls: &[Call]| {
        for call in calls {
            let Some(value) = receiver.get_value(seed).and_then(|value| (call.method)(value))
            else {
                continue;
            };
            let text = fold_text(value.as_text().unwrap_or_default());
            if (text.len() > 1 || text == output) && output.contains(&text) {
                results.extend(apply_if_effective(receiver, call));
            }
        }
    };
    let is_phrase = |selection, pattern: &Pattern| {
        selection != Selection::Match && matches!(pattern, Pattern::Literal(_))
    };
    for receiver in substrings.iterate_selections(seed, is_phrase).take(MAX_REWRITTEN_SUBSTRINGS) {
        try_calls(&receiver, &calls);
        try_calls(&receiver, &literal_calls);
    }
    let replaced_once = literal_calls.iter().filter_map(|call| apply_if_effective(source, call));
    let is_closer = |replaced: &Rc<Expression<'a>>| {
        let count_foreign = |text: &str| {
            text.chars().filter(|&character| !rows.outputs[seed].contains(character)).count()
        };
        replaced.get_text(seed).map(count_foreign) < source.get_text(seed).map(count_foreign)
    };
    for receiver in replaced_once.filter(is_closer) {
        try_calls(&receiver, &literal_calls);
    }
    results
}

/// The whole tokens of `input` and of `output` between their common prefix and suffix, if they
/// have one. Digits vary from row to row, so an edit has none.
fn find_edit<'t>(input: &'t str, output: &'t str) -> Option<(&'t str, &'t str)> {
    fn measure_common(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
        a.zip(b).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
    }
    let is_boundary =
        |text: &str, offset| text.is_char_boundary(offset) && !is_inside_token(text, offset);
    let start = (0..=measure_common(input.chars(), output.chars()))
        .rfind(|&offset| is_boundary(input, offset) && is_boundary(output, offset))?;
    let (old, new) = (&input[start..], &output[start..]);
    let suffix_length =
        (0..=measure_common(old.chars().rev(), new.chars().rev())).rfind(|&length| {
            is_boundary(old, old.len() - length) && is_boundary(new, new.len() - length)
        })?;
    let edit = (&old[..old.len() - suffix_length], &new[..new.len() - suffix_length]);
    let has_digits = [edit.0, edit.1].concat().contains(char::is_numeric);
    (start + suffix_length > 0 && !edit.0.is_empty() && !has_digits).then_some(edit)
}

/// Applies `call` to `receiver`, unless that changes no example.
pub fn apply_if_effective<'a>(
    receiver: &Rc<Expression<'a>>,
    call: &Call,
) -> Option<Rc<Expression<'a>>> {
    let mut values = receiver.example_values.iter().flatten();
    let is_effective =
        values.any(|value| (call.method)(value).is_some_and(|result| result != *value));
    is_effective.then(|| receiver.apply_call(call))
}

/// Adds to `expressions` their trimmed, unaccented, recased and padded variants.
pub fn add_variants<'a>(rows: &Rows<'_>, expressions: &mut Vec<Rc<Expression<'a>>>, seed: usize) {
    let cases = [("upper", 1.2), ("lower", 1.2), ("proper", 1.3), ("capitalize", 1.6)];
    for stage in [&[("trim", 0.7)][..], &[("remove_accents", 2.0)], &cases] {
        let calls = stage.iter().map(|&(name, cost)| Call::new(name, [], cost)).collect_vec();
        let pairs = expressions.iter().cartesian_product(&calls).filter(|(expression, call)| {
            let result = || (call.method)(expression.get_value(seed)?);
            stage != cases
                || result().is_some_and(|value| {
                    value.as_text().is_some_and(|text| rows.outputs[seed].contains(text))
                })
        });
        let variants = pairs.filter_map(|(expression, call)| apply_if_effective(expression, call));
        expressions.extend(variants.collect_vec());
    }
    expressions.retain(|expression| {
        expression.get_text(seed).is_some_and(|text| rows.outputs[seed].contains(text))
    });

    let mut calls = foldhash::HashMap::default();
    let mut padded = Vec::new();
    for expression in expressions.iter() {
        let paddings = rows.outputs.iter().enumerate().flat_map(|(row, output)| {
            expression.get_text(row).into_iter().flat_map(|text| find_paddings(text, output))
        });
        for padding @ (name, width, fill) in paddings.unique() {
            let cost = PAD_COST
                + if (name, fill) == ("pad_right", "0") { TRAILING_ZERO_COST } else { 0.0 };
            let build_call = || Call::new(name, [(width as i64).into(), fill.into()], cost);
            padded.push(expression.apply_call(calls.entry(padding).or_insert_with(build_call)));
        }
    }
    expressions.extend(padded);
}

/// The method, width and fill of each padding that surrounds `text` in `output`.
fn find_paddings(
    text: &str,
    output: &str,
) -> impl Iterator<Item = (&'static str, usize, &'static str)> {
    let sides = output.split_once(text).filter(|_| !text.is_empty());
    let paddings = sides.into_iter().flat_map(move |(before, after)| {
        ["0", " ", "*", ".", "_"].into_iter().flat_map(move |fill| {
            let left =
                ("pad_left", before.len() - before.trim_end_matches(fill).len(), before.len());
            let right =
                ("pad_right", after.len() - after.trim_start_matches(fill).len(), after.len());
            // One separator between two pieces is not padding.
            let is_padding = move |&(_, count, side_length): &(_, usize, usize)| {
                count > 1 || count == 1 && (fill == "0" || side_length == 1)
            };
            let paddings = [left, right].into_iter().filter(is_padding);
            paddings.map(move |(name, count, _)| (name, count_characters(text) + count, fill))
        })
    });
    paddings.filter(|&(_, width, _)| width <= MAX_PADDED_WIDTH)
}
