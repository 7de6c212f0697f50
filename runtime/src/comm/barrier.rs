//! Barrier.

use super::Comm;
use super::forms::Deferred;
use crate::engine::{Call, Terms};
use crate::{Persistent, Request, Result, collective};

impl Comm {
    /// Blocks until every rank has called it.
    #[doc(alias = "MPI_Barrier")]
    #[track_caller]
    pub fn barrier(&self) -> Result<()> {
        let call = Call::bare("barrier");
        if self.size() == 2 {
            return self.run_step(&call, Terms::NONE, collective::barrier_step());
        }
        self.run(call, Terms::NONE, async |link| collective::barrier(link).await)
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

    fn defer_barrier<R: Deferred<()>>(&self, call: Call) -> Result<R> {
        self.defer(call, Ok(Terms::NONE), (), async |_, link, ()| collective::barrier(link).await)
    }
}
