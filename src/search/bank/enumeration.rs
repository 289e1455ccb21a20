//! Enumeration by cost level, resumable at any batch.

use std::sync::atomic::Ordering::Relaxed;

use bitvec::vec::BitVec;

use super::job::{BatchEvaluator, BatchShape, Job, JobInputs, OperandRanges};
use super::parallel::{ChunkRunner, plan_chunks};
use super::term_table::PendingTerms;
use super::{Bank, TermId};
use crate::problem::{Grammar, NonterminalId, RuleBody, RuleId};
use crate::runtime::{WorkBudget, tuning};
use crate::search::constants;
use crate::theory::Sort;
use crate::theory::batch_eval;

/// A batch has about this many lanes, so that its buffers stay in the first-level cache.
const BATCH_LANES: usize = 1024;
/// The work of looking up and possibly storing one candidate, excluding the work per lane.
const WORK_PER_CANDIDATE: usize = 25;

/// Why enumeration stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EnumerationStatus {
    /// The work budget is exhausted.
    Paused,
    /// This start term has the target outputs.
    TargetFound(TermId),
    /// There is nothing more to enumerate.
    Exhausted {
        /// Whether the bank holds every vector of values that the grammar can produce.
        complete: bool,
    },
}

#[derive(Debug)]
pub(super) struct EnumerationState {
    cost: u32,
    /// The remaining jobs at this cost, as a stack.
    jobs: Vec<Job>,
    is_bank_full: bool,
    work_until_memory_check: usize,
    /// The nonterminals that may get terms at this cost or a higher one, given the stored terms.
    pub active_nonterminals: BitVec,
    /// For each nonterminal, those that have it as an operand.
    dependents: Vec<Vec<NonterminalId>>,
    evaluator: BatchEvaluator,
    pending_terms: Vec<PendingTerms>,
}

impl EnumerationState {
    pub fn new(grammar: &Grammar) -> EnumerationState {
        let mut dependents = vec![Vec::new(); grammar.nonterminals().len()];
        for (nonterminal, _) in grammar.nonterminals() {
            for operand in grammar.rules_of(nonterminal).flat_map(|(_, rule)| &rule.operands) {
                if dependents[operand.0].last() != Some(&nonterminal) {
                    dependents[operand.0].push(nonterminal);
                }
            }
        }
        EnumerationState {
            cost: 0,
            jobs: Vec::new(),
            is_bank_full: false,
            work_until_memory_check: 0,
            active_nonterminals: BitVec::repeat(true, dependents.len()),
            dependents,
            evaluator: BatchEvaluator::default(),
            pending_terms: Vec::new(),
        }
    }
}

impl Bank {
    /// The greatest cost that has been enumerated in full.
    pub fn completed_cost(&self) -> u32 {
        self.state.cost.saturating_sub(1)
    }

    /// Whether every term dropped so far was observationally equivalent to a stored one.
    pub fn is_lossless(&self) -> bool {
        !self.is_lossy
    }

    /// Enumerates until `budget` is exhausted. A full bank stores no more terms, but continues to
    /// compare candidates with its target.
    pub fn enumerate_terms(&mut self, budget: &mut WorkBudget) -> EnumerationStatus {
        while !budget.is_exhausted() {
            let Some(mut job) = self.state.jobs.pop() else {
                if !self.start_level(budget) {
                    return EnumerationStatus::Exhausted { complete: !self.is_lossy };
                }
                continue;
            };
            self.check_memory(budget.context().bank_bytes);
            let nonterminal = job.nonterminal;
            if self.state.is_bank_full && nonterminal != self.grammar().start() {
                continue;
            }
            let (previous_len, previous_work) =
                (self.term_table(nonterminal).len(), budget.work_done());
            let may_have_target = self.run_job(&mut job, budget);
            if !job.is_finished {
                self.state.jobs.push(job);
            }
            let work = (budget.work_done() - previous_work) as usize;
            self.state.work_until_memory_check =
                self.state.work_until_memory_check.saturating_sub(work);
            let term_table = self.term_table(nonterminal);
            budget
                .context()
                .stats
                .banked
                .fetch_add((term_table.len() - previous_len).into(), Relaxed);
            if may_have_target
                && nonterminal == self.grammar().start()
                && let Some(outputs) = &self.target_outputs
                && let Some(id) =
                    term_table.find_by_outputs(outputs).filter(|&id| id >= previous_len)
            {
                return EnumerationStatus::TargetFound(id);
            }
        }
        EnumerationStatus::Paused
    }

    /// Marks the bank full if it exceeds `max_bytes`. The checks fall at the same batches for any
    /// number of threads.
    fn check_memory(&mut self, max_bytes: usize) {
        if self.state.work_until_memory_check == 0 {
            self.state.is_bank_full |= self.memory_bytes() > max_bytes;
            self.is_lossy |= self.state.is_bank_full;
            self.state.work_until_memory_check =
                (max_bytes / 32).clamp(1, tuning::BANK_ENUMERATION_MEMORY_CHECK_WORK.get());
        }
    }

    /// Advances to the next cost at which some term can be built; returns whether there is one.
    fn start_level(&mut self, budget: &mut WorkBudget) -> bool {
        let grammar = self.grammar().clone();
        let mut active = self.state.active_nonterminals.clone();
        for index in self.state.active_nonterminals.iter_ones() {
            if self.term_tables[index].close_level(self.state.cost) {
                self.state.dependents[index]
                    .iter()
                    .for_each(|dependent| active.set(dependent.0, true));
            }
        }
        let cost = self.state.cost + 1;
        let (mut jobs, mut rule_count) = (Vec::new(), 0);
        self.state.active_nonterminals.fill(false);
        for nonterminal in active.iter_ones().map(NonterminalId) {
            for (id, rule) in grammar.rules_of(nonterminal) {
                rule_count += 1;
                let Some(own_cost) = self.cost_model.costs[id.0] else { continue };
                let constant_level_count =
                    if rule.template().is_none() { constants::LEVEL_COUNT } else { 0 };
                let max_cost = rule.operands.iter().try_fold(
                    own_cost + constant_level_count,
                    |sum, operand| {
                        Some(sum.saturating_add(self.term_table(*operand).max_level_cost()?))
                    },
                );
                if max_cost.is_none_or(|max_cost| max_cost < cost) {
                    continue;
                }
                self.state.active_nonterminals.set(nonterminal.0, true);
                let mut add_job =
                    |ranges: &OperandRanges| jobs.extend(Job::new(nonterminal, (id, rule), ranges));
                match cost.checked_sub(own_cost) {
                    Some(constant_level) if constant_level < constant_level_count => {
                        add_job(&OperandRanges::new())
                    }
                    Some(rest) => self.partition_cost(
                        &rule.operands,
                        rest,
                        &mut OperandRanges::new(),
                        &mut add_job,
                        budget,
                    ),
                    None => {}
                }
            }
        }
        budget.charge_work(100 + 20 * rule_count + 50 * jobs.len());
        jobs.reverse();
        self.state.jobs = jobs;
        self.state.cost = cost;
        self.state.active_nonterminals.any()
    }

    /// Calls `add_job` with each choice of one level per element of `operands` such that the costs
    /// sum to `cost`.
    fn partition_cost(
        &self,
        operands: &[NonterminalId],
        cost: u32,
        chosen: &mut OperandRanges,
        add_job: &mut impl FnMut(&OperandRanges),
        budget: &mut WorkBudget,
    ) {
        let Some((&first, rest)) = operands.split_first() else {
            return if cost == 0 {
                add_job(chosen)
            };
        };
        for (own_cost, range) in self
            .term_table(first)
            .levels()
            .take_while(|&(own_cost, _)| own_cost + rest.len() as u32 <= cost)
        {
            // Only cancellation may truncate a level.
            if !budget.charge_work(2) && budget.context().stop.is_raised() {
                return;
            }
            chosen.push(range);
            crate::problem::ensure_stack(|| {
                self.partition_cost(rest, cost - own_cost, chosen, add_job, budget)
            });
            chosen.pop();
        }
    }

    /// Runs `job` until it ends, finds the target, exhausts `budget` or reaches the next memory
    /// check. Returns whether it may have stored the target.
    fn run_job(&mut self, job: &mut Job, budget: &mut WorkBudget) -> bool {
        if let RuleBody::AnyConstant(sort) = self.grammar()[job.rule].body {
            self.add_constants(job, sort, budget);
            job.is_finished = true;
            return true;
        }
        let work_per_lane =
            self.estimate_work_per_lane(job.rule, self.grammar()[job.nonterminal].sort);
        let Bank {
            cost_model, table, kernels, term_tables, target_outputs, is_lossy, state, ..
        } = self;
        let Some(kernel) = &kernels[job.rule.0] else {
            (*is_lossy, job.is_finished) = (true, true);
            return false;
        };
        let row_count = table.row_count;
        // A large batch of slow operators would delay cancellation.
        let batch_lanes = if work_per_lane > 200 { BATCH_LANES / 8 } else { BATCH_LANES };
        let shape = BatchShape {
            max_count: (batch_lanes / row_count).max(1),
            work_per_candidate: WORK_PER_CANDIDATE
                + row_count * (1 + kernel.instruction_count() * work_per_lane),
        };
        let inputs = JobInputs {
            cost_model,
            kernel,
            columns: &table.columns,
            row_count,
            target_outputs: target_outputs
                .as_deref()
                .filter(|_| job.nonterminal == cost_model.grammar.start()),
            is_bank_full: state.is_bank_full,
        };
        let work_limit = budget.remaining_work().min(state.work_until_memory_check as u64) as usize;
        let job_work = job.count_candidates().saturating_mul(shape.work_per_candidate);
        if work_limit.min(job_work) >= tuning::BANK_ENUMERATION_MIN_PARALLEL_WORK.get()
            && term_tables[job.nonterminal.0].max_duplicates == 0
            && budget.remaining_programs()
                > (work_limit / shape.work_per_candidate + shape.max_count) as u64
            && let Some(pool) = budget.workers().and_then(|workers| workers.get_pool())
        {
            let mut chunks = plan_chunks(job, shape, work_limit);
            log::trace!(
                "enumeration: {} chunks on {} threads",
                chunks.len(),
                pool.current_num_threads()
            );
            let runner = ChunkRunner { inputs, shape, stop: &budget.context().stop };
            let has_target = pool.install(|| {
                runner.run_chunks(
                    &mut chunks,
                    term_tables,
                    &mut table.interner,
                    &mut state.pending_terms,
                )
            });
            for chunk in chunks {
                budget.reserve_programs(chunk.candidate_count);
                budget.charge_work(chunk.work);
                *is_lossy |= !chunk.is_total;
                *job = chunk.job;
            }
            return has_target;
        }
        budget.run_with_limit(work_limit as u64, |budget| {
            let mut has_target = false;
            while !(has_target || job.is_finished || budget.is_exhausted()) {
                let count = budget.reserve_programs(job.count_next_batch(shape));
                let checkpoint = table.interner.create_checkpoint();
                *is_lossy |= !state.evaluator.evaluate_batch(
                    (job, count),
                    inputs,
                    term_tables,
                    &mut table.interner,
                );
                let mut terms = job.describe_batch(&cost_model.grammar[job.rule], term_tables);
                for (index, hash, outputs) in state.evaluator.iter_selected(row_count) {
                    let (operands, size) = terms.get_term(index, term_tables);
                    let id = term_tables[job.nonterminal.0]
                        .insert_hashed(hash, outputs, job.rule, operands, size);
                    has_target |= id.is_some() && inputs.is_target(outputs);
                }
                // A full bank stores only its target, whose values are already interned.
                if inputs.is_bank_full {
                    table.interner.rollback_to(checkpoint);
                }
                budget.charge_work(shape.compute_work(count));
                job.advance(count);
            }
            has_target
        })
    }

    pub(super) fn estimate_work_per_lane(&self, rule: RuleId, result: Sort) -> usize {
        let grammar = self.grammar();
        let work_for_sort = |sort: Sort| match sort {
            Sort::Bool | Sort::BitVec(..=64) => 0,
            Sort::Int => 2,
            Sort::String => 10 + self.longest_text_len / 6,
            _ => 150,
        };
        work_for_sort(result) * 2
            + grammar[rule]
                .operands
                .iter()
                .map(|&operand| work_for_sort(grammar[operand].sort))
                .max()
                .unwrap_or(0)
    }

    fn add_constants(&mut self, job: &Job, sort: Sort, budget: &mut WorkBudget) {
        let constant_level = self.state.cost - self.cost_model.costs[job.rule.0].unwrap_or(0);
        // If a constant can only be the entire solution, it suffices to try the one value that
        // could equal the target.
        let is_operand = !self.state.dependents[job.nonterminal.0].is_empty();
        let target_constant = self
            .target_outputs
            .as_ref()
            .filter(|_| !is_operand)
            .and_then(|outputs| self.interner().decode(sort, outputs[0]));
        self.is_lossy |= target_constant.is_none() && !constants::is_fully_enumerated(sort);
        let suggested = 0..if constant_level == 0 { self.suggested_constant_count } else { 0 };
        let first_new = self.constants.len();
        self.constants.extend(
            target_constant.into_iter().chain(constants::generate_level(sort, constant_level)),
        );
        for index in suggested.chain(first_new..self.constants.len()) {
            let value = &self.constants[index];
            if value.sort() == sort {
                let outputs: Vec<batch_eval::Lane> =
                    vec![self.table.interner.encode(sort, value); self.table.row_count];
                self.term_tables[job.nonterminal.0].insert(
                    &outputs,
                    job.rule,
                    &[index as TermId],
                    1,
                );
                budget.charge_work(100);
            }
        }
    }
}
