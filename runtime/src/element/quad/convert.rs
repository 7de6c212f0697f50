//! Conversions to and from the primitive numbers, with the meaning of `as`.

use super::Quad;
use super::parts::{BIAS, FRACTION, FRACTION_BITS, INFINITY, QUIET_BIT, SIGN, round_off};

/// A narrower IEEE format, whose encodings are held in the low bits of a `u64`.
#[derive(Clone, Copy)]
struct Format {
    bits: u32,
    fraction_bits: u32,
    bias: i32,
}

const F32: Format = Format { bits: 32, fraction_bits: 23, bias: 127 };
const F64: Format = Format { bits: 64, fraction_bits: 52, bias: 1023 };

impl Format {
    const fn infinity(self) -> u64 {
        (2 * self.bias as u64 + 1) << self.fraction_bits
    }

    #[inline(always)]
    const fn widen(self, encoding: u64) -> Quad {
        let sign = ((encoding >> (self.bits - 1)) as u128) << 127;
        let magnitude = encoding & ((1 << (self.bits - 1)) - 1);
        let moved = (magnitude as u128) << (FRACTION_BITS - self.fraction_bits);
        if magnitude >= self.infinity() {
            std::hint::cold_path();
            Quad(sign | INFINITY | moved | if magnitude > self.infinity() { QUIET_BIT } else { 0 })
        } else if magnitude >> self.fraction_bits != 0 {
            Quad(sign | (moved + (((BIAS - self.bias) as u128) << FRACTION_BITS)))
        } else {
            Quad::from_u64_scaled(sign, magnitude, 1 - self.bias - self.fraction_bits as i32)
        }
    }

    #[inline(always)]
    const fn narrow(self, quad: Quad) -> u64 {
        let sign = ((quad.0 >> 127) as u64) << (self.bits - 1);
        let exponent = quad.biased_exponent() - BIAS + self.bias;
        // The leading one goes to bit 60, over a sticky bit.
        let top =
            ((quad.0 & FRACTION) >> 52) as u64 | 1 << 60 | ((quad.0 as u64) << 12 != 0) as u64;
        let dropped = 60 - self.fraction_bits;
        sign | if exponent > 2 * self.bias {
            std::hint::cold_path();
            let quiet = 1 << (self.fraction_bits - 1);
            self.infinity() | if quad.is_nan() { quiet | top >> dropped } else { 0 }
        } else if exponent > 0 {
            (((exponent - 1) as u64) << self.fraction_bits) + round_off(top as u128, dropped) as u64
        } else if exponent >= -(self.fraction_bits as i32) {
            round_off(top as u128, dropped + (1 - exponent) as u32) as u64
        } else {
            0
        }
    }
}

impl Quad {
    /// The same value, usable in constants. `0.1_f64` is not a tenth: for decimals use `quad!`.
    #[inline]
    pub const fn from_f64(value: f64) -> Self {
        F64.widen(value.to_bits())
    }

    /// The same value, usable in constants.
    #[inline]
    pub const fn from_f32(value: f32) -> Self {
        F32.widen(value.to_bits() as u64)
    }

    /// The same value, usable in constants.
    #[inline]
    pub const fn from_u64(value: u64) -> Self {
        Self::from_u64_scaled(0, value, 0)
    }

    /// The same value, usable in constants.
    #[inline]
    pub const fn from_i64(value: i64) -> Self {
        Self::from_u64_scaled(value as u128 & SIGN, value.unsigned_abs(), 0)
    }

    /// The nearest number; exact up to 2<sup>113</sup>.
    #[inline]
    pub const fn from_u128(value: u128) -> Self {
        if value == 0 { Self::ZERO } else { Self::normalise_from(0, BIAS + 127, value) }
    }

    /// The nearest number; exact up to 2<sup>113</sup> in size.
    #[inline]
    pub const fn from_i128(value: i128) -> Self {
        Self(Self::from_u128(value.unsigned_abs()).0 | value as u128 & SIGN)
    }

    /// `value * 2^scale`, which must be zero or normal.
    #[inline(always)]
    const fn from_u64_scaled(sign: u128, value: u64, scale: i32) -> Self {
        if value == 0 {
            return Self(sign);
        }
        let shift = value.leading_zeros();
        // The leading one adds the last unit of the exponent.
        let exponent = (BIAS + 62 + scale - shift as i32) as u128;
        Self(sign | ((exponent << FRACTION_BITS) + (((value << shift) as u128) << 49)))
    }

    /// The nearest `f64`.
    #[inline]
    pub const fn to_f64(self) -> f64 {
        f64::from_bits(F64.narrow(self))
    }

    /// The nearest `f32`.
    #[inline]
    pub const fn to_f32(self) -> f32 {
        f32::from_bits(F32.narrow(self) as u32)
    }

    /// The integer part of the magnitude, if it is below `2^bits`.
    #[inline(always)]
    pub(super) const fn whole_magnitude(self, bits: u32) -> Option<u128> {
        let exponent = self.biased_exponent() - BIAS;
        if exponent >= bits as i32 {
            return None;
        }
        let significand = self.0 << 15 | SIGN;
        let whole = if bits <= 64 {
            ((significand >> 64) as u64).wrapping_shr((63 - exponent) as u32) as u128
        } else {
            significand.wrapping_shr((127 - exponent) as u32)
        };
        Some(if exponent < 0 { 0 } else { whole })
    }
}

macro_rules! to_integers {
    ($($to_signed:ident $signed:ident $to_unsigned:ident $unsigned:ident,)*) => {
        impl Quad {$(
            /// Converts as `as` does: towards zero, saturating, and NaN gives 0.
            #[inline]
            pub const fn $to_signed(self) -> $signed {
                let negative = (self.0 as i128 >> 127) as $signed;
                match self.whole_magnitude($signed::BITS - 1) {
                    Some(whole) => (whole as $signed ^ negative) - negative,
                    None if self.is_nan() => 0,
                    None => $signed::MAX ^ negative,
                }
            }

            /// Converts as `as` does: towards zero, saturating, and NaN gives 0.
            #[inline]
            pub const fn $to_unsigned(self) -> $unsigned {
                let positive = !(self.0 as i128 >> 127) as $unsigned;
                match self.whole_magnitude($unsigned::BITS) {
                    Some(whole) => whole as $unsigned & positive,
                    None if self.is_nan() => 0,
                    None => positive,
                }
            }
        )*}
    };
}

to_integers! {
    to_i8 i8 to_u8 u8,
    to_i16 i16 to_u16 u16,
    to_i32 i32 to_u32 u32,
    to_i64 i64 to_u64 u64,
    to_i128 i128 to_u128 u128,
    to_isize isize to_usize usize,
}

macro_rules! lossless {
    ($($from:ident: $($source:ty),*;)*) => {$($(
        impl From<$source> for Quad {
            #[inline]
            fn from(value: $source) -> Self {
                Self::$from(value as _)
            }
        }
    )*)*};
}

lossless! {
    from_f64: f64;
    from_f32: f32;
    from_i64: i8, i16, i32, i64, isize;
    from_u64: bool, u8, u16, u32, u64, usize;
}
