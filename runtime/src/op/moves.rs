//! The ops that do no arithmetic of their own: `Replace`, `NoOp`, `Ordered` and `Tree`.

use super::{Lanes, Law, Laws, NoOp, Op, OpValue, Ordered, Replace, Tree};
use crate::element::{Fingerprint, Reducible};

macro_rules! keep_one {
    ($($op:ident: |$earlier:pat_param, $later:pat_param| $kept:ident;)*) => {$(
        // SAFETY: it returns an operand, and the kernel copies the same one.
        unsafe impl<T: Reducible> Op<T> for $op {
            const LAWS: Laws = Laws { associative: Law::Exact, commutative: Law::Unclaimed };
            const FINGERPRINT: Fingerprint = Fingerprint::of(stringify!($op));
            const COSTLY: bool = false;
            const FLOATS: bool = false;

            #[inline(always)]
            fn apply(&self, $earlier: T, $later: T) -> T {
                $kept
            }

            #[inline]
            unsafe fn kernel(&self, out: *mut T, $earlier: *const T, $later: *const T, count: usize) {
                // SAFETY: the same contract.
                unsafe { copy(out, $kept, count) }
            }
        }
    )*};
}

keep_one! {
    Replace: |_, later| later;
    NoOp: |earlier, _| earlier;
}

/// Copies a run, but not its padding.
///
/// # Safety
///
/// As for [`Op::kernel`], with `from` as an input.
#[inline]
pub(super) unsafe fn copy<T: Reducible>(out: *mut T, from: *const T, count: usize) {
    if from == out {
        return;
    }
    // SAFETY: the runs differ, so they do not overlap.
    unsafe {
        if T::SHAPE.padded || count == 1 {
            (0..count).for_each(|index| T::copy_leaves(from.add(index), out.add(index)));
        } else {
            out.copy_from_nonoverlapping(from, count);
        }
    }
}

macro_rules! groupings {
    ($($wrapper:ident: tree = $tree:literal;)*) => {$(
        #[doc(hidden)]
        impl<O: OpValue> OpValue for $wrapper<O> {
            type Parameters = O::Parameters;
            const HAS_ROWS: bool = O::HAS_ROWS;

            #[inline(always)]
            fn parameters(&self) -> O::Parameters {
                self.0.parameters()
            }

            #[inline(always)]
            fn from_parameters(parameters: O::Parameters) -> Self {
                Self(O::from_parameters(parameters))
            }

            #[inline(always)]
            fn row_width(&self) -> usize {
                self.0.row_width()
            }
        }

        // SAFETY: everything but the grouping is that of `O`.
        unsafe impl<T: Reducible, O: Op<T>> Op<T> for $wrapper<O> {
            const LAWS: Laws = Laws::NONE;
            const TREE: bool = $tree;
            const FINGERPRINT: Fingerprint =
                Fingerprint::of(stringify!($wrapper)).part(O::FINGERPRINT);
            const COSTLY: bool = O::COSTLY;
            const LANES: Option<Lanes> = O::LANES;
            const BATCHED: bool = O::BATCHED;
            const FLOATS: bool = O::FLOATS;

            #[inline(always)]
            fn apply(&self, earlier: T, later: T) -> T {
                self.0.apply(earlier, later)
            }

            fn identity() -> Option<T> {
                O::identity()
            }

            #[inline]
            unsafe fn kernel(&self, out: *mut T, earlier: *const T, later: *const T, count: usize) {
                // SAFETY: the same contract.
                unsafe { self.0.kernel(out, earlier, later, count) }
            }
        }
    )*};
}

groupings! {
    Ordered: tree = false;
    Tree: tree = true;
}
