//! Patterns, which are token classes or literal text, and the substrings that they select.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use unicode_normalization::char::is_combining_mark;

use super::number::measure_number;

/// A class of tokens.
#[derive(Debug)]
pub struct TokenClass {
    pub name: &'static str,
    /// The ranking cost of using the class.
    pub cost: f32,
    /// Given the preceding character, the length of the token that starts the text; 0 for none.
    measure: fn(Option<char>, &str) -> usize,
}

const fn define_class(
    name: &'static str,
    cost: f32,
    measure: fn(Option<char>, &str) -> usize,
) -> TokenClass {
    TokenClass { name, cost, measure }
}

/// Every token class.
pub static TOKEN_CLASSES: [TokenClass; 22] = [
    define_class("Word", 0.3, |_, text| measure_run(text, |character| !character.is_whitespace())),
    define_class("Number", 0.3, |previous, text| measure_number(previous, text, b'.')),
    define_class("Digits", 0.35, |_, text| measure_digits(text)),
    define_class("Letters", 0.5, |_, text| measure_run(text, is_letter)),
    define_class("Alphanumerics", 0.6, |_, text| measure_run(text, is_alphanumeric)),
    define_class("Name", 0.8, |_, text| measure_joined_runs(text, is_letter, "-'’")),
    define_class("Phrase", 1.0, |_, text| measure_joined_runs(text, is_letter, " -'’")),
    define_class("Version", 1.0, |_, text| {
        measure_joined_runs(text, |character| character.is_ascii_digit(), ".")
    }),
    define_class("Uppercase", 1.2, |_, text| measure_run(text, char::is_uppercase)),
    define_class("Lowercase", 1.4, |_, text| measure_run(text, char::is_lowercase)),
    define_class("Capitalized", 1.1, |_, text| {
        let initial_length = measure_char(text, char::is_uppercase);
        let rest = &text[initial_length..];
        match measure_run(rest, |character| character.is_lowercase() || is_accent(character)) {
            length if length > 0 && initial_length > 0 => initial_length + length,
            _ => 0,
        }
    }),
    define_class("Initial", 1.3, |previous, text| match previous {
        Some(previous) if !previous.is_whitespace() => 0,
        _ => measure_char(text, is_letter),
    }),
    define_class("Capital", 1.5, |_, text| measure_char(text, char::is_uppercase)),
    define_class("Letter", 1.7, |_, text| measure_char(text, is_letter)),
    define_class("Digit", 1.9, |_, text| {
        measure_char(text, |character| character.is_ascii_digit())
    }),
    define_class("Spaces", 0.7, |_, text| measure_run(text, char::is_whitespace)),
    define_class("Symbol", 1.3, |_, text| {
        measure_char(text, |character| !is_alphanumeric(character) && !character.is_whitespace())
    }),
    define_class("Separators", 1.5, |_, text| {
        measure_run(text, |character| !is_alphanumeric(character))
    }),
    define_class("Digits2", 1.8, measure_exact_digits::<2>),
    define_class("Digits3", 1.5, measure_exact_digits::<3>),
    define_class("Digits4", 1.1, measure_exact_digits::<4>),
    define_class("Digits5", 1.1, measure_exact_digits::<5>),
];

/// Whether `character` is a letter or an accent on one.
pub fn is_letter(character: char) -> bool {
    character.is_alphabetic() || is_accent(character)
}

fn is_accent(character: char) -> bool {
    !character.is_ascii() && is_combining_mark(character)
}

pub fn is_alphanumeric(character: char) -> bool {
    character.is_ascii_digit() || is_letter(character)
}

/// The length in bytes of the longest prefix of `text` whose characters satisfy `is_member`.
#[inline]
pub fn measure_run(text: &str, is_member: impl Fn(char) -> bool) -> usize {
    text.find(|character| !is_member(character)).unwrap_or(text.len())
}

fn measure_digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

fn measure_exact_digits<const COUNT: usize>(previous: Option<char>, text: &str) -> usize {
    let is_run_start = !previous.is_some_and(|previous| previous.is_ascii_digit());
    if is_run_start && measure_digits(text) == COUNT { COUNT } else { 0 }
}

/// Measures one character that satisfies `is_member`, with its accents.
fn measure_char(text: &str, is_member: impl Fn(char) -> bool) -> usize {
    let length = text.chars().next().filter(|&character| is_member(character)).map(char::len_utf8);
    length.map_or(0, |length| length + measure_run(&text[length..], is_accent))
}

/// Measures runs of `is_member` characters with one of `joiners` between each two.
fn measure_joined_runs(text: &str, is_member: impl Fn(char) -> bool, joiners: &str) -> usize {
    let mut length = measure_run(text, &is_member);
    while length > 0
        && let Some(rest) = text[length..].strip_prefix(|character| joiners.contains(character))
        && let run_length @ 1.. = measure_run(rest, &is_member)
    {
        length = text.len() - rest.len() + run_length;
    }
    length
}

/// What a selection, a replacement or a test searches for.
#[derive(Clone, Debug)]
pub enum Pattern {
    Class(&'static TokenClass),
    Literal(Arc<str>),
}

impl Pattern {
    /// The token class called `name`.
    pub fn find_class(name: &str) -> Option<Pattern> {
        TOKEN_CLASSES.iter().find(|class| class.name == name).map(Pattern::Class)
    }

    /// The non-overlapping matches in `text`, from left to right. The empty literal has none.
    pub fn find_matches<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let mut offset = 0;
        std::iter::from_fn(move || {
            let found = self.find_next_match(text, offset)?;
            offset = found.end;
            Some(found)
        })
    }

    fn find_next_match(&self, text: &str, start: usize) -> Option<Range<usize>> {
        match self {
            Pattern::Literal(literal) => {
                let (first_byte, bytes) = (literal.bytes().next()?, text.as_bytes());
                let offset = (start..bytes.len()).find(|&offset| {
                    bytes[offset] == first_byte && bytes[offset..].starts_with(literal.as_bytes())
                })?;
                Some(offset..offset + literal.len())
            }
            Pattern::Class(class) => {
                let mut previous = text[..start].chars().next_back();
                text[start..].char_indices().find_map(|(offset, character)| {
                    let offset = start + offset;
                    let length = (class.measure)(previous.replace(character), &text[offset..]);
                    (length > 0).then(|| offset..offset + length)
                })
            }
        }
    }
}

/// The part of a text that is selected relative to one match of a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    Match,
    /// A field between matches.
    Split,
    After,
    Before,
    /// The match and the text after it.
    From,
    /// The text before the match, and the match.
    Through,
}

impl Selection {
    /// Selects from `text` by the match of `pattern` at `index`, which counts from 1, or from the
    /// end if it is negative.
    pub fn select(self, text: &str, pattern: &Pattern, index: i64) -> Option<Range<usize>> {
        let needed_count = usize::try_from(index).unwrap_or(usize::MAX);
        let matches: SmallVec<_, 16> = pattern.find_matches(text).take(needed_count).collect();
        self.select_among(&matches, text.len(), index)
    }

    /// As [`Selection::select`], given the `matches` in a text of `text_length` bytes.
    pub fn select_among(
        self,
        matches: &[Range<usize>],
        text_length: usize,
        index: i64,
    ) -> Option<Range<usize>> {
        let count = matches.len() as i64 + i64::from(self == Selection::Split);
        let index = if index < 0 { count + index } else { index - 1 };
        let index = (0..count).contains(&index).then_some(index as usize)?;
        Some(match self {
            Selection::Match => matches[index].clone(),
            Selection::Split => {
                let start = index.checked_sub(1).map_or(0, |previous| matches[previous].end);
                start..matches.get(index).map_or(text_length, |next| next.start)
            }
            Selection::After => matches[index].end..text_length,
            Selection::Before => 0..matches[index].start,
            Selection::From => matches[index].start..text_length,
            Selection::Through => 0..matches[index].end,
        })
    }
}
