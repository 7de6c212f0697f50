//! Reduces a run of structs one field at a time, so that each field can use its own kernel.
//!
//! This is how quads in a struct reach their vector code, and how a struct of long arrays avoids
//! being copied. The run is cut into blocks that stay in the cache from one field to the next.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::plan::LARGE_FIELD;
use super::{Op, PartVisitor, Parts, unit};
use crate::element::{Reducible, read_field, write_field};

/// The most elements in a block: enough to fill the vectors many times for each call of a kernel.
pub(super) const BLOCK: usize = 64;

/// The most bytes in a block, unless one element is larger. Three blocks fit a 32 KiB L1 cache.
const BLOCK_BYTES: usize = 8192;

/// # Safety
///
/// As for [`Op::kernel`].
pub(super) unsafe fn by_column<T: Parts<O, Way>, O, Way>(
    out: *mut T,
    earlier: *const T,
    later: *const T,
    count: usize,
) {
    let most = (BLOCK_BYTES / size_of::<T>()).clamp(1, BLOCK);
    // SAFETY: the same contract, and each block is of elements of this type.
    unsafe { Block::each(out, earlier, later, count, most, |block| T::visit_parts(block)) }
}

/// At most [`BLOCK`] elements of the three runs of a kernel.
struct Block<T> {
    out: *mut u8,
    earlier: *const u8,
    later: *const u8,
    pub count: usize,
    element: PhantomData<T>,
}

/// One field of each element of a block, side by side.
type Column<F> = MaybeUninit<[F; BLOCK]>;

impl<T> Block<T> {
    /// Cuts the runs into blocks of `most` elements.
    ///
    /// # Safety
    ///
    /// As for [`Op::kernel`], and `most` is from 1 to [`BLOCK`].
    #[inline(always)]
    pub unsafe fn each(
        out: *mut T,
        earlier: *const T,
        later: *const T,
        count: usize,
        most: usize,
        mut reduce: impl FnMut(&mut Self),
    ) {
        let mut start = 0;
        while start < count {
            // SAFETY: `start` is inside the runs.
            let (out, earlier, later) = unsafe {
                (out.add(start).cast(), earlier.add(start).cast(), later.add(start).cast())
            };
            let count = most.min(count - start);
            reduce(&mut Self { out, earlier, later, count, element: PhantomData });
            start += count;
        }
    }

    /// Copies a field of the earlier and of the later operands into columns, and returns where
    /// those start.
    ///
    /// # Safety
    ///
    /// A `T` holds a value of `F` at `offset`.
    #[inline(always)]
    pub unsafe fn gather<F>(&self, offset: usize, columns: &mut [Column<F>; 2]) -> [*mut F; 2] {
        let [earlier, later] = columns;
        let (earlier, later) = (earlier.as_mut_ptr().cast::<F>(), later.as_mut_ptr().cast::<F>());
        for index in 0..self.count {
            let at = index * size_of::<T>() + offset;
            // SAFETY: `index` is inside the block, and so inside the columns.
            unsafe {
                earlier.add(index).write(read_field(self.earlier, at));
                later.add(index).write(read_field(self.later, at));
            }
        }
        [earlier, later]
    }

    /// Copies a column into a field of the output.
    ///
    /// # Safety
    ///
    /// A `T` has an `F` at `offset`, and `column` holds a value for each element.
    #[inline(always)]
    pub unsafe fn scatter<F: Reducible>(&self, offset: usize, column: *const F) {
        for index in 0..self.count {
            // SAFETY: `index` is inside the block and the column.
            unsafe { write_field(self.out, index * size_of::<T>() + offset, *column.add(index)) }
        }
    }

    /// Reduces a field by one call of its kernel, on aligned copies.
    ///
    /// # Safety
    ///
    /// As for [`Self::gather`].
    pub unsafe fn staged<F: Reducible, O: Op<F>>(&self, offset: usize) {
        let mut columns = [Column::<F>::uninit(), Column::uninit()];
        // SAFETY: the caller's promise, and the columns are aligned and apart.
        unsafe {
            let [earlier, later] = self.gather(offset, &mut columns);
            unit::<F, O>().kernel(earlier, earlier, later, self.count);
            self.scatter(offset, earlier);
        }
    }
}

impl<T> PartVisitor for Block<T> {
    #[inline]
    unsafe fn part<F: Reducible, O: Op<F>>(&mut self, offset: usize) {
        let Self { out, earlier, later, count, .. } = *self;
        let fields = (0..count).map(|index| index * size_of::<T>() + offset);
        // SAFETY: each element has this field. Only a packed struct is less aligned than a field,
        // so in any other the field is aligned, as a kernel needs.
        unsafe {
            if const { size_of::<F>() >= LARGE_FIELD && align_of::<F>() <= align_of::<T>() } {
                for at in fields {
                    unit::<F, O>().kernel(
                        out.add(at).cast(),
                        earlier.add(at).cast(),
                        later.add(at).cast(),
                        1,
                    );
                }
            } else if const { size_of::<F>() < LARGE_FIELD && O::BATCHED } && count > 1 {
                self.staged::<F, O>(offset);
            } else {
                for at in fields {
                    write_field(
                        out,
                        at,
                        unit::<F, O>().apply(read_field(earlier, at), read_field(later, at)),
                    );
                }
            }
        }
    }
}
