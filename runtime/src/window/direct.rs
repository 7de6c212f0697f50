//! The short way for the commonest call: one run, under one free stripe of this host. It is typed and
//! inlined, and refuses whatever else it meets, mistakes included, so that the long way reports them.

use super::access::{Parts, copy};
use super::origin::Origin;
use super::pane::block_shift;
use super::place::Places;
use super::{Epoch, Place};
use crate::element::ElementType;
use crate::{Op, Reducible};

impl Origin {
    /// Whether a call to `rank` has no lock to take and no statistics to keep.
    #[inline(always)]
    pub fn is_direct(&self, rank: usize) -> bool {
        !self.keeps_stats && self.grants.contains(rank)
    }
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
        let put = |run: *mut T| unsafe {
            copy(Self::ELEMENT, data.as_ptr().cast(), run.cast(), data.len())
        };
        view.is_none() && self.on_run(rank, at, data.len(), put)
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
        let offset = match at.parts() {
            (None, Places::From(offset)) => offset,
            (None, Places::Selected(selection)) => match selection.as_range() {
                Some(run) if run.len() == count => run.start,
                _ => return false,
            },
            _ => return false,
        };
        let Some(pane) = origin.shared.pane(rank) else { return false };
        origin.is_direct(rank)
            && !origin.shared.has_failed()
            && offset < pane.len()
            && count.wrapping_sub(1) < pane.len() - offset
            && offset >> shift == (offset + count - 1) >> shift
            && pane
                .words()
                .gate
                .try_alone(offset >> shift, || work(pane.start().cast::<T>().wrapping_add(offset)))
    }
}
