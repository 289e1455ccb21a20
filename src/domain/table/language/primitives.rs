//! The primitives. Each takes a receiver and arguments, and is compiled once for its arguments.

use std::ops::Range;

use jiff::civil::Date;
use rust_decimal::prelude::ToPrimitive;
use rust_decimal::{Decimal, RoundingStrategy};

use super::cell::{Cell, MOMENT, NUMBER, PATTERN};
use super::cell::{decode_number, decode_pattern, decode_text, encode_number, encode_pattern};
use super::date_parser::DateParser;
use super::moment::{Moment, MomentFormat, Period, TimeRounding};
use super::number::{self, NumberFormat};
use super::pattern::{Pattern, Selection};
use super::text::{self, Slice};
use crate::theory::{Primitive, Signature, Sort, Value};

/// The maximum width to which a text is padded.
const MAX_PADDED_WIDTH: usize = 1 << 12;

/// The domain's signature.
pub static SIGNATURE: Signature = Signature {
    sorts: &[NUMBER, MOMENT, PATTERN],
    primitive_groups: &[&PRIMITIVES],
    parse_constant: |name| match Pattern::find_class(name) {
        Some(class) => Some((encode_pattern(&class), PATTERN)),
        None if name.contains('.') => Some((encode_number(name.parse().ok()?), NUMBER)),
        None => None,
    },
};

/// A primitive with its arguments bound: a function of the receiver, or `None` where it fails.
pub type Method = Box<dyn for<'a> Fn(&Cell<'a>) -> Option<Cell<'a>>>;

/// Binds the `arguments` of `primitive`; `None` if one is invalid, such as a malformed format.
pub fn compile_method(primitive: &Primitive, arguments: &[Value]) -> Option<Method> {
    COMPILERS[PRIMITIVES.iter().position(|candidate| candidate == primitive)?](arguments)
}

fn apply_primitive(
    compile: fn(&[Value]) -> Option<Method>,
    receiver_sort: Sort,
    operands: &[Value],
) -> Option<Value> {
    let (receiver, arguments) = operands.split_first()?;
    Some(compile(arguments)?(&Cell::from_value(receiver, receiver_sort)?)?.to_value())
}

macro_rules! define_primitives {
    ($($receiver:ident . $name:literal ($($argument:ident: $sort:ident),*) -> $result:ident = $body:expr;)*) => {
        const COUNT: usize = [$($name),*].len();
        static COMPILERS: [fn(&[Value]) -> Option<Method>; COUNT] =
            [$(define_primitives!(@compiler ($($argument: $sort),*) $body)),*];
        static PRIMITIVES: [Primitive; COUNT] = [$(Primitive {
            name: $name,
            operands: &[$receiver, $($sort),*],
            result: $result,
            apply: |operands| {
                let compile = define_primitives!(@compiler ($($argument: $sort),*) $body);
                apply_primitive(compile, $receiver, operands)
            },
        }),*];
    };
    (@compiler ($($argument:ident: $sort:ident),*) $body:expr) => {
        |arguments: &[Value]| {
            let [$($argument),*] = arguments else { return None };
            $(let $argument = define_primitives!(@decode $sort $argument)?;)*
            Some($body)
        }
    };
    (@decode TEXT $value:ident) => { decode_text($value) };
    (@decode INT $value:ident) => { $value.as_small_int() };
    (@decode NUMBER $value:ident) => { decode_number($value) };
    (@decode MOMENT $value:ident) => { Cell::from_value($value, MOMENT)?.as_moment() };
    (@decode PATTERN $value:ident) => { decode_pattern($value) };
}

const TEXT: Sort = Sort::String;
const INT: Sort = Sort::Int;
const BOOL: Sort = Sort::Bool;

define_primitives! {
    TEXT."match"(pattern: PATTERN, index: INT) -> TEXT = select(Selection::Match, pattern, index);
    TEXT."split"(pattern: PATTERN, index: INT) -> TEXT = select(Selection::Split, pattern, index);
    TEXT."after"(pattern: PATTERN, index: INT) -> TEXT = select(Selection::After, pattern, index);
    TEXT."before"(pattern: PATTERN, index: INT) -> TEXT = select(Selection::Before, pattern, index);
    TEXT."from"(pattern: PATTERN, index: INT) -> TEXT = select(Selection::From, pattern, index);
    TEXT."through"(pattern: PATTERN, index: INT) -> TEXT = select(Selection::Through, pattern, index);
    TEXT."left"(count: INT) -> TEXT = slice(Slice::Left, count)?;
    TEXT."right"(count: INT) -> TEXT = slice(Slice::Right, count)?;
    TEXT."drop_left"(count: INT) -> TEXT = slice(Slice::DropLeft, count)?;
    TEXT."drop_right"(count: INT) -> TEXT = slice(Slice::DropRight, count)?;
    TEXT."trim"() -> TEXT = map_range(|text| Some(text::find_trimmed_range(text)));

    TEXT."upper"() -> TEXT = map_text(str::to_uppercase);
    TEXT."lower"() -> TEXT = map_text(str::to_lowercase);
    TEXT."proper"() -> TEXT = map_text(|text| text::capitalize_words(text, usize::MAX));
    TEXT."capitalize"() -> TEXT = map_text(|text| text::capitalize_words(text, 1));
    TEXT."remove_accents"() -> TEXT = map_text(text::remove_accents);
    TEXT."replace"(pattern: PATTERN, replacement: TEXT) -> TEXT =
        map_text(move |text| text::replace_matches(text, &pattern, &replacement));
    TEXT."join"(pattern: PATTERN, separator: TEXT) -> TEXT =
        map_text(move |text| text::join_matches(text, &pattern, &separator));
    TEXT."pad_left"(width: INT, fill: TEXT) -> TEXT = {
        let width = check_width(width)?;
        map_text(move |text| text::build_padding(text, width, &fill) + text)
    };
    TEXT."pad_right"(width: INT, fill: TEXT) -> TEXT = {
        let width = check_width(width)?;
        map_text(move |text| text.to_owned() + &text::build_padding(text, width, &fill))
    };

    TEXT."number"() -> NUMBER = read_text(|text| number::parse_number(text, b'.').map(Cell::Number));
    TEXT."decimal_comma_number"() -> NUMBER =
        read_text(|text| number::parse_number(text, b',').map(Cell::Number));
    TEXT."length"() -> NUMBER = read_text(|text| Some(Cell::Number(text::count_characters(text).into())));
    TEXT."count"(pattern: PATTERN) -> NUMBER =
        read_text(move |text| Some(Cell::Number(pattern.find_matches(text).count().into())));
    NUMBER."plus"(other: NUMBER) -> NUMBER = map_number(move |number| number.checked_add(other));
    NUMBER."minus"(other: NUMBER) -> NUMBER = map_number(move |number| number.checked_sub(other));
    NUMBER."times"(other: NUMBER) -> NUMBER = map_number(move |number| number.checked_mul(other));
    NUMBER."divided_by"(other: NUMBER) -> NUMBER = map_number(move |number| number.checked_div(other));
    NUMBER."quotient"(other: NUMBER) -> NUMBER = map_number(move |number| Some(number.checked_div(other)?.trunc()));
    NUMBER."remainder"(other: NUMBER) -> NUMBER = map_number(move |number| number.checked_rem(other));
    NUMBER."round"(step: NUMBER) -> NUMBER = round(step, RoundingStrategy::MidpointAwayFromZero);
    NUMBER."round_down"(step: NUMBER) -> NUMBER = round(step, RoundingStrategy::ToNegativeInfinity);
    NUMBER."round_up"(step: NUMBER) -> NUMBER = round(step, RoundingStrategy::ToPositiveInfinity);
    NUMBER."round_to_zero"(step: NUMBER) -> NUMBER = round(step, RoundingStrategy::ToZero);
    NUMBER."round_from_zero"(step: NUMBER) -> NUMBER = round(step, RoundingStrategy::AwayFromZero);
    NUMBER."text"() -> TEXT = read_number(|number| Some(number.to_string().into()));
    NUMBER."ordinal"() -> TEXT = read_number(|number| {
        let number = number.to_u64().filter(|_| number.is_integer())?;
        Some(format!("{number}{}", number::get_ordinal_suffix(number)).into())
    });
    NUMBER."format_number"(format: TEXT) -> TEXT = {
        let format = NumberFormat::parse(&format)?;
        read_number(move |number| Some(format.format(number).into()))
    };

    TEXT."date"(layouts: TEXT) -> MOMENT = {
        let parser = DateParser::new(&layouts)?;
        read_text(move |text| parser.parse(text).map(Cell::Moment))
    };
    MOMENT."add_time"(span: TEXT) -> MOMENT = {
        let span = span.parse().ok()?;
        read_moment(move |moment| moment.add_span(span).map(Cell::Moment))
    };
    MOMENT."round_time"(step: TEXT) -> MOMENT = round_time(&step, TimeRounding::Nearest)?;
    MOMENT."round_time_down"(step: TEXT) -> MOMENT = round_time(&step, TimeRounding::Down)?;
    MOMENT."round_time_up"(step: TEXT) -> MOMENT = round_time(&step, TimeRounding::Up)?;
    MOMENT."start_of"(period: TEXT) -> MOMENT = select_period_bound(&period, |(first, _)| first)?;
    MOMENT."end_of"(period: TEXT) -> MOMENT = select_period_bound(&period, |(_, last)| last)?;
    MOMENT."days_until"(other: MOMENT) -> NUMBER = read_moment(move |moment| {
        let days = moment.to_date()?.duration_until(other.to_date()?).as_hours() / 24;
        Some(Cell::Number(days.into()))
    });
    MOMENT."format_date"(format: TEXT) -> TEXT = {
        let format = MomentFormat::parse(&format);
        read_moment(move |moment| format.format(moment).map(Cell::from))
    };

    TEXT."equals"(other: TEXT) -> BOOL = test_text(move |text| text == other);
    TEXT."contains"(pattern: PATTERN) -> BOOL = test_text(move |text| pattern.find_matches(text).next().is_some());
    TEXT."starts_with"(pattern: PATTERN) -> BOOL =
        test_text(move |text| pattern.find_matches(text).next().is_some_and(|found| found.start == 0));
    TEXT."ends_with"(pattern: PATTERN) -> BOOL = test_text(move |text| match &pattern {
        Pattern::Literal(literal) => text.ends_with(&**literal),
        _ => pattern.find_matches(text).last().is_some_and(|found| found.end == text.len()),
    });
    TEXT."is_date"() -> BOOL = test_text(|text| DateParser::default().parse(text).is_some());
    NUMBER."at_least"(bound: NUMBER) -> BOOL = read_number(move |number| Some(Cell::Bool(number >= bound)));
}

fn check_width(width: i64) -> Option<usize> {
    usize::try_from(width).ok().filter(|&width| width <= MAX_PADDED_WIDTH)
}

fn map_range(locate: impl Fn(&str) -> Option<Range<usize>> + 'static) -> Method {
    Box::new(move |cell| cell.slice_text(&locate))
}

fn select(selection: Selection, pattern: Pattern, index: i64) -> Method {
    map_range(move |text| selection.select(text, &pattern, index))
}

fn slice(slice: Slice, count: i64) -> Option<Method> {
    let count = usize::try_from(count).ok()?;
    Some(map_range(move |text| Some(slice.select(text, count))))
}

fn read_text(function: impl Fn(&str) -> Option<Cell<'static>> + 'static) -> Method {
    Box::new(move |cell| function(cell.as_text()?))
}

fn map_text(function: impl Fn(&str) -> String + 'static) -> Method {
    read_text(move |text| Some(function(text).into()))
}

fn test_text(predicate: impl Fn(&str) -> bool + 'static) -> Method {
    read_text(move |text| Some(Cell::Bool(predicate(text))))
}

fn read_number(function: impl Fn(Decimal) -> Option<Cell<'static>> + 'static) -> Method {
    Box::new(move |cell| function(cell.as_number()?))
}

fn map_number(function: impl Fn(Decimal) -> Option<Decimal> + 'static) -> Method {
    read_number(move |number| function(number).map(Cell::Number))
}

fn round(step: Decimal, strategy: RoundingStrategy) -> Method {
    map_number(move |number| number::round_to_multiple(number, step, strategy))
}

fn read_moment(function: impl Fn(Moment) -> Option<Cell<'static>> + 'static) -> Method {
    Box::new(move |cell| function(cell.as_moment()?))
}

fn round_time(step: &str, rounding: TimeRounding) -> Option<Method> {
    let step = step.parse().ok()?;
    Some(read_moment(move |moment| moment.round_time(step, rounding).map(Cell::Moment)))
}

fn select_period_bound(period: &str, select: fn((Date, Date)) -> Date) -> Option<Method> {
    let period = Period::parse(period)?;
    Some(read_moment(move |moment| {
        Some(Cell::Moment(Moment::from_date(select(period.find_bounds(moment.to_date()?)?))))
    }))
}
