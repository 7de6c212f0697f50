//! Reduce-scatter, and its block form.

use std::borrow::Cow;
use std::ops::Range;

use super::forms::Deferred;
use super::forms::run_inline;
use super::reduce_operands::{Buffers, in_out, input};
use super::{Comm, Operands, check_len};
use crate::check::{Call, Signature};
use crate::collective::Around;
use crate::error::error;
use crate::op::Reduction;
use crate::p2p::Link;
use crate::{Op, Persistent, Reducible, Request, Result, collective};

/// The block of the input whose result this rank gets, and what the ranks must agree on.
#[derive(Clone)]
struct Share {
    own: Range<usize>,
    signature: Signature,
}

impl Comm {
    /// Reduces as [`allreduce`](Self::allreduce) does, but gives rank `r` only block `r` of the
    /// result, which has `counts[r]` elements. All ranks pass the same counts.
    ///
    /// ```
    /// use reducible::Sum;
    ///
    /// reducible::threads(2, |world| {
    ///     let counts = [1, 2];
    ///     let mut mine = vec![0; counts[world.rank()]];
    ///     world.reduce_scatter(&[1, 2, 3], &mut mine, &counts, Sum)?;
    ///     assert_eq!(mine, if world.rank() == 0 { vec![2] } else { vec![4, 6] });
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) unless there is a count for each rank,
    /// `send` is as long as their sum, and `recv` is as long as this rank's count. With an op on
    /// [`Rows`](crate::Rows), each count must also be whole rows. Also
    /// [those of any collective](Comm#errors).
    #[doc(alias = "MPI_Reduce_scatter")]
    #[track_caller]
    pub fn reduce_scatter<T: Reducible, O: Op<T>>(
        &self,
        send: &[T],
        recv: &mut [T],
        counts: &[usize],
        op: O,
    ) -> Result<()> {
        self.reduce_scatter_now("reduce_scatter", (Some(send), recv), Some(counts), op)
    }

    /// As [`reduce_scatter`](Self::reduce_scatter), with one buffer. This rank's block of the
    /// result overwrites the start of it.
    #[track_caller]
    pub fn reduce_scatter_in_place<T: Reducible, O: Op<T>>(
        &self,
        buffer: &mut [T],
        counts: &[usize],
        op: O,
    ) -> Result<()> {
        self.reduce_scatter_now("reduce_scatter_in_place", (None, buffer), Some(counts), op)
    }

    /// The nonblocking form of [`reduce_scatter`](Self::reduce_scatter).
    #[doc(alias = "MPI_Ireduce_scatter")]
    #[track_caller]
    pub fn ireduce_scatter<B: Operands, O: Op<B::Element>>(
        &self,
        buffers: B,
        counts: &[usize],
        op: O,
    ) -> Result<Request<B>> {
        self.defer_reduce_scatter("ireduce_scatter", buffers, Some(counts), op)
    }

    /// The persistent form of [`reduce_scatter`](Self::reduce_scatter).
    #[doc(alias = "MPI_Reduce_scatter_init")]
    #[track_caller]
    pub fn reduce_scatter_init<B: Operands, O: Op<B::Element>>(
        &self,
        buffers: B,
        counts: &[usize],
        op: O,
    ) -> Result<Persistent<B>> {
        self.defer_reduce_scatter("reduce_scatter_init", buffers, Some(counts), op)
    }

    /// As [`reduce_scatter`](Self::reduce_scatter), with equal blocks: `send` must be
    /// [`size`](Self::size) times as long as `recv`.
    ///
    /// ```
    /// reducible::threads(3, |world| {
    ///     let mut mine = [0];
    ///     world.reduce_scatter_block(&[0, 1, 2], &mut mine, reducible::Sum)?;
    ///     assert_eq!(mine, [3 * world.rank()]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    #[doc(alias = "MPI_Reduce_scatter_block")]
    #[track_caller]
    pub fn reduce_scatter_block<T: Reducible, O: Op<T>>(
        &self,
        send: &[T],
        recv: &mut [T],
        op: O,
    ) -> Result<()> {
        self.reduce_scatter_now("reduce_scatter_block", (Some(send), recv), None, op)
    }

    /// As [`reduce_scatter_in_place`](Self::reduce_scatter_in_place), with blocks of one length.
    #[track_caller]
    pub fn reduce_scatter_block_in_place<T: Reducible, O: Op<T>>(
        &self,
        buffer: &mut [T],
        op: O,
    ) -> Result<()> {
        self.reduce_scatter_now("reduce_scatter_block_in_place", (None, buffer), None, op)
    }

    /// The nonblocking form of [`reduce_scatter_block`](Self::reduce_scatter_block).
    #[doc(alias = "MPI_Ireduce_scatter_block")]
    #[track_caller]
    pub fn ireduce_scatter_block<B: Operands, O: Op<B::Element>>(
        &self,
        buffers: B,
        op: O,
    ) -> Result<Request<B>> {
        self.defer_reduce_scatter("ireduce_scatter_block", buffers, None, op)
    }

    /// The persistent form of [`reduce_scatter_block`](Self::reduce_scatter_block).
    #[doc(alias = "MPI_Reduce_scatter_block_init")]
    #[track_caller]
    pub fn reduce_scatter_block_init<B: Operands, O: Op<B::Element>>(
        &self,
        buffers: B,
        op: O,
    ) -> Result<Persistent<B>> {
        self.defer_reduce_scatter("reduce_scatter_block_init", buffers, None, op)
    }

    /// Checks the counts, or finds them if the blocks are equal.
    #[inline]
    fn share(&self, call: &Call, len: usize, counts: Option<&[usize]>) -> Result<Share> {
        let (rank, size) = (self.rank(), self.size());
        let Some(counts) = counts else {
            if !len.is_multiple_of(size) {
                return Err(error!(
                    InvalidArgument,
                    "{call}: {len} elements don't divide among {size} ranks"
                ));
            }
            return Ok(Share {
                own: len / size * rank..len / size * (rank + 1),
                signature: Signature::count(len),
            });
        };
        check_len(call, "list of counts", counts.len(), size)?;
        let total = counts.iter().try_fold(0usize, |total, &count| total.checked_add(count));
        check_len(
            call,
            "send buffer",
            len,
            total.ok_or_else(|| error!(Limit, "{call}: the sum of the counts overflows"))?,
        )?;
        let start = counts[..rank].iter().sum();
        Ok(Share {
            own: start..start + counts[rank],
            signature: Signature::count(len).counts(counts),
        })
    }

    #[inline]
    fn checked_share<T: Reducible>(
        &self,
        (call, op): (&Call, &Reduction),
        (send, recv): &Buffers<'_, T>,
        counts: Option<&[usize]>,
    ) -> Result<Share> {
        let share = self.share(call, send.unwrap_or(recv).len(), counts)?;
        op.check_rows(call, share.own.len())?;
        rows_of(call, op, counts)?;
        if send.is_some() {
            check_len(call, "receive buffer", recv.len(), share.own.len())?;
        }
        Ok(share)
    }

    #[track_caller]
    #[inline]
    fn reduce_scatter_now<T: Reducible, O: Op<T>>(
        &self,
        name: &'static str,
        (send, recv): Buffers<'_, T>,
        counts: Option<&[usize]>,
        op: O,
    ) -> Result<()> {
        let (call, op) = Call::collective(name, &op);
        let Share { own, signature } = self.checked_share((&call, &op), &(send, recv), counts)?;
        let counts = rows_of(&call, &op, counts)?;
        self.reduce_scatter_erased(
            &call,
            signature,
            (around(&call, &op, (send, recv), &own)?, counts.as_deref()),
            &op,
        )?;
        move_to_start((send, recv), &own);
        Ok(())
    }

    fn reduce_scatter_erased(
        &self,
        call: &Call,
        signature: Signature,
        blocks: (Around<'_>, Option<&[usize]>),
        op: &Reduction,
    ) -> Result<()> {
        run_inline!(self, call, signature, |link| collective::reduce_scatter(
            link,
            self.hierarchy(),
            blocks,
            op
        ))
    }

    #[track_caller]
    fn defer_reduce_scatter<B: Operands, O: Op<B::Element>, R: Deferred<B>>(
        &self,
        name: &'static str,
        mut buffers: B,
        counts: Option<&[usize]>,
        op: O,
    ) -> Result<R> {
        let (call, op) = Call::collective(name, &op);
        let share = self.checked_share((&call, &op), &buffers.buffers(), counts);
        let own = share.as_ref().map_or(0..0, |share| share.own.clone());
        // `share` has any error of the counts.
        let counts = rows_of(&call, &op, counts).unwrap_or_default().map(Cow::into_owned);
        let len = input_len(buffers.buffers());
        self.defer(
            call,
            share.map(|share| share.signature),
            buffers,
            async move |comm, link: &Link<'_>, buffers| {
                check_len(&call, "send buffer", input_len(buffers.buffers()), len)?;
                collective::reduce_scatter(
                    link,
                    comm.hierarchy(),
                    (around(&call, &op, buffers.buffers(), &own)?, counts.as_deref()),
                    &op,
                )
                .await?;
                move_to_start(buffers.buffers(), &own);
                Ok(())
            },
        )
    }
}

/// The counts in the op's elements, which may be rows.
#[inline(always)]
fn rows_of<'a>(
    call: &Call,
    op: &Reduction,
    counts: Option<&'a [usize]>,
) -> Result<Option<Cow<'a, [usize]>>> {
    if op.whole_blocks(1) == 1 {
        return Ok(counts.map(Cow::Borrowed));
    }
    counts.map(|counts| counts.iter().map(|&count| op.count_of(call, count)).collect()).transpose()
}

fn input_len<T>((send, recv): Buffers<'_, T>) -> usize {
    send.unwrap_or(recv).len()
}

#[inline]
fn around<'a, T: Reducible>(
    call: &Call,
    op: &Reduction,
    (send, recv): Buffers<'a, T>,
    own: &Range<usize>,
) -> Result<Around<'a>> {
    let (before, own, after) = if let Some(send) = send {
        (&send[..own.start], in_out(call, op, (Some(&send[own.clone()]), recv))?, &send[own.end..])
    } else {
        let (before, rest) = recv.split_at_mut(own.start);
        let (own, after) = rest.split_at_mut(own.len());
        (&*before, in_out(call, op, (None, own))?, &*after)
    };
    Ok(Around { before: input(call, op, before)?, own, after: input(call, op, after)? })
}

#[inline]
fn move_to_start<T: Copy>((send, recv): Buffers<'_, T>, own: &Range<usize>) {
    if send.is_none() {
        recv.copy_within(own.clone(), 0);
    }
}
