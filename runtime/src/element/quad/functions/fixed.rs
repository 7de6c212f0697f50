//! Fixed-point arithmetic. A bare `u128` is a fraction: a multiple of 2^-128 below one.

/// The product of two fractions, at most two units too small. The low halves are not multiplied.
#[inline(always)]
pub fn times(a: u128, b: u128) -> u128 {
    let (a_high, a_low, b_high, b_low) = (a >> 64, a as u64 as u128, b >> 64, b as u64 as u128);
    let middle = a_high * b_low + ((a_low * b_high) as u64 as u128);
    a_high * b_high + (middle >> 64) + ((a_low * b_high) >> 64)
}

/// Two's complement without a branch: signs are hard to predict.
#[inline(always)]
pub fn negated_if(value: u128, negate: bool) -> u128 {
    let mask = u128::from(negate).wrapping_neg();
    (value ^ mask).wrapping_sub(mask)
}

/// The sizes of the coefficients as fractions, lowest power first. Those that fit 64 bits are summed
/// at a quarter of the cost.
pub struct Polynomial<const WIDE: usize, const NARROW: usize> {
    pub wide: [u128; WIDE],
    pub narrow: [u64; NARROW],
}

impl<const WIDE: usize, const NARROW: usize> Polynomial<WIDE, NARROW> {
    /// The value at the fraction `z`, or at `-z` if the terms `alternate`.
    #[inline(always)]
    pub fn at(&self, z: u128, alternate: bool) -> u128 {
        // One's complement adds a unit of error, and saves a step.
        let mask = u128::from(alternate).wrapping_neg();
        let mut sum = self.narrow[NARROW - 1];
        for coefficient in self.narrow[..NARROW - 1].iter().rev() {
            sum = coefficient.wrapping_add((((z >> 64) * u128::from(sum)) >> 64 ^ mask) as u64);
        }
        let mut sum = u128::from(sum);
        for coefficient in self.wide.iter().rev() {
            sum = coefficient.wrapping_add(times(z, sum) ^ mask);
        }
        sum
    }
}

/// A 192-bit integer. As an exponent or a logarithm it is signed, with 176 bits of fraction.
#[derive(Clone, Copy)]
#[repr(C, packed(8))]
pub struct Long {
    pub high: u128,
    pub low: u64,
}

impl Long {
    #[inline(always)]
    pub const fn new(high: u128, low: u64) -> Self {
        Self { high, low }
    }

    /// `value * 2^shift`, for a shift of 1 to 63.
    #[inline(always)]
    pub fn shifted_from(value: i128, shift: u32) -> Self {
        Self::new((value >> (64 - shift)) as u128, (value as u64) << shift)
    }

    #[inline(always)]
    pub fn is_negative(self) -> bool {
        (self.high as i128) < 0
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        let (low, carry) = self.low.overflowing_add(other.low);
        Self::new(self.high.wrapping_add(other.high).wrapping_add(carry.into()), low)
    }

    /// One's complement if `negate`, which is the negative to within the last place.
    #[inline(always)]
    pub fn inverted_if(self, negate: bool) -> Self {
        let mask = u128::from(negate).wrapping_neg();
        Self::new(self.high ^ mask, self.low ^ mask as u64)
    }

    /// The product with a whole number. It wraps.
    #[inline(always)]
    pub fn multiple(self, factor: i64) -> Self {
        let low = i128::from(self.low) * i128::from(factor);
        let high = self.high.wrapping_mul(factor as u128).wrapping_add_signed(low >> 64);
        Self::new(high, low as u64)
    }

    /// The unsigned product with a fraction, rounded down.
    #[inline(always)]
    pub fn times(self, fraction: u128) -> Self {
        let (low, high) = self.high.carrying_mul(fraction, (fraction >> 64) * u128::from(self.low));
        Self::new(high, (low >> 64) as u64)
    }

    /// An unsigned shift by any amount.
    #[inline(always)]
    pub fn shifted_right(self, shift: u32) -> Self {
        if shift < 64 {
            Self::new(
                self.high >> shift,
                ((self.high << 64 | u128::from(self.low)) >> shift) as u64,
            )
        } else {
            Self::new(self.high.unbounded_shr(shift), self.high.unbounded_shr(shift - 64) as u64)
        }
    }

    /// The leading zeros, which must be under 64, and the bits after them.
    #[inline(always)]
    pub fn normalised(self) -> (u32, Self) {
        let shift = ((self.high >> 64) as u64 | 1).leading_zeros();
        let spilled = u128::from(self.low) << shift;
        (shift, Self::new(self.high << shift | spilled >> 64, spilled as u64))
    }
}
