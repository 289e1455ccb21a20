//! The candidate lemmas that hold on a growing set of one predicate's states: hints, and guarded
//! equations, bounds and congruences.

use itertools::Itertools;
use num_integer::Integer;

use super::features::{LinearTemplate, MAX_COEFFICIENT, StateFeatures, Vocabulary};
use super::modular_equations::{ModularEquation, ModularEquations};
use crate::problem::Term;
use crate::rewrite::simplify::{build_connective, negate_formula};
use crate::search::equations::Equations;
use crate::theory::{Int, Op, Value};

/// Integer constants in lemmas stay below this, so that linear forms can hold them.
const MAX_CONSTANT: i128 = 1 << 56;
/// A larger common divisor of the observed differences is taken for an accident.
const MAX_MODULUS: i128 = 1 << 12;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Atom {
    Hint(usize),
    False,
    Equal(LinearTemplate, i128),
    ModularEqual(ModularEquation),
    /// The index of a template, and its bound.
    AtMost(usize, i128),
    /// The index of a template, the modulus and the remainder.
    Congruent(usize, i128, i128),
}

/// An atom that holds on the states that satisfy a guard.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Lemma {
    guard: usize,
    atom: Atom,
}

/// The abstraction of the states that satisfy one guard.
#[derive(Clone)]
struct GuardSummary {
    equations: Equations,
    modular_equations: ModularEquations,
    /// For each template, the maximum value and the greatest common divisor of the values'
    /// differences.
    maxima_and_strides: Vec<(i128, i128)>,
}

pub struct CandidateLemmas {
    vocabulary: Vocabulary,
    has_congruences: bool,
    /// Whether each hint has held so far.
    is_hint_active: Vec<bool>,
    summaries: Vec<Option<GuardSummary>>,
}

impl CandidateLemmas {
    /// Creates the lemmas over `vocabulary` for an empty set of states.
    pub fn new(vocabulary: Vocabulary, has_congruences: bool) -> CandidateLemmas {
        let (is_hint_active, summaries) =
            (vec![true; vocabulary.hints.len()], vec![None; vocabulary.guards.len()]);
        CandidateLemmas { vocabulary, has_congruences, is_hint_active, summaries }
    }

    /// Estimates the work of `extract_features` and `add_state` for one state.
    pub fn estimate_work_per_state(&self) -> usize {
        let (guard_count, templates) =
            (self.vocabulary.estimate_satisfied_guards(), &self.vocabulary.templates);
        let active_hint_count = self.is_hint_active.iter().filter(|&&is_active| is_active).count();
        let column_count = self.vocabulary.column_count();
        100 * (2 * guard_count + active_hint_count + column_count)
            + (1 + guard_count) * (5 * templates.len() + column_count.pow(2))
    }

    /// `None` if a number is too large.
    pub fn extract_features(&self, state: &[Value]) -> Option<StateFeatures> {
        self.vocabulary.extract_features(state, &self.is_hint_active)
    }

    /// Weakens the lemmas so that they also hold on `state`.
    pub fn add_state(&mut self, state: &StateFeatures) {
        self.is_hint_active
            .iter_mut()
            .zip(&state.hints)
            .for_each(|(is_active, holds)| *is_active &= holds);
        let values = self
            .vocabulary
            .templates
            .iter()
            .map(|template| evaluate_template(template, state))
            .collect_vec();
        for (summary, _) in
            self.summaries.iter_mut().zip(&state.guards).filter(|(_, is_satisfied)| **is_satisfied)
        {
            let summary = summary.get_or_insert_with(|| GuardSummary {
                equations: Equations::from_point(&state.integers),
                modular_equations: ModularEquations::from_point(
                    &state.words,
                    self.vocabulary.word_width,
                ),
                maxima_and_strides: values
                    .iter()
                    .map(|&value| (value, i128::from(!self.has_congruences)))
                    .collect(),
            });
            summary.equations.add_point(&state.integers);
            summary.modular_equations.add_point(&state.words);
            for ((max_value, stride), &value) in summary.maxima_and_strides.iter_mut().zip(&values)
            {
                if *stride != 1 && value != *max_value {
                    *stride = stride.gcd(&(value - *max_value));
                }
                *max_value = value.max(*max_value);
            }
        }
    }

    /// Adds the observed maxima of the single-parameter templates to the thresholds.
    pub fn add_observed_thresholds(&mut self) {
        let Vocabulary { templates, thresholds, .. } = &mut self.vocabulary;
        let maxima = self.summaries[0]
            .iter()
            .flat_map(|summary| summary.maxima_and_strides.iter().zip(&*templates));
        thresholds.extend(
            maxima
                .filter(|(_, template)| template.len() == 1)
                .map(|((max_value, _), _)| *max_value),
        );
        thresholds.sort_unstable();
    }

    /// Returns the lemmas that `state` violates, the unguarded ones first.
    pub fn find_violated_lemmas<'s>(
        &'s self,
        state: &'s StateFeatures,
    ) -> impl Iterator<Item = Lemma> + 's {
        let hints = (0..state.hints.len())
            .filter(|&index| self.is_hint_active[index] && !state.hints[index]);
        let guarded =
            state.guards.iter().positions(|&is_satisfied| is_satisfied).flat_map(move |guard| {
                let false_atom = self.summaries[guard].is_none().then_some(Atom::False);
                let atoms = self.summaries[guard]
                    .iter()
                    .flat_map(|summary| self.find_violated_atoms(summary, state));
                false_atom.into_iter().chain(atoms).map(move |atom| Lemma { guard, atom })
            });
        hints.map(|index| Lemma { guard: 0, atom: Atom::Hint(index) }).chain(guarded)
    }

    fn find_violated_atoms<'s>(
        &'s self,
        summary: &'s GuardSummary,
        state: &'s StateFeatures,
    ) -> impl Iterator<Item = Atom> + 's {
        let Vocabulary { templates, thresholds, .. } = &self.vocabulary;
        let equations =
            summary.equations.iter_violated(&state.integers).filter_map(build_equation_atom);
        let modular_equations =
            summary.modular_equations.iter_violated(&state.words).map(Atom::ModularEqual);
        let find_atom = move |(index, &(max_value, stride)): (usize, &(i128, i128))| {
            let (template, value) =
                (&templates[index], evaluate_template(&templates[index], state));
            if value > max_value
                && let Some(&bound) =
                    thresholds.get(thresholds.partition_point(|&bound| bound < max_value))
                && value > bound
                && (bound.abs() < MAX_CONSTANT || !self.vocabulary.is_over_integers(template))
            {
                return Some(Atom::AtMost(index, bound));
            }
            let violates_congruence = (2..=MAX_MODULUS).contains(&stride)
                && self.vocabulary.has_congruences(template)
                && (value - max_value) % stride != 0;
            violates_congruence
                .then(|| Atom::Congruent(index, stride, max_value.rem_euclid(stride)))
        };
        equations
            .chain(modular_equations)
            .chain(summary.maxima_and_strides.iter().enumerate().filter_map(find_atom))
    }

    pub fn holds_on(&self, lemma: &Lemma, state: &StateFeatures) -> bool {
        let evaluate = |index: &usize| evaluate_template(&self.vocabulary.templates[*index], state);
        !state.guards[lemma.guard]
            || match &lemma.atom {
                Atom::Hint(index) => state.hints[*index],
                Atom::False => false,
                Atom::Equal(template, value) => evaluate_template(template, state) == *value,
                Atom::ModularEqual(equation) => equation.holds_on(&state.words),
                Atom::AtMost(index, bound) => evaluate(index) <= *bound,
                Atom::Congruent(index, modulus, remainder) => {
                    evaluate(index).rem_euclid(*modulus) == *remainder
                }
            }
    }

    /// Returns the selection cost of `lemma`. Hints and equations cost least because they seldom
    /// overfit the observed states.
    pub fn compute_cost(&self, lemma: &Lemma) -> u32 {
        let Vocabulary { hints, templates, guards, word_width, .. } = &self.vocabulary;
        let atom_cost = match &lemma.atom {
            Atom::Hint(index) => hints[*index].1,
            Atom::False => 3,
            Atom::Equal(template, _) => {
                3 + template
                    .iter()
                    .map(|&(index, _)| self.vocabulary.get_column_size(index))
                    .sum::<u32>()
                    / 3
            }
            Atom::ModularEqual(equation) => 3 + equation.estimate_cost(*word_width) / 2,
            Atom::AtMost(index, bound) => {
                3 + templates[*index].len() as u32 + 2 * u32::from(bound.abs() > 1)
            }
            Atom::Congruent(index, ..) => 8 + templates[*index].len() as u32,
        };
        atom_cost + if lemma.guard == 0 { 0 } else { 2 + guards[lemma.guard].size().min(1 << 10) }
    }

    pub fn build_term(&self, lemma: &Lemma) -> Term {
        let vocabulary = &self.vocabulary;
        let atom = match &lemma.atom {
            Atom::Hint(index) => vocabulary.hints[*index].0.clone(),
            Atom::False => Term::literal(false),
            Atom::Equal(template, value) => {
                vocabulary.build_form(template, *value).into_comparison(true)
            }
            Atom::ModularEqual(equation) => {
                equation.build_term(&vocabulary.words, vocabulary.word_width)
            }
            Atom::AtMost(index, bound) => {
                vocabulary.build_bound(&vocabulary.templates[*index], *bound)
            }
            Atom::Congruent(index, modulus, remainder) => {
                vocabulary.build_congruence(&vocabulary.templates[*index], *modulus, *remainder)
            }
        };
        build_connective(Op::Or, [negate_formula(&vocabulary.guards[lemma.guard]), atom])
    }
}

/// `None` if a number is too large.
fn build_equation_atom(equation: &[Int]) -> Option<Atom> {
    let (constant, factors) = equation.split_last()?;
    let factors = factors.iter().map(|factor| {
        factor.to_i64().filter(|value| value.unsigned_abs() < MAX_COEFFICIENT as u64)
    });
    let template = factors
        .enumerate()
        .filter(|(_, factor)| *factor != Some(0))
        .map(|(index, factor)| Some((index, factor?)));
    let value =
        constant.negate().to_i64().map(i128::from).filter(|value| value.abs() < MAX_CONSTANT)?;
    Some(Atom::Equal(template.collect::<Option<_>>()?, value))
}

fn evaluate_template(template: &LinearTemplate, state: &StateFeatures) -> i128 {
    template.iter().map(|&(index, factor)| i128::from(factor) * state.column_values[index]).sum()
}
