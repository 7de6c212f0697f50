//! Runs an op through every route that reduces.

use std::fmt::Debug;

use reducible::{Op, Reducible};

/// Enough copies of each input to fill the widest vector, and leave a tail.
const COPIES: usize = 67;

/// Checks that the inputs, one for each rank, reduce to `expected`.
#[track_caller]
pub fn check<T: Reducible + PartialEq + Debug>(op: impl Op<T>, inputs: &[T], expected: T) {
    let expected = vec![expected; COPIES];
    let mut folded = vec![inputs[0]; COPIES];
    for &input in &inputs[1..] {
        folded.iter_mut().for_each(|each| *each = op.combine(*each, input));
    }
    assert_eq!(folded, expected, "local fold of {inputs:?}");
}
