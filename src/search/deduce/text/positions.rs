//! Positions and counts derived from delimiters: the third comma, the next space or else the end,
//! the number of dashes.
//!
//! Enumeration reaches these late, because their terms are large, but they are few.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashSet;

use super::atoms::{EvaluatedTerm, StringAtoms};
use crate::problem::{NonterminalId, RuleId};
use crate::runtime::WorkBudget;
use crate::search::bank::Bank;
use crate::search::deduce::ints::OffsetTermSet;
use crate::theory::batch_eval::Lane;
use crate::theory::{Op, text};

/// Rank increments of a position: for another occurrence of the same needle, and for an occurrence
/// of a different needle.
const SAME_NEEDLE_RANK: u32 = 1;
const NEW_NEEDLE_RANK: u32 = 3;
/// Additional start offsets for searches, from either end of an input.
const START_OFFSETS: [i64; 14] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 18, 21];
const MAX_COUNTED_OCCURRENCES: u32 = 24;

/// The rules between one string and one integer nonterminal.
#[derive(Clone, Copy, Debug)]
pub(super) struct TextRules {
    pub text: NonterminalId,
    pub int: NonterminalId,
    pub concat: Option<RuleId>,
    pub replace: Option<RuleId>,
    pub str_at: Option<RuleId>,
    pub substr: Option<RuleId>,
    pub len: Option<RuleId>,
    pub to_int: Option<RuleId>,
    pub index_of: Option<RuleId>,
}

impl TextRules {
    pub fn new(bank: &Bank, text: NonterminalId, int: NonterminalId) -> TextRules {
        let find_rule = |nonterminal: NonterminalId, op: Op, operands: &[NonterminalId]| {
            let mut rules = bank.grammar().rules_of(nonterminal);
            rules
                .find(|(_, rule)| rule.operands == operands && rule.as_single_op() == Some(op))
                .map(|(id, _)| id)
        };
        TextRules {
            text,
            int,
            concat: find_rule(text, Op::StrConcat, &[text, text]),
            replace: find_rule(text, Op::StrReplace, &[text, text, text]),
            str_at: find_rule(text, Op::StrAt, &[text, int]),
            substr: find_rule(text, Op::StrSubstr, &[text, int, int]),
            len: find_rule(int, Op::StrLen, &[text]),
            to_int: find_rule(int, Op::StrToInt, &[text]),
            index_of: find_rule(int, Op::StrIndexOf, &[text, text, int]),
        }
    }
}

/// A start position for `str.indexof`.
#[derive(Clone, Debug)]
struct SearchOrigin {
    input: usize,
    /// The index of the needle that precedes this position.
    preceding_needle: Option<usize>,
    position: EvaluatedTerm,
    rank: u32,
}

/// Generates the position terms of one pair of nonterminals, lowest rank first.
#[derive(Clone, Debug)]
pub(super) struct PositionGenerator {
    pub rules: TextRules,
    origins: Vec<SearchOrigin>,
    /// Each entry is a rank, an origin index and the index of a needle to search for from that
    /// origin.
    pending: BinaryHeap<Reverse<(u32, usize, usize)>>,
    /// Each input with a needle that occurs in it.
    occurrences: Vec<(usize, usize)>,
    indexed_needle_count: usize,
    /// The number of entries of `occurrences` that have been counted.
    counted_prefix_len: usize,
    seen: HashSet<(usize, Vec<Lane>)>,
}

impl PositionGenerator {
    pub fn new(rules: TextRules) -> PositionGenerator {
        let (origins, pending, occurring, seen) = Default::default();
        PositionGenerator {
            rules,
            origins,
            pending,
            occurrences: occurring,
            indexed_needle_count: 0,
            counted_prefix_len: 0,
            seen,
        }
    }

    /// Adds further position terms to `offset_terms` until `budget` is exhausted.
    pub fn generate_positions(
        &mut self,
        bank: &mut Bank,
        atoms: &StringAtoms,
        offset_terms: &mut OffsetTermSet,
        budget: &mut WorkBudget,
    ) {
        if self.origins.is_empty() {
            self.add_initial_origins(bank, atoms, offset_terms);
        }
        self.index_new_needles(bank, atoms);
        budget.run_with_limit(budget.remaining_work() / 3, |budget| {
            while !budget.is_exhausted()
                && atoms.empty.is_some()
                && let Some(&(input, needle)) = self.occurrences.get(self.counted_prefix_len)
            {
                self.counted_prefix_len += 1;
                self.remove_occurrences(
                    bank,
                    atoms,
                    (&atoms.inputs[input], &atoms.needles[needle]),
                    offset_terms,
                    budget,
                );
            }
        });
        while budget.charge_work(500 + 40 * bank.row_count())
            && let Some(Reverse((rank, origin_index, needle))) = self.pending.pop()
        {
            self.search_needle(bank, atoms, (origin_index, needle, rank), offset_terms);
        }
    }

    /// Searches for `needle` from the origin at `origin_index`.
    fn search_needle(
        &mut self,
        bank: &mut Bank,
        atoms: &StringAtoms,
        (origin_index, needle, rank): (usize, usize, u32),
        offset_terms: &mut OffsetTermSet,
    ) -> Option<()> {
        let SearchOrigin { input, preceding_needle: after, position: from, rank: origin_rank } =
            &self.origins[origin_index];
        let (input, haystack, needle_term) =
            (*input, &atoms.inputs[*input], &atoms.needles[needle]);
        let found =
            EvaluatedTerm::apply_rule(bank, self.rules.index_of?, &[haystack, needle_term, from])?;
        let missing_count = found.outputs.iter().filter(|&&lane| (lane as i64) < 0).count();
        if missing_count == bank.row_count() || !self.seen.insert((input, found.outputs.clone())) {
            return None;
        }
        offset_terms.add_external_term(found.derivation.clone(), &found.outputs, rank);
        // With the needle appended, the last field ends like the others.
        let terminated =
            self.rules.concat.filter(|_| missing_count > 0).and_then(|concat| {
                EvaluatedTerm::apply_rule(bank, concat, &[haystack, needle_term])
            });
        let end = terminated.and_then(|terminated| {
            EvaluatedTerm::apply_rule(bank, self.rules.index_of?, &[&terminated, needle_term, from])
        });
        if let Some(end) = &end {
            offset_terms.add_external_term(
                end.derivation.clone(),
                &end.outputs,
                rank + SAME_NEEDLE_RANK,
            );
        }
        if (after.is_some() || *origin_rank == 0)
            && let Some(number) = self.parse_numeric_field(
                bank,
                haystack,
                (from, end.as_ref().unwrap_or(&found)),
                offset_terms,
            )
        {
            offset_terms.add_external_term(
                number.derivation,
                &number.outputs,
                rank + SAME_NEEDLE_RANK,
            );
        }
        let position = shift_position(bank, offset_terms, &found, 1)?;
        self.add_origin(SearchOrigin { input, preceding_needle: Some(needle), position, rank });
        Some(())
    }

    /// Returns the integer value of the field between `from` and `to`, if it is a numeral on most
    /// rows.
    fn parse_numeric_field(
        &self,
        bank: &mut Bank,
        haystack: &EvaluatedTerm,
        (from, to): (&EvaluatedTerm, &EvaluatedTerm),
        offset_terms: &OffsetTermSet,
    ) -> Option<EvaluatedTerm> {
        let starts_with_digit = |&(&haystack, &from): &(&Lane, &Lane)| {
            bank.interner()
                .get_text(haystack)
                .get(from as usize)
                .is_some_and(|&code| text::is_digit(code))
        };
        if 2 * haystack.outputs.iter().zip(&from.outputs).filter(starts_with_digit).count()
            <= bank.row_count()
        {
            return None;
        }
        let length = EvaluatedTerm::apply_rule(bank, offset_terms.sub?, &[to, from])?;
        let field =
            EvaluatedTerm::apply_rule(bank, self.rules.substr?, &[haystack, from, &length])?;
        let number = EvaluatedTerm::apply_rule(bank, self.rules.to_int?, &[&field])?;
        (2 * number.outputs.iter().filter(|&&lane| lane as i64 >= 0).count() > bank.row_count())
            .then_some(number)
    }

    /// Deletes `needle_term` from `haystack` repeatedly. Its next index is a small term for its
    /// later occurrences, and the total length difference counts them.
    fn remove_occurrences(
        &self,
        bank: &mut Bank,
        atoms: &StringAtoms,
        (haystack, needle_term): (&EvaluatedTerm, &EvaluatedTerm),
        offset_terms: &mut OffsetTermSet,
        budget: &mut WorkBudget,
    ) -> Option<()> {
        let (empty, zero) = (atoms.empty.as_ref()?, build_constant(bank, offset_terms, 0)?);
        let mut rest = haystack.clone();
        for removed in 1..=MAX_COUNTED_OCCURRENCES {
            budget.charge_work(600 + 60 * bank.row_count());
            rest =
                EvaluatedTerm::apply_rule(bank, self.rules.replace?, &[&rest, needle_term, empty])?;
            let next = EvaluatedTerm::apply_rule(
                bank,
                self.rules.index_of?,
                &[&rest, needle_term, &zero],
            )?;
            if next.outputs.iter().all(|&lane| (lane as i64) < 0) {
                let [before, after] = [haystack, &rest]
                    .map(|text| EvaluatedTerm::apply_rule(bank, self.rules.len?, &[text]));
                let count =
                    EvaluatedTerm::apply_rule(bank, offset_terms.sub?, &[&before?, &after?])?;
                offset_terms.add_external_term(
                    count.derivation,
                    &count.outputs,
                    NEW_NEEDLE_RANK + SAME_NEEDLE_RANK,
                );
                break;
            }
            offset_terms.add_external_term(
                next.derivation,
                &next.outputs,
                NEW_NEEDLE_RANK + removed * SAME_NEEDLE_RANK,
            );
        }
        Some(())
    }

    /// Adds the initial origins: index 0, and `START_OFFSETS` from the start and from the end of
    /// each input.
    fn add_initial_origins(
        &mut self,
        bank: &mut Bank,
        atoms: &StringAtoms,
        offset_terms: &OffsetTermSet,
    ) {
        for (input, haystack) in atoms.inputs.iter().enumerate() {
            let max_len = haystack
                .outputs
                .iter()
                .map(|&lane| bank.interner().get_text(lane).len())
                .max()
                .unwrap_or(0) as i64;
            let end =
                self.rules.len.and_then(|len| EvaluatedTerm::apply_rule(bank, len, &[haystack]));
            for distance in
                [0].into_iter().chain(START_OFFSETS).filter(|&distance| distance < max_len)
            {
                let rank = if distance == 0 { 0 } else { 2 + distance as u32 / 4 };
                let from_end = end
                    .as_ref()
                    .filter(|_| distance > 1)
                    .and_then(|end| shift_position(bank, offset_terms, end, -distance));
                for position in
                    build_constant(bank, offset_terms, distance).into_iter().chain(from_end)
                {
                    self.add_origin(SearchOrigin { input, preceding_needle: None, position, rank });
                }
            }
        }
    }

    fn add_origin(&mut self, origin: SearchOrigin) {
        let searches = self.occurrences.iter().filter_map(|&(input, needle)| {
            origin.make_pending_search(input, needle, self.origins.len())
        });
        self.pending.extend(searches);
        self.origins.push(origin);
    }

    fn index_new_needles(&mut self, bank: &Bank, atoms: &StringAtoms) {
        let occurs = |(&haystack, &needle_term): (&Lane, &Lane)| {
            text::find_substring(
                bank.interner().get_text(haystack),
                bank.interner().get_text(needle_term),
            )
            .is_some()
        };
        for (needle, needle_term) in
            atoms.needles.iter().enumerate().skip(self.indexed_needle_count)
        {
            for (input, haystack) in atoms.inputs.iter().enumerate() {
                if haystack.outputs != needle_term.outputs
                    && haystack.outputs.iter().zip(&needle_term.outputs).any(occurs)
                {
                    self.occurrences.push((input, needle));
                    self.pending.extend(self.origins.iter().enumerate().filter_map(
                        |(origin_index, origin)| {
                            origin.make_pending_search(input, needle, origin_index)
                        },
                    ));
                }
            }
        }
        self.indexed_needle_count = atoms.needles.len();
    }
}

impl SearchOrigin {
    /// Returns the pending search for `needle` from this origin, whose index is `origin_index`, if
    /// the origin is in `input`.
    fn make_pending_search(
        &self,
        input: usize,
        needle: usize,
        origin_index: usize,
    ) -> Option<Reverse<(u32, usize, usize)>> {
        let step =
            if self.preceding_needle == Some(needle) { SAME_NEEDLE_RANK } else { NEW_NEEDLE_RANK };
        (self.input == input).then_some(Reverse((self.rank + step, origin_index, needle)))
    }
}

pub(super) fn build_constant(
    bank: &Bank,
    offset_terms: &OffsetTermSet,
    number: i64,
) -> Option<EvaluatedTerm> {
    Some(EvaluatedTerm {
        derivation: offset_terms.constants().build_derivation(bank, number)?,
        outputs: vec![number as Lane; bank.row_count()],
    })
}

fn shift_position(
    bank: &Bank,
    offset_terms: &OffsetTermSet,
    position: &EvaluatedTerm,
    offset: i64,
) -> Option<EvaluatedTerm> {
    let lanes = position.outputs.iter().map(|lane| lane.wrapping_add(offset as Lane)).collect();
    Some(EvaluatedTerm {
        derivation: offset_terms.add_offset(bank, Some(position.derivation.clone()), offset)?,
        outputs: lanes,
    })
}
