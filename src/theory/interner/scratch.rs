//! Scratch interners: threads intern values on top of a shared, frozen interner, which then merges
//! their additions.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Checkpoint, FIRST_BIG_INT, Span, ValueInterner};
use crate::runtime::{KeyPosition, MergedChunk, append_in_parallel};
use crate::theory::batch_eval::{Lane, has_undefined};
use crate::theory::{Char, Sort, Value};

/// What a scratch interner has that its base lacks.
#[derive(Debug)]
pub struct InternerAdditions {
    base_counts: Checkpoint,
    chars: Vec<Char>,
    spans: Vec<Span>,
    text_hashes: Vec<u32>,
    values: Vec<Value>,
}

/// Translates the lanes of a scratch interner to those of its base after the merge.
#[derive(Debug)]
pub struct LaneMap {
    base_counts: Checkpoint,
    text_ids: Vec<u32>,
    value_ids: Vec<u32>,
}

impl InternerAdditions {
    /// Whether no value was added.
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty() && self.values.is_empty()
    }

    /// The characters of string `index`, unless it shares those of the base.
    #[inline]
    fn get_own_chars(&self, index: u32) -> Option<&[Char]> {
        self.spans[index as usize].slice_from(&self.chars, self.base_counts.char_count)
    }
}

impl LaneMap {
    /// Translates `lanes`, which have the sort `sort`.
    #[inline]
    pub fn translate_lanes(&self, sort: Sort, lanes: &mut [Lane]) {
        let (ids, base_count, offset) = match sort {
            _ if !has_undefined(sort) => return,
            Sort::String => (&self.text_ids, self.base_counts.text_count, 0),
            Sort::Int | Sort::Real => {
                (&self.value_ids, self.base_counts.value_count, FIRST_BIG_INT)
            }
            _ => (&self.value_ids, self.base_counts.value_count, 0),
        };
        for lane in lanes {
            if let Some(&id) = ids.get(lane.wrapping_sub(offset + base_count as Lane) as usize) {
                *lane = offset + Lane::from(id);
            }
        }
    }
}

impl ValueInterner {
    /// Creates a scratch interner that has the lanes of `base`, which is not one itself.
    pub fn with_base(base: Arc<ValueInterner>) -> ValueInterner {
        debug_assert!(base.base.is_none());
        ValueInterner {
            base_counts: base.create_checkpoint(),
            max_text_len: base.max_text_len,
            base: Some(base),
            ..ValueInterner::new_empty()
        }
    }

    /// Releases the base of a scratch interner.
    pub fn into_additions(self) -> InternerAdditions {
        let ValueInterner { base_counts, chars, spans, text_hashes, values, .. } = self;
        InternerAdditions { base_counts, chars, spans, text_hashes, values }
    }

    /// Interns `additions` in order, on the current rayon pool. They come from scratch interners
    /// on the current state of this one.
    pub fn merge_additions(&mut self, additions: &[InternerAdditions]) -> Vec<LaneMap> {
        let base_counts = self.create_checkpoint();
        let hashes: Vec<&[u32]> = additions.iter().map(|added| &added.text_hashes[..]).collect();
        let get_text = |KeyPosition { chunk, index }| {
            let shared = || additions[chunk].spans[index].slice_from(&self.chars, 0);
            additions[chunk].get_own_chars(index as u32).or_else(shared)
        };
        let first_id = self.spans.len() as u32;
        let merged =
            self.text_ids.merge_chunks(first_id, &hashes, |a, b| get_text(a) == get_text(b));

        let list_own_chars = |chunk: usize| {
            merged[chunk]
                .new_indices
                .iter()
                .filter_map(move |&index| additions[chunk].get_own_chars(index))
        };
        let count_chars = |chunk: usize| list_own_chars(chunk).map(<[Char]>::len).sum::<usize>();
        let char_counts: Vec<usize> = (0..merged.len()).into_par_iter().map(count_chars).collect();
        append_in_parallel(&mut self.chars, &char_counts, |chunk, writer| {
            list_own_chars(chunk).for_each(|text| writer.write(text));
        });
        let text_counts: Vec<usize> = merged.iter().map(|chunk| chunk.new_indices.len()).collect();
        append_in_parallel(&mut self.spans, &text_counts, |chunk, writer| {
            let mut start = base_counts.char_count + char_counts[..chunk].iter().sum::<usize>();
            for &index in &merged[chunk].new_indices {
                writer.write(&[match additions[chunk].get_own_chars(index) {
                    Some(text) => {
                        start += text.len();
                        Span::from(start - text.len()..start)
                    }
                    None => additions[chunk].spans[index as usize],
                }]);
            }
        });

        let build_map = |(added, chunk): (&InternerAdditions, MergedChunk)| LaneMap {
            base_counts,
            text_ids: chunk.ids,
            value_ids: added.values.iter().map(|value| self.intern_value(value) as u32).collect(),
        };
        additions.iter().zip(merged).map(build_map).collect()
    }
}
