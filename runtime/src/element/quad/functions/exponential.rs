//! Exponentials: e^t = 2^(k / 256) e^r, with r below 2^-8.

use super::super::Quad;
use super::extended::Extended;
use super::fixed::{Long, times};
use super::tables::{EXP, EXP_M1, LN_2, LOG2_E, POWERS_OF_TWO};

/// `e^power`, where `rest` is 64 further bits of the significand of `power`. The leading one may be
/// in either of the top two bits. A huge power is clamped to 2^14 - 1, which still overflows or
/// underflows.
#[inline(always)]
pub fn exp_of_long(power: Extended, rest: u64) -> Extended {
    let size = if power.exponent <= 14 {
        Long::new(power.significand, rest).shifted_right((15 - power.exponent) as u32)
    } else {
        Long::new(((1 << 14) - 1) << 112, 0)
    };
    let t = size.inverted_if(power.negative);
    // A little is taken off, so that the error of this short product can't make r negative.
    let log2_e = (LOG2_E.significand >> 65) as i128;
    let k = (((t.high as i128 >> 64) * log2_e - (1 << 70)) >> 102) as i64;
    // The whole parts cancel, so both are left to wrap.
    let multiple = LN_2.multiple(k);
    let z = (t.high << 24 | u128::from(t.low >> 40))
        .wrapping_sub(multiple.high << 16 | u128::from(multiple.low >> 48));
    let base = POWERS_OF_TWO[k as usize % 256];
    Extended::from_large_fraction(
        base + times(times(base, z), EXP.at(z, false)),
        (k >> 8) as i32 + 2,
    )
}

#[inline(always)]
pub fn exp(power: Extended) -> Extended {
    exp_of_long(power, 0)
}

pub fn exp_m1(x: Extended) -> Extended {
    if x.exponent >= -2 {
        return exp(x) - Extended::ONE;
    }
    x + x * x * Extended::from_large_fraction(EXP_M1.at(x.to_fraction(2), x.negative), 0)
}

impl Quad {
    /// e to the power `self`.
    ///
    /// ```
    /// use reducible::Quad;
    ///
    /// assert_eq!(Quad::ONE.exp(), Quad::E);
    /// ```
    #[must_use]
    pub fn exp(self) -> Self {
        if self.is_nan() { self.nan_from(self) } else { exp(self.into()).round() }
    }

    /// Two to the power `self`.
    #[must_use]
    pub fn exp2(self) -> Self {
        if self.is_nan() {
            return self.nan_from(self);
        }
        let (x, (shift, ln_2)) = (Extended::from(self), LN_2.normalised());
        let Long { high, low } = ln_2.times(x.significand);
        exp_of_long(Extended { significand: high, ..x.scaled(16 - shift as i32) }, low).round()
    }

    /// `self.exp() - 1`, accurate near zero too.
    #[must_use]
    #[doc(alias = "expm1")]
    pub fn exp_m1(self) -> Self {
        if self.is_nan() { self.nan_from(self) } else { exp_m1(self.into()).round().copysign(self) }
    }
}
