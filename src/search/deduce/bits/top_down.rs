//! Best-first top-down search over bit goals. Each goal gets work in proportion to its weight.

use std::collections::BinaryHeap;
use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::fast::FixedState;

use super::binary_ops::{IndexCache, OperandSearch, OperandSearchResult};
use super::invertible_rule::InvertibleRule;
use super::known_bits::{BitGoal, is_invertible};
use super::{BitDeducer, Operand, OperandIndex};
use crate::problem::Derivation;
use crate::runtime::WorkBudget;
use crate::search::bank::Bank;
use crate::theory::Op;

/// The root goal scans one bank term per this many units of the work budget.
const WORK_PER_TERM: f32 = 60.0;
/// Every goal scans at least this many terms.
const MIN_SCAN_LIMIT: usize = 96;
/// The weight of inverting a rule with one hole, per node of the rule.
const UNARY_WEIGHT: f32 = 0.12;
/// The weight if the hole has a different nonterminal, whose rules may be the only way to make
/// progress.
const CROSS_NONTERMINAL_WEIGHT: f32 = 0.4;
/// The weight of inverting a rule with the first bank term as its other operand, with no evidence
/// for that term.
const SPECULATIVE_WEIGHT: f32 = 0.07;
/// A search ends after this many goals, which bounds its memory.
const MAX_GOALS: usize = 1 << 18;

/// An inverted rule: how a goal is derived from its parent.
#[derive(Clone, Copy)]
struct SearchEdge<'a> {
    parent: usize,
    rule: &'a InvertibleRule,
    unknown_side: usize,
    known_operand: Option<Operand>,
    /// Whether the next bank term is to be tried after this one.
    is_speculative: bool,
}

struct SearchNode<'a> {
    bit_goal: BitGoal,
    edge: Option<SearchEdge<'a>>,
    /// The number of term nodes above the goal.
    context_size: u32,
}

struct TopDownSearch<'a> {
    invertible_rules: &'a [Vec<InvertibleRule>],
    operand_index: &'a mut OperandIndex,
    bank: &'a mut Bank,
    budget: &'a mut WorkBudget,
    nodes: Vec<SearchNode<'a>>,
    seen: HashSet<u64>,
    edges: Vec<SearchEdge<'a>>,
    /// The bit representation of a weight, which has the same ordering as the weight, and an index
    /// into `edges`.
    queue: BinaryHeap<(u32, usize)>,
    max_size: u32,
    best: Option<Derivation>,
    /// The number of terms that a goal of weight 1 scans.
    scan_limit: f32,
}

/// Searches for a term of at most `max_size` nodes that satisfies `bit_goal`.
pub(super) fn search_top_down(
    deducer: &mut BitDeducer,
    bank: &mut Bank,
    bit_goal: BitGoal,
    max_size: u32,
    budget: &mut WorkBudget,
) -> Option<Derivation> {
    let (nodes, seen, edges, queue) = Default::default();
    let (BitDeducer { invertible_rules, operand_index, .. }, scan_limit) =
        (deducer, budget.remaining_work().min(1 << 40) as f32 / WORK_PER_TERM);
    operand_index.scored_subterms.clear();
    let mut search = TopDownSearch {
        invertible_rules,
        operand_index,
        bank,
        budget,
        nodes,
        seen,
        edges,
        queue,
        max_size,
        best: None,
        scan_limit,
    };
    search.expand_node(SearchNode { bit_goal, edge: None, context_size: 0 }, 1.0);
    while search.best.is_none() && search.nodes.len() < MAX_GOALS && search.budget.charge_work(80) {
        let (weight, index) = search.queue.pop()?;
        search.follow_edge(search.edges[index], f32::from_bits(weight));
    }
    search.best
}

impl<'a> TopDownSearch<'a> {
    fn enqueue_edge(&mut self, edge: SearchEdge<'a>, weight: f32) {
        self.queue.push((weight.to_bits(), self.edges.len()));
        self.edges.push(edge);
    }

    fn follow_edge(&mut self, edge: SearchEdge<'a>, weight: f32) {
        let SearchEdge { rule, unknown_side, .. } = edge;
        let (parent, known_nonterminal) =
            (&self.nodes[edge.parent], rule.nonterminals[1 - unknown_side]);
        let context_size = parent.context_size.saturating_add(rule.size(self.bank.grammar()));
        let size = context_size.saturating_add(
            edge.known_operand
                .map_or(0, |other| self.operand_index.get_size(known_nonterminal, other)),
        );
        if size >= self.max_size {
            return;
        }
        let bit_goal = rule.invert_unary_steps(&parent.bit_goal).and_then(|bit_goal| {
            match edge.known_operand {
                Some(other) => rule.infer_operand_goal(&bit_goal, unknown_side, |index| {
                    self.operand_index.get_word(known_nonterminal, other, index)
                }),
                None => Some(bit_goal),
            }
        });
        self.budget.charge_work(6 * parent.bit_goal.words.len());
        if let (true, Some(Operand::BankTerm(id))) = (edge.is_speculative, edge.known_operand)
            && id + 1 < self.operand_index.stores[known_nonterminal.0].len()
        {
            let next = SearchEdge { known_operand: Some(Operand::BankTerm(id + 1)), ..edge };
            // Decay more slowly after an infeasible operand: when few operands are feasible, those
            // get more weight.
            let decay = (id + 2) as f32 / (id + 3) as f32;
            self.enqueue_edge(next, weight * if bit_goal.is_some() { decay } else { decay.sqrt() });
        }
        if let Some(bit_goal) = bit_goal {
            self.expand_node(SearchNode { bit_goal, edge: Some(edge), context_size: size }, weight);
        }
    }

    fn expand_node(&mut self, visit: SearchNode<'a>, weight: f32) {
        if !self.seen.insert(FixedState::default().hash_one(&visit.bit_goal)) {
            return;
        }
        let (parent, bit_goal, context_size) =
            (self.nodes.len(), visit.bit_goal.clone(), visit.context_size);
        self.nodes.push(visit);
        let scan_limit = ((weight * self.scan_limit) as usize).max(MIN_SCAN_LIMIT);
        self.operand_index.load_terms(
            self.bank,
            bit_goal.nonterminal,
            scan_limit.saturating_mul(2),
            self.budget,
        );
        let found = self.operand_index.find_operand(
            self.bank,
            &bit_goal,
            scan_limit.saturating_mul(16),
            self.budget,
        );
        if let Some(found) =
            found.and_then(|operand| operand.to_derivation(self.bank, bit_goal.nonterminal))
        {
            // No rule applied to bank terms is smaller than a bank term, unless it introduces a
            // constant.
            if self.try_complete_solution(parent, found)
                && self.bank.grammar().find_constant_rule(bit_goal.nonterminal).is_none()
            {
                return;
            }
        }
        let (invertible_rules, mut index_cache) =
            (&self.invertible_rules[bit_goal.nonterminal.0], IndexCache::default());
        for rule in invertible_rules {
            let rule_size = rule.size(self.bank.grammar());
            let edge = SearchEdge {
                parent,
                rule,
                unknown_side: 0,
                known_operand: None,
                is_speculative: false,
            };
            let Some(binary_op) = rule.binary_op else {
                let changes_nonterminal = rule.nonterminals[0] != bit_goal.nonterminal;
                self.enqueue_edge(
                    edge,
                    weight
                        * if changes_nonterminal {
                            CROSS_NONTERMINAL_WEIGHT
                        } else {
                            UNARY_WEIGHT.powi(rule_size as i32)
                        },
                );
                continue;
            };
            let max_size = self.max_size.saturating_sub(context_size).saturating_sub(rule_size);
            let Some(inner_goal) = rule
                .invert_unary_steps(&bit_goal)
                .filter(|_| max_size >= 2 && self.budget.charge_work(100))
            else {
                continue;
            };
            rule.nonterminals.iter().for_each(|&nonterminal| {
                self.operand_index.load_terms(self.bank, nonterminal, scan_limit, self.budget)
            });
            let TopDownSearch { operand_index, bank, budget, .. } = self;
            let result = OperandSearchResult::default();
            let operand_search = OperandSearch {
                operand_index,
                bank,
                budget,
                rule,
                binary_op,
                bit_goal: &inner_goal,
                scan_limit,
                max_size,
                result,
            };
            let OperandSearchResult { best_pair, candidates } =
                operand_search.find_operands(&mut index_cache);
            if let Some(found) =
                best_pair.and_then(|(_, operands)| self.build_binary_term(rule, operands))
            {
                self.try_complete_solution(parent, found);
            }
            for candidate in candidates {
                if let Operand::BankTerm(id) = candidate.known_operand {
                    self.operand_index.scored_subterms.push((
                        weight * candidate.weight,
                        rule.nonterminals[1 - candidate.unknown_side],
                        id,
                    ));
                }
                self.enqueue_edge(
                    SearchEdge {
                        unknown_side: candidate.unknown_side,
                        known_operand: Some(candidate.known_operand),
                        ..edge
                    },
                    weight * candidate.weight,
                );
            }
            // A conjunction operand that clears no bits is only useful for reaching another
            // nonterminal.
            let is_speculative = |&unknown_side: &usize| {
                (binary_op.op != Op::BvAnd
                    || rule.nonterminals[unknown_side] != bit_goal.nonterminal)
                    && is_invertible(binary_op.op, unknown_side)
            };
            for unknown_side in binary_op.unknown_sides().filter(is_speculative) {
                if self.operand_index.stores[rule.nonterminals[1 - unknown_side].0].len() > 0 {
                    self.enqueue_edge(
                        SearchEdge {
                            unknown_side,
                            known_operand: Some(Operand::BankTerm(0)),
                            is_speculative: true,
                            ..edge
                        },
                        weight * SPECULATIVE_WEIGHT,
                    );
                }
            }
        }
    }

    fn build_binary_term(
        &self,
        rule: &InvertibleRule,
        operands: [Operand; 2],
    ) -> Option<Derivation> {
        let [left, right] =
            [0, 1].map(|side| operands[side].to_derivation(self.bank, rule.nonterminals[side]));
        Some(rule.apply_binary(self.bank.grammar(), [left?, right?]))
    }

    /// Completes a term for the goal of node `index`, and keeps it if it is correct and the
    /// smallest so far.
    fn try_complete_solution(&mut self, mut index: usize, mut found: Derivation) -> bool {
        let grammar = self.bank.grammar().clone();
        while let Some(SearchEdge { parent, rule, unknown_side, known_operand, .. }) =
            self.nodes[index].edge
        {
            found = match known_operand.and_then(|known_operand| {
                known_operand.to_derivation(self.bank, rule.nonterminals[1 - unknown_side])
            }) {
                Some(known_operand) => rule.apply_binary(
                    &grammar,
                    if unknown_side == 0 { [found, known_operand] } else { [known_operand, found] },
                ),
                None => rule.apply_unary(&grammar, found),
            };
            index = parent;
        }
        // Some inversions give only necessary conditions on an operand, so verify the complete
        // term.
        let (bit_goal, layout) = (&self.nodes[0].bit_goal, self.operand_index.layout);
        self.budget.charge_work(found.size() as usize * (100 + self.bank.row_count()));
        let is_valid = found.size() <= self.max_size
            && self.bank.evaluate_derivation(&found).is_some_and(|lanes| {
                let words = layout.pack_words(grammar[bit_goal.nonterminal].sort, &lanes);
                words.zip(&bit_goal.words).all(|(word, pattern)| pattern.matches(word))
            });
        if is_valid {
            self.max_size = found.size().saturating_sub(1);
            self.best = Some(found);
        }
        is_valid
    }
}
