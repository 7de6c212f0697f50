//! One level of the tree: `out[i] = op(values[2i], values[2i + 1])`.

use std::mem::MaybeUninit;

use crate::element::{Reducible, at_every_level};
use crate::op::Op;

/// For elements of up to this many bytes, the compiler de-interleaves the pairs into vectors as it
/// loads them.
const SORTED_IN_REGISTERS: usize = 16;

/// From this size in bytes, an element fills vectors by itself.
const FILLS_VECTORS: usize = 256;

/// Fills `out`, which has a place for each pair and for an odd last value, which stays as it is. `spare`
/// is at least as long.
#[inline(always)]
pub fn combine<'a, T: Reducible, O: Op<T>>(
    op: &O,
    values: &[T],
    out: &'a mut [MaybeUninit<T>],
    spare: &mut [MaybeUninit<T>],
) -> &'a [T] {
    let (pairs, odd) = values.as_chunks::<2>();
    let (totals, last) = out.split_at_mut(pairs.len());
    last.write_copy_of_slice(odd);
    // SAFETY: `totals` and `later` have a place for each pair, and are apart from the pairs and each
    // other. Each way writes all of `totals`.
    unsafe {
        if const { size_of::<T>() <= SORTED_IN_REGISTERS && !O::BATCHED } {
            directly(op, pairs, totals);
        } else if const { size_of::<T>() >= FILLS_VECTORS } {
            for (total, [earlier, later]) in totals.iter_mut().zip(pairs) {
                op.kernel(total.as_mut_ptr(), earlier, later, 1);
            }
        } else {
            let later = &mut spare[..pairs.len()];
            unzip(pairs, totals, later);
            let totals = totals.as_mut_ptr().cast::<T>();
            op.kernel(totals, totals, later.as_ptr().cast(), pairs.len());
        }
        out.assume_init_ref()
    }
}

at_every_level! {
    /// # Safety
    ///
    /// None beyond the types.
    unsafe fn directly[T: Reducible, O: Op<T>][T, O](op: &O, pairs: &[[T; 2]], out: &mut [MaybeUninit<T>]) {
        for (total, &[earlier, later]) in out.iter_mut().zip(pairs) {
            total.write(op.apply(earlier, later));
        }
    }
}

at_every_level! {
    /// # Safety
    ///
    /// None beyond the types.
    unsafe fn unzip[T: Reducible][T](pairs: &[[T; 2]], earlier: &mut [MaybeUninit<T>], later: &mut [MaybeUninit<T>]) {
        for ((earlier, later), pair) in earlier.iter_mut().zip(later).zip(pairs) {
            earlier.write(pair[0]);
            later.write(pair[1]);
        }
    }
}
