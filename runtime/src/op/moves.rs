//! The ops that do no arithmetic of their own: `Replace`, `NoOp` and `Ordered`.

use super::{Lanes, Law, Laws, NoOp, Op, Ordered, Replace};
use crate::element::{Fingerprint, Reducible};

macro_rules! keep_one {
    ($($op:ident: |$earlier:pat_param, $later:pat_param| $kept:ident;)*) => {$(
        // SAFETY: it returns an operand, and the kernel copies the same one.
        unsafe impl<T: Reducible> Op<T> for $op {
            const LAWS: Laws = Laws { associative: Law::Exact, commutative: Law::Unclaimed };
            const FINGERPRINT: Fingerprint = Fingerprint::of(stringify!($op));
            const COSTLY: bool = false;

            #[inline(always)]
            fn apply($earlier: T, $later: T) -> T {
                $kept
            }

            #[inline]
            unsafe fn kernel(out: *mut T, $earlier: *const T, $later: *const T, count: usize) {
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

// SAFETY: everything but the laws is that of `O`.
unsafe impl<T: Reducible, O: Op<T>> Op<T> for Ordered<O> {
    const LAWS: Laws = Laws::NONE;
    const FINGERPRINT: Fingerprint = Fingerprint::of("Ordered").part(O::FINGERPRINT);
    const COSTLY: bool = O::COSTLY;
    const LANES: Option<Lanes> = O::LANES;
    const BATCHED: bool = O::BATCHED;

    #[inline(always)]
    fn apply(earlier: T, later: T) -> T {
        O::apply(earlier, later)
    }

    fn identity() -> Option<T> {
        O::identity()
    }

    #[inline]
    unsafe fn kernel(out: *mut T, earlier: *const T, later: *const T, count: usize) {
        // SAFETY: the same contract.
        unsafe { O::kernel(out, earlier, later, count) }
    }
}
