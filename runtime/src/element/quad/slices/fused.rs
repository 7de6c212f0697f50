//! Fused multiply-add on any `Lanes`.
//!
//! The product and the addend are cut to two limbs of 63 bits. If that loses anything, the sum is
//! less than two units out, and a lane is rare where that could change the rounding.

use super::super::Quad;
use super::super::parts::BIAS;
use super::algorithms::{Operation, Product, SPECIAL, Sum, out_of_range, sign};
use super::lanes::{Lanes, Words};

pub struct Fused;

impl Fused {
    /// The product of the significands with one at bit 123, and a mask of where that is all of it.
    #[inline(always)]
    fn product<V: Lanes>(a: Words<V>, b: Words<V>) -> (Words<V>, V) {
        let [c0, c1, c2, c3, c4, c5, c6] = Product::columns(a, b);
        let low = (c5.low_bits(24) << 39) | (c4.low_bits(28) << 11) | (c3.low_bits(28) >> 17);
        let lost = (c0 | c1 | c2).low_bits(28) | c3.low_bits(17);
        (Words { high: (c6 << 4) | (c5.low_bits(28) >> 24), low }, lost.is_zero())
    }

    /// The significand, on the same scale.
    #[inline(always)]
    fn addend<V: Lanes>(c: Words<V>) -> Words<V> {
        Words { high: (c.leading_bits() << 12) | (c.low >> 52), low: (c.low << 11).low_bits(63) }
    }

    /// `x + y`, or `x - y` where `subtract` is set.
    #[inline(always)]
    fn add<V: Lanes>(x: Words<V>, y: Words<V>, subtract: V) -> Words<V> {
        let low = x.low - subtract + (y.low ^ subtract).low_bits(63);
        Words { high: x.high + (y.high ^ subtract) + (low >> 63), low: low.low_bits(63) }
    }
}

impl Operation for Fused {
    #[inline(always)]
    fn scalar([a, b, c]: [Quad; 3]) -> Quad {
        a.mul_add(b, c)
    }

    #[inline(always)]
    fn lanes<V: Lanes>([a, b, c]: [Words<V>; 3]) -> (Words<V>, V) {
        let (no_product, product_sign) = (a.is_zero() | b.is_zero(), a.high ^ b.high);
        let (product, product_is_whole) = Self::product(a, b);
        let product = product.cleared_if(no_product);
        let addend = Self::addend(c).cleared_if(c.is_zero());
        let product_exponent = (a.exponent() + b.exponent() - V::splat(BIAS as u64)) & !no_product;

        let swap = c.exponent().exceeds(product_exponent);
        let gap = ((product_exponent - c.exponent()) ^ swap) - swap;
        let (aligned, lost_nothing) = Sum::align(product.kept_if(swap, addend), gap);
        let subtract = (product_sign ^ c.high).is_negative();
        let sum = Self::add(addend.kept_if(swap, product), aligned, subtract);
        let flip = sum.high.is_negative();
        let Words { high, low } =
            Self::add(Words { high: V::splat(0), low: V::splat(0) }, sum, flip);

        // The leading one goes to bit 62 of the high limb, which leaves 13 bits to round off.
        let shift = (high >> 9).leading_zeros() - V::splat(10);
        let upper = high.shift_left(shift) | low.shift_right(V::splat(63) - shift);
        let lower = low.shift_left(shift).low_bits(63);
        let exponent = swap.select(c.exponent(), product_exponent) + V::splat(1) - shift;
        let end = ((lower >> 9) | lower.low_bits(9).sticky()) << 1;
        let rounded = Words { high: upper >> 9, low: (upper << 55) | end }.round(exponent);

        let (error, from_half) =
            (V::splat(2).shift_left(shift), lower.low_bits(13) - V::splat(1 << 12));
        let near_half = !((error - from_half) | (error + from_half));
        let exact = (product_is_whole & lost_nothing) | no_product;
        let zero = (high | low).is_zero() & exact;
        let cancelled_deeply = high - V::splat(4 << 9);
        let greatest = V::splat(SPECIAL - 1);
        let rare = (greatest - a.exponent())
            | (greatest - b.exponent())
            | (!no_product & (a.abnormal() | b.abnormal()))
            | (!c.is_zero() & c.abnormal())
            | (!zero & (cancelled_deeply | out_of_range(exponent) | (near_half & !exact)));
        let signed = rounded.high | sign(swap.select(c.high, product_sign) ^ flip);
        (
            Words {
                high: zero.select(sign(product_sign & c.high), signed),
                low: rounded.low & !zero,
            },
            rare,
        )
    }
}
