//! What the derive asks rustc to check. The names show in its errors.

use super::Op;
use crate::element::Reducible;

/// Compiles if the derived type is `Copy`.
pub const fn is_copy<T: Copy>() {}

/// Compiles if a field is an element.
pub const fn field_is_element<F: Reducible>() {}

/// Compiles if a field is an element, and its rule is an op on it.
#[track_caller]
pub const fn rule_suits_field<F: Reducible, O: Op<F>>() {
    has_no_parameters::<O>();
}

/// Panics at compile time unless the op has no parameters, so that its type alone identifies it.
#[track_caller]
pub(super) const fn has_no_parameters<O>() {
    assert!(
        size_of::<O>() == 0,
        "an op with parameters can't be a rule, or be called by an op: share its code through a helper"
    );
}
