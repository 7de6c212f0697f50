//! Random operands, rich in edge values and ties, and the oracle for the order of floats.

use std::cmp::Ordering;

use fastrand::Rng;
use reducible::{Complex, Loc, Quad};

pub trait Random {
    fn random(rng: &mut Rng) -> Self;
}

pub fn random<T: Random>(rng: &mut Rng) -> T {
    T::random(rng)
}

macro_rules! integers {
    ($($integer:ident)*) => {$(
        impl Random for $integer {
            fn random(rng: &mut Rng) -> Self {
                let edges = [0, 0, 1, 2, !0, Self::MIN, Self::MAX, Self::MAX / 2 + 1];
                if rng.bool() { edges[rng.usize(..edges.len())] } else { rng.$integer(..) }
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

/// A float, with the order that the library documents, written from its words.
pub trait Float: Copy {
    /// `Less` if `self` wins where `better` numbers win.
    fn rank(self, other: Self, better: Ordering) -> Ordering;

    fn least(self, other: Self) -> Self {
        if self.rank(other, Ordering::Less).is_le() { self } else { other }
    }

    fn greatest(self, other: Self) -> Self {
        if self.rank(other, Ordering::Greater).is_le() { self } else { other }
    }
}

macro_rules! floats {
    ($($float:ident $bits:ident,)*) => {$(
        impl Random for $float {
            fn random(rng: &mut Rng) -> Self {
                let (one, bits) = (Self::from(1u8), Self::from_bits);
                let least_nan = bits(Self::INFINITY.to_bits() + 1);
                let edges = [bits(0), bits(1), one, one.next_up(), Self::MAX, Self::INFINITY];
                let size = match rng.u8(..16) {
                    0 => [Self::NAN, least_nan][rng.usize(..2)],
                    1..7 => edges[rng.usize(..edges.len())],
                    7..9 => bits(rng.$bits(..)),
                    _ => Self::from(rng.u16(..)) / Self::from(rng.u16(1..)),
                };
                if rng.bool() { size } else { -size }
            }
        }

        impl Float for $float {
            fn rank(self, other: Self, better: Ordering) -> Ordering {
                match (self.is_nan(), other.is_nan(), better) {
                    (false, false, Ordering::Less) => self.total_cmp(&other),
                    (false, false, _) => other.total_cmp(&self),
                    (mine, theirs, _) => theirs.cmp(&mine),
                }
            }
        }
    )*};
}

floats!(f32 u32, f64 u64, Quad u128,);

impl Random for bool {
    fn random(rng: &mut Rng) -> Self {
        rng.bool()
    }
}

impl<T: Random, const N: usize> Random for [T; N] {
    fn random(rng: &mut Rng) -> Self {
        std::array::from_fn(|_| random(rng))
    }
}

impl<F: Random> Random for Complex<F> {
    fn random(rng: &mut Rng) -> Self {
        Self { re: random(rng), im: random(rng) }
    }
}

impl<V: Random, I: Random> Random for Loc<V, I> {
    fn random(rng: &mut Rng) -> Self {
        Self { value: random(rng), index: random(rng) }
    }
}

/// Defines structs that are elements and have random values.
macro_rules! structs {
    ($(
        $(#[$($attribute:tt)*])*
        struct $name:ident { $($(#[$($rule:tt)*])* $field:ident: $type:ty),* $(,)? }
    )*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, reducible::Reducible)]
        $(#[$($attribute)*])*
        struct $name { $($(#[$($rule)*])* $field: $type),* }

        impl $crate::random::Random for $name {
            fn random(rng: &mut fastrand::Rng) -> Self {
                Self { $($field: $crate::random::random(rng)),* }
            }
        }
    )*};
}

pub(crate) use structs;

/// An oracle on items, applied to arrays.
pub fn zip<T: Copy, const N: usize>(a: [T; N], b: [T; N], f: impl Fn(T, T) -> T) -> [T; N] {
    std::array::from_fn(|index| f(a[index], b[index]))
}
