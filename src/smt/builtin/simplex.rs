//! The simplex method on exact rationals, with bounds that can be retracted (Dutertre and de Moura,
//! CAV 2006).

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use batsat::Lit;

use super::linear_sum::{Coefficients, add_scaled_coefficients};
use crate::runtime::{Work, tuning};
use crate::theory::Rational;

/// After this many pivots in one check, Bland's rule selects the entering variable, which ensures
/// termination.
const MAX_HEURISTIC_PIVOTS: usize = 64;

/// `real` plus `delta` times a positive infinitesimal, which expresses strict bounds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DeltaRational {
    pub real: Rational,
    pub delta: Rational,
}

impl DeltaRational {
    pub fn new(real: Rational, delta: i64) -> DeltaRational {
        DeltaRational { real, delta: delta.into() }
    }

    /// Adds `factor * other` to `self`.
    fn add_scaled(&mut self, factor: &Rational, other: &DeltaRational) {
        self.real = self.real.add(&factor.multiply(&other.real));
        if !other.delta.is_zero() {
            self.delta = self.delta.add(&factor.multiply(&other.delta));
        }
    }

    fn subtract(&self, other: &DeltaRational) -> DeltaRational {
        let (real, delta) = (self.real.subtract(&other.real), self.delta.subtract(&other.delta));
        DeltaRational { real, delta }
    }
}

/// Indexes the two bounds of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Lower,
    Upper,
}

impl Side {
    fn flip_if(self, condition: bool) -> Side {
        if (self == Side::Lower) == condition { Side::Upper } else { Side::Lower }
    }

    /// Whether `value` is strictly beyond `limit` on this side.
    fn is_beyond(self, value: &DeltaRational, limit: &DeltaRational) -> bool {
        value.cmp(limit) == if self == Side::Lower { Ordering::Less } else { Ordering::Greater }
    }
}

#[derive(Clone, Debug)]
pub struct Bound {
    pub value: DeltaRational,
    /// The literal that asserts the bound; `None` if it always holds.
    pub reason: Option<Lit>,
}

pub struct Variable {
    pub value: DeltaRational,
    pub bounds: [Option<Bound>; 2],
    pub is_integer: bool,
    pub is_slack: bool,
    /// The sum of non-basic variables that a basic variable equals.
    pub row: Option<Coefficients>,
    /// The definition of a slack variable, which enters the tableau with its first bound.
    pending_definition: Option<Coefficients>,
    /// The basic variables whose rows contain this one.
    column: Vec<usize>,
    is_queued: bool,
}

impl Variable {
    fn get_bound(&self, side: Side) -> Option<&Bound> {
        self.bounds[side as usize].as_ref()
    }

    fn find_violated_side(&self) -> Option<Side> {
        [Side::Lower, Side::Upper].into_iter().find(|&side| {
            self.get_bound(side).is_some_and(|bound| side.is_beyond(&self.value, &bound.value))
        })
    }

    /// Returns the bound on `side` if the value equals it.
    pub fn get_tight_bound(&self, side: Side) -> Option<&Bound> {
        self.get_bound(side).filter(|bound| bound.value == self.value)
    }
}

/// The literals of a contradictory set of bounds.
pub type Conflict = Vec<Lit>;

#[derive(Default)]
pub struct Simplex {
    pub variables: Vec<Variable>,
    pub work: Work,
    /// The basic variables that may violate a bound.
    queue: BinaryHeap<Reverse<usize>>,
    undo_log: Vec<(usize, Side, Option<Bound>)>,
}

impl Simplex {
    /// Adds a variable, which equals `definition` if there is one, and returns its index.
    pub fn add_variable(&mut self, is_integer: bool, definition: Option<Coefficients>) -> usize {
        self.variables.push(Variable {
            value: DeltaRational::new(0.into(), 0),
            bounds: [None, None],
            is_integer,
            is_slack: definition.is_some(),
            row: None,
            pending_definition: definition,
            column: Vec::new(),
            is_queued: false,
        });
        self.variables.len() - 1
    }

    pub fn create_checkpoint(&self) -> usize {
        self.undo_log.len()
    }

    /// Retracts the bounds asserted since `checkpoint`.
    pub fn rollback_to(&mut self, checkpoint: usize) {
        for (index, side, bound) in self.undo_log.drain(checkpoint..).rev() {
            self.variables[index].bounds[side as usize] = bound;
        }
    }

    pub fn assert_bound(
        &mut self,
        index: usize,
        side: Side,
        bound: &Bound,
    ) -> Result<(), Conflict> {
        self.work += 2 * tuning::SMT_SIMPLEX_ENTRY_WORK.get();
        if let Some(definition) = self.variables[index].pending_definition.take() {
            self.insert_row(index, &definition);
        }
        let variable = &mut self.variables[index];
        if variable.get_bound(side).is_some_and(|old| !side.is_beyond(&old.value, &bound.value)) {
            return Ok(());
        }
        if let Some(opposite) = variable.get_bound(side.flip_if(true))
            && side.is_beyond(&opposite.value, &bound.value)
        {
            return Err(opposite.reason.into_iter().chain(bound.reason).collect());
        }
        self.undo_log.push((index, side, variable.bounds[side as usize].replace(bound.clone())));
        if side.is_beyond(&variable.value, &bound.value) {
            if variable.row.is_some() {
                self.enqueue_variable(index);
            } else {
                let change = bound.value.subtract(&variable.value);
                self.shift_variable(index, &change);
            }
        }
        Ok(())
    }

    fn insert_row(&mut self, basic: usize, definition: &Coefficients) {
        let (mut row, mut value) = (Coefficients::new(), DeltaRational::new(0.into(), 0));
        for (index, factor) in definition {
            let variable = &self.variables[*index];
            value.add_scaled(factor, &variable.value);
            let identity = [(*index, Rational::from(1))];
            let addend = variable.row.as_deref().unwrap_or(&identity);
            row = add_scaled_coefficients(row, factor, addend, |_, _| {});
            self.work += tuning::SMT_SIMPLEX_ENTRY_WORK.get() * row.len() as Work;
        }
        row.iter().for_each(|(index, _)| self.variables[*index].column.push(basic));
        (self.variables[basic].row, self.variables[basic].value) = (Some(row), value);
    }

    fn enqueue_variable(&mut self, index: usize) {
        if !std::mem::replace(&mut self.variables[index].is_queued, true) {
            self.queue.push(Reverse(index));
        }
    }

    /// Adds `change` to the non-basic variable at `index`, and updates the basic variables.
    fn shift_variable(&mut self, index: usize, change: &DeltaRational) {
        self.variables[index].value.add_scaled(&1.into(), change);
        let column = std::mem::take(&mut self.variables[index].column);
        for &basic in &column {
            let Variable { row: Some(row), value, .. } = &mut self.variables[basic] else {
                continue;
            };
            value.add_scaled(&row[find_entry(row, index)].1, change);
            if self.variables[basic].find_violated_side().is_some() {
                self.enqueue_variable(basic);
            }
        }
        self.work += 2 * tuning::SMT_SIMPLEX_ENTRY_WORK.get() * column.len() as Work;
        self.variables[index].column = column;
    }

    /// Pivots until every bound holds, and returns `false` if `work_limit` is reached first.
    pub fn restore_feasibility(&mut self, work_limit: Work) -> Result<bool, Conflict> {
        let mut pivot_count = 0;
        while let Some(&Reverse(basic)) = self.queue.peek() {
            let variable = &self.variables[basic];
            let (Some(side), Some(row)) = (variable.find_violated_side(), &variable.row) else {
                self.queue.pop();
                self.variables[basic].is_queued = false;
                continue;
            };
            if self.work > work_limit && pivot_count > MAX_HEURISTIC_PIVOTS {
                return Ok(false);
            }
            let get_blocking_bound = |(index, factor): &(usize, Rational)| {
                self.variables[*index].get_tight_bound(side.flip_if(!factor.is_negative()))
            };
            let mut movable = row.iter().filter(|entry| get_blocking_bound(entry).is_none());
            let entering = if pivot_count < MAX_HEURISTIC_PIVOTS {
                movable.min_by_key(|(index, _)| self.variables[*index].column.len())
            } else {
                movable.next()
            };
            let violated = variable.get_bound(side).expect("a violated side has a bound");
            let Some((entering, factor)) = entering else {
                let bounds = row.iter().filter_map(get_blocking_bound).chain([violated]);
                return Err(bounds.filter_map(|bound| bound.reason).collect());
            };
            let inverse = Rational::from(1).checked_div(factor).expect("entries are nonzero");
            let (entering, mut change) = (*entering, DeltaRational::new(0.into(), 0));
            change.add_scaled(&inverse, &violated.value.subtract(&variable.value));
            self.shift_variable(entering, &change);
            self.pivot_variables(basic, entering, inverse);
            self.enqueue_variable(entering);
            pivot_count += 1;
        }
        Ok(true)
    }

    /// Makes `entering` basic in place of `leaving`, in whose row its coefficient is `1 / inverse`.
    fn pivot_variables(&mut self, leaving: usize, entering: usize, inverse: Rational) {
        let mut pivot_row = self.variables[leaving].row.take().unwrap_or_default();
        pivot_row.remove(find_entry(&pivot_row, entering));
        let scale = inverse.negate();
        for (index, factor) in &mut pivot_row {
            *factor = factor.multiply(&scale);
            let column = &mut self.variables[*index].column;
            column
                .iter_mut()
                .filter(|basic| **basic == leaving)
                .for_each(|basic| *basic = entering);
        }
        pivot_row.insert(find_entry(&pivot_row, leaving), (leaving, inverse));
        self.variables[leaving].column.push(entering);
        let row_work: Work = pivot_row.iter().map(|(_, factor)| estimate_entry_work(factor)).sum();
        for basic in std::mem::take(&mut self.variables[entering].column) {
            let Some(mut row) = self.variables[basic].row.take() else { continue };
            let (_, factor) = row.remove(find_entry(&row, entering));
            self.work += tuning::SMT_SIMPLEX_ENTRY_WORK.get() * (4 + row.len()) as Work
                + row_work
                + estimate_entry_work(&factor) * pivot_row.len() as Work;
            let row = add_scaled_coefficients(row, &factor, &pivot_row, |index, is_inserted| {
                let column = &mut self.variables[index].column;
                if is_inserted {
                    column.push(basic);
                } else if let Some(position) = column.iter().position(|&other| other == basic) {
                    column.swap_remove(position);
                }
            });
            self.variables[basic].row = Some(row);
        }
        self.variables[entering].row = Some(pivot_row);
    }

    /// Returns the variables' values, with the infinitesimal replaced by a number for which every
    /// bound holds.
    pub fn compute_values(&self) -> Vec<Rational> {
        let mut delta = Rational::from(1);
        for variable in &self.variables {
            for bound in variable.bounds.iter().flatten() {
                let gap = variable.value.subtract(&bound.value);
                let root = gap.real.negate().checked_div(&gap.delta);
                if let Some(root) = root.filter(|root| *root > 0.into()) {
                    delta = delta.min(root);
                }
            }
        }
        let values = self.variables.iter().map(|variable| &variable.value);
        values.map(|value| value.real.add(&value.delta.multiply(&delta))).collect()
    }
}

/// Estimates the work of an operation on `number`. A fraction needs a greatest common divisor.
fn estimate_entry_work(number: &Rational) -> Work {
    match number.bit_count() {
        ..=64 if number.is_integer() => tuning::SMT_SIMPLEX_ENTRY_WORK.get(),
        ..=64 => 4 * tuning::SMT_SIMPLEX_ENTRY_WORK.get(),
        bit_count => tuning::SMT_SIMPLEX_ENTRY_WORK.get() * bit_count / 4,
    }
}

/// Returns the position in `row` at which the variable `index` is or would be inserted.
fn find_entry(row: &Coefficients, index: usize) -> usize {
    row.partition_point(|(other, _)| *other < index)
}
