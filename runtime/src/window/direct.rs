//! The short ways for the commonest calls: one run, under one free stripe of this host or into the batch
//! for another. They are typed and inlined, and refuse whatever else they meet, mistakes included, so
//! that the long way reports them.

use super::access::{Action, Parts, put};
use super::origin::Origin;
use super::pane::block_shift;
use super::place::Places;
use super::{Epoch, Place, Region};
use crate::check::Call;
use crate::element::ElementType;
use crate::{Op, Reducible, Result};

impl Origin {
    /// Whether a call to `rank` has no lock to take and no statistics to keep.
    #[inline(always)]
    pub fn is_direct(&self, rank: usize) -> bool {
        !self.keeps_stats && self.grants.contains(rank)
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
        (data, view): Parts<'_, T>,
        before: Option<&mut [T]>,
        rank: usize,
        at: &impl Place,
    ) -> bool {
        let fits =
            view.is_none() && before.as_ref().is_none_or(|before| before.len() == data.len());
        // SAFETY: the promise of `on_run`, and both buffers are as long as the run.
        fits && self.on_run(rank, at, data.len(), |run| unsafe {
            if let Some(before) = before {
                before.as_mut_ptr().copy_from_nonoverlapping(run, data.len());
            }
            O::kernel(run, run, data.as_ptr(), data.len());
        })
    }

    /// Gives the outcome of a put or an accumulate to another host, if it has made it.
    #[inline(always)]
    pub(super) fn update_remotely(
        &self,
        call: &Call,
        action: Action,
        (data, view): Parts<'_, T>,
        (rank, at): (usize, (Option<&Region>, Places<'_>)),
    ) -> Option<Result<()>> {
        let (origin, offset) = (&self.origin, start_of(at, data.len())?);
        let member = origin.shared.members.get(rank).filter(|member| member.pane.is_none())?;
        let is_plain = view.is_none() && !Self::ELEMENT.shape.padded && size_of::<T>() > 0;
        if !is_plain
            || !origin.is_direct(rank)
            || origin.shared.has_failed()
            || !fits(offset, data.len(), member.len)
        {
            return None;
        }
        // SAFETY: values with no padding are initialised bytes.
        let bytes = unsafe { std::slice::from_raw_parts(data.as_ptr().cast(), size_of_val(data)) };
        origin.far().try_update(call, action, (rank, offset), (bytes, data.len()))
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
        let (origin, shift) = (&self.origin, const { block_shift(size_of::<T>()) });
        let Some(offset) = start_of(at.parts(), count) else { return false };
        let Some(pane) = origin.shared.pane(rank) else { return false };
        origin.is_direct(rank)
            && !origin.shared.has_failed()
            && fits(offset, count, pane.len())
            && offset >> shift == (offset + count - 1) >> shift
            && pane
                .words()
                .gate
                .try_alone(offset >> shift, || work(pane.start().cast::<T>().wrapping_add(offset)))
    }
}
