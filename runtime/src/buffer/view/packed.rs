//! Selected elements, copied into one run.

use std::alloc::Layout;
use std::sync::{Arc, Mutex};

use crate::Result;
use crate::buffer::{Owned, Scratch, Sealed, Sink, Slice, SliceMut};
use crate::element::{ElementType, Reducible};
use crate::transport::{Address, Host, lock};

/// Up to this many bytes go through a ring, wherever they lie. Above it, one copy and a handshake beat two.
pub(crate) const SHORT_BYTES: usize = 16 << 10;
const PAGE: usize = 4096;
/// The most idle blocks that a pool keeps.
const IDLE_BLOCKS: usize = 4;

/// Keeps long runs' memory between calls. The host's other ranks can read it where it lies.
pub(crate) struct Pool {
    host: Arc<Host>,
    /// Shortest first.
    idle: Mutex<Vec<Block>>,
}

struct Block {
    host: Arc<Host>,
    address: Address,
    layout: Layout,
    start: *mut u8,
    /// How many values of which type it is known to hold. With none, all its bytes are initialised.
    values: Option<(&'static ElementType, usize)>,
}

// SAFETY: it owns its memory.
unsafe impl Send for Block {}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout, and no run borrows it any more.
        unsafe { self.host.free(self.address, self.layout) }
    }
}

enum Memory {
    Private {
        _scratch: Scratch,
    },
    /// The block is there until the drop.
    Shared(Option<Block>, Arc<Pool>),
}

/// A run of elements. Each is a value, if an arbitrary one.
pub(crate) struct Packed {
    memory: Memory,
    start: *mut u8,
    element: &'static ElementType,
    len: usize,
}

// SAFETY: it owns its elements, which are `Send` and `Sync`, and changes them only when borrowed exclusively.
unsafe impl Send for Packed {}
// SAFETY: as for `Send`.
unsafe impl Sync for Packed {}

impl Sealed for Packed {}

// SAFETY: it is `'static`, `Send` and `Sync`, and its length never changes.
unsafe impl Owned for Packed {
    fn lengths(&self, visit: &mut dyn FnMut(usize)) {
        visit(self.len);
    }
}

impl Pool {
    pub fn new(host: &Arc<Host>) -> Arc<Self> {
        Arc::new(Self { host: host.clone(), idle: Mutex::default() })
    }

    pub fn packed(self: &Arc<Self>, element: &'static ElementType, len: usize) -> Result<Packed> {
        let bytes = len.saturating_mul(element.size);
        let layout = Layout::from_size_align(bytes, PAGE).ok();
        let Some(layout) = layout.filter(|_| bytes > SHORT_BYTES && element.align <= PAGE) else {
            let scratch = Scratch::for_elements(element, len)?;
            return Ok(Packed {
                start: scratch.start(),
                memory: Memory::Private { _scratch: scratch },
                element,
                len,
            });
        };
        let mut idle = lock(&self.idle);
        let mut block = match idle.iter().position(|block| block.layout.size() >= bytes) {
            Some(found) => idle.remove(found),
            None => {
                let address = self.host.allocate(layout)?;
                let start = self.host.resolve(address, bytes).expect("an allocation resolves");
                Block { host: self.host.clone(), address, layout, start, values: None }
            }
        };
        let holds = |(held, count): (&ElementType, usize)| held.is(element) && count >= len;
        if !element.is_plain() && !block.values.is_some_and(holds) {
            // SAFETY: the block has room for the run.
            unsafe { element.fill(block.start, len) };
            block.values = Some((element, len));
        } else if element.is_plain() && block.values.take().is_some() {
            // SAFETY: the block is this long.
            unsafe { block.start.write_bytes(0, block.layout.size()) };
        }
        Ok(Packed {
            start: block.start,
            memory: Memory::Shared(Some(block), self.clone()),
            element,
            len,
        })
    }
}

impl Packed {
    pub fn slice(&self) -> Slice<'_> {
        // SAFETY: the memory holds the values of the run, and only an exclusive borrow changes it.
        unsafe { Slice::from_raw(self.start, self.len, self.element) }
    }

    pub fn slice_mut(&mut self) -> SliceMut<'_> {
        // SAFETY: the memory holds the values of the run, and is borrowed exclusively.
        unsafe { SliceMut::from_raw(self.start, self.len, self.element) }
    }
}

impl Drop for Packed {
    fn drop(&mut self) {
        let Memory::Shared(block, pool) = &mut self.memory else { return };
        let mut idle = lock(&pool.idle);
        idle.extend(block.take());
        idle.sort_unstable_by_key(|block| block.layout.size());
        if idle.len() > IDLE_BLOCKS {
            idle.remove(0);
        }
    }
}

impl<'a> Slice<'a> {
    /// The slice with its type again.
    pub(crate) fn typed<T: Reducible>(self) -> &'a [T] {
        assert!(self.element.is(ElementType::of::<T>()));
        // SAFETY: it is a run of values of `T`, borrowed for `'a`.
        unsafe { std::slice::from_raw_parts(self.start.cast(), self.count) }
    }
}

impl Sink<'_> {
    /// Reduces `data` into the first places, and gives the value that each of its elements met.
    pub(crate) fn take_and_fetch(&mut self, data: Slice<'_>, mut before: SliceMut<'_>) {
        data.assert_like(before.shared());
        assert!(data.element.is(self.element()));
        let (Some(selection), Some((op, _))) = (self.selection, self.reduce) else {
            self.contents().copy_to(0, &mut before);
            // SAFETY: a borrowed run of values of the sink's type.
            return assert!(unsafe { self.absorb(0..data.len(), data.start) });
        };
        let base = self.buffer.output.start();
        // SAFETY: the buffer covers the selection. It and `before` are borrowed exclusively, and all
        // three hold elements of the op's type.
        unsafe { selection.fetch_reduce(op, base, 0..data.len(), data.start, before.start()) }
    }
}
