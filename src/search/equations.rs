//! The linear equations that hold on a growing set of integer points, as in Karr's analysis.

use itertools::Itertools;

use crate::theory::Int;

/// A basis of the equations. Each is a coefficient for every column and then a constant, which sum
/// to zero.
///
/// There is one for each column that the columns before it determine, and it mentions no later
/// column. So with simple columns first, every equation is as simple as it can be.
#[derive(Clone, Debug)]
pub struct Equations(Vec<Vec<Int>>);

impl Equations {
    /// The equations that hold on `point` alone.
    pub fn from_point(point: &[i64]) -> Equations {
        let fix_column = |(fixed_column, &value): (usize, &i64)| {
            (0..point.len())
                .map(|column| i64::from(column == fixed_column).into())
                .chain([Int::from(value).negate()])
                .collect()
        };
        Equations(point.iter().enumerate().map(fix_column).collect())
    }

    /// Restricts the basis to equations that also hold on `point`. The first violated equation is
    /// the pivot that eliminates the residuals of the others.
    pub fn add_point(&mut self, point: &[i64]) {
        let Some(pivot_index) =
            self.0.iter().position(|equation| !is_zero(&compute_residual(equation, point)))
        else {
            return;
        };
        let pivot = self.0.remove(pivot_index);
        let pivot_residual = compute_residual(&pivot, point);
        for equation in &mut self.0[pivot_index..] {
            let residual = compute_residual(equation, point);
            if !is_zero(&residual) {
                let combined = equation
                    .iter()
                    .zip(&pivot)
                    .map(|(a, b)| a.multiply(&pivot_residual).subtract(&b.multiply(&residual)));
                let combined = combined.collect_vec();
                let divisor =
                    combined.iter().fold(Int::from(0), |divisor, number| divisor.gcd(number));
                *equation = combined
                    .iter()
                    .filter_map(|number| number.checked_div_euclid(&divisor))
                    .collect();
            }
        }
    }

    /// The equations that do not hold on `point`.
    pub fn iter_violated<'a>(&'a self, point: &'a [i64]) -> impl Iterator<Item = &'a [Int]> {
        self.0
            .iter()
            .filter(|equation| !is_zero(&compute_residual(equation, point)))
            .map(Vec::as_slice)
    }

    /// The equation of the last column, if the others determine it.
    pub fn last_column_equation(&self) -> Option<&[Int]> {
        self.0.last().map(Vec::as_slice).filter(|equation| !is_zero(&equation[equation.len() - 2]))
    }
}

/// The products of up to `degree` of `count` factors, lowest degree first, each as the indices of
/// its factors.
pub fn enumerate_monomials(count: usize, degree: usize) -> impl Iterator<Item = Vec<usize>> {
    (1..=degree).flat_map(move |degree| (0..count).combinations_with_replacement(degree))
}

fn compute_residual(equation: &[Int], point: &[i64]) -> Int {
    let terms =
        equation.iter().zip(point.iter().chain([&1])).filter(|(factor, _)| !is_zero(factor));
    terms.fold(Int::from(0), |sum, (factor, &number)| sum.add(&factor.multiply(&number.into())))
}

fn is_zero(number: &Int) -> bool {
    number.to_i64() == Some(0)
}
