//! The operator traits, on values and references.

use std::{iter, ops};

use super::Quad;

macro_rules! binary {
    ($($operator:ident $method:ident $assign:ident $assign_method:ident,)*) => {$(
        binary!(@value $operator $method: Quad, Quad; Quad, &Quad; &Quad, Quad; &Quad, &Quad);
        binary!(@assign $assign $assign_method $method: Quad, &Quad);
    )*};
    (@value $operator:ident $method:ident: $($left:ty, $right:ty);*) => {$(
        impl ops::$operator<$right> for $left {
            type Output = Quad;

            #[inline]
            fn $method(self, other: $right) -> Quad {
                Quad::$method(Quad(self.0), Quad(other.0))
            }
        }
    )*};
    (@assign $assign:ident $assign_method:ident $method:ident: $($right:ty),*) => {$(
        impl ops::$assign<$right> for Quad {
            #[inline]
            fn $assign_method(&mut self, other: $right) {
                *self = Quad::$method(*self, Quad(other.0));
            }
        }
    )*};
}

binary! {
    Add add AddAssign add_assign,
    Sub sub SubAssign sub_assign,
    Mul mul MulAssign mul_assign,
    Div div DivAssign div_assign,
    Rem rem RemAssign rem_assign,
}

macro_rules! unary {
    ($(<$($lifetime:lifetime)?> $operand:ty),*) => {$(
        impl<$($lifetime)?> ops::Neg for $operand {
            type Output = Quad;

            #[inline]
            fn neg(self) -> Quad {
                Quad::neg(Quad(self.0))
            }
        }

        impl<$($lifetime)?> iter::Sum<$operand> for Quad {
            fn sum<I: Iterator<Item = $operand>>(terms: I) -> Self {
                // Only -0 leaves every term as it is; `f64` starts there too.
                terms.fold(-Self::ZERO, |sum, term| sum + term)
            }
        }

        impl<$($lifetime)?> iter::Product<$operand> for Quad {
            fn product<I: Iterator<Item = $operand>>(factors: I) -> Self {
                factors.fold(Self::ONE, |product, factor| product * factor)
            }
        }
    )*};
}

unary!(<> Quad, <'a> &'a Quad);
