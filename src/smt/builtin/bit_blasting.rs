//! Encodes bit-vector terms as circuits. Sums are first collected into a canonical order, so that
//! equal sums get the same adders.

use std::collections::BTreeMap;
use std::iter::repeat_n;

use foldhash::HashMap;

use super::Solver;
use super::circuit::{Bit, Circuit};
use crate::problem::{Term, ensure_stack};
use crate::theory::Op;

/// Beyond this many gates, a multiplication or division is an unconstrained word.
const MAX_GATES: usize = 200_000;
/// A sum of more nodes than this is not reordered.
const MAX_SUM_SIZE: u32 = 64;

/// The bits of a bit-vector, least significant first.
pub type Word = Vec<Bit>;
pub type WordCache = HashMap<Term, Word>;

/// A constant plus multiples of words, modulo 2^64.
#[derive(Default)]
struct WordSum {
    multiples: BTreeMap<Word, u64>,
    constant: u64,
}

impl Solver {
    pub(super) fn encode_word(&mut self, term: &Term) -> Word {
        if let Some(word) = self.words.get(term) {
            return word.clone();
        }
        let width = term.sort().width().unwrap_or(0) as usize;
        let word = ensure_stack(|| self.encode_word_operator(term, width)).unwrap_or_else(|| {
            self.record_leaf(term);
            (0..width).map(|_| self.search.circuit.add_input()).collect()
        });
        self.words.insert(term.clone(), word.clone());
        word
    }

    fn encode_word_operator(&mut self, term: &Term, width: usize) -> Option<Word> {
        if let Some(value) = term.as_literal() {
            let number = value.as_bits()?.to_big();
            return Some(
                (0..width).map(|index| Bit::from_bool(number.bit(index as u64))).collect(),
            );
        }
        let (op, operands) = (term.as_op()?, term.operands());
        if let (Op::Ite, [condition, then, otherwise]) = (op, operands) {
            let condition = self.encode_formula(condition);
            let (then, otherwise) = (self.encode_word(then), self.encode_word(otherwise));
            return Some(self.search.circuit.select_word(condition, &then, &otherwise));
        }
        if matches!(op, Op::BvAdd | Op::BvSub | Op::BvNeg)
            && width <= 64
            && term.size() <= MAX_SUM_SIZE
        {
            let mut sum = WordSum::default();
            self.collect_summands(term, 1, &mut sum);
            return Some(self.search.circuit.build_sum(sum, width));
        }
        operands.iter().all(|operand| operand.sort().width().is_some()).then_some(())?;
        let words: Vec<Word> = operands.iter().map(|operand| self.encode_word(operand)).collect();
        let circuit = &mut self.search.circuit;
        match &words[..] {
            [operand] => circuit.apply_unary(op, operand),
            [first, rest @ ..] => rest
                .iter()
                .try_fold(first.clone(), |left, right| circuit.apply_binary(op, &left, right)),
            [] => None,
        }
    }

    /// Adds `factor * term` to `sum`.
    fn collect_summands(&mut self, term: &Term, factor: u64, sum: &mut WordSum) {
        let as_constant = |term: &Term| term.as_literal()?.as_bits()?.to_u64();
        match (term.as_op(), term.operands()) {
            _ if let Some(constant) = as_constant(term) => {
                sum.constant = sum.constant.wrapping_add(factor.wrapping_mul(constant));
            }
            (Some(op @ (Op::BvAdd | Op::BvSub)), [first, rest @ ..]) => {
                self.collect_summands(first, factor, sum);
                let factor = if op == Op::BvAdd { factor } else { factor.wrapping_neg() };
                rest.iter().for_each(|operand| self.collect_summands(operand, factor, sum));
            }
            (Some(op @ (Op::BvNeg | Op::BvNot)), [operand]) => {
                sum.constant = sum.constant.wrapping_sub(if op == Op::BvNot { factor } else { 0 });
                self.collect_summands(operand, factor.wrapping_neg(), sum);
            }
            (Some(Op::BvMul), [left, right]) if let Some(constant) = as_constant(left) => {
                self.collect_summands(right, factor.wrapping_mul(constant), sum);
            }
            (Some(Op::BvMul), [left, right]) if let Some(constant) = as_constant(right) => {
                self.collect_summands(left, factor.wrapping_mul(constant), sum);
            }
            _ => {
                let multiple = sum.multiples.entry(self.encode_word(term)).or_default();
                *multiple = multiple.wrapping_add(factor);
            }
        }
    }
}

fn complement_word(word: &[Bit]) -> Word {
    word.iter().map(|&bit| !bit).collect()
}

fn shift_left(word: &[Bit], amount: usize) -> Word {
    repeat_n(Bit::FALSE, amount).chain(word.iter().copied()).take(word.len()).collect()
}

impl Circuit {
    fn build_sum(&mut self, sum: WordSum, width: usize) -> Word {
        let mut total: Word =
            (0..width).map(|index| Bit::from_bool(sum.constant >> index & 1 == 1)).collect();
        for (word, factor) in sum.multiples {
            let is_subtracted = factor.wrapping_neg().count_ones() < factor.count_ones();
            let magnitude = if is_subtracted { factor.wrapping_neg() } else { factor };
            for amount in (0..width).filter(|amount| magnitude >> amount & 1 == 1) {
                let shifted = shift_left(&word, amount);
                total = match is_subtracted {
                    true => self.subtract_words(&total, &shifted),
                    false => self.add_words(&total, &shifted, Bit::FALSE),
                };
            }
        }
        total
    }

    fn apply_unary(&mut self, op: Op, word: &[Bit]) -> Option<Word> {
        let width = word.len();
        let extend = |bit: Bit, count: u32| {
            word.iter().copied().chain(repeat_n(bit, count as usize)).collect()
        };
        let rotate_right = |amount: usize| [&word[amount..], &word[..amount]].concat();
        Some(match op {
            Op::BvNot => complement_word(word),
            Op::BvNeg => self.negate_word_if(Bit::TRUE, word),
            Op::Extract(high, low) => word[low as usize..=high as usize].to_vec(),
            Op::ZeroExtend(count) => extend(Bit::FALSE, count),
            Op::SignExtend(count) => extend(word[width - 1], count),
            Op::Repeat(count) => word.repeat(count as usize),
            Op::RotateLeft(amount) => rotate_right(width - amount as usize % width),
            Op::RotateRight(amount) => rotate_right(amount as usize % width),
            _ => return None,
        })
    }

    fn apply_binary(&mut self, op: Op, left: &[Bit], right: &[Bit]) -> Option<Word> {
        let pairs = left.iter().copied().zip(right.iter().copied());
        let is_affordable = self.gate_count() + 4 * left.len().pow(2) < MAX_GATES;
        Some(match op {
            Op::BvAnd => pairs.map(|(left, right)| self.build_and([left, right])).collect(),
            Op::BvOr => pairs.map(|(left, right)| self.build_or([left, right])).collect(),
            Op::BvXor => pairs.map(|(left, right)| self.build_xor(left, right)).collect(),
            Op::BvNand => complement_word(&self.apply_binary(Op::BvAnd, left, right)?),
            Op::BvNor => complement_word(&self.apply_binary(Op::BvOr, left, right)?),
            Op::BvXnor => complement_word(&self.apply_binary(Op::BvXor, left, right)?),
            Op::BvComp => vec![self.build_word_equation(left, right)],
            Op::Concat => [right, left].concat(),
            Op::BvAdd => self.add_words(left, right, Bit::FALSE),
            Op::BvSub => self.subtract_words(left, right),
            Op::BvShl | Op::BvLshr | Op::BvAshr => self.shift_word(op, left, right),
            _ if !is_affordable => return None,
            Op::BvMul => self.multiply_words(left.max(right), left.min(right)),
            Op::BvUdiv => self.divide_words(left, right).0,
            Op::BvUrem => self.divide_words(left, right).1,
            Op::BvSdiv | Op::BvSrem | Op::BvSmod => self.divide_signed_words(op, left, right),
            _ => return None,
        })
    }

    fn select_word(&mut self, condition: Bit, then: &[Bit], otherwise: &[Bit]) -> Word {
        let pairs = then.iter().zip(otherwise);
        pairs.map(|(&then, &otherwise)| self.build_ite(condition, then, otherwise)).collect()
    }

    fn add_words(&mut self, left: &[Bit], right: &[Bit], mut carry: Bit) -> Word {
        let add_bits = |(&left, &right): (&Bit, &Bit)| {
            let half_sum = self.build_xor(left, right);
            let sum = self.build_xor(half_sum, carry);
            carry = self.build_majority([left, right, carry]);
            sum
        };
        left.iter().zip(right).map(add_bits).collect()
    }

    fn subtract_words(&mut self, left: &[Bit], right: &[Bit]) -> Word {
        self.add_words(left, &complement_word(right), Bit::TRUE)
    }

    fn negate_word_if(&mut self, condition: Bit, word: &[Bit]) -> Word {
        let flipped: Word = word.iter().map(|&bit| self.build_xor(bit, condition)).collect();
        self.add_words(&flipped, &vec![Bit::FALSE; word.len()], condition)
    }

    fn multiply_words(&mut self, left: &[Bit], right: &[Bit]) -> Word {
        let zero = vec![Bit::FALSE; left.len()];
        right.iter().enumerate().fold(zero.clone(), |product, (amount, &bit)| {
            let addend = self.select_word(bit, &shift_left(left, amount), &zero);
            self.add_words(&product, &addend, Bit::FALSE)
        })
    }

    /// Returns the unsigned quotient and remainder, by restoring division.
    fn divide_words(&mut self, dividend: &[Bit], divisor: &[Bit]) -> (Word, Word) {
        let mut quotient = dividend.to_vec();
        let mut remainder = vec![Bit::FALSE; dividend.len()];
        for bit in quotient.iter_mut().rev() {
            // The remainder is at most a prefix of the dividend, so its top bit is zero here.
            remainder = shift_left(&remainder, 1);
            remainder[0] = *bit;
            *bit = !self.build_word_less(&remainder, divisor, false);
            let difference = self.subtract_words(&remainder, divisor);
            remainder = self.select_word(*bit, &difference, &remainder);
        }
        (quotient, remainder)
    }

    fn divide_signed_words(&mut self, op: Op, dividend: &[Bit], divisor: &[Bit]) -> Word {
        let [dividend_sign, divisor_sign] = [dividend, divisor].map(|word| word[word.len() - 1]);
        let dividend_magnitude = self.negate_word_if(dividend_sign, dividend);
        let divisor_magnitude = self.negate_word_if(divisor_sign, divisor);
        let (quotient, remainder) = self.divide_words(&dividend_magnitude, &divisor_magnitude);
        let signs_differ = self.build_xor(dividend_sign, divisor_sign);
        if op == Op::BvSdiv {
            return self.negate_word_if(signs_differ, &quotient);
        }
        let remainder = self.negate_word_if(dividend_sign, &remainder);
        if op == Op::BvSrem {
            return remainder;
        }
        let is_nonzero = self.build_or(remainder.iter().copied());
        let needs_adjustment = self.build_and([signs_differ, is_nonzero]);
        let adjusted = self.add_words(&remainder, divisor, Bit::FALSE);
        self.select_word(needs_adjustment, &adjusted, &remainder)
    }

    fn shift_word(&mut self, op: Op, word: &[Bit], amount: &[Bit]) -> Word {
        let width = word.len();
        let fill = if op == Op::BvAshr { word[width - 1] } else { Bit::FALSE };
        let stage_count = width.next_power_of_two().ilog2() as usize;
        let mut result = word.to_vec();
        for (stage, &bit) in amount[..stage_count].iter().enumerate() {
            let shifted = match op {
                Op::BvShl => shift_left(&result, 1 << stage),
                _ => {
                    result[1 << stage..].iter().copied().chain(repeat_n(fill, 1 << stage)).collect()
                }
            };
            result = self.select_word(bit, &shifted, &result);
        }
        let is_past_width = self.build_or(amount[stage_count..].iter().copied());
        self.select_word(is_past_width, &vec![fill; width], &result)
    }

    pub fn build_word_equation(&mut self, left: &[Bit], right: &[Bit]) -> Bit {
        let differences: Word =
            left.iter().zip(right).map(|(&left, &right)| self.build_xor(left, right)).collect();
        !self.build_or(differences)
    }

    pub fn build_word_less(&mut self, left: &[Bit], right: &[Bit], is_signed: bool) -> Bit {
        (0..left.len()).fold(Bit::FALSE, |is_less, index| {
            let is_sign = is_signed && index + 1 == left.len();
            self.build_majority([
                left[index].negate_if(!is_sign),
                right[index].negate_if(is_sign),
                is_less,
            ])
        })
    }
}
