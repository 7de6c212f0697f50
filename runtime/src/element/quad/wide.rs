//! The integer arithmetic wider than 128 bits that significands need.

use super::parts::shift_right_sticky;

/// An unsigned 256-bit integer.
#[derive(Clone, Copy)]
pub struct Wide {
    pub high: u128,
    pub low: u128,
}

impl Wide {
    /// The full product of two factors below 2^127.
    #[inline(always)]
    pub const fn product(a: u128, b: u128) -> Self {
        let (a_high, a_low) = (a >> 64, a as u64 as u128);
        let (b_high, b_low) = (b >> 64, b as u64 as u128);
        let lowest = a_low * b_low;
        let middle = a_high * b_low + a_low * b_high + (lowest >> 64);
        Self { high: a_high * b_high + (middle >> 64), low: middle << 64 | lowest as u64 as u128 }
    }

    #[inline(always)]
    pub const fn wrapping_add(self, other: Self) -> Self {
        let (low, carry) = self.low.overflowing_add(other.low);
        Self { high: self.high.wrapping_add(other.high).wrapping_add(carry as u128), low }
    }

    /// The two's complement if `negate`, without a branch: signs are hard to predict.
    #[inline(always)]
    pub const fn negated_if(self, negate: bool) -> Self {
        let mask = (negate as u128).wrapping_neg();
        Self { high: self.high ^ mask, low: self.low ^ mask }
            .wrapping_add(Self { high: 0, low: negate as u128 })
    }

    #[inline(always)]
    pub const fn shift_right_sticky(self, shift: u32) -> Self {
        if shift < 128 {
            let low = self.high << 1 << (127 - shift) | shift_right_sticky(self.low, shift);
            Self { high: self.high >> shift, low }
        } else {
            let low = shift_right_sticky(self.high, shift - 128) | (self.low != 0) as u128;
            Self { high: 0, low }
        }
    }

    /// The number of leading zeros, and the 128 bits after them with a sticky end. Not for zero.
    #[inline(always)]
    pub const fn leading_bits(self) -> (u32, u128) {
        if self.high == 0 {
            let shift = self.low.leading_zeros();
            return (128 + shift, self.low << shift);
        }
        let shift = self.high.leading_zeros();
        let bits = self.high << shift | self.low >> 1 >> (127 - shift);
        (shift, bits | (self.low << shift != 0) as u128)
    }
}

/// A normalised significand with its reciprocal, for long division by multiplying.
#[derive(Clone, Copy)]
pub struct Divisor {
    significand: u128,
    /// At most `2^176 / significand`, and within one part in 2^62 of it.
    reciprocal: u64,
}

impl Divisor {
    /// The most quotient bits that one step yields.
    pub const STEP_BITS: u32 = 57;

    #[inline(always)]
    pub const fn new(significand: u128) -> Self {
        Self { significand, reciprocal: ((u128::MAX >> 1) / ((significand >> 49) + 1)) as u64 }
    }

    /// Divides `dividend << bits`, for a dividend below twice the divisor. The quotient may be
    /// one too small, so the remainder is again below twice the divisor.
    #[inline(always)]
    pub const fn step(self, dividend: u128, bits: u32) -> (u128, u128) {
        let estimate = ((dividend >> 50) as u64 as u128 * self.reciprocal as u128) >> 64;
        let quotient = (estimate as u64 >> (62 - bits)) as u128;
        (quotient, (dividend << bits).wrapping_sub(quotient.wrapping_mul(self.significand)))
    }

    /// What the last step's quotient lacks, and the true remainder.
    #[inline(always)]
    pub const fn finish(self, remainder: u128) -> (u128, u128) {
        if remainder >= self.significand {
            (1, remainder - self.significand)
        } else {
            (0, remainder)
        }
    }
}
