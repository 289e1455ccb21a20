//! Narcissus (Hinnerichs, Dumančić and Yorke-Smith, arXiv 2608.25657): derives a search heuristic
//! from approximate proposals.
//!
//! A [`ConcreteSyntax`] parses text into [`UntypedTerm`]s. Repair matches them against the grammar,
//! leaving typed holes; recurring fragments become macro-rules; and a [`GuidanceModel`] scores each
//! rule in its context.
//!
//! The default search also reads proposals semantically: [`check_proposals`] types them in the full
//! theory, [`Lowering`] rewrites them into a string grammar, and [`EditSearch`] repairs near misses.

mod concrete_syntax;
mod edits;
mod explain;
mod extensions;
mod familiar;
mod fragments;
mod inputs;
mod lowering;
pub mod proposals;
mod python;
mod repair;
mod sexpr;
mod signals;
mod sketch;
mod source;
mod template;
#[cfg(test)]
mod tests;
mod typing;
mod untyped_term;

use std::sync::Arc;

pub use concrete_syntax::ConcreteSyntax;
pub use edits::{EditSearch, LossFunction};
pub use explain::Finding;
pub use extensions::find_last_index;
pub use fragments::Fragment;
pub use inputs::{InputGenerator, is_same_token, split_tokens};
pub use lowering::{Lowering, MAX_ROWS, RewriteStep, Vocabulary, expand_bit_operators};
pub use repair::{MismatchKind, RepairHole, RepairedProposal};
pub use sexpr::SExprSyntax;
pub use signals::{ContextId, ContextTrie, Heuristic, Settings, Weights};
pub use sketch::{Sketch, SketchArena, SketchId};
pub use source::ProposalSource;
pub use template::instantiate;
pub use typing::{TypedProposal, check_proposals, is_in_logic};
pub use untyped_term::{Proposal, UntypedNode, UntypedTerm};

use crate::problem::{Derivation, Function, Grammar, RuleId};

/// Rule scores and macro-rules derived from the proposals for one function.
#[derive(Debug)]
pub struct GuidanceModel {
    /// The function's original grammar, whose rules the sketches use.
    pub base_grammar: Arc<Grammar>,
    /// `base_grammar` followed by one macro-rule per fragment.
    pub grammar: Arc<Grammar>,
    /// The proposals, the fragments and their subsketches.
    pub sketches: SketchArena,
    /// The distinct proposals, the most frequent first.
    pub proposals: Vec<RepairedProposal>,
    /// The fragments, the most frequent first.
    pub fragments: Vec<Fragment>,
    settings: Settings,
    /// The pattern of each rule of `grammar`.
    patterns: Vec<SketchId>,
    statistics: signals::ProposalStatistics,
}

impl GuidanceModel {
    /// Repairs `proposals`, mines their fragments and computes their statistics.
    pub fn new(
        function: &Function,
        proposals: &[UntypedTerm],
        settings: Settings,
    ) -> GuidanceModel {
        let base_grammar = function.grammar.clone();
        let mut sketches = SketchArena::default();
        let proposals = repair::repair_proposals(function, proposals, &mut sketches);
        let mut patterns: Vec<SketchId> = base_grammar
            .rules()
            .map(|(id, _)| sketches.intern_rule_pattern(&base_grammar, id))
            .collect();
        let mut grammar = Grammar::clone(&base_grammar);
        let fragments = if settings.fragments {
            fragments::mine_fragments(&proposals, &mut sketches, &mut grammar)
        } else {
            Vec::new()
        };
        patterns.extend(fragments.iter().map(|fragment| fragment.sketch));
        let grammar = if fragments.is_empty() { base_grammar.clone() } else { Arc::new(grammar) };
        let statistics =
            signals::ProposalStatistics::new(&proposals, &sketches, &patterns, settings.sigma);
        GuidanceModel {
            base_grammar,
            grammar,
            sketches,
            proposals,
            fragments,
            settings,
            patterns,
            statistics,
        }
    }

    /// Returns the sketch that `rule` of the extended grammar produces, with a hole for each
    /// operand.
    pub fn get_pattern(&self, rule: RuleId) -> SketchId {
        self.patterns[rule.0]
    }

    /// Iterates over the derivations of the proposals that have no hole.
    pub fn iter_complete_derivations(&self) -> impl Iterator<Item = Derivation> {
        self.proposals.iter().filter_map(|proposal| {
            self.sketches.build_derivation(&self.base_grammar, proposal.sketch, &mut |_| None)
        })
    }

    /// Iterates over the proposals whose repaired root is not a hole.
    pub fn iter_usable_proposals(&self) -> impl Iterator<Item = &RepairedProposal> {
        self.proposals.iter().filter(|proposal| self.sketches[proposal.sketch].rule().is_some())
    }
}
