//! `Quad` kernels and scalar operations against C loops on `__float128`.

use std::hint::black_box;

use anyhow::{Result, ensure};
use libloading::Library;
use reducible::__private::QuadForm;
use reducible::Quad;

use crate::{COUNT, race, scattered};

type Kernel = unsafe fn(*mut Quad, *const Quad, *const Quad, usize);

struct Bench<'a> {
    peer: &'a Library,
    a: Vec<Quad>,
    b: Vec<Quad>,
}

impl Bench<'_> {
    /// Prints the medians of interleaved rounds, which call each side on `run` elements at a time.
    fn row(&self, name: &str, form: &str, run: usize, ours: Kernel) -> Result<()> {
        type Peer = unsafe extern "C" fn(*mut Quad, *const Quad, *const Quad, usize);
        // SAFETY: every loop in the peer has this signature.
        let peer = *unsafe { self.peer.get::<Peer>(format!("peer_{name}").as_bytes()) }?;
        let (ours, a, b) = (black_box(ours), self.a.as_ptr(), self.b.as_ptr());
        let mut outs = [vec![Quad::ZERO; COUNT], vec![Quad::ZERO; COUNT]];
        let times = race(2, COUNT, |side| {
            let out = outs[side].as_mut_ptr();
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
        });
        let same = |(x, y): (&Quad, &Quad)| x == y || (x.is_nan() && y.is_nan());
        ensure!(outs[0].iter().zip(&outs[1]).all(same), "{form} {name} disagrees with C");
        let (ours, peer) = (times[0], times[1]);
        println!("{name:9} {form:9} {run:6} {ours:8.2} {peer:8.2} {:6.1}x", peer / ours);
        Ok(())
    }
}

pub fn run(peer: &Library) -> Result<()> {
    let bench = Bench { peer, a: scattered(1, -40..=40), b: scattered(2, -40..=40) };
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
