//! Selects, among the candidate lemmas, a few under which every known implication holds.
//!
//! A lemma is dropped once it is violated by a state that every invariant over the lemmas must
//! include, as in Houdini. Of the rest, only those needed to exclude counterexamples are selected,
//! as in Sorcar (Neider et al., SAS 2019).

use foldhash::HashMap;
use itertools::Itertools;

use super::clauses::State;
use super::features::StateFeatures;
use super::lemmas::{CandidateLemmas, Lemma};
use super::simulation::Simulator;
use crate::problem::Term;
use crate::rewrite::simplify::build_connective;
use crate::runtime::WorkBudget;
use crate::theory::Op;

/// The number of steps simulated from a state that a counterexample forces into the invariant.
const STEPS_AFTER_COUNTEREXAMPLE: usize = 6;
/// Up to this many implications the selection restarts in each round, which keeps it small. Beyond
/// that it is only extended.
const MAX_IMPLICATIONS_FOR_RESTART: usize = 32;
/// A lemma's benefit is measured on this many of the violated implications.
const MAX_SCORED_IMPLICATIONS: usize = 24;
/// The maximum number of lemmas blocked because the grammar cannot derive the invariant.
const MAX_BLOCKED_LEMMAS: usize = 12;

/// A ground instance of a clause: if the invariant includes the states in `body`, it must include
/// `head`.
pub struct Implication<S> {
    pub body: Vec<S>,
    pub head: Option<S>,
}

/// A predicate index and the features of one of its states.
type PredicateFeatures = (usize, StateFeatures);

pub struct LemmaSelector {
    /// The candidates and the selected lemmas of each predicate.
    pub candidates: Vec<CandidateLemmas>,
    selected: Vec<Vec<Lemma>>,
    blocked: Vec<(usize, Lemma)>,
    /// The formula of each lemma that has been selected.
    terms: HashMap<(usize, Lemma), Term>,
    /// The number of implications already read.
    read_count: usize,
    /// The implications whose head is not yet added, each with its index among all implications.
    pending: Vec<(Implication<PredicateFeatures>, usize)>,
}

impl LemmaSelector {
    pub fn new(candidates: Vec<CandidateLemmas>) -> LemmaSelector {
        let selected = vec![Vec::new(); candidates.len()];
        LemmaSelector {
            candidates,
            selected,
            blocked: Vec::new(),
            terms: HashMap::default(),
            read_count: 0,
            pending: Vec::new(),
        }
    }

    fn extract_features(&self, (predicate, values): &State) -> Option<PredicateFeatures> {
        Some((*predicate, self.candidates[*predicate].extract_features(values)?))
    }

    /// Weakens the candidates to include `state`; `None` if a number in it is too large or `budget`
    /// is exhausted.
    pub fn add_state(&mut self, state: &State, budget: &mut WorkBudget) -> Option<()> {
        budget.charge_work(self.candidates[state.0].estimate_work_per_state()).then_some(())?;
        let (predicate, features) = self.extract_features(state)?;
        let candidates = &mut self.candidates[predicate];
        candidates.add_state(&features);
        self.selected[predicate].retain(|lemma| candidates.holds_on(lemma, &features));
        Some(())
    }

    /// Returns the positions in `pending` of the implications that the selected lemmas violate.
    fn find_violated_implications(&self, budget: &mut WorkBudget) -> Vec<usize> {
        let mut is_included = |(predicate, state): &PredicateFeatures| {
            budget.charge_work(20 + 8 * self.selected[*predicate].len());
            self.selected[*predicate]
                .iter()
                .all(|lemma| self.candidates[*predicate].holds_on(lemma, state))
        };
        let is_violated = |(Implication { body, head }, _): &(Implication<_>, usize)| {
            body.iter().all(&mut is_included) && !head.as_ref().is_some_and(&mut is_included)
        };
        self.pending.iter().positions(is_violated).collect()
    }

    /// Finds the candidate that excludes the body of the first of the `violated` implications, at
    /// the least cost per excluded body.
    fn find_best_lemma(
        &self,
        violated: &[usize],
        budget: &mut WorkBudget,
    ) -> Option<(usize, Lemma)> {
        let bodies = violated
            .iter()
            .take(MAX_SCORED_IMPLICATIONS)
            .map(|&index| &self.pending[index].0.body)
            .collect_vec();
        let mut work = 0;
        let lemmas = bodies[0].iter().flat_map(|(predicate, state)| {
            work += self.candidates[*predicate].estimate_work_per_state();
            self.candidates[*predicate].find_violated_lemmas(state).map(|lemma| (*predicate, lemma))
        });
        let best = lemmas.filter(|lemma| !self.blocked.contains(lemma)).min_by_key(
            |(predicate, lemma)| {
                budget.charge_work(50 + 10 * bodies.len());
                let candidates = &self.candidates[*predicate];
                let is_excluded = |(other, state): &PredicateFeatures| {
                    other == predicate && !candidates.holds_on(lemma, state)
                };
                let excluded_count =
                    bodies.iter().filter(|body| body.iter().any(is_excluded)).count();
                candidates.compute_cost(lemma).pow(2) as usize * 1024 / excluded_count.max(1)
            },
        );
        budget.charge_work(work);
        best
    }

    /// Updates the selection so that all of `implications` hold, and returns its bodies; `None` if
    /// no conjunction of the candidates satisfies them.
    pub fn select_lemmas(
        &mut self,
        implications: &[Implication<State>],
        simulator: &mut Simulator<'_>,
        budget: &mut WorkBudget,
    ) -> Option<Vec<Term>> {
        let read_count = std::mem::replace(&mut self.read_count, implications.len());
        for (index, Implication { body, head }) in implications.iter().enumerate().skip(read_count)
        {
            let body =
                body.iter().map(|state| self.extract_features(state)).collect::<Option<_>>()?;
            let head =
                if let Some(state) = head { Some(self.extract_features(state)?) } else { None };
            self.pending.push((Implication { body, head }, index));
        }
        let is_restart = self.pending.len() <= MAX_IMPLICATIONS_FOR_RESTART;
        self.selected.iter_mut().filter(|_| is_restart).for_each(Vec::clear);
        while let violated @ &[first, ..] = &self.find_violated_implications(budget)[..] {
            if let Some((predicate, lemma)) = self.find_best_lemma(violated, budget) {
                self.selected[predicate].push(lemma);
                (!budget.is_exhausted()).then_some(())?;
                continue;
            }
            let head = implications[self.pending.remove(first).1].head.as_ref()?;
            self.add_state(head, budget)?;
            let mut successors = Vec::new();
            let record = |state: &State| successors.push(state.clone());
            simulator
                .simulate_trace(Some(head.clone()), STEPS_AFTER_COUNTEREXAMPLE, budget, record)
                .ok()?;
            successors.iter().for_each(|state| _ = self.add_state(state, budget));
        }
        if is_restart {
            self.remove_redundant_lemmas(budget);
        }
        let build_body = |(predicate, selected): (usize, &Vec<Lemma>)| {
            budget.charge_work(400 * selected.len());
            let build_term =
                |(_, lemma): &(usize, Lemma)| self.candidates[predicate].build_term(lemma);
            let terms = selected.iter().map(|lemma| {
                self.terms.entry((predicate, lemma.clone())).or_insert_with_key(build_term).clone()
            });
            build_connective(Op::And, terms)
        };
        Some(self.selected.iter().enumerate().map(build_body).collect())
    }

    fn remove_redundant_lemmas(&mut self, budget: &mut WorkBudget) {
        for predicate in 0..self.selected.len() {
            for index in (0..self.selected[predicate].len()).rev() {
                let removed = self.selected[predicate].remove(index);
                if !self.find_violated_implications(budget).is_empty() {
                    self.selected[predicate].insert(index, removed);
                }
            }
        }
    }

    /// Excludes the largest selected lemma from later selections, and returns whether it did.
    pub fn block_largest_lemma(&mut self) -> bool {
        let lemmas = self.selected.iter().enumerate().flat_map(|(predicate, lemmas)| {
            lemmas.iter().map(move |lemma| (predicate, lemma.clone()))
        });
        let largest = lemmas
            .max_by_key(|(predicate, lemma)| self.candidates[*predicate].build_term(lemma).size());
        let Some(largest) = largest.filter(|_| self.blocked.len() < MAX_BLOCKED_LEMMAS) else {
            return false;
        };
        self.selected[largest.0].retain(|lemma| *lemma != largest.1);
        self.blocked.push(largest);
        true
    }
}
