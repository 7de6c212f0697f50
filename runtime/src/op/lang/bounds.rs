//! The kinds of number, as bounds for ops and helpers that are generic.
//!
//! The hidden functions are the language's operators and methods.

use super::value::{Bits, Cast, Equal, seal::Primitive};
use crate::element::{self, Quad, Reducible};

/// Any integer, real or complex element.
///
/// In [`reduce_op!`](crate::reduce_op) this bound gives `+ - *`, comparisons, `min`, `max`, `clamp`,
/// `div_or`, division by a constant, integer literals, and `as T`.
///
/// ```
/// use reducible::{Complex, Number, Op, reduce_op};
///
/// reduce_op! {
///     op AddTwice<T: Number>(a: T, b: T) {
///         a + 2 * b
///     }
/// }
///
/// assert_eq!(AddTwice.combine(1u8, 3), 7);
/// assert_eq!(AddTwice.combine(Complex::new(1.0, 0.5), Complex::new(0.0, 1.0)).im, 2.5);
/// ```
#[diagnostic::on_unimplemented(
    message = "this needs a number, and `{Self}` is not one",
    label = "not a number",
    note = "an op never runs a type's own operators or methods: work on its fields or items, \
            or call an op, as in `Sum.combine(a, b)`",
    note = "a type parameter needs a bound, such as `Number`"
)]
pub trait Number: Reducible + Primitive + Equal {
    /// Zero; for a float, +0.
    const ZERO: Self;
    /// One.
    const ONE: Self;

    hidden! {
        fn add(x: Self, y: Self) -> Self;
        fn sub(x: Self, y: Self) -> Self;
        fn mul(x: Self, y: Self) -> Self;
        fn div(x: Self, y: Self) -> Self;
        fn neg(x: Self) -> Self;
        fn min(x: Self, y: Self) -> Self;
        fn max(x: Self, y: Self) -> Self;
        fn lt(x: Self, y: Self) -> bool;
        fn le(x: Self, y: Self) -> bool;
        fn cast_i64(x: i64) -> Self;
        fn cast_u64(x: u64) -> Self;
        fn cast_i128(x: i128) -> Self;
        fn cast_u128(x: u128) -> Self;
        fn cast_f32(x: f32) -> Self;
        fn cast_f64(x: f64) -> Self;
        fn cast_quad(x: Quad) -> Self;
    }
    inlined! {
        fn clamp(x: Self, low: Self, high: Self) -> Self { Self::min(Self::max(x, low), high) }
        fn div_or(x: Self, y: Self, fallback: Self) -> Self {
            if Self::equal(y, Self::ZERO) { fallback } else { Self::div(x, y) }
        }
    }
}

/// An integer or a real number: a [`Number`] that is not complex.
///
/// It adds `abs`, `signum`, `rem_or`, remainders by a constant, the total comparisons, and casts to
/// other numbers.
#[diagnostic::on_unimplemented(
    message = "this needs an integer or a real number, and `{Self}` is neither",
    label = "not an integer or a real number",
    note = "an op never runs a type's own operators or methods: work on its fields or items",
    note = "a type parameter needs the bound `Scalar`, `Integer` or `Real`"
)]
pub trait Scalar: Number + Cast {
    /// The least finite value.
    const MIN: Self;
    /// The greatest finite value.
    const MAX: Self;

    hidden! {
        fn abs(x: Self) -> Self;
        fn signum(x: Self) -> Self;
        fn rem(x: Self, y: Self) -> Self;
        fn rem_euclid(x: Self, y: Self) -> Self;
        fn div_euclid(x: Self, y: Self) -> Self;
        fn total_lt(x: Self, y: Self) -> bool;
        fn total_eq(x: Self, y: Self) -> bool;
    }
    inlined! {
        fn total_gt(x: Self, y: Self) -> bool { Self::total_lt(y, x) }
        fn total_le(x: Self, y: Self) -> bool { !Self::total_lt(y, x) }
        fn total_ge(x: Self, y: Self) -> bool { !Self::total_lt(x, y) }
        fn total_ne(x: Self, y: Self) -> bool { !Self::total_eq(x, y) }
        fn rem_or(x: Self, y: Self, fallback: Self) -> Self {
            if Self::equal(y, Self::ZERO) { fallback } else { Self::rem(x, y) }
        }
    }
}

/// A built-in integer, of any width and sign.
///
/// It adds `& | ^ ! << >>`, `pow`, `isqrt`, `ilog2`, and the saturating, overflowing and bit-counting methods.
#[diagnostic::on_unimplemented(
    message = "this needs an integer, and `{Self}` is not one",
    label = "not an integer",
    note = "convert a number with `as`, or take a float's bits with `to_bits()`",
    note = "a type parameter needs the bound `Integer`"
)]
pub trait Integer: Scalar + Bits {
    /// The width in bits.
    const BITS: u32;
    /// The unsigned integer of the same width.
    type Unsigned: Integer;

    hidden! {
        fn saturating_add(x: Self, y: Self) -> Self;
        fn saturating_sub(x: Self, y: Self) -> Self;
        fn saturating_mul(x: Self, y: Self) -> Self;
        fn overflowing_add(x: Self, y: Self) -> (Self, bool);
        fn overflowing_sub(x: Self, y: Self) -> (Self, bool);
        fn overflowing_mul(x: Self, y: Self) -> (Self, bool);
        fn pow(x: Self, exponent: u32) -> Self;
        fn abs_diff(x: Self, y: Self) -> Self::Unsigned;
        fn isqrt(x: Self) -> Self;
        fn count_ones(x: Self) -> u32;
        fn count_zeros(x: Self) -> u32;
        fn leading_zeros(x: Self) -> u32;
        fn trailing_zeros(x: Self) -> u32;
        fn swap_bytes(x: Self) -> Self;
        fn reverse_bits(x: Self) -> Self;
        fn rotate_left(x: Self, bits: u32) -> Self;
        fn rotate_right(x: Self, bits: u32) -> Self;
        fn unbounded_shl(x: Self, bits: u32) -> Self;
        fn unbounded_shr(x: Self, bits: u32) -> Self;
        fn shl(x: Self, bits: impl Integer) -> Self;
        fn shr(x: Self, bits: impl Integer) -> Self;
    }
    inlined! {
        fn unsigned_abs(x: Self) -> Self::Unsigned { Self::abs_diff(x, Self::ZERO) }
        fn div_ceil(x: Self, y: Self) -> Self {
            let (quotient, rest) = (Self::div(x, y), Self::rem(x, y));
            let same_sign = Self::lt(rest, Self::ZERO) == Self::lt(y, Self::ZERO);
            let rounded_down = same_sign & !Self::equal(rest, Self::ZERO);
            Self::add(quotient, Self::cast_u64(rounded_down.into()))
        }
    }
}

/// A real or complex number: a [`Number`] that is not an integer.
///
/// It adds `/` by any value, `recip`, `powi`, and literals such as `0.5`.
#[diagnostic::on_unimplemented(
    message = "this needs a real or complex number, and `{Self}` is neither",
    label = "not a real or complex number",
    note = "convert an integer with `as`",
    note = "a type parameter needs the bound `Fractional` or `Real`"
)]
pub trait Fractional: Number {
    inlined! {
        fn recip(x: Self) -> Self { Self::div(Self::ONE, x) }

        // Rust's own `powi` may round differently on each platform.
        fn powi(x: Self, exponent: i32) -> Self {
            let (mut power, mut square, mut bits) = (Self::ONE, x, exponent.unsigned_abs());
            while bits != 0 {
                if bits & 1 == 1 {
                    power = Self::mul(power, square);
                }
                (square, bits) = (Self::mul(square, square), bits >> 1);
            }
            if exponent < 0 { Self::recip(power) } else { power }
        }
    }
}

/// `f32`, `f64` or [`Quad`], and with the `f128` feature that crate's type.
///
/// It adds `sqrt`, `mul_add`, `copysign`, rounding, `frexp`, `ldexp`, `is_nan` and its kin, and bit casts.
#[diagnostic::on_unimplemented(
    message = "this needs a real number, and `{Self}` is not one",
    label = "not `f32`, `f64` or `Quad`",
    note = "convert an integer with `as`, or use the fields of a struct or a complex number",
    note = "a type parameter needs the bound `Real`"
)]
pub trait Real: Scalar + Fractional + element::Real {
    /// The gap between one and the next larger number.
    const EPSILON: Self;
    /// The smallest positive normal number.
    const MIN_POSITIVE: Self;
    /// Positive infinity.
    const INFINITY: Self;
    /// Negative infinity.
    const NEG_INFINITY: Self;
    /// A quiet NaN.
    const NAN: Self;
    /// The number of significant bits.
    const MANTISSA_DIGITS: u32;
    /// The unsigned integer of the same width.
    type Bits: Integer;

    hidden! {
        fn sqrt(x: Self) -> Self;
        fn floor(x: Self) -> Self;
        fn ceil(x: Self) -> Self;
        fn trunc(x: Self) -> Self;
        fn fract(x: Self) -> Self;
        fn round(x: Self) -> Self;
        fn round_ties_even(x: Self) -> Self;
        fn copysign(x: Self, sign: Self) -> Self;
        fn mul_add(x: Self, y: Self, z: Self) -> Self;
        fn is_nan(x: Self) -> bool;
        fn is_finite(x: Self) -> bool;
        fn is_infinite(x: Self) -> bool;
        fn is_sign_negative(x: Self) -> bool;
        fn is_sign_positive(x: Self) -> bool;
        fn to_bits(x: Self) -> Self::Bits;
        fn from_bits(bits: Self::Bits) -> Self;
    }
}

macro_rules! transcendental {
    ($($name:ident($($arg:ident),*) = $libm:ident,)*) => {
        /// A [`Real`] with `exp`, `ln`, `powf`, `hypot`, trigonometry and the like. Each real is one.
        ///
        /// They are [`Quad`]'s own or the `libm` crate's, and so give the same bits on every host.
        #[diagnostic::on_unimplemented(
            message = "this function is only for real numbers, not `{Self}`",
            label = "not `f32`, `f64` or `Quad`",
            note = "convert the number with `as f64`",
            note = "a type parameter needs the bound `Transcendental`"
        )]
        pub trait Transcendental: Real {
            hidden! { $(fn $name($($arg: Self),*) -> Self;)* }
        }

        #[diagnostic::do_not_recommend]
        impl Transcendental for f32 {
            inlined! { $(fn $name($($arg: Self),*) -> Self { libm::Libm::<Self>::$libm($($arg),*) })* }
        }

        #[diagnostic::do_not_recommend]
        impl Transcendental for f64 {
            inlined! { $(fn $name($($arg: Self),*) -> Self { libm::Libm::<Self>::$libm($($arg),*) })* }
        }

        #[diagnostic::do_not_recommend]
        impl Transcendental for Quad {
            inlined! { $(fn $name($($arg: Self),*) -> Self { Quad::$name($($arg),*) })* }
        }

        #[cfg(feature = "f128")]
        #[diagnostic::do_not_recommend]
        impl Transcendental for f128::f128 {
            inlined! { $(fn $name($($arg: Self),*) -> Self { Quad::$name($($arg.into()),*).into() })* }
        }
    };
}

transcendental! {
    exp(x) = exp, exp2(x) = exp2, exp_m1(x) = expm1,
    ln(x) = log, ln_1p(x) = log1p, log2(x) = log2, log10(x) = log10,
    powf(x, y) = pow, cbrt(x) = cbrt, hypot(x, y) = hypot,
    sin(x) = sin, cos(x) = cos, tan(x) = tan,
    asin(x) = asin, acos(x) = acos, atan(x) = atan, atan2(y, x) = atan2,
    sinh(x) = sinh, cosh(x) = cosh, tanh(x) = tanh,
    asinh(x) = asinh, acosh(x) = acosh, atanh(x) = atanh,
}
