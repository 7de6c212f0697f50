//! Questions about types, which a macro cannot see, for the constants that check its proofs.

pub use super::constants::{Known, has_value};
pub use super::explain::{Counterexample, Need, explain};
use crate::element::{Kind, Leaf, Shape};
use crate::{Laws, Op, Reducible};

/// The type of a part of an element.
#[derive(Clone, Copy)]
pub struct Part(pub(super) &'static Shape);

impl Part {
    /// The part that `_reach` leads to.
    pub const fn of<E, T: Reducible>(_reach: fn(E) -> T) -> Self {
        Self(T::SHAPE)
    }

    /// Whether equal values are the same value, and arithmetic is exact.
    pub const fn has_no_floats(self) -> bool {
        match self.0.kind {
            Kind::Leaf(leaf) => matches!(leaf, Leaf::Bool) || self.is_integer(),
            Kind::Array { item, .. } => Self(item).has_no_floats(),
            Kind::Enum(_) => true,
            Kind::Struct(mut fields) => {
                while let [field, rest @ ..] = fields {
                    if field.stands_in.is_some() || !Self(field.shape).has_no_floats() {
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

    pub(super) const fn is_integer(self) -> bool {
        use Leaf::*;
        matches!(self.0.kind, Kind::Leaf(I8 | I16 | I32 | I64 | I128 | Isize)) || self.is_unsigned()
    }

    /// Whether it is a real float of at least single precision.
    pub(super) const fn is_real(self) -> bool {
        matches!(self.0.kind, Kind::Leaf(Leaf::F32 | Leaf::F64 | Leaf::Quad))
    }

    /// The least and the greatest value of an integer.
    pub(super) const fn limits(self) -> (i128, u128) {
        let all = u128::MAX >> (128 - 8 * self.0.size);
        if self.is_unsigned() { (0, all) } else { (!(all / 2) as i128, all / 2) }
    }

    /// Whether it is an integer type that has this value.
    pub(super) const fn holds(self, value: i128) -> bool {
        self.is_integer()
            && self.limits().0 <= value
            && (value < 0 || value as u128 <= self.limits().1)
    }

    /// The field of this name and its offset. Any name leads to the first item of an array.
    pub(super) const fn step(self, name: &str) -> Option<(Self, usize)> {
        let half = match self.0.kind {
            Kind::Array { item, .. } => return Some((Self(item), 0)),
            Kind::Struct(mut fields) => {
                while let [field, rest @ ..] = fields {
                    if same_name(field.name, name) {
                        return Some((Self(field.shape), field.offset));
                    }
                    fields = rest;
                }
                return None;
            }
            Kind::Leaf(Leaf::ComplexF32) => f32::SHAPE,
            Kind::Leaf(Leaf::ComplexF64) => f64::SHAPE,
            Kind::Leaf(Leaf::ComplexQuad) => crate::Quad::SHAPE,
            _ => return None,
        };
        Some((Self(half), if same_name(name, "im") { half.size } else { 0 }))
    }

    /// Whether it compares as an integer or a real float does.
    pub const fn is_ordered(self) -> bool {
        self.is_real() || !self.is_not_half() || self.has_no_floats()
    }

    /// Whether it is anything but `f16` and `bf16`.
    pub const fn is_not_half(self) -> bool {
        !matches!(self.0.kind, Kind::Leaf(Leaf::F16 | Leaf::Bf16))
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

/// Whether a declared name, which may be raw, is `name`.
pub(super) const fn same_name(declared: &str, name: &str) -> bool {
    let ([b'r', b'#', declared @ ..] | declared) = declared.as_bytes();
    let mut rests = (declared, name.as_bytes());
    while let ([x, declared @ ..], [y, name @ ..]) = rests {
        if *x != *y {
            return false;
        }
        rests = (declared, name);
    }
    rests.0.is_empty() && rests.1.is_empty()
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
