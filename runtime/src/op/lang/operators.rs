//! The language's operators and methods, as functions.
//!
//! A direct call of the trait's function would report a wrong type once for each supertrait. And
//! rustc quotes these lines in its errors, so they are spelt out, not made by a macro.

#![allow(missing_docs)]

use super::value::{Bits, Equal};
use super::{Fractional, Integer, Number, Real, Scalar, Transcendental};

#[inline(always)]
pub fn equal<T: Equal>(x: T, y: T) -> bool { T::equal(x, y) }
#[inline(always)]
pub fn unequal<T: Equal>(x: T, y: T) -> bool { T::unequal(x, y) }

#[inline(always)]
pub fn and<T: Bits>(x: T, y: T) -> T { T::op_and(x, y) }
#[inline(always)]
pub fn or<T: Bits>(x: T, y: T) -> T { T::op_or(x, y) }
#[inline(always)]
pub fn xor<T: Bits>(x: T, y: T) -> T { T::op_xor(x, y) }
#[inline(always)]
pub fn not<T: Bits>(x: T) -> T { T::op_not(x) }

#[inline(always)]
pub fn add<T: Number>(x: T, y: T) -> T { T::op_add(x, y) }
#[inline(always)]
pub fn sub<T: Number>(x: T, y: T) -> T { T::op_sub(x, y) }
#[inline(always)]
pub fn mul<T: Number>(x: T, y: T) -> T { T::op_mul(x, y) }
#[inline(always)]
pub fn div<T: Number>(x: T, y: T) -> T { T::op_div(x, y) }
#[inline(always)]
pub fn min<T: Number>(x: T, y: T) -> T { T::op_min(x, y) }
#[inline(always)]
pub fn max<T: Number>(x: T, y: T) -> T { T::op_max(x, y) }
#[inline(always)]
pub fn neg<T: Number>(x: T) -> T { T::op_neg(x) }
#[inline(always)]
pub fn clamp<T: Number>(x: T, y: T, z: T) -> T { T::op_clamp(x, y, z) }
#[inline(always)]
pub fn div_or<T: Number>(x: T, y: T, z: T) -> T { T::op_div_or(x, y, z) }

#[inline(always)]
pub fn abs<T: Scalar>(x: T) -> T { T::op_abs(x) }
#[inline(always)]
pub fn signum<T: Scalar>(x: T) -> T { T::op_signum(x) }
#[inline(always)]
pub fn rem<T: Scalar>(x: T, y: T) -> T { T::op_rem(x, y) }
#[inline(always)]
pub fn rem_euclid<T: Scalar>(x: T, y: T) -> T { T::op_rem_euclid(x, y) }
#[inline(always)]
pub fn div_euclid<T: Scalar>(x: T, y: T) -> T { T::op_div_euclid(x, y) }
#[inline(always)]
pub fn rem_or<T: Scalar>(x: T, y: T, fallback: T) -> T { T::op_rem_or(x, y, fallback) }
#[inline(always)]
pub fn total_lt<T: Scalar>(x: T, y: T) -> bool { T::op_total_lt(x, y) }
#[inline(always)]
pub fn total_le<T: Scalar>(x: T, y: T) -> bool { T::op_total_le(x, y) }
#[inline(always)]
pub fn total_gt<T: Scalar>(x: T, y: T) -> bool { T::op_total_gt(x, y) }
#[inline(always)]
pub fn total_ge<T: Scalar>(x: T, y: T) -> bool { T::op_total_ge(x, y) }
#[inline(always)]
pub fn total_eq<T: Scalar>(x: T, y: T) -> bool { T::op_total_eq(x, y) }
#[inline(always)]
pub fn total_ne<T: Scalar>(x: T, y: T) -> bool { T::op_total_ne(x, y) }

#[inline(always)]
pub fn saturating_add<T: Integer>(x: T, y: T) -> T { T::op_saturating_add(x, y) }
#[inline(always)]
pub fn saturating_sub<T: Integer>(x: T, y: T) -> T { T::op_saturating_sub(x, y) }
#[inline(always)]
pub fn saturating_mul<T: Integer>(x: T, y: T) -> T { T::op_saturating_mul(x, y) }
#[inline(always)]
pub fn div_ceil<T: Integer>(x: T, y: T) -> T { T::op_div_ceil(x, y) }
#[inline(always)]
pub fn overflowing_add<T: Integer>(x: T, y: T) -> (T, bool) { T::op_overflowing_add(x, y) }
#[inline(always)]
pub fn overflowing_sub<T: Integer>(x: T, y: T) -> (T, bool) { T::op_overflowing_sub(x, y) }
#[inline(always)]
pub fn overflowing_mul<T: Integer>(x: T, y: T) -> (T, bool) { T::op_overflowing_mul(x, y) }
#[inline(always)]
pub fn pow<T: Integer>(x: T, n: u32) -> T { T::op_pow(x, n) }
#[inline(always)]
pub fn rotate_left<T: Integer>(x: T, n: u32) -> T { T::op_rotate_left(x, n) }
#[inline(always)]
pub fn rotate_right<T: Integer>(x: T, n: u32) -> T { T::op_rotate_right(x, n) }
#[inline(always)]
pub fn unbounded_shl<T: Integer>(x: T, n: u32) -> T { T::op_unbounded_shl(x, n) }
#[inline(always)]
pub fn unbounded_shr<T: Integer>(x: T, n: u32) -> T { T::op_unbounded_shr(x, n) }
#[inline(always)]
pub fn shl<T: Integer>(x: T, bits: impl Integer) -> T { T::op_shl(x, bits) }
#[inline(always)]
pub fn shr<T: Integer>(x: T, bits: impl Integer) -> T { T::op_shr(x, bits) }
#[inline(always)]
pub fn abs_diff<T: Integer>(x: T, y: T) -> T::Unsigned { T::op_abs_diff(x, y) }
#[inline(always)]
pub fn unsigned_abs<T: Integer>(x: T) -> T::Unsigned { T::op_unsigned_abs(x) }
#[inline(always)]
pub fn count_ones<T: Integer>(x: T) -> u32 { T::op_count_ones(x) }
#[inline(always)]
pub fn count_zeros<T: Integer>(x: T) -> u32 { T::op_count_zeros(x) }
#[inline(always)]
pub fn leading_zeros<T: Integer>(x: T) -> u32 { T::op_leading_zeros(x) }
#[inline(always)]
pub fn trailing_zeros<T: Integer>(x: T) -> u32 { T::op_trailing_zeros(x) }
#[inline(always)]
pub fn swap_bytes<T: Integer>(x: T) -> T { T::op_swap_bytes(x) }
#[inline(always)]
pub fn reverse_bits<T: Integer>(x: T) -> T { T::op_reverse_bits(x) }

#[inline(always)]
pub fn recip<T: Fractional>(x: T) -> T { T::op_recip(x) }
#[inline(always)]
pub fn powi<T: Fractional>(x: T, exponent: i32) -> T { T::op_powi(x, exponent) }

#[inline(always)]
pub fn sqrt<T: Real>(x: T) -> T { T::op_sqrt(x) }
#[inline(always)]
pub fn floor<T: Real>(x: T) -> T { T::op_floor(x) }
#[inline(always)]
pub fn ceil<T: Real>(x: T) -> T { T::op_ceil(x) }
#[inline(always)]
pub fn trunc<T: Real>(x: T) -> T { T::op_trunc(x) }
#[inline(always)]
pub fn fract<T: Real>(x: T) -> T { T::op_fract(x) }
#[inline(always)]
pub fn round<T: Real>(x: T) -> T { T::op_round(x) }
#[inline(always)]
pub fn round_ties_even<T: Real>(x: T) -> T { T::op_round_ties_even(x) }
#[inline(always)]
pub fn copysign<T: Real>(x: T, sign: T) -> T { T::op_copysign(x, sign) }
#[inline(always)]
pub fn mul_add<T: Real>(x: T, y: T, z: T) -> T { T::op_mul_add(x, y, z) }
#[inline(always)]
pub fn is_nan<T: Real>(x: T) -> bool { T::op_is_nan(x) }
#[inline(always)]
pub fn is_finite<T: Real>(x: T) -> bool { T::op_is_finite(x) }
#[inline(always)]
pub fn is_infinite<T: Real>(x: T) -> bool { T::op_is_infinite(x) }
#[inline(always)]
pub fn is_sign_negative<T: Real>(x: T) -> bool { T::op_is_sign_negative(x) }
#[inline(always)]
pub fn is_sign_positive<T: Real>(x: T) -> bool { T::op_is_sign_positive(x) }
#[inline(always)]
pub fn to_bits<T: Real>(x: T) -> T::Bits { T::op_to_bits(x) }
#[inline(always)]
pub fn from_bits<T: Real>(bits: T::Bits) -> T { T::op_from_bits(bits) }

#[inline(always)]
pub fn exp<T: Transcendental>(x: T) -> T { T::op_exp(x) }
#[inline(always)]
pub fn exp2<T: Transcendental>(x: T) -> T { T::op_exp2(x) }
#[inline(always)]
pub fn exp_m1<T: Transcendental>(x: T) -> T { T::op_exp_m1(x) }
#[inline(always)]
pub fn ln<T: Transcendental>(x: T) -> T { T::op_ln(x) }
#[inline(always)]
pub fn ln_1p<T: Transcendental>(x: T) -> T { T::op_ln_1p(x) }
#[inline(always)]
pub fn log2<T: Transcendental>(x: T) -> T { T::op_log2(x) }
#[inline(always)]
pub fn log10<T: Transcendental>(x: T) -> T { T::op_log10(x) }
#[inline(always)]
pub fn cbrt<T: Transcendental>(x: T) -> T { T::op_cbrt(x) }
#[inline(always)]
pub fn sin<T: Transcendental>(x: T) -> T { T::op_sin(x) }
#[inline(always)]
pub fn cos<T: Transcendental>(x: T) -> T { T::op_cos(x) }
#[inline(always)]
pub fn tan<T: Transcendental>(x: T) -> T { T::op_tan(x) }
#[inline(always)]
pub fn asin<T: Transcendental>(x: T) -> T { T::op_asin(x) }
#[inline(always)]
pub fn acos<T: Transcendental>(x: T) -> T { T::op_acos(x) }
#[inline(always)]
pub fn atan<T: Transcendental>(x: T) -> T { T::op_atan(x) }
#[inline(always)]
pub fn sinh<T: Transcendental>(x: T) -> T { T::op_sinh(x) }
#[inline(always)]
pub fn cosh<T: Transcendental>(x: T) -> T { T::op_cosh(x) }
#[inline(always)]
pub fn tanh<T: Transcendental>(x: T) -> T { T::op_tanh(x) }
#[inline(always)]
pub fn asinh<T: Transcendental>(x: T) -> T { T::op_asinh(x) }
#[inline(always)]
pub fn acosh<T: Transcendental>(x: T) -> T { T::op_acosh(x) }
#[inline(always)]
pub fn atanh<T: Transcendental>(x: T) -> T { T::op_atanh(x) }
#[inline(always)]
pub fn powf<T: Transcendental>(x: T, y: T) -> T { T::op_powf(x, y) }
#[inline(always)]
pub fn hypot<T: Transcendental>(x: T, y: T) -> T { T::op_hypot(x, y) }
#[inline(always)]
pub fn atan2<T: Transcendental>(x: T, y: T) -> T { T::op_atan2(x, y) }
