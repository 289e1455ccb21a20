//! Builds predicates for conditionals that enumeration would reach too late: comparisons of an
//! offset term with a constant.

use super::polynomials::PolynomialBasis;
use super::separators::find_linear_separator;
use super::{INFINITE_SIZE, OffsetTerm, OffsetTermSet};
use crate::problem::{Derivation, NonterminalId, RuleId};
use crate::runtime::WorkBudget;
use crate::search::ExampleSet;
use crate::search::bank::Bank;
use crate::search::deduce::pareto::{ParetoSet, ScoredItem};
use crate::theory::{Op, Sort, ValueInterner};

#[derive(Clone, Copy)]
enum Comparison {
    Equal(i64),
    LessThan(i64),
}

/// The rules with which one Boolean nonterminal can compare integers.
pub struct ComparisonSynthesizer {
    pub equality_rule: Option<RuleId>,
    ordering_rule: Option<(RuleId, Op)>,
    /// `(str.prefixof (str.from_int n) "")` tests whether `n` is negative, in a grammar with no
    /// ordering on integers.
    sign_test: Option<(RuleId, RuleId, Derivation)>,
    pub operand_nonterminal: NonterminalId,
}

impl ComparisonSynthesizer {
    /// Returns `None` if `nonterminal` cannot compare integers.
    pub fn new(bank: &Bank, nonterminal: NonterminalId) -> Option<ComparisonSynthesizer> {
        let grammar = bank.grammar();
        let find_rule = |operators: &[Op], sort| {
            let mut rules = grammar
                .rules_of(nonterminal)
                .filter_map(|(id, rule)| Some((id, rule.as_single_op()?, &rule.operands)));
            let found = rules.find(|(_, op, operands)| {
                operators.contains(op)
                    && matches!(operands[..], [a, b] if a == b && grammar[a].sort == sort)
            });
            found.map(|(id, op, operands)| (id, op, operands[0]))
        };
        let equal = find_rule(&[Op::Eq], Sort::Int);
        let less = find_rule(&[Op::Lt, Op::Le, Op::Gt, Op::Ge], Sort::Int);
        let negative = find_rule(&[Op::StrPrefixOf], Sort::String).and_then(|(prefix, _, text)| {
            let numeral = grammar.find_operator_rule(text, Op::StrFromInt)?;
            let empty = bank
                .term_table(text)
                .find_by_outputs(&vec![ValueInterner::EMPTY_TEXT; bank.row_count()])?;
            Some((
                prefix,
                numeral,
                bank.build_derivation(text, empty),
                grammar[numeral].operands[0],
            ))
        });
        let operand =
            equal.or(less).map(|found| found.2).or(negative.as_ref().map(|found| found.3))?;
        Some(ComparisonSynthesizer {
            equality_rule: equal.map(|found| found.0),
            ordering_rule: less.filter(|found| found.2 == operand).map(|found| (found.0, found.1)),
            sign_test: negative
                .filter(|found| found.3 == operand)
                .map(|found| (found.0, found.1, found.2)),
            operand_nonterminal: operand,
        })
    }

    /// Returns the comparisons that best hold on `positives` and fail on `negatives`, or the
    /// reverse if `allow_negation` is set.
    pub(super) fn synthesize_predicates(
        &self,
        bank: &Bank,
        offset_terms: &OffsetTermSet,
        [positives, negatives]: [&ExampleSet; 2],
        allow_negation: bool,
        budget: &mut WorkBudget,
    ) -> Vec<Derivation> {
        let rows: Vec<(usize, bool)> = positives
            .iter()
            .map(|row| (row, true))
            .chain(negatives.iter().map(|row| (row, false)))
            .collect();
        let totals = [negatives.count() as i64, positives.count() as i64];
        let mut best: ParetoSet<(&OffsetTerm, Comparison)> = ParetoSet::new(1);
        let mut sorted: Vec<(i64, bool)> = Vec::new();
        for (tried, offset_term) in offset_terms.terms.iter().enumerate().skip(1) {
            // A decision tree needs at least one predicate, so the search may exceed `budget` to
            // find the first.
            let has_enough =
                !budget.charge_work(30 + 20 * rows.len()) && tried > 64 && !best.items().is_empty();
            if has_enough || budget.context().stop.is_raised() {
                break;
            }
            sorted.clear();
            sorted.extend(rows.iter().map(|&(row, side)| (offset_term.values[row], side)));
            sorted.sort_unstable();
            let mut below = [0, 0];
            let mut previous = None;
            for group in sorted.chunk_by(|a, b| a.0 == b.0) {
                let (value, positive_count) =
                    (group[0].0, group.iter().filter(|row| row.1).count() as i64);
                let group_counts = [group.len() as i64 - positive_count, positive_count];
                let mut score_comparison = |selected_counts: [i64; 2], comparison: Comparison| {
                    let margin = selected_counts[1] * totals[0] - selected_counts[0] * totals[1];
                    let score = if allow_negation { margin.abs() } else { margin.max(0) } as u32;
                    if score >= best.min_required_score(offset_term.size) {
                        let size = self.compute_size(bank, offset_terms, offset_term, comparison);
                        if size < INFINITE_SIZE {
                            best.try_insert(
                                ScoredItem { score, size, item: (offset_term, comparison) },
                                |_, _| false,
                            );
                        }
                    }
                };
                score_comparison(group_counts, Comparison::Equal(value));
                if let Some(previous) = previous.replace(value) {
                    score_comparison(
                        below,
                        Comparison::LessThan(
                            self.get_bound_adjustment().clamp(previous + 1, value),
                        ),
                    );
                    score_comparison(below, Comparison::LessThan(previous + 1));
                    score_comparison(below, Comparison::LessThan(value));
                }
                below = [below[0] + group_counts[0], below[1] + group_counts[1]];
            }
        }
        let is_perfect =
            best.items().iter().any(|test| i64::from(test.score) == totals[0] * totals[1]);
        let polynomials = PolynomialBasis::new(offset_terms).filter(|_| !is_perfect);
        let weighted = polynomials.and_then(|polynomials| {
            find_linear_separator(bank, &polynomials, [positives, negatives], budget)
        });
        let terms = best.items().iter().filter_map(|ranked| {
            Some((offset_terms.build_derivation(bank, ranked.item.0)?, ranked.item.1))
        });
        let terms = terms.chain(weighted.map(|(sum, bound)| (sum, Comparison::LessThan(bound))));
        terms
            .filter_map(|(term, comparison)| {
                self.build_derivation(bank, offset_terms, term, comparison)
            })
            .collect()
    }

    /// Returns 1 if the grammar's ordering is non-strict, so that `< bound` is written as
    /// `<= bound - 1`, and otherwise 0.
    fn get_bound_adjustment(&self) -> i64 {
        matches!(self.ordering_rule, Some((_, Op::Le | Op::Ge))).into()
    }

    fn compute_size(
        &self,
        bank: &Bank,
        offset_terms: &OffsetTermSet,
        offset_term: &OffsetTerm,
        comparison: Comparison,
    ) -> u32 {
        let compare_with = |constant: i64| match constant {
            0 if offset_terms.is_difference(bank, offset_term) => offset_term.size,
            _ => 1 + offset_term.size + offset_terms.constants().get_size(constant),
        };
        match (comparison, self.ordering_rule, &self.sign_test) {
            (Comparison::Equal(value), ..) if self.equality_rule.is_some() => compare_with(value),
            (Comparison::LessThan(bound), Some(_), _) => {
                compare_with(bound - self.get_bound_adjustment())
            }
            (Comparison::LessThan(bound), _, Some((.., empty))) => {
                2 + offset_terms.size_with_offset(offset_term.size, -bound) + empty.size()
            }
            _ => INFINITE_SIZE,
        }
    }

    fn build_derivation(
        &self,
        bank: &Bank,
        offset_terms: &OffsetTermSet,
        term: Derivation,
        comparison: Comparison,
    ) -> Option<Derivation> {
        let grammar = bank.grammar();
        let compare_with = |constant: i64| match term.operands() {
            [left, right] if constant == 0 && Some(term.rule()) == offset_terms.sub => {
                Some([left.clone(), right.clone()])
            }
            _ => Some([term.clone(), offset_terms.constants().build_derivation(bank, constant)?]),
        };
        Some(match (comparison, self.ordering_rule) {
            (Comparison::Equal(value), _) => {
                grammar.apply_rule(self.equality_rule?, compare_with(value)?)
            }
            (Comparison::LessThan(bound), Some((rule, op))) => {
                let mut operands = compare_with(bound - self.get_bound_adjustment())?;
                operands.rotate_left(usize::from(matches!(op, Op::Gt | Op::Ge)));
                grammar.apply_rule(rule, operands)
            }
            (Comparison::LessThan(bound), None) => {
                let (prefix, numeral, empty) = self.sign_test.clone()?;
                let numeral = grammar
                    .apply_rule(numeral, [offset_terms.add_offset(bank, Some(term), -bound)?]);
                grammar.apply_rule(prefix, [numeral, empty])
            }
        })
    }
}
