//! Probes, and receiving a message whose length is not known.

use std::rc::Rc;

use super::receive::check_room;
use super::{Messenger, Source, TagPattern};
use crate::buffer::Sink;
use crate::check::{Call, Site};
use crate::error::error;
use crate::p2p::{Claimed, Envelope, Pattern};
use crate::progress::Engine;
use crate::{DataMut, Op, OwnedDataMut, Reducible, Request, Result, Status, kind};

/// A message that a matched probe has set aside. No other receive can take it.
///
/// If it is dropped, or a call refuses its arguments, the message can be matched again.
#[must_use = "a message that is never received is an error at the end of the job"]
#[doc(alias = "MPI_Message")]
pub struct Message {
    engine: Rc<Engine>,
    /// `None` from the null rank.
    claimed: Option<Claimed>,
    status: Status,
}

/// Whether a probe waits for its message.
#[derive(Clone, Copy)]
enum Patience {
    Wait,
    Look,
}

impl Messenger {
    /// Waits for a message, and leaves it queued.
    #[doc(alias = "MPI_Probe")]
    #[track_caller]
    pub fn probe(&self, from: impl Into<Source>, tag: impl Into<TagPattern>) -> Result<Status> {
        let pattern =
            self.await_message(&Call::bare("probe"), from.into(), tag.into(), Patience::Wait)?;
        Ok(self.peek(pattern).expect("the probe waited"))
    }

    /// As [`probe`](Self::probe), but gives `None` if no message has arrived.
    #[doc(alias = "MPI_Iprobe")]
    #[track_caller]
    pub fn iprobe(
        &self,
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
    ) -> Result<Option<Status>> {
        Ok(self.peek(self.await_message(
            &Call::bare("iprobe"),
            from.into(),
            tag.into(),
            Patience::Look,
        )?))
    }

    /// Waits for a message, and sets it aside.
    #[doc(alias = "MPI_Mprobe")]
    #[track_caller]
    pub fn mprobe(&self, from: impl Into<Source>, tag: impl Into<TagPattern>) -> Result<Message> {
        let pattern =
            self.await_message(&Call::bare("mprobe"), from.into(), tag.into(), Patience::Wait)?;
        Ok(self.claim(pattern).expect("the probe waited"))
    }

    /// As [`mprobe`](Self::mprobe), but gives `None` if no message has arrived.
    #[doc(alias = "MPI_Improbe")]
    #[track_caller]
    pub fn improbe(
        &self,
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
    ) -> Result<Option<Message>> {
        Ok(self.claim(self.await_message(
            &Call::bare("improbe"),
            from.into(),
            tag.into(),
            Patience::Look,
        )?))
    }

    /// Receives a message of any length.
    #[track_caller]
    pub fn recv_vec<T: Reducible>(
        &self,
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
    ) -> Result<(Vec<T>, Status)> {
        let pattern = self.await_message(
            &Call::moving::<T>("recv_vec"),
            from.into(),
            tag.into(),
            Patience::Wait,
        )?;
        let message = self.claim(pattern).expect("the probe waited");
        let status = message.status;
        Ok((message.recv_vec()?, status))
    }

    /// Receives a message of exactly one element.
    #[track_caller]
    pub fn recv_one<T: Reducible>(
        &self,
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
    ) -> Result<T> {
        let call = Call::moving::<T>("recv_one");
        let address = self.incoming(&call, from.into(), tag.into())?;
        let value = crate::buffer::filled_one(|buffer| {
            let receive = async { address.receive(&self.engine, Sink::copy(buffer)).await };
            Ok(self.engine.block_on(address.site, receive)?.count)
        })?;
        value.ok_or_else(|| error!(WrongMessage, "{call}: the message is empty"))
    }

    fn await_message(
        &self,
        call: &Call,
        from: Source,
        tag: TagPattern,
        patience: Patience,
    ) -> Result<Option<Pattern>> {
        let address = self.incoming(call, from, tag)?;
        match patience {
            Patience::Wait => {
                self.engine.wait_until(address.site, || self.peek(address.pattern).is_some())?
            }
            Patience::Look => self.engine.poll()?,
        }
        Ok(address.pattern)
    }

    fn peek(&self, pattern: Option<Pattern>) -> Option<Status> {
        pattern
            .map_or(Some(Envelope::NULL), |pattern| self.engine.probe(pattern))
            .map(Envelope::status)
    }

    fn claim(&self, pattern: Option<Pattern>) -> Option<Message> {
        let status = self.peek(pattern)?;
        Some(Message {
            engine: self.engine.clone(),
            claimed: pattern.and_then(|pattern| self.engine.claim(pattern)),
            status,
        })
    }
}

impl Drop for Message {
    fn drop(&mut self) {
        if let Some(claimed) = self.claimed.take() {
            self.engine.unclaim(claimed);
        }
    }
}

impl Message {
    /// Its source, tag and length.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Receives it into the start of `buffer`.
    #[doc(alias = "MPI_Mrecv")]
    #[track_caller]
    pub fn recv<T: Reducible>(self, buffer: &mut (impl DataMut<T> + ?Sized)) -> Result<Status> {
        let call = &Call::moving::<T>("recv");
        self.recv_erased(call, Sink::of(call, buffer.parts_mut(), None)?)
    }

    /// Receives it as [`Messenger::recv_reduce`] does.
    #[track_caller]
    pub fn recv_reduce<T: Reducible, O: Op<T>>(
        self,
        buffer: &mut (impl DataMut<T> + ?Sized),
        _op: O,
    ) -> Result<Status> {
        let call = &Call::reducing::<T, O>("recv_reduce");
        self.recv_erased(
            call,
            Sink::of(call, buffer.parts_mut(), Some(crate::op::Reduction::of::<T, O>()))?,
        )
    }

    /// Receives it into a new vector.
    #[track_caller]
    pub fn recv_vec<T: Reducible>(self) -> Result<Vec<T>> {
        let call = Call::moving::<T>("recv_vec");
        crate::buffer::filled_vec(&call, self.status.count, |buffer| {
            self.recv_erased(&call, Sink::copy(buffer)).map(drop)
        })
    }

    /// The nonblocking form of [`recv`](Self::recv).
    #[doc(alias = "MPI_Imrecv")]
    #[track_caller]
    pub fn irecv<B: OwnedDataMut>(self, buffer: B) -> Result<Request<B, kind::Message>> {
        let call = Call::moving::<B::Element>("irecv");
        if let Err(error) = check_room(&call, &buffer) {
            return Err(error.returning(buffer));
        }
        let site = self.engine.site(&call);
        Request::start(&self.engine.clone(), site, buffer, async move |buffer| {
            self.receive(site, Sink::of(&call, buffer.owned_parts_mut(), None)?).await
        })
    }

    fn recv_erased(self, call: &Call, sink: Sink<'_>) -> Result<Status> {
        let (site, engine) = (self.engine.site(call), self.engine.clone());
        engine.block_on(site, self.receive(site, sink)).map(Envelope::status)
    }

    async fn receive(mut self, site: Site, sink: Sink<'_>) -> Result<Envelope> {
        match self.claimed.take() {
            Some(claimed) => self.engine.receive_claimed(claimed, site, sink).await,
            None => Ok(Envelope::NULL),
        }
    }
}

impl std::fmt::Debug for Message {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Message").field(&self.status).finish()
    }
}
