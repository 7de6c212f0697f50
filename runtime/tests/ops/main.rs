//! Ops in the calls that reduce: who they are, what they mean, and the bits that they give.

#[cfg(target_arch = "x86_64")]
mod environment;
mod identity;
mod meaning;
mod routes;
mod tuples;
