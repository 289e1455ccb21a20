//! SMT-LIB strings and their operators.

use std::fmt::{self, Write};
use std::ops::{Deref, Range};
use std::sync::Arc;

use super::Int;

/// A code point. Surrogates are allowed, so this is not a Rust `char`.
pub type Char = u32;

/// The last code point in SMT-LIB's alphabet.
pub const MAX_CHAR: Char = 0x2FFFF;

const ZERO: Char = '0' as Char;

/// An immutable string. `Display` gives the SMT-LIB literal.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Text(Arc<[Char]>);

impl Deref for Text {
    type Target = [Char];

    fn deref(&self) -> &[Char] {
        &self.0
    }
}

impl From<&[Char]> for Text {
    fn from(chars: &[Char]) -> Self {
        Text(chars.into())
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Text(text.chars().map(Char::from).collect())
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for &code in self.iter() {
            match char::from_u32(code) {
                Some('"') => f.write_str("\"\"")?,
                Some(printable @ ' '..='~') if printable != '\\' => f.write_char(printable)?,
                _ => write!(f, "\\u{{{code:x}}}")?,
            }
        }
        f.write_char('"')
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The index of the first occurrence of `needle` in `haystack`.
#[inline]
pub fn find_substring<T: PartialEq>(haystack: &[T], needle: &[T]) -> Option<usize> {
    match needle {
        [] => Some(0),
        [single_char] => haystack.iter().position(|code| code == single_char),
        [first, ..] => haystack
            .windows(needle.len())
            .position(|window| window[0] == *first && window == needle),
    }
}

/// The range that `str.substr` selects in a string of `len` characters.
#[inline]
pub fn substr_range(len: usize, start: i64, count: i64) -> Range<usize> {
    if start < 0 || start >= len as i64 || count <= 0 {
        return 0..0;
    }
    start as usize..start.saturating_add(count).min(len as i64) as usize
}

/// `str.indexof`
#[inline]
pub fn index_of<T: PartialEq>(haystack: &[T], needle: &[T], from: i64) -> i64 {
    let rest = usize::try_from(from).ok().and_then(|from| haystack.get(from..));
    rest.and_then(|rest| find_substring(rest, needle)).map_or(-1, |offset| from + offset as i64)
}

/// `str.++`, appended to `out`.
#[inline]
pub fn concat<T: Clone>(left: &[T], right: &[T], out: &mut Vec<T>) {
    out.extend_from_slice(left);
    out.extend_from_slice(right);
}

/// `str.replace`, appended to `out`.
#[inline]
pub fn replace<T: Clone + PartialEq>(haystack: &[T], old: &[T], new: &[T], out: &mut Vec<T>) {
    let rest = replace_first(haystack, old, new, out).unwrap_or(haystack);
    out.extend_from_slice(rest);
}

/// `str.replace_all`, appended to `out`.
pub fn replace_all<T: Clone + PartialEq>(
    mut haystack: &[T],
    old: &[T],
    new: &[T],
    out: &mut Vec<T>,
) {
    while !old.is_empty()
        && let Some(rest) = replace_first(haystack, old, new, out)
    {
        haystack = rest;
    }
    out.extend_from_slice(haystack);
}

/// Appends to `out` the prefix of `haystack` before the first `old`, then `new`, and returns the
/// suffix after the match.
#[inline]
fn replace_first<'a, T: Clone + PartialEq>(
    haystack: &'a [T],
    old: &[T],
    new: &[T],
    out: &mut Vec<T>,
) -> Option<&'a [T]> {
    let match_index = find_substring(haystack, old)?;
    concat(&haystack[..match_index], new, out);
    Some(&haystack[match_index + old.len()..])
}

/// `str.update`: `target` overwritten with `source` from `start` on, and never lengthened.
pub fn update<T: Clone>(target: &[T], start: i64, source: &[T]) -> Vec<T> {
    let range = substr_range(target.len(), start, source.len() as i64);
    [&target[..range.start], &source[..range.len()], &target[range.end..]].concat()
}

/// Whether `code` is an ASCII digit.
#[inline]
pub fn is_digit(code: Char) -> bool {
    code.wrapping_sub(ZERO) < 10
}

/// Whether `code` is a letter or a digit.
pub fn is_alphanumeric(code: Char) -> bool {
    char::from_u32(code).is_some_and(char::is_alphanumeric)
}

/// Splits `text` into alternating alphanumeric and non-alphanumeric runs.
pub fn split_alphanumeric_runs(text: &[Char]) -> impl Iterator<Item = &[Char]> {
    text.chunk_by(|&left, &right| is_alphanumeric(left) == is_alphanumeric(right))
}

/// `str.to_int`
#[inline]
pub fn to_int(digits: &[Char]) -> Int {
    const MAX_I64_DIGITS: usize = 18;
    if digits.is_empty() || !digits.iter().all(|&code| is_digit(code)) {
        return Int::from(-1);
    }
    let parse_chunk = |chunk: &[Char]| {
        Int::from(chunk.iter().fold(0, |sum, &code| sum * 10 + i64::from(code - ZERO)))
    };
    let (head, tail) = digits.split_at(digits.len().min(MAX_I64_DIGITS));
    tail.chunks(MAX_I64_DIGITS).fold(parse_chunk(head), |sum, chunk| {
        sum.multiply(&10_i64.pow(chunk.len() as u32).into()).add(&parse_chunk(chunk))
    })
}

/// `str.from_int`, appended to `out`.
pub fn from_int(number: &Int, out: &mut Vec<Char>) {
    struct DigitWriter<'a>(&'a mut Vec<Char>);
    impl Write for DigitWriter<'_> {
        fn write_str(&mut self, digits: &str) -> fmt::Result {
            self.0.extend(digits.bytes().map(Char::from));
            Ok(())
        }
    }
    if !number.is_negative() {
        write!(DigitWriter(out), "{number}").expect("writing to a vector cannot fail");
    }
}

/// `str.to_code`
pub fn to_code(text: &[Char]) -> i64 {
    if let [single_char] = text { i64::from(*single_char) } else { -1 }
}

/// `str.from_code`, appended to `out`.
pub fn from_code(code: i64, out: &mut Vec<Char>) {
    out.extend(Char::try_from(code).ok().filter(|&code| code <= MAX_CHAR));
}
