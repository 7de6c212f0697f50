//! Requests, persistent and partitioned calls, and scopes.

mod message;
mod nonblocking;
mod partitioned;
mod persistent;
mod run;
mod scope;
mod wait;

pub use message::Message;
pub use nonblocking::{Cancellation, Request, kind};
pub(crate) use partitioned::{Channel, Pairings};
pub use partitioned::{Partition, PartitionedReceive, PartitionedSend};
pub use persistent::{Persistent, Started};
pub(crate) use run::{OneTransfer, Operation, Task};
pub use scope::Scope;
pub(crate) use scope::scope;
pub(crate) use wait::ask_field;
pub use wait::{Mapped, Wait};
