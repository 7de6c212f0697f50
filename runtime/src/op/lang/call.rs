//! Calls of helpers and ops, and the summaries that follow them.

use std::marker::PhantomData;

use super::proof::turns;
use super::range::{Range, Term};
use super::value::Element;
use crate::element::{Fingerprint, Reducible, Shape};
use crate::op::vector::Outline;
use crate::op::{Op, unit};

/// The marker struct of a checked helper, which has the helper's name.
///
/// # Safety
///
/// `call` is pure and total, and the summary depends on the summary of each callee.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a checked helper",
    note = "an op calls only functions that are written inside `reduce_op!`"
)]
pub unsafe trait Helper {
    /// The parameters, as a tuple.
    type Inputs;
    /// The result.
    type Output;
    /// The summary. Evaluating it runs the item's checks.
    const CHECKED: Summary;

    hidden! { fn call(inputs: Self::Inputs) -> Self::Output; }
}

/// Calls a helper.
#[inline(always)]
pub fn call<H: Helper>(_: &H, inputs: H::Inputs) -> H::Output {
    H::call(inputs)
}

/// Holds the summary of an op from `reduce_op!`.
pub trait Defined<T> {
    /// The summary. Evaluating it runs the item's checks.
    const CHECKED: Summary;
}

/// A call of the op `O` on elements `T`.
pub struct Site<O, T>(PhantomData<(O, T)>);

impl<O: Copy, T> Site<O, T> {
    /// A call of this op. The element type is inferred from the call.
    #[inline(always)]
    pub const fn of(_: O) -> Self {
        Self(PhantomData)
    }
}

/// Calls an op.
#[inline(always)]
pub fn combine<O: Op<T>, T: Reducible>(_: &Site<O, T>, earlier: T, later: T) -> T {
    const { unit::<T, O>() }.apply(earlier, later)
}

/// The type of a value in a body, which rustc infers.
pub struct Typed<T>(PhantomData<T>);

impl<T> Typed<T> {
    /// Of a type that is yet to be inferred.
    pub const UNKNOWN: Self = Self(PhantomData);

    /// Ties the type to a value.
    pub fn of(&self, value: T) -> T {
        value
    }
}

/// The compile-time facts about an op or a helper: its fingerprint, its cost and its outline. It
/// includes the summaries of its callees, so a recursive definition is a cycle of constants, which
/// doesn't compile.
#[derive(Clone, Copy)]
pub struct Summary {
    /// Covers the source, and all that its names stand for: types, constants and callees.
    pub fingerprint: Fingerprint,
    /// Some value is a float.
    pub floats: bool,
    /// A rough cost of one call, in loop iterations.
    pub work: u64,
    /// The body, as data.
    pub outline: Outline,
}

impl Summary {
    /// The work of a transcendental function, or of a costly op.
    const SLOW: u64 = 1 << 32;

    /// Starts from the hash of the source.
    pub const fn new(source: u64, float_literals: bool) -> Self {
        Self {
            fingerprint: Fingerprint(source),
            floats: float_literals,
            work: 0,
            outline: Outline::NONE,
        }
    }

    /// Adds a transcendental function.
    pub const fn slow(self) -> Self {
        self.and(Self { fingerprint: Fingerprint(0), floats: true, work: Self::SLOW, ..self })
    }

    /// Adds a nest of loops, given the ends of each.
    pub const fn loops(mut self, mut nest: &[[Term; 2]]) -> Self {
        let mut work: u64 = 1;
        while let [[start, end], inner @ ..] = nest {
            let turns = turns(start, end, Some(Range::ANY));
            work = work.saturating_mul(if turns > 1 << 32 { Self::SLOW } else { turns as u64 });
            nest = inner;
        }
        self.work = self.work.saturating_add(work);
        self
    }

    /// Adds the type and every byte of a constant.
    pub const fn constant<T: Copy>(mut self, Element { value, shape }: &Element<T>) -> Self {
        // SAFETY: `value` has this shape.
        self.fingerprint = unsafe { shape.hash(self.fingerprint, (&raw const *value).cast()) };
        self.shape(shape)
    }

    /// Adds a const parameter, or the length of an array.
    pub const fn number(self, number: u128) -> Self {
        Self { fingerprint: self.fingerprint.wide(number), ..self }
    }

    /// Adds a type that the source names.
    pub const fn named<T: Reducible>(self) -> Self {
        self.shape(T::SHAPE)
    }

    /// Adds a type that is inferred.
    pub const fn inferred<T: Reducible>(self, _: &Typed<T>) -> Self {
        self.shape(T::SHAPE)
    }

    /// Adds a helper that is called.
    pub const fn helper<H: Helper>(self, _: &H) -> Self {
        self.and(H::CHECKED) // A cycle through here is recursion, which an op may not use.
    }

    /// Adds an op that is called.
    pub const fn op<O: Op<T>, T: Reducible>(self, _: &Site<O, T>) -> Self {
        let costly = O::COSTLY; // A cycle through here is recursion, which an op may not use.
        let work = if costly { Self::SLOW } else { 0 };
        self.and(Self { fingerprint: O::FINGERPRINT, floats: O::FLOATS, work, ..self })
    }

    /// Whether a step on `T`s costs much more than moving them: over a loop iteration for each byte.
    pub const fn is_costly<T: Reducible>(self) -> bool {
        T::SHAPE.has_quad || self.work > size_of::<T>() as u64 + 16
    }

    const fn and(self, other: Self) -> Self {
        let fingerprint = self.fingerprint.part(other.fingerprint);
        let work = self.work.saturating_add(other.work);
        Self { fingerprint, floats: self.floats | other.floats, work, ..self }
    }

    const fn shape(self, shape: &Shape) -> Self {
        self.and(Self { fingerprint: shape.fingerprint, floats: shape.has_float, work: 0, ..self })
    }
}
