//! Executes Horn clauses as a program, to collect reachable states, which every invariant must
//! include.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, SliceRandom};

use super::UNSAFE_MESSAGE;
use super::acceleration::accelerate_loop;
use super::clauses::{
    Clause, Liveness, SafetyViolation, State, compute_liveness, evaluate_state, get_predicate,
};
use super::features::list_location_params;
use super::locations::has_boolean_equation;
use super::paths::{Path, build_paths, fix_dead_arguments};
use crate::cegis::spec::Spec;
use crate::problem::{Binding, Term};
use crate::rewrite::simplify::simplify_term;
use crate::runtime::{Work, WorkBudget, tuning};
use crate::search::{StepResult, Strategy};
use crate::theory::Value;
use crate::verify::Point;

/// A trace ends after this many attempts in a row that find no new state.
const MAX_STALLS: usize = 3;
/// The ranges of the offset of a random value from a bound, in short and in long traces.
const SMALL_OFFSETS: &[i64] = &[2, 5, 5, 12, 40];
const LARGE_OFFSETS: &[i64] = &[1, 2, 5, 40, 1 << 10, 1 << 16, 1 << 31];
/// The length limit of its shortest traces.
const MIN_TRACE_LENGTH: usize = 64;

/// What determines the paths from a state.
#[derive(Clone, PartialEq, Eq, Hash)]
struct StateKind {
    predicate: usize,
    /// Selects the liveness: 1 if a step produced the state, so that more of its arguments may be
    /// chosen freely, and else 0.
    liveness_index: usize,
    /// The values of the predicate's location parameters.
    location: Vec<Value>,
}

/// Runs the clauses that have at most one call in their body.
pub struct Simulator<'a> {
    clauses: Arc<[Clause]>,
    variables: &'a [Binding],
    liveness: [Liveness; 2],
    /// For each predicate, the parameters that encode a program counter.
    location_params: Vec<Vec<usize>>,
    /// The paths from each kind of state, and from none.
    paths: HashMap<Option<StateKind>, Vec<Path>>,
    /// `None` if a variable's sort has no default value.
    values: Option<Point>,
    offset_ranges: &'static [i64],
    rng: Xoshiro256PlusPlus,
}

/// The position of a running trace.
#[derive(Default)]
struct Trace {
    state: Option<State>,
    is_after_step: bool,
    length: usize,
    stall_count: usize,
    /// While present, paths keep their order, and each step appends the index of its clause and the
    /// values of the variables.
    recording: Option<Vec<(usize, Point)>>,
}

impl<'a> Simulator<'a> {
    pub fn new(
        spec: &Spec<'a>,
        clauses: &Arc<[Clause]>,
        liveness: [Liveness; 2],
        seed: u64,
    ) -> Self {
        let variables = &spec.verifier.problem().variables;
        let functions = spec.functions.iter().zip(&liveness[1]);
        let mut location_params = functions
            .map(|(function, is_live)| list_location_params(function, is_live))
            .collect_vec();
        if location_params.iter().any(|params| !params.is_empty()) && has_boolean_equation(clauses)
        {
            location_params.iter_mut().for_each(Vec::clear);
        }
        Simulator {
            clauses: clauses.clone(),
            variables,
            liveness,
            location_params,
            paths: HashMap::default(),
            values: variables.iter().map(|variable| Value::default_of(variable.sort)).collect(),
            offset_ranges: SMALL_OFFSETS,
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
        }
    }

    /// Compiles the clauses that apply to states of `kind`, specialized to its location.
    fn compile_paths(&self, kind: Option<&StateKind>, budget: &mut WorkBudget) -> Vec<Path> {
        let applies = |(_, clause): &(usize, &Clause)| {
            clause.body.iter().map(get_predicate).eq(kind.map(|kind| kind.predicate))
        };
        let clauses = self.clauses.iter().enumerate().filter(applies).collect_vec();
        let mut paths = Vec::new();
        for &(index, clause) in &clauses {
            let head = clause.head.as_ref().map(|head| {
                fix_dead_arguments(
                    head,
                    &self.liveness[usize::from(kind.is_some())][get_predicate(head)],
                )
            });
            let mut specialized = Clause { head, ..clause.clone() };
            if let Some(kind) = kind.filter(|kind| !kind.location.is_empty()) {
                let arguments = self.location_params[kind.predicate]
                    .iter()
                    .map(|&index| &clause.body[0].operands()[index]);
                let values: HashMap<&Term, &Value> = arguments.zip(&kind.location).collect();
                specialized.guard = simplify_term(&clause.guard.rewrite_subterms(|subterm| {
                    budget.charge_work(200);
                    values.get(subterm).map(|&value| Term::literal(value.clone()))
                }));
            }
            let is_live =
                kind.map_or(&[][..], |kind| &self.liveness[kind.liveness_index][kind.predicate]);
            let mut own_budget = WorkBudget::new(budget.context());
            paths.extend(own_budget.run_with_limit(
                tuning::INVARIANT_SIMULATION_COMPILATION_BUDGET.get() / clauses.len() as Work,
                |budget| build_paths((index, &specialized), is_live, self.variables, budget),
            ));
            budget.charge_work(own_budget.work_done() as usize);
        }
        paths
    }

    /// Passes `visit` up to `max_length` states of one random execution from `start`, or from no
    /// state.
    pub fn simulate_trace(
        &mut self,
        start: Option<State>,
        max_length: usize,
        budget: &mut WorkBudget,
        mut visit: impl FnMut(&State),
    ) -> Result<(), SafetyViolation> {
        let mut trace = Trace { state: start, ..Trace::default() };
        while trace.length < max_length && !budget.is_exhausted() {
            let Some(state) = self.advance_trace(&mut trace, budget)? else { break };
            visit(state);
        }
        Ok(())
    }

    /// Takes three steps of `trace` with the same random choices and, if the last two apply the same
    /// clause, accelerates it.
    fn accelerate_trace(
        &mut self,
        trace: &mut Trace,
        budget: &mut WorkBudget,
    ) -> Result<(), SafetyViolation> {
        let rng = self.rng.clone();
        trace.recording = Some(Vec::new());
        for _ in 0..3 {
            self.rng = rng.clone();
            self.advance_trace(trace, budget)?;
        }
        if let Some([_, (index, first), (second_index, second)]) = trace.recording.take().as_deref()
            && let Some((predicate, _)) = trace.state
            && index == second_index
        {
            let (system, is_live) =
                ((&self.clauses[..], self.variables), &self.liveness[1][predicate]);
            let state =
                accelerate_loop(system, &self.clauses[*index], [first, second], is_live, budget)?;
            trace.state = state.or(trace.state.take());
        }
        Ok(())
    }

    /// Moves `trace` to a different state and returns it; `None` if the trace has ended.
    fn advance_trace<'t>(
        &mut self,
        trace: &'t mut Trace,
        budget: &mut WorkBudget,
    ) -> Result<Option<&'t State>, SafetyViolation> {
        while trace.stall_count < MAX_STALLS {
            trace.stall_count += 1;
            match self.sample_successor(trace, budget)? {
                // Repeated squaring would quickly exhaust memory.
                Some((_, values))
                    if values.iter().any(|value| value.heap_bytes() > size_of::<i64>()) =>
                {
                    break;
                }
                Some(state) if Some(&state) != trace.state.as_ref() => {
                    (trace.is_after_step, trace.stall_count) = (trace.state.is_some(), 0);
                    trace.length += 1;
                    return Ok(Some(trace.state.insert(state)));
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// Returns a random successor of the state of `trace`, or with no state a random initial one.
    fn sample_successor(
        &mut self,
        trace: &mut Trace,
        budget: &mut WorkBudget,
    ) -> Result<Option<State>, SafetyViolation> {
        let arguments = trace.state.as_ref().map_or(&[][..], |(_, arguments)| arguments);
        let kind = trace.state.as_ref().map(|&(predicate, _)| StateKind {
            predicate,
            liveness_index: usize::from(
                trace.is_after_step && self.liveness[0][predicate] != self.liveness[1][predicate],
            ),
            location: self.location_params[predicate]
                .iter()
                .map(|&index| arguments[index].clone())
                .collect(),
        });
        if !self.paths.contains_key(&kind) {
            let paths = self.compile_paths(kind.as_ref(), budget);
            self.paths.insert(kind.clone(), paths);
        }
        let (Some(paths), Some(values)) = (self.paths.get_mut(&kind), &mut self.values) else {
            return Ok(None);
        };
        if trace.recording.is_none() {
            paths.shuffle(&mut self.rng);
        }
        budget.charge_work(300 + 10 * paths.len() + 40 * arguments.len());
        let max_offset = *self.offset_ranges.choose(&mut self.rng).unwrap_or(&1);
        let mut successor = None;
        for path in paths.iter() {
            if successor.is_some() && path.head.is_some()
                || !path.try_execute(arguments, values, max_offset, &mut self.rng, budget)
            {
                continue;
            }
            successor = evaluate_state(path.head.as_ref().ok_or(SafetyViolation)?, values);
            if let Some(steps) = trace.recording.as_mut().filter(|_| successor.is_some()) {
                steps.push((path.clause_index, values.clone()));
            }
        }
        Ok(successor)
    }
}

/// Searches for a violation in long traces with large values, which the solvers that unroll the
/// clauses do not reach.
pub struct DeepSimulation<'a> {
    spec: &'a Spec<'a>,
    clauses: Arc<[Clause]>,
    simulator: Option<Simulator<'a>>,
    trace: Trace,
    trace_count: usize,
    work_done: Work,
}

impl<'a> DeepSimulation<'a> {
    pub fn new(spec: &'a Spec<'a>, clauses: &Arc<[Clause]>) -> Self {
        DeepSimulation {
            spec,
            clauses: clauses.clone(),
            simulator: None,
            trace: Trace::default(),
            trace_count: 1,
            work_done: 0,
        }
    }

    fn run_traces(&mut self, budget: &mut WorkBudget) -> Result<(), SafetyViolation> {
        let simulator = self.simulator.get_or_insert_with(|| {
            let liveness = compute_liveness(self.spec.functions, &self.clauses);
            let simulator =
                Simulator::new(self.spec, &self.clauses, liveness, budget.context().seed);
            Simulator { offset_ranges: LARGE_OFFSETS, ..simulator }
        });
        let end = budget.work_done() + tuning::INVARIANT_SIMULATION_SLICE_WORK.get();
        while budget.work_done() < end && !budget.is_exhausted() {
            // Every second trace may be four times as long.
            let max_length = MIN_TRACE_LENGTH << (2 * self.trace_count.trailing_zeros()).min(16);
            if self.trace.length >= max_length
                || simulator.advance_trace(&mut self.trace, budget)?.is_none()
            {
                (self.trace, self.trace_count) = (Trace::default(), self.trace_count + 1);
            } else if self.trace.length >= MIN_TRACE_LENGTH / 16
                && self.trace.length.is_power_of_two()
            {
                budget.run_with_limit(tuning::INVARIANT_SIMULATION_SLICE_WORK.get(), |budget| {
                    simulator.accelerate_trace(&mut self.trace, budget)
                })?;
            }
        }
        Ok(())
    }
}

impl Strategy<Vec<Term>> for DeepSimulation<'_> {
    fn name(&self) -> &'static str {
        "simulation"
    }

    fn run_step(&mut self, budget: &mut WorkBudget) -> StepResult<Vec<Term>> {
        self.work_done += tuning::INVARIANT_SIMULATION_SLICE_WORK.get();
        match self.run_traces(budget) {
            Err(SafetyViolation) => self.spec.conclude_infeasible(UNSAFE_MESSAGE.into()),
            Ok(()) if self.work_done < tuning::INVARIANT_SIMULATION_TOTAL_WORK.get() => {
                StepResult::Pending
            }
            Ok(()) => StepResult::Exhausted("no simulated state violates the constraints".into()),
        }
    }
}
