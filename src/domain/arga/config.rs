//! The search configuration for ARGA.

use std::sync::Arc;

use itertools::Itertools;

use super::learner::RuleLearner;
use crate::problem::Term;
use crate::search::config::{DomainSearch, Guidance, build_engine_entries};
use crate::search::portfolio::PortfolioEntry;
use crate::search::{EngineConfig, Task};

/// The strategies of this domain.
pub(super) struct ArgaSearch;

impl DomainSearch for ArgaSearch {
    fn get_config_builder(&self) -> fn(&Task) -> EngineConfig {
        EngineConfig::exhaustive
    }

    fn build_entries(
        &self,
        task: &Arc<Task>,
        guidance: &Guidance,
    ) -> Vec<PortfolioEntry<'static, Term>> {
        let mut entries = build_engine_entries(task, EngineConfig::exhaustive(task));
        let learner = RuleLearner::new(task.clone(), collect_proposal_subterms(task, guidance));
        entries.push(PortfolioEntry::new(learner, 400));
        entries
    }
}

/// Collects the subterms of the proposals that the grammar derives without repair.
fn collect_proposal_subterms(task: &Task, guidance: &Guidance) -> Vec<Term> {
    if guidance.proposals.is_empty() {
        return Vec::new();
    }
    let guide = guidance.build_model(&task.function);
    let subterms = guide
        .proposals
        .iter()
        .flat_map(|proposal| guide.sketches.iter_subsketches(proposal.sketch));
    let hole_free = subterms.unique().filter(|&id| guide.sketches.get_hole_count(id) == 0);
    hole_free.map(|id| guide.sketches.build_template(&guide.base_grammar, id).0).collect()
}
