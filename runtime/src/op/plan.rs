//! What an op on a struct inherits from the ops on its fields, worked out in constants.

use super::{Laws, Op};
use crate::element::{Fingerprint, Reducible};

/// From this size in bytes, a field is worth a call of its own kernel, which also spares copying it.
pub(super) const LARGE_FIELD: usize = 256;

/// A built-in op on one type of leaf.
#[derive(Clone, Copy)]
pub struct Lanes {
    fingerprint: Fingerprint,
    pub(super) size: usize,
    align: usize,
    pub(super) kernel: unsafe fn(*const u8, *mut u8, *const u8, *const u8, usize),
}

impl Lanes {
    pub(super) const fn of<T: Reducible, O: Op<T>>() -> Self {
        Self {
            fingerprint: O::FINGERPRINT.part(T::SHAPE.fingerprint),
            size: size_of::<T>(),
            align: align_of::<T>(),
            kernel: super::erased::kernel::<T, O>,
        }
    }
}

/// The constants of an [`Op`] on one element type, as a value.
#[derive(Clone, Copy)]
pub struct Plan {
    pub(super) laws: Laws,
    pub(super) fingerprint: Fingerprint,
    pub(super) costly: bool,
    pub(super) lanes: Option<Lanes>,
    pub(super) batched: bool,
    pub(super) floats: bool,
    /// One aligned part fills the element, so that part's kernel is the element's.
    pub(super) one_part: bool,
    size: usize,
    align: usize,
}

impl Plan {
    /// The plan of `O` on a field of type `F`.
    pub const fn of<F: Reducible, O: Op<F>>() -> Self {
        Self {
            laws: O::LAWS,
            fingerprint: O::FINGERPRINT,
            costly: O::COSTLY,
            lanes: O::LANES,
            batched: O::BATCHED || size_of::<F>() >= LARGE_FIELD,
            floats: O::FLOATS,
            one_part: false,
            size: size_of::<F>(),
            align: align_of::<F>(),
        }
    }

    /// The plan for a `T` whose fields have these plans.
    pub const fn join<T: Reducible>(mut parts: &[Self]) -> Self {
        let mut whole = Self {
            laws: Laws::EXACT,
            fingerprint: Fingerprint::of("parts"),
            costly: false,
            lanes: None,
            batched: false,
            floats: false,
            one_part: false,
            size: size_of::<T>(),
            align: align_of::<T>(),
        };
        // A packed struct may be less aligned than the kernels of its fields need.
        let mut flat = !T::SHAPE.padded;
        while let [part, rest @ ..] = parts {
            parts = rest;
            whole.laws = whole.laws.and(part.laws);
            whole.fingerprint = whole.fingerprint.part(part.fingerprint);
            if part.size == 0 {
                continue;
            }
            whole.costly |= part.costly;
            whole.floats |= part.floats;
            whole.batched |= part.batched;
            whole.one_part = part.size == whole.size && part.align <= whole.align;
            flat &= match (whole.lanes, part.lanes) {
                (_, None) => false,
                (None, Some(first)) => first.align <= whole.align,
                (Some(last), Some(next)) => last.fingerprint.0 == next.fingerprint.0,
            };
            whole.lanes = part.lanes;
        }
        if !flat {
            whole.lanes = None;
        }
        whole
    }
}
