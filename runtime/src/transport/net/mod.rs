//! Traffic between hosts.

pub mod alarm;
pub mod detector;
pub mod memory_wire;
pub mod mpi;
pub mod network;
pub mod one_sided;
pub mod wire;
