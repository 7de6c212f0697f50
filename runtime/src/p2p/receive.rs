//! Starting a receive. If its message is short and comes next, it is taken straight from the transport,
//! and the receive is never posted.

use super::{Envelope, Pattern, Transfer};
use crate::Result;
use crate::buffer::Sink;
use crate::check::Site;
use crate::check::agreement::Expectation;
use crate::check::site::Description;
use crate::progress::Engine;
use crate::transport::{Cause, Frame, FrameKind};

/// How often a blocking receive polls only its sender's ring, or only the network, before the whole
/// engine runs.
const DIRECT_SPINS: u32 = 64;

impl Engine {
    /// Starts a receive. A blocking caller that will wait for it at once says so with `awaited`.
    #[inline(always)]
    pub(crate) fn receive<'a>(
        &'a self,
        pattern: Pattern,
        expected: Expectation,
        mut sink: Sink<'a>,
        awaited: bool,
    ) -> Transfer<'a> {
        let spins = if awaited && self.may_spin() { DIRECT_SPINS } else { 0 };
        match self.receive_directly(pattern, &expected, &mut sink, spins) {
            Some(envelope) => Transfer::finished(self, envelope),
            None => self.post(pattern, expected, sink),
        }
    }

    /// Does all of a blocking receive, if its message is short and comes soon.
    #[inline(always)]
    pub(crate) fn receive_at_once(
        &self,
        pattern: Pattern,
        expected: &Expectation,
        sink: &mut Sink<'_>,
    ) -> Option<Envelope> {
        let spins = if self.may_spin() { DIRECT_SPINS } else { 0 };
        self.receive_directly(pattern, expected, sink, spins)
    }

    /// A blocking receive of a point-to-point message.
    #[inline(always)]
    pub(crate) fn run_receive(
        &self,
        pattern: Pattern,
        site: Site,
        mut sink: Sink<'_>,
    ) -> Result<Envelope> {
        if self.allows_shortcuts()
            && let Some(envelope) =
                self.receive_at_once(pattern, &Expectation::message(site), &mut sink)
        {
            return self.end_call(site).map(|()| envelope);
        }
        self.block_on_receive(pattern, site, sink)
    }

    #[inline(never)]
    fn block_on_receive(&self, pattern: Pattern, site: Site, sink: Sink<'_>) -> Result<Envelope> {
        self.block_on(site, async {
            self.receive(pattern, Expectation::message(site), sink, false).await
        })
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
            return self.receive_from_network(peer, pattern, expected, sink, spins);
        };
        let state = &mut *self.state.borrow_mut();
        if !state.mailbox.is_clear_for(pattern) {
            return None;
        }
        let sites = &state.peers.get(peer)?.sites;
        self.endpoint.spin(index, spins, sink.len() * sink.element().size);
        self.endpoint.try_pop(
            index,
            #[inline(always)]
            |frame| self.take_whole((peer, sites), frame, pattern, expected, sink),
        )
    }

    /// Gives up at the first frame that is not the message, and leaves that one to the mailbox.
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
        let is_idle = state.transfers.is_empty() && state.backlogged.is_empty();
        let is_short = sink.len() * sink.element().size <= network.max_payload();
        if spins == 0 || !is_idle || !is_short || !state.mailbox.is_clear_for(pattern) {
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
        Frame { kind, header, payload }: Frame<'_>,
        pattern: Pattern,
        expected: &Expectation,
        sink: &mut Sink<'_>,
    ) -> Option<Envelope> {
        if kind != FrameKind::Eager || Pattern::of(peer, &header) != pattern {
            return None;
        }
        let count = expected.eager_count(&header, payload.len(), sink)?;
        let theirs = sites.get(header.site as usize)?.as_ref()?;
        // SAFETY: the payload is `count` aligned elements of the sink's type, as `admits` found.
        let absorbed = expected.admits(theirs, &header, count, sink)
            && unsafe { sink.absorb(0..count, payload.as_ptr()) };
        if !absorbed {
            return None;
        }
        self.meter.received(expected.site.number, payload.len());
        Some(Envelope::of(&header, count))
    }
}
