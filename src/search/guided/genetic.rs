//! The paper's top-down search: a population of whole programs, varied by resampling one subtree in
//! its context.
//!
//! An individual is a banked term, so a mutation evaluates only the new subtree and the path above
//! it, and every subterm of every individual is available to divide and conquer.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use smallvec::SmallVec;

use super::builder::{GroundTermCache, PatternBuilder};
use super::fitness::FitnessFunction;
use crate::guide::{ContextId, ContextTrie, GuidanceModel};
use crate::problem::{Derivation, NonterminalId, RuleId, ensure_stack};
use crate::runtime::WorkBudget;
use crate::search::bank::{Bank, EnumerationStatus, TermId};
use crate::search::deduce::Deducer;
use crate::search::{Enumerator, Goal};

/// The number of individuals compared to select a parent, or one to replace.
const TOURNAMENT_SIZE: usize = 3;
/// The population is reinitialized after this many offspring per individual without a new best
/// fitness.
const STAGNATION_LIMIT: usize = 100;
/// A new population gets a new bank if more bytes than this are interned, since lookups in a large
/// interner miss the cache.
const MAX_INTERNER_BYTES: usize = 8 << 20;
/// The fitness penalty per node, which only breaks ties.
const PARSIMONY_COEFFICIENT: f32 = 1e-4;
/// A subtree has at most this many rules with operands; its other holes get rules with none.
const MAX_EXPANSIONS: u32 = 12;
/// Programs may be this many nodes larger than twice the largest proposal.
const SIZE_MARGIN: u32 = 60;

/// An [`Enumerator`] for a bank of the guidance model's base grammar.
pub struct GeneticSearch {
    guide: Arc<GuidanceModel>,
    contexts: ContextTrie,
    sampler: RuleSampler,
    fitness_function: FitnessFunction,
    capacity: usize,
    /// Start terms and their fitness.
    population: Vec<(TermId, f32)>,
    /// The fitness of each start term; NaN until it is needed.
    fitness_cache: Vec<f32>,
    best_fitness: f32,
    stagnation_count: usize,
    max_size: u32,
    is_bank_full: bool,
}

/// Samples rules in proportion to their scores.
struct RuleSampler {
    rng: Xoshiro256PlusPlus,
    /// The prefix signal in each context.
    aligned: Vec<WeightedRules>,
    /// The rest of the score, by nonterminal, size of the program so far, and whether operands are
    /// allowed.
    unaligned: HashMap<(NonterminalId, u32, bool), WeightedRules>,
    smallest_derivations: Vec<Option<Derivation>>,
    ground_term_cache: GroundTermCache,
}

/// Rules with their cumulative weights.
struct WeightedRules(Vec<(RuleId, f32)>);

impl WeightedRules {
    fn new(weighted: impl Iterator<Item = (RuleId, f32)>) -> WeightedRules {
        let mut total = 0.0;
        let accumulate = |(rule, weight): (RuleId, f32)| {
            total += weight;
            (rule, total)
        };
        WeightedRules(weighted.filter(|(_, weight)| *weight > 0.0).map(accumulate).collect())
    }

    fn total_weight(&self) -> f32 {
        self.0.last().map_or(0.0, |(_, total)| *total)
    }

    fn select_rule(&self, point: f32) -> Option<RuleId> {
        self.0
            .get(self.0.partition_point(|(_, total)| *total <= point))
            .or(self.0.last())
            .map(|(rule, _)| *rule)
    }
}

impl GeneticSearch {
    /// The search for `goal` with a population of `capacity`.
    pub fn new(
        guide: Arc<GuidanceModel>,
        capacity: usize,
        bank: &Bank,
        goal: &Goal,
    ) -> GeneticSearch {
        let contexts = guide.build_contexts();
        let sampler = RuleSampler {
            rng: Xoshiro256PlusPlus::seed_from_u64(0),
            aligned: contexts
                .signals()
                .iter()
                .map(|signal| WeightedRules::new(signal.iter().copied()))
                .collect(),
            unaligned: HashMap::default(),
            smallest_derivations: guide.base_grammar.find_smallest_derivations(),
            ground_term_cache: GroundTermCache::default(),
        };
        let sizes =
            guide.iter_usable_proposals().map(|proposal| guide.sketches.get_size(proposal.sketch));
        let largest = sizes
            .chain(sampler.smallest_derivations.iter().flatten().map(Derivation::size))
            .max()
            .unwrap_or(0);
        GeneticSearch {
            max_size: largest.saturating_mul(2).saturating_add(SIZE_MARGIN),
            fitness_function: FitnessFunction::new(bank, goal),
            population: Vec::new(),
            fitness_cache: Vec::new(),
            best_fitness: f32::MIN,
            stagnation_count: 0,
            is_bank_full: false,
            guide,
            contexts,
            sampler,
            capacity,
        }
    }

    /// Seeds the generator and inserts the leaves. The first term with given outputs represents its
    /// equivalence class, so leaves must precede larger terms.
    fn initialize_search(&mut self, bank: &mut Bank, budget: &mut WorkBudget) {
        let context = budget.context();
        self.sampler.rng = Xoshiro256PlusPlus::seed_from_u64(
            context.seed ^ context.stats.programs.load(Relaxed) << 32,
        );
        for (nonterminal, _) in self.guide.base_grammar.nonterminals() {
            for (id, _) in self
                .guide
                .base_grammar
                .rules_of(nonterminal)
                .filter(|(_, rule)| rule.operands.is_empty())
            {
                bank.add_term(nonterminal, id, &[], budget);
            }
        }
    }

    /// The index of the fittest of `TOURNAMENT_SIZE` individuals, or of the least fit if `sign` is
    /// negative.
    fn run_tournament(&mut self, sign: f32) -> usize {
        let contestants =
            (0..TOURNAMENT_SIZE).map(|_| self.sampler.rng.random_range(..self.population.len()));
        contestants
            .max_by(|&a, &b| {
                (sign * self.population[a].1).total_cmp(&(sign * self.population[b].1))
            })
            .unwrap_or(0)
    }

    fn generate_offspring(&mut self, bank: &mut Bank, budget: &mut WorkBudget) -> Option<TermId> {
        let parent = (self.population.len() == self.capacity).then(|| self.run_tournament(1.0));
        let GeneticSearch { guide, contexts, sampler, population, .. } = self;
        let (start, expansions) =
            (guide.base_grammar.start(), sampler.rng.random_range(1..=MAX_EXPANSIONS));
        let mut mutator = Mutator {
            guide,
            contexts,
            sampler,
            bank,
            budget,
            size: 1,
            remaining_expansions: expansions,
        };
        let Some((parent, _)) = parent.map(|index| population[index]) else {
            return mutator.fill_hole(start, ContextTrie::ROOT);
        };
        mutator.size = mutator.bank.term_table(start).size(parent);
        let site = mutator.sampler.rng.random_range(..mutator.size);
        mutator.mutate_subtree(start, parent, site, ContextTrie::ROOT)
    }

    fn insert_offspring(&mut self, bank: &Bank, child: TermId, budget: &mut WorkBudget) {
        let term_table = bank.term_table(self.guide.base_grammar.start());
        self.fitness_cache.resize(term_table.len() as usize, f32::NAN);
        let cached_fitness = &mut self.fitness_cache[child as usize];
        if cached_fitness.is_nan() {
            budget.charge_work(60 * bank.row_count());
            *cached_fitness =
                self.fitness_function.compute_fitness(bank, term_table.outputs(child))
                    - PARSIMONY_COEFFICIENT * term_table.size(child) as f32;
        }
        let fitness = *cached_fitness;
        if fitness > self.best_fitness {
            (self.best_fitness, self.stagnation_count) = (fitness, 0);
        }
        if self.population.len() < self.capacity {
            self.population.push((child, fitness));
        } else if term_table.size(child) <= self.max_size {
            let least_fit_index = self.run_tournament(-1.0);
            if fitness >= self.population[least_fit_index].1
                && self.population.iter().all(|&(id, _)| id != child)
            {
                self.population[least_fit_index] = (child, fitness);
            }
        }
    }
}

impl Enumerator for GeneticSearch {
    fn enumerate_terms(
        &mut self,
        bank: &mut Bank,
        _: &mut dyn Deducer,
        goal: &Goal,
        budget: &mut WorkBudget,
    ) -> EnumerationStatus {
        if self.sampler.unaligned.is_empty() {
            self.initialize_search(bank, budget);
        }
        while budget.charge_work(150) && budget.reserve_programs(1) == 1 {
            if let Some(child) = self.generate_offspring(bank, budget) {
                if goal.is_satisfied_by(bank.term_table(goal.nonterminal).outputs(child)) {
                    return EnumerationStatus::TargetFound(child);
                }
                self.insert_offspring(bank, child, budget);
            }
            self.stagnation_count += 1;
            if self.stagnation_count > STAGNATION_LIMIT * self.capacity {
                self.population.clear();
                (self.best_fitness, self.stagnation_count) = (f32::MIN, 0);
                self.is_bank_full = bank.interner().heap_bytes() > MAX_INTERNER_BYTES;
            }
            self.is_bank_full |= self.stagnation_count.is_multiple_of(64)
                && bank.memory_bytes() > budget.context().bank_bytes;
            if self.is_bank_full {
                break;
            }
        }
        EnumerationStatus::Paused
    }

    fn needs_restart(&self) -> bool {
        self.is_bank_full
    }
}

/// Generates one offspring.
struct Mutator<'a> {
    guide: &'a GuidanceModel,
    contexts: &'a ContextTrie,
    sampler: &'a mut RuleSampler,
    bank: &'a mut Bank,
    budget: &'a mut WorkBudget,
    /// The size of the program so far, counting one for each hole.
    size: u32,
    remaining_expansions: u32,
}

impl Mutator<'_> {
    /// `term` with a new subtree at its node number `site`.
    fn mutate_subtree(
        &mut self,
        nonterminal: NonterminalId,
        term: TermId,
        site: u32,
        context: ContextId,
    ) -> Option<TermId> {
        let term_table = self.bank.term_table(nonterminal);
        let (rule, mut operands) =
            (term_table.rule(term), SmallVec::<TermId, 3>::from(term_table.operands(term)));
        let mut first = self.guide.base_grammar[rule].size;
        for (index, &operand) in self.guide.base_grammar[rule].operands.iter().enumerate() {
            let size = self.bank.term_table(operand).size(operands[index]);
            if let Some(offset) = site.checked_sub(first).filter(|&offset| offset < size) {
                let child_context = self.contexts.get_child(context, rule, index);
                operands[index] = ensure_stack(|| {
                    self.mutate_subtree(operand, operands[index], offset, child_context)
                })?;
                return self.bank.add_term(nonterminal, rule, &operands, self.budget);
            }
            first = first.saturating_add(size);
        }
        self.size = self.size.saturating_sub(term_table.size(term)) + 1;
        self.fill_hole(nonterminal, context)
    }

    fn sample_rule(&mut self, nonterminal: NonterminalId, context: ContextId) -> Option<RuleId> {
        let (guide, rest, may_expand) =
            (self.guide, self.size.saturating_sub(1), self.remaining_expansions > 0);
        let is_allowed = |rule: &RuleId| may_expand || guide.grammar[*rule].operands.is_empty();
        let rules = &guide.grammar[nonterminal].rules;
        let RuleSampler { rng: random, aligned, unaligned, .. } = &mut *self.sampler;
        let unaligned = unaligned
            .entry((nonterminal, rest.min(guide.get_size_cutoff()), may_expand))
            .or_insert_with(|| {
                self.budget.charge_work(10 * rules.len());
                WeightedRules::new(
                    rules
                        .iter()
                        .copied()
                        .zip(guide.compute_scores(nonterminal, Some(rest)))
                        .filter(|(rule, _)| is_allowed(rule)),
                )
            });
        let aligned = &aligned[context.0];
        let point = random.random::<f32>() * (aligned.total_weight() + unaligned.total_weight());
        let sampled = if point < aligned.total_weight() {
            aligned.select_rule(point)
        } else {
            unaligned.select_rule(point - aligned.total_weight())
        };
        // An ablation can leave every rule without a score.
        sampled.or_else(|| Some(rules[random.random_range(..rules.len())]).filter(is_allowed))
    }
}

impl PatternBuilder for Mutator<'_> {
    fn bank_and_budget(&mut self) -> (&mut Bank, &mut WorkBudget) {
        (self.bank, self.budget)
    }

    fn ground_term_cache(&mut self) -> &mut GroundTermCache {
        &mut self.sampler.ground_term_cache
    }

    fn fill_hole(&mut self, nonterminal: NonterminalId, context: ContextId) -> Option<TermId> {
        self.budget.charge_work(60);
        let Some(rule) = self.sample_rule(nonterminal, context) else {
            return self.bank.add_derivation(
                nonterminal,
                self.sampler.smallest_derivations[nonterminal.0].as_ref()?,
                self.budget,
            );
        };
        if self.guide.grammar[rule].template().is_none() {
            let literals =
                self.bank.list_initial_literals(self.guide.base_grammar[nonterminal].sort);
            let index = self.sampler.rng.random_range(..literals.len().max(1));
            return self.bank.add_literal(nonterminal, rule, literals.get(index)?);
        }
        let pattern = self.guide.get_pattern(rule);
        self.size += self.guide.sketches.get_size(pattern).saturating_sub(1);
        self.remaining_expansions = self
            .remaining_expansions
            .saturating_sub(u32::from(self.guide.sketches.get_hole_count(pattern) > 0));
        self.instantiate_pattern((self.guide, self.contexts), pattern, nonterminal, context)
    }
}
