//! The one function through which the tests run an op.

use std::fmt::Debug;

use reducible::{Op, Reducible};

/// Enough copies of each input to fill the widest vector, and leave a tail.
const COPIES: usize = 67;

/// Checks that the inputs, one for each rank, reduce to `expected`.
#[track_caller]
pub fn check<T: Reducible + PartialEq + Debug, O: Op<T>>(op: O, inputs: &[T], expected: T) {
    let one_by_one = inputs.iter().copied().reduce(|a, b| op.combine(a, b));
    assert_eq!(one_by_one, Some(expected), "fold of {inputs:?}");

    let mut folded = [inputs[0]; COPIES];
    for &input in &inputs[1..] {
        let out = folded.as_mut_ptr();
        // SAFETY: both are runs of `COPIES` values, and `out` is the first of them.
        unsafe { O::kernel(out, out, [input; COPIES].as_ptr(), COPIES) };
    }
    assert_eq!(folded, [expected; COPIES], "kernel on {inputs:?}");
}
