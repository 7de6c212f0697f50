//! The run-time crate's share of laws: the facts that proofs rest on, and tests of assumed laws.

mod constants;
mod explain;
pub mod facts;
mod test;

pub use test::{Draw, LawFailure, LawTest, assert_laws};
