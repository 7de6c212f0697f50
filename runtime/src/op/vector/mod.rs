//! Vector code for the bodies that the compiler can't vectorise well: those with quad arithmetic,
//! and those on long arrays.
//!
//! The macro sees no types, so the code is built at an op's first use on each element type.
//!
//! | Pass | Makes |
//! |---|---|
//! | `outline` | The body as a tree, from the text that the macro wrote |
//! | `trace` | A `graph` with no control flow, by running the tree on unknown `value`s |
//! | `schedule` | A `program`: steps that each apply one of the `primitives` to a block of elements |
//!
//! A pass returns `None` for anything that it can't handle, and the op then keeps its scalar loop.
//! It also keeps that loop if the program would be no faster. Every operation is pure and total, so
//! a program may compute both sides of a branch, and still give the bits of `combine`.

mod arithmetic;
mod built_in;
mod cache;
mod compiled;
mod graph;
mod loops;
mod outline;
mod patterns;
mod primitives;
mod program;
mod schedule;
mod trace;
mod value;

pub use outline::{Item, Outline};

use super::Op;
use crate::element::{Kind, Level, Reducible, Shape};
use cache::Subject;

/// On fewer elements than this, no vector gains anything.
const FEWEST_ELEMENTS: usize = 2;

/// From this many items, an array's vectors run along it, and not across elements.
const LONG_ARRAY: usize = 16;

/// From this size in bytes, the scalar loop spends much of its time on copying an element.
const LARGE_ELEMENT: usize = 256;

/// Whether it is worth looking for a program.
pub(super) const fn may_gain<T: Reducible, O: Op<T>>() -> bool {
    let large = size_of::<T>() >= LARGE_ELEMENT && has_long_array(T::SHAPE);
    O::OUTLINE.is_some()
        && (T::SHAPE.has_quad || large)
        && align_of::<T>() >= T::SHAPE.widest_scalar()
}

const fn has_long_array(shape: &Shape) -> bool {
    match shape.kind {
        Kind::Array { item, len } => len >= LONG_ARRAY || has_long_array(item),
        Kind::Struct(mut fields) => {
            while let [field, rest @ ..] = fields {
                if has_long_array(field.shape) {
                    return true;
                }
                fields = rest;
            }
            false
        }
        _ => false,
    }
}

/// Whether the op's kernel runs a program on long runs. For tests.
pub fn has_vector_code<T: Reducible, O: Op<T>>(_: O) -> bool {
    may_gain::<T, O>() && Subject::of::<T, O>().compiled(None).is_some()
}

/// Runs the op's program if it has one that suits the call, and returns whether it did.
///
/// # Safety
///
/// As for [`Op::kernel`], and the op [`may_gain`].
#[inline]
pub(super) unsafe fn run<T: Reducible, O: Op<T>>(
    op: &O,
    out: *mut T,
    earlier: *const T,
    later: *const T,
    count: usize,
) -> bool {
    if (count < FEWEST_ELEMENTS && const { !has_long_array(T::SHAPE) }) || is_too_slow::<T>() {
        return false;
    }
    let parameters = op.parameters();
    let compiled = Subject::of::<T, O>().compiled(None);
    // SAFETY: the program was built for this op and element.
    compiled.is_some_and(|it| unsafe {
        it.run(out.cast(), earlier.cast(), later.cast(), (&raw const parameters).cast(), count)
    })
}

/// As [`run`], for an op on rows. Its program is that of the same op on arrays of `width` items.
///
/// # Safety
///
/// As for [`Op::kernel`], on runs of `rows * width` elements.
#[inline]
pub(super) unsafe fn run_rows<T: Reducible, O: Op<[T; 1]>>(
    op: &O,
    out: *mut T,
    earlier: *const T,
    later: *const T,
    rows: usize,
    width: usize,
) -> bool {
    if rows * width < FEWEST_ELEMENTS || const { !may_gain::<[T; 1], O>() } || is_too_slow::<T>() {
        return false;
    }
    let parameters = op.parameters();
    let compiled = Subject::of::<[T; 1], O>().compiled(Some(width));
    // SAFETY: the program was built for this op, element and width.
    compiled.is_some_and(|it| unsafe {
        it.run(out.cast(), earlier.cast(), later.cast(), (&raw const parameters).cast(), rows)
    })
}

/// The baseline's quad kernels are little faster than scalar code.
#[inline(always)]
fn is_too_slow<T: Reducible>() -> bool {
    T::SHAPE.has_quad && Level::current() == Level::Baseline
}
