//! Ops: pure functions that combine two elements, and the kernels that run them over slices.
//!
//! A *kernel* applies an op to each pair of items of two *runs*, which are contiguous slices of
//! elements.

mod arithmetic;
mod builtin;
mod choose;
mod columns;
pub mod derive_checks;
mod erased;
mod fold;
#[cfg(feature = "half")]
mod halves;
mod kernel;
pub(crate) mod lang;
mod laws;
pub mod library;
mod moves;
mod parameters;
mod parts;
mod plan;
pub mod proof;
mod quads;
mod rows;
mod scattered;
pub mod vector;

pub use builtin::*;
pub use choose::{Choose, Keys};
pub(crate) use erased::{Kernels, OpType, Reduction, run};
pub(crate) use fold::{Leaves, Part, Products, Subtrees, is_tree};
pub use fold::{dot, fold};
pub use laws::{Law, Laws};
pub use parameters::OpValue;
pub(crate) use parameters::unit;
pub use parts::{ByRules, Each, KeepsMeaning, PartVisitor, Parts};
pub use plan::{Lanes, Plan};
pub(crate) use rows::is_whole_rows;
pub use rows::{RowOp, Rows};

use crate::element::{Fingerprint, Reducible};

/// An op: a pure function that combines two elements of type `T`. Every call that reduces accepts
/// any op.
///
/// Use a built-in op such as [`Sum`], one from [`ops`](crate::ops), or your own from
/// [`reduce_op!`](crate::reduce_op). An op is always applied as `op(earlier, later)`: the lower
/// rank, or the value already in the buffer, is on the left.
///
/// ```
/// use reducible::{Comm, Max, Op, Result, Sum};
///
/// fn over_ranks(world: &Comm, op: impl Op<usize>) -> Result<usize> {
///     world.allreduce_one(world.rank(), op)
/// }
///
/// assert_eq!(Sum.combine(2, 3), 5);
/// assert_eq!(reducible::threads(3, |world| over_ranks(world, Max))?, [2; 3]);
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// # Safety
///
/// Only `reduce_op!` and this crate implement it. The hidden items are not a stable interface. Of
/// those, `apply` must be pure and total, and any override of `kernel` must equal it. The type must
/// be inhabited.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an op on `{T}`",
    label = "can't reduce `{T}`",
    note = "use a built-in op, or define one for this element with `reduce_op!`",
    note = "an op on rows needs their width, as in `MyOp.rows(width)`"
)]
pub unsafe trait Op<T: Reducible>: OpValue + Copy + Send + Sync + 'static {
    /// The laws that the op claims. They decide how a collective may group its operands.
    const LAWS: Laws;

    /// Identifies the op between ranks, together with the element's fingerprint.
    #[doc(hidden)]
    const FINGERPRINT: Fingerprint;

    /// One application costs much more than moving its operands, so a collective should divide the
    /// work between ranks at shorter lengths.
    #[doc(hidden)]
    const COSTLY: bool = T::SHAPE.has_quad;

    /// Set if the element is an array of one scalar type, and the op does the same to each item. A
    /// slice of elements is then reduced as one long slice of scalars.
    #[doc(hidden)]
    const LANES: Option<Lanes> = None;

    /// `kernel` is far faster than a loop over `apply`, so a struct's kernel should call it.
    #[doc(hidden)]
    const BATCHED: bool = T::SHAPE.has_quad && Self::OUTLINE.is_some();

    /// The body of an op from `reduce_op!`, from which its vector code is built.
    #[doc(hidden)]
    const OUTLINE: Option<vector::Outline> = None;

    /// It may compute with floats, so it needs the default float environment.
    #[doc(hidden)]
    const FLOATS: bool = T::SHAPE.has_float;

    /// A collective groups the operands by the tree over all ranks, whatever the laws.
    #[doc(hidden)]
    const TREE: bool = false;

    #[doc(hidden)]
    fn apply(&self, earlier: T, later: T) -> T;

    /// The identity element `e`, for which `op(e, x)` and `op(x, e)` are `x`, if the op claims one.
    fn identity() -> Option<T> {
        None
    }

    /// Applies the op to two elements, with no communication. It is inlined like ordinary
    /// arithmetic, so it follows the caller's rounding mode and other float settings.
    #[inline]
    fn combine(self, earlier: T, later: T) -> T {
        const {
            assert!(
                !Self::HAS_ROWS,
                "one element is no row: use `reduce_local`, or give arrays to the op without `rows`"
            );
        }
        self.apply(earlier, later)
    }

    /// Computes `out[i] = apply(earlier[i], later[i])` with the best code for this CPU. It leaves
    /// the padding of `out` as it was, because `out` may be memory that another process reads.
    ///
    /// # Safety
    ///
    /// Each is an aligned run of `count` elements. The inputs hold values and `out` is writable.
    /// `out` is the same run as one input, or overlaps neither.
    #[doc(hidden)]
    unsafe fn kernel(&self, out: *mut T, earlier: *const T, later: *const T, count: usize) {
        // SAFETY: the same contract.
        unsafe {
            if const { vector::may_gain::<T, Self>() }
                && vector::run(self, out, earlier, later, count)
            {
                return;
            }
            kernel::elementwise(self, out, earlier, later, count)
        }
    }
}
