//! The language's rows: values like arrays, whose one length is known only at run time.
//!
//! An operand is read where it lies. A row that the op makes or changes gets a buffer from a pool,
//! which it gives back when it is dropped, so only the first rows of a run allocate.

use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use std::cell::Cell;

/// Buffers that no row is using. Each is aligned for the widest vector.
#[derive(Default)]
pub struct Pool(Cell<Vec<(Layout, *mut u8)>>);

/// These are out of line, take no row, and can't unwind. So a row stays in registers, where the compiler
/// sees that all have one width, and can vectorise their loops.
impl Pool {
    #[inline]
    fn layout<T>(width: usize) -> Layout {
        let bytes = size_of::<T>().saturating_mul(width).max(1);
        let layout = Layout::from_size_align(bytes, align_of::<T>().max(64));
        layout.unwrap_or_else(|_| handle_alloc_error(Layout::new::<T>()))
    }

    #[inline(never)]
    extern "C" fn take<T>(&self, width: usize) -> *mut T {
        let (layout, mut free) = (Self::layout::<T>(width), self.0.take());
        let found = free.iter().rposition(|&(other, _)| other == layout);
        let buffer = found.map(|at| free.swap_remove(at).1);
        self.0.set(free);
        // SAFETY: `layout` never gives a size of zero.
        let buffer = buffer.unwrap_or_else(|| unsafe { alloc(layout) });
        if buffer.is_null() { handle_alloc_error(layout) } else { buffer.cast() }
    }

    #[inline(never)]
    extern "C" fn give_back<T>(&self, buffer: *mut T, width: usize) {
        let mut free = self.0.take();
        free.push((Self::layout::<T>(width), buffer.cast()));
        self.0.set(free);
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        for (layout, buffer) in self.0.take() {
            // SAFETY: it was allocated with this layout, and no row has it.
            unsafe { dealloc(buffer, layout) }
        }
    }
}

/// What an op needs to make a row. The pool lives as long as any row of the op.
#[derive(Clone, Copy)]
pub struct RowMaker {
    /// It is not zero.
    width: usize,
    pool: *const Pool,
}

#[derive(Clone, Copy, PartialEq)]
enum Storage {
    /// An operand, which nothing writes to while the op runs.
    Lent,
    /// The output, which only this row touches.
    Output,
    Pooled,
}

/// A value of the type `[T]`. It always holds `width` values.
pub struct Row<T: Copy> {
    items: *mut T,
    storage: Storage,
    maker: RowMaker,
}

impl RowMaker {
    /// `[value; row.len()]`
    #[inline(always)]
    pub fn repeat<T: Copy>(self, value: T) -> Row<T> {
        // SAFETY: every item is written.
        unsafe {
            self.make(|items: *mut T| (0..self.width).for_each(|at| items.add(at).write(value)))
        }
    }

    /// # Safety
    ///
    /// `fill` writes `width` values.
    #[inline(always)]
    unsafe fn make<T: Copy>(self, fill: impl FnOnce(*mut T)) -> Row<T> {
        // SAFETY: the pool outlives the op.
        let items = unsafe { &*self.pool }.take(self.width);
        fill(items);
        Row { items, storage: Storage::Pooled, maker: self }
    }
}

impl<T: Copy> Row<T> {
    /// # Safety
    ///
    /// `items` is an aligned run of `width` values, which is not zero. They don't change, and the
    /// pool lives, until every row made from this one is dropped.
    #[inline(always)]
    pub(crate) unsafe fn lent(items: *const T, width: usize, pool: &Pool) -> Self {
        Self { items: items.cast_mut(), storage: Storage::Lent, maker: RowMaker { width, pool } }
    }

    /// # Safety
    ///
    /// As for [`Self::lent`], but the row may write to the items, and nothing else touches them.
    #[inline(always)]
    pub(crate) unsafe fn writable(items: *mut T, width: usize, pool: &Pool) -> Self {
        Self { items, storage: Storage::Output, maker: RowMaker { width, pool } }
    }

    #[inline(always)]
    pub(crate) fn start(&self) -> *const T {
        self.items
    }

    /// The maker of rows like this one.
    #[inline(always)]
    pub fn maker(&self) -> RowMaker {
        self.maker
    }

    /// Reads a row variable. It copies the items only if the row could still change.
    #[inline(always)]
    pub fn share(&self) -> Self {
        if self.storage == Storage::Lent { Self { ..*self } } else { self.copied() }
    }

    #[inline(always)]
    fn copied(&self) -> Self {
        // SAFETY: the new buffer has room for the row, and is apart from it.
        unsafe { self.maker.make(|to| self.items.copy_to_nonoverlapping(to, self.len())) }
    }

    /// Makes it writable. A write does so too, but then its loop is not vectorised.
    #[inline(always)]
    pub fn own(&mut self) {
        if self.storage == Storage::Lent {
            *self = self.copied();
        }
    }

    /// `row.len()`
    #[inline(always)]
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.maker.width
    }

    /// The index is proved in range. It is clamped anyway, as for an array.
    #[inline(always)]
    fn item(&self, at: usize) -> *mut T {
        // SAFETY: the width is not zero, so this is inside the row.
        unsafe { self.items.add(if at < self.len() { at } else { self.len() - 1 }) }
    }

    /// `row[at]`
    #[inline(always)]
    pub fn index(&self, at: usize, (): ()) -> &T {
        // SAFETY: it is a value, which only this row could change.
        unsafe { &*self.item(at) }
    }

    /// `row[at] = ..`
    #[inline(always)]
    pub fn index_mut(&mut self, at: usize, (): ()) -> &mut T {
        self.own();
        // SAFETY: it is a value, which only this row touches.
        unsafe { &mut *self.item(at) }
    }

    /// `row.get_or(at, fallback)`
    #[inline(always)]
    pub fn get_or(&self, at: usize, fallback: T) -> T {
        if at < self.len() { *self.index(at, ()) } else { fallback }
    }

    /// `row.set_or_skip(at, value)`
    #[inline(always)]
    pub fn set_or_skip(&mut self, at: usize, value: T) {
        if at < self.len() {
            *self.index_mut(at, ()) = value;
        }
    }

    /// `for _ in row`
    #[inline(always)]
    pub fn items(self) -> impl DoubleEndedIterator<Item = T> + ExactSizeIterator {
        (0..self.len()).map(move |at| *self.index(at, ()))
    }
}

impl<T: Copy> Drop for Row<T> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.storage == Storage::Pooled {
            // SAFETY: the pool outlives the op.
            unsafe { &*self.maker.pool }.give_back(self.items, self.len());
        }
    }
}
