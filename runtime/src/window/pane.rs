//! A window's state in the memory that one host's ranks share. Each rank has a *pane*: its memory's
//! address, and the words through which origins take turns on it.

use std::alloc::Layout;
use std::sync::Arc;

use super::gate::{Entered, Footprint, Gate, Stripes, Waiting};
use super::lock::{Asking, EpochLock, Lock};
use super::memory::Regions;
use super::ranks::RankSet;
use crate::Result;
use crate::element::ElementType;
use crate::transport::sync::{AtomicU32, AtomicU64, Ordering::*, OwnLine};
use crate::transport::{Address, Host};

/// The most bytes under one lock. Taking it costs about a hundredth of copying them.
const BLOCK_BYTES: usize = 64 << 10;
const LINE: usize = size_of::<OwnLine<u8>>();

/// A block has `1 << block_shift(size)` elements of `size` bytes.
pub const fn block_shift(size: usize) -> u32 {
    BLOCK_BYTES.ilog2().saturating_sub(size.next_power_of_two().ilog2())
}

/// The words that are written only when a window is made or dropped.
#[repr(C)]
struct Head {
    /// The ranks of this host that have not dropped the window.
    users: AtomicU32,
    /// Those, and the ones that still serve other hosts.
    holders: AtomicU32,
    align: AtomicU64,
}

/// The start of a pane. Four sets of ranks follow, each on lines of its own.
#[repr(C)]
pub struct Words {
    pub regions: OwnLine<Regions>,
    pub gate: Gate,
    lock: OwnLine<EpochLock>,
    /// The origins that have ended their epochs since the owner's last `wait`.
    pub completed: OwnLine<AtomicU32>,
    /// The last turn that a fence has taken here.
    pub last_turn: OwnLine<AtomicU64>,
    /// The owner's index on the host.
    local_rank: OwnLine<AtomicU32>,
}

/// What every rank knows of each, if the window spans hosts.
#[derive(Clone, Copy)]
pub struct Member {
    /// The number of its pane, if it is on this host.
    pub pane: Option<u32>,
    pub len: usize,
    /// What it calls the window.
    pub key: u64,
}

/// Where the panes lie.
#[derive(Clone, Copy)]
pub struct Plan {
    pub ranks: usize,
    panes: usize,
    /// The words from one set of ranks to the next. A count comes first in each.
    set_words: usize,
    pane_bytes: usize,
}

impl Plan {
    pub fn new(ranks: usize, panes: usize) -> Self {
        let set_words = (1 + ranks.div_ceil(64)).next_multiple_of(LINE / size_of::<AtomicU64>());
        let pane_bytes = size_of::<Words>() + 4 * set_words * size_of::<AtomicU64>();
        Self { ranks, panes, set_words, pane_bytes }
    }

    fn layout(self) -> Layout {
        Layout::from_size_align(LINE + self.panes * self.pane_bytes, LINE).expect("panes are small")
    }

    /// Makes the panes of a host. Each of its ranks must then [`Shared::join`] them, or they leak.
    pub fn allocate(self, host: &Host, element: &ElementType) -> Result<Address> {
        let address = host.allocate(self.layout())?;
        let start = host.resolve(address, self.layout().size()).expect("it was just allocated");
        // SAFETY: the block starts with a head, which is atomics and valid when zero.
        let head = unsafe { &*start.cast::<Head>() };
        head.users.store(self.panes as u32, SeqCst);
        head.holders.store(self.panes as u32, SeqCst);
        head.align.store(element.align as u64, SeqCst);
        Ok(address)
    }
}

/// One rank's hold on its host's panes. The last to go frees them, and all their memory.
pub struct Shared {
    pub host: Arc<Host>,
    pub element: &'static ElementType,
    /// A block has `1 << shift` elements.
    pub shift: u32,
    pub plan: Plan,
    /// Empty on one host, where a rank's pane has its number.
    pub members: Box<[Member]>,
    address: Address,
    start: *mut u8,
}

// SAFETY: the pointer leads to atomics, and to memory that their locks protect.
unsafe impl Send for Shared {}
// SAFETY: as for `Send`.
unsafe impl Sync for Shared {}

impl Shared {
    /// # Safety
    ///
    /// `address` is from [`Plan::allocate`] with this plan, and each of its ranks joins once.
    pub unsafe fn join(
        host: Arc<Host>,
        element: &'static ElementType,
        (plan, address): (Plan, Address),
        members: Box<[Member]>,
    ) -> Self {
        let start = host.resolve(address, plan.layout().size()).expect("panes are in the heap");
        let shift = block_shift(element.size);
        Self { host, element, shift, plan, members, address, start }
    }

    fn head(&self) -> &Head {
        // SAFETY: the block starts with a head, and lives while this holds it.
        unsafe { &*self.start.cast() }
    }

    /// Whether the rank that made the panes aligns the elements as this one does.
    pub fn agrees_on_alignment(&self) -> bool {
        self.head().align.load(SeqCst) == self.element.align as u64
    }

    /// Notes that this rank has dropped the window. Returns whether it was its host's last.
    pub fn leave(&self) -> bool {
        self.head().users.fetch_sub(1, SeqCst) == 1
    }

    pub fn is_in_use(&self) -> bool {
        self.head().users.load(SeqCst) != 0
    }

    /// The pane of `rank`, if there is such a rank on this host.
    #[inline(always)]
    pub fn pane(&self, rank: usize) -> Option<Pane<'_>> {
        if self.members.is_empty() {
            self.numbered(rank)
        } else {
            self.numbered(self.members.get(rank)?.pane? as usize)
        }
    }

    #[inline(always)]
    fn numbered(&self, number: usize) -> Option<Pane<'_>> {
        // SAFETY: the block has this many panes after its head.
        let start = || unsafe { self.start.add(LINE + number * self.plan.pane_bytes) };
        (number < self.plan.panes).then(|| Pane { shared: self, start: start().cast() })
    }

    /// Makes `rank` look again at what it waits for. A rank on another host has a proxy that polls.
    #[inline]
    pub fn wake(&self, rank: usize) {
        self.pane(rank).inspect(|pane| pane.wake_owner());
    }

    #[inline(always)]
    pub fn has_failed(&self) -> bool {
        self.host.abort_flag().has_failed()
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if self.head().holders.fetch_sub(1, SeqCst) != 1 {
            return;
        }
        // SAFETY: every other holder has gone, so nothing touches the panes or their memory again.
        unsafe {
            (0..).map_while(|number| self.numbered(number)).for_each(|pane| pane.free_memory());
            self.host.free(self.address, self.plan.layout());
        }
    }
}

/// One rank's part of a window.
#[derive(Clone, Copy)]
pub struct Pane<'a> {
    pub shared: &'a Shared,
    start: *const Words,
}

impl<'a> Pane<'a> {
    #[inline(always)]
    pub fn words(self) -> &'a Words {
        // SAFETY: a pane starts with these words, which are atomics and valid when zero.
        unsafe { &*self.start }
    }

    /// One of the four sets, and the count before it.
    #[inline(always)]
    fn set(self, number: usize) -> (&'a AtomicU64, RankSet<'a>) {
        let Plan { set_words, ranks, .. } = self.shared.plan;
        // SAFETY: four sets follow the words. Each is a count and a bit a rank, valid when zero.
        unsafe {
            let count = self.start.add(1).cast::<AtomicU64>().add(number % 4 * set_words);
            (&*count, RankSet(std::slice::from_raw_parts(count.add(1), ranks.div_ceil(64))))
        }
    }

    /// How many ranks read in fence number `fence`, and which write.
    #[inline(always)]
    pub fn bookings(self, fence: u64) -> (&'a AtomicU64, RankSet<'a>) {
        self.set(fence as usize % 2)
    }

    /// The targets that have posted to the owner, and that it has not started on.
    pub fn posted(self) -> RankSet<'a> {
        self.set(2).1
    }

    /// The ranks that wait for a lock, a guard or a fence of this pane.
    #[inline]
    pub fn sleepers(self) -> RankSet<'a> {
        self.set(3).1
    }

    pub fn seat_owner(self, local_rank: u32) {
        self.words().local_rank.store(local_rank, SeqCst);
    }

    #[inline]
    pub fn wake_owner(self) {
        self.shared.host.wake(self.words().local_rank.load(Relaxed) as usize);
    }

    #[inline]
    pub fn wake_sleepers(self) {
        self.sleepers().iter().for_each(|rank| self.shared.wake(rank));
    }

    /// As [`Gate::try_enter`].
    #[inline]
    pub fn try_enter(
        self,
        footprint: &Footprint<'_>,
        among: u32,
        waiting: &mut Waiting,
    ) -> Option<Entered<'a>> {
        let (gate, slot) = (&self.words().gate, waiting.slot());
        let stripes = Stripes::of(footprint, self.shared.shift);
        let entered =
            gate.try_enter((footprint, stripes), among, waiting, || self.shared.has_failed());
        // The owner may be waiting for this rank to have had its turn.
        if slot.is_some() && slot != waiting.slot() {
            self.wake_owner();
        }
        entered
    }

    pub fn stop_waiting(self, waiting: &mut Waiting) {
        if waiting.slot().is_some() {
            self.words().gate.stop_waiting(waiting);
            self.wake_owner();
        }
    }

    pub fn release(self, slots: u32) {
        self.words().gate.release(slots);
        self.wake_sleepers();
    }

    /// As [`EpochLock::try_lock`], once the asker's last fence, number `fence`, is over here.
    #[inline]
    pub fn try_lock(self, lock: Lock, fence: u64, asking: &mut Asking) -> bool {
        self.is_settled(fence) && self.words().lock.try_lock(lock, asking, || self.wake_sleepers())
    }

    #[inline]
    pub fn unlock(self, lock: Lock) {
        self.words().lock.unlock(lock, || self.wake_sleepers());
    }

    /// Tells the owner that `target` has posted to it.
    pub fn post(self, target: usize) {
        self.posted().insert(target);
        self.wake_owner();
    }

    /// Tells the owner that an origin has ended the epoch that it started.
    pub fn complete(self) {
        self.words().completed.fetch_add(1, SeqCst);
        self.wake_owner();
    }
}
