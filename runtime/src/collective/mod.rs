//! The collective algorithms, each written once as a future over erased elements.
//!
//! # The tree
//!
//! Every algorithm groups the operands of an associative op alike. The ranks `0..n` split at the
//! largest power of two below `n`, and each side splits again in the same way:
//!
//! ```text
//! 7 ranks:  ((0 1) (2 3)) ((4 5) 6)
//! ```
//!
//! On several hosts, each group of [`Hierarchy`] is reduced by that tree, and then the groups are.

#![forbid(unsafe_code, clippy::mem_forget)]

mod allgather;
mod allreduce;
mod alltoall;
mod alltoallw;
mod array_fold;
mod barrier;
mod bridge;
mod broadcast;
mod bruck;
mod chain;
mod chunks;
mod counts;
mod exchange;
mod fold;
mod gather;
mod halving;
mod hierarchy;
mod lanes;
mod pair;
mod pipeline;
mod reduce;
mod reduce_scatter;
mod relayed;
mod scan;
mod thresholds;

pub(crate) use allgather::allgather;
pub(crate) use allreduce::allreduce;
pub(crate) use alltoall::{alltoall, is_short_alltoall};
pub(crate) use alltoallw::alltoallw;
pub(crate) use array_fold::{Claim, Splits, Totals, array_fold};
pub(crate) use barrier::barrier;
pub(crate) use bridge::Bridge;
pub use bridge::Root;
pub(crate) use broadcast::broadcast;
pub(crate) use counts::Blocks;
pub use counts::Counts;
pub(crate) use exchange::{Parts, exchange};
pub(crate) use gather::{gather, scatter};
pub(crate) use hierarchy::Hierarchy;
pub(crate) use reduce::{Role, reduce};
pub(crate) use reduce_scatter::{Around, reduce_scatter};
pub(crate) use scan::{Prefix, scan};
