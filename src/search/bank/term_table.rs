//! The banked terms of one nonterminal.

use std::ops::Range;

use crate::problem::RuleId;
use crate::runtime::{KeyPosition, ShardedIndex, append_in_parallel};
use crate::search::Goal;
use crate::theory::batch_eval::Lane;
use crate::theory::short_hash;

/// A term's index in its [`TermTable`]. Terms are in order of cost.
pub type TermId = u32;

#[derive(Clone, Copy, Debug)]
struct Entry {
    rule: u32,
    size: u32,
    first_operand: u32,
}

/// Terms with distinct outputs, stored contiguously in flat vectors.
#[derive(Clone, Debug)]
pub struct TermTable {
    row_count: usize,
    outputs: Vec<Lane>,
    entries: Vec<Entry>,
    operands: Vec<TermId>,
    index: ShardedIndex,
    /// Each cost that has terms, with the end index of its terms.
    levels: Vec<(u32, TermId)>,
    /// The maximum number of additional terms with the same outputs, and the number stored for each
    /// first term.
    pub(super) max_duplicates: usize,
    duplicate_counts: foldhash::HashMap<TermId, usize>,
}

/// Terms of one rule that wait for [`TermTable::merge_terms`].
#[derive(Debug, Default)]
pub(super) struct PendingTerms {
    pub hashes: Vec<u32>,
    pub outputs: Vec<Lane>,
    operands: Vec<TermId>,
    sizes: Vec<u32>,
}

impl PendingTerms {
    #[inline]
    pub fn push(&mut self, hash: u32, outputs: &[Lane], operands: &[TermId], size: u32) {
        self.hashes.push(hash);
        self.outputs.extend_from_slice(outputs);
        self.operands.extend(operands.iter().copied());
        self.sizes.push(size);
    }

    pub fn clear(&mut self) {
        self.hashes.clear();
        self.outputs.clear();
        self.operands.clear();
        self.sizes.clear();
    }
}

impl TermTable {
    pub(super) fn new(row_count: usize) -> TermTable {
        let (outputs, entries, operands, index, levels, duplicate_counts) = Default::default();
        TermTable {
            row_count,
            outputs,
            entries,
            operands,
            index,
            levels,
            max_duplicates: 0,
            duplicate_counts,
        }
    }

    /// The number of terms.
    #[inline]
    pub fn len(&self) -> TermId {
        self.entries.len() as TermId
    }

    /// The number of outputs of each term.
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// Whether there is no term.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// A term's value on each row.
    #[inline]
    pub fn outputs(&self, id: TermId) -> &[Lane] {
        self.outputs_in_range(id..id + 1)
    }

    /// The concatenated outputs of the terms `ids`.
    #[inline]
    pub fn outputs_in_range(&self, ids: Range<TermId>) -> &[Lane] {
        &self.outputs[ids.start as usize * self.row_count..ids.end as usize * self.row_count]
    }

    /// Each term with its outputs, cheapest first.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (TermId, &[Lane])> + Clone {
        (0..self.len()).zip(self.outputs.chunks_exact(self.row_count))
    }

    /// A term's rule.
    #[inline]
    pub fn rule(&self, id: TermId) -> RuleId {
        RuleId(self.entries[id as usize].rule as usize)
    }

    /// A term's number of nodes.
    #[inline]
    pub fn size(&self, id: TermId) -> u32 {
        self.entries[id as usize].size
    }

    /// A term's operands, each an index into the table of its nonterminal in the rule.
    pub fn operands(&self, id: TermId) -> &[TermId] {
        let end = self
            .entries
            .get(id as usize + 1)
            .map_or(self.operands.len(), |next| next.first_operand as usize);
        &self.operands[self.entries[id as usize].first_operand as usize..end]
    }

    /// The term with exactly these `outputs`.
    #[inline]
    pub fn find_by_outputs(&self, outputs: &[Lane]) -> Option<TermId> {
        self.find_hashed(hash_outputs(outputs), outputs)
    }

    #[inline]
    pub(super) fn find_hashed(&self, hash: u32, outputs: &[Lane]) -> Option<TermId> {
        self.index.find(hash, |id| self.outputs(id) == outputs)
    }

    /// The cheapest term that satisfies `goal`. Unless the care set has every row, this is a linear
    /// scan.
    pub fn find_satisfying(&self, goal: &Goal) -> Option<TermId> {
        if goal.care_set.count() == self.row_count {
            return self.find_by_outputs(&goal.expected);
        }
        let first_row = goal.care_set.iter().next();
        let matches_first_row =
            |outputs: &[Lane]| first_row.is_none_or(|row| outputs[row] == goal.expected[row]);
        self.iter()
            .find(|(_, outputs)| matches_first_row(outputs) && goal.is_satisfied_by(outputs))
            .map(|(id, _)| id)
    }

    /// Each cost that has been enumerated in full and has terms, with those terms.
    pub fn levels(&self) -> impl Iterator<Item = (u32, Range<TermId>)> + '_ {
        let starts = [0].into_iter().chain(self.levels.iter().map(|&(_, end)| end));
        self.levels.iter().zip(starts).map(|(&(cost, end), start)| (cost, start..end))
    }

    /// Stores a term, unless one with the same `outputs` is already present.
    #[inline]
    pub(super) fn insert(
        &mut self,
        outputs: &[Lane],
        rule: RuleId,
        operands: &[TermId],
        size: u32,
    ) -> Option<TermId> {
        self.insert_hashed(hash_outputs(outputs), outputs, rule, operands, size)
    }

    #[inline]
    pub(super) fn insert_hashed(
        &mut self,
        hash: u32,
        outputs: &[Lane],
        rule: RuleId,
        operands: &[TermId],
        size: u32,
    ) -> Option<TermId> {
        let id = self.len();
        debug_assert_eq!(outputs.len(), self.row_count);
        let is_equal =
            |id: TermId| self.outputs[id as usize * self.row_count..][..self.row_count] == *outputs;
        match self.index.find_or_insert(hash, id, is_equal) {
            None => {}
            Some(_) if self.max_duplicates == 0 => return None,
            Some(original) => {
                let duplicate_count = self.duplicate_counts.entry(original).or_default();
                if *duplicate_count >= self.max_duplicates {
                    return None;
                }
                *duplicate_count += 1;
            }
        }
        self.entries.push(Entry {
            rule: rule.0 as u32,
            size,
            first_operand: self.operands.len() as u32,
        });
        self.operands.extend_from_slice(operands);
        self.outputs.extend_from_slice(outputs);
        Some(id)
    }

    /// Stores the first of each set of equivalent terms in `chunks`, in order, on the current rayon
    /// pool. They all apply `rule`, and none is equivalent to a stored term.
    pub(super) fn merge_terms(&mut self, rule: RuleId, chunks: &[PendingTerms]) {
        let Some(sample) = chunks.iter().find(|chunk| !chunk.sizes.is_empty()) else { return };
        let (row_count, arity) = (self.row_count, sample.operands.len() / sample.sizes.len());
        let get_outputs =
            |key: KeyPosition| &chunks[key.chunk].outputs[key.index * row_count..][..row_count];
        let hashes: Vec<&[u32]> = chunks.iter().map(|chunk| &chunk.hashes[..]).collect();
        let (first_id, first_operand) = (self.len(), self.operands.len() as u32);
        let merged =
            self.index.merge_chunks(first_id, &hashes, |a, b| get_outputs(a) == get_outputs(b));
        let scale_counts = |factor: usize| -> Vec<usize> {
            merged.iter().map(|chunk| chunk.new_indices.len() * factor).collect()
        };
        let list_new = |chunk: usize| merged[chunk].new_indices.iter().map(|&index| index as usize);
        append_in_parallel(&mut self.outputs, &scale_counts(row_count), |chunk, writer| {
            list_new(chunk)
                .for_each(|index| writer.write(get_outputs(KeyPosition { chunk, index })));
        });
        append_in_parallel(&mut self.operands, &scale_counts(arity), |chunk, writer| {
            list_new(chunk)
                .for_each(|index| writer.write(&chunks[chunk].operands[index * arity..][..arity]));
        });
        append_in_parallel(&mut self.entries, &scale_counts(1), |chunk, writer| {
            for index in list_new(chunk) {
                let first_operand =
                    first_operand + (merged[chunk].ids[index] - first_id) * arity as u32;
                writer.write(&[Entry {
                    rule: rule.0 as u32,
                    size: chunks[chunk].sizes[index],
                    first_operand,
                }]);
            }
        });
    }

    /// The greatest cost in [`TermTable::levels`].
    pub(super) fn max_level_cost(&self) -> Option<u32> {
        self.levels.last().map(|&(cost, _)| cost)
    }

    /// Records that the terms added since the last call have cost `cost`. Returns whether there are
    /// any.
    pub(super) fn close_level(&mut self, cost: u32) -> bool {
        debug_assert_eq!(self.outputs.len(), self.entries.len() * self.row_count);
        let has_new_terms = self.len() > self.levels.last().map_or(0, |&(_, end)| end);
        if has_new_terms {
            debug_assert!(self.max_level_cost().is_none_or(|previous| previous < cost));
            debug_assert!(self.find_by_outputs(self.outputs(self.len() - 1)).is_some());
            self.levels.push((cost, self.len()));
        }
        has_new_terms
    }

    pub(super) fn memory_bytes(&self) -> usize {
        size_of_val(&self.outputs[..])
            + size_of_val(&self.entries[..])
            + size_of_val(&self.operands[..])
            + self.index.heap_bytes()
    }
}

#[inline]
pub(super) fn hash_outputs(outputs: &[Lane]) -> u32 {
    short_hash(outputs)
}
