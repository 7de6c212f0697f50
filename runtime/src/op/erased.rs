//! An op as a table, so that the runtime is compiled once for all ops.

use super::scattered::Scattered;
use super::{Laws, Op};
use crate::element::{ElementType, Fingerprint, Reducible};

/// What the runtime needs to know of an op on one element type.
pub(crate) struct Reduction {
    pub element: &'static ElementType,
    /// Covers the op and the element.
    pub fingerprint: Fingerprint,
    /// The op's full path, for messages.
    pub name: fn() -> &'static str,
    pub laws: Laws,
    /// See [`Op::COSTLY`].
    pub costly: bool,
    /// See [`Op::BATCHED`].
    pub batched: bool,
    /// See [`Op::kernel`].
    pub kernel: unsafe fn(out: *mut u8, earlier: *const u8, later: *const u8, count: usize),
    pub scattered: Option<Scattered>,
}

impl Reduction {
    pub const fn of<T: Reducible, O: Op<T>>() -> &'static Self {
        const {
            &Self {
                element: ElementType::of::<T>(),
                fingerprint: O::FINGERPRINT.part(T::SHAPE.fingerprint),
                name: std::any::type_name::<O>,
                laws: O::LAWS,
                costly: O::COSTLY,
                batched: O::BATCHED,
                kernel: kernel::<T, O>,
                scattered: Scattered::of::<T, O>(),
            }
        }
    }
}

/// # Safety
///
/// As for [`Op::kernel`].
#[inline]
pub(super) unsafe fn kernel<T: Reducible, O: Op<T>>(
    out: *mut u8,
    earlier: *const u8,
    later: *const u8,
    count: usize,
) {
    // SAFETY: the same contract.
    unsafe { O::kernel(out.cast(), earlier.cast(), later.cast(), count) }
}
