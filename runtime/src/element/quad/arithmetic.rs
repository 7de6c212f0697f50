//! Correctly rounded arithmetic on one number at a time.
//!
//! Signs and the order of magnitudes are unpredictable in real data, so they are handled by
//! masks. Only rare operands (infinite, NaN, subnormal) take a branch. Most sums and products
//! take the shorter code of `common_case`.

use super::parts::{BIAS, INFINITY, SPARE_BITS, shift_right_sticky};
use super::wide::{Divisor, Wide};
use super::{Quad, common_case};

impl Quad {
    /// `self + other`, usable in constants.
    #[inline]
    #[must_use]
    pub const fn add(self, other: Self) -> Self {
        self.add_inline(other)
    }

    /// Always inlined, so that it is compiled with the target features of the calling kernel.
    #[inline(always)]
    pub(super) const fn add_inline(self, other: Self) -> Self {
        match common_case::sum(self, other) {
            Some(sum) => sum,
            // A total often starts from zero.
            None if self.is_zero() && other.is_normal() => other,
            None => self.add_any(other),
        }
    }

    #[inline(never)]
    const fn add_any(self, other: Self) -> Self {
        let differing = self.0 ^ other.0;
        let swap = differing & ((self.magnitude() < other.magnitude()) as u128).wrapping_neg();
        let (large, small) = (Self(self.0 ^ swap), Self(other.0 ^ swap));
        let subtract = (differing as i128 >> 127) as u128;
        if !large.is_finite() {
            std::hint::cold_path();
            let invalid = large.is_nan() || (small.is_infinite() && subtract != 0);
            return if invalid { self.nan_from(other) } else { large };
        }
        let (exponent, large_significand) = large.unpack();
        let (small_exponent, small_significand) = small.unpack();
        // One spare bit stays on top, for the carry.
        let gap = (exponent - small_exponent) as u32;
        let aligned = shift_right_sticky(small_significand << (SPARE_BITS - 1), gap);
        let sum = (large_significand << (SPARE_BITS - 1))
            .wrapping_add((aligned ^ subtract).wrapping_sub(subtract));
        if sum == 0 {
            return Self(self.sign() & other.sign());
        }
        Self::normalise_from(large.sign(), exponent + 1, sum)
    }

    /// `self - other`, usable in constants.
    #[inline]
    #[must_use]
    pub const fn sub(self, other: Self) -> Self {
        self.add(other.neg())
    }

    /// `self * other`, usable in constants.
    #[inline]
    #[must_use]
    pub const fn mul(self, other: Self) -> Self {
        match common_case::product(self, other) {
            Some(product) => product,
            None => self.mul_any(other),
        }
    }

    #[inline(never)]
    const fn mul_any(self, other: Self) -> Self {
        if !self.is_ordinary() || !other.is_ordinary() {
            return self.special_product(other);
        }
        let (exponent, product) = self.exact_product(other);
        // The leading one is at bit 124 or 125 of the high half.
        let shift = 3 - (product.high >> 125) as u32;
        let significand = product.high << (shift & 3) | (product.low != 0) as u128;
        Self::round_from(self.sign() ^ other.sign(), exponent - shift as i32, significand)
    }

    /// `self / other`, usable in constants.
    #[inline]
    #[must_use]
    pub const fn div(self, other: Self) -> Self {
        if !self.is_ordinary() || !other.is_ordinary() {
            // Dividing by zero is multiplying by infinity, and the reverse.
            let inverts = other.is_zero() || other.is_infinite();
            return self.special_product(if inverts { Self(other.0 ^ INFINITY) } else { other });
        }
        let (exponent, dividend) = self.unpack_normalised();
        let (divisor_exponent, significand) = other.unpack_normalised();
        let below_one = dividend < significand;
        let dividend = dividend + (dividend & (below_one as u128).wrapping_neg());
        let divisor = Divisor::new(significand);
        let (high, remainder) = divisor.step(dividend, Divisor::STEP_BITS);
        let (low, remainder) = divisor.step(remainder, Divisor::STEP_BITS);
        let (lacking, remainder) = divisor.finish(remainder);
        let quotient = (high << Divisor::STEP_BITS) + low + lacking;
        Self::round_from(
            self.sign() ^ other.sign(),
            exponent - divisor_exponent + BIAS - below_one as i32,
            quotient << (127 - 2 * Divisor::STEP_BITS) | (remainder != 0) as u128,
        )
    }

    /// `self % other`, usable in constants. It is exact and has the sign of `self`, as C's `fmod`.
    #[must_use]
    pub const fn rem(self, other: Self) -> Self {
        if !self.is_finite() || other.is_nan() || other.is_zero() {
            return self.nan_from(other);
        }
        if self.magnitude() < other.magnitude() {
            return self;
        }
        let (mut exponent, mut remainder) = self.unpack_normalised();
        let (divisor_exponent, significand) = other.unpack_normalised();
        let divisor = Divisor::new(significand);
        while exponent > divisor_exponent {
            let gap = (exponent - divisor_exponent) as u32;
            let bits = if gap < Divisor::STEP_BITS { gap } else { Divisor::STEP_BITS };
            remainder = divisor.step(remainder, bits).1;
            exponent -= bits as i32;
        }
        match divisor.finish(remainder).1 {
            0 => Self(self.sign()),
            remainder => Self::normalise_from(self.sign(), exponent + SPARE_BITS as i32, remainder),
        }
    }

    /// `self * factor + addend`, rounded once.
    #[inline]
    #[must_use]
    #[doc(alias = "fma")]
    pub const fn mul_add(self, factor: Self, addend: Self) -> Self {
        if !self.is_ordinary() || !factor.is_ordinary() {
            return self.special_product(factor).add(addend);
        }
        if !addend.is_ordinary() {
            return if addend.is_zero() { self.mul(factor) } else { addend.add(Self::ZERO) };
        }
        let (product_exponent, product) = self.exact_product(factor);
        let (addend_exponent, significand) = addend.unpack_normalised();
        let product = (self.sign() ^ factor.sign(), product_exponent, product);
        let addend = (addend.sign(), addend_exponent + 2, Wide { high: significand << 13, low: 0 });
        let ((sign, exponent, fixed), (other_sign, other_exponent, shifted)) =
            if product.1 >= addend.1 { (product, addend) } else { (addend, product) };
        let aligned = shifted.shift_right_sticky((exponent - other_exponent) as u32);
        let sum = fixed.wrapping_add(aligned.negated_if(sign != other_sign));
        if sum.high | sum.low == 0 {
            return Self::ZERO;
        }
        let flip = Self(sum.high).sign();
        let (shift, significand) = sum.negated_if(flip != 0).leading_bits();
        Self::round_from(sign ^ flip, exponent - shift as i32, significand)
    }

    /// The square root; NaN below zero.
    #[inline]
    #[must_use]
    pub fn sqrt(self) -> Self {
        if !self.is_ordinary() || self.is_sign_negative() {
            return if self.is_zero() || self.0 == INFINITY { self } else { self.nan_from(self) };
        }
        let (exponent, significand) = self.unpack_normalised();
        let square = significand << ((exponent - BIAS) & 1);
        let scale = |power: u32| (1u64 << power) as f64;
        let residual = |root: u128, bits: u32| {
            (square << (2 * bits)).wrapping_sub(root.wrapping_mul(root)) as i128
        };

        // The hardware's root, then two Newton steps on exact residuals, to 40 and 58 more bits.
        let seed = ((square >> 52) as i64 as f64).sqrt() * scale(26);
        let slope = 0.5 / seed;
        let root = seed as i64 as u128;
        let step = (residual(root, 0) >> 8) as i64 as f64 * (slope * scale(48));
        let root = (root << 40).wrapping_add_signed(step as i64 as i128);
        let quarters = (residual(root, 40) >> 40) as i64 as f64 * (slope * scale(20));
        let root = (root << 18).wrapping_add_signed(((quarters as i64 + 2) >> 2) as i128);

        // The root is now less than a unit out, and the residual's sign says which way.
        let error = residual(root, 58);
        let significand = (root - (error < 0) as u128) << 13 | (error != 0) as u128;
        Self::round_from(0, ((exponent - BIAS) >> 1) + BIAS, significand)
    }

    /// `1 / self`.
    #[inline]
    #[must_use]
    pub const fn recip(self) -> Self {
        Self::ONE.div(self)
    }

    /// An integer power, by repeated squaring. As with `f64::powi`, each step rounds, so the error grows
    /// with the exponent. [`powf`](Self::powf) rounds once.
    #[must_use]
    pub const fn powi(self, exponent: i32) -> Self {
        let power = self.unsigned_power(exponent.unsigned_abs());
        if exponent >= 0 {
            power
        } else if power.is_normal() {
            power.recip()
        } else {
            // The positive power left the normal range, but its reciprocal may not.
            self.recip().unsigned_power(exponent.unsigned_abs())
        }
    }

    const fn unsigned_power(mut self, mut exponent: u32) -> Self {
        let mut power = if exponent & 1 == 1 { self } else { Self::ONE };
        while exponent > 1 {
            (self, exponent) = (self.mul(self), exponent >> 1);
            if exponent & 1 == 1 {
                power = power.mul(self);
            }
        }
        power
    }

    /// Halfway between `self` and `other`, without overflow.
    #[inline]
    #[must_use]
    pub const fn midpoint(self, other: Self) -> Self {
        let (half, sum) = (Self::power_of_two(-1), self.add(other));
        if sum.is_finite() { sum.mul(half) } else { self.mul(half).add(other.mul(half)) }
    }

    /// Finite and not zero.
    #[inline(always)]
    pub(super) const fn is_ordinary(self) -> bool {
        self.is_normal() || self.is_subnormal()
    }

    /// The product of two ordinary numbers, and the biased exponent that its bit 255 would have.
    #[inline(always)]
    const fn exact_product(self, other: Self) -> (i32, Wide) {
        let ((a_exponent, a), (b_exponent, b)) =
            (self.unpack_normalised(), other.unpack_normalised());
        (a_exponent + b_exponent - BIAS + 3, Wide::product(a << 14, b << 14))
    }

    /// The product where a factor is zero, infinite or NaN.
    #[inline]
    const fn special_product(self, other: Self) -> Self {
        let sign = self.sign() ^ other.sign();
        if self.is_finite() && other.is_finite() {
            Self(sign)
        } else if self.is_nan() || other.is_nan() || self.is_zero() || other.is_zero() {
            self.nan_from(other)
        } else {
            Self(sign | INFINITY)
        }
    }
}
