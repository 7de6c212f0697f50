//! The kinds of number, as bounds for generic ops and helpers, and for ordinary Rust.
//!
//! The hidden functions are the language's operators and methods. Ordinary Rust gets its own from the
//! supertraits, so a bound of num-traits' beside one of these adds no second method of one name.

use std::fmt::Debug;
use std::iter;
use std::ops::Neg;

use num_traits::{Float, NumAssign, NumCast, PrimInt};

use super::value::{Bits, Cast, Equal, seal::Primitive};
use crate::element::{self, Quad, Reducible};
use crate::op::arithmetic::Factor;
use crate::op::{BitAnd, BitOr, BitXor, LogicalAnd, LogicalOr, LogicalXor};
use crate::op::{Max, Min, Parts, Product, Sum};

/// Any integer, real or complex element.
///
/// This trait is sealed, and so are the narrower bounds [`Scalar`], [`Integer`], [`Fractional`],
/// [`Real`] and [`Transcendental`]: they can't be implemented outside this crate.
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
///
/// In ordinary Rust it gives Rust's own arithmetic operators and `==`, and the ops [`Sum`],
/// [`Product`], [`Min`] and [`Max`].
///
/// ```
/// use reducible::{Comm, Number, Result, Sum};
///
/// fn dot<T: Number>(world: &Comm, x: &[T], y: &[T]) -> Result<T> {
///     world.allreduce_one(x.iter().zip(y).map(|(&x, &y)| x * y).sum(), Sum)
/// }
///
/// assert_eq!(reducible::threads(2, |world| dot(world, &[1, 2], &[3, 4]))?, [22; 2]);
/// # Ok::<(), reducible::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "this needs a number, and `{Self}` is not one",
    label = "not a number",
    note = "an op never runs a type's own operators or methods: work on its fields or items, \
            or call an op, as in `Sum.combine(a, b)`",
    note = "a type parameter needs a bound, such as `Number`"
)]
pub trait Number:
    Reducible
    + Primitive
    + Equal
    + NumAssign
    + Debug
    + iter::Sum
    + iter::Product
    + Parts<Sum>
    + Parts<Product>
    + Parts<Min>
    + Parts<Max>
{
    /// Zero; for a float, +0.
    const ZERO: Self;
    /// One.
    const ONE: Self;

    hidden! {
        fn op_add(x: Self, y: Self) -> Self;
        fn op_sub(x: Self, y: Self) -> Self;
        fn op_mul(x: Self, y: Self) -> Self;
        fn op_div(x: Self, y: Self) -> Self;
        fn op_neg(x: Self) -> Self;
        fn op_min(x: Self, y: Self) -> Self;
        fn op_max(x: Self, y: Self) -> Self;
        fn op_lt(x: Self, y: Self) -> bool;
        fn op_le(x: Self, y: Self) -> bool;
        fn cast_i64(x: i64) -> Self;
        fn cast_u64(x: u64) -> Self;
        fn cast_i128(x: i128) -> Self;
        fn cast_u128(x: u128) -> Self;
        fn cast_f32(x: f32) -> Self;
        fn cast_f64(x: f64) -> Self;
        fn cast_quad(x: Quad) -> Self;
    }
    inlined! {
        fn op_clamp(x: Self, low: Self, high: Self) -> Self { Self::op_min(Self::op_max(x, low), high) }
        fn op_div_or(x: Self, y: Self, fallback: Self) -> Self {
            if Self::equal(y, Self::ZERO) { fallback } else { Self::op_div(x, y) }
        }
    }
}

/// An integer or a real number: a [`Number`] that is not complex.
///
/// It adds `abs`, `signum`, `rem_or`, remainders by a constant, the total comparisons, and casts to
/// other numbers. Ordinary Rust gets `<` and num-traits' `NumCast`.
#[diagnostic::on_unimplemented(
    message = "this needs an integer or a real number, and `{Self}` is neither",
    label = "not an integer or a real number",
    note = "an op never runs a type's own operators or methods: work on its fields or items",
    note = "a type parameter needs the bound `Scalar`, `Integer` or `Real`"
)]
pub trait Scalar: Number + Cast + PartialOrd + NumCast + std::fmt::Display {
    /// The least finite value.
    const MIN: Self;
    /// The greatest finite value.
    const MAX: Self;

    hidden! {
        fn op_abs(x: Self) -> Self;
        fn op_signum(x: Self) -> Self;
        fn op_rem(x: Self, y: Self) -> Self;
        fn op_rem_euclid(x: Self, y: Self) -> Self;
        fn op_div_euclid(x: Self, y: Self) -> Self;
        fn op_total_lt(x: Self, y: Self) -> bool;
        fn op_total_eq(x: Self, y: Self) -> bool;
    }
    inlined! {
        fn op_total_gt(x: Self, y: Self) -> bool { Self::op_total_lt(y, x) }
        fn op_total_le(x: Self, y: Self) -> bool { !Self::op_total_lt(y, x) }
        fn op_total_ge(x: Self, y: Self) -> bool { !Self::op_total_lt(x, y) }
        fn op_total_ne(x: Self, y: Self) -> bool { !Self::op_total_eq(x, y) }
        fn op_rem_or(x: Self, y: Self, fallback: Self) -> Self {
            if Self::equal(y, Self::ZERO) { fallback } else { Self::op_rem(x, y) }
        }
    }
}

/// A built-in integer, of any width and sign.
///
/// It adds `& | ^ ! << >>`, `pow`, `isqrt`, `ilog2`, and the saturating, overflowing and bit-counting methods.
/// Ordinary Rust gets num-traits' `PrimInt`, and the bit and logical ops.
#[diagnostic::on_unimplemented(
    message = "this needs an integer, and `{Self}` is not one",
    label = "not an integer",
    note = "convert a number with `as`, or take a float's bits with `to_bits()`",
    note = "a type parameter needs the bound `Integer`"
)]
pub trait Integer:
    Scalar
    + Bits
    + PrimInt
    + Parts<BitAnd>
    + Parts<BitOr>
    + Parts<BitXor>
    + Parts<LogicalAnd>
    + Parts<LogicalOr>
    + Parts<LogicalXor>
{
    /// The width in bits.
    const BITS: u32;
    /// The unsigned integer of the same width.
    type Unsigned: Integer;

    hidden! {
        fn op_saturating_add(x: Self, y: Self) -> Self;
        fn op_saturating_sub(x: Self, y: Self) -> Self;
        fn op_saturating_mul(x: Self, y: Self) -> Self;
        fn op_overflowing_add(x: Self, y: Self) -> (Self, bool);
        fn op_overflowing_sub(x: Self, y: Self) -> (Self, bool);
        fn op_overflowing_mul(x: Self, y: Self) -> (Self, bool);
        fn op_pow(x: Self, exponent: u32) -> Self;
        fn op_abs_diff(x: Self, y: Self) -> Self::Unsigned;
        fn op_isqrt(x: Self) -> Self;
        fn op_count_ones(x: Self) -> u32;
        fn op_count_zeros(x: Self) -> u32;
        fn op_leading_zeros(x: Self) -> u32;
        fn op_trailing_zeros(x: Self) -> u32;
        fn op_swap_bytes(x: Self) -> Self;
        fn op_reverse_bits(x: Self) -> Self;
        fn op_rotate_left(x: Self, bits: u32) -> Self;
        fn op_rotate_right(x: Self, bits: u32) -> Self;
        fn op_unbounded_shl(x: Self, bits: u32) -> Self;
        fn op_unbounded_shr(x: Self, bits: u32) -> Self;
        fn op_shl(x: Self, bits: impl Integer) -> Self;
        fn op_shr(x: Self, bits: impl Integer) -> Self;
    }
    inlined! {
        fn op_unsigned_abs(x: Self) -> Self::Unsigned { Self::op_abs_diff(x, Self::ZERO) }
        fn op_div_ceil(x: Self, y: Self) -> Self {
            let (quotient, rest) = (Self::op_div(x, y), Self::op_rem(x, y));
            let same_sign = Self::op_lt(rest, Self::ZERO) == Self::op_lt(y, Self::ZERO);
            let rounded_down = same_sign & !Self::equal(rest, Self::ZERO);
            Self::op_add(quotient, Self::cast_u64(rounded_down.into()))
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
pub trait Fractional: Number + Neg<Output = Self> {
    inlined! {
        fn op_recip(x: Self) -> Self { Self::op_div(Self::ONE, x) }

        // Rust's own `powi` may round differently on each platform.
        fn op_powi(x: Self, exponent: i32) -> Self {
            let (mut power, mut square, mut bits) = (Self::ONE, x, exponent.unsigned_abs());
            while bits != 0 {
                if bits & 1 == 1 {
                    power = Self::op_mul(power, square);
                }
                (square, bits) = (Self::op_mul(square, square), bits >> 1);
            }
            if exponent < 0 { Self::op_recip(power) } else { power }
        }
    }
}

/// `f32`, `f64` or [`Quad`], and with the `f128` and `half` features those crates' types.
///
/// It adds `sqrt`, `mul_add`, `copysign`, rounding, `frexp`, `ldexp`, tests such as `is_nan`, and
/// bit casts.
/// Ordinary Rust gets the methods of num-traits' `Float`, with no import.
#[diagnostic::on_unimplemented(
    message = "this needs a real number, and `{Self}` is not one",
    label = "not `f32`, `f64` or `Quad`",
    note = "convert an integer with `as`, or use the fields of a struct or a complex number",
    note = "a type parameter needs the bound `Real`"
)]
pub trait Real: Scalar + Fractional + Float + element::Real + Factor {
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
        fn op_sqrt(x: Self) -> Self;
        fn op_floor(x: Self) -> Self;
        fn op_ceil(x: Self) -> Self;
        fn op_trunc(x: Self) -> Self;
        fn op_fract(x: Self) -> Self;
        fn op_round(x: Self) -> Self;
        fn op_round_ties_even(x: Self) -> Self;
        fn op_copysign(x: Self, sign: Self) -> Self;
        fn op_mul_add(x: Self, y: Self, z: Self) -> Self;
        fn op_is_nan(x: Self) -> bool;
        fn op_is_finite(x: Self) -> bool;
        fn op_is_infinite(x: Self) -> bool;
        fn op_is_sign_negative(x: Self) -> bool;
        fn op_is_sign_positive(x: Self) -> bool;
        fn op_to_bits(x: Self) -> Self::Bits;
        fn op_from_bits(bits: Self::Bits) -> Self;
    }
}

macro_rules! transcendental {
    ($($hidden:ident = $name:ident($($arg:ident),*) = $libm:ident,)*) => {
        /// A [`Real`] with `exp`, `ln`, `powf`, `hypot`, trigonometry and the like. Every `Real`
        /// type implements it.
        ///
        /// The functions are [`Quad`]'s own or the `libm` crate's, and so give the same bits on every host.
        #[diagnostic::on_unimplemented(
            message = "this function is only for real numbers, not `{Self}`",
            label = "not `f32`, `f64` or `Quad`",
            note = "convert the number with `as f64`",
            note = "a type parameter needs the bound `Transcendental`"
        )]
        pub trait Transcendental: Real {
            hidden! { $(fn $hidden($($arg: Self),*) -> Self;)* }
        }

        #[diagnostic::do_not_recommend]
        impl Transcendental for f32 {
            inlined! { $(fn $hidden($($arg: Self),*) -> Self { libm::Libm::<Self>::$libm($($arg),*) })* }
        }

        #[diagnostic::do_not_recommend]
        impl Transcendental for f64 {
            inlined! { $(fn $hidden($($arg: Self),*) -> Self { libm::Libm::<Self>::$libm($($arg),*) })* }
        }

        #[diagnostic::do_not_recommend]
        impl Transcendental for Quad {
            inlined! { $(fn $hidden($($arg: Self),*) -> Self { Quad::$name($($arg),*) })* }
        }

        #[cfg(feature = "f128")]
        #[diagnostic::do_not_recommend]
        impl Transcendental for f128::f128 {
            inlined! { $(fn $hidden($($arg: Self),*) -> Self { Quad::$name($($arg.into()),*).into() })* }
        }

        #[cfg(feature = "half")]
        #[diagnostic::do_not_recommend]
        impl Transcendental for half::f16 {
            inlined! { $(fn $hidden($($arg: Self),*) -> Self { Self::cast_f64(f64::$hidden($($arg.to_f64()),*)) })* }
        }

        #[cfg(feature = "half")]
        #[diagnostic::do_not_recommend]
        impl Transcendental for half::bf16 {
            inlined! { $(fn $hidden($($arg: Self),*) -> Self { Self::cast_f64(f64::$hidden($($arg.to_f64()),*)) })* }
        }
    };
}

transcendental! {
    op_exp = exp(x) = exp,
    op_exp2 = exp2(x) = exp2,
    op_exp_m1 = exp_m1(x) = expm1,
    op_ln = ln(x) = log,
    op_ln_1p = ln_1p(x) = log1p,
    op_log2 = log2(x) = log2,
    op_log10 = log10(x) = log10,
    op_powf = powf(x, y) = pow,
    op_cbrt = cbrt(x) = cbrt,
    op_hypot = hypot(x, y) = hypot,
    op_sin = sin(x) = sin,
    op_cos = cos(x) = cos,
    op_tan = tan(x) = tan,
    op_asin = asin(x) = asin,
    op_acos = acos(x) = acos,
    op_atan = atan(x) = atan,
    op_atan2 = atan2(y, x) = atan2,
    op_sinh = sinh(x) = sinh,
    op_cosh = cosh(x) = cosh,
    op_tanh = tanh(x) = tanh,
    op_asinh = asinh(x) = asinh,
    op_acosh = acosh(x) = acosh,
    op_atanh = atanh(x) = atanh,
}
