//! Long messages between hosts, which the wire carries straight from one buffer to the other.
//!
//! The sender ships the first pieces right behind its offer, on one of its [`channels`]. The receiver
//! collects them once the offer matches, and sends no answer, so a message takes no more round trips
//! than it would in MPI. If all pieces are short, the first travels as the *head* of the offer itself.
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
use super::rts::{OFFER_BYTES, Offer, Shipping};
use super::transfer::{Phase, Record};
use super::{Envelope, SendMode};
use crate::Result;
use crate::buffer::{Payload, Scratch, Sink};
use crate::element::ElementType;
use crate::progress::{Engine, Link, State};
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
pub(crate) struct Cargo {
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
        let (element, output) = (self.element(), self.buffer.output.start());
        let holds_an_operand = self.reduce.is_some() && self.buffer.input == output.cast_const();
        (self.selection.is_none() && element.shape.any_bits && !holds_an_operand)
            .then(|| output.wrapping_add(first * element.size))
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

impl Cargo {
    /// The rest of an offer whose head has `head_bytes`, unless the offer makes no sense.
    fn new(
        wire: &dyn Wire,
        transfer: usize,
        (peer, head_bytes): (usize, usize),
        offer: Offer,
        role: Role,
    ) -> Option<Self> {
        let (Shipping { element_size, channel }, count) = (offer.shipping?, offer.count as usize);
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
                    Some(run) => run.part(first..first + count).start.cast_mut(),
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
            Phase::Done(_) => stage(ElementType::of::<u8>(), bytes)?,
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
                _ => wire.collect(self.peer, self.channel, bytes),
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
        None => sink.reduce.and(sink.landing_place(piece.elements.start)),
    };
    // SAFETY: the wire has filled this run of the sink's type. If it is the output's own, the sink
    // reduces, and a kernel may write over an operand.
    from.is_none_or(|from| unsafe { sink.absorb(piece.elements.clone(), from) })
}

impl Engine {
    /// Whether the data of an offer follows it at once.
    pub(crate) fn is_shipped(&self, transfer: usize, peer: usize, data: Payload<'_>) -> bool {
        self.endpoint.index_of(peer).is_none()
            && data.bytes() > self.endpoint.max_payload(peer)
            && transfer < FIRST_SPARE
            && data.element().size <= PIECE_BYTES
    }

    /// Offers `data` and starts to ship it, unless there is no room for the offer.
    pub(crate) fn ship(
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
            // In an exchange, the peer's offer must be answered before its answer to this one is read.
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
        let offer = Offer {
            transfer: number as u64,
            count: count as u64,
            address: None,
            lent_bytes: 0,
            shipping,
        };
        let head_bytes = head * element.size;
        // SAFETY: `to` has room for the head and the offer. A head's elements fit frames, so it is aligned.
        let fill = |to: *mut u8| unsafe {
            if head > 0 {
                data.pack(0..head, to);
            }
            to.add(head_bytes).cast::<[u8; OFFER_BYTES]>().write(offer.encode());
        };
        if !self.endpoint.try_push(peer, FrameKind::Offer, header, head_bytes + OFFER_BYTES, fill) {
            return false;
        }
        known.channels.lend(channel);
        self.add_cargo(
            state,
            number,
            (peer, head_bytes),
            offer,
            Role::Shipping(Retraction::NotAsked),
        );
        true
    }

    /// Starts to collect a shipped offer for the receive that has admitted it.
    pub(crate) fn collect_offer(
        &self,
        state: &mut State,
        number: usize,
        (peer, frame): (usize, Frame<'_>),
        offer: Offer,
        envelope: Envelope,
    ) {
        let Phase::Receiving(inbound) = &mut state.transfers[number].phase else {
            unreachable!("a receive admitted the offer")
        };
        inbound.is_collecting = true;
        let (element, head) = (inbound.sink.element(), Offer::head(frame.payload));
        let count = head.len() / element.size;
        let is_sound = offer.shipping.is_some_and(|it| it.element_size as usize == element.size)
            && count < envelope.count
            && (count == 0 || fits_frames(element, self.endpoint.max_payload(peer)));
        // SAFETY: the head has `count` aligned elements, for which the sink has room.
        if !is_sound || count > 0 && !unsafe { inbound.sink.absorb(0..count, head.as_ptr()) } {
            return drop(self.garbled(peer, "a bad offer"));
        }
        self.add_cargo(state, number, (peer, head.len()), offer, Role::Collecting(envelope));
    }

    /// Starts to drop the pieces of a shipped offer.
    pub(crate) fn discard(
        &self,
        state: &mut State,
        (peer, frame): (usize, Frame<'_>),
        offer: Offer,
    ) {
        // The record keeps the job from ending meanwhile.
        let number = state
            .transfers
            .insert(Record { waiter: None, phase: Phase::Done(Ok(Envelope::default())) });
        self.add_cargo(
            state,
            number,
            (peer, Offer::head(frame.payload).len()),
            offer,
            Role::Discarding,
        );
    }

    /// An error fails the job, which the transfer's waiter then sees.
    fn add_cargo(
        &self,
        state: &mut State,
        number: usize,
        route @ (peer, _): (usize, usize),
        offer: Offer,
        role: Role,
    ) {
        let network = self.endpoint.network().filter(|_| self.endpoint.index_of(peer).is_none());
        let cargo =
            network.and_then(|network| Cargo::new(network.wire(), number, route, offer, role));
        let Some((cargo, network)) = cargo.zip(network) else {
            return drop(self.garbled(peer, "a bad offer"));
        };
        state.cargoes.push(cargo);
        if let Err(error) = self.move_cargo(state, network, state.cargoes.len() - 1) {
            self.fail(Cause::Transport, error.to_string());
        }
    }

    /// Takes in the pieces that have finished, and starts the next.
    pub(crate) fn move_cargoes(&self, state: &mut State, network: &Network) -> Result<()> {
        (0..state.cargoes.len()).rev().try_for_each(|index| self.move_cargo(state, network, index))
    }

    fn move_cargo(&self, state: &mut State, network: &Network, index: usize) -> Result<()> {
        // A failure has given the buffers back.
        self.check_health()?;
        let (cargo, wire) = (&mut state.cargoes[index], network.wire());
        let phase = &mut state.transfers[cargo.transfer].phase;
        while let Some(piece) =
            cargo.pieces.pop_front_if(|piece| wire.has_finished(&piece.shipment))
        {
            self.meter.moved();
            if let Phase::Receiving(inbound) = phase
                && !unload(&piece, &mut inbound.sink)
            {
                return Err(self.garbled(cargo.peer, "bytes that are no value of their type"));
            }
        }
        while cargo.has_room() && !cargo.left.is_empty() {
            cargo.start_piece(wire, phase)?;
        }
        let Some(envelope) = cargo.outcome() else { return Ok(()) };
        let Cargo { transfer, peer, channel, role, .. } = state.cargoes.swap_remove(index);
        match role {
            Role::Discarding => drop(state.transfers.remove(transfer)),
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
    pub(crate) fn ask_for_cargo(&self, state: &mut State, number: usize) -> Option<usize> {
        let cargo = state.cargoes.iter_mut().find(|cargo| cargo.transfer == number)?;
        let Role::Shipping(retraction @ Retraction::NotAsked) = &mut cargo.role else {
            return None;
        };
        *retraction = Retraction::Asked;
        Some(cargo.channel)
    }

    /// Handles the receiver's answer to that. Gives `None` if it was not asked.
    pub(crate) fn on_cargo_answer(
        &self,
        state: &mut State,
        peer: usize,
        number: usize,
        kind: FrameKind,
    ) -> Option<Result<()>> {
        let index = state.cargoes.iter().position(|cargo| {
            let is_asked = matches!(cargo.role, Role::Shipping(Retraction::Asked));
            is_asked && cargo.transfer == number && cargo.peer == peer
        })?;
        let answer =
            if kind == FrameKind::Retracted { Retraction::Granted } else { Retraction::TooLate };
        state.cargoes[index].role = Role::Shipping(answer);
        Some(self.move_cargo(state, self.endpoint.network()?, index))
    }
}
