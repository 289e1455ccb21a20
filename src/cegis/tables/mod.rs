//! Controllers: functions with few outputs that are applied to their own results.
//!
//! A backtracking search assigns an output to each input that the constraints reach, and the
//! resulting table becomes the examples of the function. An assignment is pruned if the constraints
//! would fail even if every later call could choose its output independently. That relaxation
//! depends only on the current state, so it is memoized.

mod range;
mod trace;

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use self::range::compute_range;
use self::trace::{Call, Trace};
use super::examples::ExampleSource;
use super::spec::{Spec, collect_calls, get_callee, is_flat_call, substitute_point};
use crate::problem::{Example, Term, ensure_stack};
use crate::rewrite::simplify::{as_bool_literal, collect_atoms, simplify_term};
use crate::runtime::{Work, WorkBudget, tuning};
use crate::search::StepResult;
use crate::theory::Value;
use crate::verify::Point;

pub struct TableSearch<'a> {
    spec: &'a Spec<'a>,
    new_points: Vec<Point>,
    /// The constraints at each point, hardest first.
    traces: Vec<Trace>,
    instances: foldhash::HashSet<Term>,
    /// For each function, the literals that its calls are compared with. They serve as its outputs
    /// if its grammar has no finite range.
    compared_literals: Vec<Arc<[Value]>>,
    ranges: HashMap<Call, Arc<[Value]>>,
    /// The assigned outputs, oldest first.
    table: Vec<(Call, Value)>,
    /// The index of the last trace that the current search has reached.
    deepest_trace: usize,
    quota: Work,
    /// Whether an output that some term of a grammar has may have been left out.
    is_lossy: bool,
}

impl<'a> TableSearch<'a> {
    /// `None` unless `spec` has a nested call.
    pub fn new(spec: &'a Spec<'a>) -> Option<Self> {
        let formula = spec.to_formula();
        (!collect_calls(&formula).iter().all(is_flat_call)).then_some(())?;
        let atoms = collect_atoms(&formula).collect_vec();
        let collect_compared_literals = |function: usize| {
            let is_call = |operand: &Term| get_callee(operand) == Some(function);
            let comparisons = atoms.iter().filter(|atom| atom.operands().iter().any(is_call));
            let literals = comparisons.flat_map(Term::operands).filter_map(Term::as_literal);
            let literals = literals.filter(|value| value.sort() == spec.functions[function].sort);
            let mut literals = literals.cloned().unique().collect_vec();
            // One more value takes the default branch of the comparisons.
            let default_case = (0..).map(Value::from).find(|value| !literals.contains(value));
            let is_integer = literals.first().is_some_and(|value| value.as_int().is_some());
            literals.extend(default_case.filter(|_| is_integer));
            literals.into()
        };
        Some(TableSearch {
            spec,
            new_points: Vec::new(),
            traces: Vec::new(),
            instances: Default::default(),
            compared_literals: (0..spec.functions.len()).map(collect_compared_literals).collect(),
            ranges: HashMap::default(),
            table: Vec::new(),
            deepest_trace: 0,
            quota: tuning::CEGIS_TABLES_INITIAL_QUOTA.get(),
            is_lossy: false,
        })
    }

    fn get_range(&mut self, call: &Call) -> Arc<[Value]> {
        let (function, inputs) = call;
        let range = self.ranges.entry(call.clone()).or_insert_with(|| {
            let range = compute_range(&self.spec.functions[*function], inputs);
            self.is_lossy |= range.is_none();
            range.map_or_else(|| self.compared_literals[*function].clone(), Arc::from)
        });
        range.clone()
    }

    /// Sets the output of `stage`, and returns whether the relaxation of the later stages has a
    /// solution; `None` if `budget` is exhausted.
    fn try_output(
        &mut self,
        (trace, stage): (usize, usize),
        output: &Value,
        budget: &mut WorkBudget,
    ) -> Option<bool> {
        budget.charge_work(300 + 30 * self.traces[trace].count_dependents(stage)).then_some(())?;
        if !self.traces[trace].set_output(stage, output) {
            return Some(false);
        }
        let Some(call) = self.traces[trace].get_call(stage + 1) else { return Some(true) };
        let key = (stage + 1, self.traces[trace].get_live_values(stage + 1));
        if let Some(&is_viable) = self.traces[trace].viability.get(&key) {
            return Some(is_viable);
        }
        let mut is_viable = false;
        for output in self.get_range(&call).iter() {
            is_viable =
                is_viable || ensure_stack(|| self.try_output((trace, stage + 1), output, budget))?;
        }
        self.traces[trace].viability.insert(key, is_viable);
        Some(is_viable)
    }

    /// Extends `self.table` to satisfy the constraints from `stage` of `trace` on. Returns whether
    /// that is possible; `None` if `budget` is exhausted.
    fn extend_table(
        &mut self,
        trace: usize,
        stage: usize,
        budget: &mut WorkBudget,
    ) -> Option<bool> {
        if trace == self.traces.len() {
            return Some(true);
        }
        self.deepest_trace = self.deepest_trace.max(trace);
        let Some(call) = self.traces[trace].get_call(stage) else {
            return self.extend_table(trace + 1, 0, budget);
        };
        budget.charge_work(5 * self.table.len());
        let assigned = self.table.iter().find(|(other, _)| *other == call);
        let assigned = assigned.map(|(_, output)| output.clone());
        let mut outputs = match &assigned {
            Some(output) => vec![output.clone()],
            None => self.get_range(&call).to_vec(),
        };
        // Repeating the previous output gives tables that smaller terms fit.
        outputs.sort_by_key(|output| self.table.last().is_none_or(|(_, last)| last != output));
        let table_len = self.table.len();
        for output in outputs {
            if self.try_output((trace, stage), &output, budget)? {
                self.table.extend(assigned.is_none().then(|| (call.clone(), output)));
                if ensure_stack(|| self.extend_table(trace, stage + 1, budget))? {
                    return Some(true);
                }
                self.table.truncate(table_len);
            }
        }
        Some(false)
    }
}

impl ExampleSource for TableSearch<'_> {
    const IS_IMPLIED: bool = false;

    fn add_counterexamples(&mut self, failures: Vec<Point>) {
        (self.new_points, self.quota) = (failures, tuning::CEGIS_TABLES_INITIAL_QUOTA.get());
    }

    fn build_examples(&mut self, budget: &mut WorkBudget) -> StepResult<Vec<Vec<Example>>> {
        for point in std::mem::take(&mut self.new_points) {
            let instance = simplify_term(&substitute_point(&self.spec.to_formula(), &point));
            budget.charge_work(self.spec.estimate_test_work(&[]) / 2);
            if as_bool_literal(&instance) == Some(false) {
                return StepResult::Infeasible(
                    "a constraint can be false whatever the functions are".into(),
                );
            }
            if self.instances.insert(instance.clone()) {
                let Some(trace) = Trace::new(&instance) else {
                    return StepResult::Exhausted(
                        "a counterexample depends on an unspecified value".into(),
                    );
                };
                self.traces.push(trace);
            }
        }
        (self.table, self.deepest_trace) = (Vec::new(), 0);
        match budget.run_with_limit(self.quota, |budget| self.extend_table(0, 0, budget)) {
            Some(true) => {
                let mut examples = vec![Vec::new(); self.spec.functions.len()];
                for ((function, inputs), output) in self.table.drain(..) {
                    examples[function].push(Example { inputs, output });
                }
                StepResult::Found(examples)
            }
            Some(false) if !self.is_lossy && !self.traces.iter().any(|trace| trace.is_lossy) => {
                StepResult::Infeasible(
                    "no outputs that the grammar can produce satisfy the constraints".into(),
                )
            }
            None if self.quota < tuning::CEGIS_TABLES_MAX_QUOTA.get() => {
                self.traces[..=self.deepest_trace].rotate_right(1);
                self.quota += self.quota / 4;
                StepResult::Pending
            }
            _ => StepResult::Exhausted("no table of outputs was found".into()),
        }
    }
}
