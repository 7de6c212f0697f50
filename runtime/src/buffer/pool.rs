//! Blocks of memory that a thread keeps, so that calls in a steady state allocate nothing.

use std::alloc::{Layout, alloc, alloc_zeroed, dealloc, handle_alloc_error};
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::ptr::NonNull;

use crate::Result;
use crate::error::error;
use crate::transport::PAYLOAD_ALIGN;

/// Blocks are pooled in sizes that are powers of two, up to this one.
const LARGEST_POOLED: usize = 4 << 20;
/// The most idle memory that a thread keeps.
const POOL_BYTES: usize = 16 << 20;
const SIZES: usize = LARGEST_POOLED.ilog2() as usize + 1;

/// What a block holds when it is handed out, and again when it comes back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Contents {
    Anything,
    InitialisedBytes,
}

/// The idle blocks of one size, as a list. Each starts with the address of the next, as a number.
struct Shelf {
    first: Cell<usize>,
    /// How many this thread has taken and not had back. It keeps no more than those, or the blocks that
    /// another thread of the rank makes and this one ends would pile up here.
    lent: Cell<usize>,
}

/// It has no drop, so that reaching it takes no test. [`Emptying`] stands in for one.
struct Pool {
    shelves: [[Shelf; SIZES]; 2],
    /// How many more bytes it may keep. That is none before the thread's first block, and once it exits.
    room: Cell<usize>,
}

struct Emptying;

thread_local! {
    static POOL: Pool = const {
        let shelves = [const { [const { Shelf { first: Cell::new(0), lent: Cell::new(0) } }; SIZES] }; 2];
        Pool { shelves, room: Cell::new(0) }
    };
    static EMPTYING: Emptying = {
        pool().room.set(POOL_BYTES);
        Emptying
    };
}

/// For use within one call.
#[inline(always)]
fn pool<'a>() -> &'a Pool {
    // SAFETY: the pool has no drop, so it lasts as long as its thread, which the reference can't leave.
    unsafe { &*POOL.with(std::ptr::from_ref) }
}

impl Shelf {
    #[inline(always)]
    fn pop(&self) -> Option<NonNull<u8>> {
        let first = NonNull::new(std::ptr::with_exposed_provenance_mut::<usize>(self.first.get()))?;
        // SAFETY: an idle block is the shelf's own, and starts with a number.
        self.first.set(unsafe { first.read() });
        Some(first.cast())
    }
}

impl Drop for Emptying {
    fn drop(&mut self) {
        pool().room.set(0);
        for (bits, shelf) in pool().shelves.iter().flat_map(|by_size| by_size.iter().enumerate()) {
            let layout = Layout::from_size_align(1 << bits, PAYLOAD_ALIGN).expect("it is small");
            while let Some(start) = shelf.pop() {
                // SAFETY: the block was allocated with this layout.
                unsafe { dealloc(start.as_ptr(), layout) }
            }
        }
    }
}

/// The layout of the block that serves a request, and its size's place in the pool if it has one.
#[inline(always)]
fn rounded(wanted: Layout) -> (Layout, Option<usize>) {
    let is_pooled = wanted.size() <= LARGEST_POOLED && wanted.align() <= PAYLOAD_ALIGN;
    let size = wanted.size().max(PAYLOAD_ALIGN);
    let size = if is_pooled { size.next_power_of_two() } else { size };
    let layout = Layout::from_size_align(size, wanted.align().max(PAYLOAD_ALIGN)).unwrap_or(wanted);
    (layout, is_pooled.then_some(size.ilog2() as usize))
}

/// A block that is aligned as a frame's payload is, at least.
#[inline(always)]
pub(super) fn take(wanted: Layout, contents: Contents) -> Option<NonNull<u8>> {
    let (layout, place) = rounded(wanted);
    if let Some(place) = place {
        let shelf = &pool().shelves[contents as usize][place];
        shelf.lent.update(|lent| lent + 1);
        if let Some(start) = shelf.pop() {
            pool().room.update(|room| room + layout.size());
            return Some(start);
        }
    }
    allocate(layout, contents)
}

#[cold]
fn allocate(layout: Layout, contents: Contents) -> Option<NonNull<u8>> {
    // This fails if the thread is exiting, whose pool then stays shut.
    let _ = EMPTYING.try_with(|_| {});
    // SAFETY: the size is not zero.
    NonNull::new(unsafe {
        if contents == Contents::Anything { alloc(layout) } else { alloc_zeroed(layout) }
    })
}

/// # Safety
///
/// [`take`] gave `start` for these arguments, and nothing uses it again. It holds what `contents` says.
#[inline(always)]
pub(super) unsafe fn give_back(start: NonNull<u8>, wanted: Layout, contents: Contents) {
    let (layout, place) = rounded(wanted);
    let (Pool { shelves, room }, size) = (pool(), layout.size());
    let shelf = place.map(|place| &shelves[contents as usize][place]);
    // SAFETY: the caller's promise. A block is aligned for a number, and longer than one.
    unsafe {
        let Some(shelf) = shelf.filter(|shelf| shelf.lent.get() > 0 && size <= room.get()) else {
            return dealloc(start.as_ptr(), layout);
        };
        start.cast().write(shelf.first.replace(start.expose_provenance().get()));
        shelf.lent.update(|lent| lent - 1);
    }
    room.update(|room| room - size);
}

/// A `Box` whose memory comes from the pool. Pointers into its value stay valid when it moves.
pub struct Pooled<T: ?Sized>(NonNull<T>);

// SAFETY: it owns its value, as a `Box` does.
unsafe impl<T: Send + ?Sized> Send for Pooled<T> {}

impl<T> Pooled<T> {
    /// Builds the value where it will stay. A future can be kilobytes long.
    #[inline(always)]
    pub(crate) fn new(make: impl FnOnce() -> T) -> Self {
        let layout = Layout::new::<T>();
        let start = take(layout, Contents::Anything).unwrap_or_else(|| handle_alloc_error(layout));
        // SAFETY: the block suits a `T`, and is this function's alone.
        unsafe { start.cast().write(make()) };
        Self(start.cast())
    }

    #[inline(always)]
    pub(crate) fn into_inner(self) -> T {
        let start = ManuallyDrop::new(self).0;
        // SAFETY: the value is read once, and its block then goes back as `new` took it.
        unsafe {
            let value = start.read();
            give_back(start.cast(), Layout::new::<T>(), Contents::Anything);
            value
        }
    }

    /// # Safety
    ///
    /// `coerce` only turns its argument into a pointer to a trait object. The value may be dropped
    /// whenever, and wherever, that type allows.
    #[inline(always)]
    pub(crate) unsafe fn erase<U: ?Sized>(self, coerce: fn(NonNull<T>) -> NonNull<U>) -> Pooled<U> {
        Pooled(coerce(ManuallyDrop::new(self).0))
    }
}

impl<T: ?Sized> Pooled<T> {
    #[inline(always)]
    pub(crate) fn as_ptr(&self) -> *mut T {
        self.0.as_ptr()
    }
}

impl<T: ?Sized> Drop for Pooled<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: it owns the value, whose layout is the one that `new` asked for.
        unsafe {
            let layout = Layout::for_value(self.0.as_ref());
            self.0.drop_in_place();
            give_back(self.0.cast(), layout, Contents::Anything);
        }
    }
}

/// A copy of a frame's payload, aligned as the frame was.
pub struct Bytes(NonNull<[u8]>);

// SAFETY: it owns its bytes.
unsafe impl Send for Bytes {}

impl Bytes {
    #[inline]
    pub(crate) fn copy_of(bytes: &[u8]) -> Result<Self> {
        let start = take(Layout::for_value(bytes), Contents::Anything);
        let start = start.ok_or_else(|| error!(Limit, "can't allocate {} bytes", bytes.len()))?;
        // SAFETY: the new block is as long as the bytes.
        unsafe { start.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(Self(NonNull::slice_from_raw_parts(start, bytes.len())))
    }
}

impl std::ops::Deref for Bytes {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: `copy_of` filled them, and nothing changes them.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for Bytes {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `copy_of` took the block with this layout.
        unsafe { give_back(self.0.cast(), Layout::for_value::<[u8]>(self), Contents::Anything) }
    }
}

/// A future in a pooled block. An algorithm keeps its long and rare branches so, to stay short itself.
#[inline(never)]
pub(crate) fn pooled<F: Future>(make: impl FnOnce() -> F) -> impl Future<Output = F::Output> {
    let future = Pooled::new(make);
    // SAFETY: only this closure has the block, and the future stays there until it is dropped.
    std::future::poll_fn(
        #[inline(never)]
        move |context| unsafe { Pin::new_unchecked(&mut *future.as_ptr()) }.poll(context),
    )
}
