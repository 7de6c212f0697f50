//! Folds of a whole slice: the local half of a reduction.

mod leaves;
mod pairs;
mod subtrees;
mod tree;

pub(crate) use leaves::{Leaves, Products};
pub(crate) use subtrees::{Part, Subtrees};

use super::{Op, Sum};
use crate::element::{Reducible, at_every_level, in_default_environment};
use crate::{Number, Result};

/// Reduces a slice to one element, or to `None` if it is empty.
///
/// An associative op is grouped by a fixed tree: neighbours are combined in pairs, then those in pairs,
/// and so on. So it runs on the vector kernels, and a float sum's error grows only as the logarithm of
/// the length. Any other op is folded from the left. The bits are the same on every CPU, and are those
/// of [`Comm::fold`](crate::Comm::fold) however the slice is split between ranks.
///
/// ```
/// use reducible::{Max, Ordered, Sum, fold};
///
/// assert_eq!(fold(&[3, 9, 4], Max), Some(9));
/// let terms = [1e16, 1.0, 1.0, 1.0];
/// assert_eq!(fold(&terms, Sum), Some((1e16 + 1.0) + (1.0 + 1.0)));
/// assert_eq!(fold(&terms, Ordered(Sum)), Some(1e16));
/// ```
///
/// The result is one element, so passing [`Rows`](crate::Rows) does not compile. To fold with an op on
/// rows, pass the op itself and a slice of arrays.
#[inline]
pub fn fold<T: Reducible, O: Op<T>>(values: &[T], op: O) -> Option<T> {
    if is_tree::<T, O>() {
        in_environment::<T, O, _>(|| tree::total(&values, 0..values.len(), &op))
    } else {
        from_the_left(None, &values, &op)
    }
}

/// The sum of the products `a[i] * b[i]`, or zero if there are none.
///
/// Each product is rounded, and they are summed as [`fold`] sums. A complex factor is not conjugated.
///
/// ```
/// assert_eq!(reducible::dot(&[1.0, 2.0], &[3.0, 4.0])?, 11.0);
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// # Errors
///
/// [`InvalidArgument`](crate::Error::InvalidArgument) if the lengths differ.
#[inline]
pub fn dot<T: Number>(a: &[T], b: &[T]) -> Result<T> {
    let products = Products::new(a, b)?;
    Ok(in_environment::<T, Sum, _>(|| tree::total(&products, 0..a.len(), &Sum)).unwrap_or(T::ZERO))
}

/// Makes each value an element, and merges those by the tree.
pub(super) fn merge_pairwise<V: Copy, T: Reducible + From<V>, O: Op<T>>(
    values: &[V],
    empty: T,
    op: O,
) -> T {
    let leaves = leaves::Converted(values);
    in_default_environment(|| tree::total(&leaves, 0..values.len(), &op)).unwrap_or(empty)
}

/// Whether a fold groups by the tree, and not from the left.
pub(crate) const fn is_tree<T: Reducible, O: Op<T>>() -> bool {
    const {
        assert!(
            !O::HAS_ROWS,
            "a fold gives one element, so it can't take `Rows`: fold a slice of arrays"
        )
    };
    O::TREE || O::LAWS.associative.is_claimed()
}

#[inline(always)]
fn in_environment<T: Reducible, O: Op<T>, R>(work: impl FnOnce() -> R) -> R {
    if O::FLOATS { in_default_environment(work) } else { work() }
}

/// The left fold of `earlier`, if any, and then the leaves.
#[inline]
fn from_the_left<T: Reducible, O: Op<T>>(
    earlier: Option<T>,
    leaves: &impl Leaves<T>,
    op: &O,
) -> Option<T> {
    in_environment::<T, O, _>(|| {
        let mut total = earlier.or_else(|| (leaves.len() > 0).then(|| leaves.at(0)))?;
        if size_of::<T>() > 0 {
            // SAFETY: it asks for nothing.
            unsafe { one_by_one(&mut total, leaves, earlier.is_none().into(), op) };
        }
        Some(total)
    })
}

at_every_level! {
    /// # Safety
    ///
    /// None beyond the types.
    unsafe fn one_by_one[T: Reducible, L: Leaves<T>, O: Op<T>][T, L, O](total: &mut T, leaves: &L, start: usize, op: &O) {
        *total = (start..leaves.len()).fold(*total, |total, index| op.apply(total, leaves.at(index)));
    }
}
