//! The fast way into a long accumulator, at a cost that does not depend on the values.
//!
//! A float's sign and top six exponent bits choose one of 128 bins. Its significand, shifted by the
//! other five, is cut into two words that leave room for thousands of additions. Cutting is vector
//! code; then each value costs one 16-byte addition in memory. Neighbouring values go to separate
//! copies of a bin, so that a run of similar values does not wait on its own stores.

use super::digits::{self, Magnitude};
use crate::element::at_every_level;

/// Enough to hide the ten or so cycles from a vector store to the next load of it.
const COPIES: usize = 8;
const BINS: usize = 128;
const BINADES_PER_BIN: u64 = 32;
/// Values cut at a time.
pub(super) const BLOCK: usize = 64;
/// A high word is below `2^52`, so each copy of a bin can take `2^12` of them. A step adds at
/// most two blocks.
const STEPS_PER_DRAIN: usize = (1 << 12) * COPIES / (2 * BLOCK);
/// Below this many values, clearing and draining the bins costs more than they save.
pub(super) const WORTHWHILE: usize = 256;

#[repr(align(64))]
pub(super) struct Bins {
    words: [[[u64; 2]; COPIES]; BINS],
}

impl Bins {
    /// Runs `fill` for the steps `0..count`, and moves the sum to `digits`, in which the floats'
    /// position 0 is bit `origin`.
    #[inline(always)]
    pub fn sum(
        digits: &mut [i128],
        origin: usize,
        count: usize,
        mut fill: impl FnMut(&mut Self, usize),
    ) {
        for first in (0..count).step_by(STEPS_PER_DRAIN) {
            let mut bins = Self { words: [[[0; 2]; COPIES]; BINS] };
            for step in first..count.min(first + STEPS_PER_DRAIN) {
                fill(&mut bins, step);
            }
            bins.drain(digits, origin);
        }
    }

    /// Adds a block, unless some value is not finite. Returns whether it did.
    #[inline(always)]
    #[must_use]
    pub fn add(&mut self, values: &[f64; BLOCK]) -> bool {
        let mut cut = [[0; 2]; BLOCK];
        let mut chosen = [0u32; BLOCK];
        let mut overflow = 0;
        for index in 0..BLOCK {
            let Magnitude { significand, position } = Magnitude::of(values[index]);
            let shift = position % BINADES_PER_BIN;
            cut[index] = [(significand << shift) & 0xffff_ffff, significand >> (32 - shift)];
            chosen[index] = (values[index].to_bits() >> 57) as u32;
            overflow |= position + 1;
        }
        if overflow > Magnitude::NOT_FINITE {
            return false;
        }
        for (cut, chosen) in cut.chunks_exact(COPIES).zip(chosen.chunks_exact(COPIES)) {
            for copy in 0..COPIES {
                let words = &mut self.words[chosen[copy] as usize % BINS][copy];
                *words = [words[0] + cut[copy][0], words[1] + cut[copy][1]];
            }
        }
        true
    }

    #[inline(always)]
    fn drain(&self, digits: &mut [i128], origin: usize) {
        for (bin, copies) in self.words.iter().enumerate() {
            if copies.as_flattened().iter().fold(0, |any, word| any | word) == 0 {
                continue;
            }
            let low: u64 = copies.iter().map(|words| words[0]).sum();
            let high: u128 = copies.iter().map(|words| u128::from(words[1])).sum();
            let total = u128::from(low) + (high << 32);
            let sign = if bin < BINS / 2 { 1.0 } else { -1.0 };
            digits::add_wide(
                digits,
                total,
                sign,
                origin + bin % (BINS / 2) * BINADES_PER_BIN as usize,
            );
        }
    }
}

/// Runs `job`, which must be `#[inline(always)]`, with the widest instructions of this CPU.
pub(super) fn vectorised<F: FnOnce()>(job: F) {
    at_every_level! {
        unsafe fn run[F: FnOnce()][F](job: F) { job() }
    }
    // SAFETY: the body is safe code.
    unsafe { run(job) }
}
