//! A typed buffer, and which of its elements a call means.

use std::marker::PhantomData;

use super::Selection;

/// Room for a selection that is made for one call, from an array's strides.
pub type Spare = Option<Selection>;

/// A borrow of the selected places among `len` elements, or of them all if there is no selection. It is
/// no slice, since another view of the same array may own the places in between.
pub struct Parts<'a, T> {
    start: *const T,
    len: usize,
    selection: Option<&'a Selection>,
    borrow: PhantomData<&'a [T]>,
}

/// As [`Parts`], borrowed exclusively.
pub struct PartsMut<'a, T>(Parts<'a, T>, PhantomData<&'a mut [T]>);

impl<T> Clone for Parts<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Parts<'_, T> {}

impl<'a, T> Parts<'a, T> {
    /// The selection may reach past the buffer, which the call then reports.
    #[inline(always)]
    pub(crate) fn new(buffer: &'a [T], selection: Option<&'a Selection>) -> Self {
        // SAFETY: every element is borrowed.
        unsafe { Self::from_raw(buffer.as_ptr(), buffer.len(), selection) }
    }

    /// # Safety
    ///
    /// One allocation has `len` elements from `start`. Those that are meant hold values, which nothing
    /// changes during `'a`.
    #[inline(always)]
    pub(super) unsafe fn from_raw(
        start: *const T,
        len: usize,
        selection: Option<&'a Selection>,
    ) -> Self {
        Self { start, len, selection, borrow: PhantomData }
    }

    /// The start and the length of the whole buffer, and the selection.
    #[inline(always)]
    pub(crate) fn raw(self) -> (*const T, usize, Option<&'a Selection>) {
        (self.start, self.len, self.selection)
    }

    /// The elements, if all are meant.
    #[inline(always)]
    pub(crate) fn whole(self) -> Option<&'a [T]> {
        // SAFETY: with no selection, every element is borrowed.
        self.selection
            .is_none()
            .then(|| unsafe { std::slice::from_raw_parts(self.start, self.len) })
    }

    /// Checks that the selection lies in the buffer, which is called `what`.
    #[inline(always)]
    pub(crate) fn check(self, call: &impl std::fmt::Display, what: &str) -> crate::Result<()> {
        self.selection.map_or(Ok(()), |places| places.check(call, what, self.len, size_of::<T>()))
    }
}

impl<'a, T> PartsMut<'a, T> {
    /// As [`Parts::new`].
    #[inline(always)]
    pub(crate) fn new(buffer: &'a mut [T], selection: Option<&'a Selection>) -> Self {
        // SAFETY: every element is borrowed exclusively.
        unsafe { Self::from_raw(buffer.as_mut_ptr(), buffer.len(), selection) }
    }

    /// # Safety
    ///
    /// As for [`Parts::from_raw`], and nothing else touches the elements that are meant during `'a`.
    #[inline(always)]
    pub(super) unsafe fn from_raw(
        start: *mut T,
        len: usize,
        selection: Option<&'a Selection>,
    ) -> Self {
        Self(Parts { start, len, selection, borrow: PhantomData }, PhantomData)
    }

    /// The same places, whose start may still be written through.
    #[inline(always)]
    pub(crate) fn into_shared(self) -> Parts<'a, T> {
        self.0
    }

    /// The elements, if all are meant.
    #[inline(always)]
    pub(crate) fn whole(&mut self) -> Option<&mut [T]> {
        let Parts { start, len, selection, .. } = self.0;
        // SAFETY: with no selection, every element is borrowed exclusively.
        selection
            .is_none()
            .then(|| unsafe { std::slice::from_raw_parts_mut(start.cast_mut(), len) })
    }
}
