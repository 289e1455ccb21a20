//! Emulates operators that a grammar lacks by identities found with enumeration.
//!
//! The top one or two operators of a term form a pattern, such as `(bvand a (bvnot b))`. Terms over
//! the pattern's operands are enumerated until one has the same outputs, such as
//! `(bvsub (bvor a b) b)`.

use super::Reconstructor;
use super::lookup::LookupBank;
use crate::problem::{Derivation, Node, NonterminalId, Term};
use crate::rewrite::conditionals::generate_sign_tests;
use crate::rewrite::terms::is_default_literal;
use crate::runtime::WorkBudget;
use crate::theory::Sort;

/// Identities over more operands are too large to enumerate.
const MAX_PATTERN_OPERANDS: usize = 3;

/// A term over parameters, and the term that each parameter stands for.
struct Pattern {
    template: Term,
    operands: Vec<Term>,
}

impl Pattern {
    /// Abstracts the operands of `term`. The operand at `expanded_index` has its own operands
    /// abstracted instead.
    fn new(term: &Term, expanded_index: Option<usize>) -> Pattern {
        let mut operands: Vec<Term> = Vec::new();
        let mut abstract_operand = |operand: &Term| {
            if is_default_literal(operand) {
                return operand.clone();
            }
            let index =
                operands.iter().position(|earlier| earlier == operand).unwrap_or_else(|| {
                    operands.push(operand.clone());
                    operands.len() - 1
                });
            Term::leaf(Node::Param(index), operand.sort())
        };
        let template =
            term.with_operands(term.operands().iter().enumerate().map(|(index, operand)| {
                match expanded_index == Some(index) {
                    true => {
                        operand.with_operands(operand.operands().iter().map(&mut abstract_operand))
                    }
                    false => abstract_operand(operand),
                }
            }));
        Pattern { template, operands }
    }

    fn collect_sorts(&self) -> Vec<Sort> {
        self.operands.iter().map(Term::sort).collect()
    }
}

impl Reconstructor<'_> {
    /// Derives `term` by an identity for its top operators.
    pub(super) fn emulate_operator(
        &mut self,
        nonterminal: NonterminalId,
        term: &Term,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let mut patterns = self.generate_patterns(term);
        // Patterns with fewer operands have smaller identities, and cheaper banks.
        patterns.sort_by_key(|pattern| pattern.operands.len());
        patterns.chunk_by(|a, b| a.collect_sorts() == b.collect_sorts()).find_map(|patterns| {
            let identities = self.find_identities(nonterminal, patterns, budget);
            let instances = identities.into_iter().filter_map(|(pattern, identity)| {
                self.instantiate_identity(nonterminal, &identity, &pattern.operands, budget)
            });
            instances.min_by_key(Derivation::weight)
        })
    }

    fn generate_patterns(&self, term: &Term) -> Vec<Pattern> {
        let mut patterns: Vec<Pattern> = generate_sign_tests(term)
            .iter()
            .map(|variant| Pattern::new(variant, Some(0)))
            .collect();
        if patterns.is_empty() && term.as_op().is_some() {
            let compound = (0..term.operands().len())
                .filter(|&index| term.operands()[index].as_op().is_some());
            patterns
                .extend(compound.map(Some).chain([None]).map(|index| Pattern::new(term, index)));
        }
        let has_nonterminal = |operand: &Term| {
            let mut nonterminals = self.function.grammar.nonterminals();
            nonterminals.any(|(_, nonterminal)| nonterminal.sort == operand.sort())
        };
        patterns.retain(|pattern| {
            (1..=MAX_PATTERN_OPERANDS).contains(&pattern.operands.len())
                && pattern.operands.iter().all(has_nonterminal)
        });
        patterns
    }

    /// Enumerates until at least one of `patterns`, whose operands have the same sorts, has an
    /// equivalent term.
    fn find_identities<'p>(
        &mut self,
        nonterminal: NonterminalId,
        patterns: &'p [Pattern],
        budget: &mut WorkBudget,
    ) -> Vec<(&'p Pattern, Derivation)> {
        let bank = self
            .pattern_banks
            .entry(patterns[0].collect_sorts())
            .or_insert_with_key(|sorts| LookupBank::of_patterns(&self.function.grammar, sorts));
        budget.charge_work(10_000 * patterns.len());
        let targets: Vec<_> = patterns
            .iter()
            .filter_map(|pattern| Some((pattern, bank.evaluate_term(&pattern.template)?)))
            .collect();
        loop {
            let identities: Vec<_> = targets
                .iter()
                .filter_map(|(pattern, outputs)| {
                    Some((*pattern, bank.find_outputs(nonterminal, outputs)?))
                })
                .collect();
            if !identities.is_empty() || targets.is_empty() || !bank.grow(budget) {
                return identities;
            }
        }
    }

    /// Replaces the parameter leaves of `identity` by derivations of `operands`.
    fn instantiate_identity(
        &mut self,
        nonterminal: NonterminalId,
        identity: &Derivation,
        operands: &[Term],
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let (grammar, rule) = (&self.function.grammar, identity.rule());
        if let Some(index) = rule.0.checked_sub(grammar.rules().len()) {
            return self.derive_subterm(nonterminal, &operands[index], budget);
        }
        if identity.operands().is_empty() {
            return Some(identity.clone());
        }
        let children = grammar[rule].operands.iter().zip(identity.operands());
        let children = children.map(|(&nonterminal, child)| {
            self.instantiate_identity(nonterminal, child, operands, budget)
        });
        Some(grammar.apply_rule(rule, children.collect::<Option<Vec<_>>>()?))
    }
}
