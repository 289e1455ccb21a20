//! The search configuration for ARC.

use std::sync::Arc;

use super::deduce::{GridDeducer, find_primitive_rule};
use super::language;
use super::synthesis::ProgramSearch;
use crate::guide::{Heuristic, Proposal};
use crate::problem::{NonterminalId, Rule, Term};
use crate::search::bank::{CostModel, PruningFilter};
use crate::search::config::{DomainSearch, Guidance, build_engine_entries};
use crate::search::portfolio::PortfolioEntry;
use crate::search::{BudgetSchedule, Engine, EngineConfig, ImprovementBudget, Task};
use crate::theory::batch_eval::Lane;
use crate::theory::domain_value::DomainValue;
use crate::theory::{Sort, Value, ValueInterner};

/// The strategies of this domain.
pub(super) struct ArcSearch;

impl DomainSearch for ArcSearch {
    fn get_config_builder(&self) -> fn(&Task) -> EngineConfig {
        build_grid_config
    }

    fn build_entries(
        &self,
        task: &Arc<Task>,
        guidance: &Guidance,
    ) -> Vec<PortfolioEntry<'static, Term>> {
        if !self.is_self_guided(task) {
            return build_engine_entries(task, build_grid_config(task));
        }
        let mut proposals = Proposal::select_bodies(&guidance.proposals, &task.function);
        proposals.retain(|_| guidance.settings.heuristic != Heuristic::None);
        let fallback = Engine::new(task.clone(), build_grid_config(task));
        vec![PortfolioEntry::new(ProgramSearch::new(task, &proposals, fallback), 1)]
    }

    fn is_self_guided(&self, task: &Task) -> bool {
        !task.function.restricted && task.function.max_weight.is_none()
    }
}

/// Configures grid deduction by layering and concatenation, with costs that favour patches.
fn build_grid_config(task: &Task) -> EngineConfig {
    let grammar = task.function.grammar.clone();
    let start = grammar.start();
    let cost = |(id, rule): (_, &Rule)| match rule.as_single_op().map(|op| op.name()) {
        _ if crate::search::unify::Conditional::from_rule(&grammar, id).is_some() => None,
        Some("branch") => None,
        _ if rule.operands.is_empty() => Some(rule.size.min(2)),
        // Deduction applies these operators at the root, where they are most often needed.
        Some(
            "fill" | "underfill" | "paint" | "underpaint" | "hconcat" | "vconcat" | "cover"
            | "move",
        ) => Some(5),
        Some("canvas" | "subgrid") => Some(1),
        // Every new grid adds all the patches, colours and numbers derived from it to the bank.
        _ if grammar[start].rules.contains(&id) => Some(4),
        _ => Some(2),
    };
    let costs = grammar.rules().map(cost).collect();
    let grids = task
        .examples
        .iter()
        .flat_map(|example| example.inputs.iter().chain([&example.output]))
        .filter_map(Value::as_grid);
    let (mut palette, mut max_dimension) = ([false; 256], 0);
    for grid in grids {
        grid.colors().iter().for_each(|&color| palette[color as u8 as usize] = true);
        max_dimension = max_dimension.max(grid.height()).max(grid.width());
    }
    let colors = find_primitive_rule(&grammar, start, "fill").map(|fill| grammar[fill].operands[1]);
    let sorts: Vec<Sort> =
        grammar.nonterminals().map(|(_, nonterminal)| nonterminal.sort).collect();
    let pruning_filter: PruningFilter = Arc::new(
        move |nonterminal_id: NonterminalId, _, outputs: &[Lane], interner: &ValueInterner| {
            if sorts[nonterminal_id.0] != language::ANY {
                return true;
            }
            let is_plausible = |value: &Value| match value {
                _ if Some(nonterminal_id) == colors => {
                    value.as_small_int().is_some_and(|color| palette[color as u8 as usize])
                }
                Value::Datum(DomainValue::Grid(grid)) => {
                    grid.height().max(grid.width()) <= max_dimension
                }
                Value::Datum(DomainValue::Point(row, column)) => {
                    row.abs().max(column.abs()) <= max_dimension
                }
                Value::Datum(DomainValue::Keyword(_)) => false,
                _ => nonterminal_id != start,
            };
            let values = || outputs.iter().map(|&lane| interner.get_value(lane));
            values().all(is_plausible)
                && !values().all(|value| value.as_patch().is_some_and(|patch| patch.is_empty()))
        },
    );
    let schedule = BudgetSchedule {
        initial_sample_size: 16,
        initial_quota: 300_000,
        deduction_percent: 300,
        max_leaves: |work_done, rows| if work_done < 1_000_000_000 { 1 } else { rows.div_ceil(2) },
        minimization_budget: |_| 1_000_000,
        // A large solution probably overfits the examples, so it gets a larger improvement budget.
        improvement_budget: ImprovementBudget { scale: 100_000, max_size: 100, discount: 0 },
    };
    EngineConfig {
        name: "grids",
        cost_model: CostModel { grammar, costs, pruning_filter: Some(pruning_filter) },
        create_deducer: |_| Box::new(GridDeducer::default()),
        schedule,
    }
}
