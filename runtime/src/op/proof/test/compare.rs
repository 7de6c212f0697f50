//! Whether the two sides of a law agree.

use super::leaves::{Format, Scalar, Slots};
use crate::{Quad, Reducible};

/// How far floats may differ.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tolerance {
    /// The bits must be equal, except that any NaN equals any other.
    Exact,
    /// By half of their digits.
    Rounding,
    Relative(f64),
}

impl Tolerance {
    fn relative(self, format: Format) -> Option<f64> {
        match self {
            Self::Exact => None,
            Self::Rounding => Some(0.5f64.powi(format.fraction_bits() as i32 / 2)),
            Self::Relative(relative) => Some(relative),
        }
    }
}

/// The path of the first scalar in which the sides differ. Errors are measured against the largest
/// value of the same field in the sides and in `steps`, so that cancellation is no failure.
pub(super) fn first_difference<'s, T: Reducible>(
    slots: &'s Slots<T>,
    sides: [T; 2],
    steps: &[T],
    tolerance: Tolerance,
) -> Option<&'s str> {
    let [left, right] = sides.map(|side| slots.read(&side));
    let mut scales = Vec::new();
    let differs = |(slot, (left, right)): &(&super::leaves::Slot, (u128, u128))| {
        let Scalar::Float(format) = slot.scalar else { return left != right };
        let (x, y) = (format.decode(*left), format.decode(*right));
        if left == right || x.is_nan() && y.is_nan() {
            return false;
        }
        let Some(relative) = tolerance.relative(format) else { return true };
        if scales.is_empty() {
            scales = largest_by_field(slots, sides.iter().chain(steps));
        }
        let close = (x - y).abs() <= Quad::from_f64(relative) * scales[slot.field];
        !close
    };
    slots.iter().zip(left.into_iter().zip(right)).find(differs).map(|(slot, _)| slot.path.as_str())
}

/// Whether any scalar of the values is infinite or NaN.
pub(super) fn any_not_finite<T: Reducible>(slots: &Slots<T>, values: &[T]) -> bool {
    floats(slots, values.iter()).any(|(_, float)| !float.is_finite())
}

fn largest_by_field<'v, T: Reducible>(
    slots: &Slots<T>,
    values: impl Iterator<Item = &'v T>,
) -> Vec<Quad> {
    let fields = slots.iter().map(|slot| slot.field + 1).max().unwrap_or(0);
    let mut largest = vec![Quad::from_f64(0.0); fields];
    for (field, float) in floats(slots, values).filter(|(_, float)| float.is_finite()) {
        largest[field] = largest[field].maximum(float.abs());
    }
    largest
}

fn floats<'v, T: Reducible>(
    slots: &Slots<T>,
    values: impl Iterator<Item = &'v T>,
) -> impl Iterator<Item = (usize, Quad)> {
    let scalars = values.flat_map(|value| slots.iter().zip(slots.read(value)));
    scalars.filter_map(|(slot, bits)| match slot.scalar {
        Scalar::Float(format) => Some((slot.field, format.decode(bits))),
        _ => None,
    })
}
