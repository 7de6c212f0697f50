//! The record, in shared memory, of a heap's segments and of their free stretches.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::*};

use super::segment::{Name, SharedName};

/// The most segments at a time.
pub const SLOTS: usize = 1024;
/// An address is a slot's number from 1, above this many bits of offset.
const OFFSET_BITS: u32 = 48;
pub const MAX_SEGMENT_BYTES: u64 = 1 << (OFFSET_BITS - 1);
/// The most free stretches that are remembered. One more loses its addresses, but not its memory.
const MAX_GAPS: usize = 4096;
/// This many short blocks keep their memory once they are freed, which spares a system call and its
/// page faults when they are used again.
const MAX_SPARES: usize = 16;
const MAX_SPARE_BYTES: usize = 64 << 10;

/// An address's slot, which may be out of range, and its offset.
#[inline(always)]
pub fn split(address: u64) -> (usize, u64) {
    (((address >> OFFSET_BITS) as usize).wrapping_sub(1), address & ((1 << OFFSET_BITS) - 1))
}

pub fn first_address(slot: usize) -> u64 {
    (slot as u64 + 1) << OFFSET_BITS
}

/// All zeros is an unused heap.
#[repr(C)]
pub struct Ledger {
    /// Each slot's segment has a number that no other has had. An empty slot has 0.
    serials: [AtomicU64; SLOTS],
    names: [SharedName; SLOTS],
    locked: AtomicBool,
    last_serial: AtomicU64,
    /// The address and the length of each spare block, or zeros.
    spares: [[AtomicU64; 2]; MAX_SPARES],
    last_spare: AtomicUsize,
    gap_count: AtomicUsize,
    /// The first and the end address of each free stretch, in no order. No two touch.
    gaps: [[AtomicU64; 2]; MAX_GAPS],
}

impl Ledger {
    /// It stays the same while the slot's segment holds a block.
    #[inline(always)]
    pub fn serial(&self, slot: usize) -> u64 {
        self.serials[slot].load(Acquire)
    }

    pub fn name(&self, slot: usize) -> Name {
        self.names[slot].load()
    }

    pub fn lock(&self) -> Locked<'_> {
        while self.locked.swap(true, Acquire) {
            std::thread::yield_now();
        }
        Locked(self)
    }
}

/// The right to change a ledger.
pub struct Locked<'a>(&'a Ledger);

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        self.0.locked.store(false, Release);
    }
}

impl Locked<'_> {
    fn gaps(&self) -> impl Iterator<Item = Range<u64>> {
        let gaps = &self.0.gaps[..self.0.gap_count.load(Relaxed)];
        gaps.iter().map(|[start, end]| start.load(Relaxed)..end.load(Relaxed))
    }

    fn set_gap(&self, index: usize, gap: Range<u64>) {
        self.0.gaps[index][0].store(gap.start, Relaxed);
        self.0.gaps[index][1].store(gap.end, Relaxed);
    }

    /// Removes the shortest gap that is `wanted`, so that short blocks leave long segments alone.
    fn remove_gap(&self, wanted: impl Fn(&Range<u64>) -> bool) -> Option<Range<u64>> {
        let found = self.gaps().enumerate().filter(|(_, gap)| wanted(gap));
        let (index, gap) = found.min_by_key(|(_, gap)| gap.end - gap.start)?;
        let last = self.0.gap_count.fetch_sub(1, Relaxed) - 1;
        let [start, end] = self.0.gaps[last].each_ref().map(|word| word.load(Relaxed));
        self.set_gap(index, start..end);
        Some(gap)
    }

    fn add_gap(&self, gap: Range<u64>) {
        if !gap.is_empty() && self.0.gap_count.load(Relaxed) < MAX_GAPS {
            self.set_gap(self.0.gap_count.fetch_add(1, Relaxed), gap);
        }
    }

    /// The address of a spare block of `len` bytes, which holds what was left in it.
    pub fn take_spare(&self, len: usize) -> Option<u64> {
        let [start, held] =
            self.0.spares.iter().find(|[_, held]| held.load(Relaxed) == len as u64)?;
        held.store(0, Relaxed);
        Some(start.load(Relaxed))
    }

    /// Offers a freed block as a spare. Gives the block that is not kept: this one, an older one or none.
    pub fn add_spare(&self, start: u64, len: usize) -> Option<(u64, usize)> {
        if len > MAX_SPARE_BYTES {
            return Some((start, len));
        }
        let spares = &self.0.spares;
        let in_turn = || &spares[self.0.last_spare.fetch_add(1, Relaxed) % MAX_SPARES];
        let place = spares.iter().find(|[_, held]| held.load(Relaxed) == 0).unwrap_or_else(in_turn);
        let old = place.each_ref().map(|word| word.load(Relaxed));
        place[0].store(start, Relaxed);
        place[1].store(len as u64, Relaxed);
        (old[1] > 0).then_some((old[0], old[1] as usize))
    }

    /// The address of `len` free bytes.
    pub fn take(&self, len: usize) -> Option<u64> {
        let gap = self.remove_gap(|gap| gap.end - gap.start >= len as u64)?;
        self.add_gap(gap.start + len as u64..gap.end);
        Some(gap.start)
    }

    pub fn give_back(&self, start: u64, len: usize) {
        let end = start + len as u64;
        let start = self.remove_gap(|gap| gap.end == start).map_or(start, |gap| gap.start);
        let end = self.remove_gap(|gap| gap.start == end).map_or(end, |gap| gap.end);
        self.add_gap(start..end);
    }

    /// Forgets the segments that hold no block, and gives the bytes of the others.
    pub fn retire_empty_segments(&self) -> usize {
        let is_whole = |gap: &Range<u64>| {
            let (slot, _) = split(gap.start);
            gap.end - gap.start == self.0.name(slot).len as u64
        };
        while let Some(gap) = self.remove_gap(is_whole) {
            self.0.serials[split(gap.start).0].store(0, Release);
        }
        (0..SLOTS).filter(|&slot| self.0.serial(slot) != 0).map(|slot| self.0.name(slot).len).sum()
    }

    /// Enters a segment whose first `taken` bytes are a block, and gives its slot, if one is empty.
    pub fn add_segment(&self, name: Name, taken: usize) -> Option<usize> {
        let slot = (0..SLOTS).find(|&slot| self.0.serial(slot) == 0)?;
        self.0.names[slot].store(name);
        self.0.serials[slot].store(self.0.last_serial.fetch_add(1, Relaxed) + 1, Release);
        self.add_gap(first_address(slot) + taken as u64..first_address(slot) + name.len as u64);
        Some(slot)
    }
}
