//! Learns a small decision tree from leaves and tests, each given by the rows on which it holds.
//!
//! At each node a greedy cover labels the rows, and the test with the minimum remaining description
//! length is chosen. Whether an arm becomes a leaf is checked against every leaf, not just the
//! labels.

use multiversion::multiversion;

use crate::problem::ensure_stack;
use crate::runtime::WorkBudget;
use crate::search::ExampleSet;

/// The number of highest-coverage leaves that a test's arms are checked against.
const LEAF_CANDIDATE_COUNT: usize = 24;
/// The approximate number of nodes that another leaf adds to a tree, excluding its own term.
const NODES_PER_LEAF: u32 = 16;
/// The penalty for one node of a test, in bits of information.
const BITS_PER_NODE: f32 = 0.25;

/// The rows on which a leaf is correct or a test holds, and its number of nodes.
pub type SizedRows<'a> = (&'a ExampleSet, u32);

/// The leaves and the tests that trees are built from.
pub trait TreeLanguage {
    /// What constrains a subtree, such as its nonterminal.
    type State: Copy;
    /// The test of an inner node.
    type Test;
    /// A complete subtree.
    type Tree;

    /// Returns a leaf that is correct on all of `rows`.
    fn find_leaf(&self, state: Self::State, rows: &ExampleSet) -> Option<Self::Tree>;

    /// Chooses the root of a subtree for `rows` that has at most `max_leaves` leaves.
    fn find_split(
        &mut self,
        state: Self::State,
        rows: &ExampleSet,
        max_leaves: usize,
    ) -> Option<Split<Self::State, Self::Test>>;

    /// Joins the subtrees for the rows on which `test` holds and for the others.
    fn build_node(&mut self, test: Self::Test, arms: [Self::Tree; 2]) -> Self::Tree;
}

/// The root of a subtree.
pub struct Split<State, Test> {
    /// The test.
    pub test: Test,
    /// The rows that go to the first arm.
    pub rows: ExampleSet,
    /// The state of each arm.
    pub arms: [State; 2],
}

/// Learns a tree that is correct on `rows`, and subtracts its leaves from `remaining_leaves`.
pub fn learn_tree<L: TreeLanguage>(
    language: &mut L,
    state: L::State,
    rows: &ExampleSet,
    remaining_leaves: &mut usize,
) -> Option<L::Tree> {
    if let Some(leaf) = language.find_leaf(state, rows) {
        *remaining_leaves = remaining_leaves.checked_sub(1)?;
        return Some(leaf);
    }
    let Split { test, rows: then_rows, arms } =
        language.find_split(state, rows, *remaining_leaves)?;
    // The second arm needs a leaf too.
    *remaining_leaves -= 1;
    let then = ensure_stack(|| {
        learn_tree(language, arms[0], &rows.intersection(&then_rows), remaining_leaves)
    })?;
    *remaining_leaves += 1;
    let otherwise = ensure_stack(|| {
        learn_tree(language, arms[1], &rows.difference(&then_rows), remaining_leaves)
    })?;
    Some(language.build_node(test, [then, otherwise]))
}

/// The rows of each term in a greedy cover of `rows`, by rows per node; `None` if that takes more
/// than `max_count` terms.
pub fn compute_greedy_cover<'a>(
    leaves: impl Iterator<Item = SizedRows<'a>>,
    rows: &ExampleSet,
    max_count: usize,
    budget: &mut WorkBudget,
) -> Option<Vec<ExampleSet>> {
    let candidates: Vec<SizedRows<'_>> =
        leaves.filter(|(leaf_rows, _)| leaf_rows.count_intersection(rows) > 0).collect();
    let (mut uncovered_examples, mut labels) = (rows.clone(), Vec::new());
    while !uncovered_examples.is_empty() {
        budget.charge_work(50 + 3 * candidates.len());
        let score_leaf = |(leaf_rows, size): &&SizedRows<'_>| {
            (leaf_rows.count_intersection(&uncovered_examples) << 16)
                / (size + NODES_PER_LEAF) as usize
        };
        let (best_rows, _) = candidates.iter().rev().max_by_key(score_leaf)?;
        if labels.len() > max_count || best_rows.count_intersection(&uncovered_examples) == 0 {
            return None;
        }
        uncovered_examples = uncovered_examples.difference(best_rows);
        labels.push(best_rows.intersection(rows));
    }
    // An early choice may have been made redundant by later ones.
    for index in (0..labels.len()).rev() {
        let others = labels.iter().enumerate().filter(|(other, _)| *other != index);
        if labels.len() <= 16
            && others
                .fold(labels[index].clone(), |rest, (_, label)| rest.difference(label))
                .is_empty()
        {
            labels.remove(index);
        }
    }
    (labels.len() <= max_count).then_some(labels)
}

/// The smallest leaves and those with the highest coverage of `rows`, by increasing size.
pub fn select_leaf_candidates<'a>(
    leaves: impl Iterator<Item = SizedRows<'a>>,
    rows: &ExampleSet,
) -> Vec<SizedRows<'a>> {
    let mut candidates: Vec<SizedRows<'_>> =
        leaves.filter(|(leaf_rows, _)| leaf_rows.count_intersection(rows) > 0).collect();
    if candidates.len() > 2 * LEAF_CANDIDATE_COUNT {
        candidates[LEAF_CANDIDATE_COUNT..]
            .sort_by_key(|(leaf_rows, _)| std::cmp::Reverse(leaf_rows.count_intersection(rows)));
        candidates.truncate(2 * LEAF_CANDIDATE_COUNT);
        candidates.sort_by_key(|&(_, size)| size);
    }
    candidates
}

/// The labelled rows of one tree node, for scoring tests.
pub struct LabelledNode<'a> {
    /// The rows that reach the node.
    pub rows: &'a ExampleSet,
    /// The rows of each term of a small cover, by decreasing coverage. They may overlap.
    pub labels: Vec<ExampleSet>,
    /// The leaves that each arm is checked against, by increasing size.
    pub leaf_candidates: [Vec<SizedRows<'a>>; 2],
    /// Whether each arm may be an inner node.
    pub can_split_again: [bool; 2],
}

impl LabelledNode<'_> {
    /// Returns the rows that only the label at `index` has.
    pub fn find_exclusive_rows(&self, index: usize) -> ExampleSet {
        let others = self.labels.iter().enumerate().filter(|(other, _)| *other != index);
        others.fold(self.labels[index].clone(), |rows, (_, other)| rows.difference(other))
    }

    /// Returns the indices of `tests` whose conjunction holds on the rows that only the label at
    /// `index` has, and on no row outside that label.
    pub fn learn_conjunction(&self, index: usize, tests: &[SizedRows<'_>]) -> Option<Vec<usize>> {
        let exclusive_rows = self.find_exclusive_rows(index);
        let usable: Vec<usize> =
            (0..tests.len()).filter(|&test| exclusive_rows.is_subset(tests[test].0)).collect();
        let incorrect_rows = self.rows.difference(&self.labels[index]);
        let (mut remaining_rows, mut conjuncts) = (incorrect_rows.clone(), Vec::new());
        while !remaining_rows.is_empty() {
            let best = *usable
                .iter()
                .min_by_key(|&&test| tests[test].0.count_intersection(&remaining_rows))?;
            (!remaining_rows.is_subset(tests[best].0)).then_some(())?;
            remaining_rows = remaining_rows.intersection(tests[best].0);
            conjuncts.push(best);
        }
        for candidate in conjuncts.clone() {
            let others = conjuncts.iter().filter(|&&test| test != candidate);
            if others
                .fold(incorrect_rows.clone(), |rows, &test| rows.intersection(tests[test].0))
                .is_empty()
            {
                conjuncts.retain(|&test| test != candidate);
            }
        }
        conjuncts.sort_unstable();
        Some(conjuncts)
    }
}

/// Lower is better: a test whose arms are both leaves precedes any other, and `cost` breaks
/// ties.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct SplitScore {
    /// 0 if both arms are leaves, else 1.
    pub impure_arms: u8,
    cost: f32,
}

/// The minimum score among `tests`, and the index of that test.
#[multiversion(targets("x86_64+popcnt+avx2+bmi1+bmi2+lzcnt"))]
pub fn find_min_score<'a, I: Iterator<Item = SizedRows<'a>>>(
    node: &LabelledNode<'_>,
    tests: I,
) -> Option<(SplitScore, usize)> {
    let total = node.rows.count();
    let weighted_log: Vec<f32> =
        (0..=total).map(|count| count as f32 * (count.max(1) as f32).log2()).collect();
    let mut arm = vec![0_u64; node.rows.words().len()];
    let mut best: Option<(SplitScore, usize)> = None;
    'tests: for (index, (test_rows, test_size)) in tests.enumerate() {
        let true_count = test_rows.count_intersection(node.rows);
        let best_score = best.map(|(score, _)| score);
        if true_count == 0
            || true_count == total
            || best_score
                .is_some_and(|score| score.impure_arms == 0 && score.cost <= test_size as f32 + 2.0)
        {
            continue;
        }
        let (mut nodes, mut bits, mut impure_arms) = (test_size, 0.0, 0);
        for (side, count) in [true_count, total - true_count].into_iter().enumerate() {
            let flip = if side == 0 { 0 } else { u64::MAX };
            for ((word, rows), holds) in
                arm.iter_mut().zip(node.rows.words()).zip(test_rows.words())
            {
                *word = rows & (holds ^ flip);
            }
            let covers_arm = |(leaf_rows, _): &&SizedRows<'_>| {
                arm.iter().zip(leaf_rows.words()).all(|(arm, rows)| arm & !rows == 0)
            };
            if let Some((_, size)) = node.leaf_candidates[side].iter().find(covers_arm) {
                nodes += size;
                continue;
            }
            if !node.can_split_again[side] || best_score.is_some_and(|score| score.impure_arms == 0)
            {
                continue 'tests;
            }
            impure_arms = 1;
            bits += weighted_log[count];
            for label in &node.labels {
                let mut labelled = 0;
                for (word, rows) in arm.iter_mut().zip(label.words()) {
                    labelled += (*word & rows).count_ones() as usize;
                    *word &= !rows;
                }
                // Each label that remains in an arm costs a leaf, regardless of its row count.
                bits += if labelled > 0 { 2.0 - weighted_log[labelled] } else { 0.0 };
            }
        }
        let cost =
            if impure_arms == 0 { nodes as f32 } else { bits + BITS_PER_NODE * test_size as f32 };
        if best_score.is_none_or(|min_score| SplitScore { impure_arms, cost } < min_score) {
            best = Some((SplitScore { impure_arms, cost }, index));
        }
    }
    best
}
