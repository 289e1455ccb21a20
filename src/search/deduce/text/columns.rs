//! Splits the expected strings into columns, so that a conditional can be an operand of a
//! concatenation.
//!
//! `6:25 PM` and `11:40 AM` become hour, `:`, minutes, a space and a suffix. Each column may need a
//! few cases, where one conditional at the root would need the product of them all.

use crate::theory::{Char, text};

#[derive(Clone, Copy, PartialEq, Eq)]
enum CharClass {
    Digit,
    Letter,
    Other(Char),
}

fn classify_char(code: Char) -> CharClass {
    match char::from_u32(code) {
        _ if text::is_digit(code) => CharClass::Digit,
        Some(letter) if letter.is_alphabetic() => CharClass::Letter,
        _ => CharClass::Other(code),
    }
}

/// Returns the column boundaries from the start of `texts` to their end, each as one offset per
/// string.
pub(super) fn find_boundaries(texts: &[&[Char]]) -> Vec<Vec<usize>> {
    let ends: Vec<usize> = texts.iter().map(|text| text.len()).collect();
    let mut boundaries = vec![vec![0; texts.len()]];
    while let Some(from) = boundaries.last().filter(|from| **from != ends) {
        let suffixes: Vec<&[Char]> =
            texts.iter().zip(from).map(|(text, &from)| &text[from..]).collect();
        let lengths = find_same_class_runs(&suffixes).or_else(|| find_shared_separator(&suffixes));
        boundaries.push(lengths.map_or_else(
            || ends.clone(),
            |lengths| from.iter().zip(lengths).map(|(from, len)| from + len).collect(),
        ));
    }
    boundaries
}

/// Returns the length of the first run of each of `suffixes`, if all those runs have the same
/// character class.
fn find_same_class_runs(suffixes: &[&[Char]]) -> Option<Vec<usize>> {
    let first = classify_char(*suffixes[0].first()?);
    let max_len = if matches!(first, CharClass::Other(_)) { 1 } else { usize::MAX };
    let run = |suffix: &&[Char]| {
        Some(suffix.iter().take(max_len).take_while(|&&code| classify_char(code) == first).count())
            .filter(|&len| len > 0)
    };
    suffixes.iter().map(run).collect()
}

fn find_shared_separator(suffixes: &[&[Char]]) -> Option<Vec<usize>> {
    let separators =
        suffixes[0].iter().filter(|&&code| matches!(classify_char(code), CharClass::Other(_)));
    separators
        .filter_map(|&separator| {
            suffixes.iter().map(|suffix| text::find_substring(suffix, &[separator])).collect()
        })
        .next()
}

#[cfg(test)]
mod tests {
    use pretty_assertions::assert_eq;

    use crate::theory::Text;

    #[test]
    fn splits_at_common_class_changes_and_shared_separators() {
        let texts = [Text::from("6:25PM-x"), Text::from("11:40AM2-")];
        let boundaries = super::find_boundaries(&[&texts[0], &texts[1]]);
        assert_eq!(boundaries, [[0, 0], [1, 2], [2, 3], [4, 5], [6, 7], [6, 8], [7, 9], [8, 9]]);
    }
}
