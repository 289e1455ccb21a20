//! Sparse linear sums of simplex variables.

use crate::theory::{Int, Rational};

/// Nonzero coefficients, in ascending order of variable index.
pub type Coefficients = Vec<(usize, Rational)>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LinearSum {
    pub coefficients: Coefficients,
    pub constant: Rational,
}

impl LinearSum {
    pub fn from_constant(constant: impl Into<Rational>) -> LinearSum {
        LinearSum { coefficients: Vec::new(), constant: constant.into() }
    }

    pub fn from_variable(index: usize) -> LinearSum {
        LinearSum { coefficients: vec![(index, 1.into())], constant: 0.into() }
    }

    pub fn as_constant(&self) -> Option<&Rational> {
        self.coefficients.is_empty().then_some(&self.constant)
    }

    /// Returns `self + factor * other`.
    pub fn add_scaled(self, factor: &Rational, other: &LinearSum) -> LinearSum {
        if factor.is_zero() {
            return self;
        }
        let constant = self.constant.add(&factor.multiply(&other.constant));
        let coefficients =
            add_scaled_coefficients(self.coefficients, factor, &other.coefficients, |_, _| {});
        LinearSum { coefficients, constant }
    }

    pub fn subtract(self, other: &LinearSum) -> LinearSum {
        self.add_scaled(&(-1).into(), other)
    }

    pub fn add_constant(self, offset: &Rational) -> LinearSum {
        LinearSum { constant: self.constant.add(offset), ..self }
    }

    pub fn to_scaled(&self, factor: &Rational) -> LinearSum {
        LinearSum::from_constant(0).add_scaled(factor, self)
    }
}

/// Returns `sum + factor * addend` for a nonzero `factor`. `on_change` receives each variable that
/// is inserted (with `true`) or cancelled (with `false`).
pub fn add_scaled_coefficients(
    sum: Coefficients,
    factor: &Rational,
    addend: &[(usize, Rational)],
    mut on_change: impl FnMut(usize, bool),
) -> Coefficients {
    let mut result = Vec::with_capacity(sum.len() + addend.len());
    let mut remaining = sum.into_iter().peekable();
    for (index, coefficient) in addend {
        while let Some(entry) = remaining.next_if(|(other, _)| other < index) {
            result.push(entry);
        }
        let product = factor.multiply(coefficient);
        match remaining.next_if(|(other, _)| other == index).map(|(_, old)| old.add(&product)) {
            Some(total) if total.is_zero() => on_change(*index, false),
            Some(total) => result.push((*index, total)),
            None => {
                on_change(*index, true);
                result.push((*index, product));
            }
        }
    }
    result.extend(remaining);
    result
}

/// Returns the positive factor that scales `coefficients` to coprime integers.
pub fn compute_primitive_scale<'a>(coefficients: impl Iterator<Item = &'a Rational>) -> Rational {
    let (mut divisor, mut multiple) = (Int::from(0), Rational::from(1));
    for coefficient in coefficients {
        divisor = divisor.gcd(&coefficient.numerator());
        if !coefficient.is_integer() {
            let missing_factor = coefficient.multiply(&multiple).denominator();
            multiple = multiple.multiply(&missing_factor.into());
        }
    }
    multiple.checked_div(&divisor.into()).unwrap_or(multiple)
}
