//! The sum and the product in the common case, where the operands and the result are normal.
//!
//! A user's loop is compiled for the baseline CPU, on which a variable shift of a `u128` is slow. So these
//! work on 64-bit words. The exact result lands with its significand in two words, `high` and `low`, and
//! the part to be rounded off in a third, `rest`.

use std::hint::cold_path;

use super::Quad;
use super::parts::{BIAS, FRACTION_BITS, SPECIAL_EXPONENT};

/// The fraction's bits in the high word.
const HIGH_BITS: u32 = FRACTION_BITS - 64;
const IMPLICIT_BIT: u64 = 1 << HIGH_BITS;
const SIGN: u64 = 1 << 63;

/// The bits that a shift to the left loses, and those that it keeps.
#[inline(always)]
const fn split_left(word: u64, shift: u32) -> (u64, u64) {
    (word.rotate_left(shift) ^ word << shift, word << shift)
}

#[inline(always)]
const fn words(value: u128) -> (u64, u64) {
    ((value >> 64) as u64, value as u64)
}

#[inline(always)]
const fn join(high: u64, low: u64) -> u128 {
    (high as u128) << 64 | low as u128
}

#[inline(always)]
const fn significand(high: u64) -> u64 {
    high & (IMPLICIT_BIT - 1) | IMPLICIT_BIT
}

/// Rounds to nearest even. A carry out of the fraction raises the exponent, as it should.
#[inline(always)]
const fn round(high: u64, low: u64, rest: u64) -> Quad {
    const HALF: u64 = 1 << 63;
    let (_, is_up) = (rest | low & 1).overflowing_add(HALF - 1);
    let (low, carry) = low.overflowing_add(is_up as u64);
    Quad(join(high.wrapping_add(carry as u64), low))
}

/// Gives none if an operand is not normal, the result may not be, the exponents are more than 63 apart, or
/// the whole high word cancels.
#[inline(always)]
pub const fn sum(a: Quad, b: Quad) -> Option<Quad> {
    let ((a_high, a_low), (b_high, b_low)) = (words(a.0), words(b.0));
    // If the high words tie, either order serves, since a difference then cancels too far.
    let swap = a_high << 1 < b_high << 1;
    let (large_high, small_high) = if swap { (b_high, a_high) } else { (a_high, b_high) };
    let (large_low, small_low) = if swap { (b_low, a_low) } else { (a_low, b_low) };
    let exponent = large_high << 1 >> (HIGH_BITS + 1);
    let gap = exponent - (small_high << 1 >> (HIGH_BITS + 1));
    // Within these margins the small operand and the result are normal too.
    if gap >= 64 || exponent < 64 || exponent >= SPECIAL_EXPONENT as u64 - 1 {
        cold_path();
        return None;
    }
    // Signs are hard to predict, so the small significand is negated by a mask.
    let subtract = ((a_high ^ b_high) as i64 >> 63) as u128;
    let small = (join(significand(small_high), small_low) ^ subtract).wrapping_sub(subtract);
    let (small_high, small_low) = words(small);
    let (top, upper) = ((small_high as i64 >> gap) as u64, small_high << 1 << (63 - gap));
    let (lower, rest) = (small_low >> gap, small_low << 1 << (63 - gap));
    // It is added straight to the large encoding, which is right unless the exponent changes.
    let (high, low) = words(join(large_high, large_low).wrapping_add(join(top, upper | lower)));
    let head = large_high & !(IMPLICIT_BIT - 1);
    if (high ^ large_high) >> HIGH_BITS == 0 {
        return Some(round(high, low, rest));
    }
    normalise(head, high.wrapping_sub(head).wrapping_add(IMPLICIT_BIT), low, rest)
}

/// Finishes a sum whose significand has carried or cancelled. `head` has the large operand's sign and exponent.
#[inline(always)]
const fn normalise(head: u64, high: u64, low: u64, rest: u64) -> Option<Quad> {
    if high as i64 <= 1 {
        cold_path();
        return None;
    }
    // Halving takes in a carry, so that every shift is to the left. The last bit of `rest` is still zero.
    let shift = (HIGH_BITS + 1).wrapping_sub(high.ilog2()) % 64;
    let (high, low, rest) = (high >> 1, high << 63 | low >> 1, low << 63 | rest >> 1);
    let ((upper, low), (lower, rest)) = (split_left(low, shift), split_left(rest, shift));
    // The leading one gives the exponent back the unit that halving took.
    let head = head - ((shift as u64) << HIGH_BITS);
    Some(round(head + (high << shift | upper), low | lower, rest))
}

/// Gives none if an operand is not normal, or the result may not be.
#[inline(always)]
pub const fn product(a: Quad, b: Quad) -> Option<Quad> {
    let ((a_high, a_low), (b_high, _)) = (words(a.0), words(b.0));
    let exponent = a.biased_exponent() + b.biased_exponent() - BIAS;
    if !a.is_normal() || !b.is_normal() || (exponent - 1) as u32 >= SPECIAL_EXPONENT as u32 - 2 {
        cold_path();
        return None;
    }
    let sign = (a_high ^ b_high) & SIGN;
    let a_high = significand(a_high);
    // With this factor's leading one at bit 127, the product's is at bit 47 or 48 of its top word.
    let (b_high, b_low) = words(b.0 << 15 | join(SIGN, 0));
    let (carried, lowest) = words(a_low as u128 * b_low as u128);
    let (first, rest) = words(a_high as u128 * b_low as u128 + carried as u128);
    let (second, rest) = words(a_low as u128 * b_high as u128 + rest as u128);
    let top = a_high as u128 * b_high as u128 + first as u128 + second as u128;
    // A product whose leading one is at bit 47 is doubled.
    let mask = ((words(top).0 < IMPLICIT_BIT) as u64).wrapping_neg();
    let (rest, carry) = rest.overflowing_add(rest & mask);
    let (high, low) = words(top + (top & join(mask, mask)) + carry as u128);
    // The leading one adds the last unit of the exponent.
    let head = sign | (exponent as u64).wrapping_add(mask) << HIGH_BITS;
    Some(round(head + high, low, rest | (lowest != 0) as u64))
}
