//! Multiplication, division and remainder by a constant, through decimal numerals and thresholds.
//! They hold for operands that are not negative.

use itertools::Itertools;

use super::{Lowering, RowMask};
use crate::guide::template::instantiate;
use crate::problem::Term;
use crate::theory::Op;

/// The maximum number of comparisons in a division by thresholds.
const MAX_THRESHOLDS: i64 = 12;
/// The largest factor that is expanded to a sum.
const MAX_SUMMANDS: i64 = 64;

impl Lowering<'_> {
    /// Generates rewrites of `term`, which applies `*`, `div` or `mod`.
    pub(super) fn rewrite_arithmetic(
        &mut self,
        term: &Term,
        care_set: RowMask,
    ) -> Option<Vec<Term>> {
        let (op, [left, right]) = (term.as_op()?, term.operands()) else { return None };
        let (operand, constant) = match as_number(right) {
            None if op == Op::Mul => (right, as_number(left)?),
            constant => (left, constant?),
        };
        Some(match op {
            Op::Mul => match operand.operands() {
                [dividend, divisor]
                    if operand.as_op() == Some(Op::Div)
                        && constant > 1
                        && as_number(divisor) == Some(constant) =>
                {
                    self.round_down(dividend, constant, care_set)
                }
                _ => Vec::from_iter(multiply_term(operand, constant)),
            },
            _ if constant < 1 => return None,
            Op::Div => self.divide_term(operand, constant, care_set),
            _ => compute_remainder(operand, constant),
        })
    }

    fn divide_term(&mut self, dividend: &Term, divisor: i64, care_set: RowMask) -> Vec<Term> {
        let mut rewrites =
            Vec::from_iter(self.compare_with_multiples(dividend, divisor, care_set, Term::literal));
        if let Some(digits) = count_deciding_digits(divisor) {
            let scaled = multiply_term(dividend, 10_i64.pow(digits) / divisor);
            let template = "(str.to_int (str.substr (str.++ b (str.from_int a)) 0 (str.len (str.from_int a))))";
            rewrites.extend(
                scaled.map(|scaled| instantiate(template, &[&scaled, &build_zeros(digits)])),
            );
        }
        rewrites
    }

    /// Generates terms for the largest multiple of `unit` that is at most `number`.
    fn round_down(&mut self, number: &Term, unit: i64, care_set: RowMask) -> Vec<Term> {
        let to_multiple = |quotient: i64| Term::literal(quotient * unit);
        let mut rewrites =
            Vec::from_iter(self.compare_with_multiples(number, unit, care_set, to_multiple));
        if unit == 2 {
            rewrites.push(instantiate("(- a b)", &[number, &compute_remainder(number, 2)[0]]));
        }
        let Some(digits) = count_deciding_digits(unit) else { return rewrites };
        let numeral = match (number.as_op(), number.operands()) {
            (Some(Op::StrToInt), [numeral]) => numeral.clone(),
            _ => instantiate("(str.from_int a)", &[number]),
        };
        let length = instantiate("(str.len a)", &[&numeral]);
        let length = match self.collect_values(&length, care_set).into_iter().all_equal_value() {
            Ok(constant) if care_set & !self.example_rows != 0 => Term::literal(constant),
            _ => length,
        };
        let prefix_len = instantiate("(- a b)", &[&length, &Term::literal(i64::from(digits))]);
        let zero_count = count_trailing_zeros(unit);
        let (key_len, step) = (digits - zero_count, unit / 10_i64.pow(zero_count));
        let key_template = if key_len == 1 {
            "(str.to_int (str.at a b))"
        } else {
            "(str.to_int (str.substr a b c))"
        };
        let key =
            instantiate(key_template, &[&numeral, &prefix_len, &Term::literal(i64::from(key_len))]);
        let last_quotient = 10_i64.pow(key_len) / step - 1;
        let suffix = match step {
            2 if zero_count == 0 => instantiate("(str.at \"0022446688\" a)", &[&key]),
            2 => instantiate(
                "(str.++ (str.at \"0022446688\" a) b)",
                &[&key, &build_zeros(zero_count)],
            ),
            _ if last_quotient > MAX_THRESHOLDS => return rewrites,
            _ => build_thresholds(&key, step, (0, last_quotient), |quotient| {
                Term::literal(format!("{:01$}", quotient * unit, digits as usize).as_str())
            }),
        };
        let template = "(str.to_int (str.++ (str.substr a 0 b) c))";
        rewrites.push(instantiate(template, &[&numeral, &prefix_len, &suffix]));
        rewrites
    }

    /// Builds a conditional with one arm for each quotient of `number` by `unit`. The quotients are
    /// those of the rows whose numbers have no more digits than the examples', or else those of the
    /// examples.
    fn compare_with_multiples(
        &mut self,
        number: &Term,
        unit: i64,
        care_set: RowMask,
        build_arm: impl Fn(i64) -> Term,
    ) -> Option<Term> {
        let [examples, all] = [care_set & self.example_rows, care_set].map(|rows| {
            let values = self.collect_values(number, rows);
            values.iter().filter_map(|value| value.as_int()?.to_i64()).collect_vec()
        });
        let digits = (*examples.iter().max()?).clamp(1, 1 << 40).ilog10() + 1;
        let similar = all.into_iter().filter(|value| value.unsigned_abs() < 10_u64.pow(digits));
        let range = [similar.collect_vec(), examples].into_iter().find_map(|values| {
            let (low, high) =
                values.into_iter().map(|value| value.div_euclid(unit)).minmax().into_option()?;
            let low = if (1..=2).contains(&low) && high < MAX_THRESHOLDS { 0 } else { low };
            (high.checked_sub(low)? <= MAX_THRESHOLDS && high < 1 << 20 && low > -(1 << 20))
                .then_some((low, high))
        })?;
        Some(build_thresholds(number, unit, range, build_arm))
    }
}

fn build_thresholds(
    number: &Term,
    unit: i64,
    (low, high): (i64, i64),
    build_arm: impl Fn(i64) -> Term,
) -> Term {
    (low..high).rev().fold(build_arm(high), |rest, quotient| {
        let threshold = Term::literal((quotient + 1) * unit);
        instantiate("(ite (< a b) c d)", &[number, &threshold, &build_arm(quotient), &rest])
    })
}

fn multiply_term(term: &Term, factor: i64) -> Option<Term> {
    Some(match (factor, count_trailing_zeros(factor)) {
        (0, _) => Term::literal(0),
        (..0, _) => instantiate("(- 0 a)", &[&multiply_term(term, -factor)?]),
        (1..=MAX_SUMMANDS, 0) => {
            (1..factor).fold(term.clone(), |sum, _| Term::op(Op::Add, [sum, term.clone()]))
        }
        (_, 0) => return None,
        (_, zero_count) => {
            let multiple = multiply_term(term, factor / 10_i64.pow(zero_count))?;
            instantiate(
                "(str.to_int (str.++ (str.from_int a) b))",
                &[&multiple, &build_zeros(zero_count)],
            )
        }
    })
}

fn compute_remainder(dividend: &Term, divisor: i64) -> Vec<Term> {
    let select_last_digits = |count: u32| {
        let template =
            "(str.to_int (str.substr (str.++ b (str.from_int a)) (str.len (str.from_int a)) c))";
        instantiate(template, &[dividend, &build_zeros(count), &Term::literal(i64::from(count))])
    };
    let subtract_multiple =
        |number: &Term| instantiate("(- a (* b (div a b)))", &[number, &Term::literal(divisor)]);
    match count_deciding_digits(divisor) {
        _ if divisor == 2 => {
            vec![instantiate("(str.to_int (str.at \"0101010101\" a))", &[&select_last_digits(1)])]
        }
        Some(digits) if 10_i64.pow(digits) == divisor => vec![select_last_digits(digits)],
        _ => vec![subtract_multiple(dividend)],
    }
}

/// Returns how many final digits of a number determine its remainder by `divisor`, if few do.
fn count_deciding_digits(divisor: i64) -> Option<u32> {
    (0..=count_trailing_zeros(divisor) + 2).find(|&digits| 10_i64.pow(digits) % divisor == 0)
}

fn count_trailing_zeros(number: i64) -> u32 {
    (1..13).take_while(|&count| number % 10_i64.pow(count) == 0).count() as u32
}

fn build_zeros(count: u32) -> Term {
    Term::literal("0".repeat(count as usize).as_str())
}

/// The value of `term` if it is a closed integer term of moderate magnitude.
fn as_number(term: &Term) -> Option<i64> {
    term.evaluate(&[])?.as_int()?.to_i64().filter(|number| number.unsigned_abs() < 1 << 40)
}
