//! One rank's handle to a window, with the element type erased: it checks calls and carries them out.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use super::access::{Access, Action, NoSuchRegion, Operand, Step};
use super::gate::{ANY, OWNERS, Waiting};
use super::grants::Grants;
use super::guard::Guards;
use super::memory::MAIN;
use super::pane::{Pane, Shared};
use super::place::{Places, Region, Spot};
use super::remote::{Client, Fetch};
use super::setup::Team;
use crate::buffer::Scratch;
use crate::check::Call;
use crate::error::error;
use crate::progress::Engine;
use crate::{Error, Result};

/// Taking a lock stalls a copy at full speed for about 100 ns, so a step on a run takes several.
const BLOCKS_PER_STEP: usize = 4;
/// A step on selected places takes up to all stripes, so it does this many to pay for them.
const SELECTED_PER_STEP: usize = 8192;
/// What a step gathers from a view of the origin's. It stays in the L1 cache.
const STAGED_BYTES: usize = 16 << 10;
/// A loop that only reads a window still runs the engine this often, and yields a shared core.
const READS_PER_POLL: u32 = 64;

pub struct Origin {
    pub engine: Rc<Engine>,
    pub team: Box<dyn Team>,
    /// World ranks.
    pub peers: Rc<[u32]>,
    pub rank: usize,
    pub shared: Arc<Shared>,
    /// The same on all ranks.
    pub id: u64,
    /// How many fences this rank has closed.
    pub fences: Cell<u64>,
    /// The last fence that is known to be over on its own pane.
    settled: Cell<u64>,
    /// How many regions it has attached.
    pub regions: Cell<u64>,
    pub grants: Grants,
    pub guards: Guards,
    /// Set if the window spans hosts.
    pub client: Option<Client>,
    pub keeps_stats: bool,
    reads: Cell<u32>,
}

#[cold]
pub fn not_attached(call: &Call, rank: usize) -> Error {
    error!(InvalidArgument, "{call}: a region of rank {rank} was used, but is not attached")
}

impl Origin {
    pub fn new(
        (engine, team): (&Rc<Engine>, Box<dyn Team>),
        (peers, rank): (&Rc<[u32]>, usize),
        shared: Arc<Shared>,
        id: u64,
        client: Option<Client>,
    ) -> Self {
        Self {
            engine: engine.clone(),
            team,
            peers: peers.clone(),
            rank,
            shared,
            id,
            fences: Cell::new(0),
            settled: Cell::new(0),
            regions: Cell::new(MAIN),
            grants: Grants::new(peers.len()),
            guards: Guards::default(),
            client,
            keeps_stats: engine.keeps_stats(),
            reads: Cell::new(0),
        }
    }

    #[inline]
    pub fn own(&self) -> Pane<'_> {
        self.shared.pane(self.rank).expect("a rank is on its own host")
    }

    #[inline(always)]
    pub fn check_rank(&self, call: &Call, rank: usize) -> Result<()> {
        let size = self.peers.len();
        if rank < size {
            return Ok(());
        }
        Err(error!(InvalidArgument, "{call}: rank {rank} is not among the {size} ranks"))
    }

    /// The length of the main region of a rank that has been checked.
    #[inline]
    pub fn len_of(&self, rank: usize) -> usize {
        self.shared.pane(rank).map_or_else(|| self.shared.members[rank].len, Pane::len)
    }

    /// Checks that `count` elements at a place lie in the memory of `rank`.
    #[inline(always)]
    pub fn locate<'a>(
        &self,
        call: &Call,
        rank: usize,
        (region, places): (Option<&Region>, Places<'a>),
        count: usize,
    ) -> Result<Spot<'a>> {
        self.check_rank(call, rank)?;
        let (what, number, len) = match region {
            None => ("window", MAIN, self.len_of(rank)),
            Some(&Region { number, len, rank: owner, window })
                if (owner, window) == (rank, self.id) =>
            {
                ("region", number, len)
            }
            Some(_) => {
                return Err(error!(
                    InvalidArgument,
                    "{call}: the region is not one that rank {rank} attached to this window"
                ));
            }
        };
        let places = match places {
            Places::From(offset) if offset > len || count > len - offset => {
                return Err(error!(
                    InvalidArgument,
                    "{call}: {count} elements at offset {offset} do not fit the {what} of rank \
                     {rank}, which has {len}"
                ));
            }
            Places::From(_) => places,
            Places::Selected(selection) if selection.len() != count => {
                let selected = selection.len();
                return Err(error!(
                    InvalidArgument,
                    "{call}: the buffer has {count} elements, but {selected} places are selected"
                ));
            }
            Places::Selected(selection) if selection.extent().end > len => {
                let last = selection.extent().end - 1;
                return Err(error!(
                    InvalidArgument,
                    "{call}: the selection reaches index {last}, but the {what} of rank {rank} has \
                     {len} elements"
                ));
            }
            Places::Selected(selection) => {
                selection.as_range().map_or(places, |run| Places::From(run.start))
            }
        };
        Ok(Spot { region: number, places })
    }

    /// Checks a call. Its buffers hold the window's element type.
    #[inline(always)]
    pub fn access<'a>(
        &self,
        call: &Call,
        action: Action,
        (operands, results): (Operand<'a>, Operand<'a>),
        rank: usize,
        at: (Option<&Region>, Places<'a>),
    ) -> Result<Access<'a>> {
        let count = if results.is_none() { operands.len } else { results.len };
        if action.operands(0..count).len() != operands.len {
            let len = operands.len;
            return Err(error!(
                InvalidArgument,
                "{call}: the data has {len} elements, but the result buffer has {count}"
            ));
        }
        let spot = self.locate(call, rank, at, count)?;
        Ok(Access { rank, spot, count, action, operands, results })
    }

    /// Refuses an access that one of this rank's own guards would keep waiting for ever.
    #[inline]
    pub fn check_unguarded(&self, call: &Call, access: &Access<'_>) -> Result<()> {
        if access.rank != self.rank {
            return Ok(());
        }
        let footprint = access.spot.footprint(0..access.count, access.action.writes());
        match self.own().words().gate.barring(&footprint, OWNERS) {
            Some(slot) => Err(self.guarded_by(call, slot)),
            None => Ok(()),
        }
    }

    /// Carries out an access. One that fetches from another host leaves that to be collected.
    #[inline]
    pub fn begin(&self, call: &Call, access: &Access<'_>) -> Result<Option<Fetch>> {
        match self.shared.pane(access.rank) {
            _ if access.count == 0 => Ok(None),
            Some(pane) => self.act_here(call, pane, access).map(|()| None),
            None => self.far().send_access(call, access),
        }
    }

    fn act_here(&self, call: &Call, pane: Pane<'_>, access: &Access<'_>) -> Result<()> {
        let &Access { spot, count, action, operands, results, .. } = access;
        let element = self.shared.element;
        let compares_padding = matches!(action, Action::CompareAndSwap) && element.shape.padded;
        let gathers = operands.selection.is_some() || compares_padding;
        let scatters = results.selection.is_some();
        let mut most = usize::MAX;
        if gathers || scatters {
            most = (STAGED_BYTES / element.size.max(1)).max(2);
        }
        let stage = |needed: bool| needed.then(|| Scratch::for_elements(element, most)).transpose();
        let (gathered, scattered) = (stage(gathers)?, stage(scatters)?);

        let mut first = 0;
        while first < count {
            let room = match spot.places {
                Places::From(offset) => {
                    let stretch = BLOCKS_PER_STEP << self.shared.shift;
                    stretch - ((offset + first) & (stretch - 1))
                }
                Places::Selected(_) => SELECTED_PER_STEP,
            };
            let positions = first..first + room.min(most).min(count - first);
            first = positions.end;
            let step = Step {
                footprint: spot.footprint(positions.clone(), action.writes()),
                action,
                operands: gathered
                    .as_ref()
                    .map_or(operands.at(element, &positions), Scratch::start)
                    .cast_const(),
                results: scattered.as_ref().map_or(results.at(element, &positions), Scratch::start),
            };
            // SAFETY: the promise of `Access`, and each scratch has room for a step. A buffer that lies
            // in this window is behind a guard, which bars a step that would overlap it.
            unsafe {
                if let Some(gathered) = &gathered {
                    operands.read(element, action.operands(positions.clone()), gathered.start());
                }
                let mut waiting = Waiting::default();
                self.retry(call, pane, || step.try_take(pane, (ANY, None), &mut waiting))?
                    .map_err(|NoSuchRegion| not_attached(call, access.rank))?;
                if scatters {
                    results.write(element, positions, step.results);
                }
            }
        }
        Ok(())
    }

    /// Tries until `attempt` succeeds. Whoever can make it succeed wakes the sleepers of `pane`.
    #[inline]
    pub fn retry<R>(
        &self,
        call: &Call,
        pane: Pane<'_>,
        mut attempt: impl FnMut() -> Option<R>,
    ) -> Result<R> {
        let mut outcome = attempt();
        if outcome.is_none() {
            pane.sleepers().insert(self.rank);
            let waited = self.wait(call, &mut || {
                outcome = outcome.take().or_else(&mut attempt);
                outcome.is_some()
            });
            pane.sleepers().remove(self.rank);
            waited?;
        }
        Ok(outcome.expect("the wait is over"))
    }

    /// Advances everything until `is_over` holds. Whoever makes it hold wakes this rank.
    pub fn wait(&self, call: &Call, is_over: &mut dyn FnMut() -> bool) -> Result<()> {
        if is_over() {
            return Ok(());
        }
        self.engine.wait_inside_call(self.engine.site(call), is_over)
    }

    /// Waits until the calls of the last fence have all reached this rank's memory. The rank may have left
    /// the fence sooner.
    #[inline]
    pub fn settle(&self, call: &Call) -> Result<()> {
        let (fence, own) = (self.fences.get(), self.own());
        if self.settled.get() != fence {
            self.wait(call, &mut || own.is_settled(fence))?;
            self.settled.set(fence);
        }
        Ok(())
    }

    /// For a call that reads, and so may be in a loop that waits for another rank.
    #[inline(always)]
    pub fn keep_moving(&self) -> Result<()> {
        self.reads.set(self.reads.get().wrapping_add(1));
        if self.reads.get().is_multiple_of(READS_PER_POLL) {
            return self.engine.poll();
        }
        self.engine.check_health()
    }
}

impl Drop for Origin {
    fn drop(&mut self) {
        self.release_forgotten_guards();
        let was_last = self.shared.leave();
        if self.client.is_some() {
            self.far().leave(was_last);
        }
    }
}
