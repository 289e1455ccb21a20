//! Linear forms over the integers and the reals. A subterm that is not a sum, a difference or a
//! constant multiple is treated as an unknown.

use num_integer::Integer;

use crate::problem::{Node, Term, ensure_stack};
use crate::theory::{Op, Rational, RealOp, Sort, Value, short_hash};

/// Larger integers are excluded from linear forms, so that a sum or a negation of coefficients
/// cannot overflow.
const MAX_MAGNITUDE: i64 = 1 << 56;
/// A term with sharing can be far larger as a tree than in memory; a term above this size is not
/// decomposed.
const MAX_SIZE: u32 = 1 << 14;

/// The numbers of a linear form.
pub trait Coefficient: Clone + Ord + From<i64> + Into<Value> {
    fn from_value(value: &Value) -> Option<Self>;

    /// Returns `self + factor * addend`, or `None` if that is out of range.
    fn add_product(&self, factor: &Self, addend: &Self) -> Option<Self>;

    /// Returns `self / divisor`, or `None` if that is not a number of this type.
    fn divide_exactly(&self, divisor: &Self) -> Option<Self>;

    /// Returns the integer part of `self / 2`.
    fn halve(&self) -> Self;

    fn negate(&self) -> Self;
}

impl Coefficient for i64 {
    fn from_value(value: &Value) -> Option<i64> {
        check_magnitude(value.as_int()?.to_i64())
    }

    fn add_product(&self, factor: &i64, addend: &i64) -> Option<i64> {
        check_magnitude(addend.checked_mul(*factor)?.checked_add(*self))
    }

    fn divide_exactly(&self, divisor: &i64) -> Option<i64> {
        (self.checked_rem(*divisor)? == 0).then(|| self / divisor)
    }

    fn halve(&self) -> i64 {
        self / 2
    }

    fn negate(&self) -> i64 {
        -self
    }
}

impl Coefficient for Rational {
    fn from_value(value: &Value) -> Option<Rational> {
        value.as_real().cloned()
    }

    fn add_product(&self, factor: &Rational, addend: &Rational) -> Option<Rational> {
        Some(self.add(&factor.multiply(addend)))
    }

    fn divide_exactly(&self, divisor: &Rational) -> Option<Rational> {
        self.checked_div(divisor)
    }

    fn halve(&self) -> Rational {
        Rational::from(self.floor().to_i64().map_or(0, |integer| integer / 2))
    }

    fn negate(&self) -> Rational {
        Rational::negate(self)
    }
}

/// A constant plus multiples of distinct terms, none by zero, in a fixed order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Linear<C> {
    pub terms: Vec<(Term, C)>,
    pub constant: C,
}

/// A linear form over the integers.
pub type LinearForm = Linear<i64>;
/// A linear form over the reals.
pub type RealForm = Linear<Rational>;

impl<C: Coefficient> Default for Linear<C> {
    fn default() -> Self {
        Linear::from_constant(0.into())
    }
}

impl<C: Coefficient> Linear<C> {
    pub fn from_constant(constant: C) -> Self {
        Linear { terms: Vec::new(), constant }
    }

    /// The form of a term whose sort is that of `C`.
    pub fn from_term(term: &Term) -> Self {
        Self::decompose_term(term)
            .unwrap_or_else(|| Linear { terms: vec![(term.clone(), 1.into())], constant: 0.into() })
    }

    fn decompose_term(term: &Term) -> Option<Self> {
        if let Some(value) = term.as_literal() {
            return C::from_value(value).map(Self::from_constant);
        }
        let op = term.as_op().filter(|_| term.size() <= MAX_SIZE)?;
        let mut forms =
            term.operands().iter().map(|operand| ensure_stack(|| Self::from_term(operand)));
        match op {
            Op::Neg => Some(forms.next()?.to_negated()),
            Op::Add => forms.try_fold(Self::default(), |sum, next| sum.add_scaled(1.into(), &next)),
            Op::Sub => forms.next().and_then(|first| {
                forms.try_fold(first, |rest, next| rest.add_scaled((-1).into(), &next))
            }),
            Op::Mul => forms.try_fold(Self::from_constant(1.into()), |left, right| {
                match (&left.terms[..], &right.terms[..]) {
                    ([], _) => right.checked_scale(left.constant),
                    (_, []) => left.checked_scale(right.constant),
                    _ => None,
                }
            }),
            Op::Real(RealOp::Div) => forms.next().and_then(|dividend| {
                forms.try_fold(dividend, |quotient, divisor| {
                    divisor.terms.is_empty().then_some(())?;
                    quotient.checked_scale(C::from(1).divide_exactly(&divisor.constant)?)
                })
            }),
            _ => None,
        }
    }

    /// The form of `left - right`; `None` if a number is out of range.
    pub fn from_difference(left: &Term, right: &Term) -> Option<Self> {
        Self::from_term(left).add_scaled((-1).into(), &Self::from_term(right))
    }

    /// Returns `self + factor * other`, or `None` if a number is out of range.
    pub fn add_scaled(mut self, factor: C, other: &Self) -> Option<Self> {
        let zero = C::from(0);
        self.constant = self.constant.add_product(&factor, &other.constant)?;
        for (term, coefficient) in &other.terms {
            match self.terms.iter_mut().find(|(existing, _)| existing == term) {
                Some((_, current)) => *current = current.add_product(&factor, coefficient)?,
                None => self.terms.push((term.clone(), zero.add_product(&factor, coefficient)?)),
            }
        }
        self.terms.retain(|(_, coefficient)| *coefficient != zero);
        self.terms.sort_by_key(|(term, _)| get_sort_key(term));
        Some(self)
    }

    pub fn checked_scale(&self, factor: C) -> Option<Self> {
        Self::default().add_scaled(factor, self)
    }

    pub fn to_negated(&self) -> Self {
        let terms =
            self.terms.iter().map(|(term, coefficient)| (term.clone(), coefficient.negate()));
        Linear { terms: terms.collect(), constant: self.constant.negate() }
    }

    /// The coefficient of `unknown`, and the rest of the form.
    pub fn split_off(&self, unknown: &Term) -> (C, Self) {
        let (mut matching, terms): (Vec<_>, Vec<_>) =
            self.terms.iter().cloned().partition(|(term, _)| term == unknown);
        let coefficient = matching.pop().map_or(0.into(), |(_, coefficient)| coefficient);
        (coefficient, Linear { terms, constant: self.constant.clone() })
    }

    /// Solves `self = 0` for `unknown`; `None` unless its coefficient has an inverse.
    pub fn solve_for(&self, unknown: &Term) -> Option<Term> {
        let (coefficient, rest) = self.split_off(unknown);
        Some(rest.checked_scale(C::from(-1).divide_exactly(&coefficient)?)?.to_term())
    }

    /// The parts with a positive sign and, negated, those with a negative one.
    pub fn split_by_sign(&self) -> [Self; 2] {
        [self.clone(), self.to_negated()].map(|mut side| {
            side.terms.retain(|(_, coefficient)| *coefficient > 0.into());
            Linear { terms: side.terms, constant: side.constant.max(0.into()) }
        })
    }

    /// The terms that the form adds up.
    pub fn to_summands(&self) -> Vec<Term> {
        let build_multiple = |(term, coefficient): &(Term, C)| match *coefficient == 1.into() {
            true => term.clone(),
            false => Term::op(Op::Mul, [Term::literal(coefficient.clone()), term.clone()]),
        };
        let constant = (self.constant != 0.into()).then(|| Term::literal(self.constant.clone()));
        self.terms.iter().map(build_multiple).chain(constant).collect()
    }

    /// A short term for the form.
    pub fn to_term(&self) -> Term {
        let build_sum = |summands: Vec<Term>| match &summands[..] {
            [] => Term::literal(C::from(0)),
            [only] => only.clone(),
            _ => Term::op(Op::Add, summands),
        };
        let [added, subtracted] = self.split_by_sign().map(|side| side.to_summands());
        if subtracted.is_empty()
            || self.terms.iter().all(|(_, coefficient)| *coefficient != (-1).into())
                && added.len() != 1
        {
            return build_sum(self.to_summands());
        }
        match added.is_empty() {
            true => Term::op(Op::Neg, [build_sum(subtracted)]),
            false => Term::op(Op::Sub, [build_sum(added)].into_iter().chain(subtracted)),
        }
    }

    /// Builds the atom `self op 0` with a positive coefficient on each term.
    fn build_comparison(mut self, op: Op) -> Term {
        let constant = std::mem::replace(&mut self.constant, 0.into());
        let [mut low, mut high] = self.split_by_sign();
        if high.terms.is_empty() || (constant < 0.into() && !low.terms.is_empty()) {
            high.constant = constant.negate();
        } else {
            low.constant = constant;
        }
        Term::op(op, [low.to_term(), high.to_term()])
    }
}

impl RealForm {
    /// Returns the normal form of the atom `self op 0`, where `op` is `=`, `<` or `<=`.
    pub fn into_atom(self, op: Op) -> Term {
        match self.terms.first() {
            None if self.constant.is_zero() => Term::literal(op != Op::Lt),
            None => Term::literal(op != Op::Eq && self.constant.is_negative()),
            Some((_, first)) if op == Op::Eq && first.is_negative() => {
                self.to_negated().build_comparison(op)
            }
            Some(_) => self.build_comparison(op),
        }
    }
}

impl LinearForm {
    /// A comparison of integers as `form = 0` (with `true`) or `form <= 0` (with `false`).
    pub fn from_comparison(atom: &Term) -> Option<(LinearForm, bool)> {
        let [left, right] = atom.operands() else { return None };
        let op = atom.as_op().filter(|_| left.sort() == Sort::Int)?;
        let (low, high, offset) = match op {
            Op::Eq | Op::Le => (left, right, 0),
            Op::Lt => (left, right, 1),
            Op::Ge => (right, left, 0),
            Op::Gt => (right, left, 1),
            _ => return None,
        };
        Some((LinearForm::from_difference(low, high)?.add_constant(offset), op == Op::Eq))
    }

    /// Returns `self + offset`. `offset` must be small, because overflow is not checked.
    pub fn add_constant(mut self, offset: i64) -> LinearForm {
        self.constant += offset;
        self
    }

    /// Returns the canonical atom for `self = 0` if `is_equation`, else for `self <= 0`: equivalent
    /// atoms are the same term.
    pub fn into_comparison(mut self, is_equation: bool) -> Term {
        let Some(&(_, first)) = self.terms.first() else {
            return Term::literal(self.constant == 0 || (!is_equation && self.constant < 0));
        };
        let common =
            self.terms.iter().fold(0, |common: i64, (_, coefficient)| common.gcd(coefficient));
        let common = if is_equation { common * first.signum() } else { common };
        if is_equation && self.constant % common != 0 {
            return Term::literal(false);
        }
        self.terms.iter_mut().for_each(|(_, coefficient)| *coefficient /= common);
        self.constant = Integer::div_ceil(&self.constant, &common);
        let is_strict = !is_equation && self.constant == 1;
        self.constant -= i64::from(is_strict);
        let op = if is_strict { Op::Lt } else { Op::Le };
        self.build_comparison(if is_equation { Op::Eq } else { op })
    }
}

fn check_magnitude(number: Option<i64>) -> Option<i64> {
    number.filter(|number| (-MAX_MAGNITUDE..=MAX_MAGNITUDE).contains(number))
}

fn get_sort_key(term: &Term) -> (u8, usize) {
    match term.node() {
        Node::Param(index) | Node::Variable(index) => (0, *index),
        Node::Hole(index) => (1, *index),
        _ => (2, short_hash(term) as usize),
    }
}
