//! The exact sum of `f64` values.

use std::ops::AddAssign;

use super::bins::{self, Bins};
use super::digits::{self, Magnitude};
use super::tally::Tally;
use crate::Reducible;

/// The highest bin starts at bit 2016, and its upper part reaches into the digit after bit 2069.
const DIGITS: usize = 34;

/// A sum of `f64` values with no rounding error. Reduce it with [`Sum`](crate::Sum).
///
/// [`value`](Self::value) rounds once, so it is the same for any order of the terms and any number
/// of ranks. Partial sums cannot overflow, up to `2^63` terms.
///
/// ```
/// use reducible::ops::ExactSum;
/// use reducible::{Op, Sum};
///
/// let mine = ExactSum::of(&[1e16, 1.0]);
/// let yours = ExactSum::of(&[-1e16, 1.0]);
/// assert_eq!(Sum.combine(mine, yours).value(), 2.0);
/// ```
#[derive(Clone, Copy, Reducible)]
#[reduce(only(sum))]
pub struct ExactSum {
    #[reduce(sum)]
    digits: [i128; DIGITS],
    #[reduce(sum)]
    tally: Tally,
}

impl ExactSum {
    /// The sum of no terms.
    pub const ZERO: Self = Self { digits: [0; DIGITS], tally: Tally::EMPTY };

    /// The sum of a slice.
    pub fn of(values: &[f64]) -> Self {
        let mut sum = Self::ZERO;
        sum.add_slice(values);
        sum
    }

    /// Adds a slice. On a long one this is several times faster than `+=` for each value.
    pub fn add_slice(&mut self, values: &[f64]) {
        self.tally.note_signs(values.iter().copied());
        if values.len() < bins::WORTHWHILE {
            return add_each(&mut self.digits, &mut self.tally, values);
        }
        let (blocks, rest) = values.as_chunks();
        bins::vectorised(
            #[inline(always)]
            || {
                Bins::sum(
                    &mut self.digits,
                    0,
                    blocks.len(),
                    #[inline(always)]
                    |bins, block| {
                        // Once a term is not finite, the finite ones no longer matter.
                        if !bins.add(&blocks[block]) {
                            let terms =
                                blocks[block].iter().filter(|&&term| !Magnitude::is_finite(term));
                            terms.for_each(|&term| self.tally.note_not_finite(term));
                        }
                    },
                )
            },
        );
        add_each(&mut self.digits, &mut self.tally, rest);
    }

    /// The `f64` nearest to the sum, ties to even.
    ///
    /// As in IEEE 754, it is NaN if a term is NaN or there are infinities of both signs, and `-0.0`
    /// only if every term is. With no terms it is `0.0`.
    pub fn value(&self) -> f64 {
        self.tally.value(&self.digits, Magnitude::LOWEST)
    }
}

#[inline]
fn add_each(digits: &mut [i128; DIGITS], tally: &mut Tally, terms: &[f64]) {
    for &term in terms {
        let Magnitude { significand, position } = Magnitude::of(term);
        if position != Magnitude::NOT_FINITE {
            digits::add(digits, digits::with_sign(significand, term), position as usize);
        } else {
            tally.note_not_finite(term);
        }
    }
}

impl AddAssign<f64> for ExactSum {
    #[inline]
    fn add_assign(&mut self, term: f64) {
        self.tally.note_signs([term].into_iter());
        add_each(&mut self.digits, &mut self.tally, &[term]);
    }
}

impl From<f64> for ExactSum {
    fn from(term: f64) -> Self {
        Self::of(&[term])
    }
}

impl FromIterator<f64> for ExactSum {
    fn from_iter<I: IntoIterator<Item = f64>>(terms: I) -> Self {
        let mut sum = Self::ZERO;
        terms.into_iter().for_each(|term| sum += term);
        sum
    }
}

super::accumulator_traits!(ExactSum);
