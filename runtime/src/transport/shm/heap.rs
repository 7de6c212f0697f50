//! Memory that the other ranks of a host can address.
//!
//! Threads use the process's allocator. Processes take whole pages from the rest of their shared
//! file, which has memory behind it only where it is allocated.

use std::alloc::Layout;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};

use crate::Result;
use crate::error::error;
use crate::transport::{Host, os};

/// The most free stretches that are remembered. One more loses its addresses, but not its memory.
const MAX_GAPS: usize = 4096;

/// Where some memory is, in terms that every rank of the host can resolve: a pointer between
/// threads, and an offset into the shared mapping between processes. It is never zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address(pub u64);

/// Which offsets of a heap are free, kept in shared memory. All zeros is an unused heap.
#[repr(C)]
pub(in crate::transport) struct Ledger {
    locked: AtomicBool,
    /// Everything from here up is free.
    top: AtomicUsize,
    gap_count: AtomicUsize,
    /// The start and the end of each free stretch below the top, in no order. No two touch.
    gaps: [[AtomicUsize; 2]; MAX_GAPS],
}

impl Ledger {
    fn locked<R>(&self, work: impl FnOnce() -> R) -> R {
        while self.locked.swap(true, Acquire) {
            std::thread::yield_now();
        }
        let outcome = work();
        self.locked.store(false, Release);
        outcome
    }

    fn gap(&self, index: usize) -> Range<usize> {
        self.gaps[index][0].load(Relaxed)..self.gaps[index][1].load(Relaxed)
    }

    fn set_gap(&self, index: usize, gap: Range<usize>) {
        self.gaps[index][0].store(gap.start, Relaxed);
        self.gaps[index][1].store(gap.end, Relaxed);
    }

    fn remove_gap(&self, wanted: impl Fn(Range<usize>) -> bool) -> Option<Range<usize>> {
        let count = self.gap_count.load(Relaxed);
        let index = (0..count).find(|&index| wanted(self.gap(index)))?;
        let gap = self.gap(index);
        self.set_gap(index, self.gap(count - 1));
        self.gap_count.store(count - 1, Relaxed);
        Some(gap)
    }

    fn add_gap(&self, gap: Range<usize>) {
        let count = self.gap_count.load(Relaxed);
        if !gap.is_empty() && count < MAX_GAPS {
            self.set_gap(count, gap);
            self.gap_count.store(count + 1, Relaxed);
        }
    }

    /// The start of `len` free bytes below `limit`.
    fn take(&self, len: usize, limit: usize) -> Option<usize> {
        self.locked(|| {
            if let Some(gap) = self.remove_gap(|gap| gap.len() >= len) {
                self.add_gap(gap.start + len..gap.end);
                return Some(gap.start);
            }
            let start = self.top.load(Relaxed);
            self.top.store(start.checked_add(len).filter(|&end| end <= limit)?, Relaxed);
            Some(start)
        })
    }

    fn give_back(&self, block: Range<usize>) {
        self.locked(|| {
            let start =
                self.remove_gap(|gap| gap.end == block.start).map_or(block.start, |gap| gap.start);
            let end =
                self.remove_gap(|gap| gap.start == block.end).map_or(block.end, |gap| gap.end);
            if end == self.top.load(Relaxed) {
                self.top.store(start, Relaxed);
            } else {
                self.add_gap(start..end);
            }
        });
    }
}

pub(in crate::transport) fn page_bytes() -> usize {
    // SAFETY: the call takes no pointers.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The addresses that a heap reserves: twice the machine's memory, so that gaps can't exhaust them.
pub(in crate::transport) fn reserved_bytes() -> usize {
    // SAFETY: the call takes no pointers.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as usize };
    pages.saturating_mul(2 * page_bytes()).min(1 << (usize::BITS - 2))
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
        let Some((file, heap)) = self.heap() else {
            // SAFETY: the size is not zero.
            let start = unsafe { std::alloc::alloc_zeroed(nonempty(layout)) };
            if start.is_null() {
                return Err(error!(Limit, "can't allocate {bytes} bytes"));
            }
            return Ok(Address(start.expose_provenance() as u64));
        };
        let refusal = |cause: &dyn std::fmt::Display| {
            error!(Limit, "can't allocate {bytes} bytes in {}: {cause}", os::DIRECTORY)
        };
        if layout.align() > page_bytes() {
            return Err(refusal(&format_args!("their alignment is more than a page")));
        }
        let len = in_pages(layout);
        let offset = self.ledger().take(len, heap.len());
        let offset = offset.ok_or_else(|| refusal(&"the machine has less memory"))?;
        let start = heap.start + offset;
        os::commit(file, start..start + len).map_err(|cause| {
            self.ledger().give_back(offset..offset + len);
            refusal(&cause)
        })?;
        Ok(Address(start as u64))
    }

    /// # Safety
    ///
    /// Some rank of this host allocated `address` with `layout`, and none uses or frees it again.
    pub unsafe fn free(&self, address: Address, layout: Layout) {
        let start = address.0 as usize;
        let Some((file, heap)) = self.heap() else {
            let start = std::ptr::with_exposed_provenance_mut(start);
            // SAFETY: the caller's promise.
            return unsafe { std::alloc::dealloc(start, nonempty(layout)) };
        };
        let end = start + in_pages(layout);
        // Pages that were not cleared must not be handed out as zeroed.
        if os::release(file, start..end).is_ok() {
            self.ledger().give_back(start - heap.start..end - heap.start);
        }
    }
}

#[cfg(all(test, target_os = "linux", not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_zeroed_disjoint_and_all_given_back() {
        let (owner, name) = Host::create_shared(2).unwrap();
        let hosts = [owner, Host::join_shared(2, name).unwrap()];
        let mut random = fastrand::Rng::with_seed(5);
        let mut blocks = Vec::new();
        let bytes = |host: &Host, (address, layout, _): (Address, Layout, u8)| {
            // SAFETY: the block is allocated, and this is its only slice.
            unsafe {
                std::slice::from_raw_parts_mut(
                    host.resolve(address, layout.size()).unwrap(),
                    layout.size(),
                )
            }
        };
        for turn in 0.. {
            let host = &hosts[random.usize(..2)];
            if turn < 600 && (blocks.is_empty() || random.u8(..5) < 3) {
                let layout = Layout::from_size_align(random.usize(..20_000), 64).unwrap();
                let block = (host.allocate(layout).unwrap(), layout, random.u8(1..));
                assert!(bytes(host, block).iter().all(|&byte| byte == 0));
                bytes(host, block).fill(block.2);
                blocks.push(block);
            } else if blocks.is_empty() {
                break;
            } else {
                let block = blocks.swap_remove(random.usize(..blocks.len()));
                assert!(bytes(host, block).iter().all(|&byte| byte == block.2));
                // SAFETY: it has left the list.
                unsafe { host.free(block.0, block.1) };
            }
        }
        let ledger = hosts[0].ledger();
        assert_eq!((ledger.top.load(Relaxed), ledger.gap_count.load(Relaxed)), (0, 0));
    }
}
