//! Inverts `str.++`: a search for a low-cost path over vectors of offsets into the expected
//! strings.
//!
//! An edge is a piece, a prefix of the remaining strings: a banked term, a substring, or a numeral.
//! When the path need not match every row, mismatching rows are dropped, and the search keeps the
//! best trade-offs of row count against size.

use foldhash::HashMap;

use super::atoms::EvaluatedTerm;
use super::substrings::{
    ConsumedLengths, ExpectedSuffixes, FULL_MATCH_SCORE, MISMATCH, PARTIAL_MATCH_SCORE, Substring,
    SubstringInverter,
};
use crate::problem::{Derivation, NonterminalId, RuleId};
use crate::runtime::WorkBudget;
use crate::search::Goal;
use crate::search::bank::{Bank, TermId};
use crate::search::deduce::ints::OffsetTermSet;
use crate::search::deduce::pareto::{ParetoSet, ScoredItem};
use crate::theory::batch_eval::Lane;
use crate::theory::{Char, text};

/// Weight of one matched character in the search priority, in term nodes.
const NODES_PER_CHARACTER: i64 = 3;
const MAX_NUMERAL_DIGITS: usize = 3;

/// The sources of pieces for one nonterminal.
pub(super) struct OperandSources<'a> {
    pub substring_inverter: Option<SubstringInverter<'a>>,
    /// `str.from_int` and the offset terms of its operand.
    pub numerals: Option<(RuleId, &'a OffsetTermSet)>,
    /// Terms that are not in the bank.
    pub unbanked_terms: Vec<&'a EvaluatedTerm>,
    /// The rule that concatenates a piece and a suffix, and the nonterminals of both.
    pub concat: Option<(RuleId, NonterminalId, NonterminalId)>,
}

#[derive(Clone)]
enum Piece<'a> {
    Banked(NonterminalId, TermId),
    Substring(Substring<'a>),
    Built(Derivation),
}

#[derive(Clone)]
struct State<'a> {
    /// The nonterminal that must derive the remaining suffix.
    nonterminal: NonterminalId,
    offsets: ConsumedLengths,
    score: u32,
    size: u32,
    /// The parent state's index, the rule that concatenates this piece and the suffix if there is
    /// one, and the piece.
    incoming_edge: Option<(usize, Option<RuleId>, Piece<'a>)>,
}

/// The leading pieces of a string in reverse order, each with the rule that concatenates it and its
/// suffix.
#[derive(Clone)]
pub(super) struct ConcatPrefix(Vec<(RuleId, Derivation)>);

impl ConcatPrefix {
    pub fn concat_with(&self, bank: &Bank, rest: Derivation) -> Derivation {
        self.0.iter().fold(rest, |rest, (rule, piece)| {
            bank.grammar().apply_rule(*rule, [piece.clone(), rest])
        })
    }
}

/// The search for one goal.
pub(super) struct ConcatSearch<'a> {
    bank: &'a Bank,
    piece_sources: &'a HashMap<NonterminalId, OperandSources<'a>>,
    /// The rows searched on, the pivot row first, and their expected strings.
    rows: &'a [usize],
    texts: Vec<&'a [Char]>,
    must_match_all_rows: bool,
    max_size: u32,
    /// The banked terms of each nonterminal that occur in the pivot row's string.
    occurring_terms: HashMap<NonterminalId, Vec<TermId>>,
    states: Vec<State<'a>>,
    /// The best states at each offset of the pivot row; the last entry holds complete paths.
    best_by_offset: Vec<ParetoSet<(usize, ConsumedLengths)>>,
    frontier: Vec<usize>,
}

impl<'a> ConcatSearch<'a> {
    /// `rows` are the rows of `goal` to search on; the first must expect a non-empty string.
    pub fn new(
        bank: &'a Bank,
        piece_sources: &'a HashMap<NonterminalId, OperandSources<'a>>,
        goal: &Goal,
        rows: &'a [usize],
        must_match_all_rows: bool,
        max_size: u32,
    ) -> ConcatSearch<'a> {
        let texts: Vec<&[Char]> =
            rows.iter().map(|&row| bank.interner().get_text(goal.expected[row])).collect();
        let depth = piece_sources
            .values()
            .filter_map(|sources| Some(sources.substring_inverter.as_ref()?.beam_width))
            .max()
            .unwrap_or(1);
        let offsets = std::iter::repeat_n(0, rows.len()).collect();
        let start = State {
            nonterminal: goal.nonterminal,
            offsets,
            score: FULL_MATCH_SCORE * rows.len() as u32,
            size: 0,
            incoming_edge: None,
        };
        let mut best_by_offset = vec![ParetoSet::new(depth + 1); texts[0].len()];
        best_by_offset[0].try_insert(
            ScoredItem { score: start.score, size: 0, item: (0, start.offsets.clone()) },
            |_, _| false,
        );
        best_by_offset.push(ParetoSet::new(1));
        let occurring = HashMap::default();
        ConcatSearch {
            bank,
            piece_sources,
            rows,
            texts,
            must_match_all_rows,
            max_size,
            occurring_terms: occurring,
            states: vec![start],
            best_by_offset,
            frontier: vec![0],
        }
    }

    /// Searches until `budget` is exhausted, or for a multiple of the steps that the first complete
    /// path took. Unless `must_match_all_rows` is set, one path is completed even after that, since
    /// the pivot row needs a term of any quality.
    pub fn run_search(&mut self, budget: &mut WorkBudget) {
        let (mut step_count, mut max_steps) = (0, None);
        loop {
            let must_finish = !self.must_match_all_rows
                && max_steps.is_none()
                && !budget.context().stop.is_raised();
            if max_steps.is_some_and(|allowed| step_count >= allowed)
                || (budget.is_exhausted() && !must_finish)
            {
                return;
            }
            let Some(state) = self.pop_next_state(step_count % 2 == 1 && !budget.is_exhausted())
            else {
                return;
            };
            budget.run_with_limit(
                budget.remaining_work() / if step_count == 0 { 3 } else { 5 },
                |budget| self.expand_state(state, budget),
            );
            step_count += 1;
            if !self.best_by_offset[self.texts[0].len()].items().is_empty() {
                max_steps.get_or_insert(4 * step_count + 8);
            }
        }
    }

    /// Returns the complete paths as terms: the highest coverage first, then by decreasing size.
    pub fn build_complete_terms(&self) -> Vec<Derivation> {
        let term = |state: usize| {
            let (parent, _, last) = self.states[state].incoming_edge.as_ref()?;
            Some(self.build_prefix(*parent)?.concat_with(self.bank, self.build_derivation(last)?))
        };
        self.best_by_offset[self.texts[0].len()]
            .items()
            .iter()
            .filter_map(|path| term(path.item.0))
            .collect()
    }

    /// Returns the incomplete path with the most progress on all rows for its size, the nonterminal
    /// of its suffix, and its offsets.
    pub fn find_best_prefix(&self) -> Option<(ConcatPrefix, NonterminalId, ConsumedLengths)> {
        let gain = |state: &State<'_>| {
            let progress: i64 = state.offsets.iter().map(|&offset| i64::from(offset)).sum();
            NODES_PER_CHARACTER * progress - i64::from(state.size) * self.rows.len() as i64
        };
        let unfinished = self
            .states
            .iter()
            .enumerate()
            .filter(|(_, state)| matches!(state.incoming_edge, Some((_, Some(_), _))));
        let (index, state) = unfinished
            .filter(|(_, state)| !state.offsets.contains(&MISMATCH))
            .max_by_key(|(_, state)| gain(state))?;
        Some((self.build_prefix(index)?, state.nonterminal, state.offsets.clone()))
    }

    fn build_prefix(&self, mut state: usize) -> Option<ConcatPrefix> {
        let mut pieces = Vec::new();
        while let Some((parent, rule, piece)) = &self.states[state].incoming_edge {
            pieces.push(((*rule)?, self.build_derivation(piece)?));
            state = *parent;
        }
        Some(ConcatPrefix(pieces))
    }

    fn build_derivation(&self, piece: &Piece<'_>) -> Option<Derivation> {
        match piece {
            Piece::Banked(nonterminal, id) => Some(self.bank.build_derivation(*nonterminal, *id)),
            Piece::Substring(slice) => slice.build_derivation(self.bank),
            Piece::Built(derivation) => Some(derivation.clone()),
        }
    }

    /// Pops the state with the highest score if `prefer_coverage` is set, otherwise the one with
    /// the most progress for its size.
    fn pop_next_state(&mut self, prefer_coverage: bool) -> Option<usize> {
        let finished = &self.best_by_offset[self.texts[0].len()];
        self.frontier.retain(|&index| {
            let State { offsets, size, .. } = &self.states[index];
            let active_row_count =
                offsets.iter().filter(|&&offset| offset != MISMATCH).count() as u32;
            let is_listed = self.best_by_offset[offsets[0] as usize]
                .items()
                .iter()
                .any(|listed| listed.item.0 == index);
            is_listed
                && *size < self.max_size
                && finished.min_required_score(size + 1) <= active_row_count * FULL_MATCH_SCORE
        });
        let priority = |&frontier_index: &usize| {
            let state = &self.states[self.frontier[frontier_index]];
            let progress =
                NODES_PER_CHARACTER * i64::from(state.offsets[0]) - i64::from(state.size);
            if prefer_coverage {
                (i64::from(state.score), progress)
            } else {
                (progress, i64::from(state.score))
            }
        };
        let frontier_index = (0..self.frontier.len()).max_by_key(priority)?;
        Some(self.frontier.swap_remove(frontier_index))
    }

    fn expand_state(&mut self, index: usize, budget: &mut WorkBudget) {
        let state = self.states[index].clone();
        let active_rows: Vec<usize> = (0..self.rows.len())
            .filter(|&row_index| state.offsets[row_index] != MISMATCH)
            .collect();
        let rows: Vec<usize> = active_rows.iter().map(|&row_index| self.rows[row_index]).collect();
        let texts: Vec<&[Char]> = active_rows
            .iter()
            .map(|&row_index| &self.texts[row_index][state.offsets[row_index] as usize..])
            .collect();
        let Some(sources) = self.piece_sources.get(&state.nonterminal) else { return };
        // Pieces of the state's own nonterminal can end the path, and those of the first operand
        // can continue it.
        let mut roles = vec![(
            state.nonterminal,
            true,
            sources.concat.filter(|concat| concat.1 == state.nonterminal),
        )];
        roles.extend(
            sources
                .concat
                .filter(|concat| concat.1 != state.nonterminal)
                .map(|concat| (concat.1, false, Some(concat))),
        );
        for (piece_nonterminal, may_end, concat) in roles {
            let expected = ExpectedSuffixes {
                rows: &rows,
                texts: &texts,
                must_match_all_rows: self.must_match_all_rows,
                must_consume_all: concat.is_none(),
            };
            for ScoredItem { score, size, item: (consumed, piece) } in
                self.find_pieces(piece_nonterminal, &expected, self.max_size - state.size, budget)
            {
                let ends = consumed[0] as usize == texts[0].len();
                if (ends && !may_end) || (!ends && concat.is_none()) {
                    continue;
                }
                let concat = concat.filter(|_| !ends);
                let mut offsets = state.offsets.clone();
                active_rows.iter().zip(&consumed).for_each(|(&row_index, &consumed)| {
                    offsets[row_index] = offsets[row_index].saturating_add(consumed)
                });
                let size = state.size
                    + size
                    + concat.map_or(0, |concat| self.bank.grammar()[concat.0].size);
                let listed = ScoredItem { score, size, item: (self.states.len(), offsets.clone()) };
                if size <= self.max_size
                    && self.best_by_offset[offsets[0] as usize]
                        .try_insert(listed, |a, b| a.1 == b.1)
                {
                    let (nonterminal, rule) = concat
                        .map_or((piece_nonterminal, None), |(rule, _, rest)| (rest, Some(rule)));
                    self.frontier.extend(rule.map(|_| self.states.len()));
                    self.states.push(State {
                        nonterminal,
                        offsets,
                        score,
                        size,
                        incoming_edge: Some((index, rule, piece)),
                    });
                    if ends && score == FULL_MATCH_SCORE * self.rows.len() as u32 {
                        self.max_size = size - 1;
                    }
                }
            }
            if state.size >= self.max_size {
                return;
            }
        }
    }

    fn find_pieces(
        &mut self,
        piece_nonterminal: NonterminalId,
        expected: &ExpectedSuffixes<'_>,
        max_size: u32,
        budget: &mut WorkBudget,
    ) -> Vec<ScoredItem<(ConsumedLengths, Piece<'a>)>> {
        let (bank, table) = (self.bank, self.bank.term_table(piece_nonterminal));
        let occurring = self.occurring_terms.entry(piece_nonterminal).or_insert_with(|| {
            let max_term_count = (budget.remaining_work() / 60).max(200) as usize;
            let occurs = |lane: Lane| {
                Some(bank.interner().get_text(lane))
                    .filter(|chars| !chars.is_empty())
                    .and_then(|chars| text::find_substring(self.texts[0], chars))
            };
            budget.charge_work(15 * max_term_count.min(table.len() as usize));
            table
                .iter()
                .take(max_term_count)
                .filter(|(_, lanes)| occurs(lanes[self.rows[0]]).is_some())
                .map(|(id, _)| id)
                .collect()
        });
        budget.charge_work(200 + 10 * occurring.len());
        let mut pieces = Vec::new();
        let mut add = |texts: &dyn Fn(usize) -> &'a [Char],
                       size: u32,
                       piece: &dyn Fn() -> Option<Piece<'a>>| {
            if size <= max_size
                && let Some((score, consumed)) = score_piece(expected, texts)
                && let Some(piece) = piece()
            {
                pieces.push(ScoredItem { score, size, item: (consumed, piece) });
            }
        };
        for &id in occurring.iter() {
            add(&|row| bank.interner().get_text(table.outputs(id)[row]), table.size(id), &|| {
                Some(Piece::Banked(piece_nonterminal, id))
            });
        }
        let Some(sources) = self.piece_sources.get(&piece_nonterminal) else { return pieces };
        for term in &sources.unbanked_terms {
            add(
                &|row| bank.interner().get_text(term.outputs[row]),
                term.derivation.size(),
                &|| Some(Piece::Built(term.derivation.clone())),
            );
        }
        if let Some((rule, offset_terms)) = sources.numerals {
            let pivot_text: &'a [Char] =
                &self.texts[0][self.texts[0].len() - expected.texts[0].len()..];
            let digits = pivot_text
                .iter()
                .take(MAX_NUMERAL_DIGITS)
                .take_while(|&&code| text::is_digit(code))
                .count();
            for numeral in (1..=digits)
                .map(|len| &pivot_text[..len])
                .filter(|chars| chars.len() == 1 || chars[0] != Char::from('0'))
            {
                let number = text::to_int(numeral).to_i64_saturating();
                let built = || {
                    Some(Piece::Built(bank.grammar().apply_rule(
                        rule,
                        [offset_terms.constants().build_derivation(bank, number)?],
                    )))
                };
                add(&|_| numeral, 1 + offset_terms.constants().get_size(number), &built);
            }
        }
        budget.charge_work(pieces.len() * (60 + 8 * expected.rows.len()));
        let slices = sources
            .substring_inverter
            .iter()
            .flat_map(|slicer| slicer.find_substrings(bank, expected, max_size, budget));
        pieces.extend(slices.map(|ScoredItem { score, size, item }| ScoredItem {
            score,
            size,
            item: (item.0, Piece::Substring(item.1)),
        }));
        pieces
    }
}

/// Returns the score of the piece whose value on each row is `piece(row)`, and the length that it
/// consumes on each row.
fn score_piece<'a>(
    expected: &ExpectedSuffixes<'_>,
    piece: &dyn Fn(usize) -> &'a [Char],
) -> Option<(u32, ConsumedLengths)> {
    let pivot_piece = piece(expected.rows[0]);
    if pivot_piece.is_empty() || !expected.texts[0].starts_with(pivot_piece) {
        return None;
    }
    let must_finish = expected.must_consume_all || pivot_piece.len() == expected.texts[0].len();
    let (mut score, mut consumed) = (0, ConsumedLengths::new());
    for (row_index, (&row, text)) in expected.rows.iter().zip(expected.texts).enumerate() {
        let piece = piece(row);
        if text.starts_with(piece) && (!must_finish || piece.len() == text.len()) {
            score += if piece.is_empty() && !text.is_empty() {
                PARTIAL_MATCH_SCORE
            } else {
                FULL_MATCH_SCORE
            };
            consumed.push(piece.len() as u32);
        } else if expected.must_match_all_rows || row_index == 0 {
            return None;
        } else {
            consumed.push(MISMATCH);
        }
    }
    Some((score, consumed))
}
