//! One one-sided call with its types erased, and what it does to memory on this host.

use std::marker::PhantomData;
use std::ops::Range;

use super::gate::{Footprint, Waiting};
use super::pane::Pane;
use super::place::Spot;
use crate::Result;
use crate::buffer::{Selection, copy_to_peer};
use crate::check::Call;
use crate::element::{ElementType, Reducible};
use crate::op::{Op, Reduction};

/// What a call does to each element. Any but `Put` may also fetch the value that it meets.
#[derive(Clone, Copy)]
pub enum Action {
    Get,
    Put,
    Reduce(&'static Reduction),
    /// One element. The operands are the new value and the expected one.
    CompareAndSwap,
}

impl Action {
    #[inline(always)]
    pub fn reduce<T: Reducible, O: Op<T>>() -> Self {
        Self::Reduce(super::remote::listed::<T, O>())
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

/// A whole buffer, and which of its elements are meant if not all.
pub type Parts<'a, T> = (&'a [T], Option<&'a Selection>);
pub type PartsMut<'a, T> = (&'a mut [T], Option<&'a Selection>);

/// A buffer of the origin's, which holds operands or takes results.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub start: *mut u8,
    /// It lies inside the buffer, and is more than one run.
    pub selection: Option<&'a Selection>,
    pub len: usize,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> Operand<'a> {
    pub const NONE: Self = Self::raw(std::ptr::null_mut(), None, 0);

    pub const fn raw(start: *mut u8, selection: Option<&'a Selection>, len: usize) -> Self {
        Self { start, selection, len, borrow: PhantomData }
    }

    /// Checks the parts of a `Data`. The result must never be written through.
    #[inline(always)]
    pub fn source<T: Reducible>(call: &Call, (buffer, selection): Parts<'a, T>) -> Result<Self> {
        let whole = Self::raw(buffer.as_ptr().cast_mut().cast(), None, buffer.len());
        whole.select(call, "the data", selection, size_of::<T>())
    }

    /// Checks the parts of a `DataMut`.
    #[inline(always)]
    pub fn results<T: Reducible>(
        call: &Call,
        (buffer, selection): PartsMut<'a, T>,
    ) -> Result<Self> {
        let whole = Self::raw(buffer.as_mut_ptr().cast(), None, buffer.len());
        whole.select(call, "the result buffer", selection, size_of::<T>())
    }

    #[inline(always)]
    pub fn both<T: Reducible>(
        call: &Call,
        source: Parts<'a, T>,
        results: PartsMut<'a, T>,
    ) -> Result<(Self, Self)> {
        Ok((Self::source(call, source)?, Self::results(call, results)?))
    }

    #[inline(always)]
    fn select(
        self,
        call: &Call,
        what: &str,
        selection: Option<&'a Selection>,
        size: usize,
    ) -> Result<Self> {
        let Some(selection) = selection else { return Ok(self) };
        selection.check(call, what, self.len, size)?;
        Ok(match selection.as_range() {
            Some(run) => Self::raw(self.start.wrapping_add(run.start * size), None, run.len()),
            None => Self::raw(self.start, Some(selection), selection.len()),
        })
    }

    #[inline(always)]
    pub fn is_none(&self) -> bool {
        self.start.is_null()
    }

    /// Copies the elements at `positions` to a run, and zeroes its padding.
    ///
    /// # Safety
    ///
    /// They are values of `element` that nothing changes. `to` is aligned, apart, and has room.
    #[inline]
    pub unsafe fn read(self, element: &ElementType, positions: Range<usize>, to: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.selection {
                Some(selection) => selection.gather(element, self.start, positions, to),
                None => copy(element, self.at(element, &positions), to, positions.len()),
            }
        }
    }

    /// Copies a run to the elements at `positions`.
    ///
    /// # Safety
    ///
    /// Nothing else touches them. `from` is an aligned run of as many values of `element`, apart.
    #[inline]
    pub unsafe fn write(self, element: &ElementType, positions: Range<usize>, from: *const u8) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.selection {
                Some(selection) => selection.scatter(element, self.start, positions, from),
                None => copy(element, from, self.at(element, &positions), positions.len()),
            }
        }
    }

    /// Where `positions` start, if there is no selection. It is null for `NONE`.
    #[inline(always)]
    pub fn at(self, element: &ElementType, positions: &Range<usize>) -> *mut u8 {
        if self.is_none() {
            return self.start;
        }
        self.start.wrapping_add(positions.start * element.size)
    }
}

/// Copies a run, and zeroes its padding, because another process may see it.
///
/// # Safety
///
/// Both are aligned, disjoint runs of `count` elements; `from` holds values and `to` is writable.
#[inline]
pub unsafe fn copy(element: &ElementType, from: *const u8, to: *mut u8, count: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        if element.shape.padded {
            (element.copy_zeroing_padding)(from, to, count);
        } else {
            to.copy_from_nonoverlapping(from, count * element.size);
        }
    }
}

/// As [`copy`], into a window.
///
/// # Safety
///
/// As for [`copy`].
#[inline]
pub unsafe fn put(element: &ElementType, from: *const u8, to: *mut u8, count: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        if element.shape.padded {
            copy(element, from, to, count)
        } else {
            copy_to_peer(from, to, count * element.size)
        }
    }
}

/// A call whose lengths agree and whose places lie inside their region. Whoever makes one promises
/// that its buffers hold the window's element type, and stay borrowed while it is in use.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub rank: usize,
    pub spot: Spot<'a>,
    pub count: usize,
    pub action: Action,
    pub operands: Operand<'a>,
    pub results: Operand<'a>,
}

/// Some of a call's elements, with their operands and results as runs.
pub struct Step<'a> {
    pub footprint: Footprint<'a>,
    pub action: Action,
    /// Their padding is zeroed, for a comparison.
    pub operands: *const u8,
    /// Null if nothing is fetched.
    pub results: *mut u8,
}

/// A step named a region that is not attached, or is too short.
pub struct NoSuchRegion;

impl Step<'_> {
    /// Takes the step atomically, unless one of the slots `among` is in the way. With `keep`, that
    /// slot then keeps the elements.
    ///
    /// # Safety
    ///
    /// The footprint is not empty. The op, the operands and the results are of the pane's element
    /// type, as many as the action needs, and apart from the footprint.
    #[inline]
    pub unsafe fn try_take(
        &self,
        pane: Pane<'_>,
        (among, keep): (u32, Option<usize>),
        waiting: &mut Waiting,
    ) -> Option<Result<(), NoSuchRegion>> {
        let entered = pane.try_enter(&self.footprint, among, waiting)?;
        // SAFETY: a footprint that is not empty has a stripe.
        let base = unsafe { pane.find(self.footprint.region, self.footprint.span.end) };
        let Some(base) = base else { return Some(Err(NoSuchRegion)) };
        // SAFETY: the region covers the footprint, its stripes are held, and no guard bars it.
        unsafe { self.act(pane.shared.element, base) };
        keep.inspect(|&slot| entered.keep(slot, &self.footprint));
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
            (Operand::raw(base, selection, 0), positions.unwrap_or(span.clone()));
        // SAFETY: the caller's promise. A comparison has one place, and reads only zeroed padding.
        unsafe {
            match (*action, selection) {
                (Action::Get, _) => memory.read(element, positions, results),
                (Action::Put, None) => {
                    put(element, operands, memory.at(element, &positions), positions.len())
                }
                (Action::Put, _) => memory.write(element, positions, operands),
                (Action::Reduce(op), None) => {
                    if !results.is_null() {
                        memory.read(element, positions.clone(), results);
                    }
                    let run = memory.at(element, &positions);
                    (op.kernel)(run, run, operands, positions.len());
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
