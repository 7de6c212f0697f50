//! `Quad` kernels and scalar operations against C loops on `__float128`.

use std::error::Error;
use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

use libloading::Library;
use reducible::__private::QuadForm;
use reducible::Quad;
use reducible_bench::compile_c;

/// Too many for the branch predictor to learn, and few enough to stay in cache.
const COUNT: usize = 16_384;
const ROUNDS: usize = 21;

type Outcome = Result<(), Box<dyn Error>>;
type Kernel = unsafe fn(*mut Quad, *const Quad, *const Quad, usize);

struct Bench {
    peer: Library,
    a: Vec<Quad>,
    b: Vec<Quad>,
}

impl Bench {
    /// Prints the medians of interleaved rounds, which call each side on `run` elements at a time.
    fn row(&self, name: &str, form: &str, run: usize, ours: Kernel) -> Outcome {
        type Peer = unsafe extern "C" fn(*mut Quad, *const Quad, *const Quad, usize);
        // SAFETY: every loop in the peer has this signature.
        let peer = *unsafe { self.peer.get::<Peer>(format!("peer_{name}").as_bytes()) }?;
        let (ours, a, b) = (black_box(ours), self.a.as_ptr(), self.b.as_ptr());
        let mut outs = [vec![Quad::ZERO; COUNT], vec![Quad::ZERO; COUNT]];
        let mut times = [Vec::new(), Vec::new()];
        for side in (0..2 * ROUNDS).map(|turn| turn % 2) {
            let (out, start) = (outs[side].as_mut_ptr(), Instant::now());
            for at in (0..=COUNT - run).step_by(run) {
                // SAFETY: `at..at + run` is inside three separate vectors.
                unsafe {
                    if side == 0 {
                        ours(out.add(at), a.add(at), b.add(at), run);
                    } else {
                        peer(out.add(at), a.add(at), b.add(at), run);
                    }
                }
            }
            times[side].push(start.elapsed());
        }
        if outs[0].iter().zip(&outs[1]).any(|(x, y)| x != y && !(x.is_nan() && y.is_nan())) {
            return Err(format!("{form} {name} disagrees with C").into());
        }
        let [ours, peer] = times.map(|mut times| {
            times.sort();
            times[ROUNDS / 2].as_secs_f64() * 1e9 / COUNT as f64
        });
        println!("{name:9} {form:9} {run:6} {ours:8.2} {peer:8.2} {:6.1}x", peer / ours);
        Ok(())
    }
}

fn main() -> Outcome {
    let library = compile_c("quad", include_str!("peer.c"), &mut Command::new("cc"))?;
    let mut rng = fastrand::Rng::with_seed(1);
    let mut operands = || {
        let exponent_field = 0x7fff << 112;
        let bits = |_| rng.u128(..) & !exponent_field | rng.u128(16383 - 40..=16383 + 40) << 112;
        (0..COUNT).map(bits).map(Quad::from_bits).collect()
    };
    // SAFETY: the peer has no initialisers.
    let bench = Bench { peer: unsafe { Library::new(library) }?, a: operands(), b: operands() };

    println!("operation form      length  ours ns     C ns   ratio");
    for form in QuadForm::available() {
        bench.row("add", form.name, COUNT, form.add)?;
        bench.row("mul", form.name, COUNT, form.mul)?;
        bench.row("maximum", form.name, COUNT, form.maximum)?;
        bench.row("minimum", form.name, COUNT, form.minimum)?;
        for run in [1, 2, 3, 4, 7, 8] {
            bench.row("add", form.name, run, form.add)?;
        }
    }
    macro_rules! scalars {
        ($($name:literal |$a:ident, $b:pat_param| $value:expr;)*) => {$(
            bench.row($name, "scalar", COUNT, |out, a, b, count| {
                for at in 0..count {
                    // SAFETY: `row` passes three runs of `count`.
                    let ($a, $b) = unsafe { (*a.add(at), *b.add(at)) };
                    // SAFETY: as above; no result is larger than a slot.
                    unsafe { write_first(out.add(at), $value) };
                }
            })?;
        )*};
    }
    scalars! {
        "add" |a, b| a + b;
        "sub" |a, b| a - b;
        "mul" |a, b| a * b;
        "div" |a, b| a / b;
        "rem" |a, b| a % b;
        "sqrt" |a, _| a.abs().sqrt();
        "mul_add" |a, b| a.mul_add(b, a);
        "maximum" |a, b| a.maximum(b);
        "less" |a, b| i64::from(a < b);
        "equal" |a, b| i64::from(a == b);
        "to_f64" |a, _| a.to_f64();
        "to_i64" |a, _| a.to_i64();
        "from_f64" |a, _| Quad::from(f64::from_bits(a.to_bits() as u64));
        "from_i64" |a, _| Quad::from(a.to_bits() as i64);
    }
    Ok(())
}

/// # Safety
///
/// `slot` is writable, and `T` fits in it.
unsafe fn write_first<T>(slot: *mut Quad, value: T) {
    // SAFETY: the caller's promise.
    unsafe { slot.cast::<T>().write(value) }
}
