//! How a rank learns which rings to poll, goes to sleep, and is woken.

use crate::transport::shm::ring::Ring;
use crate::transport::sync::Ordering::*;
use crate::transport::sync::{AtomicU32, AtomicU64, fence};

const AWAKE: u32 = 0;
const ASLEEP: u32 = 1;
/// Asleep for a while, and has said what it waits for.
const STUCK: u32 = 2;
const PHASE: u32 = 3;
/// The bits above the phase count sleeps, so that two equal readings mean one unbroken sleep.
const ONE_SLEEP: u32 = 4;

/// A view of one rank's words.
#[derive(Clone, Copy)]
pub struct Doorbell<'a> {
    pub state: &'a AtomicU32,
    /// One bit for each sender that has written to a ring which the rank was not watching.
    pub callers: &'a [AtomicU64],
}

impl Doorbell<'_> {
    /// Tells the owner to watch `ring`, if it does not. Returns whether its thread must be woken.
    /// A `SeqCst` fence must lie between the push and the last call of this.
    #[inline(always)]
    pub fn announce(self, ring: Ring<'_>, sender: usize) -> bool {
        let watched = &ring.control.flags.watched;
        if watched.load(Relaxed) != 0 {
            return false;
        }
        watched.swap(1, SeqCst);
        self.callers[sender / 64].fetch_or(1 << (sender % 64), SeqCst);
        self.unpark()
    }

    /// Ends the owner's sleep. Returns whether its thread must be woken.
    pub fn unpark(self) -> bool {
        fence(SeqCst);
        self.state.load(Relaxed) & PHASE != AWAKE
            && self.state.fetch_and(!PHASE, SeqCst) & PHASE != AWAKE
    }

    /// For the owner: hands over each sender that has announced itself.
    #[inline]
    pub fn take_callers(self, mut caller: impl FnMut(usize)) {
        for (index, word) in self.callers.iter().enumerate() {
            let mut bits = if word.load(Relaxed) == 0 { 0 } else { word.swap(0, Acquire) };
            while bits != 0 {
                caller(index * 64 + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
    }

    /// For the owner: stops watching `ring`, unless it holds a frame. Returns whether it stopped.
    pub fn try_unwatch(ring: Ring<'_>) -> bool {
        ring.control.flags.watched.swap(0, SeqCst);
        fence(SeqCst);
        ring.is_empty()
    }

    /// For the owner: starts a sleep. It must look for work once more before it blocks.
    pub fn park(self) -> u32 {
        let asleep = (self.state.load(Relaxed) & !PHASE).wrapping_add(ONE_SLEEP) | ASLEEP;
        self.state.swap(asleep, SeqCst);
        fence(SeqCst);
        asleep
    }

    /// For the owner: marks the sleep as stuck and gives its new word, unless it has ended.
    pub fn get_stuck(self, asleep: u32) -> Option<u32> {
        let stuck = asleep & !PHASE | STUCK;
        self.state.compare_exchange(asleep, stuck, SeqCst, SeqCst).ok()?;
        // Of two ranks that get stuck at once, one must see the other.
        fence(SeqCst);
        Some(stuck)
    }

    /// The word of the owner's sleep, if it is stuck.
    pub fn stuck_in(self) -> Option<u32> {
        Some(self.state.load(SeqCst)).filter(|word| word & PHASE == STUCK)
    }
}
