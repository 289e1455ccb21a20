//! Engine configurations for bit-vector and Boolean tasks.

use std::sync::Arc;

use crate::problem::{Grammar, Term};
use crate::runtime::{WorkBudget, tuning};
use crate::search::bank::{Bank, EnumerationStatus};
use crate::search::deduce::Deducer;
use crate::search::deduce::bits::{BitDeducer, BoolLayout, EscalatingDeducer};
use crate::search::portfolio::PortfolioEntry;
use crate::search::unify::Conditional;
use crate::search::{
    BudgetSchedule, CircuitSearch, Engine, EngineConfig, Enumerator, Goal, ImprovementBudget, Task,
};
use crate::theory::Sort;

/// A bank of this size no longer fits in any cache, so work is better spent on deduction.
const THROTTLE_THRESHOLD_BYTES: usize = 48 << 20;

type DeducerFactory = fn(&Bank) -> Box<dyn Deducer>;

/// Whether every nonterminal that `grammar` uses is Boolean or a bit-vector that fits a machine
/// word.
pub fn is_applicable(grammar: &Grammar) -> bool {
    grammar.nonterminals().all(|(_, nonterminal)| {
        nonterminal.rules.is_empty() || matches!(nonterminal.sort, Sort::Bool | Sort::BitVec(..=64))
    })
}

/// Configures deduction over an unpruned bank.
pub fn build_deduction_config(task: &Task) -> EngineConfig {
    let grammar = &task.function.grammar;
    // Branches are small, and the bank supplies both them and their predicates.
    let has_conditionals = Conditional::find_all(grammar, grammar.start()).next().is_some();
    let schedule = BudgetSchedule {
        initial_sample_size: match task.function.sort {
            Sort::BitVec(16..) if has_conditionals => 16,
            Sort::BitVec(16..) => 10,
            _ => 32,
        },
        initial_quota: 25_000,
        deduction_percent: if has_conditionals { 100 } else { 400 },
        minimization_budget: |work_done| 200_000 + work_done / 4,
        improvement_budget: match has_conditionals {
            true => ImprovementBudget { scale: 1_000, max_size: 150, discount: 200_000 },
            false => ImprovementBudget { scale: 8_000, max_size: 100, discount: 200_000 },
        },
        ..BudgetSchedule::default()
    };
    let deducer =
        |bank: &Bank| Box::new(BitDeducer::new(bank, BoolLayout::Rows)) as Box<dyn Deducer>;
    EngineConfig {
        name: "bits",
        create_deducer: deducer,
        schedule,
        ..EngineConfig::exhaustive(task)
    }
}

/// Configures promotion of likely subterms and set cover over bits, with more examples and a
/// smaller bank.
fn build_persistent_config(task: &Task) -> EngineConfig {
    let config = build_deduction_config(task);
    let input_bits = task
        .function
        .params
        .iter()
        .map(|param| param.sort.width().unwrap_or(1))
        .fold(0, u32::saturating_add);
    let (first_rows, deducer): (usize, DeducerFactory) = match task.function.sort {
        // A cover cannot overfit if the examples include every input, and is a natural form for a
        // predicate.
        Sort::Bool if task.examples.len().unbounded_shr(input_bits) > 0 => {
            (256, |bank| Box::new(EscalatingDeducer::new(bank, 0)))
        }
        Sort::Bool => (256, |bank| {
            Box::new(EscalatingDeducer::new(bank, tuning::BITS_COMPACT_SEARCH_BUDGET.get() / 50))
        }),
        _ => (20, |bank| {
            Box::new(EscalatingDeducer::new(bank, tuning::BITS_COMPACT_SEARCH_BUDGET.get()))
        }),
    };
    let deduction_percent = if task.function.sort == Sort::Bool { 200 } else { 1_500 };
    let schedule = BudgetSchedule {
        initial_sample_size: first_rows,
        initial_quota: 200_000,
        deduction_percent,
        max_leaves: |_, _| 0,
        ..config.schedule
    };
    EngineConfig { name: "bits, persistent", create_deducer: deducer, schedule, ..config }
}

/// Builds the portfolio for a `task` whose grammar satisfies [`is_applicable`].
pub fn build_portfolio(task: &Arc<Task>) -> Vec<PortfolioEntry<'static, Term>> {
    if let Some(circuit) = CircuitSearch::new(task) {
        return vec![PortfolioEntry::new(circuit, 4)];
    }
    let engine = |config: EngineConfig| {
        PortfolioEntry::new(
            Engine::new(task.clone(), config).with_enumerator(|_, _| ThrottledEnumerator),
            4,
        )
    };
    vec![
        engine(build_deduction_config(task)),
        engine(build_persistent_config(task))
            .with_start_delay(tuning::BITS_PERSISTENT_START_DELAY.get()),
    ]
}

/// Enumerates in the bank's cost order, at a reduced rate once the bank exceeds
/// `THROTTLE_THRESHOLD_BYTES`.
struct ThrottledEnumerator;

impl Enumerator for ThrottledEnumerator {
    fn enumerate_terms(
        &mut self,
        bank: &mut Bank,
        _: &mut dyn Deducer,
        _: &Goal,
        budget: &mut WorkBudget,
    ) -> EnumerationStatus {
        let excess = (bank.memory_bytes() / THROTTLE_THRESHOLD_BYTES).min(2) as u32;
        budget.run_with_limit(budget.remaining_work() / 6_u64.pow(excess), |budget| {
            bank.enumerate_terms(budget)
        })
    }
}
