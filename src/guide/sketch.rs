//! Hash-consed derivations with typed holes.

use std::ops::Index;

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::problem::{Derivation, Grammar, Node, NonterminalId, RuleId, Term, ensure_stack};
use crate::theory::Value;

/// Identifies a sketch. Equal sketches have equal ids, and a sketch's operands have lower ids than
/// the sketch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SketchId(pub usize);

/// The root node of a derivation that may have holes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Sketch {
    /// Any term of the nonterminal.
    Hole(NonterminalId),
    /// A rule and its operands.
    Apply(RuleId, SmallVec<SketchId, 3>),
    /// A rule for any constant, and the literal chosen.
    Constant(RuleId, Value),
}

impl Sketch {
    /// The rule, unless this is a hole.
    pub fn rule(&self) -> Option<RuleId> {
        match self {
            Sketch::Hole(_) => None,
            Sketch::Apply(rule, _) | Sketch::Constant(rule, _) => Some(*rule),
        }
    }

    /// The operands.
    pub fn operands(&self) -> &[SketchId] {
        if let Sketch::Apply(_, operands) = self { operands } else { &[] }
    }
}

/// The sketches of one grammar. Index it by [`SketchId`].
#[derive(Clone, Debug, Default)]
pub struct SketchArena {
    /// Each sketch with its size and its number of holes.
    entries: Vec<(Sketch, u32, u32)>,
    ids: HashMap<Sketch, SketchId>,
}

impl SketchArena {
    /// Every sketch, operands first.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = SketchId> + ExactSizeIterator + use<> {
        (0..self.entries.len()).map(SketchId)
    }

    /// Returns the node count of sketch `id`, counting one per hole.
    pub fn get_size(&self, id: SketchId) -> u32 {
        self.entries[id.0].1
    }

    /// Returns the number of holes in sketch `id`.
    pub fn get_hole_count(&self, id: SketchId) -> u32 {
        self.entries[id.0].2
    }

    pub(super) fn intern(&mut self, grammar: &Grammar, sketch: Sketch) -> SketchId {
        self.ids.get(&sketch).copied().unwrap_or_else(|| {
            let (size, holes) = sketch.rule().map_or((1, 1), |rule| (grammar[rule].size, 0));
            let size = sketch
                .operands()
                .iter()
                .fold(size, |size, &operand| size.saturating_add(self.get_size(operand)));
            let holes = holes
                + sketch
                    .operands()
                    .iter()
                    .map(|&operand| self.get_hole_count(operand))
                    .sum::<u32>();
            let id = SketchId(self.entries.len());
            self.entries.push((sketch.clone(), size, holes));
            self.ids.insert(sketch, id);
            id
        })
    }

    /// Interns the sketch that applies `rule` to a hole for each operand.
    pub(super) fn intern_rule_pattern(&mut self, grammar: &Grammar, rule: RuleId) -> SketchId {
        let holes = grammar[rule]
            .operands
            .iter()
            .map(|&nonterminal| self.intern(grammar, Sketch::Hole(nonterminal)))
            .collect();
        self.intern(grammar, Sketch::Apply(rule, holes))
    }

    /// Iterates over the subsketches of `id` in preorder, once per occurrence.
    pub fn iter_subsketches(&self, id: SketchId) -> impl Iterator<Item = SketchId> + '_ {
        let mut pending = vec![id];
        std::iter::from_fn(move || {
            pending
                .pop()
                .inspect(|&subsketch| pending.extend(self[subsketch].operands().iter().rev()))
        })
    }

    /// Returns the parent rule and operand index of each hole below the root of `id`, from left to
    /// right.
    pub fn get_hole_positions(&self, id: SketchId) -> Vec<(RuleId, usize)> {
        let Sketch::Apply(rule, operands) = &self[id] else { return Vec::new() };
        let positions = |(operand_index, &operand): (usize, &SketchId)| match self[operand] {
            Sketch::Hole(_) => vec![(*rule, operand_index)],
            _ => ensure_stack(|| self.get_hole_positions(operand)),
        };
        operands.iter().enumerate().flat_map(positions).collect()
    }

    /// Whether filling the holes of `pattern` can give `id`.
    pub fn matches(&self, pattern: SketchId, id: SketchId) -> bool {
        pattern == id
            || match &self[pattern] {
                Sketch::Hole(_) => true,
                Sketch::Constant(..) => false,
                Sketch::Apply(rule, pattern_operands) => {
                    let mut pairs = pattern_operands.iter().zip(self[id].operands());
                    self[id].rule() == Some(*rule)
                        && (self.get_hole_count(pattern) > 0 || pattern_operands.is_empty())
                        && pairs.all(|(&pattern_operand, &operand)| {
                            ensure_stack(|| self.matches(pattern_operand, operand))
                        })
                }
            }
    }

    /// Builds the derivation of `id`, calling `fill_hole` for each hole from left to right.
    pub fn build_derivation(
        &self,
        grammar: &Grammar,
        id: SketchId,
        fill_hole: &mut dyn FnMut(NonterminalId) -> Option<Derivation>,
    ) -> Option<Derivation> {
        match &self[id] {
            Sketch::Hole(nonterminal) => fill_hole(*nonterminal),
            Sketch::Constant(rule, value) => Some(grammar.derive_constant(*rule, value.clone())),
            Sketch::Apply(rule, operands) => {
                let operands = operands.iter().map(|&operand| {
                    ensure_stack(|| self.build_derivation(grammar, operand, fill_hole))
                });
                Some(grammar.apply_rule(*rule, operands.collect::<Option<SmallVec<_, 3>>>()?))
            }
        }
    }

    /// The term of `id` with its holes numbered from left to right, and the nonterminal of each.
    pub fn build_template(&self, grammar: &Grammar, id: SketchId) -> (Term, Vec<NonterminalId>) {
        fn build_term(
            sketches: &SketchArena,
            grammar: &Grammar,
            id: SketchId,
            holes: &mut Vec<NonterminalId>,
        ) -> Term {
            match &sketches[id] {
                Sketch::Hole(nonterminal) => {
                    holes.push(*nonterminal);
                    Term::leaf(Node::Hole(holes.len() - 1), grammar[*nonterminal].sort)
                }
                Sketch::Constant(_, value) => Term::literal(value.clone()),
                Sketch::Apply(rule, operands) => {
                    let operands: SmallVec<Term, 3> = operands
                        .iter()
                        .map(|&operand| {
                            ensure_stack(|| build_term(sketches, grammar, operand, holes))
                        })
                        .collect();
                    grammar[*rule]
                        .template()
                        .expect("a rule for any constant is given one")
                        .substitute_holes(&operands)
                }
            }
        }
        let mut holes = Vec::new();
        (build_term(self, grammar, id, &mut holes), holes)
    }
}

impl Index<SketchId> for SketchArena {
    type Output = Sketch;

    fn index(&self, id: SketchId) -> &Sketch {
        &self.entries[id.0].0
    }
}
