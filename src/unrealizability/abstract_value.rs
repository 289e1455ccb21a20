//! Sets of values, and the evaluation of terms over them.

use std::fmt;

use smallvec::SmallVec;

use super::dataflow::Lattice;
use super::integer_set::IntegerSet;
use super::known_bits::KnownBits;
use crate::problem::{Node, Term, ensure_stack};
use crate::theory::{Op, Sort, Value};

/// The maximum size of a computed value that is tracked exactly.
const MAX_EXACT_BYTES: usize = 1 << 10;

/// A superset of the values that a term can have.
#[derive(Clone, Debug, PartialEq)]
pub enum AbstractValue {
    Exact(Value),
    Integers(IntegerSet),
    BitVectors(KnownBits),
    /// The strings with these lengths.
    Strings(IntegerSet),
    Any,
}

use AbstractValue::{Any, BitVectors, Exact, Integers, Strings};

impl AbstractValue {
    /// The least superset that is not `Exact`.
    fn generalize(&self) -> AbstractValue {
        match self {
            Exact(Value::Int(int)) if let Some(value) = int.to_i64() => {
                Integers(IntegerSet::from_value(value))
            }
            Exact(Value::Bits(bits))
                if bits.width() <= 64
                    && let Some(value) = bits.to_u64() =>
            {
                BitVectors(KnownBits::from_value(bits.width(), value))
            }
            Exact(Value::Text(text)) => Strings(IntegerSet::from_value(text.len() as i64)),
            Exact(_) => Any,
            _ => self.clone(),
        }
    }

    fn to_integers(&self) -> IntegerSet {
        if let Integers(set) = self.generalize() { set } else { IntegerSet::ALL }
    }

    fn to_lengths(&self) -> IntegerSet {
        if let Strings(lengths) = self.generalize() { lengths } else { IntegerSet::NATURALS }
    }

    fn to_known_bits(&self, width: u32) -> KnownBits {
        if let BitVectors(bits) = self.generalize() {
            bits
        } else {
            KnownBits::create_unknown(width)
        }
    }

    pub fn as_exact(&self) -> Option<&Value> {
        if let Exact(value) = self { Some(value) } else { None }
    }

    pub fn as_bool(&self) -> Option<bool> {
        self.as_exact()?.as_bool()
    }

    /// Whether the two sets certainly have no value in common.
    pub fn is_disjoint(&self, other: &AbstractValue) -> bool {
        match (self.generalize(), other.generalize()) {
            (Integers(a), Integers(b)) | (Strings(a), Strings(b)) => {
                !a.add(b.negate()).may_contain_zero()
            }
            (BitVectors(a), BitVectors(b)) => a.is_disjoint(b),
            _ => false,
        }
    }
}

impl Lattice for AbstractValue {
    fn join(&self, other: &AbstractValue) -> AbstractValue {
        if self == other {
            return self.clone();
        }
        match (self.generalize(), other.generalize()) {
            (Integers(a), Integers(b)) => Integers(a.join(b)),
            (Strings(a), Strings(b)) => Strings(a.join(b)),
            (BitVectors(a), BitVectors(b)) => BitVectors(a.join(b)),
            _ => Any,
        }
    }

    fn widen(self, previous: &AbstractValue) -> AbstractValue {
        match (self, previous) {
            (Integers(set), Integers(previous)) => Integers(set.widen(*previous)),
            (Strings(lengths), Strings(previous)) => Strings(lengths.widen(*previous)),
            (value, _) => value,
        }
    }
}

/// Completes "every term ...".
impl fmt::Display for AbstractValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Exact(value) => write!(f, "is {value}"),
            Integers(set) if *set != IntegerSet::ALL => write!(f, "is {set}"),
            BitVectors(bits) => write!(f, "matches {bits}"),
            Strings(lengths) => write!(f, "has a length that is {lengths}"),
            _ => f.write_str("has some value"),
        }
    }
}

/// Evaluates `term`, which has no macro or `let`. `evaluate_other` evaluates each subterm that is
/// not a literal or an operator's application. With `ignores_conditions`, both branches of every
/// `ite` are possible.
pub fn evaluate_abstractly(
    term: &Term,
    ignores_conditions: bool,
    evaluate_other: &mut dyn FnMut(&Term) -> AbstractValue,
) -> AbstractValue {
    let op = match (term.node(), term.as_op()) {
        (Node::Literal(value), _) => return Exact(value.clone()),
        (_, Some(op)) => op,
        _ => return evaluate_other(term),
    };
    let evaluate =
        |operand| ensure_stack(|| evaluate_abstractly(operand, ignores_conditions, evaluate_other));
    let operands: SmallVec<AbstractValue, 3> = term.operands().iter().map(evaluate).collect();
    if let (Op::Ite, [condition, then, otherwise]) = (op, &operands[..]) {
        return match condition.as_bool().filter(|_| !ignores_conditions) {
            Some(is_true) => if is_true { then } else { otherwise }.clone(),
            None => then.join(otherwise),
        };
    }
    match operands
        .iter()
        .map(|operand| operand.as_exact().cloned())
        .collect::<Option<SmallVec<Value, 3>>>()
    {
        Some(values) => op
            .apply(&values)
            .filter(|result| result.heap_bytes() <= MAX_EXACT_BYTES)
            .map_or(Any, Exact),
        None => apply_operator(op, term.operands()[0].sort(), &operands).unwrap_or(Any),
    }
}

/// Applies `op` to `operands`, of which the first has `sort` and one is not exact.
fn apply_operator(op: Op, sort: Sort, operands: &[AbstractValue]) -> Option<AbstractValue> {
    let has_bool = |truth| operands.iter().any(|operand| operand.as_bool() == Some(truth));
    let build_bool = |truth: bool| Exact(truth.into());
    Some(match (op, operands) {
        (Op::And, _) if has_bool(false) => build_bool(false),
        (Op::Or, _) if has_bool(true) => build_bool(true),
        (Op::Implies, [a, b]) if a.as_bool() == Some(false) || b.as_bool() == Some(true) => {
            build_bool(true)
        }
        (Op::Eq | Op::Distinct, [a, b]) if a.is_disjoint(b) => build_bool(op == Op::Distinct),
        (Op::StrConcat, [a, b]) => Strings(a.to_lengths().add(b.to_lengths())),
        (Op::StrLen, [text]) => Integers(text.to_lengths()),
        (Op::StrSubstr, [text, ..]) => Strings(text.to_lengths().extend_to_zero()),
        (Op::StrAt, _) => Strings(IntegerSet::from_value(1).extend_to_zero()),
        _ if sort == Sort::Int => return apply_integer_operator(op, operands),
        _ => {
            let width = sort.width().filter(|&width| width <= 64)?;
            let operands: SmallVec<KnownBits, 3> =
                operands.iter().map(|operand| operand.to_known_bits(width)).collect();
            BitVectors(KnownBits::apply_operator(op, &operands)?)
        }
    })
}

fn apply_integer_operator(op: Op, operands: &[AbstractValue]) -> Option<AbstractValue> {
    let sets: SmallVec<IntegerSet, 3> = operands.iter().map(AbstractValue::to_integers).collect();
    let get_divisor = || operands[1].as_exact()?.as_small_int().filter(|&divisor| divisor > 0);
    let decide_less = |a: IntegerSet, b: IntegerSet| a.add(b.negate()).decide_negative();
    Some(match (op, &sets[..]) {
        (Op::Neg, &[a]) => Integers(a.negate()),
        (Op::Abs, &[a]) => Integers(a.compute_absolute()),
        (Op::Add, &[a, b]) => Integers(a.add(b)),
        (Op::Sub, &[a, b]) => Integers(a.add(b.negate())),
        (Op::Mul, &[a, b]) => Integers(a.multiply(b)),
        (Op::Div, &[a, _]) => Integers(a.divide(get_divisor()?)),
        (Op::Mod, &[a, _]) => Integers(a.compute_remainder(get_divisor()?)),
        (Op::Lt, &[a, b]) | (Op::Gt, &[b, a]) => Exact(decide_less(a, b)?.into()),
        (Op::Ge, &[a, b]) | (Op::Le, &[b, a]) => Exact((!decide_less(a, b)?).into()),
        _ => return None,
    })
}
