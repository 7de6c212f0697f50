//! The calls of a fence epoch, kept until it closes and then carried out in the fixed order.

use rustc_hash::{FxHashMap, FxHashSet};

use super::access::{Access, RawAccess};
use super::action::Action;
use super::memory::MAIN;
use super::operand::Operand;
use super::order::Role;
use super::origin::Origin;
use super::place::{Places, Spot};
use super::remote::{Command, Fetch, Opcode, Patience};
use crate::buffer::Selection;
use crate::check::{Call, Signature};
use crate::op::Reduction;
use crate::{Error, Result};

/// The most calls of one epoch. Each keeps up to three selections, which a `u32` counts.
pub const MOST_CALLS: usize = 1 << 30;

/// An index into [`Staging::selections`].
type Selected = Option<u32>;

/// Where a staged call's operands are.
#[derive(Clone, Copy)]
enum Source {
    /// At this byte of the epoch's copies.
    Copied(usize),
    Lent(*mut u8, Selected),
}

#[derive(Clone, Copy)]
enum StagedAction {
    WithoutOp(Action<'static>),
    /// An index into [`Staging::ops`].
    Reduce(u32),
}

/// An [`Access`] whose buffers stay borrowed until the epoch closes.
struct Staged {
    call: Call,
    rank: usize,
    region: u64,
    offset: usize,
    places: Selected,
    count: usize,
    action: StagedAction,
    source: Source,
    results: (*mut u8, Selected),
    /// The next update of the same rank.
    next: Option<u32>,
}

/// A rank that the epoch's calls go to.
struct Visited {
    rank: usize,
    is_read: bool,
    /// The first and the last of its updates.
    updates: Option<(u32, u32)>,
}

/// A rank, and what this one does to it.
type Booking = (usize, Role);

impl Visited {
    fn bookings(&self) -> impl Iterator<Item = Booking> + use<> {
        let reads = self.is_read.then_some((self.rank, Role::Reader));
        reads.into_iter().chain(self.updates.map(|_| (self.rank, Role::Writer)))
    }
}

/// Its lists keep their capacity, so that a steady run of epochs allocates nothing.
#[derive(Default)]
pub struct Staging {
    calls: Vec<Staged>,
    selections: Vec<Selection>,
    ops: Vec<Reduction>,
    targets: Vec<Visited>,
    target_of: FxHashMap<usize, usize>,
    /// The bookings that stand, for even and for odd fences.
    booked: [Vec<Booking>; 2],
    /// Empty, except while they are compared with an epoch's.
    stale: FxHashSet<Booking>,
    /// The calls whose results come from another host.
    fetches: Vec<(usize, Fetch)>,
    /// The first call that could not be carried out. The others still are.
    error: Option<Error>,
}

impl Staging {
    #[inline]
    pub fn clear(&mut self) {
        self.calls.clear();
        self.selections.clear();
        self.ops.clear();
        self.targets.clear();
        self.target_of.clear();
        self.fetches.clear();
        self.error = None;
    }

    #[inline]
    fn keep(&mut self, selection: Option<&Selection>) -> Selected {
        self.selections.push(selection?.clone());
        Some(self.selections.len() as u32 - 1)
    }

    #[inline]
    fn keep_action(&mut self, action: Action<'_>) -> StagedAction {
        StagedAction::WithoutOp(match action {
            Action::Get => Action::Get,
            Action::Put => Action::Put,
            Action::CompareAndSwap => Action::CompareAndSwap,
            Action::Reduce(op) => {
                if self.ops.last().is_none_or(|last| !last.is(op)) {
                    self.ops.push(op.clone());
                }
                return StagedAction::Reduce(self.ops.len() as u32 - 1);
            }
        })
    }

    /// Whether the indices of one more call fit their types.
    pub fn has_room(&self) -> bool {
        self.calls.len() < MOST_CALLS
    }

    /// Adds a call. `copied` says where its operands are among the epoch's copies, unless lent.
    #[inline]
    pub fn add(&mut self, call: &Call, access: &Access<'_>, copied: Option<usize>) {
        let RawAccess { rank, spot, count, action, operands, results } = **access;
        let (writes, action) = (action.writes(), self.keep_action(action));
        let (offset, places) = match spot.places {
            Places::From(offset) => (offset, None),
            Places::Selected(selection) => (0, self.keep(Some(selection))),
        };
        let source = match copied {
            Some(at) => Source::Copied(at),
            None => Source::Lent(operands.start, self.keep(operands.selection)),
        };
        let results = (results.start, self.keep(results.selection));
        let (number, region, call) = (self.calls.len() as u32, spot.region, *call);
        let next = None;
        self.calls.push(Staged {
            call,
            rank,
            region,
            offset,
            places,
            count,
            action,
            source,
            results,
            next,
        });

        let at = *self.target_of.entry(rank).or_insert_with(|| {
            self.targets.push(Visited { rank, is_read: false, updates: None });
            self.targets.len() - 1
        });
        match &mut self.targets[at] {
            target if !writes => target.is_read = true,
            Visited { updates: Some((_, last)), .. } => {
                self.calls[std::mem::replace(last, number) as usize].next = Some(number)
            }
            target => target.updates = Some((number, number)),
        }
    }

    #[inline(always)]
    fn access(&self, number: usize, copies: *mut u8) -> RawAccess<'_> {
        let Staged { rank, region, offset, places, count, action, source, results, .. } =
            self.calls[number];
        let action = match action {
            StagedAction::WithoutOp(action) => action,
            StagedAction::Reduce(at) => Action::Reduce(&self.ops[at as usize]),
        };
        let selection = |at: Selected| at.map(|at| &self.selections[at as usize]);
        let (start, selected) = match source {
            Source::Copied(at) => (copies.wrapping_add(at), None),
            Source::Lent(start, selected) => (start, selected),
        };
        let places = selection(places).map_or(Places::From(offset), Places::Selected);
        let operands = Operand::new(start, selection(selected), action.operands(0..count).len());
        let results = Operand::new(results.0, selection(results.1), count);
        RawAccess { rank, spot: Spot { region, places }, count, action, operands, results }
    }

    /// Closes the epoch, with every other rank.
    ///
    /// # Safety
    ///
    /// Each call is for the window of `origin`. Its results and any
    /// lent data are still borrowed, and any copy lies where it said, from `copies`.
    pub unsafe fn close(&mut self, origin: &Origin, call: &Call, copies: *mut u8) -> Result<()> {
        origin.fences.update(|count| count + 1);
        let (fence, position) = (origin.fences.get(), origin.own().position_of(origin.rank()));
        let mut closing = Closing { staging: self, origin, call, copies, fence, position };
        closing.book()?;
        origin.comm.meet(*call, Signature::window(origin.identity.serial))?;
        let engine = &origin.comm.engine;
        engine.timed(engine.site(call), || closing.carry_out_all())
    }
}

/// An epoch that is closing. It stands for the promise of [`Staging::close`].
struct Closing<'a> {
    staging: &'a mut Staging,
    origin: &'a Origin,
    call: &'a Call,
    copies: *mut u8,
    fence: u64,
    /// This rank's, on every target of its host.
    position: usize,
}

impl Closing<'_> {
    /// A booking stands until it is cancelled, so a repeated pattern writes nothing.
    fn book(&mut self) -> Result<()> {
        let Self { origin, call, fence, position, .. } = *self;
        let Staging { booked, stale, targets, .. } = &mut *self.staging;
        let booked = &mut booked[fence as usize % 2];
        if targets.iter().flat_map(Visited::bookings).eq(booked.iter().copied()) {
            return Ok(());
        }
        stale.extend(booked.drain(..));
        booked.extend(targets.iter().flat_map(Visited::bookings));
        let push = |rank, opcode| origin.remote().push(call, rank, Command::of(opcode, fence));
        for &(rank, role) in booked.iter().filter(|booking| !stale.remove(booking)) {
            match origin.target(rank) {
                Some(target) => target.book(fence, position, role),
                None => push(rank, Opcode::Book(role))?,
            }
        }
        for (rank, role) in stale.drain() {
            match origin.target(rank) {
                Some(target) => target.cancel(fence, position, role),
                None => push(rank, Opcode::Cancel(role))?,
            }
        }
        origin.flush(call, None)
    }

    fn carry_out_all(&mut self) -> Result<()> {
        self.read_all()?;
        self.update_all()?;
        let Self { origin, call, copies, .. } = *self;
        let staging = &mut *self.staging;
        for (number, fetch) in &staging.fetches {
            let (call, results) =
                (&staging.calls[*number].call, staging.access(*number, copies).results);
            // SAFETY: they are the results of the call that fetches, and are still borrowed.
            if let Err(error) = unsafe { origin.remote().collect(call, fetch, results) } {
                staging.error.get_or_insert(error);
            }
        }
        let mut flushed = Ok(());
        if origin.client.is_some() {
            // Only the target knows whether a region is still attached.
            if staging.calls.iter().any(|staged| staged.region != MAIN) {
                flushed = origin.flush(call, None);
            }
            // The next fence's barrier says nothing of commands that are still on their way.
            origin.quiesce(call)?;
        }
        staging.error.take().map_or(flushed, Err)
    }

    fn carry_out(&mut self, number: usize) {
        let staging = &mut *self.staging;
        // SAFETY: it was an access to this window, and its buffers are still borrowed or were copied.
        let access = unsafe { Access::from_raw(self.origin, staging.access(number, self.copies)) };
        match access.begin(&staging.calls[number].call, Patience::Overlapping) {
            Ok(fetch) => staging.fetches.extend(fetch.map(|fetch| (number, fetch))),
            Err(error) => drop(staging.error.get_or_insert(error)),
        }
    }

    /// Tells `rank` that this one has finished in a role.
    #[inline]
    fn finish(&self, rank: usize, role: Role) -> Result<()> {
        let Self { origin, call, fence, position, .. } = *self;
        match origin.target(rank) {
            Some(target) => target.finish(fence, position, role),
            None => {
                origin.remote().send_now(call, rank, Command::of(Opcode::Finish(role), fence))?
            }
        }
        Ok(())
    }

    fn read_all(&mut self) -> Result<()> {
        for number in 0..self.staging.calls.len() {
            if matches!(self.staging.calls[number].action, StagedAction::WithoutOp(Action::Get)) {
                self.carry_out(number);
            }
        }
        let mut read = self.staging.targets.iter().filter(|target| target.is_read);
        read.try_for_each(|target| self.finish(target.rank, Role::Reader))
    }

    /// Updates each target as it comes due. The updates of another host wait there.
    fn update_all(&mut self) -> Result<()> {
        let Self { origin, call, fence, position, .. } = *self;
        let is_due = |rank| origin.target(rank).is_none_or(|it| it.is_due(fence, position));
        loop {
            let targets = &mut self.staging.targets;
            targets.retain(|target| target.updates.is_some());
            if targets.is_empty() {
                return Ok(());
            }
            origin.wait(call, &mut || targets.iter().any(|target| is_due(target.rank)))?;
            for at in 0..targets.len() {
                let Visited { rank, ref mut updates, .. } = self.staging.targets[at];
                let Some((first, _)) = updates.take_if(|_| is_due(rank)) else { continue };
                if origin.target(rank).is_none() {
                    origin.remote().push(call, rank, Command::of(Opcode::AwaitOrder, fence))?;
                }
                let mut next = Some(first);
                while let Some(number) = next {
                    self.carry_out(number as usize);
                    next = self.staging.calls[number as usize].next;
                }
                self.finish(rank, Role::Writer)?;
            }
        }
    }
}
