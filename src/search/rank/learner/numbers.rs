//! Numbers in the output that are an input's number rounded, offset and formatted.

use std::ops::Range;

use itertools::{Itertools, iproduct};

use crate::guide::instantiate;
use crate::problem::Term;
use crate::search::rank::cost::{Cost, compute_number_cost};
use crate::theory::{Char, Text, text};

/// Magnitudes are counted in units of `10^-SCALE_DIGITS`.
const SCALE_DIGITS: u32 = 9;
const ONE: i64 = 10_i64.pow(SCALE_DIGITS);
/// A longer run of digits is an identifier, not a number.
const MAX_INTEGER_DIGITS: usize = 9;
/// The number of fields taken from each end of an input.
const MAX_FIELDS: usize = 6;
/// The cost of parsing and printing a number.
const NUMBER_COST: Cost = 5;
/// The leading digits of the units that numbers are rounded to, with their costs: fractions of a
/// decimal unit, then of an hour or a day.
const UNIT_MANTISSAS: [(i64, Cost); 7] = [(1, 0), (5, 1), (2, 2), (25, 2), (15, 3), (3, 4), (6, 4)];

/// A decimal numeral.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Numeral {
    /// The number of characters, with the sign.
    pub len: usize,
    magnitude: i64,
    is_negative: bool,
    integer_digits: usize,
    fraction_digits: usize,
    /// Whether a fraction follows that was not parsed.
    is_cut: bool,
}

impl Numeral {
    /// Parses the unsigned numeral that `chars` start with.
    fn parse(chars: &[Char], allows_fraction: bool) -> Option<Numeral> {
        let count_digits =
            |chars: &[Char]| chars.iter().take_while(|&&code| text::is_digit(code)).count();
        let integer_digits =
            Some(count_digits(chars)).filter(|count| (1..=MAX_INTEGER_DIGITS).contains(count))?;
        let fraction =
            chars[integer_digits..].strip_prefix(&[Char::from('.')]).filter(|_| allows_fraction);
        let fraction = fraction.map_or(&[][..], |rest| &rest[..count_digits(rest)]);
        let scaled_fraction = fraction
            .iter()
            .copied()
            .chain(std::iter::repeat(Char::from('0')))
            .take(SCALE_DIGITS as usize);
        let digits = chars[..integer_digits].iter().copied().chain(scaled_fraction);
        Some(Numeral {
            len: integer_digits + fraction.len() + usize::from(!fraction.is_empty()),
            magnitude: digits.fold(0, |sum, code| 10 * sum + i64::from(code - Char::from('0'))),
            is_negative: false,
            integer_digits,
            fraction_digits: fraction.len(),
            is_cut: !allows_fraction && Numeral::parse(chars, true)?.fraction_digits > 0,
        })
    }

    fn has_leading_zero(&self) -> bool {
        self.integer_digits > 1 && self.magnitude / ONE < 10_i64.pow(self.integer_digits as u32 - 1)
    }

    fn has_trailing_zero(&self) -> bool {
        let last_unit = ONE / 10_i64.pow(SCALE_DIGITS.min(self.fraction_digits as u32));
        self.fraction_digits > 0 && self.magnitude / last_unit % 10 == 0
    }
}

/// The numeral at the same position in each example's input.
pub(super) struct NumericField {
    pub ranges: Vec<Range<usize>>,
    numerals: Vec<Numeral>,
    is_whole_input: bool,
}

/// Extracts the first, second, ... numeral of each of `texts`, and likewise from the end.
pub(super) fn extract_fields(texts: &[Text]) -> Vec<NumericField> {
    let mut fields = Vec::new();
    for allows_fraction in [true, false] {
        let tokens = texts.iter().map(|text| find_numerals(text, allows_fraction)).collect_vec();
        let count = tokens.iter().map(Vec::len).min().unwrap_or(0).min(MAX_FIELDS);
        for (is_from_end, index) in iproduct!([false, true], 0..count) {
            let column = tokens
                .iter()
                .map(|row| row[if is_from_end { row.len() - 1 - index } else { index }].clone());
            let (ranges, numerals): (Vec<_>, Vec<_>) = column.unzip();
            let is_whole_input =
                ranges.iter().zip(texts).all(|(range, text)| range.len() == text.len());
            if fields.iter().all(|field: &NumericField| field.ranges != ranges) {
                fields.push(NumericField { ranges, numerals, is_whole_input });
            }
        }
    }
    fields
}

/// Finds the numerals of `chars`. Only the first character can be a sign.
fn find_numerals(chars: &[Char], allows_fraction: bool) -> Vec<(Range<usize>, Numeral)> {
    let (mut numerals, mut start) = (Vec::new(), 0);
    while start < chars.len() {
        let Some(numeral) = Numeral::parse(&chars[start..], allows_fraction) else {
            start += chars[start..].iter().take_while(|&&code| text::is_digit(code)).count().max(1);
            continue;
        };
        let is_negative = start == 1 && chars[0] == Char::from('-');
        numerals.push((
            start - usize::from(is_negative)..start + numeral.len,
            Numeral { is_negative, ..numeral },
        ));
        start += numeral.len;
    }
    numerals
}

/// Parses the numeral that each of `suffixes` starts with, with and without its fraction.
pub(super) fn parse_leading_numbers(suffixes: &[&[Char]]) -> Vec<Vec<Numeral>> {
    let parse_all = |allows_fraction| {
        suffixes.iter().map(|suffix| Numeral::parse(suffix, allows_fraction)).collect()
    };
    [true, false].into_iter().filter_map(parse_all).dedup().collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Rounding {
    Nearest,
    TowardZero,
    AwayFromZero,
    Up,
    Down,
}

impl Rounding {
    /// The rounding of the magnitude of a number with the given sign.
    fn resolve_sign(self, is_negative: bool) -> Rounding {
        match (self, is_negative) {
            (Rounding::Up, false) | (Rounding::Down, true) => Rounding::AwayFromZero,
            (Rounding::Up | Rounding::Down, _) => Rounding::TowardZero,
            (symmetric, _) => symmetric,
        }
    }

    fn round_magnitude(self, numeral: &Numeral, unit: i64) -> i64 {
        let bias = match self.resolve_sign(numeral.is_negative) {
            Rounding::Nearest => unit / 2,
            Rounding::AwayFromZero => unit - 1,
            _ => 0,
        };
        (numeral.magnitude + bias) / unit * unit
    }
}

/// How to compute a numeral from a field's magnitude.
#[derive(Clone, Copy)]
pub(super) struct NumberFormat {
    unit: i64,
    rounding: Rounding,
    /// An integer added after rounding.
    offset: i64,
    /// The number of integer digits, if they are padded with zeros.
    width: Option<u32>,
    /// The number of fraction digits; `None` omits trailing zeros.
    decimals: Option<u32>,
    has_sign: bool,
    has_fraction: bool,
}

/// Infers the cheapest format that computes `expected` from `field`. The rounding of the
/// `previous` number in the output is free, since the two ends of a bin share it.
pub(super) fn infer_format(
    field: &NumericField,
    expected: &[Numeral],
    previous: Option<NumberFormat>,
) -> Option<(NumberFormat, Cost)> {
    let inputs = &field.numerals;
    let distinct_count = inputs.iter().map(|input| input.magnitude).unique().count();
    (distinct_count > 1 || inputs.len() == 1).then_some(())?;
    let decimals =
        expected.iter().map(|output| output.fraction_digits as u32).all_equal_value().ok();
    (decimals.is_some() || !expected.iter().any(Numeral::has_trailing_zero)).then_some(())?;
    let common_width = expected.iter().map(|output| output.integer_digits).all_equal_value().ok();
    // A fixed-width field inside a longer input keeps its width.
    let keeps_width = !field.is_whole_input
        && inputs.iter().all(|input| Some(input.integer_digits) == common_width);
    let is_padded = expected.iter().any(Numeral::has_leading_zero)
        || keeps_width && inputs.len() > 2 && common_width == Some(2);
    let width = if is_padded { Some(common_width? as u32) } else { None };
    let has_sign = inputs.iter().any(|input| input.is_negative);
    let has_fraction = inputs.iter().any(|input| input.fraction_digits > 0);

    (!has_fraction || !expected.iter().any(|output| output.is_cut)).then_some(())?;

    let roundings = [
        Rounding::Nearest,
        Rounding::TowardZero,
        Rounding::AwayFromZero,
        Rounding::Up,
        Rounding::Down,
    ];
    let exponents = if has_fraction { 1 } else { SCALE_DIGITS }..=SCALE_DIGITS + 7;
    let units = iproduct!(exponents.rev(), UNIT_MANTISSAS)
        .map(|(exponent, (mantissa, cost))| (mantissa * 10_i64.pow(exponent), cost));
    let is_plausible = |&(unit, _): &(i64, Cost)| {
        (unit % ONE == 0
            || ONE % unit == 0 && decimals.is_none_or(|count| count >= count_decimals(unit)))
            && expected.iter().all(|output| (output.magnitude - expected[0].magnitude) % unit == 0)
            && inputs.iter().any(|input| input.magnitude >= unit / 2)
    };
    let formats = iproduct!(units.filter(is_plausible), roundings.into_iter().enumerate());
    let fitting = formats.filter_map(|((unit, unit_cost), (rounding_index, rounding))| {
        let differences = inputs
            .iter()
            .zip(expected)
            .map(|(input, output)| output.magnitude - rounding.round_magnitude(input, unit));
        let offset = { differences }.all_equal_value().ok()?;
        let offset_cost = match offset.abs() {
            0 => 0,
            _ if offset % ONE != 0 || unit < ONE || distinct_count < 3 => return None,
            magnitude if [ONE, unit, unit - ONE].contains(&magnitude) => 3,
            magnitude => 3 + compute_number_cost(magnitude / ONE),
        };
        (unit_cost == 0 || distinct_count > 1).then_some(())?;
        let rounding_cost =
            if unit == ONE && !has_fraction { 0 } else { 2 + rounding_index.min(2) as Cost };
        // Padding alone is a separate piece, which also holds for numbers that exceed the width.
        (width.is_none() || rounding_cost + offset_cost > 0).then_some(())?;
        // If nothing was rounded, the only evidence for a unit is the number of decimals.
        let is_exact = inputs.iter().all(|input| input.magnitude % unit == 0);
        (!is_exact || unit == ONE / 10_i64.pow(decimals?.min(SCALE_DIGITS))).then_some(())?;
        let format = NumberFormat {
            unit,
            rounding,
            offset: offset / ONE,
            width,
            decimals,
            has_sign,
            has_fraction,
        };
        let is_repeated =
            previous.is_some_and(|previous| (previous.unit, previous.rounding) == (unit, rounding));
        let cost =
            if is_repeated { offset_cost / 2 } else { unit_cost + offset_cost + rounding_cost };
        Some((format, NUMBER_COST + cost))
    });
    fitting.min_by_key(|(_, cost)| *cost)
}

/// Returns the number of fraction digits of `unit`.
fn count_decimals(unit: i64) -> u32 {
    (0..SCALE_DIGITS).take_while(|&digits| unit % (ONE / 10_i64.pow(digits)) != 0).count() as u32
}

impl NumberFormat {
    /// Builds the term that formats the magnitude of the numeral `field`.
    pub fn build_term(&self, field: &Term) -> Term {
        let point = instantiate("(str.indexof (str.++ a \".\") \".\" 0)", &[field]);
        let mut digits = instantiate(
            if self.has_fraction { "(str.substr a 0 b)" } else { "a" },
            &[field, &point],
        );
        if self.has_sign {
            digits = instantiate("(str.replace a \"-\" \"\")", &[&digits]);
        }
        let integer = instantiate("(str.to_int a)", &[&digits]);
        let unit_decimals = count_decimals(self.unit);
        let (integer, fraction) = if unit_decimals == 0 {
            let unit = self.unit / ONE;
            let rounded =
                round_down(&add_terms(&integer, &self.build_bias(field, &point, 0)), unit);
            (add_terms(&rounded, &Term::literal(self.offset)), None)
        } else {
            // The fraction is computed after a leading 1, which keeps its zeros and takes the carry.
            let power = 10_i64.pow(unit_decimals);
            let unit = self.unit / (ONE / power);
            let has_guard_digit = self.rounding == Rounding::Nearest && unit % 2 == 1;
            let count = unit_decimals + u32::from(has_guard_digit);
            let template = "(str.to_int (str.++ \"1\" (str.substr (str.++ a b) (+ c 1) d)))";
            let scaled = instantiate(
                template,
                &[field, &build_zeros(count + 1), &point, &Term::literal(i64::from(count))],
            );
            let biased = add_terms(&scaled, &self.build_bias(field, &point, count));
            let rounded = if unit == 1 {
                biased.clone()
            } else {
                round_down(&biased, unit * if has_guard_digit { 10 } else { 1 })
            };
            let fraction = instantiate(
                "(str.substr (str.from_int a) 1 b)",
                &[&rounded, &Term::literal(i64::from(unit_decimals))],
            );
            let carried = "(+ a (- (str.to_int (str.at (str.from_int b) 0)) 1))";
            (
                instantiate(if biased == scaled { "a" } else { carried }, &[&integer, &biased]),
                Some(fraction),
            )
        };
        let numeral = match self.width {
            Some(width) => {
                let arguments =
                    [&integer, &Term::literal(10_i64.pow(width)), &Term::literal(i64::from(width))];
                instantiate("(str.substr (str.from_int (+ a b)) 1 c)", &arguments)
            }
            None => instantiate("(str.from_int a)", &[&integer]),
        };
        match (fraction, self.decimals) {
            (None, None | Some(0)) => numeral,
            (None, Some(count)) => instantiate(
                "(str.++ a b)",
                &[&numeral, &Term::literal(format!(".{:01$}", 0, count as usize).as_str())],
            ),
            (Some(fraction), Some(count)) => {
                let template = if count == unit_decimals {
                    "(str.++ a \".\" b)"
                } else {
                    "(str.++ a \".\" b c)"
                };
                instantiate(template, &[&numeral, &fraction, &build_zeros(count - unit_decimals)])
            }
            (Some(fraction), None) => {
                let marked = instantiate("(str.++ \".\" a \"..\")", &[&fraction]);
                let trimmed = (0..unit_decimals).fold(marked, |text, _| {
                    instantiate("(str.replace a \"0..\" \"..\")", &[&text])
                });
                instantiate(
                    "(str.++ a (str.replace (str.replace b \"...\" \"\") \"..\" \"\"))",
                    &[&numeral, &trimmed],
                )
            }
        }
    }

    /// Builds what is added before rounding down, to a magnitude cut after `count` fraction digits.
    fn build_bias(&self, field: &Term, point: &Term, count: u32) -> Term {
        let unit = self.unit / (ONE / 10_i64.pow(count));
        let next_index = instantiate("(+ a b)", &[point, &Term::literal(i64::from(count) + 1)]);
        let build_for_sign = |is_negative: bool| {
            let (bias, increment) = match self.rounding.resolve_sign(is_negative) {
                Rounding::Nearest if unit % 2 == 0 => (unit / 2, None),
                Rounding::Nearest => (unit / 2, Some("(ite (< (str.to_int (str.at a b)) 5) 0 1)")),
                Rounding::AwayFromZero => {
                    (unit - 1, Some("(ite (< (str.to_int (str.substr a b (str.len a))) 1) 0 1)"))
                }
                _ => (0, None),
            };
            let increment = increment
                .filter(|_| self.has_fraction)
                .map(|template| instantiate(template, &[field, &next_index]));
            increment.map_or(Term::literal(bias), |increment| {
                add_terms(&increment, &Term::literal(bias))
            })
        };
        match [true, false].map(build_for_sign) {
            [negative, positive] if negative == positive || !self.has_sign => positive,
            [negative, positive] => {
                instantiate("(ite (str.prefixof \"-\" a) b c)", &[field, &negative, &positive])
            }
        }
    }
}

fn add_terms(left: &Term, right: &Term) -> Term {
    instantiate(if *right == Term::literal(0) { "a" } else { "(+ a b)" }, &[left, right])
}

fn round_down(number: &Term, unit: i64) -> Term {
    instantiate(if unit == 1 { "a" } else { "(* b (div a b))" }, &[number, &Term::literal(unit)])
}

fn build_zeros(count: u32) -> Term {
    Term::literal("0".repeat(count as usize).as_str())
}
