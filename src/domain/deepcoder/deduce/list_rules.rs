//! Decomposes a grammar's rules into chains of list operators that deduction can invert.

use crate::domain::deepcoder::language::{LIST, ListOp};
use crate::problem::{Derivation, Grammar, NonterminalId, RuleId, Term};
use crate::search::bank::Bank;
use crate::theory::Op;

/// The operand that a rule takes besides the unknown list.
#[derive(Clone, Debug)]
pub enum SecondaryOperand {
    None,
    /// This literal.
    Literal(Derivation),
    /// Any number of this nonterminal in the bank.
    Number(NonterminalId),
    /// Any list in the bank, as the first operand if `is_first` and otherwise as the second.
    List {
        is_first: bool,
    },
}

/// A rule that computes a value from a list.
#[derive(Clone, Debug)]
pub struct ListRule {
    pub rule_id: RuleId,
    /// The operators, outermost first, each with its numeric argument if that is fixed.
    pub chain: Vec<(ListOp, Option<i64>)>,
    pub secondary_operand: SecondaryOperand,
}

/// Returns the rules of `nonterminal` whose list operands are of the nonterminal `lists`.
pub fn collect_list_rules(
    bank: &Bank,
    nonterminal: NonterminalId,
    lists: NonterminalId,
) -> Vec<ListRule> {
    let grammar = bank.grammar();
    let mut list_rules = Vec::new();
    for (id, rule) in
        grammar.rules_of(nonterminal).filter(|(_, rule)| rule.operands.first() == Some(&lists))
    {
        let Some(chain) = rule.expanded_template.as_ref().and_then(extract_operator_chain) else {
            continue;
        };
        let with_operand = |other: SecondaryOperand| ListRule {
            rule_id: id,
            chain: chain.clone(),
            secondary_operand: other,
        };
        match rule.operands[1..] {
            [] => list_rules.push(with_operand(SecondaryOperand::None)),
            [other] if other == lists && chain.len() == 1 => {
                list_rules.push(with_operand(SecondaryOperand::List { is_first: false }));
                let is_ordered = chain[0].0
                    == ListOp::Zip(crate::domain::deepcoder::language::ArithmeticOp::Subtract);
                list_rules.extend(
                    is_ordered.then(|| with_operand(SecondaryOperand::List { is_first: true })),
                );
            }
            [other]
                if chain.iter().any(|(op, k)| {
                    k.is_none() && matches!(op, ListOp::Take | ListOp::Drop | ListOp::Element)
                }) =>
            {
                list_rules.push(with_operand(SecondaryOperand::Number(other)));
            }
            [other] if grammar[other].sort != LIST => {
                list_rules.extend(iter_literals(grammar, other).map(|(k, literal)| {
                    ListRule {
                        chain: chain
                            .iter()
                            .map(|&(op, fixed_argument)| (op, fixed_argument.or(Some(k))))
                            .collect(),
                        ..with_operand(SecondaryOperand::Literal(literal))
                    }
                }));
            }
            _ => {}
        }
    }
    list_rules
}

fn iter_literals(
    grammar: &Grammar,
    nonterminal: NonterminalId,
) -> impl Iterator<Item = (i64, Derivation)> {
    grammar.rules_of(nonterminal).filter_map(|(id, rule)| {
        Some((
            rule.expanded_template.as_ref()?.as_literal()?.as_small_int()?,
            grammar.apply_rule(id, []),
        ))
    })
}

/// The operators from the root of `template` down to its first hole, if their other operands are
/// literals or holes.
fn extract_operator_chain(mut template: &Term) -> Option<Vec<(ListOp, Option<i64>)>> {
    let mut chain = Vec::new();
    while template.as_hole() != Some(0) {
        let Op::Primitive(primitive) = template.as_op()? else { return None };
        let k = match template.operands().get(1) {
            Some(other) if other.as_hole().is_none() => Some(other.as_literal()?.as_small_int()?),
            _ => None,
        };
        chain.push((ListOp::from_primitive(primitive)?, k));
        template = template.operands().first()?;
    }
    Some(chain)
}
