//! The built-in ops' kernels, for a loop that does what one of them does along a long array.
//!
//! Each is costly to compile, so an op lists only those that its body and its element could use. The
//! list is one constant: rustc would evaluate every `if const` of a function, for every op.

use super::outline::{Outline, kernel};
use super::primitives::Primitive;
use super::{LARGE_ELEMENT, LONG_ARRAY};
use crate::element::{Kind, Reducible, Shape};
use crate::op::{BitAnd, BitOr, BitXor, Max, Min, Product, Sum};

/// The most kernels that one op lists.
const MOST: usize = 8;

/// Some of the language's functions, by name, each on one type of number.
#[derive(Clone, Copy)]
pub struct BuiltIns([Option<(&'static str, Primitive)>; MOST]);

impl BuiltIns {
    pub const fn of(element: &Shape, body: Option<Outline>) -> Self {
        let (mut list, mut count) = ([None; MOST], 0);
        let (Some(body), LARGE_ELEMENT..) = (body, element.size) else { return Self(list) };
        macro_rules! offer {
            ([$($number:ty)*] $ops:tt) => {$(
                if holds(element, <$number>::SHAPE, 1) {
                    offer!($number, $ops);
                }
            )*};
            ($number:ty, [$($name:literal $op:ident)*]) => {$(
                if count < MOST && body.mentions(concat!(" ", $name)) {
                    let primitive = Primitive::of_op(kernel::<$number, $op>, <$number>::SHAPE, false);
                    (list[count], count) = (Some(($name, primitive)), count + 1);
                }
            )*};
        }
        offer!([f32 f64] ["add" Sum "mul" Product "min" Min "max" Max]);
        offer!([u8 u16 u32 u64 usize i8 i16 i32 i64 isize]
            ["add" Sum "mul" Product "min" Min "max" Max "and" BitAnd "or" BitOr "xor" BitXor]);
        offer!([bool] ["and" BitAnd "or" BitOr "xor" BitXor]);
        let _ = count;
        Self(list)
    }

    pub fn find(&self, name: &str, number: &Shape) -> Option<Primitive> {
        let mut listed = self.0.into_iter().flatten();
        Some(listed.find(|it| it.0 == name && it.1.output.fingerprint == number.fingerprint)?.1)
    }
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
