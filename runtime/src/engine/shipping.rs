//! Long messages between hosts, which the wire carries straight from one buffer to the other.
//!
//! The sender ships the first pieces right behind its offer, on the channel of its transfer number.
//! The receiver collects them once the offer matches, and sends no answer, so a message takes no more
//! round trips than it would in MPI. What was shipped can't be taken back: a receiver that refuses a
//! message, or is asked to forget it, collects the pieces and drops them.

use std::collections::VecDeque;
use std::ops::Range;
use std::ptr::slice_from_raw_parts_mut;

use super::outbound::Offer;
use super::transfer::{Phase, Record};
use super::{Engine, Envelope, Link, Payload, Scratch, Sink, State};
use crate::Result;
use crate::element::ElementType;
use crate::transport::{CHANNELS, Cause, FrameKind, Handover, Network, Shipment, Wire};

/// Each piece costs MPI a handshake, and a receiver that reduces in place holds it in scratch memory.
/// Pieces also keep MPI's counts within an `int`.
const PIECE_BYTES: usize = 4 << 20;
/// One piece moves while the next is announced, or the last is reduced.
const BYTES_IN_FLIGHT: usize = 2 * PIECE_BYTES;
/// Up to this many pieces that need no handshake cost less than one that does.
const MAX_EAGER_PIECES: usize = 4;

/// The elements in each piece of a message but the last.
fn piece_len(wire: &dyn Wire, count: usize, element_size: usize) -> usize {
    let eager_len = wire.eager_bytes() / element_size;
    if (1..=MAX_EAGER_PIECES * eager_len).contains(&count) {
        count.div_ceil(count.div_ceil(eager_len))
    } else {
        PIECE_BYTES / element_size
    }
}

/// A message that is being shipped or collected.
pub(super) struct Cargo {
    transfer: usize,
    peer: usize,
    channel: usize,
    element_size: usize,
    count: usize,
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
        if self.engine.endpoint.network().is_some() { PIECE_BYTES } else { on_one_host }
    }
}

impl Cargo {
    fn new(transfer: usize, peer: usize, offer: Offer, role: Role) -> Option<Self> {
        let (channel, element_size) = (offer.transfer as usize, offer.shipped_size as usize);
        (channel < CHANNELS && (1..=PIECE_BYTES).contains(&element_size)).then(|| Self {
            transfer,
            peer,
            channel,
            element_size,
            count: offer.count as usize,
            left: 0..offer.count as usize,
            pieces: VecDeque::new(),
            role,
        })
    }

    fn start_piece(&mut self, wire: &dyn Wire, phase: &Phase) -> Result<()> {
        let first = self.left.start;
        let count = self.left.len().min(piece_len(wire, self.count, self.element_size));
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
        let mode =
            if count == self.left.len() { Handover::Synchronous } else { Handover::Standard };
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
    /// What an offer of `data` says in [`Offer::shipped_size`].
    pub(super) fn shipped_size(&self, transfer: usize, peer: usize, data: Payload<'_>) -> u64 {
        let size = data.element().size;
        let is_shipped = self.endpoint.index_of(peer).is_none()
            && data.bytes() > self.endpoint.max_payload(peer)
            && transfer < CHANNELS
            && size <= PIECE_BYTES;
        if is_shipped { size as u64 } else { 0 }
    }

    /// Starts to ship what has just been offered.
    pub(super) fn ship(&self, state: &mut State, peer: usize, offer: Offer) {
        let role = Role::Shipping(Retraction::NotAsked);
        self.add_cargo(state, Cargo::new(offer.transfer as usize, peer, offer, role), peer);
    }

    /// Starts to collect a shipped offer for the receive that has admitted it.
    pub(super) fn collect_offer(
        &self,
        state: &mut State,
        number: usize,
        peer: usize,
        offer: Offer,
        envelope: Envelope,
    ) {
        let Phase::Receiving(inbound) = &mut state.transfers[number].phase else {
            unreachable!("a receive admitted the offer")
        };
        inbound.is_collecting = true;
        let size = inbound.sink.element().size;
        let cargo = Cargo::new(number, peer, offer, Role::Collecting(envelope));
        self.add_cargo(state, cargo.filter(|cargo| cargo.element_size == size), peer);
    }

    /// Starts to drop the pieces of a shipped offer.
    pub(super) fn discard(&self, state: &mut State, peer: usize, offer: Offer) {
        // The record keeps the job from ending meanwhile.
        let record = Record { waiter: None, phase: Phase::Done(Ok(Envelope::default())) };
        let cargo = Cargo::new(state.transfers.insert(record), peer, offer, Role::Discarding);
        self.add_cargo(state, cargo, peer);
    }

    /// An error fails the job, which the transfer's waiter then sees.
    fn add_cargo(&self, state: &mut State, cargo: Option<Cargo>, peer: usize) {
        let network = self.endpoint.network().filter(|_| self.endpoint.index_of(peer).is_none());
        let Some((cargo, network)) = cargo.zip(network) else {
            return drop(self.garbled(peer, "a bad offer"));
        };
        state.cargoes.push(cargo);
        if let Err(error) = self.move_cargo(state, network, state.cargoes.len() - 1) {
            self.fail(Cause::Transport, error.to_string());
        }
    }

    /// Takes in the pieces that have finished, and starts the next.
    pub(super) fn move_cargoes(&self, state: &mut State, network: &Network) -> Result<()> {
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
        let most = BYTES_IN_FLIGHT
            / (piece_len(wire, cargo.count, cargo.element_size) * cargo.element_size);
        while cargo.pieces.len() < most && !cargo.left.is_empty() {
            cargo.start_piece(wire, phase)?;
        }
        if let Some(envelope) = cargo.outcome() {
            match state.cargoes.swap_remove(index) {
                Cargo { role: Role::Discarding, transfer, .. } => {
                    drop(state.transfers.remove(transfer))
                }
                Cargo { transfer, .. } => self.finish(state, transfer, Ok(envelope)),
            }
        }
        Ok(())
    }

    /// Notes that a shipped send is to be taken back. Returns whether the receiver must be asked.
    pub(super) fn ask_for_cargo(&self, state: &mut State, number: usize) -> bool {
        let cargo = state.cargoes.iter_mut().find(|cargo| cargo.transfer == number);
        let Some(Cargo { role: Role::Shipping(retraction @ Retraction::NotAsked), .. }) = cargo
        else {
            return false;
        };
        *retraction = Retraction::Asked;
        true
    }

    /// Handles the receiver's answer to that. Gives `None` if it was not asked.
    pub(super) fn on_cargo_answer(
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
