//! A library of common reductions beyond MPI's built-in ones.
//!
//! Most pair an element type, which holds a partial result, with the op that merges two of them.
//! Each rank makes an element from its own data, the ranks reduce those, and a method reads the
//! answer.
//!
//! ```
//! use reducible::ops::{MergeMoments, Moments};
//!
//! reducible::threads(3, |world| {
//!     let mine = [world.rank() as f64; 4];
//!     let all = world.allreduce_one(Moments::of(&mine), MergeMoments)?;
//!     assert_eq!((all.count, all.mean()), (12, Some(1.0)));
//!     Ok(())
//! })?;
//! # Ok::<(), reducible::Error>(())
//! ```
//!
//! | For | Element | Op |
//! |---|---|---|
//! | A sum or dot product that is the same on any number of ranks | [`ExactSum`], [`ExactDot`] | [`Sum`](crate::Sum) |
//! | A sum with twice the digits | [`DoubleDouble`] | [`DoubleDoubleSum`] |
//! | An integer sum that reports overflow | [`Checked`] | [`CheckedSum`] |
//! | Mean and variance | [`Moments`] | [`MergeMoments`] |
//! | A Euclidean norm that can't overflow | [`ScaledNorm`] | [`MergeNorms`] |
//! | A sum of exponentials | Any real number | [`LogSumExp`] |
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

use super::fold::merge_pairwise;
