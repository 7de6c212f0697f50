//! Allreduce.

use std::borrow::Cow;

use super::forms::Deferred;
use super::forms::run_inline;
use super::reduce_operands::in_out;
use super::{Comm, Operands};
use crate::buffer::InOut;
use crate::check::{Call, Signature};
use crate::op::Reduction;
use crate::{Op, Persistent, Reducible, Request, Result, collective};

impl Comm {
    /// Reduces all ranks' `send` buffers element by element, into every rank's `recv`.
    ///
    /// The result has the same bits on every rank and in every run. The lower rank is always the
    /// op's left operand, and the op's [`Laws`](crate::Laws) decide how the operands are grouped.
    /// [`Comm`](Comm#forms-of-a-collective) shows the other forms.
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
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if the buffers differ in length, or if
    /// the op works on [`Rows`](crate::Rows) and they do not hold whole rows. Also
    /// [those of any collective](Comm#errors).
    #[doc(alias = "MPI_Allreduce")]
    #[track_caller]
    #[inline]
    pub fn allreduce<T: Reducible, O: Op<T>>(
        &self,
        send: &[T],
        recv: &mut [T],
        op: O,
    ) -> Result<()> {
        let (call, op) = Call::collective("allreduce", &op);
        self.allreduce_erased(&call, in_out(&call, &op, (Some(send), recv))?, &op)
    }

    /// As [`allreduce`](Self::allreduce), with the result in place of the input.
    #[track_caller]
    #[inline]
    pub fn allreduce_in_place<T: Reducible, O: Op<T>>(
        &self,
        buffer: &mut [T],
        op: O,
    ) -> Result<()> {
        let (call, op) = Call::collective("allreduce_in_place", &op);
        self.allreduce_erased(&call, in_out(&call, &op, (None, buffer))?, &op)
    }

    /// As [`allreduce`](Self::allreduce), for one value.
    #[track_caller]
    #[inline]
    pub fn allreduce_one<T: Reducible, O: Op<T>>(&self, mut value: T, op: O) -> Result<T> {
        let (call, op) = Call::collective("allreduce_one", &op);
        let buffer = in_out(&call, &op, (None, std::slice::from_mut(&mut value)))?;
        self.allreduce_erased(&call, buffer, &op)?;
        Ok(value)
    }

    /// The nonblocking form of [`allreduce`](Self::allreduce). It takes a pair `(send, recv)`, or
    /// one buffer to work in place.
    #[doc(alias = "MPI_Iallreduce")]
    #[track_caller]
    pub fn iallreduce<B: Operands, O: Op<B::Element>>(
        &self,
        buffers: B,
        op: O,
    ) -> Result<Request<B>> {
        let (call, op) = Call::collective("iallreduce", &op);
        self.defer_allreduce(call, buffers, op)
    }

    /// The persistent form of [`allreduce`](Self::allreduce). It takes a pair `(send, recv)`, or
    /// one buffer to work in place.
    #[doc(alias = "MPI_Allreduce_init")]
    #[track_caller]
    pub fn allreduce_init<B: Operands, O: Op<B::Element>>(
        &self,
        buffers: B,
        op: O,
    ) -> Result<Persistent<B>> {
        let (call, op) = Call::collective("allreduce_init", &op);
        self.defer_allreduce(call, buffers, op)
    }

    fn allreduce_erased(&self, call: &Call, buffer: InOut<'_>, op: &Reduction) -> Result<()> {
        let signature = Signature::count(buffer.len());
        run_inline!(self, call, signature, |link| collective::allreduce(
            link,
            self.hierarchy(),
            buffer,
            op
        ))
    }

    fn defer_allreduce<B: Operands, R: Deferred<B>>(
        &self,
        call: Call,
        mut buffers: B,
        op: Cow<'static, Reduction>,
    ) -> Result<R> {
        let checked =
            in_out(&call, &op, buffers.buffers()).map(|buffer| Signature::count(buffer.len()));
        self.defer(call, checked, buffers, async move |comm, link, buffers| {
            collective::allreduce(
                link,
                comm.hierarchy(),
                in_out(&call, &op, buffers.buffers())?,
                &op,
            )
            .await
        })
    }
}
