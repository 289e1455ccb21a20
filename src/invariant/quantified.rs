//! Learns invariants over arrays: conjunctions of scalar bounds and of formulas that state a fact
//! about every index in a range.
//!
//! The facts come from the clauses' quantifiers, array tests and stores, and the ranges from the
//! integer parameters. Candidates that are not proved inductive are dropped, as in Houdini.

use std::sync::Arc;

use itertools::Itertools;

use super::checker::{ClauseChecker, Conjunct, Verdict};
use super::clauses::{Clause, get_predicate};
use super::minimization::minimize_invariant;
use super::projection::{Projection, list_params};
use crate::cegis::driver::Learner;
use crate::cegis::spec::{Spec, replace_subterm};
use crate::problem::{BinderKind, Binding, Function, Node, Term};
use crate::rewrite::simplify::{
    build_connective, collect_atoms, get_connective_operands, negate_formula, simplify_term,
};
use crate::runtime::WorkBudget;
use crate::search::StepResult;
use crate::theory::{ArrayOp, Op, Sort};

/// The number of increasingly large candidate sets.
const LEVEL_COUNT: u32 = 3;
const MAX_BOUND_PARAMS: usize = 8;
const MAX_CANDIDATES: usize = 400;

pub struct QuantifiedLearner<'a> {
    functions: &'a [Function],
    checker: ClauseChecker<'a>,
    proposals: Vec<Vec<Term>>,
    next_level: u32,
    candidates: Vec<Conjunct>,
    /// The clause indices and goals to check.
    obligations: Vec<(usize, Conjunct)>,
    /// The checked obligations, each with the candidates that its proof uses.
    proofs: Vec<((usize, Conjunct), Vec<Conjunct>)>,
}

impl<'a> QuantifiedLearner<'a> {
    /// `None` unless a predicate has an array parameter.
    pub fn new(
        spec: &'a Spec<'a>,
        clauses: &Arc<[Clause]>,
        proposals: &[Vec<Term>],
    ) -> Option<Self> {
        let mut params = spec.functions.iter().flat_map(|function| &function.params);
        params.any(|param| matches!(param.sort, Sort::Array(_))).then(|| QuantifiedLearner {
            functions: spec.functions,
            checker: ClauseChecker::new(&spec.verifier.problem().variables, clauses),
            proposals: proposals.to_vec(),
            next_level: 0,
            candidates: Vec::new(),
            obligations: Vec::new(),
            proofs: Vec::new(),
        })
    }

    fn start_next_level(&mut self) {
        let clauses = &self.checker.clauses;
        self.candidates.clear();
        self.proofs.clear();
        for (predicate, function) in self.functions.iter().enumerate() {
            let proposed = self.proposals[predicate]
                .iter()
                .flat_map(|body| get_connective_operands(Op::And, body));
            let formulas = proposed.cloned().chain(generate_candidates(
                predicate,
                function,
                clauses,
                self.next_level,
            ));
            self.candidates
                .extend(formulas.unique().take(MAX_CANDIDATES).map(|formula| (predicate, formula)));
        }
        // The clauses with no body are checked first, because they refute most cheaply.
        let indices = (0..clauses.len()).sorted_by_key(|&index| clauses[index].body.is_empty());
        let pairs = indices.cartesian_product(self.candidates.iter().cloned());
        self.obligations = pairs
            .filter(|(index, goal)| {
                clauses[*index].head.as_ref().map(get_predicate) == Some(goal.0)
            })
            .collect();
        log::debug!("{} quantified candidates at level {}", self.candidates.len(), self.next_level);
        self.next_level += 1;
    }

    /// Proves `goal` for the clause at `index`, or else drops it and reopens the proofs that use it.
    fn check_obligation(&mut self, (index, goal): (usize, Conjunct), budget: &mut WorkBudget) {
        match self.checker.check_clause(
            index,
            &self.candidates,
            std::slice::from_ref(&goal),
            budget,
        ) {
            Verdict::Valid(core) => {
                let premises = core.into_iter().map(|used| self.candidates[used].clone()).collect();
                self.proofs.push(((index, goal), premises));
            }
            _ => {
                let reopened = self.proofs.extract_if(.., |(_, premises)| premises.contains(&goal));
                self.obligations.splice(..0, reopened.map(|(obligation, _)| obligation));
                self.candidates.retain(|candidate| *candidate != goal);
            }
        }
    }
}

impl Learner for QuantifiedLearner<'_> {
    fn name(&self) -> &'static str {
        "quantified lemmas"
    }

    fn propose_candidate(&mut self, budget: &mut WorkBudget) -> StepResult<Vec<Term>> {
        if let Some(obligation) = self.obligations.pop() {
            if self.candidates.contains(&obligation.1) {
                self.check_obligation(obligation, budget);
            }
            return StepResult::Pending;
        }
        let candidates = std::mem::take(&mut self.candidates);
        let clauses = self.checker.clauses.clone();
        let mut queries = clauses.iter().positions(|clause| clause.head.is_none());
        if !candidates.is_empty()
            && queries.all(|index| {
                matches!(
                    self.checker.check_clause(index, &candidates, &[], budget),
                    Verdict::Valid(_)
                )
            })
        {
            return StepResult::Found(minimize_invariant(
                &mut self.checker,
                self.functions.len(),
                candidates,
                budget,
            ));
        }
        if self.next_level == LEVEL_COUNT {
            return StepResult::Exhausted(
                "no conjunction of quantified lemmas is an invariant".into(),
            );
        }
        self.start_next_level();
        StepResult::Pending
    }

    fn has_proved_candidate(&self) -> bool {
        true
    }

    fn block_candidate(&mut self) -> bool {
        true
    }
}

/// Creates a bound variable whose name no parameter of `function` has.
fn create_bound_variable(function: &Function, number: usize, sort: Sort) -> Binding {
    let mut name = format!("j{number}");
    while function.params.iter().any(|param| *param.name == name) {
        name.push('_');
    }
    Binding { name: name.into(), sort }
}

fn as_read(term: &Term) -> Option<&[Term; 2]> {
    term.operands().as_array().filter(|_| term.as_op() == Some(Op::Array(ArrayOp::Select)))
}

fn contains_read(term: &Term) -> bool {
    term.collect_subterms().iter().any(|subterm| as_read(subterm).is_some())
}

/// Generates the candidates of `level`: the clauses' own formulas and scalar bounds at 0, also facts
/// over ranges from zero at 1, and over the other ranges at 2.
fn generate_candidates(
    predicate: usize,
    function: &Function,
    clauses: &[Clause],
    level: u32,
) -> Vec<Term> {
    let (index, is_live) =
        (create_bound_variable(function, 0, Sort::Int), vec![true; function.params.len()]);
    let (mut formulas, mut facts) = (Vec::new(), Vec::new());
    for clause in clauses {
        for call in clause.iter_calls().filter(|call| get_predicate(call) == predicate) {
            let projection = Projection::new(call, &is_live);
            let to_body = |formula: &Term| {
                close_over_locals(formula, call, function)
                    .and_then(|closed| projection.to_body(&closed))
            };
            let own_formulas = match (&clause.head, &clause.body[..]) {
                (None, _) => split_property(&negate_formula(&clause.guard)),
                (_, []) => get_connective_operands(Op::And, &clause.guard).to_vec(),
                _ => collect_atoms(&clause.guard)
                    .filter(|atom| projection.to_body(atom).is_some())
                    .flat_map(|atom| [negate_formula(&atom), atom])
                    .collect(),
            };
            let own_formulas = own_formulas.iter().filter_map(to_body).collect_vec();
            facts.extend(own_formulas.iter().flat_map(|formula| extract_facts(formula, &index)));
            let stored = describe_stores(&clause.guard, function, &index).into_iter();
            facts.extend(stored.filter_map(|fact| {
                let body = projection.to_body(&Term::bind(
                    BinderKind::Forall,
                    vec![index.clone()],
                    fact,
                ))?;
                Some(body.instantiate(&[index.to_local()]))
            }));
            formulas.extend(own_formulas);
        }
    }
    let ints = list_params(function)
        .into_iter()
        .filter(|param| param.sort() == Sort::Int)
        .take(MAX_BOUND_PARAMS)
        .collect_vec();
    let bounds = ints.iter().cloned().chain([Term::literal(0)]).permutations(2).collect_vec();
    let compare = |op: Op, left: &Term, right: &Term| {
        simplify_term(&Term::op(op, [left.clone(), right.clone()]))
    };
    formulas.extend(
        bounds.iter().flat_map(|pair| [Op::Le, Op::Lt].map(|op| compare(op, &pair[0], &pair[1]))),
    );
    // Each range is given by the literals of its complement.
    let below = |bound: &Term| compare(Op::Lt, &index.to_local(), bound);
    let from = |bound: &Term| compare(Op::Le, bound, &index.to_local());
    let mut ranges = Vec::new();
    if level >= 1 {
        ranges.push(Vec::new());
        ranges.extend(ints.iter().map(|high| vec![below(&Term::literal(0)), from(high)]));
    }
    if level >= 2 {
        ranges.extend(ints.iter().flat_map(|bound| [vec![below(bound)], vec![from(bound)]]));
        ranges.extend(bounds.iter().map(|pair| vec![below(&pair[0]), from(&pair[1])]));
    }
    let facts = facts.into_iter().unique().collect_vec();
    formulas.extend(ranges.iter().cartesian_product(&facts).map(|(range, fact)| {
        Term::bind(
            BinderKind::Forall,
            vec![index.clone()],
            build_connective(Op::Or, range.iter().chain([fact]).cloned()),
        )
    }));
    formulas
}

/// Returns the conjuncts of `property`, also those under a disjunction.
fn split_property(property: &Term) -> Vec<Term> {
    let disjuncts = get_connective_operands(Op::Or, property);
    let Some(index) = disjuncts.iter().position(|disjunct| disjunct.as_op() == Some(Op::And))
    else {
        return vec![property.clone()];
    };
    let with_conjunct = |conjunct| {
        build_connective(
            Op::Or,
            disjuncts[..index].iter().chain([conjunct]).chain(&disjuncts[index + 1..]).cloned(),
        )
    };
    disjuncts[index].operands().iter().map(with_conjunct).collect()
}

/// Quantifies `formula` universally over its variables that are not arguments of `call`; `None` if
/// one of them is not an integer.
fn close_over_locals(formula: &Term, call: &Term, function: &Function) -> Option<Term> {
    let is_local =
        |term: &Term| matches!(term.node(), Node::Variable(_)) && !call.operands().contains(term);
    let mut locals = formula.collect_subterms().into_iter().filter(is_local).enumerate();
    locals.try_fold(formula.clone(), |closed, (number, local)| {
        let variable = create_bound_variable(function, number + 2, Sort::Int);
        let body = (local.sort() == Sort::Int)
            .then(|| replace_subterm(&closed, &local, &variable.to_local()))?;
        Some(Term::bind(BinderKind::Forall, vec![variable], body))
    })
}

/// Returns the facts about `index` that `formula` suggests: the body of each quantifier with and
/// without its range, and an array test with its index replaced.
fn extract_facts(formula: &Term, index: &Binding) -> Vec<Term> {
    let subterms = formula.collect_subterms_outside_binders();
    let mut facts = Vec::new();
    for subterm in &subterms {
        match subterm.as_binder() {
            Some((binder, _))
                if matches!(binder.variables[..], [Binding { sort: Sort::Int, .. }]) =>
            {
                let instance = subterm.instantiate(&[index.to_local()]);
                let body = if binder.kind == BinderKind::Forall {
                    simplify_term(&instance)
                } else {
                    negate_formula(&instance)
                };
                let disjuncts = get_connective_operands(Op::Or, &body)
                    .iter()
                    .filter(|disjunct| contains_read(disjunct));
                facts.push(build_connective(Op::Or, disjuncts.cloned()));
                facts.push(body.clone());
            }
            _ => {}
        }
    }
    let read_indices = subterms.iter().filter_map(as_read).map(|[_, read_index]| read_index);
    for read_index in read_indices
        .filter(|read_index| read_index.sort() == Sort::Int && !formula.contains_binder())
    {
        facts.push(formula.rewrite_subterms(|subterm| {
            let [array, _] = as_read(subterm).filter(|[_, other]| other == read_index)?;
            Some(subterm.with_operands([array.clone(), index.to_local()]))
        }));
    }
    facts
}

/// Returns the facts about `index` that the stores in `guard` suggest: the element is the stored
/// one at that index or at some index, or satisfies a test on the stored one.
fn describe_stores(guard: &Term, function: &Function, index: &Binding) -> Vec<Term> {
    let source = create_bound_variable(function, 1, Sort::Int);
    let mut facts = Vec::new();
    for store in guard.collect_subterms_outside_binders() {
        let (Some(Op::Array(ArrayOp::Store)), [array, stored_index, element]) =
            (store.as_op(), store.operands())
        else {
            continue;
        };
        let Some(read) =
            Term::try_op(Op::Array(ArrayOp::Select), [array.clone(), index.to_local()])
        else {
            continue;
        };
        let build_equation = |old: &Term, new: &Binding| {
            Term::op(Op::Eq, [read.clone(), replace_subterm(element, old, &new.to_local())])
        };
        if stored_index.sort() == Sort::Int {
            facts.push(build_equation(stored_index, index));
        }
        if let Some([_, source_index]) =
            as_read(element).filter(|[_, source_index]| source_index.sort() == Sort::Int)
        {
            facts.push(Term::bind(
                BinderKind::Exists,
                vec![source.clone()],
                build_equation(source_index, &source),
            ));
        }
        let tests = collect_atoms(guard).filter(|atom| {
            element.as_literal().is_none() && atom.collect_subterms().contains(element)
        });
        facts.extend(
            tests
                .map(|test| replace_subterm(&test, element, &read))
                .flat_map(|test| [negate_formula(&test), test]),
        );
    }
    facts
}
