//! The elements that hold other elements and need no derive.

use std::marker::PhantomData;
use std::mem::offset_of;

use super::{Field, FieldVisitor, Kind, Reducible, Shape};

// SAFETY: an array is its items, end to end.
unsafe impl<T: Reducible, const N: usize> Reducible for [T; N] {
    const SHAPE: &'static Shape =
        &Shape::new::<Self>("array", Kind::Array { item: T::SHAPE, len: N });

    #[inline(always)]
    unsafe fn visit_fields(visitor: &mut impl FieldVisitor) {
        if const { size_of::<T>() > 0 } {
            for index in 0..N {
                // SAFETY: this is an item.
                unsafe { visitor.field::<T>(index * size_of::<T>()) }
            }
        }
    }
}

// SAFETY: it has no bytes.
unsafe impl<T: ?Sized + Send + Sync + 'static> Reducible for PhantomData<T> {
    const SHAPE: &'static Shape = &Shape::new::<Self>("PhantomData", Kind::Struct(&[]));
}

/// A value and where it came from: the element of [`MinLoc`](crate::MinLoc) and
/// [`MaxLoc`](crate::MaxLoc). Both may be any element. It is laid out as the same struct in C.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
#[doc(alias = "MPI_DOUBLE_INT", alias = "MPI_2INT")]
pub struct Loc<V, I = usize> {
    /// What is compared.
    pub value: V,
    /// Where the value came from, such as a rank or a global index. The lower index wins a tie.
    pub index: I,
}

// SAFETY: the shape and the visit list both fields.
unsafe impl<V: Reducible, I: Reducible> Reducible for Loc<V, I> {
    const SHAPE: &'static Shape = &Shape::new::<Self>(
        "Loc",
        Kind::Struct(&[
            Field::of::<V>("value", offset_of!(Self, value)),
            Field::of::<I>("index", offset_of!(Self, index)),
        ]),
    );

    #[inline(always)]
    unsafe fn visit_fields(visitor: &mut impl FieldVisitor) {
        // SAFETY: these are the two fields.
        unsafe {
            visitor.field::<V>(offset_of!(Self, value));
            visitor.field::<I>(offset_of!(Self, index));
        }
    }
}

/// Calls a macro with the types and the positions of each length of tuple.
macro_rules! for_each_tuple {
    ($macro:ident) => {
        for_each_tuple!($macro [] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
    };
    ($macro:ident [$($done:tt)*]) => {
        $macro!($($done)*);
    };
    ($macro:ident [$($done:tt)*] $part:ident $index:tt $($rest:tt)*) => {
        $macro!($($done)*);
        for_each_tuple!($macro [$($done)* $part $index] $($rest)*);
    };
}

pub(crate) use for_each_tuple;

macro_rules! tuple {
    ($($part:ident $index:tt)*) => {
        // SAFETY: the shape and the visit list every field.
        #[diagnostic::do_not_recommend]
        unsafe impl<$($part: Reducible),*> Reducible for ($($part,)*) {
            const SHAPE: &'static Shape = &Shape::new::<Self>(
                "tuple",
                Kind::Struct(&[$(Field::of::<$part>(stringify!($index), offset_of!(Self, $index))),*]),
            );

            #[inline(always)]
            unsafe fn visit_fields(_visitor: &mut impl FieldVisitor) {
                $(
                    // SAFETY: this is a field.
                    unsafe { _visitor.field::<$part>(offset_of!(Self, $index)) };
                )*
            }
        }
    };
}

for_each_tuple!(tuple);
