//! Conversion from 64-bit integers on any `Lanes`, by way of `f64`. Integers past 2^52 are left to
//! the scalar code.

use super::super::parts::BIAS;
use super::Quad;
use super::algorithms::{HIGH_FRACTION, Operation, sign};
use super::lanes::{Lanes, Words};

pub struct FromInteger<const SIGNED: bool>;

impl<const SIGNED: bool> Operation for FromInteger<SIGNED> {
    const TAKES_WORDS: bool = true;

    #[inline(always)]
    fn scalar([word, ..]: [Quad; 3]) -> Quad {
        let word = word.to_bits() as u64;
        if SIGNED { Quad::from_i64(word as i64) } else { Quad::from_u64(word) }
    }

    #[inline(always)]
    fn lanes<V: Lanes>([Words { low: word, .. }, ..]: [Words<V>; 3]) -> (Words<V>, V) {
        let negative = if SIGNED { word.is_negative() } else { V::splat(0) };
        let magnitude = (word ^ negative) - negative;
        let float = magnitude.low_bits(52).to_float();
        let high = (float >> 4) + V::splat((BIAS as u64 - 1023) << HIGH_FRACTION);
        let result = Words { high: high | sign(negative), low: float << 60 };
        (result.cleared_if(word.is_zero()), V::splat(0) - (magnitude >> 52))
    }
}
