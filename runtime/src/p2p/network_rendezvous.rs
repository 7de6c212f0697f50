//! Long messages between hosts, which the wire carries straight from one buffer to the other.
//!
//! The sender ships the first pieces right behind its RTS, on one of its [`channels`]. The receiver
//! collects them once the RTS matches, and sends no answer, so a message takes no more round trips
//! than it would in MPI. If all pieces are short, the first travels as the *head* of the RTS itself.
//!
//! What was shipped can't be taken back: a receiver that refuses a message, or is asked to forget it,
//! collects the pieces and drops them.
//!
//! [`channels`]: super::channels

use std::collections::VecDeque;
use std::ops::Range;
use std::ptr::slice_from_raw_parts_mut;

use super::channels::FIRST_SPARE;
use super::outbound::fits_frames;
use super::record::{Phase, Running, Waiter};
use super::rts::{RTS_BYTES, Rts, Shipping};
use super::{Device, Envelope, Link, SendMode, State};
use crate::Result;
use crate::buffer::{Payload, Scratch, Sink};
use crate::element::ElementType;
use crate::transport::{
    CHANNELS, Cause, Frame, FrameKind, Handover, Header, Network, Shipment, Wire,
};

/// Each piece costs MPI a handshake, and a receiver that reduces in place holds it in scratch memory.
/// Pieces also keep MPI's counts within an `int`.
const PIECE_BYTES: usize = 4 << 20;
/// Of pieces in scratch memory, one moves while the next is announced, or the last is reduced.
const STAGED_BYTES: usize = 2 * PIECE_BYTES;
/// Other pieces start together, so that no handshake queues behind their data.
const PIECES_IN_FLIGHT: usize = 64;
/// Up to this many pieces that need no handshake cost less than one that does.
const MAX_EAGER_PIECES: usize = 5;

/// The elements in a piece that needs no handshake, if the message is to be cut into those.
fn eager_piece_len(wire: &dyn Wire, count: usize, element_size: usize) -> Option<usize> {
    let len = wire.eager_bytes() / element_size;
    (1..=MAX_EAGER_PIECES * len).contains(&count).then_some(len)
}

/// A message that is being shipped or collected.
pub(super) struct Crossing {
    transfer: usize,
    peer: usize,
    channel: usize,
    element_size: usize,
    /// The elements in each piece but the last.
    piece_len: usize,
    /// The elements for which no piece has started.
    left: Range<usize>,
    pieces: VecDeque<Piece>,
    role: Role,
}

enum Role {
    Shipping(Retraction),
    Collecting(Envelope),
    Discarding,
}

#[derive(PartialEq, Eq)]
enum Retraction {
    NotAsked,
    Asked,
    Granted,
    TooLate,
}

struct Piece {
    shipment: Shipment,
    elements: Range<usize>,
    /// Where its bytes are, unless they are in the program's buffer.
    staging: Option<Scratch>,
}

impl Sink<'_> {
    /// The place of some elements, if a message may be written there before it is looked at.
    fn landing_place(&self, first: usize) -> Option<*mut u8> {
        let (element, (buffer, reduce)) = (self.element(), self.as_run()?);
        let (input, output) = buffer.starts();
        let holds_an_operand = reduce.is_some() && input == output.cast_const();
        (element.is_plain() && !holds_an_operand).then(|| output.wrapping_add(first * element.size))
    }
}

impl Link<'_> {
    /// The size of the chunks into which a collective cuts data that only moves. Between hosts each
    /// costs a handshake. It is the same on every rank.
    #[inline]
    pub(crate) fn moved_chunk_bytes(&self, on_one_host: usize) -> usize {
        if self.spans_hosts() { PIECE_BYTES } else { on_one_host }
    }
}

impl Crossing {
    /// The rest of an RTS whose head has `head_bytes`, unless the RTS makes no sense.
    fn new(
        wire: &dyn Wire,
        transfer: usize,
        (peer, head_bytes): (usize, usize),
        rts: Rts,
        role: Role,
    ) -> Option<Self> {
        let (Shipping { element_size, channel }, count) = (rts.shipping?, rts.count as usize);
        let (element_size, channel) = (element_size as usize, channel as usize);
        let is_sound = channel < CHANNELS
            && element_size <= PIECE_BYTES
            && head_bytes.is_multiple_of(element_size)
            && head_bytes / element_size < count;
        is_sound.then(|| Self {
            transfer,
            peer,
            channel,
            element_size,
            piece_len: eager_piece_len(wire, count, element_size)
                .unwrap_or(PIECE_BYTES / element_size),
            left: head_bytes / element_size..count,
            pieces: VecDeque::new(),
            role,
        })
    }

    fn has_room(&self) -> bool {
        match self.pieces.back() {
            Some(Piece { staging: Some(_), .. }) => {
                (self.pieces.len() + 1) * self.piece_len * self.element_size <= STAGED_BYTES
            }
            _ => self.pieces.len() < PIECES_IN_FLIGHT,
        }
    }

    fn start_piece(&mut self, wire: &dyn Wire, phase: &Phase) -> Result<()> {
        let first = self.left.start;
        let count = self.left.len().min(self.piece_len);
        let (bytes, mut staging) = (count * self.element_size, None);
        let mut stage = |element, count| -> Result<*mut u8> {
            Ok(staging.insert(Scratch::for_elements(element, count)?).start())
        };
        let start = match phase {
            Phase::Sending(outbound) => {
                let data = outbound.data;
                match data.as_slice().filter(|_| !data.element().shape.padded) {
                    Some(run) => run.part(first..first + count).start().cast_mut(),
                    None => {
                        let start = stage(data.element(), count)?;
                        // SAFETY: the staging has room for these elements.
                        unsafe { data.pack(first..first + count, start) };
                        start
                    }
                }
            }
            Phase::Receiving(inbound) => match inbound.sink.landing_place(first) {
                Some(start) => start,
                None => stage(inbound.sink.element(), count)?,
            },
            Phase::Free | Phase::Done(_) | Phase::Running(_) => {
                stage(ElementType::of::<u8>(), bytes)?
            }
        };
        let bytes = slice_from_raw_parts_mut(start, bytes);
        // Once the last has matched, all have, and the channel is free.
        let frees_channel = count == self.left.len() && self.channel < FIRST_SPARE;
        let mode = if frees_channel { Handover::Synchronous } else { Handover::Standard };
        // SAFETY: the piece holds the staging. The transfer borrows the buffer, which has these
        // elements, until every piece has finished or a failure has abandoned them.
        let shipment = unsafe {
            match self.role {
                Role::Shipping(_) => wire.ship(self.peer, self.channel, bytes, mode),
                _ => wire.collect(self.peer, self.channel, bytes, mode),
            }
        }?;
        self.left.start += count;
        self.pieces.push_back(Piece { shipment, elements: first..first + count, staging });
        Ok(())
    }

    /// How the transfer ends, once it has.
    fn outcome(&self) -> Option<Envelope> {
        match self.role {
            _ if !self.left.is_empty() || !self.pieces.is_empty() => None,
            Role::Shipping(Retraction::Asked) => None,
            Role::Shipping(Retraction::Granted) => Some(Envelope::CANCELLED),
            Role::Shipping(_) | Role::Discarding => Some(Envelope::default()),
            Role::Collecting(envelope) => Some(envelope),
        }
    }
}

/// Takes in a piece that has arrived. Returns false if it holds something that is no value.
fn unload(piece: &Piece, sink: &mut Sink<'_>) -> bool {
    let from = match &piece.staging {
        Some(staging) => Some(staging.start()),
        None => sink
            .as_run()
            .and_then(|(_, reduce)| reduce)
            .and(sink.landing_place(piece.elements.start)),
    };
    // SAFETY: the wire has filled this run of the sink's type. If it is the output's own, the sink
    // reduces, and a kernel may write over an operand.
    from.is_none_or(|from| unsafe { sink.absorb(piece.elements.clone(), from) })
}

impl Device {
    /// Whether the data of an RTS follows it at once.
    pub(crate) fn is_shipped(&self, transfer: usize, peer: usize, data: Payload<'_>) -> bool {
        self.endpoint.index_of(peer).is_none()
            && data.bytes() > self.endpoint.max_payload(peer)
            && transfer < FIRST_SPARE
            && data.element().size <= PIECE_BYTES
    }

    /// Announces `data` and starts to ship it, unless there is no room for the RTS.
    pub(super) fn ship(
        &self,
        state: &mut State,
        number: usize,
        (peer, header): (usize, Header),
        data: Payload<'_>,
        mode: SendMode,
    ) -> bool {
        let network = self.endpoint.network().expect("the peer is on another host");
        let (element, count, known) = (data.element(), data.len(), state.peers.get_mut(peer));
        let eager_len = eager_piece_len(network.wire(), count, element.size);
        if eager_len.is_none() {
            // In an exchange, the peer's RTS must be answered before its answer to this one is read.
            // Otherwise our answer would queue behind our data, and the two would cross in turn.
            network.look_ahead();
        }
        let may_end_early =
            mode == SendMode::Standard && !self.settings.synchronous_sends && !known.throttled;
        let spare = eager_len.filter(|_| may_end_early).and(known.channels.next_free());
        let head = eager_len
            .filter(|_| spare.is_some() && fits_frames(element, network.max_payload()))
            .map_or(0, |len| (count - 1) % len + 1);
        let channel = spare.unwrap_or(number);
        let shipping =
            Some(Shipping { element_size: element.size as u32, channel: channel as u32 });
        let rts = Rts {
            transfer: number as u64,
            count: count as u64,
            address: None,
            lent_bytes: 0,
            shipping,
        };
        let head_bytes = head * element.size;
        // SAFETY: `to` has room for the head and the RTS. A head's elements fit frames, so it is aligned.
        let fill = |to: *mut u8| unsafe {
            if head > 0 {
                data.pack(0..head, to);
            }
            to.add(head_bytes).cast::<[u8; RTS_BYTES]>().write(rts.encode());
        };
        // SAFETY: the head and the RTS fill the payload.
        if !unsafe {
            self.endpoint.try_push(peer, FrameKind::Rts, header, head_bytes + RTS_BYTES, fill)
        } {
            return false;
        }
        known.channels.lend(channel);
        self.add_crossing(
            state,
            number,
            (peer, head_bytes),
            rts,
            Role::Shipping(Retraction::NotAsked),
        );
        true
    }

    /// Starts to collect a shipped RTS for the receive that has admitted it.
    pub(super) fn collect_rts(
        &self,
        state: &mut State,
        number: usize,
        (peer, frame): (usize, Frame<'_>),
        rts: Rts,
        envelope: Envelope,
    ) {
        let Phase::Receiving(inbound) = &mut state.records[number].phase else {
            unreachable!("a receive admitted the rts")
        };
        inbound.is_collecting = true;
        let (element, head) = (inbound.sink.element(), Rts::head(frame.payload));
        let count = head.len() / element.size;
        let is_sound = rts.shipping.is_some_and(|it| it.element_size as usize == element.size)
            && count < envelope.count
            && (count == 0 || fits_frames(element, self.endpoint.max_payload(peer)));
        // SAFETY: the head has `count` aligned elements, for which the sink has room.
        if !is_sound || count > 0 && !unsafe { inbound.sink.absorb(0..count, head.as_ptr()) } {
            return drop(self.garbled(peer, "a bad RTS"));
        }
        self.add_crossing(state, number, (peer, head.len()), rts, Role::Collecting(envelope));
    }

    /// Starts to drop the pieces of a shipped RTS.
    pub(super) fn discard(&self, state: &mut State, (peer, frame): (usize, Frame<'_>), rts: Rts) {
        // The record keeps the job from ending meanwhile.
        let number = self.open(state, Waiter::Holder, || Phase::Running(Running::default()));
        self.add_crossing(
            state,
            number,
            (peer, Rts::head(frame.payload).len()),
            rts,
            Role::Discarding,
        );
    }

    /// An error fails the job, which the transfer's waiter then sees.
    fn add_crossing(
        &self,
        state: &mut State,
        number: usize,
        route @ (peer, _): (usize, usize),
        rts: Rts,
        role: Role,
    ) {
        let network = self.endpoint.network().filter(|_| self.endpoint.index_of(peer).is_none());
        let crossing =
            network.and_then(|network| Crossing::new(network.wire(), number, route, rts, role));
        let Some((crossing, network)) = crossing.zip(network) else {
            return drop(self.garbled(peer, "a bad RTS"));
        };
        state.crossings.push(crossing);
        if let Err(error) = self.move_crossing(state, network, state.crossings.len() - 1) {
            self.fail(Cause::Transport, error.to_string());
        }
    }

    /// Takes in the pieces that have finished, and starts the next.
    pub(super) fn move_crossings(&self, state: &mut State, network: &Network) -> Result<()> {
        (0..state.crossings.len())
            .rev()
            .try_for_each(|index| self.move_crossing(state, network, index))
    }

    fn move_crossing(&self, state: &mut State, network: &Network, index: usize) -> Result<()> {
        // A failure has given the buffers back.
        self.check_health()?;
        let (crossing, wire) = (&mut state.crossings[index], network.wire());
        let phase = &mut state.records[crossing.transfer].phase;
        while let Some(piece) =
            crossing.pieces.pop_front_if(|piece| wire.has_finished(&piece.shipment))
        {
            self.meter.moved();
            if let Phase::Receiving(inbound) = phase
                && !unload(&piece, &mut inbound.sink)
            {
                return Err(self.garbled(crossing.peer, "bytes that are no value of their type"));
            }
        }
        while crossing.has_room() && !crossing.left.is_empty() {
            crossing.start_piece(wire, phase)?;
        }
        let Some(envelope) = crossing.outcome() else { return Ok(()) };
        let Crossing { transfer, peer, channel, role, .. } = state.crossings.swap_remove(index);
        match role {
            Role::Discarding => {
                self.finish(state, transfer, Ok(envelope));
                state.records.remove(transfer);
            }
            _ => self.finish(state, transfer, Ok(envelope)),
        }
        if !matches!(role, Role::Shipping(_))
            && let Some(set) = state.peers.get_mut(peer).channels.clear(channel)
        {
            self.signal(state, peer, FrameKind::Cleared, set, 0);
        }
        Ok(())
    }

    /// Notes that a shipped send is to be taken back. Gives its channel, if the receiver must be asked.
    pub(super) fn ask_for_crossing(&self, state: &mut State, number: usize) -> Option<usize> {
        let crossing = state.crossings.iter_mut().find(|crossing| crossing.transfer == number)?;
        let Role::Shipping(retraction @ Retraction::NotAsked) = &mut crossing.role else {
            return None;
        };
        *retraction = Retraction::Asked;
        Some(crossing.channel)
    }

    /// Handles the receiver's answer to that. Gives `None` if it was not asked.
    pub(super) fn on_crossing_answer(
        &self,
        state: &mut State,
        peer: usize,
        number: usize,
        kind: FrameKind,
    ) -> Option<Result<()>> {
        let index = state.crossings.iter().position(|crossing| {
            let is_asked = matches!(crossing.role, Role::Shipping(Retraction::Asked));
            is_asked && crossing.transfer == number && crossing.peer == peer
        })?;
        let answer =
            if kind == FrameKind::Retracted { Retraction::Granted } else { Retraction::TooLate };
        state.crossings[index].role = Role::Shipping(answer);
        Some(self.move_crossing(state, self.endpoint.network()?, index))
    }
}
