//! Ops with quad arithmetic in their bodies, against the same loops on `__float128` and in SLEEF.

use std::hint::black_box;

use anyhow::{Result, ensure};
use libloading::Library;
use reducible::__private::Level;
use reducible::{Complex, Op, Quad, Real, Reducible, Sum, quad, reduce_op};

use crate::{COUNT, race, scattered};

#[derive(Clone, Copy, PartialEq, Reducible)]
#[repr(C)]
struct Affine {
    scale: Quad,
    shift: Quad,
}

#[derive(Clone, Copy, PartialEq, Reducible)]
#[repr(C)]
struct Moments {
    count: u64,
    mean: Quad,
    m2: Quad,
}

reduce_op! {
    op Add(a: Quad, b: Quad) { a + b }
    op Divide(a: Quad, b: Quad) { a / b }
    op Root(a: Quad, _b: Quad) { a.sqrt() }
    op Fused(a: Quad, b: Quad) { a.mul_add(b, a) }
    op AddScaled<T: Real> { alpha: T } (y: T, x: T) { y + alpha * x }
    op Either(a: Quad, b: Quad) { if a < b { a + b } else { a * b } }
    op Times(a: Complex<Quad>, b: Complex<Quad>) { a * b }

    op Then(a: Affine, b: Affine) {
        Affine { scale: b.scale * a.scale, shift: b.scale * a.shift + b.shift }
    }

    op Merge(a: Moments, b: Moments) {
        if b.count == 0 {
            return a;
        }
        let (count, delta) = (a.count + b.count, b.mean - a.mean);
        let step = delta * (b.count as Quad / count as Quad);
        Moments { count, mean: a.mean + step, m2: a.m2 + b.m2 + delta * step * a.count as Quad }
    }
}

/// Prints one row, whose sides take `run` elements at a call. SLEEF has the level's vectors.
fn row<T: Reducible + PartialEq, O: Op<T>>(
    peer: &Library,
    name: &str,
    run: usize,
    op: O,
    [a, b]: [&[T]; 2],
) -> Result<()> {
    type Loop<T> = unsafe extern "C" fn(*mut T, *const T, *const T, usize);
    let level = format!("{:?}", Level::current());
    let symbols = [format!("body_{name}"), format!("sleef_{}_{name}", level.to_lowercase())];
    // SAFETY: the peer's loop of this name takes elements with the layout of `T`.
    let loops: Vec<_> = symbols
        .iter()
        .map_while(|name| unsafe { peer.get::<Loop<T>>(name.as_bytes()) }.ok())
        .collect();
    let ours = black_box(O::kernel as unsafe fn(&O, *mut T, *const T, *const T, usize));
    let mut outs = vec![a.to_vec(); 1 + loops.len()];
    let times = race(outs.len(), COUNT, |side| {
        for at in (0..COUNT).step_by(run) {
            let (out, a, b) = (outs[side][at..].as_mut_ptr(), a[at..].as_ptr(), b[at..].as_ptr());
            // SAFETY: `run` divides the length of three separate vectors.
            unsafe {
                if side == 0 { ours(&op, out, a, b, run) } else { loops[side - 1](out, a, b, run) }
            }
        }
    });
    ensure!(outs.get(1) == outs.first(), "{name} disagrees with C");
    print!("{name:12} {level:9} {run:6} {:8.2}", times[0]);
    times[1..].iter().for_each(|time| print!(" {time:8.2} {:5.1}x", time / times[0]));
    println!();
    Ok(())
}

pub fn run(peer: &Library) -> Result<()> {
    let [a, b, c, d] = [1, 2, 3, 4].map(|seed| scattered(seed, -40..=40));
    let positive: Vec<_> = a.iter().map(|x| x.abs()).collect();
    let parts =
        [(&a, &b), (&c, &d)].map(|(x, y)| Vec::from_iter(x.iter().copied().zip(y.iter().copied())));
    let maps = parts
        .each_ref()
        .map(|it| Vec::from_iter(it.iter().map(|&(scale, shift)| Affine { scale, shift })));
    let complex =
        parts.each_ref().map(|it| Vec::from_iter(it.iter().map(|&(re, im)| Complex::new(re, im))));
    let moments = parts.each_ref().map(|it| {
        let count = |x: Quad| x.to_bits() as u64 % 1000;
        Vec::from_iter(it.iter().map(|&(mean, x)| Moments { count: count(x), mean, m2: x.abs() }))
    });

    println!("body         level     length  ours ns      __float128           SLEEF");
    for level in Level::supported() {
        level.select();
        row(peer, "built_in_sum", COUNT, Sum, [&a, &b])?;
        row(peer, "sum", COUNT, Add, [&a, &b])?;
        row(peer, "divide", COUNT, Divide, [&a, &b])?;
        row(peer, "root", COUNT, Root, [&positive, &b])?;
        row(peer, "fused", COUNT, Fused, [&a, &b])?;
        row(peer, "scaled_add", COUNT, AddScaled { alpha: quad!(0.3) }, [&a, &b])?;
        row(peer, "branch", COUNT, Either, [&a, &b])?;
        row(peer, "complex", COUNT, Times, [&complex[0], &complex[1]])?;
        row(peer, "moments", COUNT, Merge, [&moments[0], &moments[1]])?;
        row(peer, "affine", COUNT, Then, [&maps[0], &maps[1]])?;
    }
    for run in [1, 2, 4, 8, 16, 64] {
        row(peer, "built_in_sum", run, Sum, [&a, &b])?;
        row(peer, "sum", run, Add, [&a, &b])?;
        row(peer, "affine", run, Then, [&maps[0], &maps[1]])?;
    }
    Ok(())
}
