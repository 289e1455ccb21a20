//! Predicates that test for a word of the inputs, in a grammar that allows any string constant.

use itertools::{Itertools, iproduct};

use super::StringDeducer;
use crate::problem::{Derivation, NonterminalId};
use crate::runtime::{WorkBudget, tuning};
use crate::search::ExampleSet;
use crate::search::bank::Bank;
use crate::theory::{Op, Value, text};

/// Words are taken from this many rows of each side.
const MAX_SOURCE_ROWS: usize = 4;

impl StringDeducer {
    /// Returns the `str.contains` predicate that best separates the rows `inside` from those
    /// `outside`, in either polarity.
    pub(super) fn find_keyword_predicate(
        &self,
        bank: &Bank,
        nonterminal: NonterminalId,
        [inside, outside]: [&ExampleSet; 2],
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let grammar = bank.grammar();
        let contains = grammar.find_operator_rule(nonterminal, Op::StrContains)?;
        let &[haystack, needle] = &grammar[contains].operands[..] else { return None };
        let constant = grammar.find_constant_rule(needle)?;
        let min_occurrences =
            if budget.remaining_work() < tuning::TEXT_KEYWORDS_MIN_SINGLE_ROW_WORK.get() {
                2
            } else {
                1
            };
        let sources = inside
            .iter()
            .take(MAX_SOURCE_ROWS)
            .chain(outside.iter().take(MAX_SOURCE_ROWS))
            .collect_vec();
        let words = iproduct!(&self.atoms[&haystack].inputs, sources).flat_map(|(input, row)| {
            let source = bank.interner().get_text(input.outputs[row]);
            text::split_alphanumeric_runs(source).chain([source]).map(move |word| (input, word))
        });
        let scored = words.enumerate().map_while(|(index, (input, word))| {
            let has_word = |&row: &usize| {
                text::find_substring(bank.interner().get_text(input.outputs[row]), word).is_some()
            };
            let [hits, misses] = [inside, outside].map(|rows| rows.iter().filter(has_word).count());
            let score = if hits + misses < min_occurrences {
                0
            } else {
                (hits * outside.count()).abs_diff(misses * inside.count())
            };
            (budget.charge_work(40 * (inside.count() + outside.count())) || index < 32)
                .then_some((score, input, word))
        });
        let (_, input, word) = scored
            .filter(|&(score, ..)| score > 0)
            .min_by_key(|&(score, ..)| std::cmp::Reverse(score))?;
        Some(grammar.apply_rule(
            contains,
            [input.derivation.clone(), grammar.derive_constant(constant, Value::Text(word.into()))],
        ))
    }
}
