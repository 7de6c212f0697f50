//! Acts on a target's pane for one origin on another host, under the same locks as the host's ranks.

use std::collections::VecDeque;

use super::catalogue;
use super::command::{Command, UNANSWERED, Verb};
use super::transfer::{Arrived, PIECE_BYTES};
use crate::Result;
use crate::buffer::{Scratch, Selection};
use crate::error::error;
use crate::transport::Packet;
use crate::window::access::{Action, NoSuchRegion, Step};
use crate::window::gate::{ANY, HOLD, OWNERS, Waiting};
use crate::window::lock::{Asking, Lock};
use crate::window::pane::Pane;
use crate::window::place::{Places, Spot};

/// Takes an answer for the origin.
pub type Reply<'a> = &'a mut dyn FnMut(Command<'_>) -> Result<()>;

#[derive(Default)]
pub struct Proxy {
    /// Commands that a lock, a guard or a turn holds up, and how many bytes of the first are done.
    backlog: VecDeque<Packet>,
    done: usize,
    waiting: Waiting,
    asking: Asking,
    lock: Option<Lock>,
    /// The region, the offset and the length of the run that the origin holds.
    held: Option<[u64; 3]>,
}

/// What became of a command.
enum Outcome {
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

    /// Runs commands from `origin`, and keeps any that can't run yet.
    pub fn take(
        &mut self,
        pane: Pane<'_>,
        origin: usize,
        commands: &[u8],
        reply: Reply<'_>,
    ) -> Result<()> {
        let left =
            if self.is_held_up() { commands } else { self.run(pane, origin, commands, reply)? };
        if !left.is_empty() {
            self.backlog.push_back(Packet::copy_of(left));
        }
        Ok(())
    }

    /// Tries the backlog again. Returns whether any of it ran.
    pub fn resume(&mut self, pane: Pane<'_>, origin: usize, reply: Reply<'_>) -> Result<bool> {
        let before = (self.backlog.len(), self.done);
        while let Some(commands) = self.backlog.pop_front() {
            let left = self.run(pane, origin, &commands[self.done..], reply)?.len();
            if left > 0 {
                self.done = commands.len() - left;
                self.backlog.push_front(commands);
                break;
            }
            self.done = 0;
        }
        Ok(before != (self.backlog.len(), self.done))
    }

    /// Gives the commands from the first that has to wait.
    fn run<'a>(
        &mut self,
        pane: Pane<'_>,
        origin: usize,
        mut commands: &'a [u8],
        reply: Reply<'_>,
    ) -> Result<&'a [u8]> {
        let garbled = || error!(Transport, "a window got a bad command from its rank {origin}");
        while !commands.is_empty() {
            let (command, rest) = Command::decode(commands).ok_or_else(garbled)?;
            match self.obey(pane, origin, &command, reply)? {
                Outcome::Done if command.ticket != UNANSWERED => reply(answer(&command, &[]))?,
                Outcome::Done | Outcome::Answered => {}
                Outcome::Later => break,
                Outcome::Garbled => return Err(garbled()),
            }
            commands = rest;
        }
        Ok(commands)
    }

    fn obey(
        &mut self,
        pane: Pane<'_>,
        origin: usize,
        command: &Command<'_>,
        reply: Reply<'_>,
    ) -> Result<Outcome> {
        let (detail, run) = (command.detail, [command.region, command.first, command.count]);
        let find_op = || catalogue::find(detail, pane.shared.element);
        let is_run = command.selection.is_empty();
        let mut access = |action| self.access(pane, command, action, reply);
        match command.verb {
            Verb::Get => return access(Action::Get),
            Verb::Put => return access(Action::Put),
            Verb::Reduce => {
                return find_op().map(Action::Reduce).map_or(Ok(Outcome::Garbled), access);
            }
            Verb::CompareAndSwap if command.count == 1 => return access(Action::CompareAndSwap),
            Verb::Hold if is_run => {
                if self.held.is_some() {
                    return Ok(Outcome::Garbled);
                }
                if pane.words().gate.may_hold() {
                    return self.access(pane, command, Action::Get, reply);
                }
                // It now waits for the slot, and the owner must not wait for it meanwhile.
                pane.stop_waiting(&mut self.waiting);
                return Ok(Outcome::Later);
            }
            Verb::Release if is_run && self.held == Some(run) => {
                let outcome = self.access(pane, command, Action::Put, reply)?;
                if !matches!(outcome, Outcome::Later) {
                    self.held = None;
                    pane.release(1 << HOLD);
                }
                return Ok(outcome);
            }
            Verb::Knows => {
                reply(answer(command, &[find_op().is_some().into()]))?;
                return Ok(Outcome::Answered);
            }
            Verb::Lock(lock) if self.lock.is_none() => {
                if !pane.try_lock(lock, detail, &mut self.asking) {
                    return Ok(Outcome::Later);
                }
                self.lock = Some(lock);
            }
            Verb::Unlock if let Some(lock) = self.lock.take() => pane.unlock(lock),
            Verb::Book(role) => pane.book(detail, origin, role),
            Verb::Cancel(role) => pane.cancel(detail, origin, role),
            Verb::AwaitTurn if !pane.is_turn_of(detail, origin) => return Ok(Outcome::Later),
            Verb::Pass(role) => pane.pass(detail, origin, role),
            Verb::Post => pane.post(origin),
            Verb::Complete => pane.complete(),
            Verb::AwaitTurn | Verb::Flush => {}
            _ => return Ok(Outcome::Garbled),
        }
        Ok(Outcome::Done)
    }

    fn access(
        &mut self,
        pane: Pane<'_>,
        command: &Command<'_>,
        action: Action,
        reply: Reply<'_>,
    ) -> Result<Outcome> {
        let element = pane.shared.element;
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
                .footprint(positions, action.writes() || command.verb == Verb::Hold),
            action,
            operands: operands.start(),
            results: results.as_ref().map_or(std::ptr::null_mut(), Scratch::start),
        };
        let slots = match command.verb {
            Verb::Hold => (ANY, Some(HOLD)),
            Verb::Release => (OWNERS, None),
            _ => (ANY, None),
        };
        // SAFETY: there are places, the op and the operands were checked against the element type, and
        // there is room for the results if the action needs any.
        let Some(taken) = (unsafe { step.try_take(pane, slots, &mut self.waiting) }) else {
            return Ok(Outcome::Later);
        };
        match (taken, results) {
            (Ok(()), Some(results)) => {
                if command.verb == Verb::Hold {
                    self.held = Some([command.region, command.first, command.count]);
                }
                // SAFETY: the step has written `count` elements there, with their padding zeroed.
                let bytes =
                    unsafe { std::slice::from_raw_parts(results.start(), count * element.size) };
                reply(answer(command, bytes))?;
                return Ok(Outcome::Answered);
            }
            (Err(NoSuchRegion), None) => reply(Command::of(Verb::Refusal, 0))?,
            _ => {}
        }
        Ok(Outcome::Done)
    }
}

fn answer<'a>(command: &Command<'_>, data: &'a [u8]) -> Command<'a> {
    Command { ticket: command.ticket, data, ..Command::of(Verb::Answer, 0) }
}

/// A command's selection and its positions in that, or its offsets. They are not empty, and fit a piece.
fn places_of(
    command: &Command<'_>,
    element_bytes: usize,
) -> Option<(Option<Selection>, std::ops::Range<usize>)> {
    let (first, count) =
        (usize::try_from(command.first).ok()?, usize::try_from(command.count).ok()?);
    let positions = first..first.checked_add(count)?;
    if !(1..=PIECE_BYTES).contains(&count.checked_mul(element_bytes.max(1))?) {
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
