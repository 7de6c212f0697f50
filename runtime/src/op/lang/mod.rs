//! What `reduce_op!` expands to.
//!
//! An expansion calls nothing but the items here, and each of them is pure and total. Their traits
//! are sealed or `unsafe`, so no safe code of a user can run inside an op.

/// Declares functions that only expansions call.
macro_rules! hidden {
    ($(fn $name:ident $params:tt -> $output:ty;)*) => {
        $(#[doc(hidden)] fn $name $params -> $output;)*
    };
}

/// Defines such functions. A kernel's wide instructions reach only code that is inlined into it.
macro_rules! inlined {
    ($(fn $name:ident $params:tt -> $output:ty $body:block)*) => {
        $(#[doc(hidden)] #[inline(always)] fn $name $params -> $output $body)*
    };
}

mod array;
mod bounds;
mod call;
mod complex;
mod float;
#[cfg(feature = "half")]
mod halves;
mod integer;
mod literal;
mod magnitude;
#[rustfmt::skip]
mod operators;
#[cfg(feature = "bytemuck")]
mod foreign;
mod order;
mod proof;
mod range;
mod reduce_op;
mod row;
mod value;

pub use super::vector::{Item, Outline};
pub use array::{get_or, index, index_mut, items, len, repeat, set_or_skip};
pub use bounds::{Fractional, Integer, Number, Real, Scalar, Transcendental};
pub use call::{Defined, Helper, Site, Summary, Typed, call, combine};
pub use complex::{conj, norm_sqr, scale};
#[cfg(feature = "bytemuck")]
pub use foreign::recast;
pub use literal::{decimal, integer};
pub use magnitude::{frexp, ilog2, isqrt, ldexp};
pub use operators::*;
pub use order::{ge, gt, le, lt, ties, wins_max, wins_min};
pub use proof::{Proof, any_divisor, bounded, divisor, in_range, nonzero, range, small};
pub use proof::{bounded_by_width, reversed, step, stepped};
pub use range::{Rule, Term};
pub use reducible_macros::an_op_can_call_only_a_fn_that_is_inside_reduce_op;
pub(super) use row::Pool;
pub use row::Row;
pub(super) use value::Element;
pub use value::{Enum, any, cast, convert, element, is_option, plain};

// A user may shadow any of these, even `core`.
pub use core::marker::PhantomData;
pub use core::option::Option;
pub use core::primitive::{bool as Bool, usize as Usize};
