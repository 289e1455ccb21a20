//! Synthesizes a subterm from its own values.

use std::sync::Arc;

use itertools::Itertools;

use crate::problem::{Derivation, Example, Function, NonterminalId, Term};
use crate::runtime::{Work, WorkBudget};
use crate::search::reconstruction::SubtermSynthesizer;
use crate::search::{BudgetSchedule, Engine, EngineConfig, ImprovementBudget, Task, run_strategy};
use crate::theory::Value;

/// Runs an engine on the values that a subterm has on `rows`.
#[derive(Clone, Copy)]
pub struct ValueSynthesizer<'a> {
    /// The function whose grammar is searched.
    pub function: &'a Function,
    /// The inputs on which a replacement must agree with the subterm.
    pub rows: &'a [Vec<Value>],
    /// Configures the engine.
    pub build_config: fn(&Task) -> EngineConfig,
    /// The maximum work for one subterm.
    pub quota: Work,
}

impl ValueSynthesizer<'_> {
    /// Synthesizes `term` from the first nonterminal of its sort, on the rows with `row_indices`.
    pub(super) fn synthesize_on_rows(
        &self,
        term: &Term,
        row_indices: &[usize],
        budget: &mut WorkBudget,
    ) -> Option<Term> {
        let mut nonterminals = self.function.grammar.nonterminals();
        let (nonterminal, _) = nonterminals
            .find(|(_, candidate)| candidate.sort == term.sort() && !candidate.rules.is_empty())?;
        let rows = row_indices.iter().filter_map(|&index| self.rows.get(index));
        self.run_engine(nonterminal, term, rows, budget)
    }

    fn run_engine<'r>(
        &self,
        nonterminal: NonterminalId,
        term: &Term,
        rows: impl Iterator<Item = &'r Vec<Value>>,
        budget: &mut WorkBudget,
    ) -> Option<Term> {
        budget.charge_work(20_000).then_some(())?;
        let label_row = |row: &Vec<Value>| {
            Some(Example { output: term.evaluate(row)?, inputs: row[..].into() })
        };
        let examples = rows.unique().filter_map(label_row).collect_vec();
        (!examples.is_empty()).then_some(())?;
        let grammar = Arc::new(self.function.grammar.with_start(nonterminal));
        let function =
            Function { grammar, sort: term.sort(), max_weight: None, ..self.function.clone() };
        let literals = term
            .collect_subterms()
            .iter()
            .filter_map(|subterm| subterm.as_literal().cloned())
            .collect_vec();
        let task = Arc::new(Task::new(function, examples, &literals));
        let config = (self.build_config)(&task);
        // A decision tree would memorize the rows.
        let schedule = BudgetSchedule {
            max_leaves: |_, _| 1,
            improvement_budget: ImprovementBudget::NONE,
            ..config.schedule
        };
        let mut engine = Engine::new(task, EngineConfig { schedule, ..config });
        budget.run_with_limit(self.quota, |budget| run_strategy(&mut engine, budget))
    }
}

impl SubtermSynthesizer for ValueSynthesizer<'_> {
    fn synthesize_subterm(
        &mut self,
        nonterminal: NonterminalId,
        term: &Term,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let synthesized = self.run_engine(nonterminal, term, self.rows.iter(), budget)?;
        self.function.grammar.derive_from(nonterminal, &synthesized).ok()
    }
}
