//! Memory that the other ranks of a host can address.

use std::alloc::Layout;

use super::Host;
use crate::Result;
use crate::error::error;

/// Where some memory is, in terms that every rank of the host can resolve: a pointer between
/// threads, and an offset into the shared mapping between processes. It is never zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address(pub u64);

/// An empty block takes one byte, so that it has an address of its own.
fn nonempty(layout: Layout) -> Layout {
    Layout::from_size_align(layout.size().max(1), layout.align()).expect("one byte fits")
}

impl Host {
    /// Zeroed memory that every rank of the host can [`resolve`](Self::resolve).
    pub fn allocate(&self, layout: Layout) -> Result<Address> {
        // SAFETY: the size is not zero.
        let start = unsafe { std::alloc::alloc_zeroed(nonempty(layout)) };
        if start.is_null() {
            return Err(error!(Limit, "can't allocate {} bytes", layout.size()));
        }
        Ok(Address(start.expose_provenance() as u64))
    }

    /// # Safety
    ///
    /// Some rank of this host allocated `address` with `layout`, and none uses or frees it again.
    pub unsafe fn free(&self, address: Address, layout: Layout) {
        let start = std::ptr::with_exposed_provenance_mut(address.0 as usize);
        // SAFETY: the caller's promise.
        unsafe { std::alloc::dealloc(start, nonempty(layout)) }
    }
}
