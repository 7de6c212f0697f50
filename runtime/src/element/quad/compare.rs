//! Comparisons, and the choice of the smaller or larger number.

use std::cmp::Ordering;

use super::Quad;

impl Quad {
    /// An integer that is ordered as IEEE 754's `totalOrder` orders the numbers.
    #[inline(always)]
    const fn total_key(self) -> i128 {
        let bits = self.0 as i128;
        bits ^ ((bits >> 127) as u128 >> 1) as i128
    }

    /// An integer that is ordered as the numbers are, with both zeros equal. Not for NaN.
    #[inline(always)]
    const fn key(self) -> i128 {
        let negative = self.0 as i128 >> 127;
        (self.magnitude() as i128 ^ negative) - negative
    }

    #[inline(always)]
    const fn is_ordered_with(self, other: Self) -> bool {
        !self.is_nan() && !other.is_nan()
    }

    /// `self` if `keep`, or else `other`, with no branch to mispredict.
    #[inline(always)]
    const fn kept_if(self, keep: bool, other: Self) -> Self {
        Self(other.0 ^ (self.0 ^ other.0) & (keep as u128).wrapping_neg())
    }

    /// IEEE 754's total order: -NaN, -∞, the negative numbers, -0, +0, the positive ones, +∞, NaN.
    #[inline]
    pub const fn total_cmp(&self, other: &Self) -> Ordering {
        let (a, b) = (self.total_key(), other.total_key());
        if a < b {
            Ordering::Less
        } else if a == b {
            Ordering::Equal
        } else {
            Ordering::Greater
        }
    }

    /// IEEE 754-2019 `minimum`, which the `Min` op uses: NaN wins, and -0 is less than +0.
    #[inline]
    #[must_use]
    pub const fn minimum(self, other: Self) -> Self {
        if !self.is_ordered_with(other) {
            return self.nan_from(other);
        }
        self.kept_if(self.total_key() <= other.total_key(), other)
    }

    /// IEEE 754-2019 `maximum`, which the `Max` op uses: NaN wins, and +0 is greater than -0.
    #[inline]
    #[must_use]
    pub const fn maximum(self, other: Self) -> Self {
        if !self.is_ordered_with(other) {
            return self.nan_from(other);
        }
        self.kept_if(self.total_key() >= other.total_key(), other)
    }

    /// The smaller number. As with `f64::min`, a NaN loses; see [`minimum`](Self::minimum).
    #[inline]
    #[must_use]
    pub const fn min(self, other: Self) -> Self {
        let (a, b) = self.without_nan(other);
        a.minimum(b)
    }

    /// The larger number. As with `f64::max`, a NaN loses; see [`maximum`](Self::maximum).
    #[inline]
    #[must_use]
    pub const fn max(self, other: Self) -> Self {
        let (a, b) = self.without_nan(other);
        a.maximum(b)
    }

    /// The pair, with a NaN replaced by its partner.
    #[inline(always)]
    const fn without_nan(self, other: Self) -> (Self, Self) {
        (if self.is_nan() { other } else { self }, if other.is_nan() { self } else { other })
    }

    /// The nearest number in `min..=max`. NaN stays NaN.
    ///
    /// # Panics
    ///
    /// If `min > max`, or if either is NaN.
    #[inline]
    #[must_use]
    pub fn clamp(self, min: Self, max: Self) -> Self {
        assert!(min <= max, "cannot clamp to {min:?}..={max:?}: the bounds are reversed or NaN");
        num_traits::clamp(self, min, max)
    }
}

impl PartialEq for Quad {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        (self.0 == other.0 && !self.is_nan()) || Self(self.0 | other.0).is_zero()
    }
}

impl PartialOrd for Quad {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.is_ordered_with(*other).then(|| self.key().cmp(&other.key()))
    }

    #[inline]
    fn lt(&self, other: &Self) -> bool {
        self.is_ordered_with(*other) && self.key() < other.key()
    }

    #[inline]
    fn le(&self, other: &Self) -> bool {
        self.is_ordered_with(*other) && self.key() <= other.key()
    }

    #[inline]
    fn gt(&self, other: &Self) -> bool {
        other < self
    }

    #[inline]
    fn ge(&self, other: &Self) -> bool {
        other <= self
    }
}
