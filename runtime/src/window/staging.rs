//! The calls of a fence epoch, kept until it closes and then carried out in the fixed order.

use rustc_hash::{FxHashMap, FxHashSet};

use super::access::{Access, Action, Operand};
use super::memory::MAIN;
use super::origin::Origin;
use super::place::{Places, Spot};
use super::remote::{Command, Fetch, Verb};
use super::turn::Role;
use crate::buffer::Selection;
use crate::check::Call;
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

/// An [`Access`] whose buffers stay borrowed until the epoch closes.
struct Staged {
    call: Call,
    rank: usize,
    region: u64,
    offset: usize,
    places: Selected,
    count: usize,
    action: Action,
    source: Source,
    results: (*mut u8, Selected),
    /// The next update of the same rank.
    next: Option<u32>,
}

struct Target {
    rank: usize,
    is_read: bool,
    /// The first and the last of its updates.
    updates: Option<(u32, u32)>,
}

/// A rank, and what this one does to it.
type Sequenced = (usize, Role);

impl Target {
    fn turns(&self) -> impl Iterator<Item = Sequenced> + use<> {
        let reads = self.is_read.then_some((self.rank, Role::Reader));
        reads.into_iter().chain(self.updates.map(|_| (self.rank, Role::Writer)))
    }
}

/// Its lists keep their capacity, so that a steady run of epochs allocates nothing.
#[derive(Default)]
pub struct Staging {
    calls: Vec<Staged>,
    selections: Vec<Selection>,
    targets: Vec<Target>,
    target_of: FxHashMap<usize, usize>,
    /// The turns that stand booked, for even and for odd fences.
    booked: [Vec<Sequenced>; 2],
    /// Empty, except while they are compared with an epoch's.
    stale: FxHashSet<Sequenced>,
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

    /// Whether the indices of one more call fit their types.
    pub fn has_room(&self) -> bool {
        self.calls.len() < MOST_CALLS
    }

    /// Adds a call. `copied` says where its operands are among the epoch's copies, unless lent.
    #[inline]
    pub fn add(&mut self, call: &Call, access: &Access<'_>, copied: Option<usize>) {
        let &Access { rank, spot, count, action, operands, results } = access;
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
            self.targets.push(Target { rank, is_read: false, updates: None });
            self.targets.len() - 1
        });
        match &mut self.targets[at] {
            target if !action.writes() => target.is_read = true,
            Target { updates: Some((_, last)), .. } => {
                self.calls[std::mem::replace(last, number) as usize].next = Some(number)
            }
            target => target.updates = Some((number, number)),
        }
    }

    #[inline(always)]
    fn access(&self, number: usize, copies: *mut u8) -> Access<'_> {
        let Staged { rank, region, offset, places, count, action, source, results, .. } =
            self.calls[number];
        let selection = |at: Selected| at.map(|at| &self.selections[at as usize]);
        let (start, selected) = match source {
            Source::Copied(at) => (copies.wrapping_add(at), None),
            Source::Lent(start, selected) => (start, selected),
        };
        let places = selection(places).map_or(Places::From(offset), Places::Selected);
        let operands = Operand::raw(start, selection(selected), action.operands(0..count).len());
        let results = Operand::raw(results.0, selection(results.1), count);
        Access { rank, spot: Spot { region, places }, count, action, operands, results }
    }

    fn carry_out(&mut self, origin: &Origin, number: usize, copies: *mut u8) {
        match origin.begin(&self.calls[number].call, &self.access(number, copies)) {
            Ok(fetch) => self.fetches.extend(fetch.map(|fetch| (number, fetch))),
            Err(error) => drop(self.error.get_or_insert(error)),
        }
    }

    fn update(&mut self, origin: &Origin, target: usize, copies: *mut u8) {
        let mut next = self.targets[target].updates.take().map(|(first, _)| first);
        while let Some(number) = next {
            self.carry_out(origin, number as usize, copies);
            next = self.calls[number as usize].next;
        }
    }

    /// Closes the epoch, with every other rank.
    ///
    /// # Safety
    ///
    /// The lent buffers are still borrowed, `copies` is the start of the copies, and this rank holds
    /// no guard.
    pub unsafe fn close(&mut self, origin: &Origin, call: &Call, copies: *mut u8) -> Result<()> {
        origin.fences.set(origin.fences.get() + 1);
        self.book(origin, call)?;
        origin.team.barrier(*call, origin.id)?;
        origin.engine.timed(origin.engine.site(call), || self.take_turns(origin, call, copies))
    }

    /// Books this epoch's turns. A booking stands until it is cancelled, so a repeated pattern writes
    /// nothing.
    fn book(&mut self, origin: &Origin, call: &Call) -> Result<()> {
        let (fence, me) = (origin.fences.get(), origin.rank);
        let (booked, stale) = (&mut self.booked[fence as usize % 2], &mut self.stale);

        let mut standing = booked.iter();
        let is_booked = |target: &Target| target.turns().all(|turn| standing.next() == Some(&turn));
        if self.targets.iter().all(is_booked) && standing.next().is_none() {
            return Ok(());
        }
        stale.extend(booked.drain(..));
        booked.extend(self.targets.iter().flat_map(Target::turns));
        for &(rank, role) in booked.iter().filter(|turn| !stale.remove(turn)) {
            match origin.shared.pane(rank) {
                Some(pane) => pane.book(fence, me, role),
                None => origin.far().push(call, rank, Command::of(Verb::Book(role), fence))?,
            }
        }
        for (rank, role) in stale.drain() {
            match origin.shared.pane(rank) {
                Some(pane) => pane.cancel(fence, me, role),
                None => origin.far().push(call, rank, Command::of(Verb::Cancel(role), fence))?,
            }
        }
        origin.flush(call, None)
    }

    fn take_turns(&mut self, origin: &Origin, call: &Call, copies: *mut u8) -> Result<()> {
        self.read_all(origin, call, copies)?;
        self.update_all(origin, call, copies)?;
        for (number, fetch) in &self.fetches {
            let results = self.access(*number, copies).results;
            if let Err(error) = origin.far().collect(&self.calls[*number].call, fetch, results) {
                self.error.get_or_insert(error);
            }
        }
        // Only the target knows whether a region is still attached.
        let may_be_refused = || self.calls.iter().any(|staged| staged.region != MAIN);
        let flushed = match origin.client {
            Some(_) if may_be_refused() => origin.flush(call, None),
            _ => Ok(()),
        };
        // The next fence's barrier says nothing of commands that are still on their way from other hosts.
        if origin.client.is_some() {
            origin.settle(call)?;
        }
        self.error.take().map_or(flushed, Err)
    }

    fn read_all(&mut self, origin: &Origin, call: &Call, copies: *mut u8) -> Result<()> {
        let fence = origin.fences.get();
        for number in 0..self.calls.len() {
            if !self.calls[number].action.writes() {
                self.carry_out(origin, number, copies);
            }
        }
        for &Target { rank, .. } in self.targets.iter().filter(|target| target.is_read) {
            let pass = Command::of(Verb::Pass(Role::Reader), fence);
            match origin.shared.pane(rank) {
                Some(pane) => pane.pass(fence, origin.rank, Role::Reader),
                None => origin.far().send_now(call, rank, pass)?,
            }
        }
        Ok(())
    }

    /// Takes each turn as it comes. The updates of another host wait for their turn there.
    fn update_all(&mut self, origin: &Origin, call: &Call, copies: *mut u8) -> Result<()> {
        let (fence, me) = (origin.fences.get(), origin.rank);
        let is_due = |rank| origin.shared.pane(rank).is_none_or(|pane| pane.is_turn_of(fence, me));
        loop {
            self.targets.retain(|target| target.updates.is_some());
            if self.targets.is_empty() {
                return Ok(());
            }
            origin.wait(call, &mut || self.targets.iter().any(|target| is_due(target.rank)))?;
            for target in 0..self.targets.len() {
                let rank = self.targets[target].rank;
                match origin.shared.pane(rank) {
                    Some(pane) if pane.is_turn_of(fence, me) => {
                        self.update(origin, target, copies);
                        pane.pass(fence, me, Role::Writer);
                    }
                    Some(_) => {}
                    None => {
                        origin.far().push(call, rank, Command::of(Verb::AwaitTurn, fence))?;
                        self.update(origin, target, copies);
                        let pass = Command::of(Verb::Pass(Role::Writer), fence);
                        origin.far().send_now(call, rank, pass)?;
                    }
                }
            }
        }
    }
}
