//! The language's operators on `f16` and `bf16`. Each result is rounded once.

use half::{bf16, f16};

use super::value::{Cast, Equal, seal};
use super::{Fractional, Number, Real, Scalar};
use crate::element::Quad;
use crate::element::halves::{Half, odd_from_f64, odd_from_integer, odd_from_quad, odd_mul_add};
use crate::op::{Max, Min, Op};

const SIGN: u16 = 1 << 15;

macro_rules! halves {
    ($($half:ident)*) => {$(
        impl seal::Primitive for $half {}
        impl seal::BuiltIn for $half {}

        #[diagnostic::do_not_recommend]
        impl Fractional for $half {}

        #[diagnostic::do_not_recommend]
        impl Equal for $half {
            inlined! { fn equal(x: Self, y: Self) -> bool { x.wide() == y.wide() } }
        }

        #[diagnostic::do_not_recommend]
        impl Cast for $half {
            #[inline(always)]
            fn cast<T: Number>(x: Self) -> T {
                T::cast_f32(x.wide())
            }
        }

        #[diagnostic::do_not_recommend]
        impl Number for $half {
            const ZERO: Self = $half::ZERO;
            const ONE: Self = $half::ONE;

            inlined! {
                fn op_add(x: Self, y: Self) -> Self { Self::narrow(x.wide() + y.wide()) }
                fn op_sub(x: Self, y: Self) -> Self { Self::narrow(x.wide() - y.wide()) }
                fn op_mul(x: Self, y: Self) -> Self { Self::narrow(x.wide() * y.wide()) }
                fn op_div(x: Self, y: Self) -> Self { Self::narrow(x.wide() / y.wide()) }
                fn op_neg(x: Self) -> Self { -x }
                fn op_min(x: Self, y: Self) -> Self { Min.apply(x, y) }
                fn op_max(x: Self, y: Self) -> Self { Max.apply(x, y) }
                fn op_lt(x: Self, y: Self) -> bool { x.wide() < y.wide() }
                fn op_le(x: Self, y: Self) -> bool { x.wide() <= y.wide() }
                fn cast_i64(x: i64) -> Self { Self::cast_i128(x.into()) }
                fn cast_u64(x: u64) -> Self { Self::cast_u128(x.into()) }
                fn cast_i128(x: i128) -> Self { Self::narrow(odd_from_integer(x < 0, x.unsigned_abs())) }
                fn cast_u128(x: u128) -> Self { Self::narrow(odd_from_integer(false, x)) }
                fn cast_f32(x: f32) -> Self { Self::narrow(x) }
                fn cast_f64(x: f64) -> Self { Self::narrow(odd_from_f64(x)) }
                fn cast_quad(x: Quad) -> Self { Self::narrow(odd_from_quad(x)) }
            }
        }

        #[diagnostic::do_not_recommend]
        impl Scalar for $half {
            const MIN: Self = $half::MIN;
            const MAX: Self = $half::MAX;

            inlined! {
                fn op_abs(x: Self) -> Self { Self::from_bits(x.to_bits() & !SIGN) }
                fn op_signum(x: Self) -> Self { Self::narrow(x.wide().signum()) }
                fn op_rem(x: Self, y: Self) -> Self { Self::narrow(x.wide() % y.wide()) }
                fn op_rem_euclid(x: Self, y: Self) -> Self { Self::narrow(x.wide().rem_euclid(y.wide())) }
                fn op_div_euclid(x: Self, y: Self) -> Self { Self::narrow(x.wide().div_euclid(y.wide())) }
                fn op_total_lt(x: Self, y: Self) -> bool { x.total_cmp(&y).is_lt() }
                fn op_total_eq(x: Self, y: Self) -> bool { x.to_bits() == y.to_bits() }
            }
        }

        #[diagnostic::do_not_recommend]
        impl Real for $half {
            const EPSILON: Self = $half::EPSILON;
            const MIN_POSITIVE: Self = $half::MIN_POSITIVE;
            const INFINITY: Self = $half::INFINITY;
            const NEG_INFINITY: Self = $half::NEG_INFINITY;
            const NAN: Self = $half::NAN;
            const MANTISSA_DIGITS: u32 = $half::MANTISSA_DIGITS;
            type Bits = u16;

            inlined! {
                fn op_floor(x: Self) -> Self { Self::narrow(x.wide().floor()) }
                fn op_ceil(x: Self) -> Self { Self::narrow(x.wide().ceil()) }
                fn op_trunc(x: Self) -> Self { Self::narrow(x.wide().trunc()) }
                fn op_fract(x: Self) -> Self { Self::narrow(x.wide().fract()) }
                fn op_round(x: Self) -> Self { Self::narrow(x.wide().round()) }
                fn op_round_ties_even(x: Self) -> Self { Self::narrow(x.wide().round_ties_even()) }
                fn op_sqrt(x: Self) -> Self { Self::narrow(x.wide().sqrt()) }
                fn op_copysign(x: Self, sign: Self) -> Self { x.copysign(sign) }
                fn op_mul_add(x: Self, y: Self, z: Self) -> Self {
                    Self::narrow(odd_mul_add(x.wide(), y.wide(), z.wide()))
                }
                fn op_is_nan(x: Self) -> bool { x.is_nan() }
                fn op_is_finite(x: Self) -> bool { x.is_finite() }
                fn op_is_infinite(x: Self) -> bool { x.is_infinite() }
                fn op_is_sign_negative(x: Self) -> bool { x.is_sign_negative() }
                fn op_is_sign_positive(x: Self) -> bool { x.is_sign_positive() }
                fn op_to_bits(x: Self) -> u16 { x.to_bits() }
                fn op_from_bits(bits: u16) -> Self { Self::from_bits(bits) }
            }
        }
    )*};
}

halves!(f16 bf16);
