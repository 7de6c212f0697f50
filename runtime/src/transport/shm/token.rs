//! The token of a rank: a lock whose holder drives the rank's engine. It lies in shared memory, so that
//! another process can see that the rank is away, and summon its progress thread.
//!
//! | State | Meaning |
//! |---|---|
//! | Held | A thread drives the engine, or the rank has nothing outstanding and keeps the token |
//! | Free | The rank has left the library with work outstanding |
//!
//! The progress thread is *napping* (it looks at the token now and then), *on duty* (it sleeps on the rank's
//! doorbell, so any frame wakes it), or *parked* (it sleeps until the token is next freed with work).

use crate::transport::sync::{AtomicU32, Ordering::*};

const HELD: u32 = 1;
const PARKED: u32 = 2;
const ON_DUTY: u32 = 4;
const HAS_TASKS: u32 = 8;
const HAS_BACKLOG: u32 = 16;
const CREATED: u32 = 32;
/// The bits above the flags count the times that the token was freed with work.
const ONE_RELEASE: u32 = 64;

const RESUMED: u32 = 1;
const SUMMONED: u32 = 2;

/// What a rank has left outstanding, as far as it concerns the ranks that wait for it.
#[derive(Clone, Copy, Default)]
pub struct Outstanding {
    /// A collective, which may answer any frame.
    pub tasks: bool,
    /// Frames that wait for room in a ring.
    pub backlog: bool,
}

impl Outstanding {
    #[inline(always)]
    fn bits(self) -> u32 {
        (u32::from(self.tasks) * HAS_TASKS) | (u32::from(self.backlog) * HAS_BACKLOG)
    }
}

/// A reading of a token. Two are equal only if the rank has left no new work between them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Reading(u32);

/// One rank's token.
#[derive(Default)]
#[repr(C)]
pub struct Token {
    state: AtomicU32,
    /// How many threads wait for it.
    contenders: AtomicU32,
    /// The progress thread blocks while this is zero.
    pub alarm: AtomicU32,
}

impl Token {
    /// Gives a new token to the rank, whose progress thread counts as parked until it starts. Returns false if
    /// that has been done before.
    pub fn create(&self) -> bool {
        self.state.compare_exchange(0, HELD | PARKED | CREATED, Relaxed, Relaxed).is_ok()
    }

    /// Takes the token if it is free. Gives whether the progress thread was on duty: the caller then rings
    /// the rank's doorbell, to send that thread back to its naps.
    #[inline(always)]
    pub fn try_take(&self) -> Option<bool> {
        if self.state.fetch_or(HELD, Acquire) & HELD != 0 {
            return None;
        }
        let was_on_duty = self.state.load(Relaxed) & ON_DUTY != 0;
        if was_on_duty {
            self.state.fetch_and(!ON_DUTY, Relaxed);
        }
        Some(was_on_duty)
    }

    /// As [`try_take`](Self::try_take), but asks the holder for it, and calls `pause` until it is free.
    #[cold]
    pub fn take(&self, mut pause: impl FnMut()) -> bool {
        self.contenders.fetch_add(1, Relaxed);
        loop {
            if self.state.load(Relaxed) & HELD == 0
                && let Some(was_on_duty) = self.try_take()
            {
                self.contenders.fetch_sub(1, Relaxed);
                return was_on_duty;
            }
            pause();
        }
    }

    #[inline]
    pub fn is_wanted(&self) -> bool {
        self.contenders.load(Relaxed) != 0
    }

    /// Frees the token, and leaves the progress thread as it is.
    #[inline]
    pub fn free(&self) {
        self.state.fetch_and(!HELD, Release);
    }

    /// Frees the token with work outstanding. Returns whether the progress thread must be woken.
    #[inline(always)]
    pub fn free_with(&self, work: Outstanding) -> bool {
        let count = (self.state.load(Relaxed) & !(ONE_RELEASE - 1)).wrapping_add(ONE_RELEASE);
        let was_parked = self.state.swap(count | CREATED | work.bits(), Release) & PARKED != 0;
        if was_parked {
            self.ring(RESUMED);
        }
        was_parked
    }

    /// For the progress thread: frees the token, to sleep on the doorbell.
    pub fn free_on_duty(&self) {
        self.state.fetch_xor(HELD | ON_DUTY, Release);
    }

    pub fn read(&self) -> Reading {
        Reading(self.state.load(Relaxed) & !(ONE_RELEASE - 1))
    }

    /// For the progress thread: parks, unless the rank has left work since `reading`.
    pub fn try_park(&self, reading: Reading) -> bool {
        let park = |state| (state & !(ONE_RELEASE - 1) == reading.0).then_some(state | PARKED);
        self.state.fetch_update(AcqRel, Acquire, park).is_ok()
    }

    /// What the rank has left outstanding, if it is away and its progress thread only naps.
    pub fn unattended(&self) -> Option<Outstanding> {
        let state = self.state.load(Relaxed);
        (state & (CREATED | HELD | PARKED | ON_DUTY) == CREATED).then_some(Outstanding {
            tasks: state & HAS_TASKS != 0,
            backlog: state & HAS_BACKLOG != 0,
        })
    }

    /// Whether the rank has left the library with work outstanding.
    pub fn is_free(&self) -> bool {
        self.state.load(Relaxed) & HELD == 0
    }

    /// Asks the progress thread to drive the engine now. Returns whether it must be woken.
    pub fn summon(&self) -> bool {
        self.ring(SUMMONED)
    }

    /// For the progress thread: clears the alarm, and gives whether it was summoned.
    pub fn take_summons(&self) -> bool {
        self.alarm.swap(0, AcqRel) & SUMMONED != 0
    }

    #[cold]
    fn ring(&self, cause: u32) -> bool {
        self.alarm.fetch_or(cause, AcqRel) == 0
    }
}
