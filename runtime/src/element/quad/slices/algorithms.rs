//! Quad arithmetic without branches, on any `Lanes`.
//!
//! Zeros, exact cancellation and any gap between exponents stay on the vector path, as do
//! infinities in a minimum or maximum. Other unusual lanes are flagged as *rare*, and the caller
//! redoes them in scalar code.

use super::super::Quad;
use super::super::parts::{BIAS, SPECIAL_EXPONENT};
use super::lanes::{Lanes, Words};

/// The fraction bits in the high word.
pub(super) const HIGH_FRACTION: usize = 48;
pub(super) const SPECIAL: u64 = SPECIAL_EXPONENT as u64;

/// A function of up to three numbers. It ignores the operands that it has no use for.
pub trait Operation {
    /// Its operands are 64-bit words, each of which it gets as the low half of a number.
    const TAKES_WORDS: bool = false;

    fn scalar(operands: [Quad; 3]) -> Quad;

    /// The results, and a word whose top bit marks the rare lanes, where the result is wrong.
    fn lanes<V: Lanes>(operands: [Words<V>; 3]) -> (Words<V>, V);
}

impl<V: Lanes> Words<V> {
    #[inline(always)]
    pub(super) fn magnitude(self) -> V {
        self.high.low_bits(63)
    }

    #[inline(always)]
    pub(super) fn exponent(self) -> V {
        self.magnitude() >> HIGH_FRACTION
    }

    /// A mask.
    #[inline(always)]
    pub(super) fn is_zero(self) -> V {
        (self.magnitude() | self.low).is_zero()
    }

    /// Negative where the number is not normal: zero, subnormal, infinite or NaN.
    #[inline(always)]
    pub(super) fn abnormal(self) -> V {
        out_of_range(self.exponent() - V::splat(1))
    }

    /// The 49 bits of a normal number's significand that lie in the high word.
    #[inline(always)]
    pub(super) fn leading_bits(self) -> V {
        self.high.low_bits(HIGH_FRACTION as u32) | V::splat(1 << HIGH_FRACTION)
    }

    /// These where `mask` is clear, and zero elsewhere.
    #[inline(always)]
    pub(super) fn cleared_if(self, mask: V) -> Self {
        Self { high: self.high & !mask, low: self.low & !mask }
    }

    /// These where `mask` is set, and `other` elsewhere.
    #[inline(always)]
    pub(super) fn kept_if(self, mask: V, other: Self) -> Self {
        Self { high: mask.select(self.high, other.high), low: mask.select(self.low, other.low) }
    }

    /// Rounds a significand that has its leading one at bit 53 of `high` and bit 0 of `low`
    /// clear. `exponent` is one less than the biased exponent. The result has no sign.
    #[inline(always)]
    pub(super) fn round(self, exponent: V) -> Self {
        let low = self.low >> 1;
        let low = low + V::splat(7) + (low >> 4).low_bits(1);
        let high = self.high + (low >> 63);
        Self {
            high: (exponent << HIGH_FRACTION) + (high >> 5),
            low: (high << 59) | (low.low_bits(63) >> 4),
        }
    }
}

#[inline(always)]
pub(super) fn sign<V: Lanes>(word: V) -> V {
    word & V::splat(1 << 63)
}

/// Negative where `round` would need a subnormal or an infinite exponent.
#[inline(always)]
pub(super) fn out_of_range<V: Lanes>(exponent: V) -> V {
    exponent | (V::splat(SPECIAL - 2) - exponent)
}

pub struct Sum;

impl Sum {
    /// One less than the effective exponent, and the significand with three guard bits, as limbs
    /// of 53 and 63 bits. A carry then fits in the low limb's top bit.
    #[inline(always)]
    fn unpack<V: Lanes>(number: Words<V>) -> (V, Words<V>) {
        let exponent = number.exponent().excess_over(V::splat(1));
        let top = number.magnitude() - (exponent << HIGH_FRACTION);
        let limbs =
            Words { high: (top << 4) | (number.low >> 60), low: (number.low << 3).low_bits(63) };
        (exponent, limbs)
    }

    /// Shifts the limbs right, and gives a mask of the lanes that lost nothing. The low limb's top
    /// bit is left unspecified.
    #[inline(always)]
    pub(super) fn align<V: Lanes>(limbs: Words<V>, gap: V) -> (Words<V>, V) {
        let width = V::splat(63);
        let beyond = gap.excess_over(width);
        let (low, high) = (limbs.low.shift_right(gap), limbs.high.shift_right(beyond));
        let is_exact =
            low.shift_left(gap).equals(limbs.low) & high.shift_left(beyond).equals(limbs.high);
        let low = low | high.shift_left(width.excess_over(gap));
        (Words { high: limbs.high.shift_right(gap), low }, is_exact)
    }
}

impl Operation for Sum {
    #[inline(always)]
    fn scalar([a, b, _]: [Quad; 3]) -> Quad {
        a.add_inline(b)
    }

    #[inline(always)]
    fn lanes<V: Lanes>([a, b, _]: [Words<V>; 3]) -> (Words<V>, V) {
        // Only the high words are compared. If they tie, a difference cancels deeply anyway.
        let swap = b.magnitude().exceeds(a.magnitude());
        let (large, small) = (b.kept_if(swap, a), a.kept_if(swap, b));
        let (large_exponent, fixed) = Self::unpack(large);
        let (small_exponent, shifted) = Self::unpack(small);
        let (mut aligned, is_exact) = Self::align(shifted, large_exponent - small_exponent);
        aligned.low = aligned.low | (!is_exact & V::splat(1));

        let subtract = (a.high ^ b.high).is_negative();
        let low = fixed.low - subtract + (aligned.low ^ subtract).low_bits(63);
        let high = fixed.high + (aligned.high ^ subtract) + (low >> 63);
        let low = low << 1;

        let shift = high.leading_zeros() - V::splat(10);
        let exponent = large_exponent + V::splat(1) - shift;
        let high_part = high.shift_left(shift) | low.shift_right(V::splat(64) - shift);
        let sum = Words { high: high_part, low: low.shift_left(shift) }.round(exponent);

        let zero = (high | low).is_zero();
        let cancelled_deeply = high - V::splat(4);
        let special = V::splat(SPECIAL - 2) - large_exponent;
        let high = zero.select(sign(a.high & b.high), sum.high | sign(large.high));
        (
            Words { high, low: sum.low },
            special | (!zero & (cancelled_deeply | out_of_range(exponent))),
        )
    }
}

pub struct Difference;

impl Operation for Difference {
    #[inline(always)]
    fn scalar([a, b, _]: [Quad; 3]) -> Quad {
        a - b
    }

    #[inline(always)]
    fn lanes<V: Lanes>([a, b, c]: [Words<V>; 3]) -> (Words<V>, V) {
        Sum::lanes([a, Words { high: b.high ^ V::splat(1 << 63), low: b.low }, c])
    }
}

pub struct Product;

impl Product {
    const LIMB: usize = 28;

    /// A normal number's significand, lowest limb first. The top limb has 29 bits.
    #[inline(always)]
    pub(super) fn limbs<V: Lanes>(Words { high, low }: Words<V>) -> [V; 4] {
        [
            low.low_bits(28),
            (low >> 28).low_bits(28),
            ((low >> 56) | (high << 8)).low_bits(28),
            (high >> 20).low_bits(28) | V::splat(1 << 28),
        ]
    }

    /// The exact product of the significands, lowest limb first. Only the low 28 bits of a limb
    /// count, but for the last.
    #[inline(always)]
    pub(super) fn columns<V: Lanes>(a: Words<V>, b: Words<V>) -> [V; 7] {
        let ([a0, a1, a2, a3], [b0, b1, b2, b3]) = (Self::limbs(a), Self::limbs(b));
        let c0 = a0.times(b0);
        let c1 = a0.times(b1) + a1.times(b0) + (c0 >> Self::LIMB);
        let c2 = a0.times(b2) + a1.times(b1) + a2.times(b0) + (c1 >> Self::LIMB);
        let c3 = a0.times(b3) + a1.times(b2) + a2.times(b1) + a3.times(b0) + (c2 >> Self::LIMB);
        let c4 = a1.times(b3) + a2.times(b2) + a3.times(b1) + (c3 >> Self::LIMB);
        let c5 = a2.times(b3) + a3.times(b2) + (c4 >> Self::LIMB);
        [c0, c1, c2, c3, c4, c5, a3.times(b3) + (c5 >> Self::LIMB)]
    }

    /// The product of the significands, with its leading one at bit 52 or 53 of `high`, and a
    /// sticky bit 1 in `low`.
    #[inline(always)]
    fn significand<V: Lanes>(a: Words<V>, b: Words<V>) -> Words<V> {
        let [c0, c1, c2, c3, c4, c5, c6] = Self::columns(a, b);
        let lost = (c0 | c1 | c2).low_bits(28) | c3.low_bits(25);
        let end = ((c3 >> 25).low_bits(3) | lost.sticky()) << 1;
        let low = (c6 << 60) | (c5.low_bits(28) << 32) | (c4.low_bits(28) << 4) | end;
        Words { high: c6 >> 4, low }
    }
}

impl Operation for Product {
    #[inline(always)]
    fn scalar([a, b, _]: [Quad; 3]) -> Quad {
        a * b
    }

    #[inline(always)]
    fn lanes<V: Lanes>([a, b, _]: [Words<V>; 3]) -> (Words<V>, V) {
        let Words { high, low } = Self::significand(a, b);
        let one = V::splat(1);
        let shift = (high >> 53) ^ one;
        let exponent = a.exponent() + b.exponent() - V::splat(BIAS as u64) - shift;
        let high = high.shift_left(shift) | ((low >> 63) & shift);
        let product = Words { high, low: low.shift_left(shift) }.round(exponent);

        let nonzero = !(a.is_zero() | b.is_zero());
        let subnormal = (a.exponent() - one) | (b.exponent() - one);
        let greatest = V::splat(SPECIAL - 1);
        let special = (greatest - a.exponent()) | (greatest - b.exponent());
        let high = (product.high & nonzero) | sign(a.high ^ b.high);
        let rare = special | (nonzero & (subnormal | out_of_range(exponent)));
        (Words { high, low: product.low & nonzero }, rare)
    }
}

/// A mask of the lanes where `a` follows `b` in the total order (either way if they are the
/// same), and a word that is negative where one is NaN.
#[inline(always)]
pub(super) fn compare<V: Lanes>(a: Words<V>, b: Words<V>) -> (V, V) {
    let top = V::splat(1 << 63);
    let by_low = a.high.equals(b.high) & (a.low ^ top).exceeds(b.low ^ top);
    let follows = (a.high.exceeds(b.high) | by_low) ^ (a.high & b.high).is_negative();
    // Adding the mask takes one off where the low word is zero: only then is infinity not NaN.
    let below_infinity = V::splat((SPECIAL << HIGH_FRACTION) - 1);
    let a_nan = below_infinity - a.magnitude() - a.low.is_zero();
    let b_nan = below_infinity - b.magnitude() - b.low.is_zero();
    (follows, a_nan | b_nan)
}

pub struct Minimum;

impl Operation for Minimum {
    #[inline(always)]
    fn scalar([a, b, _]: [Quad; 3]) -> Quad {
        a.minimum(b)
    }

    #[inline(always)]
    fn lanes<V: Lanes>([a, b, _]: [Words<V>; 3]) -> (Words<V>, V) {
        let (follows, nan) = compare(a, b);
        (b.kept_if(follows, a), nan)
    }
}

pub struct Maximum;

impl Operation for Maximum {
    #[inline(always)]
    fn scalar([a, b, _]: [Quad; 3]) -> Quad {
        a.maximum(b)
    }

    #[inline(always)]
    fn lanes<V: Lanes>([a, b, _]: [Words<V>; 3]) -> (Words<V>, V) {
        let (follows, nan) = compare(a, b);
        (a.kept_if(follows, b), nan)
    }
}
