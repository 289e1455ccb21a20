//! Enumerates the substrings of a column that occur in an example's output: one or two selections.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use smallvec::SmallVec;

use super::expression::{Call, Cost, Expression};
use super::rows::{Rows, compute_hash, is_inside_token};
use crate::domain::table::language::cell::encode_pattern;
use crate::domain::table::language::pattern::{Pattern, Selection, TOKEN_CLASSES, is_alphanumeric};
use crate::domain::table::language::text::{Slice, count_characters, remove_accents};
use crate::runtime::{WorkBudget, tuning};

/// The maximum index of a match, from either end.
const MAX_MATCH_INDEX: usize = 16;
/// The maximum number of characters that a slice counts.
const MAX_SLICE_COUNT: usize = 24;
/// The maximum number of words, and of separators, that become literal patterns.
const MAX_LITERAL_COUNT: usize = 16;
/// The number of expressions that are kept for each vector of outputs on the examples.
const MAX_EQUIVALENT_COUNT: usize = 32;
/// The number of distinct vectors of outputs that are kept.
const MAX_GROUP_COUNT: usize = 400;
/// The total length of the substrings in which a second step is tried.
const MAX_SCANNED_BYTES: usize = 40_000;

const SELECTIONS: [(Selection, &str, Cost); 6] = [
    (Selection::Match, "match", 2.0),
    (Selection::Split, "split", 2.2),
    (Selection::After, "after", 2.3),
    (Selection::Before, "before", 2.3),
    (Selection::From, "from", 3.0),
    (Selection::Through, "through", 3.0),
];

const SLICES: [(Slice, &str, Cost); 4] = [
    (Slice::Left, "left", 2.6),
    (Slice::Right, "right", 3.1),
    (Slice::DropLeft, "drop_left", 3.3),
    (Slice::DropRight, "drop_right", 3.5),
];

/// A selection or a slice, by its index in [`SELECTIONS`] or [`SLICES`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Step {
    Select { kind: usize, pattern: usize, index: i64 },
    Slice { kind: usize, count: usize },
}

/// A total cost, the index of a first step, and an optional second step with its cost.
type StepPair = (Cost, usize, Option<(Step, Cost)>);

/// Orders by cost, and breaks ties deterministically.
fn compare_candidates(a: &StepPair, b: &StepPair) -> std::cmp::Ordering {
    let get_steps = |pair: &StepPair| (pair.1, pair.2.map(|(step, _)| step));
    a.0.total_cmp(&b.0).then_with(|| get_steps(a).cmp(&get_steps(b)))
}

/// One step from the source, with its span on each example.
struct FirstStep<'a> {
    step: Step,
    cost: Cost,
    spans: Vec<Option<Range<usize>>>,
    expression: OnceCell<Rc<Expression<'a>>>,
}

/// Folds letter case, accents and surrounding whitespace, which later calls can change.
pub fn fold_text(text: &str) -> String {
    if text.is_ascii() {
        text.trim().to_ascii_lowercase()
    } else {
        remove_accents(text.trim()).to_lowercase()
    }
}

/// The substrings of one source expression.
pub struct SubstringEnumerator<'a> {
    pub source: Rc<Expression<'a>>,
    /// The patterns that match in some example, with their costs.
    pub patterns: Vec<(Pattern, Cost)>,
    /// The steps with distinct results on the rows, cheapest first.
    first_steps: Vec<FirstStep<'a>>,
    rows: &'a Rows<'a>,
}

impl<'a> SubstringEnumerator<'a> {
    pub fn new(rows: &'a Rows<'a>, source: Rc<Expression<'a>>) -> SubstringEnumerator<'a> {
        let texts = (0..rows.inputs.len()).map(|row| source.get_text(row).unwrap_or_default());
        let texts = texts.collect_vec();
        let examples = &texts[..rows.example_count()];
        let patterns = collect_patterns(examples, &texts);
        let find_all = |pattern: &Pattern, text| pattern.find_matches(text).collect_vec();
        let matches = patterns
            .iter()
            .map(|(pattern, _)| texts.iter().map(|text| find_all(pattern, text)).collect_vec());
        let matches = matches.collect_vec();
        let count_matches = |pattern: usize| {
            matches[pattern][..examples.len()].iter().map(Vec::len).max().unwrap_or(0)
        };
        let max_length = examples.iter().map(|text| count_characters(text)).max().unwrap_or(0);
        let steps = list_steps(&patterns, count_matches, max_length);

        let mut seen = HashSet::from_iter([compute_hash(
            texts.iter().map(|text| Some(0..text.len())).collect_vec(),
        )]);
        let by_cost = steps.into_iter().sorted_by(|a, b| a.1.total_cmp(&b.1));
        let first_steps = by_cost.filter_map(|(step, cost)| {
            let select = |(row, text): (usize, &&str)| match step {
                Step::Select { kind, pattern, index } => {
                    SELECTIONS[kind].0.select_among(&matches[pattern][row], text.len(), index)
                }
                Step::Slice { kind, count } => Some(SLICES[kind].0.select(text, count)),
            };
            let spans = texts.iter().enumerate().map(select).collect_vec();
            let is_new = seen.insert(compute_hash(&spans));
            is_new.then(|| FirstStep { step, cost, spans, expression: OnceCell::new() })
        });
        let first_steps = first_steps.collect();
        SubstringEnumerator { source, patterns, first_steps, rows }
    }

    /// The source, and then the single selections that succeed on the example `seed` and satisfy
    /// `is_included`, cheapest first.
    pub fn iterate_selections(
        &self,
        seed: usize,
        is_included: impl Fn(Selection, &Pattern) -> bool,
    ) -> impl Iterator<Item = Rc<Expression<'a>>> {
        let selections = self.first_steps.iter().filter(move |first| {
            matches!(first.step, Step::Select { kind, pattern, .. }
                if first.spans[seed].is_some() && is_included(SELECTIONS[kind].0, &self.patterns[pattern].0))
        });
        std::iter::once(self.source.clone())
            .chain(selections.map(|first| self.get_expression(first)))
    }

    /// The expressions whose folded text on the example `seed` occurs in its folded output.
    pub fn find_substrings(&self, seed: usize, budget: &mut WorkBudget) -> Vec<Rc<Expression<'a>>> {
        let examples = 0..self.rows.example_count();
        let texts = examples.map(|row| self.source.get_text(row).unwrap_or_default()).collect_vec();
        let outputs = self.rows.outputs.iter().map(|output| fold_text(output)).collect_vec();
        let mut occurrence_cache: HashMap<(usize, Range<usize>), bool> = HashMap::default();
        let mut occurs_in_output = |row: usize, span: &Range<usize>| {
            *occurrence_cache.entry((row, span.clone())).or_insert_with(|| {
                row != seed && outputs[row].contains(&fold_text(&texts[row][span.clone()]))
                    || is_plausible_piece(texts[row], span, &outputs[row])
            })
        };

        // Candidates are grouped by their texts on the examples where those are useful.
        let mut groups: HashMap<u64, Vec<StepPair>> = HashMap::default();
        let mut second_steps: HashMap<Range<usize>, Vec<(Step, Cost)>> = HashMap::default();
        let mut scannable_bytes = MAX_SCANNED_BYTES;
        for (first_index, first) in self.first_steps.iter().enumerate() {
            let Some(span) = first.spans[seed].clone().filter(|span| !span.is_empty()) else {
                continue;
            };
            let steps = second_steps.entry(span.clone()).or_insert_with(|| {
                let Some(remaining_bytes) = scannable_bytes.checked_sub(span.len()) else {
                    return Vec::new();
                };
                scannable_bytes = remaining_bytes;
                let mut steps = self.list_steps_in(&texts[seed][span.clone()]);
                budget.charge_work(tuning::TABLE_SUBSTRINGS_STEP_WORK.get() * steps.len());
                steps.retain(|(.., inner)| occurs_in_output(seed, &nest_span(&span, inner)));
                steps.into_iter().map(|(step, cost, _)| (step, cost)).collect()
            });
            if !budget
                .charge_work(tuning::TABLE_SUBSTRINGS_STEP_WORK.get() * steps.len() * texts.len())
            {
                break;
            }
            let is_slice = |step: Step| matches!(step, Step::Slice { .. });
            let steps = steps.iter().filter(|second| !is_slice(first.step) || is_slice(second.0));
            let alone = occurs_in_output(seed, &span).then_some(None);
            for second in steps.copied().map(Some).chain(alone) {
                let key = texts.iter().enumerate().fold(0, |key, (row, text)| {
                    let span = first.spans[row].clone().and_then(|span| match second {
                        Some((step, _)) => {
                            Some(nest_span(&span, &self.select(step, &text[span.clone()])?))
                        }
                        None => Some(span),
                    });
                    compute_hash((
                        key,
                        span.filter(|span| occurs_in_output(row, span)).map(|span| &text[span]),
                    ))
                });
                let cost = first.cost + second.map_or(0.0, |(_, cost)| cost);
                groups.entry(key).or_default().push((cost, first_index, second));
            }
        }

        let mut calls: HashMap<Step, Call> = HashMap::default();
        let groups = groups.into_values().map(|group| {
            group.into_iter().k_smallest_by(MAX_EQUIVALENT_COUNT, compare_candidates).collect_vec()
        });
        let groups = groups.k_smallest_by(MAX_GROUP_COUNT, |a, b| compare_candidates(&a[0], &b[0]));
        let candidates = groups.flatten();
        let expressions = candidates.map(|(_, first_index, second)| {
            let first = self.get_expression(&self.first_steps[first_index]);
            let Some((step, cost)) = second else { return first };
            first.apply_call(calls.entry(step).or_insert_with(|| self.build_call(step, cost)))
        });
        expressions.chain([self.source.clone()]).collect()
    }

    /// Every step that succeeds on `text`, with its cost and result.
    fn list_steps_in(&self, text: &str) -> Vec<(Step, Cost, Range<usize>)> {
        let matches = self.patterns.iter().map(|(pattern, _)| pattern.find_matches(text).collect());
        let matches: Vec<SmallVec<Range<usize>, 8>> = matches.collect();
        let steps =
            list_steps(&self.patterns, |pattern| matches[pattern].len(), count_characters(text));
        let results = steps.into_iter().filter_map(|(step, cost)| match step {
            Step::Select { kind, pattern, index } => Some((
                step,
                cost,
                SELECTIONS[kind].0.select_among(&matches[pattern], text.len(), index)?,
            )),
            Step::Slice { kind, count } => Some((step, cost, SLICES[kind].0.select(text, count))),
        });
        results.collect()
    }

    fn select(&self, step: Step, text: &str) -> Option<Range<usize>> {
        match step {
            Step::Select { kind, pattern, index } => {
                SELECTIONS[kind].0.select(text, &self.patterns[pattern].0, index)
            }
            Step::Slice { kind, count } => Some(SLICES[kind].0.select(text, count)),
        }
    }

    fn build_call(&self, step: Step, cost: Cost) -> Call {
        match step {
            Step::Select { kind, pattern, index } => {
                let arguments = [encode_pattern(&self.patterns[pattern].0), index.into()];
                Call::new(SELECTIONS[kind].1, arguments, cost)
            }
            Step::Slice { kind, count } => Call::new(SLICES[kind].1, [(count as i64).into()], cost),
        }
    }

    fn get_expression(&self, first: &FirstStep<'a>) -> Rc<Expression<'a>> {
        let build = || self.source.apply_call(&self.build_call(first.step, first.cost));
        first.expression.get_or_init(build).clone()
    }
}

fn nest_span(outer: &Range<usize>, inner: &Range<usize>) -> Range<usize> {
    outer.start + inner.start..outer.start + inner.end
}

/// Whether `span` of `text` occurs in `folded_output`, and not just by coincidence: it starts or
/// ends a token of `text`, or is a whole token of the output.
fn is_plausible_piece(text: &str, span: &Range<usize>, folded_output: &str) -> bool {
    let piece = fold_text(&text[span.clone()]);
    let is_whole_token = |(start, _)| {
        !is_inside_token(folded_output, start)
            && !is_inside_token(folded_output, start + piece.len())
    };
    if piece.is_empty() || !folded_output.contains(&piece) {
        return false;
    }
    !is_inside_token(text, span.start)
        || !is_inside_token(text, span.end)
        || piece.len() > 2
        || folded_output.match_indices(&piece).any(is_whole_token)
}

/// Lists the steps for a text of `length` characters, in which pattern `i` has `count_matches(i)`
/// matches.
fn list_steps(
    patterns: &[(Pattern, Cost)],
    count_matches: impl Fn(usize) -> usize,
    length: usize,
) -> Vec<(Step, Cost)> {
    let mut steps = Vec::new();
    for (pattern_index, (pattern, pattern_cost)) in patterns.iter().enumerate() {
        let is_delimiter = match pattern {
            Pattern::Literal(_) => true,
            Pattern::Class(class) => ["Spaces", "Separators"].contains(&class.name),
        };
        for (kind, &(selection, _, selection_cost)) in SELECTIONS.iter().enumerate() {
            let count = match selection {
                Selection::Match if is_delimiter => 0,
                Selection::Split => usize::from(is_delimiter) * (count_matches(pattern_index) + 1),
                _ => count_matches(pattern_index),
            };
            // The text beside a token is a less natural choice than the text beside a delimiter.
            let side_cost = if is_delimiter || selection == Selection::Match { 0.0 } else { 0.6 };
            for number in 1..=count.min(MAX_MATCH_INDEX) as i64 {
                let cost = selection_cost + pattern_cost + side_cost + 0.7 * (number as f32).log2();
                let build_step = |index| Step::Select { kind, pattern: pattern_index, index };
                steps.extend([(build_step(number), cost), (build_step(-number), cost + 0.25)]);
            }
        }
    }
    for (kind, (_, _, slice_cost)) in SLICES.iter().enumerate() {
        let counts = 1..length.min(MAX_SLICE_COUNT + 1);
        steps.extend(
            counts.map(|count| {
                (Step::Slice { kind, count }, slice_cost + 0.45 * (count as f32).log2())
            }),
        );
    }
    steps
}

/// The token classes and separators in `examples`, and their words that are common in `texts`.
fn collect_patterns(examples: &[&str], texts: &[&str]) -> Vec<(Pattern, Cost)> {
    let classes = TOKEN_CLASSES.iter().map(|class| (Pattern::Class(class), class.cost));
    let classes = classes
        .filter(|(class, _)| examples.iter().any(|text| class.find_matches(text).next().is_some()));
    let (mut symbols, mut separators, mut words) = (Vec::new(), Vec::new(), Vec::new());
    for text in examples {
        symbols.extend(text.matches(|character| !is_alphanumeric(character)));
        separators.extend(text.split(is_alphanumeric).filter(|run| run.chars().count() > 1));
        for word in
            Pattern::find_class("Letters").iter().flat_map(|letters| letters.find_matches(text))
        {
            let start =
                text[..word.start].trim_end_matches(|character| !is_alphanumeric(character)).len();
            let end = text.len()
                - text[word.end..]
                    .trim_start_matches(|character| !is_alphanumeric(character))
                    .len();
            words.extend([&text[word.start..end], &text[start..word.end], &text[word]]);
        }
    }
    let is_common =
        |word: &&str| 3 * texts.iter().filter(|text| text.contains(word)).count() > texts.len() + 3;
    let symbols = symbols.into_iter().unique().map(|symbol| (symbol, 0.4));
    // The width of a run of spaces is usually accidental.
    let separators = separators
        .into_iter()
        .unique()
        .map(|separator| (separator, if separator.contains("  ") { 1.5 } else { 0.45 }));
    let words = words
        .into_iter()
        .unique()
        .filter(is_common)
        .map(|word| (word, if word.ends_with(is_alphanumeric) { 1.0 } else { 0.7 }));
    let literals = (symbols.take(2 * MAX_LITERAL_COUNT).chain(separators.take(MAX_LITERAL_COUNT)))
        .chain(words.take(MAX_LITERAL_COUNT));
    classes.chain(literals.map(|(text, cost)| (Pattern::Literal(text.into()), cost))).collect()
}
