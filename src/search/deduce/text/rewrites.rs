//! Inverts `str.replace`: a beam search for chains of replacements that reduce the edit distance to
//! the expected string.

use foldhash::HashSet;

use super::atoms::{EvaluatedTerm, StringAtoms};
use super::distance::EditDistancePattern;
use crate::problem::RuleId;
use crate::runtime::WorkBudget;
use crate::search::Goal;
use crate::search::bank::Bank;
use crate::theory::batch_eval::Lane;
use crate::theory::{Char, ValueInterner, text};

const MAX_CHAIN_LEN: usize = 48;

/// Rewrites strings towards one goal.
pub(super) struct Rewriter<'a> {
    goal: &'a Goal,
    rows: Vec<usize>,
    patterns: Vec<EditDistancePattern>,
    rule: RuleId,
    /// Candidates for the pattern operand and for the replacement operand.
    pattern_atoms: &'a StringAtoms,
    replacement_atoms: &'a StringAtoms,
    pub beam_width: usize,
}

/// A candidate for the next replacement in a chain.
struct Replacement<'a> {
    distance: usize,
    size: u32,
    parent: usize,
    old: &'a EvaluatedTerm,
    new: &'a EvaluatedTerm,
}

impl<'a> Rewriter<'a> {
    pub fn new(
        bank: &Bank,
        goal: &'a Goal,
        rule: RuleId,
        pattern_atoms: &'a StringAtoms,
        replacement_atoms: &'a StringAtoms,
    ) -> Rewriter<'a> {
        let rows: Vec<usize> = goal.care_set.iter().collect();
        let patterns = rows
            .iter()
            .map(|&row| {
                EditDistancePattern::new(
                    bank.interner().get_text(goal.expected[row]).iter().copied(),
                )
            })
            .collect();
        Rewriter { goal, rows, patterns, rule, pattern_atoms, replacement_atoms, beam_width: 1 }
    }

    /// Returns the best rewrite of `base` for each chain length, as long as the edit distance
    /// decreases.
    pub fn find_chain(
        &self,
        bank: &mut Bank,
        base: &EvaluatedTerm,
        max_size: u32,
        budget: &mut WorkBudget,
    ) -> Vec<EvaluatedTerm> {
        let mut beam = vec![(
            self.compute_distance(
                bank.interner(),
                |row, out| out.extend(bank.interner().get_text(base.outputs[row])),
                budget,
            ),
            base.clone(),
        )];
        let mut best = Vec::new();
        let mut seen: HashSet<Vec<Lane>> = HashSet::default();
        while best.len() < MAX_CHAIN_LEN && !budget.is_exhausted() && beam[0].0 > 0 {
            let mut steps = Vec::new();
            for (parent, (distance, current)) in beam.iter().enumerate() {
                steps.extend(
                    self.generate_replacements(bank.interner(), parent, current, budget)
                        .filter(|step| step.distance < *distance && step.size <= max_size),
                );
            }
            steps.sort_by_key(|step| (step.distance, step.size));
            let rewritten = steps.iter().filter_map(|step| {
                Some((
                    step.distance,
                    EvaluatedTerm::apply_rule(
                        bank,
                        self.rule,
                        &[&beam[step.parent].1, step.old, step.new],
                    )?,
                ))
            });
            let next: Vec<(usize, EvaluatedTerm)> = rewritten
                .filter(|(_, term)| seen.insert(term.outputs.clone()))
                .take(self.beam_width)
                .collect();
            let Some((_, closest)) = next.first() else { break };
            best.push(closest.clone());
            beam = next;
        }
        best
    }

    /// Returns the substring of `input` on each row that is nearest to the expected string, if some
    /// row needs an edit and none needs more than half its length.
    pub fn find_nearest_substrings(
        &self,
        bank: &mut Bank,
        input: &EvaluatedTerm,
        budget: &mut WorkBudget,
    ) -> Option<Vec<Lane>> {
        let mut lanes = input.outputs.clone();
        let mut edit_count = 0;
        for (&row, pattern) in self.rows.iter().zip(&self.patterns) {
            let (haystack, expected) = (
                bank.interner().get_text(input.outputs[row]),
                bank.interner().get_text(self.goal.expected[row]),
            );
            budget.charge_work(300 + 10 * haystack.len());
            let (distance, end) = pattern.find_nearest_substring(haystack.iter().copied(), false);
            if 2 * distance > expected.len() {
                return None;
            }
            let (_, len) = EditDistancePattern::new(expected.iter().rev().copied())
                .find_nearest_substring(haystack[..end].iter().rev().copied(), true);
            lanes[row] = bank.interner_mut().intern_substring(input.outputs[row], end - len..end);
            edit_count += distance;
        }
        (edit_count > 0 && lanes != input.outputs).then_some(lanes)
    }

    /// Generates replacements of a needle that occurs more often than expected by the empty string,
    /// or by a needle that occurs less often than expected.
    fn generate_replacements(
        &self,
        interner: &ValueInterner,
        parent: usize,
        current: &EvaluatedTerm,
        budget: &mut WorkBudget,
    ) -> impl Iterator<Item = Replacement<'a>> + use<'a> {
        let surplus = |needle: &EvaluatedTerm, row: usize| {
            let count = |lane: Lane| {
                count_occurrences(interner.get_text(lane), interner.get_text(needle.outputs[row]))
            };
            count(current.outputs[row]) - count(self.goal.expected[row])
        };
        let patterns = self.pattern_atoms.needles.iter().filter(|old| {
            old.outputs != current.outputs && self.rows.iter().any(|&row| surplus(old, row) > 0)
        });
        let lacking = self
            .replacement_atoms
            .needles
            .iter()
            .filter(|new| self.rows.iter().any(|&row| surplus(new, row) < 0));
        let replacements: Vec<&EvaluatedTerm> =
            self.replacement_atoms.empty.iter().chain(lacking).collect();
        budget.charge_work(100 * self.pattern_atoms.needles.len() * self.rows.len());
        let mut steps = Vec::new();
        for (old, &new) in patterns.flat_map(|old| replacements.iter().map(move |new| (old, new))) {
            let replaced = |row: usize, out: &mut Vec<Char>| {
                text::replace(
                    interner.get_text(current.outputs[row]),
                    interner.get_text(old.outputs[row]),
                    interner.get_text(new.outputs[row]),
                    out,
                );
            };
            let size =
                1 + [current, old, new].iter().map(|term| term.derivation.size()).sum::<u32>();
            steps.push(Replacement {
                distance: self.compute_distance(interner, replaced, budget),
                size,
                parent,
                old,
                new,
            });
            if budget.is_exhausted() {
                break;
            }
        }
        steps.into_iter()
    }

    /// Returns the total edit distance from the strings that `write` produces to the expected
    /// strings.
    fn compute_distance(
        &self,
        interner: &ValueInterner,
        write: impl Fn(usize, &mut Vec<Char>),
        budget: &mut WorkBudget,
    ) -> usize {
        let mut chars = Vec::new();
        let of_row = |(&row, pattern): (&usize, &EditDistancePattern)| {
            chars.clear();
            write(row, &mut chars);
            budget.charge_work(30 + 5 * chars.len());
            if chars == interner.get_text(self.goal.expected[row]) {
                0
            } else {
                pattern.compute_distance(&chars).max(1)
            }
        };
        self.rows.iter().zip(&self.patterns).map(of_row).sum()
    }
}

fn count_occurrences(haystack: &[Char], needle: &[Char]) -> i64 {
    let Some(first) = needle.first() else { return 0 };
    haystack.windows(needle.len()).filter(|window| window[0] == *first && *window == needle).count()
        as i64
}
