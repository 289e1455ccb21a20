//! Solves for `(Constant S)` with the SMT solver. Sketches are enumerated with symbolic constants,
//! and for each sketch the solver searches for values that satisfy the constraints at the counterexamples so far.

use std::collections::VecDeque;
use std::sync::Arc;

use itertools::Itertools;

use super::driver::{Learner, charge_elapsed_time};
use super::spec::{Spec, substitute_point};
use crate::problem::{Binding, Function, Grammar, InputTable, Node, Problem, Rule, RuleBody, Term};
use crate::rewrite::simplify::{build_connective, simplify_term};
use crate::runtime::{Work, WorkBudget, tuning};
use crate::search::StepResult;
use crate::search::bank::{Bank, CostModel, EnumerationStatus, TermId};
use crate::smt::{POLL_INTERVAL, Satisfiability, Session, Z3_MISSING_MESSAGE};
use crate::theory::{Op, Sort};
use crate::verify::{Point, PointSet, substitute_bodies};

/// The number of placeholders per sort that sketches are enumerated with. Each occurrence of one
/// then becomes a constant of its own.
const SYMBOLIC_CONSTANTS_PER_SORT: usize = 2;
/// A sketch has at most this many distinct constants for each placeholder.
const UNKNOWNS_PER_PLACEHOLDER: usize = 4;
/// The maximum number of parameters of a function that an affine sketch is tried for.
const MAX_AFFINE_PARAMS: usize = 16;
const BANK_ROWS: usize = 32;
const MAX_POINTS: usize = 48;
/// A sketch whose constants are refuted this many times is probably diverging towards a bound that
/// does not exist.
const MAX_ROUNDS: u32 = 12;

pub struct SymbolicConstantSolver<'a> {
    spec: &'a Spec<'a>,
    /// The symbolic constants. A sketch refers to them as declared variables.
    unknowns: Vec<Binding>,
    enumerators: Vec<SketchEnumerator>,
    queue: VecDeque<Vec<Term>>,
    /// The sketches whose z3 query exceeded `query_budget`.
    postponed: Vec<Vec<Term>>,
    query_budget: Work,
    /// The number of times that the first sketch in `queue` has been instantiated.
    round_count: u32,
    points: Vec<Point>,
    session: Option<Session>,
    /// The time spent on the pending z3 query, in units of work.
    query_work: Option<Work>,
}

/// Enumerates the sketches of one function.
struct SketchEnumerator {
    bank: Bank,
    /// The terms substituted for the bank's parameters: the function's parameters, then the
    /// symbolic constants.
    arguments: Vec<Term>,
    /// The symbolic constants that the occurrences of the placeholders become.
    unknowns: Vec<Term>,
    terms: Vec<Term>,
    /// The number of the bank's start terms that have been converted to sketches.
    read_count: TermId,
    max_weight: u32,
    is_exhausted: bool,
}

fn iter_constant_sorts(grammar: &Grammar) -> impl Iterator<Item = Sort> + '_ {
    grammar.rules().filter_map(|(_, rule)| {
        if let RuleBody::AnyConstant(sort) = rule.body { Some(sort) } else { None }
    })
}

/// Whether a grammar of `problem` has constants that deduction from examples rarely determines:
/// reals, or constants with a nonterminal of their own.
pub fn needs_symbolic_constants(problem: &Problem) -> bool {
    let is_domain = |function: &Function| {
        let nonterminals = function.grammar.nonterminals().map(|(_, nonterminal)| nonterminal.sort);
        let mut sorts = nonterminals.chain(function.params.iter().map(|param| param.sort));
        sorts.any(|sort| matches!(sort, Sort::Domain(_)))
    };
    let has_constants = |function: &Function| {
        let grammar = &function.grammar;
        let is_own_nonterminal = |id| {
            function.restricted
                && id != grammar.start()
                && grammar.rules_of(id).all(|(_, rule)| rule.operands.is_empty())
        };
        grammar.nonterminals().any(|(id, nonterminal)| {
            grammar.find_constant_rule(id).is_some()
                && (nonterminal.sort == Sort::Real || is_own_nonterminal(id))
        })
    };
    // The SMT solver knows no sort of a domain.
    problem.functions.iter().any(has_constants) && !problem.functions.iter().any(is_domain)
}

/// Returns a weighted sum of the parameters of `function` plus a constant, which enumeration would
/// reach late, and appends its constants to `unknowns`; `None` unless `function` is real-valued.
fn build_affine_sketch(function: &Function, unknowns: &mut Vec<Binding>) -> Option<Term> {
    (function.sort == Sort::Real && function.params.len() <= MAX_AFFINE_PARAMS).then_some(())?;
    let mut create_unknown = || {
        unknowns.push(Binding { name: "coefficient".into(), sort: Sort::Real });
        Term::leaf(Node::Variable(unknowns.len() - 1), Sort::Real)
    };
    let constant = create_unknown();
    let params = function.params.iter().positions(|param| param.sort == Sort::Real);
    Some(params.fold(constant, |sum, index| {
        let product =
            Term::op(Op::Mul, [create_unknown(), Term::leaf(Node::Param(index), Sort::Real)]);
        Term::op(Op::Add, [product, sum])
    }))
}

impl<'a> SymbolicConstantSolver<'a> {
    /// `None` if no grammar allows any constant.
    pub fn new(spec: &'a Spec<'a>) -> Option<Self> {
        spec.functions.iter().flat_map(|function| iter_constant_sorts(&function.grammar)).next()?;
        let (unknowns, enumerators, queue, postponed, points, session, query_work) =
            Default::default();
        Some(SymbolicConstantSolver {
            spec,
            unknowns,
            enumerators,
            queue,
            postponed,
            query_budget: tuning::CEGIS_CONSTANTS_INITIAL_QUERY_BUDGET.get(),
            round_count: 0,
            points,
            session,
            query_work,
        })
    }

    /// Enumerates one more sketch of some function and queues the tuples that contain it; `None` if
    /// no sketch remains.
    fn extend_queue(&mut self, budget: &mut WorkBudget) -> Option<()> {
        if self.enumerators.is_empty() {
            self.enumerators = self
                .spec
                .functions
                .iter()
                .map(|function| SketchEnumerator::new(function, &mut self.unknowns))
                .collect();
            let functions = self.spec.functions.iter();
            let affine =
                functions.map(|function| build_affine_sketch(function, &mut self.unknowns));
            self.queue.extend(affine.collect::<Option<Vec<Term>>>());
        }
        let active = self
            .enumerators
            .iter_mut()
            .enumerate()
            .filter(|(_, enumerator)| !enumerator.is_exhausted);
        let Some((extended_index, enumerator)) =
            active.min_by_key(|(_, enumerator)| enumerator.terms.len())
        else {
            self.query_budget = self.query_budget.saturating_mul(4);
            self.queue.extend(self.postponed.drain(..));
            return self.queue.front().map(drop);
        };
        if enumerator.enumerate_next(budget) {
            let choices = self.enumerators.iter().enumerate().map(|(index, enumerator)| {
                enumerator.terms
                    [if index == extended_index { enumerator.terms.len() - 1 } else { 0 }..]
                    .iter()
                    .cloned()
            });
            let tuples = choices.multi_cartesian_product().take(1 << 10);
            self.queue.extend(tuples.filter(|tuple| tuple.iter().any(Term::contains_variable)));
        }
        Some(())
    }

    fn build_query(&self, sketch: &[Term]) -> Option<Term> {
        let formula = self.spec.to_formula();
        let instances = self
            .points
            .iter()
            .rev()
            .take(MAX_POINTS)
            .map(|point| substitute_point(&formula, point));
        let substituted =
            instances.map(|instance| Some(simplify_term(&substitute_bodies(&instance, sketch)?)));
        Some(build_connective(Op::And, substituted.collect::<Option<Vec<_>>>()?))
    }

    fn discard_sketch(&mut self) {
        (self.round_count, self.query_work) = (0, None);
        self.queue.pop_front();
    }
}

impl Learner for SymbolicConstantSolver<'_> {
    fn name(&self) -> &'static str {
        "constants by z3"
    }

    fn propose_candidate(&mut self, budget: &mut WorkBudget) -> StepResult<Vec<Term>> {
        let Some(sketch) = self.queue.front().cloned() else {
            let exhausted = || StepResult::Exhausted("enumeration exhausted".into());
            return self.extend_queue(budget).map_or_else(exhausted, |()| StepResult::Pending);
        };
        if self.query_work.is_none() {
            if self.points.is_empty() && !self.spec.clauses.iter().any(Term::contains_variable) {
                self.points.push(self.spec.verifier.build_default_point());
            } else if self.points.is_empty() {
                self.points = self
                    .spec
                    .lock_counterexamples()
                    .iter()
                    .rev()
                    .take(MAX_POINTS / 6)
                    .cloned()
                    .collect();
            }
            budget.charge_work(
                self.spec.estimate_test_work(&sketch) * self.points.len().min(MAX_POINTS) / 4,
            );
            let query = self.build_query(&sketch);
            let Some(query) = query
                .filter(|query| self.round_count < MAX_ROUNDS && *query != Term::literal(false))
            else {
                self.discard_sketch();
                return StepResult::Pending;
            };
            self.session
                .get_or_insert_with(|| Session::new(budget.context()))
                .send_check_sat(&self.unknowns, &query);
        }
        let work_before = budget.work_done();
        let verdict =
            charge_elapsed_time(budget, || self.session.as_mut()?.receive_model(POLL_INTERVAL));
        let query_work = self.query_work.unwrap_or(0) + budget.work_done() - work_before;
        match verdict {
            Some(Satisfiability::Sat(values)) => {
                (self.round_count, self.query_work) = (self.round_count + 1, None);
                return StepResult::Found(
                    sketch.iter().map(|body| substitute_point(body, &values)).collect(),
                );
            }
            Some(Satisfiability::Unsat) => self.discard_sketch(),
            Some(Satisfiability::Unknown(reason)) if reason == Z3_MISSING_MESSAGE => {
                return self.spec.handle_unknown(reason);
            }
            Some(Satisfiability::Unknown(_)) => self.discard_sketch(),
            None if query_work < self.query_budget => self.query_work = Some(query_work),
            None => {
                self.session = None;
                self.postponed.push(sketch);
                self.discard_sketch();
            }
        }
        StepResult::Pending
    }

    fn block_candidate(&mut self) -> bool {
        self.discard_sketch();
        true
    }

    fn add_counterexamples(&mut self, failures: Vec<Point>) {
        self.points
            .extend(failures.into_iter().take(tuning::CEGIS_CONSTANTS_POINTS_PER_ROUND.get()));
    }
}

impl SketchEnumerator {
    /// A symbolic constant is an extra parameter with random values, so the bank keeps one sketch
    /// per equivalence class.
    fn new(function: &Function, unknowns: &mut Vec<Binding>) -> SketchEnumerator {
        let (mut grammar, mut params) =
            (Grammar::clone(&function.grammar), function.params.clone());
        let first_unknown = unknowns.len();
        let mut arguments = params
            .iter()
            .enumerate()
            .map(|(index, param)| Term::leaf(Node::Param(index), param.sort))
            .collect_vec();
        for sort in iter_constant_sorts(&function.grammar)
            .unique()
            .flat_map(|sort| [sort; SYMBOLIC_CONSTANTS_PER_SORT])
        {
            let nonterminals = function.grammar.nonterminals();
            let constant_nonterminals = nonterminals.filter(|(id, nonterminal)| {
                nonterminal.sort == sort && function.grammar.find_constant_rule(*id).is_some()
            });
            let placeholder = Term::leaf(Node::Param(params.len()), sort);
            grammar.add_rule(
                constant_nonterminals.map(|(id, _)| id),
                Rule::new(RuleBody::Template(placeholder), Vec::new()),
            );
            arguments.push(Term::leaf(Node::Variable(unknowns.len()), sort));
            let binding = Binding { name: "constant".into(), sort };
            unknowns.extend(std::iter::repeat_n(binding.clone(), UNKNOWNS_PER_PLACEHOLDER));
            params.push(binding);
        }
        let mut cost_model = CostModel::by_size(Arc::new(grammar));
        for (cost, (_, rule)) in cost_model.costs.iter_mut().zip(function.grammar.rules()) {
            let is_subsumed = rule
                .template()
                .is_none_or(|template| !function.restricted && template.as_literal().is_some());
            *cost = cost.filter(|_| !is_subsumed);
        }
        let mut points = PointSet::new(&params, 0);
        points.add_random_points(BANK_ROWS, &[]);
        let inputs = (0..BANK_ROWS).map(|row| points.get_point(row)).collect_vec();
        let bank =
            Bank::new(cost_model, InputTable::new(&params, inputs.iter().map(Vec::as_slice)), &[]);
        let to_variable = |index: usize| Term::leaf(Node::Variable(index), unknowns[index].sort);
        SketchEnumerator {
            bank,
            arguments,
            unknowns: (first_unknown..unknowns.len()).map(to_variable).collect(),
            terms: Vec::new(),
            read_count: 0,
            max_weight: function.max_weight.unwrap_or(u32::MAX),
            is_exhausted: false,
        }
    }

    /// Returns whether a new sketch was appended to `terms`.
    fn enumerate_next(&mut self, budget: &mut WorkBudget) -> bool {
        let (start, next) = (self.bank.grammar().start(), self.read_count);
        if self.bank.term_table(start).len() == next {
            let status = budget.run_with_limit(20_000, |budget| self.bank.enumerate_terms(budget));
            self.is_exhausted = matches!(status, EnumerationStatus::Exhausted { .. })
                && self.bank.term_table(start).len() == next;
            return false;
        }
        self.read_count += 1;
        let derivation = self.bank.build_derivation(start, next);
        self.is_exhausted = derivation.size() > self.max_weight;
        let term = self.bank.grammar().build_term(&derivation).substitute_params(&self.arguments);
        let sketch = separate_constants(&term, &mut self.unknowns.clone());
        budget.charge_work(200 * term.size() as usize + 5 * self.terms.len());
        let is_new = !self.is_exhausted && !self.terms.contains(&sketch);
        self.terms.extend(is_new.then_some(sketch));
        is_new
    }
}

/// Replaces each occurrence of a variable in `term` by the next of `unused` with its sort, as long
/// as there is one.
fn separate_constants(term: &Term, unused: &mut Vec<Term>) -> Term {
    if !matches!(term.node(), Node::Variable(_)) {
        return term.with_operands(
            term.operands().iter().map(|operand| separate_constants(operand, unused)),
        );
    }
    let index = unused.iter().position(|unknown| unknown.sort() == term.sort());
    index.map_or_else(|| term.clone(), |index| unused.remove(index))
}
