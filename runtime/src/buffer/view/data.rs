//! What a message or a one-sided call takes as its buffer: a slice in any guise, or a view of one.

use std::any::Any;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use std::sync::Arc;

use super::{Parts, PartsMut, Selection, Spare};
use crate::buffer::{Buffer, BufferMut, Owned};
use crate::buffer::{Lent, Loans, Sealed};
use crate::element::Reducible;

/// Elements that a call reads: a slice, an array, a `Vec` or a [`View`], or a pointer to one. With the
/// `ndarray` feature, also that crate's arrays and views, of any strides.
///
/// Only this crate implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a slice of elements nor a view of one",
    note = "pass `&data[..]`, or `&[value]` for one value"
)]
pub trait Data<T> {
    /// The whole buffer, and which of its elements are meant if not all.
    #[doc(hidden)]
    fn parts<'a>(&'a self, spare: &'a mut Spare) -> Parts<'a, T>;
}

/// [`Data`] that a call can write.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a mutable slice of elements nor a view of one",
    note = "pass `&mut data[..]`, or `&mut selection.of(&mut data)`"
)]
pub trait DataMut<T>: Data<T> {
    #[doc(hidden)]
    fn parts_mut<'a>(&'a mut self, spare: &'a mut Spare) -> PartsMut<'a, T>;
}

/// What a nonblocking send can own: a [`Buffer`], or a [`View`] of one. With the `ndarray` feature, also an
/// `Array`, or a view that a [`Scope`](crate::Scope) lends.
#[diagnostic::on_unimplemented(
    message = "a nonblocking call must own its buffer, and `{Self}` is not one that it can own",
    note = "pass a `Vec`, or lend a slice: `world.scope(|scope| ... scope.lend(&data) ...)`"
)]
pub trait OwnedData: Owned {
    /// The type of the elements.
    type Element: Reducible;

    /// Whether its parts need a spare. The call is then a task, which keeps one.
    #[doc(hidden)]
    const NEEDS_SPARE: bool = false;

    #[doc(hidden)]
    fn owned_parts<'a>(&'a self, spare: Option<&'a mut Spare>) -> Parts<'a, Self::Element>;
}

/// [`OwnedData`] that a nonblocking receive can write.
#[diagnostic::on_unimplemented(
    message = "a nonblocking call must own the buffer that it writes, and `{Self}` is not one that it can own",
    note = "pass a `Vec`, or lend a slice: `world.scope(|scope| ... scope.lend_mut(&mut data) ...)`"
)]
pub trait OwnedDataMut: OwnedData {
    #[doc(hidden)]
    fn owned_parts_mut<'a>(
        &'a mut self,
        spare: Option<&'a mut Spare>,
    ) -> PartsMut<'a, Self::Element>;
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
            fn parts<'a>(&'a self, _: &'a mut Spare) -> Parts<'a, T> {
                Parts::new(self, None)
            }
        }

        impl<T, $($generics)*> DataMut<T> for $slice {
            #[inline(always)]
            fn parts_mut<'a>(&'a mut self, _: &'a mut Spare) -> PartsMut<'a, T> {
                PartsMut::new(self, None)
            }
        }
    )*};
}

slices!([] [T], [const N: usize] [T; N], [] Vec<T>, [] crate::SharedVec<T>);

macro_rules! pointers {
    ($trait:ident, $method:ident, $Parts:ident, [$($mut:tt)?]:) => {};
    ($trait:ident, $method:ident, $Parts:ident, [$($mut:tt)?]: $pointer:ty, $($rest:tt)*) => {
        impl<T, D: $trait<T> + ?Sized> $trait<T> for $pointer {
            #[inline(always)]
            fn $method<'a>(&'a $($mut)? self, spare: &'a mut Spare) -> $Parts<'a, T> {
                (**self).$method(spare)
            }
        }

        pointers!($trait, $method, $Parts, [$($mut)?]: $($rest)*);
    };
}

pointers!(Data, parts, Parts, []: &D, &mut D, Box<D>, Rc<D>, Arc<D>,);
pointers!(DataMut, parts_mut, PartsMut, [mut]: &mut D, Box<D>,);

impl<T, R: Deref<Target = [T]>> Data<T> for Lent<'_, R> {
    fn parts<'a>(&'a self, _: &'a mut Spare) -> Parts<'a, T> {
        Parts::new(self, None)
    }
}

impl<T, R: DerefMut<Target = [T]>> DataMut<T> for Lent<'_, R> {
    fn parts_mut<'a>(&'a mut self, _: &'a mut Spare) -> PartsMut<'a, T> {
        PartsMut::new(self, None)
    }
}

impl<T, B: Deref<Target: AsRef<[T]>>> Data<T> for View<B> {
    #[inline]
    fn parts<'a>(&'a self, _: &'a mut Spare) -> Parts<'a, T> {
        Parts::new((*self.buffer).as_ref(), Some(&self.selection))
    }
}

impl<T, B: DerefMut<Target: AsRef<[T]> + AsMut<[T]>>> DataMut<T> for View<B> {
    #[inline]
    fn parts_mut<'a>(&'a mut self, _: &'a mut Spare) -> PartsMut<'a, T> {
        PartsMut::new((*self.buffer).as_mut(), Some(&self.selection))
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
    fn owned_parts<'a>(&'a self, _: Option<&'a mut Spare>) -> Parts<'a, B::Element> {
        Parts::new(self.elements(), None)
    }
}

#[diagnostic::do_not_recommend]
impl<B: BufferMut> OwnedDataMut for B {
    #[inline(always)]
    fn owned_parts_mut<'a>(&'a mut self, _: Option<&'a mut Spare>) -> PartsMut<'a, B::Element> {
        PartsMut::new(self.elements_mut(), None)
    }
}

impl<B: Buffer> OwnedData for View<B> {
    type Element = B::Element;

    fn owned_parts<'a>(&'a self, _: Option<&'a mut Spare>) -> Parts<'a, B::Element> {
        Parts::new(self.buffer.elements(), Some(&self.selection))
    }
}

impl<B: BufferMut> OwnedDataMut for View<B> {
    fn owned_parts_mut<'a>(&'a mut self, _: Option<&'a mut Spare>) -> PartsMut<'a, B::Element> {
        PartsMut::new(self.buffer.elements_mut(), Some(&self.selection))
    }
}
