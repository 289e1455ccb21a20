//! Deduction for integers: meet-in-the-middle search for `+` and `-`, with constants solved for
//! instead of enumerated.

mod comparisons;
mod constants;
mod offset_terms;
mod polynomials;
mod quotients;
mod separators;
mod sums;

use foldhash::HashMap;

pub(super) use comparisons::ComparisonSynthesizer;
pub(super) use constants::INFINITE_SIZE;
pub(super) use offset_terms::{INPUT_RANK, OffsetTerm, OffsetTermSet};

use self::polynomials::PolynomialBasis;
use super::{Deducer, LookupDeducer, deduce_branches_incrementally};
use crate::problem::{Derivation, NonterminalId};
use crate::runtime::WorkBudget;
use crate::search::bank::Bank;
use crate::search::{ExampleSet, Goal};
use crate::theory::batch_eval::{FALSE, Lane, decode_small_int};
use crate::theory::{Op, Sort};

/// The deducer for integer grammars, and the integer half of the one for strings.
#[derive(Debug)]
pub struct IntDeducer {
    offset_terms: HashMap<NonterminalId, OffsetTermSet>,
    max_constant: i64,
}

impl IntDeducer {
    /// Creates a deducer that builds constants up to `max_constant` in magnitude from smaller ones.
    pub fn new(max_constant: i64) -> IntDeducer {
        IntDeducer { offset_terms: HashMap::default(), max_constant }
    }

    /// Returns the offset terms of the integer `nonterminal`, after synchronizing them with `bank`.
    pub(super) fn sync_offset_terms(
        &mut self,
        bank: &Bank,
        nonterminal: NonterminalId,
        budget: &mut WorkBudget,
    ) -> &mut OffsetTermSet {
        let offset_terms = self
            .offset_terms
            .entry(nonterminal)
            .or_insert_with(|| OffsetTermSet::new(bank, nonterminal, self.max_constant));
        offset_terms.index_new_terms(bank, budget);
        offset_terms
    }

    /// Returns the offset terms of `nonterminal` as of the last call of
    /// [`IntDeducer::sync_offset_terms`], if there was one.
    pub(super) fn get_offset_terms(&self, nonterminal: NonterminalId) -> Option<&OffsetTermSet> {
        self.offset_terms.get(&nonterminal)
    }

    /// See [`ComparisonSynthesizer::synthesize_predicates`].
    fn synthesize_comparisons(
        &mut self,
        bank: &Bank,
        nonterminal: NonterminalId,
        sides: [&ExampleSet; 2],
        allow_negation: bool,
        budget: &mut WorkBudget,
    ) -> Vec<Derivation> {
        let Some(synthesizer) = ComparisonSynthesizer::new(bank, nonterminal) else {
            return Vec::new();
        };
        let offset_terms = self.sync_offset_terms(bank, synthesizer.operand_nonterminal, budget);
        synthesizer.synthesize_predicates(bank, offset_terms, sides, allow_negation, budget)
    }
}

impl Deducer for IntDeducer {
    fn solve_goal(
        &mut self,
        bank: &mut Bank,
        goal: &Goal,
        max_size: u32,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let mut best = Incumbent::with_max_size(max_size);
        best.try_update(LookupDeducer.solve_goal(bank, goal, max_size, budget));
        if bank.grammar()[goal.nonterminal].sort == Sort::Int && best.max_size() >= 1 {
            let offset_terms = self.sync_offset_terms(bank, goal.nonterminal, budget);
            if let Some(polynomials) =
                PolynomialBasis::new(offset_terms).filter(|_| best.max_size() >= 3)
            {
                let exact = polynomials.solve(bank, goal, budget);
                best.try_update(
                    exact.or_else(|| quotients::solve_quotient(bank, &polynomials, goal, budget)),
                );
            }
            budget.run_with_limit(budget.remaining_work() / 8, |budget| {
                quotients::solve_remainder(bank, offset_terms, goal, &mut best, budget)
            });
            best.try_update(budget.run_with_limit(budget.remaining_work() / 2, |budget| {
                sums::solve_sum(bank, offset_terms, goal, best.max_size(), budget)
            }));
            if best.derivation.is_none() {
                best.try_update(solve_across_nonterminals(bank, goal, budget));
            }
        }
        if bank.grammar()[goal.nonterminal].sort == Sort::Bool && best.max_size() >= 3 {
            let positives =
                ExampleSet::from_fn(bank.row_count(), |row| goal.expected[row] != FALSE)
                    .intersection(&goal.care_set);
            for predicate in self.synthesize_comparisons(
                bank,
                goal.nonterminal,
                [&positives, &goal.care_set.difference(&positives)],
                false,
                budget,
            ) {
                let holds = bank
                    .evaluate_derivation(&predicate)
                    .is_some_and(|lanes| goal.is_satisfied_by(&lanes));
                best.try_update(holds.then_some(predicate));
            }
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
        let mut found =
            deduce_branches_incrementally(self, bank, goal, seed, uncovered_examples, budget);
        let polynomials = self.get_offset_terms(goal.nonterminal).and_then(PolynomialBasis::new);
        found.extend(polynomials.and_then(|polynomials| {
            polynomials.fit_linear_branch(bank, goal, seed, uncovered_examples, budget)
        }));
        found
    }

    fn deduce_predicates(
        &mut self,
        bank: &mut Bank,
        nonterminal: NonterminalId,
        positives: &ExampleSet,
        negatives: &ExampleSet,
        budget: &mut WorkBudget,
    ) -> Vec<Derivation> {
        self.synthesize_comparisons(bank, nonterminal, [positives, negatives], true, budget)
    }
}

/// Inverts a `+` or `-` whose operands belong to other nonterminals, taking the first from the
/// bank.
fn solve_across_nonterminals(
    bank: &Bank,
    goal: &Goal,
    budget: &mut WorkBudget,
) -> Option<Derivation> {
    for (id, rule) in bank.grammar().rules_of(goal.nonterminal) {
        let (Some(op @ (Op::Add | Op::Sub)), &[left, right]) =
            (rule.as_single_op(), &rule.operands[..])
        else {
            continue;
        };
        if [left, right] == [goal.nonterminal; 2] {
            continue;
        }
        let mut subgoal = goal.restrict_to(right, goal.care_set.clone());
        let work = if goal.care_set.count() == bank.row_count() {
            50
        } else {
            2 * bank.term_table(right).len() as usize
        };
        for (first, lanes) in bank
            .term_table(left)
            .iter()
            .take_while(|_| budget.charge_work(work + 4 * bank.row_count()))
        {
            let residual = |row: usize| {
                let (expected, actual) =
                    (decode_small_int(goal.expected[row])?, decode_small_int(lanes[row])?);
                decode_small_int(
                    (if op == Op::Add { expected - actual } else { actual - expected }) as Lane,
                )
            };
            if goal.care_set.iter().all(|row| {
                residual(row).map(|value| subgoal.expected[row] = value as Lane).is_some()
            }) && let Some(second) = bank.lookup_goal(&subgoal)
            {
                return Some(
                    bank.grammar().apply_rule(id, [bank.build_derivation(left, first), second]),
                );
            }
        }
    }
    None
}

/// The smallest derivation found so far.
pub(super) struct Incumbent {
    pub derivation: Option<Derivation>,
    max_size: u32,
}

impl Incumbent {
    pub fn with_max_size(max_size: u32) -> Incumbent {
        Incumbent { derivation: None, max_size: max_size.min(INFINITE_SIZE - 1) }
    }

    /// The largest size that would be an improvement.
    pub fn max_size(&self) -> u32 {
        self.max_size
    }

    pub fn try_update(&mut self, candidate: Option<Derivation>) {
        if let Some(candidate) = candidate.filter(|candidate| candidate.size() <= self.max_size) {
            self.max_size = candidate.size() - 1;
            self.derivation = Some(candidate);
        }
    }
}
