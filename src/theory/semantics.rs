//! Applies an operator to one tuple of values.

use num_bigint::BigUint;

use super::bits::{self, OperatorVisitor};
use super::{Bits, Char, Int, NaryAttribute, Op, Sort, Text, Value, real, text};

/// Results larger than this many bytes are undefined, so that evaluating a term cannot exhaust
/// memory.
const MAX_VALUE_BYTES: usize = 1 << 26;

impl Op {
    /// The value of the operator on `operands`: `None` where it is unspecified (integer division by
    /// zero), where a domain operator fails, or if the operands have the wrong sorts.
    pub fn apply(self, operands: &[Value]) -> Option<Value> {
        let apply_binary =
            |left: &Value, right: &Value| self.apply_fixed_arity(&[left.clone(), right.clone()]);
        let conjoin = |all_hold: bool, (left, right): (&Value, &Value)| {
            Some(all_hold && apply_binary(left, right)?.as_bool()?)
        };
        match (self.nary_attribute(), operands) {
            (NaryAttribute::Fixed, _) | (_, [_, _]) => self.apply_fixed_arity(operands),
            (NaryAttribute::LeftAssoc, [first, rest @ ..]) => rest
                .iter()
                .try_fold(first.clone(), |accumulator, next| apply_binary(&accumulator, next)),
            (NaryAttribute::RightAssoc, [rest @ .., last]) => rest
                .iter()
                .try_rfold(last.clone(), |accumulator, next| apply_binary(next, &accumulator)),
            (NaryAttribute::Chainable, _) => operands
                .iter()
                .zip(operands.iter().skip(1))
                .try_fold(true, conjoin)
                .map(Value::Bool),
            (NaryAttribute::Pairwise, _) => (0..operands.len())
                .flat_map(|index| {
                    operands[..index].iter().map(move |left| (left, &operands[index]))
                })
                .try_fold(true, conjoin)
                .map(Value::Bool),
            _ => None,
        }
    }

    fn apply_fixed_arity(self, operands: &[Value]) -> Option<Value> {
        use Value::{Bits as B, Bool, Int as I, Text as T};
        let value = match (self, operands) {
            (Op::Primitive(primitive), _) => return (primitive.apply)(operands),
            (Op::Not, [Bool(a)]) => Bool(!a),
            (Op::And, [Bool(a), Bool(b)]) => Bool(a & b),
            (Op::Or, [Bool(a), Bool(b)]) => Bool(a | b),
            (Op::Xor, [Bool(a), Bool(b)]) => Bool(a ^ b),
            (Op::Implies, [Bool(a), Bool(b)]) => Bool(!a | b),
            // Distinct regular expressions or `lambda`s may denote the same thing.
            (
                Op::Eq | Op::Distinct,
                [Value::Regex(_) | Value::Lambda(_), _] | [_, Value::Lambda(_)],
            ) if operands[0] != operands[1] => return None,
            (Op::Eq, [a, b]) => Bool(a == b),
            (Op::Distinct, [a, b]) => Bool(a != b),
            (Op::Ite, [Bool(condition), then, otherwise]) => {
                if *condition { then } else { otherwise }.clone()
            }

            (Op::Neg, [I(a)]) => I(a.negate()),
            (Op::Abs, [I(a)]) => I(a.abs()),
            (Op::Add, [I(a), I(b)]) => I(a.add(b)),
            (Op::Sub, [I(a), I(b)]) => I(a.subtract(b)),
            (Op::Mul, [I(a), I(b)]) => I(a.multiply(b)),
            (Op::Div, [I(a), I(b)]) => I(a.checked_div_euclid(b)?),
            (Op::Mod, [I(a), I(b)]) => I(a.checked_rem_euclid(b)?),
            (Op::Lt, [I(a), I(b)]) => Bool(a < b),
            (Op::Le, [I(a), I(b)]) => Bool(a <= b),
            (Op::Gt, [I(a), I(b)]) => Bool(a > b),
            (Op::Ge, [I(a), I(b)]) => Bool(a >= b),

            (Op::StrConcat, [T(a), T(b)]) => build_text(|out| text::concat(a, b, out)),
            (Op::StrLen, [T(a)]) => I(Int::from(a.len() as i64)),
            (Op::StrAt, [T(a), I(index)]) => {
                T(a[text::substr_range(a.len(), index.to_i64_saturating(), 1)].into())
            }
            (Op::StrSubstr, [T(a), I(start), I(count)]) => T(a[text::substr_range(
                a.len(),
                start.to_i64_saturating(),
                count.to_i64_saturating(),
            )]
            .into()),
            (Op::StrIndexOf, [T(a), T(b), I(from)]) => {
                text::index_of(a, b, from.to_i64_saturating()).into()
            }
            (Op::StrReplace, [T(a), T(old), T(new)]) => {
                build_text(|out| text::replace(a, old, new, out))
            }
            (Op::StrReplaceAll, [T(a), T(old), T(new)])
                if a.len() * new.len() <= MAX_VALUE_BYTES =>
            {
                build_text(|out| text::replace_all(a, old, new, out))
            }
            (Op::StrPrefixOf, [T(needle), T(haystack)]) => Bool(haystack.starts_with(needle)),
            (Op::StrSuffixOf, [T(needle), T(haystack)]) => Bool(haystack.ends_with(needle)),
            (Op::StrContains, [T(haystack), T(needle)]) => {
                Bool(text::find_substring(haystack, needle).is_some())
            }
            (Op::StrLt, [T(a), T(b)]) => Bool(a < b),
            (Op::StrLe, [T(a), T(b)]) => Bool(a <= b),
            (Op::StrToInt, [T(a)]) => I(text::to_int(a)),
            (Op::StrFromInt, [I(a)]) => build_text(|out| text::from_int(a, out)),
            (Op::StrToCode, [T(a)]) => text::to_code(a).into(),
            (Op::StrFromCode, [I(a)]) => {
                build_text(|out| text::from_code(a.to_i64_saturating(), out))
            }
            (Op::StrIsDigit, [T(a)]) => Bool(matches!(**a, [only] if text::is_digit(only))),

            _ if self.get_theory_name().is_some() => self.apply_theory_operator(operands)?,
            (Op::Neg | Op::Abs, [Value::Real(a)]) => real::apply_shared_operator(self, a, a)?,
            (_, [Value::Real(a), Value::Real(b)]) => real::apply_shared_operator(self, a, b)?,
            (_, [B(a)]) => self.apply_to_bits(a, a, &[Sort::BitVec(a.width())])?,
            (_, [B(a), B(b)]) => {
                self.apply_to_bits(a, b, &[Sort::BitVec(a.width()), Sort::BitVec(b.width())])?
            }
            _ => return None,
        };
        (value.heap_bytes() <= MAX_VALUE_BYTES).then_some(value)
    }

    fn apply_to_bits(self, a: &Bits, b: &Bits, sorts: &[Sort]) -> Option<Value> {
        let width = self.result_sort(sorts)?.width().unwrap_or(1);
        match a.to_u64().zip(b.to_u64()).filter(|_| width <= 64) {
            Some((left, right)) => bits::dispatch_operator(
                self,
                a.width(),
                b.width(),
                ScalarEvaluator { left, right, width, build: Bits::new },
            ),
            None => {
                let evaluator: ScalarEvaluator<BigUint> = ScalarEvaluator {
                    left: a.to_big(),
                    right: b.to_big(),
                    width,
                    build: Bits::from_big,
                };
                bits::dispatch_operator(self, a.width(), b.width(), evaluator)
            }
        }
    }
}

fn build_text(write: impl FnOnce(&mut Vec<Char>)) -> Value {
    let mut chars = Vec::new();
    write(&mut chars);
    Value::Text(Text::from(&chars[..]))
}

/// Runs a bit-vector operator on one pair of operands.
struct ScalarEvaluator<W> {
    left: W,
    right: W,
    width: u32,
    build: fn(W, u32) -> Bits,
}

impl<W> OperatorVisitor<W> for ScalarEvaluator<W> {
    type Output = Value;

    fn visit_function(self, function: impl Fn(&W, &W) -> W) -> Value {
        Value::Bits((self.build)(function(&self.left, &self.right), self.width))
    }

    fn visit_predicate(self, predicate: impl Fn(&W, &W) -> bool) -> Value {
        Value::Bool(predicate(&self.left, &self.right))
    }
}
