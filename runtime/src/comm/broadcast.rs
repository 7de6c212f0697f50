//! Broadcast.

use super::Comm;
use super::forms::Deferred;
use super::forms::run_inline;
use crate::buffer::SliceMut;
use crate::check::{Call, Signature};
use crate::{BufferMut, Persistent, Reducible, Request, Result, collective};

impl Comm {
    /// Copies the buffer of `root` into every other rank's buffer, which has the same length.
    ///
    /// ```
    /// reducible::threads(3, |world| {
    ///     let mut sizes = if world.rank() == 0 { [64, 32] } else { [0; 2] };
    ///     world.broadcast(&mut sizes, 0)?;
    ///     assert_eq!(sizes, [64, 32]);
    ///
    ///     assert_eq!(world.broadcast_one(10 * world.rank(), 2)?, 20);
    ///     assert_eq!(world.ibroadcast(vec![world.rank()], 1)?.wait()?, [1]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if `root` is not a rank, and
    /// [those of any collective](Comm#errors).
    #[doc(alias = "MPI_Bcast")]
    #[track_caller]
    pub fn broadcast<T: Reducible>(&self, buffer: &mut [T], root: usize) -> Result<()> {
        self.broadcast_erased(Call::moving::<T>("broadcast"), SliceMut::new(buffer), root)
    }

    /// As [`broadcast`](Self::broadcast), for one value. It returns the root's `value`.
    #[track_caller]
    pub fn broadcast_one<T: Reducible>(&self, mut value: T, root: usize) -> Result<T> {
        let buffer = SliceMut::new(std::slice::from_mut(&mut value));
        self.broadcast_erased(Call::moving::<T>("broadcast_one"), buffer, root)?;
        Ok(value)
    }

    /// The nonblocking form of [`broadcast`](Self::broadcast).
    #[doc(alias = "MPI_Ibcast")]
    #[track_caller]
    pub fn ibroadcast<B: BufferMut>(&self, buffer: B, root: usize) -> Result<Request<B>> {
        self.defer_broadcast(Call::moving::<B::Element>("ibroadcast"), buffer, root)
    }

    /// The persistent form of [`broadcast`](Self::broadcast).
    #[doc(alias = "MPI_Bcast_init")]
    #[track_caller]
    pub fn broadcast_init<B: BufferMut>(&self, buffer: B, root: usize) -> Result<Persistent<B>> {
        self.defer_broadcast(Call::moving::<B::Element>("broadcast_init"), buffer, root)
    }

    pub(super) fn broadcast_erased(
        &self,
        call: Call,
        buffer: SliceMut<'_>,
        root: usize,
    ) -> Result<()> {
        self.members().check_root(&call, root)?;
        let signature = Signature::count(buffer.len()).root(root);
        run_inline!(self, &call, signature, |link| collective::broadcast(
            link,
            self.hierarchy(),
            buffer,
            root
        ))
    }

    fn defer_broadcast<B: BufferMut, R: Deferred<B>>(
        &self,
        call: Call,
        buffer: B,
        root: usize,
    ) -> Result<R> {
        let checked = self
            .members()
            .check_root(&call, root)
            .map(|()| Signature::count(buffer.elements().len()).root(root));
        self.defer(call, checked, buffer, async move |comm, link, buffer| {
            collective::broadcast(
                link,
                comm.hierarchy(),
                SliceMut::new(buffer.elements_mut()),
                root,
            )
            .await
        })
    }
}
