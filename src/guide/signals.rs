//! The three signals (prefix alignment, sub-program reuse, size regularization) and the static
//! prior.

use std::iter::repeat;

use foldhash::HashMap;
use itertools::Itertools;

use super::{GuidanceModel, RepairedProposal, SketchArena, SketchId};
use crate::problem::{NonterminalId, RuleId};

/// How rules are scored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Heuristic {
    /// By prefix alignment, sub-program reuse and size regularization
    #[default]
    Narcissus,
    /// By the frequency of each rule in the proposals, regardless of context
    Static,
    /// Uniformly
    None,
}

/// The weight of each signal; zero turns it off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Weights {
    /// Prefix alignment: how often proposals with the same path of rules from the root use this
    /// rule next.
    pub prefix: f32,
    /// Sub-program reuse: how often proposals contain the rule's pattern.
    pub reuse: f32,
    /// Size regularization: how close the rule brings the program to the proposals' sizes, plus the
    /// floor.
    pub regularization: f32,
}

/// Parameters for deriving the heuristic from proposals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// How rules are scored.
    pub heuristic: Heuristic,
    /// Whether recurring fragments become macro-rules.
    pub fragments: bool,
    /// The weights of the signals.
    pub weights: Weights,
    /// The bandwidth of the mixture over sizes, in nodes.
    pub sigma: f32,
    /// Added to the size signal, so that every rule stays reachable.
    pub floor: f32,
}

impl Default for Settings {
    fn default() -> Self {
        let weights = Weights { prefix: 1.0, reuse: 1.0, regularization: 1.0 };
        Settings {
            heuristic: Heuristic::Narcissus,
            fragments: true,
            weights,
            sigma: 4.0,
            floor: 1.0,
        }
    }
}

/// Unweighted statistics of the proposals.
#[derive(Debug)]
pub(super) struct ProposalStatistics {
    /// The rules whose patterns match each sketch.
    matching_rules: Vec<Vec<RuleId>>,
    /// For each rule, the fraction of proposals that contain its pattern.
    reuse_fractions: Vec<f32>,
    /// For each rule, how often the proposals use it.
    use_counts: Vec<u32>,
    /// The Gaussian mixture over sizes, which peaks at 1.
    size_density: Vec<f32>,
    /// For each `(rule, parent, operand_index)`, the fraction of proposals in which the pattern of
    /// `rule` is that operand of `parent`.
    parent_fractions: HashMap<(RuleId, RuleId, usize), f32>,
}

impl ProposalStatistics {
    pub fn new(
        proposals: &[RepairedProposal],
        sketches: &SketchArena,
        patterns: &[SketchId],
        sigma: f32,
    ) -> ProposalStatistics {
        let usable =
            || proposals.iter().filter(|proposal| sketches[proposal.sketch].rule().is_some());
        let total = usable().map(|proposal| proposal.count).sum::<u32>() as f32;
        let by_root = (0..patterns.len())
            .map(RuleId)
            .into_group_map_by(|rule| sketches[patterns[rule.0]].rule());
        let find_matching_rules = |id: SketchId| {
            let candidates = by_root.get(&sketches[id].rule()).into_iter().flatten().copied();
            candidates.filter(|rule| sketches.matches(patterns[rule.0], id)).collect()
        };
        let mut statistics = ProposalStatistics {
            matching_rules: vec![Vec::new(); sketches.ids().len()],
            reuse_fractions: vec![0.0; patterns.len()],
            use_counts: vec![0; patterns.len()],
            size_density: compute_size_mixture(
                &usable()
                    .map(|proposal| (sketches.get_size(proposal.sketch), proposal.count))
                    .collect_vec(),
                sigma,
            ),
            parent_fractions: HashMap::default(),
        };
        for &RepairedProposal { sketch, count, .. } in usable() {
            let subsketches: Vec<SketchId> = sketches.iter_subsketches(sketch).collect();
            let distinct: Vec<SketchId> =
                subsketches.iter().copied().sorted_unstable().dedup().collect();
            for &subsketch in &distinct {
                if statistics.matching_rules[subsketch.0].is_empty() {
                    statistics.matching_rules[subsketch.0] = find_matching_rules(subsketch);
                }
            }
            let fraction = count as f32 / total;
            let matching_rules = |subsketch: &SketchId| &statistics.matching_rules[subsketch.0];
            subsketches
                .iter()
                .flat_map(matching_rules)
                .for_each(|rule| statistics.use_counts[rule.0] += count);
            for rule in distinct.iter().flat_map(matching_rules).sorted_unstable().dedup() {
                statistics.reuse_fractions[rule.0] += fraction;
            }
            let steps = distinct.iter().filter_map(|&subsketch| {
                Some((sketches[subsketch].rule()?, sketches[subsketch].operands()))
            });
            let operands =
                steps.flat_map(|(parent, operands)| operands.iter().zip(0..).zip(repeat(parent)));
            let edges = operands.flat_map(|((operand, operand_index), parent)| {
                matching_rules(operand).iter().map(move |&rule| (rule, parent, operand_index))
            });
            edges
                .sorted_unstable()
                .dedup()
                .for_each(|edge| *statistics.parent_fractions.entry(edge).or_default() += fraction);
        }
        statistics
    }
}

fn compute_size_mixture(sizes: &[(u32, u32)], sigma: f32) -> Vec<f32> {
    let radius = (4.0 * sigma).min(200.0) as u32;
    let mut mixture =
        vec![0.0; sizes.iter().map(|(size, _)| size + radius + 1).max().unwrap_or(0) as usize];
    for &(centre, count) in sizes {
        for size in centre.saturating_sub(radius)..=centre + radius {
            mixture[size as usize] +=
                count as f32 * (-(size.abs_diff(centre) as f32 / sigma).powi(2) / 2.0).exp();
        }
    }
    let peak = mixture.iter().copied().fold(0.0, f32::max);
    mixture.iter().map(|density| density / peak).collect()
}

impl GuidanceModel {
    fn get_effective_weights(&self) -> Weights {
        match self.settings.heuristic {
            Heuristic::Narcissus => self.settings.weights,
            _ => Weights { prefix: 0.0, reuse: 0.0, regularization: 0.0 },
        }
    }

    /// Scales the weights to this task. Prefix alignment is informative if the proposals agree on
    /// their structure, reuse if they are large, and the size signal if their sizes are similar.
    pub fn with_adapted_weights(mut self) -> GuidanceModel {
        /// The mean size at which reuse keeps its weight.
        const NEUTRAL_SIZE: f32 = 20.0;
        let sizes = self
            .iter_usable_proposals()
            .map(|proposal| (self.sketches.get_size(proposal.sketch), proposal.count as f32))
            .collect_vec();
        let compute_mean = |measure: &dyn Fn(u32) -> f32| {
            let total: f32 = sizes.iter().map(|&(size, count)| measure(size) * count).sum();
            total / sizes.iter().map(|(_, count)| count).sum::<f32>().max(1.0)
        };
        let mean_size = compute_mean(&|size| size as f32);
        let size_agreement = compute_mean(&|size| self.statistics.size_density[size as usize]);
        // `squares / total` is the probability that an edge of one proposal occurs in another.
        let fractions = self.statistics.parent_fractions.iter().sorted_by_key(|(edge, _)| **edge);
        let (total, squares) = fractions.fold((0.0, 0.0), |(total, squares), (_, fraction)| {
            (total + fraction, squares + fraction * fraction)
        });
        let weights = &mut self.settings.weights;
        weights.prefix *= 2.0 * squares / f32::max(total, f32::EPSILON);
        weights.reuse *= 2.0 * mean_size / (mean_size + NEUTRAL_SIZE);
        weights.regularization *= 0.5 + size_agreement;
        log::debug!("guided: adapted the weights to {weights:?}");
        self
    }

    /// Computes the score of each rule of `nonterminal` for bottom-up search, where the context is
    /// unknown: prefix alignment is that under the rule's most frequent parent.
    pub fn compute_bottom_up_scores(&self, nonterminal: NonterminalId) -> Vec<f32> {
        let mut alignments = vec![0.0_f32; self.patterns.len()];
        for (&(rule, ..), &fraction) in &self.statistics.parent_fractions {
            alignments[rule.0] = alignments[rule.0].max(fraction);
        }
        let weight = self.get_effective_weights().prefix;
        let scores = self
            .compute_scores(nonterminal, None)
            .into_iter()
            .zip(&self.grammar[nonterminal].rules);
        scores.map(|(score, rule)| score + weight * alignments[rule.0]).collect()
    }

    /// The weighted size signal of a program of `size` nodes, without the floor.
    pub fn get_size_signal(&self, size: u32) -> f32 {
        self.get_effective_weights().regularization
            * self.statistics.size_density.get(size as usize).unwrap_or(&0.0)
    }

    /// The size from which the size signal is zero.
    pub fn get_size_cutoff(&self) -> u32 {
        self.statistics.size_density.len() as u32
    }

    /// Computes the context-independent part of the score of each rule of `nonterminal`, in rule
    /// order. `context_size` is the size of the program around the hole, if known.
    pub fn compute_scores(
        &self,
        nonterminal: NonterminalId,
        context_size: Option<u32>,
    ) -> Vec<f32> {
        let (rules, weights) = (&self.grammar[nonterminal].rules, self.get_effective_weights());
        let score = |&rule: &RuleId| match self.settings.heuristic {
            Heuristic::Narcissus => {
                let size = context_size.map_or(0.0, |context_size| {
                    self.get_size_signal(
                        context_size + self.sketches.get_size(self.get_pattern(rule)),
                    )
                });
                let regularization = size + weights.regularization * self.settings.floor;
                weights.reuse * self.statistics.reuse_fractions[rule.0] + regularization
            }
            Heuristic::Static => self.statistics.use_counts[rule.0] as f32 + 1.0,
            Heuristic::None => 1.0,
        };
        rules.iter().map(score).collect()
    }

    /// Computes the bottom-up search cost of each rule of `nonterminal`. A cost is infinite only if
    /// an ablation gives that rule a zero score and another rule a positive one.
    pub fn compute_costs(&self, nonterminal: NonterminalId) -> Vec<f32> {
        let scores = self.compute_scores(nonterminal, None);
        let (total, best) =
            (scores.iter().sum::<f32>(), scores.iter().copied().fold(0.0, f32::max));
        let cost = |score: &f32| match self.settings.heuristic {
            _ if total == 0.0 => 1.0,
            Heuristic::Narcissus => best / score,
            Heuristic::Static | Heuristic::None => (total / score).ln(),
        };
        scores.iter().map(cost).collect()
    }

    /// Returns the weighted bottom-up prefix alignment: among proposals that contain the pattern of
    /// `rule`, the fraction in which it is operand `operand_index` of `parent`, a rule of the base
    /// grammar.
    pub fn get_parent_signal(&self, rule: RuleId, parent: RuleId, operand_index: usize) -> f32 {
        let aligned = self.statistics.parent_fractions.get(&(rule, parent, operand_index));
        aligned.map_or(0.0, |aligned| {
            self.get_effective_weights().prefix * aligned / self.statistics.reuse_fractions[rule.0]
        })
    }

    /// Builds the trie for top-down prefix alignment.
    pub fn build_contexts(&self) -> ContextTrie {
        let mut children: HashMap<(ContextId, RuleId, usize), ContextId> = HashMap::default();
        let mut counts: Vec<(u32, HashMap<RuleId, u32>)> = vec![Default::default(); 2];
        let weight = self.get_effective_weights().prefix;
        for &RepairedProposal { sketch, count, .. } in
            self.iter_usable_proposals().filter(|_| weight > 0.0)
        {
            let mut pending = vec![(ContextTrie::ROOT, sketch)];
            while let Some((context, subsketch)) = pending.pop() {
                let (proposals, rule_frequencies) = &mut counts[context.0];
                *proposals += count;
                self.statistics.matching_rules[subsketch.0]
                    .iter()
                    .for_each(|&rule| *rule_frequencies.entry(rule).or_default() += count);
                let Some(rule) = self.sketches[subsketch].rule() else { continue };
                for (operand_index, &operand) in
                    self.sketches[subsketch].operands().iter().enumerate()
                {
                    let next =
                        children.entry((context, rule, operand_index)).or_insert_with(|| {
                            counts.push(Default::default());
                            ContextId(counts.len() - 1)
                        });
                    pending.push((*next, operand));
                }
            }
        }
        let signal = |(proposals, rule_frequencies): (u32, HashMap<RuleId, u32>)| {
            let rule_counts = rule_frequencies.into_iter().sorted_unstable();
            rule_counts
                .map(|(rule, aligned)| (rule, weight * aligned as f32 / proposals as f32))
                .collect()
        };
        ContextTrie { children, signals: counts.into_iter().map(signal).collect() }
    }
}

/// Identifies a path of rules from the root to a hole. All paths that occur in no proposal share
/// one id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ContextId(pub usize);

/// A trie of the rule paths that occur in proposals, with the prefix signal of each path's next
/// rules.
#[derive(Clone, Debug, Default)]
pub struct ContextTrie {
    children: HashMap<(ContextId, RuleId, usize), ContextId>,
    signals: Vec<Vec<(RuleId, f32)>>,
}

impl ContextTrie {
    /// The context of a whole program.
    pub const ROOT: ContextId = ContextId(1);
    const UNSEEN: ContextId = ContextId(0);

    /// Returns the context of operand `operand_index` of `rule`, a rule of the base grammar applied
    /// in `context`.
    pub fn get_child(&self, context: ContextId, rule: RuleId, operand_index: usize) -> ContextId {
        if context == ContextTrie::UNSEEN {
            return context;
        }
        self.children.get(&(context, rule, operand_index)).copied().unwrap_or(ContextTrie::UNSEEN)
    }

    /// For each context in id order, the rules with a nonzero weighted prefix signal, and that
    /// signal.
    pub fn signals(&self) -> &[Vec<(RuleId, f32)>] {
        &self.signals
    }
}
