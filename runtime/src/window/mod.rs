//! One-sided communication. `README.md` beside this file describes the protocol.

mod access;
mod action;
mod bitset;
mod direct;
mod epoch;
mod fence;
mod grants;
mod guard;
mod handle;
mod host_state;
mod host_table;
mod lock;
mod memory;
mod operand;
mod order;
mod origin;
mod pending;
mod place;
mod remote;
mod setup;
mod staging;
mod stripes;
mod target;
mod thresholds;

pub use epoch::Epoch;
pub use fence::Fence;
pub use guard::{Local, LocalMut};
pub use handle::Window;
pub use host_table::HostTable;
pub use lock::Lock;
pub use pending::Pending;
pub use place::{Place, Region, TargetRank};
