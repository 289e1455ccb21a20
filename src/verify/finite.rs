//! Decides satisfiability over a small finite domain by exhaustive enumeration.

use super::{Point, PointSet};
use crate::problem::{Binding, Kernel, Node, Registers, Term};
use crate::runtime::CancellationFlag;
use crate::smt::Satisfiability;
use crate::theory::batch_eval::{FALSE, Lane, encode_bool};
use crate::theory::{Sort, ValueInterner};

/// Domains with more bits than this take longer to enumerate than z3 takes to start.
const MAX_BITS: u32 = 16;
/// A lane holds 2^6 rows of a truth table.
const LANE_BITS: u32 = 6;
const CHUNK_BITS: u32 = 8;

/// Returns the indices of the variables in `formula`, ascending, and their total bit width if all
/// have finite sorts.
pub fn compute_domain(formula: &Term) -> (Vec<usize>, Option<u32>) {
    let (mut variables, mut bits) = (Vec::new(), Some(0_u32));
    for subterm in formula.collect_subterms() {
        if let Node::Variable(index) = subterm.node() {
            variables.push(*index);
            let width = if subterm.sort() == Sort::Bool { Some(1) } else { subterm.sort().width() };
            bits = bits.zip(width).map(|(bits, width)| bits.saturating_add(width));
        }
    }
    variables.sort_unstable();
    (variables, bits)
}

/// Whether the domain of `formula` is small enough for [`check_sat`].
pub(super) fn has_small_domain(formula: &Term) -> bool {
    let max_bits = if is_circuit(formula) { MAX_BITS + LANE_BITS } else { MAX_BITS };
    compute_domain(formula).1.is_some_and(|bits| bits <= max_bits)
}

fn is_circuit(formula: &Term) -> bool {
    formula.collect_subterms().iter().all(|subterm| subterm.sort() == Sort::Bool)
}

/// Whether some point makes `formula` true; `None` if the domain is too large or a value is
/// unspecified.
pub(super) fn check_sat(
    variables: &[Binding],
    formula: &Term,
    stop: &CancellationFlag,
) -> Option<Satisfiability> {
    let (variable_indices, bits) = compute_domain(formula);
    let bits = bits.filter(|_| has_small_domain(formula))?;
    let found = match is_circuit(formula) {
        true => find_model_in_truth_table(formula, &variable_indices, stop)?,
        false => find_model_in_domain(variables, formula, &variable_indices, bits, stop)?,
    };
    Some(found.map_or(Satisfiability::Unsat, |assignment| {
        Satisfiability::Sat(decode_point(variables, &variable_indices, assignment))
    }))
}

fn decode_point(variables: &[Binding], variable_indices: &[usize], assignment: u64) -> Point {
    let mut points = PointSet::new(variables, 0);
    points.add_assignments(variable_indices, [assignment].into_iter());
    points.get_point(0)
}

fn find_model_in_domain(
    variables: &[Binding],
    formula: &Term,
    variable_indices: &[usize],
    bits: u32,
    stop: &CancellationFlag,
) -> Option<Option<u64>> {
    let batch_size = 1 << bits.min(12);
    for first in (0..1 << bits).step_by(batch_size) {
        let mut points = PointSet::new(variables, 0);
        points.add_assignments(variable_indices, first..first + batch_size as u64);
        let outputs = points.evaluate_term(formula).filter(|_| !stop.is_raised())?;
        if let Some(row) = outputs.iter().position(|&lane| lane != FALSE) {
            return Some(Some(first + row as u64));
        }
    }
    Some(None)
}

fn find_model_in_truth_table(
    formula: &Term,
    variable_indices: &[usize],
    stop: &CancellationFlag,
) -> Option<Option<u64>> {
    let (mut interner, mut registers) = (ValueInterner::default(), Registers::default());
    let kernel = Kernel::compile(formula, &mut interner)?;
    let position =
        |input: &Node| variable_indices.iter().position(|&index| *input == Node::Variable(index));
    let positions: Vec<usize> = kernel.inputs().iter().map(position).collect::<Option<_>>()?;
    let lane_bits = (variable_indices.len() as u32).saturating_sub(LANE_BITS);
    let mut out = vec![FALSE; 1 << lane_bits.min(CHUNK_BITS)];
    for first in (0..1_u64 << lane_bits).step_by(out.len()) {
        let column = |&bit: &usize| {
            (first..first + out.len() as u64)
                .map(|lane| compute_variable_mask(bit as u32, lane))
                .collect()
        };
        let columns: Vec<Vec<Lane>> = positions.iter().map(column).collect();
        kernel.run(
            &columns.iter().map(Vec::as_slice).collect::<Vec<_>>(),
            &mut out,
            &mut interner,
            &mut registers,
        );
        if let Some(index) = out.iter().position(|&lane| lane != FALSE) {
            return Some(Some(
                (first + index as u64) << LANE_BITS | u64::from(out[index].trailing_zeros()),
            ));
        }
        if stop.is_raised() {
            return None;
        }
    }
    Some(None)
}

/// Returns the mask of the 64 truth-table rows in lane number `lane` whose row number has `bit`
/// set.
fn compute_variable_mask(bit: u32, lane: u64) -> Lane {
    match bit.checked_sub(LANE_BITS) {
        Some(high) => encode_bool(lane >> high & 1 == 1),
        None => !(Lane::MAX / ((1 << (1 << bit)) + 1)),
    }
}
