//! An allocator that counts.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

/// What one thread has done with the heap.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub allocations: usize,
    pub bytes: isize,
    pub peak_bytes: isize,
}

thread_local!(static USAGE: Cell<Usage> = const {
    Cell::new(Usage { allocations: 0, bytes: 0, peak_bytes: 0 })
});

thread_local!(static MOST_BYTES: Cell<usize> = const { Cell::new(usize::MAX) });

/// Runs `work` with every allocation of this thread above `most` bytes failing.
pub fn refusing<R>(most: usize, work: impl FnOnce() -> R) -> R {
    MOST_BYTES.set(most);
    let outcome = work();
    MOST_BYTES.set(usize::MAX);
    outcome
}

/// What this thread uses while `work` runs.
pub fn measure<R>(work: impl FnOnce() -> reducible::Result<R>) -> reducible::Result<Usage> {
    USAGE.take();
    work().map(|_| USAGE.get())
}

static IN_USE: AtomicIsize = AtomicIsize::new(0);

/// The bytes that all threads hold. A progress thread frees what its rank has allocated.
pub fn in_use() -> isize {
    IN_USE.load(Relaxed)
}

/// The most bytes that this thread has held since it began, or since it last began to [`measure`].
pub fn peak() -> isize {
    USAGE.get().peak_bytes
}

fn count(allocations: usize, change: isize) {
    IN_USE.fetch_add(change, Relaxed);
    let old = USAGE.get();
    let (allocations, bytes) = (old.allocations + allocations, old.bytes.saturating_add(change));
    USAGE.set(Usage { allocations, bytes, peak_bytes: old.peak_bytes.max(bytes) });
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > MOST_BYTES.get() {
            return std::ptr::null_mut();
        }
        count(1, layout.size() as isize);
        // SAFETY: the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if layout.size() > MOST_BYTES.get() {
            return std::ptr::null_mut();
        }
        count(1, layout.size() as isize);
        // SAFETY: the same contract.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        count(0, -(layout.size() as isize));
        // SAFETY: the same contract.
        unsafe { System.dealloc(start, layout) }
    }
}
