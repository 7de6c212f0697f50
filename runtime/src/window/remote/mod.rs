//! One-sided calls between hosts, as active messages. The origin sends commands, and the target's handler
//! acts on them as its proxy.

mod batch;
mod client;
mod command;
mod handler;
mod proxy;
mod registry;
mod shipped;
#[cfg(test)]
mod tests;
mod transfer;

pub use client::Client;
pub use command::{Command, Opcode};
pub use handler::Served;
pub use registry::listed;
pub use transfer::{Fetch, Patience};
