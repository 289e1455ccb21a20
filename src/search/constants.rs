//! Which literals to try for `(Constant S)`.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::problem::Example;
use crate::theory::{Bits, Char, Sort, Text, Value, text};

/// The number of examples that literals are extracted from.
const SAMPLE_SIZE: usize = 64;
const MAX_LABELS: usize = 3;
/// The number of levels in which [`generate_level`] yields small numbers.
pub(super) const LEVEL_COUNT: u32 = 9;

/// The literals that the examples suggest: outputs that recur, separators, and text that outputs
/// add or often drop.
pub(super) fn suggest_literals(examples: &[Example], hints: &[Value]) -> Vec<Value> {
    let sample = &examples[..examples.len().min(SAMPLE_SIZE)];
    let outputs = sample.iter().map(|example| &example.output);
    let counts = outputs.clone().counts();
    let recurring = outputs.filter(|output| counts[output] > 1 || sample.len() == 1).cloned();
    let substrings = sample
        .iter()
        .flat_map(extract_substrings)
        .map(Text::from)
        .chain(find_dropped_labels(sample))
        .map(Value::Text);
    hints.iter().cloned().chain(recurring).chain(substrings).unique().collect()
}

fn extract_substrings(example: &Example) -> Vec<&[Char]> {
    let inputs: Vec<&[Char]> =
        example.inputs.iter().filter_map(|input| Some(&input.as_text()?[..])).collect();
    let output: &[Char] = example.output.as_text().map_or(&[], |text| text);
    let characters = inputs.iter().chain([&output]).flat_map(|text| text.chunks(1));
    let separators = characters.filter(|character| !text::is_alphanumeric(character[0]));
    let is_copied = |substring: &[Char]| {
        inputs.iter().any(|input| text::find_substring(input, substring).is_some())
    };
    let added = text::split_alphanumeric_runs(output)
        .filter(|run| !text::is_alphanumeric(run[0]) || !is_copied(run));
    separators.chain(added).collect()
}

/// Words with their punctuation, such as `www.`, that a quarter of the examples have in an input
/// and not in the output.
fn find_dropped_labels(examples: &[Example]) -> impl Iterator<Item = Text> {
    let labels = examples.iter().flat_map(|example| {
        let output: &[Char] = example.output.as_text().map_or(&[], |text| text);
        let pairs = example
            .inputs
            .iter()
            .filter_map(Value::as_text)
            .flat_map(|text| text::split_alphanumeric_runs(text).tuple_windows());
        let labels = pairs
            .filter(|(word, separator)| {
                text::is_alphanumeric(word[0]) && separator[0] != Char::from(' ')
            })
            .map(|(word, separator)| [word, separator].concat());
        labels.filter(|label| text::find_substring(output, label).is_none()).unique()
    });
    let frequent =
        labels.counts().into_iter().filter(|&(_, count)| count >= (examples.len() / 4).max(2));
    let most_frequent =
        frequent.map(|(label, count)| (Reverse(count), label)).k_smallest(MAX_LABELS);
    most_frequent.map(|(_, label)| label[..].into())
}

/// The numbers of `sort` that enter a bank `index` levels after the suggested literals. The count
/// doubles per level.
pub(super) fn generate_level(sort: Sort, index: u32) -> Vec<Value> {
    let magnitudes = if index == 0 { 0..3 } else { (1 << index) + 1..(2 << index) + 1 };
    let numbers = magnitudes.flat_map(|magnitude: i64| [magnitude, -magnitude]);
    match sort {
        Sort::Bool if index == 0 => vec![true.into(), false.into()],
        // Decimal digits are worth reaching early.
        Sort::Int => numbers
            .chain((1..=2).contains(&index).then(|| 10_i64.pow(index)))
            .map(Value::from)
            .collect(),
        Sort::BitVec(width) => {
            numbers.map(|number| Bits::new(number as u64, width).into()).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether the constant levels include every value of `sort`.
pub(super) fn is_fully_enumerated(sort: Sort) -> bool {
    sort == Sort::Bool || sort.width().is_some_and(|width| width <= LEVEL_COUNT)
}
