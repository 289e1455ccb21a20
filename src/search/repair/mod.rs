//! Semantic repair: reconstructs a program of the full theory in the grammar, preserving its
//! behaviour on the examples and on generated inputs.

mod loss;
mod synthesis;
#[cfg(test)]
mod tests;

use itertools::Itertools;
pub use loss::ExampleLoss;
pub use synthesis::ValueSynthesizer;

use super::bank::Bank;
use super::minimizer::SolutionMinimizer;
use super::reconstruction::Reconstructor;
use super::{EngineConfig, ExampleSet, Task};
use crate::guide::{InputGenerator, Lowering, RewriteStep, expand_bit_operators, is_in_logic};
use crate::problem::{Example, Function, InputTable, Rule, Term};
use crate::runtime::{Work, WorkBudget};
use crate::theory::{Op, Sort, Value};

/// The number of examples that rewrites are first tested on, and the maximum.
const INITIAL_EXAMPLE_COUNT: usize = 24;
const MAX_EXAMPLE_COUNT: usize = 80;
/// The number of generated inputs that rewrites are tested on.
const GENERATED_INPUT_COUNT: usize = 40;
/// The quota for minimizing a reconstruction, per node.
const MINIMIZATION_WORK_PER_NODE: Work = 6_000;
const MAX_MINIMIZED_SIZE: u32 = 1_000;

/// A program in the grammar that satisfies the examples, and how it relates to its original.
#[derive(Clone, Debug)]
pub struct Reconstruction {
    /// The program.
    pub body: Term,
    /// The rewrites, innermost first.
    pub steps: Vec<RewriteStep>,
    /// The number of generated inputs on which it agrees with the original, and their total.
    pub agreement: (u32, u32),
}

/// Reconstructs programs in the grammar of one task.
#[derive(Clone, Copy)]
pub struct SemanticRepairer<'a> {
    /// The task.
    pub task: &'a Task,
    /// Configures the engine that synthesizes subterms.
    pub build_config: fn(&Task) -> EngineConfig,
}

impl SemanticRepairer<'_> {
    /// Reconstructs `original`, which satisfies the examples. Each subterm that must be synthesized
    /// gets a share of `budget`.
    pub fn reconstruct_program(
        &self,
        original: &Term,
        budget: &mut WorkBudget,
    ) -> Option<Reconstruction> {
        let Task { function, examples, .. } = self.task;
        let generated = self.generate_inputs(original);
        let mut sample = examples.iter().take(INITIAL_EXAMPLE_COUNT).collect_vec();
        loop {
            let example_inputs = sample.iter().map(|example| example.inputs.to_vec());
            let rows = example_inputs.chain(generated.iter().cloned()).collect_vec();
            let (body, steps) = [false, true].into_iter().find_map(|is_lenient| {
                let required_count = if is_lenient { sample.len() } else { rows.len() };
                let quota = budget.remaining_work() / 12;
                let synthesizer = ValueSynthesizer {
                    function,
                    rows: &rows[..required_count],
                    build_config: self.build_config,
                    quota,
                };
                derive_body(original, &rows, sample.len(), synthesizer, budget)
            })?;
            budget.charge_work(examples.len() * 40 * body.size() as usize);
            let failures = examples
                .iter()
                .filter(|example| !example.is_satisfied_by(&body))
                .take(8)
                .collect_vec();
            if failures.is_empty() {
                let agreement =
                    (count_agreements(original, &body, &generated), generated.len() as u32);
                let is_within_weight =
                    function.max_weight.is_none_or(|max| function.compute_weight(&body) <= max);
                return is_within_weight.then_some(Reconstruction { body, steps, agreement });
            }
            let is_new = |failure: &&Example| !sample.contains(failure);
            (failures.iter().all(is_new) && sample.len() + failures.len() <= MAX_EXAMPLE_COUNT)
                .then_some(())?;
            sample.extend(failures);
        }
    }

    /// Rewrites `sketch` into the grammar's operators where identities allow it, keeping its holes.
    pub fn lower_sketch(&self, sketch: &Term, budget: &mut WorkBudget) -> Option<Term> {
        let Task { function, examples, .. } = self.task;
        uses_strings(function).then_some(())?;
        let rows = examples
            .iter()
            .take(INITIAL_EXAMPLE_COUNT)
            .map(|example| example.inputs.to_vec())
            .collect_vec();
        let mut keep_subterm =
            |subterm: &Term, _: &[usize], _: &mut WorkBudget| Some(subterm.clone());
        Some(
            Lowering::new(function, &rows, rows.len(), &mut keep_subterm, budget)
                .lower_body(sketch)?
                .0,
        )
    }

    /// Generates the inputs on which `original` is defined, and not empty unless an example is.
    fn generate_inputs(&self, original: &Term) -> Vec<Vec<Value>> {
        let empty = Value::from("");
        let allows_empty = self.task.examples.iter().any(|example| example.output == empty);
        let mut generator = InputGenerator::new(&self.task.examples, [original]);
        let mut inputs = generator.generate_typical_inputs(GENERATED_INPUT_COUNT);
        inputs.retain(|row| {
            original.evaluate(row).is_some_and(|output| allows_empty || output != empty)
        });
        inputs
    }

    /// Returns a smaller term with the behaviour of `body` on the examples and on generated inputs,
    /// including those that the literals of `original` test for, or else `body`.
    pub fn minimize_program(&self, body: Term, original: &Term, budget: &mut WorkBudget) -> Term {
        let Task { function, examples, constants, .. } = self.task;
        // The last iterations of an unrolled loop are redundant on all but unseen inputs.
        if original
            .collect_subterms()
            .iter()
            .any(|subterm| subterm.as_op() == Some(Op::StrReplaceAll))
        {
            return body;
        }
        let config = (self.build_config)(self.task);
        let derivation = config.cost_model.grammar.derive_term(&body).ok();
        let Some(derivation) =
            derivation.filter(|derivation| (4..=MAX_MINIMIZED_SIZE).contains(&derivation.size()))
        else {
            return body;
        };
        let mut generator = InputGenerator::new(examples, [original]);
        let mut rows = examples.iter().take(8).map(|example| example.inputs.to_vec()).collect_vec();
        rows.extend(generator.generate_typical_inputs(8));
        rows.extend(generator.generate_irregular_inputs(16));
        let table = InputTable::new(&function.params, rows.iter().map(Vec::as_slice));
        let mut bank = Bank::new(config.cost_model.clone(), table, constants);
        let quota = MINIMIZATION_WORK_PER_NODE * Work::from(body.size().min(200));
        budget.run_with_limit(quota / 3, |budget| bank.enumerate_terms(budget));
        let (mut deducer, start) = ((config.create_deducer)(&bank), bank.grammar().start());
        let minimized = budget.run_with_limit(quota, |budget| {
            let mut minimizer =
                SolutionMinimizer { bank: &mut bank, deducer: &mut *deducer, budget };
            minimizer.minimize_derivation(start, &derivation, &ExampleSet::full(rows.len()))
        });
        let minimized = bank.grammar().build_term(&minimized);
        let mut is_equivalent = || {
            let tests =
                [generator.generate_typical_inputs(32), generator.generate_irregular_inputs(96)]
                    .concat();
            count_agreements(&body, &minimized, &tests) as usize == tests.len()
                && examples.iter().all(|example| example.is_satisfied_by(&minimized))
        };
        if minimized.size() < body.size() && is_equivalent() { minimized } else { body }
    }
}

/// Returns a term of the grammar that is likely to equal `original`, and the rewrites that gave it.
/// The first `example_count` of `rows` are examples.
pub fn derive_body(
    original: &Term,
    rows: &[Vec<Value>],
    example_count: usize,
    synthesizer: ValueSynthesizer<'_>,
    budget: &mut WorkBudget,
) -> Option<(Term, Vec<RewriteStep>)> {
    let function = synthesizer.function;
    let grammar = &function.grammar;
    let to_legal_body = |term: &Term| match function.restricted {
        true => grammar.derive_term(term).is_ok().then(|| term.clone()),
        // A macro may be defined after the function, and so be out of scope in its body.
        false => term.expand_macros().filter(|expanded| is_in_logic(function, expanded)),
    };
    if let Some(body) = to_legal_body(original) {
        return Some((body, Vec::new()));
    }
    let mut synthesize = |subterm: &Term, row_indices: &[usize], budget: &mut WorkBudget| {
        synthesizer.synthesize_on_rows(subterm, row_indices, budget)
    };
    let lowered = uses_strings(function).then(|| {
        Lowering::new(function, rows, example_count, &mut synthesize, budget).lower_body(original)
    });
    let is_plain = |rule: &Rule| rule.operands.is_empty() || rule.as_single_op().is_some();
    let (lowered, mut steps) = match lowered {
        Some(None) if grammar.rules().all(|(_, rule)| is_plain(rule)) => return None,
        lowered => lowered.flatten().unwrap_or_else(|| (original.clone(), Vec::new())),
    };
    if let Some(body) = to_legal_body(&lowered) {
        return Some((body, steps));
    }
    let expanded = expand_bit_operators(function, &lowered);
    let derive_term = |term: &Term, budget: &mut WorkBudget| {
        let mut reconstructor =
            Reconstructor::new(function).with_synthesizer(Box::new(synthesizer));
        reconstructor.derive_term(grammar.start(), term, budget)
    };
    let quota = budget.remaining_work() / if expanded.is_some() { 2 } else { 1 };
    let derivation = budget
        .run_with_limit(quota, |budget| derive_term(&lowered, budget))
        .or_else(|| derive_term(&expanded?, budget))?;
    let body = (derivation.size() < 1 << 18).then(|| grammar.build_term(&derivation))?;
    let agreement = (count_agreements(&lowered, &body, rows), rows.len() as u32);
    let method = "derived by identities and synthesis";
    steps.push(RewriteStep { original: lowered, replacement: body.clone(), method, agreement });
    Some((body, steps))
}

fn uses_strings(function: &Function) -> bool {
    let mut nonterminals = function.grammar.nonterminals();
    nonterminals
        .any(|(_, nonterminal)| nonterminal.sort == Sort::String && !nonterminal.rules.is_empty())
}

/// Counts the `rows` on which `left` and `right` have the same value.
pub fn count_agreements(left: &Term, right: &Term, rows: &[Vec<Value>]) -> u32 {
    rows.iter().filter(|row| left.evaluate(row) == right.evaluate(row)).count() as u32
}
