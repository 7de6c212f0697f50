//! The exact dot product of `f64` values.

use std::ops::AddAssign;

use super::bins::{self, BLOCK, Bins};
use super::digits::{self, Magnitude};
use super::tally::Tally;
use crate::Reducible;
use crate::element::in_default_environment;

/// The largest product starts at bit 4092, and its upper part reaches into the digit after bit 4145.
const DIGITS: usize = 66;
/// Positions of factors add, so a plain float, which is a product with 1, lies this much higher.
const ORIGIN: usize = 1075;
/// From here up, the rounding error of a product is itself a float: `2^-969` would do.
const ERROR_IS_EXACT: f64 = 1e-290;

/// A sum of products of `f64` values with no rounding error. Reduce it with [`Sum`](crate::Sum).
///
/// It is an [`ExactSum`](super::ExactSum) with twice the range, so that no product overflows or
/// underflows.
///
/// ```
/// use reducible::ops::ExactDot;
///
/// let mut residual = ExactDot::of(&[1e300, 0.1, 1e300], &[1e300, 10.0, -1e300]);
/// residual += -1.0;
/// assert_eq!(residual.value(), 2f64.powi(-54)); // how far 0.1 is from a tenth, times ten
/// ```
#[derive(Clone, Copy, Reducible)]
#[reduce(only(sum))]
pub struct ExactDot {
    #[reduce(sum)]
    digits: [i128; DIGITS],
    #[reduce(sum)]
    tally: Tally,
}

impl ExactDot {
    /// The sum of no products.
    pub const ZERO: Self = Self { digits: [0; DIGITS], tally: Tally::EMPTY };

    /// The dot product of two slices.
    ///
    /// # Panics
    ///
    /// If their lengths differ.
    #[track_caller]
    pub fn of(x: &[f64], y: &[f64]) -> Self {
        let mut dot = Self::ZERO;
        dot.add_products(x, y);
        dot
    }

    /// Adds `x * y`.
    #[inline]
    pub fn add_product(&mut self, x: f64, y: f64) {
        self.tally.note_signs([like_product(x, y)].into_iter());
        self.add_each(&[x], &[y]);
    }

    /// Adds the dot product of two slices.
    ///
    /// # Panics
    ///
    /// If their lengths differ.
    #[track_caller]
    pub fn add_products(&mut self, x: &[f64], y: &[f64]) {
        assert!(x.len() == y.len(), "a dot product of {} values with {}", x.len(), y.len());
        self.tally.note_signs(x.iter().zip(y).map(|(&x, &y)| like_product(x, y)));
        if x.len() < bins::WORTHWHILE {
            return self.add_each(x, y);
        }
        in_default_environment(|| self.add_binned(x, y));
    }

    fn add_binned(&mut self, x: &[f64], y: &[f64]) {
        let ((x, x_rest), (y, y_rest)) = (x.as_chunks(), y.as_chunks());
        let mut binned = [0; DIGITS];
        bins::vectorised(
            #[inline(always)]
            || {
                let mut parts = [[0.0; BLOCK]; 2];
                Bins::sum(
                    &mut binned,
                    ORIGIN,
                    x.len(),
                    #[inline(always)]
                    |bins, block| {
                        let added =
                            split_products(&x[block], &y[block], &mut parts) && bins.add(&parts[0]);
                        if added {
                            let errors_added = bins.add(&parts[1]);
                            debug_assert!(errors_added, "a finite product has a finite error");
                        } else {
                            self.add_each(&x[block], &y[block]);
                        }
                    },
                )
            },
        );
        self.digits.iter_mut().zip(binned).for_each(|(digit, binned)| *digit += binned);
        self.add_each(x_rest, y_rest);
    }

    /// The `f64` nearest to the sum, ties to even. Infinities, NaN and zeros are as for
    /// [`ExactSum::value`](super::ExactSum::value); zero times infinity is NaN.
    pub fn value(&self) -> f64 {
        self.tally.value(&self.digits, ORIGIN + Magnitude::LOWEST)
    }

    #[inline]
    fn add_each(&mut self, x: &[f64], y: &[f64]) {
        for (&x, &y) in x.iter().zip(y) {
            if Magnitude::is_finite(x) && Magnitude::is_finite(y) {
                let sign = f64::from_bits(x.to_bits() ^ y.to_bits());
                let (x, y) = (Magnitude::of(x), Magnitude::of(y));
                let product = u128::from(x.significand) * u128::from(y.significand);
                digits::add_wide(
                    &mut self.digits,
                    product,
                    sign,
                    (x.position + y.position) as usize,
                );
            } else {
                self.tally.note_not_finite(in_default_environment(|| x * y));
            }
        }
    }
}

/// A number with the sign of `x * y`, which is zero if a factor is. It takes no float arithmetic.
#[inline]
fn like_product(x: f64, y: f64) -> f64 {
    let (x, y, sign) = (x.to_bits(), y.to_bits(), (-0.0f64).to_bits());
    f64::from_bits((x ^ y) & sign | (x & !sign).min(y & !sign))
}

/// Each product as its rounded value and its error, and whether no error underflowed.
#[inline(always)]
fn split_products(x: &[f64; BLOCK], y: &[f64; BLOCK], parts: &mut [[f64; BLOCK]; 2]) -> bool {
    let mut exact = true;
    for index in 0..BLOCK {
        let (x, y) = (x[index], y[index]);
        let product = x * y;
        parts[0][index] = product;
        parts[1][index] = x.mul_add(y, -product);
        exact &= (product.abs() >= ERROR_IS_EXACT) | (x == 0.0) | (y == 0.0);
    }
    exact
}

impl AddAssign<f64> for ExactDot {
    #[inline]
    fn add_assign(&mut self, term: f64) {
        self.add_product(term, 1.0);
    }
}

impl FromIterator<(f64, f64)> for ExactDot {
    fn from_iter<I: IntoIterator<Item = (f64, f64)>>(factors: I) -> Self {
        let mut dot = Self::ZERO;
        factors.into_iter().for_each(|(x, y)| dot.add_product(x, y));
        dot
    }
}

super::accumulator_traits!(ExactDot);
