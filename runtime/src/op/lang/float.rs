//! The language's operators on real numbers.

use super::value::{Cast, Equal, seal};
use super::{Fractional, Number, Real, Scalar};
use crate::element::Quad;
use crate::op::{Max, Min, Op};

/// `$real` computes as `$core`, which has the same bits: only `f128::f128` differs from its core.
macro_rules! real {
    ($real:ty as $core:ident, $bits:ty, $cast_self:ident, $one:expr,
     { $($cast:ident($x:ident: $source:ty) = $converted:expr,)* }) => {
        const _: () = {
            #[inline(always)]
            const fn wrap(core: $core) -> $real {
                // SAFETY: the two are the same size, and admit any bits.
                unsafe { std::mem::transmute_copy(&core) }
            }

            #[inline(always)]
            fn core(real: $real) -> $core {
                real.into()
            }

            impl seal::Primitive for $real {}
            impl seal::BuiltIn for $real {}

            #[diagnostic::do_not_recommend]
            impl Fractional for $real {}

            #[diagnostic::do_not_recommend]
            impl Equal for $real {
                inlined! { fn equal(x: Self, y: Self) -> bool { core(x) == core(y) } }
            }

            #[diagnostic::do_not_recommend]
            impl Cast for $real {
                #[inline(always)]
                fn cast<T: Number>(x: Self) -> T {
                    T::$cast_self(core(x))
                }
            }

            #[diagnostic::do_not_recommend]
            impl Number for $real {
                const ZERO: Self = wrap($core::from_bits(0));
                const ONE: Self = wrap($one);

                inlined! {
                    fn op_add(x: Self, y: Self) -> Self { wrap(core(x) + core(y)) }
                    fn op_sub(x: Self, y: Self) -> Self { wrap(core(x) - core(y)) }
                    fn op_mul(x: Self, y: Self) -> Self { wrap(core(x) * core(y)) }
                    fn op_div(x: Self, y: Self) -> Self { wrap(core(x) / core(y)) }
                    fn op_neg(x: Self) -> Self { wrap(-core(x)) }
                    fn op_min(x: Self, y: Self) -> Self { wrap(Min.apply(core(x), core(y))) }
                    fn op_max(x: Self, y: Self) -> Self { wrap(Max.apply(core(x), core(y))) }
                    fn op_lt(x: Self, y: Self) -> bool { core(x) < core(y) }
                    fn op_le(x: Self, y: Self) -> bool { core(x) <= core(y) }
                    $(fn $cast($x: $source) -> Self { wrap($converted) })*
                }
            }

            #[diagnostic::do_not_recommend]
            impl Scalar for $real {
                const MIN: Self = wrap($core::MIN);
                const MAX: Self = wrap($core::MAX);

                inlined! {
                    fn op_abs(x: Self) -> Self { wrap(core(x).abs()) }
                    fn op_signum(x: Self) -> Self { wrap(core(x).signum()) }
                    fn op_rem(x: Self, y: Self) -> Self { wrap(core(x) % core(y)) }
                    fn op_rem_euclid(x: Self, y: Self) -> Self { wrap(core(x).rem_euclid(core(y))) }
                    fn op_div_euclid(x: Self, y: Self) -> Self { wrap(core(x).div_euclid(core(y))) }
                    fn op_total_lt(x: Self, y: Self) -> bool { core(x).total_cmp(&core(y)).is_lt() }
                    fn op_total_eq(x: Self, y: Self) -> bool { core(x).to_bits() == core(y).to_bits() }
                }
            }

            #[diagnostic::do_not_recommend]
            impl Real for $real {
                const EPSILON: Self = wrap($core::EPSILON);
                const MIN_POSITIVE: Self = wrap($core::MIN_POSITIVE);
                const INFINITY: Self = wrap($core::INFINITY);
                const NEG_INFINITY: Self = wrap($core::NEG_INFINITY);
                const NAN: Self = wrap($core::NAN);
                const MANTISSA_DIGITS: u32 = $core::MANTISSA_DIGITS;
                type Bits = $bits;

                inlined! {
                    fn op_sqrt(x: Self) -> Self { wrap(core(x).sqrt()) }
                    fn op_floor(x: Self) -> Self { wrap(core(x).floor()) }
                    fn op_ceil(x: Self) -> Self { wrap(core(x).ceil()) }
                    fn op_trunc(x: Self) -> Self { wrap(core(x).trunc()) }
                    fn op_fract(x: Self) -> Self { wrap(core(x).fract()) }
                    fn op_round(x: Self) -> Self { wrap(core(x).round()) }
                    fn op_round_ties_even(x: Self) -> Self { wrap(core(x).round_ties_even()) }
                    fn op_copysign(x: Self, sign: Self) -> Self { wrap(core(x).copysign(core(sign))) }
                    fn op_mul_add(x: Self, y: Self, z: Self) -> Self {
                        wrap(core(x).mul_add(core(y), core(z)))
                    }
                    fn op_is_nan(x: Self) -> bool { core(x).is_nan() }
                    fn op_is_finite(x: Self) -> bool { core(x).is_finite() }
                    fn op_is_infinite(x: Self) -> bool { core(x).is_infinite() }
                    fn op_is_sign_negative(x: Self) -> bool { core(x).is_sign_negative() }
                    fn op_is_sign_positive(x: Self) -> bool { core(x).is_sign_positive() }
                    fn op_to_bits(x: Self) -> $bits { core(x).to_bits() }
                    fn op_from_bits(bits: $bits) -> Self { wrap($core::from_bits(bits)) }
                }
            }
        };
    };
}

macro_rules! hardware {
    ($float:ident, $bits:ty, $cast_self:ident, $from_quad:ident) => {
        real!($float as $float, $bits, $cast_self, 1.0, {
            cast_i64(x: i64) = x as $float,
            cast_u64(x: u64) = x as $float,
            cast_i128(x: i128) = x as $float,
            cast_u128(x: u128) = x as $float,
            cast_f32(x: f32) = x as $float,
            cast_f64(x: f64) = x as $float,
            cast_quad(x: Quad) = x.$from_quad(),
        });
    };
}

macro_rules! quadruple {
    ($real:ty) => {
        real!($real as Quad, u128, cast_quad, Quad::ONE, {
            cast_i64(x: i64) = Quad::from_i64(x),
            cast_u64(x: u64) = Quad::from_u64(x),
            cast_i128(x: i128) = Quad::from_i128(x),
            cast_u128(x: u128) = Quad::from_u128(x),
            cast_f32(x: f32) = Quad::from_f32(x),
            cast_f64(x: f64) = Quad::from_f64(x),
            cast_quad(x: Quad) = x,
        });
    };
}

hardware!(f32, u32, cast_f32, to_f32);
hardware!(f64, u64, cast_f64, to_f64);
quadruple!(Quad);
#[cfg(feature = "f128")]
quadruple!(f128::f128);
