//! Enumerates the fields of dates and times: parsed, then rounded or shifted.

use std::rc::Rc;

use itertools::Itertools;
use jiff::SignedDuration;

use super::expression::{Call, Cost, Expression};
use super::rewrites::apply_if_effective;
use super::rows::Rows;
use super::substrings::SubstringEnumerator;
use crate::domain::table::language::cell::{Cell, decode_text};
use crate::domain::table::language::date_parser::{FIELD_ORDERS, FieldOrder, NumericDate};
use crate::domain::table::language::pattern::{Pattern, Selection};
use crate::problem::Term;

/// The number of substrings of a column that are searched for further dates.
const MAX_SOURCE_CANDIDATES: usize = 24;
/// The number of dates that are combined in pairs.
const MAX_OPERAND_COUNT: usize = 4;
const PARSE_COST: Cost = 2.0;
/// The additional cost of each of [`FIELD_ORDERS`].
const ORDER_COSTS: [Cost; 4] = [0.0, 0.2, 0.4, 1.5];

/// The formats of single fields.
#[rustfmt::skip]
const FIELDS: [(&str, Cost); 33] = [
    ("%Y", 1.0), ("%y", 1.6), ("%G", 2.4), ("%q", 2.2),
    ("%-m", 1.1), ("%m", 1.2), ("%B", 1.0), ("%b", 0.95), ("%^B", 2.0), ("%^b", 1.8),
    ("%-d", 1.1), ("%d", 1.2), ("%o", 1.5), ("%-j", 2.6), ("%j", 2.7),
    ("%A", 1.0), ("%a", 1.0), ("%^A", 2.0), ("%^a", 2.0), ("%u", 4.0), ("%-V", 2.4), ("%V", 2.3),
    ("%-H", 1.1), ("%H", 1.2), ("%-I", 1.15), ("%I", 1.4), ("%p", 0.6), ("%P", 0.8),
    ("%M", 1.0), ("%-M", 2.5), ("%S", 1.1), ("%-S", 2.5), ("%3f", 3.0),
];

/// The steps to which times are rounded, in seconds.
#[rustfmt::skip]
const TIME_STEPS: [(i64, Cost); 17] = [
    (5, 1.5), (10, 1.3), (15, 1.3), (30, 1.2), (60, 0.8), (300, 0.5), (600, 0.5), (900, 0.2),
    (1200, 1.0), (1800, 0.1), (3600, 0.0), (7200, 0.6), (10_800, 1.0), (14_400, 1.0),
    (21_600, 1.1), (28_800, 1.4), (43_200, 1.4),
];

/// The dates that can be parsed from `columns` on the example `seed`.
pub fn parse_dates<'a>(
    rows: &Rows<'_>,
    columns: &[SubstringEnumerator<'a>],
    seed: usize,
) -> Vec<Rc<Expression<'a>>> {
    columns.iter().flat_map(|column| collect_sources(rows, column, seed)).collect()
}

/// The numbers of days between the cheapest of the `dates`.
pub fn compute_day_counts<'a>(
    rows: &'a Rows<'a>,
    dates: &[Rc<Expression<'a>>],
) -> Vec<Rc<Expression<'a>>> {
    let dates = dates.iter().sorted_by(|a, b| a.cost.total_cmp(&b.cost)).take(MAX_OPERAND_COUNT);
    dates
        .permutations(2)
        .map(|pair| Expression::combine(rows, "days_until", [pair[0], pair[1]]))
        .collect()
}

/// The fields of the dates `sources` whose text on the example `seed` occurs in its output.
pub fn find_date_fields<'a>(
    rows: &Rows<'_>,
    sources: &[Rc<Expression<'a>>],
    seed: usize,
) -> Vec<Rc<Expression<'a>>> {
    if sources.is_empty() {
        return Vec::new();
    }
    let fields = FIELDS.map(|(format, cost)| Call::new("format_date", [format.into()], cost));
    let format_fields = |moment: &Rc<Expression<'a>>| {
        let occurs = |field: &&Call| {
            let text = moment.get_value(seed).and_then(|value| (field.method)(value));
            text.is_some_and(|text| {
                text.as_text().is_some_and(|text| rows.outputs[seed].contains(text))
            })
        };
        fields.iter().filter(occurs).map(|field| moment.apply_call(field)).collect_vec()
    };
    let mut moments = sources.to_vec();
    if rows.outputs[seed].contains(|character: char| character.is_ascii_digit()) {
        let distinct_sources = sources.iter().unique_by(|source| source.example_values.clone());
        distinct_sources
            .take(3)
            .for_each(|source| add_adjusted_moments(source, seed, &mut moments));
    }
    moments.iter().flat_map(format_fields).collect()
}

/// The dates with distinct values that can be parsed from `column` on the example `seed`.
fn collect_sources<'a>(
    rows: &Rows<'_>,
    column: &SubstringEnumerator<'a>,
    seed: usize,
) -> Vec<Rc<Expression<'a>>> {
    let texts = (0..rows.inputs.len()).filter_map(|row| column.source.get_text(row));
    let numeric_dates = texts.filter_map(NumericDate::find).collect_vec();
    let mut layouts = (FIELD_ORDERS.into_iter().zip(ORDER_COSTS))
        .flat_map(|(order, cost)| {
            let layouts = [true, false]
                .map(|is_overridable| choose_layouts(&numeric_dates, order, is_overridable));
            layouts.into_iter().zip([cost, cost + 2.0])
        })
        .sorted_by(|a, b| a.1.total_cmp(&b.1))
        .unique_by(|(layouts, _)| layouts.clone())
        .collect_vec();
    layouts.extend(["M", "hhmm", "unix", "serial"].map(|layout| (layout.into(), 3.0)));
    let parsers = layouts
        .iter()
        .map(|(layout, cost)| Call::new("date", [layout[..].into()], PARSE_COST + cost));
    let parsers = parsers.collect_vec();

    let parse = |text: &Rc<Expression<'a>>| {
        let is_parsed = |parser: &&Call| {
            text.get_value(seed).is_some_and(|value| (parser.method)(value).is_some())
        };
        parsers.iter().filter(is_parsed).map(|parser| text.apply_call(parser)).collect_vec()
    };
    let mut sources =
        parse(&column.source).into_iter().unique_by(|source| source.hash_values()).collect_vec();
    let get_moment = |source: &Expression<'a>| source.get_value(seed).and_then(Cell::as_moment);
    let Some(first) = sources.first().and_then(|source| get_moment(source)) else { return sources };
    // A later date in the cell, as in a range, has the same fields as the first.
    let is_after_literal = |selection, pattern: &Pattern| {
        selection == Selection::After && matches!(pattern, Pattern::Literal(_))
    };
    for text in
        column.iterate_selections(seed, is_after_literal).skip(1).take(MAX_SOURCE_CANDIDATES)
    {
        let moment = text.get_value(seed).and_then(|value| (parsers[0].method)(value)?.as_moment());
        if let Some(moment) = moment
            && (moment.year.is_some(), moment.day.is_some(), moment.time.is_some())
                == (first.year.is_some(), first.day.is_some(), first.time.is_some())
            && sources.iter().all(|source| get_moment(source) != Some(moment))
        {
            sources.extend(parse(&text).into_iter().take(2));
        }
    }
    sources
}

/// Chooses a field order for each separator among `dates`: `preferred_order`, unless
/// `is_overridable` and more of those dates are valid under another.
fn choose_layouts(
    dates: &[NumericDate],
    preferred_order: FieldOrder,
    is_overridable: bool,
) -> String {
    let mut layouts = dates.iter().map(|date| date.separator).unique().map(|separator| {
        let dates = dates.iter().filter(|date| is_overridable && date.separator == separator);
        let count_invalid = |order: &FieldOrder| {
            dates.clone().filter(|date| date.resolve(*order).is_none()).count()
        };
        let order = [preferred_order].into_iter().chain(FIELD_ORDERS).min_by_key(count_invalid);
        order.into_iter().flatten().map(char::from).join(&String::from_iter(separator))
    });
    layouts.join(", ")
}

/// Adds to `moments` the roundings and shifts of `source`, and the other bounds of the ranges that
/// the roundings start or end.
fn add_adjusted_moments<'a>(
    source: &Rc<Expression<'a>>,
    seed: usize,
    moments: &mut Vec<Rc<Expression<'a>>>,
) {
    let Some(moment) = source.get_value(seed).and_then(Cell::as_moment) else { return };
    let build_call = |name, seconds: i64, cost| {
        let duration = format!("{:#}", SignedDuration::from_secs(seconds.abs()));
        Call::new(
            name,
            [(if seconds < 0 { format!("-{duration}") } else { duration })[..].into()],
            cost,
        )
    };
    if moment.day.is_some() {
        for span in ["1d", "-1d", "7d", "-7d", "14d", "30d", "1mo", "-1mo", "1y"] {
            moments.push(source.apply_call(&Call::new("add_time", [span.into()], 7.0)));
        }
        for (name, period) in
            ["start_of", "end_of"].into_iter().cartesian_product(["month", "week", "quarter"])
        {
            moments.extend(apply_if_effective(source, &Call::new(name, [period.into()], 5.0)));
        }
    }
    if moment.time.is_none() {
        return;
    }
    let hours = (-12..=12).filter(|&hours| hours != 0);
    moments
        .extend(hours.map(|hours| source.apply_call(&build_call("add_time", hours * 3600, 7.0))));
    for (step, step_cost) in TIME_STEPS {
        let unit = if step > 60 { 60 } else { 1 };
        for (name, cost, offsets) in [
            ("round_time_down", 2.4, &[step, step - unit][..]),
            ("round_time", 2.7, &[-step / 2, step / 2]),
            ("round_time_up", 3.0, &[]),
        ] {
            let call = build_call(name, step, cost + step_cost);
            let bound = match name {
                "round_time_down" if step > 60 => Some(source.apply_call(&call)),
                _ => apply_if_effective(source, &call),
            };
            let Some(bound) = bound else { continue };
            moments.extend(
                offsets
                    .iter()
                    .map(|&offset| bound.apply_call(&build_call("add_time", offset, 1.3))),
            );
            moments.push(bound);
        }
    }
}

/// The date that `term` formats, and its format.
pub fn split_date_format(term: &Term) -> Option<(&Term, String)> {
    match (term.as_op()?.name(), term.operands()) {
        ("format_date", [moment, format]) => Some((moment, decode_text(format.as_literal()?)?)),
        _ => None,
    }
}

/// The cost of the field with format `next` following the one with format `previous`. Fields are
/// padded alike, a time's fields are in order and of one date, and an ISO week has its own year.
pub fn compute_field_pair_cost(previous: &str, next: &str, is_same_date: bool) -> Cost {
    let is_padded = |field| ["%m", "%d", "%H", "%I"].contains(&field);
    let is_unpadded = |field| ["%-m", "%-d", "%-H", "%-I"].contains(&field);
    match (previous, next) {
        ("%G", "%V" | "%-V") | ("%V" | "%-V", "%G") => -1.6,
        ("%Y", "%-m") => 0.5,
        (_, "%M" | "%S" | "%p" | "%P") if !is_same_date => 0.5,
        ("%-H" | "%H", "%p" | "%P") => 0.5,
        ("%-H" | "%H" | "%-I" | "%I", "%M") | ("%M", "%S") => -0.4,
        _ if previous == next && is_same_date => 3.0,
        _ if is_padded(previous) && is_unpadded(next)
            || is_unpadded(previous) && is_padded(next) =>
        {
            0.5
        }
        _ => 0.0,
    }
}
