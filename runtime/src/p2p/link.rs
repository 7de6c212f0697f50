//! What a collective algorithm sees: the ranks that take part, and safe transfers between them.

use super::{Device, Pattern, SendMode, Transfer};
use crate::Result;
use crate::buffer::{InOut, Payload, Side, Sink, Slice, SliceMut};
use crate::check::{Expectation, Order, Signature, Site};
use crate::op::Reduction;
use crate::transport::Header;

/// One collective call's traffic among a team of ranks, who go by their index in the team. Messages
/// between two ranks match in the order in which they were started.
#[derive(Clone, Copy)]
pub struct Link<'a> {
    pub(crate) device: &'a Device,
    /// World ranks.
    team: &'a [u32],
    rank: usize,
    pub(crate) site: Site,
    signature: Signature,
    context: u32,
    sequence: u64,
}

/// A collective call's place in its communicator's order.
#[derive(Clone, Copy)]
pub struct Sequenced {
    pub(crate) site: Site,
    signature: Signature,
    context: u32,
    sequence: u64,
}

impl Sequenced {
    /// The place of a collective that only some of a communicator's ranks call. It is outside `order`.
    pub(crate) fn aside(order: &Order, site: Site, signature: Signature) -> Self {
        Self { site, signature, context: order.context, sequence: 1 << 62 }
    }
}

impl Device {
    /// Gives a collective call the next place in `order`.
    #[inline(always)]
    pub(crate) fn sequence(
        &self,
        order: &Order,
        site: Site,
        signature: Signature,
    ) -> Result<Sequenced> {
        let sequence = self.next_in(order, site, signature)?;
        Ok(Sequenced { site, signature, context: order.context, sequence })
    }

    /// The link of a call among the world ranks `team`, in which this one has index `rank`.
    #[inline(always)]
    pub(crate) fn link<'a>(
        &'a self,
        sequenced: Sequenced,
        team: &'a [u32],
        rank: usize,
    ) -> Link<'a> {
        let Sequenced { site, signature, context, sequence } = sequenced;
        Link { device: self, team, rank, site, signature, context, sequence }
    }
}

impl<'a> Link<'a> {
    #[inline(always)]
    pub(crate) fn rank(&self) -> usize {
        self.rank
    }

    #[inline(always)]
    pub(crate) fn size(&self) -> usize {
        self.team.len()
    }

    /// The same call, for a phase whose messages must not match those of the others.
    pub(crate) fn apart(&self) -> Self {
        Self { sequence: self.sequence ^ 1 << 61, ..*self }
    }

    /// The same call among the first `size` ranks, of which this is one.
    #[inline(always)]
    pub(crate) fn first(&self, size: usize) -> Self {
        Self { team: &self.team[..size], ..*self }
    }

    /// The same call among other world ranks.
    #[inline(always)]
    pub(crate) fn among<'b>(&self, team: &'b [u32], rank: usize) -> Link<'b>
    where
        'a: 'b,
    {
        Link { team, rank, ..*self }
    }

    #[inline(always)]
    pub(crate) fn world_rank(&self, peer: usize) -> usize {
        self.team[peer] as usize
    }

    /// Whether ranks outnumber cores, so that each wait costs a switch of threads. It is the same on
    /// every rank of the team.
    #[inline(always)]
    pub(crate) fn is_oversubscribed(&self) -> bool {
        let Device { endpoint, settings, .. } = self.device;
        endpoint.placement().is_oversubscribed(self.team) && !settings.assume_own_cores
    }

    /// Whether a local copy should come before an exchange, and not while it travels. Between hosts, the
    /// rank that ended its copy first would then be sent to at once, and the answer to its own RTS
    /// would queue behind that data.
    #[inline(always)]
    pub(crate) fn copies_first(&self) -> bool {
        self.spans_hosts()
    }

    /// Whether the job does. It is the same on every rank.
    #[inline(always)]
    pub(crate) fn spans_hosts(&self) -> bool {
        self.device.endpoint.network().is_some()
    }

    #[inline(always)]
    pub(crate) fn is_on_host(&self, peer: usize) -> bool {
        self.device.endpoint.index_of(self.world_rank(peer)).is_some()
    }

    /// Whether `peer` can read `data` where it lies.
    pub(crate) fn can_read(&self, peer: usize, data: Payload<'_>) -> bool {
        self.device.address_for(self.world_rank(peer), data).is_some()
    }

    /// The most bytes that [`send_copy`](Self::send_copy) can put in one frame to `peer`.
    #[inline(always)]
    pub(crate) fn frame_bytes(&self, peer: usize) -> usize {
        self.device.endpoint.max_payload(self.world_rank(peer))
    }

    /// The longest message that needs no stream, whatever its buffer. It is the same on every rank.
    pub(crate) fn unstreamed_bytes(&self) -> usize {
        let endpoint = &self.device.endpoint;
        let is_streamed = !endpoint.host().is_one_process() && endpoint.network().is_none();
        if is_streamed { endpoint.host().max_payload() } else { usize::MAX }
    }

    #[inline(always)]
    pub(crate) fn header(&self) -> Header {
        self.signature.header(self.context, self.sequence, self.site)
    }

    /// Starts a send, which may not finish until the peer receives.
    #[inline(always)]
    pub(crate) fn send<'b>(&self, peer: usize, data: impl Into<Payload<'b>>) -> Transfer<'b>
    where
        'a: 'b,
    {
        self.device.send(self.world_rank(peer), self.header(), data, SendMode::Standard)
    }

    /// Sends a copy of a small buffer, and never waits.
    #[inline(always)]
    pub(crate) fn send_copy(&self, peer: usize, data: Slice<'_>) -> Result<()> {
        self.device.send_buffered(self.world_rank(peer), self.header(), data)
    }

    #[inline(always)]
    pub(crate) fn expectation(&self, peer: usize) -> (Pattern, Expectation) {
        let pattern = Pattern::new(self.context, Some(self.world_rank(peer)), Some(self.sequence));
        (pattern, Expectation { site: self.site, signature: Some(self.signature) })
    }

    #[inline(always)]
    pub(crate) fn receive<'b>(&self, peer: usize, sink: Sink<'b>, awaited: bool) -> Transfer<'b>
    where
        'a: 'b,
    {
        let (pattern, expected) = self.expectation(peer);
        if awaited
            && self.device.endpoint.host().is_oversubscribed()
            && !self.device.settings.assume_own_cores
        {
            self.device.yield_to(self.world_rank(peer));
        }
        self.device.receive(pattern, expected, sink, awaited)
    }

    /// Starts a receive that the caller awaits at once. It may spin a moment for the message.
    #[inline(always)]
    pub(crate) fn recv<'b>(&self, peer: usize, buffer: SliceMut<'b>) -> Transfer<'b>
    where
        'a: 'b,
    {
        self.receive(peer, Sink::copy(buffer), true)
    }

    /// As [`recv`](Self::recv), into any sink.
    #[inline(always)]
    pub(crate) fn recv_into<'b>(&self, peer: usize, sink: Sink<'b>) -> Transfer<'b>
    where
        'a: 'b,
    {
        self.receive(peer, sink, true)
    }

    /// Starts a receive that the caller awaits later.
    #[inline]
    pub(crate) fn post<'b>(&self, peer: usize, sink: Sink<'b>) -> Transfer<'b>
    where
        'a: 'b,
    {
        self.receive(peer, sink, false)
    }

    /// As [`recv`](Self::recv), but computes `output = op(input, message)`, with the lower rank's
    /// operand on the left.
    #[inline(always)]
    pub(crate) fn recv_reduce<'b>(
        &self,
        peer: usize,
        buffer: InOut<'b>,
        op: &'a Reduction,
    ) -> Transfer<'b>
    where
        'a: 'b,
    {
        self.receive(peer, Sink::reduce(buffer, op, Side::of(peer, self.rank)), true)
    }

    /// Sends a message with no data.
    #[inline(always)]
    pub(crate) fn notify(&self, peer: usize) -> Result<()> {
        self.send_copy(peer, Slice::new::<u8>(&[]))
    }

    /// Receives a message with no data.
    #[inline(always)]
    pub(crate) fn notified(&self, peer: usize) -> Transfer<'a> {
        self.recv(peer, SliceMut::new::<u8>(&mut []))
    }
}
