//! Bounded model checking: searches for a violation within a growing number of steps.

use std::sync::Arc;

use itertools::Itertools;

use super::UNSAFE_MESSAGE;
use super::clauses::{Clause, get_predicate};
use crate::cegis::spec::Spec;
use crate::problem::{Binding, Evaluator, Node, Term};
use crate::rewrite::simplify::build_connective;
use crate::runtime::{Work, WorkBudget, tuning};
use crate::search::{StepResult, Strategy};
use crate::smt::builtin::Solver;
use crate::theory::{Op, Sort};

const MAX_DEPTH: usize = 128;
const MAX_VARIABLES: usize = 100_000;

/// The state of one predicate after some number of steps.
struct Frame {
    /// A variable that implies that `arguments` are reachable.
    is_reached: Term,
    arguments: Vec<Term>,
}

/// Unrolls the clauses that have at most one call in their body.
pub struct BoundedModelChecker<'a> {
    spec: &'a Spec<'a>,
    clauses: Arc<[Clause]>,
    solver: Option<Solver>,
    variables: Vec<Binding>,
    /// The asserted formulas, against which a model is confirmed.
    assertions: Vec<Term>,
    /// For each predicate, its state at the current depth, if it can be reached in that many steps.
    frames: Vec<Option<Frame>>,
    /// The formula for a violation at the current depth, while it is undecided.
    violation: Option<Term>,
    depth: usize,
    work_done: Work,
}

impl<'a> BoundedModelChecker<'a> {
    pub fn new(spec: &'a Spec<'a>, clauses: &Arc<[Clause]>) -> Self {
        let (solver, variables, assertions, violation, depth, work_done) = Default::default();
        let (clauses, frames) = (clauses.clone(), spec.functions.iter().map(|_| None).collect());
        BoundedModelChecker {
            spec,
            clauses,
            solver,
            variables,
            assertions,
            frames,
            violation,
            depth,
            work_done,
        }
    }

    /// Adds one step, and returns the formula for a violation in that step.
    fn unroll_step(&mut self, budget: &mut WorkBudget) -> Term {
        let offset = self.variables.len();
        self.variables.extend_from_slice(&self.spec.verifier.problem().variables);
        let mut rename = |term: &Term| {
            term.rewrite_subterms(|subterm| {
                budget.charge_work(tuning::INVARIANT_UNROLLING_NODE_WORK.get());
                let Node::Variable(index) = subterm.node() else { return None };
                Some(Term::leaf(Node::Variable(offset + index), subterm.sort()))
            })
        };
        let mut create_variable = |sort: Sort| {
            self.variables.push(Binding { name: "state".into(), sort });
            Term::leaf(Node::Variable(self.variables.len() - 1), sort)
        };
        let equate = |call: Term, frame: &Frame| {
            let pairs = call.operands().iter().zip(&frame.arguments);
            pairs
                .map(|(argument, variable)| Term::op(Op::Eq, [argument.clone(), variable.clone()]))
                .collect_vec()
        };
        let mut next_frames = self.frames.iter().map(|_| None).collect_vec();
        let (mut sources, mut violations) = (vec![Vec::new(); next_frames.len()], Vec::new());
        for clause in self.clauses.iter() {
            let mut conditions = match &clause.body[..] {
                [] if self.depth == 0 => Vec::new(),
                [call] if let Some(frame) = &self.frames[get_predicate(call)] => {
                    [vec![frame.is_reached.clone()], equate(rename(call), frame)].concat()
                }
                _ => continue,
            };
            conditions.push(rename(&clause.guard));
            let Some(head) = &clause.head else {
                violations.push(build_connective(Op::And, conditions));
                continue;
            };
            let frame = next_frames[get_predicate(head)].get_or_insert_with(|| Frame {
                is_reached: create_variable(Sort::Bool),
                arguments: head
                    .operands()
                    .iter()
                    .map(|argument| create_variable(argument.sort()))
                    .collect(),
            });
            conditions.extend(equate(rename(head), frame));
            sources[get_predicate(head)].push(build_connective(Op::And, conditions));
        }
        for (frame, sources) in next_frames.iter().zip(sources) {
            let justify = |frame: &Frame| {
                Term::op(Op::Implies, [frame.is_reached.clone(), build_connective(Op::Or, sources)])
            };
            self.assertions.extend(frame.as_ref().map(justify));
        }
        (self.frames, self.depth) = (next_frames, self.depth + 1);
        build_connective(Op::Or, violations)
    }
}

impl Strategy<Vec<Term>> for BoundedModelChecker<'_> {
    fn name(&self) -> &'static str {
        "bounded model checking"
    }

    fn run_step(&mut self, budget: &mut WorkBudget) -> StepResult<Vec<Term>> {
        let exhausted =
            StepResult::Exhausted(format!("no violation was found within {} steps", self.depth));
        if self.depth > MAX_DEPTH
            || self.variables.len() > MAX_VARIABLES
            || self.work_done > tuning::INVARIANT_UNROLLING_TOTAL_WORK.get()
        {
            return exhausted;
        }
        let (work_before, asserted_count) = (budget.work_done(), self.assertions.len());
        let violation = self.violation.take().unwrap_or_else(|| self.unroll_step(budget));
        let solver = self
            .solver
            .get_or_insert_with(|| Solver::new(&self.variables, &self.spec.to_formula()));
        for assertion in &self.assertions[asserted_count..] {
            let holds = solver.encode_formula(assertion);
            solver.add_clause([holds]);
        }
        let assumption = solver.encode_formula(&violation);
        // The witnesses of a quantifier would collide with the variables of later steps.
        if !solver.is_exact() {
            return exhausted;
        }
        let verdict = budget.run_with_limit(
            tuning::INVARIANT_UNROLLING_SLICE_WORK.get().max(self.work_done / 16),
            |budget| solver.check_sat(&[assumption], budget),
        );
        self.work_done += budget.work_done() - work_before;
        if verdict != Some(true) {
            self.violation = verdict.is_none().then_some(violation);
            return StepResult::Pending;
        }
        let is_confirmed = solver.extract_model(&self.variables).is_some_and(|model| {
            let evaluator = Evaluator { variables: &model, bodies: &[] };
            self.assertions
                .iter()
                .chain([&violation])
                .all(|formula| evaluator.evaluate(formula, &[]) == Some(true.into()))
        });
        if is_confirmed { self.spec.conclude_infeasible(UNSAFE_MESSAGE.into()) } else { exhausted }
    }
}
