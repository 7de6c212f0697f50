//! Which ranks a passive or a post/start epoch may access, and how it opens and closes.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashSet;

use super::lock::{Asking, Lock, Refused};
use super::origin::Origin;
use super::remote::{Command, Opcode};
use super::target::{Signal, Target};
use super::thresholds::{FIRST_HOLD_BACK, HOLD_BACK_NAP};
use crate::Result;
use crate::check::Call;
use crate::error::error;
use crate::progress::Holding;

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
    list: RefCell<Vec<(usize, Grant)>>,
    /// The ranks of the list that are on this host, as a bit for each local number.
    local: Box<[Cell<u64>]>,
    /// The others.
    remote: RefCell<FxHashSet<usize>>,
    /// Whether this rank has posted, and not yet waited.
    is_exposed: Cell<bool>,
    /// The origins of that post that are not yet known to have completed.
    origins: RefCell<Vec<usize>>,
}

impl Grants {
    pub fn new(local_ranks: usize) -> Self {
        let local = vec![Cell::new(0); local_ranks.div_ceil(64)].into();
        let (list, remote, is_exposed, origins) = Default::default();
        Self { list, local, remote, is_exposed, origins }
    }

    #[inline(always)]
    pub fn covers_local(&self, target: Target<'_>) -> bool {
        let number = target.number();
        self.local.get(number / 64).is_some_and(|word| word.get() >> (number % 64) & 1 != 0)
    }

    #[inline]
    pub fn covers_remote(&self, rank: usize) -> bool {
        self.remote.borrow().contains(&rank)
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
            origin.flip_grant(rank);
            match (grant, origin.target(rank)) {
                (Grant::Locked(lock), Some(target)) => target.unlock(lock),
                (Grant::Locked(_), None) => {
                    outcome = outcome.and(origin.remote().unlock(call, rank))
                }
                (Grant::Started, _) => {
                    outcome = outcome.and(origin.signal(call, rank, Signal::Completed))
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
        let flushed = given_up.and(origin.remote().flush(self.call, self.only));
        if self.outer > 0 {
            return flushed;
        }
        flushed.and(origin.remote().discard_answers(self.call))
    }
}

impl Drop for Opened<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.origin.grants.list.borrow().len() > self.outer {
            // An error here is the job's failure, which the next call reports.
            let _ = self.give_up();
            let _ = self.origin.client.as_ref().map(|_| self.origin.remote().send_all());
        }
    }
}

impl Origin {
    #[inline]
    fn is_granted(&self, rank: usize) -> bool {
        match self.target(rank) {
            Some(target) => self.grants.covers_local(target),
            None => self.grants.covers_remote(rank),
        }
    }

    #[inline]
    fn flip_grant(&self, rank: usize) {
        let Grants { local, remote, .. } = &self.grants;
        self.last_direct().forget();
        if let Some(number) = self.target(rank).map(Target::number) {
            local[number / 64].update(|word| word ^ 1 << (number % 64));
        } else if !remote.borrow_mut().remove(&rank) {
            remote.borrow_mut().insert(rank);
        }
    }

    #[inline]
    fn grant(&self, rank: usize, grant: Grant) {
        self.flip_grant(rank);
        self.grants.list.borrow_mut().push((rank, grant));
    }

    #[inline]
    fn open<'a>(&'a self, call: &'a Call, only: Option<usize>) -> Result<Opened<'a>> {
        self.comm.engine.check_health()?;
        let outer = self.grants.list.borrow().len();
        Ok(Opened { origin: self, call, only, outer, holding: None })
    }

    #[inline(always)]
    pub fn open_all<'a>(&'a self, call: &'a Call) -> Result<Opened<'a>> {
        let mut opened = self.open(call, None)?;
        opened.holding = Some(Holding::new(&self.comm.engine, *call, None));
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
        if self.is_granted(rank) {
            return Err(error!(
                InvalidArgument,
                "{call}: this rank has already locked rank {rank}"
            ));
        }
        let mut opened = self.open(call, Some(rank))?;
        self.comm.engine.metered(call, 0, || {
            self.take_lock(call, lock, rank)?;
            self.flush(call, Some(rank))
        })?;
        opened.holding = Some(Holding::new(&self.comm.engine, *call, Some(self.world_rank(rank))));
        Ok(opened)
    }

    /// On another host, the request only goes ahead of the calls that follow it.
    fn take_lock(&self, call: &Call, lock: Lock, rank: usize) -> Result<()> {
        match self.target(rank) {
            Some(target) => self.take_local_lock(call, lock, (rank, target))?,
            None => {
                let command = Command::of(Opcode::Lock(lock), self.fences.get());
                self.remote().push(call, rank, command)?
            }
        }
        self.grant(rank, Grant::Locked(lock));
        Ok(())
    }

    #[inline]
    fn take_local_lock(&self, call: &Call, lock: Lock, of: (usize, Target<'_>)) -> Result<()> {
        let mut asking = Asking::default();
        let mut attempt = || match of.1.try_lock(lock, self.fences.get(), &mut asking) {
            Ok(()) => Some(None),
            Err(Refused::HeldBack(waited)) => Some(Some(waited)),
            Err(Refused::Taken) => None,
        };
        // A rank that is held back stays out of the engine's wait, where it would count as stuck.
        while let Some(waited) = self.retry(call, of, &mut attempt)? {
            self.comm.engine.poll()?;
            if waited < FIRST_HOLD_BACK {
                std::thread::yield_now();
            } else {
                std::thread::sleep(HOLD_BACK_NAP);
            }
        }
        Ok(())
    }

    /// Checks that an epoch covers `rank`.
    #[inline]
    pub fn check_reach(&self, call: &Call, reach: Reach, rank: usize) -> Result<()> {
        self.check_rank(call, rank)?;
        if reach == Reach::All || self.is_granted(rank) {
            return Ok(());
        }
        let opened = if reach == Reach::Locked { "locked" } else { "started on" };
        Err(error!(InvalidArgument, "{call}: the epoch has not {opened} rank {rank}"))
    }

    /// Makes ready to access `rank`. An epoch on all ranks locks each at its first call.
    #[inline]
    pub fn reach(&self, call: &Call, reach: Reach, rank: usize) -> Result<()> {
        if self.is_granted(rank) {
            return Ok(());
        }
        self.check_reach(call, reach, rank)?;
        self.take_lock(call, Lock::Shared, rank)
    }

    /// Waits until the calls so far, to one rank or to all, have taken effect.
    #[inline]
    pub fn flush(&self, call: &Call, only: Option<usize>) -> Result<()> {
        if self.client.is_some() { self.remote().flush(call, only) } else { Ok(()) }
    }

    pub fn flush_rank(&self, call: Call, reach: Reach, rank: usize) -> Result<()> {
        self.check_reach(&call, reach, rank)?;
        self.comm.engine.metered(&call, 0, || self.flush(&call, Some(rank)))
    }

    fn check_group(&self, call: &Call, ranks: &[usize]) -> Result<()> {
        ranks.iter().try_for_each(|&rank| self.check_rank(call, rank))?;
        // No epoch is open, so the grants are free to find a repeat.
        let new = ranks.iter().take_while(|&&rank| !self.is_granted(rank));
        let distinct = new.inspect(|&&rank| self.flip_grant(rank)).count();
        ranks[..distinct].iter().for_each(|&rank| self.flip_grant(rank));
        ranks.get(distinct).map_or(Ok(()), |rank| {
            Err(error!(InvalidArgument, "{call}: rank {rank} is named twice"))
        })
    }

    /// Gives `rank` a signal. To another host it follows the calls so far, and may wait in their batch.
    fn signal(&self, call: &Call, rank: usize, signal: Signal) -> Result<()> {
        let Some(target) = self.target(rank) else {
            return self.remote().push(call, rank, Command::of(Opcode::Signal(signal), 0));
        };
        target.signals(signal).insert(self.own().number());
        target.wake_owner();
        Ok(())
    }

    /// Takes the signal of `rank`, if it has come.
    fn take_signal(&self, rank: usize, signal: Signal) -> bool {
        let Some(sender) = self.target(rank) else {
            return self.remote().take_signal(rank, signal);
        };
        let signals = self.own().signals(signal);
        let has_come = signals.contains(sender.number());
        if has_come {
            signals.remove(sender.number());
        }
        has_come
    }

    fn await_signal(&self, call: &Call, rank: usize, signal: Signal) -> Result<()> {
        let what = if signal == Signal::Posted { "a post by" } else { "the end of the epoch of" };
        let mut has_come = false;
        self.wait_for(call, (what, rank), &mut || {
            has_come = has_come || self.take_signal(rank, signal);
            has_come
        })
    }

    pub fn open_started<'a>(&'a self, call: &'a Call, targets: &[usize]) -> Result<Opened<'a>> {
        self.check_group(call, targets)?;
        let opened = self.open(call, None)?;
        self.comm.engine.metered(call, 0, || {
            targets.iter().try_for_each(|&rank| {
                self.await_signal(call, rank, Signal::Posted)
                    .map(|()| self.grant(rank, Grant::Started))
            })
        })?;
        Ok(opened)
    }

    pub fn post(&self, call: &Call, origins: &[usize]) -> Result<()> {
        self.comm.engine.check_health()?;
        self.check_group(call, origins)?;
        if self.grants.is_exposed.get() {
            return Err(error!(InvalidArgument, "{call}: the last post has had no `wait`"));
        }
        self.quiesce(call)?;
        self.grants.is_exposed.set(true);
        self.grants.origins.borrow_mut().extend(origins);
        for &rank in origins {
            self.signal(call, rank, Signal::Posted)?;
            if self.target(rank).is_none() {
                self.remote().send(rank)?;
            }
        }
        Ok(())
    }

    /// Ends this rank's exposure, if all its origins have completed.
    pub fn try_end_exposure(&self, call: &Call) -> Result<bool> {
        if !self.grants.is_exposed.get() {
            return Err(error!(InvalidArgument, "{call}: no `post` is open on this window"));
        }
        let origins = &mut *self.grants.origins.borrow_mut();
        while origins.pop_if(|rank| self.take_signal(*rank, Signal::Completed)).is_some() {}
        self.grants.is_exposed.set(!origins.is_empty());
        Ok(origins.is_empty())
    }

    pub fn end_exposure(&self, call: &Call) -> Result<()> {
        while let Some(rank) = { self.grants.origins.borrow_mut().pop() } {
            self.await_signal(call, rank, Signal::Completed)?;
        }
        self.try_end_exposure(call).map(drop)
    }
}
