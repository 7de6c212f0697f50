//! The ops that people keep rewriting.
//!
//! | For | Element | Op |
//! |---|---|---|
//! | A sum or dot product that is the same on any number of ranks | [`ExactSum`], [`ExactDot`] | [`Sum`](crate::Sum) |
//! | A sum with twice the digits | [`DoubleDouble`] | [`DoubleDoubleSum`] |
//! | An integer sum that reports overflow | [`Checked`] | [`CheckedSum`] |
//! | Mean and variance | [`Moments`] | [`MergeMoments`] |
//! | A Euclidean norm that can't overflow | [`ScaledNorm`] | [`MergeNorms`] |
//! | A sum of exponentials | `f32`, `f64` | [`LogSumExp`] |
//! | The largest `K` values | [`Top`] | [`MergeTop`] |
//! | Whether all ranks agree | [`Agreement`] | [`Fieldwise`](crate::Fieldwise) |

mod agreement;
mod checked;
mod double_double;
mod exact;
mod log_sum_exp;
mod moments;
mod norm;
mod top;

pub use agreement::{Agreement, Verdict};
pub use checked::{Checked, CheckedSum};
pub use double_double::{DoubleDouble, DoubleDoubleSum};
pub use exact::{ExactDot, ExactSum};
pub use log_sum_exp::LogSumExp;
pub use moments::{MergeMoments, Moments};
pub use norm::{MergeNorms, ScaledNorm};
pub use top::{MergeTop, Top};

use crate::element::in_default_environment;
use crate::{Op, Reducible};

/// Merges the values in a balanced tree: errors grow with its depth, and its steps overlap in the CPU.
fn merge_pairwise<V: Copy, T: Reducible + From<V>>(values: &[V], empty: T, op: impl Op<T>) -> T {
    in_default_environment(|| tree(values, empty, op))
}

fn tree<V: Copy, T: Reducible + From<V>>(values: &[V], empty: T, op: impl Op<T>) -> T {
    match *values {
        [] => empty,
        [only] => only.into(),
        [a, b, c, d] => op.combine(op.combine(a.into(), b.into()), op.combine(c.into(), d.into())),
        _ => {
            let (first, second) = values.split_at(values.len().next_power_of_two() / 2);
            op.combine(tree(first, empty, op), tree(second, empty, op))
        }
    }
}
