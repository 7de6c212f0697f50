//! `f16` and `bf16`, against a search among all their values for the one nearest to an exact result.

use std::fmt::Debug;

use half::{bf16, f16};
use reducible::__private::Level;
use reducible::{Complex, Loc, Max, MaxLoc, Min, Op, Product, Quad, Real, Sum, Transcendental};
use reducible::{assert_laws, reduce_local, reduce_op};

use crate::routes::check;

trait Half: Transcendental + Real<Bits = u16> + Debug + Into<f64> {
    fn of(bits: u16) -> Self;

    fn exact(self) -> Quad {
        Quad::from_f64(self.into())
    }
}

impl Half for f16 {
    fn of(bits: u16) -> Self {
        Self::from_bits(bits)
    }
}

impl Half for bf16 {
    fn of(bits: u16) -> Self {
        Self::from_bits(bits)
    }
}

/// Every magnitude in order, and in place of infinity the next power of two.
struct Oracle<H>(Vec<Quad>, std::marker::PhantomData<H>);

impl<H: Half> Oracle<H> {
    fn new() -> Self {
        let mut all: Vec<_> =
            (0..).map(|bits| H::of(bits).exact()).take_while(|x| x.is_finite()).collect();
        all.push(all[all.len() - 1] * Quad::from(2) - all[all.len() - 2]);
        Self(all, std::marker::PhantomData)
    }

    fn nearest(&self, value: Quad) -> H {
        let above = self.0.partition_point(|&x| x < value.abs()).clamp(1, self.0.len() - 1);
        let middle = (self.0[above - 1] + self.0[above]) / Quad::from(2);
        let rounds_up = value.abs() > middle || value.abs() == middle && above % 2 == 0;
        let bits =
            (above - usize::from(!rounds_up)) as u16 | u16::from(value.is_sign_negative()) << 15;
        if value.is_nan() { H::NAN } else { H::of(bits) }
    }
}

#[track_caller]
fn assert_same<H: Half>(found: H, wanted: H, case: impl Debug) {
    let same =
        found.exact().to_bits() == wanted.exact().to_bits() || found.is_nan() && wanted.is_nan();
    assert!(same, "{case:?} gave {found:?}, not {wanted:?}");
}

reduce_op! {
    op Minus<T: Real>(a: T, b: T) { a - b }
    op Over<T: Real>(a: T, b: T) { a / b }
    op Root<T: Real>(a: T, _: T) { a.sqrt() }
    fn convert<S: reducible::Scalar, T: Real>(x: S) -> T { x as T }
    fn fused<T: Real>(x: T, y: T, z: T) -> T { x.mul_add(y, z) }
}

fn arithmetic_is_correctly_rounded<H: Half>() {
    fn run<H: Half>(
        op: impl Op<H>,
        [a, b]: &[Vec<H>; 2],
        oracle: &Oracle<H>,
        exact: fn(Quad, Quad) -> Quad,
    ) {
        let wanted: Vec<_> =
            a.iter().zip(b).map(|(a, b)| oracle.nearest(exact(a.exact(), b.exact()))).collect();
        for level in Level::supported() {
            level.select();
            let mut found = a.clone();
            reduce_local(&mut found, b, op).unwrap();
            (0..a.len()).for_each(|at| assert_same(found[at], wanted[at], (a[at], b[at], level)));
        }
    }

    // Every value meets a random one, or a neighbour of either sign. The length leaves a tail.
    let (oracle, mut rng) = (Oracle::new(), fastrand::Rng::with_seed(2));
    let mut partner = |bits: u16| bits ^ rng.u16(..) & [0xffff, 0x8fff, 0x8003][rng.usize(..3)];
    let operands =
        (0..=u16::MAX).chain(0..3).map(|bits| (H::of(bits), H::of(partner(bits)))).unzip().into();
    run(Sum, &operands, &oracle, |a, b| a + b);
    run(Product, &operands, &oracle, |a, b| a * b);
    run(Min, &operands, &oracle, Quad::minimum);
    run(Max, &operands, &oracle, Quad::maximum);
    run(Minus, &operands, &oracle, |a, b| a - b);
    run(Over, &operands, &oracle, |a, b| a / b);
    run(Root, &operands, &oracle, |a, _| a.sqrt());
}

#[test]
fn f16_arithmetic_is_correctly_rounded() {
    arithmetic_is_correctly_rounded::<f16>();
}

#[test]
fn bf16_arithmetic_is_correctly_rounded() {
    arithmetic_is_correctly_rounded::<bf16>();
}

#[test]
fn conversions_round_once_beside_every_midpoint() {
    fn run<H: Half>() {
        let oracle = Oracle::<H>::new();
        for pair in oracle.0.windows(2) {
            let middle = (pair[0] + pair[1]) / Quad::from(2);
            for step in [-1, 0, 1] {
                let quad = Quad::from_bits(middle.to_bits().wrapping_add_signed(step.into()));
                let double = f64::from_bits(middle.to_f64().to_bits().wrapping_add_signed(step));
                let whole = (middle.to_f64() as i128).min(1 << 100) + i128::from(step);
                assert_same(convert(-quad), oracle.nearest(-quad), quad);
                assert_same(convert(double), oracle.nearest(Quad::from_f64(double)), double);
                assert_same(convert(-whole), oracle.nearest(Quad::from_i128(-whole)), whole);
            }
        }
        assert_same(convert(f64::NAN), H::NAN, "NaN");
        assert_same(convert(1e300), H::INFINITY, 1e300);
    }
    run::<f16>();
    run::<bf16>();
    assert_eq!(convert::<u128, bf16>((257 << 112) + 1), bf16::from_f64(258.0 * 2f64.powi(112)));
}

#[test]
fn a_fused_multiply_add_rounds_once() {
    let (oracle, mut rng) = (Oracle::<f16>::new(), fastrand::Rng::with_seed(3));
    for _ in 0..20_000 {
        let [x, y, z] = [(); 3].map(|()| f16::from_bits(rng.u16(..)));
        assert_same(fused(x, y, z), oracle.nearest(x.exact() * y.exact() + z.exact()), (x, y, z));
    }
    // 17 * 17 lies midway between two values, so the least addend decides.
    let (x, tiny) = (bf16::from_f32(17.0), bf16::MIN_POSITIVE_SUBNORMAL);
    assert_eq!([tiny, -tiny].map(|z| fused(x, x, z).to_f32()), [290.0, 288.0]);
}

#[test]
fn a_bf16_sum_takes_every_route() {
    // 257 is no `bf16`, so each step rounds.
    check(Sum, &[256.0, 1.0, 3.0].map(bf16::from_f32), bf16::from_f32(260.0));
    let i = Complex::new(f16::ZERO, f16::ONE);
    check(Product, &[i, i], Complex::new(f16::NEG_ONE, f16::ZERO));
    let located =
        [f16::NEG_ZERO, f16::ZERO].map(|value| Loc { value, index: value.to_bits() ^ 0x8000 });
    check(MaxLoc, &located, located[1]);
    assert_laws::<[bf16; 2]>(Max);
}

#[test]
fn a_body_has_literals_constants_and_functions() {
    reduce_op! {
        op Blend(a: f16, b: f16) {
            // An `f64` would round this to a midpoint, and then down.
            let just_over_one: f16 = 1.00048828125000000001;
            (a * just_over_one + (b as f32 * 0.5) as f16 + b.exp2()).min(f16::MAX)
        }
    }
    check(Blend, &[1024.0, 4.0].map(f16::from_f32), f16::from_f32(1043.0));
}
