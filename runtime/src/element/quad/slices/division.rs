//! Division and square root on any `Lanes`.
//!
//! Each finds its result to 128 bits: the first digits against exact remainders, and the last from
//! `f64` arithmetic. The true result is never halfway between two quads, so that rounds correctly
//! unless it lies very near halfway, as one in 8,192 does. Those lanes are rare.
//!
//! The bounds allow each `f64` step a whole unit of error, so they hold in any rounding mode.

use super::super::Quad;
use super::super::parts::BIAS;
use super::algorithms::{HIGH_FRACTION, Operation, Product, out_of_range, sign};
use super::lanes::{Lanes, Words};

/// Bounds the error of a result, in units of 2^-128.
const MOST_ERROR: u64 = 4;

impl<V: Lanes> Words<V> {
    /// A normal number's significand, as limbs of 57 and 56 bits.
    #[inline(always)]
    fn halves(self) -> Self {
        Self { high: (self.leading_bits() << 8) | (self.low >> 56), low: self.low.low_bits(56) }
    }

    /// The significand as an `f64` from 1 to 2, cut short. It takes [`Self::halves`].
    #[inline(always)]
    fn estimate(self) -> V {
        (self.high >> 4) | V::float(1.0)
    }

    /// Twice the limbs, where `mask` is set.
    #[inline(always)]
    fn doubled_if(self, mask: V) -> Self {
        Self { high: self.high + (self.high & mask), low: self.low + (self.low & mask) }
    }

    /// Rounds `high` 2^-56 + `low` 2^-112 + `tail` 2^-128, which is from 1 to 2. `exponent` is one
    /// less than the biased exponent. The word is negative where the result may be wrong.
    #[inline(always)]
    fn round_estimate(self, tail: V, exponent: V) -> (Self, V) {
        let tail = tail + V::splat(1 << 15);
        let near_half = (tail + V::splat(MOST_ERROR)).low_bits(16) - V::splat(2 * MOST_ERROR);
        let low = self.low + (tail >> 16);
        let high = self.high + (low >> 56);
        let low = (high << 56) | low.low_bits(56);
        (Self { high: (exponent << HIGH_FRACTION) + (high >> 8), low }, near_half)
    }
}

pub struct Quotient;

impl Quotient {
    /// One step of long division: the next 28 bits, and the new remainder. A digit is never too
    /// large, and a remainder is below twice the divisor. `inverse` is at most 2^32 / divisor.
    #[inline(always)]
    fn step<V: Lanes>(remainder: Words<V>, [b0, b1, b2, b3]: [V; 4], inverse: V) -> (V, Words<V>) {
        // Keeps the low columns positive, since AVX2 has no signed shift.
        const LOAN: u64 = 1 << 60;
        let digit = (remainder.high >> 26).times(inverse) >> 34;
        let first = V::splat(LOAN) - digit.times(b0);
        let second =
            remainder.low + V::splat(LOAN - (LOAN >> 28)) - digit.times(b1) + (first >> 28);
        let high = ((remainder.high - digit.times(b3)) << 28) + (second >> 28)
            - (digit.times(b2) + V::splat(LOAN >> 28));
        (digit, Words { high, low: (second.low_bits(28) << 28) | first.low_bits(28) })
    }
}

impl Operation for Quotient {
    #[inline(always)]
    fn scalar([a, b, _]: [Quad; 3]) -> Quad {
        a / b
    }

    #[inline(always)]
    fn lanes<V: Lanes>([a, b, _]: [Words<V>; 3]) -> (Words<V>, V) {
        let (dividend, divisor, limbs) = (a.halves(), b.halves(), Product::limbs(b));
        let borrow = divisor.low.exceeds(dividend.low);
        let below_one = divisor.high.exceeds(dividend.high + borrow);
        let reciprocal = V::float(1.0).divide_floats(divisor.estimate());
        let inverse = reciprocal.to_fixed(32) - V::splat(2);

        let (first, remainder) = Self::step(dividend.doubled_if(below_one), limbs, inverse);
        let (second, remainder) = Self::step(remainder, limbs, inverse);
        let (third, remainder) = Self::step(remainder, limbs, inverse);
        let scale = reciprocal.multiply_floats(V::float(1.0 / 64.0));
        let tail = (remainder.high >> 6).to_float().multiply_floats(scale).to_fixed(0);

        let exponent = a.exponent() - b.exponent() + V::splat(BIAS as u64 - 1) + below_one;
        let digits = Words { high: (first << 28) + second, low: third << 28 };
        let (quotient, near_half) = digits.round_estimate(tail, exponent);
        let Words { high, low } = quotient.cleared_if(a.is_zero());
        let rare = !a.is_zero() & (a.abnormal() | near_half | out_of_range(exponent));
        (Words { high: high | sign(a.high ^ b.high), low }, rare | b.abnormal())
    }
}

pub struct Root;

impl Operation for Root {
    #[inline(always)]
    fn scalar([a, ..]: [Quad; 3]) -> Quad {
        a.sqrt()
    }

    #[inline(always)]
    fn lanes<V: Lanes>([a, ..]: [Words<V>; 3]) -> (Words<V>, V) {
        // The square is from 1 to 4. A residual is small, so its low 64 bits are all of it.
        let odd_power = a.exponent().low_bits(1).is_zero();
        let square = a.halves().doubled_if(odd_power);
        let root = (a.halves().estimate() + (odd_power & V::splat(1 << 52))).float_root();
        let slope = V::float(0.5).divide_floats(root);

        // Each digit is 1 to 3 units short, which keeps the next residual positive and below 2^54.
        let first = root.to_fixed(50) - V::splat(2);
        let (upper, lower) = (first >> 32, first.low_bits(32));
        let residual = (square.high << 44) + (square.low >> 12)
            - (lower.times(lower) + (lower.times(upper) << 33));
        let scale = slope.multiply_floats(V::float(1.0 / (1 << 18) as f64));
        let second = (residual >> 2).to_float().multiply_floats(scale).to_fixed(0) - V::splat(2);
        let cross = (lower.times(second) << 1) + (upper.times(second) << 33);
        let residual = (residual << 30) + (square.low.low_bits(12) << 18)
            - (cross + (second.times(second) >> 30));
        let tail = (residual >> 2).to_float().multiply_floats(slope).to_fixed(0);

        let exponent = (a.exponent() + V::splat(BIAS as u64 - 2)) >> 1;
        let digits = Words { high: (first << 6) + (second >> 24), low: second.low_bits(24) << 32 };
        let (root, near_half) = digits.round_estimate(tail, exponent);
        (a.kept_if(a.is_zero(), root), !a.is_zero() & (a.abnormal() | a.high | near_half))
    }
}
