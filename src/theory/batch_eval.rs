//! Evaluates one operator over a batch of values, each packed into a machine word by a
//! [`ValueInterner`].
//!
//! Booleans are all-ones or zero and their operators are bitwise, so a Boolean lane can also carry
//! 64 rows of a truth table. Integers are two's complement up to 2^62, and bit-vectors up to 64
//! bits are themselves.

use std::cmp::Ordering;

use multiversion::multiversion;
use smallvec::SmallVec;

use super::bits::{self, OperatorVisitor};
use super::interner::FIRST_BIG_INT;
use super::{Char, Int, Op, Rational, RealOp, Sort, Value, ValueInterner, text};

/// One value, packed.
pub type Lane = u64;

/// The lane of `true`.
pub const TRUE: Lane = Lane::MAX;
/// The lane of `false`.
pub const FALSE: Lane = 0;
/// The lane of a failed evaluation, in the sorts for which [`has_undefined`] is true.
pub const UNDEFINED: Lane = 1 << 63;

/// Integers of more bits than this are undefined, so that repeated squaring cannot stall a search.
const MAX_INT_BITS: u64 = 1 << 14;
/// The same limit for reals, whose every operation computes a greatest common divisor.
const MAX_REAL_BITS: u64 = 1 << 11;

/// Whether lanes of `sort` have an unused bit pattern for [`UNDEFINED`].
pub fn has_undefined(sort: Sort) -> bool {
    !matches!(sort, Sort::Bool | Sort::BitVec(..=64))
}

/// The integer in `lane`, unless it is interned or undefined.
#[inline(always)]
pub fn decode_small_int(lane: Lane) -> Option<i64> {
    (lane.wrapping_add(FIRST_BIG_INT) < 2 * FIRST_BIG_INT).then_some(lane as i64)
}

/// The lane of a Boolean.
#[inline(always)]
pub fn encode_bool(value: bool) -> Lane {
    if value { TRUE } else { FALSE }
}

/// An operator with its sorts, at its fixed arity (two for an n-ary operator).
#[derive(Clone, Debug)]
pub struct Operation {
    /// The operator.
    pub op: Op,
    /// The sorts of its operands.
    pub operands: SmallVec<Sort, 3>,
    /// The sort of its result.
    pub result: Sort,
}

impl Operation {
    /// Writes the results on `operands`, each as long as `out`, to `out`. Returns whether every
    /// result is defined; an undefined result is [`UNDEFINED`] if the sort has that lane, and
    /// arbitrary otherwise.
    pub fn evaluate_batch(
        &self,
        operands: &[&[Lane]],
        out: &mut [Lane],
        interner: &mut ValueInterner,
    ) -> bool {
        let may_be_undefined =
            |(sort, lanes): (&Sort, &&[Lane])| has_undefined(*sort) && lanes.contains(&UNDEFINED);
        let compares_lanes = self.operands.first().is_some_and(|sort| sort.has_canonical_values());
        if self.op != Op::Ite
            && (!compares_lanes || self.operands.iter().zip(operands).any(may_be_undefined))
        {
            return self.run_on_values(operands, out, interner);
        }
        let is_evaluated = run_on_words(self, operands, out)
            || self.run_on_reals(operands, out, interner)
            || self.run_on_ints(operands, out, interner)
            || self.run_on_texts(operands, out, interner);
        if !is_evaluated {
            return self.run_on_values(operands, out, interner);
        }
        !(has_undefined(self.result) && out.contains(&UNDEFINED))
    }

    fn run_on_reals(
        &self,
        operands: &[&[Lane]],
        out: &mut [Lane],
        interner: &mut ValueInterner,
    ) -> bool {
        #[inline(always)]
        fn map_reals(
            operands: &[&[Lane]],
            out: &mut [Lane],
            interner: &mut ValueInterner,
            op: impl Fn(&Rational, &Rational) -> Option<Rational>,
        ) {
            map_lanes(out, operands, |a, b, _| {
                let pair = interner.decode_real(a).zip(interner.decode_real(b));
                pair.and_then(|(a, b)| op(&a, &b))
                    .filter(|real| real.bit_count() <= MAX_REAL_BITS)
                    .map_or(UNDEFINED, |real| interner.encode_real(&real))
            });
        }
        let mut compare = |holds: fn(Ordering) -> bool| {
            map_lanes(out, operands, |a, b, _| {
                encode_bool(holds(interner.decode_real(a).cmp(&interner.decode_real(b))))
            })
        };
        match self.op {
            _ if self.operands[0] != Sort::Real => return false,
            Op::Lt => compare(Ordering::is_lt),
            Op::Le => compare(Ordering::is_le),
            Op::Gt => compare(Ordering::is_gt),
            Op::Ge => compare(Ordering::is_ge),
            Op::Neg => map_reals(operands, out, interner, |a, _| Some(a.negate())),
            Op::Abs => map_reals(operands, out, interner, |a, _| Some(a.abs())),
            Op::Add => map_reals(operands, out, interner, |a, b| Some(a.add(b))),
            Op::Sub => map_reals(operands, out, interner, |a, b| Some(a.subtract(b))),
            Op::Mul => map_reals(operands, out, interner, |a, b| Some(a.multiply(b))),
            Op::Real(RealOp::Div) => map_reals(operands, out, interner, Rational::checked_div),
            _ => return false,
        }
        true
    }

    fn run_on_ints(
        &self,
        operands: &[&[Lane]],
        out: &mut [Lane],
        interner: &mut ValueInterner,
    ) -> bool {
        #[inline(always)]
        fn map_ints(
            operands: &[&[Lane]],
            out: &mut [Lane],
            interner: &mut ValueInterner,
            op: impl Fn(&Int, &Int) -> Option<Int>,
        ) {
            map_lanes(out, operands, |a, b, _| {
                let result = interner
                    .decode_int(a)
                    .zip(interner.decode_int(b))
                    .and_then(|(a, b)| op(&a, &b));
                result
                    .filter(|int| int.bit_count() <= MAX_INT_BITS)
                    .map_or(UNDEFINED, |int| interner.encode_int(&int))
            });
        }
        #[inline(always)]
        fn compare_ints(
            operands: &[&[Lane]],
            out: &mut [Lane],
            interner: &ValueInterner,
            op: impl Fn(&Option<Int>, &Option<Int>) -> bool,
        ) {
            map_lanes(out, operands, |a, b, _| {
                encode_bool(op(&interner.decode_int(a), &interner.decode_int(b)))
            });
        }
        match self.op {
            Op::Neg => map_ints(operands, out, interner, |a, _| Some(a.negate())),
            Op::Abs => map_ints(operands, out, interner, |a, _| Some(a.abs())),
            Op::Add => map_ints(operands, out, interner, |a, b| Some(a.add(b))),
            Op::Sub => map_ints(operands, out, interner, |a, b| Some(a.subtract(b))),
            Op::Mul => map_ints(operands, out, interner, |a, b| Some(a.multiply(b))),
            Op::Div => map_ints(operands, out, interner, Int::checked_div_euclid),
            Op::Mod => map_ints(operands, out, interner, Int::checked_rem_euclid),
            Op::Lt => compare_ints(operands, out, interner, |a, b| a < b),
            Op::Le => compare_ints(operands, out, interner, |a, b| a <= b),
            Op::Gt => compare_ints(operands, out, interner, |a, b| a > b),
            Op::Ge => compare_ints(operands, out, interner, |a, b| a >= b),
            _ => return false,
        }
        true
    }

    fn run_on_texts(
        &self,
        operands: &[&[Lane]],
        out: &mut [Lane],
        interner: &mut ValueInterner,
    ) -> bool {
        #[inline(always)]
        fn map_text_predicate(
            operands: &[&[Lane]],
            out: &mut [Lane],
            interner: &ValueInterner,
            op: impl Fn(&[Char], &[Char]) -> bool,
        ) {
            map_lanes(out, operands, |a, b, _| {
                encode_bool(op(interner.get_text(a), interner.get_text(b)))
            });
        }
        let decode_index = |interner: &ValueInterner, lane: Lane| {
            decode_small_int(lane).unwrap_or_else(|| {
                interner.decode_int(lane).map_or(-1, |int| int.to_i64_saturating())
            })
        };
        let substring = |interner: &mut ValueInterner, source: Lane, start: Lane, count: Lane| {
            let range = text::substr_range(
                interner.get_text(source).len(),
                decode_index(interner, start),
                decode_index(interner, count),
            );
            interner.intern_substring(source, range)
        };
        match self.op {
            Op::StrConcat => map_lanes(out, operands, |a, b, _| {
                interner.build_text(|interner, chars| {
                    text::concat(interner.get_text(a), interner.get_text(b), chars)
                })
            }),
            Op::StrReplace => map_lanes(out, operands, |a, old, new| {
                if text::find_substring(interner.get_text(a), interner.get_text(old)).is_none() {
                    return a;
                }
                interner.build_text(|interner, chars| {
                    text::replace(
                        interner.get_text(a),
                        interner.get_text(old),
                        interner.get_text(new),
                        chars,
                    )
                })
            }),
            Op::StrAt => map_lanes(out, operands, |a, index, _| substring(interner, a, index, 1)),
            Op::StrSubstr => {
                map_lanes(out, operands, |a, start, count| substring(interner, a, start, count))
            }
            Op::StrLen => map_lanes(out, operands, |a, _, _| interner.get_text(a).len() as Lane),
            Op::StrIndexOf => map_lanes(out, operands, |a, b, from| {
                text::index_of(
                    interner.get_text(a),
                    interner.get_text(b),
                    decode_index(interner, from),
                ) as Lane
            }),
            Op::StrToInt => map_lanes(out, operands, |a, _, _| {
                interner.encode_int(&text::to_int(interner.get_text(a)))
            }),
            Op::StrFromInt => map_lanes(out, operands, |a, _, _| {
                interner.decode_int(a).map_or(UNDEFINED, |int| {
                    interner.build_text(|_, chars| text::from_int(&int, chars))
                })
            }),
            Op::StrPrefixOf => map_text_predicate(operands, out, interner, |needle, haystack| {
                haystack.starts_with(needle)
            }),
            Op::StrSuffixOf => map_text_predicate(operands, out, interner, |needle, haystack| {
                haystack.ends_with(needle)
            }),
            Op::StrContains => map_text_predicate(operands, out, interner, |haystack, needle| {
                text::find_substring(haystack, needle).is_some()
            }),
            _ => return false,
        }
        true
    }

    /// The fallback for every operator that has no specialized kernel.
    fn run_on_values(
        &self,
        operands: &[&[Lane]],
        out: &mut [Lane],
        interner: &mut ValueInterner,
    ) -> bool {
        let mut all_defined = true;
        let mut values: SmallVec<Value, 4> = SmallVec::new();
        for (index, lane) in out.iter_mut().enumerate() {
            values.clear();
            values.extend(
                self.operands
                    .iter()
                    .zip(operands)
                    .map_while(|(&sort, lanes)| interner.decode(sort, lanes[index])),
            );
            let result = if values.len() == operands.len() { self.op.apply(&values) } else { None };
            let result = result.filter(|value| {
                value.as_text().is_none_or(|text| text.len() <= interner.max_text_len)
            });
            all_defined &= result.is_some();
            *lane = result.map_or(UNDEFINED, |value| interner.encode(self.result, &value));
        }
        all_defined
    }
}

/// Evaluates the operators that need no interner. Compiled for each SIMD extension and selected at
/// run time.
#[multiversion(targets(
    "x86_64+avx512f+avx512dq+avx512vl+avx512bw",
    "x86_64+avx2",
    "aarch64+neon"
))]
fn run_on_words(operation: &Operation, operands: &[&[Lane]], out: &mut [Lane]) -> bool {
    match operation.op {
        Op::Not => map_lanes(out, operands, |a, _, _| !a),
        Op::And => map_lanes(out, operands, |a, b, _| a & b),
        Op::Or => map_lanes(out, operands, |a, b, _| a | b),
        Op::Xor => map_lanes(out, operands, |a, b, _| a ^ b),
        Op::Implies => map_lanes(out, operands, |a, b, _| !a | b),
        Op::Eq if operation.operands[0] == Sort::Bool => {
            map_lanes(out, operands, |a, b, _| !(a ^ b))
        }
        Op::Distinct if operation.operands[0] == Sort::Bool => {
            map_lanes(out, operands, |a, b, _| a ^ b)
        }
        Op::Eq => map_lanes(out, operands, |a, b, _| encode_bool(a == b)),
        Op::Distinct => map_lanes(out, operands, |a, b, _| encode_bool(a != b)),
        Op::Ite => map_lanes(out, operands, |condition, then, otherwise| {
            (condition & then) | (!condition & otherwise)
        }),
        op => {
            let (Some(&Sort::BitVec(width @ ..=64)), Some(&Sort::BitVec(second @ ..=64))) =
                (operation.operands.first(), operation.operands.last())
            else {
                return false;
            };
            return !has_undefined(operation.result)
                && bits::dispatch_operator(op, width, second, BatchEvaluator { operands, out })
                    .is_some();
        }
    }
    true
}

/// Sets each lane of `out` from the same lane of up to three operands; a missing operand repeats
/// the last.
#[inline(always)]
fn map_lanes(out: &mut [Lane], operands: &[&[Lane]], mut op: impl FnMut(Lane, Lane, Lane) -> Lane) {
    let operand = |index: usize| operands[index.min(operands.len() - 1)];
    for (((lane, &a), &b), &c) in out.iter_mut().zip(operand(0)).zip(operand(1)).zip(operand(2)) {
        *lane = op(a, b, c);
    }
}

struct BatchEvaluator<'a> {
    operands: &'a [&'a [Lane]],
    out: &'a mut [Lane],
}

impl OperatorVisitor<u64> for BatchEvaluator<'_> {
    type Output = ();

    #[inline(always)]
    fn visit_function(self, function: impl Fn(&u64, &u64) -> u64) {
        map_lanes(self.out, self.operands, |a, b, _| function(&a, &b));
    }

    #[inline(always)]
    fn visit_predicate(self, predicate: impl Fn(&u64, &u64) -> bool) {
        map_lanes(self.out, self.operands, |a, b, _| encode_bool(predicate(&a, &b)));
    }
}
