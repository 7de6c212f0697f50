//! ndarray's arrays and views as buffers. Their elements go in logical order, the last index fastest.

use std::any::Any;

use ndarray::{Array, ArrayBase, ArrayRef, ArrayView, ArrayViewMut, Dimension};

use super::selection::Axis;
use super::{Data, DataMut, OwnedData, OwnedDataMut, Parts, PartsMut, Selection, Spare};
use crate::buffer::{Lent, Owned, Sealed};
use crate::element::Reducible;

/// Gives how far the array's first element is from its lowest, the number of elements from its lowest to
/// its highest, and its places among those unless it is all of them in order.
#[inline]
fn locate<'a, T, D: Dimension>(
    array: &ArrayRef<T, D>,
    spare: &'a mut Spare,
) -> (usize, usize, Option<&'a Selection>) {
    if array.is_standard_layout() {
        return (0, array.len(), None);
    }
    let (first, selection) = places(array.shape(), array.strides());
    (first, selection.extent().end, Some(spare.insert(selection)))
}

/// The place of the first element, and all places. ndarray keeps every offset inside an `isize`.
#[inline(always)]
fn places(shape: &[usize], strides: &[isize]) -> (usize, Selection) {
    let axes = || shape.iter().copied().zip(strides.iter().copied()).filter(|axis| axis.0 != 1);
    if axes().all(|(_, stride)| stride >= 0) || shape.contains(&0) {
        let axes = axes().rev().map(|(count, stride)| Axis { count, stride: stride as usize });
        return (0, Selection::of_array(axes));
    }
    listed_places(axes())
}

/// As [`places`], for counts and strides of which some run backwards, as a grid can't.
#[inline(never)]
fn listed_places(axes: impl Iterator<Item = (usize, isize)> + Clone) -> (usize, Selection) {
    let first =
        axes.clone().map(|(count, stride)| (count - 1) * stride.min(0).unsigned_abs()).sum();
    let list = axes.fold(vec![first], |starts: Vec<usize>, (count, stride)| {
        let mut list = Vec::with_capacity(starts.len() * count);
        for start in starts {
            list.extend((0..count as isize).map(|at| start.wrapping_add_signed(at * stride)));
        }
        list
    });
    (first, Selection::indexed(list).expect("the places fit an isize"))
}

impl<T, D: Dimension> Data<T> for ArrayRef<T, D> {
    #[inline]
    fn parts<'a>(&'a self, spare: &'a mut Spare) -> Parts<'a, T> {
        let (first, len, selection) = locate(self, spare);
        // SAFETY: the places are the array's own elements, which are borrowed and lie in one allocation.
        unsafe { Parts::from_raw(self.as_ptr().wrapping_sub(first), len, selection) }
    }
}

impl<T, D: Dimension> DataMut<T> for ArrayRef<T, D> {
    #[inline]
    fn parts_mut<'a>(&'a mut self, spare: &'a mut Spare) -> PartsMut<'a, T> {
        let (first, len, selection) = locate(self, spare);
        // SAFETY: as in `parts`, and they are borrowed exclusively.
        unsafe { PartsMut::from_raw(self.as_mut_ptr().wrapping_sub(first), len, selection) }
    }
}

impl<T, S: ndarray::Data<Elem = T>, D: Dimension> Data<T> for ArrayBase<S, D> {
    #[inline]
    fn parts<'a>(&'a self, spare: &'a mut Spare) -> Parts<'a, T> {
        (**self).parts(spare)
    }
}

impl<T, S: ndarray::DataMut<Elem = T>, D: Dimension> DataMut<T> for ArrayBase<S, D> {
    #[inline]
    fn parts_mut<'a>(&'a mut self, spare: &'a mut Spare) -> PartsMut<'a, T> {
        (**self).parts_mut(spare)
    }
}

impl<T: Reducible, D: Dimension + 'static> Sealed for Array<T, D> {}

// SAFETY: its elements and its dimensions are `'static`, `Send` and `Sync`. No collective takes it.
unsafe impl<T: Reducible, D: Dimension + 'static> Owned for Array<T, D> {
    fn salvage(self, keep: &mut Vec<Box<dyn Any + Send + Sync>>) {
        keep.push(Box::new(self));
    }
}

macro_rules! owned {
    ($($array:ty $(: $mutable:ident)?),*) => {$(
        impl<T: Reducible, D: Dimension + 'static> OwnedData for $array {
            type Element = T;

            const NEEDS_SPARE: bool = true;

            fn owned_parts<'a>(&'a self, spare: Option<&'a mut Spare>) -> Parts<'a, T> {
                ArrayRef::parts(self, spare.expect("an array gets a spare"))
            }
        }

        $(impl<T: Reducible, D: Dimension + 'static> $mutable for $array {
            fn owned_parts_mut<'a>(&'a mut self, spare: Option<&'a mut Spare>) -> PartsMut<'a, T> {
                ArrayRef::parts_mut(self, spare.expect("an array gets a spare"))
            }
        })?
    )*};
}

owned!(
    Array<T, D>: OwnedDataMut,
    Lent<'_, ArrayView<'_, T, D>>,
    Lent<'_, ArrayViewMut<'_, T, D>>: OwnedDataMut
);
