//! The vector operations that the algorithms are written in.

use std::ops::{Add, BitAnd, BitOr, BitXor, Not, Shl, Shr, Sub};

const TWO_TO_52: f64 = (1u64 << 52) as f64;

/// Some 64-bit lanes. Sums wrap. A mask is all ones or all zeros in each lane.
pub trait Lanes:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
    + Shl<usize, Output = Self>
    + Shr<usize, Output = Self>
{
    fn splat(value: u64) -> Self;
    /// Each lane by its own count; zero for a count past 63.
    fn shift_left(self, counts: Self) -> Self;
    /// Each lane by its own count; zero for a count past 63.
    fn shift_right(self, counts: Self) -> Self;
    /// The difference, or zero if that is negative. Both must be below 2^16.
    fn excess_over(self, other: Self) -> Self;
    /// The product. Both must be below 2^32.
    fn times(self, other: Self) -> Self;
    /// A mask.
    fn equals(self, other: Self) -> Self;
    /// A mask, from a signed comparison.
    fn exceeds(self, other: Self) -> Self;
    /// The difference of the lanes, read as `f64`s.
    fn subtract_floats(self, other: Self) -> Self;
    /// Their product.
    fn multiply_floats(self, other: Self) -> Self;
    /// Their quotient.
    fn divide_floats(self, other: Self) -> Self;
    /// The square root of each lane, read as an `f64`.
    fn float_root(self) -> Self;

    #[inline(always)]
    fn float(value: f64) -> Self {
        Self::splat(value.to_bits())
    }

    /// The `f64` of an integer below 2^52.
    #[inline(always)]
    fn to_float(self) -> Self {
        (self | Self::float(TWO_TO_52)).subtract_floats(Self::float(TWO_TO_52))
    }

    /// An `f64` from 0 to 2^(52 - `bits`), times 2^`bits`, as an integer less than one away.
    #[inline(always)]
    fn to_fixed(self, bits: u32) -> Self {
        let offset = TWO_TO_52 / (1u64 << bits) as f64;
        self.subtract_floats(Self::float(-offset)) - Self::float(offset)
    }

    /// The number of leading zeros, for lanes in `4..2^54`. The default reads a float's exponent.
    #[inline(always)]
    fn leading_zeros(self) -> Self {
        Self::splat(1023 + 61) - ((self >> 2).to_float() >> 52)
    }

    /// A mask.
    #[inline(always)]
    fn is_zero(self) -> Self {
        self.equals(Self::splat(0))
    }

    /// A mask.
    #[inline(always)]
    fn is_negative(self) -> Self {
        Self::splat(0).exceeds(self)
    }

    /// One in each lane that is not zero.
    #[inline(always)]
    fn sticky(self) -> Self {
        !self.is_zero() & Self::splat(1)
    }

    #[inline(always)]
    fn low_bits(self, count: u32) -> Self {
        self & Self::splat((1 << count) - 1)
    }

    /// Chooses each lane by this mask.
    #[inline(always)]
    fn select(self, if_set: Self, if_clear: Self) -> Self {
        if_clear ^ ((if_set ^ if_clear) & self)
    }
}

/// The high and low words of one number in each lane.
#[derive(Clone, Copy)]
pub struct Words<V> {
    pub high: V,
    pub low: V,
}
