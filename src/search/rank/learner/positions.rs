//! The positions in one input that substrings start and end near.

use foldhash::HashSet;
use itertools::Itertools;
use smallvec::SmallVec;

use super::Language;
use crate::guide::{find_last_index, instantiate};
use crate::problem::{Example, Term};
use crate::search::rank::cost::{Cost, compute_needle_cost, compute_number_cost};
use crate::theory::{Op, Text, Value, text};

/// The number of occurrences of a delimiter that are counted.
const MAX_OCCURRENCES: u32 = 6;
/// The cost of searching for a delimiter.
pub(super) const SEARCH_COST: Cost = 3;
/// The cost of taking the end of the input where a delimiter is missing.
pub(super) const OR_END_COST: Cost = 2;
/// The cost of a position that is not relative to a delimiter, beyond that of its offset.
const FIXED_OFFSET_COST: Cost = 2;

/// One integer for each example.
pub(super) type Indices = SmallVec<i64, 8>;

#[derive(Clone, Copy)]
enum AnchorKind {
    Start,
    End,
    Param(usize),
    /// The first occurrence of `needle`, after the anchor `previous` if there is one.
    Next {
        needle: usize,
        previous: Option<usize>,
        or_end: bool,
    },
    Last {
        needle: usize,
    },
}

/// A position up to a constant offset.
pub(super) struct Anchor {
    kind: AnchorKind,
    pub indices: Indices,
    pub cost: Cost,
    /// The length of the delimiter at the position.
    pub width: i64,
}

impl Anchor {
    /// The cost of the position `offset` characters after this one.
    pub fn compute_cost(&self, offset: i64) -> Cost {
        let distance = if offset < 0 { -offset } else { offset.min((offset - self.width).abs()) };
        match self.kind {
            _ if distance == 0 => self.cost,
            AnchorKind::Start | AnchorKind::End => {
                self.cost + FIXED_OFFSET_COST + compute_number_cost(distance)
            }
            _ => self.cost + 1 + compute_number_cost(distance),
        }
    }
}

/// An input with its value on each example, and its anchors by increasing cost.
pub(super) struct Source {
    pub term: Term,
    pub texts: Vec<Text>,
    pub anchors: Vec<Anchor>,
    /// The indices of the distinct anchors, by increasing cost.
    pub order: Vec<usize>,
}

impl Source {
    pub fn new(language: &Language, term: &Term, examples: &[&Example]) -> Option<Source> {
        let texts =
            examples.iter().map(|example| term.evaluate(&example.inputs)?.as_text().cloned());
        let texts: Vec<Text> = texts.collect::<Option<_>>()?;
        let mut source =
            Source { term: term.clone(), texts, anchors: Vec::new(), order: Vec::new() };
        let lengths: Indices = source.texts.iter().map(|text| text.len() as i64).collect();
        source.add_anchor(AnchorKind::Start, lengths.iter().map(|_| 0).collect(), 0, 0);
        source.add_anchor(AnchorKind::End, lengths, 0, 0);
        for (index, param) in language.integer_params.iter().enumerate() {
            let values =
                examples.iter().map(|example| param.evaluate(&example.inputs)?.as_int()?.to_i64());
            let values = values.map(|value| value.filter(|number| number.unsigned_abs() < 1 << 32));
            if let Some(indices) = values.collect() {
                source.add_anchor(AnchorKind::Param(index), indices, 1, 0);
            }
        }
        let mut first_occurrences = Vec::new();
        for (needle, chars) in language.needles.iter().enumerate() {
            let mut previous = None;
            for _ in 0..MAX_OCCURRENCES {
                previous = source.add_search(language, needle, previous);
                let Some(anchor) = previous else { break };
                if matches!(source.anchors[anchor].kind, AnchorKind::Next { previous: None, .. }) {
                    first_occurrences.push((needle, anchor));
                }
            }
            let indices: Indices =
                source.texts.iter().map(|text| find_last_index(text, chars)).collect();
            let cost = SEARCH_COST
                + 2
                + compute_needle_cost(chars)
                + OR_END_COST * Cost::from(indices.contains(&-1));
            source.add_anchor(AnchorKind::Last { needle }, indices, cost, chars.len());
        }
        for (&(first, anchor), needle) in
            first_occurrences.iter().cartesian_product(0..language.needles.len())
        {
            if first != needle {
                source.add_search(language, needle, Some(anchor));
            }
        }
        let mut seen = HashSet::default();
        let by_cost = (0..source.anchors.len()).sorted_by_key(|&index| source.anchors[index].cost);
        let anchors = &source.anchors;
        source.order = by_cost
            .filter(|&index| {
                seen.insert((&anchors[index].indices, anchors[index].width)) || index < 2
            })
            .collect();
        drop(seen);
        Some(source)
    }

    fn add_anchor(&mut self, kind: AnchorKind, indices: Indices, cost: Cost, width: usize) {
        if indices.iter().any(|&index| index >= 0) {
            self.anchors.push(Anchor { kind, indices, cost, width: width as i64 });
        }
    }

    /// Adds the next occurrence of `needle` after the anchor `previous`. Returns its index if every
    /// example has one.
    fn add_search(
        &mut self,
        language: &Language,
        needle: usize,
        previous: Option<usize>,
    ) -> Option<usize> {
        let (chars, origin) =
            (&language.needles[needle], previous.map(|index| &self.anchors[index]));
        let search = |(row, text): (usize, &Text)| {
            text::index_of(text, chars, origin.map_or(0, |anchor| anchor.indices[row] + 1))
        };
        let indices: Indices = self.texts.iter().enumerate().map(search).collect();
        let cost = match origin {
            Some(Anchor { kind: AnchorKind::Next { needle: same, .. }, cost, .. })
                if *same == needle =>
            {
                cost + 2
            }
            _ => origin.map_or(0, |anchor| anchor.cost) + SEARCH_COST + compute_needle_cost(chars),
        };
        indices.iter().any(|&index| index >= 0).then_some(())?;
        let is_total = !indices.contains(&-1);
        if !is_total {
            let ends = indices
                .iter()
                .zip(&self.texts)
                .map(|(&index, text)| if index < 0 { text.len() as i64 } else { index });
            self.add_anchor(
                AnchorKind::Next { needle, previous, or_end: true },
                ends.collect(),
                cost + OR_END_COST,
                chars.len(),
            );
        }
        let cost = cost + OR_END_COST * Cost::from(!is_total);
        self.add_anchor(
            AnchorKind::Next { needle, previous, or_end: false },
            indices,
            cost,
            chars.len(),
        );
        is_total.then_some(self.anchors.len() - 1)
    }

    /// Builds the term for the anchor at index `anchor`, plus `offset`.
    pub fn build_position(&self, language: &Language, anchor: usize, offset: i64) -> Term {
        let base = match self.anchors[anchor].kind {
            AnchorKind::Start => return Term::literal(offset),
            AnchorKind::End => Term::op(Op::StrLen, [self.term.clone()]),
            AnchorKind::Param(index) => language.integer_params[index].clone(),
            AnchorKind::Last { needle } => {
                let needle = Term::literal(Value::Text(language.needles[needle].clone()));
                instantiate("(str.last_indexof a b)", &[&self.term, &needle])
            }
            AnchorKind::Next { needle, previous, or_end } => {
                let from = previous.map_or(Term::literal(0), |previous| {
                    self.build_position(language, previous, 1)
                });
                self.build_search(&language.needles[needle], &from, or_end)
            }
        };
        if offset == 0 { base } else { Term::op(Op::Add, [base, Term::literal(offset)]) }
    }

    /// Builds the index of `needle` from the index `from`, or the length if `or_end` is set and there
    /// is none.
    pub fn build_search(&self, needle: &Text, from: &Term, or_end: bool) -> Term {
        let template =
            if or_end { "(str.indexof (str.++ a b) b c)" } else { "(str.indexof a b c)" };
        instantiate(template, &[&self.term, &Term::literal(Value::Text(needle.clone())), from])
    }
}
