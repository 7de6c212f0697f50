//! Elements, built-in ops, the derive and the kernels, without any communication.
//!
//! Only an optimised build has vector code, so run these with `--release` as well.

mod built_in;
mod choices;
mod derived;
#[cfg(feature = "f128")]
mod foreign_quad;
mod harness;
mod hygiene;
mod layouts;
mod random;
mod user_ops;
mod vector_bodies;
