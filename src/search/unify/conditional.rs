//! Recognises conditionals by their semantics, so that a macro or a nested production is handled
//! like `ite`.

use smallvec::SmallVec;

use crate::problem::{Derivation, Grammar, NonterminalId, RuleId, Term};
use crate::theory::Op;

/// A rule that returns one of two operands, depending on a predicate over its other operands.
#[derive(Clone, Debug)]
pub struct Conditional {
    /// The rule.
    pub rule: RuleId,
    /// The Boolean predicate, over the rule's holes.
    pub predicate: Term,
    /// The indices of the operands that are not branches, ascending.
    pub predicate_operands: SmallVec<usize, 2>,
    /// The indices of the then-operand and the else-operand.
    pub arms: [usize; 2],
}

impl Conditional {
    /// The conditional that `rule` is, if it is one.
    pub fn from_rule(grammar: &Grammar, rule: RuleId) -> Option<Conditional> {
        let template = grammar[rule]
            .expanded_template
            .as_ref()
            .filter(|template| template.as_op() == Some(Op::Ite))?;
        let [predicate, then, otherwise] = template.operands() else { return None };
        let arms = [then.as_hole()?, otherwise.as_hole()?];
        let predicate_reads_arm = predicate
            .collect_subterms()
            .iter()
            .any(|subterm| subterm.as_hole().is_some_and(|hole| arms.contains(&hole)));
        let predicate_operands =
            (0..grammar[rule].operands.len()).filter(|operand| !arms.contains(operand)).collect();
        (arms[0] != arms[1] && !predicate_reads_arm).then(|| Conditional {
            rule,
            predicate: predicate.clone(),
            predicate_operands,
            arms,
        })
    }

    /// The conditionals among the rules of `nonterminal`.
    pub fn find_all(
        grammar: &Grammar,
        nonterminal: NonterminalId,
    ) -> impl Iterator<Item = Conditional> + '_ {
        grammar[nonterminal].rules.iter().filter_map(|&rule| Conditional::from_rule(grammar, rule))
    }

    /// The nonterminals of the two arms.
    pub fn arm_nonterminals(&self, grammar: &Grammar) -> [NonterminalId; 2] {
        self.arms.map(|arm| grammar[self.rule].operands[arm])
    }

    /// The derivation of this rule with the given `predicate_operands` and `arms`.
    pub fn build_derivation(
        &self,
        grammar: &Grammar,
        predicate_operands: &[Derivation],
        arms: [Derivation; 2],
    ) -> Derivation {
        let mut operands: SmallVec<(usize, Derivation), 3> = self
            .predicate_operands
            .iter()
            .copied()
            .zip(predicate_operands.iter().cloned())
            .chain(self.arms.into_iter().zip(arms))
            .collect();
        operands.sort_by_key(|(index, _)| *index);
        grammar.apply_rule(self.rule, operands.into_iter().map(|(_, operand)| operand))
    }
}
