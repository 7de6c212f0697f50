//! Allreduce.

use super::forms::Deferred;
use super::reduce_operands::{in_out, in_place};
use super::{Comm, Operands};
use crate::buffer::InOut;
use crate::check::{Call, Signature};
use crate::op::Reduction;
use crate::{Op, Persistent, Reducible, Request, Result, collective};

impl Comm {
    /// Reduces all ranks' `send` buffers element by element, and gives every rank the same bits.
    ///
    /// ```
    /// use reducible::Max;
    ///
    /// reducible::threads(3, |world| {
    ///     let rank = world.rank() as i32;
    ///     let mut largest = [0; 2];
    ///     world.allreduce(&[rank, -rank], &mut largest, Max)?;
    ///     assert_eq!(largest, [2, 0]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    #[doc(alias = "MPI_Allreduce")]
    #[track_caller]
    #[inline]
    pub fn allreduce<T: Reducible, O: Op<T>>(
        &self,
        send: &[T],
        recv: &mut [T],
        _op: O,
    ) -> Result<()> {
        let call = Call::reducing::<T, O>("allreduce");
        self.allreduce_erased(&call, in_out(&call, (Some(send), recv))?, Reduction::of::<T, O>())
    }

    /// As [`allreduce`](Self::allreduce), with the result in place of the input.
    #[track_caller]
    #[inline]
    pub fn allreduce_in_place<T: Reducible, O: Op<T>>(
        &self,
        buffer: &mut [T],
        _op: O,
    ) -> Result<()> {
        self.allreduce_erased(
            &Call::reducing::<T, O>("allreduce_in_place"),
            in_place(buffer),
            Reduction::of::<T, O>(),
        )
    }

    /// As [`allreduce`](Self::allreduce), for one value.
    #[track_caller]
    #[inline]
    pub fn allreduce_one<T: Reducible, O: Op<T>>(&self, mut value: T, _op: O) -> Result<T> {
        let buffer = in_place(std::slice::from_mut(&mut value));
        self.allreduce_erased(
            &Call::reducing::<T, O>("allreduce_one"),
            buffer,
            Reduction::of::<T, O>(),
        )?;
        Ok(value)
    }

    /// The nonblocking form of [`allreduce`](Self::allreduce), on one buffer or on a pair.
    #[doc(alias = "MPI_Iallreduce")]
    #[track_caller]
    pub fn iallreduce<B: Operands, O: Op<B::Element>>(
        &self,
        buffers: B,
        _op: O,
    ) -> Result<Request<B>> {
        self.defer_allreduce(
            Call::reducing::<B::Element, O>("iallreduce"),
            buffers,
            Reduction::of::<B::Element, O>(),
        )
    }

    /// The persistent form of [`allreduce`](Self::allreduce), on one buffer or on a pair.
    #[doc(alias = "MPI_Allreduce_init")]
    #[track_caller]
    pub fn allreduce_init<B: Operands, O: Op<B::Element>>(
        &self,
        buffers: B,
        _op: O,
    ) -> Result<Persistent<B>> {
        self.defer_allreduce(
            Call::reducing::<B::Element, O>("allreduce_init"),
            buffers,
            Reduction::of::<B::Element, O>(),
        )
    }

    fn allreduce_erased(
        &self,
        call: &Call,
        buffer: InOut<'_>,
        op: &'static Reduction,
    ) -> Result<()> {
        let signature = Signature::count(buffer.len());
        self.run(*call, signature, async move |link| {
            collective::allreduce(link, self.tiers(), buffer, op).await
        })
    }

    fn defer_allreduce<B: Operands, R: Deferred<B>>(
        &self,
        call: Call,
        mut buffers: B,
        op: &'static Reduction,
    ) -> Result<R> {
        let checked = in_out(&call, buffers.buffers()).map(|buffer| Signature::count(buffer.len()));
        self.defer(call, checked, buffers, async move |comm, link, buffers| {
            collective::allreduce(link, comm.tiers(), in_out(&call, buffers.buffers())?, op).await
        })
    }
}
