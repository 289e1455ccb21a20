//! Executes many iterations of a loop at once, where each adds the same amounts to the variables.

use itertools::Itertools;

use super::clauses::{Clause, SafetyViolation, State, get_predicate};

use crate::cegis::spec::replace_subterm;
use crate::problem::{Binding, Evaluator, Node, Term};
use crate::rewrite::simplify::build_connective;
use crate::runtime::WorkBudget;
use crate::smt::builtin::Solver;
use crate::theory::{Bits, Op, Sort, Value};

/// One jump covers fewer than 2 to this power iterations.
const MAX_ITERATION_BITS: u32 = 40;

/// The values of a clause's variables as linear functions of an iteration counter.
pub struct Trajectory {
    /// The declared variables, then the counter.
    pub variables: Vec<Binding>,
    pub counter: Term,
    values: Vec<Term>,
}

impl Trajectory {
    /// Extrapolates from `first` at iteration 0 and `second` at iteration 1; `None` unless the
    /// values that differ are all of `sort`, which is `Int` or a bit-vector sort.
    pub fn new(
        variables: &[Binding],
        first: &[Value],
        second: &[Value],
        sort: Sort,
    ) -> Option<Trajectory> {
        let [add, subtract, multiply] = select_operators(sort);
        let counter = Term::leaf(Node::Variable(variables.len()), sort);
        let extrapolate = |(first, second): (&Value, &Value)| {
            let start = Term::literal(first.clone());
            if first == second {
                return Some(start);
            }
            let step = subtract
                .apply(&[second.clone(), first.clone()])
                .filter(|step| step.sort() == sort)?;
            Term::try_op(
                add,
                [start, Term::try_op(multiply, [Term::literal(step), counter.clone()])?],
            )
        };
        let values = first.iter().zip(second).map(extrapolate).collect::<Option<_>>()?;
        let variables = [variables, &[Binding { name: "iteration".into(), sort }]].concat();
        Some(Trajectory { variables, counter, values })
    }

    /// Returns the value of `term` as a function of the counter.
    pub fn instantiate(&self, term: &Term) -> Term {
        term.rewrite_subterms(|subterm| match subterm.node() {
            Node::Variable(index) => self.values.get(*index).cloned(),
            _ => None,
        })
    }

    /// Builds the formula that `current` in the next iteration equals `next` in this one.
    pub fn build_link(&self, current: &Term, next: &Term) -> Term {
        let successor = Term::op(
            select_operators(self.counter.sort())[0],
            [self.counter.clone(), self.build_count(1)],
        );
        let shifted = replace_subterm(&self.instantiate(current), &self.counter, &successor);
        Term::op(Op::Eq, [shifted, self.instantiate(next)])
    }

    fn build_count(&self, count: u64) -> Term {
        let width = self.counter.sort().width();
        width.map_or_else(
            || Term::literal(count as i64),
            |width| Term::literal(Bits::new(count, width)),
        )
    }

    /// Builds the formula that the counter is in `0..=max_count`.
    fn build_range(&self, max_count: u64) -> Term {
        let order = if self.counter.sort() == Sort::Int { Op::Le } else { Op::BvUle };
        let bounds = [
            [self.build_count(0), self.counter.clone()],
            [self.counter.clone(), self.build_count(max_count)],
        ];
        Term::op(Op::And, bounds.map(|sides| Term::op(order, sides)))
    }

    /// Returns the largest count such that `formula` is proved for the iterations up to it; `None`
    /// if it is not proved for the first.
    fn find_last_iteration(&self, formula: &Term, budget: &mut WorkBudget) -> Option<u64> {
        let mut solver =
            Solver::from_formula(&self.variables, &Term::op(Op::Not, [formula.clone()]));
        let mut is_proved = |max_count: u64| {
            let is_in_range = solver.encode_formula(&self.build_range(max_count));
            solver.check_sat(&[is_in_range], budget) == Some(false)
        };
        is_proved(1).then_some(())?;
        let bit_count =
            self.counter.sort().width().unwrap_or(MAX_ITERATION_BITS).min(MAX_ITERATION_BITS);
        Some((0..bit_count).rev().fold(0, |count, bit| {
            if is_proved(count | 1 << bit) { count | 1 << bit } else { count }
        }))
    }
}

fn select_operators(sort: Sort) -> [Op; 3] {
    if sort == Sort::Int { [Op::Add, Op::Sub, Op::Mul] } else { [Op::BvAdd, Op::BvSub, Op::BvMul] }
}

/// Continues an execution whose last two steps applied `clause` at the points `first` and `second`,
/// for as long as it is linear. Returns the state reached, or an error if a state on the way
/// violates one of `clauses`. Only the arguments marked in `is_live` carry over between steps.
pub fn accelerate_loop(
    (clauses, variables): (&[Clause], &[Binding]),
    clause: &Clause,
    [first, second]: [&[Value]; 2],
    is_live: &[bool],
    budget: &mut WorkBudget,
) -> Result<Option<State>, SafetyViolation> {
    let ([call], Some(head)) = (&clause.body[..], &clause.head) else { return Ok(None) };
    let changed_sort = first
        .iter()
        .zip(second)
        .find(|(first, second)| first != second)
        .map(|(value, _)| value.sort());
    let sort = changed_sort.filter(|sort| {
        matches!(sort, Sort::Int | Sort::BitVec(..=64)) && call.node() == head.node()
    });
    let Some(trajectory) = sort.and_then(|sort| Trajectory::new(variables, first, second, sort))
    else {
        return Ok(None);
    };
    let live_indices = is_live.iter().positions(|&is_live| is_live).collect_vec();
    let links = live_indices
        .iter()
        .map(|&index| trajectory.build_link(&call.operands()[index], &head.operands()[index]));
    let is_step = build_connective(Op::And, links.chain([trajectory.instantiate(&clause.guard)]));
    let Some(last_iteration) = trajectory.find_last_iteration(&is_step, budget) else {
        return Ok(None);
    };
    let states = trajectory.instantiate(head);
    for query in clauses.iter().filter(|query| query.head.is_none()) {
        let [query_call] = &query.body[..] else { continue };
        if query_call.node() != head.node() {
            continue;
        }
        let equations = live_indices.iter().map(|&index| {
            Term::op(Op::Eq, [query_call, &states].map(|call| call.operands()[index].clone()))
        });
        let violation = build_connective(
            Op::And,
            equations.chain([query.guard.clone(), trajectory.build_range(last_iteration)]),
        );
        let mut solver = Solver::from_formula(&trajectory.variables, &violation);
        if solver.check_sat(&[], budget) == Some(true)
            && let Some(model) = solver.extract_model(&trajectory.variables)
            && (Evaluator { variables: &model, bodies: &[] }).evaluate(&violation, &[])
                == Some(true.into())
        {
            return Err(SafetyViolation);
        }
    }
    let last_state =
        replace_subterm(&states, &trajectory.counter, &trajectory.build_count(last_iteration));
    let values: Option<Vec<Value>> =
        last_state.operands().iter().map(|argument| argument.evaluate(&[])).collect();
    Ok(values.map(|values| (get_predicate(head), values)))
}
