//! Questions about types, which a macro cannot see, for the constants that check its proofs.

use crate::element::{Kind, Leaf, Shape};
use crate::{Laws, Op, Reducible};

/// The type of a part of an element.
pub struct Part(&'static Shape);

impl Part {
    /// The part that `_reach` leads to.
    pub const fn of<E, T: Reducible>(_reach: fn(E) -> T) -> Self {
        Self(T::SHAPE)
    }

    /// Whether equal values are the same value, and arithmetic is exact.
    pub const fn has_no_floats(self) -> bool {
        use Leaf::*;
        match self.0.kind {
            Kind::Leaf(leaf) => (leaf as u8) < F16 as u8,
            Kind::Array { item, .. } => Self(item).has_no_floats(),
            Kind::Enum(_) => true,
            Kind::Struct(mut fields) => {
                while let [field, rest @ ..] = fields {
                    if !Self(field.shape).has_no_floats() {
                        return false;
                    }
                    fields = rest;
                }
                true
            }
        }
    }

    /// Whether it is an unsigned integer.
    pub const fn is_unsigned(self) -> bool {
        use Leaf::*;
        matches!(self.0.kind, Kind::Leaf(U8 | U16 | U32 | U64 | U128 | Usize))
    }

    /// Whether it compares as an integer or a real float does.
    pub const fn is_ordered(self) -> bool {
        matches!(self.0.kind, Kind::Leaf(Leaf::F32 | Leaf::F64 | Leaf::Quad))
            || self.has_no_floats()
    }

    /// The number of fields or items.
    pub const fn parts(self) -> i128 {
        match self.0.kind {
            Kind::Array { len, .. } => len as i128,
            Kind::Struct(fields) => fields.len() as i128,
            // The only leaves with fields are complex.
            Kind::Leaf(_) | Kind::Enum(_) => 2,
        }
    }
}

/// The laws of `_op` on the part that `_reach` leads to.
pub const fn laws_on<E, T: Reducible, O: Op<T>>(_reach: fn(E) -> T, _op: O) -> Laws {
    O::LAWS
}

/// Holds between a type and itself.
#[diagnostic::on_unimplemented(
    message = "a proof of this op's laws took this name to mean `{Usual}`, but it is `{Self}`",
    note = "rename it, or write the laws inside `assume(...)`"
)]
pub trait Means<Usual> {}

impl<T> Means<T> for T {}

/// Compiles only if the two are one type.
#[inline(always)]
pub fn is_the_usual_type<Named: Means<Usual>, Usual>() {}

/// Compiles only if `_op` is a `BuiltIn`.
#[inline(always)]
pub fn is_the_built_in_op<Named: Means<BuiltIn>, BuiltIn>(_op: Named) {}
