//! Moves frames between ranks: through rings in shared memory on one host, and through a
//! [`Network`] between hosts. `README.md` beside this file describes the protocol.

mod bell;
mod board;
mod courier;
mod endpoint;
mod frame;
mod heap;
mod host;
mod memory_wire;
pub mod mpi;
mod network;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
pub mod os;
mod placement;
pub mod prefetch;
mod ring;
pub mod sync;
mod wire;

pub use board::{Cause, Failure};
pub use courier::{Courier, Service};
pub use endpoint::{Endpoint, Sleep};
pub use frame::{Frame, FrameKind, Header, PAYLOAD_ALIGN};
pub use heap::Address;
pub use host::{Host, cores};
pub use memory_wire::MemoryWire;
pub use network::{Alarm, Network};
pub use placement::Placement;
#[cfg(test)]
pub use wire::{Arrivals, Departure};
pub use wire::{CHANNELS, Handover, Lane, MAX_MESSAGE, Parcel, Shipment, Wire};

/// Locks a mutex even after a panic, which has failed the job anyway.
#[inline]
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
