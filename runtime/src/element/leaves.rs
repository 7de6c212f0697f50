//! The elements that have no fields: numbers and `bool`.

use std::mem::offset_of;

use num_complex::Complex;

use super::{End, FieldVisitor, Kind, Leaf, Outcome, Quad, Reducible, Shape};

macro_rules! shape {
    ($type:ty, $leaf:ident) => {
        &Shape::new::<Self>(stringify!($type), Kind::Leaf(Leaf::$leaf))
    };
}

macro_rules! integers {
    ($($integer:ty => $leaf:ident,)*) => {$(
        // SAFETY: an integer has no padding and no pointers, and admits any bits.
        unsafe impl Reducible for $integer {
            const SHAPE: &'static Shape = shape!($integer, $leaf);

            #[inline(always)]
            fn contest(earlier: &Self, later: &Self, end: End) -> Outcome {
                if Self::BITS <= 32 {
                    end.narrow_contest(*earlier as i64, *later as i64)
                } else {
                    end.contest(*earlier, *later)
                }
            }

            #[inline]
            fn loser(end: End) -> Self {
                end.pick(Self::MAX, Self::MIN)
            }
        }
    )*};
}

integers! {
    i8 => I8, i16 => I16, i32 => I32, i64 => I64, i128 => I128, isize => Isize,
    u8 => U8, u16 => U16, u32 => U32, u64 => U64, u128 => U128, usize => Usize,
}

// SAFETY: one byte, whose two values are listed.
unsafe impl Reducible for bool {
    const SHAPE: &'static Shape = shape!(bool, Bool);
    const VARIANTS: &'static [Self] = &[false, true];

    #[inline(always)]
    fn contest(earlier: &Self, later: &Self, end: End) -> Outcome {
        end.narrow_contest((*earlier).into(), (*later).into())
    }
}

/// A float, and so a part of a complex element.
pub trait Real: Reducible {
    /// The name and the kind of `Complex<Self>`.
    const COMPLEX: (&'static str, Leaf);

    /// The same number, exactly.
    fn exactly(value: f32) -> Self;

    /// The same number with the other sign.
    fn negated(self) -> Self;
}

macro_rules! floats {
    ($($float:ty => $leaf:ident, $complex:ident, $signed:ty;)*) => {$(
        // SAFETY: a float has no padding and no pointers, and admits any bits.
        unsafe impl Reducible for $float {
            const SHAPE: &'static Shape = shape!($float, $leaf);

            #[inline(always)]
            fn contest(earlier: &Self, later: &Self, end: End) -> Outcome {
                // Flipping a negative number's magnitude makes the bits sort as the numbers do.
                let key = |value: Self| {
                    let bits = value.to_bits().cast_signed();
                    let key = bits ^ ((bits >> (<$signed>::BITS - 1)) & <$signed>::MAX);
                    if value.is_nan() { end.pick(<$signed>::MIN, <$signed>::MAX) } else { key }
                };
                <$signed>::contest(&key(*earlier), &key(*later), end)
            }

            #[inline]
            fn loser(end: End) -> Self {
                end.pick(Self::INFINITY, Self::NEG_INFINITY)
            }
        }

        impl Real for $float {
            const COMPLEX: (&'static str, Leaf) =
                (concat!("Complex<", stringify!($float), ">"), Leaf::$complex);

            #[inline]
            fn exactly(value: f32) -> Self {
                value.into()
            }

            #[inline(always)]
            fn negated(self) -> Self {
                -self
            }
        }
    )*};
}

floats! {
    f32 => F32, ComplexF32, i32;
    f64 => F64, ComplexF64, i64;
}

/// Each type is a binary128 that converts to and from `Quad`.
macro_rules! quads {
    ($($(#[$attribute:meta])* $quad:ty => $name:ident;)*) => {$(
        $(#[$attribute])*
        // SAFETY: sixteen bytes with no padding and no pointers, which admit any bits.
        unsafe impl Reducible for $quad {
            const SHAPE: &'static Shape = shape!($name, Quad);

            #[inline(always)]
            fn contest(earlier: &Self, later: &Self, end: End) -> Outcome {
                let key = |value: Self| quad_key(value.into(), end);
                let (earlier, later) = (key(*earlier), key(*later));
                end.contest(earlier.0, later.0).then(end.contest(earlier.1, later.1))
            }

            #[inline]
            fn loser(end: End) -> Self {
                end.pick(Quad::INFINITY, Quad::NEG_INFINITY).into()
            }
        }

        $(#[$attribute])*
        impl Real for $quad {
            const COMPLEX: (&'static str, Leaf) =
                (concat!("Complex<", stringify!($name), ">"), Leaf::ComplexQuad);

            #[inline]
            fn exactly(value: f32) -> Self {
                Quad::from_f32(value).into()
            }

            #[inline(always)]
            fn negated(self) -> Self {
                Quad::neg(self.into()).into()
            }
        }
    )*};
}

quads! {
    Quad => Quad;
    #[cfg(feature = "f128")]
    f128::f128 => f128;
}

/// The key of a float, as above, in two halves: vectors have no lanes of 128 bits.
#[inline(always)]
fn quad_key(value: Quad, end: End) -> (i64, u64) {
    const INFINITY: i64 = (Quad::INFINITY.to_bits() >> 64) as i64;
    let (high, low) = ((value.to_bits() >> 64) as i64, value.to_bits() as u64);
    let is_nan = (high & i64::MAX) | i64::from(low != 0) > INFINITY;
    let negative = high >> 63;
    (
        if is_nan { end.pick(i64::MIN, i64::MAX) } else { high ^ (negative & i64::MAX) },
        if is_nan { 0 } else { low ^ negative.cast_unsigned() },
    )
}

// SAFETY: `Complex` is `repr(C)` with two equal floats, so it has no padding and admits any bits.
#[diagnostic::do_not_recommend]
unsafe impl<F: Real> Reducible for Complex<F> {
    const SHAPE: &'static Shape = &Shape::new::<Self>(F::COMPLEX.0, Kind::Leaf(F::COMPLEX.1));

    #[inline(always)]
    unsafe fn visit_fields(visitor: &mut impl FieldVisitor) {
        // SAFETY: these are the two fields.
        unsafe {
            visitor.field::<F>(offset_of!(Self, re));
            visitor.field::<F>(offset_of!(Self, im));
        }
    }
}
