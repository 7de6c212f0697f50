//! Buffers in the memory that a host's ranks share.

use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::Arc;

use crate::Result;
use crate::element::Reducible;
use crate::error::error;
use crate::transport::{Address, Host};

/// No two buffers share a pair of cache lines.
const ALIGN: usize = 128;

/// A buffer of fixed length that the other ranks of its host can address, from
/// [`Comm::shared_vec`](crate::Comm::shared_vec). It derefs to a slice, and a nonblocking call can own it.
///
/// Processes copy a long message twice, into a ring and out of it. From this buffer they copy it once,
/// or reduce it where it lies, as threads do with any buffer. Other ranks touch it only during a call
/// that it is given to. Elements with padding always take the ring.
pub struct SharedVec<T> {
    values: NonNull<[T]>,
    host: Arc<Host>,
    address: Address,
    layout: Layout,
}

// SAFETY: it owns its elements, as a `Vec` does.
unsafe impl<T: Send> Send for SharedVec<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for SharedVec<T> {}

impl<T: Reducible> SharedVec<T> {
    pub(crate) fn new(
        host: &Arc<Host>,
        len: usize,
        mut value_at: impl FnMut(usize) -> T,
    ) -> Result<SharedVec<T>> {
        let layout = Layout::array::<T>(len).and_then(|layout| layout.align_to(ALIGN));
        let layout = layout.map_err(|_| {
            error!(Limit, "shared_vec: {len} elements of {} bytes overflow a size", size_of::<T>())
        })?;
        let host = host.clone();
        let address =
            host.allocate(layout).map_err(|cause| error!(Limit, "shared_vec: {cause}"))?;
        let start = host.resolve(address, layout.size()).and_then(NonNull::new);
        let start = start.expect("an allocation resolves").cast::<T>();
        let buffer =
            SharedVec { values: NonNull::slice_from_raw_parts(start, len), host, address, layout };
        for index in 0..len {
            // SAFETY: the allocation holds `len` elements. Their padding stays zero.
            unsafe { T::copy_leaves(&value_at(index), start.add(index).as_ptr()) };
        }
        Ok(buffer)
    }
}

impl<T> std::ops::Deref for SharedVec<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the elements are initialised, and this buffer owns them.
        unsafe { self.values.as_ref() }
    }
}

impl<T> std::ops::DerefMut for SharedVec<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`.
        unsafe { self.values.as_mut() }
    }
}

impl<T> AsRef<[T]> for SharedVec<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T> AsMut<[T]> for SharedVec<T> {
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}

impl<T: std::fmt::Debug> std::fmt::Debug for SharedVec<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(f)
    }
}

impl<T> Drop for SharedVec<T> {
    fn drop(&mut self) {
        // SAFETY: this buffer allocated it, and no call borrows it any more.
        unsafe { self.host.free(self.address, self.layout) }
    }
}
