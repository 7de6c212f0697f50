//! Receives, with and without a reduction, and sendrecv.

use super::forms::Deferred;
use super::messenger::{Incoming, Outgoing};
use super::reduce::in_place;
use super::{Destination, Messenger, Source, Tag, TagPattern};
use crate::engine::{Call, Engine, Envelope, Scratch, SendMode, Side, Sink, Slice, SliceMut};
use crate::op::Reduction;
use crate::{Buffer, BufferMut, Op, Persistent, Reducible, Request, Result, Status, kind};

#[inline(always)]
pub(super) fn sink<'a, T: Reducible>(
    buffer: &'a mut [T],
    op: Option<&'static Reduction>,
) -> Sink<'a> {
    match op {
        None => Sink::copy(SliceMut::new(buffer)),
        Some(op) => Sink::reduce(in_place(buffer), op, Side::Later),
    }
}

async fn exchange(
    engine: &Engine,
    (to, from): (Outgoing, Incoming),
    data: Slice<'_>,
    sink: Sink<'_>,
) -> Result<Envelope> {
    let send = to.send(engine, data, SendMode::Standard);
    let received = from.receive(engine, sink).await;
    send.await.and(received)
}

async fn exchange_in_place(
    engine: &Engine,
    addresses: (Outgoing, Incoming),
    buffer: SliceMut<'_>,
) -> Result<Envelope> {
    let mut copy = Scratch::holding(buffer.shared())?;
    let data = copy.elements(buffer.element(), buffer.len()).into_shared();
    exchange(engine, addresses, data, Sink::copy(buffer)).await
}

impl Messenger {
    /// Receives a message into the start of `buffer`.
    #[doc(alias = "MPI_Recv")]
    #[track_caller]
    #[inline]
    pub fn recv<T: Reducible>(
        &self,
        buffer: &mut [T],
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
    ) -> Result<Status> {
        self.recv_erased(&Call::moving::<T>("recv"), sink(buffer, None), from.into(), tag.into())
    }

    /// The nonblocking form of [`recv`](Self::recv).
    #[doc(alias = "MPI_Irecv")]
    #[track_caller]
    pub fn irecv<B: BufferMut>(
        &self,
        buffer: B,
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
    ) -> Result<Request<B, kind::Message>> {
        self.defer_recv(&Call::moving::<B::Element>("irecv"), buffer, from.into(), tag.into(), None)
    }

    /// The persistent form of [`recv`](Self::recv).
    #[doc(alias = "MPI_Recv_init")]
    #[track_caller]
    pub fn recv_init<B: BufferMut>(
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

    /// Receives a message and computes `buffer[i] = op(buffer[i], message[i])`, straight from the
    /// transport. The sender uses any ordinary send.
    ///
    /// ```
    /// use reducible::Sum;
    ///
    /// # reducible::threads(2, |world| {
    /// if world.rank() == 0 {
    ///     world.send(&[1, 2], 1, 0)?;
    /// } else {
    ///     let mut totals = [10, 20];
    ///     world.recv_reduce(&mut totals, 0, 0, Sum)?;
    ///     assert_eq!(totals, [11, 22]);
    /// }
    /// # Ok(()) }).unwrap();
    /// ```
    #[track_caller]
    #[inline]
    pub fn recv_reduce<T: Reducible, O: Op<T>>(
        &self,
        buffer: &mut [T],
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
        _op: O,
    ) -> Result<Status> {
        let sink = sink(buffer, Some(Reduction::of::<T, O>()));
        self.recv_erased(&Call::reducing::<T, O>("recv_reduce"), sink, from.into(), tag.into())
    }

    /// The nonblocking form of [`recv_reduce`](Self::recv_reduce).
    #[track_caller]
    pub fn irecv_reduce<B: BufferMut, O: Op<B::Element>>(
        &self,
        buffer: B,
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
        _op: O,
    ) -> Result<Request<B, kind::Message>> {
        let op = Some(Reduction::of::<B::Element, O>());
        self.defer_recv(
            &Call::reducing::<B::Element, O>("irecv_reduce"),
            buffer,
            from.into(),
            tag.into(),
            op,
        )
    }

    /// The persistent form of [`recv_reduce`](Self::recv_reduce).
    #[track_caller]
    pub fn recv_reduce_init<B: BufferMut, O: Op<B::Element>>(
        &self,
        buffer: B,
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
        _op: O,
    ) -> Result<Persistent<B, kind::Message>> {
        let op = Some(Reduction::of::<B::Element, O>());
        self.defer_recv(
            &Call::reducing::<B::Element, O>("recv_reduce_init"),
            buffer,
            from.into(),
            tag.into(),
            op,
        )
    }

    /// Sends and receives at once, so that a ring of ranks can't deadlock.
    #[doc(alias = "MPI_Sendrecv")]
    #[track_caller]
    pub fn sendrecv<S: Reducible, T: Reducible>(
        &self,
        data: &[S],
        to: impl Into<Destination>,
        send_tag: Tag,
        buffer: &mut [T],
        from: impl Into<Source>,
        recv_tag: impl Into<TagPattern>,
    ) -> Result<Status> {
        let addresses =
            self.both::<S, T>("sendrecv", (to.into(), send_tag), (from.into(), recv_tag.into()))?;
        let work = exchange(&self.engine, addresses, Slice::new(data), sink(buffer, None));
        self.engine.block_on(addresses.1.site, work).map(Envelope::status)
    }

    /// As [`sendrecv`](Self::sendrecv), with the received message in place of the sent one.
    #[doc(alias = "MPI_Sendrecv_replace")]
    #[track_caller]
    pub fn sendrecv_replace<T: Reducible>(
        &self,
        buffer: &mut [T],
        to: impl Into<Destination>,
        send_tag: Tag,
        from: impl Into<Source>,
        recv_tag: impl Into<TagPattern>,
    ) -> Result<Status> {
        let addresses = self.both::<T, T>(
            "sendrecv_replace",
            (to.into(), send_tag),
            (from.into(), recv_tag.into()),
        )?;
        let work = exchange_in_place(&self.engine, addresses, SliceMut::new(buffer));
        self.engine.block_on(addresses.1.site, work).map(Envelope::status)
    }

    /// The nonblocking form of [`sendrecv`](Self::sendrecv). Cancelling it cancels only the receive.
    #[doc(alias = "MPI_Isendrecv")]
    #[track_caller]
    pub fn isendrecv<S: Buffer, B: BufferMut>(
        &self,
        data: S,
        to: impl Into<Destination>,
        send_tag: Tag,
        buffer: B,
        from: impl Into<Source>,
        recv_tag: impl Into<TagPattern>,
    ) -> Result<Request<(S, B), kind::Message>> {
        let addresses = self.both::<S::Element, B::Element>(
            "isendrecv",
            (to.into(), send_tag),
            (from.into(), recv_tag.into()),
        );
        self.defer_message(
            &Call::moving::<B::Element>("isendrecv"),
            addresses,
            (data, buffer),
            async |engine, addresses, (data, buffer)| {
                exchange(
                    engine,
                    addresses,
                    Slice::new(data.elements()),
                    sink(buffer.elements_mut(), None),
                )
                .await
            },
        )
    }

    /// The nonblocking form of [`sendrecv_replace`](Self::sendrecv_replace).
    #[doc(alias = "MPI_Isendrecv_replace")]
    #[track_caller]
    pub fn isendrecv_replace<B: BufferMut>(
        &self,
        buffer: B,
        to: impl Into<Destination>,
        send_tag: Tag,
        from: impl Into<Source>,
        recv_tag: impl Into<TagPattern>,
    ) -> Result<Request<B, kind::Message>> {
        let name = "isendrecv_replace";
        let addresses = self.both::<B::Element, B::Element>(
            name,
            (to.into(), send_tag),
            (from.into(), recv_tag.into()),
        );
        self.defer_message(
            &Call::moving::<B::Element>(name),
            addresses,
            buffer,
            async |engine, addresses, buffer| {
                exchange_in_place(engine, addresses, SliceMut::new(buffer.elements_mut())).await
            },
        )
    }

    #[track_caller]
    fn both<S: Reducible, T: Reducible>(
        &self,
        name: &'static str,
        to: (Destination, Tag),
        from: (Source, TagPattern),
    ) -> Result<(Outgoing, Incoming)> {
        Ok((
            self.outgoing(&Call::moving::<S>(name), to.0, to.1)?,
            self.incoming(&Call::moving::<T>(name), from.0, from.1)?,
        ))
    }

    fn recv_erased(
        &self,
        call: &Call,
        sink: Sink<'_>,
        from: Source,
        tag: TagPattern,
    ) -> Result<Status> {
        let address = self.incoming(call, from, tag)?;
        self.engine
            .block_on(address.site, async { address.receive(&self.engine, sink).await })
            .map(Envelope::status)
    }

    fn defer_recv<B: BufferMut, R: Deferred<B>>(
        &self,
        call: &Call,
        buffer: B,
        from: Source,
        tag: TagPattern,
        op: Option<&'static Reduction>,
    ) -> Result<R> {
        self.defer_message(
            call,
            self.incoming(call, from, tag),
            buffer,
            async move |engine, address, buffer| {
                address.receive(engine, sink(buffer.elements_mut(), op)).await
            },
        )
    }
}
