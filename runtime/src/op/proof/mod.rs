//! This crate's part in checking laws: the type facts that the macro's proofs rest on, and tests of
//! assumed laws.

mod constants;
mod explain;
pub mod facts;
mod test;

pub use test::{Draw, LawFailure, LawTest, assert_laws};
