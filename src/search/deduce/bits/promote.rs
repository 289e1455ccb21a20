//! Repeats the search with likely subterms of the solution promoted to the cost of a variable.
//!
//! A term that explains part of a bit goal is often a subterm of the solution, even if the rules
//! above it are not invertible. Once it is promoted, a small bank contains large terms built on it,
//! and their operand candidates are promoted in turn.

use std::sync::Arc;

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::{BitDeducer, BoolLayout};
use crate::problem::{Derivation, Grammar, NonterminalId, Rule, RuleBody, Term};
use crate::runtime::{Work, WorkBudget, tuning};
use crate::search::Goal;
use crate::search::bank::{Bank, CostModel, TermId};
use crate::search::deduce::Deducer;

/// The maximum number of terms promoted at once.
const MAX_PROMOTED: usize = 3;
/// The sizes of the terms that are eligible for promotion.
const PROMOTABLE_SIZES: std::ops::RangeInclusive<u32> = 3..=16;
/// The enumeration work of later trials is the total work so far divided by this.
const TRIAL_WORK_DIVISOR: Work = 300;
/// The probabilities that the next promoted term is a scored subterm, and that a promoted term is
/// retained for another trial.
const SCORED_SUBTERM_PROBABILITY: f64 = 0.8;
const RETENTION_PROBABILITY: f64 = 0.7;

/// A random walk over sets of promoted terms.
#[derive(Default)]
pub(super) struct Promoter {
    promoted: Vec<(NonterminalId, Term)>,
    rng: Option<Xoshiro256PlusPlus>,
    total_work: Work,
}

impl Promoter {
    /// Runs trials until one finds a term of at most `max_size` nodes for `goal`, or `budget` is
    /// exhausted.
    pub fn solve(
        &mut self,
        bank: &Bank,
        goal: &Goal,
        max_size: u32,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        while !budget.is_exhausted() {
            let initial_work = budget.work_done();
            let found = self.run_trial(bank, goal, max_size, budget);
            self.total_work += budget.work_done() - initial_work;
            if let Some(found) = found {
                return bank.grammar().derive_from(goal.nonterminal, &found).ok();
            }
        }
        None
    }

    fn run_trial(
        &mut self,
        bank: &Bank,
        goal: &Goal,
        max_size: u32,
        budget: &mut WorkBudget,
    ) -> Option<Term> {
        let mut grammar = Grammar::clone(bank.grammar());
        let mut costs = CostModel::by_size(bank.grammar().clone()).costs;
        for (nonterminal, term) in &self.promoted {
            grammar
                .add_rule([*nonterminal], Rule::new(RuleBody::Template(term.clone()), Vec::new()));
            costs.push(Some(1));
        }
        let grammar = Arc::new(grammar);
        let mut bank = Bank::new(
            CostModel { grammar: grammar.clone(), costs, pruning_filter: None },
            bank.table().clone(),
            &[],
        );
        let work_limit =
            tuning::BITS_PROMOTE_MIN_TRIAL_WORK.get().max(self.total_work / TRIAL_WORK_DIVISOR);
        budget.charge_work(2_000 * grammar.rules().len());
        budget.run_with_limit(work_limit, |budget| bank.enumerate_terms(budget));
        let mut deducer = BitDeducer::new(&bank, BoolLayout::Rows);
        if let Some(found) = budget.run_with_limit(3 * work_limit, |budget| {
            deducer.solve_goal(&mut bank, goal, max_size, budget)
        }) {
            return Some(grammar.build_term(&found));
        }

        let rng = self
            .rng
            .get_or_insert_with(|| Xoshiro256PlusPlus::seed_from_u64(budget.context().seed));
        let mut scored_subterms = deducer.operand_index.scored_subterms;
        scored_subterms.retain(|&(_, nonterminal, id)| {
            PROMOTABLE_SIZES.contains(&bank.term_table(nonterminal).size(id as TermId))
        });
        let chosen = scored_subterms
            .choose_weighted(rng, |&(weight, ..)| weight.sqrt())
            .ok()
            .filter(|_| rng.random_bool(SCORED_SUBTERM_PROBABILITY));
        // Without evidence, choose a random term with a bias towards low cost.
        let random_id = f64::from(bank.term_table(goal.nonterminal).len())
            .powf(0.25 + rng.random::<f64>() / 2.0) as usize;
        let (nonterminal, id) =
            chosen.map_or((goal.nonterminal, random_id), |&(_, nonterminal, id)| (nonterminal, id));
        self.promoted.retain(|_| rng.random_bool(RETENTION_PROBABILITY));
        self.promoted.truncate(MAX_PROMOTED - 1);
        if (id as TermId) < bank.term_table(nonterminal).len() {
            self.promoted.insert(
                0,
                (
                    nonterminal,
                    grammar.build_term(&bank.build_derivation(nonterminal, id as TermId)),
                ),
            );
        }
        None
    }
}
