//! The leaves of a fold's tree: a slice, or values that are computed from slices.

use std::mem::MaybeUninit;
use std::ops::Range;

use crate::error::error;
use crate::op::{Op, Product};
use crate::{Reducible, Result};

pub(crate) trait Leaves<T> {
    fn len(&self) -> usize;

    fn at(&self, index: usize) -> T;

    /// The leaves in `range`. If they must be computed, they are written to `room`.
    fn run<'a>(&'a self, range: Range<usize>, room: &'a mut [MaybeUninit<T>]) -> &'a [T];
}

impl<T: Reducible> Leaves<T> for &[T] {
    #[inline(always)]
    fn len(&self) -> usize {
        <[T]>::len(self)
    }

    #[inline(always)]
    fn at(&self, index: usize) -> T {
        self[index]
    }

    #[inline(always)]
    fn run<'a>(&'a self, range: Range<usize>, _: &'a mut [MaybeUninit<T>]) -> &'a [T] {
        &self[range]
    }
}

pub(crate) struct Products<'a, T>(&'a [T], &'a [T]);

impl<'a, T> Products<'a, T> {
    #[inline]
    pub fn new(a: &'a [T], b: &'a [T]) -> Result<Self> {
        let (first, second) = (a.len(), b.len());
        if first != second {
            return Err(error!(
                InvalidArgument,
                "`dot` needs equal lengths, not {first} and {second}"
            ));
        }
        Ok(Self(a, b))
    }
}

impl<T: Reducible> Leaves<T> for Products<'_, T>
where
    Product: Op<T>,
{
    #[inline(always)]
    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    fn at(&self, index: usize) -> T {
        Product.apply(self.0[index], self.1[index])
    }

    #[inline(always)]
    fn run<'a>(&'a self, range: Range<usize>, room: &'a mut [MaybeUninit<T>]) -> &'a [T] {
        let (room, a, b) = (&mut room[..range.len()], &self.0[range.clone()], &self.1[range]);
        // SAFETY: three slices of one length, and the kernel fills the one that is borrowed mutably.
        unsafe {
            Product.kernel(room.as_mut_ptr().cast(), a.as_ptr(), b.as_ptr(), a.len());
            room.assume_init_ref()
        }
    }
}

/// Each value as an element, such as the moments of that one value.
pub(super) struct Converted<'a, V>(pub &'a [V]);

impl<V: Copy, T: From<V>> Leaves<T> for Converted<'_, V> {
    #[inline(always)]
    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    fn at(&self, index: usize) -> T {
        self.0[index].into()
    }

    #[inline(always)]
    fn run<'a>(&'a self, range: Range<usize>, room: &'a mut [MaybeUninit<T>]) -> &'a [T] {
        let room = &mut room[..range.len()];
        room.iter_mut()
            .zip(&self.0[range])
            .for_each(|(place, &value)| _ = place.write(value.into()));
        // SAFETY: there was a value for each place.
        unsafe { room.assume_init_ref() }
    }
}
