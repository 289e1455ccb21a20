//! The values that table programs compute, and their encoding as [`Value`]s.

use std::borrow::Cow;
use std::ops::Range;

use rust_decimal::Decimal;

use super::moment::Moment;
use super::pattern::Pattern;
use crate::theory::domain_value::DomainValue;
use crate::theory::{Sort, Value};

/// The sort of decimal numbers, whose values are their text.
pub const NUMBER: Sort = Sort::Domain("Decimal");
/// The sort of dates and times.
pub const MOMENT: Sort = Sort::Domain("Moment");
/// The sort of patterns, whose values are the keyword of a token class or a literal text.
pub const PATTERN: Sort = Sort::Domain("Pattern");

/// A value that may borrow from its row.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Cell<'a> {
    Text(Cow<'a, str>),
    Number(Decimal),
    Moment(Moment),
    Bool(bool),
}

impl<'a> Cell<'a> {
    pub fn as_text(&self) -> Option<&str> {
        if let Cell::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_number(&self) -> Option<Decimal> {
        if let Cell::Number(number) = self { Some(*number) } else { None }
    }

    pub fn as_moment(&self) -> Option<Moment> {
        if let Cell::Moment(moment) = self { Some(*moment) } else { None }
    }

    /// The substring that `select` locates, which still borrows from the row if `self` does.
    pub fn slice_text(
        &self,
        select: impl FnOnce(&str) -> Option<Range<usize>>,
    ) -> Option<Cell<'a>> {
        let range = select(self.as_text()?)?;
        Some(match self {
            Cell::Text(Cow::Borrowed(text)) => Cell::Text(Cow::Borrowed(&text[range])),
            _ => self.as_text()?[range].to_owned().into(),
        })
    }

    /// Decodes a `value` of `sort`.
    pub fn from_value(value: &Value, sort: Sort) -> Option<Cell<'static>> {
        Some(match sort {
            Sort::Bool => Cell::Bool(value.as_bool()?),
            NUMBER => Cell::Number(decode_number(value)?),
            MOMENT => Cell::Moment(decode_moment(&decode_text(value)?)?),
            _ => decode_text(value)?.into(),
        })
    }

    pub fn to_value(&self) -> Value {
        fn format_field(field: Option<impl ToString>) -> String {
            field.map(|field| field.to_string()).unwrap_or_default()
        }
        match self {
            Cell::Text(text) => Value::from(&**text),
            Cell::Number(number) => encode_number(*number),
            Cell::Moment(Moment { year, month, day, time }) => {
                let fields = [
                    format_field(*year),
                    format_field(*month),
                    format_field(*day),
                    format_field(*time),
                ];
                Value::from(&*fields.join(" "))
            }
            Cell::Bool(boolean) => Value::Bool(*boolean),
        }
    }
}

impl From<String> for Cell<'_> {
    fn from(text: String) -> Self {
        Cell::Text(Cow::Owned(text))
    }
}

pub fn decode_text(value: &Value) -> Option<String> {
    value.as_text()?.iter().map(|&code| char::from_u32(code)).collect()
}

pub fn decode_number(value: &Value) -> Option<Decimal> {
    decode_text(value)?.parse().ok()
}

pub fn encode_number(number: Decimal) -> Value {
    Value::from(&*number.to_string())
}

pub fn decode_pattern(value: &Value) -> Option<Pattern> {
    match value.as_keyword() {
        Some(name) => Pattern::find_class(name),
        None => Some(Pattern::Literal(decode_text(value)?.into())),
    }
}

pub fn encode_pattern(pattern: &Pattern) -> Value {
    match pattern {
        Pattern::Class(class) => DomainValue::Keyword(class.name).into(),
        Pattern::Literal(text) => Value::from(&**text),
    }
}

fn decode_moment(text: &str) -> Option<Moment> {
    let mut fields = text.split(' ');
    Some(Moment {
        year: fields.next()?.parse().ok(),
        month: fields.next()?.parse().ok(),
        day: fields.next()?.parse().ok(),
        time: fields.next()?.parse().ok(),
    })
}
