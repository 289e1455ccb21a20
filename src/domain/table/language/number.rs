//! Decimal numbers: parsing, rounding and spreadsheet-style formats.

use std::fmt::Write;

use rust_decimal::{Decimal, RoundingStrategy};

/// The length of the number that starts `text`, or 0. A number has an optional minus sign, digits
/// that may be grouped, and an optional fraction after `decimal_mark`, which is `.` or `,`.
pub fn measure_number(previous: Option<char>, text: &str, decimal_mark: u8) -> usize {
    let bytes = text.as_bytes();
    if !matches!(bytes.first(), Some(b'0'..=b'9' | b'-' | b'.')) {
        return 0;
    }
    let count_digits =
        |start: usize| bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    // A hyphen or a dot directly after a word is punctuation.
    let is_detached = !previous
        .is_some_and(|character| character.is_alphanumeric() || matches!(character, '-' | '.'));
    let sign_length = usize::from(is_detached && bytes[0] == b'-');
    let digit_count = count_digits(sign_length);
    let group_mark = if decimal_mark == b'.' { b',' } else { b'.' };
    let mut length = sign_length + digit_count;
    let mut group_end = length;
    // Groups of two digits, as in India, must be followed by a group of three.
    while (1..=3).contains(&digit_count)
        && bytes.get(group_end) == Some(&group_mark)
        && let group_length @ 2..=3 = count_digits(group_end + 1)
    {
        group_end += 1 + group_length;
        length = if group_length == 3 { group_end } else { length };
    }
    if bytes.get(length) == Some(&decimal_mark)
        && (digit_count > 0 || is_detached)
        && let fraction_length @ 1.. = count_digits(length + 1)
    {
        return length + 1 + fraction_length;
    }
    if digit_count > 0 { length } else { 0 }
}

/// Parses the first number in `text`, keeping its trailing zeros.
pub fn parse_number(text: &str, decimal_mark: u8) -> Option<Decimal> {
    let mut previous = None;
    let (start, length) = text.char_indices().find_map(|(offset, character)| {
        let length = measure_number(previous.replace(character), &text[offset..], decimal_mark);
        (length > 0).then_some((offset, length))
    })?;
    let (before, token, after) =
        (&text[..start], &text[start..start + length], &text[start + length..]);
    if after.starts_with(['e', 'E'])
        && let Ok(number) = Decimal::from_scientific(text[start..].trim_end())
    {
        return Some(number);
    }
    let number: Decimal = match decimal_mark {
        b'.' if !token.contains(',') => token.parse().ok()?,
        b'.' => token.replace(',', "").parse().ok()?,
        _ => token.replace('.', "").replace(',', ".").parse().ok()?,
    };
    // The sign of an amount precedes its currency symbol.
    let is_negated = matches!(before.trim().trim_end_matches(['$', '€', '£', '¥', '₹']), "-" | "−");
    Some(if is_negated && !before.ends_with(' ') { -number } else { number })
}

/// Rounds `number` to a multiple of `step`; `None` if `step` is zero or the result overflows.
pub fn round_to_multiple(
    number: Decimal,
    step: Decimal,
    strategy: RoundingStrategy,
) -> Option<Decimal> {
    let multiple = number.checked_div(step)?.round_dp_with_strategy(0, strategy);
    Some(multiple.checked_mul(step)?.normalize())
}

/// The English suffix of the ordinal of `number`.
pub fn get_ordinal_suffix(number: u64) -> &'static str {
    match (number % 10, number % 100) {
        (_, 11..=13) => "th",
        (1, _) => "st",
        (2, _) => "nd",
        (3, _) => "rd",
        _ => "th",
    }
}

/// A format such as `#,##0.00`. `0` is a required digit, `#` an optional one, and `?` a digit or a
/// space.
#[derive(Clone, Debug)]
pub struct NumberFormat {
    min_integer_digits: usize,
    min_integer_width: usize,
    /// The mark between groups, and the size of every group but the last, which has three digits.
    grouping: Option<(char, usize)>,
    decimal_mark: char,
    min_fraction_digits: usize,
    min_fraction_width: usize,
    max_fraction_digits: usize,
}

impl NumberFormat {
    pub fn parse(format: &str) -> Option<NumberFormat> {
        let is_mark = |character: char| !matches!(character, '0' | '#' | '?');
        // A mark is the decimal mark unless an optional digit after it precedes a required one.
        let decimal_mark = (format.rmatch_indices(is_mark).next())
            .filter(|(offset, _)| !format[*offset..].contains("#0"));
        let (integer, fraction) = decimal_mark.map_or((format, ""), |(offset, mark)| {
            (&format[..offset], &format[offset + mark.len()..])
        });
        let group_size = if integer.matches(is_mark).count() > 1 { 2 } else { 3 };
        let count = |text: &str, placeholders: &[char]| text.matches(placeholders).count();
        (integer.ends_with(|character| !is_mark(character))
            && fraction.len() <= Decimal::MAX_SCALE as usize)
            .then(|| NumberFormat {
                min_integer_digits: count(integer, &['0']),
                min_integer_width: count(integer, &['0', '?']),
                grouping: integer
                    .chars()
                    .find(|&character| is_mark(character))
                    .map(|mark| (mark, group_size)),
                decimal_mark: decimal_mark.and_then(|(_, mark)| mark.chars().next()).unwrap_or('.'),
                min_fraction_digits: count(fraction, &['0']),
                min_fraction_width: count(fraction, &['0', '?']),
                max_fraction_digits: fraction.len(),
            })
    }

    /// Formats `number`, rounding halves away from zero.
    pub fn format(&self, number: Decimal) -> String {
        let rounded = number.round_dp_with_strategy(
            self.max_fraction_digits as u32,
            RoundingStrategy::MidpointAwayFromZero,
        );
        let mut digits = String::with_capacity(32);
        let scale = rounded.scale() as usize;
        write!(digits, "{:0scale$}", rounded.mantissa().unsigned_abs()).ok();
        let (integer, fraction) = digits.split_at(digits.len() - scale);
        let (integer, fraction) = (integer.trim_start_matches('0'), fraction.trim_end_matches('0'));
        let is_negative = rounded.is_sign_negative() && !rounded.is_zero();
        let pad = |fill: char, width: usize, length| {
            std::iter::repeat_n(fill, width.saturating_sub(length))
        };

        let integer_length = integer.len().max(self.min_integer_digits);
        let mut text = String::with_capacity(32);
        text.extend(pad(' ', self.min_integer_width, integer_length + usize::from(is_negative)));
        text.extend(is_negative.then_some('-'));
        let integer_digits = pad('0', integer_length, integer.len()).chain(integer.chars());
        for (digit, later_count) in integer_digits.zip((0..integer_length).rev()) {
            text.push(digit);
            let ends_group =
                |&(_, size): &(char, usize)| later_count >= 3 && (later_count - 3) % size == 0;
            text.extend(self.grouping.filter(ends_group).map(|(mark, _)| mark));
        }
        if !fraction.is_empty() || self.min_fraction_width > 0 {
            text.push(self.decimal_mark);
            text.push_str(fraction);
            text.extend(pad('0', self.min_fraction_digits, fraction.len()));
            text.extend(pad(
                ' ',
                self.min_fraction_width,
                fraction.len().max(self.min_fraction_digits),
            ));
        }
        text
    }
}
