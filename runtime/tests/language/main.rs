//! The op language, against ordinary Rust and other independent oracles.

mod cases;
mod generic;
mod helpers;
mod magnitudes;
mod methods;
mod options;
mod orders;
mod ranges;
mod routes;
mod syntax;
