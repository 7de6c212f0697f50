//! Literals of any number type, made at compile time.

use std::mem::transmute_copy;

use super::range::Range;
use super::{Fractional, Number};
use crate::element::{Kind, Leaf, Quad, quad};

/// An integer literal.
#[track_caller]
pub const fn integer<T: Number>(negative: bool, magnitude: u128) -> T {
    let Some(range) = Range::of_type(T::SHAPE) else {
        let value = Quad::from_u128(magnitude);
        return float(negative, magnitude as f32, magnitude as f64, value);
    };
    let limit = match T::SHAPE.kind {
        _ if negative => range.low.unsigned_abs(),
        Kind::Leaf(Leaf::U128) => u128::MAX,
        _ => range.high as u128,
    };
    assert!(magnitude <= limit, "this literal is out of range for its integer type");
    let bits = if negative { magnitude.wrapping_neg() } else { magnitude };
    // SAFETY: `T` is an integer of the size that each arm reads.
    unsafe {
        match size_of::<T>() {
            1 => transmute_copy(&(bits as u8)),
            2 => transmute_copy(&(bits as u16)),
            4 => transmute_copy(&(bits as u32)),
            8 => transmute_copy(&(bits as u64)),
            _ => transmute_copy(&bits),
        }
    }
}

/// A float literal, as text and as the bits of the nearest `f32` and `f64`.
#[track_caller]
pub const fn decimal<T: Fractional>(negative: bool, digits: &str, single: u32, double: u64) -> T {
    // A float of 16 bits is rounded from the quad too.
    let quad = if T::SHAPE.has_quad || T::SHAPE.widest_scalar() == 2 {
        quad::literal(digits)
    } else {
        Quad::ZERO
    };
    float(negative, f32::from_bits(single), f64::from_bits(double), quad)
}

/// Picks the magnitude that suits `T`, which is real or complex.
#[track_caller]
const fn float<T: Number>(negative: bool, single: f32, double: f64, quad: Quad) -> T {
    const TOO_LARGE: &str = "this literal is too large for its float type";
    let (single, double, quad) =
        if negative { (-single, -double, quad.neg()) } else { (single, double, quad) };
    // SAFETY: the shape says what `T` is. A real number reads the first of the pair, and a complex
    // number, which is `repr(C)`, reads both.
    unsafe {
        match T::SHAPE.kind {
            Kind::Leaf(Leaf::F32 | Leaf::ComplexF32) => {
                assert!(single.is_finite(), "{}", TOO_LARGE);
                transmute_copy(&[single, 0.0])
            }
            Kind::Leaf(Leaf::F64 | Leaf::ComplexF64) => {
                assert!(double.is_finite(), "{}", TOO_LARGE);
                transmute_copy(&[double, 0.0])
            }
            #[cfg(feature = "half")]
            Kind::Leaf(leaf @ (Leaf::F16 | Leaf::ComplexF16 | Leaf::Bf16 | Leaf::ComplexBf16)) => {
                use crate::element::halves::{narrow_to_bf16, narrow_to_f16, odd_from_quad};
                let (bits, infinity) = match leaf {
                    Leaf::F16 | Leaf::ComplexF16 => (narrow_to_f16(odd_from_quad(quad)), 0x7c00),
                    _ => (narrow_to_bf16(odd_from_quad(quad)), 0x7f80),
                };
                assert!(bits & 0x7fff < infinity, "{}", TOO_LARGE);
                transmute_copy(&[bits, 0])
            }
            _ => transmute_copy(&[quad, Quad::ZERO]),
        }
    }
}
