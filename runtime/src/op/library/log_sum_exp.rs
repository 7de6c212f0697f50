//! Sums of numbers that are kept as logarithms.

use crate::{Transcendental, reduce_op};

reduce_op! {
    /// `ln(exp(a) + exp(b))` on real numbers, with no overflow or underflow on the way.
    ///
    /// ```
    /// use reducible::Op;
    /// use reducible::ops::LogSumExp;
    ///
    /// assert_eq!(LogSumExp.combine(1000.0, 1000.0), 1000.0 + 2f64.ln());
    /// assert_eq!(LogSumExp::of(&[-1e9, 3.0]), 3.0);
    /// ```
    #[laws(commutative, identity = T::NEG_INFINITY, assume(associative))]
    pub op LogSumExp<T: Transcendental>(a: T, b: T) {
        let (low, high) = (a.min(b), a.max(b));
        if low == T::NEG_INFINITY || !high.is_finite() {
            return high;
        }
        high + (low - high).exp().ln_1p()
    }
}

impl LogSumExp {
    /// The logarithm of the sum of the exponentials of a slice: negative infinity if it is empty.
    pub fn of<T: Transcendental>(values: &[T]) -> T {
        super::merge_pairwise(values, T::NEG_INFINITY, Self)
    }
}
