//! The fields of the encoding: taking a number apart, and rounding one back together.

use super::Quad;

pub const FRACTION_BITS: u32 = 112;
pub const BIAS: i32 = 16383;
/// The biased exponent of the infinities and NaNs.
pub const SPECIAL_EXPONENT: i32 = 0x7fff;
pub const SIGN: u128 = 1 << 127;
pub const IMPLICIT_BIT: u128 = 1 << FRACTION_BITS;
pub const FRACTION: u128 = IMPLICIT_BIT - 1;
pub const QUIET_BIT: u128 = IMPLICIT_BIT >> 1;
pub const INFINITY: u128 = (SPECIAL_EXPONENT as u128) << FRACTION_BITS;
/// The bits that a `u128` has beyond a significand.
pub const SPARE_BITS: u32 = 127 - FRACTION_BITS;

#[inline(always)]
pub const fn is_normal_exponent(biased: i32) -> bool {
    ((biased - 1) as u32) < SPECIAL_EXPONENT as u32 - 1
}

/// Shifts right by any amount. The lowest bit becomes sticky: it is set if a one was lost.
#[inline(always)]
pub const fn shift_right_sticky(value: u128, shift: u32) -> u128 {
    let shift = if shift < 127 { shift } else { 127 };
    let kept = value >> shift;
    kept | (kept << shift != value) as u128
}

/// Drops the lowest `dropped` bits, 1 to 62 of them, rounding to nearest even.
#[inline(always)]
pub const fn round_off(value: u128, dropped: u32) -> u128 {
    let kept = value >> dropped;
    let rest = value as u64 & ((1 << dropped) - 1);
    let below_half = (1 << (dropped - 1)) - 1;
    kept + ((rest + below_half + (kept as u64 & 1)) >> dropped) as u128
}

impl Quad {
    #[inline(always)]
    pub(super) const fn sign(self) -> u128 {
        self.0 & SIGN
    }

    #[inline(always)]
    pub(super) const fn magnitude(self) -> u128 {
        self.0 & !SIGN
    }

    #[inline(always)]
    pub(super) const fn is_zero(self) -> bool {
        self.magnitude() == 0
    }

    #[inline(always)]
    pub(super) const fn biased_exponent(self) -> i32 {
        (self.0 >> FRACTION_BITS) as i32 & SPECIAL_EXPONENT
    }

    /// The biased exponent and the significand of a finite number. Subnormals stay unnormalised.
    #[inline(always)]
    pub(super) const fn unpack(self) -> (i32, u128) {
        let exponent = self.biased_exponent();
        let implicit = ((exponent != 0) as u128) << FRACTION_BITS;
        (exponent + (exponent == 0) as i32, self.0 & FRACTION | implicit)
    }

    /// Like `unpack` for a finite nonzero number, but the leading one is always at bit 112.
    #[inline(always)]
    pub(super) const fn unpack_normalised(self) -> (i32, u128) {
        let (exponent, fraction) = (self.biased_exponent(), self.0 & FRACTION);
        if exponent != 0 {
            return (exponent, fraction | IMPLICIT_BIT);
        }
        std::hint::cold_path();
        let shift = fraction.leading_zeros() - SPARE_BITS;
        (1 - shift as i32, fraction << shift)
    }

    /// The number nearest to `significand * 2^(exponent - BIAS - 127)`. The significand has its
    /// top bit set, and may end in a sticky bit.
    #[inline(always)]
    pub(super) const fn round_from(sign: u128, exponent: i32, significand: u128) -> Self {
        if is_normal_exponent(exponent) {
            // The leading one adds the last unit of the exponent, and rounding may carry into it.
            let head = sign | ((exponent - 1) as u128) << FRACTION_BITS;
            return Self(head + round_off(significand, SPARE_BITS));
        }
        std::hint::cold_path();
        if exponent > 0 {
            return Self(sign | INFINITY);
        }
        Self(sign | round_off(shift_right_sticky(significand, (1 - exponent) as u32), SPARE_BITS))
    }

    /// Like `round_from`, for any nonzero significand. A sticky bit must not move past bit 13.
    #[inline(always)]
    pub(super) const fn normalise_from(sign: u128, exponent: i32, significand: u128) -> Self {
        let shift = significand.leading_zeros();
        Self::round_from(sign, exponent - shift as i32, significand << shift)
    }

    /// The result of an invalid operation: a NaN operand, made quiet, or else a new NaN.
    #[cold]
    pub(super) const fn nan_from(self, other: Self) -> Self {
        if self.is_nan() {
            Self(self.0 | QUIET_BIT)
        } else if other.is_nan() {
            Self(other.0 | QUIET_BIT)
        } else {
            Self::NAN
        }
    }
}
