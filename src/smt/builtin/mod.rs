//! An incremental SMT solver that runs in this process, for Booleans, bit-vectors and linear
//! integer and real arithmetic.
//!
//! Any other subterm is an unconstrained variable, with some axioms for products, arrays and
//! quantifiers. A refutation is therefore always valid, but a model must be confirmed by evaluation.

mod arithmetic;
mod bit_blasting;
mod circuit;
mod instantiation;
mod integers;
mod linear_sum;
mod modular;
mod search;
mod simplex;
#[cfg(test)]
mod tests;

use foldhash::HashMap;
use itertools::Itertools;
use num_bigint::BigUint;

pub use self::circuit::Bit;
use self::circuit::Relation;
use self::instantiation::Instantiations;
use self::integers::Refinement;
use self::search::Search;
use crate::problem::{Binding, Node, Term, ensure_stack};
use crate::runtime::{WorkBudget, tuning};
use crate::theory::{Bits, Op, Rational, Sort, Value};

/// Wider bit-vectors are left to z3.
const MAX_WIDTH: u32 = 512;
/// Narrower bit-vectors wrap around so often that bit-blasting is faster.
const MIN_MODULAR_WIDTH: u32 = 9;
/// One check excludes at most this many models that assign a product a wrong value.
const MAX_LINEARIZATIONS: usize = 24;

/// An incremental solver for formulas with no macro or `let`.
pub struct Solver {
    search: Search,
    /// Whether bit-vectors are encoded as integers instead of circuits.
    is_modular: bool,
    is_exact: bool,
    formulas: HashMap<Term, Bit>,
    arithmetic: arithmetic::ArithmeticCache,
    words: bit_blasting::WordCache,
    instantiations: Instantiations,
    /// The declared variables that have been encoded, with their indices.
    leaves: Vec<(usize, Term)>,
    /// The value of each simplex variable in the last model.
    values: Vec<Rational>,
    refinement_count: usize,
    charged_gate_count: usize,
}

/// Decodes a bit-vector order as a strict less-than: whether it is signed, whether the operands are
/// swapped, and whether the result is negated.
fn decode_order(op: Op) -> Option<(bool, bool, bool)> {
    let unsigned = [Op::BvUlt, Op::BvUgt, Op::BvUge, Op::BvUle];
    let signed = [Op::BvSlt, Op::BvSgt, Op::BvSge, Op::BvSle];
    let index = unsigned.iter().chain(&signed).position(|&order| order == op)?;
    Some((index >= 4, index & 1 == 1, index & 2 == 2))
}

/// Whether `formula` has only the sorts that the solver interprets, and no product of variables.
pub fn is_supported(formula: &Term) -> bool {
    formula.collect_subterms().iter().all(|subterm| {
        let variable_operands =
            subterm.operands().iter().filter(|operand| operand.contains_variable());
        matches!(subterm.sort(), Sort::Bool | Sort::Int | Sort::Real | Sort::BitVec(..=MAX_WIDTH))
            && (subterm.as_op() != Some(Op::Mul) || variable_operands.count() <= 1)
    })
}

impl Solver {
    /// Creates a solver with no assertion, whose bit-vector encoding suits `sample_formula`.
    pub fn new(variables: &[Binding], sample_formula: &Term) -> Solver {
        let mut widths = variables.iter().filter_map(|variable| variable.sort.width()).peekable();
        let is_modular = widths.peek().is_some()
            && widths.all(|width| width >= MIN_MODULAR_WIDTH)
            && sample_formula.collect_subterms().iter().all(modular::is_linear_operation);
        let (formulas, arithmetic, words, leaves, values) = Default::default();
        let mut instantiations = Instantiations::default();
        instantiations.next_variable = variables.len();
        Solver {
            search: Search::new(),
            instantiations,
            is_modular,
            is_exact: true,
            formulas,
            arithmetic,
            words,
            leaves,
            values,
            refinement_count: 0,
            charged_gate_count: 0,
        }
    }

    /// Creates a solver in which `formula` is asserted.
    pub fn from_formula(variables: &[Binding], formula: &Term) -> Solver {
        let mut solver = Solver::new(variables, formula);
        let root = solver.encode_formula(formula);
        solver.add_clause([root]);
        solver
    }

    /// Whether every encoded operator is interpreted, so that every model is valid.
    pub fn is_exact(&self) -> bool {
        self.is_exact
    }

    /// Records that `term` is encoded as an unconstrained variable.
    fn record_leaf(&mut self, term: &Term) {
        match term.node() {
            Node::Variable(index) => self.leaves.push((*index, term.clone())),
            _ => {
                self.is_exact = false;
                self.instantiations.add_term(term);
            }
        }
    }

    /// Returns the bit that is equivalent to `formula`.
    pub fn encode_formula(&mut self, formula: &Term) -> Bit {
        if let Some(&bit) = self.formulas.get(formula) {
            return bit;
        }
        let bit = ensure_stack(|| self.encode_boolean_operator(formula)).unwrap_or_else(|| {
            self.record_leaf(formula);
            self.search.circuit.add_input()
        });
        self.formulas.insert(formula.clone(), bit);
        bit
    }

    fn encode_boolean_operator(&mut self, formula: &Term) -> Option<Bit> {
        if let Some(value) = formula.as_literal() {
            return value.as_bool().map(Bit::from_bool);
        }
        Some(match (formula.as_op()?, formula.operands()) {
            (Op::Not, [operand]) => !self.encode_formula(operand),
            (op @ (Op::And | Op::Or), operands) => {
                let encode = |operand| self.encode_formula(operand).negate_if(op == Op::Or);
                let inputs = operands.iter().map(encode).collect_vec();
                self.search.circuit.build_and(inputs).negate_if(op == Op::Or)
            }
            (Op::Implies, [premise, conclusion]) => {
                let inputs = [!self.encode_formula(premise), self.encode_formula(conclusion)];
                self.search.circuit.build_or(inputs)
            }
            (Op::Ite, [condition, then, otherwise]) => {
                let [condition, then, otherwise] =
                    [condition, then, otherwise].map(|operand| self.encode_formula(operand));
                self.search.circuit.build_ite(condition, then, otherwise)
            }
            (Op::Eq, [left, right]) => self.encode_equation([left, right])?,
            (Op::Distinct | Op::Xor, [_, _]) => {
                !self.encode_formula(&Term::try_op(Op::Eq, formula.operands().to_vec())?)
            }
            (op @ (Op::Le | Op::Gt | Op::Ge | Op::Lt), [left, right]) => {
                let difference = self.encode_number(left).subtract(&self.encode_number(right));
                let relation = if matches!(op, Op::Le | Op::Gt) {
                    Relation::AtMost
                } else {
                    Relation::AtLeast
                };
                self.build_comparison(difference, relation).negate_if(matches!(op, Op::Gt | Op::Lt))
            }
            (op, [left, right]) => {
                let (is_signed, is_swapped, is_negated) = decode_order(op)?;
                let width = left.sort().width().filter(|&width| width <= MAX_WIDTH)?;
                let operands = if is_swapped { [right, left] } else { [left, right] };
                let is_less = if self.is_modular {
                    self.encode_modular_less(operands, width, is_signed)
                } else {
                    let [low, high] = operands.map(|operand| self.encode_word(operand));
                    self.search.circuit.build_word_less(&low, &high, is_signed)
                };
                is_less.negate_if(is_negated)
            }
            _ => return None,
        })
    }

    fn encode_equation(&mut self, operands: [&Term; 2]) -> Option<Bit> {
        Some(match operands[0].sort() {
            _ if operands[0] == operands[1] => Bit::TRUE,
            Sort::Bool => {
                let [left, right] = operands.map(|operand| self.encode_formula(operand));
                !self.search.circuit.build_xor(left, right)
            }
            Sort::Int | Sort::Real => {
                let [left, right] = operands.map(|operand| self.encode_number(operand));
                self.build_comparison(left.subtract(&right), Relation::Equal)
            }
            Sort::BitVec(width @ ..=MAX_WIDTH) if self.is_modular => {
                self.encode_modular_equation(operands, width)
            }
            Sort::BitVec(..=MAX_WIDTH) => {
                let [left, right] = operands.map(|operand| self.encode_word(operand));
                self.search.circuit.build_word_equation(&left, &right)
            }
            _ => return None,
        })
    }

    /// Returns the conjunction of `bits`.
    pub fn build_conjunction(&mut self, bits: impl IntoIterator<Item = Bit>) -> Bit {
        self.search.circuit.build_and(bits)
    }

    /// Asserts the disjunction of `bits`.
    pub fn add_clause(&mut self, bits: impl IntoIterator<Item = Bit>) {
        self.search.add_implication(&[], bits);
    }

    /// Whether the assertions and `assumptions` are satisfiable; `None` if `budget` is exhausted
    /// first, in which case another call resumes with the clauses learned so far.
    pub fn check_sat(&mut self, assumptions: &[Bit], budget: &mut WorkBudget) -> Option<bool> {
        let mut linearization_count = 0;
        loop {
            self.assert_pending_axioms();
            let gate_count = self.search.circuit.gate_count();
            let new_gates =
                gate_count - std::mem::replace(&mut self.charged_gate_count, gate_count);
            budget.charge_work(tuning::SMT_BUILTIN_GATE_WORK.get() * new_gates).then_some(())?;
            let result = self.search.find_assignment(assumptions, budget, |simplex| {
                integers::find_refinement(simplex, self.refinement_count)
                    .ok_or_else(|| simplex.compute_values())
            })?;
            match result {
                None => return Some(false),
                Some(Err(values)) => {
                    self.values = values;
                    linearization_count += 1;
                    let is_refined = self.instantiate_quantifiers()
                        || linearization_count <= MAX_LINEARIZATIONS && self.linearize_products();
                    if !is_refined {
                        return Some(true);
                    }
                }
                Some(Ok(Refinement::Cut(reasons, sum))) => {
                    let cut = self.build_linear_atom(sum, Relation::AtMost);
                    self.search.add_implication(&reasons, [cut]);
                }
                Some(Ok(Refinement::Branch(index, floor))) => {
                    let is_negative = floor.is_negative();
                    let towards_zero = self
                        .search
                        .build_bound(index, Relation::AtMost, floor)
                        .negate_if(is_negative);
                    self.search.request_literal(!towards_zero);
                    self.search.request_literal(towards_zero);
                }
            }
            self.refinement_count += 1;
        }
    }

    /// Whether the last unsatisfiable check used `assumption`.
    pub fn is_in_core(&self, assumption: Bit) -> bool {
        self.search.is_in_core(assumption)
    }

    /// Returns the values of `variables` after a satisfiable check; `None` if a sort has no default
    /// value.
    pub fn extract_model(&self, variables: &[Binding]) -> Option<Vec<Value>> {
        let mut model: Vec<Value> = variables
            .iter()
            .map(|variable| Value::default_of(variable.sort))
            .collect::<Option<_>>()?;
        model.resize(variables.len().max(self.instantiations.next_variable), Value::from(0));
        for (index, leaf) in &self.leaves {
            model[*index] = self.extract_value(leaf)?;
        }
        self.extract_arrays(&mut model)?;
        model.truncate(variables.len());
        Some(model)
    }

    /// Returns the value in the last model of a term that is encoded as an unconstrained variable.
    fn extract_value(&self, leaf: &Term) -> Option<Value> {
        let get_number = || self.values.get(self.arithmetic.sums[leaf].coefficients.first()?.0);
        Some(match leaf.sort() {
            Sort::Int => Value::Int(get_number()?.floor()),
            Sort::Real => Value::Real(get_number()?.clone()),
            Sort::BitVec(width) if self.is_modular => {
                Bits::from_big(get_number()?.floor().to_big().to_biguint()?, width).into()
            }
            Sort::BitVec(width) => {
                let mut number = BigUint::ZERO;
                for (position, &bit) in (0..).zip(&self.words[leaf]) {
                    number.set_bit(position, self.search.get_input_value(bit));
                }
                Bits::from_big(number, width).into()
            }
            _ => self.search.get_input_value(self.formulas[leaf]).into(),
        })
    }
}
