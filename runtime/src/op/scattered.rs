//! Loops that reduce a run of elements into places that lie apart.

use super::Op;
use super::kernel::step;
use crate::element::Reducible;

/// Above this size in bytes, a call of the kernel for each element costs little beside the work.
const LARGEST_ELEMENT: usize = 64;

/// Each computes `place = op(place, next of from)`, for one place after another. The places hold
/// values that nothing else touches, and `from` holds as many, apart from them.
#[derive(Clone, Copy)]
pub(crate) struct Scattered {
    /// The places are `count` runs of `run` elements, whose starts are `stride` apart.
    pub runs: unsafe fn(start: *mut u8, run: usize, stride: usize, from: *const u8, count: usize),
    pub indexed: unsafe fn(base: *mut u8, indices: &[usize], from: *const u8),
}

impl Scattered {
    /// The loops of an op, unless its kernel serves better.
    pub const fn of<T: Reducible, O: Op<T>>() -> Option<Self> {
        if O::COSTLY || O::BATCHED || size_of::<T>() > LARGEST_ELEMENT {
            return None;
        }
        Some(Self { runs: runs::<T, O>, indexed: indexed::<T, O> })
    }
}

unsafe fn runs<T: Reducible, O: Op<T>>(
    start: *mut u8,
    run: usize,
    stride: usize,
    from: *const u8,
    count: usize,
) {
    let (start, from) = (start.cast::<T>(), from.cast::<T>());
    // SAFETY: the promise that `Scattered` asks for.
    let reduce =
        |place, at| unsafe { step::<T, O>(start.add(place), start.add(place), from.add(at)) };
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

unsafe fn indexed<T: Reducible, O: Op<T>>(base: *mut u8, indices: &[usize], from: *const u8) {
    let (base, mut from) = (base.cast::<T>(), from.cast::<T>());
    for &index in indices {
        // SAFETY: the promise that `Scattered` asks for.
        unsafe {
            step::<T, O>(base.add(index), base.add(index), from);
            from = from.add(1);
        }
    }
}
