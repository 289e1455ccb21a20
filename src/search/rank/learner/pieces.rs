//! Finds the pieces that are a prefix of the remaining output on every example.

use itertools::Itertools;
use smallvec::SmallVec;

use super::Language;
use super::numbers::{self, NumberFormat, NumericField};
use super::positions::{Indices, OR_END_COST, SEARCH_COST, Source};
use crate::guide::instantiate;
use crate::problem::{Example, Term};
use crate::runtime::WorkBudget;
use crate::search::rank::cost::{
    Cost, OPERATOR_COST, compute_literal_cost, compute_needle_cost, compute_number_cost,
};
use crate::theory::{Char, Op, Text, Value, text};

/// The number of start positions that are extended to substrings.
const MAX_STARTS: usize = 8;
/// The cost of a substring that is empty or cut short by the end of the input on some example.
const CLAMPING_COST: Cost = 3;
/// The cost of removing punctuation from a substring.
const REMOVAL_COST: Cost = 6;
/// The cost of padding, beyond that of its width.
const PADDING_COST: Cost = 2;
const MAX_PADDING: usize = 16;

/// One length or offset for each example.
pub(super) type Lengths = SmallVec<usize, 8>;

#[derive(Clone, Copy)]
struct Position {
    anchor: usize,
    offset: i64,
}

#[derive(Clone, Copy)]
enum Extent {
    Until(Position),
    Length(i64),
    NextNeedle { needle: usize, or_end: bool },
}

#[derive(Clone)]
enum PieceKind {
    Literal(Text),
    Substring {
        source: usize,
        start: Position,
        extent: Extent,
        removes_punctuation: bool,
    },
    /// `width` minus the index of `anchor` copies of `filler`.
    Padding {
        source: usize,
        anchor: usize,
        width: i64,
        filler: Char,
    },
    /// The minus sign of a source, if it has one.
    Sign {
        source: usize,
    },
    Number {
        field: Box<Piece>,
        format: NumberFormat,
    },
}

/// A part of a concatenation.
#[derive(Clone)]
pub(super) struct Piece {
    kind: PieceKind,
    pub lengths: Lengths,
    pub cost: Cost,
}

impl Piece {
    /// The format, if the piece is a computed number.
    pub fn as_number_format(&self) -> Option<NumberFormat> {
        if let PieceKind::Number { format, .. } = self.kind { Some(format) } else { None }
    }
}

/// Finds the pieces of the outputs of fixed examples.
pub(super) struct PieceFinder<'a> {
    language: &'a Language,
    examples: &'a [&'a Example],
    sources: Vec<Source>,
    /// The numbers in each source, by the index of the source.
    fields: Vec<(usize, NumericField)>,
    /// The punctuation of the inputs that no output has.
    removed: Vec<Char>,
}

impl<'a> PieceFinder<'a> {
    pub fn new(
        language: &'a Language,
        examples: &'a [&'a Example],
        budget: &mut WorkBudget,
    ) -> PieceFinder<'a> {
        let sources = language
            .sources
            .iter()
            .filter_map(|term| Source::new(language, term, examples))
            .collect_vec();
        let anchor_count: usize = sources.iter().map(|source| source.anchors.len()).sum();
        budget.charge_work(3_000 + anchor_count * (200 + 60 * examples.len()));
        let fields = sources.iter().enumerate().flat_map(|(index, source)| {
            numbers::extract_fields(&source.texts).into_iter().map(move |field| (index, field))
        });
        let is_removed = |code: &Char| {
            let mut outputs = examples.iter().filter_map(|example| example.output.as_text());
            !text::is_alphanumeric(*code) && outputs.all(|output| !output.contains(code))
        };
        let characters = language
            .needles
            .iter()
            .map(|needle| &needle[..])
            .chain(language.vocabulary.iter_strings().map(|literal| &literal[..]));
        let removed = characters
            .filter(|chars| chars.len() == 1)
            .map(|chars| chars[0])
            .unique()
            .filter(is_removed)
            .collect();
        PieceFinder { language, examples, fields: fields.collect(), sources, removed }
    }

    /// Finds the pieces of at most `max_cost` that `suffixes` start with.
    pub fn find_pieces(
        &self,
        suffixes: &[&[Char]],
        previous_format: Option<NumberFormat>,
        max_cost: Cost,
        budget: &mut WorkBudget,
    ) -> Vec<Piece> {
        let mut pieces = Vec::new();
        self.find_literals(suffixes, &mut pieces);
        for source in 0..self.sources.len() {
            self.find_substrings(source, suffixes, max_cost, &mut pieces, budget);
            self.find_padding(source, suffixes, &mut pieces);
        }
        self.find_numbers(suffixes, previous_format, max_cost, &mut pieces, budget);
        budget.charge_work(1_000 + 250 * pieces.len());
        pieces
    }

    fn find_literals(&self, suffixes: &[&[Char]], pieces: &mut Vec<Piece>) {
        let is_shared = |&(index, &code): &(usize, &Char)| {
            suffixes.iter().all(|suffix| suffix.get(index) == Some(&code))
                && self.language.vocabulary.has_character(code)
        };
        for len in 1..=suffixes[0].iter().enumerate().take_while(is_shared).count() {
            let literal = &suffixes[0][..len];
            pieces.push(Piece {
                kind: PieceKind::Literal(literal.into()),
                lengths: suffixes.iter().map(|_| len).collect(),
                cost: compute_literal_cost(literal, self.examples),
            });
        }
    }

    fn find_padding(&self, source: usize, suffixes: &[&[Char]], pieces: &mut Vec<Piece>) {
        let Source { anchors, order, texts, .. } = &self.sources[source];
        let has_sign = |text: &[Char]| text.first() == Some(&Char::from('-'));
        let signs: Lengths = texts.iter().map(|text| has_sign(text).into()).collect();
        if signs.contains(&1)
            && suffixes.iter().zip(texts).all(|(suffix, text)| has_sign(suffix) == has_sign(text))
        {
            pieces.push(Piece { kind: PieceKind::Sign { source }, lengths: signs, cost: 1 });
        }
        for filler in ['0', ' ']
            .map(Char::from)
            .into_iter()
            .filter(|&code| self.language.vocabulary.has_character(code))
        {
            let runs: Indices = suffixes
                .iter()
                .map(|suffix| suffix.iter().take_while(|&&code| code == filler).count() as i64)
                .collect();
            let Some(pivot) = runs.iter().position_max().filter(|&row| runs[row] > 0) else {
                continue;
            };
            for (&anchor, run) in order
                .iter()
                .skip(1)
                .take(12)
                .cartesian_product((runs[pivot] - 1).max(1)..=runs[pivot])
            {
                let (indices, width) =
                    (&anchors[anchor].indices, anchors[anchor].indices[pivot] + run);
                let lengths: Lengths =
                    indices.iter().map(|index| (width - index).max(0) as usize).collect();
                let fits = lengths.iter().zip(&runs).all(|(&len, &run)| len as i64 <= run);
                if fits && width as usize <= MAX_PADDING && !indices.contains(&-1) {
                    let is_before_source =
                        suffixes[pivot][run as usize..].starts_with(&texts[pivot]);
                    let cost =
                        PADDING_COST + anchors[anchor].cost + 2 * Cost::from(!is_before_source);
                    pieces.push(Piece {
                        kind: PieceKind::Padding { source, anchor, width, filler },
                        lengths,
                        cost,
                    });
                }
            }
        }
    }

    fn find_numbers(
        &self,
        suffixes: &[&[Char]],
        previous_format: Option<NumberFormat>,
        max_cost: Cost,
        pieces: &mut Vec<Piece>,
        budget: &mut WorkBudget,
    ) {
        for expected in numbers::parse_leading_numbers(suffixes) {
            for (source, field) in &self.fields {
                budget.charge_work(3_000);
                let Some((format, cost)) = numbers::infer_format(field, &expected, previous_format)
                else {
                    continue;
                };
                let Some(max_field_cost) = max_cost.checked_sub(cost) else { continue };
                let texts = field.ranges.iter().zip(&self.sources[*source].texts);
                let texts = texts.map(|(range, text)| &text[range.clone()]).collect_vec();
                let mut substrings = Vec::new();
                self.find_substrings(*source, &texts, max_field_cost, &mut substrings, budget);
                substrings.retain(|piece| {
                    piece.lengths.iter().copied().eq(texts.iter().map(|text| text.len()))
                });
                pieces.extend(substrings.into_iter().min_by_key(|piece| piece.cost).map(|field| {
                    Piece {
                        lengths: expected.iter().map(|number| number.len).collect(),
                        cost: cost + field.cost,
                        kind: PieceKind::Number { field: Box::new(field), format },
                    }
                }));
            }
        }
    }

    /// Returns the cheapest positions of `source` at which every row continues as `suffixes` do.
    fn find_starts(
        &self,
        source: &Source,
        suffixes: &[&[Char]],
        pivot: usize,
        max_cost: Cost,
    ) -> Vec<(Cost, Position, Indices)> {
        let mut starts: Vec<(Cost, Position, Indices)> = Vec::new();
        for index in
            source.texts[pivot].iter().positions(|code| Some(code) == suffixes[pivot].first())
        {
            for &anchor in &source.order {
                let offset = index as i64 - source.anchors[anchor].indices[pivot];
                let cost = source.anchors[anchor].compute_cost(offset);
                let indices = source.anchors[anchor].indices.iter().map(|index| index + offset);
                let may_continue =
                    |(row, index): (usize, i64)| match source.texts[row].get(index as usize) {
                        Some(code) => suffixes[row].first().is_none_or(|expected| expected == code),
                        None => true,
                    };
                if cost <= max_cost && indices.clone().enumerate().all(may_continue) {
                    starts.push((cost, Position { anchor, offset }, indices.collect()));
                }
            }
        }
        let count_matching = |indices: &Indices| {
            let rows = indices.iter().zip(&source.texts).zip(suffixes);
            let lookaheads = rows.map(|((&index, text), suffix)| {
                count_common(text.get(index as usize..).unwrap_or_default(), suffix)
            });
            lookaheads.map(|len| len.min(4) as Cost).sum::<Cost>() * 3 / indices.len() as Cost
        };
        starts
            .sort_by_cached_key(|(cost, _, indices)| (cost + 12 - count_matching(indices), *cost));
        starts.into_iter().unique_by(|(.., indices)| indices.clone()).take(MAX_STARTS).collect()
    }

    fn find_substrings(
        &self,
        source_index: usize,
        suffixes: &[&[Char]],
        max_cost: Cost,
        pieces: &mut Vec<Piece>,
        budget: &mut WorkBudget,
    ) {
        let source = &self.sources[source_index];
        let Some(pivot) = suffixes.iter().position_max_by_key(|suffix| suffix.len()) else {
            return;
        };
        budget.charge_work(source.order.len() * (20 + source.texts[pivot].len()));
        for (start_cost, start, indices) in self.find_starts(source, suffixes, pivot, max_cost) {
            budget.charge_work(1_000 + source.order.len() * 100);
            let rests = indices
                .iter()
                .zip(&source.texts)
                .map(|(&index, text)| text.get(index as usize..).unwrap_or_default());
            let rests: SmallVec<&[Char], 8> = rests.collect();
            let exact: Lengths = rests
                .iter()
                .zip(suffixes)
                .map(|(rest, suffix)| count_common(rest, suffix))
                .collect();
            let loose: Lengths = rests
                .iter()
                .zip(suffixes)
                .map(|(rest, suffix)| self.count_common_after_removal(rest, suffix))
                .collect();
            let has_removal =
                loose.iter().zip(&exact).zip(&rests).any(|((&loose, &exact), rest)| {
                    rest[exact..loose.max(exact)].iter().any(|code| !self.removed.contains(code))
                });
            let mut add_extent = |extent: Extent, cost: Cost, get_length: &dyn Fn(usize) -> i64| {
                let get_span =
                    |row: usize| get_length(row).clamp(0, rests[row].len() as i64) as usize;
                let is_within =
                    |limits: &Lengths| (0..rests.len()).all(|row| get_span(row) <= limits[row]);
                let removes_punctuation = !is_within(&exact);
                if get_span(pivot) == 0
                    || removes_punctuation && !(has_removal && is_within(&loose))
                {
                    return;
                }
                let is_clamped = (0..rests.len())
                    .any(|row| get_span(row) == 0 || get_span(row) as i64 != get_length(row));
                let is_whole = start_cost + cost == 0;
                let cost = start_cost
                    + cost
                    + if is_whole { 1 } else { OPERATOR_COST }
                    + CLAMPING_COST * Cost::from(is_clamped && !is_whole)
                    + REMOVAL_COST * Cost::from(removes_punctuation);
                let count_kept = |row: usize| {
                    rests[row][..get_span(row)]
                        .iter()
                        .filter(|code| !removes_punctuation || !self.removed.contains(code))
                        .count()
                };
                if cost <= max_cost {
                    let kind = PieceKind::Substring {
                        source: source_index,
                        start,
                        extent,
                        removes_punctuation,
                    };
                    pieces.push(Piece {
                        kind,
                        lengths: (0..rests.len()).map(count_kept).collect(),
                        cost,
                    });
                }
            };
            for len in 1..=exact[pivot] as i64 {
                add_extent(Extent::Length(len), 1 + compute_number_cost(len), &|_| len);
            }
            for &anchor in source.order.iter().skip(1) {
                let end = &source.anchors[anchor];
                let longest = indices[pivot] + exact[pivot] as i64 - end.indices[pivot];
                for offset in [0, end.width, longest, longest - 1].into_iter().dedup() {
                    let get_length = |row: usize| end.indices[row] + offset - indices[row];
                    add_extent(
                        Extent::Until(Position { anchor, offset }),
                        end.compute_cost(offset),
                        &get_length,
                    );
                }
            }
            // These come last, since they repeat the start position and so lose ties.
            for (needle, chars) in self.language.needles.iter().enumerate() {
                let found: SmallVec<Option<usize>, 8> =
                    rests.iter().map(|rest| text::find_substring(rest, chars)).collect();
                let or_end = found.contains(&None);
                let cost =
                    SEARCH_COST + compute_needle_cost(chars) + OR_END_COST * Cost::from(or_end);
                add_extent(Extent::NextNeedle { needle, or_end }, cost, &|row| {
                    found[row].unwrap_or(rests[row].len()) as i64
                });
            }
        }
    }

    /// Returns the length of the longest prefix of `source` that, without the removed punctuation, is
    /// a prefix of `expected`.
    fn count_common_after_removal(&self, source: &[Char], expected: &[Char]) -> usize {
        let mut expected = expected.iter();
        source
            .iter()
            .take_while(|code| self.removed.contains(code) || expected.next() == Some(code))
            .count()
    }

    /// Builds the term of `piece`.
    pub fn build_term(&self, piece: &Piece) -> Term {
        match &piece.kind {
            PieceKind::Literal(literal) => build_string(literal),
            PieceKind::Sign { source } => instantiate(
                "(ite (str.prefixof \"-\" a) \"-\" \"\")",
                &[&self.sources[*source].term],
            ),
            PieceKind::Number { field, format } => format.build_term(&self.build_term(field)),
            &PieceKind::Padding { source, anchor, width, filler } => {
                let index = self.sources[source].build_position(self.language, anchor, 0);
                let max_len = piece
                    .lengths
                    .iter()
                    .copied()
                    .fold((width as usize).saturating_sub(1), usize::max);
                instantiate(
                    "(str.substr a 0 (- b c))",
                    &[&build_string(&vec![filler; max_len]), &Term::literal(width), &index],
                )
            }
            &PieceKind::Substring { source, start, extent, removes_punctuation } => {
                let substring = self.build_substring(&self.sources[source], start, extent);
                let removed = self.removed.iter().filter(|_| removes_punctuation);
                removed.fold(substring, |text, &code| {
                    instantiate("(str.replace_all a b \"\")", &[&text, &build_string(&[code])])
                })
            }
        }
    }

    fn build_substring(&self, source: &Source, start: Position, extent: Extent) -> Term {
        let from = source.build_position(self.language, start.anchor, start.offset);
        let is_at_start = from == Term::literal(0);
        let end = match extent {
            Extent::Length(1) => return Term::op(Op::StrAt, [source.term.clone(), from]),
            Extent::Length(len) => {
                return Term::op(Op::StrSubstr, [source.term.clone(), from, Term::literal(len)]);
            }
            Extent::Until(end) => source.build_position(self.language, end.anchor, end.offset),
            Extent::NextNeedle { needle, or_end } => {
                source.build_search(&self.language.needles[needle], &from, or_end)
            }
        };
        let template = match (is_at_start, end.as_op() == Some(Op::StrLen)) {
            (true, true) => "a",
            (false, false) => "(str.substr a b (- c b))",
            _ => "(str.substr a b c)",
        };
        instantiate(template, &[&source.term, &from, &end])
    }
}

fn count_common(left: &[Char], right: &[Char]) -> usize {
    left.iter().zip(right).take_while(|(left, right)| left == right).count()
}

fn build_string(chars: &[Char]) -> Term {
    Term::literal(Value::Text(chars.into()))
}
