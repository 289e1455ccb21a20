//! Enumerates formatted numbers: parsed, then rounded, scaled or combined.

use std::rc::Rc;

use itertools::{Itertools, iproduct};
use rust_decimal::{Decimal, RoundingStrategy};

use super::expression::{Call, Cost, Expression};
use super::rewrites::apply_if_effective;
use super::rows::Rows;
use super::substrings::SubstringEnumerator;
use crate::domain::table::language::cell::{Cell, encode_number, encode_pattern};
use crate::domain::table::language::number::{measure_number, parse_number, round_to_multiple};
use crate::domain::table::language::pattern::{Pattern, Selection};

/// The number of substrings of a column that are parsed as numbers.
const MAX_SOURCE_CANDIDATES: usize = 40;
/// The number of parsed numbers, over all columns, that are transformed.
const MAX_SOURCE_COUNT: usize = 16;
/// The number of parsed numbers that are combined in pairs.
const MAX_OPERAND_COUNT: usize = 5;
/// The number of numerals in an output that are explained.
const MAX_TARGET_COUNT: usize = 12;
/// The number of optional fraction digits in a format that does not round.
const UNROUNDED_DIGITS: usize = 10;
/// The marks between groups of digits, other than dots and commas.
const SPACE_LIKE_GROUP_MARKS: [char; 4] = [' ', '\u{a0}', '\u{202f}', '\''];
/// The ratios of units in which a quantity is commonly split, such as hours and minutes.
const UNIT_RATIOS: [i64; 7] = [60, 3600, 12, 24, 100, 1000, 1_000_000];

const ROUNDINGS: [(&str, RoundingStrategy, Cost); 5] = [
    ("round", RoundingStrategy::MidpointAwayFromZero, 2.4),
    ("round_down", RoundingStrategy::ToNegativeInfinity, 2.8),
    ("round_up", RoundingStrategy::ToPositiveInfinity, 3.0),
    ("round_to_zero", RoundingStrategy::ToZero, 3.1),
    ("round_from_zero", RoundingStrategy::AwayFromZero, 3.3),
];

/// A numeral in an output.
struct Numeral<'t> {
    value: Decimal,
    decimal_mark: char,
    integer: &'t str,
    fraction: &'t str,
    /// The number of spaces between the numeral and each end of the output, if nothing else is.
    padding: [usize; 2],
}

/// The numerals in `output`, under each reading of its dots and commas.
fn find_numerals(output: &str) -> Vec<Numeral<'_>> {
    let mut numerals = Vec::new();
    for (start, character) in output.char_indices() {
        let previous = output[..start].chars().next_back();
        if previous.is_some_and(|character| character.is_ascii_digit())
            || numerals.len() >= 3 * MAX_TARGET_COUNT
        {
            continue;
        }
        let digit_count = output[start..].bytes().take_while(u8::is_ascii_digit).count();
        let lengths = (*b".,").map(|mark| (measure_number(previous, &output[start..], mark), mark));
        let readings = lengths.into_iter().chain([(digit_count, b'.')]);
        let has_marks = |length: usize| output[start..start + length].contains(['.', ',']);
        for (length, mark) in
            readings.unique_by(|&(length, mark)| (length, has_marks(length).then_some(mark)))
        {
            let text = &output[start..start + length];
            let Some(value) = parse_number(text, mark) else { continue };
            let unsigned = if character == '-' { &text[1..] } else { text };
            let (integer, fraction) =
                unsigned.split_once(char::from(mark)).unwrap_or((unsigned, ""));
            let sides = [&output[..start], &output[start + length..]];
            let padding =
                sides.map(|side| if side.trim_matches(' ').is_empty() { side.len() } else { 0 });
            numerals.push(Numeral { value, decimal_mark: mark.into(), integer, fraction, padding });
        }
    }
    numerals
}

/// The formats that combine the features of the numerals in `outputs`, cheapest first.
fn build_format_calls(outputs: &[&str]) -> Vec<Call> {
    let mut integers = vec![("0".to_owned(), 0.0)];
    let is_used = |mark: &char| outputs.iter().any(|output| output.trim().contains(*mark));
    integers.extend(
        SPACE_LIKE_GROUP_MARKS.into_iter().filter(is_used).map(|mark| (format!("#{mark}##0"), 0.8)),
    );
    let mut fractions = vec![(String::new(), 0.0)];
    for Numeral { decimal_mark, integer, fraction, padding, .. } in
        outputs.iter().flat_map(|output| find_numerals(output))
    {
        let (length, fraction_length) = (integer.len(), fraction.len().min(UNROUNDED_DIGITS));
        match integer.chars().find(|character| !character.is_ascii_digit()) {
            Some(mark) => integers
                .extend([(format!("#{mark}##0"), 0.2), (format!("#{mark}##{mark}##0"), 1.0)]),
            None if integer.is_empty() => integers.push(("#".into(), 0.5)),
            None if integer.starts_with('0') && length > 1 => {
                integers.push(("0".repeat(length), 0.4))
            }
            None if padding[0] > 0 => {
                integers.push(("?".repeat(padding[0] + length - 1) + "0", 0.8))
            }
            None => {}
        }
        let mut add_fraction = |placeholders: String, cost| {
            fractions.push((format!("{decimal_mark}{placeholders}"), cost))
        };
        if fraction_length > 0 {
            add_fraction("0".repeat(fraction_length), 0.1);
            add_fraction("#".repeat(fraction_length), 0.7);
            add_fraction("#".repeat(UNROUNDED_DIGITS), 0.6);
            add_fraction(
                "0".repeat(fraction_length) + &"#".repeat(UNROUNDED_DIGITS - fraction_length),
                1.5,
            );
            add_fraction("0".to_owned() + &"#".repeat(fraction_length - 1), 1.5);
        }
        if fraction_length > 0 && (1..=UNROUNDED_DIGITS).contains(&padding[1]) {
            add_fraction("?".repeat(fraction_length + padding[1]), 1.2);
        }
    }
    let [integers, fractions] = [integers, fractions]
        .map(|parts| parts.into_iter().unique_by(|part| part.0.clone()).take(16).collect_vec());
    let formats = iproduct!(integers, fractions).map(
        |((integer, integer_cost), (fraction, fraction_cost))| {
            Call::new(
                "format_number",
                [(integer + &fraction)[..].into()],
                1.2 + integer_cost + fraction_cost,
            )
        },
    );
    let calls = formats.chain([Call::new("text", [], 1.0), Call::new("ordinal", [], 3.0)]);
    calls.sorted_by(|a, b| a.cost.total_cmp(&b.cost)).collect()
}

/// The formatted numbers whose text on the example `seed` occurs in its output. `day_counts` are
/// further numbers to format.
pub fn find_numbers<'a>(
    rows: &'a Rows<'a>,
    columns: &[SubstringEnumerator<'a>],
    day_counts: Vec<Rc<Expression<'a>>>,
    seed: usize,
) -> Vec<Rc<Expression<'a>>> {
    let output = rows.outputs[seed];
    let ungrouped_output = output.replace(SPACE_LIKE_GROUP_MARKS, "");
    let targets = [output, &ungrouped_output]
        .into_iter()
        .flat_map(find_numerals)
        .map(|numeral| numeral.value);
    let targets =
        targets.unique_by(|target| (*target, target.scale())).take(MAX_TARGET_COUNT).collect_vec();
    if targets.is_empty() {
        return Vec::new();
    }
    let sources = collect_sources(columns, seed);
    let mut search = NumberSearch { seed, targets, numbers: sources.clone() };
    for source in &sources {
        search.add_roundings(source);
        search.add_constant_arithmetic(source);
    }
    let operands =
        sources.iter().unique_by(|source| source.example_values.clone()).take(MAX_OPERAND_COUNT);
    for pair in operands.permutations(2) {
        let names = ["plus", "minus", "times", "divided_by"];
        search
            .numbers
            .extend(names.map(|name| Expression::combine(rows, name, [pair[0], pair[1]])));
    }
    search.numbers.extend(day_counts);
    sources.iter().take(MAX_OPERAND_COUNT).for_each(|source| search.add_unit_conversions(source));
    let word_count =
        Pattern::find_class("Word").map(|word| Call::new("count", [encode_pattern(&word)], 6.0));
    for call in word_count.into_iter().chain([Call::new("length", [], 5.5)]) {
        search.numbers.extend(columns.iter().map(|column| column.source.apply_call(&call)));
    }

    let formats = build_format_calls(&rows.outputs);
    let numbers = search.numbers.iter().filter(|number| {
        search.get_seed_value(number).is_some_and(|value| search.is_near_target(value))
    });
    let texts = numbers.flat_map(|number| {
        let occurs = |format: &&Call| {
            let text = number.get_value(seed).and_then(|value| (format.method)(value));
            text.is_some_and(|text| text.as_text().is_some_and(|text| output.contains(text)))
        };
        let texts = formats.iter().filter(occurs).map(|format| number.apply_call(format));
        texts.unique_by(|text| text.example_values.clone()).collect_vec()
    });
    texts.collect()
}

/// The cheapest numbers with distinct values that can be parsed from the example `seed`.
fn collect_sources<'a>(
    columns: &[SubstringEnumerator<'a>],
    seed: usize,
) -> Vec<Rc<Expression<'a>>> {
    let parsers = [Call::new("number", [], 1.2), Call::new("decimal_comma_number", [], 2.2)];
    let is_numeric = |selection, pattern: &Pattern| match pattern {
        Pattern::Class(class) => {
            selection == Selection::Match && ["Number", "Digits"].contains(&class.name)
        }
        Pattern::Literal(_) => matches!(selection, Selection::After | Selection::Split),
    };
    let texts = columns
        .iter()
        .flat_map(|column| column.iterate_selections(seed, is_numeric).take(MAX_SOURCE_CANDIDATES));
    let numbers = texts.flat_map(|text| {
        let has_comma = text
            .example_values
            .iter()
            .flatten()
            .filter_map(Cell::as_text)
            .any(|text| text.contains(','));
        parsers[..1 + usize::from(has_comma)].iter().map(move |parser| text.apply_call(parser))
    });
    let numbers = numbers
        .filter(|number| number.get_value(seed).is_some())
        .sorted_by(|a, b| a.cost.total_cmp(&b.cost));
    numbers.unique_by(|number| number.hash_values()).take(MAX_SOURCE_COUNT).collect()
}

/// Collects the transformed numbers that equal a numeral of the seed's output.
struct NumberSearch<'a> {
    seed: usize,
    targets: Vec<Decimal>,
    numbers: Vec<Rc<Expression<'a>>>,
}

impl<'a> NumberSearch<'a> {
    fn get_seed_value(&self, number: &Expression<'a>) -> Option<Decimal> {
        number.get_value(self.seed)?.as_number()
    }

    /// Whether a format rounds `value` to a target.
    fn is_near_target(&self, value: Decimal) -> bool {
        self.targets.iter().any(|&target| is_rounded_to(value, target))
    }

    /// Adds the roundings of `source`, and the other bounds of the ranges that they start or end.
    fn add_roundings(&mut self, source: &Rc<Expression<'a>>) {
        let Some(value) = self.get_seed_value(source) else { return };
        let decades = iproduct!([(1, 0.0), (5, 0.7), (2, 1.2), (25, 1.3)], -4..=6_i32).map(
            |((digits, cost), exponent)| {
                (
                    Decimal::from(digits) * compute_power_of_ten(exponent),
                    cost + 0.03 * exponent.abs() as Cost,
                )
            },
        );
        for (step, step_cost) in decades.chain([3, 4, 15, 30, 60].map(|step| (step.into(), 2.0))) {
            let unit = Decimal::new(1, step.normalize().scale());
            for (name, strategy, rounding_cost) in ROUNDINGS {
                let Some(rounded) = round_to_multiple(value, step, strategy) else { continue };
                let offsets = match name {
                    "round" => [-step / Decimal::TWO, step / Decimal::TWO],
                    "round_down" => [step, step - unit],
                    "round_up" => [-step, unit - step],
                    _ => [Decimal::ZERO; 2],
                };
                let is_target = |offset| {
                    rounded.checked_add(offset).is_some_and(|bound| self.targets.contains(&bound))
                };
                let offsets = offsets
                    .into_iter()
                    .filter(|&offset| !offset.is_zero() && is_target(offset))
                    .collect_vec();
                if offsets.is_empty() && !is_target(Decimal::ZERO) {
                    continue;
                }
                let bound = source.apply_call(&build_call(name, step, rounding_cost + step_cost));
                let is_useful =
                    !offsets.is_empty() || bound.example_values != source.example_values;
                self.numbers.extend(
                    offsets
                        .into_iter()
                        .map(|offset| bound.apply_call(&build_offset_call(offset, 1.5))),
                );
                self.numbers.extend(is_useful.then_some(bound));
            }
        }
    }

    /// Adds the whole larger units in `source`, and the remainders.
    fn add_unit_conversions(&mut self, source: &Rc<Expression<'a>>) {
        for ratio in UNIT_RATIOS.map(Decimal::from) {
            let [quotient, remainder] =
                ["quotient", "remainder"].map(|name| build_call(name, ratio, 4.5));
            let whole_units = source.apply_call(&quotient);
            let middle_units = apply_if_effective(&whole_units, &remainder);
            self.numbers.extend(
                [apply_if_effective(source, &remainder), middle_units, Some(whole_units)]
                    .into_iter()
                    .flatten(),
            );
        }
    }

    /// Adds `source` scaled by a power of ten, or combined with a short constant.
    fn add_constant_arithmetic(&mut self, source: &Rc<Expression<'a>>) {
        let Some(value) = self.get_seed_value(source) else { return };
        let compute_cost = |constant: Decimal| {
            let constant = constant.normalize();
            3.0 + 2.5 * constant.mantissa().abs().to_string().len() as Cost
                + 0.5 * constant.scale() as Cost
        };
        let mut calls = Vec::new();
        for &target in self.targets.iter().filter(|&&target| target != value) {
            calls.extend(
                target
                    .checked_sub(value)
                    .map(|offset| build_offset_call(offset, compute_cost(offset))),
            );
            if target.is_zero() {
                continue;
            }
            let is_factor = |factor: &Decimal| {
                value.checked_mul(*factor).is_some_and(|product| is_rounded_to(product, target))
            };
            let is_divisor = |divisor: &Decimal| {
                value.checked_div(*divisor).is_some_and(|quotient| is_rounded_to(quotient, target))
            };
            let list_approximations = |ratio: Option<Decimal>| {
                (1..=6)
                    .filter_map(move |digit_count| ratio?.round_sf(digit_count))
                    .filter(|approximation| *approximation != Decimal::ONE)
            };
            let powers = (-9..=9).filter(|&exponent| exponent != 0).map(compute_power_of_ten);
            calls.extend(powers.filter(is_factor).map(|factor| build_call("times", factor, 2.6)));
            // A ratio that only rounds to the target is weaker evidence than an exact one.
            let build_ratio_call = |name, ratio: Decimal, result: Option<Decimal>| {
                let rounding_cost = if result == Some(target) { 0.0 } else { 3.0 };
                build_call(name, ratio, compute_cost(ratio) + rounding_cost)
            };
            let factor = list_approximations(target.checked_div(value)).find(is_factor);
            calls.extend(
                factor.map(|factor| build_ratio_call("times", factor, value.checked_mul(factor))),
            );
            let divisor = list_approximations(value.checked_div(target)).find(is_divisor);
            calls.extend(divisor.map(|divisor| {
                build_ratio_call("divided_by", divisor, value.checked_div(divisor))
            }));
        }
        self.numbers.extend(calls.iter().map(|call| source.apply_call(call)));
    }
}

fn is_rounded_to(value: Decimal, target: Decimal) -> bool {
    value.round_dp_with_strategy(target.scale(), RoundingStrategy::MidpointAwayFromZero) == target
}

fn compute_power_of_ten(exponent: i32) -> Decimal {
    Decimal::new(10_i64.pow(exponent.max(0) as u32), (-exponent).max(0) as u32)
}

fn build_call(name: &str, argument: Decimal, cost: Cost) -> Call {
    Call::new(name, [encode_number(argument.normalize())], cost)
}

fn build_offset_call(offset: Decimal, cost: Cost) -> Call {
    build_call(if offset.is_sign_negative() { "minus" } else { "plus" }, offset.abs(), cost)
}
