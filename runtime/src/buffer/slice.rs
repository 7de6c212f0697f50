//! Slices whose element type is a table, so that the runtime is compiled once for all types.

use std::marker::PhantomData;
use std::ops::Range;

use super::{Side, copy_bytes};
use crate::element::{ElementType, Reducible};
use crate::op::Reduction;

/// A `&[T]`.
#[derive(Clone, Copy)]
pub struct Slice<'a> {
    pub(super) start: *const u8,
    pub(super) count: usize,
    pub(super) element: &'static ElementType,
    borrow: PhantomData<&'a [u8]>,
}

/// A `&mut [T]`.
pub struct SliceMut<'a>(Slice<'a>, PhantomData<&'a mut [u8]>);

/// The input and the output of a call, of one length. They are the same slice if the call is in
/// place, and disjoint otherwise.
pub struct InOut<'a> {
    pub(super) input: *const u8,
    pub(super) output: SliceMut<'a>,
}

// SAFETY: it is a shared borrow of elements, which are `Sync`.
unsafe impl Send for Slice<'_> {}
// SAFETY: it borrows elements, which are `Send` and `Sync`.
unsafe impl Send for InOut<'_> {}

impl<'a> Slice<'a> {
    #[inline(always)]
    pub(crate) fn new<T: Reducible>(values: &'a [T]) -> Self {
        // SAFETY: the parts of a slice that is borrowed for `'a`.
        unsafe { Self::from_raw(values.as_ptr().cast(), values.len(), ElementType::of::<T>()) }
    }

    /// # Safety
    ///
    /// `start` is an aligned run of `count` values of `element`, which nothing changes during `'a`.
    #[inline(always)]
    pub(crate) unsafe fn from_raw(
        start: *const u8,
        count: usize,
        element: &'static ElementType,
    ) -> Self {
        Self { start, count, element, borrow: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn start(&self) -> *const u8 {
        self.start
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.count
    }

    #[inline(always)]
    pub(crate) fn bytes(&self) -> usize {
        self.count * self.element.size
    }

    #[inline(always)]
    pub(crate) fn element(&self) -> &'static ElementType {
        self.element
    }

    #[inline(always)]
    pub(crate) fn part(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.count);
        Self {
            start: self.start.wrapping_add(range.start * self.element.size),
            count: range.len(),
            ..self
        }
    }

    #[inline(always)]
    pub(crate) fn assert_like(self, other: Slice<'_>) {
        assert!(self.count == other.count && self.element.is(other.element));
    }
}

impl<'a> SliceMut<'a> {
    #[inline(always)]
    pub(crate) fn new<T: Reducible>(values: &'a mut [T]) -> Self {
        // SAFETY: the parts of a slice that is borrowed exclusively for `'a`.
        unsafe { Self::from_raw(values.as_mut_ptr().cast(), values.len(), ElementType::of::<T>()) }
    }

    /// # Safety
    ///
    /// `start` is an aligned run of `count` elements, which nothing else touches during `'a`. Each is
    /// a value by the time that it is read.
    #[inline(always)]
    pub(crate) unsafe fn from_raw(
        start: *mut u8,
        count: usize,
        element: &'static ElementType,
    ) -> Self {
        Self(Slice { start, count, element, borrow: PhantomData }, PhantomData)
    }

    #[inline(always)]
    pub(crate) fn start(&self) -> *mut u8 {
        self.0.start.cast_mut()
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.0.count
    }

    #[inline(always)]
    pub(crate) fn bytes(&self) -> usize {
        self.0.bytes()
    }

    #[inline(always)]
    pub(crate) fn element(&self) -> &'static ElementType {
        self.0.element
    }

    #[inline(always)]
    pub(crate) fn shared(&self) -> Slice<'_> {
        self.0
    }

    #[inline(always)]
    pub(crate) fn into_shared(self) -> Slice<'a> {
        self.0
    }

    #[inline(always)]
    pub(crate) fn reborrow(&mut self) -> SliceMut<'_> {
        SliceMut(self.0, PhantomData)
    }

    #[inline(always)]
    pub(crate) fn part(&mut self, range: Range<usize>) -> SliceMut<'_> {
        SliceMut(self.0.part(range), PhantomData)
    }

    #[inline(always)]
    pub(crate) fn split_at(self, middle: usize) -> (Self, Self) {
        (
            Self(self.0.part(0..middle), PhantomData),
            Self(self.0.part(middle..self.0.count), PhantomData),
        )
    }

    #[inline(always)]
    pub(crate) fn copy_from(&mut self, source: Slice<'_>) {
        self.0.assert_like(source);
        // SAFETY: both are runs of the same type and length, and one is borrowed exclusively.
        unsafe { copy_bytes(source.start, self.start(), source.bytes()) }
    }
}

impl<'a> InOut<'a> {
    #[inline(always)]
    pub(crate) fn new(input: Slice<'a>, output: SliceMut<'a>) -> Self {
        input.assert_like(output.0);
        Self { input: input.start, output }
    }

    /// # Safety
    ///
    /// `input` is a run of values like `output`, which nothing else changes during `'a`. It is that run, or
    /// disjoint from it.
    #[inline(always)]
    pub(crate) unsafe fn from_raw(input: *const u8, output: SliceMut<'a>) -> Self {
        Self { input, output }
    }

    /// Where the input and the output start.
    #[inline(always)]
    pub(crate) fn starts(&self) -> (*const u8, *mut u8) {
        (self.input, self.output.start())
    }

    /// What the output holds now.
    #[inline(always)]
    pub(crate) fn written(&self) -> Slice<'_> {
        self.output.0
    }

    #[inline(always)]
    pub(crate) fn in_place(buffer: SliceMut<'a>) -> Self {
        Self { input: buffer.0.start, output: buffer }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.output.len()
    }

    #[inline(always)]
    pub(crate) fn bytes(&self) -> usize {
        self.output.bytes()
    }

    #[inline(always)]
    pub(crate) fn input(&self) -> Slice<'_> {
        Slice { start: self.input, ..self.output.0 }
    }

    #[inline(always)]
    pub(crate) fn into_input(self) -> Slice<'a> {
        Slice { start: self.input, ..self.output.0 }
    }

    #[inline(always)]
    pub(crate) fn output(&mut self) -> SliceMut<'_> {
        self.output.reborrow()
    }

    #[inline(always)]
    pub(crate) fn reborrow(&mut self) -> InOut<'_> {
        InOut { input: self.input, output: self.output.reborrow() }
    }

    #[inline(always)]
    pub(crate) fn part(&mut self, range: Range<usize>) -> InOut<'_> {
        InOut { input: self.input().part(range.clone()).start, output: self.output.part(range) }
    }

    #[inline(always)]
    pub(crate) fn split_at(self, middle: usize) -> (Self, Self) {
        let second = self.input().part(middle..self.len()).start;
        let (low, high) = self.output.split_at(middle);
        (Self { input: self.input, output: low }, Self { input: second, output: high })
    }

    /// The input if it is a separate buffer, and the output.
    #[inline(always)]
    pub(crate) fn into_apart(self) -> (Option<Slice<'a>>, SliceMut<'a>) {
        // SAFETY: the input is borrowed for `'a`, and is given out only if it is disjoint.
        let input = unsafe { Slice::from_raw(self.input, self.len(), self.output.element()) };
        ((self.input != self.output.start()).then_some(input), self.output)
    }

    /// The input, and the output if it is a separate buffer.
    #[inline(always)]
    pub(crate) fn into_parts(self) -> (Slice<'a>, Option<SliceMut<'a>>) {
        match self.into_apart() {
            (Some(input), output) => (input, Some(output)),
            (None, both) => (both.into_shared(), None),
        }
    }

    /// From now on the output is the input too: a step has left its result there.
    #[inline(always)]
    pub(crate) fn advance(&mut self) {
        self.input = self.output.0.start;
    }

    /// Makes the output equal the input.
    #[inline]
    pub(crate) fn pass_through(&mut self) {
        if self.input != self.output.0.start {
            let input = Slice { start: self.input, ..self.output.0 };
            self.output.copy_from(input);
            self.advance();
        }
    }

    /// Computes `output = op(input, other)`, with `other` on the given side.
    #[inline(always)]
    pub(crate) fn reduce(&mut self, other: Slice<'_>, op: &Reduction, side: Side) {
        other.assert_like(self.output.0);
        assert!(op.element.is(other.element));
        let (earlier, later) = side.operands(self.input, other.start);
        // SAFETY: three runs of the op's type and of one length. The output is borrowed exclusively,
        // and the input is the same run or disjoint from it.
        unsafe { op.run(self.output.start(), earlier, later, other.count) }
    }
}

/// Each gives the same bytes as [blocks](ElementType::block) of its elements, which they must fill; or the
/// other way round.
impl Slice<'_> {
    #[inline(always)]
    pub(crate) fn in_blocks(self, block: &'static ElementType) -> Self {
        if std::ptr::eq(self.element, block) { self } else { self.regrouped(block) }
    }

    fn regrouped(self, element: &'static ElementType) -> Self {
        let count =
            match (element.len_as_block_of(self.element), self.element.len_as_block_of(element)) {
                (Some(len), _) if self.count.is_multiple_of(len) => self.count / len,
                (_, Some(len)) => self.count * len,
                _ => panic!("these elements do not fill such blocks"),
            };
        Self { count, element, ..self }
    }
}

impl SliceMut<'_> {
    #[inline(always)]
    pub(crate) fn in_blocks(self, block: &'static ElementType) -> Self {
        Self(self.0.in_blocks(block), PhantomData)
    }
}
