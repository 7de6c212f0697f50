//! Puts, gets and accumulates to another host, cut into commands.

use std::ops::Range;

use super::client::Remote;
use super::command::{Command, Opcode, UNANSWERED};
use super::registry;
use crate::Result;
use crate::buffer::{Scratch, Selection};
use crate::check::Call;
use crate::element::ElementType;
use crate::error::error;
use crate::op::{Reduction, is_whole_rows};
use crate::transport::MAX_MESSAGE;
use crate::window::access::{Access, RawAccess};
use crate::window::action::Action;
use crate::window::memory::MAIN;
use crate::window::operand::Operand;
use crate::window::origin::not_attached;
use crate::window::place::{Places, Spot};
use crate::window::thresholds::{JOINED_BYTES, SHIPPED_OPERAND_BYTES, SHORT_SELECTION_BYTES};

/// More than a message needs besides the selection and the data of its one command.
const HEAD_ROOM: usize = 256;
/// The most bytes of elements that one command acts on.
pub const PIECE_BYTES: usize = MAX_MESSAGE - HEAD_ROOM;
const LARGEST_ELEMENT: usize = 96 << 10;
const _: () = assert!(LARGEST_ELEMENT <= SHIPPED_OPERAND_BYTES);
// A comparison carries two elements.
const _: () = assert!(2 * LARGEST_ELEMENT + SHORT_SELECTION_BYTES <= PIECE_BYTES);

/// Whether a call to another host may wait for its target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    Blocking,
    /// It is a request, or one of a fence's calls, which must overlap.
    Overlapping,
}

/// The answers that one call is owed, one for each piece.
pub struct Fetch {
    pub count: usize,
    rank: usize,
    first_ticket: u64,
    per_piece: usize,
}

impl Fetch {
    fn last_ticket(&self) -> u64 {
        self.first_ticket + ((self.count - 1) / self.per_piece) as u64
    }
}

pub fn pieces(count: usize, per_piece: usize) -> impl Iterator<Item = Range<usize>> {
    let piece = move |first: usize| (first < count).then(|| first..count.min(first + per_piece));
    std::iter::successors(piece(0), move |last| piece(last.end))
}

/// Whether one command can carry the parameters, and one a row with the list of its places.
fn fits_commands(op: &Reduction) -> bool {
    let row = op.width.saturating_mul(op.element.size + size_of::<u64>());
    op.parameters().len() <= LARGEST_ELEMENT && row <= LARGEST_ELEMENT + size_of::<u64>()
}

fn words_of(selection: &Selection) -> Vec<u8> {
    let mut words = Vec::new();
    selection.encode(&mut words);
    words.into_iter().flat_map(u64::to_le_bytes).collect()
}

/// Bytes from another host that are values of an element type, and aligned for it.
pub struct Arrived<'a> {
    bytes: &'a [u8],
    aligned: Option<Scratch>,
}

impl<'a> Arrived<'a> {
    /// Gives `None` unless `bytes` are exactly `count` values.
    #[inline]
    pub fn check(
        element: &'static ElementType,
        count: usize,
        bytes: &'a [u8],
    ) -> Result<Option<Self>> {
        if count.checked_mul(element.size) != Some(bytes.len()) {
            return Ok(None);
        }
        let mut this = Self { bytes, aligned: None };
        if bytes.as_ptr().addr() & (element.align - 1) != 0 {
            let copy = this.aligned.insert(Scratch::for_elements(element, count)?);
            // SAFETY: the scratch has room for `count` elements.
            unsafe { copy.start().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        }
        // SAFETY: it is an aligned run of `count` elements, all initialised.
        let is_valid = element.shape.any_bits || unsafe { element.all_valid(this.start(), count) };
        Ok(is_valid.then_some(this))
    }

    #[inline]
    pub fn start(&self) -> *const u8 {
        self.aligned.as_ref().map_or(self.bytes.as_ptr(), |copy| copy.start())
    }
}

impl Access<'_> {
    /// Queues an access to another host. It is not empty.
    pub fn send(&self, call: &Call, patience: Patience) -> Result<Option<Fetch>> {
        // SAFETY: it is an access to the window of this origin.
        unsafe { self.origin().remote().send_access(call, self, patience) }
    }
}

impl Remote<'_> {
    /// Queues a short put or accumulate on a run that has been checked, unless the target has yet to
    /// say that it has the op. `data` is its `count` values.
    #[inline(always)]
    pub fn try_update(
        self,
        call: &Call,
        action: Action<'_>,
        (rank, offset): (usize, usize),
        (data, count): (&[u8], usize),
    ) -> Option<Result<()>> {
        let (opcode, detail) = match action {
            Action::Reduce(op) if op.parameters().is_empty() => (Opcode::Reduce, op.fingerprint.0),
            Action::Reduce(op)
                if is_whole_rows(count, op.width) && self.has_parameters(rank, op) =>
            {
                (Opcode::Reduce, op.fingerprint.0)
            }
            Action::Reduce(_) => return None,
            _ => (Opcode::Put, 0),
        };
        let command = Command {
            region: MAIN,
            first: offset as u64,
            count: count as u64,
            data,
            ..Command::of(opcode, detail)
        };
        if self.try_join(rank, &command) {
            return Some(Ok(()));
        }
        let is_known =
            opcode == Opcode::Put || self.client.known.borrow().get(&(rank, detail)) == Some(&true);
        (is_known && data.len() <= JOINED_BYTES).then(|| self.push(call, rank, command))
    }

    /// # Safety
    ///
    /// `access` is all that [`Access`] promises, for this window.
    unsafe fn send_access(
        self,
        call: &Call,
        access: &RawAccess<'_>,
        patience: Patience,
    ) -> Result<Option<Fetch>> {
        let RawAccess { rank, spot, count, action, operands, results } = *access;
        let element = self.origin.state().element();
        if element.size > LARGEST_ELEMENT {
            return Err(error!(
                Limit,
                "{call}: rank {rank} is on another host, so an element may have at most \
                 {LARGEST_ELEMENT} bytes, not {}",
                element.size
            ));
        }
        let (opcode, detail) = match action {
            Action::Get => (Opcode::Get, 0),
            Action::Put => (Opcode::Put, 0),
            Action::CompareAndSwap => (Opcode::CompareAndSwap, 0),
            Action::Reduce(op) if fits_commands(op) && self.has_op(call, rank, op)? => {
                self.send_parameters(call, rank, op)?;
                (Opcode::Reduce, op.fingerprint.0)
            }
            Action::Reduce(op) => {
                // SAFETY: the caller's promise.
                return unsafe { self.reduce_here(call, access, op) }.map(|()| None);
            }
        };
        if patience == Patience::Blocking && self.can_ship(access) {
            // SAFETY: the caller's promise.
            return unsafe { self.ship(call, access, Command::of(opcode, detail)) }.map(|()| None);
        }
        let whole = match spot.places {
            Places::From(_) => Vec::new(),
            Places::Selected(selection) => words_of(selection),
        };
        let (is_list, room) =
            (whole.len() > SHORT_SELECTION_BYTES, self.client.port.request_bytes() - HEAD_ROOM);
        let per_piece = action.step_len(match is_list {
            true => room / (element.size + size_of::<u64>()),
            false => (room - whole.len()) / element.size,
        });
        let fetch = (!results.is_none()).then(|| Fetch {
            count,
            rank,
            first_ticket: self.tickets(count.div_ceil(per_piece)),
            per_piece,
        });
        for (positions, number) in pieces(count, per_piece).zip(0..) {
            let part;
            let (first, selection) = match spot.places {
                Places::From(offset) => (offset + positions.start, &whole),
                Places::Selected(list) if is_list && count > per_piece => {
                    let places: Vec<_> = positions.clone().map(|at| list.place(at)).collect();
                    part = words_of(&Selection::indexed(places)?);
                    (0, &part)
                }
                Places::Selected(_) => (positions.start, &whole),
            };
            let command = Command {
                region: spot.region,
                first: first as u64,
                count: positions.len() as u64,
                ticket: fetch.as_ref().map_or(UNANSWERED, |fetch| fetch.first_ticket + number),
                selection,
                ..Command::of(opcode, detail)
            };
            let push = |data: &[u8]| self.push(call, rank, Command { data, ..command });
            // SAFETY: the promise of `Access` for its operands.
            unsafe { self.with_bytes(operands, action.operands(positions), push) }?;
        }
        Ok(fetch)
    }

    /// Shows `work` some operands as one run of bytes, with the padding zeroed.
    ///
    /// # Safety
    ///
    /// They are values of the window's element type, which nothing changes meanwhile.
    #[inline]
    unsafe fn with_bytes<R>(
        self,
        operands: Operand<'_>,
        positions: Range<usize>,
        work: impl FnOnce(&[u8]) -> Result<R>,
    ) -> Result<R> {
        let element = self.origin.state().element();
        let (mut start, len) = (operands.at(element, &positions), positions.len() * element.size);
        if len == 0 {
            return work(&[]);
        }
        let packed;
        if operands.selection.is_some() || element.shape.padded {
            packed = Scratch::for_elements(element, positions.len())?;
            start = packed.start();
            // SAFETY: the caller's promise, and the scratch has room.
            unsafe { operands.read(element, positions, start) };
        }
        // SAFETY: they are values with no padding, or with zeros for it.
        work(unsafe { std::slice::from_raw_parts(start, len) })
    }

    /// Asks `rank`, once, whether it has an op.
    #[inline]
    fn has_op(self, call: &Call, rank: usize, op: &Reduction) -> Result<bool> {
        let fingerprint = op.fingerprint.0;
        if let Some(&known) = self.client.known.borrow().get(&(rank, fingerprint)) {
            return Ok(known);
        }
        let question =
            Command { first: registry::witness(op), ..Command::of(Opcode::HasOp, fingerprint) };
        // The answer is kept by fingerprint, so that must name one op here too.
        let known = registry::find(fingerprint, op.element).is_some()
            && self.ask(call, rank, question)? == [1];
        self.client.known.borrow_mut().insert((rank, fingerprint), known);
        Ok(known)
    }

    fn has_parameters(self, rank: usize, op: &Reduction) -> bool {
        self.client.parameters.borrow().get(&rank).is_some_and(|sent| sent == op.parameters())
    }

    #[inline]
    fn send_parameters(self, call: &Call, rank: usize, op: &Reduction) -> Result<()> {
        let data = op.parameters();
        if data.is_empty() || self.has_parameters(rank, op) {
            return Ok(());
        }
        data.clone_into(self.client.parameters.borrow_mut().entry(rank).or_default());
        self.push(call, rank, Command { data, ..Command::of(Opcode::Parameters, 0) })
    }

    /// Runs an op that the target can't, on one piece after another that the target holds meanwhile.
    ///
    /// # Safety
    ///
    /// As for [`send_access`](Self::send_access), and `op` is that of the access.
    #[cold]
    unsafe fn reduce_here(self, call: &Call, access: &RawAccess<'_>, op: &Reduction) -> Result<()> {
        let RawAccess { rank, spot, count, operands, results, .. } = *access;
        let element = self.origin.state().element();
        let per_piece = match spot.places {
            Places::From(_) => op.whole_rows(PIECE_BYTES / element.size),
            // A later row may name a place again.
            Places::Selected(_) => op.width,
        };
        let before = Scratch::for_elements(element, per_piece.min(count))?;
        let after = Scratch::for_elements(element, per_piece.min(count))?;
        for positions in pieces(count, per_piece) {
            let len = positions.len();
            let list;
            let (places, span) = match spot.places {
                Places::From(offset) => (
                    Places::From(offset + positions.start),
                    offset + positions.start..offset + positions.end,
                ),
                Places::Selected(selection) => {
                    list = Selection::indexed(Vec::from_iter(
                        positions.clone().map(|at| selection.place(at)),
                    ))?;
                    (Places::Selected(&list), list.extent())
                }
            };
            let [before, after] = [&before, &after].map(|run| Operand::new(run.start(), None, len));
            let spot = Spot { places, ..spot };
            let get = RawAccess {
                rank,
                spot,
                count: len,
                action: Action::Get,
                operands: Operand::NONE,
                results: before,
            };
            let put =
                RawAccess { action: Action::Put, operands: after, results: Operand::NONE, ..get };
            let (region, first, count) = (spot.region, span.start as u64, span.len() as u64);
            self.push(
                call,
                rank,
                Command { region, first, count, ..Command::of(Opcode::Hold, 0) },
            )?;
            // Neither is shipped, which would need the slot that holds the run.
            // SAFETY: the promise of `Access`. Both scratches have room, and each is filled before it
            // is read.
            let reduce = || unsafe {
                let fetch =
                    self.send_access(call, &get, Patience::Overlapping)?.expect("a get fetches");
                self.collect(call, &fetch, before)?;
                operands.read(element, positions.clone(), after.start);
                op.run(after.start, before.start, after.start, len);
                if !results.is_none() {
                    results.write(element, positions, before.start);
                }
                self.send_access(call, &put, Patience::Overlapping)
            };
            reduce().and(self.send_now(call, rank, Command::of(Opcode::Release, 0)))?;
        }
        Ok(())
    }

    /// The elements in an answer. A refusal has none.
    fn elements<'a>(
        self,
        call: &Call,
        rank: usize,
        count: usize,
        answer: &'a [u8],
    ) -> Result<Arrived<'a>> {
        Arrived::check(self.origin.state().element(), count, answer)?.ok_or_else(|| {
            if answer.is_empty() { not_attached(call, rank) } else { self.bad_answer(rank) }
        })
    }

    pub fn has_arrived(self, fetch: &Fetch) -> bool {
        self.is_answered(fetch.last_ticket())
    }

    /// Waits for what a call fetches. It takes every piece, even after one that was refused.
    ///
    /// # Safety
    ///
    /// `results` are elements of the window's type, which nothing else touches meanwhile.
    pub unsafe fn collect(self, call: &Call, fetch: &Fetch, results: Operand<'_>) -> Result<()> {
        assert!(results.len == fetch.count);
        self.send(fetch.rank)?;
        let (element, mut outcome) = (self.origin.state().element(), Ok(()));
        for (positions, ticket) in pieces(fetch.count, fetch.per_piece).zip(fetch.first_ticket..) {
            let answer = self.answer(call, fetch.rank, ticket)?;
            match self.elements(call, fetch.rank, positions.len(), &answer) {
                // SAFETY: the caller's promise, and `values` is a run of as many.
                Ok(values) => unsafe { results.write(element, positions, values.start()) },
                Err(error) => outcome = outcome.and(Err(error)),
            }
        }
        self.note_answered(fetch.rank, fetch.last_ticket());
        outcome
    }
}
