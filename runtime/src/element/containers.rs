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
