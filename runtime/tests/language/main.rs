//! The op language, against ordinary Rust and other independent oracles.

mod cases;
mod generic;
mod helpers;
mod methods;
mod ranges;
mod routes;
mod syntax;
