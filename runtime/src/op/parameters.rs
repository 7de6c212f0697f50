//! What an op's value holds: its parameters, and the width of its rows.

use super::{Op, derive_checks};
use crate::element::Reducible;

/// An op as an element, so that ranks can compare it and send it.
#[doc(hidden)]
pub trait OpValue: Copy {
    type Parameters: Reducible;

    /// The op works on rows, and not on each element alone.
    const HAS_ROWS: bool = false;

    fn parameters(&self) -> Self::Parameters;

    fn from_parameters(parameters: Self::Parameters) -> Self;

    /// The elements that the op takes together.
    #[inline(always)]
    fn row_width(&self) -> usize {
        1
    }
}

/// Implements [`OpValue`] for an op that has one value.
macro_rules! no_parameters {
    ([$($generics:tt)*] $op:ty = $value:expr) => {
        #[doc(hidden)]
        impl<$($generics)*> $crate::op::OpValue for $op {
            type Parameters = ();

            #[inline(always)]
            fn parameters(&self) {}

            #[inline(always)]
            fn from_parameters((): ()) -> Self {
                $value
            }
        }
    };
}

pub(super) use no_parameters;

/// The value of an op that has no parameters.
#[inline(always)]
pub(crate) const fn unit<T: Reducible, O: Op<T>>() -> O {
    const { derive_checks::has_no_parameters::<O>() };
    // SAFETY: it has no bytes, and an op has a value.
    unsafe { std::mem::zeroed() }
}

/// The op whose parameters these are.
///
/// # Safety
///
/// `parameters` points to a value of that type, at any alignment.
#[inline(always)]
pub(super) unsafe fn op_at<O: OpValue>(parameters: *const u8) -> O {
    // SAFETY: the caller's promise.
    O::from_parameters(unsafe { parameters.cast::<O::Parameters>().read_unaligned() })
}
