//! Offset terms computed from single characters and short numbers of the inputs.

use itertools::Itertools;

use super::atoms::{EvaluatedTerm, StringAtoms};
use super::positions::{TextRules, build_constant};
use crate::problem::Derivation;
use crate::runtime::WorkBudget;
use crate::search::bank::Bank;
use crate::search::deduce::ints::OffsetTermSet;

/// Number of leading characters of an input that are probed.
const MAX_PROBED_CHARS: i64 = 24;

/// Adds to `offset_terms` the value of the digits at each position, and the first index of that
/// position's character in the input or in a literal.
pub(super) fn insert_probes(
    bank: &mut Bank,
    rules: TextRules,
    atoms: &StringAtoms,
    offset_terms: &mut OffsetTermSet,
    budget: &mut WorkBudget,
) {
    let TextRules { str_at, substr, to_int, index_of, .. } = rules;
    let [zero, one, two] = [0, 1, 2].map(|number| build_constant(bank, offset_terms, number));
    let relative_positions = offset_terms.terms.iter().skip(1).take(8).cartesian_product(-2..=2);
    let positions = (0..MAX_PROBED_CHARS)
        .map(|position| (&offset_terms.terms[0], position))
        .chain(relative_positions);
    let positions: Vec<Derivation> = positions
        .filter_map(|(base, offset)| {
            offset_terms.add_offset(bank, offset_terms.build_derivation(bank, base), offset)
        })
        .collect();
    for (position, input) in positions.into_iter().cartesian_product(&atoms.inputs) {
        budget.charge_work(3000 + 200 * bank.row_count());
        let Some(position) = EvaluatedTerm::from_derivation(bank, position) else { continue };
        let mut slice = |length: &Option<EvaluatedTerm>| {
            EvaluatedTerm::apply_rule(bank, substr?, &[input, &position, length.as_ref()?])
        };
        let (short, pair) = (slice(&one), slice(&two));
        let character = str_at
            .and_then(|str_at| EvaluatedTerm::apply_rule(bank, str_at, &[input, &position]))
            .or(short);
        let mut probes: Vec<Option<EvaluatedTerm>> = [&character, &pair]
            .map(|digits| EvaluatedTerm::apply_rule(bank, to_int?, &[digits.as_ref()?]))
            .into();
        for haystack in [input]
            .into_iter()
            .chain(
                atoms
                    .literals
                    .iter()
                    .filter(|literal| bank.interner().get_text(literal.outputs[0]).len() > 2)
                    .take(3),
            )
            .collect_vec()
        {
            probes.push(index_of.zip(character.as_ref().zip(zero.as_ref())).and_then(
                |(rule, (needle, from))| {
                    EvaluatedTerm::apply_rule(bank, rule, &[haystack, needle, from])
                },
            ));
        }
        for probe in probes.into_iter().flatten() {
            let rank = probe.derivation.size().min(6 + probe.derivation.size() / 8);
            offset_terms.add_external_term(probe.derivation, &probe.outputs, rank);
        }
    }
}
