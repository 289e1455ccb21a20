//! Banks on random inputs, in which terms are looked up by their outputs.

use std::sync::Arc;

use crate::problem::{
    Binding, Derivation, Function, Grammar, InputTable, Node, NonterminalId, Rule, RuleBody,
    RuleId, Term,
};
use crate::runtime::{Work, WorkBudget, tuning};
use crate::search::bank::{Bank, CostModel, EnumerationStatus};
use crate::theory::batch_eval::Lane;
use crate::theory::{Sort, Value};
use crate::verify::PointSet;

/// A few values all but determine a linear sum.
const SUM_ROWS: usize = 8;
const PATTERN_ROWS: usize = 48;
/// Terms of nonterminals with more rules, such as long lists of constants, are not combined with each
/// other, because their pairs would use up a bank's work.
const MAX_COMBINED_RULES: usize = 256;
/// The work per grammar rule that is added for the sums or the constants of reconstruction.
const WORK_PER_RULE: Work = 1000;

pub(super) struct LookupBank {
    bank: Bank,
    inputs: Vec<Vec<Value>>,
    /// The work of enumeration so far, or `Work::MAX` once it is exhausted.
    work_done: Work,
}

fn contains_param(term: &Term) -> bool {
    term.collect_subterms().iter().any(|subterm| matches!(subterm.node(), Node::Param(_)))
}

fn contains_bool(term: &Term) -> bool {
    term.collect_subterms().iter().any(|subterm| subterm.sort() == Sort::Bool)
}

impl LookupBank {
    fn new(
        grammar: Arc<Grammar>,
        params: &[Binding],
        row_count: usize,
        is_excluded: impl Fn(RuleId, &Term) -> bool,
    ) -> LookupBank {
        let mut points = PointSet::new(params, 0);
        points.add_random_points(row_count, &[]);
        let inputs: Vec<Vec<Value>> = (0..row_count).map(|row| points.get_point(row)).collect();
        let mut cost_model = CostModel::by_size(grammar.clone());
        for (cost, (id, rule)) in cost_model.costs.iter_mut().zip(grammar.rules()) {
            let is_wide =
                |operand: &&NonterminalId| grammar[**operand].rules.len() > MAX_COMBINED_RULES;
            if rule.operands.iter().filter(is_wide).count() > 1
                || rule.expanded_template.as_ref().is_some_and(|template| is_excluded(id, template))
            {
                *cost = None;
            }
        }
        let table = InputTable::new(params, inputs.iter().map(Vec::as_slice));
        LookupBank { bank: Bank::new(cost_model, table, &[]), inputs, work_done: 0 }
    }

    /// Enumerates the smallest terms of `function` that have no Boolean subterm.
    pub fn of_sums(function: &Function, budget: &mut WorkBudget) -> LookupBank {
        let is_excluded = |_, template: &Term| contains_bool(template);
        LookupBank::new(function.grammar.clone(), &function.params, SUM_ROWS, is_excluded)
            .with_small_terms(budget)
    }

    /// Enumerates the smallest terms of `function` that have no parameter.
    pub fn of_constants(function: &Function, budget: &mut WorkBudget) -> LookupBank {
        let is_excluded = |_, template: &Term| contains_bool(template) || contains_param(template);
        LookupBank::new(function.grammar.clone(), &function.params, 1, is_excluded)
            .with_small_terms(budget)
    }

    /// Creates an empty bank whose leaves are constants and one new parameter of each of
    /// `operand_sorts`. The rule for the parameter at `index` follows the rules of `grammar` at that
    /// offset.
    pub fn of_patterns(grammar: &Grammar, operand_sorts: &[Sort]) -> LookupBank {
        let mut extended = grammar.clone();
        for (index, &sort) in operand_sorts.iter().enumerate() {
            let is_compound = |id| grammar.rules_of(id).any(|(_, rule)| !rule.operands.is_empty());
            let nonterminals = grammar
                .nonterminals()
                .filter(|&(id, nonterminal)| nonterminal.sort == sort && is_compound(id));
            let leaf = RuleBody::Template(Term::leaf(Node::Param(index), sort));
            extended.add_rule(nonterminals.map(|(id, _)| id), Rule::new(leaf, Vec::new()));
        }
        // The kernels of excluded rules are compiled but never run, so their parameters need no
        // columns.
        let params: Vec<Binding> =
            operand_sorts.iter().map(|&sort| Binding { name: "operand".into(), sort }).collect();
        let is_excluded =
            |id: RuleId, template: &Term| id.0 < grammar.rules().len() && contains_param(template);
        LookupBank::new(Arc::new(extended), &params, PATTERN_ROWS, is_excluded)
    }

    fn with_small_terms(mut self, budget: &mut WorkBudget) -> LookupBank {
        let quota = tuning::RECONSTRUCTION_LOOKUP_SMALL_BANK_BUDGET.get()
            + WORK_PER_RULE * self.bank.grammar().rules().len() as Work;
        budget.run_with_limit(quota, |budget| self.bank.enumerate_terms(budget));
        self
    }

    /// Doubles the work spent on enumeration. Returns `false` if the bank is final or `budget` is
    /// exhausted.
    pub fn grow(&mut self, budget: &mut WorkBudget) -> bool {
        if self.work_done >= tuning::RECONSTRUCTION_LOOKUP_PATTERN_BANK_BUDGET.get()
            || budget.is_exhausted()
        {
            return false;
        }
        let work_before = budget.work_done();
        let quota = self
            .work_done
            .max(tuning::RECONSTRUCTION_LOOKUP_SMALL_BANK_BUDGET.get())
            .min(tuning::RECONSTRUCTION_LOOKUP_PATTERN_BANK_BUDGET.get() - self.work_done);
        self.work_done =
            match budget.run_with_limit(quota, |budget| self.bank.enumerate_terms(budget)) {
                EnumerationStatus::Exhausted { .. } => Work::MAX,
                _ => self.work_done + budget.work_done() - work_before,
            };
        true
    }

    /// Evaluates `term` on the bank's inputs; `None` if a value is unspecified.
    pub fn evaluate_term(&mut self, term: &Term) -> Option<Vec<Lane>> {
        let interner = self.bank.interner_mut();
        self.inputs
            .iter()
            .map(|row| Some(interner.encode(term.sort(), &term.evaluate(row)?)))
            .collect()
    }

    /// Finds the smallest stored term of `nonterminal` with these `outputs`.
    pub fn find_outputs(&self, nonterminal: NonterminalId, outputs: &[Lane]) -> Option<Derivation> {
        let id = self.bank.term_table(nonterminal).find_by_outputs(outputs)?;
        Some(self.bank.build_derivation(nonterminal, id))
    }

    /// Finds the smallest stored term of `nonterminal` that agrees with `term` on the inputs.
    pub fn find_term(&mut self, nonterminal: NonterminalId, term: &Term) -> Option<Derivation> {
        let outputs = self.evaluate_term(term)?;
        self.find_outputs(nonterminal, &outputs)
    }

    /// Returns the first output and the size of each stored term of `sort`.
    pub fn list_values(&self, sort: Sort) -> Vec<(Value, u32)> {
        let nonterminals = self.bank.grammar().nonterminals();
        let tables = nonterminals.filter(|(_, nonterminal)| nonterminal.sort == sort);
        let tables = tables.map(|(id, _)| self.bank.term_table(id));
        let entries = tables.flat_map(|table| (0..table.len()).map(move |id| (table, id)));
        let decode = |lane| self.bank.interner().decode(sort, lane);
        entries
            .filter_map(|(table, id)| Some((decode(table.outputs(id)[0])?, table.size(id))))
            .collect()
    }
}
