//! Memory that the other ranks of a host can address.

/// Where some memory is, in terms that every rank of the host can resolve: a pointer between
/// threads, and an offset into the shared mapping between processes. It is never zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address(pub u64);
