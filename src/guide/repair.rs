//! Matches untyped terms against a grammar top-down. A subterm that no rule matches becomes a hole
//! of the expected nonterminal.

use std::cmp::Reverse;
use std::rc::Rc;

use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;

use super::{Sketch, SketchArena, SketchId, UntypedNode, UntypedTerm};
use crate::problem::{
    Function, Head, Node, NonterminalId, Rule, RuleBody, RuleId, Term, ensure_stack,
};
use crate::theory::{NaryAttribute, Op, Value};

/// The maximum total node count of the proposals used. The most frequent proposals are taken first.
const MAX_TOTAL_NODES: u32 = 50_000;

/// A proposal converted to a sketch of the grammar.
#[derive(Clone, Debug)]
pub struct RepairedProposal {
    /// The repaired sketch.
    pub sketch: SketchId,
    /// How many times it was proposed.
    pub count: u32,
    /// Its holes, from left to right.
    pub holes: Vec<RepairHole>,
}

/// A hole introduced by repair.
#[derive(Clone, Debug)]
pub struct RepairHole {
    /// The nonterminal expected.
    pub nonterminal: NonterminalId,
    /// Why no rule matches.
    pub mismatch: MismatchKind,
}

/// Why part of a proposal became a hole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MismatchKind {
    /// The proposal gives too few operands.
    MissingOperand,
    /// The term matches only rules of other nonterminals.
    WrongNonterminal(UntypedTerm),
    /// The term matches no rule of the grammar.
    NoMatchingRule(UntypedTerm),
}

impl RepairHole {
    /// Returns the proposed term if it is a literal.
    pub fn as_literal(&self) -> Option<&Value> {
        let (MismatchKind::WrongNonterminal(term) | MismatchKind::NoMatchingRule(term)) =
            &self.mismatch
        else {
            return None;
        };
        if let UntypedNode::Literal(value) = term.node() { Some(value) } else { None }
    }
}

/// Repairs the distinct `proposals` and returns them in descending order of frequency.
pub(super) fn repair_proposals(
    function: &Function,
    proposals: &[UntypedTerm],
    sketches: &mut SketchArena,
) -> Vec<RepairedProposal> {
    let proposals = proposals.iter().map(UntypedTerm::truncate_subterms).collect_vec();
    let counts = proposals.iter().counts();
    let mut repairer = Repairer { function, sketches, cache: HashMap::default() };
    let mut node_count = 0;
    let is_within_limit = |term: &&UntypedTerm| {
        node_count += term.size();
        node_count <= MAX_TOTAL_NODES
    };
    let distinct = proposals
        .iter()
        .unique()
        .sorted_by_key(|term| Reverse(counts[term]))
        .take_while(is_within_limit);
    let repair = |term: &UntypedTerm| {
        // Each cache entry lists all holes in its subtree, so the cache is cleared to bound memory
        // on large proposals.
        if repairer.cache.len() > UntypedTerm::MAX_SIZE as usize {
            repairer.cache.clear();
        }
        let result = repairer.repair_term(function.grammar.start(), term);
        RepairedProposal {
            sketch: result.sketch,
            count: counts[term] as u32,
            holes: result.holes.clone(),
        }
    };
    distinct.map(repair).collect()
}

struct RepairResult {
    sketch: SketchId,
    /// The number of dropped nodes plus the number of inserted operands.
    repair_cost: u32,
    holes: Vec<RepairHole>,
}

/// The subterms of an untyped term that a template's holes are bound to.
struct TemplateMatch {
    operands: SmallVec<Option<UntypedTerm>, 3>,
    repair_cost: u32,
}

struct Repairer<'a> {
    function: &'a Function,
    sketches: &'a mut SketchArena,
    cache: HashMap<(NonterminalId, UntypedTerm), Rc<RepairResult>>,
}

impl Repairer<'_> {
    /// Returns the minimum-cost repair of `term` as a term of `nonterminal`.
    fn repair_term(&mut self, nonterminal: NonterminalId, term: &UntypedTerm) -> Rc<RepairResult> {
        let key = (nonterminal, term.clone());
        if let Some(cached) = self.cache.get(&key) {
            return cached.clone();
        }
        let grammar = &*self.function.grammar;
        let results = grammar
            .rules_of(nonterminal)
            .filter_map(|(id, rule)| self.repair_with_rule(id, rule, term));
        let best = results.min_by_key(|result| result.repair_cost).unwrap_or_else(|| {
            let matches_other_nonterminal =
                grammar.rules().any(|(_, rule)| self.match_rule(rule, term).is_some());
            let mismatch = if matches_other_nonterminal {
                MismatchKind::WrongNonterminal(term.clone())
            } else {
                MismatchKind::NoMatchingRule(term.clone())
            };
            self.make_hole(nonterminal, mismatch, term.size())
        });
        self.cache.entry(key).or_insert(Rc::new(best)).clone()
    }

    fn make_hole(
        &mut self,
        nonterminal: NonterminalId,
        mismatch: MismatchKind,
        repair_cost: u32,
    ) -> RepairResult {
        let sketch = self.sketches.intern(&self.function.grammar, Sketch::Hole(nonterminal));
        RepairResult { sketch, repair_cost, holes: vec![RepairHole { nonterminal, mismatch }] }
    }

    fn repair_with_rule(
        &mut self,
        id: RuleId,
        rule: &Rule,
        term: &UntypedTerm,
    ) -> Option<RepairResult> {
        let TemplateMatch { operands, repair_cost: mut damage } = self.match_rule(rule, term)?;
        let (mut operand_sketches, mut holes) = (SmallVec::new(), Vec::new());
        for (&nonterminal, operand) in rule.operands.iter().zip(operands) {
            let result = match operand {
                Some(operand) => ensure_stack(|| self.repair_term(nonterminal, &operand)),
                None => Rc::new(self.make_hole(nonterminal, MismatchKind::MissingOperand, 1)),
            };
            operand_sketches.push(result.sketch);
            damage += result.repair_cost;
            holes.extend_from_slice(&result.holes);
        }
        let sketch = match (&rule.body, term.node()) {
            (RuleBody::AnyConstant(_), UntypedNode::Literal(value)) => {
                Sketch::Constant(id, value.clone())
            }
            _ => Sketch::Apply(id, operand_sketches),
        };
        Some(RepairResult {
            sketch: self.sketches.intern(&self.function.grammar, sketch),
            repair_cost: damage,
            holes,
        })
    }

    /// Matches `term` against the template of `rule`, or else against the template with macros and
    /// `let`s expanded.
    fn match_rule(&self, rule: &Rule, term: &UntypedTerm) -> Option<TemplateMatch> {
        let empty_match = || TemplateMatch {
            operands: std::iter::repeat_n(None, rule.operands.len()).collect(),
            repair_cost: 0,
        };
        match (&rule.body, term.node()) {
            (RuleBody::AnyConstant(sort), UntypedNode::Literal(value)) => {
                (value.sort() == *sort).then(empty_match)
            }
            (RuleBody::AnyConstant(_), _) => None,
            (RuleBody::Template(template), _) => {
                // A macro that only returns its operand would cause infinite recursion.
                let expanded = rule
                    .expanded_template
                    .as_ref()
                    .filter(|expanded| expanded.as_hole().is_none() && *expanded != template);
                [template].into_iter().chain(expanded).find_map(|template| {
                    let mut bindings = empty_match();
                    self.bind_template(template, term, &mut bindings).then_some(bindings)
                })
            }
        }
    }

    fn bind_template(
        &self,
        template: &Term,
        term: &UntypedTerm,
        bindings: &mut TemplateMatch,
    ) -> bool {
        let is_leaf = term.operands().is_empty();
        let head_matches = match (template.node(), term.node()) {
            (Node::Hole(index), _) => {
                return bindings.operands[*index].get_or_insert_with(|| term.clone()) == term;
            }
            (Node::Literal(value), UntypedNode::Literal(actual)) => return value == actual,
            (
                Node::Literal(
                    value @ (Value::Datum(_) | Value::Record(_) | Value::RoundingMode(_)),
                ),
                UntypedNode::Name(name),
            ) => {
                return is_leaf && value.to_string() == **name;
            }
            (Node::Param(index), UntypedNode::Param(actual)) => return index == actual,
            (Node::Param(index), UntypedNode::Name(name)) => {
                return is_leaf && self.function.params[*index].name == *name;
            }
            (Node::Apply(Head::Op(Op::Neg)), UntypedNode::Literal(Value::Int(int)))
                if int.is_negative() =>
            {
                return self.bind_template(
                    &template.operands()[0],
                    &UntypedTerm::from_literal(Value::Int(int.negate())),
                    bindings,
                );
            }
            (Node::Apply(Head::Op(op)), UntypedNode::Name(name)) => {
                match Op::from_name(name, term.operands().len()) {
                    Some(named) if !matches!(op, Op::Primitive(_)) => named == *op,
                    _ => {
                        op.name().eq_ignore_ascii_case(name)
                            || name.starts_with('(') && op.to_string() == **name
                    }
                }
            }
            (Node::Apply(Head::Macro(called)), UntypedNode::Name(name)) => called.name == *name,
            (Node::Apply(Head::Recursive(group, index)), UntypedNode::Name(name)) => {
                group.definitions[*index].name == *name
            }
            _ => false,
        };
        let template_operands = template.operands();
        if !head_matches || is_leaf && !template_operands.is_empty() {
            return false;
        }
        let nested =
            |operands: &[UntypedTerm]| UntypedTerm::new(term.node().clone(), operands.to_vec());
        let regrouped = match (
            template.as_op().filter(|_| template_operands.len() == 2).map(Op::nary_attribute),
            term.operands(),
        ) {
            (Some(NaryAttribute::LeftAssoc), [rest @ .., last]) if rest.len() > 1 => {
                Some([nested(rest), last.clone()])
            }
            (Some(NaryAttribute::RightAssoc), [first, rest @ ..]) if rest.len() > 1 => {
                Some([first.clone(), nested(rest)])
            }
            _ => None,
        };
        let operands = regrouped.as_ref().map_or(term.operands(), |pair| pair);
        bindings.repair_cost +=
            operands.iter().skip(template_operands.len()).map(UntypedTerm::size).sum::<u32>();
        template_operands.iter().enumerate().all(|(position, template_operand)| {
            match operands.get(position) {
                Some(operand) => {
                    ensure_stack(|| self.bind_template(template_operand, operand, bindings))
                }
                None => template_operand.as_hole().is_some(),
            }
        })
    }
}
