//! Search hints extracted from the constraints: their literals and their repeated subterms.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::spec::{Spec, as_body, collect_calls, get_callee};
use crate::problem::{Example, Function, Rule, RuleBody, Term};
use crate::theory::{Op, RealOp, Sort, Value, text};

/// Each literal multiplies the size of a bank, so above this count only the most frequent ones are
/// used.
const LITERAL_COUNT_THRESHOLD: usize = 16;
const FREQUENT_LITERAL_COUNT: usize = 4;
const MAX_SUBTERM_RULES: usize = 3;
const MAX_SHARED_SUBTERM_SIZE: u32 = 15;

/// The literals to try first where a grammar allows any.
pub fn collect_literals(spec: &Spec<'_>) -> Vec<Value> {
    let subterms = spec.to_formula().collect_subterms();
    let mut occurrences: HashMap<&Term, u64> = HashMap::default();
    for subterm in subterms.iter().rev() {
        let parent_count = *occurrences.entry(subterm).or_insert(1);
        for operand in subterm.operands() {
            let count = occurrences.entry(operand).or_default();
            *count = count.saturating_add(parent_count);
        }
    }
    let mut literals = subterms
        .iter()
        .filter(|subterm| subterm.as_literal().is_some() && subterm.sort() != Sort::Bool)
        .collect_vec();
    literals.sort_by_key(|literal| Reverse(occurrences[literal]));
    if literals.len() > LITERAL_COUNT_THRESHOLD {
        literals.truncate(FREQUENT_LITERAL_COUNT);
    }
    literals.into_iter().filter_map(Term::as_literal).cloned().collect()
}

/// Returns the function at `index` with a grammar rule of size 1 added for each of a few subterms
/// that the constraints share. The grammar derives the same terms as before.
pub fn with_subterm_rules(spec: &Spec<'_>, index: usize) -> Function {
    let (function, formula) = (&spec.functions[index], spec.to_formula());
    let subterms = formula.collect_subterms();
    let parents = subterms.iter().flat_map(|subterm| subterm.operands().iter().unique()).counts();
    let is_shared = |subterm: &&Term| {
        (3..=MAX_SHARED_SUBTERM_SIZE).contains(&subterm.size())
            && subterm.sort() != Sort::Bool
            && parents.get(subterm) > Some(&1)
    };
    let shared = subterms
        .iter()
        .filter(is_shared)
        .sorted_by_key(|subterm| Reverse(parents[subterm]))
        .take(4 * MAX_SUBTERM_RULES);
    let call = collect_calls(&formula).into_iter().find(|call| get_callee(call) == Some(index));
    let build_rule = |subterm: &Term| {
        let body = as_body(subterm, call.as_ref()?)?;
        let nonterminals = function.grammar.nonterminals().map(|(id, _)| id);
        let deriving_nonterminals = nonterminals
            .filter(|&id| function.grammar.derive_from(id, &body).is_ok())
            .collect_vec();
        (!deriving_nonterminals.is_empty()).then(|| {
            (
                deriving_nonterminals,
                Rule { size: 1, ..Rule::new(RuleBody::Template(body), Vec::new()) },
            )
        })
    };
    let mut extended = function.clone();
    for (deriving_nonterminals, rule) in shared.filter_map(build_rule).take(MAX_SUBTERM_RULES) {
        Arc::make_mut(&mut extended.grammar).add_rule(deriving_nonterminals, rule);
    }
    extended
}

/// Returns the constants that turn an input of the first of `examples` into its output by one
/// operator.
pub fn suggest_operands(examples: &[Example]) -> Vec<Value> {
    let mut operands = Vec::new();
    for Example { inputs, output } in examples.iter().take(2) {
        for input in inputs.iter().filter(|input| input.sort() == output.sort()) {
            let inverses: &[Op] = match output.sort() {
                Sort::Int => &[Op::Sub, Op::Add, Op::Div],
                Sort::Real => &[Op::Sub, Op::Add, Op::Real(RealOp::Div)],
                Sort::BitVec(_) => &[Op::BvSub, Op::BvAdd, Op::BvXor],
                _ => &[],
            };
            operands.extend(
                inverses.iter().filter_map(|op| op.apply(&[output.clone(), input.clone()])),
            );
            if let (Some(part), Some(whole)) = (input.as_text(), output.as_text())
                && let Some(start) = text::find_substring(whole, part)
            {
                let affixes = [&whole[..start], &whole[start + part.len()..]];
                operands.extend(affixes.map(|affix| Value::Text(affix.into())));
            }
        }
    }
    operands
}
