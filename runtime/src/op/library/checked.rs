//! Integer sums that report overflow.

use crate::{Integer, Reducible, reduce_op};

/// An integer sum that detects overflow. Reduce it with [`CheckedSum`], or with
/// [`Sum`](crate::Sum), which is the same.
///
/// Only the final total must fit in `T`. Partial sums may overflow and come back into range, so the
/// answer is the same in any order.
///
/// ```
/// use reducible::Op;
/// use reducible::ops::{Checked, CheckedSum};
///
/// let large = Checked::of(&[100i8, 100]);
/// assert_eq!(large.value(), None);
/// assert_eq!(CheckedSum.combine(large, Checked::from(-90)).value(), Some(110));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reducible)]
#[reduce(only(sum = CheckedSum))]
pub struct Checked<T> {
    wrapped: T,
    /// The true sum is `wrapped + wraps * 2^T::BITS`.
    wraps: i64,
}

reduce_op! {
    /// Adds two [`Checked`] sums.
    #[laws(commutative, identity = Checked { wrapped: 0, wraps: 0 }, assume(associative))]
    pub op CheckedSum<T: Integer>(a: Checked<T>, b: Checked<T>) {
        let (wrapped, overflowed) = a.wrapped.overflowing_add(b.wrapped);
        let direction = if a.wrapped.min(b.wrapped) < 0 { -1 } else { 1 };
        Checked { wrapped, wraps: a.wraps + b.wraps + if overflowed { direction } else { 0 } }
    }
}

impl<T: Integer> Checked<T> {
    /// The sum of no terms.
    pub const ZERO: Self = Self { wrapped: T::ZERO, wraps: 0 };

    /// The sum of a slice.
    pub fn of(values: &[T]) -> Self {
        super::merge_pairwise(values, Self::ZERO, CheckedSum)
    }

    /// The sum, unless it is outside the range of `T`.
    pub fn value(&self) -> Option<T> {
        (self.wraps == 0).then_some(self.wrapped)
    }

    /// The value of `T` nearest to the sum.
    pub fn saturated(&self) -> T {
        self.value().unwrap_or(if self.wraps < 0 { T::MIN } else { T::MAX })
    }
}

impl<T: Integer> From<T> for Checked<T> {
    fn from(wrapped: T) -> Self {
        Self { wrapped, wraps: 0 }
    }
}

impl<T: Integer> Default for Checked<T> {
    fn default() -> Self {
        Self::ZERO
    }
}
