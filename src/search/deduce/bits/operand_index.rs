//! The operands available to deduction: bank terms, arranged for scans and lookups, and constants.

use itertools::Itertools;

use super::column_store::{BoolLayout, ColumnStore};
use super::index::{HashIndex, IndexKey};
use super::invertible_rule::get_word_width;
use super::known_bits::BitGoal;
use crate::problem::{Derivation, NonterminalId};
use crate::runtime::WorkBudget;
use crate::search::bank::{Bank, TermId};
use crate::theory::batch_eval::Lane;
use crate::theory::bits::Word;
use crate::theory::{Bits, Sort};

/// The key of a nonterminal's persistent index has about this many bits, in at most
/// [`MAX_KEY_WORDS`] words.
const KEY_BITS: u32 = 128;
const MAX_KEY_WORDS: usize = 16;

/// A column store and a hash index of the bank terms of each nonterminal.
pub(super) struct OperandIndex {
    pub layout: BoolLayout,
    pub stores: Vec<ColumnStore>,
    pub indexes: Vec<HashIndex>,
    /// The bank terms that explained part of a bit goal in the last search, each with its weight.
    pub scored_subterms: Vec<(f32, NonterminalId, usize)>,
}

/// An operand that needs no further search.
#[derive(Clone, Copy, Debug)]
pub(super) enum Operand {
    BankTerm(usize),
    Constant(Lane),
}

impl OperandIndex {
    pub fn new(bank: &Bank, layout: BoolLayout) -> OperandIndex {
        let nonterminals = bank.grammar().nonterminals();
        let indexes: Vec<HashIndex> = nonterminals
            .map(|(_, definition)| {
                HashIndex::new(build_persistent_key(bank, layout, definition.sort))
            })
            .collect();
        OperandIndex {
            layout,
            stores: vec![ColumnStore::default(); indexes.len()],
            indexes,
            scored_subterms: Vec::new(),
        }
    }

    /// Loads the first `count` terms of `nonterminal` into its column store.
    pub fn load_terms(
        &mut self,
        bank: &Bank,
        nonterminal: NonterminalId,
        count: usize,
        budget: &mut WorkBudget,
    ) {
        let sort = bank.grammar()[nonterminal].sort;
        // The copy is limited to a fraction of the bank's memory limit.
        let count = count.min(budget.context().bank_bytes / 2 / (8 * bank.row_count() + 24));
        self.stores[nonterminal.0].load_terms(
            bank.term_table(nonterminal),
            count,
            self.layout,
            sort,
            budget,
        );
    }

    /// Returns the smallest operand that satisfies `bit_goal`, examining at least `count` terms.
    pub fn find_operand(
        &mut self,
        bank: &Bank,
        bit_goal: &BitGoal,
        count: usize,
        budget: &mut WorkBudget,
    ) -> Option<Operand> {
        let grammar = bank.grammar();
        let is_number = grammar[bit_goal.nonterminal].sort != Sort::Bool;
        if let Some(value) = bit_goal
            .find_constant()
            .filter(|_| is_number && grammar.find_constant_rule(bit_goal.nonterminal).is_some())
        {
            return Some(Operand::Constant(value));
        }
        let (store, index) =
            (&self.stores[bit_goal.nonterminal.0], &mut self.indexes[bit_goal.nonterminal.0]);
        if !index.supports_lookup(&bit_goal.words) {
            return store.find_first_match(&bit_goal.words, count, budget).map(Operand::BankTerm);
        }
        index.index_terms(store, store.len(), budget);
        budget.charge_work(30);
        index
            .find_candidates(&bit_goal.words)
            .filter(|&id| store.is_match(id, &bit_goal.words))
            .min()
            .map(Operand::BankTerm)
    }

    /// Returns word `index` of an `operand` of `nonterminal`.
    #[inline]
    pub fn get_word(&self, nonterminal: NonterminalId, operand: Operand, index: usize) -> Lane {
        match operand {
            Operand::BankTerm(id) => self.stores[nonterminal.0].columns[index][id],
            Operand::Constant(value) => value,
        }
    }

    pub fn get_size(&self, nonterminal: NonterminalId, operand: Operand) -> u32 {
        if let Operand::BankTerm(id) = operand { self.stores[nonterminal.0].sizes[id] } else { 1 }
    }
}

impl Operand {
    pub fn to_derivation(self, bank: &Bank, nonterminal: NonterminalId) -> Option<Derivation> {
        let grammar = bank.grammar();
        Some(match self {
            Operand::BankTerm(id) => bank.build_derivation(nonterminal, id as TermId),
            Operand::Constant(value) => {
                let literal = Bits::new(value, grammar[nonterminal].sort.width()?);
                grammar.derive_constant(grammar.find_constant_rule(nonterminal)?, literal.into())
            }
        })
    }
}

/// Builds the key for fully constrained goals from the rows whose inputs look most random, since
/// those distinguish the most terms. It omits the top quarter of a word, which inverting a product
/// with an even factor cannot determine.
fn build_persistent_key(bank: &Bank, layout: BoolLayout, sort: Sort) -> IndexKey {
    if sort == Sort::Bool {
        return layout
            .pack_words(sort, &vec![Lane::MAX; bank.row_count()])
            .enumerate()
            .take(MAX_KEY_WORDS)
            .collect();
    }
    let Some(width) = get_word_width(sort) else { return IndexKey::new() };
    let count_transitions = |row: &usize| {
        let lanes = bank.table().columns.iter().map(|column| column[*row]);
        std::cmp::Reverse(lanes.map(|lane| (lane ^ lane >> 1).count_ones().min(12)).sum::<u32>())
    };
    let bits = if width < 16 { width } else { width - width / 4 };
    let words = (KEY_BITS.div_ceil(bits) as usize).min(MAX_KEY_WORDS);
    (0..bank.row_count())
        .sorted_by_key(count_transitions)
        .take(words)
        .map(|row| (row, Lane::all_ones(bits)))
        .collect()
}
