//! The integer terms of one nonterminal, up to an added constant.
//!
//! `(+ (str.indexof s "-" 0) 2)` need not be enumerated: it is a known term plus an offset, and any
//! one row determines the offset.

use foldhash::HashMap;

use super::constants::{ConstantTable, INFINITE_SIZE};
use crate::problem::{Derivation, NonterminalId, RuleId};
use crate::runtime::WorkBudget;
use crate::search::bank::{Bank, TermCursor, TermId};
use crate::theory::batch_eval::{Lane, decode_small_int};
use crate::theory::{Op, short_hash};

/// Terms with larger values are left to enumeration, so that sums of a few offset terms never
/// overflow.
const MAX_MAGNITUDE: i64 = 1 << 56;
/// The maximum number of bank terms that become offset terms.
const MAX_OFFSET_TERMS: usize = 200_000;
/// Offset terms up to this rank count as inputs: a parameter, its length, or the number parsed from
/// it.
pub const INPUT_RANK: u32 = 2;

#[derive(Clone, Debug)]
enum Origin {
    Zero,
    BankTerm(TermId),
    External(Derivation),
}

/// An integer term with its values.
#[derive(Clone, Debug)]
pub struct OffsetTerm {
    pub values: Box<[i64]>,
    /// The number of nodes; 0 for the zero term, which represents plain constants.
    pub size: u32,
    /// Offset terms are tried in ascending order of rank.
    pub rank: u32,
    origin: Origin,
}

impl OffsetTerm {
    pub fn is_input(&self) -> bool {
        self.rank <= INPUT_RANK
    }
}

/// A rule that combines a term of its own nonterminal with a constant.
#[derive(Clone, Copy, Debug)]
struct ConstantOperandRule {
    op: Op,
    rule: RuleId,
    /// The index of the constant operand.
    constant_index: usize,
    sign: i64,
    /// The index in `constant_tables` of the table for that operand's nonterminal.
    table_index: usize,
}

/// The offset terms of one nonterminal, the zero term first.
#[derive(Clone, Debug)]
pub struct OffsetTermSet {
    pub nonterminal: NonterminalId,
    pub terms: Vec<OffsetTerm>,
    /// `+`, `-` and `*` between two terms of the nonterminal.
    pub add: Option<RuleId>,
    pub sub: Option<RuleId>,
    pub mul: Option<RuleId>,
    constant_tables: Vec<ConstantTable>,
    /// The rules that add a constant, and those that multiply or divide by one.
    offset_rules: Vec<ConstantOperandRule>,
    scaling_rules: Vec<ConstantOperandRule>,
    /// The minimum size among the terms with each hash of differences from the first row.
    min_size_by_hash: HashMap<u32, u32>,
    cursor: TermCursor,
    is_sorted: bool,
}

impl OffsetTermSet {
    /// Constants up to `max_constant` in magnitude are built from smaller ones where the grammar
    /// lacks them.
    pub fn new(bank: &Bank, nonterminal: NonterminalId, max_constant: i64) -> OffsetTermSet {
        let mut tables = vec![ConstantTable::new(bank, nonterminal, max_constant)];
        let (mut offset_rules, mut scaling_rules, mut add, mut sub, mut mul) =
            (Vec::new(), Vec::new(), None, None, None);
        for (id, rule) in bank.grammar().rules_of(nonterminal) {
            let Some(op) = rule.as_single_op().filter(|_| rule.operands.len() == 2) else {
                continue;
            };
            let (sign, constant_indexes, closed_rule, rules): (i64, &[usize], _, _) = match op {
                Op::Add => (1, &[1, 0], &mut add, &mut offset_rules),
                Op::Sub => (-1, &[1], &mut sub, &mut offset_rules),
                Op::Mul => (1, &[0, 1], &mut mul, &mut scaling_rules),
                Op::Div | Op::Mod => (1, &[1], &mut None, &mut scaling_rules),
                _ => continue,
            };
            if rule.operands == [nonterminal; 2] {
                *closed_rule = Some(id);
            }
            if let Some(&constant_index) = constant_indexes
                .iter()
                .find(|&&constant_index| rule.operands[1 - constant_index] == nonterminal)
            {
                let table = tables
                    .iter()
                    .position(|table| table.nonterminal == rule.operands[constant_index])
                    .unwrap_or_else(|| {
                        tables.push(ConstantTable::new(
                            bank,
                            rule.operands[constant_index],
                            max_constant,
                        ));
                        tables.len() - 1
                    });
                rules.push(ConstantOperandRule {
                    op,
                    rule: id,
                    constant_index,
                    sign,
                    table_index: table,
                });
            }
        }
        let (terms, min_size_by_hash) = Default::default();
        let mut offset_terms = OffsetTermSet {
            nonterminal,
            terms,
            add,
            sub,
            mul,
            constant_tables: tables,
            offset_rules,
            scaling_rules,
            min_size_by_hash,
            cursor: TermCursor::default(),
            is_sorted: true,
        };
        offset_terms.try_insert(&vec![0; bank.row_count()], 0, 0, Origin::Zero);
        offset_terms
    }

    /// Indexes the terms added to `bank`, or by `add_external_term`, since the last call.
    pub fn index_new_terms(&mut self, bank: &Bank, budget: &mut WorkBudget) {
        self.constant_tables.iter_mut().for_each(|table| table.index_new_terms(bank, budget));
        let term_table = bank.term_table(self.nonterminal);
        let new_terms = self.cursor.read_new_terms(term_table);
        for (id, lanes) in new_terms.take_while(|&(id, _)| (id as usize) < MAX_OFFSET_TERMS) {
            budget.charge_work(30 + 2 * lanes.len());
            self.try_insert(lanes, term_table.size(id), term_table.size(id), Origin::BankTerm(id));
        }
        if !std::mem::replace(&mut self.is_sorted, true) {
            budget.charge_work(10 * self.terms.len());
            self.terms.sort_by_key(|offset_term| offset_term.rank);
        }
    }

    /// Adds a term from outside the bank. It is sorted by `rank` at the next `index_new_terms`.
    pub fn add_external_term(&mut self, derivation: Derivation, lanes: &[Lane], rank: u32) {
        self.try_insert(lanes, derivation.size(), rank, Origin::External(derivation));
    }

    fn try_insert(&mut self, lanes: &[Lane], size: u32, rank: u32, origin: Origin) {
        if !lanes
            .iter()
            .all(|&lane| decode_small_int(lane).is_some_and(|value| value.abs() < MAX_MAGNITUDE))
        {
            return;
        }
        // Without a rule that adds constants, terms that differ by a constant are not
        // interchangeable.
        let base = if self.offset_rules.is_empty() && lanes.iter().any(|&lane| lane != lanes[0]) {
            0
        } else {
            lanes[0]
        };
        let differences: smallvec::SmallVec<Lane, 32> =
            lanes.iter().map(|lane| lane.wrapping_sub(base)).collect();
        let min_size =
            self.min_size_by_hash.entry(short_hash(&differences[..])).or_insert(u32::MAX);
        // A term of nearly the same size can still be the cheaper one once the offset is counted.
        if size < *min_size || (size == *min_size && size > 0) {
            *min_size = size;
            self.is_sorted &= self.terms.last().is_none_or(|last| last.rank <= rank);
            self.terms.push(OffsetTerm {
                values: lanes.iter().map(|&lane| lane as i64).collect(),
                size,
                rank,
                origin,
            });
        }
    }

    /// The constants of the nonterminal itself.
    pub fn constants(&self) -> &ConstantTable {
        &self.constant_tables[0]
    }

    /// Returns the size of a term of `size` nodes with `offset` added; size 0 means no term.
    #[inline]
    pub fn size_with_offset(&self, size: u32, offset: i64) -> u32 {
        match (size, offset) {
            (0, _) => self.constants().get_size(offset),
            (_, 0) => size,
            _ => {
                size + self
                    .find_cheapest_rule(&self.offset_rules, offset)
                    .map_or(INFINITE_SIZE, |(extra, _)| extra)
            }
        }
    }

    /// Returns the one of `rules` that adds the fewest nodes with `constant`, and that node count.
    #[inline]
    fn find_cheapest_rule<'a>(
        &self,
        rules: impl IntoIterator<Item = &'a ConstantOperandRule>,
        constant: i64,
    ) -> Option<(u32, &'a ConstantOperandRule)> {
        let sized = rules.into_iter().map(|rule| {
            (1 + self.constant_tables[rule.table_index].get_size(rule.sign * constant), rule)
        });
        sized.min_by_key(|(size, _)| *size)
    }

    /// Returns the derivation of `offset_term`, or `None` for the zero term.
    pub fn build_derivation(&self, bank: &Bank, offset_term: &OffsetTerm) -> Option<Derivation> {
        match &offset_term.origin {
            Origin::Zero => None,
            Origin::BankTerm(id) => Some(bank.build_derivation(self.nonterminal, *id)),
            Origin::External(derivation) => Some(derivation.clone()),
        }
    }

    /// Whether `offset_term` is a bank term that subtracts two terms of the nonterminal.
    pub fn is_difference(&self, bank: &Bank, offset_term: &OffsetTerm) -> bool {
        matches!(offset_term.origin, Origin::BankTerm(id) if Some(bank.term_table(self.nonterminal).rule(id)) == self.sub)
    }

    /// `term` with `offset` added, or just the constant if there is no term.
    pub fn add_offset(
        &self,
        bank: &Bank,
        term: Option<Derivation>,
        offset: i64,
    ) -> Option<Derivation> {
        let Some(term) = term else { return self.constants().build_derivation(bank, offset) };
        if offset == 0 {
            Some(term)
        } else {
            self.apply_cheapest_rule(bank, &self.offset_rules, term, offset)
        }
    }

    /// Whether some rule applies `op`, which is `*`, `div` or `mod`, to a term and a constant.
    pub fn has_scaling_rule(&self, op: Op) -> bool {
        self.scaling_rules.iter().any(|rule| rule.op == op)
    }

    /// `op` of `term` and `constant`.
    pub fn apply_with_constant(
        &self,
        bank: &Bank,
        op: Op,
        term: Derivation,
        constant: i64,
    ) -> Option<Derivation> {
        self.apply_cheapest_rule(
            bank,
            self.scaling_rules.iter().filter(|rule| rule.op == op),
            term,
            constant,
        )
    }

    /// `term` times `factor`.
    pub fn scale_term(&self, bank: &Bank, term: Derivation, factor: i64) -> Option<Derivation> {
        if factor == 1 { Some(term) } else { self.apply_with_constant(bank, Op::Mul, term, factor) }
    }

    fn apply_cheapest_rule<'a>(
        &self,
        bank: &Bank,
        rules: impl IntoIterator<Item = &'a ConstantOperandRule>,
        term: Derivation,
        constant: i64,
    ) -> Option<Derivation> {
        let (_, rule) = self.find_cheapest_rule(rules, constant)?;
        let mut operands = [
            term,
            self.constant_tables[rule.table_index].build_derivation(bank, rule.sign * constant)?,
        ];
        operands.swap(rule.constant_index, 1);
        Some(bank.grammar().apply_rule(rule.rule, operands))
    }

    /// The size of [`OffsetTermSet::build_difference`].
    #[inline]
    pub fn difference_size(&self, left: &OffsetTerm, right: &OffsetTerm, offset: i64) -> u32 {
        match (left.size, right.size) {
            (_, 0) => self.size_with_offset(left.size, offset),
            _ if self.sub.is_none() => INFINITE_SIZE,
            _ => self.size_with_offset(left.size, offset) + 1 + right.size,
        }
    }

    /// The term for `left - right + offset`.
    pub fn build_difference(
        &self,
        bank: &Bank,
        left: &OffsetTerm,
        right: &OffsetTerm,
        offset: i64,
    ) -> Option<Derivation> {
        let minuend = self.add_offset(bank, self.build_derivation(bank, left), offset)?;
        match self.build_derivation(bank, right) {
            Some(subtrahend) => Some(bank.grammar().apply_rule(self.sub?, [minuend, subtrahend])),
            None => Some(minuend),
        }
    }
}
