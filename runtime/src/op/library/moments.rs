//! Mean and variance.

use crate::element::in_default_environment;
use crate::{Op, Real, Reducible, reduce_op};

/// The count, mean and spread of a sample. Reduce it with [`MergeMoments`].
///
/// ```
/// use reducible::Op;
/// use reducible::ops::{MergeMoments, Moments};
///
/// let all = MergeMoments.combine(Moments::of(&[1.0, 2.0]), Moments::from(3.0));
/// assert_eq!((all.count, all.mean(), all.sample_variance()), (3, Some(2.0), Some(1.0)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
#[reduce(only(MergeMoments))]
pub struct Moments<T = f64> {
    /// The number of values.
    pub count: u64,
    /// Their mean, or zero if there are none.
    pub mean: T,
    /// The sum of their squared distances from the mean.
    pub m2: T,
}

reduce_op! {
    /// Merges two [`Moments`] by the update of Chan, Golub and LeVeque, which stays accurate when
    /// the mean is far larger than the spread.
    #[laws(assume(associative, commutative, identity = Moments { count: 0, mean: 0, m2: 0 }))]
    pub op MergeMoments<T: Real>(a: Moments<T>, b: Moments<T>) {
        if b.count == 0 {
            return a;
        }
        if a.count == 0 {
            return b;
        }
        let count = a.count + b.count;
        let share = b.count as T / count as T;
        let step = b.mean - a.mean;
        let mean =
            if step.is_finite() { a.mean + step * share } else { a.mean * (1 - share) + b.mean * share };
        Moments { count, mean, m2: a.m2 + b.m2 + step * share * (step * a.count as T) }
    }

    fn per<T: Real>(total: T, count: u64) -> T {
        total / count as T
    }
}

impl<T: Real> Moments<T> {
    /// The moments of no values.
    pub const EMPTY: Self = Self { count: 0, mean: T::ZERO, m2: T::ZERO };

    /// The moments of a slice.
    pub fn of(values: &[T]) -> Self {
        super::merge_pairwise(values, Self::EMPTY, MergeMoments)
    }

    /// Adds a value to the sample.
    pub fn push(&mut self, value: T) {
        *self = in_default_environment(|| MergeMoments.combine(*self, value.into()));
    }

    /// The mean, unless there are no values.
    pub fn mean(&self) -> Option<T> {
        (self.count > 0).then_some(self.mean)
    }

    /// The population variance, `m2 / count`, unless there are no values.
    pub fn variance(&self) -> Option<T> {
        (self.count > 0).then(|| in_default_environment(|| per(self.m2, self.count)))
    }

    /// The sample variance, `m2 / (count - 1)`, unless there are fewer than two values.
    pub fn sample_variance(&self) -> Option<T> {
        (self.count > 1).then(|| in_default_environment(|| per(self.m2, self.count - 1)))
    }
}

impl<T: Real> From<T> for Moments<T> {
    fn from(value: T) -> Self {
        Self { count: 1, mean: value, m2: if T::op_is_finite(value) { T::ZERO } else { T::NAN } }
    }
}

impl<T: Real> Default for Moments<T> {
    fn default() -> Self {
        Self::EMPTY
    }
}
