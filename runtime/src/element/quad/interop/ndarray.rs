//! Arithmetic between a quad and an array of them, on either side.

use std::ops;

use ndarray::{Array, ArrayBase, ArrayRef, Data, DataMut, DataOwned, Dimension};

use crate::Quad;

impl ndarray::ScalarOperand for Quad {}
impl ndarray::NdFloat for Quad {}

macro_rules! on_the_left {
    ($($operator:ident $method:ident,)*) => {$(
        impl<S: DataOwned<Elem = Quad> + DataMut, D: Dimension> ops::$operator<ArrayBase<S, D>> for Quad {
            type Output = ArrayBase<S, D>;

            fn $method(self, array: ArrayBase<S, D>) -> Self::Output {
                array.mapv_into(|item| Quad::$method(self, item))
            }
        }

        impl<S: Data<Elem = Quad>, D: Dimension> ops::$operator<&ArrayBase<S, D>> for Quad {
            type Output = Array<Quad, D>;

            fn $method(self, array: &ArrayBase<S, D>) -> Self::Output {
                array.mapv(|item| Quad::$method(self, item))
            }
        }

        impl<D: Dimension> ops::$operator<&ArrayRef<Quad, D>> for Quad {
            type Output = Array<Quad, D>;

            fn $method(self, array: &ArrayRef<Quad, D>) -> Self::Output {
                array.mapv(|item| Quad::$method(self, item))
            }
        }
    )*};
}

on_the_left! { Add add, Sub sub, Mul mul, Div div, Rem rem, }
