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

/// Parameters of up to this many bytes need no allocation: two quads and a width.
const INLINE_BYTES: usize = 48;

/// The bytes of some parameters, with zeros for their padding.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum ParameterBytes {
    Inline(u8, [u8; INLINE_BYTES]),
    Boxed(Box<[u8]>),
}

impl ParameterBytes {
    pub const NONE: Self = Self::Inline(0, [0; INLINE_BYTES]);

    #[inline(always)]
    fn new(len: usize, fill: impl FnOnce(&mut [u8])) -> Self {
        if len <= INLINE_BYTES {
            let mut bytes = [0; INLINE_BYTES];
            fill(&mut bytes[..len]);
            Self::Inline(len as u8, bytes)
        } else {
            let mut bytes = vec![0; len].into_boxed_slice();
            fill(&mut bytes);
            Self::Boxed(bytes)
        }
    }

    #[inline(always)]
    pub fn of<P: Reducible>(parameters: &P) -> Self {
        // SAFETY: there is room for a `P`, which need not be aligned, and only its leaves are written.
        Self::new(size_of::<P>(), |to| unsafe {
            P::copy_leaves(parameters, to.as_mut_ptr().cast())
        })
    }

    /// Gives `None` unless the bytes are a value of `P`.
    pub fn checked<P: Reducible>(bytes: &[u8]) -> Option<Self> {
        // SAFETY: the bytes are as many as a `P` has, and are initialised.
        let is_value =
            bytes.len() == size_of::<P>() && unsafe { P::is_valid(bytes.as_ptr().cast()) };
        is_value.then(|| Self::new(bytes.len(), |to| to.copy_from_slice(bytes)))
    }

    #[inline(always)]
    pub fn start(&self) -> *const u8 {
        match self {
            Self::Inline(_, bytes) => bytes.as_ptr(),
            Self::Boxed(bytes) => bytes.as_ptr(),
        }
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Inline(len, bytes) => &bytes[..usize::from(*len)],
            Self::Boxed(bytes) => bytes,
        }
    }
}
