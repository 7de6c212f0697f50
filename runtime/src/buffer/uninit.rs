//! Results that a call makes for its caller.

use std::alloc::Layout;

use super::SliceMut;
use crate::Result;
use crate::element::{ElementType, Reducible, any_value};
use crate::error::error;

/// A vector of `count` elements, which have arbitrary values until `fill` writes them.
pub(crate) fn filled_vec<T: Reducible>(
    call: &impl std::fmt::Display,
    count: usize,
    fill: impl FnOnce(SliceMut<'_>) -> Result<()>,
) -> Result<Vec<T>> {
    let refusal = || error!(Limit, "{call}: can't allocate {count} elements");
    let layout = Layout::array::<T>(count).map_err(|_| refusal())?;
    let mut values = Vec::<T>::new();
    if T::SHAPE.any_bits && layout.size() > 0 {
        // The system hands out a long vector as zeros anyway, and leaves it untouched.
        // SAFETY: the size is not zero. The memory has the layout of the vector's, and zeros are values.
        values = unsafe {
            let start =
                std::ptr::NonNull::new(std::alloc::alloc_zeroed(layout)).ok_or_else(refusal)?;
            Vec::from_raw_parts(start.cast().as_ptr(), count, count)
        };
    } else {
        values.try_reserve_exact(count).map_err(|_| refusal())?;
        // SAFETY: the vector has room for `count` elements, and `fill` makes them values.
        unsafe {
            ElementType::of::<T>().fill(values.as_mut_ptr().cast(), count);
            values.set_len(count);
        }
    }
    fill(SliceMut::new(&mut values)).map(|()| values)
}

/// One element, if `fill` says that it wrote one.
#[inline(always)]
pub(crate) fn filled_one<T: Reducible>(
    fill: impl FnOnce(SliceMut<'_>) -> Result<usize>,
) -> Result<Option<T>> {
    let mut value = [any_value::<T>()];
    Ok((fill(SliceMut::new(&mut value))? == 1).then_some(value[0]))
}

/// An empty vector that takes the length of a message, once that is known.
pub(super) trait Growing: Send {
    /// The start of uninitialised room for `count` elements, if it can be had.
    fn room(&mut self, count: usize) -> Option<*mut u8>;
}

impl<T: Reducible> Growing for Vec<T> {
    fn room(&mut self, count: usize) -> Option<*mut u8> {
        self.clear();
        self.try_reserve_exact(count).ok().map(|()| self.as_mut_ptr().cast())
    }
}
