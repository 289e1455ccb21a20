//! Inserts individual terms into the bank, for searches with a custom enumeration order.
//!
//! Each method returns the stored term with the resulting outputs, whether new or already present,
//! and `None` if the output is undefined on some row.

use smallvec::SmallVec;

use super::{Bank, TermId, gather_kernel_inputs};
use crate::problem::{Definedness, Derivation, NonterminalId, RuleId, ensure_stack};
use crate::runtime::WorkBudget;
use crate::search::constants;
use crate::theory::batch_eval::Lane;
use crate::theory::{Sort, Value};

impl Bank {
    /// Inserts `rule` applied to the stored terms `operands`.
    pub fn add_term(
        &mut self,
        nonterminal: NonterminalId,
        rule: RuleId,
        operands: &[TermId],
        budget: &mut WorkBudget,
    ) -> Option<TermId> {
        let work_per_lane = 1 + self.estimate_work_per_lane(rule, self.grammar()[nonterminal].sort);
        let Bank { cost_model, table, kernels, registers, term_tables, .. } = self;
        let kernel = kernels[rule.0].as_ref()?;
        budget.charge_work(120 + table.row_count * work_per_lane * kernel.instruction_count());
        let term_table =
            |operand_index: usize| &term_tables[cost_model.grammar[rule].operands[operand_index].0];
        let sizes = operands
            .iter()
            .enumerate()
            .map(|(operand_index, &id)| term_table(operand_index).size(id));
        let size = sizes.fold(cost_model.grammar[rule].size, u32::saturating_add);
        let mut outputs: SmallVec<Lane, 32> = std::iter::repeat_n(0, table.row_count).collect();
        let inputs = gather_kernel_inputs(
            kernel,
            |index| &table.columns[index],
            |operand_index| term_table(operand_index).outputs(operands[operand_index]),
        );
        let definedness = kernel.run(&inputs, &mut outputs, &mut table.interner, registers);
        drop(inputs);
        (definedness == Definedness::Total)
            .then(|| self.find_or_insert(nonterminal, &outputs, rule, operands, size))?
    }

    /// Inserts `value` by `rule`, which must be an any-constant rule.
    pub fn add_literal(
        &mut self,
        nonterminal: NonterminalId,
        rule: RuleId,
        value: &Value,
    ) -> Option<TermId> {
        let outputs = vec![self.table.interner.encode(value.sort(), value); self.row_count()];
        self.term_table(nonterminal).find_by_outputs(&outputs).or_else(|| {
            self.constants.push(value.clone());
            self.find_or_insert(
                nonterminal,
                &outputs,
                rule,
                &[self.constants.len() as TermId - 1],
                1,
            )
        })
    }

    /// The literals of `sort` that enumeration would try first for any constant.
    pub fn list_initial_literals(&self, sort: Sort) -> Vec<Value> {
        let suggested = self.constants[..self.suggested_constant_count]
            .iter()
            .filter(|value| value.sort() == sort);
        suggested
            .cloned()
            .chain(
                (0..3).flat_map(|constant_level| constants::generate_level(sort, constant_level)),
            )
            .collect()
    }

    /// Inserts `derivation` and all its subterms.
    pub fn add_derivation(
        &mut self,
        nonterminal: NonterminalId,
        derivation: &Derivation,
        budget: &mut WorkBudget,
    ) -> Option<TermId> {
        let rule = derivation.rule();
        if let Some(value) = derivation.constant() {
            return self.add_literal(nonterminal, rule, value);
        }
        let add_operand = |(operand_index, operand)| {
            let operand_nonterminal = self.grammar()[rule].operands[operand_index];
            ensure_stack(|| self.add_derivation(operand_nonterminal, operand, budget))
        };
        let operands: SmallVec<TermId, 3> =
            derivation.operands().iter().enumerate().map(add_operand).collect::<Option<_>>()?;
        self.add_term(nonterminal, rule, &operands, budget)
    }

    fn find_or_insert(
        &mut self,
        nonterminal: NonterminalId,
        outputs: &[Lane],
        rule: RuleId,
        operands: &[TermId],
        size: u32,
    ) -> Option<TermId> {
        // The term may shadow a cheaper equivalent one that is enumerated later.
        self.is_lossy = true;
        self.state.active_nonterminals.set(nonterminal.0, true);
        let term_table = &mut self.term_tables[nonterminal.0];
        term_table
            .insert(outputs, rule, operands, size)
            .or_else(|| term_table.find_by_outputs(outputs))
    }
}
