//! Deduction for bit-vectors and Booleans.
//!
//! A goal becomes a `BitGoal`: for each word, a value and a mask of the constrained bits. Inverting
//! a rule with one operand from the bank turns a bit goal into a subgoal. Goals are explored
//! best-first, and each is satisfied, if possible, by a bank term or by one rule applied to two
//! bank terms. A Boolean is a word of 64 rows, so the same steps apply to circuits.

mod binary_ops;
mod bit_fields;
mod column_store;
mod cover;
mod escalating;
mod exhaustive;
mod index;
mod invertible_rule;
mod known_bits;
mod linear;
mod operand_index;
mod promote;
mod scan;
#[cfg(test)]
mod tests;
mod top_down;

pub use column_store::BoolLayout;
pub use escalating::EscalatingDeducer;
use invertible_rule::{InvertibleRule, get_word_width};
use known_bits::BitGoal;
pub use known_bits::KnownBits;
use operand_index::{Operand, OperandIndex};

use super::{Deducer, LookupDeducer};
use crate::problem::{Derivation, Grammar, Node, NonterminalId};
use crate::runtime::WorkBudget;
use crate::search::Goal;
use crate::search::bank::Bank;

/// The deducer for words of up to 64 bits.
pub struct BitDeducer {
    layout: BoolLayout,
    /// The invertible rules of each nonterminal.
    invertible_rules: Vec<Vec<InvertibleRule>>,
    operand_index: OperandIndex,
    /// Cached bit-field term or linear combination for the bank's target goal. The outer `None`
    /// means not yet computed.
    closed_form_solution: Option<Option<Derivation>>,
}

impl BitDeducer {
    /// Creates a deducer for a bank whose Boolean lanes are stored in `layout`.
    pub fn new(bank: &Bank, layout: BoolLayout) -> BitDeducer {
        BitDeducer {
            layout,
            invertible_rules: Vec::new(),
            operand_index: OperandIndex::new(bank, layout),
            closed_form_solution: None,
        }
    }

    /// Analyzes the rules of new nonterminals and converts `goal` to a `BitGoal`. Returns `None` if
    /// its sort does not fit a word.
    fn prepare_bit_goal(&mut self, bank: &mut Bank, goal: &Goal) -> Option<BitGoal> {
        let grammar = bank.grammar().clone();
        for (nonterminal_id, nonterminal) in
            grammar.nonterminals().skip(self.invertible_rules.len())
        {
            let rules = grammar
                .rules_of(nonterminal_id)
                .filter(|_| get_word_width(nonterminal.sort).is_some());
            let analyze_rule = |(rule, _)| {
                InvertibleRule::from_rule(bank, self.layout, rule)
                    .or_else(|| InvertibleRule::find_identity_rule(bank, nonterminal_id, rule))
            };
            self.invertible_rules.push(rules.filter_map(analyze_rule).collect());
        }
        let sort = grammar[goal.nonterminal].sort;
        Some(self.layout.to_bit_goal(sort, get_word_width(sort)?, goal))
    }
}

impl Deducer for BitDeducer {
    fn solve_goal(
        &mut self,
        bank: &mut Bank,
        goal: &Goal,
        max_size: u32,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let Some(bit_goal) = self.prepare_bit_goal(bank, goal) else {
            return LookupDeducer.solve_goal(bank, goal, max_size, budget);
        };
        let found = top_down::search_top_down(self, bank, bit_goal, max_size, budget);
        if found.is_some() || !bank.is_target(goal) {
            return found;
        }
        let solve = || {
            bit_fields::solve_bit_fields(bank, goal, budget)
                .or_else(|| linear::solve_linear_combination(bank, goal, budget))
        };
        self.closed_form_solution
            .get_or_insert_with(solve)
            .clone()
            .filter(|found| found.size() <= max_size)
    }
}

/// Returns the parameters that `nonterminal` derives.
fn collect_parameters(grammar: &Grammar, nonterminal: NonterminalId) -> Vec<Derivation> {
    let rules = grammar.rules_of(nonterminal).filter(|(_, rule)| {
        rule.template().is_some_and(|rule| matches!(rule.node(), Node::Param(_)))
    });
    rules.map(|(id, _)| grammar.apply_rule(id, [])).collect()
}
