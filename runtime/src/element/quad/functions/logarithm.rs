//! Logarithms: ln(2^e m) = e ln 2 - ln c + ln(1 + r), where r = mc - 1 is below 2^-9.

use super::super::Quad;
use super::extended::Extended;
use super::fixed::{Long, times};
use super::tables::{LN, LN_2, LOG2_E, LOG10_E, LOGARITHMS};

/// The logarithm of a nonzero magnitude, and the next 64 bits of its significand. Together they are
/// accurate to 2^-133, which `powf` needs, since it multiplies their error by up to 2^14.
#[inline(always)]
pub fn long_ln(x: Extended) -> (Extended, u64) {
    let nearest = ((x.significand >> 118) as usize % 512).div_ceil(2);
    let (c, minus_ln_c) = LOGARITHMS[nearest];
    // With 136 bits of fraction the one wraps away, and r is exact for a `Quad`.
    let (c, lowest) = (u128::from(c), x.significand & 0x7fff);
    let r = (x.significand >> 15).wrapping_mul(c).wrapping_add((lowest * c) >> 15) as i128;
    let z = r.unsigned_abs() << 1;
    let lack = times(z, LN.at(z, r >= 0));

    let is_near_one = 256 * x.exponent + nearest as i32 == 0;
    let (whole, scale) = if is_near_one {
        if r == 0 {
            return (Extended::ZERO, 0);
        }
        // The other terms are zero, so this one can be scaled up to keep its precision.
        (Long::new(0, 0), z.leading_zeros())
    } else {
        (LN_2.multiple(x.exponent.into()).plus(minus_ln_c), 0)
    };
    let series = Long::shifted_from(r << scale, 40)
        .plus(Long::shifted_from(-((times(z << scale, lack) >> 1) as i128), 31));
    let sum = whole.plus(series);
    let (shift, size) = sum.inverted_if(sum.is_negative()).normalised();
    let exponent = 15 - (shift + scale) as i32;
    (Extended::positive(exponent, size.high).negated_if(sum.is_negative()), size.low)
}

pub fn ln(x: Extended) -> Extended {
    long_ln(x).0
}

/// For `x` above -1.
pub fn ln_1p(x: Extended) -> Extended {
    let sum = Extended::ONE + x;
    let lost = x - (sum - Extended::ONE);
    ln(sum) + lost / sum
}

impl Quad {
    /// Whether this is above zero, and finite.
    #[inline(always)]
    pub(super) fn has_finite_ln(self) -> bool {
        (1..Self::INFINITY.0).contains(&self.0)
    }

    /// The logarithm of zero, a negative number, infinity or NaN. It is the same for any base above
    /// one.
    #[cold]
    fn special_ln(self) -> Self {
        if self.is_zero() {
            Self::NEG_INFINITY
        } else if self == Self::INFINITY {
            self
        } else {
            self.nan_from(self)
        }
    }

    /// The natural logarithm: -∞ at zero, and NaN below.
    ///
    /// ```
    /// use reducible::Quad;
    ///
    /// assert_eq!(Quad::from(10).ln(), Quad::LN_10);
    /// ```
    #[must_use]
    pub fn ln(self) -> Self {
        if self.has_finite_ln() { long_ln(self.into()).0.round() } else { self.special_ln() }
    }

    /// The logarithm to base two: -∞ at zero, and NaN below.
    #[must_use]
    pub fn log2(self) -> Self {
        if self.has_finite_ln() { (ln(self.into()) * LOG2_E).round() } else { self.special_ln() }
    }

    /// The logarithm to base ten: -∞ at zero, and NaN below.
    #[must_use]
    pub fn log10(self) -> Self {
        if self.has_finite_ln() { (ln(self.into()) * LOG10_E).round() } else { self.special_ln() }
    }

    /// `self.ln() / base.ln()`, rounded once.
    #[must_use]
    pub fn log(self, base: Self) -> Self {
        if self.has_finite_ln() && base.has_finite_ln() && base != Self::ONE {
            (ln(self.into()) / ln(base.into())).round()
        } else {
            self.ln() / base.ln()
        }
    }

    /// `(1 + self).ln()`, accurate near zero too.
    #[must_use]
    #[doc(alias = "log1p")]
    pub fn ln_1p(self) -> Self {
        if self.is_finite() && self > -Self::ONE {
            ln_1p(self.into()).round().copysign(self)
        } else {
            (Self::ONE + self).special_ln()
        }
    }
}
