//! The working precision of the functions.

use std::hint::select_unpredictable;
use std::ops::{Add, Div, Mul, Sub};

use super::super::Quad;
use super::super::parts::{BIAS, SPARE_BITS};
use super::fixed::{Long, negated_if, times};

/// A float with 128 significant bits, and no overflow or underflow. Its arithmetic truncates, and
/// errs by at most 2^-124 of the result, or in a sum of the larger operand.
#[derive(Clone, Copy)]
pub struct Extended {
    pub negative: bool,
    /// The power of two of the leading bit.
    pub exponent: i32,
    /// The top bit is set, unless the number is zero.
    pub significand: u128,
}

impl Extended {
    /// Its exponent is far below any other, so that it is the smaller operand of any sum.
    pub const ZERO: Self = Self::positive(-1 << 24, 0);
    pub const ONE: Self = Self::positive(0, 1 << 127);

    pub const fn positive(exponent: i32, significand: u128) -> Self {
        Self { negative: false, exponent, significand }
    }

    /// `fraction * 2^twos`
    #[inline(always)]
    pub fn from_fraction(fraction: u128, twos: i32) -> Self {
        if fraction == 0 {
            return Self::ZERO;
        }
        let shift = fraction.leading_zeros();
        Self::positive(twos - 1 - shift as i32, fraction << shift)
    }

    /// As `from_fraction`, and quicker, for a fraction of at least 2^-64.
    #[inline(always)]
    pub fn from_large_fraction(fraction: u128, twos: i32) -> Self {
        let (shift, bits) = Long::new(fraction, 0).normalised();
        Self::positive(twos - 1 - shift as i32, bits.high)
    }

    /// `|self| * 2^twos`, which must be below one.
    #[inline(always)]
    pub fn to_fraction(self, twos: i32) -> u128 {
        self.significand.unbounded_shr((-1 - twos - self.exponent) as u32)
    }

    /// The nearest `Quad`.
    #[inline(always)]
    pub fn round(self) -> Quad {
        Quad::round_from(u128::from(self.negative) << 127, self.exponent + BIAS, self.significand)
    }

    /// `self * 2^twos`
    #[inline(always)]
    pub fn scaled(self, twos: i32) -> Self {
        Self { exponent: self.exponent + twos, ..self }
    }

    #[inline(always)]
    pub fn negated_if(self, negate: bool) -> Self {
        Self { negative: self.negative ^ negate, ..self }
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self { negative: false, ..self }
    }

    /// Returns whether `other` has the larger magnitude, then the smaller operand, then the larger.
    #[inline(always)]
    pub fn by_size(self, other: Self) -> (bool, Self, Self) {
        let borrow = i32::from(self.significand < other.significand);
        let swap = self.exponent - borrow < other.exponent;
        let pick = |a: Self, b: Self| Self {
            negative: select_unpredictable(swap, a.negative, b.negative),
            exponent: select_unpredictable(swap, a.exponent, b.exponent),
            significand: select_unpredictable(swap, a.significand, b.significand),
        };
        (swap, pick(self, other), pick(other, self))
    }

    /// The square root of the magnitude, by one Newton step from `Quad::sqrt`.
    pub fn sqrt(self) -> Self {
        if self.significand == 0 {
            return Self::ZERO;
        }
        let square = Self::positive(self.exponent & 1, self.significand);
        let root = Self::from(square.round().sqrt()).to_fraction(-2);
        // The residual is below 2^-110. With 128 bits of fraction, its lowest word holds it all.
        let (low, high) = root.carrying_mul(root, 0);
        let residual =
            (self.significand << (1 + square.exponent)).wrapping_sub(high << 4 | low >> 124) as i64;
        let step = (residual << 27) / (root >> 96) as i64;
        Self::from_large_fraction(root.wrapping_add_signed(step.into()), (self.exponent >> 1) + 2)
    }
}

/// Exact. An infinity becomes 2^16384.
impl From<Quad> for Extended {
    #[inline(always)]
    fn from(number: Quad) -> Self {
        if number.is_zero() {
            std::hint::cold_path();
            return Self::ZERO.negated_if(number.is_sign_negative());
        }
        let (exponent, significand) = number.unpack_normalised();
        Self::positive(exponent - BIAS, significand << SPARE_BITS)
            .negated_if(number.is_sign_negative())
    }
}

impl Add for Extended {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let (_, small, large) = self.by_size(other);
        let twos = large.exponent + 2;
        let aligned = negated_if(small.to_fraction(-twos), small.negative != large.negative);
        Self::from_fraction((large.significand >> 1).wrapping_add(aligned), twos)
            .negated_if(large.negative)
    }
}

impl Sub for Extended {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.add(other.negated_if(true))
    }
}

impl Mul for Extended {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let product = times(self.significand, other.significand);
        let twos = self.exponent + other.exponent + 2;
        Self::from_large_fraction(product, twos).negated_if(self.negative != other.negative)
    }
}

impl Div for Extended {
    type Output = Self;

    /// The divisor must not be zero.
    #[inline(always)]
    fn div(self, divisor: Self) -> Self {
        // Half the reciprocal to 62 bits, from below. One step of Newton's method doubles those.
        let reciprocal = ((u128::MAX >> 1) / ((divisor.significand >> 64) + 1)) << 64;
        let lack = !(times(divisor.significand, reciprocal) << 1);
        let quotient = times(self.significand, reciprocal);
        let quotient = quotient + times(quotient, lack.saturating_sub(1));
        let twos = self.exponent - divisor.exponent + 1;
        Self::from_large_fraction(quotient, twos).negated_if(self.negative != divisor.negative)
    }
}
