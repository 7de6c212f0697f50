//! How a message's elements leave the sender's memory and enter the receiver's.

use std::ops::Range;

use super::{InOut, Slice, SliceMut};
use crate::element::ElementType;
use crate::op::Reduction;

/// Which operand of the op the incoming elements are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Earlier,
    Later,
}

impl Side {
    /// The side of the data from `peer`, for `rank`.
    #[inline(always)]
    pub fn of(peer: usize, rank: usize) -> Self {
        if peer < rank { Self::Earlier } else { Self::Later }
    }

    #[inline(always)]
    pub(super) fn operands<T>(self, own: T, incoming: T) -> (T, T) {
        match self {
            Self::Earlier => (incoming, own),
            Self::Later => (own, incoming),
        }
    }
}

impl Slice<'_> {
    /// Copies some elements into a frame. No padding byte leaves the rank.
    ///
    /// # Safety
    ///
    /// `to` is aligned, and has room for them.
    #[inline(always)]
    pub(super) unsafe fn pack(self, range: Range<usize>, to: *mut u8) {
        let part = self.part(range);
        // SAFETY: the caller's promise for `to`; `part` is a run of values.
        unsafe {
            if self.element.shape.padded {
                (self.element.copy_zeroing_padding)(part.start, to, part.count);
            } else {
                copy(part.start, to, part.bytes());
            }
        }
    }
}

/// Where a message goes: it is copied into a buffer, or reduced with it.
pub struct Sink<'a> {
    pub(super) buffer: InOut<'a>,
    pub(super) reduce: Option<(&'static Reduction, Side)>,
}

impl<'a> Sink<'a> {
    #[inline(always)]
    pub(crate) fn copy(buffer: SliceMut<'a>) -> Self {
        Self { buffer: InOut::in_place(buffer), reduce: None }
    }

    /// Computes `output = op(input, incoming)`, with the incoming elements on the given side.
    #[inline(always)]
    pub(crate) fn reduce(buffer: InOut<'a>, op: &'static Reduction, side: Side) -> Self {
        assert!(op.element.shape.fingerprint == buffer.output.element().shape.fingerprint);
        Self { buffer, reduce: Some((op, side)) }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.buffer.len()
    }

    #[inline(always)]
    pub(crate) fn element(&self) -> &'static ElementType {
        self.buffer.output.element()
    }

    /// Takes in the elements `range` of the message. Returns false, and changes nothing, if one is not
    /// a value of the type.
    ///
    /// # Safety
    ///
    /// `from` is an aligned run of `range.len()` elements, initialised outside the padding, which
    /// nothing changes meanwhile.
    #[inline(always)]
    #[must_use]
    pub(super) unsafe fn absorb(&mut self, range: Range<usize>, from: *const u8) -> bool {
        let (element, count) = (self.element(), range.len());
        if count * element.size == 0 {
            return true;
        }
        let part = self.buffer.part(range);
        // SAFETY: the caller's promise for `from`, whose elements are checked before they are used.
        // `part` is as long, of the op's type, and borrowed exclusively.
        unsafe {
            if !element.shape.any_bits && !(element.all_valid)(from, count) {
                return false;
            }
            match self.reduce {
                None => copy(from, part.output.start(), count * element.size),
                Some((op, side)) => {
                    let (earlier, later) = side.operands(part.input, from);
                    (op.kernel)(part.output.start(), earlier, later, count);
                }
            }
        }
        true
    }
}

/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline(always)]
unsafe fn copy(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller's promise. Both words lie inside the `len` bytes.
    unsafe {
        // One or two numbers are the commonest message, and a call to `memcpy` would double its cost.
        if (8..=16).contains(&len) {
            to.copy_from_nonoverlapping(from, 8);
            to.add(len - 8).copy_from_nonoverlapping(from.add(len - 8), 8);
        } else {
            to.copy_from_nonoverlapping(from, len);
        }
    }
}
