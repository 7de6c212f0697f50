//! Temporary runs of elements.

use std::alloc::Layout;
use std::ptr::NonNull;

use super::pool::{self, Contents};
use super::{Payload, Slice, SliceMut};
use crate::Result;
use crate::element::{ElementType, Reducible};
use crate::error::error;

/// Elements of one type, whose memory goes back to the pool when they are dropped. Each is always a value.
pub struct Scratch {
    start: NonNull<u8>,
    element: &'static ElementType,
    count: usize,
    layout: Layout,
    contents: Contents,
}

// SAFETY: it owns its elements, which are `Send`.
unsafe impl Send for Scratch {}

impl Scratch {
    /// `count` elements with arbitrary values.
    #[inline]
    pub(crate) fn for_elements(element: &'static ElementType, count: usize) -> Result<Self> {
        // Any initialised bytes are values of most types, and writing such values leaves them initialised.
        if element.is_plain() {
            return Self::take(element, count, Contents::InitialisedBytes);
        }
        let scratch = Self::take(element, count, Contents::Anything)?;
        // SAFETY: the block has room for the elements.
        unsafe { element.fill(scratch.start(), count) };
        Ok(scratch)
    }

    /// A copy of `data`, as one run.
    #[inline]
    pub(crate) fn holding<'a>(data: impl Into<Payload<'a>>) -> Result<Self> {
        let data = data.into();
        let scratch = Self::take(data.element(), data.len(), Contents::Anything)?;
        // SAFETY: the block has room for the elements, and they are all written before any is read.
        data.copy_to(0, &mut unsafe {
            SliceMut::from_raw(scratch.start(), data.len(), data.element())
        });
        Ok(scratch)
    }

    #[inline(always)]
    fn take(element: &'static ElementType, count: usize, contents: Contents) -> Result<Self> {
        let bytes = count.saturating_mul(element.size);
        let block = Layout::from_size_align(bytes, element.align).ok();
        block
            .and_then(|layout| {
                Some(Self {
                    start: pool::take(layout, contents)?,
                    element,
                    count,
                    layout,
                    contents,
                })
            })
            .ok_or_else(|| error!(Limit, "can't allocate {bytes} bytes"))
    }

    /// Whoever writes here leaves initialised bytes, and values if the elements are read afterwards.
    #[inline(always)]
    pub(crate) fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    #[inline]
    pub(crate) fn slice(&self) -> Slice<'_> {
        // SAFETY: the block holds these values, and only an exclusive borrow changes them.
        unsafe { Slice::from_raw(self.start(), self.count, self.element) }
    }

    /// All the elements, which are of type `T`.
    pub(crate) fn values<T: Reducible>(&mut self) -> &mut [T] {
        assert!(ElementType::of::<T>().is(self.element));
        // SAFETY: the block holds these values, and is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.start().cast(), self.count) }
    }

    /// The first `count` elements.
    #[inline]
    pub(crate) fn elements(&mut self, element: &'static ElementType, count: usize) -> SliceMut<'_> {
        assert!(count <= self.count && element.is(self.element));
        // SAFETY: the block holds these values, and is borrowed exclusively.
        unsafe { SliceMut::from_raw(self.start(), count, element) }
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `take` got the block so. If its bytes were initialised, only plain values were written.
        unsafe { pool::give_back(self.start, self.layout, self.contents) }
    }
}
