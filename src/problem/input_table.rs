//! The inputs of examples or sample points, stored by column.

use super::Binding;
use crate::theory::batch_eval::Lane;
use crate::theory::{Value, ValueInterner};

/// The inputs that terms are evaluated on: one column of lanes for each parameter.
#[derive(Clone, Debug)]
pub struct InputTable {
    /// Encodes the lanes.
    pub interner: ValueInterner,
    /// The columns, each of length `row_count`.
    pub columns: Vec<Vec<Lane>>,
    /// The number of rows; at least one.
    pub row_count: usize,
}

impl InputTable {
    /// The table with one row for each tuple of `inputs`.
    pub fn new<'a>(
        params: &[Binding],
        inputs: impl IntoIterator<Item = &'a [Value]>,
    ) -> InputTable {
        let mut table = InputTable {
            interner: ValueInterner::default(),
            columns: vec![Vec::new(); params.len()],
            row_count: 0,
        };
        for row in inputs {
            table.row_count += 1;
            for ((column, param), value) in table.columns.iter_mut().zip(params).zip(row) {
                column.push(table.interner.encode(param.sort, value));
            }
        }
        table
    }
}
