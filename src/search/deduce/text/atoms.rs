//! The string terms that deduction uses as substring sources and as needles.

use crate::problem::{Derivation, Node, NonterminalId, RuleId};
use crate::search::bank::{Bank, TermCursor, TermId};
use crate::theory::ValueInterner;
use crate::theory::batch_eval::Lane;

/// Maximum size of a banked term that is used as a needle.
const MAX_NEEDLE_SIZE: u32 = 5;
const MAX_NEEDLES: usize = 48;

/// A term and its outputs.
#[derive(Clone, Debug)]
pub(super) struct EvaluatedTerm {
    pub derivation: Derivation,
    pub outputs: Vec<Lane>,
}

impl EvaluatedTerm {
    pub fn from_bank(bank: &Bank, nonterminal: NonterminalId, id: TermId) -> EvaluatedTerm {
        EvaluatedTerm {
            derivation: bank.build_derivation(nonterminal, id),
            outputs: bank.term_table(nonterminal).outputs(id).to_vec(),
        }
    }

    pub fn from_derivation(bank: &mut Bank, derivation: Derivation) -> Option<EvaluatedTerm> {
        Some(EvaluatedTerm { outputs: bank.evaluate_derivation(&derivation)?, derivation })
    }

    pub fn apply_rule(
        bank: &mut Bank,
        rule: RuleId,
        operands: &[&EvaluatedTerm],
    ) -> Option<EvaluatedTerm> {
        let lanes = bank.apply_rule(
            rule,
            &operands.iter().map(|operand| &operand.outputs[..]).collect::<Vec<_>>(),
        )?;
        Some(EvaluatedTerm {
            derivation: bank
                .grammar()
                .apply_rule(rule, operands.iter().map(|operand| operand.derivation.clone())),
            outputs: lanes,
        })
    }

    pub fn is_constant(&self) -> bool {
        self.outputs.iter().all(|&lane| lane == self.outputs[0])
    }
}

/// The basic strings of one nonterminal.
#[derive(Clone, Debug, Default)]
pub(super) struct StringAtoms {
    /// The parameters.
    pub inputs: Vec<EvaluatedTerm>,
    /// The literals of the grammar, banked or not.
    pub literals: Vec<EvaluatedTerm>,
    /// Small terms that are the same non-empty string on every row, and the parameters.
    pub needles: Vec<EvaluatedTerm>,
    /// The smallest term that is empty on every row.
    pub empty: Option<EvaluatedTerm>,
    cursor: TermCursor,
}

impl StringAtoms {
    pub fn new(bank: &mut Bank, nonterminal: NonterminalId) -> StringAtoms {
        let grammar = bank.grammar().clone();
        let mut atoms = StringAtoms::default();
        for (id, rule) in grammar.rules_of(nonterminal).filter(|(_, rule)| rule.operands.is_empty())
        {
            let Some(term) = rule
                .expanded_template
                .as_ref()
                .and_then(|_| EvaluatedTerm::apply_rule(bank, id, &[]))
            else {
                continue;
            };
            match rule.expanded_template.as_ref().map(|template| template.node()) {
                Some(Node::Param(_)) => atoms.inputs.push(term),
                Some(Node::Literal(_)) => atoms.literals.push(term),
                _ => {}
            }
        }
        atoms
    }

    pub fn index_new_terms(&mut self, bank: &Bank, nonterminal: NonterminalId) {
        let table = bank.term_table(nonterminal);
        for (id, lanes) in self.cursor.read_new_terms(table) {
            if table.size(id) > MAX_NEEDLE_SIZE
                || (self.needles.len() >= MAX_NEEDLES && table.size(id) > 1)
            {
                continue;
            }
            let is_constant = lanes.iter().all(|&lane| lane == lanes[0]);
            if is_constant && lanes[0] == ValueInterner::EMPTY_TEXT {
                self.empty = Some(EvaluatedTerm::from_bank(bank, nonterminal, id));
            } else if table.size(id) == 1
                || (is_constant && bank.interner().get_text(lanes[0]).len() <= 2)
            {
                self.needles.push(EvaluatedTerm::from_bank(bank, nonterminal, id));
            }
        }
    }
}
