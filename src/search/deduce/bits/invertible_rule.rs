//! Decomposes a rule's expanded template into invertible steps, so that macros are handled like
//! operators.

use itertools::Itertools;

use super::column_store::BoolLayout;
use super::known_bits::{BitGoal, KnownBits, is_invertible};
use crate::problem::{Derivation, Grammar, Kernel, Node, NonterminalId, Registers, RuleId, Term};
use crate::search::bank::Bank;
use crate::theory::batch_eval::Lane;
use crate::theory::bits::Word;
use crate::theory::{Op, Sort, widen_hash};

/// The maximum number of leaf combinations tried for each hole of a possible identity rule.
const MAX_LEAF_COMBINATIONS: usize = 64;

/// A rule that applies a chain of unary steps to one hole, or to one binary operator on two holes.
#[derive(Clone, Debug)]
pub(super) struct InvertibleRule {
    pub rule_id: RuleId,
    /// Outermost first.
    steps: Vec<UnaryStep>,
    pub binary_op: Option<BinaryOp>,
    /// The hole on each side of `binary_op`, or the only hole twice.
    holes: [usize; 2],
    /// The nonterminal of each of `holes`.
    pub nonterminals: [NonterminalId; 2],
    /// For an identity rule, the leaves that fill the other holes.
    fixed_leaves: Vec<Derivation>,
}

/// An operator with one unknown operand.
#[derive(Clone, Debug)]
struct UnaryStep {
    op: Op,
    width: u32,
    unknown_side: usize,
    /// The words of the other operand; empty if there is none.
    fixed_operand: Vec<Lane>,
}

/// The operator that combines two holes. Every kind of conjunction and disjunction is normalized to
/// [`Op::BvAnd`].
#[derive(Clone, Copy, Debug)]
pub(super) struct BinaryOp {
    pub op: Op,
    /// The width of the operands.
    pub width: u32,
    /// The bits to invert in each operand of a conjunction.
    pub flips: [Lane; 2],
    /// Whether the operands have a word for each row, and the result is packed.
    pub is_comparison: bool,
    /// Whether the two sides are interchangeable.
    pub is_symmetric: bool,
}

/// The bits in a word of `sort`, if its terms are words.
pub(super) fn get_word_width(sort: Sort) -> Option<u32> {
    match sort {
        Sort::Bool => Some(Lane::BITS),
        Sort::BitVec(width @ ..=64) => Some(width),
        _ => None,
    }
}

/// Returns the word-level equivalent of `op`, and whether to negate its result.
fn to_word_op(op: Op, operand_sort: Sort) -> (Op, bool) {
    match (op, operand_sort == Sort::Bool) {
        (Op::Not, _) => (Op::BvNot, false),
        (Op::And, _) => (Op::BvAnd, false),
        (Op::Or | Op::Implies, _) => (Op::BvOr, false),
        (Op::Xor, _) | (Op::Distinct, true) => (Op::BvXor, false),
        (Op::BvXnor, _) | (Op::Eq, true) => (Op::BvXor, true),
        (Op::BvNand, _) => (Op::BvAnd, true),
        (Op::BvNor, _) => (Op::BvOr, true),
        (Op::Eq, false) => (Op::BvComp, false),
        (Op::Distinct, false) => (Op::BvComp, true),
        _ => (op, false),
    }
}

impl InvertibleRule {
    /// Decomposes `rule`. Returns `None` if it is not invertible.
    pub fn from_rule(bank: &mut Bank, layout: BoolLayout, rule: RuleId) -> Option<InvertibleRule> {
        let grammar = bank.grammar().clone();
        let nonterminals = &grammar[rule].operands;
        let mut term = grammar[rule]
            .expanded_template
            .as_ref()
            .filter(|_| matches!(nonterminals.len(), 1 | 2))?;
        let has_hole =
            |term: &Term| term.collect_subterms().iter().any(|part| part.as_hole().is_some());
        let mut steps = Vec::new();
        let (binary_op, holes) = loop {
            let result_width = get_word_width(term.sort())?;
            if let Some(hole) = term.as_hole() {
                break (nonterminals.len() == 1).then_some((None, [hole; 2]))?;
            }
            let (source_op, operands) = (term.as_op()?, term.operands());
            let sort = operands.first()?.sort();
            let (width, (mut op, mut inverted)) =
                (get_word_width(sort)?, to_word_op(source_op, sort));
            let is_comparison = term.sort() == Sort::Bool && sort != Sort::Bool;
            let not = UnaryStep {
                op: Op::BvNot,
                width: result_width,
                unknown_side: 0,
                fixed_operand: Vec::new(),
            };
            if operands.len() > 2 || operands.iter().any(|operand| operand.sort() != sort) {
                return None;
            }
            if operands.len() == 2 && operands.iter().all(has_hole) {
                let ones = Lane::all_ones(width);
                let mut flips = [if source_op == Op::Implies { ones } else { 0 }, 0];
                if op == Op::BvOr {
                    (op, inverted, flips) = (Op::BvAnd, !inverted, flips.map(|flip| flip ^ ones));
                }
                let mut holes = [0; 2];
                for (side, operand) in operands.iter().enumerate() {
                    let is_negated =
                        op == Op::BvAnd && matches!(operand.as_op(), Some(Op::Not | Op::BvNot));
                    holes[side] =
                        if is_negated { &operand.operands()[0] } else { operand }.as_hole()?;
                    flips[side] ^= if is_negated { ones } else { 0 };
                }
                steps.extend(inverted.then_some(not));
                let is_symmetric = op.is_commutative()
                    && flips[0] == flips[1]
                    && nonterminals.first() == nonterminals.last();
                let binary_op = BinaryOp { op, width, flips, is_comparison, is_symmetric };
                break (holes[0] != holes[1]).then_some((Some(binary_op), holes))?;
            }
            let unknown_side = operands.iter().position(has_hole)?;
            if is_comparison || source_op == Op::Implies || !is_invertible(op, unknown_side) {
                return None;
            }
            let fixed_operand = operands
                .get(1 - unknown_side)
                .map_or(Some(Vec::new()), |other| evaluate_fixed_operand(bank, layout, other))?;
            steps.extend(inverted.then_some(not).into_iter().chain([UnaryStep {
                op,
                width,
                unknown_side,
                fixed_operand,
            }]));
            term = &operands[unknown_side];
        };
        Some(InvertibleRule {
            rule_id: rule,
            steps,
            binary_op,
            holes,
            nonterminals: holes.map(|hole| nonterminals[hole]),
            fixed_leaves: Vec::new(),
        })
    }

    /// Finds leaves for the other holes of `rule` that make it the identity on a term of a
    /// nonterminal other than `nonterminal`, as a store is when given the matching address.
    pub fn find_identity_rule(
        bank: &mut Bank,
        nonterminal: NonterminalId,
        rule: RuleId,
    ) -> Option<InvertibleRule> {
        let grammar = bank.grammar().clone();
        let (nonterminals, sort) = (&grammar[rule].operands, grammar[nonterminal].sort);
        let width = sort.width()?;
        let test_input: Vec<Lane> =
            (0..bank.row_count()).map(|row| widen_hash(!(row as u32)).truncate_to(width)).collect();
        let leaves = |leaf_nonterminal: &NonterminalId| {
            let rules = grammar.rules_of(*leaf_nonterminal).filter(|(_, leaf_rule)| {
                leaf_rule.operands.is_empty() && leaf_rule.template().is_some()
            });
            rules.map(|(id, _)| grammar.apply_rule(id, [])).collect_vec()
        };
        let candidate_holes = (0..nonterminals.len()).filter(|&hole| {
            nonterminals[hole] != nonterminal && grammar[nonterminals[hole]].sort == sort
        });
        let leaf_combinations = |hole: usize| {
            let others = nonterminals[..hole].iter().chain(&nonterminals[hole + 1..]);
            others
                .map(leaves)
                .multi_cartesian_product()
                .take(MAX_LEAF_COMBINATIONS)
                .map(move |fixed_leaves| (hole, fixed_leaves))
        };
        candidate_holes.flat_map(leaf_combinations).find_map(|(hole, fixed_leaves)| {
            let mut lanes: Vec<Vec<Lane>> = fixed_leaves
                .iter()
                .map(|leaf| bank.evaluate_derivation(leaf))
                .collect::<Option<_>>()?;
            lanes.insert(hole, test_input.clone());
            let is_identity = bank
                .apply_rule(rule, &lanes.iter().map(Vec::as_slice).collect_vec())?
                == test_input;
            let (holes, nonterminals) = ([hole; 2], [nonterminals[hole]; 2]);
            is_identity.then(|| InvertibleRule {
                rule_id: rule,
                steps: Vec::new(),
                binary_op: None,
                holes,
                nonterminals,
                fixed_leaves,
            })
        })
    }

    /// Returns the number of nodes that the rule adds, including `fixed_leaves`.
    pub fn size(&self, grammar: &Grammar) -> u32 {
        self.fixed_leaves
            .iter()
            .map(Derivation::size)
            .fold(grammar[self.rule_id].size, u32::saturating_add)
    }

    /// Applies the rule, which has no binary operator, to `operand`.
    pub fn apply_unary(&self, grammar: &Grammar, operand: Derivation) -> Derivation {
        let mut operands = self.fixed_leaves.clone();
        operands.insert(self.holes[0], operand);
        grammar.apply_rule(self.rule_id, operands)
    }

    /// Returns the absorbing element if the rule is a plain conjunction or disjunction.
    pub fn find_absorbing_bit(&self) -> Option<bool> {
        let binary_op = self
            .binary_op
            .filter(|binary_op| binary_op.op == Op::BvAnd && binary_op.is_symmetric)?;
        match (&self.steps[..], binary_op.flips[0]) {
            ([], 0) => Some(false),
            ([UnaryStep { op: Op::BvNot, .. }], 1..) => Some(true),
            _ => None,
        }
    }

    /// Applies the rule to `sides`, the two operands of its binary operator.
    pub fn apply_binary(&self, grammar: &Grammar, mut sides: [Derivation; 2]) -> Derivation {
        sides.rotate_left(self.holes[0]);
        grammar.apply_rule(self.rule_id, sides)
    }

    /// Returns the subgoal that `bit_goal` implies for the binary operator, or else for the only
    /// hole.
    pub fn invert_unary_steps(&self, bit_goal: &BitGoal) -> Option<BitGoal> {
        let mut words = bit_goal.words.clone();
        for step in &self.steps {
            for (index, word) in words.iter_mut().enumerate() {
                *word = word.infer_operand(
                    step.op,
                    step.width,
                    step.unknown_side,
                    step.fixed_operand.get(index).copied().unwrap_or(0),
                )?;
            }
        }
        Some(BitGoal { nonterminal: self.nonterminals[0], words })
    }

    /// Returns the subgoal that the binary operator's `bit_goal` implies for `unknown_side`, given
    /// each word of the other side.
    #[inline]
    pub fn infer_operand_goal(
        &self,
        bit_goal: &BitGoal,
        unknown_side: usize,
        other: impl Fn(usize) -> Lane,
    ) -> Option<BitGoal> {
        let binary_op = self.binary_op?;
        let mut words = bit_goal.words.clone();
        for (index, word) in words.iter_mut().enumerate() {
            *word = binary_op.infer_operand(*word, unknown_side, other(index))?;
        }
        Some(BitGoal { nonterminal: self.nonterminals[unknown_side], words })
    }
}

impl BinaryOp {
    /// Returns the bits that `result` implies for `unknown_side` if the other operand is `other`.
    #[inline(always)]
    pub fn infer_operand(
        self,
        result: KnownBits,
        unknown_side: usize,
        other: Lane,
    ) -> Option<KnownBits> {
        Some(
            result
                .infer_operand(
                    self.op,
                    self.width,
                    unknown_side,
                    other ^ self.flips[1 - unknown_side],
                )?
                .flip_bits(self.flips[unknown_side]),
        )
    }

    /// Returns the sides to solve for: only one if the operator is symmetric.
    pub fn unknown_sides(self) -> std::ops::Range<usize> {
        usize::from(self.is_symmetric)..2
    }
}

/// Evaluates `term`, which has no hole, to its words.
fn evaluate_fixed_operand(bank: &mut Bank, layout: BoolLayout, term: &Term) -> Option<Vec<Lane>> {
    let kernel = Kernel::compile(term, bank.interner_mut())?;
    let column = |input: &Node| {
        if let Node::Param(index) = *input {
            Some(bank.table().columns[index].clone())
        } else {
            None
        }
    };
    let columns: Vec<Vec<Lane>> = kernel.inputs().iter().map(column).collect::<Option<_>>()?;
    let mut lanes = vec![0; bank.row_count()];
    let columns: Vec<&[Lane]> = columns.iter().map(Vec::as_slice).collect();
    kernel.run(&columns, &mut lanes, bank.interner_mut(), &mut Registers::default());
    Some(layout.pack_words(term.sort(), &lanes).collect())
}
