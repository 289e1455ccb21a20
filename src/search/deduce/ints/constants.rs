//! The smallest term for each small integer, built from the constants, `+` and `-` of one
//! nonterminal.

use crate::problem::{Derivation, NonterminalId, RuleId};
use crate::runtime::WorkBudget;
use crate::search::bank::{Bank, TermCursor, TermId};
use crate::theory::Op;
use crate::theory::batch_eval::decode_small_int;

/// The size of a term that the grammar cannot express. Adding a few of these does not overflow.
pub const INFINITE_SIZE: u32 = 1 << 20;
/// Sums are built from this many of the smallest constants in the bank.
const MAX_ADDENDS: usize = 24;

#[derive(Clone, Copy, Debug)]
enum ConstantDerivation {
    None,
    BankTerm(TermId),
    /// The rule applied to two other numbers.
    Combined(RuleId, i64, i64),
}

/// Terms for the numbers from `-max_constant` to `max_constant`.
#[derive(Clone, Debug)]
pub struct ConstantTable {
    pub nonterminal: NonterminalId,
    max_constant: i64,
    entries: Vec<(u32, ConstantDerivation)>,
    addends: Vec<i64>,
    any_constant_rule: Option<RuleId>,
    cursor: TermCursor,
}

impl ConstantTable {
    pub fn new(bank: &Bank, nonterminal: NonterminalId, max_constant: i64) -> ConstantTable {
        let (entries, any_constant_rule) = (
            vec![(INFINITE_SIZE, ConstantDerivation::None); 2 * max_constant as usize + 1],
            bank.grammar().find_constant_rule(nonterminal),
        );
        ConstantTable {
            nonterminal,
            max_constant,
            entries,
            addends: Vec::new(),
            any_constant_rule,
            cursor: TermCursor::default(),
        }
    }

    /// The size of the term for `number`.
    #[inline]
    pub fn get_size(&self, number: i64) -> u32 {
        if self.any_constant_rule.is_some() {
            1
        } else {
            self.get_entry(number).map_or(INFINITE_SIZE, |entry| entry.0)
        }
    }

    pub fn build_derivation(&self, bank: &Bank, number: i64) -> Option<Derivation> {
        if let Some(rule) = self.any_constant_rule {
            return Some(bank.grammar().derive_constant(rule, number.into()));
        }
        match self.get_entry(number)?.1 {
            ConstantDerivation::None => None,
            ConstantDerivation::BankTerm(id) => Some(bank.build_derivation(self.nonterminal, id)),
            ConstantDerivation::Combined(rule, left, right) => Some(bank.grammar().apply_rule(
                rule,
                [self.build_derivation(bank, left)?, self.build_derivation(bank, right)?],
            )),
        }
    }

    /// Indexes the terms added to `bank` since the last call that have the same value on all rows.
    pub fn index_new_terms(&mut self, bank: &Bank, budget: &mut WorkBudget) {
        let table = bank.term_table(self.nonterminal);
        let mut improved = Vec::new();
        let new_terms = self.cursor.read_new_terms(table);
        budget.charge_work(4 * new_terms.len());
        for (id, lanes) in new_terms {
            if let Some(number) =
                decode_small_int(lanes[0]).filter(|_| lanes.iter().all(|&lane| lane == lanes[0]))
                && self.try_improve_entry(number, table.size(id), ConstantDerivation::BankTerm(id))
            {
                improved.push(number);
            }
        }
        let remaining_capacity = MAX_ADDENDS - self.addends.len();
        self.addends
            .extend(improved.iter().filter(|&&number| number != 0).take(remaining_capacity));
        if !improved.is_empty() && self.any_constant_rule.is_none() {
            self.relax_entries(bank, budget);
        }
    }

    /// Relaxes the entries in order of increasing magnitude, so that one pass usually finds the
    /// smallest term for every sum.
    fn relax_entries(&mut self, bank: &Bank, budget: &mut WorkBudget) {
        let grammar = bank.grammar();
        let find_closed_rule = |op: Op| grammar.find_closed_rule(self.nonterminal, op);
        let rules: Vec<(RuleId, i64)> =
            [(find_closed_rule(Op::Add), 1), (find_closed_rule(Op::Sub), -1)]
                .into_iter()
                .filter_map(|(rule, sign)| Some((rule?, sign)))
                .collect();
        for number in (0..=self.max_constant).flat_map(|magnitude| [magnitude, -magnitude]) {
            for index in 0..self.addends.len() {
                for &(rule, sign) in &rules {
                    let (addend, rest) = (self.addends[index], number - sign * self.addends[index]);
                    let size = self.get_size(rest) + self.get_size(addend) + grammar[rule].size;
                    self.try_improve_entry(
                        number,
                        size,
                        ConstantDerivation::Combined(rule, rest, addend),
                    );
                }
            }
        }
        budget.charge_work(3 * self.entries.len() * self.addends.len());
    }

    fn try_improve_entry(
        &mut self,
        number: i64,
        size: u32,
        derivation: ConstantDerivation,
    ) -> bool {
        let entry = self
            .entries
            .get_mut(number.wrapping_add(self.max_constant) as usize)
            .filter(|entry| size < entry.0);
        entry.map(|entry| *entry = (size, derivation)).is_some()
    }

    #[inline]
    fn get_entry(&self, number: i64) -> Option<&(u32, ConstantDerivation)> {
        self.entries.get(number.wrapping_add(self.max_constant) as usize)
    }
}
