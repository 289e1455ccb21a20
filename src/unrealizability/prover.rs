//! Tries the arguments for infeasibility in turn, in short steps.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use itertools::Itertools;

use super::dataflow::FlatGrammar;
use super::pieces::refute_by_pieces;
use super::points::{find_premise_points, refute_at_point};
use super::queries::{Instances, Query, encode_unread_params};
use crate::problem::{Function, Term};
use crate::runtime::{Work, WorkBudget, tuning};
use crate::smt::{POLL_INTERVAL, Satisfiability, Z3};
use crate::theory::{Op, Value};
use crate::verify::Point;

/// The maximum node count of a formula that is analysed.
const MAX_FORMULA_SIZE: u32 = 100_000;
/// The time that z3 gets for one query.
const QUERY_TIMEOUT: Duration = Duration::from_millis(400);

/// A way to prove infeasibility.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// Intervals, congruences, known bits and string lengths at single points.
    Values,
    /// The linear pieces that the constraints force.
    Pieces,
    /// The parameters that a grammar does not read. Needs z3.
    UnreadParams,
    /// Semilinear sets at several points. Needs z3.
    SemilinearSets,
    /// Horn clauses at this many points. Needs z3.
    HornClauses(usize),
}

impl Argument {
    /// The arguments that take about a millisecond and need no z3.
    pub const FAST: &[Argument] = &[Argument::Pieces, Argument::Values];
    /// The arguments for a search that has not ended soon. The fast ones are repeated, because
    /// there are then more counterexamples.
    pub const SLOW: &[Argument] = &[
        Argument::Pieces,
        Argument::Values,
        Argument::SemilinearSets,
        Argument::HornClauses(1),
        Argument::HornClauses(2),
        Argument::HornClauses(4),
    ];
}

/// The result of a step of a [`Prover`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProofStatus {
    /// There is more to try.
    Pending,
    /// No solution exists, with the reason.
    Proved(String),
    /// No argument gave a proof.
    Exhausted,
}

/// A resumable attempt to prove that no bodies satisfy a formula at every point.
pub struct Prover<'a> {
    grammars: Vec<Option<FlatGrammar<'a>>>,
    formula: Term,
    /// Points that satisfy the constraints' premises, once they are needed.
    premise_points: Option<Vec<Point>>,
    arguments: std::slice::Iter<'a, Argument>,
    pending_queries: Vec<Query>,
    running_query: Option<(Z3, Query, Instant)>,
}

impl<'a> Prover<'a> {
    /// `formula` calls `functions` and has no macro or `let`.
    pub fn new(functions: &'a [Function], formula: Term, arguments: &'a [Argument]) -> Prover<'a> {
        let grammars = functions.iter().map(FlatGrammar::new).collect_vec();
        let is_applicable =
            grammars.iter().any(Option::is_some) && formula.size() <= MAX_FORMULA_SIZE;
        let arguments = if is_applicable { arguments } else { &[] }.iter();
        Prover {
            grammars,
            formula,
            premise_points: None,
            arguments,
            pending_queries: Vec::new(),
            running_query: None,
        }
    }

    /// Tries one argument, or polls z3. `list_points` gives at least one point, the most promising
    /// first.
    pub fn run_step(
        &mut self,
        list_points: impl FnOnce() -> Vec<Point>,
        budget: &mut WorkBudget,
    ) -> ProofStatus {
        let reason = if self.running_query.is_some() || !self.pending_queries.is_empty() {
            self.poll_query(budget)
        } else if let Some(&argument) = self.arguments.next() {
            log::debug!("trying to prove infeasibility by {argument:?}");
            let rule_count: usize = self
                .grammars
                .iter()
                .flatten()
                .map(|grammar| grammar.function.grammar.rules().len())
                .sum();
            let mut points = list_points();
            if let (Argument::Pieces | Argument::Values, Some(sample)) = (argument, points.first())
            {
                let find_points =
                    || find_premise_points(&split_conjuncts(&self.formula), sample, budget);
                points.splice(0..0, self.premise_points.get_or_insert_with(find_points).clone());
            }
            budget.run_with_limit(
                tuning::UNREALIZABILITY_PROVER_ARGUMENT_WORK.get()
                    + tuning::UNREALIZABILITY_PROVER_RULE_WORK.get() * rule_count as Work,
                |budget| self.try_argument(argument, &points, budget),
            )
        } else {
            return ProofStatus::Exhausted;
        };
        reason.map_or(ProofStatus::Pending, ProofStatus::Proved)
    }

    /// Returns the reason if `argument` gives a proof at once, or else queues its queries.
    fn try_argument(
        &mut self,
        argument: Argument,
        points: &[Point],
        budget: &mut WorkBudget,
    ) -> Option<String> {
        let mut grammars = self
            .grammars
            .iter()
            .enumerate()
            .filter_map(|(index, grammar)| Some((index, grammar.as_ref()?)));
        let constraints = split_conjuncts(&self.formula);
        let build_instances = |count: usize| {
            let constraint_count =
                if self.formula.contains_variable() { usize::MAX } else { count };
            let constraints = &constraints[..constraints.len().min(constraint_count)];
            Instances::new(&self.grammars, constraints, &points[..points.len().min(count)])
        };
        self.pending_queries = match argument {
            Argument::Values => return self.refute_by_values(&constraints, points, budget),
            Argument::Pieces => {
                return grammars
                    .find_map(|grammar| refute_by_pieces(grammar, &self.formula, points, budget));
            }
            Argument::UnreadParams => {
                let formula = Some(&self.formula).filter(|formula| formula.contains_variable())?;
                Vec::from_iter(encode_unread_params(&self.grammars, formula, points.first()?.len()))
            }
            Argument::SemilinearSets => {
                let instances =
                    build_instances(tuning::UNREALIZABILITY_PROVER_MAX_POINT_COUNT.get())?;
                grammars
                    .filter_map(|(index, grammar)| instances.encode_semilinear_set(index, grammar))
                    .collect()
            }
            Argument::HornClauses(point_count) => {
                let instances = build_instances(point_count)?;
                grammars
                    .filter_map(|(index, grammar)| instances.encode_horn_clauses(index, grammar))
                    .collect()
            }
        };
        None
    }

    /// Tries `points` and their variants at which a grammar has few values: with every integer 0,
    /// 1, non-negative, or a multiple of every small number.
    fn refute_by_values(
        &self,
        constraints: &[Term],
        points: &[Point],
        budget: &mut WorkBudget,
    ) -> Option<String> {
        let transforms: [fn(i64) -> i64; 5] = [
            |_| 0,
            |_| 1,
            |number| number,
            i64::saturating_abs,
            |number| number.saturating_mul(420),
        ];
        let variants = points
            .iter()
            .take(tuning::UNREALIZABILITY_PROVER_MAX_POINT_COUNT.get())
            .cartesian_product(transforms)
            .map(|(point, transform)| {
                point
                    .iter()
                    .map(|value| {
                        value
                            .as_small_int()
                            .map_or(value.clone(), |number| Value::from(transform(number)))
                    })
                    .collect_vec()
            });
        let mut cache = HashMap::default();
        for (point, constraint) in variants.unique().cartesian_product(constraints) {
            let reason = refute_at_point(&self.grammars, constraint, &point, &mut cache, budget);
            if reason.is_some()
                || !budget.charge_work(
                    tuning::UNREALIZABILITY_PROVER_NODE_WORK.get() * constraint.size() as usize,
                )
            {
                return reason;
            }
        }
        None
    }

    fn poll_query(&mut self, budget: &mut WorkBudget) -> Option<String> {
        if self.running_query.is_none() {
            let (mut session, query) =
                (Z3::start(budget.context(), ""), self.pending_queries.pop()?);
            // The reply parser expects an expression after `sat`.
            session.send_script(format!("{}(check-sat)(echo \"end\")", query.script));
            self.running_query = Some((session, query, Instant::now() + QUERY_TIMEOUT));
        }
        budget.charge_work(tuning::UNREALIZABILITY_PROVER_POLL_WORK.get());
        let (session, _, deadline) = self.running_query.as_mut()?;
        let verdict = session.receive_reply(POLL_INTERVAL, |_| Some(()));
        if verdict.is_none() && Instant::now() < *deadline {
            return None;
        }
        log::debug!("z3's verdict is {verdict:?}");
        let (_, query, _) = self.running_query.take()?;
        let expected =
            if query.is_proved_by_sat { Satisfiability::Sat(()) } else { Satisfiability::Unsat };
        (verdict == Some(expected)).then_some(query.reason)
    }
}

/// The operands of the nested conjunctions at the root of `formula`, in order.
fn split_conjuncts(formula: &Term) -> Vec<Term> {
    let (mut conjuncts, mut pending) = (Vec::new(), vec![formula]);
    while let Some(term) = pending.pop() {
        match term.as_op() {
            Some(Op::And) => pending.extend(term.operands().iter().rev()),
            _ => conjuncts.push(term.clone()),
        }
    }
    conjuncts
}
