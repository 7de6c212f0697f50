//! Long runs, which the wire carries straight between the origin's buffer and the target's memory.
//!
//! The target keeps the run in its slot [`HOLD`] meanwhile, so each element is still atomic. An accumulate
//! lands in a packet, and is applied from there under the same slot.
//!
//! ```text
//!  put, accumulate                           get
//!  origin              target                origin              target
//!  command, ship  -->  hold, collect         command        -->  hold, ship
//!                 <--  release, answer       collect        <--  answer
//!                                                                release
//! ```
//!
//! The origin waits for each piece to end. So no two of its pieces can be confused on their channel, and a
//! collect is posted only once its ship is.

use std::mem::ManuallyDrop;
use std::ptr::slice_from_raw_parts_mut;
use std::sync::Arc;

use super::client::Remote;
use super::command::{Command, Opcode, UNANSWERED};
use super::proxy::{Context, Outcome, answer};
use super::transfer::{Arrived, pieces};
use crate::Result;
use crate::check::Call;
use crate::element::ElementType;
use crate::transport::{Cause, Handover, ONE_SIDED_CHANNELS, Packet, Shipment};
use crate::window::access::RawAccess;
use crate::window::action::Action;
use crate::window::host_state::HostState;
use crate::window::origin::{ACCESS_TO, Origin, not_attached};
use crate::window::place::{Places, Spot};
use crate::window::stripes::{ANY, HOLD, Waiting};
use crate::window::thresholds::{SHIPPED_BYTES, SHIPPED_OPERAND_BYTES};

const TO_TARGET: usize = ONE_SIDED_CHANNELS[0];
const TO_ORIGIN: usize = ONE_SIDED_CHANNELS[1];
const HANDOVER: Handover = Handover::Synchronous;

/// Whether any bytes are values, and any values are bytes.
fn is_plain(element: &ElementType) -> bool {
    element.shape.any_bits && !element.shape.padded
}

fn piece_bytes(action: Action<'_>) -> usize {
    if matches!(action, Action::Reduce(_)) { SHIPPED_OPERAND_BYTES } else { *SHIPPED_BYTES.end() }
}

/// Ends the job unless it is forgotten, which takes the origin's buffer back from the wire.
struct FailOnDrop<'a>(&'a Origin);

impl Drop for FailOnDrop<'_> {
    fn drop(&mut self) {
        let rank = self.0.world_rank(self.0.rank());
        self.0.comm.engine.fail(Cause::Rank, format!("rank {rank} panicked"));
    }
}

impl Remote<'_> {
    /// Whether an access is a long run. A target without a progress thread could hold one for ever.
    pub(super) fn can_ship(self, access: &RawAccess<'_>) -> bool {
        let (element, RawAccess { operands, results, .. }) =
            (self.origin.state().element(), access);
        access.count * element.size >= *SHIPPED_BYTES.start()
            && is_plain(element)
            && matches!(access.spot.places, Places::From(_))
            && (operands.is_none() || results.is_none())
            && operands.selection.or(results.selection).is_none()
            && self.client.all_have_progress_threads
            && self.client.port.allows_threads()
    }

    /// Carries out an access with commands like `model`.
    ///
    /// # Safety
    ///
    /// `access` is all that `Access` promises, for this window, and [`can_ship`](Self::can_ship) holds.
    pub(super) unsafe fn ship(
        self,
        call: &Call,
        access: &RawAccess<'_>,
        model: Command<'_>,
    ) -> Result<()> {
        let RawAccess { rank, spot, count, action, operands, results } = *access;
        let (element, wire) = (self.origin.state().element(), self.client.port.wire());
        let peer = self.origin.world_rank(rank);
        for positions in pieces(count, action.step_len(piece_bytes(action) / element.size)) {
            let (len, ticket) = (positions.len() * element.size, self.tickets(1));
            let command = Command {
                is_shipped: true,
                region: spot.region,
                first: spot.footprint(positions.clone(), false).span.start as u64,
                count: positions.len() as u64,
                ticket,
                ..model
            };
            self.send_now(call, rank, command)?;
            if action.writes() {
                let bytes = slice_from_raw_parts_mut(operands.at(element, &positions), len);
                // SAFETY: they are plain values, and stay borrowed until this has returned.
                self.await_shipment(call, rank, || unsafe {
                    wire.ship(peer, TO_TARGET, bytes, HANDOVER)
                })?;
            }
            let answer = self.answer(call, rank, ticket)?;
            self.note_answered(rank, ticket);
            if !action.writes() {
                if answer.is_empty() {
                    return Err(not_attached(call, rank));
                }
                let room = slice_from_raw_parts_mut(results.at(element, &positions), len);
                // SAFETY: any bytes are values there, and it stays borrowed until this has returned.
                self.await_shipment(call, rank, || unsafe {
                    wire.collect(peer, TO_ORIGIN, room, HANDOVER)
                })?;
            }
        }
        Ok(())
    }

    /// Once this returns, the wire has done with the bytes of the shipment that `start` made.
    fn await_shipment(
        self,
        call: &Call,
        rank: usize,
        start: impl FnOnce() -> Result<Shipment>,
    ) -> Result<()> {
        let (engine, wire) = (&self.origin.comm.engine, self.client.port.wire());
        // A rank takes its buffers back from the wire only once, when it first sees a failure.
        engine.check_health()?;
        let (guard, mut has_finished) = (FailOnDrop(self.origin), false);
        let outcome = start().and_then(|shipment| {
            self.origin.wait_for(call, (ACCESS_TO, rank), &mut || {
                has_finished = has_finished || wire.has_finished(&shipment);
                has_finished
            })
        });
        std::mem::forget(guard);
        outcome.map_err(|error| engine.fail(Cause::Transport, error.to_string()))
    }
}

/// The piece that a proxy is shipping or collecting.
pub struct InFlight {
    shipment: Shipment,
    /// The run that is held. If its region is not attached, the data is only collected and dropped.
    run: Option<*mut [u8]>,
    /// All that the wire may touch. A job that fails meanwhile leaks it.
    memory: ManuallyDrop<(Arc<HostState>, Packet)>,
}

// SAFETY: the run is in memory that every thread of the host may use, and the slot keeps it for this.
unsafe impl Send for InFlight {}

impl InFlight {
    /// Holds the run of a command, and starts its shipment. If it does not, it says why.
    pub fn start(
        context: &mut Context<'_>,
        (command, action): (&Command<'_>, Action<'_>),
        waiting: &mut Waiting,
    ) -> Result<Result<Self, Outcome>> {
        let (target, element) = (context.target, context.state.element());
        let (first, count) = (command.first as usize, command.count as usize);
        let len = count.saturating_mul(element.size);
        let is_sound = matches!(command.opcode, Opcode::Get | Opcode::Put | Opcode::Reduce)
            && is_plain(element)
            && (1..=piece_bytes(action)).contains(&len)
            && first.checked_add(count).is_some()
            && command.ticket != UNANSWERED;
        if !is_sound {
            return Ok(Err(Outcome::Garbled));
        }
        if !target.words().stripes.may_hold() {
            // It now waits for the slot, and the owner must not wait for it meanwhile.
            target.stop_waiting(waiting);
            return Ok(Err(Outcome::Later));
        }
        let spot = Spot { region: command.region, places: Places::From(first) };
        let footprint = spot.footprint(0..count, action.writes());
        let Some(locked) = target.try_enter(&footprint, ANY, waiting) else {
            return Ok(Err(Outcome::Later));
        };
        // SAFETY: a footprint that is not empty has a stripe. No region is detached while one is held.
        let base = unsafe { target.find(spot.region, footprint.span.end) };
        let run =
            base.map(|base| slice_from_raw_parts_mut(base.wrapping_add(first * element.size), len));
        match run {
            Some(_) => locked.keep(HOLD, &footprint),
            None => drop(locked),
        }

        let (wire, peer) = (context.wire, context.peer);
        let mut memory = ManuallyDrop::new((context.state.clone(), Packet::default()));
        // SAFETY: the slot keeps all who would conflict off the run, which is plain values, until the
        // shipment has finished. Nothing frees the memory before then.
        let shipment = unsafe {
            match (action, run) {
                (Action::Get, None) => {
                    drop(ManuallyDrop::into_inner(memory));
                    return Ok(Err(Outcome::Done));
                }
                (Action::Get, Some(run)) => {
                    (context.reply)(answer(command, &[1]))?;
                    wire.ship(peer, TO_ORIGIN, run, HANDOVER)?
                }
                (Action::Put, Some(run)) => wire.collect(peer, TO_TARGET, run, HANDOVER)?,
                _ => wire.collect(
                    peer,
                    TO_TARGET,
                    slice_from_raw_parts_mut(memory.1.room(len), len),
                    HANDOVER,
                )?,
            }
        };
        Ok(Ok(Self { shipment, run, memory }))
    }

    /// Ends the piece if its shipment has finished, and otherwise gives it back.
    ///
    /// # Safety
    ///
    /// The context's target and wire, and the action, are those that it started with. An op is of the
    /// window's element type.
    pub unsafe fn try_end(
        self,
        context: &mut Context<'_>,
        action: Action<'_>,
    ) -> Result<Result<Outcome, Self>> {
        if !context.wire.has_finished(&self.shipment) {
            return Ok(Err(self));
        }
        let (state, mut packet) = ManuallyDrop::into_inner(self.memory);
        let Some(run) = self.run else {
            return (context.reply)(Command::of(Opcode::Refusal, 0)).map(|()| Ok(Outcome::Done));
        };
        if let Action::Reduce(op) = action {
            let count = run.len() / state.element().size;
            // SAFETY: the wire has filled the room.
            unsafe { packet.set_len(run.len()) };
            let operands =
                Arrived::check(state.element(), count, &packet)?.expect("they are plain");
            // SAFETY: the slot keeps everything else off the run, and both are `count` values.
            unsafe { op.run(run.cast(), run.cast(), operands.start(), count) };
        }
        // SAFETY: the run is not touched again.
        unsafe { context.target.release(1 << HOLD) };
        Ok(Ok(if action.writes() { Outcome::Done } else { Outcome::Answered }))
    }
}
