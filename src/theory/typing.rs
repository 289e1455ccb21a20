//! Typing rules: the operand sorts and result sort of each operator.

use super::Sort::{BitVec, Bool, Int, String as Str};
use super::{NaryAttribute, Op, Sort};

impl Op {
    /// The sort of the result, or `None` if the operator does not apply to operands of these sorts.
    pub fn result_sort(self, operands: &[Sort]) -> Option<Sort> {
        match (self.nary_attribute(), operands) {
            (NaryAttribute::Fixed, _) => self.fixed_result_sort(operands),
            // Real files write `(and x)`.
            (NaryAttribute::LeftAssoc, &[operand])
                if matches!(self, Op::And | Op::Or | Op::Add | Op::Mul | Op::StrConcat) =>
            {
                self.fixed_result_sort(&[operand, operand])
            }
            (NaryAttribute::LeftAssoc, [first, rest @ ..]) if !rest.is_empty() => {
                rest.iter().try_fold(*first, |left, &right| self.fixed_result_sort(&[left, right]))
            }
            (NaryAttribute::RightAssoc, [rest @ .., last]) if !rest.is_empty() => {
                rest.iter().try_rfold(*last, |right, &left| self.fixed_result_sort(&[left, right]))
            }
            (_, [_, _, ..]) => operands
                .windows(2)
                .all(|pair| self.fixed_result_sort(pair).is_some())
                .then_some(Bool),
            _ => None,
        }
    }

    fn fixed_result_sort(self, operands: &[Sort]) -> Option<Sort> {
        use Op::*;
        use Sort::Real;
        if self.get_theory_name().is_some() {
            return self.get_theory_result_sort(operands);
        }
        Some(match (self, operands) {
            (Primitive(primitive), _) if primitive.operands == operands => primitive.result,
            (Not, [Bool]) | (And | Or | Xor | Implies, [Bool, Bool]) => Bool,
            (Eq | Distinct, [left, right]) if left == right => Bool,
            (Ite, [Bool, then, otherwise]) if then == otherwise => *then,

            (Neg | Abs, [Int]) | (Add | Sub | Mul | Div | Mod, [Int, Int]) => Int,
            (Neg | Abs, [Real]) | (Add | Sub | Mul, [Real, Real]) => Real,
            (Lt | Le | Gt | Ge, [Int, Int] | [Real, Real]) => Bool,

            (StrConcat, [Str, Str]) | (StrAt, [Str, Int]) | (StrSubstr, [Str, Int, Int]) => Str,
            (StrReplace | StrReplaceAll, [Str, Str, Str]) | (StrFromInt | StrFromCode, [Int]) => {
                Str
            }
            (StrLen | StrToInt | StrToCode, [Str]) | (StrIndexOf, [Str, Str, Int]) => Int,
            (StrPrefixOf | StrSuffixOf | StrContains | StrLt | StrLe, [Str, Str])
            | (StrIsDigit, [Str]) => Bool,

            (BvNot | BvNeg | RotateLeft(_) | RotateRight(_), [sort @ BitVec(_)]) => *sort,
            (Extract(high, low), &[BitVec(width)]) if low <= high && high < width => {
                BitVec(high - low + 1)
            }
            (ZeroExtend(extra_bits) | SignExtend(extra_bits), [BitVec(width)]) => {
                BitVec(width.saturating_add(extra_bits))
            }
            (Repeat(repeat_count @ 1..), [BitVec(width)]) => {
                BitVec(width.saturating_mul(repeat_count))
            }
            (Concat, &[BitVec(high), BitVec(low)]) => BitVec(high.saturating_add(low)),
            (_, [sort @ BitVec(_), other]) if sort == other => match self {
                BvAnd | BvOr | BvXor | BvNand | BvNor | BvXnor | BvAdd | BvSub | BvMul => *sort,
                BvUdiv | BvUrem | BvSdiv | BvSrem | BvSmod | BvShl | BvLshr | BvAshr => *sort,
                BvUlt | BvUle | BvUgt | BvUge | BvSlt | BvSle | BvSgt | BvSge => Bool,
                BvComp => BitVec(1),
                _ => return None,
            },
            _ => return None,
        })
    }
}
