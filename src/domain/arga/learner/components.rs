//! The predicates and transforms of a grammar of object rules.

use itertools::Itertools;

use crate::domain::arga::language::{Abstraction, FilterExpr, SIGNATURE, Transform};
use crate::problem::{Grammar, NonterminalId, Term};
use crate::theory::{Op, Value};

/// The values enumerated for an arbitrary constant: up to the maximum side length of a grid.
const CONSTANT_RANGE: std::ops::RangeInclusive<i64> = 0..=30;
/// Maximum number of terms enumerated from one rule.
const MAX_TERMS: usize = 4_000;

/// Applies the operator `name` to `operands`.
pub fn apply_primitive<const N: usize>(name: &str, operands: [Term; N]) -> Option<Term> {
    Term::try_op(Op::Primitive(SIGNATURE.find_primitive(name, N)?), operands)
}

/// The components from which rules are built.
pub struct RuleComponents {
    /// A whole program, with holes for the abstraction and the rules.
    pub program_template: Term,
    pub abstractions: Vec<(Term, Abstraction)>,
    /// The predicates with no connective, and their negations, smallest first.
    pub predicates: Vec<(Term, FilterExpr)>,
    pub transforms: Vec<(Term, Transform)>,
}

impl RuleComponents {
    /// Extracts the components of `grammar`; `None` if it lacks the standard `run` and `rule`
    /// productions.
    pub fn new(grammar: &Grammar) -> Option<RuleComponents> {
        let find_rule = |name| {
            grammar.rules().map(|(_, rule)| rule).find(|rule| {
                rule.operands.len() == 2
                    && rule.template().and_then(Term::as_op).is_some_and(|op| op.name() == name)
            })
        };
        let (run, rule) = (find_rule("run")?, find_rule("rule")?);
        let terms =
            |nonterminal| enumerate_nonrecursive_terms(grammar, nonterminal, &mut Vec::new());
        let mut predicates = terms(rule.operands[0]);
        if grammar.rules().any(|(_, rule)| rule.as_single_op().is_some_and(|op| op.name() == "not"))
        {
            predicates.extend(
                predicates
                    .clone()
                    .into_iter()
                    .filter(|test| test.size() > 1)
                    .filter_map(|test| apply_primitive("not", [test])),
            );
        }
        predicates.sort_by_key(Term::size);
        Some(RuleComponents {
            program_template: run.template()?.clone(),
            abstractions: decode_terms(terms(run.operands[0]), |value| {
                Abstraction::from_name(value.as_keyword()?)
            }),
            predicates: decode_terms(predicates, FilterExpr::parse_node),
            transforms: decode_terms(terms(rule.operands[1]), Transform::parse_node),
        })
    }
}

/// Pairs each of `terms` with the result of `decode` on its value, omitting those for which that is
/// `None`.
pub fn decode_terms<T>(
    terms: impl IntoIterator<Item = Term>,
    decode: impl Fn(&Value) -> Option<T>,
) -> Vec<(Term, T)> {
    terms
        .into_iter()
        .filter_map(|term| decode(&term.evaluate(&[])?).map(|decoded| (term, decoded)))
        .collect()
}

/// Enumerates the terms of `nonterminal` that use no recursive rule, nor any nonterminal in
/// `ancestors`.
fn enumerate_nonrecursive_terms(
    grammar: &Grammar,
    nonterminal: NonterminalId,
    ancestors: &mut Vec<NonterminalId>,
) -> Vec<Term> {
    ancestors.push(nonterminal);
    let mut terms = Vec::new();
    for (id, rule) in grammar.rules_of(nonterminal) {
        let is_recursive = |operand: &NonterminalId| {
            ancestors.contains(operand) || grammar[*operand].rules.contains(&id)
        };
        match rule.template() {
            None => terms.extend(CONSTANT_RANGE.map(Term::literal)),
            Some(_) if rule.operands.iter().any(is_recursive) => {}
            Some(template) => {
                let operands = rule
                    .operands
                    .iter()
                    .map(|&operand| {
                        crate::problem::ensure_stack(|| {
                            enumerate_nonrecursive_terms(grammar, operand, ancestors)
                        })
                    })
                    .collect_vec();
                terms.extend(
                    operands
                        .into_iter()
                        .multi_cartesian_product()
                        .take(MAX_TERMS)
                        .map(|arguments| template.substitute_holes(&arguments)),
                );
            }
        }
    }
    ancestors.pop();
    terms
}
