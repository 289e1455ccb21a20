//! Mines the fragments that proposals repeat, and adds them to the grammar as macro-rules.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;

use super::{RepairedProposal, Sketch, SketchArena, SketchId};
use crate::problem::{Grammar, NonterminalId, Rule, RuleBody, RuleId};

/// Only the most frequent fragments are kept.
const MAX_FRAGMENTS: usize = 500;
/// A fragment with more holes constrains the search too little to speed it up.
const MAX_HOLES: u32 = 4;
const MAX_SIZE: u32 = 200;

/// A subsketch that recurs among the proposals.
#[derive(Clone, Debug)]
pub struct Fragment {
    /// Its macro-rule in the extended grammar.
    pub rule: RuleId,
    /// The subsketch.
    pub sketch: SketchId,
    /// How often it occurs.
    pub occurrences: u32,
}

/// Extends `grammar` with each subtree of two or more nodes that occurs at least twice, each
/// pattern shared by distinct subtrees that differ in one operand, and each literal chosen for an
/// any-constant rule.
pub(super) fn mine_fragments(
    proposals: &[RepairedProposal],
    sketches: &mut SketchArena,
    grammar: &mut Grammar,
) -> Vec<Fragment> {
    let mut counts = vec![0; sketches.ids().len()];
    proposals.iter().for_each(|proposal| counts[proposal.sketch.0] += proposal.count);
    for id in sketches.ids().rev() {
        sketches[id].operands().iter().for_each(|operand| counts[operand.0] += counts[id.0]);
    }

    // For each candidate: its occurrences, and whether it is a subtree or else how many subtrees it
    // generalises.
    let mut candidates: HashMap<SketchId, (u32, u32)> = HashMap::default();
    for (id, count) in sketches.ids().zip(counts).filter(|(_, count)| *count > 0) {
        let mut record_candidate = |id: SketchId, count: u32, sources: u32| {
            let totals = candidates.entry(id).or_default();
            *totals = (totals.0 + count, totals.1 + sources);
        };
        record_candidate(id, count, 2);
        let Sketch::Apply(rule, operands) = sketches[id].clone() else { continue };
        for (operand_index, &nonterminal) in grammar[rule].operands.iter().enumerate() {
            let mut generalized = operands.clone();
            generalized[operand_index] = sketches.intern(grammar, Sketch::Hole(nonterminal));
            if generalized != operands {
                record_candidate(
                    sketches.intern(grammar, Sketch::Apply(rule, generalized)),
                    count,
                    1,
                );
            }
        }
    }

    let is_fragment = |&(id, (count, sources)): &(SketchId, (u32, u32))| {
        let is_compound =
            sketches[id].operands().iter().any(|&operand| sketches[operand].rule().is_some());
        let is_within_limits =
            sketches.get_hole_count(id) <= MAX_HOLES && sketches.get_size(id) <= MAX_SIZE;
        matches!(sketches[id], Sketch::Constant(..))
            || is_compound && is_within_limits && count >= 2 && sources >= 2
    };
    let chosen = candidates
        .into_iter()
        .filter(is_fragment)
        .sorted_by_key(|&(id, (count, _))| (Reverse(count), id));
    let add = |(sketch, (occurrences, _)): (SketchId, (u32, u32))| {
        let root = sketches[sketch].rule();
        let has_root_rule = |nonterminal: &NonterminalId| {
            root.is_some_and(|root| grammar[*nonterminal].rules.contains(&root))
        };
        let nonterminals: Vec<NonterminalId> =
            grammar.nonterminals().map(|(id, _)| id).filter(has_root_rule).collect();
        let (template, holes) = sketches.build_template(grammar, sketch);
        let rules =
            sketches.iter_subsketches(sketch).filter_map(|subsketch| sketches[subsketch].rule());
        let weight = rules.map(|rule| grammar[rule].weight).fold(0, u32::saturating_add);
        let rule = grammar.add_rule(
            nonterminals,
            Rule { weight, ..Rule::new(RuleBody::Template(template), holes) },
        );
        Fragment { rule, sketch, occurrences }
    };
    chosen.take(MAX_FRAGMENTS).map(add).collect()
}
