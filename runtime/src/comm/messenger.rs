//! `Messenger`, and the address checks that all point-to-point calls share.

use std::rc::Rc;
use std::sync::Arc;

use super::address::Origin;
use super::forms::Deferred;
use super::{Destination, Source, Tag, TagPattern};
use crate::Result;
use crate::buffer::{Owned, Payload, Scratch, Sink};
use crate::check::{Call, Site};
use crate::error::error;
use crate::p2p::{Device, Envelope, Pattern, SendMode, Transfer};
use crate::progress::Engine;
use crate::request::{Operation, Pairings};

/// The point-to-point calls of a communicator. [`Comm`](crate::Comm) and
/// [`Intercomm`](crate::Intercomm) deref to it, so a program writes `world.send(..)`.
///
/// | To | Call |
/// |---|---|
/// | Send | [`send`](Self::send), or [`ssend`](Self::ssend) and [`bsend`](Self::bsend) for MPI's other modes |
/// | Receive | [`recv`](Self::recv), [`recv_one`](Self::recv_one), [`recv_vec`](Self::recv_vec) |
/// | Receive and reduce into the buffer | [`recv_reduce`](Self::recv_reduce) |
/// | Send any serialisable value | `send_object` and `recv_object`, with the `serde` feature |
/// | Send and receive at once | [`sendrecv`](Self::sendrecv) |
/// | Inspect a message first | [`probe`](Self::probe), [`mprobe`](Self::mprobe) |
/// | Send a buffer in parts, as they become ready | [`psend_init`](Self::psend_init) |
/// | Wait for several requests | [`wait_all`](Self::wait_all), [`wait_any`](Self::wait_any) |
///
/// A name that starts with `i` is the nonblocking form, which returns a
/// [`Request`](crate::Request). One that ends in `_init` is the persistent form, which returns a
/// [`Persistent`](crate::Persistent).
///
/// Messages match by source and tag. As in MPI they do not overtake: two sends from one rank match
/// in the order in which they were started, and so do two receives.
///
/// # Errors
///
/// Any call can fail in these ways:
///
/// - [`InvalidArgument`](crate::Error::InvalidArgument) if a rank is out of range, or a
///   [`View`](crate::View) reaches past the end of its buffer. Nothing is sent or written.
/// - [`Deadlock`](crate::Error::Deadlock) if the call blocks, and every other rank of the job is
///   waiting too.
/// - [`PeerFailed`](crate::Error::PeerFailed) if another rank has failed.
///
/// A message that is never received fails the job at its end, with
/// [`Unfinished`](crate::Error::Unfinished).
pub struct Messenger {
    pub(crate) engine: Rc<Engine>,
    /// The world rank of each rank that can be named.
    pub(crate) peers: Arc<[u32]>,
    pub(crate) rank: usize,
    pub(crate) context: u32,
    pub(super) pairings: Arc<Pairings>,
}

/// The checked address of a send.
#[derive(Clone, Copy)]
pub(super) struct Outgoing {
    pub site: Site,
    /// A world rank, or the null rank.
    peer: Option<usize>,
    context: u32,
    from: usize,
    tag: Tag,
}

/// The checked address of a receive.
#[derive(Clone, Copy)]
pub(super) struct Incoming {
    pub site: Site,
    /// `None` for the null rank.
    pub pattern: Option<Pattern>,
}

impl Outgoing {
    #[inline(always)]
    pub fn send<'a>(self, device: &'a Device, data: Payload<'a>, mode: SendMode) -> Transfer<'a> {
        let header = self.site.message_header(self.context, self.from, self.tag.into(), data.len());
        match self.peer {
            Some(peer) => device.send(peer, header, data, mode),
            None => Transfer::finished(device, Envelope::default()),
        }
    }

    pub fn send_buffered(self, device: &Device, data: Payload<'_>) -> Result<()> {
        let header = self.site.message_header(self.context, self.from, self.tag.into(), data.len());
        self.peer.map_or(Ok(()), |peer| device.send_buffered(peer, header, data))
    }
}

/// Runs `receive` for a sink whose op may work on rows. A message arrives in pieces, which could
/// split a row, so for such an op it is received whole and reduced afterwards.
pub(super) async fn by_rows(
    call: &Call,
    mut sink: Sink<'_>,
    receive: impl AsyncFnOnce(Sink<'_>) -> Result<Envelope>,
) -> Result<Envelope> {
    let (element, len, width) = (sink.element(), sink.len(), sink.row_width());
    if width == 1 {
        return receive(sink).await;
    }
    let mut message = Scratch::for_elements(element, len)?;
    let envelope @ Envelope { count, .. } =
        receive(Sink::copy(message.elements(element, len))).await?;
    if !count.is_multiple_of(width) {
        return Err(error!(
            WrongMessage,
            "{call}: a message of {count} elements is no whole number of rows of {width}"
        ));
    }
    sink.take(0, message.slice().part(0..count).into())?;
    Ok(envelope)
}

impl Incoming {
    /// As [`receive`](Self::receive), in a task, for an op that may have rows.
    pub async fn receive_rows(
        self,
        device: &Device,
        call: &Call,
        sink: Sink<'_>,
    ) -> Result<Envelope> {
        by_rows(call, sink, async |sink| self.receive(device, sink).cancellable().await).await
    }

    #[inline(always)]
    pub fn receive<'a>(self, device: &'a Device, sink: Sink<'a>) -> Transfer<'a> {
        match self.pattern {
            Some(pattern) => device.receive_message(pattern, self.site, sink),
            None => Transfer::finished(device, Envelope::NULL),
        }
    }
}

impl Messenger {
    /// The world rank of a rank that a call names.
    #[inline(always)]
    pub(crate) fn world_rank(&self, call: &Call, rank: usize) -> Result<usize> {
        match self.peers.get(rank) {
            Some(&peer) => Ok(peer as usize),
            None => Err(self.no_such_rank(*call, rank)),
        }
    }

    #[cold]
    fn no_such_rank(&self, call: Call, rank: usize) -> crate::Error {
        error!(InvalidArgument, "{call}: rank {rank} is not among the {} ranks", self.peers.len())
    }

    #[inline(always)]
    pub(super) fn outgoing(&self, call: &Call, to: Destination, tag: Tag) -> Result<Outgoing> {
        let peer = to.0.map(|rank| self.world_rank(call, rank)).transpose()?;
        Ok(Outgoing {
            site: self.engine.site(call),
            peer,
            context: self.context,
            from: self.rank,
            tag,
        })
    }

    #[inline(always)]
    pub(super) fn incoming(&self, call: &Call, from: Source, tag: TagPattern) -> Result<Incoming> {
        let pattern = |peer| Some(Pattern::new(self.context, peer, tag.0.map(u64::from)));
        let pattern = match from.0 {
            Origin::Rank(rank) => pattern(Some(self.world_rank(call, rank)?)),
            Origin::Any => pattern(None),
            Origin::Null => None,
        };
        Ok(Incoming { site: self.engine.site(call), pattern })
    }

    /// Makes a nonblocking or persistent request, if its address passed the checks. Otherwise the error
    /// hands the buffers back.
    #[inline(always)]
    pub(super) fn defer_message<A, B: Owned, R: Deferred<B>, O: Operation<B>>(
        &self,
        address: Result<A>,
        buffers: B,
        operation: impl FnOnce(A) -> (Site, O),
    ) -> Result<R> {
        match address.map(operation) {
            Ok((site, operation)) => R::defer(&self.engine, site, buffers, operation),
            Err(error) => Err(error.returning(buffers)),
        }
    }
}

impl std::fmt::Debug for Messenger {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Messenger(rank {}, {} peers)", self.rank, self.peers.len())
    }
}
