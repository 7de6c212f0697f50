//! Comparisons of runs of numbers, in loops that the compiler vectorises.

use super::algorithms::compare;
use super::lanes::Lanes;
use super::{Quad, portable};
use crate::element::at_every_level;

at_every_level! {
    /// Finds whether `a[i] < b[i]` if `LESS`, or `a[i] == b[i]` if `EQUAL`.
    ///
    /// # Safety
    ///
    /// Each pointer is valid for `count` elements, at any alignment, and `out` overlaps no input.
    pub unsafe fn holds[const LESS: bool, const EQUAL: bool][LESS, EQUAL](
        out: *mut bool,
        a: *const Quad,
        b: *const Quad,
        count: usize,
    ) {
        for index in 0..count {
            // SAFETY: `index` is inside the runs.
            let (a, b) = unsafe { (portable::load(a.add(index)), portable::load(b.add(index))) };
            let (follows, nan) = compare(b, a);
            let equal = ((a.high ^ b.high) | (a.low ^ b.low)).is_zero() | (a.is_zero() & b.is_zero());
            let ordered = match (LESS, EQUAL) {
                (true, true) => follows | equal,
                (true, false) => follows & !equal,
                (false, _) => equal,
            };
            // SAFETY: as above.
            unsafe { out.add(index).write((ordered & !nan).0 >> 63 != 0) };
        }
    }
}
