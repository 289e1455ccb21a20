//! The strategies that proposals guide, and the searches of the Narcissus paper.

mod strategy;

use std::sync::{Arc, Mutex, PoisonError};

use self::strategy::GuidedStrategy;
pub use self::strategy::build_guided_cost_model;
use crate::guide::{
    Finding, GuidanceModel, Heuristic, Proposal, ProposalSource, Settings, UntypedTerm,
};
use crate::problem::{Function, Symbol, Term};
use crate::runtime::tuning;
use crate::search::bank::CostModel;
use crate::search::guided::{BeamSearch, GeneticSearch, ProposalReplay};
use crate::search::portfolio::PortfolioEntry;
use crate::search::{BudgetSchedule, Engine, EngineConfig, Task};

/// The reason that a guided strategy gives for ending. It may be the last strategy to end, so the
/// reason must hold without proposals.
pub(super) const EXHAUSTION_REASON: &str = "the search space is exhausted without a solution";

/// Which search runs on examples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Search {
    /// Every applicable strategy, guided and unguided
    #[default]
    Auto,
    /// Evolve whole programs by resampling subtrees
    Genetic,
    /// Combine the best sub-programs in order of cost
    Beam,
    /// Enumerate in order of the number of rules, unguided
    Bfs,
    /// Only test the proposals, without search
    Proposals,
}

/// The findings of a run, each with the name of its function.
pub type FindingLog = Mutex<Vec<(Symbol, Finding)>>;

/// The proposals and the options for guided search.
#[derive(Clone, Debug)]
pub struct Guidance {
    /// Untyped candidate programs from any source.
    pub proposals: Arc<[Proposal]>,
    /// Further proposals, requested only if the problem is still open or ambiguous after a short
    /// unguided search.
    pub source: Option<Arc<ProposalSource>>,
    /// Collects the findings about each function, if set.
    pub findings: Option<Arc<FindingLog>>,
    /// The settings for deriving a heuristic from `proposals`.
    pub settings: Settings,
    /// The search algorithm that uses the heuristic.
    pub search: Search,
    /// The population size of [`Search::Genetic`].
    pub population: usize,
    /// The number of operands that [`Search::Beam`] keeps.
    pub pool: usize,
    /// Whether the genetic, beam and breadth-first searches also join partial solutions by a
    /// decision tree.
    pub unify: bool,
    /// Whether [`Search::Auto`] uses programs that satisfy some of the examples as proposals.
    pub self_proposals: bool,
    /// The current self-proposals for each function. Clones share them.
    pub partial_solutions: Arc<Mutex<Vec<Proposal>>>,
}

impl Default for Guidance {
    fn default() -> Self {
        let (proposals, settings, search, partial_solutions) = Default::default();
        Guidance {
            proposals,
            source: None,
            findings: None,
            settings,
            search,
            population: 50,
            pool: 1000,
            unify: true,
            self_proposals: false,
            partial_solutions,
        }
    }
}

impl Guidance {
    /// Selects the bodies proposed for `function`, including those that `source` has delivered.
    pub fn select_bodies(&self, function: &Function) -> Vec<UntypedTerm> {
        let received = self.source.as_ref().and_then(|source| source.get_received());
        let lists = std::iter::once(&self.proposals).chain(&received);
        lists.flat_map(|proposals| Proposal::select_bodies(proposals, function)).collect()
    }

    /// Records `finding` about `function`, if findings are collected.
    pub fn record_finding(&self, function: &Function, finding: Finding) {
        if let Some(findings) = &self.findings {
            findings
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push((function.name.clone(), finding));
        }
    }

    /// Builds the guidance model for `function` from its proposals.
    pub fn build_model(&self, function: &Function) -> GuidanceModel {
        GuidanceModel::new(function, &self.select_bodies(function), self.settings)
    }

    /// Selects the bodies proposed for `function`, including its current self-proposals.
    pub fn select_latest_bodies(&self, function: &Function) -> Vec<UntypedTerm> {
        let partial_solutions =
            self.partial_solutions.lock().unwrap_or_else(PoisonError::into_inner);
        let function_proposals = partial_solutions
            .iter()
            .filter(|proposal| proposal.function.as_ref() == Some(&function.name));
        let mut bodies = self.select_bodies(function);
        bodies.extend(function_proposals.map(|proposal| proposal.body.clone()));
        bodies
    }

    /// Builds the portfolio for `task` from the `unguided` portfolio.
    pub fn build_portfolio(
        &self,
        task: &Arc<Task>,
        build_main_config: fn(&Task) -> EngineConfig,
        unguided: Vec<PortfolioEntry<'static, Term>>,
    ) -> Vec<PortfolioEntry<'static, Term>> {
        if self.search == Search::Auto {
            return unguided
                .into_iter()
                .chain(self.build_guided_entry(task, build_main_config))
                .collect();
        }
        let guide = Arc::new(self.build_model(&task.function));
        let max_leaves = if self.unify { BudgetSchedule::default().max_leaves } else { |_, _| 1 };
        let build_config = |name| EngineConfig {
            name,
            schedule: BudgetSchedule { max_leaves, ..BudgetSchedule::default() },
            ..EngineConfig::exhaustive(task)
        };
        let (population, pool) = (self.population.max(1), self.pool.max(1));
        let engine = match self.search {
            Search::Genetic => Engine::new(task.clone(), build_config("genetic")).with_enumerator(
                move |bank, goal| GeneticSearch::new(guide.clone(), population, bank, goal),
            ),
            Search::Beam => Engine::new(task.clone(), build_config("beam"))
                .with_enumerator(move |_, _| BeamSearch::new(guide.clone(), pool)),
            Search::Bfs => {
                let costs = vec![Some(1); guide.grammar.rules().len()];
                let cost_model = CostModel { costs, ..CostModel::by_size(guide.grammar.clone()) };
                Engine::new(task.clone(), EngineConfig { cost_model, ..build_config("bfs") })
            }
            Search::Proposals | Search::Auto => {
                return vec![PortfolioEntry::new(ProposalReplay::new(task.clone(), guide), 1)];
            }
        };
        vec![PortfolioEntry::new(engine, 1)]
    }

    /// Builds the guided entry of the default portfolio. Its weight is less than any unguided
    /// engine's, which bounds the slowdown from misleading proposals.
    fn build_guided_entry(
        &self,
        task: &Arc<Task>,
        build_main_config: fn(&Task) -> EngineConfig,
    ) -> Option<PortfolioEntry<'static, Term>> {
        let (weight, start_delay) = match self.settings.heuristic {
            Heuristic::None => return None,
            _ if !self.proposals.is_empty() => (2, tuning::GUIDED_START_DELAY.get()),
            _ if self.self_proposals || self.source.is_some() => {
                (1, tuning::GUIDED_SELF_PROPOSAL_START_DELAY.get())
            }
            _ => return None,
        };
        Some(
            PortfolioEntry::new(
                GuidedStrategy::new(task.clone(), self.clone(), build_main_config),
                weight,
            )
            .with_start_delay(start_delay),
        )
    }
}
