//! The `f128` feature: that crate's type as an element, and libquadmath's functions for `Quad`.

use ::f128::{f128, ffi};
use num_traits::{Float, Signed};

use super::Quad;
use super::numeric::{float_core_methods, forward};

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

/// Calls libquadmath through the crate's C shims, not its `Float` methods, some of which are wrong.
macro_rules! quadmath {
    ($($name:ident($($other:ident)?) = $function:ident;)*) => {$(
        fn $name(self, $($other: Self)?) -> Self {
            // SAFETY: a C function of numbers passed by value, defined for all of them.
            unsafe { ffi::$function(self.into(), $($other.into())?) }.into()
        }
    )*};
}

impl Float for Quad {
    float_core_methods!();

    forward! { sqrt(), mul_add(factor: Self, addend: Self), copysign(sign: Self) -> Self; }

    quadmath! {
        powf(exponent) = powq_f;
        exp() = expq_f;
        exp_m1() = expm1q_f;
        ln() = logq_f;
        ln_1p() = log1pq_f;
        log2() = log2q_f;
        log10() = log10q_f;
        cbrt() = cbrtq_f;
        hypot(other) = hypotq_f;
        sin() = sinq_f;
        cos() = cosq_f;
        tan() = tanq_f;
        asin() = asinq_f;
        acos() = acosq_f;
        atan() = atanq_f;
        atan2(other) = atan2q_f;
        sinh() = sinhq_f;
        cosh() = coshq_f;
        tanh() = tanhq_f;
        asinh() = asinhq_f;
        acosh() = acoshq_f;
        atanh() = atanhq_f;
    }

    fn exp2(self) -> Self {
        Self::from(2).powf(self)
    }

    fn log(self, base: Self) -> Self {
        self.ln() / base.ln()
    }

    fn sin_cos(self) -> (Self, Self) {
        (self.sin(), self.cos())
    }

    fn abs_sub(self, other: Self) -> Self {
        Signed::abs_sub(&self, &other)
    }
}
