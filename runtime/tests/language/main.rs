//! The op language, against ordinary Rust and other independent oracles.

mod cases;
mod routes;
