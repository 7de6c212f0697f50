//! The memory that the ranks of one host share, and how it is laid out.

use std::fs::File;
use std::ops::Range;
use std::sync::OnceLock;
use std::time::Duration;

use memmap2::{MmapOptions, MmapRaw};

use crate::Result;
use crate::error::error;
use crate::transport::shm::abort::{AbortFlag, Note};
use crate::transport::shm::doorbell::Doorbell;
use crate::transport::shm::heap::{self, Address, Ledger};
use crate::transport::shm::ring::{Control, Ring, Slot};
use crate::transport::sync::{AtomicU32, AtomicU64, OwnLine};
use crate::transport::{Token, os};

/// The most ranks on one host. Their rings take 160 GiB of address space, untouched until used.
pub const MAX_RANKS: usize = 4096;
/// The ring memory that one rank may fill with its messages, if the smallest ring allows.
const RING_BYTES_PER_RANK: usize = 4 << 20;
/// The largest ring streams at full speed and stays in a core's L2 cache.
const RING_BYTES: std::ops::RangeInclusive<usize> = 8 << 10..=256 << 10;
const RING_BYTES_PER_SLOT: usize = 512;

/// One rank's words. All zeros is a rank that is awake.
#[repr(C)]
pub struct ControlBlock {
    sleep: OwnLine<AtomicU32>,
    token: OwnLine<Token>,
    cpu: OwnLine<AtomicU32>,
    /// The rank is reading or writing memory that another has lent it.
    pub visiting: OwnLine<AtomicU32>,
    callers: OwnLine<[AtomicU64; MAX_RANKS / 64]>,
    /// What the rank waits for, once it is stuck.
    pub note: Note<1020>,
}

/// Offsets in the shared memory: the failure abort flag, then a control block for each rank, then a ring for each
/// pair of ranks.
#[derive(Clone, Copy)]
struct Plan {
    ranks: usize,
    slots: usize,
    data_len: usize,
    ring_len: usize,
    rings_at: usize,
}

impl Plan {
    const CONTROL_BLOCKS_AT: usize = size_of::<OwnLine<AbortFlag>>();

    fn new(ranks: usize) -> Result<Self> {
        Host::check_ranks(ranks)?;
        let share = RING_BYTES_PER_RANK / ranks.next_power_of_two();
        let data_len = share.clamp(*RING_BYTES.start(), *RING_BYTES.end());
        let slots = data_len / RING_BYTES_PER_SLOT;
        let ring_len = size_of::<Control>() + slots * size_of::<Slot>() + data_len;
        Ok(Self {
            ranks,
            slots,
            data_len,
            ring_len,
            rings_at: Self::CONTROL_BLOCKS_AT + ranks * size_of::<ControlBlock>(),
        })
    }

    fn len(self) -> usize {
        self.rings_at + self.ranks * self.ranks * self.ring_len
    }

    /// Processes have a ledger after the rings, and then the heap that it describes.
    fn heap_at(self) -> usize {
        (self.len() + size_of::<Ledger>()).next_multiple_of(heap::page_bytes())
    }
}

/// How many cores this process may use. Finding out reads files, so it is done once.
pub fn cores() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}

/// The shared memory of one host, as one process sees it. Ranks go by their index on the host.
pub struct Host {
    memory: MmapRaw,
    plan: Plan,
    sharers: Sharers,
    /// See [`is_oversubscribed`](Self::is_oversubscribed). It is set before the host is shared.
    pub oversubscribed: bool,
}

enum Sharers {
    Threads,
    Processes { file: File, heap_at: usize },
}

impl Host {
    pub fn check_ranks(ranks: usize) -> Result<()> {
        if (1..=MAX_RANKS).contains(&ranks) {
            return Ok(());
        }
        Err(error!(Limit, "a host runs 1 to {MAX_RANKS} ranks, not {ranks}"))
    }

    /// The memory for `ranks` threads of this process.
    pub fn for_threads(ranks: usize) -> Result<Self> {
        let plan = Plan::new(ranks)?;
        let memory = MmapOptions::new().len(plan.len()).no_reserve_swap().map_anon();
        let memory = memory
            .map_err(|cause| error!(Limit, "can't map the rings of {ranks} ranks: {cause}"))?;
        let sharers = Sharers::Threads;
        Ok(Self { memory: memory.into(), plan, sharers, oversubscribed: ranks > cores() })
    }

    /// The memory for `ranks` processes, and the name by which the others join it.
    pub fn create_shared(ranks: usize) -> Result<(Self, [u64; 2])> {
        let plan = Plan::new(ranks)?;
        let refusal = |cause| {
            let (kibibytes, place) = (plan.heap_at() >> 10, os::DIRECTORY);
            error!(
                Limit,
                "can't get {kibibytes} KiB in {place} for a host of {ranks} ranks: {cause}"
            )
        };
        let (file, name) = os::create_file().map_err(refusal)?;
        os::commit(&file, 0..plan.heap_at()).map_err(refusal)?;
        Ok((Self::map(plan, file)?, name))
    }

    /// The memory that another of `ranks` processes has created.
    pub fn join_shared(ranks: usize, name: [u64; 2]) -> Result<Self> {
        let file = os::open_file(name).map_err(|cause| {
            error!(Transport, "can't open the shared memory of process {}: {cause}", name[0])
        })?;
        Self::map(Plan::new(ranks)?, file)
    }

    fn map(plan: Plan, file: File) -> Result<Self> {
        let (heap_at, reserved) = (plan.heap_at(), heap::reserved_bytes());
        let memory = MmapOptions::new().len(heap_at + reserved).map_raw(&file);
        let memory = memory.and_then(|memory| os::hide_from_core_dumps(&memory).map(|()| memory));
        let memory = memory.map_err(|cause| {
            error!(
                Limit,
                "can't reserve {} GiB of addresses for shared memory: {cause}",
                reserved >> 30
            )
        })?;
        Ok(Self {
            memory,
            plan,
            sharers: Sharers::Processes { file, heap_at },
            oversubscribed: false,
        })
    }

    /// The file of a host of processes, and the offsets of its heap.
    #[inline]
    pub(in crate::transport) fn heap(&self) -> Option<(&File, Range<usize>)> {
        match &self.sharers {
            Sharers::Threads => None,
            Sharers::Processes { file, heap_at } => Some((file, *heap_at..self.memory.len())),
        }
    }

    pub(in crate::transport) fn ledger(&self) -> &Ledger {
        assert!(!self.is_one_process());
        // SAFETY: processes have a ledger there, aligned as the rings are; it is atomics, valid when
        // zero.
        unsafe { &*self.memory.as_ptr().add(self.plan.len()).cast() }
    }

    pub fn ranks(&self) -> usize {
        self.plan.ranks
    }

    /// Whether there are more ranks than cores, so that spinning only delays the awaited rank. It is
    /// the same on every host of a job.
    #[inline(always)]
    pub fn is_oversubscribed(&self) -> bool {
        self.oversubscribed
    }

    /// Whether the ranks are threads, which can follow each other's pointers and call each other's
    /// kernels.
    #[inline(always)]
    pub fn is_one_process(&self) -> bool {
        matches!(self.sharers, Sharers::Threads)
    }

    #[inline(always)]
    pub fn max_payload(&self) -> usize {
        Ring::max_payload(self.plan.data_len)
    }

    /// The address of `len` bytes, if the host's other ranks can reach them.
    #[inline]
    pub fn address_of(&self, start: *const u8, len: usize) -> Option<Address> {
        if self.is_one_process() {
            return Some(Address(start.expose_provenance() as u64));
        }
        let offset = start.addr().wrapping_sub(self.memory.as_ptr().addr());
        self.is_in_heap(offset, len).then_some(Address(offset as u64))
    }

    /// This rank's pointer to `len` bytes at an address that another rank gave.
    #[inline]
    pub fn resolve(&self, address: Address, len: usize) -> Option<*mut u8> {
        let address = address.0 as usize;
        if self.is_one_process() {
            return Some(std::ptr::with_exposed_provenance_mut(address));
        }
        self.is_in_heap(address, len).then(|| self.memory.as_mut_ptr().wrapping_add(address))
    }

    #[inline]
    fn is_in_heap(&self, offset: usize, len: usize) -> bool {
        self.heap().is_some_and(|(_, heap)| heap.contains(&offset) && len <= heap.end - offset)
    }

    #[inline(always)]
    pub fn abort_flag(&self) -> &AbortFlag {
        // SAFETY: the abort flag is at the start of the mapping; it is atomics, valid when zero.
        unsafe { &*self.memory.as_ptr().cast() }
    }

    #[inline(always)]
    pub(in crate::transport) fn control_block(&self, index: usize) -> &ControlBlock {
        assert!(index < self.plan.ranks);
        // SAFETY: the plan has an aligned control block for each rank; it is atomics, valid when zero.
        unsafe {
            &*self.memory.as_ptr().add(Plan::CONTROL_BLOCKS_AT).cast::<ControlBlock>().add(index)
        }
    }

    #[inline(always)]
    pub(in crate::transport) fn doorbell(&self, index: usize) -> Doorbell<'_> {
        let control_block = self.control_block(index);
        Doorbell {
            state: &control_block.sleep,
            callers: &control_block.callers[..self.plan.ranks.div_ceil(64)],
        }
    }

    /// # Safety
    ///
    /// Both indices are below `ranks()`. Only the thread of `from` pushes, and only that of `to` pops.
    #[inline(always)]
    pub(in crate::transport) unsafe fn ring(&self, from: usize, to: usize) -> Ring<'_> {
        let Plan { ranks, slots, data_len, ring_len, rings_at } = self.plan;
        // SAFETY: the plan gives each pair its own control words, slots and data, all multiples of
        // 128 bytes and valid when zero.
        unsafe {
            let control = self
                .memory
                .as_mut_ptr()
                .add(rings_at + (to * ranks + from) * ring_len)
                .cast::<Control>();
            let first_slot = control.add(1).cast::<Slot>();
            let data = first_slot.add(slots).cast();
            Ring::new(&*control, std::slice::from_raw_parts(first_slot, slots), data, data_len)
        }
    }

    /// The token of the rank at `index`.
    #[inline(always)]
    pub fn token(&self, index: usize) -> &Token {
        &self.control_block(index).token
    }

    /// The CPU on which the rank at `index` last waited, plus one.
    #[inline]
    pub fn cpu(&self, index: usize) -> &AtomicU32 {
        &self.control_block(index).cpu
    }

    /// Blocks while the sleep word of the rank at `index` is `word`, for `timeout` at most.
    pub(in crate::transport) fn block(&self, index: usize, word: u32, timeout: Duration) {
        os::wait(&self.control_block(index).sleep, word, timeout);
    }

    #[cold]
    pub(in crate::transport) fn unblock(&self, index: usize) {
        os::wake(&self.control_block(index).sleep);
    }

    /// Makes the rank at `index` look again at what it waits for. Call it after the change.
    pub fn wake(&self, index: usize) {
        if self.doorbell(index).unpark() {
            self.unblock(index);
        }
    }

    /// Records the job's failure unless another came first, and wakes every rank.
    pub fn fail(&self, failure: &crate::transport::Failure) -> bool {
        let first = self.abort_flag().post(failure);
        if first {
            (0..self.ranks()).for_each(|index| self.wake(index));
        }
        first
    }
}
