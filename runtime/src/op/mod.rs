//! Ops: pure functions that combine two elements, and the kernels that run them over slices.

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

/// A reduction on elements of type `T`. Define one with `reduce_op!`.
///
/// # Safety
///
/// `apply` must be pure and total, and any override of `kernel` must equal it. The type has a value.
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

    /// A step costs much more than moving its operands, so ranks should share the work early.
    #[doc(hidden)]
    const COSTLY: bool = T::SHAPE.has_quad;

    /// The op does the same to each of a row of equal leaves, so a run is one long row.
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

    /// The value that changes nothing, if the op claims one.
    fn identity() -> Option<T> {
        None
    }

    /// Combines two elements. Like the caller's own arithmetic, it runs inline, in the caller's
    /// float environment.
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
