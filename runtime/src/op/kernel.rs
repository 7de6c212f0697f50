//! The loop that applies an op to runs of elements, which the compiler vectorises.
//!
//! It is compiled for each level of vector instructions, and for each way that the output can
//! coincide with an input. Given three pointers that might overlap, the compiler would test them at
//! run time and take a scalar loop for every reduction in place.

use std::mem::MaybeUninit;
use std::slice;
use std::sync::atomic::{Ordering, compiler_fence};

use super::Op;
use crate::element::{Reducible, at_every_level};

/// Up to this size in bytes, a lone element gains less from wide vectors than dispatch costs.
const SMALL_ELEMENT: usize = 32;

/// From this size in bytes, each element gets a call of its own. The compiler then reads the
/// operands where they lie; in a loop it would first copy each to the stack.
const LARGE_ELEMENT: usize = 512;

/// The most scalars in an element that LLVM de-interleaves with shuffles. From eight `f64`s on it
/// uses gathers and scatters, which measure six to ten times slower than one element at a time.
const MOST_INTERLEAVED: usize = 7;

/// The bytes in a cache line, and in the widest vector.
const LINE: usize = 64;

/// From this many bytes, a reduction in place starts its vector loop where a line of the output
/// starts. That measures 10 to 30% faster; into a third buffer it measures no faster.
const WORTH_ALIGNING: usize = 2048;

// Where the output is.
const APART: u8 = 0;
const ON_EARLIER: u8 = 1;
const ON_LATER: u8 = 2;

/// # Safety
///
/// As for [`Op::kernel`].
#[inline]
pub unsafe fn elementwise<T: Reducible, O: Op<T>>(
    op: &O,
    out: *mut T,
    earlier: *const T,
    later: *const T,
    count: usize,
) {
    // SAFETY: each call gets the caller's runs, and is told which of them are the same.
    unsafe {
        if count == 1 && size_of::<T>() <= SMALL_ELEMENT {
            return step::<T, O>(op, out, earlier, later);
        }
        if const { size_of::<T>() == 0 } || count == 0 {
            return;
        }
        if const { size_of::<T>().is_power_of_two() && size_of::<T>() < LINE }
            && count >= WORTH_ALIGNING / size_of::<T>()
            && (earlier == out || later == out)
        {
            let head = out.addr().wrapping_neg() % LINE / size_of::<T>();
            if head > 0 {
                return in_two::<T, O>(op, out, earlier, later, count, head);
            }
        }
        match (earlier == out, later == out) {
            (false, false) => reduce::<T, O, APART>(op, out, earlier, later, count),
            (true, false) => reduce::<T, O, ON_EARLIER>(op, out, later, later, count),
            (false, true) => reduce::<T, O, ON_LATER>(op, out, earlier, earlier, count),
            (true, true) => with_itself::<T, O>(op, out, count),
        }
    }
}

/// Turns the pointers into references, which tell the compiler that nothing overlaps.
///
/// # Safety
///
/// As for [`Op::kernel`], but neither input is `out`: the one that `OUT` names is a stand-in, and
/// `out` holds its values.
#[inline(always)]
unsafe fn reduce<T: Reducible, O: Op<T>, const OUT: u8>(
    op: &O,
    out: *mut T,
    earlier: *const T,
    later: *const T,
    count: usize,
) {
    let out = out.cast::<MaybeUninit<T>>();
    // SAFETY: the caller's promise.
    unsafe {
        if const { size_of::<T>() >= LARGE_ELEMENT } {
            for at in 0..count {
                one::<T, O, OUT>(op, &mut *out.add(at), &*earlier.add(at), &*later.add(at));
            }
        } else {
            let out = slice::from_raw_parts_mut(out, count);
            let earlier = slice::from_raw_parts(earlier, count);
            run::<T, O, OUT>(op, out, earlier, slice::from_raw_parts(later, count));
        }
    }
}

/// Reduces the first `head` elements, and then the rest.
///
/// # Safety
///
/// As for [`Op::kernel`], and `head` is at most `count`.
#[inline(never)]
unsafe fn in_two<T: Reducible, O: Op<T>>(
    op: &O,
    out: *mut T,
    earlier: *const T,
    later: *const T,
    count: usize,
    head: usize,
) {
    for (start, count) in [(0, head), (head, count - head)] {
        // SAFETY: both parts are inside the runs.
        unsafe {
            elementwise::<T, O>(op, out.add(start), earlier.add(start), later.add(start), count)
        }
    }
}

at_every_level! {
    /// # Safety
    ///
    /// `out` holds the input that `OUT` names, if any. The inputs are as long as `out`.
    unsafe fn run[T: Reducible, O: Op<T>, const OUT: u8][T, O, OUT](
        op: &O,
        out: &mut [MaybeUninit<T>],
        earlier: &[T],
        later: &[T],
    ) {
        let (count, out) = (out.len(), out.as_mut_ptr().cast::<T>());
        let earlier = if OUT == ON_EARLIER { out } else { earlier.as_ptr() };
        let later = if OUT == ON_LATER { out } else { later.as_ptr() };
        let mut index = 0;
        while index < count {
            // SAFETY: `index` is inside all three runs.
            unsafe { step::<T, O>(op, out.add(index), earlier.add(index), later.add(index)) };
            index += 1;
            if const { size_of::<T>() > MOST_INTERLEAVED * T::SHAPE.widest_scalar() } {
                // Emits nothing, but keeps the vectors inside one element and not across several.
                compiler_fence(Ordering::SeqCst);
            }
        }
    }
}

at_every_level! {
    /// # Safety
    ///
    /// `out` holds the input that `OUT` names, if any.
    unsafe fn one[T: Reducible, O: Op<T>, const OUT: u8][T, O, OUT](
        op: &O,
        out: &mut MaybeUninit<T>,
        earlier: &T,
        later: &T,
    ) {
        let out = out.as_mut_ptr();
        let earlier: *const T = if OUT == ON_EARLIER { out } else { earlier };
        let later: *const T = if OUT == ON_LATER { out } else { later };
        // SAFETY: the caller's promise.
        unsafe { step::<T, O>(op, out, earlier, later) }
    }
}

/// # Safety
///
/// `values` is an aligned, writable run of `count` values.
#[cold]
#[inline(never)]
unsafe fn with_itself<T: Reducible, O: Op<T>>(op: &O, values: *mut T, count: usize) {
    for at in 0..count {
        // SAFETY: the caller's promise.
        unsafe { step::<T, O>(op, values.add(at), values.add(at), values.add(at)) }
    }
}

/// # Safety
///
/// As for [`Op::kernel`], with a count of 1.
#[cfg_attr(debug_assertions, inline)]
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) unsafe fn step<T: Reducible, O: Op<T>>(
    op: &O,
    out: *mut T,
    earlier: *const T,
    later: *const T,
) {
    // SAFETY: the caller's promise, and both reads precede the write.
    unsafe {
        if const { T::SHAPE.padded } {
            T::copy_leaves(&op.apply(*earlier, *later), out);
        } else {
            *out = op.apply(*earlier, *later);
        }
    }
}
