//! Elements: the values that ranks exchange and reduce.
//!
//! A *leaf* is a part of an element that has no fields: a number or a `bool`. An element's `Shape`
//! is its layout, as a tree of leaves. A *run* is some elements that are contiguous in memory.

mod containers;
mod cpu;
mod environment;
mod erased;
mod fields;
mod fingerprint;
mod foreign;
#[cfg(feature = "half")]
pub(crate) mod halves;
mod leaves;
mod order;
pub(crate) mod quad;
mod shape;

use std::mem::MaybeUninit;

pub use containers::Loc;
pub(crate) use containers::for_each_tuple;
pub use cpu::Level;
pub(crate) use cpu::at_every_level;
pub(crate) use environment::in_default_environment;
pub(crate) use erased::ElementType;
pub use fields::{ElementsMustNotImplementDeref, FieldVisitor};
pub(crate) use fields::{any_value, read_field, write_field};
pub use fingerprint::Fingerprint;
pub use foreign::{NoElement, OwnType, Plain};
pub(crate) use leaves::Real;
pub(crate) use order::{Contest, Loser};
pub use order::{End, KeyVisitor, Outcome};
pub use quad::Quad;
pub use shape::{Field, Kind, Leaf, Shape};

use fields::{CopyLeaves, Validate};
use order::Toward;

/// An *element*: a value that ranks can exchange and reduce. It takes the place of an MPI datatype.
///
/// Integers, floats, [`Quad`](crate::Quad), [`Complex`](crate::Complex), `bool`, and arrays and
/// tuples of elements are all elements. For your own struct or fieldless enum, use
/// [`#[derive(Reducible)]`](derive@crate::Reducible).
///
/// ```
/// use reducible::Reducible;
///
/// #[derive(Clone, Copy, Debug, PartialEq, Reducible)]
/// struct Particle {
///     position: [f64; 3],
///     id: u32,
/// }
///
/// reducible::threads(2, |world| {
///     let mine = Particle { position: [0.5; 3], id: world.rank() as u32 };
///     assert_eq!(world.broadcast_one(mine, 1)?.id, 1);
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// # Safety
///
/// Only the derive and this crate implement it. The hidden items are not a stable interface. Of
/// those, `SHAPE` must describe the type's layout exactly, and the methods must do what their
/// comments say. The type must hold no pointers.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an element",
    label = "not an element",
    note = "elements are integers, floats, `Complex` of a float, `bool`, and arrays and tuples of elements",
    note = "add `#[derive(Reducible)]` to your own fieldless enum, or struct whose fields are elements",
    note = "a field of another crate's type can stand as an element of the same layout: \
            mark it, as in `#[reduce(as = [f64; 3])]`"
)]
pub unsafe trait Reducible: Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const SHAPE: &'static Shape;

    /// Every value of `bool` or of a fieldless enum. Empty for other types.
    #[doc(hidden)]
    const VARIANTS: &'static [Self] = &[];

    /// Visits every field of a struct or item of an array, in order. The other methods' defaults
    /// rest on this one.
    ///
    /// # Safety
    ///
    /// The visitor was made for elements of this type.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn visit_fields(_visitor: &mut impl FieldVisitor) {}

    /// Copies every leaf, and leaves the padding of `to` as it was.
    ///
    /// # Safety
    ///
    /// They do not overlap; `from` holds a value and `to` is writable. Neither need be aligned.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn copy_leaves(from: *const Self, to: *mut Self) {
        if const { Self::SHAPE.padded } {
            // SAFETY: both point to elements of this type.
            unsafe { Self::visit_fields(&mut CopyLeaves { from: from.cast(), to: to.cast() }) }
        } else {
            // SAFETY: the caller's promise.
            unsafe { to.cast::<u8>().copy_from_nonoverlapping(from.cast(), size_of::<Self>()) }
        }
    }

    /// Whether the bytes are a value of this type.
    ///
    /// # Safety
    ///
    /// Every byte outside the padding is initialised. `bytes` need not be aligned.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn is_valid(bytes: *const Self) -> bool {
        if const { Self::SHAPE.any_bits } {
            true
        } else if const { Self::VARIANTS.is_empty() } {
            let mut check = Validate { bytes: bytes.cast(), valid: true };
            // SAFETY: `bytes` points to an element of this type.
            unsafe { Self::visit_fields(&mut check) };
            check.valid
        } else {
            // SAFETY: only `bool` and fieldless enums have variants, and they have no padding.
            unsafe { fields::is_variant(bytes) }
        }
    }

    /// Compares two elements in the total order of `Min` or `Max`, as `end` says. A leaf overrides
    /// this.
    #[doc(hidden)]
    #[inline(always)]
    fn contest(earlier: &Self, later: &Self, end: End) -> Outcome {
        let mut contest = Contest::new(earlier, later);
        // SAFETY: the contest is between elements of this type.
        unsafe { Self::visit_fields(&mut Toward(&mut contest, end)) };
        contest.outcome
    }

    /// The value that loses to every other in the order of `end`: the identity of `Min` or `Max`. A
    /// leaf without variants overrides this.
    #[doc(hidden)]
    fn loser(end: End) -> Self {
        let worse = |a: Self, b: Self| if Self::contest(&a, &b, end).later_wins() { a } else { b };
        Self::VARIANTS.iter().copied().reduce(worse).unwrap_or_else(|| {
            let mut loser = Loser(MaybeUninit::<Self>::uninit());
            // SAFETY: the type is made of its fields, and the visit writes every one.
            unsafe {
                Self::visit_fields(&mut Toward(&mut loser, end));
                loser.0.assume_init()
            }
        })
    }
}
