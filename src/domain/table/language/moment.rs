//! Dates and times of day, which may be partial: rounding, arithmetic and formats.

use std::fmt::Write;

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::{SignedDuration, Span};

use super::number::get_ordinal_suffix;

/// The calendar fields and the time of day that a text states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Moment {
    pub year: Option<i16>,
    pub month: Option<i8>,
    pub day: Option<i8>,
    pub time: Option<Time>,
}

/// The direction in which a time is rounded.
#[derive(Clone, Copy, Debug)]
pub enum TimeRounding {
    Nearest,
    Down,
    Up,
}

/// A calendar period. A week starts on Monday.
#[derive(Clone, Copy, Debug)]
pub enum Period {
    Week,
    /// This many months, aligned to the start of the year.
    Months(i8),
}

impl Period {
    pub fn parse(name: &str) -> Option<Period> {
        match name {
            "week" => Some(Period::Week),
            "month" => Some(Period::Months(1)),
            "quarter" => Some(Period::Months(3)),
            _ => None,
        }
    }

    /// The first and last day of the period that contains `date`.
    pub fn find_bounds(self, date: Date) -> Option<(Date, Date)> {
        match self {
            Period::Week => {
                let elapsed = Span::new().days(date.weekday().to_monday_zero_offset());
                let monday = date.checked_sub(elapsed).ok()?;
                Some((monday, monday.checked_add(Span::new().days(6)).ok()?))
            }
            Period::Months(count) => {
                let first_month = (date.month() - 1) / count * count + 1;
                let build_date = |month| Date::new(date.year(), month, 1).ok();
                Some((
                    build_date(first_month)?,
                    build_date(first_month + count - 1)?.last_of_month(),
                ))
            }
        }
    }
}

impl Moment {
    /// The date, if all its fields are known.
    pub fn to_date(self) -> Option<Date> {
        Date::new(self.year?, self.month?, self.day?).ok()
    }

    pub fn from_date(date: Date) -> Moment {
        Moment {
            year: Some(date.year()),
            month: Some(date.month()),
            day: Some(date.day()),
            time: None,
        }
    }

    /// The date and time, with defaults for the missing fields; `None` if there is no such date.
    pub fn to_datetime(self) -> Option<DateTime> {
        const LEAP_YEAR: i16 = 2000;
        let date = Date::new(
            self.year.unwrap_or(LEAP_YEAR),
            self.month.unwrap_or(1),
            self.day.unwrap_or(1),
        );
        Some(DateTime::from_parts(date.ok()?, self.time.unwrap_or_default()))
    }

    /// Takes from `datetime` the fields that `self` has.
    fn with_datetime(self, datetime: DateTime) -> Moment {
        Moment {
            year: self.year.map(|_| datetime.year()),
            month: self.month.map(|_| datetime.month()),
            day: self.day.map(|_| datetime.day()),
            time: self.time.map(|_| datetime.time()),
        }
    }

    pub fn add_span(self, span: Span) -> Option<Moment> {
        Some(self.with_datetime(self.to_datetime()?.checked_add(span).ok()?))
    }

    /// Rounds the time of day to a multiple of `step`, in whole seconds.
    pub fn round_time(self, step: SignedDuration, rounding: TimeRounding) -> Option<Moment> {
        let step = Some(step.as_secs()).filter(|&step| step > 0)?;
        let elapsed = self.time?.duration_since(Time::default());
        let bias = match rounding {
            TimeRounding::Nearest => step / 2,
            TimeRounding::Down => 0,
            TimeRounding::Up => step - 1,
        };
        let rounded = SignedDuration::from_secs(elapsed.as_secs().checked_add(bias)? / step * step);
        Some(self.with_datetime(self.to_datetime()?.checked_add(rounded - elapsed).ok()?))
    }
}

/// A `strftime` format, with `%o` for the day's ordinal suffix.
#[derive(Clone, Debug)]
pub struct MomentFormat(Vec<FormatPart>);

#[derive(Clone, Debug)]
enum FormatPart {
    Standard(String),
    /// `%y`, which jiff restricts to one century.
    ShortYear,
    DaySuffix,
}

impl MomentFormat {
    pub fn parse(format: &str) -> MomentFormat {
        let (mut parts, mut characters) = (Vec::new(), format.chars());
        while let Some(character) = characters.next() {
            match (if character == '%' { characters.next() } else { None }, parts.last_mut()) {
                (Some('y'), _) => parts.push(FormatPart::ShortYear),
                (Some('o'), _) => parts.push(FormatPart::DaySuffix),
                (next, Some(FormatPart::Standard(text))) => {
                    text.extend([character].into_iter().chain(next))
                }
                (next, _) => {
                    parts.push(FormatPart::Standard([character].into_iter().chain(next).collect()))
                }
            }
        }
        MomentFormat(parts)
    }

    /// Formats `moment`; `None` if it lacks a field that the format needs.
    pub fn format(&self, moment: Moment) -> Option<String> {
        let mut fields = moment.time.map(BrokenDownTime::from).unwrap_or_default();
        fields.set_year(moment.year).ok()?;
        fields.set_month(moment.month).ok()?;
        fields.set_day(moment.day).ok()?;
        let mut text = String::with_capacity(32);
        for part in &self.0 {
            match part {
                FormatPart::Standard(format) => fields.format(format, &mut text).ok()?,
                FormatPart::ShortYear => write!(text, "{:02}", moment.year? % 100).ok()?,
                FormatPart::DaySuffix => text.push_str(get_ordinal_suffix(moment.day? as u64)),
            }
        }
        Some(text)
    }
}
