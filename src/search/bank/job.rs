//! A job is one rule over fixed ranges of operands, evaluated in batches.
//!
//! The operand with the longest range is read directly from its term table, the others are
//! broadcast to match, and the rule's kernel runs once over the whole batch.

use std::ops::Range;

use smallvec::SmallVec;

use super::term_table::{TermId, TermTable, hash_outputs};
use super::{CostModel, gather_kernel_inputs};
use crate::problem::{Definedness, Kernel, NonterminalId, Registers, Rule, RuleId};
use crate::theory::batch_eval::{Lane, UNDEFINED};
use crate::theory::{Sort, ValueInterner};

/// The work of starting a batch.
const WORK_PER_BATCH: usize = 60;

type OperandIds = SmallVec<TermId, 3>;
pub(super) type OperandRanges = SmallVec<Range<TermId>, 3>;

#[derive(Clone, Debug)]
pub(super) struct Job {
    pub nonterminal: NonterminalId,
    pub rule: RuleId,
    ranges: OperandRanges,
    /// The operand that varies within a batch.
    inner: usize,
    /// Both operands come from one range and commute, so only ordered pairs are tried.
    is_symmetric: bool,
    /// The first operands of the next batch.
    next_operands: OperandIds,
    pub is_finished: bool,
}

/// The size and cost of a job's batches.
#[derive(Clone, Copy, Debug)]
pub(super) struct BatchShape {
    pub max_count: usize,
    pub work_per_candidate: usize,
}

impl BatchShape {
    pub fn compute_work(self, candidate_count: usize) -> usize {
        WORK_PER_BATCH + candidate_count * self.work_per_candidate
    }
}

impl Job {
    /// Returns `None` if `rule` is symmetric and another job has the same `ranges` swapped.
    pub fn new(
        nonterminal: NonterminalId,
        (id, rule): (RuleId, &Rule),
        ranges: &OperandRanges,
    ) -> Option<Job> {
        (!rule.is_symmetric() || ranges[0].start <= ranges[1].start).then(|| Job {
            nonterminal,
            rule: id,
            ranges: ranges.clone(),
            inner: (0..ranges.len()).max_by_key(|&index| ranges[index].len()).unwrap_or(0),
            is_symmetric: rule.is_symmetric() && ranges[0] == ranges[1],
            next_operands: ranges.iter().map(|range| range.start).collect(),
            is_finished: false,
        })
    }

    /// An upper bound on the number of candidates.
    pub fn count_candidates(&self) -> usize {
        self.ranges.iter().map(ExactSizeIterator::len).fold(1, usize::saturating_mul)
    }

    /// The number of candidates in the next batch.
    pub fn count_next_batch(&self, shape: BatchShape) -> usize {
        let count_remaining = |range: &Range<TermId>| range.end - self.next_operands[self.inner];
        shape.max_count.min(self.ranges.get(self.inner).map_or(1, count_remaining) as usize)
    }

    /// Moves past `count` candidates of the current batch.
    pub fn advance(&mut self, count: usize) {
        let Some(inner) = self.ranges.get(self.inner) else {
            self.is_finished = count > 0;
            return;
        };
        self.next_operands[self.inner] += count as TermId;
        if self.next_operands[self.inner] < inner.end {
            return;
        }
        for index in (0..self.ranges.len()).rev().filter(|&index| index != self.inner) {
            self.next_operands[index] += 1;
            if self.next_operands[index] < self.ranges[index].end {
                self.next_operands[self.inner] =
                    if self.is_symmetric { self.next_operands[index] } else { inner.start };
                return;
            }
            self.next_operands[index] = self.ranges[index].start;
        }
        self.is_finished = true;
    }

    /// Prepares to describe the candidates of the next batch.
    pub fn describe_batch(&self, rule: &Rule, term_tables: &[TermTable]) -> BatchTerms {
        let fixed_sizes = (0..self.ranges.len())
            .filter(|&index| index != self.inner)
            .map(|index| term_tables[rule.operands[index].0].size(self.next_operands[index]));
        BatchTerms {
            operands: self.next_operands.clone(),
            fixed_size: fixed_sizes.fold(rule.size, u32::saturating_add),
            inner: rule.operands.get(self.inner).map(|&nonterminal| InnerOperand {
                index: self.inner,
                nonterminal,
                first_id: self.next_operands[self.inner],
            }),
        }
    }
}

/// The operands and sizes of the candidates of one batch.
pub(super) struct BatchTerms {
    operands: OperandIds,
    fixed_size: u32,
    inner: Option<InnerOperand>,
}

struct InnerOperand {
    index: usize,
    nonterminal: NonterminalId,
    first_id: TermId,
}

impl BatchTerms {
    /// Returns the operands and the size of the candidate at `index`.
    #[inline]
    pub fn get_term(&mut self, index: u32, term_tables: &[TermTable]) -> (&[TermId], u32) {
        let mut size = self.fixed_size;
        if let Some(inner) = &self.inner {
            self.operands[inner.index] = inner.first_id + index;
            size =
                size.saturating_add(term_tables[inner.nonterminal.0].size(inner.first_id + index));
        }
        (&self.operands, size)
    }
}

/// The parts of a bank that evaluating a job reads.
#[derive(Clone, Copy)]
pub(super) struct JobInputs<'a> {
    pub cost_model: &'a CostModel,
    pub kernel: &'a Kernel,
    pub columns: &'a [Vec<Lane>],
    pub row_count: usize,
    /// The bank's target, if the job is for the start symbol.
    pub target_outputs: Option<&'a [Lane]>,
    /// A full bank stores only its target.
    pub is_bank_full: bool,
}

impl JobInputs<'_> {
    #[inline]
    pub fn is_target(&self, outputs: &[Lane]) -> bool {
        self.target_outputs.is_some_and(|target| target[0] == outputs[0] && target == outputs)
    }
}

/// The buffers that one thread evaluates batches in.
#[derive(Debug, Default)]
pub(super) struct BatchEvaluator {
    registers: Registers,
    repeated_params: Vec<Vec<Lane>>,
    repeated_operands: Vec<Vec<Lane>>,
    results: Vec<Lane>,
    /// The index and hash of each candidate of the last batch that is to be stored.
    selected: Vec<(u32, u32)>,
}

impl BatchEvaluator {
    /// Evaluates the next `count` candidates of `job`. Returns whether all their outputs are
    /// defined.
    pub fn evaluate_batch(
        &mut self,
        (job, count): (&Job, usize),
        inputs: JobInputs<'_>,
        term_tables: &[TermTable],
        interner: &mut ValueInterner,
    ) -> bool {
        self.selected.clear();
        self.results.resize(count * inputs.row_count, 0);
        let definedness = self.run_kernel(job, 0..count, inputs, term_tables, interner);
        if definedness == Definedness::Invalid && count > 1 {
            // One candidate invalidated the batch, so each is evaluated separately.
            for index in 0..count {
                let definedness =
                    self.run_kernel(job, index..index + 1, inputs, term_tables, interner);
                self.select_candidates(job, index..index + 1, definedness, inputs, interner);
            }
        } else {
            self.select_candidates(job, 0..count, definedness, inputs, interner);
        }
        definedness == Definedness::Total
    }

    /// Yields the index, hash and outputs of each candidate of the last batch that is to be stored.
    #[inline]
    pub fn iter_selected(&self, row_count: usize) -> impl Iterator<Item = (u32, u32, &[Lane])> {
        let get_outputs =
            move |index: u32| &self.results[index as usize * row_count..][..row_count];
        self.selected.iter().map(move |&(index, hash)| (index, hash, get_outputs(index)))
    }

    fn run_kernel(
        &mut self,
        job: &Job,
        indices: Range<usize>,
        inputs: JobInputs<'_>,
        term_tables: &[TermTable],
        interner: &mut ValueInterner,
    ) -> Definedness {
        let operands = &inputs.cost_model.grammar[job.rule].operands;
        let len = indices.len() * inputs.row_count;
        if self.repeated_params.first().is_none_or(|column| column.len() < len) {
            self.repeated_params =
                inputs.columns.iter().map(|column| column.repeat(indices.len())).collect();
        }
        if self.repeated_operands.len() < operands.len() {
            self.repeated_operands.resize(operands.len(), Vec::new());
        }
        for (index, repeated) in self.repeated_operands[..operands.len()].iter_mut().enumerate() {
            let outputs = term_tables[operands[index].0].outputs(job.next_operands[index]);
            if index != job.inner && !(repeated.len() >= len && repeated.starts_with(outputs)) {
                repeated.clear();
                repeated.extend_from_slice(outputs);
                while repeated.len() < len {
                    repeated.extend_from_within(..repeated.len().min(len - repeated.len()));
                }
            }
        }
        let get_operand = |index: usize| match job.next_operands[index] {
            first if index == job.inner => term_tables[operands[index].0]
                .outputs_in_range(first + indices.start as TermId..first + indices.end as TermId),
            _ => &self.repeated_operands[index][..len],
        };
        let get_param = |index: usize| &self.repeated_params[index][..len];
        let columns = gather_kernel_inputs(inputs.kernel, get_param, get_operand);
        let results = &mut self.results[indices.start * inputs.row_count..][..len];
        inputs.kernel.run(&columns, results, interner, &mut self.registers)
    }

    /// Hashing a whole batch first lets the processor overlap the cache misses of the lookups.
    fn select_candidates(
        &mut self,
        job: &Job,
        indices: Range<usize>,
        definedness: Definedness,
        inputs: JobInputs<'_>,
        interner: &ValueInterner,
    ) {
        // A term that fails on some rows can still be a branch, but only of a conditional over
        // SMT-LIB sorts.
        let keeps_partial =
            !matches!(inputs.cost_model.grammar[job.nonterminal].sort, Sort::Domain(_));
        let is_defined = |outputs: &[Lane]| match definedness {
            Definedness::Total => true,
            Definedness::Partial if keeps_partial => outputs.iter().any(|&lane| lane != UNDEFINED),
            Definedness::Partial => !outputs.contains(&UNDEFINED),
            Definedness::Invalid => false,
        };
        let filter = inputs.cost_model.pruning_filter.as_ref();
        let results =
            self.results[indices.start * inputs.row_count..].chunks_exact(inputs.row_count);
        for (index, outputs) in indices.zip(results) {
            if (!inputs.is_bank_full || inputs.is_target(outputs))
                && is_defined(outputs)
                && filter.is_none_or(|filter| filter(job.nonterminal, job.rule, outputs, interner))
            {
                self.selected.push((index as u32, hash_outputs(outputs)));
            }
        }
    }
}
