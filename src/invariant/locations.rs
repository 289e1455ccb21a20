//! Splits a predicate whose Boolean parameters encode a program counter into one predicate per
//! reachable location.

use foldhash::HashMap;
use itertools::Itertools;

use super::clauses::Clause;
use super::features::list_location_params;
use super::projection::propagate_units;
use crate::problem::{Binding, Evaluator, Function, Head, Node, Term};
use crate::rewrite::simplify::{build_connective, negate_formula, simplify_term};
use crate::runtime::WorkBudget;
use crate::smt::builtin::Solver;
use crate::theory::{Op, Sort};

/// A clause that leads from one location to more than this many treats the Booleans as data.
const MAX_SUCCESSORS: usize = 6;

/// The clauses over one copy of the predicate per location. Each copy has the original parameters,
/// and receives `false` for those of the location.
pub struct LocationSplit {
    params: Vec<usize>,
    pub locations: Vec<Vec<bool>>,
    pub clauses: Vec<Clause>,
}

/// Whether some guard defines a Boolean by an equation, which marks the Booleans as data.
pub fn has_boolean_equation(clauses: &[Clause]) -> bool {
    let is_boolean_equation =
        |term: &Term| term.as_op() == Some(Op::Eq) && term.operands()[0].sort() == Sort::Bool;
    clauses.iter().any(|clause| clause.guard.collect_subterms().iter().any(is_boolean_equation))
}

fn build_cube(bits: impl Iterator<Item = Term>, location: &[bool]) -> Term {
    build_connective(
        Op::And,
        bits.zip(location).map(|(bit, &is_set)| if is_set { bit } else { negate_formula(&bit) }),
    )
}

impl LocationSplit {
    /// `None` unless the clauses are linear and `function` has a program counter.
    pub fn new(
        function: &Function,
        clauses: &[Clause],
        variables: &[Binding],
        budget: &mut WorkBudget,
    ) -> Option<LocationSplit> {
        let params = list_location_params(function, &vec![true; function.params.len()]);
        let is_linear = clauses.iter().all(|clause| clause.body.len() <= 1);
        (!params.is_empty() && is_linear && !has_boolean_equation(clauses)).then_some(())?;
        let mut split = LocationSplit { params, locations: Vec::new(), clauses: Vec::new() };
        for clause in clauses.iter().filter(|clause| clause.body.is_empty()) {
            split.add_edges(clause.clone(), variables, budget)?;
        }
        let mut source = 0;
        while source < split.locations.len() {
            for clause in clauses.iter().filter(|clause| !clause.body.is_empty()) {
                let mut outgoing = split.specialize_clause(clause, &clause.body[0], source, budget);
                outgoing.body[0] = split.redirect_call(&outgoing.body[0], source);
                split.add_edges(outgoing, variables, budget)?;
            }
            source += 1;
        }
        Some(split)
    }

    fn select_bits(&self, call: &Term) -> impl Iterator<Item = Term> {
        self.params.iter().map(|&index| call.operands()[index].clone())
    }

    /// Returns the instance of `clause` in which its `call` is at the location with index `target`.
    fn specialize_clause(
        &self,
        clause: &Clause,
        call: &Term,
        target: usize,
        budget: &mut WorkBudget,
    ) -> Clause {
        let location = &self.locations[target];
        let pairs = self.select_bits(call).zip(location.iter().copied());
        let values: HashMap<Term, bool> =
            pairs.filter(|(bit, _)| matches!(bit.node(), Node::Variable(_))).collect();
        let mut specialize = |term: &Term| {
            simplify_term(&term.rewrite_subterms(|subterm| {
                budget.charge_work(400);
                values.get(subterm).map(|&value| Term::literal(value))
            }))
        };
        Clause {
            guard: specialize(&Term::op(
                Op::And,
                [clause.guard.clone(), build_cube(self.select_bits(call), location)],
            )),
            body: clause.body.iter().map(&mut specialize).collect(),
            head: clause.head.as_ref().map(specialize),
        }
    }

    fn redirect_call(&self, call: &Term, target: usize) -> Term {
        let mut arguments = call.operands().to_vec();
        self.params.iter().for_each(|&index| arguments[index] = Term::literal(false));
        Term::new(Node::Apply(Head::Function(target)), arguments, Sort::Bool)
    }

    /// Adds a copy of `clause` for each location that its head can be at.
    fn add_edges(
        &mut self,
        clause: Clause,
        variables: &[Binding],
        budget: &mut WorkBudget,
    ) -> Option<()> {
        let Some(head) = &clause.head else {
            self.clauses.extend((clause.guard != Term::literal(false)).then_some(clause));
            return Some(());
        };
        let mut solver = Solver::from_formula(variables, &clause.guard);
        for _ in 0..=MAX_SUCCESSORS {
            if !solver.check_sat(&[], budget)? {
                return Some(());
            }
            let model = solver.extract_model(variables)?;
            let evaluator = Evaluator { variables: &model, bodies: &[] };
            let bits = self.select_bits(head).map(|bit| evaluator.evaluate(&bit, &[])?.as_bool());
            let location: Vec<bool> = bits.collect::<Option<_>>()?;
            let is_same = solver.encode_formula(&build_cube(self.select_bits(head), &location));
            solver.add_clause([!is_same]);
            let target =
                self.locations.iter().position(|other| *other == location).unwrap_or_else(|| {
                    self.locations.push(location);
                    self.locations.len() - 1
                });
            let mut edge = self.specialize_clause(&clause, head, target, budget);
            edge.head = edge.head.map(|head| self.redirect_call(&head, target));
            edge.guard = propagate_units(&edge.guard);
            self.clauses.push(edge);
        }
        None
    }

    /// Returns the body of the original predicate, given the `bodies` of its copies.
    pub fn join_bodies(&self, bodies: &[Term]) -> Term {
        let bits = || self.params.iter().map(|&index| Term::leaf(Node::Param(index), Sort::Bool));
        let cases = self.locations.iter().zip(bodies).map(|(location, body)| {
            let body = body
                .rewrite_subterms(|subterm| bits().contains(subterm).then(|| Term::literal(false)));
            build_connective(Op::And, [build_cube(bits(), location), simplify_term(&body)])
        });
        build_connective(Op::Or, cases)
    }
}
