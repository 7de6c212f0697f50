//! The largest few values.

use crate::element::in_default_environment;
use crate::{Op, Reducible, Scalar, reduce_op};

/// The `K` largest values seen, each with an index of the caller's choosing. Reduce it with
/// [`MergeTop`].
///
/// NaN ranks above every number, as it does for [`Max`](crate::Max). Of equal values, the one with
/// the lower index ranks higher, so the result does not depend on the order of merging.
///
/// ```
/// use reducible::Op;
/// use reducible::ops::{MergeTop, Top};
///
/// let mine: Top<f64, 2> = [(0.5, 0), (7.0, 1), (3.0, 2)].into_iter().collect();
/// let best = MergeTop.combine(mine, Top::one(4.0, 3));
/// assert_eq!(best.values(), [7.0, 4.0]);
/// assert_eq!(best.indices(), [1, 3]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
#[reduce(only(MergeTop))]
pub struct Top<T, const K: usize> {
    /// Best first. Entries from `len` on are zero.
    values: [T; K],
    indices: [u64; K],
    len: usize,
}

reduce_op! {
    /// Keeps the best `K` of two [`Top`]s.
    #[laws(assume(
        associative,
        commutative,
        identity = Top { values: [0; K], indices: [0; K], len: 0 },
    ))]
    pub op MergeTop<T: Scalar, const K: usize>(a: Top<T, K>, b: Top<T, K>) {
        let mut best = Top { values: [T::ZERO; K], indices: [0u64; K], len: (a.len + b.len).min(K) };
        let (mut i, mut j) = (0usize, 0usize);
        for k in 0..K {
            let x = (a.values.get_or(i, 0), a.indices.get_or(i, 0));
            let y = (b.values.get_or(j, 0), b.indices.get_or(j, 0));
            let from_b = j < b.len && (i >= a.len || outranks(y, x));
            let (value, index) = if from_b { y } else { x };
            best.values[k] = value;
            best.indices[k] = index;
            if from_b { j += 1 } else { i += 1 }
        }
        best
    }

    fn outranks<T: Scalar>((x, i): (T, u64), (y, j): (T, u64)) -> bool {
        let (x_is_nan, y_is_nan) = (x != x, y != y);
        if x_is_nan != y_is_nan {
            x_is_nan
        } else if x.total_eq(y) {
            i < j
        } else {
            x.total_gt(y)
        }
    }

    /// It looks only at bits, so it needs no float environment.
    fn is_surely_below<T: Scalar>((x, i): (T, u64), (y, j): (T, u64)) -> bool {
        x.abs().total_le(T::MAX) && (x.total_lt(y) || x.total_eq(y) && i >= j)
    }
}

impl<T: Scalar, const K: usize> Top<T, K> {
    /// No values.
    pub const EMPTY: Self = Self { values: [T::ZERO; K], indices: [0; K], len: 0 };

    /// One value.
    pub fn one(value: T, index: u64) -> Self {
        let mut top = Self::EMPTY;
        if K > 0 {
            (top.values[0], top.indices[0], top.len) = (value, index, 1);
        }
        top
    }

    /// The best of a slice whose first value has the index `first_index`.
    pub fn of(values: &[T], first_index: u64) -> Self {
        values.iter().copied().zip(first_index..).collect()
    }

    /// Adds a value, which is kept if it is among the `K` largest so far.
    pub fn push(&mut self, value: T, index: u64) {
        let last = self.values.last().copied().zip(self.indices.last().copied());
        if self.len < K || last.is_some_and(|last| !is_surely_below((value, index), last)) {
            *self = in_default_environment(|| MergeTop.combine(*self, Self::one(value, index)));
        }
    }

    /// The values, best first. There are fewer than `K` if fewer were seen.
    pub fn values(&self) -> &[T] {
        &self.values[..self.len.min(K)]
    }

    /// The index of each of the [`values`](Self::values).
    pub fn indices(&self) -> &[u64] {
        &self.indices[..self.len.min(K)]
    }
}

impl<T: Scalar, const K: usize> FromIterator<(T, u64)> for Top<T, K> {
    fn from_iter<I: IntoIterator<Item = (T, u64)>>(entries: I) -> Self {
        let mut top = Self::EMPTY;
        entries.into_iter().for_each(|(value, index)| top.push(value, index));
        top
    }
}

impl<T: Scalar, const K: usize> Default for Top<T, K> {
    fn default() -> Self {
        Self::EMPTY
    }
}
