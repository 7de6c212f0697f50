//! The loop that applies an op to slices.

use super::Op;
use crate::element::Reducible;

/// # Safety
///
/// As for [`Op::kernel`].
pub unsafe fn elementwise<T: Reducible, O: Op<T>>(
    out: *mut T,
    a: *const T,
    b: *const T,
    count: usize,
) {
    for index in 0..count {
        // SAFETY: `index` is inside all three runs, and both reads precede the write.
        unsafe {
            T::copy_leaves(&O::apply(a.add(index).read(), b.add(index).read()), out.add(index))
        }
    }
}
