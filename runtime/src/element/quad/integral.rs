//! Rounding to whole numbers.

use super::Quad;
use super::parts::{BIAS, FRACTION, FRACTION_BITS};

#[derive(Clone, Copy)]
enum Rounding {
    TowardsZero,
    Down,
    HalfAwayFromZero,
    HalfToEven,
}

impl Quad {
    #[inline(always)]
    const fn to_whole(self, rounding: Rounding) -> Self {
        let exponent = self.biased_exponent() - BIAS;
        if exponent >= FRACTION_BITS as i32 {
            return self;
        }
        if exponent < 0 {
            let half = Self::power_of_two(-1).0;
            let away = match rounding {
                Rounding::TowardsZero => false,
                Rounding::Down => self.is_sign_negative() & !self.is_zero(),
                Rounding::HalfAwayFromZero => self.magnitude() >= half,
                Rounding::HalfToEven => self.magnitude() > half,
            };
            return Self(self.sign() | if away { Self::ONE.0 } else { 0 });
        }
        let fraction = FRACTION >> exponent;
        // Between one and two the units bit is the exponent's lowest, which is rightly odd.
        let odd = self.0 & (fraction + 1) != 0;
        let push = match rounding {
            Rounding::TowardsZero => 0,
            Rounding::Down => fraction & (self.0 as i128 >> 127) as u128,
            Rounding::HalfAwayFromZero => fraction / 2 + 1,
            Rounding::HalfToEven => fraction / 2 + odd as u128,
        };
        Self((self.0 + push) & !fraction)
    }

    /// The integer part.
    #[inline]
    #[must_use]
    pub const fn trunc(self) -> Self {
        self.to_whole(Rounding::TowardsZero)
    }

    /// The greatest whole number that is at most `self`.
    #[inline]
    #[must_use]
    pub const fn floor(self) -> Self {
        self.to_whole(Rounding::Down)
    }

    /// The least whole number that is at least `self`.
    #[inline]
    #[must_use]
    pub const fn ceil(self) -> Self {
        self.neg().floor().neg()
    }

    /// The nearest whole number; halves go away from zero.
    #[inline]
    #[must_use]
    pub const fn round(self) -> Self {
        self.to_whole(Rounding::HalfAwayFromZero)
    }

    /// The nearest whole number; halves go to the even one.
    #[inline]
    #[must_use]
    pub const fn round_ties_even(self) -> Self {
        self.to_whole(Rounding::HalfToEven)
    }

    /// `self - self.trunc()`.
    #[inline]
    #[must_use]
    pub const fn fract(self) -> Self {
        self.sub(self.trunc())
    }

    /// The whole quotient that goes with [`rem_euclid`](Self::rem_euclid), as `f64::div_euclid`.
    #[must_use]
    pub fn div_euclid(self, divisor: Self) -> Self {
        let quotient = (self / divisor).trunc();
        if self % divisor < Self::ZERO { quotient - divisor.signum() } else { quotient }
    }

    /// The remainder that is not negative, as `f64::rem_euclid`.
    #[must_use]
    pub fn rem_euclid(self, divisor: Self) -> Self {
        let remainder = self % divisor;
        if remainder < Self::ZERO { remainder + divisor.abs() } else { remainder }
    }
}
