//! Wrong programs, random programs, and programs at the runtime's limits.

mod counts;
mod heap;
mod mistakes;
#[allow(dead_code, reason = "shared with the conformance suite")]
#[path = "../conformance/model.rs"]
mod model;
mod moves;
mod program;
mod random;
mod reports;
mod requests;
mod resources;
mod scale;
mod windows;
