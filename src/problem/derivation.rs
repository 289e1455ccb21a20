//! Derivations: trees of rules, which are terms of the grammar by construction.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::{Grammar, NonterminalId, Rule, RuleBody, RuleId, Term, ensure_stack};
use crate::theory::{Op, RealOp, Value};

/// A rule and a derivation for each of its operands. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Derivation(Arc<DerivationNode>);

#[derive(Debug)]
struct DerivationNode {
    rule: RuleId,
    constant: Option<Value>,
    operands: SmallVec<Derivation, 3>,
    size: u32,
    weight: u32,
}

impl Derivation {
    /// The rule at the root.
    pub fn rule(&self) -> RuleId {
        self.0.rule
    }

    /// The derivations of the rule's operands.
    pub fn operands(&self) -> &[Derivation] {
        &self.0.operands
    }

    /// The literal chosen, if the rule is for any constant.
    pub fn constant(&self) -> Option<&Value> {
        self.0.constant.as_ref()
    }

    /// The nodes in the derived term.
    pub fn size(&self) -> u32 {
        self.0.size
    }

    /// The sum of the rules' weights, which is the size unless the grammar gives weights.
    pub fn weight(&self) -> u32 {
        self.0.weight
    }

    /// The allocation's address, a unique key while the derivation is alive.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0) as usize
    }
}

impl Drop for DerivationNode {
    fn drop(&mut self) {
        if self.size > 256 {
            ensure_stack(|| self.operands.clear());
        }
    }
}

/// The innermost subterm that the expected nonterminal cannot derive.
#[derive(Clone, Debug)]
pub struct DerivationError {
    /// The subterm.
    pub term: Term,
    /// The nonterminal that would have to derive it.
    pub nonterminal: NonterminalId,
}

impl Grammar {
    /// The derivation that applies the template rule `rule` to `operands`.
    pub fn apply_rule(
        &self,
        rule: RuleId,
        operands: impl IntoIterator<Item = Derivation>,
    ) -> Derivation {
        self.build_derivation(rule, None, operands.into_iter().collect())
    }

    /// The derivation of `value` by `rule`, which is for any constant.
    pub fn derive_constant(&self, rule: RuleId, value: Value) -> Derivation {
        self.build_derivation(rule, Some(value), SmallVec::new())
    }

    fn build_derivation(
        &self,
        rule: RuleId,
        constant: Option<Value>,
        operands: SmallVec<Derivation, 3>,
    ) -> Derivation {
        debug_assert_eq!(operands.len(), self[rule].operands.len());
        let size = operands.iter().map(Derivation::size).fold(self[rule].size, u32::saturating_add);
        let weight =
            operands.iter().map(Derivation::weight).fold(self[rule].weight, u32::saturating_add);
        Derivation(Arc::new(DerivationNode { rule, constant, operands, size, weight }))
    }

    /// The term that `derivation` derives.
    pub fn build_term(&self, derivation: &Derivation) -> Term {
        fn build_subterm(
            grammar: &Grammar,
            derivation: &Derivation,
            cache: &mut HashMap<usize, Term>,
        ) -> Term {
            if let Some(cached) = cache.get(&derivation.address()) {
                return cached.clone();
            }
            let operands: SmallVec<Term, 3> = derivation
                .operands()
                .iter()
                .map(|operand| ensure_stack(|| build_subterm(grammar, operand, cache)))
                .collect();
            let term = match (derivation.constant(), grammar[derivation.rule()].template()) {
                (Some(value), _) => Term::literal(value.clone()),
                (None, template) => template
                    .expect("a rule for any constant is given one")
                    .substitute_holes(&operands),
            };
            if derivation.size() > 16 {
                cache.insert(derivation.address(), term.clone());
            }
            term
        }
        build_subterm(self, derivation, &mut HashMap::default())
    }

    /// Returns the minimum-weight derivation of `term` from the start symbol. Derivation is purely
    /// syntactic.
    pub fn derive_term(&self, term: &Term) -> Result<Derivation, DerivationError> {
        self.derive_from(self.start(), term)
    }

    /// Returns the minimum-weight derivation of `term` from `nonterminal`.
    pub fn derive_from(
        &self,
        nonterminal: NonterminalId,
        term: &Term,
    ) -> Result<Derivation, DerivationError> {
        Parser { grammar: self, cache: HashMap::default() }.derive_term(nonterminal, term)
    }
}

impl Term {
    /// If this term is an instance of `template`, returns the subterm bound to each hole, by hole
    /// index. A repeated hole matches equal subterms, and an index that `template` skips is `None`.
    pub fn match_template(&self, template: &Term) -> Option<SmallVec<Option<Term>, 3>> {
        fn bind_holes(
            template: &Term,
            term: &Term,
            bindings: &mut SmallVec<Option<Term>, 3>,
        ) -> bool {
            if let Some(index) = template.as_hole() {
                bindings.resize(bindings.len().max(index + 1), None);
                return template.sort() == term.sort()
                    && bindings[index].get_or_insert_with(|| term.clone()) == term;
            }
            // A literal such as `(- 3)` or `(cons 1 nil)` is also derived as the application that
            // it is written as.
            if let (Some(op), Some(value)) = (template.as_op(), term.as_literal()) {
                let application = match value.as_real().filter(|real| real.is_integer()) {
                    Some(real) if op == Op::Real(RealOp::Coerce) => {
                        Some((op, vec![Value::Int(real.numerator())]))
                    }
                    _ => value.decompose(),
                };
                return application.is_some_and(|(root, parts)| {
                    let application = Term::new(
                        template.node().clone(),
                        parts.into_iter().map(Term::literal),
                        term.sort(),
                    );
                    root == op && bind_holes(template, &application, bindings)
                });
            }
            if let (Some(value), Some(_)) = (template.as_literal(), term.as_op()) {
                return term.as_constant().as_ref() == Some(value);
            }
            template.node() == term.node()
                && template.operands().len() == term.operands().len()
                && template.operands().iter().zip(term.operands()).all(
                    |(template_operand, operand)| {
                        ensure_stack(|| bind_holes(template_operand, operand, bindings))
                    },
                )
        }
        let mut bindings = SmallVec::new();
        bind_holes(template, self, &mut bindings).then_some(bindings)
    }
}

struct Parser<'a> {
    grammar: &'a Grammar,
    cache: HashMap<(NonterminalId, Term), Result<Derivation, DerivationError>>,
}

impl Parser<'_> {
    fn derive_term(
        &mut self,
        nonterminal: NonterminalId,
        term: &Term,
    ) -> Result<Derivation, DerivationError> {
        let key = (nonterminal, term.clone());
        if let Some(cached) = self.cache.get(&key) {
            return cached.clone();
        }
        let grammar = self.grammar;
        let mut best: Result<Derivation, DerivationError> =
            Err(DerivationError { term: term.clone(), nonterminal });
        for (id, rule) in grammar.rules_of(nonterminal) {
            let candidate = match &rule.body {
                RuleBody::AnyConstant(sort) => match term.as_constant() {
                    Some(value) if *sort == term.sort() => Ok(grammar.derive_constant(id, value)),
                    _ => continue,
                },
                RuleBody::Template(template) => {
                    let Some(bindings) = term.match_template(template) else { continue };
                    let operands = rule.operands.iter().zip(bindings.iter().flatten());
                    let operands = operands.map(|(&operand, subterm)| {
                        ensure_stack(|| self.derive_term(operand, subterm))
                    });
                    operands
                        .collect::<Result<Vec<_>, _>>()
                        .map(|operands| grammar.apply_rule(id, operands))
                }
            };
            let is_better = match (&candidate, &best) {
                (Ok(new), Ok(old)) => new.weight() < old.weight(),
                (Err(new), Err(old)) => new.term.size() < old.term.size(),
                (new, _) => new.is_ok(),
            };
            if is_better {
                best = candidate;
            }
        }
        self.cache.insert(key, best.clone());
        best
    }
}

impl Grammar {
    /// The smallest derivation of each nonterminal that has one with no unbound local.
    pub fn find_smallest_derivations(&self) -> Vec<Option<Derivation>> {
        let mut smallest: Vec<Option<Derivation>> = vec![None; self.nonterminals().len()];
        let mut users: Vec<Vec<NonterminalId>> = vec![Vec::new(); smallest.len()];
        for (nonterminal, _) in self.nonterminals() {
            let operands = self.rules_of(nonterminal).flat_map(|(_, rule)| &rule.operands);
            operands.for_each(|operand| users[operand.0].push(nonterminal));
        }
        let mut pending: VecDeque<NonterminalId> = self.nonterminals().map(|(id, _)| id).collect();
        let mut is_pending = vec![true; smallest.len()];
        while let Some(nonterminal) = pending.pop_front() {
            is_pending[nonterminal.0] = false;
            let is_closed = |rule: &Rule| {
                !rule.template().is_some_and(|template| {
                    template.has_free_local() || template.contains_function()
                })
            };
            for (id, rule) in self.rules_of(nonterminal).filter(|(_, rule)| is_closed(rule)) {
                let operands = rule.operands.iter().map(|operand| smallest[operand.0].clone());
                let candidate = match rule.body {
                    RuleBody::AnyConstant(sort) => Value::default_of(sort)
                        .filter(Value::is_printable)
                        .map(|value| self.derive_constant(id, value)),
                    RuleBody::Template(_) => operands
                        .collect::<Option<Vec<_>>>()
                        .map(|operands| self.apply_rule(id, operands)),
                };
                let is_smaller = |new: &Derivation| {
                    smallest[nonterminal.0].as_ref().is_none_or(|old| new.size() < old.size())
                };
                if let Some(new) = candidate.filter(is_smaller) {
                    smallest[nonterminal.0] = Some(new);
                    let users = users[nonterminal.0].iter();
                    pending.extend(
                        users.filter(|user| !std::mem::replace(&mut is_pending[user.0], true)),
                    );
                }
            }
        }
        smallest
    }

    /// A smallest term of the start symbol.
    pub fn find_smallest_term(&self) -> Option<Term> {
        Some(self.build_term(self.find_smallest_derivations()[self.start().0].as_ref()?))
    }
}
