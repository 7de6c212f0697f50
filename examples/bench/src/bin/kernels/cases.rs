//! The derived and built-in ops that are timed. `peer.c` has the same ones, under the same names.

use std::array::from_fn;

use fastrand::Rng;
use reducible::{Complex, Fieldwise, Loc, Max, MinLoc, Product, Quad, Reducible, Sum};

use crate::{Bench, Outcome};

/// Structs that C lays out in the same way.
macro_rules! elements {
    ($($item:item)*) => {$(
        #[derive(Clone, Copy, PartialEq, Reducible)]
        #[repr(C)]
        $item
    )*};
}

pub(crate) use elements;

elements! {
    struct Cell {
        #[reduce(sum)] count: u64,
        #[reduce(sum)] total: f64,
        #[reduce(min)] least: f64,
        #[reduce(max)] most: f64,
    }
    struct Bounds { #[reduce(min)] low: [f32; 3], #[reduce(max)] high: [f32; 3] }
    struct Padded { #[reduce(sum)] mass: f64, #[reduce(max)] level: u32, #[reduce(bit_or)] flags: u8 }
    #[reduce(choose(max(votes), min(rank)))]
    struct Vote { votes: u32, rank: u32, payload: f64 }
    struct Profile { #[reduce(sum)] total: [f64; 1000], #[reduce(max)] most: [f64; 1000] }

    struct Residual { #[reduce(sum)] norm2: Quad, #[reduce(max)] worst: f64 }
    struct Range { #[reduce(sum)] total: Quad, #[reduce(min)] least: Quad, #[reduce(max)] most: Quad }
}

/// Either sign, and a size within a factor of 256 of one.
pub fn real(rng: &mut Rng) -> f64 {
    (rng.f64() - 0.5) * 2f64.powi(rng.i32(-6..8))
}

/// The same, with all 113 bits in use.
fn quad(rng: &mut Rng) -> Quad {
    Quad::from(real(rng)) / Quad::from(1.0 + rng.f64())
}

/// On the unit circle, so that repeated products stay in range.
fn rotation<F: From<f64>>(rng: &mut Rng) -> Complex<F> {
    let (im, re) = real(rng).sin_cos();
    Complex::new(re.into(), im.into())
}

pub fn all(bench: &Bench) -> Outcome {
    derived(bench)?;
    built_in(bench)?;
    quads(bench)
}

fn derived(bench: &Bench) -> Outcome {
    bench.case("cell_statistics", Fieldwise, |rng| Cell {
        count: rng.u64(..100),
        total: real(rng),
        least: real(rng),
        most: real(rng),
    })?;
    bench.case("bounding_box", Fieldwise, |rng| Bounds {
        low: from_fn(|_| rng.f32()),
        high: from_fn(|_| rng.f32()),
    })?;
    bench.case("padded_struct", Fieldwise, |rng| Padded {
        mass: real(rng),
        level: rng.u32(..),
        flags: rng.u8(..),
    })?;
    bench.case("choice_by_keys", Fieldwise, |rng| Vote {
        votes: rng.u32(..8),
        rank: rng.u32(..64),
        payload: real(rng),
    })?;
    bench.case("long_arrays", Fieldwise, |rng| Profile {
        total: from_fn(|_| real(rng)),
        most: from_fn(|_| real(rng)),
    })
}

fn built_in(bench: &Bench) -> Outcome {
    bench.case("f64_sum", Sum, real)?;
    bench.case("f64_max", Max, real)?;
    bench.case("u8_sum", Sum, |rng| rng.u8(..))?;
    bench.case("complex_product", Product, rotation::<f64>)?;
    bench.case("f64_min_loc", MinLoc, |rng| Loc { value: real(rng), index: rng.i32(0..64) })
}

fn quads(bench: &Bench) -> Outcome {
    let complex = |rng: &mut Rng| Complex::new(quad(rng), quad(rng));
    bench
        .case("quad_in_struct", Fieldwise, |rng| Residual { norm2: quad(rng), worst: real(rng) })?;
    bench.case("three_quad_rules", Fieldwise, |rng| Range {
        total: quad(rng),
        least: quad(rng),
        most: quad(rng),
    })?;
    bench.case("complex_quad_sum", Sum, complex)?;
    bench.case("complex_quad_product", Product, rotation::<Quad>)?;
    bench.case("complex_quad_max", Max, complex)?;
    bench.case("quad_min_loc", MinLoc, |rng| Loc { value: quad(rng), index: rng.u64(..64) })
}
