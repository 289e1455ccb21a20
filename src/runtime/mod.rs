//! Work budgets, cancellation, statistics and memory accounting.

mod append;
mod budget;
pub mod memory;
mod parameter;
mod sharded_index;
mod stop_reason;
pub mod tuning;
mod workers;

pub use append::append_in_parallel;
pub use budget::{CancellationFlag, Context, Stats, Work, WorkBudget};
pub use sharded_index::{KeyPosition, MergedChunk, ShardedIndex, widen_hash};
pub use stop_reason::StopReason;
pub use workers::Workers;
