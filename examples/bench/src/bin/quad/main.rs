//! `Quad` against C's `__float128` and SLEEF, and folds against plain loops.

mod arithmetic;
mod bodies;
mod folds;
mod functions;
mod spread;

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use libloading::Library;
use reducible::Quad;
use reducible_bench::{compile_c, median};

/// Too many for the branch predictor to learn, and few enough to stay in cache.
const COUNT: usize = 16_384;
const ROUNDS: usize = 21;

/// Times Quad and folds, in nanoseconds an element.
#[derive(Parser)]
struct Options {
    #[arg(default_values = ["arithmetic", "bodies", "functions", "folds", "spread"])]
    parts: Vec<Part>,

    /// Also time SLEEF, whose `include` and `lib` are in this folder
    #[arg(long)]
    sleef: Option<PathBuf>,
}

#[derive(Clone, ValueEnum)]
enum Part {
    Arithmetic,
    /// Ops from `reduce_op!`
    Bodies,
    Functions,
    Folds,
    /// `world.fold`, on the ranks that the environment or a launcher gives
    Spread,
}

/// Each side's nanoseconds for one of its `elements`: the median of interleaved rounds.
fn race(sides: usize, elements: usize, mut run: impl FnMut(usize)) -> Vec<f64> {
    let mut times = vec![Vec::new(); sides];
    for side in (0..sides * ROUNDS).map(|turn| turn % sides) {
        let start = Instant::now();
        run(side);
        times[side].push(start.elapsed().as_secs_f64() * 1e9 / elements as f64);
    }
    times.into_iter().flat_map(median).collect()
}

/// Numbers with random signs, fractions and powers of two.
fn scattered(seed: u64, twos: RangeInclusive<i32>) -> Vec<Quad> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let bits =
        |_| rng.u128(..) & !(0x7fff << 112) | ((16383 + rng.i32(twos.clone())) as u128) << 112;
    (0..COUNT).map(bits).map(Quad::from_bits).collect()
}

fn main() -> Result<()> {
    let Options { parts, sleef } = Options::parse();
    let mut compiler = Command::new("cc");
    if let Some(folder) = sleef {
        let folder = std::path::absolute(folder)?;
        let folder = folder.display();
        compiler.args([
            format!("-I{folder}/include"),
            format!("-L{folder}/lib"),
            format!("-Wl,-rpath,{folder}/lib"),
        ]);
        compiler.args(["-DSLEEF", "-Wl,--no-as-needed", "-lsleefquad"]);
    }
    // SAFETY: the peer and SLEEF need nothing of their loader.
    let peer = unsafe {
        Library::new(compile_c(
            "quad",
            concat!(include_str!("peer.c"), include_str!("bodies.c")),
            &mut compiler,
        )?)
    }?;
    parts.into_iter().try_for_each(|part| match part {
        Part::Arithmetic => arithmetic::run(&peer),
        Part::Bodies => bodies::run(&peer),
        Part::Functions => functions::run(&peer),
        Part::Folds => folds::run(&peer),
        Part::Spread => Ok(spread::run()?),
    })
}
