//! Matching, and the eager and rendezvous protocols.

pub(crate) mod channels;
pub(crate) mod cooperative;
pub(crate) mod inbound;
pub(crate) mod matching;
pub(crate) mod network_rendezvous;
pub(crate) mod outbound;
pub(crate) mod queues;
pub(crate) mod receive;
pub(crate) mod rts;
pub(crate) mod transfer;

pub use inbound::Claimed;
pub use matching::Pattern;
pub use outbound::SendMode;
pub use transfer::{Envelope, Transfer};
