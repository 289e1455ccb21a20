//! The description length of a program: the lower it is, the likelier the program is intended.
//!
//! A repeated subterm counts once and a closed subterm counts as its value, so the cost does not
//! depend on what the grammar makes verbose.

use foldhash::HashSet;

use crate::problem::{Example, Node, Term, ensure_stack};
use crate::theory::{Char, Op, Value, text};

/// A description length, roughly in bits.
pub type Cost = u32;

/// The cost of an operator.
pub(super) const OPERATOR_COST: Cost = 2;
/// The cost of a conditional, beyond its operands.
pub(super) const CONDITIONAL_COST: Cost = 8;
/// The cost of an arm that one example reaches. It is divided by the number of examples.
pub(super) const UNSUPPORTED_ARM_COST: Cost = 6;
/// The cost of using a position as a number, a number as a position, or computed text as a
/// delimiter.
const ROLE_MISMATCH_COST: Cost = 8;
/// The cost of doubling the size of the solution. It is quadratic in the number of doublings.
const DOUBLING_COST: f32 = 13.0;
/// The cost of doubling the size of a solution that is constant, or in order to compute a number.
const EXPECTED_DOUBLING_COST: f32 = 3.0;
/// Growth up to this size is free.
const MIN_COMPARED_SIZE: u32 = 12;
/// The number of examples that a program is evaluated on.
const MAX_EXAMPLES: usize = 16;

/// What the parent operator uses a subterm for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Data,
    Needle,
    Position,
    Number,
}

/// Returns the cost of `body` as an explanation of `examples`.
pub fn compute_cost(body: &Term, examples: &[Example]) -> Cost {
    let examples: Vec<&Example> = examples.iter().take(MAX_EXAMPLES).collect();
    let mut dependent_subterms = HashSet::default();
    for subterm in body.collect_subterms() {
        let is_leaf_input = !matches!(subterm.node(), Node::Literal(_) | Node::Apply(_));
        if is_leaf_input
            || subterm.operands().iter().any(|operand| dependent_subterms.contains(operand))
        {
            dependent_subterms.insert(subterm);
        }
    }
    CostAnalysis { dependent_subterms, seen: HashSet::default() }.visit_term(
        body,
        Role::Data,
        &examples,
    )
}

/// Returns the cost of replacing `solution` by `size` nodes that reconstruct `original`. Numbers
/// have no small form in a string grammar, and a constant is no standard of size, so growth costs
/// less for those.
pub fn compute_growth_cost(original: &Term, size: u32, solution: &Term) -> Cost {
    let is_numeric = |subterm: &Term| match subterm.as_op() {
        Some(Op::StrSubstr) => subterm.operands()[0].as_literal().is_some(),
        op => op == Some(Op::StrToInt),
    };
    let is_expected =
        solution.evaluate(&[]).is_some() || original.collect_subterms().iter().any(is_numeric);
    let doublings = (size as f32 / solution.size().max(MIN_COMPARED_SIZE) as f32).log2().max(0.0);
    (doublings * if is_expected { EXPECTED_DOUBLING_COST } else { DOUBLING_COST * doublings })
        as Cost
}

/// The cost of an integer constant: 0 and 1 are common, and others cost their length.
pub(super) fn compute_number_cost(number: i64) -> Cost {
    match number.unsigned_abs() {
        0 => 0,
        1 => 1,
        magnitude => 3 + magnitude.ilog2(),
    }
}

/// The cost of searching for `needle`: punctuation is a likelier delimiter than a word or a number.
pub(super) fn compute_needle_cost(needle: &[Char]) -> Cost {
    let has = |test: fn(Char) -> bool| Cost::from(needle.iter().any(|&code| test(code)));
    Cost::from(needle.len() > 1) + has(text::is_alphanumeric) + 3 * has(text::is_digit)
}

/// The cost of writing `literal` in the output. Words that every example's input has are likelier
/// to be copied than constant.
pub(super) fn compute_literal_cost(literal: &[Char], examples: &[&Example]) -> Cost {
    let is_in_inputs = |word: &[Char]| {
        examples.iter().all(|example| {
            let mut inputs = example.inputs.iter().filter_map(Value::as_text);
            inputs.any(|input| text::find_substring(input, word).is_some())
        })
    };
    let cost_of_run = |run: &[Char]| match run.len() as Cost {
        _ if !text::is_alphanumeric(run[0]) => 1,
        1 if examples.len() > 1 => 2,
        len if is_in_inputs(run) => 10 + 2 * len.min(8),
        // One example is no evidence that a number is constant.
        len if examples.len() == 1 && text::is_digit(run[0]) => 2 + 2 * len.min(16),
        len => 2 + len.min(8) / 2,
    };
    1 + text::split_alphanumeric_runs(literal).map(cost_of_run).sum::<Cost>()
}

struct CostAnalysis {
    /// The subterms that depend on a parameter.
    dependent_subterms: HashSet<Term>,
    seen: HashSet<(Term, Role)>,
}

impl CostAnalysis {
    /// Returns the cost of `term`, which the `examples` reach.
    fn visit_term(&mut self, term: &Term, role: Role, examples: &[&Example]) -> Cost {
        if !self.dependent_subterms.contains(term) {
            return match term.evaluate(&[]) {
                Some(Value::Int(number)) if role != Role::Data => {
                    compute_number_cost(number.to_i64_saturating())
                }
                Some(Value::Text(needle)) if role == Role::Needle => compute_needle_cost(&needle),
                Some(Value::Text(literal)) => compute_literal_cost(&literal, examples),
                Some(Value::Int(number)) => 3 + compute_number_cost(number.to_i64_saturating()),
                _ => 3 + term.size().min(4),
            };
        }
        let operands = term.operands();
        if operands.is_empty() || !self.seen.insert((term.clone(), role)) {
            return Cost::from(!operands.is_empty());
        }
        if let (Some(Op::Ite), [condition, then, otherwise]) = (term.as_op(), operands) {
            let is_true =
                |example: &&Example| condition.evaluate(&example.inputs) == Some(true.into());
            let (then_examples, other_examples): (Vec<_>, Vec<_>) =
                examples.iter().copied().partition(is_true);
            let arms =
                [(then, then_examples), (otherwise, other_examples)].map(|(arm, reached)| {
                    let support_cost = UNSUPPORTED_ARM_COST / reached.len().max(1) as Cost;
                    let reached = if reached.is_empty() { examples } else { &reached };
                    support_cost + ensure_stack(|| self.visit_term(arm, role, reached))
                });
            return CONDITIONAL_COST
                + ensure_stack(|| self.visit_term(condition, Role::Data, examples))
                + arms[0]
                + arms[1];
        }
        let operand_roles: &[Role] = match term.as_op() {
            Some(Op::StrSubstr | Op::StrAt) => &[Role::Data, Role::Position, Role::Position],
            Some(Op::StrIndexOf) => &[Role::Data, Role::Needle, Role::Position],
            Some(Op::StrReplace | Op::StrReplaceAll | Op::StrContains) => {
                &[Role::Data, Role::Needle]
            }
            Some(Op::StrPrefixOf | Op::StrSuffixOf) => &[Role::Needle],
            Some(Op::StrFromInt) => &[Role::Number],
            Some(Op::Add | Op::Sub) => &[role, role],
            _ => &[],
        };
        let is_mismatch = match (term.as_op(), role) {
            (_, Role::Needle) | (Some(Op::StrToInt), Role::Position) => true,
            (Some(Op::StrIndexOf | Op::StrLen), Role::Number) => true,
            (Some(Op::StrLen), _) => operands[0].as_op() == Some(Op::StrFromInt),
            _ => false,
        };
        let operand_costs = operands.iter().enumerate().map(|(index, operand)| {
            let role = operand_roles.get(index).copied().unwrap_or(Role::Data);
            ensure_stack(|| self.visit_term(operand, role, examples))
        });
        OPERATOR_COST + Cost::from(is_mismatch) * ROLE_MISMATCH_COST + operand_costs.sum::<Cost>()
    }
}
