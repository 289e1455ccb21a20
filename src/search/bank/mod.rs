//! The bank: terms enumerated bottom-up in order of cost, one for each nonterminal and vector of
//! values.

mod cursor;
mod enumeration;
mod insertion;
mod job;
mod parallel;
mod term_table;
#[cfg(test)]
pub mod tests;

use std::sync::Arc;

pub use cursor::TermCursor;
pub use enumeration::EnumerationStatus;
use smallvec::SmallVec;
pub use term_table::{TermId, TermTable};

use super::Goal;
use crate::problem::{
    Definedness, Derivation, Grammar, InputTable, Kernel, Node, NonterminalId, Registers, RuleId,
    ensure_stack,
};
use crate::theory::batch_eval::Lane;
use crate::theory::{Value, ValueInterner};

/// The maximum length of a stored string, as a multiple of the longest input, output or literal.
const MAX_TEXT_LENGTH_FACTOR: usize = 8;

/// Decides from a candidate's rule and outputs whether to store it.
pub type PruningFilter =
    Arc<dyn Fn(NonterminalId, RuleId, &[Lane], &ValueInterner) -> bool + Send + Sync>;

/// The grammar that a bank enumerates, and the rule costs that order the enumeration.
#[derive(Clone)]
pub struct CostModel {
    /// The grammar.
    pub grammar: Arc<Grammar>,
    /// The cost of each rule, at least 1; `None` excludes the rule.
    pub costs: Vec<Option<u32>>,
    /// Prunes candidates, if set.
    pub pruning_filter: Option<PruningFilter>,
}

impl CostModel {
    /// Every term of `grammar`, smallest first.
    pub fn by_size(grammar: Arc<Grammar>) -> CostModel {
        CostModel {
            costs: grammar.rules().map(|(_, rule)| Some(rule.size.max(1))).collect(),
            grammar,
            pruning_filter: None,
        }
    }

    /// Every term of `grammar`, by increasing weight. A rule of weight 0 counts as a small
    /// fraction, since costs are positive.
    pub fn by_weight(grammar: Arc<Grammar>) -> CostModel {
        let scale = if grammar.rules().any(|(_, rule)| rule.weight == 0) { 8 } else { 1 };
        let costs = grammar
            .rules()
            .map(|(_, rule)| Some(rule.weight.saturating_mul(scale).max(1)))
            .collect();
        CostModel { costs, grammar, pruning_filter: None }
    }
}

/// Terms with their values on a table's rows.
pub struct Bank {
    cost_model: CostModel,
    table: InputTable,
    /// Each rule's compiled template; `None` for any constant, or if it cannot be evaluated on its
    /// own.
    kernels: Vec<Option<Kernel>>,
    /// The length of the longest given string, to which the running time of string operators is
    /// proportional.
    longest_text_len: usize,
    registers: Registers,
    term_tables: Vec<TermTable>,
    /// The literals of terms whose rule is for any constant; suggestions come first.
    constants: Vec<Value>,
    suggested_constant_count: usize,
    /// Enumeration pauses at a start term with these outputs, and stores it even when the bank is
    /// full.
    target_outputs: Option<Vec<Lane>>,
    /// Whether an output vector that the grammar can produce may have been dropped.
    is_lossy: bool,
    state: enumeration::EnumerationState,
}

impl Bank {
    /// An empty bank. `constants` are the literals to try first where the grammar allows any.
    pub fn new(cost_model: CostModel, mut table: InputTable, constants: &[Value]) -> Bank {
        let rules = cost_model.grammar.rules();
        let kernels = rules
            .map(|(_, rule)| Kernel::compile(rule.expanded_template.as_ref()?, &mut table.interner))
            .collect();
        let longest_text = table.interner.longest_text_len();
        table.interner.max_text_len = (longest_text * MAX_TEXT_LENGTH_FACTOR).max(256);
        let term_tables =
            cost_model.grammar.nonterminals().map(|_| TermTable::new(table.row_count)).collect();
        Bank {
            is_lossy: cost_model.pruning_filter.is_some() || cost_model.costs.contains(&None),
            state: enumeration::EnumerationState::new(&cost_model.grammar),
            cost_model,
            table,
            kernels,
            longest_text_len: longest_text,
            registers: Registers::default(),
            term_tables,
            constants: constants.to_vec(),
            suggested_constant_count: constants.len(),
            target_outputs: None,
        }
    }

    /// Makes enumeration report a start term with exactly these `outputs`.
    pub fn set_target_outputs(&mut self, outputs: Vec<Lane>) {
        self.target_outputs = Some(outputs);
    }

    /// Makes the bank store up to `max_count` terms with the same outputs, instead of one.
    pub fn set_max_equivalent_terms(&mut self, max_count: usize) {
        self.term_tables
            .iter_mut()
            .for_each(|term_table| term_table.max_duplicates = max_count.saturating_sub(1));
    }

    /// Whether every term of at most `weight` has been enumerated. That is known only if the bank's
    /// costs are the grammar's weights, and no rule enumerates constants by level.
    pub fn has_reached_weight(&self, weight: u32) -> bool {
        self.has_passed_weight(weight)
            && self.grammar().rules().all(|(_, rule)| rule.template().is_some())
    }

    /// Whether the bank's costs are the grammar's weights, and the level `weight` is complete.
    pub fn has_passed_weight(&self, weight: u32) -> bool {
        let weights = self.grammar().rules().map(|(_, rule)| Some(rule.weight));
        self.completed_cost() >= weight && self.cost_model.costs.iter().copied().eq(weights)
    }

    /// Whether `goal` is the bank's target.
    pub fn is_target(&self, goal: &Goal) -> bool {
        goal.nonterminal == self.grammar().start()
            && goal.care_set.count() == self.row_count()
            && self.target_outputs.as_ref() == Some(&goal.expected)
    }

    /// The grammar that derivations from this bank belong to.
    pub fn grammar(&self) -> &Arc<Grammar> {
        &self.cost_model.grammar
    }

    /// The inputs.
    pub fn table(&self) -> &InputTable {
        &self.table
    }

    /// The number of rows, which is the number of lanes of each term.
    pub fn row_count(&self) -> usize {
        self.table.row_count
    }

    /// The interner that encodes all lanes of this bank.
    pub fn interner(&self) -> &ValueInterner {
        &self.table.interner
    }

    /// The interner, to encode further values.
    pub fn interner_mut(&mut self) -> &mut ValueInterner {
        &mut self.table.interner
    }

    /// The terms of `nonterminal`.
    #[inline]
    pub fn term_table(&self, nonterminal: NonterminalId) -> &TermTable {
        &self.term_tables[nonterminal.0]
    }

    /// The bank's memory usage, in bytes.
    pub fn memory_bytes(&self) -> usize {
        self.term_tables.iter().map(TermTable::memory_bytes).sum::<usize>()
            + self.interner().heap_bytes()
    }

    /// The derivation of a banked term.
    pub fn build_derivation(&self, nonterminal: NonterminalId, id: TermId) -> Derivation {
        let (grammar, term_table) = (self.grammar(), self.term_table(nonterminal));
        let (rule, operands) = (term_table.rule(id), term_table.operands(id));
        if grammar[rule].template().is_none() {
            return grammar.derive_constant(rule, self.constants[operands[0] as usize].clone());
        }
        let operands = grammar[rule].operands.iter().zip(operands);
        grammar.apply_rule(
            rule,
            operands.map(|(&operand, &id)| ensure_stack(|| self.build_derivation(operand, id))),
        )
    }

    /// The cheapest stored term that satisfies `goal`, or a literal that does if the grammar allows
    /// any constant.
    pub fn lookup_goal(&self, goal: &Goal) -> Option<Derivation> {
        let banked = self
            .term_table(goal.nonterminal)
            .find_satisfying(goal)
            .map(|id| self.build_derivation(goal.nonterminal, id));
        let literal = || {
            let rule = self.grammar().find_constant_rule(goal.nonterminal)?;
            let lane = goal.expected[goal.care_set.iter().next()?];
            let value = self.interner().decode(self.grammar()[goal.nonterminal].sort, lane)?;
            goal.care_set
                .iter()
                .all(|row| goal.expected[row] == lane)
                .then(|| self.grammar().derive_constant(rule, value))
        };
        match banked {
            Some(leaf) if leaf.size() == 1 => Some(leaf),
            banked => literal().or(banked),
        }
    }

    /// The outputs of `rule`, given the outputs of its `operands`; `None` if they cannot be
    /// computed.
    pub fn apply_rule(&mut self, rule: RuleId, operands: &[&[Lane]]) -> Option<Vec<Lane>> {
        let kernel = self.kernels[rule.0].as_ref()?;
        let InputTable { interner, columns, row_count } = &mut self.table;
        let inputs = gather_kernel_inputs(kernel, |index| &columns[index], |index| operands[index]);
        let mut outputs = vec![0; *row_count];
        (kernel.run(&inputs, &mut outputs, interner, &mut self.registers) != Definedness::Invalid)
            .then_some(outputs)
    }

    /// The outputs of any derivation in the bank's grammar; `None` if they cannot be computed.
    pub fn evaluate_derivation(&mut self, derivation: &Derivation) -> Option<Vec<Lane>> {
        if let Some(value) = derivation.constant() {
            return Some(vec![self.table.interner.encode(value.sort(), value); self.row_count()]);
        }
        let operands = derivation
            .operands()
            .iter()
            .map(|operand| ensure_stack(|| self.evaluate_derivation(operand)));
        let operands: SmallVec<Vec<Lane>, 3> = operands.collect::<Option<_>>()?;
        self.apply_rule(
            derivation.rule(),
            &operands.iter().map(Vec::as_slice).collect::<SmallVec<_, 3>>(),
        )
    }
}

/// Arranges parameter and operand lanes in the order that `kernel` reads them.
fn gather_kernel_inputs<'a>(
    kernel: &Kernel,
    param: impl Fn(usize) -> &'a [Lane],
    operand: impl Fn(usize) -> &'a [Lane],
) -> SmallVec<&'a [Lane], 4> {
    let get_column = |input: &Node| match *input {
        Node::Hole(index) => operand(index),
        Node::Param(index) => param(index),
        _ => unreachable!("a rule reads only parameters and holes"),
    };
    kernel.inputs().iter().map(get_column).collect()
}
