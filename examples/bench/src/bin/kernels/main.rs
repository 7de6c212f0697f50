//! Times the kernels against the same loops in C, on the same buffers, and prints the ratios.
//!
//! `cargo run --release -p reducible-bench --bin kernels [-- PART_OF_A_NAME]`

mod cases;
mod user_ops;

use std::error::Error;
use std::hint::black_box;
use std::process::Command;
use std::time::{Duration, Instant};

use fastrand::Rng;
use libloading::Library;
use reducible::{Op, Reducible};
use reducible_bench::compile_c;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Without `-fno-math-errno`, gcc would not vectorise a square root.
const C_FLAGS: [&str; 2] = ["-ffp-contract=off", "-fno-math-errno"];

/// The bytes in each buffer, rounded to whole elements. The first is always one element.
const SIZES: [(&str, usize); 4] =
    [("1 element", 0), ("1 KiB", 1 << 10), ("64 KiB", 64 << 10), ("4 MiB", 4 << 20)];

/// The sides take turns this many times, and each reports its median.
const ROUNDS: usize = 15;

/// A turn repeats its call for about this long.
const TURN: Duration = Duration::from_micros(100);

struct Bench {
    peer: Library,
    filter: String,
}

fn main() -> Outcome {
    let bench = Bench { peer: build_peer()?, filter: std::env::args().nth(1).unwrap_or_default() };
    println!("Our ns an element, and our lead over C at -O3 -march=native {}:", C_FLAGS.join(" "));
    println!("first in place, then into a third buffer.\n");
    println!("| Op | {} |", SIZES.map(|(label, _)| label).join(" | "));
    println!("|---|{}", "---|".repeat(SIZES.len()));
    user_ops::all(&bench)?;
    cases::all(&bench)
}

fn build_peer() -> Outcome<Library> {
    let library = compile_c("kernels", include_str!("peer.c"), Command::new("cc").args(C_FLAGS))?;
    // SAFETY: the peer has no initialisers.
    Ok(unsafe { Library::new(library) }?)
}

impl Bench {
    /// Prints one row.
    fn case<T: Reducible + PartialEq, O: Op<T>>(
        &self,
        name: &str,
        op: O,
        mut random: impl FnMut(&mut Rng) -> T,
    ) -> Outcome {
        if !name.contains(&self.filter) {
            return Ok(());
        }
        type InPlace<T> = unsafe extern "C" fn(*mut T, *const T, usize);
        type Apart<T> = unsafe extern "C" fn(*mut T, *const T, *const T, usize);
        // SAFETY: the peer defines both with these signatures, on a type with the layout of `T`.
        let (c_in_place, c_apart) = unsafe {
            let in_place = *self.peer.get::<InPlace<T>>(format!("{name}_in_place").as_bytes())?;
            (in_place, *self.peer.get::<Apart<T>>(format!("{name}_apart").as_bytes())?)
        };
        // Both sides are called through a pointer, as the runtime calls a kernel.
        let kernel = black_box(O::kernel as unsafe fn(&O, *mut T, *const T, *const T, usize));
        let mut rng = Rng::with_seed(1);
        print!("| {name} |");
        for (label, bytes) in SIZES {
            let count = (bytes / size_of::<T>()).max(1);
            let [earlier, later] =
                [(); 2].map(|()| (0..count).map(|_| random(&mut rng)).collect::<Vec<_>>());
            let (a, b) = (earlier.as_ptr(), later.as_ptr());
            // SAFETY: `race` passes a copy of `earlier`, so all runs hold `count` values.
            let races = unsafe {
                [
                    race(
                        &earlier,
                        |out| kernel(&op, out, out, b, count),
                        |out| c_in_place(out, b, count),
                    ),
                    race(
                        &earlier,
                        |out| kernel(&op, out, a, b, count),
                        |out| c_apart(out, a, b, count),
                    ),
                ]
            };
            let [Some([ours, theirs]), Some([ours_apart, theirs_apart])] = races else {
                return Err(format!("{name} differs from C at {label}").into());
            };
            let each = ours * 1e9 / count as f64;
            print!(" {each:.2} ns, {:.2}x, {:.2}x |", theirs / ours, theirs_apart / ours_apart);
        }
        println!();
        Ok(())
    }
}

/// The median seconds a call of each side, or `None` if their results differ. Each turn starts
/// from a fresh copy of `start`.
fn race<T: Copy + PartialEq>(
    start: &[T],
    ours: impl Fn(*mut T),
    theirs: impl Fn(*mut T),
) -> Option<[f64; 2]> {
    let mut out = start.to_vec();
    turn(start, &mut out, 1, &ours);
    let our_result = out.clone();
    turn(start, &mut out, 1, &theirs);
    if out != our_result {
        return None;
    }
    let mut calls = 1;
    while turn(start, &mut out, calls, &theirs) < TURN {
        calls *= 2;
    }
    let rounds: [_; ROUNDS] = std::array::from_fn(|_| {
        [turn(start, &mut out, calls, &ours), turn(start, &mut out, calls, &theirs)]
    });
    Some([0, 1].map(|side| {
        let mut times = rounds.map(|round| round[side]);
        times.sort();
        times[ROUNDS / 2].as_secs_f64() / f64::from(calls)
    }))
}

#[inline(never)]
fn turn<T: Copy>(start: &[T], out: &mut [T], calls: u32, side: impl Fn(*mut T)) -> Duration {
    out.copy_from_slice(start);
    let began = Instant::now();
    (0..calls).for_each(|_| side(out.as_mut_ptr()));
    began.elapsed()
}
