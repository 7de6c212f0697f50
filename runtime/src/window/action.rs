//! What a one-sided call does to each element, and one atomic step of that on this host's memory.

use std::ops::Range;

use super::operand::{Operand, copy};
use super::stripes::{Footprint, Waiting};
use super::target::Target;
use crate::element::ElementType;
use crate::op::Reduction;

/// What a call does to each element. Any but `Put` may also fetch the value that it meets.
#[derive(Clone, Copy)]
pub enum Action<'a> {
    Get,
    Put,
    Reduce(&'a Reduction),
    /// One element. The operands are the new value and the expected one.
    CompareAndSwap,
}

impl Action<'_> {
    /// How many of the next `count` elements one step may take: whole rows, and at least one.
    #[inline(always)]
    pub fn step_len(self, count: usize) -> usize {
        if let Self::Reduce(op) = self { op.whole_rows(count) } else { count.max(1) }
    }

    #[inline]
    pub fn writes(self) -> bool {
        !matches!(self, Self::Get)
    }

    /// The operands that it takes for the elements at `positions`.
    #[inline]
    pub fn operands(self, positions: Range<usize>) -> Range<usize> {
        match self {
            Self::Get => 0..0,
            Self::CompareAndSwap => 0..2,
            Self::Put | Self::Reduce(_) => positions,
        }
    }
}

/// Some of a call's elements, with their operands and results as runs.
pub struct Step<'a> {
    pub footprint: Footprint<'a>,
    pub action: Action<'a>,
    /// Their padding is zeroed, for a comparison.
    pub operands: *const u8,
    /// Null if nothing is fetched.
    pub results: *mut u8,
}

/// A step named a region that is not attached, or is too short.
pub struct NoSuchRegion;

impl Step<'_> {
    /// Takes the step atomically, unless one of the slots `among` is in the way.
    ///
    /// # Safety
    ///
    /// The footprint is not empty. The op, the operands and the results are of the window's element
    /// type, as many as the action needs, and apart from the footprint. `among` has the owner's slots.
    #[inline]
    pub unsafe fn try_take(
        &self,
        target: Target<'_>,
        among: u32,
        waiting: &mut Waiting,
    ) -> Option<Result<(), NoSuchRegion>> {
        let _locked = target.try_enter(&self.footprint, among, waiting)?;
        // SAFETY: a footprint that is not empty has a stripe.
        let base = unsafe { target.find(self.footprint.region, self.footprint.span.end) };
        let Some(base) = base else { return Some(Err(NoSuchRegion)) };
        // SAFETY: the region covers the footprint, its stripes are held, and no guard bars it.
        unsafe { self.act(target.state().element(), base) };
        Some(Ok(()))
    }

    /// # Safety
    ///
    /// As for `try_take`. `base` covers the footprint, which nothing else writes, nor reads if the
    /// action writes.
    #[inline]
    unsafe fn act(&self, element: &ElementType, base: *mut u8) {
        let Self { footprint: Footprint { span, scattered, .. }, action, operands, results } = self;
        let (operands, results) = (*operands, *results);
        let (selection, positions) = scattered.clone().unzip();
        let (memory, positions) =
            (Operand::new(base, selection, 0), positions.unwrap_or(span.clone()));
        // SAFETY: the caller's promise. A comparison has one place, and reads only zeroed padding.
        unsafe {
            match (*action, selection) {
                (Action::Get, _) => memory.read(element, positions, results),
                (Action::Put, None) => {
                    copy(element, operands, memory.at(element, &positions), positions.len())
                }
                (Action::Put, _) => memory.write(element, positions, operands),
                (Action::Reduce(op), None) => {
                    if !results.is_null() {
                        memory.read(element, positions.clone(), results);
                    }
                    let run = memory.at(element, &positions);
                    op.run(run, run, operands, positions.len());
                }
                (Action::Reduce(op), Some(selection)) if results.is_null() => {
                    selection.scatter_reduce(op, base, positions, operands)
                }
                (Action::Reduce(op), Some(selection)) => {
                    selection.fetch_reduce(op, base, positions, operands, results)
                }
                (Action::CompareAndSwap, _) => {
                    memory.read(element, positions.clone(), results);
                    let bytes = |start| std::slice::from_raw_parts::<u8>(start, element.size);
                    if bytes(results) == bytes(operands.add(element.size)) {
                        memory.write(element, positions, operands);
                    }
                }
            }
        }
    }
}
