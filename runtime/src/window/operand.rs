//! The origin's buffers, with their element type erased.

use std::marker::PhantomData;
use std::ops::Range;

use crate::Result;
use crate::buffer::{Parts, PartsMut, Selection, copy_bytes};
use crate::check::Call;
use crate::element::ElementType;

/// Where a call's operands or results lie. Like a raw pointer it promises nothing, so whatever follows
/// it is `unsafe`.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub start: *mut u8,
    pub selection: Option<&'a Selection>,
    pub len: usize,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> Operand<'a> {
    pub const NONE: Self = Self::new(std::ptr::null_mut(), None, 0);

    pub const fn new(start: *mut u8, selection: Option<&'a Selection>, len: usize) -> Self {
        Self { start, selection, len, borrow: PhantomData }
    }

    /// Checks that the parts of a `Data` lie in its buffer.
    #[inline(always)]
    pub fn source<T>(call: &Call, parts: Parts<'a, T>) -> Result<Self> {
        Self::of(call, "the data", parts)
    }

    /// Checks that the parts of a `DataMut` lie in its buffer.
    #[inline(always)]
    pub fn results<T>(call: &Call, parts: PartsMut<'a, T>) -> Result<Self> {
        Self::of(call, "the result buffer", parts.into_shared())
    }

    #[inline(always)]
    fn of<T>(call: &Call, what: &str, parts: Parts<'a, T>) -> Result<Self> {
        parts.check(call, what)?;
        let (start, len, selection) = parts.raw();
        let start = start.cast_mut();
        let Some(selection) = selection else { return Ok(Self::new(start.cast(), None, len)) };
        Ok(match selection.as_range() {
            Some(run) => Self::new(start.wrapping_add(run.start).cast(), None, run.len()),
            None => Self::new(start.cast(), Some(selection), selection.len()),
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
            element.copy_zeroing_padding(from, to, count);
        } else {
            copy_bytes(from, to, count * element.size);
        }
    }
}
