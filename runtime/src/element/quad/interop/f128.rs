//! Conversions to and from the `f128` crate's type.

use ::f128::f128;

use crate::Quad;

impl From<f128> for Quad {
    #[inline]
    fn from(value: f128) -> Self {
        // SAFETY: `f128` is a `repr(C)` wrapper of the encoding's bytes, in this machine's order.
        Self::from_ne_bytes(unsafe { std::mem::transmute::<f128, [u8; 16]>(value) })
    }
}

impl From<Quad> for f128 {
    #[inline]
    fn from(value: Quad) -> Self {
        // SAFETY: as above; the crate has no constructor from bytes.
        unsafe { std::mem::transmute::<[u8; 16], f128>(value.to_ne_bytes()) }
    }
}
