//! Sending. A short message goes whole in one frame. A long one is announced; once a receive matches,
//! the receiver reads it where it lies, or has it streamed in fragments. Between hosts it is shipped.

use std::time::Instant;

use super::record::{Phase, Record, Waiter};
use super::rts::{Lying, Rts};
use super::{Device, Envelope, State, Transfer};
use crate::Result;
use crate::buffer::{Payload, SHORT_BYTES, Scratch, Slice};
use crate::check::is_collective;
use crate::element::ElementType;
use crate::error::error;
use crate::transport::{Address, Frame, FrameKind, Header, PAYLOAD_ALIGN};

/// A stream's first fragments are short, so that the receiver starts early.
const FRAGMENT_BYTES: std::ops::RangeInclusive<usize> = 4 << 10..=64 << 10;
/// The most that a rank's buffered sends may hold.
const BUFFERED_BYTES: usize = 1 << 30;
/// Standard sends up to this size never wait for a rank that is away. They are copied, while the copies hold
/// less than the second size.
const LONGEST_SET_ASIDE: usize = 256;
const SET_ASIDE_BYTES: usize = 64 << 20;
/// What a buffered send costs besides its data.
const BUFFERED_OVERHEAD: usize = 256;

/// Stands for the site in a request to take back a shipped RTS, which is always answered.
pub(crate) const SHIPPED: u32 = u32::MAX;

/// When a send finishes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SendMode {
    /// Once the buffer may be reused.
    Standard,
    /// Once a receive has matched.
    Synchronous,
}

pub(super) struct Outbound {
    pub peer: usize,
    pub header: Header,
    /// Borrowed from the [`Transfer`], or from `copy`.
    pub data: Payload<'static>,
    pub copy: Option<Copied>,
    mode: SendMode,
    stage: Stage,
}

enum Stage {
    Queued,
    /// Queued, and to be taken back as soon as it is announced.
    Unwanted,
    Announced,
    /// Announced, with its data on the way.
    Shipped,
    /// `sent` bytes have gone to the receiver's transfer `target`.
    Fragmenting {
        target: u64,
        sent: usize,
        element: Option<Scratch>,
    },
}

/// The data of a send that has ended for its caller.
pub(super) struct Copied {
    _memory: Scratch,
    /// What it counts towards the limit on buffered sends.
    pub charge: usize,
}

impl Outbound {
    fn copy_of(peer: usize, header: Header, data: Payload<'_>) -> Result<Self> {
        let memory = Scratch::holding(data)?;
        // SAFETY: the scratch holds these values, and lives in the record beside the slice.
        let data = unsafe { Slice::from_raw(memory.start(), data.len(), data.element()) };
        let charge =
            if is_collective(header.context) { 0 } else { data.bytes() + BUFFERED_OVERHEAD };
        let copy = Some(Copied { _memory: memory, charge });
        Ok(Self {
            peer,
            header,
            data: data.into(),
            copy,
            mode: SendMode::Standard,
            stage: Stage::Queued,
        })
    }
}

/// What waits for room in a peer's ring, in order.
pub(super) enum Queued {
    /// A frame with no payload.
    Signal(FrameKind, Header),
    Site(u32),
    Transfer(usize),
}

/// Whether a frame holds whole, aligned elements. Otherwise they cross in pieces, one at a time.
pub(crate) fn fits_frames(element: &ElementType, max_payload: usize) -> bool {
    element.size <= max_payload && element.align <= PAYLOAD_ALIGN
}

impl Device {
    /// Starts a send to a world rank.
    #[inline(always)]
    pub(crate) fn send<'a>(
        &'a self,
        peer: usize,
        header: Header,
        data: impl Into<Payload<'a>>,
        mode: SendMode,
    ) -> Transfer<'a> {
        let data = data.into();
        if mode == SendMode::Standard && self.send_at_once(peer, header, data) {
            return Transfer::finished(self, Envelope::default());
        }
        // SAFETY: the `Transfer` keeps the borrow until the record is done, or the job has failed and no
        // record is used again.
        let data = unsafe { std::mem::transmute::<Payload<'a>, Payload<'static>>(data) };
        match self.send_later(peer, header, data, mode) {
            Some(number) => Transfer::in_flight(self, number),
            None => Transfer::finished(self, Envelope::default()),
        }
    }

    /// Gives the send's record, unless it has been set aside.
    #[inline(never)]
    fn send_later(
        &self,
        peer: usize,
        header: Header,
        data: Payload<'static>,
        mode: SendMode,
    ) -> Option<usize> {
        if self.may_set_aside(&self.state.borrow(), peer, &header, data, mode)
            && self.state.borrow().peers.get(peer).is_some_and(|known| known.is_away)
            && self.send_copy(peer, header, data).is_ok()
        {
            return None;
        }
        Some(self.enqueue(Outbound { peer, header, data, copy: None, mode, stage: Stage::Queued }))
    }

    /// Whether a send that finds its ring full may end by leaving a copy behind.
    fn may_set_aside(
        &self,
        state: &State,
        peer: usize,
        header: &Header,
        data: Payload<'_>,
        mode: SendMode,
    ) -> bool {
        mode == SendMode::Standard
            && !is_collective(header.context)
            && data.bytes() <= LONGEST_SET_ASIDE
            && self.allows_eager(peer, data)
            && state.buffered_bytes < SET_ASIDE_BYTES
            && state.peers.get(peer).is_some_and(|known| !known.throttled)
    }

    /// Ends the short sends that wait for room, by copying their data. The rank has been idle for a while,
    /// so their receivers are away. Returns whether there were any.
    pub(crate) fn set_sends_aside(&self) -> bool {
        let (state, mut any) = (&mut *self.state.borrow_mut(), false);
        for index in 0..state.backlogged.len() {
            let peer = state.backlogged[index];
            // Later sends to such a peer have been copied as they started.
            if std::mem::replace(&mut state.peers.get_mut(peer).is_away, true) {
                continue;
            }
            for place in 0..state.peers.get_mut(peer).outbox.len() {
                if let Queued::Transfer(number) = state.peers.get_mut(peer).outbox[place]
                    && let Phase::Sending(Outbound {
                        header,
                        data,
                        mode,
                        copy: None,
                        stage: Stage::Queued,
                        ..
                    }) = state.records[number].phase
                    && self.may_set_aside(state, peer, &header, data, mode)
                    && let Ok(outbound) = Outbound::copy_of(peer, header, data)
                {
                    let successor = self.open_send(state, outbound);
                    state.peers.get_mut(peer).outbox[place] = Queued::Transfer(successor);
                    self.finish(state, number, Ok(Envelope::default()));
                    any = true;
                }
            }
        }
        any
    }

    /// Does all of a standard send, if it is short and can leave now.
    #[inline(always)]
    fn send_at_once(&self, peer: usize, header: Header, data: Payload<'_>) -> bool {
        self.prefers_eager(peer, data) && self.try_send_now(peer, header, data)
    }

    /// Sends without waiting for anything: `data` is copied if it can't leave now.
    #[inline(always)]
    pub(crate) fn send_buffered<'a>(
        &self,
        peer: usize,
        header: Header,
        data: impl Into<Payload<'a>>,
    ) -> Result<()> {
        let data = data.into();
        if self.try_send_now(peer, header, data) {
            Ok(())
        } else {
            self.send_copy(peer, header, data)
        }
    }

    #[inline(never)]
    fn send_copy(&self, peer: usize, header: Header, data: Payload<'_>) -> Result<()> {
        let held = self.state.borrow().buffered_bytes;
        if !is_collective(header.context) && held.saturating_add(data.bytes()) > BUFFERED_BYTES {
            let call = &self.sites.description(header.site).text;
            let bytes = data.bytes();
            return Err(error!(
                Limit,
                "{call}: buffered sends hold {held} bytes, and {bytes} more would pass the limit of {BUFFERED_BYTES}"
            ));
        }
        self.enqueue(Outbound::copy_of(peer, header, data)?);
        Ok(())
    }

    /// Where `peer` can read `data`, if it can.
    #[inline]
    pub(crate) fn address_for<'a>(
        &self,
        peer: usize,
        data: impl Into<Payload<'a>>,
    ) -> Option<Address> {
        let data = data.into().as_slice()?;
        let host = self.endpoint.host();
        let shows_padding = data.element().shape.padded && !host.is_one_process();
        self.endpoint.index_of(peer).filter(|_| !shows_padding)?;
        host.address_of(data.start(), data.bytes())
    }

    fn lying_for(&self, peer: usize, data: Payload<'_>) -> Option<Lying> {
        self.address_for(peer, data).map(Lying::Shared).or_else(|| {
            let run = data.as_slice().filter(|run| !run.element().shape.padded)?;
            self.endpoint.index_of(peer)?;
            Some(Lying::Private(run.start().expose_provenance() as u64))
        })
    }

    #[inline(always)]
    fn prefers_eager(&self, peer: usize, data: Payload<'_>) -> bool {
        // In a stream, one end scatters a view's fragment while the other gathers the next.
        let is_streamed = || data.as_slice().is_none() && self.endpoint.index_of(peer).is_some();
        data.bytes() <= SHORT_BYTES || self.address_for(peer, data).is_none() && !is_streamed()
    }

    #[inline(always)]
    fn allows_eager(&self, peer: usize, data: Payload<'_>) -> bool {
        data.bytes() <= self.endpoint.max_payload(peer)
            && data.element().align <= PAYLOAD_ALIGN
            && !self.settings.synchronous_sends
    }

    #[inline(always)]
    fn try_send_now(&self, peer: usize, header: Header, data: Payload<'_>) -> bool {
        let state = self.state.borrow();
        let is_ready = state.peers.get(peer).is_some_and(|known| {
            known.outbox.is_empty()
                && !known.throttled
                && known.told.get(header.site as usize) == Some(&true)
        });
        let sent = is_ready && self.allows_eager(peer, data) && self.push_eager(peer, header, data);
        if sent {
            self.meter.sent(header.site, data.bytes());
        }
        sent
    }

    #[inline(always)]
    fn push_eager(&self, peer: usize, header: Header, data: Payload<'_>) -> bool {
        // SAFETY: `pack` initialises all the bytes, for which `to` has room. `allows_eager` checked the
        // element's alignment, and a payload that is only half aligned is too short for one that needs more.
        unsafe {
            self.endpoint.try_push(
                peer,
                FrameKind::Eager,
                header,
                data.bytes(),
                #[inline(always)]
                |to| data.pack(0..data.len(), to),
            )
        }
    }

    pub(crate) fn push_bytes(
        &self,
        peer: usize,
        kind: FrameKind,
        header: Header,
        bytes: &[u8],
    ) -> bool {
        let (from, len) = (bytes.as_ptr(), bytes.len());
        // SAFETY: `to` has room for `len` bytes, which the copy fills.
        unsafe {
            self.endpoint
                .try_push(peer, kind, header, len, |to| to.copy_from_nonoverlapping(from, len))
        }
    }

    fn open_send(&self, state: &mut State, outbound: Outbound) -> usize {
        let is_awaited = outbound.copy.is_none() || is_collective(outbound.header.context);
        state.buffered_bytes += outbound.copy.as_ref().map_or(0, |copy| copy.charge);
        let waiter = if is_awaited { self.current() } else { Waiter::Holder };
        self.open(state, waiter, || Phase::Sending(outbound))
    }

    fn enqueue(&self, outbound: Outbound) -> usize {
        let (state, Outbound { peer, header, data, .. }) =
            (&mut *self.state.borrow_mut(), &outbound);
        let peer = *peer;
        self.meter.sent(header.site, data.bytes());
        self.introduce(state, peer, header.site);
        let number = self.open_send(state, outbound);
        self.queue(state, peer, Queued::Transfer(number));
        // The caller may have long work of its own before it waits.
        self.endpoint.flush();
        number
    }

    /// Tells `peer` what a site's number stands for, unless it knows.
    fn introduce(&self, state: &mut State, peer: usize, site: u32) {
        let told = &mut state.peers.get_mut(peer).told;
        told.resize(told.len().max(site as usize + 1), false);
        if !std::mem::replace(&mut told[site as usize], true) {
            self.queue(state, peer, Queued::Site(site));
        }
    }

    /// Sends a frame that names a transfer of the peer's and one of this rank's.
    pub(super) fn signal(
        &self,
        state: &mut State,
        peer: usize,
        kind: FrameKind,
        theirs: u64,
        ours: u64,
    ) {
        self.queue(
            state,
            peer,
            Queued::Signal(kind, Header { tag: theirs, count: ours, ..Header::default() }),
        );
    }

    fn queue(&self, state: &mut State, peer: usize, item: Queued) {
        let was_empty = state.peers.get_mut(peer).outbox.is_empty();
        if was_empty && self.push(state, peer, &item) {
            return;
        }
        state.peers.get_mut(peer).outbox.push_back(item);
        if was_empty && !state.backlogged.contains(&peer) {
            state.backlogged.push(peer);
        }
    }

    /// Sends what has been waiting for room.
    pub(super) fn drain_outboxes(&self, state: &mut State) {
        for index in (0..state.backlogged.len()).rev() {
            let peer = state.backlogged[index];
            loop {
                let Some(item) = state.peers.get_mut(peer).outbox.pop_front() else {
                    state.backlogged.swap_remove(index);
                    state.peers.get_mut(peer).is_away = false;
                    break;
                };
                if !self.push(state, peer, &item) {
                    state.peers.get_mut(peer).outbox.push_front(item);
                    break;
                }
                self.meter.moved();
            }
        }
    }

    /// Returns whether all of `item` has gone.
    fn push(&self, state: &mut State, peer: usize, item: &Queued) -> bool {
        match *item {
            Queued::Signal(kind, header) => self.push_bytes(peer, kind, header, &[]),
            Queued::Site(site) => {
                let header = Header { site, ..Header::default() };
                self.push_bytes(
                    peer,
                    FrameKind::Site,
                    header,
                    &self.sites.description(site).encode(),
                )
            }
            Queued::Transfer(number) => self.push_transfer(state, number),
        }
    }

    fn push_transfer(&self, state: &mut State, number: usize) -> bool {
        let Phase::Sending(outbound) = &mut state.records[number].phase else {
            unreachable!("a send leaves the outbox before it finishes")
        };
        let &mut Outbound { peer, header, data, mode, .. } = outbound;
        let all_gone = if let Stage::Fragmenting { target, sent, element } = &mut outbound.stage {
            let (before, start) = (*sent, Instant::now());
            let all_gone = self.push_fragments(peer, *target, data, sent, element.as_ref());
            if *sent > before && data.as_slice().is_some() && self.endpoint.index_of(peer).is_some()
            {
                self.kernel_copy.note_packing((*sent - before, data.bytes()), start.elapsed());
            }
            all_gone
        } else if mode == SendMode::Standard
            && !state.peers.get_mut(peer).throttled
            && (outbound.copy.is_some() || self.prefers_eager(peer, data))
            && self.allows_eager(peer, data)
        {
            self.push_eager(peer, header, data)
        } else {
            let is_wanted = !matches!(outbound.stage, Stage::Unwanted);
            let is_shipped = is_wanted && self.is_shipped(number, peer, data);
            let pushed = if is_shipped {
                self.ship(state, number, (peer, header), data, mode)
            } else {
                let (transfer, count) = (number as u64, data.len() as u64);
                let rts = Rts {
                    transfer,
                    count,
                    address: self.lying_for(peer, data),
                    lent_bytes: count * data.element().size as u64,
                    shipping: None,
                };
                self.push_bytes(peer, FrameKind::Rts, header, &rts.encode())
            };
            if pushed
                && let Some(Record { phase: Phase::Sending(outbound), .. }) =
                    state.records.get_mut(number)
            {
                outbound.stage = if is_shipped { Stage::Shipped } else { Stage::Announced };
            }
            return pushed;
        };
        if all_gone {
            self.finish(state, number, Ok(Envelope::default()));
        }
        all_gone
    }

    /// Pushes fragments while there is room. `staging` is for an element that does not fit frames.
    fn push_fragments(
        &self,
        peer: usize,
        target: u64,
        data: Payload<'_>,
        sent: &mut usize,
        staging: Option<&Scratch>,
    ) -> bool {
        let header = Header { tag: target, ..Header::default() };
        let (size, max_payload) = (data.element().size, self.endpoint.max_payload(peer));
        let on_host = self.endpoint.index_of(peer).is_some();
        while *sent < data.bytes() {
            let (first, offset) = (*sent / size, *sent % size);
            let (len, pushed);
            if let Some(staging) = staging {
                len = (size - offset).min(max_payload);
                // SAFETY: the staging has room for one element, all of whose bytes `pack` initialises.
                let piece = unsafe {
                    if offset == 0 {
                        data.pack(first..first + 1, staging.start());
                    }
                    std::slice::from_raw_parts(staging.start().add(offset), len)
                };
                pushed = self.push_bytes(peer, FrameKind::Fragment, header, piece);
            } else {
                let wanted = if on_host {
                    (data.bytes() / 8).clamp(*FRAGMENT_BYTES.start(), *FRAGMENT_BYTES.end())
                } else {
                    max_payload
                };
                let count = (wanted.min(max_payload) / size).clamp(1, data.len() - first);
                len = count * size;
                // SAFETY: the `count` elements fill `to`, which is aligned since they fit frames.
                pushed = unsafe {
                    let fill = |to| data.pack(first..first + count, to);
                    self.endpoint.try_push(peer, FrameKind::Fragment, header, len, fill)
                };
            }
            if !pushed {
                return false;
            }
            *sent += len;
            self.meter.moved();
            self.endpoint.flush();
        }
        true
    }

    /// Handles the receiver's answer to an RTS.
    pub(super) fn on_answer(&self, state: &mut State, peer: usize, frame: Frame<'_>) -> Result<()> {
        let Frame { kind, header, .. } = frame;
        let number = header.tag as usize;
        let outbound = match state.records.get_mut(number) {
            Some(Record { phase: Phase::Sending(outbound), .. })
                if outbound.peer == peer && matches!(outbound.stage, Stage::Announced) =>
            {
                outbound
            }
            _ => {
                let handled = self.on_crossing_answer(state, peer, number, kind);
                return handled.unwrap_or_else(|| Err(self.garbled(peer, "an answer to no RTS")));
            }
        };
        match kind {
            FrameKind::Cts => {
                let element = outbound.data.element();
                let staged = !fits_frames(element, self.endpoint.max_payload(peer));
                let element = staged.then(|| Scratch::for_elements(element, 1)).transpose()?;
                outbound.stage = Stage::Fragmenting { target: header.count, sent: 0, element };
                self.queue(state, peer, Queued::Transfer(number));
            }
            FrameKind::Cooperate => match outbound.data.as_slice() {
                Some(data) => self.help(peer, data, frame)?,
                None => return Err(self.garbled(peer, "an invitation to share a view")),
            },
            FrameKind::Retracted => self.finish(state, number, Ok(Envelope::CANCELLED)),
            _ => self.finish(state, number, Ok(Envelope::default())),
        }
        Ok(())
    }

    /// Takes a send back, if no receive has matched it.
    pub(super) fn retract(&self, state: &mut State, number: usize) {
        let Phase::Sending(outbound) = &mut state.records[number].phase else { return };
        let (peer, mut header) =
            (outbound.peer, Header { count: number as u64, ..outbound.header });
        match outbound.stage {
            // It goes as an RTS, ahead of the request to take it back.
            Stage::Queued => {
                (outbound.stage, outbound.mode) = (Stage::Unwanted, SendMode::Synchronous)
            }
            Stage::Announced => {}
            Stage::Shipped => {
                let Some(channel) = self.ask_for_crossing(state, number) else { return };
                (header.site, header.rank) = (SHIPPED, channel as u32);
            }
            _ => return,
        }
        self.queue(state, peer, Queued::Signal(FrameKind::Retract, header));
    }
}
