//! The memory that the ranks of one host share, and how it is laid out.

use std::io;
use std::sync::OnceLock;
use std::time::Duration;

use memmap2::{MmapOptions, MmapRaw};

use crate::Result;
use crate::error::error;
use crate::transport::shm::abort::{AbortFlag, Cause, Failure, Note};
use crate::transport::shm::doorbell::Doorbell;
use crate::transport::shm::heap::{Address, Heap};
use crate::transport::shm::ledger::Ledger;
use crate::transport::shm::process::ProcessName;
use crate::transport::shm::ring::{Control, Ring, Slot};
use crate::transport::shm::segment::{Mapping, Name, SharedName, Use};
use crate::transport::sync::{AtomicU32, AtomicU64, OwnLine};
use crate::transport::waits::NOTE_BYTES;
use crate::transport::{Token, os};

/// The most ranks on one host. As threads, their rings take 160 GiB of address space, untouched until used.
pub const MAX_RANKS: usize = 4096;
/// The ring memory that one rank may fill with its messages, if the smallest ring allows.
const RING_BYTES_PER_RANK: usize = 4 << 20;
/// The largest ring streams at full speed and stays in a core's L2 cache.
const RING_BYTES: std::ops::RangeInclusive<usize> = 8 << 10..=256 << 10;
const RING_BYTES_PER_SLOT: usize = 512;
/// A process maps a whole segment of rings for a moment, before it drops those that are not its own.
const RING_SEGMENT_BYTES: usize = 32 << 20;

/// One rank's words. All zeros is a rank that is awake.
#[repr(C)]
pub struct ControlBlock {
    sleep: OwnLine<AtomicU32>,
    token: OwnLine<Token>,
    cpu: OwnLine<AtomicU32>,
    process: OwnLine<ProcessName>,
    /// Only the first rank's is used.
    copy_choices: OwnLine<AtomicU64>,
    /// The rank is reading or writing memory that another has lent it.
    pub visiting: OwnLine<AtomicU32>,
    callers: OwnLine<[AtomicU64; MAX_RANKS / 64]>,
    /// What the rank waits for, once it is stuck.
    pub note: Note<NOTE_BYTES>,
}

/// The layout of the shared memory. Its head has the abort flag, then a control block for each rank.
/// A *row* has the rings to one rank, by sender. For threads the rows follow the head. For processes
/// the heap's ledger does, and then the names of the segments that hold the rows.
#[derive(Clone, Copy)]
struct Plan {
    ranks: usize,
    slots: usize,
    data_len: usize,
    ring_len: usize,
    head_len: usize,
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
            head_len: Self::CONTROL_BLOCKS_AT + ranks * size_of::<ControlBlock>(),
        })
    }

    fn row_len(self) -> usize {
        self.ranks * self.ring_len
    }

    fn names_at(self) -> usize {
        self.head_len + size_of::<Ledger>()
    }

    /// The number of rows in each of the processes' segments.
    fn row_groups(self) -> impl ExactSizeIterator<Item = usize> {
        let most = (RING_SEGMENT_BYTES / self.row_len()).max(1);
        (0..self.ranks).step_by(most).map(move |first| most.min(self.ranks - first))
    }
}

/// How many cores this process may use. Finding out reads files, so it is done once.
pub fn cores() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}

/// The shared memory of one host, as one process sees it. Ranks go by their index on the host.
pub struct Host {
    head: *mut u8,
    /// A process maps its own row, and of each other row only the ring that it sends on.
    rows: Box<[*mut u8]>,
    plan: Plan,
    sharers: Sharers,
    /// See [`is_oversubscribed`](Self::is_oversubscribed). It is set before the host is shared.
    pub oversubscribed: bool,
    /// What keeps `head` and `rows` mapped.
    _memory: (Option<MmapRaw>, Vec<Mapping>),
}

// SAFETY: the pointers lead into mappings that the host owns. They hold atomics, and rings, which
// `ring` lends only under its own rule for threads.
unsafe impl Send for Host {}
// SAFETY: as for `Send`.
unsafe impl Sync for Host {}

enum Sharers {
    Threads,
    Processes { heap: Heap, world_rank: usize },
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
        let len = plan.head_len + ranks * plan.row_len();
        let memory = MmapOptions::new().len(len).no_reserve_swap().map_anon().map(MmapRaw::from);
        let memory = memory
            .map_err(|cause| error!(Limit, "can't map the rings of {ranks} ranks: {cause}"))?;
        let head = memory.as_mut_ptr();
        let row = |to| head.wrapping_add(plan.head_len + to * plan.row_len());
        Ok(Self {
            head,
            rows: (0..ranks).map(row).collect(),
            plan,
            sharers: Sharers::Threads,
            oversubscribed: ranks > cores(),
            _memory: (Some(memory), Vec::new()),
        })
    }

    /// The memory for `ranks` processes, as the first of them sees it, and the name by which the others
    /// join it.
    pub fn create_shared(ranks: usize, world_rank: usize) -> io::Result<(Self, Name)> {
        let plan = Plan::new(ranks).map_err(io::Error::other)?;
        let len = plan.names_at() + plan.row_groups().len() * size_of::<SharedName>();
        let (head, name) = Mapping::create(len, Use::Sparse)?;
        let host = Self::map_rows(plan, head, [0, world_rank], |shared_name, len| {
            let (rows, name) = Mapping::create(len, Use::Sparse)?;
            shared_name.store(name);
            Ok(rows)
        })?;
        Ok((host, name))
    }

    /// The memory that `create_shared` made for `ranks` processes, as the one at `index` sees it.
    pub fn join_shared(
        ranks: usize,
        [index, world_rank]: [usize; 2],
        name: Name,
    ) -> io::Result<Self> {
        let (plan, head) = (Plan::new(ranks).map_err(io::Error::other)?, Mapping::open(name)?);
        assert!(plan.names_at() + plan.row_groups().len() * size_of::<SharedName>() <= name.len);
        Self::map_rows(plan, head, [index, world_rank], |shared_name, len| {
            assert!(len <= shared_name.load().len);
            Mapping::open(shared_name.load())
        })
    }

    fn map_rows(
        plan: Plan,
        head_mapping: Mapping,
        [index, world_rank]: [usize; 2],
        map: impl Fn(&SharedName, usize) -> io::Result<Mapping>,
    ) -> io::Result<Self> {
        let (head, row_len) = (head_mapping.start(), plan.row_len());
        let (mut rows, mut mappings) = (Vec::with_capacity(plan.ranks), vec![head_mapping]);
        for (group, count) in plan.row_groups().enumerate() {
            // SAFETY: both callers' heads have an aligned name for each group, valid when zero.
            let name = unsafe { &*head.add(plan.names_at()).cast::<SharedName>().add(group) };
            let (segment, first) = (map(name, count * row_len)?, rows.len());
            rows.extend((0..count).map(|row| segment.start().wrapping_add(row * row_len)));
            mappings.extend(segment.keep((0..count).map(|row| {
                let used = if first + row == index { 0..plan.ranks } else { index..index + 1 };
                let [start, end] = [used.start, used.end].map(|from| from * plan.ring_len);
                row * row_len + start..row * row_len + end
            })));
        }
        Ok(Self {
            head,
            rows: rows.into(),
            plan,
            sharers: Sharers::Processes { heap: Heap::new(), world_rank },
            oversubscribed: false,
            _memory: (None, mappings),
        })
    }

    /// This process's part of the heap, and the ledger that all share. Threads have neither.
    #[inline(always)]
    pub(in crate::transport) fn heap(&self) -> Option<(&Heap, &Ledger)> {
        let Sharers::Processes { heap, .. } = &self.sharers else { return None };
        // SAFETY: processes have a ledger there, aligned as the control blocks are; it is atomics,
        // valid when zero.
        Some((heap, unsafe { &*self.head.add(self.plan.head_len).cast() }))
    }

    pub fn ranks(&self) -> usize {
        self.plan.ranks
    }

    /// Whether there are more ranks than cores, so that spinning only delays the awaited rank.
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
        match self.heap() {
            None => Some(Address(start.expose_provenance() as u64)),
            Some((heap, _)) => heap.address_of(start, len),
        }
    }

    /// This rank's pointer to `len` bytes at an address that another rank gave. If this process has no
    /// room to map them, the job fails.
    #[inline]
    pub fn resolve(&self, address: Address, len: usize) -> Option<*mut u8> {
        let Some((heap, ledger)) = self.heap() else {
            return Some(std::ptr::with_exposed_provenance_mut(address.0 as usize));
        };
        heap.resolve(ledger, address, len).unwrap_or_else(|cause| self.fail_to_map(&cause))
    }

    #[cold]
    fn fail_to_map(&self, cause: &io::Error) -> Option<*mut u8> {
        let Sharers::Processes { world_rank: rank, .. } = self.sharers else { return None };
        let message = format!("rank {rank} can't map memory that another rank shares: {cause}");
        self.fail(&Failure { cause: Cause::Transport, rank, message });
        None
    }

    #[inline(always)]
    pub fn abort_flag(&self) -> &AbortFlag {
        // SAFETY: the abort flag is at the start of the mapping; it is atomics, valid when zero.
        unsafe { &*self.head.cast() }
    }

    #[inline(always)]
    pub(in crate::transport) fn control_block(&self, index: usize) -> &ControlBlock {
        assert!(index < self.plan.ranks);
        // SAFETY: the plan has an aligned control block for each rank; it is atomics, valid when zero.
        unsafe { &*self.head.add(Plan::CONTROL_BLOCKS_AT).cast::<ControlBlock>().add(index) }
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
    /// If the ranks are processes, this one is `from` or `to`.
    #[inline(always)]
    pub(in crate::transport) unsafe fn ring(&self, from: usize, to: usize) -> Ring<'_> {
        let Plan { slots, data_len, ring_len, .. } = self.plan;
        // SAFETY: the plan gives each pair its own control words, slots and data, all multiples of
        // 128 bytes and valid when zero.
        unsafe {
            let control =
                self.rows.get_unchecked(to).wrapping_add(from * ring_len).cast::<Control>();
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

    /// Asks the progress thread of the rank at `index` to drive it now.
    pub fn summon(&self, index: usize) {
        if self.token(index).summon() {
            os::wake(&self.token(index).alarm);
        }
    }

    /// The CPU on which the rank at `index` last waited, plus one.
    #[inline]
    pub fn cpu(&self, index: usize) -> &AtomicU32 {
        &self.control_block(index).cpu
    }

    /// How the ranks copy the long messages of an exchange, which `p2p::kernel_copy` decides.
    pub fn copy_choices(&self) -> &AtomicU64 {
        &self.control_block(0).copy_choices
    }

    pub fn process_name(&self, index: usize) -> &ProcessName {
        &self.control_block(index).process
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
    pub fn fail(&self, failure: &Failure) -> bool {
        let first = self.abort_flag().post(failure);
        if first {
            (0..self.ranks()).for_each(|index| self.wake(index));
        }
        first
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // A rank that has not seen the failure yet may still map a segment that only this one holds.
        if let Some((heap, _)) = self.heap().filter(|_| self.abort_flag().has_failed()) {
            heap.leak();
        }
    }
}
