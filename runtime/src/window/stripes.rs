//! The striped lock that makes each element atomic, and the ranges that guards keep for themselves.

use std::ops::Range;

use super::thresholds::{BLOCK_BYTES, FEW_PLACES, SPINS};
use crate::buffer::Selection;
use crate::transport::prefetch;
use crate::transport::sync::{AtomicU32, AtomicU64, Ordering::*, OwnLine};

/// Origins that work on different blocks of one rank's memory mostly take different stripes.
const STRIPES: usize = u16::BITS as usize;
/// The most guards that a rank may hold on one window.
pub const GUARDS: usize = 16;
/// The slot of the range that a rank on another host is using.
pub const HOLD: usize = GUARDS;
/// The slots of the owner's guards, as a mask.
pub const OWNERS: u32 = (1 << GUARDS) - 1;
/// Every slot, as a mask.
pub const ANY: u32 = u32::MAX;

/// The elements that one step touches.
#[derive(Clone)]
pub struct Footprint<'a> {
    pub region: u64,
    /// Holds them all.
    pub span: Range<usize>,
    /// If they do not fill the span: a selection, and their positions in it.
    pub scattered: Option<(&'a Selection, Range<usize>)>,
    pub writes: bool,
}

/// How a region is cut into blocks. Block `b` has stripe `b % STRIPES`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Striping {
    /// A block has `1 << shift` elements.
    shift: u32,
    /// How many stripes the region has use for.
    used: u32,
}

/// How many times an element of `size` bytes can be doubled within `bytes`.
pub const fn doublings(size: usize, bytes: usize) -> u32 {
    bytes.ilog2().saturating_sub(size.next_power_of_two().ilog2())
}

impl Striping {
    /// For a region of at most `1 << len_bits` elements of `size` bytes.
    #[inline]
    pub fn new(len_bits: u32, size: usize) -> Self {
        let [least, most] = [BLOCK_BYTES.start(), BLOCK_BYTES.end()].map(|&it| doublings(size, it));
        let shift = len_bits.saturating_sub(STRIPES.ilog2()).clamp(least, most);
        Self { shift, used: 1 << len_bits.saturating_sub(shift).min(STRIPES.ilog2()) }
    }

    /// The stripes of a run that is not empty.
    #[inline(always)]
    pub fn of_run(self, run: Range<usize>) -> Stripes {
        let (first, last) = (run.start >> self.shift, (run.end - 1) >> self.shift);
        let count = (last - first).min(STRIPES - 1) as u32 + 1;
        self.taking((u16::MAX >> (u16::BITS - count)).rotate_left(first as u32), count)
    }

    pub fn of(self, Footprint { span, scattered, .. }: &Footprint<'_>) -> Stripes {
        if span.is_empty() {
            return self.taking(0, 0);
        }
        let (all, mut mask) = (self.of_run(span.clone()), 0u16);
        match scattered {
            Some((selection, positions))
                if positions.len() <= FEW_PLACES && !all.mask.is_power_of_two() =>
            {
                selection.each_run(positions.clone(), |start, len| {
                    mask |= self.of_run(start..start + len).mask
                });
                self.taking(mask, mask.count_ones())
            }
            _ => all,
        }
    }

    /// Two steps that each need most of the stripes would exclude each other anyway.
    #[inline(always)]
    fn taking(self, mask: u16, count: u32) -> Stripes {
        Stripes { mask, is_wide: count > 1 && 2 * count > self.used }
    }
}

/// A set of stripes.
#[derive(Clone, Copy)]
pub struct Stripes {
    mask: u16,
    /// They are taken all at once, through [`Summary::wide`].
    is_wide: bool,
}

impl Stripes {
    pub const ALL: Self = Self { mask: u16::MAX, is_wide: true };
}

/// The numbers of the bits that are set, ascending.
#[inline(always)]
pub fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

#[derive(Default)]
#[repr(C)]
struct Slot {
    region: AtomicU64,
    start: AtomicU64,
    end: AtomicU64,
    writes: AtomicU32,
    /// The accesses that this slot has refused, and that have yet to try again.
    waiting: AtomicU32,
}

impl Slot {
    fn bars(&self, footprint: &Footprint<'_>) -> bool {
        let kept = self.start.load(Acquire) as usize..self.end.load(Acquire) as usize;
        self.region.load(Acquire) == footprint.region
            && (footprint.writes || self.writes.load(Acquire) != 0)
            && kept.start.max(footprint.span.start) < kept.end.min(footprint.span.end)
            && footprint.scattered.clone().is_none_or(|(selection, mut positions)| {
                positions.any(|at| kept.contains(&selection.place(at)))
            })
    }
}

/// The words that every step reads.
#[derive(Default)]
#[repr(C)]
struct Summary {
    /// Which slots are in use.
    kept: AtomicU32,
    /// The stripes of the one wide holder.
    wide: AtomicU32,
}

/// The locks of one rank's memory. All zeros is free.
#[derive(Default)]
#[repr(C)]
pub struct StripedLock {
    summary: OwnLine<Summary>,
    stripes: [OwnLine<AtomicU32>; STRIPES],
    slots: [Slot; GUARDS + 1],
}

/// Holds some stripes. Its holder never waits for anything but other stripes.
pub struct Locked<'a>(&'a StripedLock, Stripes);

impl Drop for Locked<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        let Self(lock, Stripes { mask, is_wide }) = *self;
        if is_wide {
            return lock.summary.wide.store(0, Release);
        }
        ones(mask.into()).for_each(|stripe| lock.stripes[stripe % STRIPES].store(0, Release));
    }
}

/// The slot that last refused an access.
#[derive(Default)]
pub struct Waiting(Option<usize>);

impl Waiting {
    pub fn slot(&self) -> Option<usize> {
        self.0
    }
}

/// Waits until the `bits` of a word are clear, unless `pause` gives up.
#[inline(always)]
fn await_clear(word: &AtomicU32, bits: u32, pause: &mut impl FnMut() -> bool) -> Option<()> {
    while word.load(SeqCst) & bits != 0 {
        pause().then_some(())?;
    }
    Some(())
}

/// Changes a word from zero to `value`, unless `pause` gives up.
#[inline(always)]
fn claim(word: &AtomicU32, value: u32, pause: &mut impl FnMut() -> bool) -> Option<()> {
    while word.compare_exchange(0, value, SeqCst, Relaxed).is_err() {
        pause().then_some(())?;
        await_clear(word, u32::MAX, pause)?;
    }
    // Loom models sequential consistency only through fences.
    #[cfg(loom)]
    crate::transport::sync::fence(SeqCst);
    Some(())
}

impl StripedLock {
    /// Each side claims its own word and then reads the other's, so a wide and a narrow holder can't
    /// both miss each other. The narrow one gives way.
    #[inline(always)]
    fn take(&self, stripes: Stripes, mut pause: impl FnMut() -> bool) -> Option<Locked<'_>> {
        let (mask, wide) = (u32::from(stripes.mask), &self.summary.wide);
        if stripes.is_wide {
            claim(wide, mask, &mut pause)?;
            let locked = Locked(self, stripes);
            for stripe in ones(mask.into()) {
                await_clear(&self.stripes[stripe % STRIPES], u32::MAX, &mut pause)?;
            }
            return Some(locked);
        }
        // After a guard both lines are with the owner, and would otherwise be fetched one by one.
        prefetch::to_read(std::ptr::from_ref(wide).cast());
        loop {
            let mut locked = Locked(self, Stripes { mask: 0, is_wide: false });
            for stripe in ones(mask.into()) {
                claim(&self.stripes[stripe % STRIPES], 1, &mut pause)?;
                locked.1.mask |= 1 << stripe;
            }
            if wide.load(SeqCst) & mask == 0 {
                return Some(locked);
            }
            drop(locked);
            pause().then_some(())?;
            await_clear(wide, mask, &mut pause)?;
        }
    }

    /// Takes the stripes, if they are free and nothing is guarded.
    #[inline(always)]
    pub fn try_lock_unguarded(&self, stripes: Stripes) -> Option<Locked<'_>> {
        let locked = self.take(stripes, || false)?;
        if self.summary.kept.load(Acquire) == 0 { Some(locked) } else { None }
    }

    /// Takes the stripes, whatever is guarded. It gives up only if `has_failed`, since a holder may
    /// then be dead.
    #[inline]
    pub fn lock(&self, stripes: Stripes, has_failed: impl Fn() -> bool) -> Option<Locked<'_>> {
        let mut spins = 0;
        self.take(stripes, || {
            if spins < SPINS {
                spins += 1;
                crate::transport::sync::spin_loop();
                return true;
            }
            std::thread::yield_now();
            !has_failed()
        })
    }

    /// One of the slots `among` that keeps `footprint` out.
    #[inline]
    pub fn barring(&self, footprint: &Footprint<'_>, among: u32) -> Option<usize> {
        let kept = self.summary.kept.load(SeqCst) & among;
        ones(kept.into()).find(|&slot| self.slots[slot].bars(footprint))
    }

    /// Takes the stripes, unless one of the slots `among` is in the way. That slot then counts the
    /// caller as waiting until it gets in, so it must keep trying.
    #[inline]
    pub fn try_enter(
        &self,
        (footprint, stripes): (&Footprint<'_>, Stripes),
        among: u32,
        waiting: &mut Waiting,
        has_failed: impl Fn() -> bool,
    ) -> Option<Locked<'_>> {
        if waiting.0.is_some_and(|slot| self.barring(footprint, 1 << slot).is_some()) {
            return None;
        }
        let locked = self.lock(stripes, has_failed)?;
        let barring = self.barring(footprint, among);
        if let Some(slot) = barring {
            self.slots[slot].waiting.fetch_add(1, SeqCst);
        }
        self.stop_waiting(&mut std::mem::replace(waiting, Waiting(barring)));
        barring.is_none().then_some(locked)
    }

    #[inline]
    pub fn stop_waiting(&self, waiting: &mut Waiting) {
        if let Some(slot) = waiting.0.take() {
            self.slots[slot].waiting.fetch_sub(1, SeqCst);
        }
    }

    /// Whether all whom a released guard refused have got in. A new guard waits for this, so an owner
    /// that polls its memory can't starve them.
    pub fn is_owed_nothing(&self) -> bool {
        let free = !self.summary.kept.load(SeqCst) & OWNERS;
        ones(free.into()).all(|slot| self.slots[slot].waiting.load(SeqCst) == 0)
    }

    /// Whether the slot [`HOLD`] is in use.
    pub fn is_held(&self) -> bool {
        self.summary.kept.load(SeqCst) >> HOLD != 0
    }

    /// Whether the slot [`HOLD`] is free, and all whom it refused have got in.
    pub fn may_hold(&self) -> bool {
        !self.is_held() && self.slots[HOLD].waiting.load(SeqCst) == 0
    }

    /// Frees slots. Whoever waits for them must then be woken.
    ///
    /// # Safety
    ///
    /// No reference to the elements that they keep is used again.
    pub unsafe fn release(&self, slots: u32) {
        self.summary.kept.fetch_and(!slots, SeqCst);
    }
}

impl Locked<'_> {
    /// Keeps the span of the footprint that was locked, in a free slot.
    pub fn keep(self, slot: usize, footprint: &Footprint<'_>) {
        let (kept, in_use) = (&self.0.slots[slot], &self.0.summary.kept);
        assert!(in_use.load(Relaxed) >> slot & 1 == 0);
        kept.region.store(footprint.region, Release);
        kept.start.store(footprint.span.start as u64, Release);
        kept.end.store(footprint.span.end as u64, Release);
        kept.writes.store(footprint.writes.into(), Release);
        in_use.fetch_or(1 << slot, SeqCst);
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn runs_exclude_each_other_if_they_overlap_and_not_if_they_lie_apart() {
        for len_bits in 5..24 {
            let (len, striping) = (1 << len_bits, Striping::new(len_bits, 8));
            let lock = StripedLock::default();
            let try_lock = |run| lock.try_lock_unguarded(striping.of_run(run));
            let (whole, last) = (0..len, len - 1..len);
            for (held, wanted) in [(&whole, &last), (&last, &whole), (&whole, &whole)] {
                let _held = try_lock(held.clone()).unwrap();
                assert!(try_lock(wanted.clone()).is_none(), "{held:?} and {wanted:?}");
            }
            let _first = try_lock(0..1).unwrap();
            assert!(try_lock(last).is_some(), "{len} elements");
            assert!(len * 8 > 1 << 20 || try_lock(len / 2..len).is_some(), "{len} elements");
        }
    }
}
