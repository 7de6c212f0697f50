//! A type-erased element: its layout and a table of functions. The runtime uses these, so it is
//! compiled once for all types.

use std::cell::Cell;
use std::sync::{LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::{Kind, Reducible, Shape};

/// What the runtime needs to know of an element type.
pub(crate) struct ElementType {
    pub size: usize,
    pub align: usize,
    pub shape: &'static Shape,
    /// The type's full path, for messages.
    pub name: fn() -> &'static str,
    /// How many values of the Rust type one element holds: 1, unless this is a block. The functions
    /// below count in those values.
    values: usize,
    copy_zeroing_padding: unsafe fn(from: *const u8, to: *mut u8, count: usize),
    all_valid: unsafe fn(values: *const u8, count: usize) -> bool,
    fill: unsafe fn(values: *mut u8, count: usize),
}

impl ElementType {
    /// Whether any initialised bytes are a value, and every byte of a value is initialised.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.shape.any_bits && !self.shape.padded
    }

    pub const fn of<T: Reducible>() -> &'static Self {
        const {
            &Self {
                size: size_of::<T>(),
                align: align_of::<T>(),
                shape: T::SHAPE,
                name: std::any::type_name::<T>,
                values: 1,
                copy_zeroing_padding: copy_zeroing_padding::<T>,
                all_valid: all_valid::<T>,
                fill: fill::<T>,
            }
        }
    }

    /// The type of a *block* of `len` of these: an array whose length is known only at run time.
    /// Each is made once and never freed. A program has few, since each needs a buffer of another
    /// length.
    pub fn block(&'static self, len: usize) -> &'static Self {
        type Known = ((usize, usize), &'static ElementType);
        static ALL: LazyLock<Mutex<FxHashMap<(usize, usize), &'static ElementType>>> =
            LazyLock::new(Mutex::default);
        thread_local!(static LAST: Cell<Option<Known>> = const { Cell::new(None) });

        let key = (std::ptr::from_ref(self).addr(), len);
        if let Some((_, block)) = LAST.get().filter(|last| last.0 == key) {
            return block;
        }
        let make = || {
            let (size, item) = (self.size.saturating_mul(len), self.shape);
            let fingerprint = item.fingerprint.text("block").number(len as u64);
            let shape =
                Box::new(Shape { size, kind: Kind::Array { item, len }, fingerprint, ..*item });
            let values = self.values.saturating_mul(len);
            &*Box::leak(Box::new(Self { size, shape: Box::leak(shape), values, ..*self }))
        };
        let block =
            *ALL.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert_with(make);
        LAST.set(Some((key, block)));
        block
    }

    /// How many `item`s this is, if it is one of them or a block of them.
    pub fn len_as_block_of(&self, item: &Self) -> Option<usize> {
        let is_block = |of: &Shape, len: usize| {
            of.fingerprint == item.shape.fingerprint
                && (self.size, self.align) == (item.size.saturating_mul(len), item.align)
        };
        match self.shape.kind {
            _ if self.is(item) => Some(1),
            Kind::Array { item: of, len } if len > 0 && is_block(of, len) => Some(len),
            _ => None,
        }
    }

    /// Copies `count` elements, and zeroes the padding of the copies.
    ///
    /// # Safety
    ///
    /// Both are aligned, disjoint runs of `count` elements; `from` holds values and `to` is writable.
    #[inline(always)]
    pub unsafe fn copy_zeroing_padding(&self, from: *const u8, to: *mut u8, count: usize) {
        // SAFETY: the same contract.
        unsafe { (self.copy_zeroing_padding)(from, to, count * self.values) }
    }

    /// Whether all `count` elements are values of the type.
    ///
    /// # Safety
    ///
    /// `elements` is an aligned run of `count` elements, initialised outside the padding.
    #[inline(always)]
    pub unsafe fn all_valid(&self, elements: *const u8, count: usize) -> bool {
        // SAFETY: the same contract.
        unsafe { (self.all_valid)(elements, count * self.values) }
    }

    /// Writes some value of the type to each of `count` elements.
    ///
    /// # Safety
    ///
    /// `elements` is an aligned, writable run of `count` elements.
    #[inline(always)]
    pub unsafe fn fill(&self, elements: *mut u8, count: usize) {
        // SAFETY: the same contract.
        unsafe { (self.fill)(elements, count * self.values) }
    }

    /// Whether the two are the same type. It compares the layouts as well as the fingerprints, so
    /// that memory safety does not rest on a hash.
    #[inline(always)]
    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || (self.shape.fingerprint, self.size, self.align)
                == (other.shape.fingerprint, other.size, other.align)
    }
}

unsafe fn copy_zeroing_padding<T: Reducible>(from: *const u8, to: *mut u8, count: usize) {
    let (from, to) = (from.cast::<T>(), to.cast::<T>());
    for index in 0..count {
        // SAFETY: `index` is inside both runs.
        unsafe {
            to.add(index).write_bytes(0, 1);
            T::copy_leaves(from.add(index), to.add(index));
        }
    }
}

unsafe fn all_valid<T: Reducible>(elements: *const u8, count: usize) -> bool {
    // SAFETY: `index` is inside the run. No early exit, so that the loop vectorises.
    (0..count)
        .fold(true, |all, index| all & unsafe { T::is_valid(elements.cast::<T>().add(index)) })
}

unsafe fn fill<T: Reducible>(elements: *mut u8, count: usize) {
    // SAFETY: the caller's promise. Zeros are a value if any bits are.
    unsafe {
        if const { T::SHAPE.any_bits } {
            return elements.cast::<T>().write_bytes(0, count);
        }
        let value = super::any_value::<T>();
        (0..count).for_each(|index| elements.cast::<T>().add(index).write(value));
    }
}
