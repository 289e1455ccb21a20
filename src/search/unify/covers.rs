//! Collects terms that satisfy a goal on some of its rows.

use foldhash::HashMap;

use crate::problem::{Derivation, NonterminalId};
use crate::runtime::WorkBudget;
use crate::search::bank::{Bank, TermCursor};
use crate::search::deduce::Deducer;
use crate::search::{ExampleSet, Goal};

/// A term and the rows on which it satisfies the goal.
#[derive(Clone, Debug)]
pub struct Cover {
    /// The term.
    pub derivation: Derivation,
    /// The rows; never empty.
    pub rows: ExampleSet,
}

/// The covers of one nonterminal. None is dominated, that is, both larger than another and correct
/// on a subset of its rows.
#[derive(Clone, Debug)]
pub struct Covers {
    /// The nonterminal.
    pub nonterminal: NonterminalId,
    covers: Vec<Cover>,
    /// The minimum size seen for each set of rows, which lets most insertions skip the comparison
    /// with every cover.
    min_size_by_rows: HashMap<ExampleSet, u32>,
    cursor: TermCursor,
    tried_seed_count: usize,
}

impl Covers {
    /// An empty collection for `nonterminal`.
    pub fn new(nonterminal: NonterminalId) -> Covers {
        Covers {
            nonterminal,
            covers: Vec::new(),
            min_size_by_rows: HashMap::default(),
            cursor: TermCursor::default(),
            tried_seed_count: 0,
        }
    }

    /// The covers, smallest first.
    pub fn iter(&self) -> std::slice::Iter<'_, Cover> {
        self.covers.iter()
    }

    /// Inserts the term of `size` nodes that `derivation` builds, which is correct on `rows`,
    /// unless it is dominated.
    pub fn try_insert(
        &mut self,
        rows: ExampleSet,
        size: u32,
        derivation: impl FnOnce() -> Derivation,
        budget: &mut WorkBudget,
    ) {
        if rows.is_empty()
            || self.min_size_by_rows.get(&rows).is_some_and(|&min_size| min_size <= size)
        {
            return;
        }
        self.min_size_by_rows.insert(rows.clone(), size);
        budget.charge_work(100 + 4 * self.covers.len());
        let index = self.covers.partition_point(|cover| cover.derivation.size() <= size);
        if self.covers[..index].iter().all(|cover| !rows.is_subset(&cover.rows)) {
            self.covers.insert(index, Cover { derivation: derivation(), rows: rows.clone() });
            self.covers.retain(|cover| {
                cover.derivation.size() < size
                    || cover.rows == rows && cover.derivation.size() == size
                    || !cover.rows.is_subset(&rows)
            });
        }
    }

    /// Evaluates and inserts `branches`, which need not be in the bank.
    pub fn try_insert_all(
        &mut self,
        bank: &mut Bank,
        goal: &Goal,
        branches: Vec<Derivation>,
        budget: &mut WorkBudget,
    ) {
        for branch in branches {
            budget.charge_work(branch.size() as usize * (40 + 4 * bank.row_count()));
            if let Some(outputs) = bank.evaluate_derivation(&branch) {
                self.try_insert(
                    goal.find_satisfied_rows(&outputs),
                    branch.size(),
                    || branch.clone(),
                    budget,
                );
            }
        }
    }

    /// Indexes the terms added to `bank` since the last call.
    pub fn index_new_terms(&mut self, bank: &Bank, goal: &Goal, budget: &mut WorkBudget) {
        let (nonterminal, term_table) = (self.nonterminal, bank.term_table(self.nonterminal));
        let new_terms = self.cursor.read_new_terms(term_table);
        budget.charge_work(new_terms.len() * (2 + bank.row_count() / 2));
        for (id, outputs) in new_terms {
            if outputs
                .iter()
                .zip(&goal.expected)
                .fold(false, |has_match, (lane, expected)| has_match | (lane == expected))
            {
                budget.charge_work(60);
                self.try_insert(
                    goal.find_satisfied_rows(outputs),
                    term_table.size(id),
                    || bank.build_derivation(nonterminal, id),
                    budget,
                );
            }
        }
    }

    /// The cover with the most rows in `uncovered_examples`; ties go to the smallest.
    pub fn find_max_coverage(&self, uncovered_examples: &ExampleSet) -> Option<&Cover> {
        self.covers
            .iter()
            .rev()
            .max_by_key(|cover| cover.rows.count_intersection(uncovered_examples))
            .filter(|cover| cover.rows.count_intersection(uncovered_examples) > 0)
    }

    /// Builds a greedy cover of `goal`, querying `deducer` at each step for a branch with greater
    /// coverage than the stored ones.
    pub fn deduce_branches(
        &mut self,
        bank: &mut Bank,
        deducer: &mut dyn Deducer,
        goal: &Goal,
        max_leaves: usize,
        budget: &mut WorkBudget,
    ) {
        let goal = goal.restrict_to(self.nonterminal, goal.care_set.clone());
        let mut uncovered_examples = goal.care_set.clone();
        for _ in 0..max_leaves {
            let coverage = |row: usize| {
                self.iter()
                    .filter(|cover| cover.rows.contains(row))
                    .map(|cover| cover.rows.count())
                    .max()
                    .unwrap_or(0)
            };
            // The seed rotates among the least covered rows, so that a hard row does not block the
            // rest.
            let coverages: Vec<(usize, usize)> =
                uncovered_examples.iter().map(|row| (coverage(row), row)).collect();
            let Some(&(min_coverage, _)) = coverages.iter().min() else { return };
            let least_covered_rows: Vec<usize> = coverages
                .iter()
                .filter(|(coverage, _)| *coverage == min_coverage)
                .map(|&(_, row)| row)
                .collect();
            let seed = least_covered_rows[self.tried_seed_count % least_covered_rows.len()];
            self.tried_seed_count += 1;
            if !budget.charge_work(100 + coverages.len() * self.covers.len()) {
                return;
            }
            let quota = budget.remaining_work() / 2;
            let branches = budget.run_with_limit(quota, |budget| {
                deducer.deduce_branches(bank, &goal, seed, &uncovered_examples, budget)
            });
            self.try_insert_all(bank, &goal, branches, budget);
            let with_seed = self.covers.iter().rev().filter(|cover| cover.rows.contains(seed));
            match with_seed.max_by_key(|cover| cover.rows.count_intersection(&uncovered_examples)) {
                Some(cover) => uncovered_examples = uncovered_examples.difference(&cover.rows),
                None => return,
            }
        }
    }
}
