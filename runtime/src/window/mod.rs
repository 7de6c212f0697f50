//! One-sided communication. `README.md` beside this file describes the protocol.

mod access;
mod direct;
mod epoch;
mod fence;
mod gate;
mod grants;
mod guard;
mod handle;
mod lock;
mod memory;
mod origin;
mod pane;
mod pending;
mod place;
mod ranks;
mod remote;
mod setup;
mod staging;
mod turn;

pub use epoch::Epoch;
pub use fence::Fence;
pub use guard::{Local, LocalMut};
pub use handle::Window;
pub use lock::Lock;
pub use pending::Pending;
pub use place::{Place, Region};
pub(crate) use setup::{Contents, Team};
