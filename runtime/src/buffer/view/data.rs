//! What a message or a one-sided call takes as its buffer: a slice in any guise, or a view of one.

use std::any::Any;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use std::sync::Arc;

use super::Selection;
use crate::buffer::{Buffer, BufferMut, Owned};
use crate::buffer::{Lent, Loans, Sealed};
use crate::element::Reducible;

/// Elements that a call reads: a slice, an array, a `Vec` or a [`View`], or a pointer to one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a slice of elements nor a view of one",
    note = "pass `&data[..]`, or `&[value]` for one value"
)]
pub trait Data<T> {
    /// The whole buffer, and which of its elements are meant if not all.
    #[doc(hidden)]
    fn parts(&self) -> (&[T], Option<&Selection>);
}

/// Elements that a call writes: a slice, an array, a `Vec` or a [`View`], or a pointer to one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a mutable slice of elements nor a view of one",
    note = "pass `&mut data[..]`, or `&mut selection.of(&mut data)`"
)]
pub trait DataMut<T>: Data<T> {
    #[doc(hidden)]
    fn parts_mut(&mut self) -> (&mut [T], Option<&Selection>);
}

/// What a nonblocking send can own: a [`Buffer`], or a [`View`] of one.
#[diagnostic::on_unimplemented(
    message = "a nonblocking call must own its buffer, and `{Self}` is not one that it can own",
    note = "pass a `Vec`, or lend a slice: `world.scope(|scope| ... scope.lend(&data) ...)`"
)]
pub trait OwnedData: Owned {
    /// The type of the elements.
    type Element: Reducible;

    #[doc(hidden)]
    fn owned_parts(&self) -> (&[Self::Element], Option<&Selection>);
}

/// What a nonblocking receive can own: a [`BufferMut`], or a [`View`] of one.
#[diagnostic::on_unimplemented(
    message = "a nonblocking call must own the buffer that it writes, and `{Self}` is not one that it can own",
    note = "pass a `Vec`, or lend a slice: `world.scope(|scope| ... scope.lend_mut(&mut data) ...)`"
)]
pub trait OwnedDataMut: OwnedData {
    #[doc(hidden)]
    fn owned_parts_mut(&mut self) -> (&mut [Self::Element], Option<&Selection>);
}

/// Some places of a buffer, made by [`Selection::of`]. A call treats it as a slice of those places.
#[derive(Clone, Debug)]
pub struct View<B> {
    /// The whole buffer.
    pub buffer: B,
    /// The places.
    pub selection: Selection,
}

macro_rules! slices {
    ($([$($generics:tt)*] $slice:ty),*) => {$(
        impl<T, $($generics)*> Data<T> for $slice {
            #[inline(always)]
            fn parts(&self) -> (&[T], Option<&Selection>) {
                (self, None)
            }
        }

        impl<T, $($generics)*> DataMut<T> for $slice {
            #[inline(always)]
            fn parts_mut(&mut self) -> (&mut [T], Option<&Selection>) {
                (self, None)
            }
        }
    )*};
}

slices!([] [T], [const N: usize] [T; N], [] Vec<T>, [] crate::SharedVec<T>);

macro_rules! pointers {
    ($trait:ident, $method:ident, [$($mut:tt)?]:) => {};
    ($trait:ident, $method:ident, [$($mut:tt)?]: $pointer:ty, $($rest:tt)*) => {
        impl<T, D: $trait<T> + ?Sized> $trait<T> for $pointer {
            #[inline(always)]
            fn $method(&$($mut)? self) -> (&$($mut)? [T], Option<&Selection>) {
                (**self).$method()
            }
        }

        pointers!($trait, $method, [$($mut)?]: $($rest)*);
    };
}

pointers!(Data, parts, []: &D, &mut D, Box<D>, Rc<D>, Arc<D>,);
pointers!(DataMut, parts_mut, [mut]: &mut D, Box<D>,);

impl<T, R: Deref<Target = [T]>> Data<T> for Lent<'_, R> {
    fn parts(&self) -> (&[T], Option<&Selection>) {
        (self, None)
    }
}

impl<T, R: DerefMut<Target = [T]>> DataMut<T> for Lent<'_, R> {
    fn parts_mut(&mut self) -> (&mut [T], Option<&Selection>) {
        (self, None)
    }
}

impl<T, B: Deref<Target: AsRef<[T]>>> Data<T> for View<B> {
    #[inline]
    fn parts(&self) -> (&[T], Option<&Selection>) {
        ((*self.buffer).as_ref(), Some(&self.selection))
    }
}

impl<T, B: DerefMut<Target: AsRef<[T]> + AsMut<[T]>>> DataMut<T> for View<B> {
    #[inline]
    fn parts_mut(&mut self) -> (&mut [T], Option<&Selection>) {
        ((*self.buffer).as_mut(), Some(&self.selection))
    }
}

impl<B> Sealed for View<B> {}

// SAFETY: it borrows what its buffer does.
unsafe impl<B: Owned> Owned for View<B> {
    fn loans(&self, visit: &mut impl FnMut(&Loans)) {
        self.buffer.loans(visit);
    }

    fn salvage(self, keep: &mut Vec<Box<dyn Any + Send + Sync>>) {
        self.buffer.salvage(keep);
    }
}

#[diagnostic::do_not_recommend]
impl<B: Buffer> OwnedData for B {
    type Element = B::Element;

    #[inline(always)]
    fn owned_parts(&self) -> (&[B::Element], Option<&Selection>) {
        (self.elements(), None)
    }
}

#[diagnostic::do_not_recommend]
impl<B: BufferMut> OwnedDataMut for B {
    #[inline(always)]
    fn owned_parts_mut(&mut self) -> (&mut [B::Element], Option<&Selection>) {
        (self.elements_mut(), None)
    }
}

impl<B: Buffer> OwnedData for View<B> {
    type Element = B::Element;

    fn owned_parts(&self) -> (&[B::Element], Option<&Selection>) {
        (self.buffer.elements(), Some(&self.selection))
    }
}

impl<B: BufferMut> OwnedDataMut for View<B> {
    fn owned_parts_mut(&mut self) -> (&mut [B::Element], Option<&Selection>) {
        (self.buffer.elements_mut(), Some(&self.selection))
    }
}
