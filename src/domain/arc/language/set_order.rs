//! The order in which sets are iterated, which the original language leaves to Python's hashing.
//!
//! A primitive whose result depends on that order calls [`choose_index`]. By default that fails, so
//! every defined result holds under any order. [`in_ascending_order`] fixes one order instead, and
//! [`evaluate_in_every_order`] backtracks over all choices.

use std::cell::{Cell, RefCell};

/// The maximum number of runs in one [`evaluate_in_every_order`], nested runs included.
const MAX_RUNS: u32 = 2_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Strict,
    Ascending,
    Backtracking,
}

/// The choices of one run: those of a prefix are replayed, and later ones take index 0.
#[derive(Default)]
struct ChoiceTrail {
    /// The chosen index and the number of alternatives at each choice point.
    choices: Vec<(usize, usize)>,
    position: usize,
}

thread_local! {
    static MODE: Cell<Mode> = const { Cell::new(Mode::Strict) };
    static TRAIL: RefCell<ChoiceTrail> = RefCell::default();
    static RERUN_COUNT: Cell<u32> = const { Cell::new(0) };
}

/// Whether sets are iterated in ascending order.
pub(super) fn is_ascending() -> bool {
    MODE.get() == Mode::Ascending
}

/// Runs `job` with sets in ascending order, unless all orders are being enumerated.
pub fn in_ascending_order<T>(job: impl FnOnce() -> T) -> T {
    let outer_mode = MODE.get();
    if outer_mode == Mode::Strict {
        MODE.set(Mode::Ascending);
    }
    let result = job();
    MODE.set(outer_mode);
    result
}

/// Selects one of `count` alternatives that only set order decides between. Index 0 must be the
/// result under ascending order.
pub(super) fn choose_index(count: usize) -> Option<usize> {
    match MODE.get() {
        _ if count <= 1 => (count == 1).then_some(0),
        Mode::Strict => None,
        Mode::Ascending => Some(0),
        Mode::Backtracking => TRAIL.with_borrow_mut(|trail| {
            if trail.position == trail.choices.len() {
                trail.choices.push((0, count));
            }
            trail.position += 1;
            Some(trail.choices[trail.position - 1].0)
        }),
    }
}

/// Selects one of `alternatives`, as [`choose_index`] does.
pub(super) fn choose_item<T>(alternatives: impl Iterator<Item = T> + Clone) -> Option<T> {
    let mut alternatives = alternatives;
    alternatives.nth(choose_index(alternatives.clone().count())?)
}

/// The distinct results of `job` over all choices; `None` if a run fails or there are more than
/// `max_results`.
fn collect_results<T: PartialEq>(
    max_results: usize,
    mut job: impl FnMut() -> Option<T>,
) -> Option<Vec<T>> {
    let outer_trail = TRAIL.take();
    let mut results = Vec::new();
    let is_complete = loop {
        let Some(result) = job() else { break false };
        if !results.contains(&result) {
            results.push(result);
        }
        let has_next = TRAIL.with_borrow_mut(|trail| {
            while trail.choices.pop_if(|(index, count)| *index + 1 == *count).is_some() {}
            trail.position = 0;
            trail.choices.last_mut().map(|(index, _)| *index += 1).is_some()
        });
        let is_within_limits = results.len() <= max_results && RERUN_COUNT.get() < MAX_RUNS;
        if !has_next || !is_within_limits {
            break is_within_limits;
        }
        RERUN_COUNT.set(RERUN_COUNT.get() + 1);
    };
    TRAIL.set(outer_trail);
    is_complete.then_some(results)
}

/// Runs `job`. While backtracking, its choices become one choice among its distinct results, so
/// that choices without effect do not multiply.
pub(super) fn merge_choices<T: PartialEq>(mut job: impl FnMut() -> Option<T>) -> Option<T> {
    if MODE.get() != Mode::Backtracking {
        return job();
    }
    let mut results = collect_results(usize::MAX, job)?;
    Some(results.swap_remove(choose_index(results.len())?))
}

/// The result of `job` if it is the same under every set order; `None` if it is not, or if there
/// are too many orders to try.
pub fn evaluate_in_every_order<T: PartialEq>(job: impl FnMut() -> Option<T>) -> Option<T> {
    let outer_mode = MODE.replace(Mode::Backtracking);
    RERUN_COUNT.set(0);
    let results = collect_results(1, job);
    MODE.set(outer_mode);
    results?.pop()
}
