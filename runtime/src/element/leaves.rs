//! The elements that need no derive.

use super::{Kind, Leaf, Reducible, Shape};

macro_rules! numbers {
    ($($number:ty => $leaf:ident,)*) => {$(
        // SAFETY: a number has no padding and no pointers, and admits any bits.
        unsafe impl Reducible for $number {
            const SHAPE: &'static Shape = &Shape::new::<Self>(stringify!($number), Kind::Leaf(Leaf::$leaf));
        }
    )*};
}

numbers! {
    i8 => I8, i16 => I16, i32 => I32, i64 => I64, i128 => I128, isize => Isize,
    u8 => U8, u16 => U16, u32 => U32, u64 => U64, u128 => U128, usize => Usize,
    f32 => F32, f64 => F64,
}
