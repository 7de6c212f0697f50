//! Calls of helpers and ops, and the summaries that follow them.

use std::marker::PhantomData;

use super::proof::turns;
use super::range::{Range, Term};
use super::value::Element;
use crate::element::{Fingerprint, Kind, Reducible, Shape};
use crate::op::Op;
use crate::op::vector::Outline;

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
    O::apply(earlier, later)
}

/// What an op or a helper is made of. It folds in the summaries of the callees, so a recursive
/// definition is a cycle of constants, which doesn't compile.
#[derive(Clone, Copy)]
pub struct Summary {
    /// Covers the source, the constants and the callees.
    pub fingerprint: Fingerprint,
    /// Roughly the loop turns of one call, or their worth in slow functions.
    pub work: u64,
    /// The body, as data.
    pub outline: Outline,
}

impl Summary {
    /// The work of a transcendental function, or of a costly op.
    const SLOW: u64 = 1 << 32;

    /// Starts from the hash of the source.
    pub const fn new(source: u64) -> Self {
        Self { fingerprint: Fingerprint(source), work: 0, outline: Outline::NONE }
    }

    /// Adds a transcendental function.
    pub const fn slow(self) -> Self {
        self.and(Self { fingerprint: Fingerprint(0), work: Self::SLOW, ..self })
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

    /// Adds the value of a constant.
    pub const fn constant<T: Copy>(mut self, Element { value, shape }: Element<T>) -> Self {
        // SAFETY: `value` has this shape.
        self.fingerprint = unsafe { hash(self.fingerprint, (&raw const value).cast(), shape) };
        self
    }

    /// Adds a helper that is called.
    pub const fn helper<H: Helper>(self, _: &H) -> Self {
        self.and(H::CHECKED) // A cycle through here is recursion, which an op may not use.
    }

    /// Adds an op that is called.
    pub const fn op<O: Op<T>, T: Reducible>(self, _: &Site<O, T>) -> Self {
        let costly = O::COSTLY; // A cycle through here is recursion, which an op may not use.
        self.and(Self {
            fingerprint: O::FINGERPRINT,
            work: if costly { Self::SLOW } else { 0 },
            ..self
        })
    }

    /// Whether a step on `T`s costs much more than moving them: over a loop turn for each byte.
    pub const fn is_costly<T: Reducible>(self) -> bool {
        T::SHAPE.has_quad || self.work > size_of::<T>() as u64 + 16
    }

    const fn and(self, other: Self) -> Self {
        let fingerprint = self.fingerprint.part(other.fingerprint);
        Self { fingerprint, work: self.work.saturating_add(other.work), ..self }
    }
}

/// Adds the leaves of a value, and not its padding. Constants are slow to evaluate, so of a table
/// over 8 KiB it takes an even sample.
///
/// # Safety
///
/// `value` points to a value of that shape.
const unsafe fn hash(mut sum: Fingerprint, value: *const u8, shape: &Shape) -> Fingerprint {
    let mut index = 0;
    match shape.kind {
        Kind::Leaf(_) | Kind::Enum(_) => {
            while index < shape.size {
                let (mut word, rest) = ([0; 8], shape.size - index);
                let len = if rest < 8 { rest } else { 8 };
                // SAFETY: these bytes are inside the leaf, which has no padding.
                unsafe { value.add(index).copy_to_nonoverlapping(word.as_mut_ptr(), len) };
                sum = sum.number(u64::from_ne_bytes(word));
                index += len;
            }
        }
        Kind::Array { item, len } => {
            while index < len && item.size > 0 {
                // SAFETY: the array has this item.
                sum = unsafe { hash(sum, value.add(index * item.size), item) };
                index += shape.size.div_ceil(8 << 10);
            }
        }
        Kind::Struct(fields) => {
            while index < fields.len() {
                // SAFETY: the struct has this field.
                sum = unsafe { hash(sum, value.add(fields[index].offset), fields[index].shape) };
                index += 1;
            }
        }
    }
    sum
}
