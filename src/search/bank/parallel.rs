//! Runs part of one job on many threads, with the result that one thread would give.
//!
//! The batches are grouped into chunks. Each chunk is evaluated against the frozen bank with a
//! scratch interner, and keeps the candidates that the bank lacks. The chunks' new values and then
//! their terms are deduplicated by shard and appended in chunk order, so every id is the one that
//! sequential enumeration assigns.

use std::sync::Arc;

use rayon::prelude::*;

use super::job::{BatchEvaluator, BatchShape, Job, JobInputs};
use super::term_table::{PendingTerms, TermTable, hash_outputs};
use crate::runtime::{CancellationFlag, tuning};
use crate::theory::ValueInterner;

/// Consecutive batches of a job.
#[derive(Debug)]
pub(super) struct Chunk {
    /// The job before the first batch, and once the chunk has run, after the last.
    pub job: Job,
    batch_count: usize,
    /// This and the following fields describe the batches that have run.
    pub candidate_count: usize,
    pub work: usize,
    pub is_total: bool,
    has_target: bool,
}

/// Splits the next batches of `job` into chunks, up to the batch that reaches `work_limit`.
pub(super) fn plan_chunks(job: &Job, shape: BatchShape, work_limit: usize) -> Vec<Chunk> {
    let (mut job, mut chunks, mut work) = (job.clone(), Vec::new(), 0);
    while !job.is_finished && work < work_limit {
        let mut chunk = Chunk {
            job: job.clone(),
            batch_count: 0,
            candidate_count: 0,
            work: 0,
            is_total: true,
            has_target: false,
        };
        let chunk_end = work_limit.min(work + tuning::BANK_PARALLEL_CHUNK_WORK.get());
        while !job.is_finished && work < chunk_end {
            let count = job.count_next_batch(shape);
            job.advance(count);
            chunk.batch_count += 1;
            work += shape.compute_work(count);
        }
        chunks.push(chunk);
    }
    chunks
}

/// The state that the chunks of one job share.
pub(super) struct ChunkRunner<'a> {
    pub inputs: JobInputs<'a>,
    pub shape: BatchShape,
    pub stop: &'a CancellationFlag,
}

impl ChunkRunner<'_> {
    /// Runs `chunks` on the current rayon pool and stores their terms. It drops the chunks after
    /// the batch that finds the target, or all of them on cancellation. Returns whether the target
    /// was found. `buffers` is reused between calls.
    pub fn run_chunks(
        &self,
        chunks: &mut Vec<Chunk>,
        term_tables: &mut [TermTable],
        interner: &mut ValueInterner,
        buffers: &mut Vec<PendingTerms>,
    ) -> bool {
        let (nonterminal, rule) = (chunks[0].job.nonterminal, chunks[0].job.rule);
        buffers.resize_with(buffers.len().max(chunks.len()), PendingTerms::default);
        let base = Arc::new(std::mem::take(interner));
        let run_chunk = |evaluator: &mut BatchEvaluator, (chunk, terms)| {
            let mut scratch = ValueInterner::with_base(base.clone());
            self.run_chunk(chunk, term_tables, evaluator, &mut scratch, terms);
            scratch.into_additions()
        };
        let jobs = chunks.par_iter_mut().zip(&mut buffers[..]).with_max_len(2);
        let mut additions: Vec<_> = jobs.map_init(BatchEvaluator::default, run_chunk).collect();
        *interner = Arc::unwrap_or_clone(base);
        if self.stop.is_raised() {
            chunks.clear();
            return false;
        }
        let target_chunk = chunks.iter().position(|chunk| chunk.has_target);
        chunks.truncate(target_chunk.map_or(usize::MAX, |index| index + 1));
        additions.truncate(chunks.len());
        let buffers = &mut buffers[..chunks.len()];

        if !self.inputs.is_bank_full && additions.iter().any(|added| !added.is_empty()) {
            let sort = self.inputs.cost_model.grammar[nonterminal].sort;
            let lane_maps = interner.merge_additions(&additions);
            buffers.par_iter_mut().zip(lane_maps).zip(additions).for_each(
                |((terms, lane_map), _)| {
                    let outputs = terms.outputs.chunks_exact_mut(self.inputs.row_count);
                    for (outputs, hash) in outputs.zip(&mut terms.hashes) {
                        lane_map.translate_lanes(sort, outputs);
                        *hash = hash_outputs(outputs);
                    }
                },
            );
        }
        term_tables[nonterminal.0].merge_terms(rule, buffers);
        target_chunk.is_some()
    }

    fn run_chunk(
        &self,
        chunk: &mut Chunk,
        term_tables: &[TermTable],
        evaluator: &mut BatchEvaluator,
        scratch: &mut ValueInterner,
        pending: &mut PendingTerms,
    ) {
        let (inputs, job) = (self.inputs, &mut chunk.job);
        let (rule, table) = (&inputs.cost_model.grammar[job.rule], &term_tables[job.nonterminal.0]);
        // Adjacent buffers share cache lines, so this thread writes to a local one.
        let mut buffer = std::mem::take(pending);
        buffer.clear();
        for _ in 0..chunk.batch_count {
            let count = job.count_next_batch(self.shape);
            chunk.is_total &= evaluator.evaluate_batch((job, count), inputs, term_tables, scratch);
            let mut terms = job.describe_batch(rule, term_tables);
            let mut has_target = false;
            for (index, hash, outputs) in evaluator.iter_selected(inputs.row_count) {
                if table.find_hashed(hash, outputs).is_none() {
                    let (operands, size) = terms.get_term(index, term_tables);
                    buffer.push(hash, outputs, operands, size);
                    has_target |= inputs.is_target(outputs);
                }
            }
            job.advance(count);
            chunk.has_target = has_target;
            chunk.candidate_count += count;
            chunk.work += self.shape.compute_work(count);
            if has_target || self.stop.is_raised() {
                break;
            }
        }
        *pending = buffer;
    }
}
