//! The form for any CPU: one lane in plain Rust, in a loop that the compiler vectorises.

use std::mem::MaybeUninit;
use std::num::Wrapping;

use super::algorithms::{Maximum, Minimum, Operation, Product, Sum};
use super::lanes::{Lanes, Words};
use super::{ColumnKernels, Form, OneByOne, Quad, on_runs};

pub static FORM: Form = Form {
    name: "portable",
    add: in_blocks::<Sum>,
    // Four 64-bit multiplications beat sixteen 32-bit ones on two lanes.
    mul: on_runs::<OneByOne, Product>,
    minimum: in_blocks::<Minimum>,
    maximum: in_blocks::<Maximum>,
    columns: ColumnKernels::of::<OneByOne>(),
};

/// Large enough to amortise a block's setup. One rare lane sends this many through the scalar code.
const BLOCK: usize = 32;
/// Fewer than this never enter the compiler's vector loop.
const SHORTEST_BLOCK: usize = 4;

type Lane = Wrapping<u64>;

impl Lanes for Lane {
    #[inline(always)]
    fn splat(value: u64) -> Self {
        Self(value)
    }

    #[inline(always)]
    fn shift_left(self, counts: Self) -> Self {
        Self(if counts.0 < 64 { self.0 << counts.0 } else { 0 })
    }

    #[inline(always)]
    fn shift_right(self, counts: Self) -> Self {
        Self(if counts.0 < 64 { self.0 >> counts.0 } else { 0 })
    }

    #[inline(always)]
    fn excess_over(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self * other
    }

    #[inline(always)]
    fn equals(self, other: Self) -> Self {
        -Self(u64::from(self == other))
    }

    #[inline(always)]
    fn exceeds(self, other: Self) -> Self {
        -Self(u64::from(self.0 as i64 > other.0 as i64))
    }

    #[inline(always)]
    fn subtract_floats(self, other: Self) -> Self {
        Self((f64::from_bits(self.0) - f64::from_bits(other.0)).to_bits())
    }

    #[inline(always)]
    fn multiply_floats(self, other: Self) -> Self {
        Self::float(f64::from_bits(self.0) * f64::from_bits(other.0))
    }

    #[inline(always)]
    fn divide_floats(self, other: Self) -> Self {
        Self::float(f64::from_bits(self.0) / f64::from_bits(other.0))
    }

    #[inline(always)]
    fn float_root(self) -> Self {
        Self::float(f64::from_bits(self.0).sqrt())
    }
}

/// A number as two words in memory order. The vectoriser refuses loops that touch a `u128`.
type Stored = [u64; 2];
const LOW: usize = cfg!(target_endian = "big") as usize;
const HIGH: usize = 1 - LOW;

/// # Safety
///
/// As for [`super::Kernel`].
unsafe fn in_blocks<O: Operation>(out: *mut Quad, a: *const Quad, b: *const Quad, count: usize) {
    // Results wait here, since `out` may be an input that a rare lane will need.
    let mut results = [MaybeUninit::<Stored>::uninit(); BLOCK];
    for start in (0..count).step_by(BLOCK) {
        let len = BLOCK.min(count - start);
        // SAFETY: `start..start + len` is inside all three runs, and `fill` writes `len` results.
        unsafe {
            let (out, a, b) = (out.add(start), a.add(start), b.add(start));
            if len >= SHORTEST_BLOCK && fill::<O>(&mut results[..len], a.cast(), b.cast()) {
                out.cast::<u8>().copy_from_nonoverlapping(results.as_ptr().cast(), len * 16);
            } else {
                on_runs::<OneByOne, O>(out, a, b, len);
            }
        }
    }
}

/// Returns whether every result is right.
///
/// # Safety
///
/// `a` and `b` are readable for as many elements as `results` has.
#[inline(always)]
unsafe fn fill<O: Operation>(
    results: &mut [MaybeUninit<Stored>],
    a: *const Stored,
    b: *const Stored,
) -> bool {
    let mut any_rare = 0;
    for (index, result) in results.iter_mut().enumerate() {
        let load = |run: *const Stored| {
            // SAFETY: `index` is inside the run.
            let stored = unsafe { run.add(index).read_unaligned() };
            Words { high: Wrapping(stored[HIGH]), low: Wrapping(stored[LOW]) }
        };
        let (words, rare) = O::lanes([load(a), load(b), load(b)]);
        let stored = result.write([0; 2]);
        (stored[HIGH], stored[LOW]) = (words.high.0, words.low.0);
        any_rare |= rare.0;
    }
    any_rare >> 63 == 0
}
