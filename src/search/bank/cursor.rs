//! Incremental reading of a growing term table.

use super::term_table::{TermId, TermTable};
use crate::theory::batch_eval::Lane;

/// The position up to which one reader has seen a [`TermTable`].
#[derive(Clone, Copy, Debug, Default)]
pub struct TermCursor(TermId);

impl TermCursor {
    /// Yields the terms added to `table` since the last call, with their outputs. They count as
    /// seen even if the iterator is not consumed.
    pub fn read_new_terms<'a>(
        &mut self,
        table: &'a TermTable,
    ) -> impl ExactSizeIterator<Item = (TermId, &'a [Lane])> + use<'a> {
        let ids = std::mem::replace(&mut self.0, table.len())..table.len();
        ids.clone().zip(table.outputs_in_range(ids).chunks_exact(table.row_count()))
    }
}
