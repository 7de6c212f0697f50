//! Ops in the calls that reduce: who they are, what they mean, and the bits that they give.

#[cfg(target_arch = "x86_64")]
mod environment;
#[cfg(feature = "bytemuck")]
mod foreign;
mod generic;
#[cfg(feature = "half")]
mod halves;
mod identity;
mod meaning;
mod parameters;
mod routes;
mod rows;
mod rows_in_calls;
mod tuples;
