//! The paper's bottom-up search: combines whole sub-programs in order of cost, keeping only the
//! best few as operands.
//!
//! A program's cost is the sum of its rules' costs, so reuse accumulates. Each operand's cost is
//! discounted by how often the proposals give this parent to its outermost rule or fragment. The
//! size signal ranks programs for the pool. A round evaluates the combinations of the pool up to a
//! cost bound; then the pool is updated and the bound increases.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;

use super::builder::{GroundTermCache, PatternBuilder};
use crate::guide::{ContextId, ContextTrie, GuidanceModel};
use crate::problem::{NonterminalId, RuleId};
use crate::runtime::WorkBudget;
use crate::search::bank::{Bank, EnumerationStatus, TermId};
use crate::search::deduce::Deducer;
use crate::search::{Enumerator, Goal};

/// The increment of the cost bound per round, unless that yields too few new combinations.
const BOUND_INCREMENT: f32 = 0.2;
/// Prevents a zero cost for a rule that is the only one of its nonterminal.
const MIN_RULE_COST: f32 = 0.1;

#[derive(Clone, Copy)]
struct PoolEntry {
    term: TermId,
    cost: f32,
    /// Lower is better.
    rank: f32,
    /// The rule of the extended grammar that built it.
    rule: RuleId,
    /// Whether it entered the pool after the last round began.
    is_new: bool,
}

/// A rule of a nonterminal, to be applied to members of the pool.
struct Production {
    nonterminal: NonterminalId,
    rule: RuleId,
    cost: f32,
    /// The slot of each hole.
    slots: SmallVec<usize, 3>,
}

/// An operand position of a rule of the base grammar, and the pool's members sorted by their cost
/// in that position.
struct OperandSlot {
    parent: RuleId,
    operand_index: usize,
    members: Vec<(f32, PoolEntry)>,
}

/// An [`Enumerator`] for a bank of the guidance model's base grammar.
pub struct BeamSearch {
    guide: Arc<GuidanceModel>,
    contexts: ContextTrie,
    width: usize,
    productions: Vec<Production>,
    slots: Vec<OperandSlot>,
    /// For each nonterminal, its pool followed by this round's candidates for it.
    pools: Vec<Vec<PoolEntry>>,
    /// For each nonterminal, the exclusive upper bound on a candidate's rank.
    cutoffs: Vec<f32>,
    ground_term_cache: GroundTermCache,
    round: RoundState,
}

#[derive(Default)]
struct RoundState {
    bound: f32,
    last_bound: f32,
    step: f32,
    production_index: usize,
    /// The next combination: an index into each slot of the production.
    positions: SmallVec<usize, 3>,
    visited_count: usize,
    evaluated_count: usize,
    /// Whether the bound has excluded some combination.
    is_truncated: bool,
}

impl BeamSearch {
    /// The search with a pool of `capacity`, shared equally among the nonterminals.
    pub fn new(guide: Arc<GuidanceModel>, capacity: usize) -> BeamSearch {
        let width = capacity.div_ceil(
            guide
                .base_grammar
                .nonterminals()
                .filter(|(_, definition)| !definition.rules.is_empty())
                .count()
                .max(1),
        );
        let sketches = &guide.sketches;
        let mut slots: Vec<OperandSlot> = Vec::new();
        let mut slot_ids: HashMap<(RuleId, usize), usize> = HashMap::default();
        let mut productions = Vec::new();
        for (nonterminal, definition) in guide.grammar.nonterminals() {
            for (&rule, cost) in definition
                .rules
                .iter()
                .zip(guide.compute_costs(nonterminal))
                .filter(|(_, cost)| cost.is_finite())
            {
                let slot = |(parent, index)| {
                    *slot_ids.entry((parent, index)).or_insert_with(|| {
                        slots.push(OperandSlot {
                            parent,
                            operand_index: index,
                            members: Vec::new(),
                        });
                        slots.len() - 1
                    })
                };
                let slots = sketches
                    .get_hole_positions(guide.get_pattern(rule))
                    .into_iter()
                    .map(slot)
                    .collect();
                productions.push(Production {
                    nonterminal,
                    rule,
                    cost: cost.max(MIN_RULE_COST),
                    slots,
                });
            }
        }
        productions.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        let nonterminal_count = guide.base_grammar.nonterminals().len();
        BeamSearch {
            contexts: ContextTrie::default(),
            pools: vec![Vec::new(); nonterminal_count],
            cutoffs: vec![f32::INFINITY; nonterminal_count],
            ground_term_cache: GroundTermCache::default(),
            round: RoundState {
                step: BOUND_INCREMENT,
                production_index: productions.len(),
                is_truncated: true,
                ..RoundState::default()
            },
            guide,
            width,
            productions,
            slots,
        }
    }

    /// Truncates a pool to its best `self.width` distinct terms.
    fn prune_pool(&mut self, nonterminal: usize, budget: &mut WorkBudget) {
        let pool = &mut self.pools[nonterminal];
        budget.charge_work(60 * pool.len());
        pool.sort_by(|a, b| a.rank.total_cmp(&b.rank));
        let mut seen = foldhash::HashSet::default();
        pool.retain(|member| seen.len() < self.width && seen.insert(member.term));
        self.cutoffs[nonterminal] =
            pool.get(self.width - 1).map_or(f32::INFINITY, |last| last.rank);
    }

    /// Starts the next round; returns whether any combination remains.
    fn start_round(&mut self, budget: &mut WorkBudget) -> bool {
        (0..self.pools.len()).for_each(|nonterminal| self.prune_pool(nonterminal, budget));
        let has_new_members = self.pools.iter().flatten().any(|member| member.is_new);
        for OperandSlot { parent, operand_index, members } in &mut self.slots {
            let with_slot_cost = |member: &PoolEntry| {
                (
                    member.cost
                        / (1.0
                            + self.guide.get_parent_signal(member.rule, *parent, *operand_index)),
                    *member,
                )
            };
            let pool = &self.pools[self.guide.base_grammar[*parent].operands[*operand_index].0];
            *members =
                pool.iter().map(with_slot_cost).sorted_by(|a, b| a.0.total_cmp(&b.0)).collect();
            budget.charge_work(30 * members.len());
        }
        self.pools.iter_mut().flatten().for_each(|member| member.is_new = false);
        let RoundState {
            bound,
            step,
            visited_count: visited,
            evaluated_count: evaluated,
            is_truncated: is_cut,
            ..
        } = self.round;
        let step = if visited > 1 << 12 && evaluated < visited / 5 {
            step * 1.5
        } else {
            BOUND_INCREMENT.max(step / 1.5)
        };
        self.round =
            RoundState { bound: bound + step, last_bound: bound, step, ..RoundState::default() };
        has_new_members || is_cut
    }

    /// Advances to the next combination within the bound, and returns its production's index, its
    /// cost and its operands.
    fn next_combination(&mut self) -> Option<(usize, f32, SmallVec<PoolEntry, 3>)> {
        let round = &mut self.round;
        loop {
            let (index, production) =
                (round.production_index, self.productions.get(round.production_index)?);
            round.positions.resize(production.slots.len(), 0);
            let operands = production
                .slots
                .iter()
                .zip(&round.positions)
                .map(|(&slot, &position)| self.slots[slot].members.get(position));
            let cost =
                operands.clone().try_fold(production.cost, |cost, placed| Some(cost + placed?.0));
            round.is_truncated |= cost.is_some_and(|cost| cost > round.bound);
            let found = cost.filter(|&cost| cost <= round.bound);
            let found = found
                .map(|cost| (index, cost, operands.flatten().map(|(_, member)| *member).collect()));
            // Slots are sorted by cost, so advancing further in the last slot with a nonzero index
            // cannot reduce the cost.
            let carry = if found.is_some() {
                Some(production.slots.len())
            } else {
                round.positions.iter().rposition(|&index| index > 0)
            };
            round.positions.truncate(carry.unwrap_or(0));
            match round.positions.last_mut() {
                Some(position) => *position += 1,
                None => round.production_index += 1,
            }
            if found.is_some() {
                return found;
            }
        }
    }

    fn add_pool_candidate(
        &mut self,
        bank: &Bank,
        production_index: usize,
        term: TermId,
        cost: f32,
        budget: &mut WorkBudget,
    ) {
        let Production { nonterminal, rule, .. } = self.productions[production_index];
        let rank =
            cost / (1.0 + self.guide.get_size_signal(bank.term_table(nonterminal).size(term)));
        if rank < self.cutoffs[nonterminal.0] {
            self.pools[nonterminal.0].push(PoolEntry { term, cost, rank, rule, is_new: true });
            if self.pools[nonterminal.0].len() / 4 > self.width {
                self.prune_pool(nonterminal.0, budget);
            }
        }
    }
}

impl Enumerator for BeamSearch {
    fn enumerate_terms(
        &mut self,
        bank: &mut Bank,
        _: &mut dyn Deducer,
        goal: &Goal,
        budget: &mut WorkBudget,
    ) -> EnumerationStatus {
        while budget.charge_work(30) {
            let Some((production_index, cost, operands)) = self.next_combination() else {
                if self.start_round(budget) {
                    continue;
                }
                self.round.production_index = self.productions.len();
                return EnumerationStatus::Exhausted { complete: false };
            };
            self.round.visited_count += 1;
            if cost <= self.round.last_bound && !operands.iter().any(|member| member.is_new) {
                continue;
            }
            if self.round.evaluated_count.is_multiple_of(64)
                && bank.memory_bytes() > budget.context().bank_bytes
            {
                return EnumerationStatus::Exhausted { complete: false };
            }
            self.round.evaluated_count += 1;
            let Production { nonterminal, rule, .. } = self.productions[production_index];
            let terms: SmallVec<Option<TermId>, 1> = match self.guide.grammar[rule].template() {
                _ if budget.reserve_programs(1) == 0 => break,
                Some(_) => {
                    let mut combiner = OperandCombiner {
                        bank,
                        budget,
                        ground_term_cache: &mut self.ground_term_cache,
                        operands: operands.iter(),
                    };
                    [combiner.instantiate_pattern(
                        (&self.guide, &self.contexts),
                        self.guide.get_pattern(rule),
                        nonterminal,
                        ContextTrie::ROOT,
                    )]
                    .into()
                }
                None => {
                    let literals =
                        bank.list_initial_literals(self.guide.base_grammar[nonterminal].sort);
                    literals
                        .iter()
                        .map(|value| bank.add_literal(nonterminal, rule, value))
                        .collect()
                }
            };
            terms.iter().flatten().for_each(|&term| {
                self.add_pool_candidate(bank, production_index, term, cost, budget)
            });
            let satisfies_goal = |&term: &TermId| {
                nonterminal == goal.nonterminal
                    && goal.is_satisfied_by(bank.term_table(nonterminal).outputs(term))
            };
            if let Some(solution) = terms.into_iter().flatten().find(satisfies_goal) {
                return EnumerationStatus::TargetFound(solution);
            }
        }
        EnumerationStatus::Paused
    }
}

/// Fills a pattern's holes with given operands.
struct OperandCombiner<'a> {
    bank: &'a mut Bank,
    budget: &'a mut WorkBudget,
    ground_term_cache: &'a mut GroundTermCache,
    operands: std::slice::Iter<'a, PoolEntry>,
}

impl PatternBuilder for OperandCombiner<'_> {
    fn bank_and_budget(&mut self) -> (&mut Bank, &mut WorkBudget) {
        (self.bank, self.budget)
    }

    fn ground_term_cache(&mut self) -> &mut GroundTermCache {
        self.ground_term_cache
    }

    fn fill_hole(&mut self, _: NonterminalId, _: ContextId) -> Option<TermId> {
        self.operands.next().map(|member| member.term)
    }
}
