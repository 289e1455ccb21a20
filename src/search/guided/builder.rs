//! Instantiates the patterns of an extended grammar's rules in a bank of the base grammar.

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::guide::{ContextId, ContextTrie, GuidanceModel, Sketch, SketchId};
use crate::problem::{NonterminalId, ensure_stack};
use crate::runtime::WorkBudget;
use crate::search::bank::{Bank, TermId};

/// Instantiates patterns in a bank, and supplies the terms for their holes.
pub(super) trait PatternBuilder {
    /// The bank and the work budget.
    fn bank_and_budget(&mut self) -> (&mut Bank, &mut WorkBudget);

    /// The cached terms of patterns without holes.
    fn ground_term_cache(&mut self) -> &mut GroundTermCache;

    /// The term for the next hole.
    fn fill_hole(&mut self, nonterminal: NonterminalId, context: ContextId) -> Option<TermId>;

    /// Inserts an instance of `pattern`, which occurs in `context`, filling its holes from left to
    /// right.
    fn instantiate_pattern(
        &mut self,
        (guide, contexts): (&GuidanceModel, &ContextTrie),
        pattern: SketchId,
        nonterminal: NonterminalId,
        context: ContextId,
    ) -> Option<TermId> {
        let is_ground = guide.sketches.get_hole_count(pattern) == 0;
        if is_ground && let Some(&cached) = self.ground_term_cache().get(&(nonterminal, pattern)) {
            return cached;
        }
        let term = match &guide.sketches[pattern] {
            Sketch::Hole(nonterminal) => self.fill_hole(*nonterminal, context),
            Sketch::Constant(rule, value) => {
                self.bank_and_budget().0.add_literal(nonterminal, *rule, value)
            }
            Sketch::Apply(rule, children) => {
                let mut operands: SmallVec<TermId, 3> = SmallVec::new();
                for (index, (&child, &nonterminal)) in
                    children.iter().zip(&guide.base_grammar[*rule].operands).enumerate()
                {
                    operands.push(ensure_stack(|| {
                        self.instantiate_pattern(
                            (guide, contexts),
                            child,
                            nonterminal,
                            contexts.get_child(context, *rule, index),
                        )
                    })?);
                }
                let (bank, budget) = self.bank_and_budget();
                bank.add_term(nonterminal, *rule, &operands, budget)
            }
        };
        if is_ground {
            self.ground_term_cache().insert((nonterminal, pattern), term);
        }
        term
    }
}

pub(super) type GroundTermCache = HashMap<(NonterminalId, SketchId), Option<TermId>>;
