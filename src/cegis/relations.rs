//! Enumeration for arbitrary constraints: one bank per function, whose terms are tested by
//! evaluating the constraints on their outputs at the counterexamples so far. With a single call,
//! terms that are correct at some points are unified.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use super::constraint_evaluator::ConstraintEvaluator;
use super::decomposition::renumber_calls;
use super::driver::Learner;
use super::spec::{Spec, build_default_body, collect_calls, get_callee};
use crate::problem::{
    Evaluator, Function, Grammar, InputTable, Node, NonterminalId, Rule, RuleBody, Term,
};
use crate::rewrite::simplify::{build_connective, simplify_term};
use crate::rewrite::terms::build_conditional;
use crate::runtime::{Work, WorkBudget, tuning};
use crate::search::bank::{Bank, CostModel, EnumerationStatus, TermCursor, TermId};
use crate::search::deduce::LookupDeducer;
use crate::search::unify::{Conditional, PredicateSet, Unifier};
use crate::search::{ExampleSet, Goal, StepResult};
use crate::theory::batch_eval::FALSE;
use crate::theory::{Op, Sort, Value};
use crate::verify::{Point, PointSet};

/// The approximate maximum number of term tuples tested per step.
const TUPLES_PER_STEP: usize = 1 << 14;
/// If calls are nested, terms are also distinguished on this many random inputs.
const RANDOM_ROWS: usize = 16;
/// The work of relational enumeration that allows its decision trees one more leaf.
const WORK_PER_LEAF: Work = 2_000_000;
/// If costs differ from weights, enumeration under a weight bound continues this many cost levels
/// past it.
const EXTRA_COST_LEVELS: u32 = 9;

pub struct RelationalEnumerator<'a> {
    spec: &'a Spec<'a>,
    /// The function and the cost model of each bank.
    enumerated: Vec<(&'a Function, CostModel)>,
    /// The index of each function's bank; `None` if no clause calls the function.
    bank_indices: Vec<Option<usize>>,
    /// The clauses, with bank indices in place of function indices.
    clauses: Vec<Term>,
    /// Whether the banks' grammars derive every solution.
    is_complete: bool,
    /// Whether the banks keep terms that have the same outputs on their rows.
    keeps_equivalent_terms: bool,
    /// Whether partially correct terms are joined by decision trees.
    unifies: bool,
    points: Vec<Point>,
    /// The last candidate, used to evaluate the arguments of nested calls.
    last_candidate: Vec<Term>,
    state: Option<SearchState>,
    work_done: Work,
}

/// The search state for one set of points.
struct SearchState {
    banks: Vec<Bank>,
    /// Evaluates batches of terms from their outputs. If `None`, each tuple is evaluated by the
    /// reference interpreter.
    constraint_evaluator: Option<ConstraintEvaluator>,
    /// How many start terms of each bank have been tried, in every combination.
    tested_counts: Vec<TermId>,
    /// How many start terms of each bank may be within the weight bound.
    candidate_counts: Vec<TermId>,
    /// `Some` for each exhausted bank, with whether its enumeration was complete.
    exhausted: Vec<Option<bool>>,
    unifier: Option<(Unifier, PredicateSet, Vec<TermCursor>)>,
    work_done: Work,
    next_unification_work: Work,
    /// Whether a tuple has been skipped or rejected without being evaluated to false.
    has_undecided_tuple: bool,
}

impl<'a> RelationalEnumerator<'a> {
    /// Enumerates each function's terms by its entry in `cost_models`.
    pub fn new(spec: &'a Spec<'a>, cost_models: Vec<CostModel>) -> Self {
        let calls = collect_calls(&spec.to_formula());
        let called = calls.iter().filter_map(get_callee).sorted().dedup().collect_vec();
        let get_bank_index = |function: usize| called.partition_point(|&index| index < function);
        let is_complete = |&index: &usize| {
            let function = &spec.functions[index];
            function.restricted
                && cost_models[index].grammar.rules().len() >= function.grammar.rules().len()
        };
        let enumerated =
            called.iter().map(|&index| (&spec.functions[index], cost_models[index].clone()));
        RelationalEnumerator {
            spec,
            enumerated: enumerated.collect(),
            bank_indices: (0..spec.functions.len())
                .map(|index| called.binary_search(&index).ok())
                .collect(),
            clauses: spec
                .clauses
                .iter()
                .map(|clause| renumber_calls(clause, get_bank_index))
                .collect(),
            is_complete: !called.is_empty() && called.iter().all(is_complete),
            keeps_equivalent_terms: false,
            unifies: true,
            points: Vec::new(),
            last_candidate: Vec::new(),
            state: None,
            work_done: 0,
        }
    }

    /// Enumerates the functions' own grammars by weight, without decision trees.
    pub fn by_weight(spec: &'a Spec<'a>) -> Self {
        let grammars = spec.functions.iter().map(|function| function.grammar.clone());
        let cost_models = grammars.map(CostModel::by_weight).collect();
        RelationalEnumerator { unifies: false, ..RelationalEnumerator::new(spec, cost_models) }
    }

    /// Joins terms by tests on the sign of a term although the grammar has no conditional, which
    /// reconstruction must then emulate. `None` unless there is one call, of a numeric function.
    pub fn with_sign_tests(spec: &'a Spec<'a>) -> Option<Self> {
        let ([function], [_]) = (spec.functions, &collect_calls(&spec.to_formula())[..]) else {
            return None;
        };
        let start = function.grammar.start();
        Conditional::find_all(&function.grammar, start).next().is_none().then_some(())?;
        let less_than = match function.sort {
            Sort::Int | Sort::Real => Op::Lt,
            Sort::BitVec(_) => Op::BvSlt,
            _ => return None,
        };
        let [tested, then, otherwise] =
            [0, 1, 2].map(|index| Term::leaf(Node::Hole(index), function.sort));
        let test = Term::op(less_than, [tested, Term::literal(Value::default_of(function.sort)?)]);
        let template = RuleBody::Template(build_conditional(&test, &then, &otherwise));
        let mut grammar = Grammar::clone(&function.grammar);
        let rule = grammar.add_rule([start], Rule::new(template, vec![start; 3]));
        let mut cost_model = CostModel::by_size(Arc::new(grammar));
        cost_model.costs[rule.0] = None;
        Some(RelationalEnumerator {
            is_complete: false,
            ..RelationalEnumerator::new(spec, vec![cost_model])
        })
    }

    /// Starts with the origin as the only point. A grammar often has few values there, which proves
    /// infeasibility quickly.
    pub fn from_origin(spec: &'a Spec<'a>) -> Self {
        let points = vec![spec.verifier.build_default_point()];
        RelationalEnumerator { points, ..RelationalEnumerator::by_weight(spec) }
    }

    /// Gives several functions with one signature the same body. Where their roles are symmetric
    /// that often works, and it takes a far smaller search than all tuples of bodies.
    pub fn with_shared_body(spec: &'a Spec<'a>) -> Option<Self> {
        let signature = |function: &Function| {
            function.params.iter().map(|param| param.sort).chain([function.sort]).collect_vec()
        };
        (spec.functions.len() > 1 && spec.functions.iter().map(signature).all_equal())
            .then_some(())?;
        let (function, clauses) = (&spec.functions[0], spec.clauses.iter());
        Some(RelationalEnumerator {
            enumerated: vec![(function, CostModel::by_size(function.grammar.clone()))],
            bank_indices: vec![Some(0); spec.functions.len()],
            clauses: clauses.map(|clause| simplify_term(&renumber_calls(clause, |_| 0))).collect(),
            is_complete: false,
            unifies: true,
            ..RelationalEnumerator::by_weight(spec)
        })
    }

    fn create_state(&self, budget: &mut WorkBudget) -> SearchState {
        let formula = build_connective(Op::And, self.clauses.iter().cloned());
        let calls = collect_calls(&formula);
        let hints = super::hints::collect_literals(self.spec);
        let arguments = |call: &Term, point: &Point| -> Option<Vec<Value>> {
            let evaluator = Evaluator { variables: point, bodies: &self.last_candidate };
            call.operands().iter().map(|argument| evaluator.evaluate(argument, &[])).collect()
        };
        let inputs: Vec<Vec<Option<Vec<Value>>>> = calls
            .iter()
            .map(|call| self.points.iter().map(|point| arguments(call, point)).collect())
            .collect();
        let has_fixed_inputs = calls.iter().all(super::spec::is_flat_call)
            && inputs.iter().flatten().all(Option::is_some);
        let bank = |(index, (function, cost_model)): (usize, &(&Function, CostModel))| {
            let params = &function.params;
            let function_calls =
                calls.iter().zip(&inputs).filter(|(call, _)| get_callee(call) == Some(index));
            let mut rows: Vec<Vec<Value>> =
                function_calls.flat_map(|(_, inputs)| inputs.iter().flatten().cloned()).collect();
            if !has_fixed_inputs || rows.is_empty() {
                let mut random = PointSet::new(params, budget.context().seed);
                random.add_random_points(if has_fixed_inputs { 1 } else { RANDOM_ROWS }, &hints);
                rows = rows
                    .into_iter()
                    .chain((0..random.len()).map(|row| random.get_point(row)))
                    .unique()
                    .collect();
            }
            let table = InputTable::new(params, rows.iter().map(Vec::as_slice));
            let mut bank = Bank::new(cost_model.clone(), table, &hints);
            if self.keeps_equivalent_terms {
                bank.set_max_equivalent_terms(usize::MAX);
            }
            bank
        };
        let banks: Vec<Bank> = self.enumerated.iter().enumerate().map(bank).collect();
        let constraint_evaluator = has_fixed_inputs
            .then(|| ConstraintEvaluator::new(&formula, &calls, &self.points))
            .flatten();
        let unifier = match (&banks[..], &calls[..]) {
            ([bank], [_]) if constraint_evaluator.is_some() && self.unifies => Unifier::new(
                bank,
                &Goal::exact(bank.grammar().start(), vec![FALSE; bank.row_count()]),
            ),
            _ => None,
        };
        budget.charge_work(
            banks.iter().map(|bank| 1000 * bank.grammar().rules().len()).sum::<usize>(),
        );
        budget.charge_work(self.spec.estimate_test_work(&[]) / 4);
        SearchState {
            constraint_evaluator,
            tested_counts: vec![0; banks.len()],
            candidate_counts: vec![0; banks.len()],
            exhausted: vec![None; banks.len()],
            unifier: unifier.map(|unifier| {
                (
                    unifier,
                    PredicateSet::default(),
                    vec![TermCursor::default(); banks[0].grammar().nonterminals().len()],
                )
            }),
            work_done: 0,
            next_unification_work: 0,
            has_undecided_tuple: false,
            banks,
        }
    }

    /// Enumerates more terms in the bank at `index`, up to the weight bound of its function.
    fn grow_bank(&self, state: &mut SearchState, index: usize, budget: &mut WorkBudget) {
        let (bank, (function, cost_model)) = (&mut state.banks[index], &self.enumerated[index]);
        if let EnumerationStatus::Exhausted { complete } = bank.enumerate_terms(budget) {
            state.exhausted[index] = Some(complete);
        }
        let table = bank.term_table(bank.grammar().start());
        state.candidate_counts[index] = table.len();
        let Some(max_weight) = function.max_weight else { return };
        let rules = cost_model.costs.iter().zip(bank.grammar().rules());
        let cost_ratios = rules.filter_map(|(&cost, (_, rule))| cost?.checked_div(rule.weight));
        let max_cost = max_weight.saturating_mul(cost_ratios.max().unwrap_or(1));
        if bank.has_reached_weight(max_weight) {
            let levels = table.levels().take_while(|&(cost, _)| cost <= max_weight);
            state.candidate_counts[index] = levels.last().map_or(0, |(_, ids)| ids.end);
            state.exhausted[index] = Some(bank.is_lossless());
        } else if bank.completed_cost() >= max_cost.saturating_add(EXTRA_COST_LEVELS) {
            state.exhausted[index] = Some(false);
        }
    }

    fn run_step(&self, state: &mut SearchState, budget: &mut WorkBudget) -> StepResult<Vec<Term>> {
        let step_budget = (state.work_done / 4).clamp(
            tuning::CEGIS_RELATIONS_MIN_STEP_BUDGET.get(),
            tuning::CEGIS_RELATIONS_MAX_STEP_BUDGET.get(),
        );
        for index in 0..state.banks.len() {
            if state.exhausted[index].is_none()
                && state.candidate_counts[index] == state.tested_counts[index]
            {
                budget.run_with_limit(step_budget, |budget| self.grow_bank(state, index, budget));
            }
        }
        let work_limit = budget.work_done() + step_budget;
        while let Some((function, block)) = state.next_block() {
            if let Some(bodies) = self.try_block(state, function, block, budget) {
                return StepResult::Found(bodies);
            }
            if budget.work_done() > work_limit || budget.is_exhausted() {
                return StepResult::Pending;
            }
        }
        if let Some(tree) = state.unify_terms(
            1 + self.points.len() / 4 + (self.work_done / WORK_PER_LEAF) as usize,
            budget,
        ) {
            return StepResult::Found(vec![tree]);
        }
        // Terms that agree on the rows are interchangeable only if the rows are all the inputs that
        // the constraints read, which holds if the constraint evaluator applies.
        let is_exact = self.is_complete
            && match &state.constraint_evaluator {
                Some(constraint_evaluator) => constraint_evaluator.is_exact(),
                None => self.keeps_equivalent_terms,
            }
            && !state.has_undecided_tuple;
        match state.exhausted.iter().copied().collect::<Option<Vec<bool>>>() {
            Some(complete) if is_exact && complete.iter().all(|&complete| complete) => {
                StepResult::Infeasible("no terms of the grammar satisfy the constraints".into())
            }
            Some(_) => StepResult::Exhausted("enumeration exhausted".into()),
            None => StepResult::Pending,
        }
    }

    /// Tests the terms in `block` of `function` in combination with all tested terms of the other
    /// functions.
    fn try_block(
        &self,
        state: &mut SearchState,
        function: usize,
        block: Range<TermId>,
        budget: &mut WorkBudget,
    ) -> Option<Vec<Term>> {
        let SearchState { banks, constraint_evaluator, tested_counts, has_undecided_tuple, .. } =
            state;
        let starts: Vec<NonterminalId> = banks.iter().map(|bank| bank.grammar().start()).collect();
        let terms = |ids: &[TermId]| -> Vec<Term> {
            let components = banks.iter().zip(&starts).zip(ids);
            components
                .map(|((bank, &start), &id)| {
                    bank.grammar().build_term(&bank.build_derivation(start, id))
                })
                .collect()
        };
        let choices = (0..banks.len()).map(|index| {
            if index == function { block.start..block.start + 1 } else { 0..tested_counts[index] }
        });
        for mut ids in choices.multi_cartesian_product() {
            let found = match constraint_evaluator {
                Some(constraint_evaluator) => {
                    let mut found = None;
                    constraint_evaluator.evaluate_batch(
                        banks,
                        &starts,
                        &ids,
                        (function, block.clone()),
                        budget,
                        |id, truth_values| {
                            found = found.or((!truth_values.contains(&FALSE)).then_some(id));
                        },
                    );
                    found
                }
                None => block.clone().find(|&id| {
                    ids[function] = id;
                    !budget.is_exhausted() && {
                        let truth = self.evaluate_at_points(&terms(&ids), budget);
                        *has_undecided_tuple |= truth.is_none();
                        truth == Some(true)
                    }
                }),
            };
            if let Some(id) = found {
                ids[function] = id;
                // The state outlives this tuple only if the tuple is blocked.
                (tested_counts[function], *has_undecided_tuple) = (id + 1, true);
                return Some(terms(&ids));
            }
            (!budget.is_exhausted()).then_some(())?;
        }
        tested_counts[function] = block.end;
        None
    }

    /// Whether `bodies` satisfy the clauses at every point; `None` if the first clause that does not
    /// hold has no specified value.
    fn evaluate_at_points(&self, bodies: &[Term], budget: &mut WorkBudget) -> Option<bool> {
        budget.charge_work(1000);
        for (point, clause) in self.points.iter().rev().cartesian_product(&self.clauses) {
            budget.charge_work(30 * clause.size().min(1 << 12) as usize);
            if !(Evaluator { variables: point, bodies }).evaluate(clause, &[])?.as_bool()? {
                return Some(false);
            }
        }
        Some(true)
    }

    fn build_smallest_terms(&self) -> Option<Vec<Term>> {
        self.enumerated.iter().map(|(function, _)| function.grammar.find_smallest_term()).collect()
    }

    /// Converts one term per bank to one body per function.
    fn build_bodies(&self, terms: &[Term]) -> Option<Vec<Term>> {
        let build_body = |(function, bank_index): (&Function, &Option<usize>)| match bank_index {
            Some(index) => Some(terms[*index].clone()),
            None => build_default_body(function),
        };
        self.spec.functions.iter().zip(&self.bank_indices).map(build_body).collect()
    }
}

impl SearchState {
    /// Returns the function with the smallest untested term, and its next range of untested terms.
    fn next_block(&self) -> Option<(usize, Range<TermId>)> {
        let term_table =
            |index: usize| self.banks[index].term_table(self.banks[index].grammar().start());
        let pending = (0..self.banks.len())
            .filter(|&index| self.tested_counts[index] < self.candidate_counts[index]);
        let function = pending.min_by_key(|&index| {
            (
                self.tested_counts[index] > 0,
                term_table(index).size(self.tested_counts[index]),
                self.tested_counts[index],
            )
        })?;
        let others = self.tested_counts.iter().enumerate().filter(|(index, _)| *index != function);
        let combination_count = others
            .fold(1, |count: usize, (_, &tested)| count.saturating_mul(tested.max(1) as usize));
        let first = self.tested_counts[function];
        let max_count = if self.constraint_evaluator.is_some() {
            TUPLES_PER_STEP
        } else {
            TUPLES_PER_STEP / 64
        } / combination_count;
        Some((
            function,
            first
                ..self.candidate_counts[function]
                    .min(first + (max_count as TermId).clamp(1, 1 + first / 2)),
        ))
    }

    fn unify_terms(&mut self, max_leaves: usize, budget: &mut WorkBudget) -> Option<Term> {
        let (unifier, predicates, cursors) =
            self.unifier.as_mut().filter(|_| self.work_done >= self.next_unification_work)?;
        self.next_unification_work = self.work_done + self.work_done / 2;
        for covers in unifier.covers_mut() {
            let (nonterminal, bank) = (covers.nonterminal, &self.banks[0]);
            let table = bank.term_table(nonterminal);
            let new = table.len() - cursors[nonterminal.0].read_new_terms(table).len() as TermId
                ..table.len();
            let mut insertion_budget = WorkBudget::new(budget.context());
            self.constraint_evaluator.as_mut()?.evaluate_batch(
                &self.banks,
                &[nonterminal],
                &[0],
                (0, new),
                budget,
                |id, truth_values| {
                    let rows =
                        ExampleSet::from_fn(truth_values.len(), |row| truth_values[row] != FALSE);
                    covers.try_insert(
                        rows,
                        bank.term_table(nonterminal).size(id),
                        || bank.build_derivation(nonterminal, id),
                        &mut insertion_budget,
                    );
                    insertion_budget.charge_work(60);
                },
            );
            budget.charge_work(insertion_budget.work_done() as usize);
        }
        let tree = unifier.build_tree(
            &mut self.banks[0],
            predicates,
            &mut LookupDeducer,
            max_leaves,
            budget,
        )?;
        Some(self.banks[0].grammar().build_term(&tree))
    }
}

impl Learner for RelationalEnumerator<'_> {
    fn name(&self) -> &'static str {
        "relational enumeration"
    }

    fn propose_candidate(&mut self, budget: &mut WorkBudget) -> StepResult<Vec<Term>> {
        let work_before = budget.work_done();
        let exhausted = || StepResult::Exhausted("the grammar has no closed term".into());
        let result = if self.points.is_empty() {
            self.build_smallest_terms().map_or_else(exhausted, StepResult::Found)
        } else {
            let mut state = self.state.take().unwrap_or_else(|| self.create_state(budget));
            let result = self.run_step(&mut state, budget);
            state.work_done += budget.work_done() - work_before;
            // Nested calls read inputs outside the rows, on which merged terms may differ.
            let needs_unmerged_pass = matches!(result, StepResult::Exhausted(_))
                && self.is_complete
                && state.constraint_evaluator.is_none()
                && !self.keeps_equivalent_terms;
            if needs_unmerged_pass {
                self.keeps_equivalent_terms = true;
                return StepResult::Pending;
            }
            self.state = Some(state);
            result
        };
        self.work_done += budget.work_done() - work_before;
        let StepResult::Found(terms) = result else { return result };
        self.last_candidate = terms;
        self.build_bodies(&self.last_candidate).map_or_else(exhausted, StepResult::Found)
    }

    /// The more work a restart discards, the more of `failures` are added at once.
    fn add_counterexamples(&mut self, failures: Vec<Point>) {
        let discarded_work = self.state.take().map_or(0, |state| state.work_done);
        let count =
            (if discarded_work > tuning::CEGIS_RELATIONS_MAX_STEP_BUDGET.get() { 6 } else { 3 })
                .max(self.points.len() / 6);
        let stride = failures.len().div_ceil(count);
        self.points.extend(failures.into_iter().step_by(stride));
    }

    fn block_candidate(&mut self) -> bool {
        // The smallest terms are proposed without a search, which needs a point.
        if self.points.is_empty() {
            self.points.push(self.spec.verifier.build_default_point());
        }
        !self.enumerated.is_empty()
    }
}
