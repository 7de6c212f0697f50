//! The memory that a target owns: its main region, and those attached later.

use std::alloc::Layout;
use std::cell::UnsafeCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::stripes::{Locked, Striping};
use super::target::Target;
use super::thresholds::{COPIED_BYTES, MOVED_PARTS};
use crate::Result;
use crate::element::{ElementType, Reducible};
use crate::error::error;
use crate::transport::{Address, Host};

/// The number of the region that a window is made with.
pub const MAIN: u64 = 0;
/// The number of an attached region ends in the logarithm of its length, so that an origin knows its
/// stripes before it may look at the table. A wrong logarithm names no region.
const LEN_BITS: u64 = 128;
/// Memory from the heap fills whole cache lines: vector loops run fastest there, and origins do not take
/// the owner's other data from it.
const HEAP_ALIGN: usize = 128;

/// A run of elements that the host's ranks can reach. All zeros is none.
#[derive(Clone, Copy)]
#[repr(C)]
struct Allocation {
    region: u64,
    address: u64,
    len: usize,
    /// The capacity of the `Vec` that it was, or `IN_HEAP`.
    capacity: usize,
}

const IN_HEAP: usize = usize::MAX;

fn heap_layout(element: &ElementType, len: usize) -> Option<Layout> {
    let layout =
        Layout::from_size_align(len.checked_mul(element.size)?, element.align.max(HEAP_ALIGN));
    Some(layout.ok()?.pad_to_align())
}

/// The base-2 logarithm of a length, rounded up.
fn len_bits(len: usize) -> u32 {
    usize::BITS - len.saturating_sub(1).leading_zeros()
}

impl Allocation {
    /// Gives `None` if this process can't map another's memory, which fails the job.
    #[inline(always)]
    fn start(&self, host: &Host, size: usize) -> Option<*mut u8> {
        host.resolve(Address(self.address), self.len * size)
    }
}

/// Elements that no target owns at the moment.
pub struct Memory {
    host: Arc<Host>,
    element: &'static ElementType,
    allocation: Allocation,
}

impl Memory {
    /// Zeroed elements in the shared heap.
    fn in_heap<T: Reducible>(host: &Arc<Host>, len: usize) -> Result<Self> {
        let element = ElementType::of::<T>();
        let layout = heap_layout(element, len);
        let layout = layout.ok_or_else(|| error!(Limit, "their size overflows"))?;
        let Address(address) = host.allocate(layout)?;
        let allocation = Allocation { region: MAIN, address, len, capacity: IN_HEAP };
        Ok(Self { host: host.clone(), element, allocation })
    }

    pub fn filled<T: Reducible>(host: &Arc<Host>, len: usize, fill: T) -> Result<Self> {
        let memory = Self::in_heap::<T>(host, len)?;
        let start = memory.start().cast::<T>();
        let len = if size_of::<T>() == 0 { 0 } else { len };
        // SAFETY: the new allocation has room for `len` elements.
        (0..len).for_each(|index| unsafe { T::copy_leaves(&fill, start.add(index)) });
        Ok(memory)
    }

    /// Takes over a long vector's buffer between threads, and otherwise copies it.
    pub fn adopt<T: Reducible>(host: &Arc<Host>, mut values: Vec<T>) -> Result<Self> {
        let (element, len) = (ElementType::of::<T>(), values.len());
        if host.is_one_process() && len * element.size > COPIED_BYTES {
            let mut values = ManuallyDrop::new(values);
            let address = host.address_of(values.as_mut_ptr().cast(), len * element.size);
            let Address(address) = address.expect("threads reach all memory");
            let allocation = Allocation { region: MAIN, address, len, capacity: values.capacity() };
            return Ok(Self { host: host.clone(), element, allocation });
        }
        let memory = match Self::in_heap::<T>(host, len) {
            Ok(memory) => memory,
            Err(error) => return Err(error.returning(values)),
        };
        // The vector shrinks as it is copied, so that the two together take little more than one.
        let step = (len / MOVED_PARTS).max(COPIED_BYTES / element.size.max(1)).max(1);
        for first in (0..len).step_by(step).rev() {
            let (part, to) = (&values[first..], memory.start().wrapping_add(first * element.size));
            // SAFETY: the new allocation has room for all of the vector's elements.
            unsafe { super::operand::copy(element, part.as_ptr().cast(), to, part.len()) };
            values.truncate(first);
            values.shrink_to_fit();
        }
        Ok(memory)
    }

    fn start(&self) -> *mut u8 {
        self.allocation.start(&self.host, self.element.size).expect("this process made it")
    }

    fn into_allocation(mut self, region: u64) -> Allocation {
        Allocation {
            region,
            address: std::mem::take(&mut self.allocation.address),
            ..self.allocation
        }
    }

    /// # Safety
    ///
    /// It was made from elements of type `T`.
    pub unsafe fn into_vec<T: Reducible>(self) -> Vec<T> {
        let (start, Allocation { len, capacity, .. }) = (self.start().cast::<T>(), self.allocation);
        if capacity == IN_HEAP {
            // SAFETY: the allocation holds `len` values, and nothing else can reach it.
            return unsafe { std::slice::from_raw_parts(start, len) }.to_vec();
        }
        self.into_allocation(MAIN);
        // SAFETY: these are the parts of the adopted vector, which has no other owner now.
        unsafe { Vec::from_raw_parts(start, len, capacity) }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let (Allocation { address, len, capacity, .. }, element) = (self.allocation, self.element);
        if address == 0 {
            return;
        }
        // SAFETY: this owns the allocation, which was allocated with the layout that is rebuilt here. All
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

/// An array of allocations in the shared heap, by ascending region.
#[derive(Clone, Copy)]
#[repr(C)]
struct Table {
    address: u64,
    len: usize,
    capacity: usize,
}

impl Table {
    fn layout(capacity: usize) -> Layout {
        Layout::array::<Allocation>(capacity).expect("each entry stands for an allocation")
    }

    /// As [`Allocation::start`].
    fn start(self, host: &Host) -> Option<*mut Allocation> {
        if self.capacity == 0 {
            return Some(std::ptr::dangling_mut());
        }
        let bytes = Self::layout(self.capacity).size();
        host.resolve(Address(self.address), bytes).map(<*mut u8>::cast)
    }

    fn own_start(self, host: &Host) -> *mut Allocation {
        self.start(host).expect("this process made it")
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

/// A target's allocations. The main one is set before any other rank looks; the table changes only under
/// all stripes.
#[repr(C)]
pub struct Regions {
    main: UnsafeCell<(Allocation, Striping)>,
    attached: UnsafeCell<Table>,
}

impl<'a> Target<'a> {
    /// # Safety
    ///
    /// Only the owner calls it, once, before any other rank looks at its memory. The elements are of
    /// the window's type.
    pub unsafe fn install(self, memory: Memory) {
        let striping = Striping::new(len_bits(memory.allocation.len), memory.element.size);
        // SAFETY: the caller's promise.
        unsafe { *self.words().regions.main.get() = (memory.into_allocation(MAIN), striping) }
    }

    #[inline(always)]
    fn main(self) -> &'a Allocation {
        // SAFETY: nothing looks before it is installed, and it never changes afterwards.
        unsafe { &(*self.words().regions.main.get()).0 }
    }

    /// How a region is cut into blocks, whether or not it is attached.
    #[inline(always)]
    pub fn striping(self, region: u64) -> Striping {
        match region {
            // SAFETY: as in `main`.
            MAIN => unsafe { (*self.words().regions.main.get()).1 },
            _ => Striping::new((region % LEN_BITS) as u32, self.state().element().size),
        }
    }

    /// The length of the main region.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.main().len
    }

    /// The start of the main region, unless it can't be mapped.
    #[inline(always)]
    pub fn start(self) -> Option<*mut u8> {
        self.main().start(self.state().host(), self.state().element().size)
    }

    /// # Safety
    ///
    /// The table does not change while the result lives.
    unsafe fn attached(self) -> &'a [Allocation] {
        // SAFETY: the caller's promise; the table has `len` entries.
        unsafe {
            let table = *self.words().regions.attached.get();
            let start = table.start(self.state().host());
            start.map_or(&[], |start| std::slice::from_raw_parts(start, table.len))
        }
    }

    /// The start of a region, if it is attached, has `len` elements or more, and can be mapped.
    ///
    /// # Safety
    ///
    /// The caller is the owner, or holds a stripe. The region may go once that is no longer so.
    #[inline]
    pub unsafe fn find(self, region: u64, len: usize) -> Option<*mut u8> {
        let allocation = if region == MAIN {
            self.main()
        } else {
            // SAFETY: only the owner changes the table, under all stripes.
            let allocations = unsafe { self.attached() };
            &allocations
                [allocations.binary_search_by_key(&region, |allocation| allocation.region).ok()?]
        };
        (len <= allocation.len)
            .then(|| allocation.start(self.state().host(), self.state().element().size))?
    }

    /// Gives the region's number. `serial` is higher than any before it, and than zero.
    ///
    /// # Safety
    ///
    /// The caller is the owner and holds all stripes. The elements are of the window's type.
    pub unsafe fn attach(self, _: &Locked<'_>, serial: u64, memory: Memory) -> Result<u64> {
        let host = self.state().host();
        let region = serial * LEN_BITS + u64::from(len_bits(memory.allocation.len));
        // SAFETY: nothing else reads the table meanwhile. It has room before it is written.
        unsafe {
            let table = &mut *self.words().regions.attached.get();
            if table.len == table.capacity {
                let capacity = (2 * table.capacity).max(8);
                let Address(address) = host.allocate(Table::layout(capacity))?;
                let old = std::mem::replace(table, Table { address, capacity, ..*table });
                table.own_start(host).copy_from_nonoverlapping(old.own_start(host), old.len);
                old.free(host);
            }
            table.own_start(host).add(table.len).write(memory.into_allocation(region));
            table.len += 1;
        }
        Ok(region)
    }

    /// # Safety
    ///
    /// The caller is the owner, holds all stripes, and no slot is in use.
    pub unsafe fn detach(self, _: &Locked<'_>, region: u64) -> Option<Memory> {
        // SAFETY: nothing else reads the table meanwhile, and `at` is inside it. The entry leaves it.
        unsafe {
            let at = self
                .attached()
                .binary_search_by_key(&region, |allocation| allocation.region)
                .ok()?;
            let table = &mut *self.words().regions.attached.get();
            let entry = table.own_start(self.state().host()).add(at);
            let allocation = *entry;
            table.len -= 1;
            entry.copy_from(entry.add(1), table.len - at);
            Some(self.owning(allocation))
        }
    }

    /// # Safety
    ///
    /// It is one of this target's allocations, and nothing else uses or frees it again.
    unsafe fn owning(self, allocation: Allocation) -> Memory {
        Memory { host: self.state().host().clone(), element: self.state().element(), allocation }
    }

    /// # Safety
    ///
    /// Nothing uses the target again.
    pub unsafe fn free_memory(self) {
        // SAFETY: the caller's promise.
        unsafe {
            self.attached()
                .iter()
                .chain([self.main()])
                .for_each(|&allocation| drop(self.owning(allocation)));
            (*self.words().regions.attached.get()).free(self.state().host());
        }
    }
}
