//! Sums with about twice the digits of an `f64`.

use super::ExactSum;
use crate::element::in_default_environment;
use crate::{Reducible, reduce_op};

/// A number held as the unevaluated sum of two `f64`s. Reduce it with [`DoubleDoubleSum`], or
/// with [`Sum`](crate::Sum), which is the same.
///
/// It has about 106 bits, but the last of them depend on the order of the terms. For a sum that does
/// not, see [`ExactSum`].
///
/// ```
/// use reducible::Op;
/// use reducible::ops::{DoubleDouble, DoubleDoubleSum};
///
/// let sum = DoubleDoubleSum.combine(DoubleDouble::of(&[1e16, 1.0]), DoubleDouble::from(-1e16));
/// assert_eq!(sum.value(), 1.0);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Reducible)]
#[reduce(only(sum = DoubleDoubleSum, key))]
pub struct DoubleDouble {
    /// The `f64` nearest to the number.
    pub high: f64,
    /// The remainder: the number minus `high`.
    pub low: f64,
}

reduce_op! {
    /// Adds two [`DoubleDouble`]s, with a relative error of about `3 * 2^-106` even if they cancel.
    #[laws(assume(associative, commutative, identity = DoubleDouble { high: 0.0, low: 0.0 }))]
    pub op DoubleDoubleSum(a: DoubleDouble, b: DoubleDouble) {
        let (highs, lows) = (two_sum(a.high, b.high), two_sum(a.low, b.low));
        let rough = ordered_two_sum(highs.high, highs.low + lows.high);
        let sum = ordered_two_sum(rough.high, rough.low + lows.low);
        // The error terms of an infinite sum are NaN.
        if sum.high.is_finite() { sum } else { DoubleDouble { high: highs.high * f64::INFINITY, low: 0.0 } }
    }

    /// Exact. Ordering the terms avoids an overflow that the branch-free form has near `f64::MAX`.
    fn two_sum(x: f64, y: f64) -> DoubleDouble {
        let (large, small) = if x.abs() >= y.abs() { (x, y) } else { (y, x) };
        ordered_two_sum(large, small)
    }

    fn ordered_two_sum(large: f64, small: f64) -> DoubleDouble {
        let high = large + small;
        DoubleDouble { high, low: small - (high - large) }
    }
}

impl DoubleDouble {
    /// Zero.
    pub const ZERO: Self = Self { high: 0.0, low: 0.0 };

    /// The sum of a slice, rounded to two `f64`s.
    pub fn of(values: &[f64]) -> Self {
        // Summing exactly is faster than a double-double addition for each value.
        let mut exact = ExactSum::of(values);
        let high = exact.value();
        exact += -high;
        Self {
            high,
            low: if in_default_environment(|| high.is_finite()) { exact.value() } else { 0.0 },
        }
    }

    /// The nearest `f64`.
    pub fn value(&self) -> f64 {
        self.high
    }
}

impl From<f64> for DoubleDouble {
    fn from(high: f64) -> Self {
        Self { high, low: 0.0 }
    }
}
