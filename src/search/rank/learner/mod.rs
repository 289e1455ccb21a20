//! Learns the string program of minimum description length, in the full theory.
//!
//! A program concatenates literals, substrings between delimiters, padding and rounded numbers, and
//! may first test for a delimiter. The search is a shortest path over vectors of offsets into the
//! outputs. Unlike deduction it ignores what the grammar makes large, and semantic repair
//! reconstructs its result.

mod bins;
mod branches;
mod numbers;
mod pieces;
mod positions;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use itertools::Itertools;

pub use self::bins::tabulate_bins;
use self::pieces::{Lengths, Piece, PieceFinder};
use super::cost::{Cost, OPERATOR_COST, compute_needle_cost};
use crate::guide::{Vocabulary, is_same_token};
use crate::problem::{Example, Function, Node, Term};
use crate::runtime::WorkBudget;
use crate::search::Task;
use crate::theory::{Char, Op, Sort, Text, Value, text};

/// The number of examples in the initial sample, and the maximum.
const INITIAL_SAMPLE_SIZE: usize = 8;
const MAX_SAMPLE_SIZE: usize = 24;
/// Tasks with longer strings are left to deduction.
const MAX_TEXT_LEN: usize = 400;
const MAX_NEEDLES: usize = 16;
/// The cost of ending a piece inside a word or a number of the output.
const SPLIT_TOKEN_COST: Cost = 2;

/// A program of the full theory and its description length.
#[derive(Clone, Debug)]
pub struct LearnedProgram {
    /// The program.
    pub body: Term,
    /// Its description length.
    pub cost: Cost,
}

/// What programs are built from.
struct Language {
    vocabulary: Vocabulary,
    /// The string parameters, and the numerals of the integer ones.
    sources: Vec<Term>,
    integer_params: Vec<Term>,
    /// The delimiters that the grammar can build, the likeliest first.
    needles: Vec<Text>,
}

/// Learns a program that satisfies the examples of `task` and costs at most `max_cost`.
pub fn learn_program(
    task: &Task,
    max_cost: Cost,
    budget: &mut WorkBudget,
) -> Option<LearnedProgram> {
    let Task { function, examples, .. } = task;
    let is_short = |value: &Value| value.as_text().is_none_or(|text| text.len() <= MAX_TEXT_LEN);
    let is_usable =
        |example: &&Example| example.inputs.iter().chain([&example.output]).all(is_short);
    (function.sort == Sort::String).then_some(())?;
    let stride = examples.len().div_ceil(INITIAL_SAMPLE_SIZE).max(1);
    let mut sample = examples.iter().step_by(stride).collect_vec();
    let language = Language::new(function, &sample);
    while sample.len() <= MAX_SAMPLE_SIZE && sample.iter().all(is_usable) {
        let program = language.learn_conditional(&sample, max_cost, branches::MAX_DEPTH, budget)?;
        budget.charge_work(examples.len() * 40 * program.body.size() as usize);
        let failures = examples.iter().filter(|example| !example.is_satisfied_by(&program.body));
        let failures = failures.take(sample.len().div_ceil(2)).collect_vec();
        if failures.is_empty() {
            return Some(program);
        }
        failures.iter().all(|failure| !sample.contains(failure)).then_some(())?;
        sample.extend(failures);
    }
    None
}

/// The offsets into the outputs, and the index of the parent state with the piece that follows it.
type State = (Lengths, Option<(usize, Piece)>);

/// Iterates over the pieces on the path to the state at `index`, last first.
fn iter_pieces(states: &[State], index: usize) -> impl Iterator<Item = &Piece> {
    let edges =
        std::iter::successors(states[index].1.as_ref(), |(parent, _)| states[*parent].1.as_ref());
    edges.map(|(_, piece)| piece)
}

impl Language {
    fn new(function: &Function, examples: &[&Example]) -> Language {
        let vocabulary = Vocabulary::new(function);
        let params = function.params.iter().enumerate();
        let params = params.map(|(index, param)| Term::leaf(Node::Param(index), param.sort));
        let is_in_grammar =
            |param: &Term| function.grammar.rules().any(|(_, rule)| rule.template() == Some(param));
        let mut by_sort = params.filter(is_in_grammar).into_group_map_by(Term::sort);
        let integer_params = by_sort.remove(&Sort::Int).unwrap_or_default();
        let numerals = integer_params.iter().map(|param| Term::op(Op::StrFromInt, [param.clone()]));
        let sources = by_sort.remove(&Sort::String).into_iter().flatten().chain(numerals).collect();

        let inputs = examples
            .iter()
            .flat_map(|example| &example.inputs)
            .filter_map(Value::as_text)
            .collect_vec();
        let characters = inputs.iter().flat_map(|input| input.iter().copied());
        let punctuation = characters.filter(|&code| !text::is_alphanumeric(code)).unique();
        let punctuation = punctuation.filter(|&code| vocabulary.has_character(code));
        let literals = vocabulary.iter_strings().filter(|literal| !literal.is_empty()).cloned();
        let needles = literals.chain(punctuation.map(|code| Text::from(&[code][..]))).unique();
        let occurs = |needle: &Text| {
            inputs.iter().any(|input| text::find_substring(input, needle).is_some())
        };
        let needles = needles.filter(occurs).sorted_by_key(|needle| compute_needle_cost(needle));
        let needles = needles.take(MAX_NEEDLES).collect();
        Language { vocabulary, sources, integer_params, needles }
    }

    /// Finds the cheapest concatenation of pieces that satisfies `examples`.
    fn learn_concatenation(
        &self,
        examples: &[&Example],
        max_cost: Cost,
        budget: &mut WorkBudget,
    ) -> Option<LearnedProgram> {
        let outputs: Vec<&[Char]> = examples
            .iter()
            .map(|example| Some(&example.output.as_text()?[..]))
            .collect::<Option<_>>()?;
        let ends: Lengths = outputs.iter().map(|output| output.len()).collect();
        if ends.iter().all(|&end| end == 0) {
            return Some(LearnedProgram { body: Term::literal(""), cost: 1 });
        }
        let finder = PieceFinder::new(self, examples, budget);
        let mut states = vec![(Lengths::from_iter(ends.iter().map(|_| 0)), None)];
        let mut min_costs: HashMap<Lengths, Cost> = HashMap::default();
        let mut queue = BinaryHeap::from([Reverse((0, 0))]);
        let (mut best, mut max_cost) = (None, max_cost);
        while let Some(Reverse((cost, index))) = queue.pop()
            && cost < max_cost
            && !budget.is_exhausted()
        {
            let offsets = states[index].0.clone();
            if min_costs.get(&offsets).is_some_and(|&min_cost| min_cost < cost) {
                continue;
            }
            let suffixes = outputs
                .iter()
                .zip(&offsets)
                .map(|(output, &offset)| &output[offset..])
                .collect_vec();
            let previous_format = iter_pieces(&states, index).find_map(Piece::as_number_format);
            for piece in finder.find_pieces(&suffixes, previous_format, max_cost - cost, budget) {
                let next: Lengths =
                    offsets.iter().zip(&piece.lengths).map(|(offset, len)| offset + len).collect();
                let splits_token = |(output, &offset): (&&[Char], &usize)| {
                    (1..output.len()).contains(&offset)
                        && is_same_token(output[offset - 1], output[offset])
                };
                let split_cost =
                    SPLIT_TOKEN_COST * Cost::from(outputs.iter().zip(&next).any(splits_token));
                let is_complete = next == ends;
                let cost =
                    cost + piece.cost + if is_complete { 0 } else { OPERATOR_COST + split_cost };
                if cost > max_cost || min_costs.get(&next).is_some_and(|&min_cost| min_cost <= cost)
                {
                    continue;
                }
                min_costs.insert(next.clone(), cost);
                if is_complete {
                    (best, max_cost) = (Some((states.len(), cost)), cost);
                } else {
                    queue.push(Reverse((cost, states.len())));
                }
                states.push((next, Some((index, piece))));
            }
        }
        let (last, cost) = best?;
        let terms = iter_pieces(&states, last).map(|piece| finder.build_term(piece));
        let body = terms.reduce(|rest, term| Term::op(Op::StrConcat, [term, rest]))?;
        Some(LearnedProgram { body, cost })
    }
}
