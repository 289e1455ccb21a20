//! Grammars in the normal form that search works on.
//!
//! A normal grammar derives the same terms as the one written, but has no unit rules, no repeated
//! rules and no rules that derive nothing. Nonterminals with the same rules are merged, and one
//! rule may belong to several.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Index;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Node, Symbol, Term};
use crate::theory::{Op, Sort};

/// A cycle of unit rules with named weights has infinitely many paths; this many are kept.
const MAX_UNIT_PATHS: usize = 16;

/// Identifies a nonterminal of a grammar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NonterminalId(pub usize);

/// Identifies a rule of a grammar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RuleId(pub usize);

/// A nonterminal. One that the start symbol does not reach, or that was merged into another, has no
/// rules.
#[derive(Clone, Debug)]
pub struct Nonterminal {
    /// The name.
    pub name: Symbol,
    /// The sort of its terms.
    pub sort: Sort,
    /// Its rules, in the order written.
    pub rules: Vec<RuleId>,
}

/// The right-hand side of a rule.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RuleBody {
    /// This term, in which [`Node::Hole`] `i` occurs once and stands for operand `i`.
    Template(Term),
    /// Any literal of the sort.
    AnyConstant(Sort),
}

/// A production.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    /// The right-hand side.
    pub body: RuleBody,
    /// The nonterminal of each hole.
    pub operands: Vec<NonterminalId>,
    /// The nodes that it adds to a term.
    pub size: u32,
    /// Its contribution to the weight of a solution: its `:weight`, or else its size.
    pub weight: u32,
    /// The non-zero addends of the weights that weight symbols read, by keyword.
    pub named_weights: Vec<(Symbol, i64)>,
    /// The template with macros and `let`s expanded, which is what deduction inverts.
    pub expanded_template: Option<Term>,
}

impl Rule {
    /// Creates the rule with right-hand side `body`, whose holes have the nonterminals `operands`.
    pub fn new(body: RuleBody, operands: Vec<NonterminalId>) -> Rule {
        let (size, expanded_template) = match &body {
            RuleBody::Template(template) => {
                (template.size() - operands.len() as u32, template.expand_macros())
            }
            RuleBody::AnyConstant(_) => (1, None),
        };
        Rule { body, operands, size, weight: size, named_weights: Vec::new(), expanded_template }
    }

    /// The template, unless the rule is for any constant.
    pub fn template(&self) -> Option<&Term> {
        if let RuleBody::Template(template) = &self.body { Some(template) } else { None }
    }

    /// Returns the operator if the expanded template is exactly that operator applied to the holes
    /// in order.
    pub fn as_single_op(&self) -> Option<Op> {
        let expanded_template = self.expanded_template.as_ref()?;
        let holes = expanded_template.operands().iter().map(Term::as_hole);
        expanded_template.as_op().filter(|_| holes.eq((0..self.operands.len()).map(Some)))
    }

    /// Whether swapping the two operands gives a term of the grammar with the same value.
    pub fn is_symmetric(&self) -> bool {
        matches!(self.operands[..], [a, b] if a == b)
            && self.as_single_op().is_some_and(Op::is_commutative)
    }

    fn is_unit(&self) -> bool {
        self.template().is_some_and(|template| template.as_hole().is_some())
    }
}

/// A grammar in normal form. Index it by [`NonterminalId`] or `RuleId`.
#[derive(Clone, Debug)]
pub struct Grammar {
    nonterminals: Vec<Nonterminal>,
    rules: Vec<Rule>,
    start: NonterminalId,
    source: Arc<SourceGrammar>,
}

/// A grammar as it was written, less the rules that derive nothing.
#[derive(Debug)]
struct SourceGrammar {
    start: NonterminalId,
    rules: Vec<Vec<Rule>>,
    /// The nonterminal of the normal form that stands for each written one.
    merged: Vec<NonterminalId>,
}

impl Grammar {
    /// The start symbol.
    pub fn start(&self) -> NonterminalId {
        self.start
    }

    /// The start symbol as it was written, which normalization may have merged into another.
    pub fn source_start(&self) -> NonterminalId {
        self.source.start
    }

    /// Finds how the grammar as written applies `rule` at `nonterminal`. Returns the shortest chain
    /// of nonterminals that unit rules lead through, innermost first, and the written operands.
    pub fn trace_source_rule(
        &self,
        nonterminal: NonterminalId,
        rule: RuleId,
    ) -> Option<(Vec<NonterminalId>, &[NonterminalId])> {
        let SourceGrammar { rules, merged, .. } = &*self.source;
        let is_match = |written: &&Rule| {
            written.body == self[rule].body
                && written
                    .operands
                    .iter()
                    .map(|operand| &merged[operand.0])
                    .eq(&self[rule].operands)
        };
        let mut parents = HashMap::from_iter([(nonterminal, None)]);
        let mut pending = std::collections::VecDeque::from([nonterminal]);
        while let Some(current) = pending.pop_front() {
            if let Some(written) = rules[current.0].iter().find(is_match) {
                let chain = std::iter::successors(Some(current), |id| parents[id]);
                return Some((chain.collect(), &written.operands));
            }
            for unit in rules[current.0].iter().filter(|rule| rule.is_unit()) {
                parents.entry(unit.operands[0]).or_insert_with(|| {
                    pending.push_back(unit.operands[0]);
                    Some(current)
                });
            }
        }
        None
    }

    /// Every nonterminal, in the order of their ids.
    pub fn nonterminals(&self) -> impl ExactSizeIterator<Item = (NonterminalId, &Nonterminal)> {
        self.nonterminals
            .iter()
            .enumerate()
            .map(|(index, nonterminal)| (NonterminalId(index), nonterminal))
    }

    /// Every rule, in the order of their ids.
    pub fn rules(&self) -> impl ExactSizeIterator<Item = (RuleId, &Rule)> {
        self.rules.iter().enumerate().map(|(index, rule)| (RuleId(index), rule))
    }

    /// The rules of `nonterminal`.
    pub fn rules_of(&self, nonterminal: NonterminalId) -> impl Iterator<Item = (RuleId, &Rule)> {
        self[nonterminal].rules.iter().map(|&id| (id, &self[id]))
    }

    /// Finds the first rule of `nonterminal` that is a single application of `op`.
    pub fn find_operator_rule(&self, nonterminal: NonterminalId, op: Op) -> Option<RuleId> {
        self.rules_of(nonterminal)
            .find(|(_, rule)| rule.as_single_op() == Some(op))
            .map(|(id, _)| id)
    }

    /// The rule that applies `op` to two terms of its own nonterminal.
    pub fn find_closed_rule(&self, nonterminal: NonterminalId, op: Op) -> Option<RuleId> {
        self.find_operator_rule(nonterminal, op)
            .filter(|&rule| self[rule].operands == [nonterminal; 2])
    }

    /// The rule of `nonterminal` that gives any constant, if it has one.
    pub fn find_constant_rule(&self, nonterminal: NonterminalId) -> Option<RuleId> {
        self.rules_of(nonterminal).find(|(_, rule)| rule.template().is_none()).map(|(id, _)| id)
    }

    /// Whether any rule's weight differs from its size.
    pub fn has_weights(&self) -> bool {
        self.rules.iter().any(|rule| rule.weight != rule.size)
    }

    /// Adds `rule`, which is not a unit rule, to each of `nonterminals`. Existing ids remain valid.
    pub fn add_rule(
        &mut self,
        nonterminals: impl IntoIterator<Item = NonterminalId>,
        rule: Rule,
    ) -> RuleId {
        let id = RuleId(self.rules.len());
        self.rules.push(rule);
        nonterminals
            .into_iter()
            .for_each(|nonterminal| self.nonterminals[nonterminal.0].rules.push(id));
        id
    }

    /// The same grammar with the weights that `compute_weight` gives its rules.
    pub fn with_weights(&self, compute_weight: impl Fn(&Rule) -> u32) -> Grammar {
        let mut grammar = self.clone();
        grammar.rules.iter_mut().for_each(|rule| rule.weight = compute_weight(rule));
        grammar
    }

    /// The same grammar with another start symbol.
    pub fn with_start(&self, start: NonterminalId) -> Grammar {
        Grammar { start, ..self.clone() }
    }
}

impl Index<NonterminalId> for Grammar {
    type Output = Nonterminal;

    fn index(&self, id: NonterminalId) -> &Nonterminal {
        &self.nonterminals[id.0]
    }
}

impl Index<RuleId> for Grammar {
    type Output = Rule;

    fn index(&self, id: RuleId) -> &Rule {
        &self.rules[id.0]
    }
}

/// Collects nonterminals and rules as written.
#[derive(Clone, Debug, Default)]
pub struct GrammarBuilder {
    nonterminals: Vec<Nonterminal>,
    source_rules: Vec<Vec<Rule>>,
}

impl GrammarBuilder {
    /// Declares a nonterminal.
    pub fn nonterminal(&mut self, name: &str, sort: Sort) -> NonterminalId {
        self.nonterminals.push(Nonterminal { name: name.into(), sort, rules: Vec::new() });
        self.source_rules.push(Vec::new());
        NonterminalId(self.nonterminals.len() - 1)
    }

    /// The sort of a declared nonterminal.
    pub fn get_sort(&self, nonterminal: NonterminalId) -> Sort {
        self.nonterminals[nonterminal.0].sort
    }

    /// Adds any rule.
    pub fn add_rule(&mut self, nonterminal: NonterminalId, rule: Rule) {
        self.source_rules[nonterminal.0].push(rule);
    }

    /// Adds a rule with no holes, such as a parameter or a literal.
    pub fn leaf(&mut self, nonterminal: NonterminalId, term: Term) {
        self.add_rule(nonterminal, Rule::new(RuleBody::Template(term), Vec::new()));
    }

    /// Adds the unit rule from `nonterminal` to `included`.
    pub fn add_unit_rule(&mut self, nonterminal: NonterminalId, included: NonterminalId) {
        let hole = Term::leaf(Node::Hole(0), self.get_sort(included));
        self.add_rule(nonterminal, Rule::new(RuleBody::Template(hole), vec![included]));
    }

    /// Adds the rule that applies `op` to `operands` if its result has the sort of `nonterminal`.
    /// Returns whether the rule was added.
    pub fn operator(
        &mut self,
        nonterminal: NonterminalId,
        op: Op,
        operands: &[NonterminalId],
    ) -> bool {
        let holes = operands
            .iter()
            .enumerate()
            .map(|(index, &operand)| Term::leaf(Node::Hole(index), self.get_sort(operand)));
        let template = Term::try_op(op, holes)
            .filter(|template| template.sort() == self.get_sort(nonterminal));
        template
            .map(|template| {
                self.add_rule(
                    nonterminal,
                    Rule::new(RuleBody::Template(template), operands.to_vec()),
                )
            })
            .is_some()
    }

    /// The normal form of the grammar that starts at `start`.
    pub fn build(mut self, start: NonterminalId) -> Grammar {
        self.drop_unproductive_rules();
        let closed = self.compute_reachable_closures(start);
        let mut representatives: HashMap<(Sort, &[Rule]), usize> = HashMap::default();
        let mut merged = vec![start; closed.len()];
        // Iterates in reverse, so that a `Start` that only aliases another nonterminal takes that
        // nonterminal's name.
        for (index, rules) in closed.iter().enumerate().rev() {
            merged[index] = NonterminalId(
                *representatives.entry((self.nonterminals[index].sort, rules)).or_insert(index),
            );
        }

        let source =
            Arc::new(SourceGrammar { start, rules: self.source_rules, merged: merged.clone() });
        let mut grammar = Grammar {
            nonterminals: self.nonterminals,
            rules: Vec::new(),
            start: merged[start.0],
            source,
        };
        let mut ids: HashMap<Rule, (RuleId, NonterminalId)> = HashMap::default();
        let mut pending = std::collections::VecDeque::from([grammar.start]);
        while let Some(nonterminal) = pending.pop_front() {
            if !grammar[nonterminal].rules.is_empty() {
                continue;
            }
            for rule in &closed[nonterminal.0] {
                let rule = Rule {
                    operands: rule.operands.iter().map(|operand| merged[operand.0]).collect(),
                    ..rule.clone()
                };
                pending.extend(&rule.operands);
                match ids.get_mut(&rule) {
                    Some((_, last_nonterminal)) if *last_nonterminal == nonterminal => {}
                    Some((id, last_nonterminal)) => {
                        *last_nonterminal = nonterminal;
                        grammar.nonterminals[nonterminal.0].rules.push(*id);
                    }
                    None => drop(ids.insert(
                        rule.clone(),
                        (grammar.add_rule([nonterminal], rule), nonterminal),
                    )),
                }
            }
        }
        grammar
    }

    fn drop_unproductive_rules(&mut self) {
        // Each rule waits for its operands, and the last one makes its nonterminal productive.
        let mut waiting_rules: Vec<Vec<usize>> = vec![Vec::new(); self.source_rules.len()];
        let (mut missing_counts, mut pending) = (Vec::new(), Vec::new());
        for (index, rules) in self.source_rules.iter().enumerate() {
            for rule in rules {
                rule.operands
                    .iter()
                    .for_each(|operand| waiting_rules[operand.0].push(missing_counts.len()));
                missing_counts.push((index, rule.operands.len()));
                pending.extend(rule.operands.is_empty().then_some(index));
            }
        }
        let mut is_productive = vec![false; self.source_rules.len()];
        while let Some(index) = pending.pop() {
            is_productive[index] = true;
            for rule in std::mem::take(&mut waiting_rules[index]) {
                let (nonterminal, missing_count) = &mut missing_counts[rule];
                *missing_count -= 1;
                pending.extend((*missing_count == 0).then_some(*nonterminal));
            }
        }
        for rules in &mut self.source_rules {
            rules.retain(|rule| rule.operands.iter().all(|operand| is_productive[operand.0]));
        }
    }

    /// Computes the unit closure of each nonterminal that is the start symbol or an operand in a
    /// reachable rule, and leaves the others empty, so that a chain of unit rules takes linear time.
    fn compute_reachable_closures(&self, start: NonterminalId) -> Vec<Vec<Rule>> {
        let mut closures = vec![Vec::new(); self.source_rules.len()];
        let mut pending = vec![start];
        // A start symbol that only aliases another nonterminal is merged into it.
        if let [alias] = &self.source_rules[start.0][..] {
            pending.extend(&alias.operands);
        }
        while let Some(NonterminalId(index)) = pending.pop() {
            if closures[index].is_empty() {
                closures[index] = self.compute_unit_closure(index);
                pending.extend(closures[index].iter().flat_map(|rule| &rule.operands));
            }
        }
        closures
    }

    /// Returns the rules that `nonterminal` reaches through unit rules, each with the minimum
    /// weight of the path added to its own. Paths that differ in named weights give separate rules.
    fn compute_unit_closure(&self, nonterminal: usize) -> Vec<Rule> {
        let mut closure = Vec::new();
        let mut visited_paths: HashMap<usize, Vec<Vec<(Symbol, i64)>>> = HashMap::default();
        let mut pending = BinaryHeap::from([Reverse((0_u32, nonterminal, Vec::new()))]);
        while let Some(Reverse((path_weight, index, path_named_weights))) = pending.pop() {
            let paths = visited_paths.entry(index).or_default();
            if paths.contains(&path_named_weights) || paths.len() == MAX_UNIT_PATHS {
                continue;
            }
            for rule in &self.source_rules[index] {
                let weight = rule.weight.saturating_add(path_weight);
                let named_weights = [&path_named_weights[..], &rule.named_weights].concat();
                match rule.is_unit() {
                    true => pending.push(Reverse((weight, rule.operands[0].0, named_weights))),
                    false => closure.push(Rule { weight, named_weights, ..rule.clone() }),
                }
            }
            paths.push(path_named_weights);
        }
        closure
    }
}
