//! Receiving: frames are matched to receives, and their data goes straight into the buffers.

use super::outbound::{SHIPPED, fits_frames};
use super::rts::Offer;
use super::transfer::{Phase, Record};
use super::{Envelope, Pattern, Transfer};
use crate::Result;
use crate::buffer::{Scratch, Sink};
use crate::check::agreement::{Expectation, is_collective};
use crate::check::site::Description;
use crate::progress::{Engine, State};
use crate::transport::{Frame, FrameKind, Header};

/// No real program has more call sites; a greater number is a garbled frame.
const MAX_SITES: usize = 1 << 20;

pub(crate) struct Inbound {
    pub pattern: Pattern,
    pub expected: Expectation,
    /// Borrowed from the [`Transfer`].
    pub sink: Sink<'static>,
    /// A shipped offer has matched.
    pub is_collecting: bool,
    /// Set once an offer has matched.
    stream: Option<Stream>,
}

struct Stream {
    peer: usize,
    envelope: Envelope,
    received: usize,
    /// For an element that does not fit frames.
    staging: Option<Scratch>,
}

/// A message that a matched probe has set aside.
#[derive(Debug)]
pub struct Claimed(usize);

/// What came of matching a frame with a receive.
enum Delivery {
    Done(Envelope),
    Accept { offer: Offer, envelope: Envelope },
}

impl Engine {
    #[inline(never)]
    pub(crate) fn post<'a>(
        &'a self,
        pattern: Pattern,
        expected: Expectation,
        sink: Sink<'a>,
    ) -> Transfer<'a> {
        let early = self.state.borrow_mut().mailbox.first_early(pattern);
        self.start_receive(pattern, expected, sink, early)
    }

    /// Starts the receive of a message that a matched probe set aside.
    pub(crate) fn receive_claimed<'a>(
        &'a self,
        message: Claimed,
        site: crate::check::Site,
        sink: Sink<'a>,
    ) -> Transfer<'a> {
        let pattern = {
            let early = &self.state.borrow().mailbox.early[message.0];
            Pattern::of(early.peer, &early.header)
        };
        self.start_receive(pattern, Expectation::message(site), sink, Some(message.0))
    }

    /// Starts the receive of a point-to-point message.
    #[inline(always)]
    pub(crate) fn receive_message<'a>(
        &'a self,
        pattern: Pattern,
        site: crate::check::Site,
        sink: Sink<'a>,
    ) -> Transfer<'a> {
        self.receive(pattern, Expectation::message(site), sink, true)
    }

    fn start_receive<'a>(
        &'a self,
        pattern: Pattern,
        expected: Expectation,
        sink: Sink<'a>,
        early: Option<usize>,
    ) -> Transfer<'a> {
        let state = &mut *self.state.borrow_mut();
        if let Err(error) = self.check_health() {
            return self.refused(state, error);
        }
        // SAFETY: the `Transfer` keeps the borrow until the record is done, or the job has failed and
        // no record is used again.
        let sink = unsafe { std::mem::transmute::<Sink<'a>, Sink<'static>>(sink) };
        let number = self.record(
            state,
            Phase::Receiving(Inbound {
                pattern,
                expected,
                sink,
                is_collecting: false,
                stream: None,
            }),
        );
        match early {
            None => state.mailbox.post(pattern, number),
            Some(early) => {
                let early = state.mailbox.take_early(early);
                self.deliver(state, number, early.peer, early.frame());
                if !state.mailbox.throttled.is_empty() && state.mailbox.has_room_again() {
                    while let Some(peer) = state.mailbox.throttled.pop() {
                        self.signal(state, peer, FrameKind::Throttle, 0, 0);
                    }
                }
            }
        }
        Transfer::in_flight(self, number)
    }

    /// Cancels a receive that has not matched.
    pub(crate) fn unpost(&self, state: &mut State, number: usize) {
        if let Phase::Receiving(Inbound { pattern, stream: None, is_collecting: false, .. }) =
            state.transfers[number].phase
        {
            state.mailbox.unpost(pattern, number);
            self.finish(state, number, Ok(Envelope::CANCELLED));
        }
    }

    /// The oldest message that `pattern` accepts, if one has arrived.
    pub(crate) fn probe(&self, pattern: Pattern) -> Option<Envelope> {
        let mailbox = &mut self.state.borrow_mut().mailbox;
        let header = mailbox.first_early(pattern).map(|number| mailbox.early[number].header);
        self.holdings.probed.set(header.is_none().then_some(pattern));
        let header = header?;
        Some(Envelope::of(&header, header.count as usize))
    }

    /// Sets aside the message that `probe` finds.
    pub(crate) fn claim(&self, pattern: Pattern) -> Option<Claimed> {
        let mailbox = &mut self.state.borrow_mut().mailbox;
        let number = mailbox.first_early(pattern)?;
        mailbox.claim(number);
        Some(Claimed(number))
    }

    /// Lets any receive match a message that was set aside.
    pub(crate) fn unclaim(&self, message: Claimed) {
        let state = &mut *self.state.borrow_mut();
        let pattern = state.mailbox.early[message.0].pattern();
        match state.mailbox.first_posted(pattern).filter(|_| self.check_health().is_ok()) {
            Some(number) => {
                let early = state.mailbox.take_early(message.0);
                self.match_posted(state, number, early.peer, early.frame());
                self.endpoint.flush();
            }
            None => state.mailbox.unclaim(message.0),
        }
    }

    /// Handles one frame. An error ends the job.
    pub(crate) fn on_frame(&self, state: &mut State, peer: usize, frame: Frame<'_>) -> Result<()> {
        let header = frame.header;
        // A query must not make a stalled rank look busy.
        if frame.kind != FrameKind::Query {
            self.meter.moved();
        }
        match frame.kind {
            FrameKind::Query => self.check_against_past_calls(state, peer, &header)?,
            FrameKind::Eager | FrameKind::Offer => self.on_message(state, peer, frame)?,
            FrameKind::Accept | FrameKind::Share | FrameKind::Done | FrameKind::Retracted => {
                self.on_answer(state, peer, frame)?
            }
            FrameKind::Fragment => self.on_fragment(state, peer, frame)?,
            FrameKind::Retract => self.on_retract(state, peer, header),
            FrameKind::Throttle => state.peers.get_mut(peer).throttled = header.tag != 0,
            FrameKind::Cleared => state.peers.get_mut(peer).channels.take_back(header.tag),
            FrameKind::Site => {
                let number = header.site as usize;
                let description = Description::decode(frame.payload).filter(|_| number < MAX_SITES);
                let description =
                    description.ok_or_else(|| self.garbled(peer, "a bad call site"))?;
                let sites = &mut state.peers.get_mut(peer).sites;
                sites.resize(sites.len().max(number + 1), None);
                sites[number] = Some(description);
            }
            FrameKind::Abort => return Err(self.garbled(peer, "an alarm from its own host")),
        }
        Ok(())
    }

    fn on_message(&self, state: &mut State, peer: usize, frame: Frame<'_>) -> Result<()> {
        if state.peers.site(peer, &frame.header).is_none() {
            return Err(self.garbled(peer, "a message from an unknown call site"));
        }
        if let Some(number) = state.mailbox.first_posted(Pattern::of(peer, &frame.header)) {
            self.match_posted(state, number, peer, frame);
            return Ok(());
        }
        if is_collective(frame.header.context) {
            self.check_against_past_calls(state, peer, &frame.header)?;
        }
        state.mailbox.keep(peer, frame)?;
        if state.mailbox.is_full() && !state.mailbox.throttled.contains(&peer) {
            state.mailbox.throttled.push(peer);
            self.signal(state, peer, FrameKind::Throttle, 1, 0);
        }
        Ok(())
    }

    fn match_posted(&self, state: &mut State, number: usize, peer: usize, frame: Frame<'_>) {
        if let Phase::Receiving(inbound) = &state.transfers[number].phase {
            state.mailbox.unpost(inbound.pattern, number);
        }
        self.deliver(state, number, peer, frame);
    }

    /// Gives a message to the receive that matched it.
    fn deliver(&self, state: &mut State, number: usize, peer: usize, frame: Frame<'_>) {
        let offer = Offer::decode(frame.payload).filter(|_| frame.kind == FrameKind::Offer);
        let (Phase::Receiving(inbound), Some(theirs)) =
            (&mut state.transfers[number].phase, state.peers.site(peer, &frame.header))
        else {
            unreachable!("a receive matched a message from a known site")
        };
        let outcome = match self.take_in(inbound, theirs, peer, frame, offer) {
            Ok(Delivery::Done(envelope)) => Ok(envelope),
            Err(error) => Err(error),
            Ok(Delivery::Accept { offer, envelope }) if offer.shipping.is_some() => {
                return self.collect_offer(state, number, (peer, frame), offer, envelope);
            }
            Ok(Delivery::Accept { offer, envelope }) => {
                let element = inbound.sink.element();
                let staged = !fits_frames(element, self.endpoint.max_payload(peer));
                match staged.then(|| Scratch::for_elements(element, 1)).transpose() {
                    Err(error) => Err(error),
                    Ok(staging) => {
                        inbound.stream = Some(Stream { peer, envelope, received: 0, staging });
                        return self.signal(
                            state,
                            peer,
                            FrameKind::Accept,
                            offer.transfer,
                            number as u64,
                        );
                    }
                }
            }
        };
        match offer {
            Some(offer) if offer.shipping.is_some() => self.discard(state, (peer, frame), offer),
            Some(offer) => self.signal(state, peer, FrameKind::Done, offer.transfer, 0),
            None => {}
        }
        self.finish(state, number, outcome);
    }

    fn take_in(
        &self,
        inbound: &mut Inbound,
        theirs: &Description,
        peer: usize,
        frame: Frame<'_>,
        offer: Option<Offer>,
    ) -> Result<Delivery> {
        let Inbound { expected, sink, .. } = inbound;
        let count = match (frame.kind, offer) {
            (FrameKind::Eager, _) => expected.eager_count(&frame.header, frame.payload.len(), sink),
            // A probe has reported the header's count, and a buffer may rely on being filled.
            (_, offer) => offer
                .filter(|offer| expected.signature.is_some() || offer.count == frame.header.count)
                .map(|offer| offer.count as usize),
        };
        let Some(count) =
            count.filter(|&count| expected.admits(theirs, &frame.header, count, sink))
        else {
            return Err(self.refuse(expected, sink, peer, theirs, &frame.header, count));
        };
        let (envelope, bytes) = (Envelope::of(&frame.header, count), count * sink.element().size);
        self.meter.received(expected.site.number, bytes);
        let absorbed = match offer {
            _ if bytes == 0 => true,
            // SAFETY: the payload is `count` aligned elements of the sink's type, as `admits` found.
            None => unsafe { sink.absorb(0..count, frame.payload.as_ptr()) },
            Some(offer @ Offer { address: None, .. }) => {
                return Ok(Delivery::Accept { offer, envelope });
            }
            Some(Offer { lent_bytes, .. }) if lent_bytes != bytes as u64 => false,
            Some(offer @ Offer { address: Some(address), .. }) => {
                let from = self.resolve(peer, address, sink.element(), count)?;
                // SAFETY: the sender lends `count` values there until it hears that they are read.
                unsafe { self.read_offer(peer, offer, from, sink)? }
            }
        };
        if absorbed {
            Ok(Delivery::Done(envelope))
        } else {
            Err(self.garbled(peer, "bytes that are no value of their type"))
        }
    }

    fn on_fragment(&self, state: &mut State, peer: usize, frame: Frame<'_>) -> Result<()> {
        let number = frame.header.tag as usize;
        let Some(Record {
            phase: Phase::Receiving(Inbound { sink, stream: Some(stream), .. }),
            ..
        }) = state.transfers.get_mut(number)
        else {
            return Err(self.garbled(peer, "a fragment of no message"));
        };
        let (size, len) = (sink.element().size, frame.payload.len());
        let (first, offset) = (stream.received / size, stream.received % size);
        let bytes = stream.envelope.count * size;
        let in_bounds = stream.peer == peer && len <= bytes - stream.received;
        // SAFETY: either route gives `absorb` whole, aligned elements that the message has room for.
        // A piece is copied only if it ends inside the one element that the staging holds.
        let absorbed = in_bounds
            && unsafe {
                match &stream.staging {
                    None => {
                        len % size == 0
                            && sink.absorb(first..first + len / size, frame.payload.as_ptr())
                    }
                    Some(_) if offset + len > size => false,
                    Some(staging) => {
                        staging
                            .start()
                            .add(offset)
                            .copy_from_nonoverlapping(frame.payload.as_ptr(), len);
                        offset + len < size || sink.absorb(first..first + 1, staging.start())
                    }
                }
            };
        if !absorbed {
            return Err(self.garbled(peer, "a fragment that does not fit its message"));
        }
        stream.received += len;
        if stream.received == bytes {
            let envelope = stream.envelope;
            self.finish(state, number, Ok(envelope));
        }
        Ok(())
    }

    fn on_retract(&self, state: &mut State, peer: usize, header: Header) {
        // A send on a spare channel may have ended, and left its number to a later one.
        let channel = (header.site == SHIPPED).then_some(header.rank);
        let is_the_offer = |frame: Frame<'_>| {
            frame.kind == FrameKind::Offer
                && Offer::decode(frame.payload).is_some_and(|offer| {
                    offer.transfer == header.count && offer.shipping.map(|it| it.channel) == channel
                })
        };
        let early = state
            .mailbox
            .all_early(Pattern::of(peer, &header))
            .find(|(_, early)| is_the_offer(early.frame()));
        if let Some(number) = early.map(|(number, _)| number) {
            let early = state.mailbox.take_early(number);
            let offer = Offer::decode(early.frame().payload);
            self.signal(state, peer, FrameKind::Retracted, header.count, 0);
            if let Some(offer) = offer.filter(|offer| offer.shipping.is_some()) {
                self.discard(state, (peer, early.frame()), offer);
            }
        } else if header.site == SHIPPED {
            self.signal(state, peer, FrameKind::Done, header.count, 0);
        }
    }
}

impl crate::progress::Peers {
    /// The site that sent a message.
    pub(crate) fn site(&self, peer: usize, header: &Header) -> Option<&Description> {
        self.get(peer)?.sites.get(header.site as usize)?.as_ref()
    }
}
