//! Allreduce.

use super::forms::Deferred;
use super::{Comm, check_len};
use crate::engine::{Call, InOut, Side, Slice, SliceMut, Terms};
use crate::op::Reduction;
use crate::{BufferMut, Op, Persistent, Reducible, Request, Result, collective};

/// Computes `buffer[i] = op(buffer[i], incoming[i])` with the op's vector kernel.
#[doc(alias = "MPI_Reduce_local")]
#[track_caller]
#[inline]
pub fn reduce_local<T: Reducible, O: Op<T>>(
    buffer: &mut [T],
    incoming: &[T],
    _op: O,
) -> Result<()> {
    check_len(
        &Call::reducing::<T, O>("reduce_local"),
        "incoming buffer",
        incoming.len(),
        buffer.len(),
    )?;
    InOut::in_place(SliceMut::new(buffer)).reduce(
        Slice::new(incoming),
        Reduction::of::<T, O>(),
        Side::Later,
    );
    Ok(())
}

/// Pairs a send and a receive buffer, which must have one length.
#[inline(always)]
pub(super) fn in_out<'a, T: Reducible>(
    call: &Call,
    send: &'a [T],
    recv: &'a mut [T],
) -> Result<InOut<'a>> {
    check_len(call, "receive buffer", recv.len(), send.len())?;
    Ok(InOut::new(Slice::new(send), SliceMut::new(recv)))
}

#[inline(always)]
pub(super) fn in_place<T: Reducible>(buffer: &mut [T]) -> InOut<'_> {
    InOut::in_place(SliceMut::new(buffer))
}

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
        self.allreduce_erased(&call, in_out(&call, send, recv)?, Reduction::of::<T, O>())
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

    /// The nonblocking form of [`allreduce_in_place`](Self::allreduce_in_place).
    #[doc(alias = "MPI_Iallreduce")]
    #[track_caller]
    pub fn iallreduce<B: BufferMut, O: Op<B::Element>>(
        &self,
        buffer: B,
        _op: O,
    ) -> Result<Request<B>> {
        self.defer_allreduce(
            Call::reducing::<B::Element, O>("iallreduce"),
            buffer,
            Reduction::of::<B::Element, O>(),
        )
    }

    /// The persistent form of [`allreduce_in_place`](Self::allreduce_in_place).
    #[doc(alias = "MPI_Allreduce_init")]
    #[track_caller]
    pub fn allreduce_init<B: BufferMut, O: Op<B::Element>>(
        &self,
        buffer: B,
        _op: O,
    ) -> Result<Persistent<B>> {
        self.defer_allreduce(
            Call::reducing::<B::Element, O>("allreduce_init"),
            buffer,
            Reduction::of::<B::Element, O>(),
        )
    }

    fn allreduce_erased(
        &self,
        call: &Call,
        buffer: InOut<'_>,
        op: &'static Reduction,
    ) -> Result<()> {
        self.run(*call, Terms::count(buffer.len()), async |link| {
            collective::allreduce(link, self.tiers(), buffer, op).await
        })
    }

    fn defer_allreduce<B: BufferMut, R: Deferred<B>>(
        &self,
        call: Call,
        buffer: B,
        op: &'static Reduction,
    ) -> Result<R> {
        let terms = Terms::count(buffer.elements().len());
        self.defer(call, Ok(terms), buffer, async move |comm, link, buffer| {
            collective::allreduce(link, comm.tiers(), in_place(buffer.elements_mut()), op).await
        })
    }
}
