//! Ranking: of the programs that satisfy the examples, the intended one is likely to have the
//! shortest description and to behave on generated inputs as it does on the examples.

mod cost;
mod learner;

use itertools::Itertools;

pub use self::cost::{Cost, compute_cost, compute_growth_cost};
pub use self::learner::{LearnedProgram, learn_program, tabulate_bins};
use super::Task;
use super::bank::{Bank, CostModel};
use crate::guide::{InputGenerator, TypedProposal, split_tokens};
use crate::problem::{Example, InputTable, Term};
use crate::runtime::WorkBudget;
use crate::theory::{Char, Value, text};

/// The description length that one example justifies.
const EVIDENCE_PER_EXAMPLE: Cost = 3;
/// The cost of a program whose output is irregular on every generated input.
const IRREGULARITY_COST: Cost = 12;
/// The number of generated inputs that programs are compared on.
const PROBE_COUNT: usize = 32;
/// The maximum number of enumerated alternatives.
const MAX_ALTERNATIVES: usize = 32;

/// Whether a program of `cost` is too short to fit `examples` by chance.
pub fn is_well_supported(cost: Cost, examples: &[Example]) -> bool {
    cost as usize <= EVIDENCE_PER_EXAMPLE as usize * examples.len()
}

/// Generated inputs on which the programs of one task are compared.
pub struct Probes {
    /// The inputs.
    pub inputs: Vec<Vec<Value>>,
    example_shapes: Vec<Vec<Char>>,
}

impl Probes {
    /// Generates inputs that resemble `examples`, for comparing `programs`.
    pub fn new<'t>(examples: &[Example], programs: impl IntoIterator<Item = &'t Term>) -> Probes {
        let shapes = examples.iter().take(64).map(|example| compute_shape(&example.output));
        Probes {
            inputs: InputGenerator::new(examples, programs).generate_typical_inputs(PROBE_COUNT),
            example_shapes: shapes.collect(),
        }
    }

    /// Evaluates `body` on each input.
    pub fn evaluate_program(&self, body: &Term) -> Vec<Option<Value>> {
        self.inputs.iter().map(|row| body.evaluate(row)).collect()
    }

    /// Returns the cost of the outputs of `body` that are undefined or unlike every example's.
    pub fn compute_irregularity(&self, body: &Term) -> Cost {
        let is_irregular = |output: &&Option<Value>| {
            output.as_ref().is_none_or(|value| !self.example_shapes.contains(&compute_shape(value)))
        };
        let count = self.evaluate_program(body).iter().filter(is_irregular).count();
        IRREGULARITY_COST * count as Cost / PROBE_COUNT as Cost
    }

    /// Orders `proposals` by how much of the others' behaviour they share, counting repetitions.
    /// Equivalent ones are ordered by size, and other ties keep their order.
    pub fn rank_by_consensus<'p>(&self, proposals: &[&'p TypedProposal]) -> Vec<&'p TypedProposal> {
        let outputs =
            proposals.iter().map(|proposal| self.evaluate_program(&proposal.body)).collect_vec();
        let count_votes = |index: usize| -> usize {
            let shared = outputs
                .iter()
                .map(|other| other.iter().zip(&outputs[index]).filter(|(a, b)| a == b).count());
            shared.zip(proposals).map(|(shared, voter)| shared * voter.count as usize).sum()
        };
        let order = (0..proposals.len()).sorted_by_cached_key(|&index| {
            let first_equivalent = outputs.iter().position(|other| *other == outputs[index]);
            (std::cmp::Reverse(count_votes(index)), first_equivalent, proposals[index].body.size())
        });
        order.map(|index| proposals[index]).collect()
    }

    /// Finds the first of `alternatives` that differs from `best`, and an input on which it does.
    pub fn find_disagreement<'t>(
        &self,
        best: &Term,
        alternatives: &'t [Term],
    ) -> Option<(&'t Term, &[Value])> {
        alternatives.iter().find_map(|alternative| {
            let differs = |row: &&Vec<Value>| best.evaluate(row) != alternative.evaluate(row);
            Some((alternative, &self.inputs.iter().find(differs)?[..]))
        })
    }

    /// Enumerates small programs that satisfy the examples of `task` and differ on the inputs, the
    /// likeliest first.
    pub fn enumerate_alternatives(&self, task: &Task, budget: &mut WorkBudget) -> Vec<Term> {
        let Task { function, examples, constants, .. } = task;
        let sample = &examples[..examples.len().min(8)];
        let rows = sample
            .iter()
            .map(|example| &example.inputs[..])
            .chain(self.inputs.iter().take(8).map(|row| &row[..]));
        let mut table = InputTable::new(&function.params, rows);
        let expected = sample
            .iter()
            .map(|example| table.interner.encode(function.sort, &example.output))
            .collect_vec();
        let mut bank = Bank::new(CostModel::by_size(function.grammar.clone()), table, constants);
        bank.enumerate_terms(budget);
        let start = function.grammar.start();
        let fitting =
            bank.term_table(start).iter().filter(|(_, outputs)| outputs.starts_with(&expected));
        let varying =
            fitting.filter(|(_, outputs)| !outputs.iter().all_equal()).take(MAX_ALTERNATIVES);
        let terms =
            varying.map(|(id, _)| function.grammar.build_term(&bank.build_derivation(start, id)));
        let correct =
            terms.filter(|term| examples.iter().all(|example| example.is_satisfied_by(term)));
        correct.sorted_by_cached_key(|term| compute_cost(term, examples)).collect()
    }
}

/// Abstracts a string to its sequence of token classes, and a number to its sign.
fn compute_shape(value: &Value) -> Vec<Char> {
    let classify = |token: &[Char]| match token[0] {
        code if text::is_digit(code) => Char::from('0'),
        code if text::is_alphanumeric(code) => Char::from('a'),
        code => code,
    };
    match value {
        Value::Text(chars) => split_tokens(chars).map(classify).collect(),
        Value::Int(number) => vec![number.is_negative().into()],
        _ => Vec::new(),
    }
}
