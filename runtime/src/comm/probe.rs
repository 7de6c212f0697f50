//! Probes, and receiving a message whose length is not known.

use reducible_macros::inline_future;

use super::messenger::Incoming;
use super::messenger::by_rows;
use super::receive::check_room;
use super::{Messenger, Source, TagPattern};
use crate::buffer::{Sink, filled_one, filled_vec};
use crate::check::{Call, Site};
use crate::error::error;
use crate::p2p::{Claimed, Device, Envelope, Pattern, Transfer};
use crate::request::{Message, Task};
use crate::{DataMut, Op, OwnedDataMut, Reducible, Request, Result, Status, kind};

/// Whether a probe waits for its message.
#[derive(Clone, Copy)]
enum Patience {
    Wait,
    Look,
}

impl Messenger {
    /// Waits for a matching message, and returns its source, tag and length without receiving it.
    ///
    /// ```
    /// use reducible::Any;
    ///
    /// reducible::threads(2, |world| {
    ///     if world.rank() == 0 {
    ///         world.send(&[1u8, 2, 3], 1, 7)?;
    ///     } else {
    ///         let status = world.probe(Any, Any)?;
    ///         assert_eq!((status.source, status.tag, status.count), (0, 7, 3));
    ///         let mut buffer = vec![0u8; status.count];
    ///         world.recv(&mut buffer, status.source, status.tag)?;
    ///     }
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [Those of any point-to-point call](Messenger#errors).
    #[doc(alias = "MPI_Probe")]
    #[track_caller]
    pub fn probe(&self, from: impl Into<Source>, tag: impl Into<TagPattern>) -> Result<Status> {
        let found =
            self.look(&Call::bare("probe"), (from.into(), tag.into()), Patience::Wait, Self::peek)?;
        Ok(found.expect("the probe waited"))
    }

    /// As [`probe`](Self::probe), but does not wait. It returns `None` if no matching message has
    /// arrived.
    #[doc(alias = "MPI_Iprobe")]
    #[track_caller]
    pub fn iprobe(
        &self,
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
    ) -> Result<Option<Status>> {
        self.look(&Call::bare("iprobe"), (from.into(), tag.into()), Patience::Look, Self::peek)
    }

    /// As [`probe`](Self::probe), but also takes the message out of matching, so that only the
    /// returned [`Message`] can receive it. Use it if another thread might receive the message
    /// first.
    ///
    /// ```
    /// reducible::threads(1, |world| {
    ///     world.send(&[0.5, 1.5], 0, 0)?;
    ///     let message = world.mprobe(0, 0)?;
    ///     assert_eq!(message.status().count, 2);
    ///     assert_eq!(message.recv_vec::<f64>()?, [0.5, 1.5]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    #[doc(alias = "MPI_Mprobe")]
    #[track_caller]
    pub fn mprobe(&self, from: impl Into<Source>, tag: impl Into<TagPattern>) -> Result<Message> {
        let found = self.look(
            &Call::bare("mprobe"),
            (from.into(), tag.into()),
            Patience::Wait,
            Self::claim,
        )?;
        Ok(found.expect("the probe waited"))
    }

    /// As [`mprobe`](Self::mprobe), but does not wait. It returns `None` if no matching message has
    /// arrived.
    #[doc(alias = "MPI_Improbe")]
    #[track_caller]
    pub fn improbe(
        &self,
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
    ) -> Result<Option<Message>> {
        self.look(&Call::bare("improbe"), (from.into(), tag.into()), Patience::Look, Self::claim)
    }

    /// As [`recv`](Self::recv), but returns a message of any length in a new vector.
    ///
    /// ```
    /// reducible::threads(1, |world| {
    ///     world.send(&[1, 2, 3], 0, 0)?;
    ///     let (values, _status) = world.recv_vec::<i32>(0, 0)?;
    ///     assert_eq!(values, [1, 2, 3]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`recv`](Self::recv), and [`Limit`](crate::Error::Limit) if the vector can't be
    /// allocated.
    #[track_caller]
    pub fn recv_vec<T: Reducible>(
        &self,
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
    ) -> Result<(Vec<T>, Status)> {
        self.recv_vec_as(&Call::moving::<T>("recv_vec"), from.into(), tag.into())
    }

    #[inline(always)]
    pub(super) fn recv_vec_as<T: Reducible>(
        &self,
        call: &Call,
        from: Source,
        tag: TagPattern,
    ) -> Result<(Vec<T>, Status)> {
        let address = self.incoming(call, from, tag)?;
        let mut values = Vec::new();
        let receive = async |device: &Device| receive_vec(device, address, &mut values).await;
        let status = self.engine.block_on(address.site, receive)?.status();
        Ok((values, status))
    }

    /// The nonblocking form of [`recv_vec`](Self::recv_vec).
    ///
    /// ```
    /// reducible::threads(1, |world| {
    ///     let receive = world.irecv_vec::<u8>(0, 0)?;
    ///     world.send(b"any length", 0, 0)?;
    ///     assert_eq!(receive.wait()?, b"any length");
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    #[track_caller]
    pub fn irecv_vec<T: Reducible>(
        &self,
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
    ) -> Result<Request<Vec<T>, kind::Message>> {
        self.irecv_vec_as(&Call::moving::<T>("irecv_vec"), from.into(), tag.into())
    }

    #[inline(always)]
    pub(super) fn irecv_vec_as<T: Reducible>(
        &self,
        call: &Call,
        from: Source,
        tag: TagPattern,
    ) -> Result<Request<Vec<T>, kind::Message>> {
        let address = self.incoming(call, from, tag)?;
        let task = Task(async move |device: &Device, values: &mut Vec<T>| {
            receive_vec(device, address, values).await
        });
        Request::start(&self.engine, address.site, Vec::new(), task)
    }

    /// As [`recv`](Self::recv), but returns the one element of the message.
    ///
    /// # Errors
    ///
    /// As for [`recv`](Self::recv). It is also a [`WrongMessage`](crate::Error::WrongMessage) if
    /// the message is empty, or if `from` is the null rank.
    #[track_caller]
    pub fn recv_one<T: Reducible>(
        &self,
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
    ) -> Result<T> {
        let call = Call::moving::<T>("recv_one");
        let value = filled_one(|buffer| {
            Ok(self.recv_erased(&call, Sink::copy(buffer), from.into(), tag.into())?.count)
        })?;
        value.ok_or_else(|| error!(WrongMessage, "{call}: the message is empty"))
    }

    /// Finds the first matching message and applies `take` to it, in one step that no other thread
    /// can interrupt.
    fn look<R>(
        &self,
        call: &Call,
        (from, tag): (Source, TagPattern),
        patience: Patience,
        take: fn(&Self, Option<Pattern>) -> Option<R>,
    ) -> Result<Option<R>> {
        let (address, mut found) = (self.incoming(call, from, tag)?, None);
        match patience {
            Patience::Wait => self.engine.wait_until(address.site, || {
                found = take(self, address.pattern);
                found.is_some()
            })?,
            Patience::Look => {
                self.engine.poll()?;
                found = take(self, address.pattern);
            }
        }
        Ok(found)
    }

    fn peek(&self, pattern: Option<Pattern>) -> Option<Status> {
        let probe = |pattern| self.engine.enter().device.probe(pattern);
        pattern.map_or(Some(Envelope::NULL), probe).map(Envelope::status)
    }

    fn claim(&self, pattern: Option<Pattern>) -> Option<Message> {
        let driver = self.engine.enter();
        let status = self.peek(pattern)?;
        let claimed = pattern.and_then(|pattern| driver.device.claim(pattern));
        Some(Message { engine: self.engine.clone(), claimed, status })
    }
}

#[inline_future]
pub(super) async fn receive_vec<T: Reducible>(
    device: &Device,
    address: Incoming,
    values: &mut Vec<T>,
) -> Result<Envelope> {
    match address.pattern {
        Some(pattern) => device.receive_vec(pattern, address.site, values).await,
        None => Ok(Envelope::NULL),
    }
}

fn receive_claimed<'a>(
    device: &'a Device,
    claimed: Option<Claimed>,
    site: Site,
    sink: Sink<'a>,
) -> Transfer<'a> {
    match claimed {
        Some(claimed) => device.receive_claimed(claimed, site, sink),
        None => Transfer::finished(device, Envelope::NULL),
    }
}

impl Message {
    /// The message's source, tag and length.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Receives the message into the start of `buffer`. It fails as [`Messenger::recv`] does.
    #[doc(alias = "MPI_Mrecv")]
    #[track_caller]
    pub fn recv<T: Reducible>(self, buffer: &mut (impl DataMut<T> + ?Sized)) -> Result<Status> {
        let call = &Call::moving::<T>("recv");
        self.recv_erased(call, Sink::of(call, buffer.parts_mut(&mut None), None)?)
    }

    /// Reduces the message into `buffer`, as [`Messenger::recv_reduce`] does.
    #[track_caller]
    pub fn recv_reduce<T: Reducible, O: Op<T>>(
        mut self,
        buffer: &mut (impl DataMut<T> + ?Sized),
        op: O,
    ) -> Result<Status> {
        let call = &Call::reducing::<T, O>("recv_reduce");
        let (op, spare) = (crate::op::Reduction::new(&op), &mut None);
        let sink = Sink::of(call, buffer.parts_mut(spare), Some(&op))?;
        if !O::HAS_ROWS {
            return self.recv_erased(call, sink);
        }
        let (site, claimed) = (self.engine.site(call), self.claimed.take());
        let receive = async |device: &Device| {
            by_rows(call, sink, async |sink| receive_claimed(device, claimed, site, sink).await)
                .await
        };
        self.engine.block_on(site, receive).map(Envelope::status)
    }

    /// Receives the message into a new vector. It fails as [`Messenger::recv_vec`] does.
    #[track_caller]
    pub fn recv_vec<T: Reducible>(self) -> Result<Vec<T>> {
        let call = Call::moving::<T>("recv_vec");
        filled_vec(&call, self.status.count, |buffer| {
            self.recv_erased(&call, Sink::copy(buffer)).map(drop)
        })
    }

    /// The nonblocking form of [`recv`](Self::recv).
    #[doc(alias = "MPI_Imrecv")]
    #[track_caller]
    pub fn irecv<B: OwnedDataMut>(mut self, buffer: B) -> Result<Request<B, kind::Message>> {
        let call = Call::moving::<B::Element>("irecv");
        if let Err(error) = check_room(&call, &buffer) {
            return Err(error.returning(buffer));
        }
        let (site, mut claimed) = (self.engine.site(&call), self.claimed.take());
        let receive = Task(async move |device: &Device, buffer: &mut B| {
            let spare = &mut None;
            let sink = Sink::of(&call, buffer.owned_parts_mut(Some(spare)), None)?;
            receive_claimed(device, claimed.take(), site, sink).await
        });
        Request::start(&self.engine, site, buffer, receive)
    }

    fn recv_erased(mut self, call: &Call, sink: Sink<'_>) -> Result<Status> {
        let (site, claimed) = (self.engine.site(call), self.claimed.take());
        let receive = async |device: &Device| receive_claimed(device, claimed, site, sink).await;
        self.engine.block_on(site, receive).map(Envelope::status)
    }
}
