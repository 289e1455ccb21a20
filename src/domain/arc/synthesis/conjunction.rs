//! Learns a conjunction of bitsets that contains many positive elements and no negative one. The
//! elements are cells for a layer, and objects for a filter.

use foldhash::HashMap;
use multiversion::multiversion;
use smallvec::SmallVec;

use crate::domain::arc::template::Expression;
use crate::runtime::WorkBudget;
use crate::search::ExampleSet;

/// The most atoms in a table.
const MAX_ATOMS: usize = 60_000;
/// The most terms that a [`TermChoice`] keeps besides the cheapest.
const MAX_ALTERNATIVES: usize = 3;
/// The cost that a term gains for being part of an implausible solution.
const PENALTY_COST: u32 = 2;
/// The cost of each literal after the first, besides that of its atom.
const CONJUNCT_COST: u32 = 2;
/// For each literal of a conjunction but the last, how many choices are extended.
const BEAM_WIDTHS: [usize; 2] = [4, 1];
/// The number of cheapest atoms that are tried negated, or after the first literal.
const MAX_REFINING_ATOMS: usize = 600;

/// The cheapest of the terms that agree on the training pairs, and a few others, which may differ
/// from it on the test inputs.
pub(super) struct TermChoice {
    pub expression: Expression,
    pub cost: u32,
    /// Ascending by cost.
    alternatives: Vec<(u32, Expression)>,
}

impl TermChoice {
    pub fn new(expression: Expression, cost: u32) -> TermChoice {
        TermChoice { expression, cost, alternatives: Vec::new() }
    }

    /// Adds the term of `other`, and returns whether it is the cheapest.
    pub fn insert_term(&mut self, mut other: TermChoice) -> bool {
        let is_cheapest = other.cost < self.cost;
        if is_cheapest {
            std::mem::swap(&mut self.expression, &mut other.expression);
            std::mem::swap(&mut self.cost, &mut other.cost);
        }
        let position = self.alternatives.partition_point(|(cost, _)| *cost <= other.cost);
        self.alternatives.insert(position, (other.cost, other.expression));
        self.alternatives.truncate(MAX_ALTERNATIVES);
        is_cheapest
    }

    /// Raises the cost of the cheapest term, which is part of an implausible solution.
    pub fn penalize_term(&mut self) {
        self.cost += PENALTY_COST;
        if !self.alternatives.is_empty() {
            let (cost, expression) = self.alternatives.remove(0);
            self.insert_term(TermChoice::new(expression, cost));
        }
    }
}

/// A set of elements, and the terms that denote it.
pub(super) struct Atom {
    pub members: ExampleSet,
    pub term: TermChoice,
}

impl Atom {
    pub fn new(members: ExampleSet, expression: Expression, cost: u32) -> Atom {
        Atom { members, term: TermChoice::new(expression, cost) }
    }
}

/// An index into an [`AtomTable`], possibly negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Literal {
    pub index: usize,
    pub is_negated: bool,
}

/// A conjunction that contains no negative element.
#[derive(Clone, Debug, Default)]
pub(super) struct Conjunction {
    pub literals: SmallVec<Literal, 3>,
    pub cost: u32,
    /// The number of positive elements that it contains.
    pub gain: usize,
}

/// The requirements on a conjunction, and the best one found so far.
pub(super) struct ConjunctionQuery<'a> {
    /// Only this many of the cheapest atoms are tried.
    pub max_atoms: usize,
    pub max_cost: u32,
    /// The score of a conjunction is its gain to this power, divided by its cost.
    pub gain_exponent: i32,
    /// Only a conjunction with a higher score is accepted.
    pub min_score: f32,
    /// Computes the final cost from the cost and the positive elements that are contained.
    pub adjust_cost: &'a dyn Fn(u32, &ExampleSet) -> u32,
    pub best: Option<Conjunction>,
}

impl ConjunctionQuery<'_> {
    /// Whether a conjunction with `gain` and `cost` would be accepted.
    #[inline]
    pub fn accepts(&self, gain: usize, cost: u32) -> bool {
        cost <= self.max_cost && self.compute_score(gain, cost) > self.min_score
    }

    #[inline]
    fn compute_score(&self, gain: usize, cost: u32) -> f32 {
        let gain = gain as f32;
        (if self.gain_exponent == 1 { gain } else { gain * gain }) / cost as f32
    }

    /// Records `conjunction`, which contains `positives`, if it is the best so far.
    pub fn submit(&mut self, mut conjunction: Conjunction, positives: &ExampleSet) {
        conjunction.cost = (self.adjust_cost)(conjunction.cost, positives);
        if self.accepts(conjunction.gain, conjunction.cost) {
            self.min_score = self.compute_score(conjunction.gain, conjunction.cost);
            self.best = Some(conjunction);
        }
    }
}

/// The cheapest atom for each distinct set.
#[derive(Default)]
pub(super) struct AtomTable {
    pub atoms: Vec<Atom>,
    index_by_members: HashMap<ExampleSet, usize>,
    /// The indices of `atoms`, ascending by cost as of the last [`AtomTable::sort_by_cost`].
    sorted_indices: Vec<usize>,
}

impl AtomTable {
    /// Adds `atom`, and returns whether it is the cheapest with its members.
    pub fn insert_atom(&mut self, atom: Atom) -> bool {
        match self.index_by_members.get(&atom.members) {
            Some(&index) => return self.atoms[index].term.insert_term(atom.term),
            None if self.atoms.len() < MAX_ATOMS && !atom.members.is_empty() => {
                self.index_by_members.insert(atom.members.clone(), self.atoms.len());
                self.sorted_indices.push(self.atoms.len());
                self.atoms.push(atom);
            }
            _ => return false,
        }
        true
    }

    /// Prepares the table for [`AtomTable::learn_conjunction`].
    pub fn sort_by_cost(&mut self) {
        self.sorted_indices.sort_by_key(|&index| self.atoms[index].term.cost);
    }

    /// The elements of `set` that satisfy all of `literals`.
    pub fn restrict_set(&self, set: &ExampleSet, literals: &[Literal]) -> ExampleSet {
        literals.iter().fold(set.clone(), |set, literal| {
            let members = &self.atoms[literal.index].members;
            if literal.is_negated { set.difference(members) } else { set.intersection(members) }
        })
    }

    /// Submits to `query` the extensions of `prefix` that exclude all of `negatives`. `prefix`
    /// contains all of `positives` and `negatives`.
    pub fn learn_conjunction(
        &self,
        prefix: &Conjunction,
        positives: &ExampleSet,
        negatives: &ExampleSet,
        query: &mut ConjunctionQuery<'_>,
        budget: &mut WorkBudget,
    ) {
        let (positive_count, negative_count) = (positives.count(), negatives.count());
        if negative_count == 0 {
            return query.submit(Conjunction { gain: positive_count, ..prefix.clone() }, positives);
        }
        let depth = prefix.literals.len();
        let beam_width = BEAM_WIDTHS.get(depth).copied().unwrap_or(0);
        let base_cost = prefix.cost + if depth == 0 { 0 } else { CONJUNCT_COST };
        let max_atoms =
            if depth == 0 { query.max_atoms } else { query.max_atoms.min(MAX_REFINING_ATOMS) };
        let (positive_words, negative_words) =
            (list_nonzero_words(positives), list_nonzero_words(negatives));
        let extend_prefix = |literal, cost, gain| {
            let literals = prefix.literals.iter().copied().chain([literal]).collect();
            Conjunction { literals, cost, gain }
        };
        let (mut beam, mut work): (Vec<(f32, Conjunction)>, usize) = (Vec::new(), 2_000);
        for (rank, &index) in self.sorted_indices.iter().take(max_atoms).enumerate() {
            let atom = &self.atoms[index];
            if !query.accepts(positive_count, base_cost + atom.term.cost) {
                break;
            }
            let words = atom.members.words();
            let (inside_gain, mut inside_loss) = (count_members(words, &positive_words), None);
            work += 20 + positive_words.len();
            for is_negated in [false, true] {
                let gain = if is_negated { positive_count - inside_gain } else { inside_gain };
                let cost = base_cost + atom.term.cost + u32::from(is_negated && depth == 0);
                if is_negated && rank >= MAX_REFINING_ATOMS || !query.accepts(gain, cost) {
                    continue;
                }
                work += 20 + negative_words.len();
                let inside_loss =
                    *inside_loss.get_or_insert_with(|| count_members(words, &negative_words));
                let loss = if is_negated { negative_count - inside_loss } else { inside_loss };
                let literal = Literal { index, is_negated };
                if loss == 0 {
                    work += 500;
                    query.submit(
                        extend_prefix(literal, cost, gain),
                        &self.restrict_set(positives, &[literal]),
                    );
                } else if beam_width > 0 {
                    // The score, weighted by a concave function of the rise in precision, as in FOIL.
                    let precision_ratio = (gain * (positive_count + negative_count)) as f32
                        / ((gain + loss) * positive_count) as f32;
                    let promise = query.compute_score(gain, cost + 2 * CONJUNCT_COST)
                        * (precision_ratio - 1.0)
                        / (precision_ratio + 1.0).sqrt();
                    if promise > beam.get(beam_width - 1).map_or(0.0, |(worst, _)| *worst) {
                        let position = beam.partition_point(|(other, _)| *other >= promise);
                        beam.insert(position, (promise, extend_prefix(literal, cost, gain)));
                        beam.truncate(beam_width);
                    }
                }
            }
        }
        budget.charge_work(work);
        for (_, prefix) in beam {
            if query.accepts(prefix.gain, prefix.cost + CONJUNCT_COST) {
                let [positives, negatives] = [positives, negatives]
                    .map(|set| self.restrict_set(set, &prefix.literals[depth..]));
                self.learn_conjunction(&prefix, &positives, &negatives, query, budget);
            }
        }
    }
}

/// The nonzero words of `set`, with their indices.
pub(super) fn list_nonzero_words(set: &ExampleSet) -> Vec<(usize, u64)> {
    set.words().iter().copied().enumerate().filter(|&(_, word)| word != 0).collect()
}

/// The size of the intersection of the bitset `words` with the result of [`list_nonzero_words`].
#[multiversion(targets("x86_64+popcnt"))]
pub(super) fn count_members(words: &[u64], nonzero_words: &[(usize, u64)]) -> usize {
    let mut count = 0;
    for &(index, word) in nonzero_words {
        count += (words[index] & word).count_ones();
    }
    count as usize
}
