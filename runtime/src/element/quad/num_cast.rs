//! num-traits' `NumCast` into a `Quad`.
//!
//! The trait shows its source only as an `f64` or an integer, which would cost a quad-precision
//! source 60 bits. So those sources are recognised by their type.

use std::any::TypeId;
use std::marker::PhantomData;
use std::mem;
use std::num::Wrapping;

use num_complex::Complex;
use num_traits::{NumCast, ToPrimitive};

use super::Quad;

impl NumCast for Quad {
    /// Exact for a `Quad`, an `f128`, a `Complex` of those with no imaginary part, and every
    /// primitive float. Correctly rounded for every integer. Any other type gives what its own
    /// `to_f64` or `to_i128` does.
    #[inline]
    fn from<T: ToPrimitive>(value: T) -> Option<Self> {
        // This is also where a complex number with an imaginary part is refused.
        let float = value.to_f64().map(Self::from_f64);
        let exact = held::<T, Self>(&value);
        #[cfg(feature = "f128")]
        let exact = exact.or_else(|| held::<T, f128::f128>(&value));
        if exact.is_some() {
            return float.and(exact);
        }
        let whole = value.to_i128().map(Self::from_i128);
        let whole = whole.or_else(|| value.to_u128().map(Self::from_u128));
        // From 2^53 an `f64` has no fraction, and may have lost an integer's low bits.
        match float {
            Some(float) if float.abs() < Self::power_of_two(53) => Some(float),
            _ => whole.or(float),
        }
    }
}

/// A binary128 type.
///
/// # Safety
///
/// It has no lifetime parameter.
unsafe trait Binary128: Copy + Into<Quad> + 'static {}

// SAFETY: it has no parameters.
unsafe impl Binary128 for Quad {}
#[cfg(feature = "f128")]
// SAFETY: it has no parameters.
unsafe impl Binary128 for f128::f128 {}

/// The real part of `value`, if that is a `Q` or one of the wrappers that forward `ToPrimitive`.
#[inline]
fn held<T, Q: Binary128>(value: &T) -> Option<Quad> {
    let wrappers = [TypeId::of::<Q>(), TypeId::of::<Complex<Q>>(), TypeId::of::<Wrapping<Q>>()];
    // SAFETY: none of the three has a lifetime, so `T` is that very type. Each starts with its real
    // part: `Complex` is `repr(C)` and `Wrapping` is transparent.
    wrappers
        .contains(&id_without_lifetimes::<T>())
        .then(|| unsafe { mem::transmute_copy::<T, Q>(value) }.into())
}

/// `TypeId::of` for a type that may borrow, as if each of its lifetimes were `'static`.
#[inline]
fn id_without_lifetimes<T>() -> TypeId {
    trait Marker {
        fn id(&self) -> TypeId
        where
            Self: 'static;
    }

    impl<T> Marker for PhantomData<T> {
        fn id(&self) -> TypeId
        where
            Self: 'static,
        {
            TypeId::of::<T>()
        }
    }

    // SAFETY: only the lifetime bound changes. The marker holds no data that could dangle.
    unsafe { mem::transmute::<&dyn Marker, &(dyn Marker + 'static)>(&PhantomData::<T>) }.id()
}
