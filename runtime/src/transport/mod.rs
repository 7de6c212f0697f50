//! Moves frames between ranks: through rings in shared memory on one host, and through a
//! [`Network`] between hosts. `README.md` beside this file describes the protocol.

mod endpoint;
mod frame;
mod net;
#[cfg_attr(target_os = "linux", path = "os/linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "os/portable.rs")]
pub mod os;
mod placement;
pub mod prefetch;
mod shm;
pub mod sync;
mod waits;

pub use endpoint::{Endpoint, Sleep};
pub use frame::{Frame, FrameKind, Header, PAYLOAD_ALIGN};
pub use net::alarm::{Alarm, listeners};
pub use net::memory_wire::MemoryWire;
pub use net::mpi;
pub use net::network::Network;
pub use net::one_sided::{OneSidedPort, Service};
#[cfg(test)]
pub use net::wire::{Arrivals, Departure};
pub use net::wire::{
    CHANNELS, Handover, Lane, MAX_MESSAGE, ONE_SIDED_CHANNELS, Packet, Shipment, Wire,
};
pub use placement::Placement;
pub use shm::abort::{Cause, Failure};
pub use shm::heap::Address;
pub use shm::host::{Host, cores};
pub use shm::process::Process;
pub use shm::segment::Name as SegmentName;
pub use shm::token::{Outstanding, Token};
pub use waits::Waits;

/// Locks a mutex even after a panic, which has failed the job anyway.
#[inline]
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
