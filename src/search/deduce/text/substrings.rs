//! Inverts `str.substr` and `str.at`: finds substrings of a source that are prefixes of the
//! expected string.
//!
//! The pivot row determines where a substring starts and ends, and so the constant to add to any
//! offset term. The other rows score the candidates.

use itertools::Itertools;
use smallvec::SmallVec;

use super::atoms::EvaluatedTerm;
use crate::problem::{Derivation, RuleId};
use crate::runtime::WorkBudget;
use crate::search::bank::Bank;
use crate::search::deduce::ints::{OffsetTerm, OffsetTermSet};
use crate::search::deduce::pareto::{ParetoSet, ScoredItem};
use crate::theory::Char;

/// The number of characters consumed on each row; [`MISMATCH`] where the piece does not match.
pub(super) type ConsumedLengths = SmallVec<u32, 12>;
pub(super) const MISMATCH: u32 = u32::MAX;
/// The score of a row whose match ends where the pivot row's does, and of one that only matches a
/// prefix.
pub(super) const FULL_MATCH_SCORE: u32 = 2;
pub(super) const PARTIAL_MATCH_SCORE: u32 = 1;

/// Number of characters compared to score a start position.
const LOOKAHEAD: usize = 3;
/// Maximum number of source offsets at which the pivot row's string is tried.
const MAX_OCCURRENCES: usize = 6;
/// Minimum number of offset terms tried, regardless of the budget.
const MIN_BREADTH: usize = 24;
/// A substring may be this much shorter than the longest match, since trailing characters may match
/// by chance.
const MAX_SLACK: i64 = 2;

/// The suffixes of the expected strings that remain to be produced.
pub(super) struct ExpectedSuffixes<'a> {
    /// The rows that still match, the pivot row first.
    pub rows: &'a [usize],
    pub texts: &'a [&'a [Char]],
    /// Whether a piece must match on all of `rows`.
    pub must_match_all_rows: bool,
    /// Whether a piece must equal the entire suffix.
    pub must_consume_all: bool,
}

#[derive(Clone, Copy, Debug)]
struct Position<'a> {
    term: &'a OffsetTerm,
    offset: i64,
}

impl Position<'_> {
    #[inline]
    fn evaluate_on_row(&self, row: usize) -> i64 {
        self.term.values[row] + self.offset
    }
}

#[derive(Clone, Copy, Debug)]
enum Extent<'a> {
    OneCharacter,
    Length(Position<'a>),
    End(Position<'a>),
}

/// A substring candidate whose derivation has not been built yet.
#[derive(Clone, Copy, Debug)]
pub(super) struct Substring<'a> {
    inverter: &'a SubstringInverter<'a>,
    source: &'a EvaluatedTerm,
    start: Position<'a>,
    extent: Extent<'a>,
}

/// The substring rules of one nonterminal, and their candidate operands.
#[derive(Debug)]
pub(super) struct SubstringInverter<'a> {
    pub substr: Option<RuleId>,
    pub str_at: Option<RuleId>,
    pub offset_terms: &'a OffsetTermSet,
    pub sources: Vec<&'a EvaluatedTerm>,
    /// The number of alternatives kept at each choice point.
    pub beam_width: usize,
}

/// The bounds on a substring's length on each row, for one start position.
struct LengthBounds {
    /// The characters from the start to the end of the source.
    available: SmallVec<i64, 12>,
    /// How many of those match the expected string.
    matching: SmallVec<i64, 12>,
}

impl<'a> SubstringInverter<'a> {
    /// Returns the best substrings of at most `max_size` nodes for each length that they have on
    /// the pivot row.
    pub fn find_substrings(
        &'a self,
        bank: &Bank,
        expected: &ExpectedSuffixes<'_>,
        max_size: u32,
        budget: &mut WorkBudget,
    ) -> Vec<ScoredItem<(ConsumedLengths, Substring<'a>)>> {
        let occurrences = self.find_occurrences(bank, expected, max_size, budget);
        let work_per_term =
            occurrences.len().max(1) * self.beam_width * (100 + 10 * expected.rows.len());
        let breadth = (budget.remaining_work() as usize / work_per_term)
            .clamp(MIN_BREADTH, self.offset_terms.terms.len().max(MIN_BREADTH));
        let offset_terms = &self.offset_terms.terms[..breadth.min(self.offset_terms.terms.len())];
        let mut found = Vec::new();
        for group in occurrences.chunk_by(|a, b| a.0 == b.0) {
            let source = self.sources[group[0].0];
            let texts: SmallVec<&[Char], 12> = expected
                .rows
                .iter()
                .map(|&row| bank.interner().get_text(source.outputs[row]))
                .collect();
            let start_scores = score_start_offsets(&texts, expected, budget);
            let base_size = source.derivation.size() + 1;
            let search = SubstringSearch { inverter: self, expected, offset_terms, max_size };
            for &(_, source_offset) in group {
                for start in search
                    .find_start_positions(&start_scores, source_offset as i64, base_size, budget)
                    .items()
                {
                    let substring = Substring {
                        inverter: self,
                        source,
                        start: start.item,
                        extent: Extent::OneCharacter,
                    };
                    search.find_extents(
                        substring,
                        base_size + start.size,
                        &compute_length_bounds(&texts, expected, start.item),
                        &mut found,
                        budget,
                    );
                }
            }
        }
        found
    }

    /// Returns the source indices and offsets with the longest matches of the pivot row's string,
    /// ordered by source.
    fn find_occurrences(
        &self,
        bank: &Bank,
        expected: &ExpectedSuffixes<'_>,
        max_size: u32,
        budget: &mut WorkBudget,
    ) -> Vec<(usize, usize)> {
        let mut occurrences: Vec<(usize, usize, usize)> = Vec::new();
        let mut longest = 0;
        for (index, source) in self
            .sources
            .iter()
            .enumerate()
            .filter(|(_, source)| source.derivation.size() + 2 <= max_size)
        {
            let text = bank.interner().get_text(source.outputs[expected.rows[0]]);
            // A literal or a rewritten input must give a longer match than the inputs do.
            let min_len = if source.derivation.size() == 1 && !source.is_constant() {
                1
            } else {
                longest + 1
            };
            let min_len = if expected.must_consume_all { expected.texts[0].len() } else { min_len };
            let matches = (0..text.len()).map(|offset| {
                (common_prefix_len(&text[offset..], expected.texts[0]), index, offset)
            });
            occurrences.extend(
                matches
                    .filter(|&(matching, ..)| matching >= min_len)
                    .inspect(|found| longest = longest.max(found.0)),
            );
            budget.charge_work(20 + 2 * text.len());
        }
        occurrences.retain(|&(matching, ..)| {
            matching >= longest.min(LOOKAHEAD) || self.beam_width > 1 || longest < LOOKAHEAD
        });
        occurrences.sort_by_key(|&(matching, source, offset)| {
            (std::cmp::Reverse(matching), source, offset)
        });
        occurrences
            .iter()
            .take(MAX_OCCURRENCES * self.beam_width)
            .map(|&(_, source, offset)| (source, offset))
            .sorted()
            .collect()
    }
}

/// The search for substrings that are prefixes of the expected suffixes.
struct SubstringSearch<'a, 'w> {
    inverter: &'a SubstringInverter<'a>,
    expected: &'w ExpectedSuffixes<'w>,
    /// The offset terms that fit in the budget.
    offset_terms: &'a [OffsetTerm],
    max_size: u32,
}

impl<'a> SubstringSearch<'a, '_> {
    /// Returns the positions that equal `source_offset` on the pivot row and score highest on the
    /// other rows.
    fn find_start_positions(
        &self,
        start_scores: &[Vec<u8>],
        source_offset: i64,
        base_size: u32,
        budget: &mut WorkBudget,
    ) -> ParetoSet<Position<'a>> {
        let (expected, max_size) = (self.expected, self.max_size - base_size);
        let mut starts = ParetoSet::new(self.inverter.beam_width);
        let max_score: u32 =
            start_scores.iter().map(|row| u32::from(row.iter().copied().max().unwrap_or(0))).sum();
        let row_max_scores: SmallVec<u32, 12> =
            start_scores.iter().map(|row| row.iter().copied().max().unwrap_or(0).into()).collect();
        let score_threshold = if expected.must_match_all_rows { max_score / 3 } else { 1 };
        let mut work = 0;
        'offset_terms: for term in self.offset_terms.iter().filter(|term| term.size <= max_size) {
            let start = Position { term, offset: source_offset - term.values[expected.rows[0]] };
            let size = self.inverter.offset_terms.size_with_offset(term.size, start.offset);
            work += 12;
            let min_score = starts.min_required_score(size).max(score_threshold);
            if size > max_size || min_score > max_score {
                continue;
            }
            let mut score = max_score;
            for ((&row, votes), row_max_score) in
                expected.rows.iter().zip(start_scores).zip(&row_max_scores)
            {
                // The last score of a row applies to every position outside its source.
                let row_score = votes[(start.evaluate_on_row(row) as usize).min(votes.len() - 1)];
                score -= row_max_score - u32::from(row_score);
                work += 2;
                if score < min_score {
                    continue 'offset_terms;
                }
            }
            starts.try_insert(ScoredItem { score, size, item: start }, |a, b| {
                expected.rows.iter().all(|&row| a.evaluate_on_row(row) == b.evaluate_on_row(row))
            });
        }
        budget.charge_work(work);
        starts
    }

    /// Adds to `found` the best extents of `substring`, which has `base_size` nodes so far.
    fn find_extents(
        &self,
        substring: Substring<'a>,
        base_size: u32,
        bounds: &LengthBounds,
        found: &mut Vec<ScoredItem<(ConsumedLengths, Substring<'a>)>>,
        budget: &mut WorkBudget,
    ) {
        let (expected, max_size) = (self.expected, self.max_size);
        let (pivot_row, start) = (expected.rows[0], substring.start);
        let longest = bounds.matching[0];
        // One list for each shortfall from the longest match on the pivot row, and one for anything
        // shorter.
        let mut lists: [ParetoSet<(ConsumedLengths, Substring<'a>)>; MAX_SLACK as usize + 2] =
            std::array::from_fn(|_| ParetoSet::new(self.inverter.beam_width));
        let mut work = 0;
        let mut consider = |extent: Extent<'a>, size: u32| {
            let length = |row: usize| match extent {
                Extent::OneCharacter => 1,
                Extent::Length(length) => length.evaluate_on_row(row),
                Extent::End(end) => end.evaluate_on_row(row) - start.evaluate_on_row(row),
            };
            let consumed = length(pivot_row).min(bounds.available[0]);
            work += 8;
            if size > max_size || consumed < 1 || consumed > longest {
                return;
            }
            let list = &mut lists[(longest - consumed).min(MAX_SLACK + 1) as usize];
            if let Some((score, consumed)) =
                bounds.score_length(expected, length, list.min_required_score(size), &mut work)
            {
                list.try_insert(
                    ScoredItem { score, size, item: (consumed, Substring { extent, ..substring }) },
                    |a, b| a.0 == b.0,
                );
            }
        };
        if self.inverter.str_at.is_some() {
            consider(Extent::OneCharacter, base_size);
        }
        let slacks = if expected.must_consume_all { 0..=0 } else { 0..=MAX_SLACK.min(longest - 1) };
        for term in self.offset_terms.iter().filter(|term| {
            self.inverter.substr.is_some() && base_size + term.size.max(1) <= max_size
        }) {
            let value = term.values[pivot_row];
            let mut offsets: SmallVec<i64, 8> =
                slacks.clone().map(|slack| longest - slack - value).collect();
            if term.size == 0 {
                offsets.extend(
                    (1..longest.min(10))
                        .chain(bounds.find_cheapest_overshoot(self.inverter.offset_terms)),
                );
            } else if !offsets.contains(&0) {
                offsets.push(0);
            }
            for &offset in &offsets {
                consider(
                    Extent::Length(Position { term, offset }),
                    base_size + self.inverter.offset_terms.size_with_offset(term.size, offset),
                );
            }
            if std::ptr::eq(term, start.term) || (start.term.size == 0 && term.size == 0) {
                continue;
            }
            // From a constant start, an end differs from a length only by its offset.
            let ends = slacks
                .clone()
                .map(|slack| start.evaluate_on_row(pivot_row) + longest - slack - value)
                .filter(|_| start.term.size > 0);
            let plain = [start.offset, 0].into_iter().filter(|&offset| {
                term.size > 0
                    && (start.term.size == 0
                        || start.evaluate_on_row(pivot_row) + longest - value - offset > MAX_SLACK)
            });
            for offset in ends.chain(plain) {
                let size = self.inverter.offset_terms.difference_size(
                    term,
                    start.term,
                    offset - start.offset,
                );
                consider(Extent::End(Position { term, offset }), base_size + size);
            }
        }
        budget.charge_work(work);
        found.extend(lists.iter().flat_map(|list| list.items().iter().cloned()));
    }
}

impl LengthBounds {
    /// Returns the score of a substring of `length(row)` characters and the length consumed on each
    /// row, if the score is at least `min_score`.
    #[inline]
    fn score_length(
        &self,
        expected: &ExpectedSuffixes<'_>,
        length: impl Fn(usize) -> i64,
        min_score: u32,
        work: &mut usize,
    ) -> Option<(u32, ConsumedLengths)> {
        let clamped_len =
            |index: usize| length(expected.rows[index]).clamp(0, self.available[index]);
        let slack = self.matching[0] - clamped_len(0);
        let finishes = clamped_len(0) == expected.texts[0].len() as i64;
        let score_row = |index: usize| match clamped_len(index) {
            consumed if consumed > self.matching[index] => 0,
            consumed if finishes || expected.must_consume_all => {
                FULL_MATCH_SCORE * u32::from(consumed == expected.texts[index].len() as i64)
            }
            consumed
                if self.matching[index] - consumed <= slack
                    && (consumed > 0 || expected.texts[index].is_empty()) =>
            {
                FULL_MATCH_SCORE
            }
            consumed if consumed == clamped_len(0) && slack > MAX_SLACK => FULL_MATCH_SCORE,
            _ => PARTIAL_MATCH_SCORE,
        };
        let row_count = expected.rows.len() as u32;
        let min_score = if expected.must_match_all_rows {
            min_score.max(row_count * PARTIAL_MATCH_SCORE + row_count.div_ceil(3))
        } else {
            min_score
        };
        let mut score = row_count * FULL_MATCH_SCORE;
        for index in 0..expected.rows.len() {
            *work += 3;
            let row_score = score_row(index);
            score -= FULL_MATCH_SCORE - row_score;
            if score < min_score || (row_score == 0 && (expected.must_match_all_rows || index == 0))
            {
                return None;
            }
        }
        Some((
            score,
            (0..expected.rows.len())
                .map(
                    |index| {
                        if score_row(index) == 0 { MISMATCH } else { clamped_len(index) as u32 }
                    },
                )
                .collect(),
        ))
    }

    /// A length that reaches the end is a lower bound and not a value, so a larger constant may be
    /// cheaper.
    fn find_cheapest_overshoot(&self, offset_terms: &OffsetTermSet) -> Option<i64> {
        let min_len =
            *self.available.iter().max().filter(|_| self.matching[0] == self.available[0])?;
        (min_len..min_len + 24).min_by_key(|&length| offset_terms.constants().get_size(length))
    }
}

impl Substring<'_> {
    pub fn build_derivation(&self, bank: &Bank) -> Option<Derivation> {
        let SubstringInverter { substr, str_at, offset_terms, .. } = self.inverter;
        let build_position = |position: Position<'_>| {
            offset_terms.add_offset(
                bank,
                offset_terms.build_derivation(bank, position.term),
                position.offset,
            )
        };
        let (source, start) = (self.source.derivation.clone(), build_position(self.start)?);
        let length = match self.extent {
            Extent::OneCharacter => {
                return Some(bank.grammar().apply_rule((*str_at)?, [source, start]));
            }
            Extent::Length(length) => build_position(length)?,
            Extent::End(end) => offset_terms.build_difference(
                bank,
                end.term,
                self.start.term,
                end.offset - self.start.offset,
            )?,
        };
        Some(bank.grammar().apply_rule((*substr)?, [source, start, length]))
    }
}

pub(super) fn common_prefix_len(a: &[Char], b: &[Char]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// Returns, for each row, the score of starting the expected string at each offset of its source,
/// followed by the score for offsets outside it.
fn score_start_offsets(
    sources: &[&[Char]],
    expected: &ExpectedSuffixes<'_>,
    budget: &mut WorkBudget,
) -> Vec<Vec<u8>> {
    let of_row = |(source, text): (&&[Char], &&[Char])| {
        let lookahead = &text[..text.len().min(LOOKAHEAD)];
        let score_offset = |index: usize| match common_prefix_len(&source[index..], lookahead) {
            _ if lookahead.is_empty() && index < source.len() => LOOKAHEAD,
            matching if matching == lookahead.len() => LOOKAHEAD + 2,
            0 => 0,
            matching => matching + 2,
        };
        budget.charge_work(30 + 2 * source.len());
        (0..=source.len()).map(|index| score_offset(index) as u8).collect()
    };
    sources.iter().zip(expected.texts).map(of_row).collect()
}

fn compute_length_bounds(
    sources: &[&[Char]],
    expected: &ExpectedSuffixes<'_>,
    start: Position<'_>,
) -> LengthBounds {
    let suffixes = expected.rows.iter().zip(sources).map(|(&row, source)| {
        source.get(start.evaluate_on_row(row) as usize..).unwrap_or_default()
    });
    let measured = suffixes
        .zip(expected.texts)
        .map(|(rest, text)| (rest.len() as i64, common_prefix_len(rest, text) as i64));
    let (available, matching) = measured.unzip();
    LengthBounds { available, matching }
}
