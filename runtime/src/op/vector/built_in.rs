//! The built-in ops' kernels, for a loop that does what one of them does along a long array.
//!
//! Each is costly to compile, so an op names only those that its body and its element could use.

use super::outline::kernel;
use super::primitives::Primitive;
use super::{LARGE_ELEMENT, LONG_ARRAY};
use crate::element::{Kind, Reducible, Shape};
use crate::op::{BitAnd, BitOr, BitXor, Max, Min, Op, Product, Sum};

/// Finds the kernel for the language's function of this name, on numbers of this shape.
pub type Finder = fn(name: &str, number: &Shape) -> Option<Primitive>;

pub fn find<T: Reducible, O: Op<T>>(name: &str, number: &Shape) -> Option<Primitive> {
    macro_rules! try_each {
        ([$($number:ty)*] $ops:tt) => {$(
            if const { size_of::<T>() >= LARGE_ELEMENT && holds(T::SHAPE, <$number>::SHAPE, 1) }
                && number.fingerprint == <$number>::SHAPE.fingerprint
            {
                try_each!($number, $ops);
            }
        )*};
        ($number:ty, [$($name:literal $op:ident)*]) => {$(
            if const { matches!(O::OUTLINE, Some(body) if body.mentions(concat!(" ", $name))) }
                && name == $name
            {
                return Some(Primitive::of_op(kernel::<$number, $op>, <$number>::SHAPE, false));
            }
        )*};
    }
    if const { size_of::<T>() >= LARGE_ELEMENT } {
        try_each!([f32 f64] ["add" Sum "mul" Product "min" Min "max" Max]);
        try_each!([u8 u16 u32 u64 usize i8 i16 i32 i64 isize]
            ["add" Sum "mul" Product "min" Min "max" Max "and" BitAnd "or" BitOr "xor" BitXor]);
        try_each!([bool] ["and" BitAnd "or" BitOr "xor" BitXor]);
    }
    None
}

/// Whether `shape`, as the item of an array of `len`, is or holds a long array of `number`.
const fn holds(shape: &Shape, number: &Shape, len: usize) -> bool {
    match shape.kind {
        Kind::Array { item, len } => holds(item, number, len),
        Kind::Struct(mut fields) => {
            while let [field, rest @ ..] = fields {
                if holds(field.shape, number, 1) {
                    return true;
                }
                fields = rest;
            }
            false
        }
        _ => len >= LONG_ARRAY && shape.fingerprint.0 == number.fingerprint.0,
    }
}
