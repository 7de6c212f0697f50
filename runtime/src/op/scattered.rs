//! Loops that reduce contiguous elements into strided or indexed targets.

use super::kernel::step;
use super::parameters::op_at;
use super::{Kernels, Op};
use crate::element::Reducible;

/// Above this size in bytes, a call of the kernel for each element costs little beside the work.
const LARGEST_ELEMENT: usize = 64;

/// Each computes `place = op(place, next of from)`, for one place after another. The places hold
/// values that nothing else touches, `from` holds as many, apart from them, and `op` is the op that
/// gave these loops.
#[derive(Clone, Copy)]
pub(crate) struct Scattered {
    runs: unsafe fn(*const u8, *mut u8, usize, usize, *const u8, usize),
    indexed: unsafe fn(*const u8, *mut u8, &[usize], *const u8),
}

impl Scattered {
    /// The loops of an op, unless its kernel serves better.
    pub const fn of<T: Reducible, O: Op<T>>() -> Option<Self> {
        if O::COSTLY || O::BATCHED || O::HAS_ROWS || size_of::<T>() > LARGEST_ELEMENT {
            return None;
        }
        Some(Self { runs: runs::<T, O>, indexed: indexed::<T, O> })
    }

    /// The places are `count` runs of `run` elements, whose starts are `stride` apart.
    #[inline(always)]
    pub unsafe fn runs(
        self,
        op: Kernels<'_>,
        start: *mut u8,
        [run, stride, count]: [usize; 3],
        from: *const u8,
    ) {
        // SAFETY: the promise that `Scattered` asks for.
        unsafe { (self.runs)(op.value(), start, run, stride, from, count) }
    }

    #[inline(always)]
    pub unsafe fn indexed(self, op: Kernels<'_>, base: *mut u8, places: &[usize], from: *const u8) {
        // SAFETY: the promise that `Scattered` asks for.
        unsafe { (self.indexed)(op.value(), base, places, from) }
    }
}

unsafe fn runs<T: Reducible, O: Op<T>>(
    op: *const u8,
    start: *mut u8,
    run: usize,
    stride: usize,
    from: *const u8,
    count: usize,
) {
    // SAFETY: the promise that `Scattered` asks for.
    let op = unsafe { op_at::<O>(op) };
    let (start, from) = (start.cast::<T>(), from.cast::<T>());
    // SAFETY: the promise that `Scattered` asks for.
    let reduce = |place, at| unsafe { step(&op, start.add(place), start.add(place), from.add(at)) };
    let (mut at, mut first, mut inside) = (0, 0usize, 0);
    while run == 1 && at < count {
        reduce(at * stride, at);
        at += 1;
    }
    // One flat loop, which is not vectorised: the runs are too short to gain by it.
    while at < count * run {
        reduce(first + inside, at);
        (at, inside) = (at + 1, inside + 1);
        if inside == run {
            (first, inside) = (first.wrapping_add(stride), 0);
        }
    }
}

unsafe fn indexed<T: Reducible, O: Op<T>>(
    op: *const u8,
    base: *mut u8,
    indices: &[usize],
    from: *const u8,
) {
    // SAFETY: the promise that `Scattered` asks for.
    let op = unsafe { op_at::<O>(op) };
    let (base, mut from) = (base.cast::<T>(), from.cast::<T>());
    for &index in indices {
        // SAFETY: the promise that `Scattered` asks for.
        unsafe {
            step(&op, base.add(index), base.add(index), from);
            from = from.add(1);
        }
    }
}
