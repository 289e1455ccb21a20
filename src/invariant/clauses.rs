//! Horn clauses, and the parameters of their predicates that carry information.

use itertools::Itertools;

use crate::cegis::spec::{Spec, get_callee, is_flat_call};
use crate::problem::{Evaluator, Function, Node, Term};
use crate::rewrite::simplify::{build_connective, get_connective_operands, negate_formula};
use crate::theory::{Op, Sort, Value};
use crate::verify::compute_domain;

/// Distributing disjunctions over conjunctions may take this many steps.
const MAX_STEPS: usize = 4096;

/// A Horn clause: the calls in `body` and `guard` imply `head`. A missing `head` means `false`.
#[derive(Clone)]
pub struct Clause {
    pub body: Vec<Term>,
    pub guard: Term,
    pub head: Option<Term>,
}

/// A predicate index and its argument values.
pub type State = (usize, Vec<Value>);

/// A state reached a clause with no head.
pub struct SafetyViolation;

/// For each predicate, whether each parameter is live.
pub type Liveness = Vec<Vec<bool>>;

impl Clause {
    /// Iterates over the calls in the body and then the head.
    pub fn iter_calls(&self) -> impl Iterator<Item = &Term> {
        self.body.iter().chain(&self.head)
    }

    /// Returns, for each argument of the head, whether it is a variable that occurs nowhere else.
    fn find_unconstrained_arguments(&self, head: &Term) -> Vec<bool> {
        let parts = self.body.iter().chain([&self.guard]).chain(head.operands());
        let use_counts = parts.flat_map(|part| compute_domain(part).0).counts();
        let is_unconstrained = |argument: &Term| matches!(argument.node(), Node::Variable(index) if use_counts[index] == 1);
        head.operands().iter().map(is_unconstrained).collect()
    }
}

/// Returns which parameters some clause's head constrains, and which ones the head of some clause
/// with a body does. The others hold arbitrary values in every state, or after every step.
pub fn compute_liveness(functions: &[Function], clauses: &[Clause]) -> [Liveness; 2] {
    let none_live = functions.iter().map(|function| vec![false; function.params.len()]);
    let (mut initially, mut after_step) =
        (none_live.clone().collect_vec(), none_live.collect_vec());
    let mut has_step = vec![false; functions.len()];
    for (clause, head) in clauses.iter().filter_map(|clause| Some((clause, clause.head.as_ref()?)))
    {
        let predicate = get_predicate(head);
        has_step[predicate] |= !clause.body.is_empty();
        for (index, is_unconstrained) in
            clause.find_unconstrained_arguments(head).into_iter().enumerate()
        {
            initially[predicate][index] |= !is_unconstrained;
            after_step[predicate][index] |= !is_unconstrained && !clause.body.is_empty();
        }
    }
    for predicate in has_step.iter().positions(|has_step| !has_step) {
        after_step[predicate] = initially[predicate].clone();
    }
    [initially, after_step]
}

/// Returns the index of the predicate in one of a clause's calls.
pub fn get_predicate(call: &Term) -> usize {
    get_callee(call).expect("a clause's body and head are calls")
}

/// Evaluates the arguments of `call` at `point` and returns the resulting state.
pub fn evaluate_state(call: &Term, point: &[Value]) -> Option<State> {
    let evaluator = Evaluator { variables: point, bodies: &[] };
    let values = call.operands().iter().map(|argument| evaluator.evaluate(argument, &[]));
    Some((get_predicate(call), values.collect::<Option<_>>()?))
}

/// Converts the constraints of `spec` to Horn clauses; `None` if they are not in Horn form.
pub fn extract_horn_clauses(spec: &Spec<'_>) -> Option<Vec<Clause>> {
    spec.functions.iter().all(|function| function.sort == Sort::Bool).then_some(())?;
    let (mut pending, mut horn_clauses) = (spec.clauses.clone(), Vec::new());
    for _ in 0..MAX_STEPS + spec.clauses.len() {
        let Some(clause) = pending.pop() else { return Some(horn_clauses) };
        let (mut call_literals, guard_literals): (Vec<Term>, Vec<Term>) =
            get_connective_operands(Op::Or, &clause)
                .iter()
                .cloned()
                .partition(Term::contains_function);
        if let Some(index) =
            call_literals.iter().position(|literal| literal.as_op() == Some(Op::And))
        {
            let conjunction = call_literals.remove(index);
            let with_conjunct = |conjunct: &Term| {
                build_connective(
                    Op::Or,
                    guard_literals.iter().chain(&call_literals).chain([conjunct]).cloned(),
                )
            };
            pending.extend(conjunction.operands().iter().map(with_conjunct));
            continue;
        }
        let (body, mut heads): (Vec<Term>, Vec<Term>) =
            call_literals.into_iter().partition(|literal| literal.as_op() == Some(Op::Not));
        let body: Vec<Term> = body.iter().map(|negation| negation.operands()[0].clone()).collect();
        let are_calls =
            body.iter().chain(&heads).all(|call| get_callee(call).is_some() && is_flat_call(call));
        (are_calls && heads.len() <= 1).then_some(())?;
        horn_clauses.push(Clause {
            body,
            guard: negate_formula(&build_connective(Op::Or, guard_literals)),
            head: heads.pop(),
        });
    }
    None
}
