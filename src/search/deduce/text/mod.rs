//! Deduction for strings, and for the integers and Booleans computed from them.

mod atoms;
mod cases;
mod columns;
mod concat;
mod distance;
mod inverses;
mod keywords;
mod numbers;
mod positions;
mod probes;
mod rewrites;
mod substrings;
#[cfg(test)]
mod tests;

use foldhash::HashMap;

use self::atoms::{EvaluatedTerm, StringAtoms};
use self::cases::{NestedConditionalSearch, SubgoalState};
use self::concat::{ConcatPrefix, ConcatSearch, OperandSources};
pub(crate) use self::distance::EditDistancePattern;
use self::positions::{PositionGenerator, TextRules};
use self::substrings::SubstringInverter;
use super::ints::{Incumbent, IntDeducer};
use super::{Deducer, LookupDeducer};
use crate::problem::{Derivation, NonterminalId};
use crate::runtime::{WorkBudget, tuning};
use crate::search::bank::Bank;
use crate::search::unify::PredicateSet;
use crate::search::{ExampleSet, Goal};
use crate::theory::batch_eval::Lane;
use crate::theory::{Op, Sort};

/// Maximum number of rows on which a branch is searched for.
const MAX_BRANCH_ROWS: usize = 24;

/// The deducer for string grammars.
pub struct StringDeducer {
    arithmetic: IntDeducer,
    atoms: HashMap<NonterminalId, StringAtoms>,
    position_generators: Vec<PositionGenerator>,
    /// The bank's term count when the fields above were last updated.
    synced_term_count: Option<usize>,
    has_probes: bool,
    /// Rewritten inputs with a small edit distance to the last goal that needed them.
    rewritten_inputs: HashMap<NonterminalId, Vec<EvaluatedTerm>>,
    /// The digit runs of the inputs whose values have been added as offset terms.
    numeric_fields: Vec<Vec<Lane>>,
    /// Terms that compute runs of digits in the task's outputs.
    numerals: HashMap<NonterminalId, Vec<EvaluatedTerm>>,
    /// A concatenation prefix of the task's outputs, and the goal for the remaining suffix.
    common_prefix: Option<(ConcatPrefix, Goal)>,
    subgoals: HashMap<Goal, SubgoalState>,
}

impl StringDeducer {
    /// The deducer for `bank`.
    pub fn new(bank: &Bank) -> StringDeducer {
        let input_lanes = bank.table().columns.iter().flatten();
        let max_input_len =
            input_lanes.map(|&lane| bank.interner().get_text(lane).len()).max().unwrap_or(0);
        let (atoms, position_generators, rewritten, fields_found, numerals, parts) =
            Default::default();
        let arithmetic = IntDeducer::new(max_input_len.clamp(60, 1000) as i64 + 4);
        StringDeducer {
            arithmetic,
            atoms,
            position_generators,
            synced_term_count: None,
            has_probes: false,
            rewritten_inputs: rewritten,
            numeric_fields: fields_found,
            numerals,
            common_prefix: None,
            subgoals: parts,
        }
    }

    /// Updates the atoms, positions and offset terms if `bank` has grown since the last call.
    fn sync_with_bank(&mut self, bank: &mut Bank, budget: &mut WorkBudget) {
        let grammar = bank.grammar().clone();
        let term_count =
            grammar.nonterminals().map(|(id, _)| bank.term_table(id).len() as usize).sum();
        if self.synced_term_count.replace(term_count) == Some(term_count) {
            return;
        }
        let of_sort = |sort: Sort| {
            grammar.nonterminals().filter(move |(_, nonterminal)| {
                nonterminal.sort == sort && !nonterminal.rules.is_empty()
            })
        };
        for (id, _) in of_sort(Sort::String) {
            self.atoms
                .entry(id)
                .or_insert_with(|| StringAtoms::new(bank, id))
                .index_new_terms(bank, id);
        }
        if self.position_generators.is_empty() {
            let pairs = of_sort(Sort::String)
                .flat_map(|(text, _)| of_sort(Sort::Int).map(move |(int, _)| (text, int)));
            self.position_generators = pairs
                .map(|(text, int)| PositionGenerator::new(TextRules::new(bank, text, int)))
                .collect();
        }
        let should_probe = budget.remaining_work() > tuning::TEXT_MIN_PROBING_WORK.get()
            && !std::mem::replace(&mut self.has_probes, true);
        for position_generator in &mut self.position_generators {
            let rules = position_generator.rules;
            let (atoms, offset_terms) = (
                &self.atoms[&rules.text],
                self.arithmetic.sync_offset_terms(bank, rules.int, budget),
            );
            if rules.index_of.is_some() && bank.completed_cost() >= 1 {
                budget.run_with_limit(budget.remaining_work() / 4, |budget| {
                    position_generator.generate_positions(bank, atoms, offset_terms, budget)
                });
            }
            if should_probe {
                probes::insert_probes(bank, rules, atoms, offset_terms, budget);
            }
            offset_terms.index_new_terms(bank, budget);
        }
    }

    /// The piece sources of every string nonterminal, with a search breadth scaled to `budget` and
    /// `row_count`.
    fn collect_piece_sources(
        &self,
        bank: &Bank,
        row_count: usize,
        budget: &WorkBudget,
    ) -> HashMap<NonterminalId, OperandSources<'_>> {
        let grammar = bank.grammar();
        let work_per_row = budget.remaining_work() / (12 + row_count as u64);
        let build_sources = |nonterminal: NonterminalId| {
            let (substr, str_at) = (
                grammar.find_operator_rule(nonterminal, Op::StrSubstr),
                grammar.find_operator_rule(nonterminal, Op::StrAt),
            );
            let slicer = substr.or(str_at).and_then(|rule| {
                let (source, position) = (grammar[rule].operands[0], grammar[rule].operands[1]);
                let StringAtoms { inputs, literals, .. } = &self.atoms[&source];
                let rewritten = self
                    .rewritten_inputs
                    .get(&source)
                    .into_iter()
                    .flatten()
                    .filter(|_| work_per_row > 20_000);
                Some(SubstringInverter {
                    substr: substr
                        .filter(|&rule| grammar[rule].operands == [source, position, position]),
                    str_at: str_at.filter(|&rule| grammar[rule].operands == [source, position]),
                    offset_terms: self.arithmetic.get_offset_terms(position)?,
                    sources: inputs
                        .iter()
                        .chain(rewritten)
                        .chain(literals.iter().filter(|literal| {
                            bank.interner().get_text(literal.outputs[0]).len() > 1
                        }))
                        .collect(),
                    beam_width: if work_per_row > 200_000 { 2 } else { 1 },
                })
            });
            let numerals = grammar.find_operator_rule(nonterminal, Op::StrFromInt);
            let concat = grammar
                .find_operator_rule(nonterminal, Op::StrConcat)
                .filter(|&rule| grammar[rule].operands.len() == 2);
            OperandSources {
                substring_inverter: slicer,
                numerals: numerals.and_then(|rule| {
                    Some((rule, self.arithmetic.get_offset_terms(grammar[rule].operands[0])?))
                }),
                unbanked_terms: self.atoms[&nonterminal]
                    .literals
                    .iter()
                    .chain(
                        [&self.rewritten_inputs, &self.numerals]
                            .into_iter()
                            .filter_map(|terms| terms.get(&nonterminal))
                            .flatten(),
                    )
                    .collect(),
                concat: concat
                    .map(|rule| (rule, grammar[rule].operands[0], grammar[rule].operands[1])),
            }
        };
        self.atoms.keys().map(|&nonterminal| (nonterminal, build_sources(nonterminal))).collect()
    }
}

impl Deducer for StringDeducer {
    fn solve_goal(
        &mut self,
        bank: &mut Bank,
        goal: &Goal,
        max_size: u32,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        self.sync_with_bank(bank, budget);
        let mut best = Incumbent::with_max_size(max_size);
        best.try_update(LookupDeducer.solve_goal(bank, goal, max_size, budget));
        // Any term with a cost up to `bank.completed_cost()` would have been found by the lookup.
        if best.max_size() <= bank.completed_cost() {
            return best.derivation;
        }
        if bank.is_target(goal) {
            budget.run_with_limit(budget.remaining_work() / 4, |budget| {
                self.deduce_numbers(bank, goal, budget)
            });
        }
        match bank.grammar()[goal.nonterminal].sort {
            Sort::String => self.solve_string(bank, goal, &mut best, budget),
            Sort::Int => {
                best.try_update(budget.run_with_limit(budget.remaining_work() / 2, |budget| {
                    self.arithmetic.solve_goal(bank, goal, best.max_size(), budget)
                }));
                if let Some((rule, digits)) = Self::invert_to_int(bank, goal) {
                    let mut text = Incumbent::with_max_size(best.max_size().saturating_sub(1));
                    self.solve_by_concat(bank, &digits, &mut text, budget);
                    best.try_update(
                        text.derivation.map(|text| bank.grammar().apply_rule(rule, [text])),
                    );
                }
            }
            Sort::Bool => {
                best.try_update(self.arithmetic.solve_goal(bank, goal, best.max_size(), budget))
            }
            _ => {}
        }
        best.derivation
    }

    fn deduce_branches(
        &mut self,
        bank: &mut Bank,
        goal: &Goal,
        seed: usize,
        uncovered_examples: &ExampleSet,
        budget: &mut WorkBudget,
    ) -> Vec<Derivation> {
        self.sync_with_bank(bank, budget);
        match bank.grammar()[goal.nonterminal].sort {
            Sort::String if !bank.interner().get_text(goal.expected[seed]).is_empty() => {
                let rows: Vec<usize> = [seed]
                    .into_iter()
                    .chain(uncovered_examples.iter().filter(|&row| row != seed))
                    .take(MAX_BRANCH_ROWS)
                    .collect();
                let piece_sources = self.collect_piece_sources(bank, 3 * rows.len(), budget);
                let mut search = ConcatSearch::new(
                    bank,
                    &piece_sources,
                    goal,
                    &rows,
                    false,
                    super::ints::INFINITE_SIZE - 1,
                );
                search.run_search(budget);
                let rewritten = self.rewritten_inputs.get(&goal.nonterminal).into_iter().flatten();
                search
                    .build_complete_terms()
                    .into_iter()
                    .chain(rewritten.map(|term| term.derivation.clone()))
                    .collect()
            }
            Sort::Int => {
                let mut found = budget.run_with_limit(budget.remaining_work() / 2, |budget| {
                    self.arithmetic.deduce_branches(bank, goal, seed, uncovered_examples, budget)
                });
                if let Some((rule, digits)) = Self::invert_to_int(bank, goal) {
                    let texts =
                        self.deduce_branches(bank, &digits, seed, uncovered_examples, budget);
                    found.extend(
                        texts.into_iter().map(|text| bank.grammar().apply_rule(rule, [text])),
                    );
                }
                found
            }
            _ => Vec::new(),
        }
    }

    fn deduce_predicates(
        &mut self,
        bank: &mut Bank,
        nonterminal: NonterminalId,
        inside: &ExampleSet,
        outside: &ExampleSet,
        budget: &mut WorkBudget,
    ) -> Vec<Derivation> {
        self.sync_with_bank(bank, budget);
        let keyword = budget.run_with_limit(budget.remaining_work() / 2, |budget| {
            self.find_keyword_predicate(bank, nonterminal, [inside, outside], budget)
        });
        keyword
            .into_iter()
            .chain(self.arithmetic.deduce_predicates(bank, nonterminal, inside, outside, budget))
            .collect()
    }

    fn solve_nested_conditionals(
        &mut self,
        bank: &mut Bank,
        predicates: &mut PredicateSet,
        goal: &Goal,
        max_leaves: usize,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        self.sync_with_bank(bank, budget);
        let sort = bank.grammar()[goal.nonterminal].sort;
        let mut cases = NestedConditionalSearch { deducer: self, bank, predicates, max_leaves };
        match sort {
            Sort::Bool => cases.solve_bool(goal, budget),
            Sort::String => cases.solve_string(goal, budget),
            _ => None,
        }
    }
}
