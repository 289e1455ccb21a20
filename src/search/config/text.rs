//! Engine configurations for string and integer tasks.

use std::sync::Arc;

use crate::problem::{Grammar, Rule, RuleId};
use crate::search::bank::CostModel;
use crate::search::deduce::registry::create_deducer;
use crate::search::unify::Conditional;
use crate::search::{BudgetSchedule, EngineConfig, ImprovementBudget, Task};
use crate::theory::{Char, Sort, Text, text};

/// The number of examples used to decide whether a literal is relevant.
const RELEVANCE_SAMPLE_SIZE: usize = 64;

/// Whether `grammar` has a nonterminal of `sort` in use.
pub fn uses_sort(grammar: &Grammar, sort: Sort) -> bool {
    grammar
        .nonterminals()
        .any(|(_, nonterminal)| nonterminal.sort == sort && !nonterminal.rules.is_empty())
}

/// Configures deduction over a bank that excludes conditionals, which the unifier builds, and
/// constant strings that occur in no example.
pub fn build_pruned_config(task: &Task) -> EngineConfig {
    let grammar = task.function.grammar.clone();
    let values = task
        .examples
        .iter()
        .take(RELEVANCE_SAMPLE_SIZE)
        .flat_map(|example| example.inputs.iter().chain([&example.output]));
    let example_strings: Vec<Text> = values.filter_map(|value| value.as_text().cloned()).collect();
    let occurs_in_examples = move |substring: &[Char]| {
        example_strings.iter().any(|string| text::find_substring(string, substring).is_some())
    };
    let cost = |(id, rule): (RuleId, &Rule)| {
        let literal =
            rule.expanded_template.as_ref().and_then(|template| template.as_literal()?.as_text());
        let is_included = literal.is_none_or(|literal| occurs_in_examples(literal))
            && Conditional::from_rule(&grammar, id).is_none();
        is_included.then_some(rule.size.max(1))
    };
    let costs = grammar.rules().map(cost).collect();
    let sorts: Vec<Sort> =
        grammar.nonterminals().map(|(_, nonterminal)| nonterminal.sort).collect();
    let pruning_filter = Arc::new(
        move |nonterminal_id: crate::problem::NonterminalId,
              _,
              outputs: &[u64],
              interner: &crate::theory::ValueInterner| {
            let is_constant_text = sorts[nonterminal_id.0] == Sort::String
                && outputs.len() > 1
                && outputs.iter().all(|&lane| lane == outputs[0]);
            !is_constant_text || occurs_in_examples(interner.get_text(outputs[0]))
        },
    );
    EngineConfig {
        name: "strings",
        cost_model: CostModel { grammar, costs, pruning_filter: Some(pruning_filter) },
        ..build_complete_config(task)
    }
}

/// Configures deduction over an unpruned bank.
pub fn build_complete_config(task: &Task) -> EngineConfig {
    let schedule = BudgetSchedule {
        initial_sample_size: 6,
        initial_quota: 30_000,
        deduction_percent: 150,
        max_leaves: |work_done, rows| (1 + rows / 3).max((work_done / 500_000) as usize),
        minimization_budget: |work_done| 200_000 + work_done / 4,
        // A large solution probably overfits the examples, so it gets a larger improvement budget.
        improvement_budget: ImprovementBudget { scale: 6_000, max_size: 200, discount: 200_000 },
    };
    EngineConfig { name: "all strings", create_deducer, schedule, ..EngineConfig::exhaustive(task) }
}

/// Configures enumeration by size, with deduction of sums and constants.
pub fn build_integer_config(task: &Task) -> EngineConfig {
    let schedule = BudgetSchedule {
        improvement_budget: ImprovementBudget { scale: 2_000, max_size: 100, discount: 400_000 },
        ..BudgetSchedule::default()
    };
    EngineConfig { name: "integers", create_deducer, schedule, ..EngineConfig::exhaustive(task) }
}
