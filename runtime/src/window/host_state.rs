//! A window's state in the memory that one host's ranks share: a head, and then a
//! [`Target`] state for each of them. Nothing in it grows with the ranks of other hosts.

use std::alloc::Layout;
use std::ops::Range;
use std::sync::Arc;

use super::target::{Target, TargetLayout};
use crate::Result;
use crate::element::ElementType;
use crate::transport::sync::{AtomicU32, AtomicU64, Ordering::*, OwnLine};
use crate::transport::{Address, Host};

/// A window's ranks on this host, ascending. A rank's place among them is its *local number*.
pub enum LocalRanks {
    Run(Range<usize>),
    List(Box<[usize]>),
}

impl LocalRanks {
    /// `ranks` ascend, and are not empty.
    pub fn new(ranks: Vec<usize>) -> Self {
        let run = ranks[0]..ranks[ranks.len() - 1] + 1;
        if run.len() == ranks.len() { Self::Run(run) } else { Self::List(ranks.into()) }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Run(run) => run.len(),
            Self::List(list) => list.len(),
        }
    }

    /// The local number of `rank`, or else how many local ranks are below it.
    #[inline(always)]
    pub fn find(&self, rank: usize) -> Result<usize, usize> {
        match self {
            Self::Run(run) if run.contains(&rank) => Ok(rank - run.start),
            Self::Run(run) => Err(if rank < run.start { 0 } else { run.len() }),
            Self::List(list) => list.binary_search(&rank),
        }
    }
}

/// The words that are written only when a window is made or dropped.
#[repr(C)]
struct Head {
    /// The ranks that have the window, or still serve it to other hosts.
    holders: AtomicU32,
    /// The size and the alignment of an element.
    element: [AtomicU64; 2],
}

const HEAD_BYTES: usize = size_of::<OwnLine<Head>>();

fn layout(targets: usize) -> Layout {
    let bytes = HEAD_BYTES + targets * TargetLayout::new(targets).bytes;
    Layout::from_size_align(bytes, HEAD_BYTES).expect("target states are small")
}

fn measures(element: &ElementType) -> [u64; 2] {
    [element.size as u64, element.align as u64]
}

/// A host's state that no rank has joined yet.
pub struct Unjoined<'a> {
    host: &'a Host,
    address: Address,
    targets: usize,
}

impl<'a> Unjoined<'a> {
    pub fn new(host: &'a Host, element: &ElementType, targets: usize) -> Result<Self> {
        let this = Self { host, address: host.allocate(layout(targets))?, targets };
        let start = host.resolve(this.address, HEAD_BYTES).expect("it was just allocated");
        // SAFETY: the allocation starts with a head, which is atomics and valid when zero.
        let head = unsafe { &*start.cast::<Head>() };
        head.holders.store(targets as u32, SeqCst);
        head.element.iter().zip(measures(element)).for_each(|(to, value)| to.store(value, SeqCst));
        Ok(this)
    }

    /// Each of the host's ranks must then [`join`](HostState::join), or the state leaks.
    pub fn hand_out(self) -> Address {
        std::mem::ManuallyDrop::new(self).address
    }
}

impl Drop for Unjoined<'_> {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout, and its address has gone to nobody.
        unsafe { self.host.free(self.address, layout(self.targets)) }
    }
}

/// One rank's hold on its host's state. The last to go frees it, and every rank's memory.
pub struct HostState {
    host: Arc<Host>,
    element: &'static ElementType,
    local_ranks: LocalRanks,
    target_layout: TargetLayout,
    address: Address,
    start: *mut u8,
}

// SAFETY: the pointer leads to atomics, and to memory that their locks protect.
unsafe impl Send for HostState {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostState {}

impl HostState {
    /// Gives `None` if the state was made for elements of another size or alignment, or if it can't be
    /// mapped, which has failed the job.
    ///
    /// # Safety
    ///
    /// `address` was handed out for as many targets, and each of them joins once. Nothing looks at a
    /// target's memory until its owner has [installed](Target::install) that.
    pub unsafe fn join(
        host: Arc<Host>,
        element: &'static ElementType,
        local_ranks: LocalRanks,
        address: Address,
    ) -> Option<Self> {
        let targets = local_ranks.len();
        let start = host.resolve(address, layout(targets).size())?;
        // SAFETY: the allocation starts with a head, and lives until this rank has joined and left.
        let made_for = &unsafe { &*start.cast::<Head>() }.element;
        let target_layout = TargetLayout::new(targets);
        (made_for.each_ref().map(|measure| measure.load(SeqCst)) == measures(element))
            .then(|| Self { host, element, local_ranks, target_layout, address, start })
    }

    #[inline(always)]
    pub fn host(&self) -> &Arc<Host> {
        &self.host
    }

    #[inline(always)]
    pub fn element(&self) -> &'static ElementType {
        self.element
    }

    #[inline(always)]
    pub fn local_ranks(&self) -> &LocalRanks {
        &self.local_ranks
    }

    #[inline(always)]
    pub fn target_layout(&self) -> TargetLayout {
        self.target_layout
    }

    /// The state of `rank`, if there is such a rank on this host.
    #[inline(always)]
    pub fn target(&self, rank: usize) -> Option<Target<'_>> {
        self.local_ranks.find(rank).ok().map(|number| self.numbered(number))
    }

    /// The state of the rank with a local number.
    #[inline(always)]
    pub fn numbered(&self, number: usize) -> Target<'_> {
        let TargetLayout { targets, bytes, .. } = self.target_layout;
        assert!(number < targets);
        // SAFETY: the allocation has this many target states after its head, and this holds it.
        unsafe { Target::new(self, number, self.start.add(HEAD_BYTES + number * bytes)) }
    }

    #[inline(always)]
    pub fn has_failed(&self) -> bool {
        self.host.abort_flag().has_failed()
    }
}

impl Drop for HostState {
    fn drop(&mut self) {
        // SAFETY: the allocation starts with a head, and this still holds it.
        if unsafe { &*self.start.cast::<Head>() }.holders.fetch_sub(1, SeqCst) != 1 {
            return;
        }
        let targets = self.target_layout.targets;
        // SAFETY: every other holder has gone, so nothing touches the state or the memory again.
        unsafe {
            (0..targets).for_each(|number| self.numbered(number).free_memory());
            self.host.free(self.address, layout(targets));
        }
    }
}
