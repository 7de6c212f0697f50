//! The shared or exclusive lock that a passive epoch takes on a rank.

use crate::transport::sync::{AtomicU32, Ordering::*};

/// How a passive epoch locks a rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    /// Other ranks may hold shared locks too.
    #[doc(alias = "MPI_LOCK_SHARED")]
    Shared,
    /// No other rank holds a lock.
    #[doc(alias = "MPI_LOCK_EXCLUSIVE")]
    Exclusive,
}

const EXCLUSIVE: u32 = 1 << 31;

/// All zeros is free.
#[derive(Default)]
#[repr(C)]
pub struct EpochLock {
    /// `EXCLUSIVE`, or the number of sharers.
    holders: AtomicU32,
    /// How many have found it taken, and still want it.
    wanted: AtomicU32,
    /// How often one of those has got it.
    handovers: AtomicU32,
}

/// How far a rank has come in asking for a lock.
#[derive(Clone, Copy, Default)]
pub enum Asking {
    #[default]
    New,
    /// The lock was free but wanted, so the rank lets one other go first.
    Yielding {
        handovers: u32,
    },
    Counted,
}

impl EpochLock {
    /// Tries to take the lock. A caller that is refused must keep trying with the same `asking`.
    #[inline]
    pub fn try_lock(&self, lock: Lock, asking: &mut Asking, wake_others: impl FnOnce()) -> bool {
        let handovers = self.handovers.load(SeqCst);
        let is_owed = || self.wanted.load(SeqCst) != 0 && self.holders.load(SeqCst) == 0;
        match *asking {
            Asking::New if is_owed() => {
                *asking = Asking::Yielding { handovers };
                return false;
            }
            Asking::Yielding { handovers: seen } if seen == handovers && is_owed() => return false,
            _ => {}
        }
        let taken = self.holders.fetch_update(SeqCst, SeqCst, |holders| match lock {
            Lock::Shared => (holders != EXCLUSIVE).then_some(holders + 1),
            Lock::Exclusive => (holders == 0).then_some(EXCLUSIVE),
        });
        let was_counted = matches!(asking, Asking::Counted);
        if taken.is_err() {
            if !was_counted {
                self.wanted.fetch_add(1, SeqCst);
                *asking = Asking::Counted;
            }
            return false;
        }
        if was_counted {
            self.handovers.fetch_add(1, SeqCst);
            self.wanted.fetch_sub(1, SeqCst);
        }
        if was_counted || self.wanted.load(SeqCst) != 0 {
            wake_others();
        }
        *asking = Asking::New;
        true
    }

    /// Gives up a lock that the caller holds.
    #[inline]
    pub fn unlock(&self, lock: Lock, wake_others: impl FnOnce()) {
        let share = if lock == Lock::Shared { 1 } else { EXCLUSIVE };
        if self.holders.fetch_sub(share, SeqCst) == share {
            wake_others();
        }
    }
}
