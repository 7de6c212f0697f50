//! The `half` crate's `f16` and `bf16`, and their conversions.
//!
//! An `f32` has over twice their digits, so computing `+ - * /` or a root in it and rounding again is
//! correctly rounded. The conversions to and from it have no branches, so loops of them vectorise.

use half::{bf16, f16};

use super::{End, Kind, Leaf, Outcome, Quad, Real, Reducible, Shape};

/// A float of 16 bits.
pub(crate) trait Half: Copy {
    /// The same number.
    fn wide(self) -> f32;

    /// The nearest, ties to even.
    fn narrow(value: f32) -> Self;
}

#[inline(always)]
const fn widen_f16(bits: u16) -> f32 {
    let (sign, magnitude) = ((bits as u32 & 0x8000) << 16, bits as u32 & 0x7fff);
    let bias = if magnitude >= 0x7c00 { 255 - 31 } else { 127 - 15 };
    let normal = (magnitude << 13) + (bias << 23);
    let subnormal = (magnitude as i32 as f32 / (1 << 24) as f32).to_bits();
    f32::from_bits(sign | if magnitude < 0x400 { subnormal } else { normal })
}

#[inline(always)]
pub(crate) const fn narrow_to_f16(value: f32) -> u16 {
    let (sign, magnitude) = (value.to_bits() >> 16 & 0x8000, value.to_bits() & 0x7fff_ffff);
    let normal = (magnitude + 0xfff + (magnitude >> 13 & 1)).wrapping_sub((127 - 15) << 23) >> 13;
    // Adding 0.5 makes the last bit of an `f32` weigh as much as that of a subnormal `f16`.
    let subnormal = (f32::from_bits(magnitude) + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let finite = if magnitude < (127 - 14) << 23 { subnormal } else { normal };
    let beyond = if magnitude > 0x7f80_0000 { 0x7e00 } else { 0x7c00 };
    (sign | if magnitude < (127 + 16) << 23 { finite } else { beyond }) as u16
}

#[inline(always)]
const fn widen_bf16(bits: u16) -> f32 {
    f32::from_bits((bits as u32) << 16)
}

#[inline(always)]
pub(crate) const fn narrow_to_bf16(value: f32) -> u16 {
    let bits = value.to_bits();
    let rounded = bits.wrapping_add(0x7fff + (bits >> 16 & 1));
    (if bits & 0x7fff_ffff > 0x7f80_0000 { bits | 0x40_0000 } else { rounded } >> 16) as u16
}

// Rounding to odd records in the last bit whether anything was lost. Rounding that again, to at
// least two fewer bits, gives the same result as rounding once.

/// Rounds to odd.
#[inline(always)]
pub(crate) const fn odd_from_f64(value: f64) -> f32 {
    let nearest = value as f32;
    let toward_zero = nearest.to_bits() - (nearest.abs() as f64 > value.abs()) as u32;
    f32::from_bits(toward_zero | (nearest as f64 != value) as u32)
}

/// Rounds to odd.
#[inline]
pub(crate) const fn odd_from_quad(value: Quad) -> f32 {
    const LOST: u128 = (1 << 64) - 1;
    let bits = value.to_bits();
    let sticky = ((bits & LOST != 0) as u128) << 64;
    odd_from_f64(Quad::from_bits(bits & !LOST | sticky).to_f64())
}

/// Rounds to odd.
#[inline]
pub(crate) const fn odd_from_integer(negative: bool, magnitude: u128) -> f32 {
    let lost = (128 - magnitude.leading_zeros()).saturating_sub(f32::MANTISSA_DIGITS);
    let kept = (magnitude >> lost) as u32 | (magnitude.trailing_zeros() < lost) as u32;
    let value = kept as f32 * f32::from_bits((127 + lost) << 23);
    if negative { -value } else { value }
}

/// `x * y + z` for values of 16 bits, rounded to odd.
#[inline(always)]
pub(crate) fn odd_mul_add(x: f32, y: f32, z: f32) -> f32 {
    let (product, z) = (f64::from(x) * f64::from(y), f64::from(z));
    let sum = product + z;
    // The product is exact, and Knuth's two-sum gives what the sum lost.
    let share = sum - product;
    let error = (product - (sum - share)) + (z - share);
    if error == 0.0 || !sum.is_finite() {
        return odd_from_f64(sum);
    }
    let toward_zero = sum.to_bits() - u64::from((error < 0.0) != (sum < 0.0));
    odd_from_f64(f64::from_bits(toward_zero | 1))
}

macro_rules! halves {
    ($($half:ident => $leaf:ident, $complex:ident, $widen:ident, $narrow:ident;)*) => {$(
        impl Half for $half {
            #[inline(always)]
            fn wide(self) -> f32 {
                $widen(self.to_bits())
            }

            #[inline(always)]
            fn narrow(value: f32) -> Self {
                Self::from_bits($narrow(value))
            }
        }

        // SAFETY: it is a transparent `u16`, and admits any bits.
        #[diagnostic::do_not_recommend]
        unsafe impl Reducible for $half {
            const SHAPE: &'static Shape = &Shape::new::<Self>(stringify!($half), Kind::Leaf(Leaf::$leaf));

            #[inline(always)]
            fn contest(earlier: &Self, later: &Self, end: End) -> Outcome {
                // Flipping a negative number's magnitude makes the bits sort as the numbers do.
                let key = |value: Self| {
                    let bits = value.to_bits().cast_signed();
                    if value.is_nan() { end.pick(i16::MIN, i16::MAX) } else { bits ^ (bits >> 15 & i16::MAX) }
                };
                i16::contest(&key(*earlier), &key(*later), end)
            }

            #[inline]
            fn loser(end: End) -> Self {
                end.pick(Self::INFINITY, Self::NEG_INFINITY)
            }
        }

        impl Real for $half {
            const COMPLEX: (&'static str, Leaf) = (concat!("Complex<", stringify!($half), ">"), Leaf::$complex);

            #[inline]
            fn exactly(value: f32) -> Self {
                Self::narrow(value)
            }

            #[inline(always)]
            fn negated(self) -> Self {
                -self
            }
        }
    )*};
}

halves! {
    f16 => F16, ComplexF16, widen_f16, narrow_to_f16;
    bf16 => Bf16, ComplexBf16, widen_bf16, narrow_to_bf16;
}
