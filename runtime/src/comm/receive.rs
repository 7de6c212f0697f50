//! Receives, with and without a reduction, and sendrecv.

use std::borrow::Cow;

use reducible_macros::inline_future;

use super::forms::Deferred;
use super::messenger::{Incoming, Outgoing};
use super::{Destination, Messenger, Source, Tag, TagPattern};
use crate::buffer::{Payload, Scratch, Sink};
use crate::check::Call;
use crate::op::Reduction;
use crate::p2p::{Device, Envelope, SendMode};
use crate::request::{OneTransfer, Task};
use crate::{Data, DataMut, OwnedData, OwnedDataMut};
use crate::{Op, Persistent, Reducible, Request, Result, Status, kind};

/// Checks a view when its request is made. Each start checks again, since the buffer can change.
#[inline(always)]
pub(super) fn check_room<B: OwnedData>(call: &Call, buffer: &B) -> Result<()> {
    buffer.owned_parts(Some(&mut None)).check(call, "the receive buffer")
}

#[inline_future]
async fn exchange(
    device: &Device,
    (to, from): (Outgoing, Incoming),
    data: Payload<'_>,
    sink: Sink<'_>,
) -> Result<Envelope> {
    let send = to.send(device, data, SendMode::Standard);
    let received = from.receive(device, sink).cancellable().await;
    send.await.and(received)
}

async fn exchange_in_place(
    device: &Device,
    addresses: (Outgoing, Incoming),
    sink: Sink<'_>,
) -> Result<Envelope> {
    let copy = Scratch::holding(sink.contents())?;
    exchange(device, addresses, copy.slice().into(), sink).await
}

impl Messenger {
    /// Receives a message into the start of `buffer`, which is a slice or a [`View`](crate::View).
    /// The message may be shorter than the buffer; the status gives its length.
    ///
    /// `from` is a rank, [`Any`](crate::Any), or an `Option` whose `None` is the null rank. `tag`
    /// is a number or `Any`.
    ///
    /// ```
    /// use reducible::Any;
    ///
    /// reducible::threads(3, |world| {
    ///     if world.rank() == 0 {
    ///         for _ in 1..world.size() {
    ///             let mut buffer = [0; 4];
    ///             let status = world.recv(&mut buffer, Any, Any)?;
    ///             assert_eq!(buffer[..status.count], [10 * status.source]);
    ///         }
    ///     } else {
    ///         world.send(&[10 * world.rank()], 0, 0)?;
    ///     }
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`WrongMessage`](crate::Error::WrongMessage) if the message is longer than the buffer, or
    /// has another element type. The message is then discarded, the buffer is unchanged, and the
    /// job can go on. Also [those of any point-to-point call](Messenger#errors).
    #[doc(alias = "MPI_Recv")]
    #[track_caller]
    #[inline]
    pub fn recv<T: Reducible>(
        &self,
        buffer: &mut (impl DataMut<T> + ?Sized),
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
    ) -> Result<Status> {
        let call = &Call::moving::<T>("recv");
        self.recv_erased(
            call,
            Sink::of(call, buffer.parts_mut(&mut None), None)?,
            from.into(),
            tag.into(),
        )
    }

    /// The nonblocking form of [`recv`](Self::recv). An error in the message comes from the wait.
    ///
    /// ```
    /// reducible::threads(2, |world| {
    ///     let other = 1 - world.rank();
    ///     let receive = world.irecv(vec![0; 4], other, 0)?;
    ///     let send = world.isend(vec![world.rank(); 2], other, 0)?;
    ///     let (buffer, status) = receive.wait_with_status()?;
    ///     assert_eq!(buffer[..status.count], [other, other]);
    ///     send.wait()?;
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    #[doc(alias = "MPI_Irecv")]
    #[track_caller]
    #[inline]
    pub fn irecv<B: OwnedDataMut>(
        &self,
        buffer: B,
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
    ) -> Result<Request<B, kind::Message>> {
        self.defer_recv(&Call::moving::<B::Element>("irecv"), buffer, from.into(), tag.into(), None)
    }

    /// The persistent form of [`recv`](Self::recv). [`start_all`](Self::start_all) has an example.
    #[doc(alias = "MPI_Recv_init")]
    #[track_caller]
    pub fn recv_init<B: OwnedDataMut>(
        &self,
        buffer: B,
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
    ) -> Result<Persistent<B, kind::Message>> {
        self.defer_recv(
            &Call::moving::<B::Element>("recv_init"),
            buffer,
            from.into(),
            tag.into(),
            None,
        )
    }

    /// Receives a message and reduces it into the buffer: `buffer[i] = op(buffer[i], message[i])`.
    /// The program needs no temporary buffer, and the sender uses an ordinary send.
    ///
    /// ```
    /// use reducible::Sum;
    ///
    /// reducible::threads(2, |world| {
    ///     if world.rank() == 0 {
    ///         world.send(&[1, 2], 1, 0)?;
    ///     } else {
    ///         let mut totals = [10, 20];
    ///         world.recv_reduce(&mut totals, 0, 0, Sum)?;
    ///         assert_eq!(totals, [11, 22]);
    ///     }
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`recv`](Self::recv). With an op on [`Rows`](crate::Rows), it is an
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if the buffer does not hold whole rows,
    /// and a [`WrongMessage`](crate::Error::WrongMessage) if the message does not.
    #[track_caller]
    #[inline]
    pub fn recv_reduce<T: Reducible, O: Op<T>>(
        &self,
        buffer: &mut (impl DataMut<T> + ?Sized),
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
        op: O,
    ) -> Result<Status> {
        let call = &Call::reducing::<T, O>("recv_reduce");
        let (op, spare) = (Reduction::new(&op), &mut None);
        let sink = Sink::of(call, buffer.parts_mut(spare), Some(&op))?;
        if O::HAS_ROWS {
            let address = self.incoming(call, from.into(), tag.into())?;
            let receive = async |device: &Device| address.receive_rows(device, call, sink).await;
            return self.engine.block_on(address.site, receive).map(Envelope::status);
        }
        self.recv_erased(call, sink, from.into(), tag.into())
    }

    /// The nonblocking form of [`recv_reduce`](Self::recv_reduce).
    #[track_caller]
    pub fn irecv_reduce<B: OwnedDataMut, O: Op<B::Element>>(
        &self,
        buffer: B,
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
        op: O,
    ) -> Result<Request<B, kind::Message>> {
        self.defer_recv_reduce(
            Call::reducing::<B::Element, O>("irecv_reduce"),
            buffer,
            (from.into(), tag.into()),
            op,
        )
    }

    /// The persistent form of [`recv_reduce`](Self::recv_reduce).
    #[track_caller]
    pub fn recv_reduce_init<B: OwnedDataMut, O: Op<B::Element>>(
        &self,
        buffer: B,
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
        op: O,
    ) -> Result<Persistent<B, kind::Message>> {
        self.defer_recv_reduce(
            Call::reducing::<B::Element, O>("recv_reduce_init"),
            buffer,
            (from.into(), tag.into()),
            op,
        )
    }

    /// Sends one message and receives another at the same time, so that a ring of ranks can't
    /// deadlock.
    ///
    /// ```
    /// reducible::threads(3, |world| {
    ///     let (rank, size) = (world.rank(), world.size());
    ///     let (next, previous) = ((rank + 1) % size, (rank + size - 1) % size);
    ///     let mut received = [0];
    ///     world.sendrecv(&[rank], next, 0, &mut received, previous, 0)?;
    ///     assert_eq!(received, [previous]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`send`](Self::send) and [`recv`](Self::recv).
    #[doc(alias = "MPI_Sendrecv")]
    #[track_caller]
    pub fn sendrecv<S: Reducible, T: Reducible>(
        &self,
        data: &(impl Data<S> + ?Sized),
        to: impl Into<Destination>,
        send_tag: Tag,
        buffer: &mut (impl DataMut<T> + ?Sized),
        from: impl Into<Source>,
        recv_tag: impl Into<TagPattern>,
    ) -> Result<Status> {
        let calls = [Call::moving::<S>("sendrecv"), Call::moving::<T>("sendrecv")];
        let addresses = self.both(&calls, (to.into(), send_tag), (from.into(), recv_tag.into()))?;
        let [sent, received] = &mut [None, None];
        let data = Payload::of(&calls[0], data.parts(sent))?;
        let sink = Sink::of(&calls[1], buffer.parts_mut(received), None)?;
        self.sendrecv_erased(addresses, data, sink)
    }

    /// As [`sendrecv`](Self::sendrecv), with the received message in place of the sent one.
    #[doc(alias = "MPI_Sendrecv_replace")]
    #[track_caller]
    pub fn sendrecv_replace<T: Reducible>(
        &self,
        buffer: &mut (impl DataMut<T> + ?Sized),
        to: impl Into<Destination>,
        send_tag: Tag,
        from: impl Into<Source>,
        recv_tag: impl Into<TagPattern>,
    ) -> Result<Status> {
        let call = Call::moving::<T>("sendrecv_replace");
        let addresses =
            self.both(&[call; 2], (to.into(), send_tag), (from.into(), recv_tag.into()))?;
        let spare = &mut None;
        let sink = Sink::of(&call, buffer.parts_mut(spare), None)?;
        let work = async |device: &Device| exchange_in_place(device, addresses, sink).await;
        self.engine.block_on(addresses.1.site, work).map(Envelope::status)
    }

    /// The nonblocking form of [`sendrecv`](Self::sendrecv). Cancelling it cancels only the receive.
    #[doc(alias = "MPI_Isendrecv")]
    #[track_caller]
    pub fn isendrecv<S: OwnedData, B: OwnedDataMut>(
        &self,
        data: S,
        to: impl Into<Destination>,
        send_tag: Tag,
        buffer: B,
        from: impl Into<Source>,
        recv_tag: impl Into<TagPattern>,
    ) -> Result<Request<(S, B), kind::Message>> {
        let calls =
            [Call::moving::<S::Element>("isendrecv"), Call::moving::<B::Element>("isendrecv")];
        let addresses = Payload::of(&calls[0], data.owned_parts(Some(&mut None)))
            .and_then(|_| check_room(&calls[1], &buffer))
            .and_then(|()| {
                self.both(&calls, (to.into(), send_tag), (from.into(), recv_tag.into()))
            });
        self.defer_message(addresses, (data, buffer), |addresses| {
            let task = Task(async move |device: &Device, (data, buffer): &mut (S, B)| {
                let [sent, received] = &mut [None, None];
                let data = Payload::of(&calls[0], data.owned_parts(Some(sent)))?;
                let sink = Sink::of(&calls[1], buffer.owned_parts_mut(Some(received)), None)?;
                exchange(device, addresses, data, sink).await
            });
            (addresses.1.site, task)
        })
    }

    /// The nonblocking form of [`sendrecv_replace`](Self::sendrecv_replace).
    #[doc(alias = "MPI_Isendrecv_replace")]
    #[track_caller]
    pub fn isendrecv_replace<B: OwnedDataMut>(
        &self,
        buffer: B,
        to: impl Into<Destination>,
        send_tag: Tag,
        from: impl Into<Source>,
        recv_tag: impl Into<TagPattern>,
    ) -> Result<Request<B, kind::Message>> {
        let call = Call::moving::<B::Element>("isendrecv_replace");
        let addresses = check_room(&call, &buffer).and_then(|()| {
            self.both(&[call; 2], (to.into(), send_tag), (from.into(), recv_tag.into()))
        });
        self.defer_message(addresses, buffer, |addresses| {
            let task = Task(async move |device: &Device, buffer: &mut B| {
                let spare = &mut None;
                let sink = Sink::of(&call, buffer.owned_parts_mut(Some(spare)), None)?;
                exchange_in_place(device, addresses, sink).await
            });
            (addresses.1.site, task)
        })
    }

    fn sendrecv_erased(
        &self,
        addresses: (Outgoing, Incoming),
        data: Payload<'_>,
        sink: Sink<'_>,
    ) -> Result<Status> {
        let work = async |device: &Device| exchange(device, addresses, data, sink).await;
        self.engine.block_on(addresses.1.site, work).map(Envelope::status)
    }

    #[inline(always)]
    fn both(
        &self,
        [sending, receiving]: &[Call; 2],
        to: (Destination, Tag),
        from: (Source, TagPattern),
    ) -> Result<(Outgoing, Incoming)> {
        Ok((self.outgoing(sending, to.0, to.1)?, self.incoming(receiving, from.0, from.1)?))
    }

    pub(super) fn recv_erased(
        &self,
        call: &Call,
        sink: Sink<'_>,
        from: Source,
        tag: TagPattern,
    ) -> Result<Status> {
        let address = self.incoming(call, from, tag)?;
        let receive = async |device: &Device| address.receive(device, sink).await;
        self.engine.block_on(address.site, receive).map(Envelope::status)
    }

    #[inline(always)]
    fn defer_recv_reduce<B: OwnedDataMut, O: Op<B::Element>, R: Deferred<B>>(
        &self,
        call: Call,
        mut buffer: B,
        (from, tag): (Source, TagPattern),
        op: O,
    ) -> Result<R> {
        let op = Reduction::new(&op);
        if const { size_of::<O::Parameters>() == 0 } {
            let Cow::Borrowed(op) = op else { unreachable!("it has no parameters") };
            return self.defer_recv(&call, buffer, from, tag, Some(op));
        }
        // A task keeps the op's value for as long as the receive needs it.
        let address = Sink::of(&call, buffer.owned_parts_mut(Some(&mut None)), Some(&op))
            .and_then(|_| self.incoming(&call, from, tag));
        self.defer_message(address, buffer, |address| {
            let task = Task(async move |device: &Device, buffer: &mut B| {
                let spare = &mut None;
                let sink = Sink::of(&call, buffer.owned_parts_mut(Some(spare)), Some(&op))?;
                address.receive_rows(device, &call, sink).await
            });
            (address.site, task)
        })
    }

    #[inline(always)]
    fn defer_recv<B: OwnedDataMut, R: Deferred<B>>(
        &self,
        &call: &Call,
        buffer: B,
        from: Source,
        tag: TagPattern,
        op: Option<&'static Reduction>,
    ) -> Result<R> {
        let address = check_room(&call, &buffer).and_then(|()| self.incoming(&call, from, tag));
        if const { B::NEEDS_SPARE } {
            return self.defer_message(address, buffer, |address| {
                let task = Task(async move |device: &Device, buffer: &mut B| {
                    let spare = &mut None;
                    let sink = Sink::of(&call, buffer.owned_parts_mut(Some(spare)), op)?;
                    address.receive(device, sink).cancellable().await
                });
                (address.site, task)
            });
        }
        self.defer_message(address, buffer, |address| {
            let receive = OneTransfer::new(move |device, buffer: &mut B| {
                Ok(address.receive(device, Sink::of(&call, buffer.owned_parts_mut(None), op)?))
            });
            (address.site, receive)
        })
    }
}
