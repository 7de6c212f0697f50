//! Read-only data that a host holds once. It is a window's memory, with no calls that could write it.

use std::ptr::NonNull;
use std::sync::Arc;

use super::host_state::{HostState, Unjoined};
use super::memory::Memory;
use super::setup::{local_ranks, share_state};
use crate::check::{Call, Signature};
use crate::element::ElementType;
use crate::error::error;
use crate::{Comm, Reducible, Result};

/// Elements that all ranks of a host read from one copy, made by [`Comm::host_table`]. It derefs to a slice.
///
/// Clones share the elements, and may go to any thread. Dropping it is not collective: the host's last
/// one frees the memory.
#[derive(Clone)]
pub struct HostTable<T> {
    values: NonNull<[T]>,
    _state: Arc<HostState>,
}

// SAFETY: it is a shared borrow of elements that its state keeps alive.
unsafe impl<T: Sync> Send for HostTable<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for HostTable<T> {}

impl Comm {
    /// Gives every rank a read-only table, of which each host holds one copy. Every rank calls it, but only
    /// the lowest rank of each host runs `make`, which therefore must not call a collective.
    ///
    /// ```
    /// reducible::threads(4, |world| {
    ///     let squares = world.host_table(|| Ok((0..1000u64).map(|n| n * n).collect()))?;
    ///     assert_eq!(squares[30], 900);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `make` fails on some host, or its table does not fit, every rank gets an error with that cause,
    /// and the job can go on.
    #[doc(alias = "MPI_Win_allocate_shared", alias = "MPI_Win_shared_query")]
    #[track_caller]
    pub fn host_table<T: Reducible>(
        &self,
        make: impl FnOnce() -> Result<Vec<T>>,
    ) -> Result<HostTable<T>> {
        let (call, element) = (Call::moving::<T>("host_table"), ElementType::of::<T>());
        let (host, rank, local_ranks) = (self.engine.host(), self.rank(), local_ranks(self));
        let made = (local_ranks.find(rank) == Ok(0)).then(|| {
            let values = make()?;
            let len = values.len();
            Unjoined::new(host, element, local_ranks.len())
                .and_then(|unjoined| Ok((unjoined, Memory::adopt(host, values)?)))
                .map_err(|cause| {
                    error!(Limit, "{call}: rank {rank} has no room for {len} elements: {cause}")
                })
        });
        let made = made.transpose();
        let agreed = self.agree_to_make(call, made.as_ref().err());
        let (unjoined, memory) = made?.unzip();
        agreed?;

        // SAFETY: only the first target's memory is looked at, after the meeting below.
        let state = unsafe { share_state(self, call, element, local_ranks, unjoined) }?;
        let target = state.numbered(0);
        if let Some(memory) = memory {
            // SAFETY: this is the owner, the elements are of type `T`, and no rank has passed the meeting.
            unsafe { target.install(memory) };
        }
        self.meet(call, Signature::NONE)?;
        let Some(start) = target.start().and_then(NonNull::new) else {
            return self
                .engine
                .check_health()
                .and(Err(error!(Limit, "{call}: can't map the table")));
        };
        let values = NonNull::slice_from_raw_parts(start.cast(), target.len());
        Ok(HostTable { values, _state: Arc::new(state) })
    }
}

impl<T> std::ops::Deref for HostTable<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the state holds these values, and no rank has a way to write them.
        unsafe { self.values.as_ref() }
    }
}

impl<T> AsRef<[T]> for HostTable<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T: std::fmt::Debug> std::fmt::Debug for HostTable<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(f)
    }
}
