//! Receiving: frames are matched to receives, and their data goes straight into the buffers.

use std::time::{Duration, Instant};

use reducible_macros::inline_future;

use super::kernel_copy::{LEAST_RUN_BYTES, Way};
use super::outbound::{SHIPPED, fits_frames};
use super::record::{Phase, Record, Waiter};
use super::rts::{Lying, Rts};
use super::{Device, Envelope, Pattern, Peers, State, Transfer};
use crate::Result;
use crate::buffer::{Scratch, Sink};
use crate::check::{Description, Expectation, Site, is_collective};
use crate::element::Reducible;
use crate::transport::{Frame, FrameKind, Header};

/// No real program has more call sites; a greater number is a garbled frame.
const MAX_SITES: usize = 1 << 20;

pub(super) struct Inbound {
    pub pattern: Pattern,
    pub expected: Expectation,
    /// Borrowed from the [`Transfer`].
    pub sink: Sink<'static>,
    /// A shipped RTS has matched.
    pub is_collecting: bool,
    /// Set once an RTS has matched.
    pub fragments: Option<Fragments>,
}

pub(super) struct Fragments {
    pub peer: usize,
    envelope: Envelope,
    received: usize,
    /// For an element that does not fit frames.
    staging: Option<Scratch>,
    /// The time spent on them so far, if it is to be compared with reading through the kernel.
    copying: Option<Duration>,
}

/// A message that a matched probe has set aside.
#[derive(Debug)]
pub struct Claimed(usize);

/// What came of matching a frame with a receive.
enum Delivery {
    Done(Envelope),
    Clear { rts: Rts, envelope: Envelope },
}

impl Device {
    /// Starts a receive that has a record.
    #[inline(always)]
    pub(super) fn post<'a>(
        &'a self,
        pattern: Pattern,
        expected: Expectation,
        sink: Sink<'a>,
    ) -> Transfer<'a> {
        // SAFETY: the record goes to a `Transfer`.
        let number = unsafe { self.open_receive(pattern, expected, sink) };
        self.match_or_post(number, pattern, None);
        Transfer::in_flight(self, number)
    }

    /// Starts the receive of a message that a matched probe set aside.
    pub(crate) fn receive_claimed<'a>(
        &'a self,
        message: Claimed,
        site: Site,
        sink: Sink<'a>,
    ) -> Transfer<'a> {
        let pattern = {
            let unexpected = &self.state.borrow().matching.unexpected[message.0];
            Pattern::of(unexpected.peer, &unexpected.header)
        };
        // SAFETY: the record goes to a `Transfer`.
        let number = unsafe { self.open_receive(pattern, Expectation::message(site), sink) };
        self.match_or_post(number, pattern, Some(message));
        Transfer::in_flight(self, number)
    }

    /// Starts the receive of a point-to-point message.
    #[inline(always)]
    pub(crate) fn receive_message<'a>(
        &'a self,
        pattern: Pattern,
        site: Site,
        sink: Sink<'a>,
    ) -> Transfer<'a> {
        self.receive(pattern, Expectation::message(site), sink, self.is_blocking.get())
    }

    /// Receives a message of any length into `vector`, in place of what that held.
    #[inline_future]
    pub(crate) async fn receive_vec<T: Reducible>(
        &self,
        pattern: Pattern,
        site: Site,
        vector: &mut Vec<T>,
    ) -> Result<Envelope> {
        self.receive_any_length(pattern, Expectation::message(site), vector).await
    }

    #[inline_future]
    pub(super) async fn receive_any_length<T: Reducible>(
        &self,
        pattern: Pattern,
        expected: Expectation,
        vector: &mut Vec<T>,
    ) -> Result<Envelope> {
        vector.clear();
        // SAFETY: the sink goes straight to the receive.
        let receive = self.receive(
            pattern,
            expected,
            unsafe { Sink::growing(vector) },
            self.is_blocking.get(),
        );
        let envelope = receive.cancellable().await?;
        // SAFETY: the receive has made room for that many elements, and has written them.
        unsafe { vector.set_len(envelope.count) };
        self.last_unsized.set(size_of_val(vector.as_slice()));
        Ok(envelope)
    }

    /// # Safety
    ///
    /// The sink stays borrowed until the record is done, or the job has failed and no record is used again.
    #[inline(always)]
    unsafe fn open_receive(
        &self,
        pattern: Pattern,
        expected: Expectation,
        sink: Sink<'_>,
    ) -> usize {
        // SAFETY: the caller's promise.
        let sink = unsafe { std::mem::transmute::<Sink<'_>, Sink<'static>>(sink) };
        self.open(
            &mut self.state.borrow_mut(),
            self.current(),
            #[inline(always)]
            || {
                Phase::Receiving(Inbound {
                    pattern,
                    expected,
                    sink,
                    is_collecting: false,
                    fragments: None,
                })
            },
        )
    }

    #[inline(never)]
    fn match_or_post(&self, number: usize, pattern: Pattern, claimed: Option<Claimed>) {
        let state = &mut *self.state.borrow_mut();
        match claimed.map(|it| it.0).or_else(|| state.matching.first_unexpected(pattern)) {
            // After a failure the records hold buffers that are gone, so nothing may move.
            _ if self.endpoint.host().abort_flag().has_failed() => {
                self.finish(state, number, Err(self.failure()))
            }
            None => state.matching.posted.push(pattern, number),
            Some(unexpected) => {
                let unexpected = state.matching.take_unexpected(unexpected);
                self.deliver(state, number, unexpected.peer, unexpected.frame());
                if !state.matching.throttled.is_empty() && state.matching.has_room_again() {
                    while let Some(peer) = state.matching.throttled.pop() {
                        self.signal(state, peer, FrameKind::Throttle, 0, 0);
                    }
                }
            }
        }
    }

    /// Cancels a receive that has not matched.
    pub(super) fn unpost(&self, state: &mut State, number: usize) {
        if let Phase::Receiving(Inbound { fragments: None, is_collecting: false, .. }) =
            state.records[number].phase
        {
            state.matching.posted.remove(number);
            self.finish(state, number, Ok(Envelope::CANCELLED));
        }
    }

    /// The oldest message that `pattern` accepts, if one has arrived.
    pub(crate) fn probe(&self, pattern: Pattern) -> Option<Envelope> {
        let matching = &mut self.state.borrow_mut().matching;
        let header =
            matching.first_unexpected(pattern).map(|number| matching.unexpected[number].header);
        self.probed.set(header.is_none().then_some(pattern));
        let header = header?;
        Some(Envelope::of(&header, header.count as usize))
    }

    /// The sender of the oldest message that `pattern` accepts. If there is none, the running future is woken
    /// when the next unexpected message comes.
    pub(super) fn first_sender(&self, pattern: Pattern) -> Option<usize> {
        let state = &mut *self.state.borrow_mut();
        let found = state.matching.first_unexpected(pattern);
        if let (None, Waiter::Future(future)) = (found, self.current())
            && !state.probers.contains(&future)
        {
            state.probers.push(future);
        }
        found.map(|number| state.matching.unexpected[number].peer)
    }

    /// Sets aside the message that `probe` finds.
    pub(crate) fn claim(&self, pattern: Pattern) -> Option<Claimed> {
        let matching = &mut self.state.borrow_mut().matching;
        let number = matching.first_unexpected(pattern)?;
        matching.claim(number);
        Some(Claimed(number))
    }

    /// Lets any receive match a message that was set aside.
    pub(crate) fn unclaim(&self, message: Claimed) {
        let state = &mut *self.state.borrow_mut();
        let pattern = state.matching.unexpected[message.0].pattern();
        match state.matching.posted.first(pattern).filter(|_| self.check_health().is_ok()) {
            Some(number) => {
                let unexpected = state.matching.take_unexpected(message.0);
                state.matching.posted.remove(number);
                self.deliver(state, number, unexpected.peer, unexpected.frame());
                self.endpoint.flush();
            }
            None => state.matching.unclaim(message.0),
        }
    }

    /// Handles one frame. An error ends the job.
    #[inline(always)]
    pub(super) fn on_frame(&self, state: &mut State, peer: usize, frame: Frame<'_>) -> Result<()> {
        self.meter.moved();
        match frame.kind {
            FrameKind::Eager | FrameKind::Rts => self.on_message(state, peer, &frame),
            _ => self.on_other_frame(state, peer, &frame),
        }
    }

    #[inline(never)]
    fn on_other_frame(&self, state: &mut State, peer: usize, &frame: &Frame<'_>) -> Result<()> {
        let header = frame.header;
        match frame.kind {
            FrameKind::Eager | FrameKind::Rts => unreachable!("these are messages"),
            FrameKind::Cts | FrameKind::Cooperate | FrameKind::Fin | FrameKind::Retracted => {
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

    #[inline(never)]
    fn on_message(&self, state: &mut State, peer: usize, &frame: &Frame<'_>) -> Result<()> {
        let Some(theirs) = state.peers.site(peer, &frame.header) else {
            return Err(self.garbled(peer, "a message from an unknown call site"));
        };
        if let Some(number) = state.matching.posted.first(Pattern::of(peer, &frame.header)) {
            state.matching.posted.remove(number);
            if let Phase::Receiving(Inbound { expected, sink, .. }) =
                &mut state.records[number].phase
                && let Some(envelope) = self.take_eager(theirs, frame, expected, sink)
            {
                self.finish_eager(state, number, envelope);
            } else {
                self.deliver(state, number, peer, frame);
            }
            return Ok(());
        }
        if is_collective(frame.header.context) {
            self.check_against_past_calls(state, peer, &frame.header)?;
        }
        state.matching.keep(peer, frame)?;
        while let Some(prober) = state.probers.pop() {
            self.wake_in(state, prober);
        }
        if state.matching.is_full() && !state.matching.throttled.contains(&peer) {
            state.matching.throttled.push(peer);
            self.signal(state, peer, FrameKind::Throttle, 1, 0);
        }
        Ok(())
    }

    /// Gives a message to the receive that matched it.
    fn deliver(&self, state: &mut State, number: usize, peer: usize, frame: Frame<'_>) {
        let rts = (frame.kind == FrameKind::Rts).then(|| Rts::decode(frame.payload)).flatten();
        // Only a copy through the kernel depends on this, so other messages skip the search.
        let could_read = matches!(rts, Some(Rts { address: Some(Lying::Private(_)), .. }));
        let is_sending = could_read && state.records.has_a_send();
        let (Phase::Receiving(inbound), Some(theirs)) =
            (&mut state.records[number].phase, state.peers.site(peer, &frame.header))
        else {
            unreachable!("a receive matched a message from a known site")
        };
        let outcome = match self.take_in(inbound, theirs, peer, frame, (rts, is_sending)) {
            Ok(Delivery::Done(envelope)) => Ok(envelope),
            Err(error) => Err(error),
            Ok(Delivery::Clear { rts, envelope }) if rts.shipping.is_some() => {
                return self.collect_rts(state, number, (peer, frame), rts, envelope);
            }
            Ok(Delivery::Clear { rts, envelope }) => {
                let element = inbound.sink.element();
                let staged = !fits_frames(element, self.endpoint.max_payload(peer));
                let copying = (is_sending && inbound.sink.is_plain_copy(LEAST_RUN_BYTES))
                    .then_some(Duration::ZERO);
                match staged.then(|| Scratch::for_elements(element, 1)).transpose() {
                    Err(error) => Err(error),
                    Ok(staging) => {
                        inbound.fragments =
                            Some(Fragments { peer, envelope, received: 0, staging, copying });
                        return self.signal(
                            state,
                            peer,
                            FrameKind::Cts,
                            rts.transfer,
                            number as u64,
                        );
                    }
                }
            }
        };
        match rts {
            Some(rts) if rts.shipping.is_some() => self.discard(state, (peer, frame), rts),
            Some(rts) => self.signal(state, peer, FrameKind::Fin, rts.transfer, 0),
            None => {}
        }
        self.finish(state, number, outcome);
    }

    #[inline(always)]
    fn take_in(
        &self,
        inbound: &mut Inbound,
        theirs: &Description,
        peer: usize,
        frame: Frame<'_>,
        (rts, is_sending): (Option<Rts>, bool),
    ) -> Result<Delivery> {
        let Inbound { expected, sink, .. } = inbound;
        let count = match (frame.kind, rts) {
            (FrameKind::Eager, _) => expected.eager_count(&frame.header, frame.payload.len(), sink),
            // A probe has reported the header's count, and a buffer may rely on being filled.
            (_, rts) => rts
                .filter(|rts| expected.signature.is_some() || rts.count == frame.header.count)
                .map(|rts| rts.count as usize),
        };
        let Some(count) =
            count.filter(|&count| expected.admits(theirs, &frame.header, count, sink))
        else {
            return Err(self.refuse(expected, sink, peer, theirs, &frame.header, count));
        };
        sink.make_room(count)?;
        let (envelope, bytes) = (Envelope::of(&frame.header, count), count * sink.element().size);
        self.meter.received(expected.site.number, bytes);
        let absorbed = match rts {
            _ if bytes == 0 => true,
            // SAFETY: the payload is `count` aligned elements of the sink's type, as `admits` found.
            None => unsafe { sink.absorb(0..count, frame.payload.as_ptr()) },
            Some(rts @ Rts { address: None, .. }) => {
                return Ok(Delivery::Clear { rts, envelope });
            }
            Some(Rts { lent_bytes, .. }) if lent_bytes != bytes as u64 => false,
            Some(rts @ Rts { address: Some(Lying::Private(from)), .. }) => {
                match self.read_through_kernel(peer, (from, count), sink, is_sending)? {
                    Some(absorbed) => absorbed,
                    None => return Ok(Delivery::Clear { rts, envelope }),
                }
            }
            Some(rts @ Rts { address: Some(Lying::Shared(address)), .. }) => {
                let from = self.resolve(peer, address, sink.element(), count)?;
                // SAFETY: the sender lends `count` values there until it hears that they are read.
                unsafe { self.read_rts(peer, rts, from, sink)? }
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
            phase: Phase::Receiving(Inbound { sink, fragments: Some(fragments), .. }),
            ..
        }) = state.records.get_mut(number)
        else {
            return Err(self.garbled(peer, "a fragment of no message"));
        };
        let (size, len) = (sink.element().size, frame.payload.len());
        let (first, offset) = (fragments.received / size, fragments.received % size);
        let bytes = fragments.envelope.count * size;
        let in_bounds = fragments.peer == peer && len <= bytes - fragments.received;
        let start = fragments.copying.map(|_| Instant::now());
        // SAFETY: either route gives `absorb` whole, aligned elements that the message has room for.
        // A piece is copied only if it ends inside the one element that the staging holds.
        let absorbed = in_bounds
            && unsafe {
                match &fragments.staging {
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
        fragments.received += len;
        fragments.copying =
            fragments.copying.zip(start).map(|(time, start)| time + start.elapsed());
        if fragments.received == bytes {
            if let Some(time) = fragments.copying {
                self.kernel_copy.note(
                    self.endpoint.host().copy_choices(),
                    (Way::Stream, bytes),
                    time,
                );
            }
            let envelope = fragments.envelope;
            self.finish(state, number, Ok(envelope));
        }
        Ok(())
    }

    fn on_retract(&self, state: &mut State, peer: usize, header: Header) {
        // A send on a spare channel may have ended, and left its number to a later one.
        let channel = (header.site == SHIPPED).then_some(header.rank);
        let is_the_rts = |frame: Frame<'_>| {
            frame.kind == FrameKind::Rts
                && Rts::decode(frame.payload).is_some_and(|rts| {
                    rts.transfer == header.count && rts.shipping.map(|it| it.channel) == channel
                })
        };
        let unexpected = state
            .matching
            .all_unexpected(Pattern::of(peer, &header))
            .find(|(_, unexpected)| is_the_rts(unexpected.frame()));
        if let Some(number) = unexpected.map(|(number, _)| number) {
            let unexpected = state.matching.take_unexpected(number);
            let rts = Rts::decode(unexpected.frame().payload);
            self.signal(state, peer, FrameKind::Retracted, header.count, 0);
            if let Some(rts) = rts.filter(|rts| rts.shipping.is_some()) {
                self.discard(state, (peer, unexpected.frame()), rts);
            }
        } else if header.site == SHIPPED {
            self.signal(state, peer, FrameKind::Fin, header.count, 0);
        }
    }
}

impl Peers {
    /// The site that sent a message.
    pub(crate) fn site(&self, peer: usize, header: &Header) -> Option<&Description> {
        self.get(peer)?.sites.get(header.site as usize)?.as_ref()
    }
}
