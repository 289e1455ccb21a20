//! The decision trees whose leaves are instances and whose tests are atoms of the constraints.
//!
//! A conjunction that selects the points of one leaf is preferred to a split on a single atom,
//! because it duplicates no leaf: the maximum of n numbers takes n cases this way, and 2^n as a
//! tree of single tests.

use foldhash::HashSet;

use crate::problem::Term;
use crate::rewrite::simplify::{build_connective, negate_formula};
use crate::rewrite::terms::build_conditional;
use crate::runtime::WorkBudget;
use crate::search::ExampleSet;
use crate::search::unify::tree::{
    LabelledNode, SizedRows, Split, TreeLanguage, compute_greedy_cover, find_min_score,
    select_leaf_candidates,
};
use crate::theory::Op;

/// An atom or its negation, and the points on which it holds.
struct Literal<'a> {
    atom: &'a Term,
    is_negated: bool,
    rows: ExampleSet,
}

pub struct CaseSplits<'a> {
    /// One term for each function, and the points on which they are jointly correct.
    leaves: Vec<(&'a [Term], ExampleSet)>,
    /// Sorted by size.
    literals: Vec<Literal<'a>>,
    spec_atoms: &'a HashSet<Term>,
    budget: &'a mut WorkBudget,
}

impl<'a> CaseSplits<'a> {
    /// `leaves` must be sorted by size. `spec_atoms` contains the atoms that occur in the
    /// constraints.
    pub fn new(
        leaves: Vec<(&'a [Term], ExampleSet)>,
        atoms: impl Iterator<Item = (&'a Term, ExampleSet)>,
        spec_atoms: &'a HashSet<Term>,
        budget: &'a mut WorkBudget,
    ) -> Self {
        let all = ExampleSet::full(leaves.first().map_or(0, |(_, rows)| rows.universe_size()));
        let mut literals = Vec::new();
        for (atom, rows) in atoms {
            literals.push(Literal { atom, is_negated: true, rows: all.difference(&rows) });
            literals.push(Literal { atom, is_negated: false, rows });
        }
        literals.sort_by_key(|literal| (literal.atom.size(), literal.is_negated));
        CaseSplits { leaves, literals, spec_atoms, budget }
    }

    /// Returns the index of the literal that best separates the labels of `node`.
    fn find_best_literal(&self, node: &LabelledNode<'_>, tests: &[SizedRows<'_>]) -> Option<usize> {
        // An equation that only states when two leaves coincide separates a degenerate case, and
        // does not simplify the remaining problem.
        let is_degenerate =
            |atom: &Term| atom.as_op() == Some(Op::Eq) && !self.spec_atoms.contains(atom);
        let positive = (0..tests.len()).filter(|&index| !self.literals[index].is_negated);
        let (degenerate, proper): (Vec<usize>, Vec<usize>) =
            positive.partition(|&index| is_degenerate(self.literals[index].atom));
        [proper, degenerate].into_iter().find_map(|indices| {
            Some(indices[find_min_score(node, indices.iter().map(|&index| tests[index]))?.1])
        })
    }
}

impl TreeLanguage for CaseSplits<'_> {
    type State = ();
    type Test = Term;
    type Tree = Vec<Term>;

    fn find_leaf(&self, (): (), rows: &ExampleSet) -> Option<Vec<Term>> {
        let (terms, _) =
            self.leaves.iter().find(|(_, correct_rows)| rows.is_subset(correct_rows))?;
        Some(terms.to_vec())
    }

    fn find_split(
        &mut self,
        (): (),
        rows: &ExampleSet,
        max_leaves: usize,
    ) -> Option<Split<(), Term>> {
        let leaves = self.leaves.iter().map(|(terms, rows)| {
            (rows, terms.iter().map(Term::size).fold(0, u32::saturating_add).min(1 << 16))
        });
        let labels = compute_greedy_cover(leaves.clone(), rows, max_leaves, self.budget)?;
        let work = labels.len() * self.literals.len() * (20 + rows.words().len());
        self.budget.charge_work(work).then_some(())?;
        let candidates = select_leaf_candidates(leaves, rows);
        let leaf_candidates = [candidates.clone(), candidates];
        let node = LabelledNode { rows, labels, leaf_candidates, can_split_again: [true; 2] };
        let tests: Vec<SizedRows<'_>> =
            self.literals.iter().map(|literal| (&literal.rows, literal.atom.size())).collect();
        let conjunctions =
            (0..node.labels.len()).filter_map(|index| node.learn_conjunction(index, &tests));
        let conjuncts = conjunctions
            .min_by_key(|conjuncts| {
                conjuncts.iter().map(|&index| u64::from(tests[index].1)).sum::<u64>()
            })
            .or_else(|| Some(vec![self.find_best_literal(&node, &tests)?]))?;
        let literals = conjuncts.iter().map(|&index| &self.literals[index]);
        let rows =
            literals.clone().fold(rows.clone(), |rows, literal| rows.intersection(&literal.rows));
        let formulas = literals.map(|literal| match literal.is_negated {
            true => negate_formula(literal.atom),
            false => literal.atom.clone(),
        });
        Some(Split { test: build_connective(Op::And, formulas), rows, arms: [(); 2] })
    }

    fn build_node(&mut self, test: Term, [then, otherwise]: [Vec<Term>; 2]) -> Vec<Term> {
        let branches = then.iter().zip(&otherwise);
        branches.map(|(then, otherwise)| build_conditional(&test, then, otherwise)).collect()
    }
}
