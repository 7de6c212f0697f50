//! Seeded values of any element.

use std::ops::Range;

use super::leaves::{Format, Scalar, Slot, Slots};
use crate::Reducible;

/// Which floats a test draws.
#[derive(Clone, Copy)]
pub(super) struct Floats {
    /// Infinities and NaN.
    pub not_finite: bool,
    /// Values whose sums and products overflow or underflow.
    pub extreme: bool,
}

/// A seeded source of values, for the generator given to [`LawTest::values`](super::LawTest::values).
pub struct Draw {
    random: fastrand::Rng,
    floats: Floats,
    /// How many of the styles in `scalar` are in use. It grows, so that simple failures come first.
    styles: u8,
}

impl Draw {
    /// Any element: a mix of small whole numbers, edge values and random ones.
    pub fn any<T: Reducible>(&mut self) -> T {
        self.like(&Slots::new(), None)
    }

    /// A whole number from `0` to `count - 1`.
    ///
    /// # Panics
    ///
    /// If `count` is zero.
    pub fn below(&mut self, count: usize) -> usize {
        self.random.usize(..count)
    }

    /// A float spread evenly over `range`.
    pub fn uniform(&mut self, range: Range<f64>) -> f64 {
        let part = self.random.f64();
        range.start * (1.0 - part) + range.end * part
    }

    pub(super) fn new(seed: u64, floats: Floats) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), floats, styles: 1 }
    }

    pub(super) fn start_case(&mut self, case: usize, cases: usize) {
        self.styles = match case * 10 / cases {
            0 => 1,
            1 => 2,
            _ => self.random.u8(1..=4),
        };
    }

    /// A value that shares some scalars with `other`, since ties are where laws tend to break.
    pub(super) fn like<T: Reducible>(&mut self, slots: &Slots<T>, other: Option<&T>) -> T {
        let shared = other.filter(|_| self.random.bool()).map(|other| slots.read(other));
        slots.build(|index, slot| match &shared {
            Some(bits) if self.random.bool() => bits[index],
            _ => self.scalar(slot),
        })
    }

    fn scalar(&mut self, slot: &Slot) -> u128 {
        let style = self.random.u8(..self.styles);
        let sign_bit = 1 << (8 * slot.size).saturating_sub(1);
        match (slot.scalar, style) {
            (Scalar::Bool, _) => self.random.bool().into(),
            (Scalar::Enum(variants), _) => self.pick(variants).1 as u128,
            (Scalar::Integer, 0) => self.random.u128(..4),
            (Scalar::Integer, 1) => {
                self.pick(&[0, 1, !0, !1, sign_bit, sign_bit - 1, sign_bit + 1])
            }
            (Scalar::Integer, _) => (self.random.i128(..) >> self.random.u32(..128)) as u128,
            (Scalar::Float(format), 0) => format.encode(self.random.i8(-2..=3).into()),
            (Scalar::Float(format), _) => {
                let magnitude = if style == 1 { self.edge(format) } else { self.ordinary(format) };
                magnitude | if self.random.bool() { sign_bit } else { 0 }
            }
        }
    }

    fn edge(&mut self, format: Format) -> u128 {
        let (infinity, one) = (format.encode(f64::INFINITY), format.encode(1.0));
        match self.random.u8(..4) {
            0 | 1 if self.floats.not_finite => self.pick(&[infinity, format.encode(f64::NAN)]),
            2 if self.floats.extreme => self.pick(&[1, 1 << format.fraction_bits(), infinity - 1]),
            _ => self.pick(&[0, 0, one, one + 1]),
        }
    }

    fn ordinary(&mut self, format: Format) -> u128 {
        if self.floats.extreme && self.random.bool() {
            return self.random.u128(..format.encode(f64::INFINITY));
        }
        self.random.u128(format.encode(1.0 / 32.0)..format.encode(32.0))
    }

    fn pick<V: Copy>(&mut self, values: &[V]) -> V {
        values[self.random.usize(..values.len())]
    }
}
