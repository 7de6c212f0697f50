//! The language's operators on integers. They wrap, and none can panic.

use super::value::{Bits, Cast, Equal, cast, seal};
use super::{Integer, Number, Scalar};
use crate::element::Quad;

macro_rules! integers {
    ($($integer:ident: $unsigned:ident, $cast_wide:ident, $from_quad:ident;)*) => {$(
        impl seal::Primitive for $integer {}
        impl seal::BuiltIn for $integer {}

        #[diagnostic::do_not_recommend]
        impl Equal for $integer {
            inlined! { fn equal(x: Self, y: Self) -> bool { x == y } }
        }

        #[diagnostic::do_not_recommend]
        impl Cast for $integer {
            #[inline(always)]
            fn cast<T: Number>(x: Self) -> T {
                T::$cast_wide(x as _)
            }
        }

        #[diagnostic::do_not_recommend]
        impl Number for $integer {
            const ZERO: Self = 0;
            const ONE: Self = 1;

            inlined! {
                fn op_add(x: Self, y: Self) -> Self { x.wrapping_add(y) }
                fn op_sub(x: Self, y: Self) -> Self { x.wrapping_sub(y) }
                fn op_mul(x: Self, y: Self) -> Self { x.wrapping_mul(y) }
                // A divisor is proved nonzero, but totality doesn't rest on that proof.
                fn op_div(x: Self, y: Self) -> Self { if y == 0 { 0 } else { x.wrapping_div(y) } }
                fn op_neg(x: Self) -> Self { x.wrapping_neg() }
                fn op_min(x: Self, y: Self) -> Self { Ord::min(x, y) }
                fn op_max(x: Self, y: Self) -> Self { Ord::max(x, y) }
                fn op_lt(x: Self, y: Self) -> bool { x < y }
                fn op_le(x: Self, y: Self) -> bool { x <= y }
                fn cast_i64(x: i64) -> Self { x as Self }
                fn cast_u64(x: u64) -> Self { x as Self }
                fn cast_i128(x: i128) -> Self { x as Self }
                fn cast_u128(x: u128) -> Self { x as Self }
                fn cast_f32(x: f32) -> Self { x as Self }
                fn cast_f64(x: f64) -> Self { x as Self }
                fn cast_quad(x: Quad) -> Self { x.$from_quad() }
            }
        }

        #[diagnostic::do_not_recommend]
        impl Scalar for $integer {
            const MIN: Self = Self::MIN;
            const MAX: Self = Self::MAX;

            inlined! {
                fn op_abs(x: Self) -> Self { x.abs_diff(0) as Self }
                fn op_signum(x: Self) -> Self { Ord::cmp(&x, &0) as Self }
                fn op_rem(x: Self, y: Self) -> Self { if y == 0 { 0 } else { x.wrapping_rem(y) } }
                fn op_rem_euclid(x: Self, y: Self) -> Self {
                    if y == 0 { 0 } else { x.wrapping_rem_euclid(y) }
                }
                fn op_div_euclid(x: Self, y: Self) -> Self {
                    if y == 0 { 0 } else { x.wrapping_div_euclid(y) }
                }
                fn op_total_lt(x: Self, y: Self) -> bool { x < y }
                fn op_total_eq(x: Self, y: Self) -> bool { x == y }
            }
        }

        #[diagnostic::do_not_recommend]
        impl Integer for $integer {
            const BITS: u32 = Self::BITS;
            type Unsigned = $unsigned;

            inlined! {
                fn op_saturating_add(x: Self, y: Self) -> Self { x.saturating_add(y) }
                fn op_saturating_sub(x: Self, y: Self) -> Self { x.saturating_sub(y) }
                fn op_saturating_mul(x: Self, y: Self) -> Self { x.saturating_mul(y) }
                fn op_overflowing_add(x: Self, y: Self) -> (Self, bool) { x.overflowing_add(y) }
                fn op_overflowing_sub(x: Self, y: Self) -> (Self, bool) { x.overflowing_sub(y) }
                fn op_overflowing_mul(x: Self, y: Self) -> (Self, bool) { x.overflowing_mul(y) }
                fn op_pow(x: Self, exponent: u32) -> Self { x.wrapping_pow(exponent) }
                fn op_abs_diff(x: Self, y: Self) -> $unsigned { x.abs_diff(y) }
                fn op_isqrt(x: Self) -> Self { Ord::max(x, 0).isqrt() }
                fn op_count_ones(x: Self) -> u32 { x.count_ones() }
                fn op_count_zeros(x: Self) -> u32 { x.count_zeros() }
                fn op_leading_zeros(x: Self) -> u32 { x.leading_zeros() }
                fn op_trailing_zeros(x: Self) -> u32 { x.trailing_zeros() }
                fn op_swap_bytes(x: Self) -> Self { x.swap_bytes() }
                fn op_reverse_bits(x: Self) -> Self { x.reverse_bits() }
                fn op_rotate_left(x: Self, bits: u32) -> Self { x.rotate_left(bits) }
                fn op_rotate_right(x: Self, bits: u32) -> Self { x.rotate_right(bits) }
                fn op_unbounded_shl(x: Self, bits: u32) -> Self { x.unbounded_shl(bits) }
                fn op_unbounded_shr(x: Self, bits: u32) -> Self { x.unbounded_shr(bits) }
                fn op_shl(x: Self, bits: impl Integer) -> Self { x.wrapping_shl(cast(bits)) }
                fn op_shr(x: Self, bits: impl Integer) -> Self { x.wrapping_shr(cast(bits)) }
            }
        }
    )*};
}

integers! {
    i8: u8, cast_i64, to_i8;
    i16: u16, cast_i64, to_i16;
    i32: u32, cast_i64, to_i32;
    i64: u64, cast_i64, to_i64;
    i128: u128, cast_i128, to_i128;
    isize: usize, cast_i64, to_isize;
    u8: u8, cast_u64, to_u8;
    u16: u16, cast_u64, to_u16;
    u32: u32, cast_u64, to_u32;
    u64: u64, cast_u64, to_u64;
    u128: u128, cast_u128, to_u128;
    usize: usize, cast_u64, to_usize;
}

macro_rules! bits {
    ($($type:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Bits for $type {
            inlined! {
                fn op_and(x: Self, y: Self) -> Self { x & y }
                fn op_or(x: Self, y: Self) -> Self { x | y }
                fn op_xor(x: Self, y: Self) -> Self { x ^ y }
                fn op_not(x: Self) -> Self { !x }
            }
        }
    )*};
}

bits!(bool i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);
