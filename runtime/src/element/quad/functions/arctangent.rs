//! The inverses of sine, cosine and tangent. Each is the angle of a point.
//!
//! With c the multiple of 1 / 128 nearest to a / b, atan(a / b) = atan c + atan((a - cb) / (b + ca)).

use super::super::Quad;
use super::extended::Extended;
use super::fixed::{negated_if, times};
use super::tables::{ARCTANGENTS, ATAN, PI};

/// The angle of the point (`x`, |`y`|), from 0 to π. It is not the origin.
fn angle(y: Extended, x: Extended) -> Extended {
    let (is_steep, a, b) = x.by_size(y);
    let twos = -2 - b.exponent;
    let (a_bits, b_bits) = (a.to_fraction(twos), b.to_fraction(twos));
    let j = ((a_bits >> 88) as u64 / (b_bits >> 96) as u64).div_ceil(2);
    let acute = if j == 0 {
        small_atan((a / b).abs())
    } else {
        // The difference is below 2^-8 of b, so it has room for 7 more bits. Its terms wrap.
        let (gap, factor) = ((b.exponent - a.exponent) as u32, u128::from(j));
        let a_wide = a.significand >> 9 << (15 - gap) | (a.significand & 511) << 6 >> gap;
        let difference = a_wide.wrapping_sub(b_bits.wrapping_mul(factor)) as i128;
        let sum = b_bits + times(a_bits << 1, factor << 120);
        let ratio = Extended::from_fraction(difference.unsigned_abs(), -7)
            / Extended::from_large_fraction(sum, 0);
        ARCTANGENTS[j as usize] + small_atan(ratio).negated_if(difference < 0)
    };
    if !is_steep && !x.negative {
        return acute;
    }
    // The sum is at least π / 4, so it can be in fixed point.
    let axis = PI.significand >> u32::from(is_steep);
    let turn = negated_if(acute.to_fraction(-2), is_steep != x.negative);
    Extended::from_large_fraction(axis.wrapping_add(turn), 2)
}

/// For `r` up to just over 2^-8.
#[inline(always)]
fn small_atan(r: Extended) -> Extended {
    let fraction = r.to_fraction(7);
    let w = times(fraction, fraction) << 1;
    let lack = times(times(r.significand, w), ATAN.at(w, true));
    Extended::from_large_fraction(r.significand - lack, r.exponent + 1)
}

/// √(1 - x²)
fn complement(x: Extended) -> Extended {
    ((Extended::ONE - x) * (Extended::ONE + x)).sqrt()
}

impl Quad {
    /// The inverse sine, from -π/2 to π/2; NaN beyond ±1.
    #[must_use]
    pub fn asin(self) -> Self {
        if self.abs() > Self::ONE { Self::NAN } else { self.odd(|y| angle(y, complement(y))) }
    }

    /// The inverse cosine, from 0 to π; NaN beyond ±1.
    #[must_use]
    pub fn acos(self) -> Self {
        if self.abs() <= Self::ONE {
            angle(complement(self.into()), self.into()).round()
        } else {
            self.nan_from(self)
        }
    }

    /// The inverse tangent, from -π/2 to π/2.
    ///
    /// ```
    /// use reducible::Quad;
    ///
    /// assert_eq!(Quad::ONE.atan(), Quad::FRAC_PI_4);
    /// ```
    #[must_use]
    pub fn atan(self) -> Self {
        self.odd(|y| angle(y, Extended::ONE))
    }

    /// The angle of the point (`x`, `self`), from -π to π.
    #[must_use]
    pub fn atan2(self, x: Self) -> Self {
        if x.is_nan() {
            return self.nan_from(x);
        }
        // An infinity must outweigh the largest finite number by more than the whole range.
        let far =
            |number: Self| Extended::from(number).scaled(i32::from(number.is_infinite()) << 16);
        // At the origin, the sign of x still says which way the axis points.
        let x = if x.is_zero() && self.is_zero() { Self::ONE.copysign(x) } else { x };
        self.odd(|_| angle(far(self), far(x)))
    }
}
