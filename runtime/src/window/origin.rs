//! One rank's handle to a window, with the element type erased: where a call goes, and how it waits.

use std::cell::Cell;
use std::sync::Arc;

use super::direct::LastDirect;
use super::grants::Grants;
use super::guard::Guards;
use super::host_state::HostState;
use super::memory::MAIN;
use super::place::{Destination, Places, Region, Spot};
use super::remote::Client;
use super::target::Target;
use super::thresholds::READS_PER_POLL;
use crate::check::Call;
use crate::comm::Identity;
use crate::error::error;
use crate::{Comm, Error, Result};

/// What a deadlock report says of a wait for a target's lock, guard or answer, on any host.
pub const ACCESS_TO: &str = "access to";

pub struct Origin {
    pub comm: Comm,
    pub identity: Identity,
    /// How many fences this rank has closed.
    pub fences: Cell<u64>,
    /// The last fence that is known to be over on its own memory.
    quiesced: Cell<u64>,
    /// How many regions it has attached.
    pub regions: Cell<u64>,
    pub grants: Grants,
    pub guards: Guards,
    /// Set if the window spans hosts.
    pub client: Option<Client>,
    pub keeps_stats: bool,
    last_direct: LastDirect,
    reads: Cell<u32>,
    state: Arc<HostState>,
    /// This rank's local number.
    number: usize,
}

#[cold]
pub fn not_attached(call: &Call, rank: usize) -> Error {
    error!(InvalidArgument, "{call}: a region of rank {rank} was used, but is not attached")
}

impl Origin {
    pub fn new(
        comm: &Comm,
        identity: Identity,
        state: Arc<HostState>,
        client: Option<Client>,
    ) -> Self {
        Self {
            comm: comm.clone(),
            identity,
            fences: Cell::new(0),
            quiesced: Cell::new(0),
            regions: Cell::new(0),
            grants: Grants::new(state.local_ranks().len()),
            guards: Guards::default(),
            client,
            keeps_stats: comm.engine.keeps_stats(),
            last_direct: LastDirect::default(),
            reads: Cell::new(0),
            number: state.local_ranks().find(comm.rank()).expect("a rank is on its own host"),
            state,
        }
    }

    #[inline(always)]
    pub fn rank(&self) -> usize {
        self.comm.rank()
    }

    #[inline(always)]
    pub fn state(&self) -> &Arc<HostState> {
        &self.state
    }

    #[inline(always)]
    pub fn last_direct(&self) -> &LastDirect {
        &self.last_direct
    }

    /// The state of `rank`, if there is such a rank on this host.
    #[inline(always)]
    pub fn target(&self, rank: usize) -> Option<Target<'_>> {
        self.state.target(rank)
    }

    #[inline]
    pub fn own(&self) -> Target<'_> {
        self.state.numbered(self.number)
    }

    /// The world rank of a rank that has been checked.
    #[inline]
    pub fn world_rank(&self, rank: usize) -> usize {
        self.comm.peers[rank] as usize
    }

    #[inline(always)]
    pub fn check_rank(&self, call: &Call, rank: usize) -> Result<()> {
        self.comm.world_rank(call, rank).map(drop)
    }

    /// The length of a rank's main region.
    #[inline(always)]
    pub fn len_of(&self, call: &Call, rank: usize) -> Result<usize> {
        if let Some(target) = self.target(rank) {
            return Ok(target.len());
        }
        self.check_rank(call, rank)?;
        self.remote().len_of(call, rank)
    }

    /// Checks that `count` elements at a place lie in the memory of `rank`.
    #[inline(always)]
    pub fn locate<'a>(
        &self,
        call: &Call,
        (rank, (region, places)): Destination<'a>,
        count: usize,
    ) -> Result<Spot<'a>> {
        let (what, number, len) = match region {
            None => ("window", MAIN, self.len_of(call, rank)?),
            Some(&Region { number, len, rank: owner, window }) => {
                self.check_rank(call, rank)?;
                if (owner, window) != (rank, self.identity) {
                    return Err(error!(
                        InvalidArgument,
                        "{call}: the region is not one that rank {rank} attached to this window"
                    ));
                }
                ("region", number, len)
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

    /// Tries until `attempt` succeeds. Whoever can make it succeed wakes the sleepers of `target`.
    #[inline]
    pub fn retry<R>(
        &self,
        call: &Call,
        (rank, target): (usize, Target<'_>),
        mut attempt: impl FnMut() -> Option<R>,
    ) -> Result<R> {
        let mut outcome = attempt();
        if outcome.is_none() {
            target.sleepers().insert(self.number);
            let waited = self.wait_for(call, (ACCESS_TO, rank), &mut || {
                outcome = outcome.take().or_else(&mut attempt);
                outcome.is_some()
            });
            target.sleepers().remove(self.number);
            waited?;
        }
        Ok(outcome.expect("the wait is over"))
    }

    /// As [`wait`](Self::wait). A deadlock report says that it is for `what` of `rank`.
    pub fn wait_for(
        &self,
        call: &Call,
        (what, rank): (&'static str, usize),
        is_over: &mut dyn FnMut() -> bool,
    ) -> Result<()> {
        let awaited = &self.comm.engine.awaited;
        awaited.set(Some((what, self.world_rank(rank))));
        let outcome = self.wait(call, is_over);
        awaited.set(None);
        outcome
    }

    /// Advances everything until `is_over` holds. Whoever makes it hold wakes this rank.
    pub fn wait(&self, call: &Call, is_over: &mut dyn FnMut() -> bool) -> Result<()> {
        if is_over() {
            return Ok(());
        }
        let engine = &self.comm.engine;
        engine.wait_inside_call(engine.site(call), is_over)
    }

    /// Waits until the calls of the last fence have all reached this rank's memory. The rank may have left
    /// the fence sooner.
    #[inline]
    pub fn quiesce(&self, call: &Call) -> Result<()> {
        let (fence, own) = (self.fences.get(), self.own());
        if self.quiesced.get() != fence {
            self.wait(call, &mut || own.is_quiescent(fence))?;
            self.quiesced.set(fence);
        }
        Ok(())
    }

    /// For a call that reads, and so may be in a loop that waits for another rank.
    #[inline(always)]
    pub fn keep_moving(&self) -> Result<()> {
        self.reads.set(self.reads.get().wrapping_add(1));
        if self.reads.get().is_multiple_of(READS_PER_POLL) {
            return self.comm.engine.poll();
        }
        self.comm.engine.check_health()
    }
}

impl Drop for Origin {
    fn drop(&mut self) {
        self.release_forgotten_guards();
        if self.client.is_some() {
            self.remote().leave();
        }
    }
}
