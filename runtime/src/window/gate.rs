//! What makes each element atomic: striped locks, and the ranges that guards keep for themselves.

use std::ops::Range;

use crate::buffer::Selection;
use crate::transport::prefetch;
use crate::transport::sync::{AtomicU32, AtomicU64, Ordering::*, OwnLine};

/// Origins that work on different blocks of one rank's memory mostly take different locks.
const STRIPES: usize = 16;
/// The most guards that a rank may hold on one window.
pub const GUARDS: usize = 16;
/// The slot of the range that a rank on another host is updating.
pub const HOLD: usize = GUARDS;
/// The slots of the owner's guards, as a mask.
pub const OWNERS: u32 = (1 << GUARDS) - 1;
/// Every slot, as a mask.
pub const ANY: u32 = u32::MAX;
/// A holder that takes longer than this many spins has probably lost its core.
const SPINS: u32 = 200;
/// Up to this many scattered places, finding their stripes costs less than taking all.
const FEW_PLACES: usize = 16;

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

/// A set of stripes. Block `b` of a region, of `1 << shift` elements, has stripe `b % STRIPES`.
#[derive(Clone, Copy)]
pub struct Stripes(u32);

impl Stripes {
    pub const ALL: Self = Self((1 << STRIPES) - 1);

    pub fn of(footprint: &Footprint<'_>, shift: u32) -> Self {
        let bit = |block: usize| 1 << (block % STRIPES);
        let Footprint { span, scattered, .. } = footprint;
        let blocks = span.start >> shift..span.end.div_ceil(1 << shift);
        Self(match scattered {
            Some((selection, positions)) if blocks.len() > 1 && positions.len() <= FEW_PLACES => {
                positions.clone().fold(0, |set, at| set | bit(selection.place(at) >> shift))
            }
            _ => blocks.take(STRIPES).fold(0, |set, block| set | bit(block)),
        })
    }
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
    /// The accesses that this slot has turned away, and that have yet to try again.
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

/// The locks of one rank's memory. All zeros is open.
#[derive(Default)]
#[repr(C)]
pub struct Gate {
    /// Which slots are in use.
    kept: OwnLine<AtomicU32>,
    stripes: [OwnLine<AtomicU32>; STRIPES],
    slots: [Slot; GUARDS + 1],
}

/// Holds some stripes. Its holder never waits for anything but a higher stripe.
pub struct Entered<'a>(&'a Gate, Stripes);

impl Drop for Entered<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        ones(self.1.0.into()).for_each(|stripe| self.0.stripes[stripe % STRIPES].store(0, Release));
    }
}

/// The slot that last turned an access away.
#[derive(Default)]
pub struct Waiting(Option<usize>);

impl Waiting {
    pub fn slot(&self) -> Option<usize> {
        self.0
    }
}

impl Gate {
    /// Runs `work` under the stripe of one block, if that is free and nothing is guarded.
    #[inline(always)]
    pub fn try_alone(&self, block: usize, work: impl FnOnce()) -> bool {
        let stripe = &self.stripes[block % STRIPES];
        // After a guard both lines are with the owner, and would otherwise be fetched in turn.
        prefetch::to_read(std::ptr::from_ref(&self.kept).cast());
        if stripe.compare_exchange(0, 1, Acquire, Relaxed).is_err() {
            return false;
        }
        let is_open = self.kept.load(Acquire) == 0;
        if is_open {
            work();
        }
        stripe.store(0, Release);
        is_open
    }

    /// Takes the stripes, whatever is guarded. It gives up only if `has_failed`, since a holder may
    /// then be dead.
    #[inline]
    pub fn lock(&self, stripes: Stripes, has_failed: impl Fn() -> bool) -> Option<Entered<'_>> {
        let mut entered = Entered(self, Stripes(0));
        for number in ones(stripes.0.into()) {
            let stripe = &self.stripes[number % STRIPES];
            let mut spins = 0u32;
            while stripe.compare_exchange(0, 1, Acquire, Relaxed).is_err() {
                while stripe.load(Relaxed) != 0 {
                    spins = spins.saturating_add(1);
                    if spins < SPINS {
                        crate::transport::sync::spin_loop();
                    } else if has_failed() {
                        return None;
                    } else {
                        std::thread::yield_now();
                    }
                }
            }
            entered.1.0 |= 1 << number;
        }
        Some(entered)
    }

    /// One of the slots `among` that keeps `footprint` out.
    #[inline]
    pub fn barring(&self, footprint: &Footprint<'_>, among: u32) -> Option<usize> {
        ones((self.kept.load(SeqCst) & among).into()).find(|&slot| self.slots[slot].bars(footprint))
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
    ) -> Option<Entered<'_>> {
        if waiting.0.is_some_and(|slot| self.barring(footprint, 1 << slot).is_some()) {
            return None;
        }
        let entered = self.lock(stripes, has_failed)?;
        let barring = self.barring(footprint, among);
        if let Some(slot) = barring {
            self.slots[slot].waiting.fetch_add(1, SeqCst);
        }
        self.stop_waiting(&mut std::mem::replace(waiting, Waiting(barring)));
        barring.is_none().then_some(entered)
    }

    #[inline]
    pub fn stop_waiting(&self, waiting: &mut Waiting) {
        if let Some(slot) = waiting.0.take() {
            self.slots[slot].waiting.fetch_sub(1, SeqCst);
        }
    }

    /// Whether all whom a released guard turned away have had their turn. A new guard waits for this,
    /// so an owner that polls its memory can't starve them.
    pub fn is_owed_nothing(&self) -> bool {
        let free = !self.kept.load(SeqCst) & OWNERS;
        ones(free.into()).all(|slot| self.slots[slot].waiting.load(SeqCst) == 0)
    }

    /// Whether the slot [`HOLD`] is free, and all whom it turned away have had their turn.
    pub fn may_hold(&self) -> bool {
        self.kept.load(SeqCst) >> HOLD == 0 && self.slots[HOLD].waiting.load(SeqCst) == 0
    }

    /// Frees slots. Whoever waits for them must then be woken.
    pub fn release(&self, slots: u32) {
        self.kept.fetch_and(!slots, SeqCst);
    }
}

impl Entered<'_> {
    /// Keeps the span of the footprint that entered, in a free slot.
    pub fn keep(self, slot: usize, footprint: &Footprint<'_>) {
        let kept = &self.0.slots[slot];
        kept.region.store(footprint.region, Release);
        kept.start.store(footprint.span.start as u64, Release);
        kept.end.store(footprint.span.end as u64, Release);
        kept.writes.store(footprint.writes.into(), Release);
        self.0.kept.fetch_or(1 << slot, SeqCst);
    }
}
