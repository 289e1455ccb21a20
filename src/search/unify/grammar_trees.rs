//! The decision trees that a grammar's conditionals build from a bank's terms.

use super::predicates::Predicate;
use super::tree::{
    LabelledNode, SizedRows, Split, SplitScore, TreeLanguage, compute_greedy_cover, find_min_score,
    select_leaf_candidates,
};
use super::{Conditional, Cover, Covers, PredicateSet};
use crate::problem::{Derivation, NonterminalId};
use crate::runtime::WorkBudget;
use crate::search::ExampleSet;
use crate::search::bank::Bank;
use crate::search::deduce::Deducer;

pub(super) struct GrammarTrees<'a> {
    pub bank: &'a mut Bank,
    pub covers: &'a [Covers],
    pub predicates: &'a mut PredicateSet,
    pub deducer: &'a mut dyn Deducer,
    pub budget: &'a mut WorkBudget,
}

fn to_leaf(cover: &Cover) -> SizedRows<'_> {
    (&cover.rows, cover.derivation.size())
}

/// The minimum score among `predicates[start_index..]`, and the index of that predicate.
fn score_predicates(
    node: &LabelledNode<'_>,
    predicates: &[Predicate],
    start_index: usize,
) -> Option<(SplitScore, usize)> {
    let tests = predicates[start_index..].iter().map(|predicate| (&predicate.rows, predicate.size));
    find_min_score(node, tests).map(|(score, index)| (score, start_index + index))
}

impl TreeLanguage for GrammarTrees<'_> {
    type State = NonterminalId;
    type Test = (Conditional, Predicate);
    type Tree = Derivation;

    fn find_leaf(&self, nonterminal: NonterminalId, rows: &ExampleSet) -> Option<Derivation> {
        let leaf = self.iter_covers(nonterminal).find(|cover| rows.is_subset(&cover.rows))?;
        Some(leaf.derivation.clone())
    }

    fn find_split(
        &mut self,
        nonterminal: NonterminalId,
        rows: &ExampleSet,
        max_leaves: usize,
    ) -> Option<Split<NonterminalId, Self::Test>> {
        let grammar = self.bank.grammar().clone();
        let scored = Conditional::find_all(&grammar, nonterminal).filter_map(|conditional| {
            let (score, predicate) = self.find_best_predicate(&conditional, rows, max_leaves)?;
            Some((score, conditional, predicate))
        });
        let (_, conditional, predicate) = scored.reduce(|a, b| if b.0 < a.0 { b } else { a })?;
        let (rows, arms) = (predicate.rows.clone(), conditional.arm_nonterminals(&grammar));
        Some(Split { test: (conditional, predicate), rows, arms })
    }

    fn build_node(
        &mut self,
        (conditional, predicate): Self::Test,
        arms: [Derivation; 2],
    ) -> Derivation {
        let table = self.predicates.update_table(&conditional, self.bank, self.budget);
        let tested = table.build_operands(self.bank, &predicate);
        conditional.build_derivation(self.bank.grammar(), &tested, arms)
    }
}

impl<'a> GrammarTrees<'a> {
    fn iter_covers(&self, nonterminal: NonterminalId) -> impl Iterator<Item = &'a Cover> + use<'a> {
        self.covers
            .iter()
            .filter(move |covers| covers.nonterminal == nonterminal)
            .flat_map(Covers::iter)
    }

    fn find_best_predicate(
        &mut self,
        conditional: &Conditional,
        rows: &ExampleSet,
        remaining_leaves: usize,
    ) -> Option<(SplitScore, Predicate)> {
        let grammar = self.bank.grammar().clone();
        let arms = conditional.arm_nonterminals(&grammar);
        let labels = compute_greedy_cover(
            self.covers.iter().flat_map(Covers::iter).map(to_leaf),
            rows,
            remaining_leaves,
            self.budget,
        )?;
        let leaf_candidates =
            arms.map(|arm| select_leaf_candidates(self.iter_covers(arm).map(to_leaf), rows));
        let can_split_again = arms.map(|arm| {
            remaining_leaves > 2 && Conditional::find_all(&grammar, arm).next().is_some()
        });
        let node = LabelledNode { rows, labels, leaf_candidates, can_split_again };

        let table = self.predicates.update_table(conditional, self.bank, self.budget);
        let work = table.predicates.len() * (4 + node.labels.len() * 3) * rows.words().len();
        let mut best = score_predicates(&node, &table.predicates, 0);
        if !self.budget.charge_work(work) && self.budget.context().stop.is_raised() {
            return None;
        }
        if let [tested] = conditional.predicate_operands[..]
            && best.is_none_or(|(score, _)| score.impure_arms > 0)
        {
            let previous_count = table.predicates.len();
            let label_count = if node.labels.len() == 2 { 1 } else { 3 };
            for (index, label) in node.labels.iter().enumerate().take(label_count) {
                let exclusive_rows = node.find_exclusive_rows(index);
                let nonterminal = grammar[conditional.rule].operands[tested];
                let quota = self.budget.remaining_work() / 4;
                let deduced_predicates = self.budget.run_with_limit(quota, |budget| {
                    self.deducer.deduce_predicates(
                        self.bank,
                        nonterminal,
                        &exclusive_rows,
                        &rows.difference(label),
                        budget,
                    )
                });
                deduced_predicates
                    .into_iter()
                    .for_each(|deduced| table.try_insert(self.bank, deduced));
            }
            best = best
                .into_iter()
                .chain(score_predicates(&node, &table.predicates, previous_count))
                .reduce(|a, b| if b.0 < a.0 { b } else { a });
        }
        best.map(|(score, index)| (score, table.predicates[index].clone()))
    }
}
