//! Solves for a term that only rearranges bits, such as packing fields or swapping bytes.

use itertools::{Itertools, iproduct};

use super::collect_parameters;
use crate::problem::Derivation;
use crate::runtime::WorkBudget;
use crate::search::Goal;
use crate::search::bank::Bank;
use crate::theory::batch_eval::Lane;
use crate::theory::{Bits, Op};

/// With fewer rows, too many bits match by chance.
const MIN_ROWS: usize = 8;

/// Finds shifted and masked parameters, combined by `bvor`, that satisfy `goal` after some fixed
/// bits are flipped.
pub(super) fn solve_bit_fields(
    bank: &mut Bank,
    goal: &Goal,
    budget: &mut WorkBudget,
) -> Option<Derivation> {
    let (grammar, nonterminal, rows) =
        (bank.grammar().clone(), goal.nonterminal, goal.care_set.iter().collect_vec());
    let (width, constant) =
        (grammar[nonterminal].sort.width()?, grammar.find_constant_rule(nonterminal)?);
    (rows.len() >= MIN_ROWS).then_some(())?;
    let with_literal = |op: Op, term: Derivation, word: Lane| {
        let literal = grammar.derive_constant(constant, Bits::new(word, width).into());
        Some(grammar.apply_rule(grammar.find_closed_rule(nonterminal, op)?, [term, literal]))
    };
    let varying = |word: &dyn Fn(usize) -> Lane| {
        rows.iter().fold(0, |bits, &row| bits | word(row) ^ word(rows[0]))
    };

    let parameters = collect_parameters(&grammar, nonterminal);
    let shifts = iproduct!(parameters.clone(), [Op::BvShl, Op::BvLshr], 1..Lane::from(width));
    let shifted =
        shifts.filter_map(|(parameter, op, distance)| with_literal(op, parameter, distance));
    // Each source term with the output bits that it explains, and the bits that it sets on any row.
    let mut sources: Vec<(Derivation, Lane, Lane)> = Vec::new();
    for source in parameters.into_iter().chain(shifted) {
        budget.charge_work(200 + 4 * rows.len());
        let lanes = bank.evaluate_derivation(&source)?;
        let set_bits = rows.iter().fold(0, |bits, &row| bits | lanes[row]);
        sources.push((source, !varying(&|row| lanes[row] ^ goal.expected[row]), set_bits));
    }

    let (mut uncovered_bits, mut parts) = (varying(&|row| goal.expected[row]), Vec::new());
    while uncovered_bits != 0 {
        let (source, explained, set_bits) = sources
            .iter()
            .min_by_key(|(_, explained, _)| (explained & uncovered_bits).count_zeros())?;
        let mask = Some(explained & uncovered_bits).filter(|&mask| mask != 0)?;
        parts.push(if set_bits & !mask == 0 {
            source.clone()
        } else {
            with_literal(Op::BvAnd, source.clone(), mask)?
        });
        uncovered_bits &= !mask;
    }
    let or = grammar.find_closed_rule(nonterminal, Op::BvOr)?;
    let joined = parts.into_iter().reduce(|left, right| grammar.apply_rule(or, [left, right]))?;
    match bank.evaluate_derivation(&joined)?[rows[0]] ^ goal.expected[rows[0]] {
        0 => Some(joined),
        flips => with_literal(Op::BvXor, joined, flips),
    }
}
