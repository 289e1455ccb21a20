//! Counts the work of primitives, including those that closures call.

use std::cell::{Cell, RefCell};

use crate::runtime::CancellationFlag;
use crate::theory::{Primitive, Value};

/// The work of one call, besides that for the size of its operands and result.
const WORK_PER_CALL: usize = 80;
/// Cancellation is polled each time this bit of the remaining work changes.
const POLL_BIT: u32 = 18;
/// The work for each heap byte of an operand or a result.
const WORK_PER_BYTE: usize = 1;

thread_local! {
    /// The remaining work of the enclosing [`measure_work`], or `None` outside one.
    static REMAINING_WORK: Cell<Option<usize>> = const { Cell::new(None) };
    /// The flag that cancels the latest [`measure_work`].
    static STOP: RefCell<Option<CancellationFlag>> = const { RefCell::new(None) };
}

/// Charges `work`; `None` if the enclosing [`measure_work`] is over its limit or cancelled.
pub(super) fn charge_work(work: usize) -> Option<()> {
    let Some(previous) = REMAINING_WORK.get() else { return Some(()) };
    let remaining = previous.saturating_sub(work);
    REMAINING_WORK.set(Some(remaining));
    let is_cancelled = (previous ^ remaining) >> POLL_BIT != 0
        && STOP.with_borrow(|stop| stop.as_ref().is_some_and(CancellationFlag::is_raised));
    (remaining > 0 && !is_cancelled).then_some(())
}

/// Applies `primitive` to `operands`, and charges the work.
pub fn apply_primitive(primitive: &Primitive, operands: &[Value]) -> Option<Value> {
    let byte_count: usize = operands.iter().map(Value::heap_bytes).sum();
    charge_work(WORK_PER_CALL + WORK_PER_BYTE * byte_count)?;
    let result = (primitive.apply)(operands)?;
    charge_work(WORK_PER_BYTE * result.heap_bytes()).map(|()| result)
}

/// Runs `job`, in which primitives fail after `limit` work or soon after `stop` is raised, and
/// returns its result and its work.
pub fn measure_work<T>(
    limit: usize,
    stop: &CancellationFlag,
    job: impl FnOnce() -> T,
) -> (T, usize) {
    STOP.set(Some(stop.clone()));
    let outer_remaining = REMAINING_WORK.replace(Some(limit));
    let result = job();
    (result, limit - REMAINING_WORK.replace(outer_remaining).unwrap_or(0))
}
