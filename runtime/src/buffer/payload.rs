//! How a message's elements leave the sender's memory and enter the receiver's.

use std::ops::Range;

use super::uninit::Growing;
use super::{InOut, Parts, PartsMut, Scratch, Selection, Slice, SliceMut, copy_bytes};
use crate::Result;
use crate::element::{ElementType, Reducible};
use crate::error::error;
use crate::op::Reduction;

/// What a copy from one view to another holds at a time. It stays in the L1 cache.
const STAGED_BYTES: usize = 8 << 10;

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
    pub(crate) fn operands<T>(self, own: T, incoming: T) -> (T, T) {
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
    pub(crate) unsafe fn pack(self, range: Range<usize>, to: *mut u8) {
        let part = self.part(range);
        // SAFETY: the caller's promise for `to`; `part` is a run of values.
        unsafe {
            if self.element.shape.padded {
                self.element.copy_zeroing_padding(part.start, to, part.count);
            } else {
                copy_bytes(part.start, to, part.bytes());
            }
        }
    }
}

/// The elements that a message takes from a buffer: all of a slice, or selected places.
#[derive(Clone, Copy)]
pub struct Payload<'a> {
    /// It covers the selection's extent. Only the selected places are borrowed, and may be read.
    buffer: Slice<'a>,
    selection: Option<&'a Selection>,
}

impl<'a> From<Slice<'a>> for Payload<'a> {
    #[inline(always)]
    fn from(buffer: Slice<'a>) -> Self {
        Self { buffer, selection: None }
    }
}

impl<'a> Payload<'a> {
    /// Checks the parts of a [`Data`](super::Data).
    #[inline(always)]
    pub(crate) fn of<T: Reducible>(
        call: &impl std::fmt::Display,
        parts: Parts<'a, T>,
    ) -> Result<Self> {
        parts.check(call, "the send buffer")?;
        let (start, len, selection) = parts.raw();
        // SAFETY: the places that are meant are borrowed for `'a`, and a payload reads no others.
        let buffer = unsafe { Slice::from_raw(start.cast(), len, ElementType::of::<T>()) };
        Ok(selection.map_or(buffer.into(), |selection| Self::selected(buffer, selection)))
    }

    /// The places of a selection that has been checked against `buffer`.
    #[inline]
    pub(crate) fn selected(buffer: Slice<'a>, selection: &'a Selection) -> Self {
        assert!(selection.extent().end <= buffer.len());
        match selection.as_range() {
            Some(range) => buffer.part(range).into(),
            None => Self { buffer, selection: Some(selection) },
        }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.selection.map_or(self.buffer.len(), Selection::len)
    }

    #[inline(always)]
    pub(crate) fn bytes(&self) -> usize {
        self.len() * self.element().size
    }

    #[inline(always)]
    pub(crate) fn element(&self) -> &'static ElementType {
        self.buffer.element()
    }

    /// The elements, if they are one run.
    #[inline(always)]
    pub(crate) fn as_slice(&self) -> Option<Slice<'a>> {
        self.selection.is_none().then_some(self.buffer)
    }

    /// Copies some elements into a frame. No padding byte leaves the rank.
    ///
    /// # Safety
    ///
    /// `to` is aligned, and has room for them.
    #[inline(always)]
    pub(crate) unsafe fn pack(self, range: Range<usize>, to: *mut u8) {
        // SAFETY: the caller's promise for `to`. The buffer holds values, and covers the selection.
        unsafe {
            match self.selection {
                None => self.buffer.pack(range, to),
                Some(selection) => {
                    selection.gather_for_peer(self.element(), self.buffer.start, range, to)
                }
            }
        }
    }

    /// Copies the elements from position `first` on, until `to` is full.
    pub(crate) fn copy_to(self, first: usize, to: &mut SliceMut<'_>) {
        assert!(self.element().is(to.element()));
        let range = first..first + to.len();
        // SAFETY: `to` is a run of as many elements of this type, borrowed exclusively. The buffer holds
        // values, and covers the selection.
        unsafe {
            match self.selection {
                None => self.buffer.pack(range, to.start()),
                Some(selection) => {
                    selection.gather(self.element(), self.buffer.start, range, to.start())
                }
            }
        }
    }
}

/// Where a message goes: it is copied into a buffer, or reduced with it.
pub struct Sink<'a> {
    pub(super) buffer: InOut<'a>,
    pub(super) reduce: Option<(&'a Reduction, Side)>,
    /// If there is one, the buffer is in place and covers it, only its places are borrowed, and a
    /// message is the later operand.
    pub(super) selection: Option<&'a Selection>,
    /// If there is one, the buffer is empty until [`make_room`](Self::make_room) takes it from this.
    growing: Option<&'a mut (dyn Growing + 'static)>,
}

impl<'a> Sink<'a> {
    #[inline(always)]
    pub(crate) fn copy(buffer: SliceMut<'a>) -> Self {
        Self { buffer: InOut::in_place(buffer), reduce: None, selection: None, growing: None }
    }

    /// Computes `output = op(input, incoming)`, with the incoming elements on the given side.
    #[inline(always)]
    pub(crate) fn reduce(buffer: InOut<'a>, op: &'a Reduction, side: Side) -> Self {
        assert!(op.element.is(buffer.output.element()));
        Self { buffer, reduce: Some((op, side)), selection: None, growing: None }
    }

    /// Checks the parts of a [`DataMut`](super::DataMut). With an op, the message is the later operand.
    #[inline(always)]
    pub(crate) fn of<T: Reducible>(
        call: &impl std::fmt::Display,
        parts: PartsMut<'a, T>,
        op: Option<&'a Reduction>,
    ) -> Result<Self> {
        let parts = parts.into_shared();
        let (start, len, selection) = parts.raw();
        if let Some(op) = op {
            op.check_rows(call, selection.map_or(len, Selection::len))?;
        }
        parts.check(call, "the receive buffer")?;
        // SAFETY: the places that are meant are borrowed exclusively for `'a`, and a sink touches no others.
        let buffer =
            unsafe { SliceMut::from_raw(start.cast_mut().cast(), len, ElementType::of::<T>()) };
        let Some(selection) = selection else { return Ok(Self::whole(buffer, op)) };
        Ok(Self::selected(buffer, selection, op))
    }

    #[inline(always)]
    fn whole(buffer: SliceMut<'a>, op: Option<&'a Reduction>) -> Self {
        match op {
            None => Self::copy(buffer),
            Some(op) => Self::reduce(InOut::in_place(buffer), op, Side::Later),
        }
    }

    /// The places of a selection that has been checked against `buffer`.
    #[inline]
    pub(crate) fn selected(
        buffer: SliceMut<'a>,
        selection: &'a Selection,
        op: Option<&'a Reduction>,
    ) -> Self {
        assert!(selection.extent().end <= buffer.len());
        match selection.as_range() {
            Some(range) => Self::whole(buffer.split_at(range.end).0.split_at(range.start).1, op),
            None => Self { selection: Some(selection), ..Self::whole(buffer, op) },
        }
    }

    /// Takes a message of any length into the spare room of `vector`, which it empties first.
    ///
    /// # Safety
    ///
    /// The sink goes straight to a receive, which writes that room and never reads it.
    #[inline(always)]
    pub(crate) unsafe fn growing<T: Reducible>(vector: &'a mut Vec<T>) -> Self {
        Self { growing: Some(vector), ..Self::copy(SliceMut::new::<T>(&mut [])) }
    }

    #[inline(always)]
    pub(crate) fn reborrow(&mut self) -> Sink<'_> {
        let Self { buffer, reduce, selection, growing } = self;
        Sink {
            buffer: buffer.reborrow(),
            reduce: *reduce,
            selection: *selection,
            growing: growing.as_deref_mut(),
        }
    }

    /// Whether it takes a message of any length.
    #[inline(always)]
    pub(crate) fn is_growing(&self) -> bool {
        self.growing.is_some()
    }

    /// Gets ready for a message of `count` elements.
    #[inline(always)]
    pub(crate) fn make_room(&mut self, count: usize) -> Result<()> {
        let (element, Some(vector)) = (self.element(), &mut self.growing) else { return Ok(()) };
        let start = vector
            .room(count)
            .ok_or_else(|| error!(Limit, "can't allocate a message of {count} elements"))?;
        // SAFETY: the vector is borrowed exclusively and has this room, which `growing` was promised is not read.
        self.buffer = InOut::in_place(unsafe { SliceMut::from_raw(start, count, element) });
        Ok(())
    }

    /// The buffer and the op, if the places are one run.
    #[inline(always)]
    pub(crate) fn as_run(&self) -> Option<(&InOut<'a>, Option<(&'a Reduction, Side)>)> {
        self.selection.is_none().then_some((&self.buffer, self.reduce))
    }

    /// Whether writing a message's bytes is all it takes, in runs of at least `least_bytes`.
    pub(crate) fn is_plain_copy(&self, least_bytes: usize) -> bool {
        let is_long = |places: &Selection| places.run_len() * self.element().size >= least_bytes;
        self.reduce.is_none() && self.element().is_plain() && self.selection.is_none_or(is_long)
    }

    /// Visits the bytes of the first `count` places, run by run.
    pub(crate) fn each_run(&mut self, count: usize, mut visit: impl FnMut(*mut [u8])) {
        let mut run = |first: usize, len: usize| {
            let run = self.buffer.output.part(first..first + len);
            visit(std::ptr::slice_from_raw_parts_mut(run.start(), run.bytes()))
        };
        match self.selection {
            None => run(0, count),
            Some(selection) => selection.each_run(0..count, run),
        }
    }

    /// The elements that its op takes together. A message that comes in pieces may split them.
    #[inline(always)]
    pub(crate) fn row_width(&self) -> usize {
        self.reduce.map_or(1, |(op, _)| op.width)
    }

    /// What the places hold now.
    pub(crate) fn contents(&self) -> Payload<'_> {
        Payload { buffer: self.buffer.input(), selection: self.selection }
    }

    /// Takes in all of `data`, as if it were a message, from position `first` on.
    pub(crate) fn take(&mut self, first: usize, data: Payload<'_>) -> Result<()> {
        let element = self.element();
        assert!(element.is(data.element()));
        if let Some(run) = data.as_slice() {
            // SAFETY: a borrowed run of as many values of the sink's type.
            assert!(unsafe { self.absorb(first..first + run.len(), run.start) });
            return Ok(());
        }
        let most = (STAGED_BYTES / element.size.max(1)).max(1).next_multiple_of(self.row_width());
        let mut scratch = Scratch::for_elements(element, most)?;
        (0..data.len()).step_by(most).try_for_each(|at| {
            let mut block = scratch.elements(element, most.min(data.len() - at));
            data.copy_to(at, &mut block);
            self.take(first + at, block.shared().into())
        })
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.selection.map_or(self.buffer.len(), Selection::len)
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
    pub(crate) unsafe fn absorb(&mut self, range: Range<usize>, from: *const u8) -> bool {
        let (element, count) = (self.element(), range.len());
        if count * element.size == 0 {
            return true;
        }
        // SAFETY: the caller's promise for `from`, whose elements are checked before they are used.
        // The buffer is of the op's type, covers any selection, and is borrowed exclusively.
        unsafe {
            if !element.shape.any_bits && !element.all_valid(from, count) {
                return false;
            }
            if let Some(selection) = self.selection {
                let base = self.buffer.output.start();
                match self.reduce {
                    None => selection.scatter(element, base, range, from),
                    Some((op, _)) => selection.scatter_reduce(op, base, range, from),
                }
                return true;
            }
            let part = self.buffer.part(range);
            match self.reduce {
                None => copy_bytes(from, part.output.start(), count * element.size),
                Some((op, side)) => {
                    let (earlier, later) = side.operands(part.input, from);
                    op.run(part.output.start(), earlier, later, count);
                }
            }
        }
        true
    }
}
