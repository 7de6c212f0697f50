//! Temporary buffers from a pool, so that calls in a steady state allocate nothing.

use std::alloc::{Layout, alloc, dealloc};
use std::cell::RefCell;
use std::ptr::NonNull;

use super::{Slice, SliceMut};
use crate::Result;
use crate::element::ElementType;
use crate::error::error;
use crate::transport::PAYLOAD_ALIGN;

/// Buffers are pooled in sizes that are powers of two, up to this one.
const LARGEST_POOLED: usize = 4 << 20;
/// The most idle memory that a rank keeps.
const POOL_BYTES: usize = 16 << 20;

#[derive(Default)]
struct Pool {
    by_size: [Vec<Block>; LARGEST_POOLED.ilog2() as usize + 1],
    bytes: usize,
}

thread_local!(static POOL: RefCell<Pool> = RefCell::default());

struct Block(NonNull<u8>, Layout);

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: the block was allocated with this layout.
        unsafe { dealloc(self.0.as_ptr(), self.1) }
    }
}

/// Uninitialised memory, which goes back to the pool when dropped.
pub struct Scratch(Option<Block>);

impl Scratch {
    /// Room for `count` elements.
    #[inline]
    pub(crate) fn for_elements(element: &ElementType, count: usize) -> Result<Self> {
        Self::aligned(count.saturating_mul(element.size), element.align.max(PAYLOAD_ALIGN))
    }

    /// A copy of a frame's payload, aligned as the frame was.
    pub(crate) fn copy_of(payload: &[u8]) -> Result<Self> {
        let copy = Self::aligned(payload.len(), PAYLOAD_ALIGN)?;
        // SAFETY: the new block is at least as long as the payload.
        unsafe { copy.start().copy_from_nonoverlapping(payload.as_ptr(), payload.len()) };
        Ok(copy)
    }

    fn aligned(bytes: usize, align: usize) -> Result<Self> {
        let mut size = bytes.max(PAYLOAD_ALIGN);
        if size <= LARGEST_POOLED && align == PAYLOAD_ALIGN {
            size = size.next_power_of_two();
            let pooled = POOL.with_borrow_mut(|pool| {
                pool.by_size[size.ilog2() as usize].pop().inspect(|_| pool.bytes -= size)
            });
            if pooled.is_some() {
                return Ok(Self(pooled));
            }
        }
        let block = Layout::from_size_align(size, align).ok().and_then(|layout| {
            // SAFETY: the size is not zero.
            Some(Block(NonNull::new(unsafe { alloc(layout) })?, layout))
        });
        block
            .map(|block| Self(Some(block)))
            .ok_or_else(|| error!(Limit, "can't allocate {bytes} bytes"))
    }

    #[inline(always)]
    pub(crate) fn start(&self) -> *mut u8 {
        self.0.as_ref().map_or(std::ptr::null_mut(), |block| block.0.as_ptr())
    }

    /// The first `count` elements. They must be written before they are read.
    #[inline]
    pub(crate) fn elements(&mut self, element: &'static ElementType, count: usize) -> SliceMut<'_> {
        let layout = self.0.as_ref().map_or(Layout::new::<()>(), |block| block.1);
        assert!(
            count.saturating_mul(element.size) <= layout.size() && element.align <= layout.align()
        );
        // SAFETY: the block is long and aligned enough, and borrowed exclusively.
        unsafe { SliceMut::from_raw(self.start(), count, element) }
    }

    /// A copy of `data`, and the memory that holds it.
    pub(crate) fn holding(data: Slice<'_>) -> Result<Self> {
        let mut scratch = Self::for_elements(data.element, data.count)?;
        scratch.elements(data.element, data.count).copy_from(data);
        Ok(scratch)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let Some(block) = self.0.take() else { return };
        let size = block.1.size();
        if size <= LARGEST_POOLED && block.1.align() == PAYLOAD_ALIGN {
            // The pool is gone if the thread is exiting; then the block is freed.
            let _ = POOL.try_with(|pool| {
                let pool = &mut *pool.borrow_mut();
                if pool.bytes + size <= POOL_BYTES {
                    pool.bytes += size;
                    pool.by_size[size.ilog2() as usize].push(block);
                }
            });
        }
    }
}
