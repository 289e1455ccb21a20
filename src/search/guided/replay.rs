//! Evaluates the proposals unmodified.

use std::sync::Arc;

use crate::guide::GuidanceModel;
use crate::problem::Term;
use crate::runtime::WorkBudget;
use crate::search::{StepResult, Strategy, Task};

/// A [`Strategy`] that evaluates each proposal without holes, the most frequent first.
pub struct ProposalReplay {
    task: Arc<Task>,
    guide: Arc<GuidanceModel>,
}

impl ProposalReplay {
    /// The strategy for the proposals of `guide`.
    pub fn new(task: Arc<Task>, guide: Arc<GuidanceModel>) -> ProposalReplay {
        ProposalReplay { task, guide }
    }
}

impl Strategy<Term> for ProposalReplay {
    fn name(&self) -> &'static str {
        "proposals"
    }

    fn run_step(&mut self, budget: &mut WorkBudget) -> StepResult<Term> {
        let Task { function, examples, .. } = &*self.task;
        let mut best: Option<Term> = None;
        for derivation in self.guide.iter_complete_derivations() {
            let weight_bound = best
                .as_ref()
                .map(|best| function.compute_weight(best))
                .or(function.max_weight.map(|max_weight| max_weight.saturating_add(1)));
            if weight_bound.is_some_and(|weight| derivation.weight() >= weight) {
                continue;
            }
            if best.is_none() && budget.reserve_programs(1) == 0 {
                break;
            }
            let term = self.guide.base_grammar.build_term(&derivation);
            if examples.iter().all(|example| {
                budget.charge_work(40 * term.size() as usize) && example.is_satisfied_by(&term)
            }) {
                best = Some(term);
            }
        }
        best.map_or_else(
            || {
                StepResult::Exhausted(
                    "no proposal is in the grammar and satisfies the examples".into(),
                )
            },
            StepResult::Found,
        )
    }
}
