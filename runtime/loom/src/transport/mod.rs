//! The real transport, on a stand-in for its host.

#[path = "../../../src/transport/endpoint.rs"]
mod endpoint;
#[path = "../../../src/transport/frame.rs"]
mod frame;
mod host;
#[path = "../../../src/transport/placement.rs"]
mod placement;
#[path = "../../../src/transport/prefetch.rs"]
pub mod prefetch;
mod shm;
#[path = "../../../src/transport/sync.rs"]
pub mod sync;

pub use endpoint::Endpoint;
pub use frame::{Frame, FrameKind, Header};
pub use host::{DATA_BYTES, Failure, Host, Network, job};
pub use placement::Placement;
pub use shm::token::{Outstanding, Token};
