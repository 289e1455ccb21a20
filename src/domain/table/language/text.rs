//! Operations on text. Lengths count grapheme clusters, so an accent stays with its letter.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_segmentation::UnicodeSegmentation;

use super::pattern::{Pattern, is_letter};

/// The part of a text that is selected by a number of characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slice {
    Left,
    Right,
    DropLeft,
    DropRight,
}

impl Slice {
    /// Selects from `text`. A `count` beyond its length is clamped.
    pub fn select(self, text: &str, count: usize) -> Range<usize> {
        let length = match self {
            _ if text.is_ascii() => count.min(text.len()),
            Slice::Left | Slice::DropLeft => text.graphemes(true).take(count).map(str::len).sum(),
            _ => text.graphemes(true).rev().take(count).map(str::len).sum(),
        };
        match self {
            Slice::Left => 0..length,
            Slice::DropLeft => length..text.len(),
            Slice::Right => text.len() - length..text.len(),
            Slice::DropRight => 0..text.len() - length,
        }
    }
}

pub fn count_characters(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).count() }
}

/// The range of `text` without its leading and trailing whitespace.
pub fn find_trimmed_range(text: &str) -> Range<usize> {
    let start = text.len() - text.trim_start().len();
    start..start + text.trim().len()
}

/// Capitalizes the first `max_count` words of `text` and lowercases the rest. An apostrophe starts a
/// word only after one letter, as in "O'Brien".
pub fn capitalize_words(text: &str, mut max_count: usize) -> String {
    let (mut result, mut word_length) = (String::with_capacity(text.len()), 0);
    for character in text.chars() {
        if word_length == 0 && max_count > 0 && is_letter(character) {
            max_count -= 1;
            result.extend(character.to_uppercase());
        } else if character.is_ascii() {
            result.push(character.to_ascii_lowercase());
        } else {
            result.extend(character.to_lowercase());
        }
        let is_in_word = character.is_ascii_digit()
            || is_letter(character)
            || word_length > 1 && matches!(character, '\'' | '’');
        word_length = if is_in_word { word_length + 1 } else { 0 };
    }
    result
}

pub fn remove_accents(text: &str) -> String {
    text.nfd().filter(|&character| !is_combining_mark(character)).nfc().collect()
}

pub fn replace_matches(text: &str, pattern: &Pattern, replacement: &str) -> String {
    let (mut result, mut copied_length) = (String::with_capacity(text.len()), 0);
    for found in pattern.find_matches(text) {
        result.extend([&text[copied_length..found.start], replacement]);
        copied_length = found.end;
    }
    result + &text[copied_length..]
}

/// The matches of `pattern` in `text`, with `separator` between them.
pub fn join_matches(text: &str, pattern: &Pattern, separator: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for (index, found) in pattern.find_matches(text).enumerate() {
        result.extend([if index == 0 { "" } else { separator }, &text[found]]);
    }
    result
}

/// The copies of `fill` that extend `text` to `width` characters.
pub fn build_padding(text: &str, width: usize, fill: &str) -> String {
    fill.repeat(width.saturating_sub(count_characters(text)))
}
