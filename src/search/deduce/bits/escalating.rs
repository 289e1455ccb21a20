//! The deducer for hard goals.

use super::promote::Promoter;
use super::{BitDeducer, BoolLayout};
use crate::problem::Derivation;
use crate::runtime::{Work, WorkBudget};
use crate::search::Goal;
use crate::search::bank::Bank;
use crate::search::deduce::Deducer;

/// Alternates term promotion with deduction, and eventually falls back to a bit cover.
pub struct EscalatingDeducer {
    base_deducer: BitDeducer,
    promoter: Promoter,
    /// The work remaining before bit covers are tried.
    work_before_cover: Work,
}

impl EscalatingDeducer {
    /// Creates a deducer that tries bit covers once it has spent `work_before_cover` on the bank's
    /// target goal.
    pub fn new(bank: &Bank, work_before_cover: Work) -> EscalatingDeducer {
        EscalatingDeducer {
            base_deducer: BitDeducer::new(bank, BoolLayout::Rows),
            promoter: Promoter::default(),
            work_before_cover,
        }
    }
}

impl Deducer for EscalatingDeducer {
    fn solve_goal(
        &mut self,
        bank: &mut Bank,
        goal: &Goal,
        max_size: u32,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        if !bank.is_target(goal) {
            return self.base_deducer.solve_goal(bank, goal, max_size, budget);
        }
        let work_limit = budget.remaining_work() / 2;
        self.work_before_cover = self.work_before_cover.saturating_sub(budget.remaining_work());
        let covered = (self.work_before_cover == 0).then(|| {
            budget.run_with_limit(work_limit, |budget| {
                self.base_deducer.solve_by_bit_cover(bank, goal, max_size, budget)
            })
        });
        let work_limit = budget.remaining_work() / 3;
        let promoted = |budget: &mut WorkBudget| self.promoter.solve(bank, goal, max_size, budget);
        covered
            .flatten()
            .or_else(|| budget.run_with_limit(work_limit, promoted))
            .or_else(|| self.base_deducer.solve_goal(bank, goal, max_size, budget))
    }
}
