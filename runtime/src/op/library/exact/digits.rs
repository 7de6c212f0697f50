//! A long fixed-point number in carry-save form, and its rounding to `f64`.
//!
//! Digit `i` weighs `2^(64 i)` and is held in an `i128`. A term changes a digit by less than
//! `2^64`, so `2^63` terms fit with no carry, and two numbers add digit by digit.

pub(super) const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
pub(super) const FRACTION_MASK: u64 = (1 << FRACTION_BITS) - 1;

/// The magnitude of a float, as `significand * 2^(position - 1075)`.
#[derive(Clone, Copy)]
pub(super) struct Magnitude {
    pub significand: u64,
    pub position: u64,
}

impl Magnitude {
    /// The position of the smallest subnormal.
    pub const LOWEST: usize = 1;
    /// The position of the infinities and NaN.
    pub const NOT_FINITE: u64 = 0x7ff;

    #[inline(always)]
    pub fn of(value: f64) -> Self {
        let bits = value.to_bits();
        let exponent = (bits >> FRACTION_BITS) & Self::NOT_FINITE;
        let normal = u64::from(exponent != 0);
        Self {
            significand: (bits & FRACTION_MASK) | (normal << FRACTION_BITS),
            position: exponent | (normal ^ 1),
        }
    }

    /// By the bits, since a comparison of floats may trap.
    #[inline(always)]
    pub fn is_finite(value: f64) -> bool {
        Self::of(value).position != Self::NOT_FINITE
    }
}

/// Adds `value * 2^position`.
#[inline(always)]
pub(super) fn add(digits: &mut [i128], value: i64, position: usize) {
    let shifted = i128::from(value) << (position % 64);
    digits[position / 64] += i128::from(shifted as u64);
    digits[position / 64 + 1] += shifted >> 64;
}

/// `magnitude`, which is below `2^63`, with the sign of `sign`. No branch: signs are unpredictable.
#[inline(always)]
pub(super) fn with_sign(magnitude: u64, sign: f64) -> i64 {
    let negative = sign.to_bits() as i64 >> 63;
    (magnitude as i64 ^ negative) - negative
}

/// Propagates the carries. Returns two's complement words, and the signed remainder above them.
pub(super) fn settle<const N: usize>(digits: &[i128; N]) -> ([u64; N], i128) {
    let mut carry = 0i128;
    let words = digits.map(|digit| {
        let sum = digit.wrapping_add(carry);
        carry = sum >> 64;
        sum as u64
    });
    (words, carry)
}

/// The nearest `f64`, ties to even, where bit `lowest` weighs as much as the smallest subnormal.
/// `None` if the number is exactly zero.
pub(super) fn round<const N: usize>(digits: &[i128; N], lowest: usize) -> Option<f64> {
    let (mut words, mut rest) = settle(digits);
    let sign = if rest < 0 { -1.0 } else { 1.0 };
    if rest < 0 {
        (words, rest) = settle(&digits.map(i128::wrapping_neg));
    }
    if rest != 0 {
        return Some(f64::INFINITY.copysign(sign));
    }
    let top = words.iter().rposition(|&word| word != 0)?;
    let highest = top * 64 + words[top].ilog2() as usize;
    let last_kept = highest.saturating_sub(FRACTION_BITS as usize).max(lowest);

    let (word, shift) = ((last_kept - 1) / 64, (last_kept - 1) % 64);
    let above = words.get(word + 1).copied().unwrap_or(0);
    let window = ((u128::from(above) << 64 | u128::from(words[word])) >> shift) as u64;
    let (kept, half) = (window >> 1, window & 1 == 1);
    let beyond_half =
        words[word] & ((1 << shift) - 1) != 0 || words[..word].iter().any(|&w| w != 0);
    let rounded = kept + u64::from(half && (beyond_half || kept & 1 == 1));

    // The leading bit, and any carry out of the significand, add themselves to the exponent.
    let exponent = ((last_kept - lowest) as u64).min(Magnitude::NOT_FINITE);
    let bits = ((exponent << FRACTION_BITS) + rounded).min(f64::INFINITY.to_bits());
    Some(f64::from_bits(bits).copysign(sign))
}

/// Adds `magnitude * 2^position`, with the sign of `sign`. The magnitude is below `2^116`.
#[inline(always)]
pub(super) fn add_wide(digits: &mut [i128], magnitude: u128, sign: f64, position: usize) {
    add(digits, with_sign(magnitude as u64 & ((1 << 53) - 1), sign), position);
    add(digits, with_sign((magnitude >> 53) as u64, sign), position + 53);
}
