//! The search configuration for DeepCoder.

use std::sync::Arc;

use super::deduce::ListDeducer;
use super::language;
use crate::problem::{Grammar, NonterminalId, Term};
use crate::search::bank::{CostModel, PruningFilter};
use crate::search::config::{DomainSearch, Guidance, build_engine_entries};
use crate::search::portfolio::PortfolioEntry;
use crate::search::{BudgetSchedule, Engine, EngineConfig, Task};
use crate::syntax::GrammarFile;
use crate::theory::batch_eval::Lane;
use crate::theory::{Sort, ValueInterner};

/// The strategies of this domain.
pub(super) struct DeepcoderSearch;

impl DomainSearch for DeepcoderSearch {
    fn get_config_builder(&self) -> fn(&Task) -> EngineConfig {
        |task| build_list_config(task, task.function.grammar.clone(), "lists")
    }

    fn build_entries(&self, task: &Arc<Task>, _: &Guidance) -> Vec<PortfolioEntry<'static, Term>> {
        let mut entries = build_engine_entries(task, self.get_config_builder()(task));
        if let Some(grammar) = load_statement_grammar(task) {
            let config = build_list_config(task, Arc::new(grammar), "list statements");
            entries.push(PortfolioEntry::new(Engine::new(task.clone(), config), 32));
        }
        entries
    }
}

/// Loads the grammar of DeepCoder's original statements, if the grammar of `task` is the standard
/// one that includes it.
fn load_statement_grammar(task: &Task) -> Option<Grammar> {
    let function = &task.function;
    let read = |text| {
        GrammarFile::parse(text, Some(&language::SIGNATURE))
            .ok()?
            .into_grammar(&function.params, function.sort)
            .ok()
    };
    let standard = read(include_str!("../../../grammars/deepcoder.sl"))?;
    let is_standard =
        standard.rules().eq(function.grammar.rules()) && function.max_weight.is_none();
    is_standard.then(|| read(include_str!("../../../grammars/deepcoder-steps.sl")))?
}

/// Configures inversion of list operators over a bank in which every operator has the same cost.
fn build_list_config(task: &Task, grammar: Arc<Grammar>, name: &'static str) -> EngineConfig {
    let values =
        task.examples.iter().flat_map(|example| example.inputs.iter().chain([&example.output]));
    let numbers = values.flat_map(|value| {
        value.as_list().unwrap_or_default().iter().copied().chain(value.as_small_int())
    });
    // Intermediate values far larger than those in the examples rarely lead to the expected
    // outputs.
    let bound = numbers.map(i64::unsigned_abs).max().unwrap_or(0).max(64).saturating_mul(16);
    let sorts: Vec<Sort> =
        grammar.nonterminals().map(|(_, nonterminal)| nonterminal.sort).collect();
    let pruning_filter: PruningFilter = Arc::new(
        move |nonterminal_id: NonterminalId, _, outputs: &[Lane], interner: &ValueInterner| {
            let is_small = |&lane: &Lane| {
                interner
                    .get_value(lane)
                    .as_list()
                    .is_some_and(|list| list.iter().all(|item| item.unsigned_abs() <= bound))
            };
            sorts[nonterminal_id.0] != language::LIST || outputs.iter().all(is_small)
        },
    );
    let costs = grammar
        .rules()
        .map(|(_, rule)| {
            Some(if rule.operands.is_empty() { 1 } else { 5 - rule.operands.len().min(2) as u32 })
        })
        .collect();
    let schedule = BudgetSchedule {
        initial_sample_size: 16,
        initial_quota: 200_000,
        deduction_percent: 600,
        ..BudgetSchedule::default()
    };
    EngineConfig {
        name,
        cost_model: CostModel { grammar, costs, pruning_filter: Some(pruning_filter) },
        create_deducer: |bank| Box::new(ListDeducer::new(bank)),
        schedule,
    }
}
