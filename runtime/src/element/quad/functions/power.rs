//! Powers and roots.

use super::super::Quad;
use super::exponential::{exp, exp_of_long};
use super::extended::Extended;
use super::fixed::Long;
use super::logarithm::{ln, long_ln};

impl Quad {
    /// `self` to the power `exponent`. A negative number has only whole powers; the others are NaN.
    ///
    /// ```
    /// use reducible::{Quad, quad};
    ///
    /// assert_eq!(quad!(2).powf(quad!(0.5)), Quad::SQRT_2);
    /// assert_eq!(quad!(-3).powf(quad!(5)), quad!(-243));
    /// ```
    #[must_use]
    #[doc(alias = "pow")]
    pub fn powf(self, exponent: Self) -> Self {
        if !self.has_finite_ln() || !exponent.is_finite() {
            return self.special_power(exponent);
        }
        let ((ln, rest), y) = (long_ln(self.into()), Extended::from(exponent));
        let Long { high, low } = Long::new(ln.significand, rest).times(y.significand);
        let power = Extended::positive(ln.exponent + y.exponent + 1, high);
        exp_of_long(power.negated_if(ln.negative != y.negative), low).round()
    }

    /// The cases of IEEE 754's `pow` where the base is not above zero, or an operand is not finite.
    #[cold]
    fn special_power(self, exponent: Self) -> Self {
        let size = self.abs();
        if exponent.is_zero() || self == Self::ONE || (size == Self::ONE && exponent.is_infinite())
        {
            return Self::ONE;
        }
        let is_whole = exponent.trunc() == exponent;
        let power = if self.is_nan() || exponent.is_nan() {
            return self.nan_from(exponent);
        } else if !size.is_ordinary() || exponent.is_infinite() {
            let grows = (size > Self::ONE) == exponent.is_sign_positive();
            if grows { Self::INFINITY } else { Self::ZERO }
        } else if is_whole {
            size.powf(exponent)
        } else {
            return Self::NAN;
        };
        let half = exponent * Self::power_of_two(-1);
        if is_whole && half.trunc() != half { power.copysign(self) } else { power }
    }

    /// The cube root.
    #[must_use]
    pub fn cbrt(self) -> Self {
        if !self.is_ordinary() {
            return self + self;
        }
        let x = Extended::from(self);
        let (thirds, three) = (x.exponent.div_euclid(3), Extended::positive(1, 3 << 126));
        exp(ln(x.scaled(-3 * thirds)) / three).scaled(thirds).round().copysign(self)
    }

    /// √(`self`² + `other`²), with no overflow or underflow on the way. An infinity wins over a NaN.
    #[must_use]
    pub fn hypot(self, other: Self) -> Self {
        if self.is_infinite() || other.is_infinite() {
            return Self::INFINITY;
        } else if self.is_nan() || other.is_nan() {
            return self.nan_from(other);
        }
        let (x, y) = (Extended::from(self), Extended::from(other));
        (x * x + y * y).sqrt().round()
    }
}
