//! Checks candidate invariants one clause at a time, with an incremental solver for each clause.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::clauses::{Clause, get_predicate};
use crate::problem::{Binding, Term};
use crate::rewrite::simplify::{build_connective, get_connective_operands};
use crate::runtime::{WorkBudget, tuning};
use crate::smt::builtin::{Bit, Solver};
use crate::theory::Op;
use crate::verify::Point;

/// A solver is rebuilt after this many lemmas, because discarded ones slow every query.
const MAX_ENCODED_LEMMAS: usize = 600;
const VARIABLE_WORK: usize = 40;

/// A predicate index and one conjunct of its body.
pub type Conjunct = (usize, Term);

pub enum Verdict {
    /// The clause holds. The proof uses the conjuncts with these indices.
    Valid(Vec<usize>),
    /// The clause may fail at this point.
    Refuted(Point),
    Unknown,
}

struct ClauseSolver {
    solver: Solver,
    /// The bit of each conjunct at the call with each index.
    instances: HashMap<(usize, Term), Bit>,
    /// The assumptions of the last refutation.
    last_core: Option<Vec<Bit>>,
}

pub struct ClauseChecker<'a> {
    pub clauses: Arc<[Clause]>,
    variables: &'a [Binding],
    solvers: Vec<Option<ClauseSolver>>,
}

pub fn split_conjuncts(bodies: &[Term]) -> Vec<Conjunct> {
    let conjuncts = bodies.iter().enumerate().flat_map(|(predicate, body)| {
        get_connective_operands(Op::And, body).iter().map(move |part| (predicate, part.clone()))
    });
    conjuncts.collect()
}

pub fn join_conjuncts(conjuncts: &[Conjunct], predicate_count: usize) -> Vec<Term> {
    let build_body = |predicate| {
        build_connective(
            Op::And,
            select_conjuncts(conjuncts, predicate).map(|(_, part)| part.clone()),
        )
    };
    (0..predicate_count).map(build_body).collect()
}

/// Iterates over the conjuncts of `predicate`, with their indices in `conjuncts`.
fn select_conjuncts(
    conjuncts: &[Conjunct],
    predicate: usize,
) -> impl Iterator<Item = (usize, &Term)> {
    let indexed = conjuncts.iter().enumerate();
    indexed
        .filter(move |(_, (other, _))| *other == predicate)
        .map(|(index, (_, part))| (index, part))
}

impl<'a> ClauseChecker<'a> {
    pub fn new(variables: &'a [Binding], clauses: &Arc<[Clause]>) -> Self {
        let solvers = clauses.iter().map(|_| None).collect();
        ClauseChecker { clauses: clauses.clone(), variables, solvers }
    }

    /// Checks whether the clause at `clause_index` implies `goals` for its head, given `premises`
    /// for its body.
    pub fn check_clause(
        &mut self,
        clause_index: usize,
        premises: &[Conjunct],
        goals: &[Conjunct],
        budget: &mut WorkBudget,
    ) -> Verdict {
        let clause = &self.clauses[clause_index];
        if clause
            .head
            .as_ref()
            .is_some_and(|head| select_conjuncts(goals, get_predicate(head)).next().is_none())
        {
            return Verdict::Valid(Vec::new());
        }
        let slot = &mut self.solvers[clause_index];
        slot.take_if(|old| {
            old.solver.has_quantifiers()
                || old.instances.len() > MAX_ENCODED_LEMMAS + 2 * premises.len()
        });
        let ClauseSolver { solver, instances, last_core } = slot.get_or_insert_with(|| {
            let whole_clause =
                build_connective(Op::And, clause.iter_calls().chain([&clause.guard]).cloned());
            let mut solver = Solver::new(self.variables, &whole_clause);
            let guard = solver.encode_formula(&clause.guard);
            solver.add_clause([guard]);
            ClauseSolver { solver, instances: HashMap::default(), last_core: None }
        });
        let (mut premise_bits, mut goal_bits) = (Vec::new(), Vec::new());
        for (call_index, call) in clause.iter_calls().enumerate() {
            let is_head = call_index == clause.body.len();
            let (conjuncts, bits) =
                if is_head { (goals, &mut goal_bits) } else { (premises, &mut premise_bits) };
            for (index, part) in select_conjuncts(conjuncts, get_predicate(call)) {
                let bit = instances.entry((call_index, part.clone())).or_insert_with(|| {
                    budget.charge_work(
                        tuning::INVARIANT_CHECKER_NODE_WORK.get()
                            * part.size().min(1 << 16) as usize,
                    );
                    solver.encode_formula(&part.substitute_params(call.operands()))
                });
                bits.push((index, *bit));
            }
        }
        let negated_goal = clause
            .head
            .as_ref()
            .map(|_| !solver.build_conjunction(goal_bits.iter().map(|&(_, bit)| bit)));
        let assumptions =
            negated_goal.into_iter().chain(premise_bits.iter().map(|&(_, bit)| bit)).collect_vec();
        budget.charge_work(tuning::INVARIANT_CHECKER_NODE_WORK.get() * (1 + assumptions.len()));
        if !last_core.as_ref().is_some_and(|core| core.iter().all(|bit| assumptions.contains(bit)))
        {
            match budget.run_with_limit(tuning::INVARIANT_CHECKER_QUERY_BUDGET.get(), |budget| {
                solver.check_sat(&assumptions, budget)
            }) {
                None => return Verdict::Unknown,
                Some(true) => {
                    budget.charge_work(VARIABLE_WORK * self.variables.len());
                    return solver
                        .extract_model(self.variables)
                        .map_or(Verdict::Unknown, Verdict::Refuted);
                }
                Some(false) => {
                    *last_core = Some(
                        assumptions.into_iter().filter(|&bit| solver.is_in_core(bit)).collect(),
                    );
                }
            }
        }
        premise_bits.retain(|(_, bit)| last_core.iter().flatten().contains(bit));
        Verdict::Valid(premise_bits.into_iter().map(|(index, _)| index).collect())
    }

    /// Whether every clause is proved to hold under `conjuncts`.
    pub fn is_invariant(&mut self, conjuncts: &[Conjunct], budget: &mut WorkBudget) -> bool {
        (0..self.clauses.len()).all(|index| {
            matches!(self.check_clause(index, conjuncts, conjuncts, budget), Verdict::Valid(_))
        })
    }
}
