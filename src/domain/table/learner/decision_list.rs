//! Learns the cheapest programs for a set of examples: one concatenation, or a decision list of
//! them.

use std::rc::Rc;

use foldhash::HashMap;
use itertools::Itertools;

use super::concatenation::{AtomIndex, Candidate, ConcatenationGraph};
use super::conditions::{Condition, Conditions};
use super::expression::{Call, Cost, Expression};
use super::rows::{RowSet, Rows, iterate_rows};
use super::substrings::SubstringEnumerator;
use super::{dates, numbers, rewrites};
use crate::domain::table::language::cell::encode_pattern;
use crate::domain::table::language::pattern::Pattern;
use crate::problem::Term;
use crate::runtime::WorkBudget;
use crate::theory::Op;

/// The cost of a conditional, without its condition.
const BRANCH_COST: Cost = 7.0;
/// The cost of a condition that separates every unlabeled row from its most similar example.
const SEPARATION_COST: Cost = 7.0;
/// The cost of sending every unlabeled row to a constant that one example supports.
const MEMORIZATION_COST: Cost = 3.0;
/// A lower estimate of the cost of a second branch with its condition.
const MIN_ALTERNATIVE_COST: Cost = 6.0;
/// Up to this many examples, every split is tried. With more, the largest branch is taken first.
const MAX_EXHAUSTIVE_EXAMPLE_COUNT: u32 = 6;
/// The number of conditions that are assessed on the unlabeled rows, at each depth.
const ASSESSED_CONDITION_COUNTS: [usize; 3] = [16, 4, 1];
/// The number of programs that are returned.
const MAX_PROGRAM_COUNT: usize = 12;

/// A condition and the side of it that one concatenation handles.
#[derive(Clone, Copy)]
struct Split {
    condition_index: usize,
    branch_rows: RowSet,
    /// The cost without regard to the unlabeled rows.
    prior_cost: Cost,
}

pub struct DecisionListLearner<'a, 'b> {
    rows: &'a Rows<'a>,
    budget: &'b mut WorkBudget,
    columns: Vec<SubstringEnumerator<'a>>,
    /// The digits of each column in which they are separated.
    digit_columns: Vec<SubstringEnumerator<'a>>,
    proposed_expressions: Vec<Rc<Expression<'a>>>,
    atoms: Vec<Option<Rc<AtomIndex<'a>>>>,
    conditions: Option<Rc<Conditions>>,
    graphs: HashMap<RowSet, Option<Rc<ConcatenationGraph<'a>>>>,
    concatenations: HashMap<(RowSet, RowSet), Rc<[Candidate]>>,
    splits: HashMap<RowSet, Rc<[Split]>>,
}

impl<'a, 'b> DecisionListLearner<'a, 'b> {
    /// `proposed_terms` are text terms that can be pieces of the programs.
    pub fn new(rows: &'a Rows<'a>, proposed_terms: &[Term], budget: &'b mut WorkBudget) -> Self {
        let columns = (0..rows.column_count())
            .map(|column| Expression::from_column(rows, column))
            .collect_vec();
        let join_digits = Pattern::find_class("Digits")
            .map(|digits| Call::new("join", [encode_pattern(&digits), "".into()], 3.5));
        let digit_columns = columns
            .iter()
            .filter_map(|column| rewrites::apply_if_effective(column, join_digits.as_ref()?));
        let enumerate_substrings = |source| SubstringEnumerator::new(rows, source);
        let compute_cost = |term: &Term| 1.0 + (0.4 * term.size() as Cost).min(4.0);
        DecisionListLearner {
            rows,
            budget,
            digit_columns: digit_columns.map(enumerate_substrings).collect(),
            columns: columns.into_iter().map(enumerate_substrings).collect(),
            proposed_expressions: (proposed_terms.iter())
                .map(|term| Expression::from_term(rows, term.clone(), compute_cost(term)))
                .collect(),
            atoms: vec![None; rows.example_count()],
            conditions: None,
            graphs: HashMap::default(),
            concatenations: HashMap::default(),
            splits: HashMap::default(),
        }
    }

    /// The best programs that fit every example, cheapest first.
    pub fn learn_programs(&mut self) -> Vec<Candidate> {
        self.rank_programs(self.rows.get_example_set(), self.rows.get_unlabeled_set(), 0)
    }

    /// The best programs for `examples`, by their cost on the `unlabeled` rows.
    fn rank_programs(
        &mut self,
        examples: RowSet,
        unlabeled: RowSet,
        depth: usize,
    ) -> Vec<Candidate> {
        let mut programs = self.find_concatenations(examples, unlabeled).to_vec();
        if !self.may_benefit_from_split(examples, programs.first().map(|program| program.cost)) {
            return programs;
        }
        let (conditions, splits) = (self.get_conditions(), self.find_splits(examples));
        let sample_size = self.rows.get_unlabeled_set().count_ones().max(1) as Cost;
        let assessed = splits.iter().map(|split| {
            let separated_count =
                conditions.count_separated_rows(split.branch_rows, examples, unlabeled);
            (split, SEPARATION_COST * separated_count as Cost / sample_size)
        });
        let max_count = ASSESSED_CONDITION_COUNTS[depth.min(ASSESSED_CONDITION_COUNTS.len() - 1)];
        let best = assessed.k_smallest_by(max_count, |a, b| {
            (a.0.prior_cost + a.1).total_cmp(&(b.0.prior_cost + b.1))
        });
        for (&Split { condition_index, branch_rows, .. }, separation_cost) in best {
            let condition = &conditions.conditions[condition_index];
            let branches =
                self.find_concatenations(examples & branch_rows, unlabeled & branch_rows);
            let rests =
                self.rank_programs(examples & !branch_rows, unlabeled & !branch_rows, depth + 1);
            let compute_side_cost = |side: &Candidate, rows: RowSet| {
                let is_memorized =
                    side.term.as_literal().is_some() && (examples & rows).count_ones() == 1;
                let fraction = (unlabeled & rows).count_ones() as Cost / sample_size;
                side.cost + if is_memorized { MEMORIZATION_COST * fraction } else { 0.0 }
            };
            for (branch, rest) in branches.iter().take(2).cartesian_product(rests.iter().take(2)) {
                let side_costs =
                    compute_side_cost(branch, branch_rows) + compute_side_cost(rest, !branch_rows);
                programs.push(Candidate {
                    term: build_conditional(condition, branch_rows, &branch.term, &rest.term),
                    cost: BRANCH_COST + condition.cost + separation_cost + side_costs,
                });
            }
        }
        let programs = programs.into_iter().sorted_by(|a, b| a.cost.total_cmp(&b.cost));
        programs.unique_by(|program| program.term.clone()).take(MAX_PROGRAM_COUNT).collect()
    }

    /// Whether a conditional could cost less than `concatenation_cost`, the cost of the best
    /// concatenation for `examples` if there is one.
    fn may_benefit_from_split(
        &mut self,
        examples: RowSet,
        concatenation_cost: Option<Cost>,
    ) -> bool {
        let first_example = examples.isolate_lowest_one();
        examples != first_example
            && concatenation_cost.is_none_or(|cost| {
                let first_cost =
                    self.find_concatenations(first_example, 0).first().map(|program| program.cost);
                first_cost.is_some_and(|first_cost| {
                    cost > first_cost + BRANCH_COST + MIN_ALTERNATIVE_COST
                })
            })
    }

    /// The splits with which a decision list for `examples` can start.
    fn find_splits(&mut self, examples: RowSet) -> Rc<[Split]> {
        if let Some(splits) = self.splits.get(&examples) {
            return splits.clone();
        }
        let conditions = self.get_conditions();
        let sides = (conditions.conditions.iter().enumerate())
            .flat_map(|(index, condition)| [(index, condition.rows), (index, !condition.rows)])
            .filter(|(_, rows)| examples & rows != 0 && examples & !rows != 0)
            .sorted_by_key(|(_, rows)| (examples & !rows).count_ones());
        let mut splits: Vec<Split> = Vec::new();
        for (condition_index, branch_rows) in sides {
            let is_greedy = examples.count_ones() > MAX_EXHAUSTIVE_EXAMPLE_COUNT;
            if is_greedy
                && splits
                    .first()
                    .is_some_and(|first| (first.branch_rows ^ branch_rows) & examples != 0)
            {
                continue;
            }
            let Some(branch) = self.find_concatenations(examples & branch_rows, 0).first().cloned()
            else {
                continue;
            };
            let Some(rest_cost) = self.compute_prior_cost(examples & !branch_rows) else {
                // A split of the rest fails only if the search is cancelled.
                break;
            };
            let prior_cost =
                BRANCH_COST + conditions.conditions[condition_index].cost + branch.cost + rest_cost;
            splits.push(Split { condition_index, branch_rows, prior_cost });
        }
        self.splits.entry(examples).or_insert(splits.into()).clone()
    }

    /// The cost of the best program for `examples`, without regard to the unlabeled rows.
    fn compute_prior_cost(&mut self, examples: RowSet) -> Option<Cost> {
        let cost = self.find_concatenations(examples, 0).first().map(|program| program.cost);
        if !self.may_benefit_from_split(examples, cost) {
            return cost;
        }
        self.find_splits(examples)
            .iter()
            .map(|split| split.prior_cost)
            .chain(cost)
            .reduce(Cost::min)
    }

    fn get_conditions(&mut self) -> Rc<Conditions> {
        let enumerate = || Rc::new(Conditions::enumerate(self.rows, &self.columns));
        self.conditions.get_or_insert_with(enumerate).clone()
    }

    fn find_concatenations(&mut self, examples: RowSet, unlabeled: RowSet) -> Rc<[Candidate]> {
        if let Some(programs) = self.concatenations.get(&(examples, unlabeled)) {
            return programs.clone();
        }
        if !self.graphs.contains_key(&examples) {
            let seed = iterate_rows(examples).min_by_key(|&row| self.rows.outputs[row].is_empty());
            let graph = seed.and_then(|seed| {
                ConcatenationGraph::build(
                    self.rows,
                    (seed, self.get_atoms(seed)),
                    examples,
                    self.budget,
                )
            });
            self.graphs.insert(examples, graph.map(Rc::new));
        }
        let graph = self.graphs[&examples].as_ref();
        let programs =
            graph.map(|graph| graph.find_best_programs(unlabeled, MAX_PROGRAM_COUNT, self.budget));
        self.concatenations
            .entry((examples, unlabeled))
            .or_insert(programs.unwrap_or_default().into())
            .clone()
    }

    /// The expressions whose text on the example `seed` occurs in its output.
    fn get_atoms(&mut self, seed: usize) -> Rc<AtomIndex<'a>> {
        let DecisionListLearner {
            rows, columns, digit_columns, proposed_expressions, budget, ..
        } = self;
        let enumerate = || {
            let mut expressions = proposed_expressions.clone();
            for column in columns.iter().chain(&*digit_columns) {
                expressions.extend(column.find_substrings(seed, budget));
            }
            expressions.extend(
                columns.iter().flat_map(|column| rewrites::find_replacements(rows, column, seed)),
            );
            rewrites::add_variants(rows, &mut expressions, seed);
            let dates = dates::parse_dates(rows, columns, seed);
            let day_counts = dates::compute_day_counts(rows, &dates);
            expressions.extend(numbers::find_numbers(rows, columns, day_counts, seed));
            expressions.extend(dates::find_date_fields(rows, &dates, seed));
            budget.reserve_programs(expressions.len());
            Rc::new(AtomIndex::new(rows, seed, expressions))
        };
        self.atoms[seed].get_or_insert_with(enumerate).clone()
    }
}

/// The conditional that evaluates `branch` on `branch_rows`, which is one side of `condition`, and
/// `rest` elsewhere. Conditionals nest only in the last operand.
fn build_conditional(
    condition: &Condition,
    branch_rows: RowSet,
    branch: &Term,
    rest: &Term,
) -> Term {
    let (test, branch, rest) = (condition.term.clone(), branch.clone(), rest.clone());
    match rest.as_op() {
        _ if branch_rows == condition.rows => Term::op(Op::Ite, [test, branch, rest]),
        Some(Op::Ite) => Term::op(Op::Ite, [Term::op(Op::Not, [test]), branch, rest]),
        _ => Term::op(Op::Ite, [test, rest, branch]),
    }
}
