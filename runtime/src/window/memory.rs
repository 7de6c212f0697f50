//! The memory that a pane owns: its main region, and those attached later.

use std::alloc::Layout;
use std::cell::UnsafeCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::gate::Entered;
use super::pane::Pane;
use crate::check::Call;
use crate::element::{ElementType, Reducible};
use crate::error::error;
use crate::transport::{Address, Host};
use crate::{Error, Result};

/// The number of the region that a window is made with.
pub const MAIN: u64 = 0;
/// Memory from the heap fills whole cache lines: vector loops run fastest there, and origins do not take
/// the owner's other data from it.
const HEAP_ALIGN: usize = 128;

/// A run of elements that the host's ranks can reach. All zeros is none.
#[derive(Clone, Copy)]
#[repr(C)]
struct Block {
    region: u64,
    address: u64,
    len: usize,
    /// The capacity of the `Vec` that it was, or `IN_HEAP`.
    capacity: usize,
}

const IN_HEAP: usize = usize::MAX;
/// A vector up to this size is worth moving to the start of a cache line, where kernels run faster.
const COPIED_BYTES: usize = 1 << 20;

fn heap_layout(element: &ElementType, len: usize) -> Option<Layout> {
    let layout =
        Layout::from_size_align(len.checked_mul(element.size)?, element.align.max(HEAP_ALIGN));
    Some(layout.ok()?.pad_to_align())
}

impl Block {
    #[inline(always)]
    fn start(&self, host: &Host, size: usize) -> *mut u8 {
        host.resolve(Address(self.address), self.len * size).expect("a window's memory is shared")
    }
}

/// Elements that no pane owns at the moment.
pub struct Memory {
    host: Arc<Host>,
    element: &'static ElementType,
    block: Block,
}

#[cold]
fn too_large(call: &Call, len: usize, cause: impl std::fmt::Display) -> Error {
    error!(Limit, "{call}: no room for {len} elements: {cause}")
}

impl Memory {
    /// Zeroed elements in the shared heap.
    fn in_heap<T: Reducible>(call: &Call, host: &Arc<Host>, len: usize) -> Result<Self> {
        let element = ElementType::of::<T>();
        let layout = heap_layout(element, len);
        let layout = layout.ok_or_else(|| too_large(call, len, "their size overflows"))?;
        let Address(address) = host.allocate(layout).map_err(|why| too_large(call, len, why))?;
        let block = Block { region: MAIN, address, len, capacity: IN_HEAP };
        Ok(Self { host: host.clone(), element, block })
    }

    pub fn filled<T: Reducible>(
        call: &Call,
        host: &Arc<Host>,
        len: usize,
        fill: T,
    ) -> Result<Self> {
        let memory = Self::in_heap::<T>(call, host, len)?;
        let start = memory.start().cast::<T>();
        let len = if size_of::<T>() == 0 { 0 } else { len };
        // SAFETY: the new block has room for `len` elements.
        (0..len).for_each(|index| unsafe { T::copy_leaves(&fill, start.add(index)) });
        Ok(memory)
    }

    /// Takes over a long vector's buffer between threads, and otherwise copies it.
    pub fn adopt<T: Reducible>(call: &Call, host: &Arc<Host>, values: Vec<T>) -> Result<Self> {
        let (element, len) = (ElementType::of::<T>(), values.len());
        if host.is_one_process() && len * element.size > COPIED_BYTES {
            let mut values = ManuallyDrop::new(values);
            let address = host.address_of(values.as_mut_ptr().cast(), len * element.size);
            let Address(address) = address.expect("threads reach all memory");
            let block = Block { region: MAIN, address, len, capacity: values.capacity() };
            return Ok(Self { host: host.clone(), element, block });
        }
        match Self::in_heap::<T>(call, host, len) {
            Ok(memory) => {
                // SAFETY: the new block has room for the vector's elements.
                unsafe {
                    super::access::copy(element, values.as_ptr().cast(), memory.start(), len)
                };
                Ok(memory)
            }
            Err(error) => Err(error.returning(values)),
        }
    }

    fn start(&self) -> *mut u8 {
        self.block.start(&self.host, self.element.size)
    }

    pub fn len(&self) -> usize {
        self.block.len
    }

    fn into_block(mut self, region: u64) -> Block {
        Block { region, address: std::mem::take(&mut self.block.address), ..self.block }
    }

    /// # Safety
    ///
    /// It was made from elements of type `T`.
    pub unsafe fn into_vec<T: Reducible>(self) -> Vec<T> {
        let (start, Block { len, capacity, .. }) = (self.start().cast::<T>(), self.block);
        if capacity == IN_HEAP {
            // SAFETY: the block holds `len` values, and nothing else can reach it.
            return unsafe { std::slice::from_raw_parts(start, len) }.to_vec();
        }
        self.into_block(MAIN);
        // SAFETY: these are the parts of the adopted vector, which has no other owner now.
        unsafe { Vec::from_raw_parts(start, len, capacity) }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let (Block { address, len, capacity, .. }, element) = (self.block, self.element);
        if address == 0 {
            return;
        }
        // SAFETY: this owns the block, which was allocated with the layout that is rebuilt here. All
        // ranks agree on the element's size and alignment.
        unsafe {
            if capacity == IN_HEAP {
                let layout = heap_layout(element, len).expect("it was allocated");
                self.host.free(Address(address), layout);
            } else {
                let bytes = capacity * element.size;
                let layout = Layout::from_size_align_unchecked(bytes, element.align);
                std::alloc::dealloc(self.start(), layout);
            }
        }
    }
}

/// An array of blocks in the shared heap, by ascending region.
#[derive(Clone, Copy)]
#[repr(C)]
struct Table {
    address: u64,
    len: usize,
    capacity: usize,
}

impl Table {
    fn layout(capacity: usize) -> Layout {
        Layout::array::<Block>(capacity).expect("each entry stands for an allocation")
    }

    fn start(self, host: &Host) -> *mut Block {
        if self.capacity == 0 {
            return std::ptr::dangling_mut();
        }
        let bytes = Self::layout(self.capacity).size();
        host.resolve(Address(self.address), bytes).expect("the table is in the heap").cast()
    }

    /// # Safety
    ///
    /// Nothing uses the table again.
    unsafe fn free(self, host: &Host) {
        if self.capacity > 0 {
            // SAFETY: the caller's promise; it was allocated with this layout.
            unsafe { host.free(Address(self.address), Self::layout(self.capacity)) }
        }
    }
}

/// A pane's blocks. The main one is set before any other rank looks; the table changes only under
/// all stripes.
#[repr(C)]
pub struct Regions {
    main: UnsafeCell<Block>,
    attached: UnsafeCell<Table>,
}

impl<'a> Pane<'a> {
    /// # Safety
    ///
    /// Only the owner calls it, once, before any other rank looks at the pane.
    pub unsafe fn install(self, memory: Memory) {
        // SAFETY: the caller's promise.
        unsafe { *self.words().regions.main.get() = memory.into_block(MAIN) }
    }

    #[inline(always)]
    fn main(self) -> &'a Block {
        // SAFETY: it never changes once the window is made.
        unsafe { &*self.words().regions.main.get() }
    }

    /// The length of the main region.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.main().len
    }

    /// The start of the main region.
    #[inline(always)]
    pub fn start(self) -> *mut u8 {
        self.main().start(&self.shared.host, self.shared.element.size)
    }

    /// # Safety
    ///
    /// The table does not change while the result lives.
    unsafe fn attached(self) -> &'a [Block] {
        // SAFETY: the caller's promise; the table has `len` entries.
        unsafe {
            let table = *self.words().regions.attached.get();
            std::slice::from_raw_parts(table.start(&self.shared.host), table.len)
        }
    }

    /// The start of a region, if it is attached and has `len` elements or more.
    ///
    /// # Safety
    ///
    /// The caller is the owner, or holds a stripe. The region may go once that is no longer so.
    #[inline]
    pub unsafe fn find(self, region: u64, len: usize) -> Option<*mut u8> {
        let block = if region == MAIN {
            self.main()
        } else {
            // SAFETY: only the owner changes the table, under all stripes.
            let blocks = unsafe { self.attached() };
            &blocks[blocks.binary_search_by_key(&region, |block| block.region).ok()?]
        };
        (len <= block.len).then(|| block.start(&self.shared.host, self.shared.element.size))
    }

    /// # Safety
    ///
    /// The caller is the owner and holds all stripes. `region` is higher than any before it.
    pub unsafe fn attach(self, _: &Entered<'_>, region: u64, memory: Memory) -> Result<()> {
        let host = &*self.shared.host;
        // SAFETY: nothing else reads the table meanwhile. It has room before it is written.
        unsafe {
            let table = &mut *self.words().regions.attached.get();
            if table.len == table.capacity {
                let capacity = (2 * table.capacity).max(8);
                let Address(address) = host.allocate(Table::layout(capacity))?;
                let old = std::mem::replace(table, Table { address, capacity, ..*table });
                table.start(host).copy_from_nonoverlapping(old.start(host), old.len);
                old.free(host);
            }
            table.start(host).add(table.len).write(memory.into_block(region));
            table.len += 1;
        }
        Ok(())
    }

    /// # Safety
    ///
    /// The caller is the owner, holds all stripes, and has no guard.
    pub unsafe fn detach(self, _: &Entered<'_>, region: u64) -> Option<Memory> {
        // SAFETY: nothing else reads the table meanwhile, and `at` is inside it.
        unsafe {
            let at = self.attached().binary_search_by_key(&region, |block| block.region).ok()?;
            let table = &mut *self.words().regions.attached.get();
            let entry = table.start(&self.shared.host).add(at);
            let block = *entry;
            table.len -= 1;
            entry.copy_from(entry.add(1), table.len - at);
            Some(self.owning(block))
        }
    }

    fn owning(self, block: Block) -> Memory {
        Memory { host: self.shared.host.clone(), element: self.shared.element, block }
    }

    /// # Safety
    ///
    /// Nothing uses the pane again.
    pub unsafe fn free_memory(self) {
        // SAFETY: the caller's promise.
        unsafe {
            self.attached().iter().chain([self.main()]).for_each(|&block| drop(self.owning(block)));
            (*self.words().regions.attached.get()).free(&self.shared.host);
        }
    }
}
