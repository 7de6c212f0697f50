//! An element type as a table, so that the runtime is compiled once for all types.

use super::{Reducible, Shape};

/// What the runtime needs to know of an element type.
pub(crate) struct ElementType {
    pub size: usize,
    pub align: usize,
    pub shape: &'static Shape,
    /// The type's full path, for messages.
    pub name: fn() -> &'static str,
    /// Copies `count` elements and zeroes the padding of the copies.
    pub copy_zeroing_padding: unsafe fn(from: *const u8, to: *mut u8, count: usize),
    /// Whether all `count` elements are values of the type.
    pub all_valid: unsafe fn(elements: *const u8, count: usize) -> bool,
    /// Writes some value of the type to each of `count` elements.
    pub fill: unsafe fn(elements: *mut u8, count: usize),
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
                copy_zeroing_padding: copy_zeroing_padding::<T>,
                all_valid: all_valid::<T>,
                fill: fill::<T>,
            }
        }
    }

    /// Whether the two are one type. The layout is compared outright, so that no access to memory
    /// rests on the hash.
    #[inline(always)]
    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || (self.shape.fingerprint, self.size, self.align)
                == (other.shape.fingerprint, other.size, other.align)
    }
}

/// # Safety
///
/// Both are aligned, disjoint runs of `count` elements; `from` holds values and `to` is writable.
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

/// # Safety
///
/// `elements` is an aligned run of `count` elements, initialised outside the padding.
unsafe fn all_valid<T: Reducible>(elements: *const u8, count: usize) -> bool {
    // SAFETY: `index` is inside the run. No early exit, so that the loop vectorises.
    (0..count)
        .fold(true, |all, index| all & unsafe { T::is_valid(elements.cast::<T>().add(index)) })
}

/// # Safety
///
/// `elements` is an aligned, writable run of `count` elements.
unsafe fn fill<T: Reducible>(elements: *mut u8, count: usize) {
    // SAFETY: the caller's promise. Zeros are a value if any bits are.
    unsafe {
        if const { T::SHAPE.any_bits } {
            return elements.cast::<T>().write_bytes(0, count);
        }
        let value = T::loser(super::End::Max);
        (0..count).for_each(|index| elements.cast::<T>().add(index).write(value));
    }
}
