//! `Quad`: IEEE 754 binary128 in pure Rust.

mod arithmetic;
mod common_case;
mod compare;
mod constants;
mod convert;
mod functions;
mod integral;
mod interop;
mod num_cast;
mod numeric;
mod operators;
mod parts;
pub(crate) mod slices;
mod text;
mod wide;

use std::num::FpCategory;

use parts::{BIAS, FRACTION_BITS, IMPLICIT_BIT, INFINITY, QUIET_BIT, SIGN};
pub use text::{ParseQuadError, literal};

/// A quad-precision number: IEEE 754 binary128, with 113 significant bits (about 34 digits).
///
/// It has the layout of C's `__float128` and Fortran's `real(real128)`, and its methods are named
/// as `f64`'s are. Arithmetic and conversions round to nearest, ties to even. Functions such as
/// [`exp`](Self::exp) and [`sin`](Self::sin) have an error below 0.51 units in the last place, and
/// give the same bits on every host.
///
/// Write a constant with [`quad!`](crate::quad), or parse a string. `Quad::from(0.1)` converts the
/// `f64` exactly, so it has only that type's 16 correct digits.
///
/// ```
/// use reducible::{Quad, Sum, quad};
///
/// assert_eq!(quad!(0.1), "0.1".parse()?);
/// assert_ne!(quad!(0.1), Quad::from(0.1));
/// assert_eq!(format!("{:.30}", Quad::from(2).sqrt()), "1.414213562373095048801688724210");
///
/// // In `f64` this sum would lose the 1.
/// let terms = [quad!(1e20), Quad::ONE, quad!(-1e20)];
/// let sums = reducible::threads(3, |world| world.allreduce_one(terms[world.rank()], Sum))?;
/// assert_eq!(sums[0].to_f64(), 1.0);
/// # Ok::<(), reducible::Error>(())
/// ```
#[derive(Clone, Copy, Default)]
// Where a `u128` has this alignment, a transparent type passes in registers. Through memory, a result is
// written as two words and read as one vector, which stalls.
#[cfg_attr(any(target_arch = "x86_64", target_arch = "aarch64"), repr(transparent))]
#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), repr(C, align(16)))]
#[doc(alias = "f128", alias = "__float128", alias = "MPI_REAL16")]
pub struct Quad(u128);

const _: () = assert!(align_of::<Quad>() == 16);

impl Quad {
    /// Positive zero.
    pub const ZERO: Self = Self(0);
    /// One.
    pub const ONE: Self = Self::power_of_two(0);
    /// The gap between one and the next larger number, 2<sup>-112</sup>.
    pub const EPSILON: Self = Self::power_of_two(-(FRACTION_BITS as i32));
    /// The largest finite number, about 1.19e4932.
    pub const MAX: Self = Self(INFINITY - 1);
    /// The most negative finite number.
    pub const MIN: Self = Self::MAX.neg();
    /// The smallest positive normal number, about 3.36e-4932.
    pub const MIN_POSITIVE: Self = Self(IMPLICIT_BIT);
    /// Positive infinity.
    pub const INFINITY: Self = Self(INFINITY);
    /// Negative infinity.
    pub const NEG_INFINITY: Self = Self::INFINITY.neg();
    /// A quiet NaN.
    pub const NAN: Self = Self(INFINITY | QUIET_BIT);
    /// The base of the representation.
    pub const RADIX: u32 = 2;
    /// The number of significant bits.
    pub const MANTISSA_DIGITS: u32 = FRACTION_BITS + 1;
    /// The number of decimal digits that always survive a trip through `Quad`.
    pub const DIGITS: u32 = 33;
    /// One more than the least power of two that is normal.
    pub const MIN_EXP: i32 = 2 - BIAS;
    /// One more than the greatest power of two that is finite.
    pub const MAX_EXP: i32 = BIAS + 1;
    /// The least power of ten that is normal.
    pub const MIN_10_EXP: i32 = -4931;
    /// The greatest power of ten that is finite.
    pub const MAX_10_EXP: i32 = 4932;

    /// `exponent` must be in the normal range.
    const fn power_of_two(exponent: i32) -> Self {
        Self(((BIAS + exponent) as u128) << FRACTION_BITS)
    }

    /// The number with this binary128 encoding.
    #[inline]
    pub const fn from_bits(bits: u128) -> Self {
        Self(bits)
    }

    /// The binary128 encoding.
    #[inline]
    pub const fn to_bits(self) -> u128 {
        self.0
    }

    /// Whether this is a NaN.
    #[inline]
    pub const fn is_nan(self) -> bool {
        self.magnitude() > INFINITY
    }

    /// Whether this is positive or negative infinity.
    #[inline]
    pub const fn is_infinite(self) -> bool {
        self.magnitude() == INFINITY
    }

    /// Whether this is neither infinite nor NaN.
    #[inline]
    pub const fn is_finite(self) -> bool {
        self.magnitude() < INFINITY
    }

    /// Whether this is none of zero, subnormal, infinite and NaN.
    #[inline]
    pub const fn is_normal(self) -> bool {
        parts::is_normal_exponent(self.biased_exponent())
    }

    /// Whether this lies strictly between zero and [`MIN_POSITIVE`](Self::MIN_POSITIVE) in size.
    #[inline]
    pub const fn is_subnormal(self) -> bool {
        self.biased_exponent() == 0 && !self.is_zero()
    }

    /// Whether the sign bit is clear, for zeros and NaNs too.
    #[inline]
    pub const fn is_sign_positive(self) -> bool {
        self.sign() == 0
    }

    /// Whether the sign bit is set, for zeros and NaNs too.
    #[inline]
    pub const fn is_sign_negative(self) -> bool {
        self.sign() != 0
    }

    /// Which kind of number this is.
    #[inline]
    pub const fn classify(self) -> FpCategory {
        match self.magnitude() {
            0 => FpCategory::Zero,
            1..IMPLICIT_BIT => FpCategory::Subnormal,
            IMPLICIT_BIT..INFINITY => FpCategory::Normal,
            INFINITY => FpCategory::Infinite,
            _ => FpCategory::Nan,
        }
    }

    /// `-self`, usable in constants.
    #[inline]
    #[must_use]
    pub const fn neg(self) -> Self {
        Self(self.0 ^ SIGN)
    }

    /// The absolute value.
    #[inline]
    #[must_use]
    pub const fn abs(self) -> Self {
        Self(self.magnitude())
    }

    /// The magnitude of `self` with the sign of `sign`.
    #[inline]
    #[must_use]
    pub const fn copysign(self, sign: Self) -> Self {
        Self(self.magnitude() | sign.sign())
    }

    /// One with the sign of `self`, for zeros too; NaN for NaN.
    #[inline]
    #[must_use]
    pub const fn signum(self) -> Self {
        if self.is_nan() { Self::NAN } else { Self::ONE.copysign(self) }
    }

    /// The least number greater than `self`. NaN and positive infinity stay as they are.
    #[inline]
    #[must_use]
    pub const fn next_up(self) -> Self {
        if self.is_nan() || self.0 == INFINITY {
            self
        } else if self.is_zero() {
            Self(1)
        } else if self.is_sign_negative() {
            Self(self.0 - 1)
        } else {
            Self(self.0 + 1)
        }
    }

    /// The greatest number less than `self`. NaN and negative infinity stay as they are.
    #[inline]
    #[must_use]
    pub const fn next_down(self) -> Self {
        self.neg().next_up().neg()
    }
}

macro_rules! byte_orders {
    ($($order:literal $to:ident $from:ident,)*) => {
        impl Quad {$(
            #[doc = concat!("The encoding as bytes, in ", $order, " order.")]
            #[inline]
            pub const fn $to(self) -> [u8; 16] {
                self.0.$to()
            }

            #[doc = concat!("The number encoded by these bytes, in ", $order, " order.")]
            #[inline]
            pub const fn $from(bytes: [u8; 16]) -> Self {
                Self(u128::$from(bytes))
            }
        )*}
    };
}

byte_orders! {
    "little-endian" to_le_bytes from_le_bytes,
    "big-endian" to_be_bytes from_be_bytes,
    "this machine's" to_ne_bytes from_ne_bytes,
}
