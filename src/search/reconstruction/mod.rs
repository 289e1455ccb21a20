//! Reconstructs a term that was synthesized without a grammar as an equivalent term that the
//! grammar derives.
//!
//! The rules' expanded templates are matched top-down against the term's rewrites. Constants and
//! linear sums are also looked up by their outputs in a small bank. If that fails, a second pass
//! emulates the operators that the grammar lacks. The verifier proves the result, so soundness does
//! not depend on the equivalence.

mod emulation;
mod lookup;
#[cfg(test)]
mod tests;

use foldhash::HashMap;
use itertools::Itertools;

use self::lookup::LookupBank;
use crate::problem::{
    Derivation, Function, Grammar, Node, NonterminalId, Rule, RuleId, Term, ensure_stack,
};
use crate::rewrite::conditionals;
use crate::rewrite::constants::generate_constant_rewrites;
use crate::rewrite::equations::solve_equation;
use crate::rewrite::identities;
use crate::rewrite::linear::{LinearForm, RealForm};
use crate::rewrite::simplify::simplify_term;
use crate::rewrite::string_masks::{encode_masks, is_marker};
use crate::rewrite::terms::as_conditional;
use crate::runtime::{WorkBudget, tuning};
use crate::theory::{Sort, Value};

/// A term with sharing may be exponentially large once it is printed.
const MAX_SIZE: u32 = 200_000;
/// A comparison whose derivation has this many more nodes is also tried in its negated forms.
const MAX_COMPARISON_GROWTH: u32 = 8;

/// Synthesizes the subterms that no identity brings into the grammar.
pub trait SubtermSynthesizer: Send {
    /// Returns a derivation from `nonterminal` that is likely to be equivalent to `term`.
    fn synthesize_subterm(
        &mut self,
        nonterminal: NonterminalId,
        term: &Term,
        budget: &mut WorkBudget,
    ) -> Option<Derivation>;
}

/// One `Reconstructor` per function.
pub struct Reconstructors<'a>(Vec<Reconstructor<'a>>);

impl<'a> Reconstructors<'a> {
    /// Creates one reconstructor for each of `functions`.
    pub fn new(functions: &'a [Function]) -> Self {
        Reconstructors(functions.iter().map(Reconstructor::new).collect())
    }

    /// Sets whether the second pass runs, as it does by default. It makes a failure slow.
    pub fn with_emulation(mut self, is_allowed: bool) -> Self {
        self.0.iter_mut().for_each(|reconstructor| reconstructor.allows_emulation = is_allowed);
        self
    }

    /// The reconstructor of the function at index `function`.
    pub fn get_mut(&mut self, function: usize) -> &mut Reconstructor<'a> {
        &mut self.0[function]
    }

    /// Returns a term equivalent to `body` that the grammar of the function at index `function`
    /// derives.
    pub fn reconstruct_body(
        &mut self,
        function: usize,
        body: &Term,
        budget: &mut WorkBudget,
    ) -> Option<Term> {
        let reconstructor = &mut self.0[function];
        let Function { grammar, restricted, .. } = reconstructor.function;
        if !restricted || grammar.derive_term(body).is_ok() {
            return (body.size() <= MAX_SIZE).then(|| body.clone());
        }
        let derivation = budget.run_with_limit(tuning::RECONSTRUCTION_BUDGET.get(), |budget| {
            reconstructor.derive_term(grammar.start(), body, budget)
        })?;
        (derivation.size() <= MAX_SIZE).then(|| grammar.build_term(&derivation))
    }

    /// Reconstructs one body per function; `None` if any of them fails.
    pub fn reconstruct_bodies(
        &mut self,
        bodies: &[Term],
        budget: &mut WorkBudget,
    ) -> Option<Vec<Term>> {
        bodies
            .iter()
            .enumerate()
            .map(|(function, body)| self.reconstruct_body(function, body, budget))
            .collect()
    }

    /// Replaces each of the derivable `bodies` by its normal form if that is smaller and also
    /// derivable.
    pub fn simplify_bodies(&mut self, mut bodies: Vec<Term>, budget: &mut WorkBudget) -> Vec<Term> {
        for (function, body) in bodies.iter_mut().enumerate() {
            let normal = body
                .expand_macros()
                .map(|expanded| simplify_term(&expanded))
                .filter(|normal| normal.size() < body.size());
            let derivable = normal.and_then(|normal| {
                budget
                    .run_with_limit(tuning::RECONSTRUCTION_SIMPLIFICATION_BUDGET.get(), |budget| {
                        self.reconstruct_body(function, &normal, budget)
                    })
            });
            if let Some(smaller) = derivable.filter(|derivable| derivable.size() < body.size()) {
                *body = smaller;
            }
        }
        bodies
    }
}

/// Reconstructs terms in the grammar of one function, and caches the results.
pub struct Reconstructor<'a> {
    function: &'a Function,
    synthesizer: Option<Box<dyn SubtermSynthesizer + 'a>>,
    allows_emulation: bool,
    is_second_pass: bool,
    sum_bank: Option<LookupBank>,
    constant_bank: Option<LookupBank>,
    /// The banks for emulation, by the sorts of the pattern's operands.
    pattern_banks: HashMap<Vec<Sort>, LookupBank>,
    /// The results of each pass. `None` also marks a derivation in progress, which breaks cycles.
    caches: [HashMap<(NonterminalId, Term), Option<Derivation>>; 2],
}

impl<'a> Reconstructor<'a> {
    /// Creates the reconstructor for `function`. Its banks are built on demand.
    pub fn new(function: &'a Function) -> Self {
        Reconstructor {
            function,
            synthesizer: None,
            allows_emulation: true,
            is_second_pass: false,
            sum_bank: None,
            constant_bank: None,
            pattern_banks: HashMap::default(),
            caches: Default::default(),
        }
    }

    /// Calls `synthesizer` in the second pass for each subterm that rewriting fails on.
    pub fn with_synthesizer(self, synthesizer: Box<dyn SubtermSynthesizer + 'a>) -> Self {
        Reconstructor { synthesizer: Some(synthesizer), ..self }
    }

    /// Derives a term equivalent to `term` from `nonterminal`.
    pub fn derive_term(
        &mut self,
        nonterminal: NonterminalId,
        term: &Term,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let has_only_operators = term
            .collect_subterms()
            .iter()
            .all(|subterm| subterm.as_op().is_some() || !matches!(subterm.node(), Node::Apply(_)));
        let term = if has_only_operators { term.clone() } else { term.expand_macros()? };
        [false, true].into_iter().take(1 + usize::from(self.allows_emulation)).find_map(|pass| {
            self.is_second_pass = pass;
            self.derive_subterm(nonterminal, &term, budget)
        })
    }

    /// Whether some nonterminal derives a term equivalent to `term`.
    pub fn can_derive_subterm(&mut self, term: &Term, budget: &mut WorkBudget) -> bool {
        let Function { grammar, restricted, .. } = self.function;
        let nonterminals =
            grammar.nonterminals().filter(|(_, nonterminal)| nonterminal.sort == term.sort());
        let mut nonterminals = [grammar.start()].into_iter().chain(nonterminals.map(|(id, _)| id));
        !restricted
            || budget.run_with_limit(tuning::RECONSTRUCTION_BUDGET.get(), |budget| {
                nonterminals
                    .any(|nonterminal| self.derive_term(nonterminal, term, budget).is_some())
            })
    }

    /// Returns the constants of `sort` that small terms of the grammar have, each with its size.
    pub fn list_constants(&mut self, sort: Sort, budget: &mut WorkBudget) -> Vec<(Value, u32)> {
        self.get_constant_bank(budget).list_values(sort)
    }

    fn get_constant_bank(&mut self, budget: &mut WorkBudget) -> &mut LookupBank {
        self.constant_bank.get_or_insert_with(|| LookupBank::of_constants(self.function, budget))
    }

    fn derive_subterm(
        &mut self,
        nonterminal: NonterminalId,
        term: &Term,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let (key, pass) = ((nonterminal, term.clone()), usize::from(self.is_second_pass));
        if let Some(Some(derivation)) = self.caches[0].get(&key) {
            return Some(derivation.clone());
        }
        if let Some(cached) = self.caches[pass].get(&key) {
            return cached.clone();
        }
        self.caches[pass].insert(key.clone(), None);
        let derivation = ensure_stack(|| {
            self.find_in_bank(nonterminal, term, budget)
                .or_else(|| self.derive_by_rewriting(nonterminal, term, budget))
                .or_else(|| self.derive_by_emulation(nonterminal, term, budget))
        });
        if derivation.is_none() && budget.is_exhausted() {
            self.caches[pass].remove(&key);
        } else {
            self.caches[pass].insert(key, derivation.clone());
        }
        derivation
    }

    fn derive_by_rewriting(
        &mut self,
        nonterminal: NonterminalId,
        term: &Term,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let mut rewrites = identities::generate_similar_size_rewrites(term);
        if let Some(value) = term.as_literal().filter(|_| term.sort() != Sort::Bool) {
            let available = self.list_constants(term.sort(), budget);
            budget.charge_work(30 * available.len());
            let available = available.into_iter().map(|(value, _)| value).collect_vec();
            rewrites.extend(generate_constant_rewrites(value, &available));
        }
        let direct = self.derive_smallest(nonterminal, &rewrites, budget);
        let is_comparison = || LinearForm::from_comparison(term).is_some();
        let max_size = term.size().saturating_add(MAX_COMPARISON_GROWTH);
        if direct.as_ref().is_some_and(|direct| direct.size() <= max_size || !is_comparison()) {
            return direct;
        }
        let fallback = self.derive_smallest(
            nonterminal,
            &identities::generate_fallback_rewrites(term),
            budget,
        );
        direct.into_iter().chain(fallback).min_by_key(Derivation::weight).or_else(|| {
            // Without a conditional rule, splitting the branches first avoids duplicating them.
            let masks = self.generate_mask_rewrites(term, budget);
            self.derive_smallest(nonterminal, &masks, budget).or_else(|| {
                self.derive_subterm(nonterminal, &conditionals::split_condition(term)?, budget)
            })
        })
    }

    /// Rewrites a conditional without `ite`, in the second pass.
    fn generate_mask_rewrites(&mut self, term: &Term, budget: &mut WorkBudget) -> Vec<Term> {
        if !self.is_second_pass || as_conditional(term).is_none() {
            return Vec::new();
        }
        let mut rewrites = conditionals::split_branches(term);
        if term.sort() == Sort::String {
            let constants = self.list_constants(Sort::String, budget).into_iter();
            let marker = constants.map(|(value, _)| Term::literal(value)).find(is_marker);
            rewrites.extend(marker.iter().flat_map(|marker| encode_masks(term, marker)));
        }
        rewrites
    }

    fn derive_by_emulation(
        &mut self,
        nonterminal: NonterminalId,
        term: &Term,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        (self.is_second_pass && !budget.is_exhausted()).then_some(())?;
        let grammar = &self.function.grammar;
        let mut wrappers =
            grammar.rules_of(nonterminal).filter_map(|(id, _)| Wrapper::new(grammar, id));
        wrappers
            .find_map(|wrapper| {
                let wrapped =
                    self.derive_subterm(wrapper.get_nonterminal(grammar), term, budget)?;
                Some(wrapper.wrap_derivation(grammar, wrapped))
            })
            .or_else(|| self.emulate_operator(nonterminal, term, budget))
            .or_else(|| self.synthesizer.as_mut()?.synthesize_subterm(nonterminal, term, budget))
    }

    fn derive_smallest(
        &mut self,
        nonterminal: NonterminalId,
        variants: &[Term],
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let grammar = &self.function.grammar;
        budget
            .charge_work(variants.len() * (1000 + 20 * grammar[nonterminal].rules.len()))
            .then_some(())?;
        let attempts = variants
            .iter()
            .flat_map(|term| grammar.rules_of(nonterminal).map(move |rule| (term, rule)));
        attempts
            .filter_map(|(term, rule)| self.match_rule(rule, term, budget))
            .min_by_key(Derivation::weight)
    }

    fn match_rule(
        &mut self,
        (id, rule): (RuleId, &Rule),
        term: &Term,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let grammar = &self.function.grammar;
        if rule.template().is_none() {
            return Some(grammar.derive_constant(id, term.as_literal()?.clone()));
        }
        let bindings = term.match_template(rule.expanded_template.as_ref()?)?;
        let derive_operand = |(index, &nonterminal): (usize, &NonterminalId)| {
            match bindings.get(index).and_then(Option::as_ref) {
                Some(subterm) => self.derive_subterm(nonterminal, subterm, budget),
                // The macro ignores this operand.
                None => grammar.find_smallest_derivations().swap_remove(nonterminal.0),
            }
        };
        let operands = rule.operands.iter().enumerate().map(derive_operand);
        Some(grammar.apply_rule(id, operands.collect::<Option<Vec<_>>>()?))
    }

    /// Only constants and linear sums are looked up, because a few values all but determine them.
    fn find_in_bank(
        &mut self,
        nonterminal: NonterminalId,
        term: &Term,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        if term.size() == 1
            && let Ok(leaf) = self.function.grammar.derive_from(nonterminal, term)
        {
            return Some(leaf);
        }
        let is_constant = term.as_literal().is_some() && term.sort() != Sort::Bool;
        let constant = is_constant
            .then(|| self.get_constant_bank(budget).find_term(nonterminal, term))
            .flatten();
        let is_sum = || match term.sort() {
            Sort::Int => {
                LinearForm::from_term(term).terms.iter().all(|(subterm, _)| subterm.size() == 1)
            }
            Sort::Real => {
                RealForm::from_term(term).terms.iter().all(|(subterm, _)| subterm.size() == 1)
            }
            _ => false,
        };
        if constant.is_some() || !(is_constant || is_sum()) {
            return constant;
        }
        self.sum_bank
            .get_or_insert_with(|| LookupBank::of_sums(self.function, budget))
            .find_term(nonterminal, term)
    }
}

/// A rule that returns one operand whenever an equation holds, with other operands that satisfy it.
pub struct Wrapper {
    rule: RuleId,
    /// The derivation of each operand; `None` for the returned one.
    operands: Vec<Option<Derivation>>,
}

impl Wrapper {
    /// Returns the wrapper that `rule` of `grammar` is, if it is one.
    pub fn new(grammar: &Grammar, rule: RuleId) -> Option<Wrapper> {
        let [test, then, _] = as_conditional(grammar[rule].expanded_template.as_ref()?)?;
        let returned_index = then.as_hole()?;
        let holes = test.collect_subterms().into_iter().filter(|term| term.as_hole().is_some());
        let tested = holes.exactly_one().ok().filter(|hole| hole != then)?;
        let solution = solve_equation(test, &tested)?;
        let smallest = grammar.find_smallest_derivations();
        let derive_operand = |(index, &nonterminal): (usize, &NonterminalId)| match index {
            _ if index == returned_index => Some(None),
            _ if tested.as_hole() == Some(index) => {
                grammar.derive_from(nonterminal, &solution).ok().map(Some)
            }
            _ => smallest[nonterminal.0].clone().map(Some),
        };
        let operands = grammar[rule].operands.iter().enumerate().map(derive_operand);
        Some(Wrapper { rule, operands: operands.collect::<Option<_>>()? })
    }

    /// Returns the nonterminal of the returned operand.
    pub fn get_nonterminal(&self, grammar: &Grammar) -> NonterminalId {
        grammar[self.rule].operands
            [self.operands.iter().take_while(|operand| operand.is_some()).count()]
    }

    /// Returns the wrapper as a term whose hole 0 is the returned operand.
    pub fn to_template(&self, grammar: &Grammar) -> Option<Term> {
        let hole = Term::leaf(Node::Hole(0), grammar[self.get_nonterminal(grammar)].sort);
        let operands = self.operands.iter().map(|operand| {
            operand.as_ref().map_or_else(|| hole.clone(), |operand| grammar.build_term(operand))
        });
        Some(grammar[self.rule].template()?.substitute_holes(&operands.collect_vec()))
    }

    fn wrap_derivation(self, grammar: &Grammar, wrapped: Derivation) -> Derivation {
        let operands = self.operands.into_iter();
        grammar.apply_rule(
            self.rule,
            operands.map(|operand| operand.unwrap_or_else(|| wrapped.clone())),
        )
    }
}
