//! A one-sided call that has been checked, and how it is carried out.

use super::Window;
use super::action::{Action, NoSuchRegion, Step};
use super::operand::Operand;
use super::origin::{Origin, not_attached};
use super::place::{Destination, Places, Spot};
use super::remote::{Fetch, Patience};
use super::stripes::{ANY, OWNERS, Waiting, doublings};
use super::target::Target;
use super::thresholds::{GATHERED_BYTES, SELECTED_PER_STEP, STEP_BYTES};
use crate::buffer::{Parts, PartsMut, Scratch};
use crate::check::Call;
use crate::element::ElementType;
use crate::error::error;
use crate::{Reducible, Result};

/// A call's data and its result buffer, if it has them.
pub type Buffers<'a, T> = (Option<Parts<'a, T>>, Option<PartsMut<'a, T>>);

/// The description of a call, which promises nothing.
#[derive(Clone, Copy)]
pub struct RawAccess<'a> {
    pub rank: usize,
    pub spot: Spot<'a>,
    pub count: usize,
    pub action: Action<'a>,
    pub operands: Operand<'a>,
    pub results: Operand<'a>,
}

/// A call that is safe to carry out on its window:
///
/// - The spot has `count` places, which is 1 for a comparison and 0 if the elements have no size.
/// - The op and the buffers are of the window's element type, and `count` is whole rows of the op.
/// - The operands are as many values as the action takes, and nothing changes them during `'a`.
/// - There are results unless the action needs none. They are `count` elements, which nothing else
///   touches during `'a`.
pub struct Access<'a> {
    origin: &'a Origin,
    raw: RawAccess<'a>,
}

impl<'a> std::ops::Deref for Access<'a> {
    type Target = RawAccess<'a>;

    #[inline(always)]
    fn deref(&self) -> &RawAccess<'a> {
        &self.raw
    }
}

impl<T: Reducible> Window<T> {
    /// Checks a call.
    #[inline(always)]
    pub(super) fn access<'a>(
        &'a self,
        call: &Call,
        action: Action<'a>,
        (data, results): Buffers<'a, T>,
        (rank, at): Destination<'a>,
    ) -> Result<Access<'a>> {
        let operands = data.map_or(Ok(Operand::NONE), |data| Operand::source(call, data))?;
        let results = results.map_or(Ok(Operand::NONE), |parts| Operand::results(call, parts))?;
        let count = if results.is_none() { operands.len } else { results.len };
        if action.operands(0..count).len() != operands.len {
            let len = operands.len;
            return Err(error!(
                InvalidArgument,
                "{call}: the data has {len} elements, but the result buffer has {count}"
            ));
        }
        match action {
            Action::Get | Action::Put => {}
            Action::CompareAndSwap => assert!(count == 1),
            Action::Reduce(op) => {
                assert!(op.element.is(ElementType::of::<T>()));
                op.check_rows(call, count)?;
            }
        }
        let origin = self.origin();
        let spot = origin.locate(call, (rank, at), count)?;
        let count = if size_of::<T>() == 0 { 0 } else { count };
        Ok(Access { origin, raw: RawAccess { rank, spot, count, action, operands, results } })
    }
}

impl<'a> Access<'a> {
    /// # Safety
    ///
    /// `raw` is all that [`Access`] promises, for the window of `origin`.
    #[inline(always)]
    pub unsafe fn from_raw(origin: &'a Origin, raw: RawAccess<'a>) -> Self {
        Self { origin, raw }
    }

    #[inline(always)]
    pub fn origin(&self) -> &'a Origin {
        self.origin
    }

    /// Refuses a call that one of this rank's own guards would keep waiting for ever.
    #[inline]
    pub fn check_unguarded(&self, call: &Call) -> Result<()> {
        if self.rank != self.origin.rank() {
            return Ok(());
        }
        let footprint = self.spot.footprint(0..self.count, self.action.writes());
        match self.origin.own().words().stripes.barring(&footprint, OWNERS) {
            Some(slot) => Err(self.origin.guarded_by(call, slot)),
            None => Ok(()),
        }
    }

    /// Carries out the call. One that fetches from another host leaves that to be collected.
    #[inline]
    pub fn begin(&self, call: &Call, patience: Patience) -> Result<Option<Fetch>> {
        match self.origin.target(self.rank) {
            _ if self.count == 0 => Ok(None),
            Some(target) => self.act_here(call, target).map(|()| None),
            None => self.send(call, patience),
        }
    }

    /// Carries out the call, and waits for what it fetches.
    #[inline]
    pub fn finish(self, call: &Call) -> Result<()> {
        let Some(fetch) = self.begin(call, Patience::Blocking)? else { return Ok(()) };
        // SAFETY: the promise of `Access` for its results.
        unsafe { self.origin.remote().collect(call, &fetch, self.results) }
    }

    fn act_here(&self, call: &Call, target: Target<'_>) -> Result<()> {
        let RawAccess { rank, spot, count, action, operands, results } = self.raw;
        let element = target.state().element();
        let compares_padding = matches!(action, Action::CompareAndSwap) && element.shape.padded;
        let gathers = operands.selection.is_some() || compares_padding;
        let scatters = results.selection.is_some();
        let most = if gathers || scatters {
            action.step_len((GATHERED_BYTES / element.size).max(2))
        } else {
            usize::MAX
        };
        let stage = |needed: bool| needed.then(|| Scratch::for_elements(element, most)).transpose();
        let (gathered, scattered) = (stage(gathers)?, stage(scatters)?);

        let mut first = 0;
        while first < count {
            let room = match spot.places {
                Places::From(offset) => {
                    let stretch = 1 << doublings(element.size, STEP_BYTES);
                    stretch - ((offset + first) & (stretch - 1))
                }
                Places::Selected(_) => SELECTED_PER_STEP,
            };
            let positions = first..first + action.step_len(room).min(most).min(count - first);
            first = positions.end;
            let step = Step {
                footprint: spot.footprint(positions.clone(), action.writes()),
                action,
                operands: gathered
                    .as_ref()
                    .map_or(operands.at(element, &positions), Scratch::start)
                    .cast_const(),
                results: scattered.as_ref().map_or(results.at(element, &positions), Scratch::start),
            };
            // SAFETY: the promise of `Access`, and each scratch has room for a step. A buffer that lies
            // in this window is behind a guard, which bars a step that would write it, or read it
            // while it takes results.
            unsafe {
                if let Some(gathered) = &gathered {
                    operands.read(element, action.operands(positions.clone()), gathered.start());
                }
                let mut waiting = Waiting::default();
                let attempt = || step.try_take(target, ANY, &mut waiting);
                self.origin.retry(call, (rank, target), attempt)?.or_else(|NoSuchRegion| {
                    self.origin.comm.engine.check_health().and(Err(not_attached(call, rank)))
                })?;
                if scatters {
                    results.write(element, positions, step.results);
                }
            }
        }
        Ok(())
    }
}
