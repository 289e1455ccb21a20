//! Delimited text files: their dialect, their rows, and the writing of predicted cells.

mod fill;
mod header;
mod layout;
mod records;
mod rows;

pub use fill::FillSummary;
pub(super) use fill::{TableStream, fill_table};
pub use layout::TableFormat;
pub(super) use rows::{Row, Table, choose_column_names};
