//! The short ways for the commonest calls: one run, under free stripes of this host or into the batch for
//! another. They are typed and inlined, and refuse whatever else they meet, mistakes included, so that
//! the long way reports them.

use std::cell::Cell;
use std::ptr::NonNull;

use super::action::Action;
use super::memory::MAIN;
use super::operand::copy;
use super::origin::Origin;
use super::place::{Destination, Places};
use super::stripes::{Locked, StripedLock, Striping};
use super::thresholds::STEP_BYTES;
use super::{Epoch, Place, Region};
use crate::buffer::{Parts, copy_bytes};
use crate::check::Call;
use crate::element::ElementType;
use crate::op::is_whole_rows;
use crate::{Op, Reducible, Result};

/// All that a short call needs of a rank's main region.
#[derive(Clone, Copy)]
struct Direct {
    rank: usize,
    stripes: NonNull<StripedLock>,
    striping: Striping,
    start: *mut u8,
    len: usize,
}

/// The last rank that an origin found it could call directly.
#[derive(Default)]
pub struct LastDirect(Cell<Option<Direct>>);

impl LastDirect {
    /// An epoch's ranks have changed.
    #[inline]
    pub fn forget(&self) {
        self.0.set(None);
    }
}

impl Origin {
    /// Whether a call to `rank` stays on this host, and has no lock to take and no statistics to keep.
    #[inline(always)]
    pub fn is_direct(&self, rank: usize) -> bool {
        self.direct(rank).is_some()
    }

    #[inline(always)]
    fn direct(&self, rank: usize) -> Option<Direct> {
        if self.last_direct().0.get().is_none_or(|last| last.rank != rank) {
            self.look_up_direct(rank);
        }
        self.last_direct().0.get()
    }

    #[inline(never)]
    fn look_up_direct(&self, rank: usize) {
        let target =
            self.target(rank).filter(|&it| !self.keeps_stats && self.grants.covers_local(it));
        self.last_direct().0.set(target.and_then(|target| {
            let (stripes, striping) =
                (NonNull::from(&target.words().stripes), target.striping(MAIN));
            Some(Direct { rank, stripes, striping, start: target.start()?, len: target.len() })
        }));
    }
}

/// Where a place starts, if it is a run of `count` in the main region.
#[inline(always)]
fn start_of(at: (Option<&Region>, Places<'_>), count: usize) -> Option<usize> {
    match at {
        (None, Places::From(offset)) => Some(offset),
        (None, Places::Selected(selection)) => {
            selection.as_range().filter(|run| run.len() == count).map(|run| run.start)
        }
        _ => None,
    }
}

/// Whether a run is not empty, and lies among `len` elements.
#[inline(always)]
fn fits(offset: usize, count: usize, len: usize) -> bool {
    offset < len && count.wrapping_sub(1) < len - offset
}

/// Each says whether it has made the call. A buffer that lies in the window is behind a guard, which
/// shuts this way, so a run is apart from the buffers.
impl<T: Reducible> Epoch<'_, T> {
    const ELEMENT: &'static ElementType = ElementType::of::<T>();

    #[inline(always)]
    pub(super) fn put_directly(&self, data: Parts<'_, T>, rank: usize, at: &impl Place) -> bool {
        let Some(data) = data.whole() else { return false };
        let Some((run, _locked)) = self.lock_run(rank, at, data.len()) else { return false };
        // SAFETY: the promise of `lock_run`.
        unsafe { copy(Self::ELEMENT, data.as_ptr().cast(), run.cast(), data.len()) };
        true
    }

    #[inline(always)]
    pub(super) fn get_directly(&self, buffer: &mut [T], rank: usize, at: &impl Place) -> bool {
        let Some((run, _locked)) = self.lock_run(rank, at, buffer.len()) else { return false };
        // SAFETY: the promise of `lock_run`.
        unsafe { copy_bytes(run.cast(), buffer.as_mut_ptr().cast(), size_of_val(buffer)) };
        true
    }

    #[inline(always)]
    pub(super) fn reduce_directly<O: Op<T>>(
        &self,
        op: &O,
        data: Parts<'_, T>,
        before: Option<&mut [T]>,
        rank: usize,
        at: &impl Place,
    ) -> bool {
        let Some(data) = data.whole() else { return false };
        let fits = before.as_ref().is_none_or(|before| before.len() == data.len())
            && is_whole_rows(data.len(), op.row_width());
        if !fits {
            return false;
        }
        let Some((run, _locked)) = self.lock_run(rank, at, data.len()) else { return false };
        // SAFETY: the promise of `lock_run`, and both buffers are as long as the run.
        unsafe {
            if let Some(before) = before {
                before.as_mut_ptr().copy_from_nonoverlapping(run, data.len());
            }
            crate::op::run(op, run, run, data.as_ptr(), data.len());
        }
        true
    }

    /// Gives the outcome of a put or an accumulate to another host, if it has made it.
    #[inline(always)]
    pub(super) fn update_remotely(
        &self,
        call: &Call,
        action: Action<'_>,
        data: Parts<'_, T>,
        (rank, at): Destination<'_>,
    ) -> Option<Result<()>> {
        let data = data.whole()?;
        let (origin, offset) = (self.origin(), start_of(at, data.len())?);
        let len = origin.client.as_ref()?.known_len(rank)?;
        let is_plain = !Self::ELEMENT.shape.padded && size_of::<T>() > 0;
        if !is_plain
            || origin.keeps_stats
            || !origin.grants.covers_remote(rank)
            || origin.state().has_failed()
            || !fits(offset, data.len(), len)
        {
            return None;
        }
        // SAFETY: values with no padding are initialised bytes.
        let bytes = unsafe { std::slice::from_raw_parts(data.as_ptr().cast(), size_of_val(data)) };
        origin.remote().try_update(call, action, (rank, offset), (bytes, data.len()))
    }

    /// Gives the start of a run of `count` values, which nothing else touches while its stripes are held.
    #[inline(always)]
    fn lock_run(&self, rank: usize, at: &impl Place, count: usize) -> Option<(*mut T, Locked<'_>)> {
        let (origin, offset) = (self.origin(), start_of(at.parts(), count)?);
        let Direct { stripes, striping, start, len, .. } = origin.direct(rank)?;
        let is_one_step = (1..=STEP_BYTES).contains(&(count * size_of::<T>()));
        if !is_one_step || !fits(offset, count, len) || origin.state().has_failed() {
            return None;
        }
        // SAFETY: this origin found the lock in the state that it holds.
        let stripes = unsafe { stripes.as_ref() };
        let locked = stripes.try_lock_unguarded(striping.of_run(offset..offset + count))?;
        Some((start.cast::<T>().wrapping_add(offset), locked))
    }
}
