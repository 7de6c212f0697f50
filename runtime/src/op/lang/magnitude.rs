//! The language's methods on the size of a number. Each is total, and the same for every format.

use super::operators::*;
use super::{Integer, Number, Real, cast, lt};

/// `x.isqrt()`, which is zero for a negative number.
#[inline(always)]
pub fn isqrt<T: Integer>(x: T) -> T {
    T::op_isqrt(x)
}

/// `x.ilog2()`, which is zero for a number below one.
#[inline(always)]
pub fn ilog2<T: Integer>(x: T) -> u32 {
    T::BITS - 1 - leading_zeros(max(x, T::ONE))
}

/// `x.frexp()`: a fraction from 0.5 up to 1, and its exponent. Zero, infinities and NaN stay, with 0.
#[inline(always)]
pub fn frexp<T: Real>(x: T) -> (T, i32) {
    let digits = T::MANTISSA_DIGITS as i32;
    let boost = if lt(abs(x), T::MIN_POSITIVE) { digits } else { 0 };
    let bits = to_bits(mul(abs(x), power_of_two(boost)));
    let field = shr(bits, digits - 1);
    let fraction = or(sub(bits, shl(field, digits - 1)), to_bits(power_of_two::<T>(-1)));
    if is_finite(x) & !equal(x, <T as Number>::ZERO) {
        (copysign(from_bits(fraction), x), cast::<i32, _>(field) - bias::<T>() + 1 - boost)
    } else {
        (x, 0)
    }
}

/// `x.ldexp(exponent)`: `x` times two to that power, rounded once.
#[inline(always)]
pub fn ldexp<T: Real>(x: T, exponent: i32) -> T {
    let ((fraction, own), bias) = (frexp(x), bias::<T>());
    // Past these ends the result is zero or infinite already.
    let total =
        Ord::clamp(own.saturating_add(exponent), -bias - T::MANTISSA_DIGITS as i32, bias + 2);
    // The first product is a normal number, so only the second can round.
    let first = Ord::clamp(total, 2 - bias, bias);
    mul(mul(fraction, power_of_two(first)), power_of_two(total - first))
}

#[inline(always)]
fn bias<T: Real>() -> i32 {
    (1 << (<T::Bits as Integer>::BITS - T::MANTISSA_DIGITS - 1)) - 1
}

/// The exponent is that of a normal number.
#[inline(always)]
fn power_of_two<T: Real>(exponent: i32) -> T {
    from_bits(shl(cast::<T::Bits, _>(exponent + bias::<T>()), T::MANTISSA_DIGITS - 1))
}
