//! Replaces constants that a grammar derives only as long sums by nearby constants that it derives
//! directly. The result is a different term, which must be verified again.

use itertools::Itertools;

use super::spec::replace_subterm;
use crate::problem::Term;
use crate::runtime::WorkBudget;
use crate::search::reconstruction::Reconstructors;
use crate::theory::Sort;

/// The sizes up to which the nearest constants are tried, in order.
const CONSTANT_SIZES: [u32; 2] = [1, 3];
/// The maximum number of distinct literals per body that are replaced.
const MAX_LITERALS: usize = 8;

/// Returns the variants of `bodies` that differ in one integer literal, the most promising last.
pub fn generate_rounded_variants(
    bodies: &[Term],
    reconstructors: &mut Reconstructors<'_>,
    budget: &mut WorkBudget,
) -> Vec<Vec<Term>> {
    let mut variants = Vec::new();
    for (function, body) in bodies.iter().enumerate() {
        let constants = reconstructors.get_mut(function).list_constants(Sort::Int, budget);
        let list_numbers = |max_size: u32| {
            let small = constants.iter().filter(move |(_, size)| *size <= max_size);
            small.filter_map(|(value, _)| value.as_int()?.to_i64())
        };
        let literals = body.collect_subterms().into_iter();
        let literals = literals.filter_map(|term| term.as_literal()?.as_int()?.to_i64());
        let missing = literals.filter(|&number| !list_numbers(CONSTANT_SIZES[1]).contains(&number));
        for number in missing.take(MAX_LITERALS) {
            let neighbours = CONSTANT_SIZES.into_iter().flat_map(|max_size| {
                let above = list_numbers(max_size).filter(|&constant| constant > number).min();
                let below = list_numbers(max_size).filter(|&constant| constant < number).max();
                above.into_iter().chain(below)
            });
            for neighbour in neighbours.unique() {
                let mut variant = bodies.to_vec();
                variant[function] =
                    replace_subterm(body, &Term::literal(number), &Term::literal(neighbour));
                variants.push(variant);
            }
        }
    }
    variants.reverse();
    variants
}
