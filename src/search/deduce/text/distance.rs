//! Edit distance by Myers's bit-vector algorithm ("A fast bit-vector algorithm for approximate
//! string matching", 1999).

use crate::theory::Char;

/// A string preprocessed for edit distance queries. Only its first 128 characters are used, and
/// distinct characters may collide: distances are a search heuristic, and correctness does not
/// depend on them.
pub(crate) struct EditDistancePattern {
    match_masks: [u128; 128],
    len: usize,
}

impl EditDistancePattern {
    pub fn new(text: impl Iterator<Item = Char>) -> EditDistancePattern {
        let mut pattern = EditDistancePattern { match_masks: [0; 128], len: 0 };
        for code in text.take(128) {
            pattern.match_masks[code as usize % 128] |= 1 << pattern.len;
            pattern.len += 1;
        }
        pattern
    }

    /// Returns the edit distance to all of `text`.
    pub fn compute_distance(&self, text: &[Char]) -> usize {
        self.scan_distances(text.iter().copied(), true).last().unwrap_or(self.len)
    }

    /// Returns the edit distance to the substring of `text` nearest to the pattern, and that
    /// substring's end offset. If `anchored`, the substring is a prefix. A substring that ends with
    /// the pattern's last character is preferred even at one more edit.
    pub fn find_nearest_substring(
        &self,
        text: impl Iterator<Item = Char> + Clone,
        anchored: bool,
    ) -> (usize, usize) {
        let matches_last_char = |code: Char| {
            self.len > 0 && self.match_masks[code as usize % 128] >> (self.len - 1) == 1
        };
        let candidates = self.scan_distances(text.clone(), anchored).zip(text).zip(1..);
        let best = candidates.min_by_key(|&((distance, code), _)| {
            2 * distance + if matches_last_char(code) { 0 } else { 3 }
        });
        best.filter(|_| self.len > 0).map_or((self.len, 0), |((distance, _), end)| (distance, end))
    }

    /// Yields the edit distance after each character of `text`.
    fn scan_distances(
        &self,
        text: impl Iterator<Item = Char>,
        anchored: bool,
    ) -> impl Iterator<Item = usize> {
        let last = self.len.checked_sub(1).map_or(0, |last| 1 << last);
        text.scan(
            (u128::MAX, 0_u128, self.len),
            move |(vertical_positive, vertical_negative, distance), code| {
                let equal = self.match_masks[code as usize % 128];
                let diagonal = ((equal & *vertical_positive).wrapping_add(*vertical_positive)
                    ^ *vertical_positive)
                    | equal
                    | *vertical_negative;
                let (horizontal_positive, horizontal_negative) = (
                    *vertical_negative | !(diagonal | *vertical_positive),
                    *vertical_positive & diagonal,
                );
                *distance +=
                    usize::from(horizontal_positive & last != 0 || (last == 0 && anchored));
                *distance -= usize::from(horizontal_negative & last != 0);
                let horizontal_positive = horizontal_positive << 1 | u128::from(anchored);
                (*vertical_positive, *vertical_negative) = (
                    horizontal_negative << 1 | !(diagonal | horizontal_positive),
                    horizontal_positive & diagonal,
                );
                Some(*distance)
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use pretty_assertions::assert_eq;

    use super::*;
    use crate::theory::Text;

    fn build_pattern(text: &str) -> EditDistancePattern {
        EditDistancePattern::new(Text::from(text).iter().copied())
    }

    #[test]
    fn computes_edit_distance_of_whole_strings() {
        for (from, to, edits) in [
            ("kitten", "sitting", 3),
            ("", "abc", 3),
            ("abc", "", 3),
            ("a-b-c", "abc", 2),
            ("x", "x", 0),
        ] {
            assert_eq!(
                build_pattern(to).compute_distance(&Text::from(from)),
                edits,
                "{from} to {to}"
            );
        }
    }

    #[test]
    fn finds_nearest_substring() {
        assert_eq!(
            build_pattern("5551234")
                .find_nearest_substring(Text::from("call 555-1234 now").iter().copied(), false),
            (1, 13)
        );
    }
}
