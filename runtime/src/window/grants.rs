//! Which ranks a passive or a post/start epoch may access, and how it opens and closes.

use std::cell::{Cell, RefCell};

use super::lock::{Asking, Lock};
use super::origin::Origin;
use super::remote::{Command, Verb};
use crate::Result;
use crate::check::Call;
use crate::error::error;
use crate::progress::Holding;
use crate::transport::sync::Ordering::SeqCst;

/// Why an epoch may access a rank.
#[derive(Clone, Copy)]
enum Grant {
    Locked(Lock),
    Started,
}

/// Which ranks an epoch covers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Locked,
    All,
    Started,
}

pub struct Grants {
    /// One bit for each rank in `list`.
    bits: Box<[Cell<u64>]>,
    list: RefCell<Vec<(usize, Grant)>>,
    /// How many origins this rank has posted to, until it has waited for them.
    exposed: Cell<Option<usize>>,
}

impl Grants {
    pub fn new(ranks: usize) -> Self {
        let bits = vec![Cell::new(0); ranks.div_ceil(64)].into();
        Self { bits, list: RefCell::default(), exposed: Cell::new(None) }
    }

    #[inline(always)]
    pub fn contains(&self, rank: usize) -> bool {
        self.bits.get(rank / 64).is_some_and(|word| word.get() >> (rank % 64) & 1 != 0)
    }

    #[inline]
    fn flip(&self, rank: usize) {
        self.bits[rank / 64].update(|word| word ^ 1 << (rank % 64));
    }

    #[inline]
    fn add(&self, rank: usize, grant: Grant) {
        self.flip(rank);
        self.list.borrow_mut().push((rank, grant));
    }
}

/// An open epoch, which owns the grants made after the first `outer`. A panic gives them up too.
pub struct Opened<'a> {
    origin: &'a Origin,
    call: &'a Call,
    /// The rank of an epoch that locks one.
    only: Option<usize>,
    outer: usize,
    holding: Option<Holding>,
}

impl Opened<'_> {
    #[inline]
    fn give_up(&self) -> Result<()> {
        let (&Self { origin, call, .. }, mut outcome) = (self, Ok(()));
        let list = &mut *origin.grants.list.borrow_mut();
        while list.len() > self.outer
            && let Some((rank, grant)) = list.pop()
        {
            origin.grants.flip(rank);

            match (origin.shared.pane(rank), grant) {
                (Some(pane), Grant::Locked(lock)) => pane.unlock(lock),
                (Some(pane), Grant::Started) => pane.complete(),
                (None, Grant::Locked(_)) => outcome = outcome.and(origin.far().unlock(call, rank)),
                (None, Grant::Started) => {
                    outcome =
                        outcome.and(origin.far().push(call, rank, Command::of(Verb::Complete, 0)))
                }
            }
        }
        outcome
    }

    /// Ends the epoch, once all its calls have taken effect.
    #[inline]
    pub fn close(&self) -> Result<()> {
        let (origin, given_up) = (self.origin, self.give_up());
        if origin.client.is_none() {
            return given_up;
        }
        let flushed = given_up.and(origin.far().flush(self.call, self.only));
        if self.outer == 0 {
            origin.far().forget_answers();
        }
        flushed
    }
}

impl Drop for Opened<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.origin.grants.list.borrow().len() > self.outer {
            // An error here is the job's failure, which the next call reports.
            let _ = self.give_up();
            let _ = self.origin.client.as_ref().map(|_| self.origin.far().send_all());
        }
    }
}

impl Origin {
    #[inline]
    fn open<'a>(&'a self, call: &'a Call, only: Option<usize>) -> Result<Opened<'a>> {
        self.engine.check_health()?;
        let outer = self.grants.list.borrow().len();
        Ok(Opened { origin: self, call, only, outer, holding: None })
    }

    #[inline(always)]
    pub fn open_all<'a>(&'a self, call: &'a Call) -> Result<Opened<'a>> {
        let mut opened = self.open(call, None)?;
        opened.holding = Some(Holding::new(&self.engine, *call, None));
        Ok(opened)
    }

    #[inline(always)]
    pub fn open_locked<'a>(
        &'a self,
        call: &'a Call,
        lock: Lock,
        rank: usize,
    ) -> Result<Opened<'a>> {
        self.check_rank(call, rank)?;
        if self.grants.contains(rank) {
            return Err(error!(
                InvalidArgument,
                "{call}: this rank has already locked rank {rank}"
            ));
        }
        let mut opened = self.open(call, Some(rank))?;
        self.engine.metered(call, 0, || {
            self.take_lock(call, lock, rank)?;
            self.flush(call, Some(rank))
        })?;
        opened.holding = Some(Holding::new(&self.engine, *call, Some(self.peers[rank] as usize)));
        Ok(opened)
    }

    /// On another host, the request only goes ahead of the calls that follow it.
    fn take_lock(&self, call: &Call, lock: Lock, rank: usize) -> Result<()> {
        let (fence, mut asking) = (self.fences.get(), Asking::default());
        match self.shared.pane(rank) {
            Some(pane) => {
                self.retry(call, pane, || pane.try_lock(lock, fence, &mut asking).then_some(()))?
            }
            None => self.far().push(call, rank, Command::of(Verb::Lock(lock), fence))?,
        }
        self.grants.add(rank, Grant::Locked(lock));
        Ok(())
    }

    /// Checks that an epoch covers `rank`.
    #[inline]
    pub fn check_reach(&self, call: &Call, reach: Reach, rank: usize) -> Result<()> {
        self.check_rank(call, rank)?;
        if reach == Reach::All || self.grants.contains(rank) {
            return Ok(());
        }
        let verb = if reach == Reach::Locked { "locked" } else { "started on" };
        Err(error!(InvalidArgument, "{call}: the epoch has not {verb} rank {rank}"))
    }

    /// Makes ready to access `rank`. An epoch on all ranks locks each at its first call.
    #[inline]
    pub fn reach(&self, call: &Call, reach: Reach, rank: usize) -> Result<()> {
        if self.grants.contains(rank) {
            return Ok(());
        }
        self.check_reach(call, reach, rank)?;
        self.take_lock(call, Lock::Shared, rank)
    }

    /// Waits until the calls so far, to one rank or to all, have taken effect.
    #[inline]
    pub fn flush(&self, call: &Call, only: Option<usize>) -> Result<()> {
        if self.client.is_some() { self.far().flush(call, only) } else { Ok(()) }
    }

    fn check_group(&self, call: &Call, ranks: &[usize]) -> Result<()> {
        ranks.iter().try_for_each(|&rank| self.check_rank(call, rank))?;
        // No epoch is open, so the bits are free to find a repeat.
        let new = ranks.iter().take_while(|&&rank| !self.grants.contains(rank));
        let distinct = new.inspect(|&&rank| self.grants.flip(rank)).count();
        ranks[..distinct].iter().for_each(|&rank| self.grants.flip(rank));
        ranks.get(distinct).map_or(Ok(()), |rank| {
            Err(error!(InvalidArgument, "{call}: rank {rank} is named twice"))
        })
    }

    pub fn open_started<'a>(&'a self, call: &'a Call, targets: &[usize]) -> Result<Opened<'a>> {
        self.check_group(call, targets)?;
        let (opened, posted) = (self.open(call, None)?, self.own().posted());
        self.engine.metered(call, 0, || {
            targets.iter().try_for_each(|&rank| {
                self.wait(call, &mut || posted.contains(rank))?;
                posted.remove(rank);
                self.grants.add(rank, Grant::Started);
                Result::<()>::Ok(())
            })
        })?;
        Ok(opened)
    }

    pub fn post(&self, call: &Call, origins: &[usize]) -> Result<()> {
        self.engine.check_health()?;
        self.check_group(call, origins)?;
        if self.grants.exposed.get().is_some() {
            return Err(error!(InvalidArgument, "{call}: the last post has had no `wait`"));
        }
        self.settle(call)?;
        self.grants.exposed.set(Some(origins.len()));
        for &rank in origins {
            match self.shared.pane(rank) {
                Some(pane) => pane.post(self.rank),
                None => self.far().send_now(call, rank, Command::of(Verb::Post, 0))?,
            }
        }
        Ok(())
    }

    /// Ends this rank's exposure, if all its origins have completed.
    pub fn try_end_exposure(&self, call: &Call) -> Result<bool> {
        let Some(origins) = self.grants.exposed.get() else {
            return Err(error!(InvalidArgument, "{call}: no `post` is open on this window"));
        };
        let completed = &self.own().words().completed;
        let is_over = completed.load(SeqCst) as usize >= origins;
        if is_over {
            completed.fetch_sub(origins as u32, SeqCst);
            self.grants.exposed.set(None);
        }
        Ok(is_over)
    }

    pub fn end_exposure(&self, call: &Call) -> Result<()> {
        let (completed, origins) = (&self.own().words().completed, self.grants.exposed.get());
        self.wait(call, &mut || completed.load(SeqCst) as usize >= origins.unwrap_or(0))?;
        self.try_end_exposure(call).map(drop)
    }
}
