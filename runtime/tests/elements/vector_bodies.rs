//! The vector code for bodies with quads or long arrays gives the bits of `combine`.

use std::array::from_fn;
use std::fmt::Debug;

use fastrand::Rng;
use reducible::__private::has_vector_code;
use reducible::*;

use crate::harness::{assert_same, check, check_sample};
use crate::random::{Random, structs, zip};

/// Checks an op that must have vector code. The scalar `combine` is the oracle.
#[track_caller]
fn vector<T: Reducible + Debug + Random>(op: impl Op<T>) {
    assert!(has_vector_code(op), "it has no vector code");
    either(op);
}

/// Checks an op that may keep its scalar loop.
#[track_caller]
fn either<T: Reducible + Debug + Random>(op: impl Op<T>) {
    check_sample(op, T::random);
    check_sample(op, tame);
}

/// A value whose quads are ordinary, so that a long body's result is not just NaN.
fn tame<T: Reducible + Random>(rng: &mut Rng) -> T {
    let mut value = T::random(rng);
    let mut scalars = Vec::new();
    crate::harness::scalars(T::SHAPE, 0, &mut scalars);
    for (bytes, _) in scalars.iter().filter(|(bytes, is_float)| *is_float && bytes.len() == 16) {
        let quad = Quad::from(rng.i8(-9..10)) / Quad::from(rng.u8(1..8));
        // SAFETY: a quad lies there.
        unsafe { (&raw mut value).byte_add(bytes.start).cast::<Quad>().write_unaligned(quad) };
    }
    value
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
enum Rule {
    Add,
    Multiply,
    Keep = 7,
}

impl Random for Rule {
    fn random(rng: &mut Rng) -> Self {
        [Self::Add, Self::Multiply, Self::Keep][rng.usize(..3)]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
#[repr(C, packed)]
struct Packed<T: Copy> {
    flag: u8,
    value: T,
}

impl Random for Packed<Quad> {
    fn random(rng: &mut Rng) -> Self {
        Self { flag: rng.u8(..), value: Quad::random(rng) }
    }
}

structs! {
    struct Affine { scale: Quad, shift: Quad }
    struct Moments { count: u64, mean: Quad, m2: Quad }
    struct Tagged { value: Quad, rule: Rule, level: i16, fresh: bool, weight: f32 }
    struct Totals { #[reduce(sum)] total: Quad, #[reduce(max)] worst: f64 }
    struct Report { totals: Totals, best: Loc<Quad, u32>, phase: Complex<Quad> }
    struct Profile { count: u32, mean: [Quad; 19], m2: [Quad; 19] }
    struct Sketch { seen: u64, registers: [u8; 1030], sums: [f64; 40] }

    #[repr(C)]
    struct Holder { first: Quad, flag: u8, packed: Packed<Quad> }
}

const WEIGHTS: [Quad; 3] = [quad!(0.1), quad!(-2.5), Quad::PI];
const ORIGIN: Affine = Affine { scale: Quad::ONE, shift: Quad::ZERO };

reduce_op! {
    op Add(a: Quad, b: Quad) { a + b }
    op Formula<T: Real>(a: T, b: T) { (a * a + b * b).sqrt() / (a - b).abs() - a.mul_add(b, -0.1) }
    op Bounded(a: Quad, b: Quad) { (a * b).clamp(-1, Quad::PI).max(b.recip()) + a.powi(-3) + a.div_or(b, 7) }
    op Rounded(a: Quad, b: Quad) { (a * b).floor().copysign(a) * (a + b).signum() + (a % b) * (b as f32 as Quad) }
    op LogSum(a: Quad, b: Quad) { (a - b).exp().ln_1p() * 2 + b.hypot(a) / 3 }
    op Compared(a: Quad, b: Quad) {
        let mut code = 0;
        for (holds, bit) in [(a < b, 1), (a <= b, 2), (a == b, 4), (a > b, 8), (a >= b, 16), (a != b, 32)] {
            code = code * 1.5 + if holds { bit * a.min(1).max(1).total_lt(2) as u8 as Quad + bit } else { 0 };
        }
        code
    }

    op Then(a: Affine, b: Affine) { Affine { scale: b.scale * a.scale, shift: b.scale * a.shift + b.shift } }
    op Crossed(a: Affine, b: Affine) { Affine { scale: b.shift, shift: a.scale * b.scale / a.shift } }
    op Twice(a: Affine, b: Affine) {
        if (a.scale, a.shift) <= (b.scale, b.shift) { return ORIGIN; }
        Affine { scale: a.scale + 1, ..Then.combine(Then.combine(a, b), b) }
    }

    op Merge(a: Moments, b: Moments) {
        if a.count == 0 { return b; }
        let (count, delta) = (a.count + b.count, b.mean - a.mean);
        let share = (b.count as Quad).div_or(count as Quad, 0.0);
        let m2 = a.m2 + b.m2 + delta * delta * a.count as Quad * share;
        Moments { count, mean: a.mean + delta * share, m2 }
    }

    op ByTag(a: Tagged, b: Tagged) {
        let Tagged { value, level, .. } = b;
        let value = match (a.rule, level) {
            (Rule::Add, ..=-1 | 2) => a.value * a.value + value / 3,
            (Rule::Add | Rule::Multiply, n) if b.fresh && n != 0 => (a.value * value + n as Quad).sqrt(),
            _ => (a.value - value) * (value + b.weight as Quad) / (a.value + 1).sqrt(),
        };
        Tagged { value, level: !a.level >> 3, fresh: !b.fresh || a.rule == b.rule, ..a }
    }

    op Inner(a: Report, b: Report) {
        Report {
            totals: Fieldwise.combine(a.totals, Totals { total: b.totals.total * 2, worst: 1.5 }),
            best: MinLoc.combine(a.best, b.best),
            phase: Product.combine(Sum.combine(a.phase, b.phase), b.phase),
        }
    }

    op Mobius<T: Real>(a: Complex<T>, b: Complex<T>) {
        let z = (a * b + 2) / (-b.conj() - a.scale(b.norm_sqr()));
        if a < b { z } else { z * Complex::new(0.5, a.re) }
    }

    fn dot<T: Real, const N: usize>(x: [T; N], y: [T; N]) -> T {
        let mut sum = T::ZERO;
        for i in 0..N { sum += x[i] * y[i]; }
        sum
    }

    op Multiply(a: [[Quad; 3]; 3], b: [[Quad; 3]; 3]) {
        let mut c = [[0; 3]; 3];
        for i in 0..3 {
            for j in (0..=2).rev() {
                c[i][j] = dot(a[i], [b[0][j], b[1][j], b[2][j]]) + WEIGHTS[j] * i as Quad;
            }
        }
        c
    }

    op Search(mut a: [Quad; 4], b: [Quad; 4]) {
        let mut found = None;
        'outer: for i in 0..4 {
            for j in (0..4).step_by(2) {
                let gap = (a[i] * a[i] - b[j] / 3).sqrt();
                if gap < 1 { continue 'outer; }
                if gap > 4 { found = Some(gap); break 'outer; }
                if gap == 2 { return b; }
                a.set_or_skip(i + 1, gap * b.get_or(j + 2, 1) / a[i]);
            }
        }
        if let Some(gap) = found { a[0] = gap; }
        a
    }

    op Blend(mut a: Profile, b: Profile) {
        let share = b.count as Quad / (a.count as Quad + 1);
        for i in 0..a.mean.len() {
            let delta = b.mean[i] - a.mean[i];
            if delta == 0 { continue; }
            a.mean[i] += delta * share;
            a.m2[i] += b.m2[i] + delta * delta / share;
        }
        Profile { count: a.count + b.count, ..a }
    }

    /// Each loop reads what the one before it wrote, whole or by a constant index.
    op Passes<const N: usize>(a: [Quad; N], b: [Quad; N]) {
        let (mut x, mut y) = ([0; N], b);
        for i in 0..N { x[i] = a[i] * b[i]; }
        for i in 0..N { y[i] = (y[i] - x[1]) / (x[i] + a[2]).sqrt(); }
        if a[0] < b[0] { Sum.combine(x, y) } else { y }
    }

    /// Its turns depend on each other.
    op Rebase(mut a: [Quad; 17], b: [Quad; 17]) {
        for i in 0..17 { a[i] = a[i] * b[i] - a[3]; }
        a
    }

    op Pairs(mut a: [Affine; 16], b: [Affine; 16]) {
        for i in 0..16 { a[i] = Crossed.combine(a[i], b[i]); }
        a
    }

    op Registers<T: Number, const N: usize>(a: [T; N], b: [T; N]) {
        let mut most = [T::ZERO; N];
        for i in 0..N { most[i] = a[i].max(b[i]); }
        most
    }

    op Union(mut a: Sketch, b: Sketch) {
        for i in 0..1030 { a.registers[i] = a.registers[i].max(b.registers[i]); }
        Sketch { seen: a.seen + b.seen, sums: Sum.combine(a.sums, b.sums), ..a }
    }

    op AddScaled<T: Real> { alpha: T } (y: T, x: T) { y + alpha * x }

    op Relax { rounds: u8, toward: Affine, weights: [Quad; 16] } (mut a: [Quad; 16], b: [Quad; 16]) {
        let keep = (1 - toward.scale) / rounds as Quad;
        for i in 0..16 { a[i] = keep * a[i] + weights[i] * b[i] + toward.shift; }
        a
    }

    op Mix { share: Quad } (a: [Quad], b: [Quad]) {
        let mut mixed = [0; a.len()];
        for i in 0..a.len() { mixed[i] = (a[i] + share * b[i]) / b[0]; }
        if a[0] < 0 { b } else { mixed }
    }

    op Indexed(a: [Quad; 4], b: [Quad; 4]) { [a.get_or(b[0] as usize, 0) * b[1] + a[1]; 4] }
    op OnBits(a: Quad, b: Quad) { Quad::from_bits((a * b).to_bits() >> 1) + a }
    op Narrowed(a: Quad, b: Quad) { let tenth = 0.1; a * b + tenth as Quad + (200 + 100u8) as Quad }
    op Unaligned(a: Packed<Quad>, b: Packed<Quad>) { Packed { value: a.value * b.value + a.value, ..b } }
    op Held(a: Holder, b: Holder) { Holder { first: a.first * b.first, packed: Unaligned.combine(a.packed, b.packed), ..a } }
}

#[test]
fn arithmetic_and_comparisons() {
    check(Add, Quad::random, |a, b| a + b);
    vector(Add);
    vector::<Quad>(Formula);
    vector(Bounded);
    vector(Rounded);
    vector(LogSum);
    vector(Compared);
}

#[test]
fn structs_and_branches() {
    vector(Then);
    vector(Crossed);
    vector(Twice);
    vector(Merge);
    vector(ByTag);
}

#[test]
fn complex_numbers_and_built_in_ops() {
    vector::<Complex<Quad>>(Mobius);
    vector(Inner);
}

#[test]
fn loops_and_helpers() {
    vector(Multiply);
    vector(Search);
    vector(Rebase);
}

#[test]
fn long_arrays() {
    vector(Blend);
    vector::<[Quad; 5]>(Passes);
    vector::<[Quad; 21]>(Passes);
    vector::<[Quad; 1100]>(Passes);
    vector(Pairs);
    vector::<[f32; 170]>(Registers);
    vector(Union);
    assert!(has_vector_code::<[u8; 4099], _>(Registers));
    check(Registers, |rng| from_fn::<_, 4099, _>(|_| rng.u8(..)), |a, b| zip(a, b, Ord::max));
}

#[test]
fn parameters() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..3 {
        vector::<Quad>(AddScaled { alpha: tame(rng) });
        vector(Relax { rounds: rng.u8(..), toward: tame(rng), weights: tame(rng) });
    }
}

#[test]
fn rows() {
    let (rng, op) = (&mut Rng::with_seed(1), Mix { share: Quad::PI });
    assert!(has_vector_code::<[Quad; 3], _>(op) && has_vector_code::<[Quad; 20], _>(op));
    // More widths than get programs.
    for width in 1..300 {
        let rows = 1 + 70 / width;
        let [a, b] = [(); 2].map(|()| Vec::from_iter((0..rows * width).map(|_| tame::<Quad>(rng))));
        let mut found = a.clone();
        // SAFETY: three separate runs of whole rows.
        unsafe { op.rows(width).kernel(found.as_mut_ptr(), a.as_ptr(), b.as_ptr(), a.len()) };
        for (at, found) in found.into_iter().enumerate() {
            let first = at - at % width;
            let mixed = (a[at] + Quad::PI * b[at]) / b[first];
            assert_same(found, if a[first] < Quad::ZERO { b[at] } else { mixed });
        }
    }
}

#[test]
fn other_forms_keep_their_bits() {
    assert!(!has_vector_code(Indexed));
    either(Indexed);
    either(OnBits);
    either(Narrowed);
    either(Unaligned);
    either(Held);
}

#[test]
#[cfg(feature = "bytemuck")]
fn a_field_that_stands_as_another_keeps_its_own_arithmetic() {
    structs! {
        struct Disguised { value: Quad, #[reduce(as = f64)] bits: u64 }
    }
    reduce_op! {
        op Merge(a: Disguised, b: Disguised) {
            Disguised { value: a.value * b.value + 1, bits: a.bits + b.bits }
        }
    }
    either(Merge);
}
