//! What the language does with values that need not be numbers: equality, logic and casts.

use super::Number;
use crate::element::{Reducible, Shape};

pub(super) mod seal {
    /// Numbers and `bool`.
    pub trait Primitive: Copy {}
    /// Those, and enums, arrays, tuples and options.
    pub trait BuiltIn: Copy {}
}

/// A fieldless enum. The derive implements this.
///
/// # Safety
///
/// `discriminant` is `x as i128`.
pub unsafe trait Enum: Reducible {
    hidden! { fn discriminant(x: Self) -> i128; }
}

/// The operands of `==` and `!=`.
#[diagnostic::on_unimplemented(
    message = "an op can't compare `{Self}` with `==` or `!=`",
    label = "not a number, a `bool` or a fieldless enum",
    note = "an op never runs a type's own `PartialEq`: compare its fields, as in \
            `(a.x, a.y) == (b.x, b.y)`",
    note = "a type parameter needs a bound, such as `Number`"
)]
pub trait Equal: seal::BuiltIn {
    hidden! { fn equal(x: Self, y: Self) -> bool; }
    inlined! { fn unequal(x: Self, y: Self) -> bool { !Self::equal(x, y) } }
}

/// The operands of `& | ^ !`.
#[diagnostic::on_unimplemented(
    message = "this needs an integer or a `bool`, and `{Self}` is neither",
    label = "not an integer or a `bool`",
    note = "use the fields of a struct, or take a float's bits with `to_bits()`",
    note = "a type parameter needs the bound `Integer`"
)]
pub trait Bits: seal::Primitive {
    hidden! {
        fn op_and(x: Self, y: Self) -> Self;
        fn op_or(x: Self, y: Self) -> Self;
        fn op_xor(x: Self, y: Self) -> Self;
        fn op_not(x: Self) -> Self;
    }
}

/// The operand of `as`.
#[diagnostic::on_unimplemented(
    message = "an op can't convert `{Self}` with `as`",
    label = "not an integer, a real number, a `bool` or a fieldless enum",
    note = "convert its fields; a type parameter needs the bound `Scalar`, `Integer` or `Real`"
)]
pub trait Cast: seal::BuiltIn {
    #[doc(hidden)]
    fn cast<T: Number>(x: Self) -> T;
}

impl seal::Primitive for bool {}
impl seal::BuiltIn for bool {}

#[diagnostic::do_not_recommend]
impl Equal for bool {
    inlined! { fn equal(x: Self, y: Self) -> bool { x == y } }
}

#[diagnostic::do_not_recommend]
impl Cast for bool {
    #[inline(always)]
    fn cast<T: Number>(x: Self) -> T {
        T::cast_u64(x.into())
    }
}

impl<E: Enum> seal::BuiltIn for E {}

#[diagnostic::do_not_recommend]
impl<E: Enum> Equal for E {
    inlined! { fn equal(x: Self, y: Self) -> bool { E::discriminant(x) == E::discriminant(y) } }
}

#[diagnostic::do_not_recommend]
impl<E: Enum> Cast for E {
    #[inline(always)]
    fn cast<T: Number>(x: Self) -> T {
        T::cast_i128(E::discriminant(x))
    }
}

impl<T: Equal, const N: usize> seal::BuiltIn for [T; N] {}

#[diagnostic::do_not_recommend]
impl<T: Equal, const N: usize> Equal for [T; N] {
    inlined! {
        fn equal(x: Self, y: Self) -> bool {
            x.iter().zip(&y).fold(true, |all, (&x, &y)| all & T::equal(x, y))
        }
    }
}

impl<T: Equal> seal::BuiltIn for Option<T> {}

#[diagnostic::do_not_recommend]
impl<T: Equal> Equal for Option<T> {
    inlined! {
        fn equal(x: Self, y: Self) -> bool {
            match (x, y) {
                (Some(x), Some(y)) => T::equal(x, y),
                _ => x.is_none() & y.is_none(),
            }
        }
    }
}

/// `x as T`
#[inline(always)]
pub fn cast<T: Number, S: Cast>(x: S) -> T {
    S::cast(x)
}

/// `T::from(x)`. The bound shows that nothing is lost; the impl itself is never run.
#[inline(always)]
pub fn convert<T: Number + From<S>, S: Cast>(x: S) -> T {
    S::cast(x)
}

/// A value that is known to be an element.
pub struct Element<T> {
    /// The value.
    pub value: T,
    pub(in crate::op) shape: &'static Shape,
}

/// Admits a constant or a struct literal. An element has no `Drop`, no `Deref` and no cell.
#[inline(always)]
pub const fn element<T: Reducible>(value: T) -> Element<T> {
    Element { value, shape: T::SHAPE }
}

/// Admits the type of a parameter, if `T` is admitted too.
#[inline(always)]
pub const fn is_option<T>(_: std::marker::PhantomData<Option<T>>) {}

/// It has one impl for a type without `Deref`, and two for a type with it, so that rustc then can't
/// infer `Way`. The trait's name appears in the error, as advice.
#[doc(hidden)]
pub trait UseRecastOnAFieldWithDeref<Way> {}

impl<T> UseRecastOnAFieldWithDeref<()> for T {}
impl<T: std::ops::Deref> UseRecastOnAFieldWithDeref<bool> for T {}

/// Admits a value whose field or item is used. A field of another crate's type may have a `Deref`,
/// whose code would then run.
pub fn plain<T: UseRecastOnAFieldWithDeref<Way>, Way>(value: T) -> T {
    value
}

/// Stands for a value, in code that only names types and never runs.
pub fn any<T>() -> T {
    unreachable!("this code is only type-checked")
}
