//! Finds the first date and time of day in a text, in any common English or numeric form.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, ISOWeekDate, Time, Weekday};
use smallvec::SmallVec;

use super::moment::Moment;

const MONTH_NAMES: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAY_NAMES: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// The first two-digit year that is read as 19xx instead of 20xx.
const CENTURY_PIVOT: i64 = 50;

/// The order of the fields of a numeric date: a permutation of `YMD`.
pub type FieldOrder = [u8; 3];

/// The supported orders, in order of precedence.
pub const FIELD_ORDERS: [FieldOrder; 4] = [*b"MDY", *b"DMY", *b"YMD", *b"YDM"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum TokenKind {
    /// The value and the number of digits.
    Numeral(i64, usize),
    Month(i8),
    Weekday(i8),
    /// AM or PM, as the hours that it adds.
    Meridiem(i64),
    /// `W`, `wk` or `week`.
    WeekMarker,
    OtherWord,
}

#[derive(Clone, Copy, Debug)]
struct Token<'a> {
    kind: TokenKind,
    /// The text between the previous token and this one.
    separator: &'a str,
}

type Tokens<'a> = SmallVec<Token<'a>, 16>;

/// Three numbers that form a date under some [`FieldOrder`].
#[derive(Clone, Copy, Debug)]
pub struct NumericDate {
    /// The character between the fields; `None` for a run of digits such as `20240131`.
    pub separator: Option<char>,
    /// The value and digit count of each field. A run of digits is all in the first.
    fields: [(i64, usize); 3],
}

impl NumericDate {
    /// The first numeric date in `text`.
    pub fn find(text: &str) -> Option<NumericDate> {
        let mut tokens = split_tokens(text);
        extract_time(&mut tokens);
        find_numeric_date(&tokens)
    }

    /// The date under `order`, if that is valid.
    pub fn resolve(&self, order: FieldOrder) -> Option<Date> {
        let mut fields = self.fields;
        if self.separator.is_none() {
            let (mut digits, digit_count) = fields[0];
            for (field, name) in fields.iter_mut().zip(order).rev() {
                let width = if name == b'Y' { digit_count - 4 } else { 2 };
                *field = (digits % 10_i64.pow(width as u32), width);
                digits /= 10_i64.pow(width as u32);
            }
        }
        let get_field = |name| Some(fields[order.iter().position(|&field| field == name)?]);
        let (year, (month, ..=2), (day, ..=2)) =
            (get_field(b'Y')?, get_field(b'M')?, get_field(b'D')?)
        else {
            return None;
        };
        Date::new(expand_year(year.0, year.1)?, month as i8, day as i8).ok()
    }
}

/// How a text that is one number is read.
#[derive(Clone, Copy, Debug)]
enum NumeralMeaning {
    Month,
    ClockTime,
    UnixTime,
    SpreadsheetSerial,
}

/// A parser, configured by layouts that resolve ambiguous numbers.
#[derive(Clone, Debug, Default)]
pub struct DateParser {
    layouts: Vec<(Option<char>, FieldOrder)>,
    numeral_meaning: Option<NumeralMeaning>,
}

impl DateParser {
    /// Parses `layouts`, such as `"D/M/Y, M.D.Y"`.
    pub fn new(layouts: &str) -> Option<DateParser> {
        let mut parser = DateParser::default();
        for layout in layouts.split(',').map(str::trim).filter(|layout| !layout.is_empty()) {
            match layout.as_bytes() {
                b"M" => parser.numeral_meaning = Some(NumeralMeaning::Month),
                b"hhmm" => parser.numeral_meaning = Some(NumeralMeaning::ClockTime),
                b"unix" => parser.numeral_meaning = Some(NumeralMeaning::UnixTime),
                b"serial" => parser.numeral_meaning = Some(NumeralMeaning::SpreadsheetSerial),
                &[a, b, c] => parser.layouts.push((None, [a, b, c])),
                &[a, separator, b, _, c] => {
                    parser.layouts.push((Some(separator.into()), [a, b, c]))
                }
                _ => return None,
            }
        }
        parser.layouts.iter().all(|(_, order)| FIELD_ORDERS.contains(order)).then_some(parser)
    }

    pub fn parse(&self, text: &str) -> Option<Moment> {
        let mut tokens = split_tokens(text);
        if let (Some(meaning), [Token { kind: TokenKind::Numeral(value, digit_count), .. }]) =
            (self.numeral_meaning, &tokens[..])
        {
            return parse_numeral(*value, *digit_count, meaning);
        }
        let time = extract_time(&mut tokens);
        let named_date = find_named_date(&tokens);
        let date = match named_date {
            Some(Moment { year: Some(_), day: Some(_), .. }) => named_date,
            _ => match find_numeric_date(&tokens) {
                Some(date) => self.resolve_date(&date).map(Moment::from_date),
                None => named_date
                    .or_else(|| find_week_date(&tokens).map(Moment::from_date))
                    .or_else(|| self.parse_partial_date(&tokens)),
            },
        };
        let moment = Moment { time, ..date.or(time.map(|_| Moment::default()))? };
        moment.to_datetime().map(|_| moment)
    }

    /// Tries the layouts with the separator of `date`, then the others, then every order.
    fn resolve_date(&self, date: &NumericDate) -> Option<Date> {
        let matching = self.layouts.iter().filter(|layout| layout.0 == date.separator);
        let orders = matching.chain(&self.layouts).map(|layout| layout.1).chain(FIELD_ORDERS);
        orders.into_iter().find_map(|order| date.resolve(order))
    }

    /// Parses exactly two numbers: a year with a month or a day of the year, or a month and a day.
    fn parse_partial_date(&self, tokens: &[Token<'_>]) -> Option<Moment> {
        use TokenKind::Numeral;
        let [first, second] = tokens else { return None };
        let (year, month, day) = match (first.kind, second.separator, second.kind) {
            (Numeral(year, 4), "-" | "/", Numeral(month @ 1..=12, ..=2))
            | (Numeral(month, ..=2), "-" | "/", Numeral(year, 4)) => {
                (Some(year as i16), month, None)
            }
            (Numeral(year, 4), "-" | " ", Numeral(day, ..=3)) => {
                let date = Date::new(year as i16, 1, 1).ok()?.with().day_of_year(day as i16);
                return date.build().ok().map(Moment::from_date);
            }
            (Numeral(first, ..=2), "/", Numeral(second, ..=2)) => match self.layouts.first() {
                Some((_, [b'D', ..])) => (None, second, Some(first as i8)),
                _ => (None, first, Some(second as i8)),
            },
            _ => return None,
        };
        Some(Moment { year, month: Some(month as i8), day, time: None })
    }
}

/// Splits `text` into numerals and words, without ordinal suffixes and "of".
fn split_tokens(text: &str) -> Tokens<'_> {
    let (bytes, mut tokens) = (text.as_bytes(), Tokens::new());
    let is_word_byte = |byte: &u8| byte.is_ascii_alphabetic() || !byte.is_ascii();
    let (mut offset, mut previous_end) = (0, 0);
    while let Some(first_byte) = bytes.get(offset) {
        let start = offset;
        let kind =
            if first_byte.is_ascii_digit() {
                offset += bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
                let value = text[start..offset].parse();
                Some(value.map_or(TokenKind::OtherWord, |value| {
                    TokenKind::Numeral(value, offset - start)
                }))
            } else if is_word_byte(first_byte) {
                offset += bytes[start..].iter().take_while(|byte| is_word_byte(byte)).count();
                classify_word(&bytes[start..offset])
            } else {
                offset += 1;
                continue;
            };
        tokens.extend(kind.map(|kind| Token { kind, separator: &text[previous_end..start] }));
        previous_end = offset;
    }
    tokens
}

/// Returns `None` for a word that is skipped.
fn classify_word(word: &[u8]) -> Option<TokenKind> {
    let word: SmallVec<u8, 16> = word.iter().map(u8::to_ascii_lowercase).collect();
    let find_name = |names: &[&str]| {
        let index = names.iter().position(|name| name.as_bytes().starts_with(&word));
        index.filter(|_| word.len() >= 3).map(|index| index as i8 + 1)
    };
    Some(match &word[..] {
        b"st" | b"nd" | b"rd" | b"th" | b"of" => return None,
        b"am" | b"a" => TokenKind::Meridiem(0),
        b"pm" | b"p" => TokenKind::Meridiem(12),
        b"w" | b"wk" | b"week" => TokenKind::WeekMarker,
        _ => (find_name(&MONTH_NAMES).map(TokenKind::Month))
            .or_else(|| find_name(&WEEKDAY_NAMES).map(TokenKind::Weekday))
            .unwrap_or(TokenKind::OtherWord),
    })
}

/// Removes the first time of day from `tokens` and returns it.
fn extract_time(tokens: &mut Tokens<'_>) -> Option<Time> {
    let (start, (time, length)) =
        (0..tokens.len()).find_map(|start| Some((start, parse_time(&tokens[start..])?)))?;
    tokens.drain(start..start + length);
    Some(time)
}

/// Parses the time at the start of `tokens`, and counts its tokens.
fn parse_time(tokens: &[Token<'_>]) -> Option<(Time, usize)> {
    let TokenKind::Numeral(mut hour, ..=2) = tokens.first()?.kind else { return None };
    let (mut fields, mut length) = ([0; 3], 1);
    for (field, separator) in fields.iter_mut().zip([":", ":", "."]) {
        *field = match tokens
            .get(length)
            .filter(|token| token.separator == separator)
            .map(|token| token.kind)
        {
            Some(TokenKind::Numeral(value, digit_count @ ..=9)) if separator == "." => {
                value * 10_i64.pow(9 - digit_count as u32)
            }
            Some(TokenKind::Numeral(value, ..=2)) => value,
            _ => break,
        };
        length += 1;
    }
    match tokens.get(length) {
        Some(&Token { kind: TokenKind::Meridiem(offset), separator: "" | " " }) => {
            hour = if hour > 12 { hour } else { hour % 12 + offset };
            length += 1;
        }
        _ if length == 1 => return None,
        _ => {}
    }
    let [minute, second, nanosecond] = fields;
    Some((Time::new(hour as i8, minute as i8, second as i8, nanosecond as i32).ok()?, length))
}

fn expand_year(value: i64, digit_count: usize) -> Option<i16> {
    match digit_count {
        2 => Some(value as i16 + if value < CENTURY_PIVOT { 2000 } else { 1900 }),
        4 => Some(value as i16),
        _ => None,
    }
}

/// Finds the most complete date around the name of a month.
fn find_named_date(tokens: &[Token<'_>]) -> Option<Moment> {
    use TokenKind::{Month, Numeral};
    let parse_around = |index: usize| {
        let Month(month) = tokens[index].kind else { return None };
        let get_kind = |offset| Some(tokens.get(index.checked_add_signed(offset)?)?.kind);
        let (year, day) = match (get_kind(-1), get_kind(1), get_kind(2)) {
            (_, Some(Numeral(day, ..=2)), Some(Numeral(year, 4)))
            | (Some(Numeral(day, ..=2)), Some(Numeral(year, 4)), _)
            | (Some(Numeral(year, 4)), Some(Numeral(day, ..=2)), _) => {
                (Some(year as i16), Some(day))
            }
            (Some(Numeral(day, ..=2)), Some(Numeral(year, 2)), _)
            | (_, Some(Numeral(day, ..=2)), Some(Numeral(year, 2))) => {
                (expand_year(year, 2), Some(day))
            }
            (_, Some(Numeral(year, 4)), _) | (Some(Numeral(year, 4)), ..) => {
                (Some(year as i16), None)
            }
            (_, Some(Numeral(day, ..=2)), _) | (Some(Numeral(day, ..=2)), ..) => (None, Some(day)),
            _ => (None, None),
        };
        Some(Moment { year, month: Some(month), day: day.map(|day| day as i8), time: None })
    };
    let dates = (0..tokens.len()).filter_map(parse_around);
    dates.min_by_key(|date| (date.day.is_none(), date.year.is_none()))
}

fn find_numeric_date(tokens: &[Token<'_>]) -> Option<NumericDate> {
    use TokenKind::Numeral;
    let separated = tokens.array_windows().filter_map(|[first, second, third]| {
        let (Numeral(a, a_length), Numeral(b, b_length), Numeral(c, c_length)) =
            (first.kind, second.kind, third.kind)
        else {
            return None;
        };
        let separator =
            second.separator.chars().next().filter(|&character| "/-. _".contains(character));
        let fields = [(a, a_length), (b, b_length), (c, c_length)];
        (separator.is_some() && second.separator == third.separator)
            .then_some(NumericDate { separator, fields })
    });
    let compact = tokens.iter().filter_map(|token| match token.kind {
        Numeral(value, length) if length == 8 || length == 6 && tokens.len() == 1 => {
            Some(NumericDate { separator: None, fields: [(value, length); 3] })
        }
        _ => None,
    });
    separated
        .chain(compact)
        .find(|date| FIELD_ORDERS.iter().any(|&order| date.resolve(order).is_some()))
}

/// Finds an ISO week date, whose weekday is a name or follows the week as a number.
fn find_week_date(tokens: &[Token<'_>]) -> Option<Date> {
    use TokenKind::Numeral;
    let kinds = || tokens.iter().map(|token| token.kind);
    let mut after_marker = kinds().skip_while(|&kind| kind != TokenKind::WeekMarker).skip(1);
    let Numeral(week, ..=2) = after_marker.next()? else { return None };
    let year =
        kinds().find_map(|kind| if let Numeral(year, 4) = kind { Some(year) } else { None })?;
    let weekday = match after_marker.next() {
        Some(Numeral(weekday, 1)) => weekday as i8,
        _ => kinds()
            .find_map(|kind| if let TokenKind::Weekday(day) = kind { Some(day) } else { None })?,
    };
    let weekday = Weekday::from_monday_one_offset(weekday).ok()?;
    Some(ISOWeekDate::new(year as i16, week as i8, weekday).ok()?.date())
}

fn parse_numeral(value: i64, digit_count: usize, meaning: NumeralMeaning) -> Option<Moment> {
    const SECONDS_PER_DAY: i64 = 86_400;
    let add_to_epoch = |year, month, day, duration| {
        let epoch = DateTime::from_parts(Date::new(year, month, day).ok()?, Time::default());
        let datetime = epoch.checked_add::<SignedDuration>(duration).ok()?;
        Some(Moment { time: Some(datetime.time()), ..Moment::from_date(datetime.date()) })
    };
    match (meaning, digit_count) {
        (NumeralMeaning::Month, _) if (1..=12).contains(&value) => {
            Some(Moment { month: Some(value as i8), ..Moment::default() })
        }
        (NumeralMeaning::ClockTime, ..=6) => {
            let value = if digit_count <= 4 { value * 100 } else { value };
            let [hour, minute, second] = [10_000, 100, 1].map(|unit| (value / unit % 100) as i8);
            Some(Moment {
                time: Some(Time::new(hour, minute, second, 0).ok()?),
                ..Moment::default()
            })
        }
        (NumeralMeaning::UnixTime, 9..=10) => {
            add_to_epoch(1970, 1, 1, SignedDuration::from_secs(value))
        }
        (NumeralMeaning::UnixTime, 12..=13) => {
            add_to_epoch(1970, 1, 1, SignedDuration::from_millis(value))
        }
        (NumeralMeaning::SpreadsheetSerial, 5) => {
            add_to_epoch(1899, 12, 30, SignedDuration::from_secs(value * SECONDS_PER_DAY))
        }
        _ => None,
    }
}
