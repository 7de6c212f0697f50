//! Memory that the other ranks of a host can address.
//!
//! Threads use the process's allocator. Processes take whole pages from segments that any of them adds
//! when none has room, and that each maps when it first meets an address there.

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, Ordering::*};

use super::ledger::{Ledger, MAX_SEGMENT_BYTES, SLOTS, first_address, split};
use super::segment::{Mapping, Use, page_bytes};
use crate::Result;
use crate::error::error;
use crate::transport::{Host, lock, os};

const LEAST_SEGMENT_BYTES: usize = 4 << 20;
/// A new segment adds at least one part in this many to the heap, so the slots last for terabytes.
const GROWTH_PARTS: usize = 64;

/// Where some memory is, in terms that every rank of the host can resolve: a pointer between
/// threads, and a segment's slot with an offset between processes. It is never zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address(pub u64);

/// Where this process has mapped a slot's segment. It holds while `serial` is the ledger's.
#[derive(Default)]
struct View {
    serial: AtomicU64,
    start: AtomicPtr<u8>,
    len: AtomicUsize,
}

/// Each mapping and its slot, by where it starts.
type Mappings = BTreeMap<usize, (usize, Mapping)>;

/// One process's part of the heap.
pub(in crate::transport) struct Heap {
    views: Box<[View; SLOTS]>,
    /// The views change only under this lock.
    mappings: Mutex<Mappings>,
}

impl Heap {
    pub fn new() -> Self {
        Self {
            views: Box::new(std::array::from_fn(|_| View::default())),
            mappings: Mutex::default(),
        }
    }

    pub fn address_of(&self, start: *const u8, len: usize) -> Option<Address> {
        let mappings = lock(&self.mappings);
        let (first, &(slot, _)) = mappings.range(..=start.addr()).next_back()?;
        let (offset, room) = (start.addr() - first, self.views[slot].len.load(Relaxed));
        (offset < room && len <= room - offset)
            .then(|| Address(first_address(slot) + offset as u64))
    }

    /// Gives `None` for bytes that lie in no segment.
    #[inline]
    pub fn resolve(
        &self,
        ledger: &Ledger,
        Address(address): Address,
        len: usize,
    ) -> io::Result<Option<*mut u8>> {
        let (slot, offset) = split(address);
        let Some(view) = self.views.get(slot) else { return Ok(None) };
        if view.serial.load(Acquire) != ledger.serial(slot) {
            self.map(ledger, slot)?;
        }
        let room = view.len.load(Relaxed) as u64;
        let is_inside = offset < room && len as u64 <= room - offset;
        Ok(is_inside.then(|| view.start.load(Relaxed).wrapping_add(offset as usize)))
    }

    #[cold]
    fn map(&self, ledger: &Ledger, slot: usize) -> io::Result<()> {
        let mappings = &mut *lock(&self.mappings);
        self.unmap_retired(mappings, ledger);
        if self.views[slot].serial.load(Relaxed) != ledger.serial(slot) {
            let name = ledger.name(slot);
            let mapping = Mapping::open(name).map_err(|cause| explain(cause, name.len))?;
            self.install(mappings, ledger, slot, mapping);
        }
        Ok(())
    }

    fn install(&self, mappings: &mut Mappings, ledger: &Ledger, slot: usize, mapping: Mapping) {
        let view = &self.views[slot];
        view.start.store(mapping.start(), Relaxed);
        view.len.store(ledger.name(slot).len, Relaxed);
        view.serial.store(ledger.serial(slot), Release);
        mappings.insert(mapping.start().addr(), (slot, mapping));
    }

    /// A retired segment held no block, so no thread has a pointer into it.
    fn unmap_retired(&self, mappings: &mut Mappings, ledger: &Ledger) {
        mappings.retain(|_, &mut (slot, _)| {
            let view = &self.views[slot];
            let is_current = view.serial.load(Relaxed) == ledger.serial(slot);
            if !is_current {
                view.len.store(0, Relaxed);
                view.serial.store(0, Release);
            }
            is_current
        });
    }

    fn allocate(&self, ledger: &Ledger, layout: Layout) -> io::Result<Address> {
        let (locked, len) = (ledger.lock(), in_pages(layout));
        if let Some(spare) = locked.take_spare(len) {
            if let Ok(Some(start)) = self.resolve(ledger, Address(spare), len) {
                drop(locked);
                // SAFETY: the block is this long, and has left the ledger.
                unsafe { start.write_bytes(0, layout.size()) };
                return Ok(Address(spare));
            }
            locked.add_spare(spare, len);
        }
        if let Some(start) = locked.take(len) {
            // A process that has left the job may have taken an empty segment with it.
            match self.resolve(ledger, Address(start), len) {
                Ok(_) => return Ok(Address(start)),
                Err(_) => locked.give_back(start, len),
            }
        }
        let (in_use, mappings) = (locked.retire_empty_segments(), &mut *lock(&self.mappings));
        self.unmap_retired(mappings, ledger);
        let bytes = len.max(LEAST_SEGMENT_BYTES).max(in_use / GROWTH_PARTS);
        let (mapping, name) =
            Mapping::create(bytes, Use::Whole).map_err(|cause| explain(cause, bytes))?;
        let slot = locked.add_segment(name, len);
        let slot = slot.ok_or_else(|| io::Error::other(format!("it has {SLOTS} segments")))?;
        self.install(mappings, ledger, slot, mapping);
        Ok(Address(first_address(slot)))
    }

    /// Keeps every segment mapped until the process ends.
    pub fn leak(&self) {
        std::mem::forget(std::mem::take(&mut *lock(&self.mappings)));
    }
}

/// Names the limits that a segment's errors stand for (shmget(2), shmop(2)).
fn explain(cause: io::Error, bytes: usize) -> io::Error {
    let limit = match cause.raw_os_error() {
        Some(libc::ENOMEM) => "the machine's memory, or `ulimit -v`",
        Some(libc::ENOSPC) => "kernel.shmall or kernel.shmmni",
        _ => return cause,
    };
    io::Error::other(format!("a segment of {} MiB more would pass {limit}", bytes >> 20))
}

/// An empty block takes one byte, so that it has an address of its own.
fn nonempty(layout: Layout) -> Layout {
    Layout::from_size_align(layout.size().max(1), layout.align()).expect("one byte fits")
}

fn in_pages(layout: Layout) -> usize {
    nonempty(layout).size().next_multiple_of(page_bytes())
}

impl Host {
    /// Zeroed memory that every rank of the host can [`resolve`](Self::resolve).
    pub fn allocate(&self, layout: Layout) -> Result<Address> {
        let bytes = layout.size();
        let Some((heap, ledger)) = self.heap() else {
            // SAFETY: the size is not zero.
            let start = unsafe { std::alloc::alloc_zeroed(nonempty(layout)) };
            if start.is_null() {
                return Err(error!(Limit, "can't allocate {bytes} bytes"));
            }
            return Ok(Address(start.expose_provenance() as u64));
        };
        let refusal = |cause: &dyn std::fmt::Display| {
            error!(Limit, "can't allocate {bytes} bytes of shared memory: {cause}")
        };
        if layout.align() > page_bytes() {
            return Err(refusal(&"their alignment is more than a page"));
        }
        if bytes as u64 > MAX_SEGMENT_BYTES {
            return Err(refusal(&"the machine has less memory"));
        }
        heap.allocate(ledger, layout).map_err(|cause| refusal(&cause))
    }

    /// # Safety
    ///
    /// Some rank of this host allocated `address` with `layout`, and none uses or frees it again.
    pub unsafe fn free(&self, address: Address, layout: Layout) {
        let Some((heap, ledger)) = self.heap() else {
            let start = std::ptr::with_exposed_provenance_mut(address.0 as usize);
            // SAFETY: the caller's promise.
            return unsafe { std::alloc::dealloc(start, nonempty(layout)) };
        };
        let unwanted = ledger.lock().add_spare(address.0, in_pages(layout));
        let Some((address, len)) = unwanted else { return };
        // Pages that were not cleared must not be handed out as zeroed.
        if let Ok(Some(start)) = heap.resolve(ledger, Address(address), len)
            // SAFETY: these are the pages of a freed block, which the ledger does not offer.
            && unsafe { os::release(start, len) }.is_ok()
        {
            ledger.lock().give_back(address, len);
        }
    }
}

#[cfg(all(test, target_os = "linux", not(loom)))]
mod tests {
    use super::*;

    fn two_processes() -> [Host; 2] {
        let (owner, name) = Host::create_shared(2, 0).unwrap();
        [owner, Host::join_shared(2, [1, 1], name).unwrap()]
    }

    #[test]
    fn blocks_are_zeroed_disjoint_and_all_given_back() {
        let (hosts, mut random) = (two_processes(), fastrand::Rng::with_seed(5));
        let mut blocks = Vec::new();
        // One byte of each page stands for it.
        let bytes = |host: &Host, (address, layout, _): (Address, Layout, u8)| {
            let start = host.resolve(address, layout.size()).unwrap();
            assert_eq!(host.address_of(start, layout.size()), Some(address));
            // SAFETY: the block is allocated, and this is its only slice.
            unsafe { std::slice::from_raw_parts_mut(start, layout.size()) }.iter_mut().step_by(4096)
        };
        for turn in 0.. {
            let host = &hosts[random.usize(..2)];
            if turn < 600 && (blocks.is_empty() || random.u8(..9) < 5) {
                let most = if turn % 16 == 0 { 3 * LEAST_SEGMENT_BYTES } else { 20_000 };
                let layout = Layout::from_size_align(random.usize(..most), 64).unwrap();
                let block = (host.allocate(layout).unwrap(), layout, random.u8(1..));
                assert!(bytes(host, block).all(|byte| std::mem::replace(byte, block.2) == 0));
                blocks.push(block);
            } else if blocks.is_empty() {
                break;
            } else {
                let block = blocks.swap_remove(random.usize(..blocks.len()));
                assert!(bytes(host, block).all(|byte| *byte == block.2));
                // SAFETY: it has left the list.
                unsafe { host.free(block.0, block.1) };
            }
        }
        let ledger = hosts[0].heap().unwrap().1.lock();
        for len in (1..=16).map(|pages| pages * page_bytes()) {
            while let Some(spare) = ledger.take_spare(len) {
                ledger.give_back(spare, len);
            }
        }
        assert_eq!(ledger.retire_empty_segments(), 0);
    }

    #[test]
    fn growing_blocks_leave_no_addresses_behind() {
        let hosts = two_processes();
        for step in 1..50 {
            let layout = Layout::array::<u8>(step * LEAST_SEGMENT_BYTES).unwrap();
            let address = hosts[step % 2].allocate(layout).unwrap();
            let [first, second] =
                hosts.each_ref().map(|host| host.resolve(address, layout.size()).unwrap());
            // SAFETY: both lead to the new block, which is then used no more.
            unsafe {
                first.write_volatile(step as u8);
                assert_eq!(second.read_volatile(), step as u8);
                hosts[0].free(address, layout);
            }
            assert!(hosts.iter().all(|host| lock(&host.heap().unwrap().0.mappings).len() == 1));
        }
    }

    #[test]
    fn bytes_outside_every_segment_do_not_resolve() {
        let [host, _] = &two_processes();
        let Address(start) = host.allocate(Layout::new::<u8>()).unwrap();
        for (address, len) in [(0, 0), (u64::MAX, 0), (2 * start, 0), (start + 1, 4 << 20)] {
            assert_eq!(host.resolve(Address(address), len), None);
        }
        assert_eq!(host.address_of(&0, 1), None);
    }
}
