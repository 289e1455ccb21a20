//! Runs oracles, and verifies solutions against them.
//!
//! An oracle function is proved about as an unknown function that agrees with the runs so far. When
//! a counterexample uses it elsewhere, it is run there, which confirms the counterexample or adds a
//! fact.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};

use foldhash::HashMap;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::{Rejection, check};
use crate::problem::{
    BinderKind, Binding, Evaluator, Node, OracleKind, Problem, Term, link_bodies,
};
use crate::runtime::Context;
use crate::smt::POLL_INTERVAL;
use crate::syntax::{Printer, parse_oracle_output};
use crate::theory::{ArrayOp, Op, Sort, Value, sample_value};

/// A generator that does not take a candidate is run this many times, on sampled inputs.
const GENERATOR_RUN_COUNT: usize = 16;
/// Verification gives up after this many counterexamples that the oracles refute.
const MAX_REFINEMENTS: usize = 1024;
/// The maximum size of an oracle's output, in bytes.
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

/// A problem with oracles, and what their runs have established.
pub struct OracleSession<'a> {
    problem: &'a Problem,
    context: &'a Context,
    /// The problem with the facts so far, and with each oracle function as a variable.
    abstraction: Problem,
    /// Implied constraints that mention no oracle.
    learned_constraints: Vec<Term>,
    facts: foldhash::HashSet<Term>,
    outputs: HashMap<(usize, Vec<Term>), Vec<Value>>,
    /// Why an oracle could not be run. Every later verification fails for this reason.
    failure: Option<String>,
}

impl<'a> OracleSession<'a> {
    /// Creates the session, and runs the generators that take no candidate.
    pub fn start(problem: &'a Problem, context: &'a Context) -> OracleSession<'a> {
        let abstraction = Problem { oracles: Vec::new(), ..problem.clone() };
        let (learned_constraints, facts, outputs) = Default::default();
        let mut session = OracleSession {
            problem,
            context,
            abstraction,
            learned_constraints,
            facts,
            outputs,
            failure: None,
        };
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(context.seed);
        for (index, oracle) in problem.oracles.iter().enumerate() {
            let OracleKind::Generator { inputs, .. } = &oracle.kind else { continue };
            for run in (0..GENERATOR_RUN_COUNT).filter(|_| !takes_candidate(inputs)) {
                let sample =
                    |&sort: &Sort| sample_value(sort, run, &[], &mut rng).map(Term::literal);
                session.run_generator(index, inputs.iter().filter_map(sample).collect());
            }
        }
        session
    }

    /// Why an oracle could not be run, if one could not.
    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }

    /// The problem with the facts so far, and with each oracle function as a variable.
    pub fn abstraction(&self) -> &Problem {
        &self.abstraction
    }

    /// Whether `assumption` of the abstraction records a run of an oracle function.
    pub fn is_fact(&self, assumption: &Term) -> bool {
        self.facts.contains(assumption)
    }

    /// The constraints without oracles that refuted candidates have shown to be implied.
    pub fn learned_constraints(&self) -> &[Term] {
        &self.learned_constraints
    }

    /// Like [`check`], for the session's problem.
    pub fn verify_solution(&mut self, bodies: &[Term], with_z3: bool) -> Result<(), Rejection> {
        let problem = self.problem;
        let result = self.verify_constraints(bodies, with_z3).and_then(|()| {
            let count_before = self.abstraction.constraints.len();
            for (index, oracle) in problem.oracles.iter().enumerate() {
                let OracleKind::Generator { inputs, .. } = &oracle.kind else { continue };
                let arguments = inputs.iter().map(|&sort| self.find_candidate(sort, bodies));
                if let Some(arguments) =
                    arguments.collect::<Option<_>>().filter(|_| takes_candidate(inputs))
                {
                    self.run_generator(index, arguments);
                }
            }
            if self.abstraction.constraints.len() > count_before {
                self.verify_constraints(bodies, with_z3)
            } else {
                Ok(())
            }
        });
        match (&self.failure, result) {
            (Some(reason), _) => Err(Rejection::Unverified(reason.clone())),
            (_, Err(Rejection::Wrong { constraint, .. }))
                if constraint >= problem.constraints.len() =>
            {
                Err(Rejection::Unverified(
                    "the solution violates a constraint from an oracle".into(),
                ))
            }
            (_, result) => result,
        }
    }

    /// The body of the first function of `sort`, as a `lambda`; any other sort's default value.
    fn find_candidate(&self, sort: Sort, bodies: &[Term]) -> Option<Term> {
        let to_lambda = |(index, function): (usize, &crate::problem::Function)| {
            let arguments = function.params.iter().map(Binding::to_local);
            let call = Term::new(
                Node::Apply(crate::problem::Head::Function(index)),
                arguments,
                function.sort,
            );
            Some(Term::bind(
                BinderKind::Lambda,
                function.params.clone(),
                call.substitute_functions(&link_bodies(bodies)?),
            ))
        };
        let mut lambdas = self.problem.functions.iter().enumerate().filter_map(to_lambda);
        lambdas
            .find(|lambda| lambda.sort() == sort)
            .or_else(|| Value::default_of(sort).map(Term::literal))
    }

    fn verify_constraints(&mut self, bodies: &[Term], with_z3: bool) -> Result<(), Rejection> {
        for _ in 0..MAX_REFINEMENTS {
            // A call on constants needs no solver, and z3 could not relate one on a `lambda`.
            let mut problem = self.abstraction.clone();
            for constraint in
                problem.constraints.iter_mut().filter(|constraint| constraint.contains_variable())
            {
                *constraint = self
                    .fold_calls(constraint, bodies, &mut Vec::new())
                    .unwrap_or(constraint.clone());
            }
            let (constraint, point) = match check(&problem, bodies, with_z3, self.context) {
                Err(Rejection::Wrong { constraint, point }) if self.failure.is_none() => {
                    (constraint, point)
                }
                result => return result,
            };
            let (run_count, mut guards) = (self.outputs.len(), Vec::new());
            let premises =
                [Term::literal(true)].into_iter().chain(self.problem.assumptions.iter().cloned());
            let formula = Term::op(
                Op::Implies,
                [Term::op(Op::And, premises), self.abstraction.constraints[constraint].clone()],
            );
            let instance = self
                .instantiate_variables(&formula, &point)
                .and_then(|instance| self.fold_calls(&instance, bodies, &mut guards));
            let value = instance
                .as_ref()
                .and_then(|instance| Evaluator { variables: &[], bodies }.evaluate(instance, &[]));
            if value == Some(false.into()) {
                if guards.iter().all(|guard: &Term| !guard.contains_binder()) {
                    guards.insert(0, Term::literal(true));
                    let learned = instance.map(|instance| match guards.len() {
                        1 if self.problem.assumptions.is_empty() => instance.operands()[1].clone(),
                        _ => Term::op(Op::Implies, [Term::op(Op::And, guards), instance]),
                    });
                    self.learned_constraints.extend(learned);
                }
                return Err(Rejection::Wrong { constraint, point });
            }
            if self.outputs.len() == run_count {
                break;
            }
        }
        Err(Rejection::Unverified(
            "finitely many runs of the oracles do not prove the constraints".into(),
        ))
    }

    /// Replaces each variable that is not an oracle by its value in `point`.
    fn instantiate_variables(&self, formula: &Term, point: &[Value]) -> Option<Term> {
        Some(formula.expand_macros()?.rewrite_subterms(|term| match term.node() {
            Node::Variable(index) if self.find_oracle(term).is_none() => {
                Some(Term::literal(point[*index].clone()))
            }
            _ => None,
        }))
    }

    fn find_oracle(&self, term: &Term) -> Option<usize> {
        let Node::Variable(variable) = term.node() else { return None };
        self.problem.oracles.iter().position(
            |oracle| matches!(oracle.kind, OracleKind::Function(index) if index == *variable),
        )
    }

    /// Replaces the calls of oracle functions whose arguments `bodies` determine by their results.
    /// `guards` receives the equations under which that is valid for any bodies.
    fn fold_calls(
        &mut self,
        formula: &Term,
        bodies: &[Term],
        guards: &mut Vec<Term>,
    ) -> Option<Term> {
        Some(formula.expand_macros()?.rewrite_subterms(|term| {
            let (callee, arguments) = match term.as_op() {
                _ if matches!(term.sort(), Sort::Function(_)) => return None,
                Some(Op::Array(ArrayOp::Apply)) => term.operands().split_first()?,
                _ => (term, &[][..]),
            };
            let oracle = self.find_oracle(callee)?;
            let evaluate = |argument: &Term| match argument.sort() {
                _ if argument.contains_variable() || argument.has_free_local() => None,
                Sort::Function(_) => Some(argument.substitute_functions(&link_bodies(bodies)?)),
                _ => {
                    Evaluator { variables: &[], bodies }.evaluate(argument, &[]).map(Term::literal)
                }
            };
            let values: Vec<Term> = arguments.iter().map(evaluate).collect::<Option<_>>()?;
            let dependent =
                arguments.iter().zip(&values).filter(|(argument, _)| argument.contains_function());
            guards.extend(
                dependent
                    .map(|(argument, value)| Term::op(Op::Eq, [argument.clone(), value.clone()])),
            );
            let key = (oracle, values);
            if !self.outputs.contains_key(&key) {
                let outputs = self.run_program(oracle, &key.1, &[term.sort()])?;
                if !key.1.iter().any(Term::contains_binder) {
                    let call = if key.1.is_empty() {
                        term.clone()
                    } else {
                        term.with_operands([callee].into_iter().chain(&key.1).cloned())
                    };
                    let fact = Term::op(Op::Eq, [call, Term::literal(outputs[0].clone())]);
                    self.abstraction.assumptions.push(fact.clone());
                    self.facts.insert(fact);
                }
                self.outputs.insert(key.clone(), outputs);
            }
            Some(Term::literal(self.outputs[&key][0].clone()))
        }))
    }

    fn run_generator(&mut self, oracle: usize, mut arguments: Vec<Term>) {
        let problem = self.problem;
        let OracleKind::Generator { outputs, template, is_assumption, .. } =
            &problem.oracles[oracle].kind
        else {
            return;
        };
        let Some(values) = self.run_program(oracle, &arguments, outputs) else { return };
        arguments.extend(values.into_iter().map(Term::literal));
        // A candidate's value at a point becomes a constant.
        let instance = template.substitute_params(&arguments).rewrite_subterms(|term| {
            term.evaluate(&[])
                .filter(|_| term.as_op() == Some(Op::Array(ArrayOp::Apply)))
                .map(Term::literal)
        });
        let formulas = if *is_assumption {
            &mut self.abstraction.assumptions
        } else {
            &mut self.abstraction.constraints
        };
        if !formulas.contains(&instance) && instance.evaluate(&[]) != Some(true.into()) {
            formulas.push(instance);
        }
    }

    fn run_program(
        &mut self,
        oracle: usize,
        arguments: &[Term],
        sorts: &[Sort],
    ) -> Option<Vec<Value>> {
        if self.failure.is_some() {
            return None;
        }
        let program = &self.problem.oracles[oracle].program;
        let arguments: Vec<String> =
            arguments.iter().map(|argument| Printer::default().format_term(argument)).collect();
        log::debug!("running the oracle `{program}` on {arguments:?}");
        let values = capture_output(program, &arguments, self.context)
            .map_err(|error| error.to_string())
            .and_then(|output| {
                parse_oracle_output(self.problem, &output, sorts)
                    .map_err(|error| format!("its output is malformed: {error}"))
            });
        values
            .map_err(|cause| self.failure = Some(format!("the oracle `{program}` failed: {cause}")))
            .ok()
    }
}

fn takes_candidate(inputs: &[Sort]) -> bool {
    inputs.iter().any(|sort| matches!(sort, Sort::Function(_)))
}

/// Runs `program`, with no shell, until it exits or `context` is cancelled. Its exit status is
/// ignored, because some oracles also return their result there.
fn capture_output(
    program: &str,
    arguments: &[String],
    context: &Context,
) -> std::io::Result<String> {
    let mut file = tempfile::tempfile()?;
    let mut child = Command::new(program)
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(file.try_clone()?)
        .spawn()?;
    while child.try_wait()?.is_none() {
        let is_too_large = file.metadata()?.len() > MAX_OUTPUT_BYTES;
        if is_too_large || context.stop.is_raised() {
            child.kill()?;
            child.wait()?;
            let cause = if is_too_large { "its output exceeds 1 MB" } else { "it was cancelled" };
            return Err(std::io::Error::other(cause));
        }
        std::thread::sleep(POLL_INTERVAL / 8);
    }
    let mut output = String::new();
    file.rewind()?;
    file.take(MAX_OUTPUT_BYTES).read_to_string(&mut output)?;
    Ok(output)
}
