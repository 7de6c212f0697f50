//! Requests, persistent and partitioned calls, and scopes.

pub(crate) mod partitioned;
pub(crate) mod persistent;
#[allow(clippy::module_inception)]
pub(crate) mod request;
pub(crate) mod scope;

pub(crate) use partitioned::{Channel, Pairings};
pub use partitioned::{Partition, PartitionedReceive, PartitionedSend};
pub use persistent::{Persistent, Started};
pub use request::{Cancellation, Request, Status, Wait, kind};
pub use scope::{Lent, Scope};
