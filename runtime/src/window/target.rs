//! One rank's *target state*: the address of its memory, and the words through which the origins of its
//! host share that.

use std::time::SystemTime;

use super::bitset::BitSet;
use super::host_state::HostState;
use super::lock::{Asking, EpochLock, Lock, Refused};
use super::memory::Regions;
use super::stripes::{Footprint, Locked, StripedLock, Waiting};
use crate::transport::sync::{AtomicU32, AtomicU64, Ordering::*, OwnLine};

/// The start of a target state. Its sets follow, each on lines of its own.
#[repr(C)]
pub struct Words {
    pub regions: OwnLine<Regions>,
    pub stripes: StripedLock,
    lock: OwnLine<EpochLock>,
    /// The sequence number of the last reader or writer that a fence has finished with here.
    pub last_finished: OwnLine<AtomicU64>,
    /// The owner's index among all ranks of the host.
    host_index: OwnLine<AtomicU32>,
}

/// What one rank tells another in a post/start epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// A target has posted to an origin.
    Posted,
    /// An origin has ended its epoch on a target.
    Completed,
}

/// Two of writers, one for each [`Signal`], and one of sleepers.
const SETS: usize = 5;

/// How the target states of a host are laid out.
#[derive(Clone, Copy)]
pub struct TargetLayout {
    pub targets: usize,
    pub bytes: usize,
    /// The words from one set to the next. A count comes first in each.
    set_words: usize,
}

impl TargetLayout {
    pub fn new(targets: usize) -> Self {
        let line = size_of::<OwnLine<AtomicU64>>() / size_of::<AtomicU64>();
        let set_words = (1 + (2 * targets + 1).div_ceil(64)).next_multiple_of(line);
        let bytes = size_of::<Words>() + SETS * set_words * size_of::<AtomicU64>();
        Self { targets, bytes, set_words }
    }

    /// The positions in a fence's order: one for each local rank, and one on either side of each.
    #[inline(always)]
    pub fn positions(self) -> usize {
        2 * self.targets + 1
    }
}

/// The state of one rank of this host.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    state: &'a HostState,
    number: usize,
    start: *const Words,
}

impl<'a> Target<'a> {
    /// # Safety
    ///
    /// `start` is that of the target state with this local number in `state`.
    #[inline(always)]
    pub unsafe fn new(state: &'a HostState, number: usize, start: *const u8) -> Self {
        Self { state, number, start: start.cast() }
    }

    #[inline(always)]
    pub fn state(self) -> &'a HostState {
        self.state
    }

    /// The owner's local number.
    #[inline(always)]
    pub fn number(self) -> usize {
        self.number
    }

    #[inline(always)]
    pub fn words(self) -> &'a Words {
        // SAFETY: a target state starts with these words, which are cells and valid when zero.
        unsafe { &*self.start }
    }

    /// The count before one of the sets, and the first `bits` of that.
    #[inline(always)]
    fn set(self, index: usize, bits: usize) -> (&'a AtomicU64, BitSet<'a>) {
        let set_words = self.state.target_layout().set_words;
        // SAFETY: the sets follow the words. They are atomics, and valid when zero.
        let words = unsafe {
            let sets = self.start.add(1).cast::<AtomicU64>();
            std::slice::from_raw_parts(sets.add(index % SETS * set_words), set_words)
        };
        (&words[0], BitSet(&words[1..][..bits.div_ceil(64)]))
    }

    /// How many ranks read in fence number `fence`, and the positions of those that write.
    #[inline(always)]
    pub fn bookings(self, fence: u64) -> (&'a AtomicU64, BitSet<'a>) {
        self.set(fence as usize % 2, self.state.target_layout().positions())
    }

    /// The local numbers of the ranks whose signal the owner has not taken yet.
    pub fn signals(self, signal: Signal) -> BitSet<'a> {
        self.set(2 + signal as usize, self.state.target_layout().targets).1
    }

    /// The local numbers of the ranks that wait for a lock, a guard or a fence here.
    #[inline]
    pub fn sleepers(self) -> BitSet<'a> {
        self.set(4, self.state.target_layout().targets).1
    }

    pub fn register_owner(self, host_index: u32) {
        self.words().host_index.store(host_index, SeqCst);
    }

    /// Makes the owner look again at what it waits for.
    #[inline]
    pub fn wake_owner(self) {
        self.state.host().wake(self.words().host_index.load(Relaxed) as usize);
    }

    #[inline]
    pub fn wake_sleepers(self) {
        self.sleepers().iter().for_each(|number| self.state.numbered(number).wake_owner());
    }

    /// As [`StripedLock::try_enter`], with the stripes of the footprint.
    #[inline]
    pub fn try_enter(
        self,
        footprint: &Footprint<'_>,
        among: u32,
        waiting: &mut Waiting,
    ) -> Option<Locked<'a>> {
        let (wanted, slot) = (self.striping(footprint.region).of(footprint), waiting.slot());
        let has_failed = || self.state.has_failed();
        let locked =
            self.words().stripes.try_enter((footprint, wanted), among, waiting, has_failed);
        // The owner may be waiting for this rank to have got in.
        if slot.is_some() && slot != waiting.slot() {
            self.wake_owner();
        }
        locked
    }

    pub fn stop_waiting(self, waiting: &mut Waiting) {
        if waiting.slot().is_some() {
            self.words().stripes.stop_waiting(waiting);
            self.wake_owner();
        }
    }

    /// # Safety
    ///
    /// As for [`StripedLock::release`].
    pub unsafe fn release(self, slots: u32) {
        // SAFETY: the same contract.
        unsafe { self.words().stripes.release(slots) };
        self.wake_sleepers();
    }

    /// As [`EpochLock::try_lock`], once the asker's last fence, number `fence`, is over here.
    #[inline]
    pub fn try_lock(self, lock: Lock, fence: u64, asking: &mut Asking) -> Result<(), Refused> {
        if !self.is_quiescent(fence) {
            return Err(Refused::Taken);
        }
        // Processes share this clock. If it jumps, sharers are held back at other times, and no worse.
        let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
        self.words().lock.try_lock((lock, asking), now, || self.wake_sleepers())
    }

    #[inline]
    pub fn unlock(self, lock: Lock) {
        self.words().lock.unlock(lock, || self.wake_sleepers());
    }
}
