//! Sending. A short message goes whole in one frame. A long one is offered; once a receive matches,
//! the receiver reads it where it lies, or has it streamed in fragments. Between hosts it is shipped.

use super::rts::Offer;
use super::transfer::{Phase, Record};
use super::{Envelope, Transfer};
use crate::Result;
use crate::buffer::{Payload, Scratch, Slice};
use crate::check::agreement::is_collective;
use crate::element::ElementType;
use crate::error::error;
use crate::progress::{Engine, State};
use crate::transport::{Address, Frame, FrameKind, Header, PAYLOAD_ALIGN};

/// Above this, one copy and a handshake beat two copies through the ring.
pub(crate) const EAGER_IF_ADDRESSABLE: usize = 16 << 10;
/// A stream's first fragments are short, so that the receiver starts early.
const FRAGMENT_BYTES: std::ops::RangeInclusive<usize> = 4 << 10..=64 << 10;
/// The most that a rank's buffered sends may hold.
const BUFFERED_BYTES: usize = 1 << 30;
/// What a buffered send costs besides its data.
const BUFFERED_OVERHEAD: usize = 256;

/// Stands for the site in a request to take back a shipped offer, which is always answered.
pub(crate) const SHIPPED: u32 = u32::MAX;

/// When a send finishes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SendMode {
    /// Once the buffer may be reused.
    Standard,
    /// Once a receive has matched.
    Synchronous,
}

pub(crate) struct Outbound {
    pub peer: usize,
    pub header: Header,
    /// Borrowed from the [`Transfer`], or from `copy`.
    pub data: Payload<'static>,
    copy: Option<Scratch>,
    mode: SendMode,
    stage: Stage,
}

enum Stage {
    Queued,
    /// Queued, and to be taken back as soon as it is offered.
    Unwanted,
    Offered,
    /// Offered, with its data on the way.
    Shipped,
    /// `sent` bytes have gone to the receiver's transfer `target`.
    Streaming {
        target: u64,
        sent: usize,
        element: Option<Scratch>,
    },
}

impl Outbound {
    pub fn buffered_bytes(&self) -> Option<usize> {
        self.copy.as_ref().map(|_| self.data.bytes() + BUFFERED_OVERHEAD)
    }
}

/// What waits for room in a peer's ring, in order.
pub(crate) enum Queued {
    /// A frame with no payload.
    Signal(FrameKind, Header),
    Site(u32),
    Transfer(usize),
}

/// Whether a frame holds whole, aligned elements. Otherwise they cross in pieces, one at a time.
pub(crate) fn fits_frames(element: &ElementType, max_payload: usize) -> bool {
    element.size <= max_payload && element.align <= PAYLOAD_ALIGN
}

impl Engine {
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
        Transfer::in_flight(self, self.enqueue(peer, header, data, None, mode))
    }

    /// Does all of a standard send, if it is short and can leave now.
    #[inline(always)]
    pub(crate) fn send_at_once(&self, peer: usize, header: Header, data: Payload<'_>) -> bool {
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
        let copy = data.to_scratch()?;
        // SAFETY: the scratch holds these values, and lives in the record beside the slice.
        let data = unsafe { Slice::from_raw(copy.start(), data.len(), data.element()) };
        if is_collective(header.context) {
            self.tasks.with_copies(self.tasks.current(), |copies| *copies += 1);
        } else {
            self.state.borrow_mut().buffered_bytes += data.bytes() + BUFFERED_OVERHEAD;
        }
        self.enqueue(peer, header, data.into(), Some(copy), SendMode::Standard);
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
        host.address_of(data.start, data.bytes())
    }

    #[inline(always)]
    fn prefers_eager(&self, peer: usize, data: Payload<'_>) -> bool {
        // In a stream, one end scatters a view's fragment while the other gathers the next.
        let is_streamed = || data.as_slice().is_none() && self.endpoint.index_of(peer).is_some();
        data.bytes() <= EAGER_IF_ADDRESSABLE
            || self.address_for(peer, data).is_none() && !is_streamed()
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
        self.endpoint.try_push(
            peer,
            FrameKind::Eager,
            header,
            data.bytes(),
            #[inline(always)]
            |to| {
                // SAFETY: `to` has room for all the bytes. `allows_eager` checked the element's alignment,
                // and a payload that is only half aligned is too short for an element that needs more.
                unsafe { data.pack(0..data.len(), to) }
            },
        )
    }

    pub(crate) fn push_bytes(
        &self,
        peer: usize,
        kind: FrameKind,
        header: Header,
        bytes: &[u8],
    ) -> bool {
        // SAFETY: `to` has room for `bytes.len()` bytes.
        let fill =
            |to: *mut u8| unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        self.endpoint.try_push(peer, kind, header, bytes.len(), fill)
    }

    #[inline(never)]
    fn enqueue(
        &self,
        peer: usize,
        header: Header,
        data: Payload<'_>,
        copy: Option<Scratch>,
        mode: SendMode,
    ) -> usize {
        let state = &mut *self.state.borrow_mut();
        self.meter.sent(header.site, data.bytes());
        self.introduce(state, peer, header.site);
        // SAFETY: the record holds the copy; otherwise the `Transfer` keeps the borrow until the
        // record is done, or the job has failed and no record is used again.
        let data = unsafe { std::mem::transmute::<Payload<'_>, Payload<'static>>(data) };
        let is_awaited = copy.is_none() || is_collective(header.context);
        let waiter = is_awaited.then(|| self.tasks.current());
        let phase =
            Phase::Sending(Outbound { peer, header, data, copy, mode, stage: Stage::Queued });
        let number = state.transfers.insert(Record { waiter, phase });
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

    /// Shows `peer` the header of a collective, for it to compare with its own call.
    pub(crate) fn query(&self, state: &mut State, peer: usize, header: Header) {
        self.introduce(state, peer, header.site);
        self.queue(state, peer, Queued::Signal(FrameKind::Query, header));
    }

    /// Sends a frame that names a transfer of the peer's and one of this rank's.
    pub(crate) fn signal(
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
    pub(crate) fn drain_outboxes(&self, state: &mut State) {
        for index in (0..state.backlogged.len()).rev() {
            let peer = state.backlogged[index];
            loop {
                let Some(item) = state.peers.get_mut(peer).outbox.pop_front() else {
                    state.backlogged.swap_remove(index);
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
        let Phase::Sending(outbound) = &mut state.transfers[number].phase else {
            unreachable!("a send leaves the outbox before it finishes")
        };
        let &mut Outbound { peer, header, data, mode, .. } = outbound;
        let all_gone = if let Stage::Streaming { target, sent, element } = &mut outbound.stage {
            self.stream(peer, *target, data, sent, element.as_ref())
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
                let offer = Offer {
                    transfer,
                    count,
                    address: self.address_for(peer, data),
                    lent_bytes: count * data.element().size as u64,
                    shipping: None,
                };
                self.push_bytes(peer, FrameKind::Offer, header, &offer.encode())
            };
            if pushed
                && let Some(Record { phase: Phase::Sending(outbound), .. }) =
                    state.transfers.get_mut(number)
            {
                outbound.stage = if is_shipped { Stage::Shipped } else { Stage::Offered };
            }
            return pushed;
        };
        if all_gone {
            self.finish(state, number, Ok(Envelope::default()));
        }
        all_gone
    }

    /// Pushes fragments while there is room. `staging` is for an element that does not fit frames.
    fn stream(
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
                // SAFETY: `to` has room for `count` elements, and is aligned since they fit frames.
                let fill = |to| unsafe { data.pack(first..first + count, to) };
                pushed = self.endpoint.try_push(peer, FrameKind::Fragment, header, len, fill);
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

    /// Handles the receiver's answer to an offer.
    pub(crate) fn on_answer(&self, state: &mut State, peer: usize, frame: Frame<'_>) -> Result<()> {
        let Frame { kind, header, .. } = frame;
        let number = header.tag as usize;
        let outbound = match state.transfers.get_mut(number) {
            Some(Record { phase: Phase::Sending(outbound), .. })
                if outbound.peer == peer && matches!(outbound.stage, Stage::Offered) =>
            {
                outbound
            }
            _ => {
                let handled = self.on_cargo_answer(state, peer, number, kind);
                return handled.unwrap_or_else(|| Err(self.garbled(peer, "an answer to no offer")));
            }
        };
        match kind {
            FrameKind::Accept => {
                let element = outbound.data.element();
                let staged = !fits_frames(element, self.endpoint.max_payload(peer));
                let element = staged.then(|| Scratch::for_elements(element, 1)).transpose()?;
                outbound.stage = Stage::Streaming { target: header.count, sent: 0, element };
                self.queue(state, peer, Queued::Transfer(number));
            }
            FrameKind::Share => match outbound.data.as_slice() {
                Some(data) => self.help(peer, data, frame)?,
                None => return Err(self.garbled(peer, "an invitation to share a view")),
            },
            FrameKind::Retracted => self.finish(state, number, Ok(Envelope::CANCELLED)),
            _ => self.finish(state, number, Ok(Envelope::default())),
        }
        Ok(())
    }

    /// Takes a send back, if no receive has matched it.
    pub(crate) fn retract(&self, state: &mut State, number: usize) {
        let Phase::Sending(outbound) = &mut state.transfers[number].phase else { return };
        let (peer, mut header) =
            (outbound.peer, Header { count: number as u64, ..outbound.header });
        match outbound.stage {
            // It goes as an offer, ahead of the request to take it back.
            Stage::Queued => {
                (outbound.stage, outbound.mode) = (Stage::Unwanted, SendMode::Synchronous)
            }
            Stage::Offered => {}
            Stage::Shipped => {
                let Some(channel) = self.ask_for_cargo(state, number) else { return };
                (header.site, header.rank) = (SHIPPED, channel as u32);
            }
            _ => return,
        }
        self.queue(state, peer, Queued::Signal(FrameKind::Retract, header));
    }
}
