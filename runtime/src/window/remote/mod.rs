//! One-sided calls between hosts. The origin sends commands, and the target's service acts as its proxy
//! on the target's pane.

mod batch;
mod catalogue;
mod client;
mod command;
mod office;
mod proxy;
#[cfg(test)]
mod tests;
mod transfer;

pub use catalogue::listed;
pub use client::Client;
pub use command::{Command, Verb};
pub use office::Office;
pub use transfer::Fetch;
