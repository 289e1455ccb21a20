//! DeepCoder's first-order operators on lists of wrapping 64-bit integers.

use smallvec::SmallVec;

use crate::theory::domain_value::DomainValue;
use crate::theory::{Primitive, Signature, Sort, Value};

/// The sort of lists.
pub const LIST: Sort = Sort::Domain("List");

/// The theory's signature.
pub static SIGNATURE: Signature =
    Signature { sorts: &[LIST], primitive_groups: &[&PRIMITIVES], parse_constant: |_| None };

/// A buffer for a list under construction.
pub type ListBuffer = SmallVec<i64, 24>;

/// A predicate on an element `x` and a number `k`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ElementPredicate {
    /// `x > k`, named `St` in the DSL.
    Greater,
    /// `x < k`, named `Gt` in the DSL.
    Less,
    /// `x = k`
    Equal,
    /// `x ≠ k`
    NotEqual,
    /// `k` is not zero and divides `x`.
    Divisible,
    /// The negation of [`ElementPredicate::Divisible`].
    NotDivisible,
}

impl ElementPredicate {
    /// Whether the predicate holds for `x` and `k`.
    #[inline]
    pub fn is_satisfied(self, x: i64, k: i64) -> bool {
        let divides = || if k == 2 { x & 1 == 0 } else { k != 0 && x.wrapping_rem(k) == 0 };
        match self {
            ElementPredicate::Greater => x > k,
            ElementPredicate::Less => x < k,
            ElementPredicate::Equal => x == k,
            ElementPredicate::NotEqual => x != k,
            ElementPredicate::Divisible => divides(),
            ElementPredicate::NotDivisible => !divides(),
        }
    }
}

/// An operation on two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArithmeticOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Max,
    Min,
}

impl ArithmeticOp {
    /// Appends the result for each of `pairs`, choosing the operation outside the loop.
    #[inline(always)]
    fn apply_to_pairs(
        self,
        pairs: impl Iterator<Item = (i64, i64)>,
        out: &mut ListBuffer,
    ) -> Option<()> {
        match self {
            ArithmeticOp::Add => out.extend(pairs.map(|(x, y)| x.wrapping_add(y))),
            ArithmeticOp::Subtract => out.extend(pairs.map(|(x, y)| x.wrapping_sub(y))),
            _ => {
                for (x, y) in pairs {
                    out.push(self.apply(x, y)?);
                }
            }
        }
        Some(())
    }

    #[inline(always)]
    fn apply(self, x: i64, y: i64) -> Option<i64> {
        Some(match self {
            ArithmeticOp::Add => x.wrapping_add(y),
            ArithmeticOp::Subtract => x.wrapping_sub(y),
            ArithmeticOp::Multiply => x.wrapping_mul(y),
            ArithmeticOp::Divide if y == 2 => x / 2,
            ArithmeticOp::Divide if y == 3 => x / 3,
            ArithmeticOp::Divide => x.checked_div(y)?,
            ArithmeticOp::Power if y < 0 => {
                matches!(x, -1 | 1).then_some(if y % 2 == 0 { 1 } else { x })?
            }
            ArithmeticOp::Power => x.wrapping_pow(y.try_into().ok()?),
            ArithmeticOp::Max => x.max(y),
            ArithmeticOp::Min => x.min(y),
        })
    }
}

/// An operation on a list `xs` and optionally a second list `ys` or a number `k`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListOp {
    Maximum,
    Minimum,
    Sum,
    First,
    Last,
    Element,
    Count(ElementPredicate),
    Take,
    Drop,
    Sort,
    Reverse,
    Filter(ElementPredicate),
    Map(ArithmeticOp),
    Zip(ArithmeticOp),
    Scan(ArithmeticOp),
}

impl ListOp {
    /// The operation that `primitive` denotes, if it belongs to this theory.
    pub fn from_primitive(primitive: &Primitive) -> Option<ListOp> {
        PRIMITIVES.iter().position(|candidate| candidate == primitive).map(|index| LIST_OPS[index])
    }

    /// Writes the result to `out`, a number as a one-element list; returns `None` where the
    /// operator fails.
    pub fn evaluate_into(self, xs: &[i64], ys: &[i64], k: i64, out: &mut ListBuffer) -> Option<()> {
        out.clear();
        let split_index = || Some(usize::try_from(k).ok()?.min(xs.len()));
        match self {
            ListOp::Maximum => out.push(*xs.iter().max()?),
            ListOp::Minimum => out.push(*xs.iter().min()?),
            ListOp::Sum => out.push(xs.iter().fold(0, |sum, &x| sum.wrapping_add(x))),
            ListOp::First => out.push(*xs.first()?),
            ListOp::Last => out.push(*xs.last()?),
            ListOp::Element => out.push(*xs.get(usize::try_from(k).ok()?.checked_sub(1)?)?),
            ListOp::Count(comparison) => {
                out.push(xs.iter().filter(|&&x| comparison.is_satisfied(x, k)).count() as i64)
            }
            ListOp::Take => out.extend_from_slice_copy(&xs[..split_index()?]),
            ListOp::Drop => out.extend_from_slice_copy(&xs[split_index()?..]),
            ListOp::Sort => {
                out.extend_from_slice_copy(xs);
                out.sort_unstable();
            }
            ListOp::Reverse => out.extend(xs.iter().rev().copied()),
            ListOp::Filter(comparison) => {
                out.extend(xs.iter().copied().filter(|&x| comparison.is_satisfied(x, k)))
            }
            ListOp::Map(op) => op.apply_to_pairs(xs.iter().map(|&x| (x, k)), out)?,
            ListOp::Zip(op) => {
                op.apply_to_pairs(xs.iter().copied().zip(ys.iter().copied()), out)?
            }
            ListOp::Scan(op) => {
                out.extend_from_slice_copy(xs);
                let folded = &mut out[..];
                for index in 1..folded.len() {
                    folded[index] = op.apply(folded[index - 1], folded[index])?;
                }
            }
        }
        Some(())
    }

    fn apply(self, operands: &[Value], result: Sort) -> Option<Value> {
        let (xs, last) = (operands.first()?.as_list()?, operands.last()?);
        let k = last.as_int().map_or(Some(0), |int| int.to_i64())?;
        let mut out = ListBuffer::new();
        self.evaluate_into(xs, last.as_list().unwrap_or_default(), k, &mut out)?;
        Some(if result == LIST { DomainValue::List(out[..].into()).into() } else { out[0].into() })
    }
}

macro_rules! operators {
    ($($name:literal $operands:tt $result:ident $list_op:expr;)*) => {
        const COUNT: usize = [$($name),*].len();
        static LIST_OPS: [ListOp; COUNT] = [$($list_op),*];
        static PRIMITIVES: [Primitive; COUNT] = [$(Primitive {
            name: $name,
            operands: &$operands,
            result: $result,
            apply: |operands| $list_op.apply(operands, $result),
        }),*];
    };
}

const INT: Sort = Sort::Int;

operators! {
    "maximum" [LIST] INT ListOp::Maximum;
    "minimum" [LIST] INT ListOp::Minimum;
    "sum" [LIST] INT ListOp::Sum;
    "first" [LIST] INT ListOp::First;
    "last" [LIST] INT ListOp::Last;
    "getindex" [LIST, INT] INT ListOp::Element;
    "countSt" [LIST, INT] INT ListOp::Count(ElementPredicate::Greater);
    "countGt" [LIST, INT] INT ListOp::Count(ElementPredicate::Less);
    "countEq" [LIST, INT] INT ListOp::Count(ElementPredicate::Equal);
    "countNeq" [LIST, INT] INT ListOp::Count(ElementPredicate::NotEqual);
    "countMod" [LIST, INT] INT ListOp::Count(ElementPredicate::Divisible);
    "countNmod" [LIST, INT] INT ListOp::Count(ElementPredicate::NotDivisible);
    "take" [LIST, INT] LIST ListOp::Take;
    "drop" [LIST, INT] LIST ListOp::Drop;
    "sort" [LIST] LIST ListOp::Sort;
    "reverse" [LIST] LIST ListOp::Reverse;
    "filterSt" [LIST, INT] LIST ListOp::Filter(ElementPredicate::Greater);
    "filterGt" [LIST, INT] LIST ListOp::Filter(ElementPredicate::Less);
    "filterEq" [LIST, INT] LIST ListOp::Filter(ElementPredicate::Equal);
    "filterNeq" [LIST, INT] LIST ListOp::Filter(ElementPredicate::NotEqual);
    "filterMod" [LIST, INT] LIST ListOp::Filter(ElementPredicate::Divisible);
    "filterNmod" [LIST, INT] LIST ListOp::Filter(ElementPredicate::NotDivisible);
    "mapPlus" [LIST, INT] LIST ListOp::Map(ArithmeticOp::Add);
    "mapMult" [LIST, INT] LIST ListOp::Map(ArithmeticOp::Multiply);
    "mapDiv" [LIST, INT] LIST ListOp::Map(ArithmeticOp::Divide);
    "mapPow" [LIST, INT] LIST ListOp::Map(ArithmeticOp::Power);
    "zipwithPlus" [LIST, LIST] LIST ListOp::Zip(ArithmeticOp::Add);
    "zipwithMinus" [LIST, LIST] LIST ListOp::Zip(ArithmeticOp::Subtract);
    "zipwithMult" [LIST, LIST] LIST ListOp::Zip(ArithmeticOp::Multiply);
    "zipwithMax" [LIST, LIST] LIST ListOp::Zip(ArithmeticOp::Max);
    "zipwithMin" [LIST, LIST] LIST ListOp::Zip(ArithmeticOp::Min);
    "scanl1Plus" [LIST] LIST ListOp::Scan(ArithmeticOp::Add);
    "scanl1Minus" [LIST] LIST ListOp::Scan(ArithmeticOp::Subtract);
    "scanl1Mult" [LIST] LIST ListOp::Scan(ArithmeticOp::Multiply);
    "scanl1Max" [LIST] LIST ListOp::Scan(ArithmeticOp::Max);
    "scanl1Min" [LIST] LIST ListOp::Scan(ArithmeticOp::Min);
}
