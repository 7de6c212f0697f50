//! The short ways for the commonest calls: one run, under free stripes of this host or into the batch for
//! another. They are typed and inlined, and refuse whatever else they meet, mistakes included, so that
//! the long way reports them.

use super::action::Action;
use super::memory::MAIN;
use super::operand::{Parts, put};
use super::origin::Origin;
use super::place::{Destination, Places};
use super::target::Target;
use super::thresholds::STEP_BYTES;
use super::{Epoch, Place, Region};
use crate::check::Call;
use crate::element::ElementType;
use crate::op::is_whole_rows;
use crate::{Op, Reducible, Result};

impl Origin {
    /// The state of `rank`, if a call to it stays on this host, and has no lock to take and no
    /// statistics to keep.
    #[inline(always)]
    pub fn direct_target(&self, rank: usize) -> Option<Target<'_>> {
        self.target(rank).filter(|&target| !self.keeps_stats && self.grants.covers_local(target))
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
    pub(super) fn put_directly(
        &self,
        (data, view): Parts<'_, T>,
        rank: usize,
        at: &impl Place,
    ) -> bool {
        // SAFETY: the promise of `on_run`.
        let work = |run: *mut T| unsafe {
            put(Self::ELEMENT, data.as_ptr().cast(), run.cast(), data.len())
        };
        view.is_none() && self.on_run(rank, at, data.len(), work)
    }

    #[inline(always)]
    pub(super) fn get_directly(&self, buffer: &mut [T], rank: usize, at: &impl Place) -> bool {
        let (to, count) = (buffer.as_mut_ptr(), buffer.len());
        // SAFETY: the promise of `on_run`.
        self.on_run(rank, at, count, |run| unsafe { to.copy_from_nonoverlapping(run, count) })
    }

    #[inline(always)]
    pub(super) fn reduce_directly<O: Op<T>>(
        &self,
        op: &O,
        (data, view): Parts<'_, T>,
        before: Option<&mut [T]>,
        rank: usize,
        at: &impl Place,
    ) -> bool {
        let fits = view.is_none()
            && before.as_ref().is_none_or(|before| before.len() == data.len())
            && is_whole_rows(data.len(), op.row_width());
        // SAFETY: the promise of `on_run`, and both buffers are as long as the run.
        fits && self.on_run(rank, at, data.len(), |run| unsafe {
            if let Some(before) = before {
                before.as_mut_ptr().copy_from_nonoverlapping(run, data.len());
            }
            crate::op::run(op, run, run, data.as_ptr(), data.len());
        })
    }

    /// Gives the outcome of a put or an accumulate to another host, if it has made it.
    #[inline(always)]
    pub(super) fn update_remotely(
        &self,
        call: &Call,
        action: Action<'_>,
        (data, view): Parts<'_, T>,
        (rank, at): Destination<'_>,
    ) -> Option<Result<()>> {
        let (origin, offset) = (self.origin(), start_of(at, data.len())?);
        let len = origin.client.as_ref()?.known_len(rank)?;
        let is_plain = view.is_none() && !Self::ELEMENT.shape.padded && size_of::<T>() > 0;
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

    /// Gives `work` sole use of a run of `count` values.
    #[inline(always)]
    fn on_run(
        &self,
        rank: usize,
        at: &impl Place,
        count: usize,
        work: impl FnOnce(*mut T),
    ) -> bool {
        let Some(offset) = start_of(at.parts(), count) else { return false };
        let Some(target) = self.origin().direct_target(rank) else { return false };
        let is_one_step = (1..=STEP_BYTES).contains(&(count * size_of::<T>()));
        if !is_one_step || !fits(offset, count, target.len()) || target.state().has_failed() {
            return false;
        }
        let Some(start) = target.start() else { return false };
        let stripes = target.striping(MAIN).of_run(offset..offset + count);
        let Some(_locked) = target.words().stripes.try_lock_unguarded(stripes) else {
            return false;
        };
        work(start.cast::<T>().wrapping_add(offset));
        true
    }
}
