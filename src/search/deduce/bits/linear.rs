//! Solves for a linear combination of bitwise terms and their products, modulo the word size.
//!
//! Every sum of bitwise terms is a combination of the conjunctions of the variables and of a
//! constant. Where the grammar has any constant, the coefficients need no search.

use itertools::Itertools;

use super::collect_parameters;
use super::known_bits::modular_inverse;
use crate::problem::{Derivation, RuleId};
use crate::runtime::WorkBudget;
use crate::search::Goal;
use crate::search::bank::Bank;
use crate::theory::batch_eval::Lane;
use crate::theory::bits::Word;
use crate::theory::{Bits, Op};

/// The most terms that are combined.
const MAX_FEATURES: usize = 64;
/// A combination must leave this many bits of the examples as validation, or it would only
/// interpolate them.
const VALIDATION_BITS: u32 = 32;

/// The span of some vectors modulo 2^64, in Howell's echelon form. A vector's entries past
/// `pivots.len()` are not pivoted on; they record its coefficients.
struct LinearSpan {
    pivots: Vec<Option<Vec<Lane>>>,
}

impl LinearSpan {
    fn from_vectors(rows: usize, vectors: impl IntoIterator<Item = Vec<Lane>>) -> LinearSpan {
        let mut span = LinearSpan { pivots: vec![None; rows] };
        vectors.into_iter().for_each(|vector| span.insert(vector));
        span
    }

    /// Returns the coefficients that give `expected`, whose own coefficient entries are zero, if it
    /// is in the span.
    fn solve_coefficients(&self, expected: &[Lane]) -> Option<Vec<Lane>> {
        let mut residual = expected.to_vec();
        let is_spanned = self.reduce_vector(&mut residual).is_none();
        is_spanned.then(|| {
            residual[self.pivots.len()..].iter().map(|entry| entry.wrapping_neg()).collect()
        })
    }

    /// Eliminates as many leading entries of `vector` as possible. Returns the index of the first
    /// that remains.
    fn reduce_vector(&self, vector: &mut [Lane]) -> Option<usize> {
        for (row, pivot) in self.pivots.iter().enumerate() {
            if vector[row] == 0 {
                continue;
            }
            let Some(pivot) = pivot
                .as_ref()
                .filter(|pivot| pivot[row].trailing_zeros() <= vector[row].trailing_zeros())
            else {
                return Some(row);
            };
            let trailing_zeros = pivot[row].trailing_zeros();
            let factor = (vector[row] >> trailing_zeros)
                .wrapping_mul(modular_inverse(pivot[row] >> trailing_zeros));
            vector.iter_mut().zip(pivot).for_each(|(entry, pivot_entry)| {
                *entry = entry.wrapping_sub(pivot_entry.wrapping_mul(factor))
            });
        }
        None
    }

    fn insert(&mut self, vector: Vec<Lane>) {
        let mut pending = vec![vector];
        while let Some(mut vector) = pending.pop() {
            if let Some(row) = self.reduce_vector(&mut vector) {
                // The multiple that vanishes on this row may still matter on later ones.
                let order = Lane::BITS - vector[row].trailing_zeros();
                pending.push(vector.iter().map(|entry| entry.unbounded_shl(order)).collect());
                pending.extend(self.pivots[row].replace(vector));
            }
        }
    }

    /// The logarithm of the number of vectors in the span.
    fn log2_cardinality(&self) -> u32 {
        let pivots = self.pivots.iter().enumerate();
        pivots
            .filter_map(|(row, pivot)| Some(Lane::BITS - pivot.as_ref()?[row].trailing_zeros()))
            .sum()
    }
}

/// Finds a linear combination of variables, their conjunctions and products of those that satisfies
/// `goal`.
pub(super) fn solve_linear_combination(
    bank: &mut Bank,
    goal: &Goal,
    budget: &mut WorkBudget,
) -> Option<Derivation> {
    let (grammar, nonterminal) = (bank.grammar().clone(), goal.nonterminal);
    let rule = |op: Op| grammar.find_closed_rule(nonterminal, op);
    let (width, constant) =
        (grammar[nonterminal].sort.width()?, grammar.find_constant_rule(nonterminal)?);
    let (add, multiply) = (rule(Op::BvAdd)?, rule(Op::BvMul)?);
    let literal = |value: Lane| grammar.derive_constant(constant, Bits::new(value, width).into());

    let variables = collect_parameters(&grammar, nonterminal);
    let fold = |rule: RuleId, parts: Vec<Derivation>| {
        parts.into_iter().reduce(|a, b| grammar.apply_rule(rule, [a, b]))
    };
    let subsets = variables.iter().cloned().powerset().take(MAX_FEATURES).skip(1 + variables.len());
    let conjunctions: Vec<Derivation> =
        subsets.filter_map(|parts| fold(rule(Op::BvAnd)?, parts)).collect();
    let bitwise = variables.iter().chain(&conjunctions).cloned().collect_vec();
    let products = |factors: &[Derivation], degree| {
        let choices = Vec::from(factors).into_iter().combinations_with_replacement(degree);
        choices.filter_map(|parts| fold(multiply, parts))
    };
    let features = [literal(1)].into_iter().chain(bitwise.clone()).chain(products(&variables, 2));
    let features = features
        .chain(products(&bitwise, 2))
        .chain(products(&variables, 3))
        .take(MAX_FEATURES)
        .collect_vec();

    // With words shifted to the high bits of a lane, arithmetic modulo 2^64 works for every width.
    let rows = goal.care_set.iter().take(2 * MAX_FEATURES).collect_vec();
    let vector = |lanes: &[Lane], feature_index: usize| {
        let record = (0..features.len()).map(|index| Lane::from(index == feature_index));
        rows.iter().map(|&row| lanes[row] << (Lane::BITS - width)).chain(record).collect_vec()
    };
    let (expected, mut vectors) = (vector(&goal.expected, usize::MAX), Vec::new());
    let mut span = LinearSpan::from_vectors(rows.len(), []);
    let mut coefficients = loop {
        vectors
            .push(vector(&bank.evaluate_derivation(features.get(vectors.len())?)?, vectors.len()));
        span.insert(vectors.last()?.clone());
        budget.charge_work(500 + 2 * rows.len() * expected.len());
        if span.log2_cardinality() + VALIDATION_BITS > rows.len() as u32 * width {
            return None;
        }
        if let Some(coefficients) = span.solve_coefficients(&expected) {
            break coefficients;
        }
    };
    // Solutions are not unique: half the modulus times x * x equals half the modulus times x.
    for index in (0..vectors.len()).rev() {
        let removed = vectors.remove(index);
        match LinearSpan::from_vectors(rows.len(), vectors.clone()).solve_coefficients(&expected) {
            Some(reduced) => coefficients = reduced,
            None => vectors.insert(index, removed),
        }
    }
    let terms = features.iter().zip(coefficients).filter_map(|(feature, coefficient)| {
        match coefficient.truncate_to(width) {
            0 => None,
            1 => Some(feature.clone()),
            coefficient if feature.constant().is_some() => Some(literal(coefficient)),
            coefficient => {
                Some(grammar.apply_rule(multiply, [literal(coefficient), feature.clone()]))
            }
        }
    });
    fold(add, terms.collect())
}
