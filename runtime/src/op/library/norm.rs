//! Euclidean norms that neither overflow nor underflow.

use crate::element::in_default_environment;
use crate::{Real, Reducible, reduce_op};

/// A sum of squares, held as `scale * scale * squares`. Reduce it with [`MergeNorms`].
///
/// ```
/// use reducible::Op;
/// use reducible::ops::{MergeNorms, ScaledNorm};
///
/// let huge = 2f64.powi(1000); // its square is no `f64`
/// let norm = MergeNorms.combine(ScaledNorm::from(3.0 * huge), ScaledNorm::of(&[-4.0 * huge, 1.0]));
/// assert_eq!(norm.value(), 5.0 * huge);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
#[reduce(only(MergeNorms))]
pub struct ScaledNorm<T = f64> {
    /// The largest magnitude.
    scale: T,
    squares: T,
}

reduce_op! {
    /// Merges two [`ScaledNorm`]s, at the larger of their scales.
    #[laws(commutative, assume(associative, identity = ScaledNorm { scale: 0, squares: 0 }))]
    pub op MergeNorms<T: Real>(a: ScaledNorm<T>, b: ScaledNorm<T>) {
        let scale = a.scale.max(b.scale);
        ScaledNorm { scale, squares: squares_at(a, scale) + squares_at(b, scale) }
    }

    fn squares_at<T: Real>(norm: ScaledNorm<T>, scale: T) -> T {
        // Equal scales may both be zero or infinite, and then have no ratio.
        let ratio = if norm.scale == scale { T::ONE } else { norm.scale / scale };
        norm.squares * ratio * ratio
    }
}

impl<T: Real> ScaledNorm<T> {
    /// The norm of no values.
    pub const ZERO: Self = Self { scale: T::ZERO, squares: T::ZERO };

    /// The norm of a slice.
    pub fn of(values: &[T]) -> Self {
        super::merge_pairwise(values, Self::ZERO, MergeNorms)
    }

    /// The square root of the sum of squares. It is NaN if any value is.
    pub fn value(&self) -> T {
        in_default_environment(|| T::op_mul(self.scale, T::op_sqrt(self.squares)))
    }

    /// The largest magnitude, which is the maximum norm.
    pub fn largest(&self) -> T {
        self.scale
    }
}

impl<T: Real> From<T> for ScaledNorm<T> {
    fn from(value: T) -> Self {
        Self { scale: T::op_abs(value), squares: if T::op_is_nan(value) { value } else { T::ONE } }
    }
}

impl<T: Real> Default for ScaledNorm<T> {
    fn default() -> Self {
        Self::ZERO
    }
}
