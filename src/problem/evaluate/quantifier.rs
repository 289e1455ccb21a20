//! Evaluates quantifiers. A variable of a small finite sort, or an integer that the body's guards
//! confine to a short range, is enumerated. For any other variable a few values are tried, which can
//! refute a `forall` or confirm an `exists` but never the converse.

use std::ops::RangeInclusive;

use super::{EvaluationState, Frame};
use crate::problem::{Binding, Node, Symbol, Term, ensure_stack};
use crate::theory::{Op, Sort, Value};

/// The maximum number of values that one bound variable is enumerated over.
const MAX_DOMAIN_SIZE: usize = 1 << 10;
/// An integer with a longer range is tried on this many values at each end.
const PROBE_COUNT: i64 = 12;
/// Guards are not looked for in a larger body.
const MAX_GUARD_SIZE: u32 = 1 << 12;

type Interval = RangeInclusive<i64>;
const UNBOUNDED: Interval = i64::MIN..=i64::MAX;

impl EvaluationState<'_> {
    /// Whether some values of `variables` give `body` the value `truth`.
    pub(super) fn find_witness(
        &mut self,
        variables: &[&Binding],
        body: &Term,
        truth: bool,
        frame: &mut Frame<'_>,
    ) -> Option<bool> {
        // The variables are unknown here, so a result holds for all of their values.
        let unknowns = variables.iter().map(|variable| (variable.name.clone(), None));
        let (result, intervals) = frame.with_locals(unknowns, |frame| {
            let result = self.evaluate_term(body, frame).and_then(|value| value.as_bool());
            let mut intervals: Vec<(&Symbol, Interval)> =
                variables.iter().map(|variable| (&variable.name, UNBOUNDED)).collect();
            // A bound passes along a chain such as `0 <= i < j < n` in either direction.
            for index in (0..variables.len()).chain((0..variables.len().saturating_sub(1)).rev()) {
                if result.is_none()
                    && variables[index].sort == Sort::Int
                    && body.size() <= MAX_GUARD_SIZE
                {
                    intervals[index].1 =
                        self.compute_interval(body, truth, index, &intervals, frame);
                }
            }
            (result, intervals)
        });
        if result.is_some() {
            return result.map(|result| result == truth);
        }
        let (index, (values, mut is_exhaustive)) = variables
            .iter()
            .zip(intervals)
            .map(|(variable, (_, interval))| list_candidates(variable.sort, interval))
            .enumerate()
            .min_by_key(|(_, (_, is_exhaustive))| !is_exhaustive)?;
        let rest = [&variables[..index], &variables[index + 1..]].concat();
        for value in values {
            let local = (variables[index].name.clone(), Some(value));
            match frame.with_locals([local], |frame| {
                ensure_stack(|| self.find_witness(&rest, body, truth, frame))
            }) {
                Some(true) => return Some(true),
                Some(false) => {}
                None if self.step_count > self.max_steps => return None,
                None => is_exhaustive = false,
            }
        }
        is_exhaustive.then_some(false)
    }

    /// An interval that holds every value of the variable at `index` of `intervals` at which
    /// `formula` can have the value `truth`.
    fn compute_interval(
        &mut self,
        formula: &Term,
        truth: bool,
        index: usize,
        intervals: &[(&Symbol, Interval)],
        frame: &mut Frame<'_>,
    ) -> Interval {
        let operands = formula.operands();
        let mut visit = |operand: &Term, truth: bool| {
            ensure_stack(|| self.compute_interval(operand, truth, index, intervals, frame))
        };
        match formula.as_op() {
            Some(Op::Not) => visit(&operands[0], !truth),
            Some(op @ (Op::And | Op::Or | Op::Implies)) => {
                let parts = operands.iter().enumerate().map(|(position, operand)| {
                    visit(operand, truth != (op == Op::Implies && position + 1 < operands.len()))
                });
                let combine =
                    if (op == Op::And) == truth { intersect_intervals } else { join_intervals };
                parts.reduce(combine).unwrap_or(UNBOUNDED)
            }
            Some(op @ (Op::Lt | Op::Le | Op::Gt | Op::Ge | Op::Eq))
                if operands[0].sort() == Sort::Int
                    && (truth || operands.len() == 2 && op != Op::Eq) =>
            {
                let is_variable = |term: &Term, name: &Symbol| matches!(term.node(), Node::Local(local) if local == name);
                let gap = i64::from(op != Op::Eq && matches!(op, Op::Lt | Op::Gt) == truth);
                let mut interval = UNBOUNDED;
                for pair in operands.windows(2) {
                    let Some(side) =
                        pair.iter().position(|operand| is_variable(operand, intervals[index].0))
                    else {
                        continue;
                    };
                    let other = &pair[1 - side];
                    let (low, high) = match self
                        .evaluate_term(other, frame)
                        .and_then(|value| value.as_small_int())
                    {
                        Some(bound) => (bound, bound),
                        None => intervals
                            .iter()
                            .find(|entry| is_variable(other, entry.0))
                            .map_or(UNBOUNDED, |entry| entry.1.clone())
                            .into_inner(),
                    };
                    let is_upper_bound = (matches!(op, Op::Lt | Op::Le) == truth) == (side == 0);
                    let shift = |bound: i64, step: i64| {
                        if bound.unsigned_abs() < 1 << 62 { bound + step } else { bound }
                    };
                    let allowed = match op {
                        Op::Eq => low..=high,
                        _ if is_upper_bound => i64::MIN..=shift(high, -gap),
                        _ => shift(low, gap)..=i64::MAX,
                    };
                    interval = intersect_intervals(interval, allowed);
                }
                interval
            }
            _ => UNBOUNDED,
        }
    }
}

fn intersect_intervals(a: Interval, b: Interval) -> Interval {
    *a.start().max(b.start())..=*a.end().min(b.end())
}

fn join_intervals(a: Interval, b: Interval) -> Interval {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => b,
        (_, true) => a,
        _ => *a.start().min(b.start())..=*a.end().max(b.end()),
    }
}

/// The values to try for a variable of `sort`, and whether no other value can be a witness.
fn list_candidates(sort: Sort, interval: Interval) -> (Vec<Value>, bool) {
    if sort != Sort::Int {
        return Value::enumerate(sort, MAX_DOMAIN_SIZE).map_or_else(
            || (Value::default_of(sort).into_iter().collect(), false),
            |values| (values, true),
        );
    }
    // The ends of the `i64` range stand for infinity.
    let (low, high) = interval.clone().into_inner();
    if interval.is_empty()
        || low > i64::MIN && high < i64::MAX && high.abs_diff(low) < MAX_DOMAIN_SIZE as u64
    {
        return (interval.map(Value::from).collect(), true);
    }
    let probes: Vec<i64> = match (low > i64::MIN, high < i64::MAX) {
        (false, false) => (-PROBE_COUNT / 2..=PROBE_COUNT).collect(),
        (has_low, has_high) => {
            let from_low = interval.clone().take(PROBE_COUNT as usize).filter(|_| has_low);
            from_low.chain(interval.rev().take(PROBE_COUNT as usize).filter(|_| has_high)).collect()
        }
    };
    (probes.into_iter().map(Value::from).collect(), false)
}
