//! Starting a receive. If its message is short and comes next, it is taken straight from the transport,
//! and the receive is never posted.

use super::inbound::Inbound;
use super::poll::FRAMES_PER_VISIT;
use super::{Device, Envelope, Pattern, Transfer};
use crate::buffer::Sink;
use crate::check::{Description, Expectation};
use crate::transport::{Cause, Frame, FrameKind};

/// How often a blocking receive polls only its sender's ring, or only the network, before the whole
/// engine runs.
const DIRECT_SPINS: u32 = 64;
/// The same for a task that is all the rank has to do. An answer that is on its way then ends it at once.
const TASK_SPINS: u32 = 16;
/// Enough for a sender on another core to get its turn there.
const YIELDS_FOR_SENDER: usize = 8;

impl Device {
    /// Starts a receive. A caller that will wait for it at once says so with `awaited`.
    #[inline(always)]
    pub(crate) fn receive<'a>(
        &'a self,
        pattern: Pattern,
        expected: Expectation,
        mut sink: Sink<'a>,
        awaited: bool,
    ) -> Transfer<'a> {
        if awaited
            && let Some(envelope) =
                self.receive_directly(pattern, &expected, &mut sink, self.spins())
        {
            return Transfer::finished(self, envelope);
        }
        self.post(pattern, expected, sink)
    }

    #[inline(always)]
    fn spins(&self) -> u32 {
        match (self.endpoint.host().is_oversubscribed(), self.is_blocking.get()) {
            (false, true) => DIRECT_SPINS,
            (false, false) if self.outstanding() == 1 => TASK_SPINS,
            _ => 0,
        }
    }

    #[inline(always)]
    fn likely_bytes(&self, sink: &Sink<'_>) -> usize {
        if sink.is_growing() { self.last_unsized.get() } else { sink.len() * sink.element().size }
    }

    /// Notes the sender of a posted receive that is being waited for.
    #[inline(always)]
    pub(super) fn expect(&self, Inbound { pattern, sink, .. }: &Inbound) {
        let index = pattern.peer().and_then(|peer| self.endpoint.index_of(peer));
        self.expected.set(index.map(|index| (index, self.likely_bytes(sink))));
    }

    /// Spins a moment on the ring of the sender that was last waited for, and handles the frames that receives
    /// wait for. A payload is then fetched along with its stamp.
    #[inline(always)]
    pub(crate) fn poll_expected(&self) -> crate::Result<()> {
        let may_spin = self.plain && !self.endpoint.host().is_oversubscribed();
        let Some((index, bytes)) = self.expected.take().filter(|_| may_spin) else { return Ok(()) };
        self.endpoint.spin(index, DIRECT_SPINS, bytes);
        self.check_health()?;
        let (state, peer) = (&mut *self.state.borrow_mut(), self.endpoint.rank_at(index));
        for taken in 0..FRAMES_PER_VISIT {
            let handle = |frame: Frame<'_>| Some(self.on_frame(state, peer, frame));
            let Some(handled) = self.endpoint.try_pop(index, handle) else { break };
            handled.map_err(|error| self.fail(Cause::Transport, error.to_string()))?;
            if state.matching.posted.is_empty() || !state.woken_tasks.is_empty() {
                break;
            }
            self.endpoint.read_ahead(index, (taken, self.outstanding()), bytes);
        }
        Ok(())
    }

    /// Gives `peer` some turns on the core, while it has sent nothing and this rank has nothing else to
    /// do. A full wait would copy other senders' messages out of their rings.
    pub(super) fn yield_to(&self, peer: usize) {
        let is_idle = self.is_blocking.get()
            && self.outstanding() == 0
            && self.state.borrow().matching.unexpected.is_empty();
        let Some(index) = self.endpoint.index_of(peer).filter(|_| is_idle) else { return };
        for _ in (0..YIELDS_FOR_SENDER).take_while(|_| !self.endpoint.has_frame(index)) {
            self.endpoint.flush();
            std::thread::yield_now();
        }
    }

    #[inline(always)]
    fn receive_directly(
        &self,
        pattern: Pattern,
        expected: &Expectation,
        sink: &mut Sink<'_>,
        spins: u32,
    ) -> Option<Envelope> {
        let peer = pattern.peer().filter(|_| self.plain)?;
        let Some(index) = self.endpoint.index_of(peer) else {
            // Copies go out of line, so that the originals stay in registers.
            let (expected, mut copy) = (*expected, sink.reborrow());
            return self.receive_from_network(peer, pattern, &expected, &mut copy, spins);
        };
        let state = &mut *self.state.borrow_mut();
        if !state.matching.is_clear_for(pattern) {
            return None;
        }
        let sites = &state.peers.get(peer)?.sites;
        self.endpoint.spin(index, spins, self.likely_bytes(sink));
        self.endpoint.try_pop(
            index,
            #[inline(always)]
            |frame| self.take_whole((peer, sites), frame, pattern, expected, sink),
        )
    }

    /// Gives up at the first frame that is not the message, and leaves that one to matching.
    #[inline(never)]
    fn receive_from_network(
        &self,
        peer: usize,
        pattern: Pattern,
        expected: &Expectation,
        sink: &mut Sink<'_>,
        spins: u32,
    ) -> Option<Envelope> {
        let (network, state) = (self.endpoint.network()?, &mut *self.state.borrow_mut());
        let is_idle = self.outstanding() == 0 && state.backlogged.is_empty();
        let is_short = sink.len() * sink.element().size <= network.max_payload();
        if spins == 0 || !is_idle || !is_short || !state.matching.is_clear_for(pattern) {
            return None;
        }
        self.endpoint.flush();
        let mut first_frame = None;
        for _ in 0..spins {
            let polled = network.poll(|sender, frame| {
                let sites = &state.peers.get_mut(sender).sites;
                let taken = (sender == peer)
                    .then(|| self.take_whole((peer, sites), frame, pattern, expected, sink));
                match first_frame.insert(taken.flatten()) {
                    Some(_) => Ok(()),
                    None => self.on_frame(state, sender, frame),
                }
            });
            if let Err(error) = polled {
                self.fail(Cause::Transport, error.to_string());
                return None;
            }
            if first_frame.is_some() {
                break;
            }
        }
        first_frame.flatten()
    }

    /// Takes in a frame from `peer`, whose call sites these are, if it is the whole, expected message.
    #[inline(always)]
    fn take_whole(
        &self,
        (peer, sites): (usize, &[Option<Description>]),
        frame: Frame<'_>,
        pattern: Pattern,
        expected: &Expectation,
        sink: &mut Sink<'_>,
    ) -> Option<Envelope> {
        (Pattern::of(peer, &frame.header) == pattern).then_some(())?;
        self.take_eager(sites.get(frame.header.site as usize)?.as_ref()?, frame, expected, sink)
    }

    /// Takes in a frame from the site `theirs`, if it is a whole message that the receive admits.
    #[inline(always)]
    pub(super) fn take_eager(
        &self,
        theirs: &Description,
        Frame { kind, header, payload }: Frame<'_>,
        expected: &Expectation,
        sink: &mut Sink<'_>,
    ) -> Option<Envelope> {
        (kind == FrameKind::Eager).then_some(())?;
        let count = expected.eager_count(&header, payload.len(), sink)?;
        // SAFETY: the payload is `count` aligned elements of the sink's type, as `admits` found.
        let absorbed = expected.admits(theirs, &header, count, sink)
            && sink.make_room(count).is_ok()
            && unsafe { sink.absorb(0..count, payload.as_ptr()) };
        if !absorbed {
            return None;
        }
        self.meter.received(expected.site.number, payload.len());
        Some(Envelope::of(&header, count))
    }
}
