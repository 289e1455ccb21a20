//! Collects the predicates by which conditionals can partition a bank's rows.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::Conditional;
use crate::problem::{Definedness, Derivation, Kernel, Node, Registers, RuleId};
use crate::runtime::WorkBudget;
use crate::search::ExampleSet;
use crate::search::bank::{Bank, TermId};
use crate::theory::batch_eval::{FALSE, Lane};

/// A predicate with several operands is evaluated on at most this many tuples of banked terms.
const MAX_TUPLES: f64 = 200_000.0;

/// A predicate and the rows on which it holds.
#[derive(Clone, Debug)]
pub struct Predicate {
    /// The rows that go to the first arm.
    pub rows: ExampleSet,
    /// The number of nodes that the conditional and its predicate add to a tree.
    pub size: u32,
    operands: Operands,
}

#[derive(Clone, Debug)]
enum Operands {
    Banked(SmallVec<TermId, 2>),
    Deduced(Derivation),
}

/// The distinct predicates of one conditional, each represented by the smallest term found.
#[derive(Clone, Debug)]
pub struct PredicateTable {
    /// The conditional.
    pub conditional: Conditional,
    /// Its predicates, approximately by increasing size.
    pub predicates: Vec<Predicate>,
    index_by_rows: HashMap<ExampleSet, usize>,
    kernel: Option<Kernel>,
    registers: Registers,
    results: Vec<Lane>,
    /// The number of banked terms already evaluated for each predicate operand.
    tried_counts: Option<SmallVec<TermId, 2>>,
}

/// The predicates of every conditional in use. It is bound to one bank, and shared by any number of
/// goals.
#[derive(Clone, Debug, Default)]
pub struct PredicateSet(HashMap<RuleId, PredicateTable>);

impl PredicateSet {
    /// The predicate table of `conditional`, updated with the new terms of `bank`.
    pub fn update_table(
        &mut self,
        conditional: &Conditional,
        bank: &mut Bank,
        budget: &mut WorkBudget,
    ) -> &mut PredicateTable {
        let table = self.0.entry(conditional.rule).or_insert_with(|| PredicateTable {
            conditional: conditional.clone(),
            predicates: Vec::new(),
            index_by_rows: HashMap::default(),
            kernel: Kernel::compile(&conditional.predicate, bank.interner_mut()),
            registers: Registers::default(),
            results: vec![FALSE; bank.row_count()],
            tried_counts: None,
        });
        table.index_new_terms(bank, budget);
        table
    }
}

impl PredicateTable {
    /// The derivations of the operands of `predicate`.
    pub fn build_operands(&self, bank: &Bank, predicate: &Predicate) -> SmallVec<Derivation, 2> {
        match &predicate.operands {
            Operands::Deduced(derivation) => [derivation.clone()].into(),
            Operands::Banked(ids) => {
                let nonterminals = self
                    .conditional
                    .predicate_operands
                    .iter()
                    .map(|&index| bank.grammar()[self.conditional.rule].operands[index]);
                nonterminals
                    .zip(ids)
                    .map(|(nonterminal, &id)| bank.build_derivation(nonterminal, id))
                    .collect()
            }
        }
    }

    /// Inserts the predicate whose only operand is `derivation`, unless it is constant or
    /// redundant.
    pub fn try_insert(&mut self, bank: &mut Bank, derivation: Derivation) {
        if let Some(outputs) = bank.evaluate_derivation(&derivation) {
            let size = derivation.size();
            self.evaluate_and_insert(bank, &[outputs], size, Operands::Deduced(derivation));
        }
    }

    fn index_new_terms(&mut self, bank: &mut Bank, budget: &mut WorkBudget) {
        let grammar = bank.grammar().clone();
        let nonterminals: SmallVec<_, 2> = self
            .conditional
            .predicate_operands
            .iter()
            .map(|&index| grammar[self.conditional.rule].operands[index])
            .collect();
        let max_terms = if nonterminals.len() > 1 {
            MAX_TUPLES.powf(1.0 / nonterminals.len() as f64) as TermId
        } else {
            TermId::MAX
        };
        let ends: SmallVec<TermId, 2> = nonterminals
            .iter()
            .map(|&nonterminal| bank.term_table(nonterminal).len().min(max_terms))
            .collect();
        let tried_counts = self.tried_counts.replace(ends.clone());
        if tried_counts.as_ref() == Some(&ends) {
            return;
        }
        let first = if let (Some([tried_count]), 1) = (tried_counts.as_deref(), nonterminals.len())
        {
            *tried_count as usize
        } else {
            0
        };
        let mut outputs: Vec<Vec<Lane>> = vec![Vec::new(); nonterminals.len()];
        for tuple in first..ends.iter().map(|&end| end as usize).product() {
            let digits = ends.iter().scan(tuple, |rest, &end| {
                Some(std::mem::replace(rest, *rest / end as usize) % end as usize)
            });
            let ids: SmallVec<TermId, 2> = digits.map(|id| id as TermId).collect();
            if tried_counts.as_ref().is_some_and(|tried_counts| {
                ids.iter().zip(tried_counts).all(|(id, tried_count)| id < tried_count)
            }) {
                continue;
            }
            let mut size = 0;
            for ((buffer, &nonterminal), &id) in outputs.iter_mut().zip(&nonterminals).zip(&ids) {
                bank.term_table(nonterminal).outputs(id).clone_into(buffer);
                size += bank.term_table(nonterminal).size(id);
            }
            self.evaluate_and_insert(bank, &outputs, size, Operands::Banked(ids));
            budget.charge_work(40 + bank.row_count());
        }
    }

    fn evaluate_and_insert(
        &mut self,
        bank: &mut Bank,
        operand_outputs: &[Vec<Lane>],
        size: u32,
        operands: Operands,
    ) {
        let Some(kernel) = &self.kernel else { return };
        let reads_params = kernel.inputs().iter().any(|input| matches!(input, Node::Param(_)));
        let params = if reads_params { bank.table().columns.clone() } else { Vec::new() };
        let column = |input: &Node| match *input {
            Node::Hole(hole) => {
                &operand_outputs
                    [self.conditional.predicate_operands.partition_point(|&index| index < hole)][..]
            }
            Node::Param(index) => &params[index][..],
            _ => unreachable!("a rule reads only parameters and holes"),
        };
        let columns: SmallVec<&[Lane], 2> = kernel.inputs().iter().map(column).collect();
        let definedness =
            kernel.run(&columns, &mut self.results, bank.interner_mut(), &mut self.registers);
        if definedness != Definedness::Total
            || self.results.iter().all(|&lane| lane == self.results[0])
        {
            return;
        }
        let rows = ExampleSet::from_fn(self.results.len(), |row| self.results[row] != FALSE);
        let size = size + bank.grammar()[self.conditional.rule].size;
        match self.index_by_rows.get(&rows) {
            Some(&index) if size < self.predicates[index].size => {
                self.predicates[index] = Predicate { rows, size, operands }
            }
            Some(_) => {}
            None => {
                self.index_by_rows.insert(rows.clone(), self.predicates.len());
                self.predicates.push(Predicate { rows, size, operands });
            }
        }
    }
}
