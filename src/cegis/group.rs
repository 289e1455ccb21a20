//! A portfolio that runs as one strategy.

use crate::runtime::WorkBudget;
use crate::search::portfolio::PortfolioEntry;
use crate::search::{StepResult, Strategy};

/// Interleaves strategies on one thread. Unlike separate portfolio entries, they keep their start
/// delays when other threads are idle.
pub struct StrategyGroup<'a, T> {
    entries: Vec<PortfolioEntry<'a, T>>,
    /// The name of the strategy that ran last.
    name: &'static str,
}

impl<'a, T> StrategyGroup<'a, T> {
    pub fn new(entries: Vec<PortfolioEntry<'a, T>>) -> Self {
        StrategyGroup { name: entries.first().map_or("empty group", PortfolioEntry::name), entries }
    }
}

impl<T> Strategy<T> for StrategyGroup<'_, T> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn run_step(&mut self, budget: &mut WorkBudget) -> StepResult<T> {
        let next = (0..self.entries.len()).min_by_key(|&index| self.entries[index].virtual_time());
        let Some(next) = next else { return StepResult::Exhausted("no strategy applies".into()) };
        let result = self.entries[next].run_slice(budget);
        self.name = self.entries[next].name();
        match result {
            StepResult::Exhausted(reason) if self.entries.len() > 1 => {
                log::debug!("{}: exhausted: {reason}", self.name);
                self.entries.remove(next);
                StepResult::Pending
            }
            result => result,
        }
    }

    fn best_solution(&self) -> Option<T> {
        self.entries.iter().find_map(PortfolioEntry::best_solution)
    }
}
