//! Acts on a target's memory for one origin on another host, under the same locks as the host's ranks.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::client::Inbox;
use super::command::{Command, Opcode, UNANSWERED};
use super::registry;
use super::shipped::InFlight;
use super::transfer::{Arrived, PIECE_BYTES};
use crate::Result;
use crate::buffer::{Scratch, Selection};
use crate::error::error;
use crate::op::is_whole_rows;
use crate::transport::{Packet, Wire, lock};
use crate::window::action::{Action, NoSuchRegion, Step};
use crate::window::host_state::HostState;
use crate::window::lock::{Asking, Lock, Refused};
use crate::window::order::RemoteOrder;
use crate::window::place::{Places, Spot};
use crate::window::stripes::{ANY, HOLD, OWNERS, Waiting};
use crate::window::target::Target;

/// What a proxy acts on.
pub struct Context<'a> {
    pub state: &'a Arc<HostState>,
    /// One of that state's.
    pub target: Target<'a>,
    pub order: &'a mut RemoteOrder,
    /// The target's own.
    pub inbox: &'a Mutex<Inbox>,
    /// The rank that the proxy acts for.
    pub origin: usize,
    /// Its world rank, and the way there.
    pub peer: usize,
    pub wire: &'a dyn Wire,
    /// Takes an answer for the origin.
    pub reply: &'a mut dyn FnMut(Command<'_>) -> Result<()>,
}

#[derive(Default)]
pub struct Proxy {
    /// Commands that a lock, a guard or a fence's order holds up, and how many bytes of the first are done.
    backlog: VecDeque<Packet>,
    done: usize,
    waiting: Waiting,
    asking: Asking,
    /// Its request for a shared lock gives way to a writer, which only time will end.
    is_held_back: bool,
    lock: Option<Lock>,
    /// The origin holds a run.
    holds: bool,
    parameters: Vec<u8>,
    /// The piece of the first command of the backlog.
    in_flight: Option<InFlight>,
}

/// What became of a command.
pub enum Outcome {
    Done,
    /// It has been answered too.
    Answered,
    Later,
    Garbled,
}

impl Proxy {
    pub fn is_held_up(&self) -> bool {
        !self.backlog.is_empty()
    }

    /// Runs commands from the origin, and keeps any that can't run yet.
    ///
    /// # Safety
    ///
    /// Every context that this proxy gets has the same wire and the same target, which is of its state.
    pub unsafe fn take(&mut self, context: &mut Context<'_>, commands: &[u8]) -> Result<()> {
        let left = if self.is_held_up() { commands } else { self.run(context, commands)? };
        if !left.is_empty() {
            self.backlog.push_back(Packet::copy_of(left));
        }
        Ok(())
    }

    /// Tries the backlog again. Returns whether any of it ran, or will without any rank's doing.
    ///
    /// # Safety
    ///
    /// As for [`take`](Self::take).
    pub unsafe fn resume(&mut self, context: &mut Context<'_>) -> Result<bool> {
        let before = (self.backlog.len(), self.done);
        while let Some(commands) = self.backlog.pop_front() {
            let left = self.run(context, &commands[self.done..])?.len();
            if left > 0 {
                self.done = commands.len() - left;
                self.backlog.push_front(commands);
                break;
            }
            self.done = 0;
        }
        if self.is_held_back {
            std::thread::yield_now();
        }
        Ok(self.is_held_back
            || self.in_flight.is_some()
            || before != (self.backlog.len(), self.done))
    }

    /// Gives the commands from the first that has to wait.
    fn run<'a>(&mut self, context: &mut Context<'_>, mut commands: &'a [u8]) -> Result<&'a [u8]> {
        let origin = context.origin;
        let garbled = || error!(Transport, "a window got a bad command from its rank {origin}");
        while !commands.is_empty() {
            let (command, rest) = Command::decode(commands).ok_or_else(garbled)?;
            match self.obey(context, &command)? {
                Outcome::Done if command.ticket != UNANSWERED => {
                    (context.reply)(answer(&command, &[]))?
                }
                Outcome::Done | Outcome::Answered => {}
                Outcome::Later => break,
                Outcome::Garbled => return Err(garbled()),
            }
            commands = rest;
        }
        Ok(commands)
    }

    fn obey(&mut self, context: &mut Context<'_>, command: &Command<'_>) -> Result<Outcome> {
        let (target, origin) = (context.target, context.origin);
        let detail = command.detail;
        let find_op = || registry::find(detail, target.state().element());
        match command.opcode {
            Opcode::Get => return self.access(context, command, Action::Get),
            Opcode::Put => return self.access(context, command, Action::Put),
            Opcode::Reduce => {
                let op = find_op().and_then(|op| (op.with_parameters)(&self.parameters));
                let op = op.filter(|op| is_whole_rows(command.count as usize, op.width));
                let Some(op) = op else { return Ok(Outcome::Garbled) };
                return self.access(context, command, Action::Reduce(&op));
            }
            Opcode::CompareAndSwap if command.count == 1 => {
                return self.access(context, command, Action::CompareAndSwap);
            }
            Opcode::Parameters => command.data.clone_into(&mut self.parameters),
            Opcode::Hold if !self.holds => return Ok(self.hold(target, command)),
            Opcode::Release if self.holds => {
                self.holds = false;
                // SAFETY: this proxy has the slot, and no reference rests on it.
                unsafe { target.release(1 << HOLD) };
            }
            Opcode::HasOp => {
                let is_known = find_op().is_some_and(|op| registry::witness(op) == command.first);
                (context.reply)(answer(command, &[is_known.into()]))?;
                return Ok(Outcome::Answered);
            }
            Opcode::Len => {
                (context.reply)(answer(command, &(target.len() as u64).to_le_bytes()))?;
                return Ok(Outcome::Answered);
            }
            Opcode::Lock(lock) if self.lock.is_none() => {
                let outcome = target.try_lock(lock, detail, &mut self.asking);
                self.is_held_back = matches!(outcome, Err(Refused::HeldBack(_)));
                if outcome.is_err() {
                    return Ok(Outcome::Later);
                }
                self.lock = Some(lock);
            }
            Opcode::Unlock if let Some(lock) = self.lock.take() => target.unlock(lock),
            Opcode::Book(role) => context.order.book(target, detail, origin, role),
            Opcode::Cancel(role) => context.order.cancel(target, detail, origin, role),
            Opcode::AwaitOrder if !context.order.is_due(target, detail, origin) => {
                return Ok(Outcome::Later);
            }
            Opcode::Finish(role) => context.order.finish(target, detail, origin, role),
            Opcode::Signal(signal) => {
                lock(context.inbox).signals[signal as usize].insert(origin);
                target.wake_owner();
            }
            Opcode::AwaitOrder | Opcode::Flush => {}
            _ => return Ok(Outcome::Garbled),
        }
        Ok(Outcome::Done)
    }

    fn ship(
        &mut self,
        context: &mut Context<'_>,
        command: &Command<'_>,
        action: Action<'_>,
    ) -> Result<Outcome> {
        let piece = match self.in_flight.take() {
            Some(piece) => piece,
            None => match InFlight::start(context, (command, action), &mut self.waiting)? {
                Ok(piece) => piece,
                Err(outcome) => return Ok(outcome),
            },
        };
        // SAFETY: a command that has to wait is tried again before any other, and the contexts are
        // alike. The registry gives ops of the window's element type.
        Ok(unsafe { piece.try_end(context, action) }?.unwrap_or_else(|piece| {
            self.in_flight = Some(piece);
            Outcome::Later
        }))
    }

    fn hold(&mut self, target: Target<'_>, command: &Command<'_>) -> Outcome {
        let (first, count) = (command.first as usize, command.count as usize);
        let Some(end) = first.checked_add(count).filter(|_| count > 0) else {
            return Outcome::Garbled;
        };
        if !target.words().stripes.may_hold() {
            // It now waits for the slot, and the owner must not wait for it meanwhile.
            target.stop_waiting(&mut self.waiting);
            return Outcome::Later;
        }
        let run =
            Spot { region: command.region, places: Places::From(0) }.footprint(first..end, true);
        let Some(locked) = target.try_enter(&run, ANY, &mut self.waiting) else {
            return Outcome::Later;
        };
        locked.keep(HOLD, &run);
        self.holds = true;
        Outcome::Done
    }

    fn access(
        &mut self,
        context: &mut Context<'_>,
        command: &Command<'_>,
        action: Action<'_>,
    ) -> Result<Outcome> {
        if command.is_shipped {
            return self.ship(context, command, action);
        }
        let (target, reply) = (context.target, &mut *context.reply);
        let element = target.state().element();
        let Some((selection, positions)) = places_of(command, element.size) else {
            return Ok(Outcome::Garbled);
        };
        let count = positions.len();
        let operands = Arrived::check(element, action.operands(0..count).len(), command.data)?;
        let must_fetch = matches!(action, Action::Get | Action::CompareAndSwap);
        let fetches = command.ticket != UNANSWERED && !matches!(action, Action::Put);
        let Some(operands) = operands.filter(|_| fetches || !must_fetch) else {
            return Ok(Outcome::Garbled);
        };
        let results = fetches.then(|| Scratch::for_elements(element, count)).transpose()?;
        let places = selection.as_ref().map_or(Places::From(0), Places::Selected);
        let step = Step {
            footprint: Spot { region: command.region, places }
                .footprint(positions, action.writes()),
            action,
            operands: operands.start(),
            results: results.as_ref().map_or(std::ptr::null_mut(), Scratch::start),
        };
        let among = if self.holds { OWNERS } else { ANY };
        // SAFETY: there are places, the op and the operands were checked against the element type, and
        // there is room for the results if the action needs any.
        let Some(taken) = (unsafe { step.try_take(target, among, &mut self.waiting) }) else {
            return Ok(Outcome::Later);
        };
        match (taken, results) {
            (Ok(()), Some(results)) => {
                // SAFETY: the step has written `count` elements there, with their padding zeroed.
                let bytes =
                    unsafe { std::slice::from_raw_parts(results.start(), count * element.size) };
                reply(answer(command, bytes))?;
                return Ok(Outcome::Answered);
            }
            (Err(NoSuchRegion), None) => reply(Command::of(Opcode::Refusal, 0))?,
            _ => {}
        }
        Ok(Outcome::Done)
    }
}

pub fn answer<'a>(command: &Command<'_>, data: &'a [u8]) -> Command<'a> {
    Command { ticket: command.ticket, data, ..Command::of(Opcode::Answer, 0) }
}

/// A command's selection and its positions in that, or its offsets. They are not empty, and fit a piece.
fn places_of(
    command: &Command<'_>,
    element_bytes: usize,
) -> Option<(Option<Selection>, std::ops::Range<usize>)> {
    let (first, count) =
        (usize::try_from(command.first).ok()?, usize::try_from(command.count).ok()?);
    let positions = first..first.checked_add(count)?;
    if !(1..=PIECE_BYTES).contains(&count.checked_mul(element_bytes)?) {
        return None;
    }
    if command.selection.is_empty() {
        return Some((None, positions));
    }
    let words: Vec<_> =
        command.selection.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
    let (selection, _) = Selection::decode(&words)?;
    (positions.end <= selection.len()).then_some((Some(selection), positions))
}
