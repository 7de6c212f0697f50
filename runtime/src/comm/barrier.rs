//! Barrier.

use super::Comm;
use super::forms::Deferred;
use super::forms::run_inline;
use crate::check::{Call, Signature};
use crate::{Persistent, Request, Result, collective};

impl Comm {
    /// Blocks until every rank has called it.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    ///
    /// let arrived = AtomicUsize::new(0);
    /// reducible::threads(4, |world| {
    ///     arrived.fetch_add(1, Relaxed);
    ///     world.barrier()?;
    ///     assert_eq!(arrived.load(Relaxed), 4);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [Those of any collective](Comm#errors).
    #[doc(alias = "MPI_Barrier")]
    #[track_caller]
    pub fn barrier(&self) -> Result<()> {
        self.meet(Call::bare("barrier"), Signature::NONE)
    }

    /// The nonblocking form of [`barrier`](Self::barrier).
    #[doc(alias = "MPI_Ibarrier")]
    #[track_caller]
    pub fn ibarrier(&self) -> Result<Request<()>> {
        self.defer_barrier(Call::bare("ibarrier"))
    }

    /// The persistent form of [`barrier`](Self::barrier).
    #[doc(alias = "MPI_Barrier_init")]
    #[track_caller]
    pub fn barrier_init(&self) -> Result<Persistent<()>> {
        self.defer_barrier(Call::bare("barrier_init"))
    }

    /// A barrier that is part of `call`, whose ranks must agree on `signature`.
    pub(crate) fn meet(&self, call: Call, signature: Signature) -> Result<()> {
        run_inline!(self, &call, signature, |link| collective::barrier(link, self.hierarchy()))
    }

    fn defer_barrier<R: Deferred<()>>(&self, call: Call) -> Result<R> {
        self.defer(call, Ok(Signature::NONE), (), async |comm, link, ()| {
            collective::barrier(link, comm.hierarchy()).await
        })
    }
}
