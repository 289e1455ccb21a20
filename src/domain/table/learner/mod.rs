//! Learns the most likely program of the table language that fits the examples.
//!
//! For one example, the seed, it enumerates the expressions whose text occurs in the output
//! (`substrings`, `rewrites`, `numbers`, `dates`). `concatenation` joins them into programs, and
//! `decision_list` splits the examples where one program does not fit. A program's cost is a prior
//! on its syntax plus the anomaly of its results on the unlabeled rows (`expression`).

mod concatenation;
mod conditions;
mod dates;
mod decision_list;
mod expression;
mod numbers;
mod rewrites;
mod rows;
mod substrings;

use itertools::Itertools;

use self::decision_list::DecisionListLearner;
use self::rows::{MAX_EXAMPLE_COUNT, Rows, sample_rows};
use super::language::Program;
use crate::problem::Term;
use crate::runtime::WorkBudget;

/// The number of examples that the first round uses.
const INITIAL_EXAMPLE_COUNT: usize = 6;
/// A program is an alternative to the best one if it costs at most this much more.
const ALTERNATIVE_MARGIN: f32 = 2.0;

/// Returns the best program that fits the `examples`, which have distinct inputs, followed by those
/// that are nearly as likely. `proposed_terms` are text terms that can be pieces of a program. An
/// error is the reason why there is none.
pub fn learn_programs(
    examples: &[(Vec<String>, String)],
    unlabeled_inputs: &[Vec<String>],
    proposed_terms: &[Term],
    budget: &mut WorkBudget,
) -> Result<Vec<Term>, String> {
    let labeled_inputs = examples.iter().skip(INITIAL_EXAMPLE_COUNT).map(|(inputs, _)| inputs);
    let sample = sample_rows(
        &unlabeled_inputs.iter().chain(labeled_inputs).map(|inputs| &inputs[..]).collect_vec(),
    );
    let find_counterexamples = |term: &Term, max_count: usize| {
        let program = Program::compile(term);
        let is_wrong = |(inputs, output): &&(Vec<String>, String)| {
            program.compute_text(inputs).as_ref() != Some(output)
        };
        examples.iter().filter(is_wrong).take(max_count).collect_vec()
    };
    let mut selected = examples.iter().take(INITIAL_EXAMPLE_COUNT).collect_vec();
    while selected.len() <= MAX_EXAMPLE_COUNT {
        let rows = Rows {
            inputs: selected
                .iter()
                .map(|(inputs, _)| &inputs[..])
                .chain(sample.iter().copied())
                .collect(),
            outputs: selected.iter().map(|(_, output)| &output[..]).collect(),
        };
        let programs = DecisionListLearner::new(&rows, proposed_terms, budget).learn_programs();
        let best = programs.first().ok_or("no program fits the examples")?;
        log::debug!(
            "table: the best program for {} example(s) costs {:.1}",
            selected.len(),
            best.cost
        );
        let counterexamples = find_counterexamples(&best.term, selected.len() / 3);
        if examples.len() == selected.len() || counterexamples.is_empty() {
            let likely = programs
                .iter()
                .take_while(|program| program.cost <= best.cost + ALTERNATIVE_MARGIN);
            let terms = likely.map(|program| program.term.clone());
            return Ok(terms
                .filter(|term| *term == best.term || find_counterexamples(term, 1).is_empty())
                .collect());
        }
        let free_count = (MAX_EXAMPLE_COUNT - selected.len()).max(1);
        selected.extend(counterexamples.into_iter().take(free_count));
    }
    Err(format!("no program learned from {MAX_EXAMPLE_COUNT} of the examples fits the others"))
}
