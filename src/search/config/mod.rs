//! The strategies for a function given by examples.

mod bits;
mod guided;
mod infeasibility;
mod intent;
mod text;

use std::sync::Arc;

pub use guided::{Guidance, Search, build_guided_cost_model};
pub use infeasibility::{ProofInputs, attach_prover};
pub use intent::solve_ranked_task;

pub use text::uses_sort;

use super::portfolio::{PortfolioEntry, run_portfolio};
use super::{Engine, EngineConfig, Outcome, Task};
use crate::problem::{Problem, Term};
use crate::runtime::Context;
use crate::theory::{Op, Sort};
use crate::unrealizability::prove_infeasible;

/// The number of examples from which infeasibility is proved.
const MAX_PROOF_EXAMPLES: usize = 64;

/// The search configuration of a language outside SMT-LIB.
pub trait DomainSearch: Sync {
    /// The function that configures the main engine, which guided search also uses.
    fn get_config_builder(&self) -> fn(&Task) -> EngineConfig;

    /// Builds the strategies that run alongside the guided one.
    fn build_entries(
        &self,
        task: &Arc<Task>,
        guidance: &Guidance,
    ) -> Vec<PortfolioEntry<'static, Term>>;

    /// Whether the entries for `task` use the proposals themselves, so that the default search
    /// needs no guided strategy.
    fn is_self_guided(&self, _task: &Task) -> bool {
        false
    }
}

/// Finds a body for the task's function, whose grammar derives some term of SMT-LIB.
pub fn solve_task(task: Task, guidance: &Guidance, context: &Context) -> Outcome<Term> {
    solve_domain_task(task, None, guidance, context)
}

/// Finds a body for the task's function with the strategies of `domain`, or those of SMT-LIB if it
/// is `None`.
pub fn solve_domain_task(
    task: Task,
    domain: Option<&dyn DomainSearch>,
    guidance: &Guidance,
    context: &Context,
) -> Outcome<Term> {
    if task.examples.is_empty() {
        let smallest = task.function.grammar.find_smallest_term();
        return smallest.map_or_else(
            || Outcome::Failed("the grammar has no closed term".into()),
            Outcome::Solved,
        );
    }
    if let Some(reason) = prove_infeasible(&task.function, &task.examples) {
        return Outcome::Infeasible(reason);
    }
    let task = Arc::new(task);
    let portfolio = match domain {
        Some(domain) if guidance.search == Search::Auto && domain.is_self_guided(&task) => {
            domain.build_entries(&task, guidance)
        }
        Some(domain) => guidance.build_portfolio(
            &task,
            domain.get_config_builder(),
            domain.build_entries(&task, guidance),
        ),
        None => build_portfolio(&task, guidance),
    };
    match (domain, guidance.search) {
        (None, Search::Auto) => run_portfolio_with_prover(portfolio, &task, context),
        _ => run_portfolio(portfolio, context),
    }
}

/// Runs `portfolio`, and also tries to prove that `task` is infeasible.
fn run_portfolio_with_prover(
    portfolio: Vec<PortfolioEntry<'_, Term>>,
    task: &Task,
    context: &Context,
) -> Outcome<Term> {
    let build_formula = || {
        let examples = &task.examples[..task.examples.len().min(MAX_PROOF_EXAMPLES)];
        let constraints = Problem::from_examples(task.function.clone(), examples).constraints;
        constraints.into_iter().reduce(|left, right| Term::op(Op::And, [left, right]))
    };
    let list_points = || vec![Vec::new()];
    let functions = std::slice::from_ref(&task.function);
    let inputs =
        ProofInputs { functions, build_formula: &build_formula, list_points: &list_points };
    run_portfolio(attach_prover(portfolio, inputs), context)
}

/// Selects the engine configuration for the theory of `task`.
pub fn select_main_config(task: &Task) -> EngineConfig {
    match &*task.function.grammar {
        grammar if text::uses_sort(grammar, Sort::String) => text::build_pruned_config(task),
        grammar if text::uses_sort(grammar, Sort::Int) => text::build_integer_config(task),
        grammar if bits::is_applicable(grammar) => bits::build_deduction_config(task),
        _ => EngineConfig::exhaustive(task),
    }
}

/// Builds the entries for the engine with `config`, and for enumeration by weight if `task` bounds
/// the weight.
pub fn build_engine_entries(
    task: &Arc<Task>,
    config: EngineConfig,
) -> Vec<PortfolioEntry<'static, Term>> {
    let by_weight = task.function.max_weight.map(|_| EngineConfig::by_weight(task));
    let configs = std::iter::once(config).chain(by_weight);
    configs.map(|config| PortfolioEntry::new(Engine::new(task.clone(), config), 4)).collect()
}

/// Builds the portfolio for `task`.
pub fn build_portfolio(
    task: &Arc<Task>,
    guidance: &Guidance,
) -> Vec<PortfolioEntry<'static, Term>> {
    let engine = |config: EngineConfig| PortfolioEntry::new(Engine::new(task.clone(), config), 4);
    let mut portfolio = build_engine_entries(task, select_main_config(task));
    let is_unbounded = task.function.max_weight.is_none();
    if is_unbounded && bits::is_applicable(&task.function.grammar) {
        portfolio = bits::build_portfolio(task);
    } else if is_unbounded && text::uses_sort(&task.function.grammar, Sort::String) {
        portfolio.push(engine(text::build_complete_config(task)).with_start_delay(5_000_000));
    }
    let add_end_signal = |entry: PortfolioEntry<'static, Term>| {
        entry.with_end_signal(
            task.weight_limit_signal.clone(),
            "found no solution within the weight limit",
        )
    };
    let portfolio = guidance.build_portfolio(task, select_main_config, portfolio);
    portfolio.into_iter().map(add_end_signal).collect()
}
