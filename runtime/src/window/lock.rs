//! The shared or exclusive lock that a passive epoch takes on a rank.

use std::time::Duration;

use super::thresholds::FIRST_HOLD_BACK;
use crate::transport::sync::{AtomicU32, AtomicU64, Ordering::*};

/// The kind of lock that [`Window::lock`](crate::Window::lock) takes on its target.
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
    /// How many of those want it exclusively.
    writers: AtomicU32,
    /// How often one who waited has got it.
    handovers: AtomicU32,
    /// When the writers began to wait, or one of them last got it, in microseconds.
    writers_since: AtomicU64,
}

/// How far a rank has come in asking for a lock.
#[derive(Clone, Copy, Default)]
pub enum Asking {
    #[default]
    New,
    /// The lock could be had but is wanted, so the rank lets one other go first.
    Yielding {
        handovers: u32,
    },
    Counted,
}

/// Why a lock was not taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refused {
    /// The rank will be woken when that may have changed.
    Taken,
    /// A writer has waited this long. Time alone will end that, so nobody wakes the rank.
    HeldBack(Duration),
}

/// Whether new sharers are kept out once a writer has waited this long.
///
/// They can't be kept out for good, since a holder may be waiting for one of them. So they are for the
/// first quarter of each doubling of the wait, which at last outlasts any shared epoch.
fn holds_back(waited: Duration) -> bool {
    let micros = waited.as_micros();
    waited < FIRST_HOLD_BACK || micros >> (micros.ilog2() - 2) == 0b100
}

impl EpochLock {
    /// Tries to take the lock. A caller that is refused must keep trying with the same `asking`. `now`
    /// gives microseconds on a clock that the host shares.
    #[inline]
    pub fn try_lock(
        &self,
        (lock, asking): (Lock, &mut Asking),
        now: impl Fn() -> u64,
        wake_others: impl FnOnce(),
    ) -> Result<(), Refused> {
        let handovers = self.handovers.load(SeqCst);
        let may_yield = match *asking {
            Asking::New => true,
            Asking::Yielding { handovers: seen } => seen == handovers,
            Asking::Counted => false,
        };
        if may_yield
            && self.wanted.load(SeqCst) != 0
            && let Some(refused) = self.reason_to_yield(lock, &now)
        {
            *asking = Asking::Yielding { handovers };
            return Err(refused);
        }
        let taken = self.holders.fetch_update(SeqCst, SeqCst, |holders| match lock {
            Lock::Shared => (holders != EXCLUSIVE).then_some(holders + 1),
            Lock::Exclusive => (holders == 0).then_some(EXCLUSIVE),
        });
        let was_counted = matches!(asking, Asking::Counted);
        if taken.is_err() {
            if !was_counted {
                if lock == Lock::Exclusive && self.writers.fetch_add(1, SeqCst) == 0 {
                    self.writers_since.store(now(), Relaxed);
                }
                self.wanted.fetch_add(1, SeqCst);
                *asking = Asking::Counted;
            }
            return Err(Refused::Taken);
        }
        if was_counted {
            if lock == Lock::Exclusive && self.writers.fetch_sub(1, SeqCst) > 1 {
                self.writers_since.store(now(), Relaxed);
            }
            self.handovers.fetch_add(1, SeqCst);
            self.wanted.fetch_sub(1, SeqCst);
        }
        if was_counted || self.wanted.load(SeqCst) != 0 {
            wake_others();
        }
        *asking = Asking::New;
        Ok(())
    }

    /// Why a newcomer should let one of those who wait go first.
    #[cold]
    fn reason_to_yield(&self, lock: Lock, now: impl Fn() -> u64) -> Option<Refused> {
        match (self.holders.load(SeqCst), lock) {
            (0, _) => Some(Refused::Taken),
            (EXCLUSIVE, _) | (_, Lock::Exclusive) => None,
            _ if self.writers.load(SeqCst) == 0 => None,
            _ => {
                let waited =
                    Duration::from_micros(self.writers_since.load(Relaxed).abs_diff(now()));
                holds_back(waited).then_some(Refused::HeldBack(waited))
            }
        }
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
