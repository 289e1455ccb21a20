//! Arithmetic inside strings: numerals in the inputs become offset terms, and numerals in the
//! outputs become goals.

use std::ops::Range;

use itertools::Itertools;

use super::StringDeducer;
use super::atoms::EvaluatedTerm;
use super::positions::{TextRules, build_constant};
use crate::runtime::WorkBudget;
use crate::search::Goal;
use crate::search::bank::Bank;
use crate::search::deduce::Deducer;
use crate::search::deduce::ints::{INPUT_RANK, Incumbent};
use crate::theory::batch_eval::Lane;
use crate::theory::{Char, Int, Op, Sort, text};

/// Maximum number of digit runs considered from either end of a string.
const MAX_RUNS: usize = 4;
/// A longer digit run is treated as an identifier, not a number.
const MAX_DIGITS: usize = 9;
/// A larger term for a field or a numeral is likely to overfit the examples.
const MAX_SIZE: u32 = 40;

impl StringDeducer {
    /// Deduces numeric terms for the top-level `goal`, if it expects numbers that do not occur in
    /// its inputs.
    pub(super) fn deduce_numbers(&mut self, bank: &mut Bank, goal: &Goal, budget: &mut WorkBudget) {
        let sort = bank.grammar()[goal.nonterminal].sort;
        let numerals = if sort == Sort::String {
            extract_digit_columns(bank, &goal.expected)
        } else {
            Vec::new()
        };
        let numerals =
            numerals.into_iter().filter(|column| !self.is_copied(bank, column)).collect_vec();
        if sort != Sort::Int && numerals.is_empty() {
            return;
        }
        self.numerals.clear();
        for rules in self.position_generators.iter().map(|generator| generator.rules).collect_vec()
        {
            budget.run_with_limit(budget.remaining_work() / 2, |budget| {
                self.insert_numeric_fields(bank, rules, budget)
            });
            for (index, column) in numerals.iter().enumerate() {
                let work_limit = budget.remaining_work() / (numerals.len() - index) as u64;
                let numeral = budget.run_with_limit(work_limit, |budget| {
                    self.deduce_numeral(bank, rules, column, budget)
                });
                self.numerals.entry(rules.text).or_default().extend(numeral);
            }
        }
    }

    /// Whether `column` is constant, or each of its strings is a substring of an input on its row.
    fn is_copied(&self, bank: &Bank, column: &[Lane]) -> bool {
        let inputs = || self.atoms.values().flat_map(|atoms| &atoms.inputs);
        let find_in_input = |input: &EvaluatedTerm, row: usize| {
            text::find_substring(
                bank.interner().get_text(input.outputs[row]),
                bank.interner().get_text(column[row]),
            )
        };
        column.iter().all_equal()
            || (0..column.len())
                .all(|row| inputs().any(|input| find_in_input(input, row).is_some()))
    }

    fn insert_numeric_fields(
        &mut self,
        bank: &mut Bank,
        rules: TextRules,
        budget: &mut WorkBudget,
    ) -> Option<()> {
        let to_int = rules.to_int?;
        let inputs = self.atoms[&rules.text].inputs.clone();
        let fields = inputs
            .iter()
            .flat_map(|input| extract_digit_columns(bank, &input.outputs))
            .collect_vec();
        for lanes in fields.into_iter().filter(|lanes| !lanes.iter().all_equal()) {
            if self.numeric_fields.contains(&lanes) || budget.is_exhausted() {
                continue;
            }
            let (goal, mut field) =
                (Goal::exact(rules.text, lanes), Incumbent::with_max_size(MAX_SIZE));
            budget.run_with_limit(budget.remaining_work() / 2, |budget| {
                self.solve_by_concat(bank, &goal, &mut field, budget)
            });
            let Some(field) = field.derivation else { continue };
            let number =
                EvaluatedTerm::from_derivation(bank, bank.grammar().apply_rule(to_int, [field]))?;
            self.arithmetic.sync_offset_terms(bank, rules.int, budget).add_external_term(
                number.derivation,
                &number.outputs,
                INPUT_RANK,
            );
            self.numeric_fields.push(goal.expected);
        }
        Some(())
    }

    /// Deduces a term for the digits of `column`. Leading zeros are produced by adding a power of
    /// ten and dropping its 1.
    fn deduce_numeral(
        &mut self,
        bank: &mut Bank,
        rules: TextRules,
        column: &[Lane],
        budget: &mut WorkBudget,
    ) -> Option<EvaluatedTerm> {
        let from_int = bank.grammar().find_operator_rule(rules.text, Op::StrFromInt)?;
        (bank.grammar()[from_int].operands == [rules.int]).then_some(())?;
        let texts = column.iter().map(|&lane| bank.interner().get_text(lane)).collect_vec();
        let is_padded = texts.iter().any(|digits| digits.len() > 1 && digits[0] == Char::from('0'));
        let width = if is_padded {
            Some(texts.iter().map(|digits| digits.len()).all_equal_value().ok()?)
        } else {
            None
        };
        let padding_addend = Int::from(width.map_or(0, |width| 10_i64.pow(width as u32)));
        let numbers =
            texts.iter().map(|digits| text::to_int(digits).add(&padding_addend)).collect_vec();
        let goal = Goal::exact(
            rules.int,
            numbers.iter().map(|number| bank.interner_mut().encode_int(number)).collect(),
        );
        let number = self.arithmetic.solve_goal(bank, &goal, MAX_SIZE, budget)?;
        let numeral =
            EvaluatedTerm::from_derivation(bank, bank.grammar().apply_rule(from_int, [number]))?;
        let Some(width) = width else { return Some(numeral) };
        let [one, width] = [1, width as i64].map(|number| {
            build_constant(bank, self.arithmetic.get_offset_terms(rules.int)?, number)
        });
        EvaluatedTerm::apply_rule(bank, rules.substr?, &[&numeral, &one?, &width?])
    }
}

/// Returns one column for the first digit run of each string in `lanes`, one for the second and so
/// on, and likewise counting from the end.
fn extract_digit_columns(bank: &mut Bank, lanes: &[Lane]) -> Vec<Vec<Lane>> {
    let runs =
        lanes.iter().map(|&lane| find_digit_runs(bank.interner().get_text(lane))).collect_vec();
    let count = runs.iter().map(Vec::len).min().unwrap_or(0).min(MAX_RUNS);
    let column = |(from_end, index): (bool, usize)| -> Vec<Lane> {
        let run = |runs: &Vec<Range<usize>>| {
            runs[if from_end { runs.len() - 1 - index } else { index }].clone()
        };
        lanes
            .iter()
            .zip(&runs)
            .map(|(&lane, runs)| bank.interner_mut().intern_substring(lane, run(runs)))
            .collect()
    };
    [false, true].into_iter().cartesian_product(0..count).map(column).unique().collect()
}

fn find_digit_runs(chars: &[Char]) -> Vec<Range<usize>> {
    let chunks = chars.chunk_by(|&left, &right| text::is_digit(left) == text::is_digit(right));
    let ranges =
        chunks.scan(0, |end, chunk| Some(std::mem::replace(end, *end + chunk.len())..*end));
    ranges.filter(|range| text::is_digit(chars[range.start]) && range.len() <= MAX_DIGITS).collect()
}
