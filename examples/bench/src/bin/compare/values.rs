//! The element types, their ops, and the values that fill every side's buffers.

use fastrand::Rng;
use reducible::{Fieldwise, Op, Quad, Real, Reducible, Sum, reduce_op};

use crate::case::Element;

/// Evaluates `$body` with `$T` naming the type of an [`Element`].
#[macro_export]
macro_rules! with_element {
    ($element:expr, $T:ident => $body:expr) => {
        match $element {
            $crate::case::Element::F64 => {
                type $T = f64;
                $body
            }
            $crate::case::Element::Quad => {
                type $T = reducible::Quad;
                $body
            }
            $crate::case::Element::Struct => {
                type $T = $crate::values::Affine<f64>;
                $body
            }
            $crate::case::Element::Maps => {
                type $T = $crate::values::Affine<reducible::Quad>;
                $body
            }
            $crate::case::Element::Derived => {
                type $T = $crate::values::Summary;
                $body
            }
        }
    };
}

pub trait Value: Reducible + std::fmt::Debug + PartialEq {
    type Op: Op<Self> + Copy;
    const OP: Self::Op;
    const ELEMENT: Element;

    fn random(rng: &mut Rng) -> Self;

    /// The op, written apart from the library's kernels.
    fn model(earlier: Self, later: Self) -> Self;

    /// Some bits of the value, which a reader of the output folds together.
    fn word(self) -> u64;

    /// Whether two results differ by no more than the order of a sum explains.
    fn agrees(self, other: Self) -> bool {
        self == other
    }
}

impl Value for f64 {
    const ELEMENT: Element = Element::F64;
    type Op = Sum;
    const OP: Sum = Sum;

    /// A whole number, so that sums are exact.
    fn random(rng: &mut Rng) -> Self {
        rng.i32(..).into()
    }

    fn model(earlier: Self, later: Self) -> Self {
        earlier + later
    }

    fn word(self) -> u64 {
        self.to_bits()
    }
}

impl Value for Quad {
    const ELEMENT: Element = Element::Quad;
    type Op = Sum;
    const OP: Sum = Sum;

    /// Either sign, all 113 bits, and a magnitude from 2^-40 to 2.
    fn random(rng: &mut Rng) -> Self {
        Quad::from_bits(rng.u128(..) & !(0x7fff << 112) | rng.u128(16383 - 40..=16383) << 112)
    }

    fn model(earlier: Self, later: Self) -> Self {
        earlier + later
    }

    fn word(self) -> u64 {
        self.to_bits() as u64
    }

    fn agrees(self, other: Self) -> bool {
        (self - other).abs() < Quad::from(1e-30)
    }
}

/// The map `x -> scale * x + shift`.
#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
#[repr(C)]
pub struct Affine<T> {
    scale: T,
    shift: T,
}

reduce_op! {
    /// Applies `a`, then `b`. It is associative on finite values.
    #[laws(assume(associative))]
    pub op Then<T: Real>(a: Affine<T>, b: Affine<T>) {
        Affine { scale: b.scale * a.scale, shift: b.scale * a.shift + b.shift }
    }
}

impl Value for Affine<Quad> {
    const ELEMENT: Element = Element::Maps;
    type Op = Then;
    const OP: Then = Then;

    fn random(rng: &mut Rng) -> Self {
        Self { scale: Quad::random(rng), shift: Quad::random(rng) }
    }

    fn model(a: Self, b: Self) -> Self {
        Self { scale: b.scale * a.scale, shift: b.scale * a.shift + b.shift }
    }

    fn word(self) -> u64 {
        self.shift.word()
    }

    fn agrees(self, other: Self) -> bool {
        self.scale.agrees(other.scale) && self.shift.agrees(other.shift)
    }
}

impl Value for Affine<f64> {
    const ELEMENT: Element = Element::Struct;
    type Op = Then;
    const OP: Then = Then;

    fn random(rng: &mut Rng) -> Self {
        Self { scale: if rng.bool() { 1.0 } else { -1.0 }, shift: f64::random(rng) }
    }

    fn model(a: Self, b: Self) -> Self {
        Self { scale: b.scale * a.scale, shift: b.scale * a.shift + b.shift }
    }

    fn word(self) -> u64 {
        self.shift.to_bits()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
#[repr(C)]
pub struct Summary {
    #[reduce(sum)]
    total: f64,
    #[reduce(max)]
    latest: i64,
}

impl Value for Summary {
    const ELEMENT: Element = Element::Derived;
    type Op = Fieldwise;
    const OP: Fieldwise = Fieldwise;

    fn random(rng: &mut Rng) -> Self {
        Self { total: f64::random(rng), latest: rng.i64(..) }
    }

    fn model(a: Self, b: Self) -> Self {
        Self { total: a.total + b.total, latest: a.latest.max(b.latest) }
    }

    fn word(self) -> u64 {
        self.total.to_bits()
    }
}

/// Every buffer repeats this cycle of values, each from its own starting point.
pub struct Table<T>(Vec<T>);

/// A prime, so that a misplaced block shows, and too long for a branch predictor to learn.
const CYCLE: usize = 16_381;

impl<T: Value> Table<T> {
    pub fn new() -> Self {
        let mut rng = Rng::with_seed(1);
        Self((0..CYCLE).map(|_| T::random(&mut rng)).collect())
    }

    pub fn input(&self, rank: usize, at: usize) -> T {
        self.0[(start(2 * rank) + at) % CYCLE]
    }

    /// What an output buffer holds before the call.
    pub fn output(&self, rank: usize, at: usize) -> T {
        self.0[(start(2 * rank + 1) + at) % CYCLE]
    }

    pub fn fill_input(&self, rank: usize, buffer: &mut [T]) {
        self.fill(start(2 * rank), buffer);
    }

    pub fn fill_output(&self, rank: usize, buffer: &mut [T]) {
        self.fill(start(2 * rank + 1), buffer);
    }

    fn fill(&self, start: usize, buffer: &mut [T]) {
        let (head, rest) = buffer.split_at_mut(buffer.len().min(CYCLE - start));
        head.copy_from_slice(&self.0[start..][..head.len()]);
        for chunk in rest.chunks_mut(CYCLE) {
            chunk.copy_from_slice(&self.0[..chunk.len()]);
        }
    }
}

fn start(buffer: usize) -> usize {
    buffer * 977 % CYCLE
}
