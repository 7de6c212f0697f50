//! Moves frames between ranks: through rings in shared memory on one host, and through a
//! [`Network`] between hosts. `README.md` beside this file describes the protocol.

mod bell;
mod board;
mod endpoint;
mod frame;
mod heap;
mod host;
mod network;
mod placement;
mod ring;
mod sync;

pub use board::{Cause, Failure};
pub use endpoint::{Endpoint, Sleep};
pub use frame::{Frame, FrameKind, Header, PAYLOAD_ALIGN};
pub use heap::Address;
pub use host::Host;
pub use network::Network;
pub use placement::Placement;
