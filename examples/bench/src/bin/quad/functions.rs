//! The elementary functions against glibc's, which are libquadmath's too, and each form of SLEEF's.

use anyhow::{Result, ensure};
use libloading::Library;
use reducible::Quad;

use crate::{COUNT, race, scattered};

type Loop = unsafe extern "C" fn(*mut Quad, *const Quad, *const Quad, usize);

/// The prefixes of the peer's loops. One is missing without SLEEF, or on a CPU that can't run it.
const PEERS: [&str; 4] = ["peer", "sleef_scalar", "sleef_avx2", "sleef_avx512"];

fn row(
    peer: &Library,
    name: &str,
    label: &str,
    a: &[Quad],
    ours: impl Fn(Quad, Quad) -> Quad,
) -> Result<()> {
    // SAFETY: every loop in the peer has this signature.
    let find = |prefix| unsafe { peer.get::<Loop>(format!("{prefix}_{name}").as_bytes()) }.ok();
    let (loops, b): (Vec<_>, _) =
        (PEERS.into_iter().map_while(find).collect(), scattered(4, -3..=3));
    let mut outs = vec![vec![Quad::ZERO; COUNT]; 1 + loops.len()];
    let times = race(outs.len(), COUNT, |side| match side {
        0 => outs[0].iter_mut().zip(a).zip(&b).for_each(|((out, &a), &b)| *out = ours(a, b)),
        // SAFETY: three separate vectors of that length, which is a multiple of any vector's.
        _ => unsafe { loops[side - 1](outs[side].as_mut_ptr(), a.as_ptr(), b.as_ptr(), COUNT) },
    });
    print!("{label:14} {:7.1}", times[0]);
    for (side, time) in times.iter().enumerate().skip(1) {
        let is_near = |(x, y): (&Quad, &Quad)| x.to_bits().abs_diff(y.to_bits()) <= 2;
        ensure!(
            outs[0].iter().zip(&outs[side]).all(is_near),
            "{label} disagrees with {}",
            PEERS[side - 1]
        );
        print!(" {time:8.1} {:5.1}x", time / times[0]);
    }
    println!();
    Ok(())
}

pub fn run(peer: &Library) -> Result<()> {
    let moderate = scattered(3, -5..=5);
    let positive: Vec<Quad> = scattered(3, -40..=40).into_iter().map(Quad::abs).collect();
    println!(
        "function          ours           glibc    SLEEF scalar      SLEEF AVX2   SLEEF AVX-512"
    );
    row(peer, "exp", "exp", &moderate, |a, _| a.exp())?;
    row(peer, "log", "ln", &positive, |a, _| a.ln())?;
    row(peer, "sin", "sin", &moderate, |a, _| a.sin())?;
    row(peer, "sin", "sin, small", &scattered(3, -30..=-8), |a, _| a.sin())?;
    row(peer, "sin", "sin, huge", &scattered(3, 100..=16000), |a, _| a.sin())?;
    row(peer, "cos", "cos", &moderate, |a, _| a.cos())?;
    row(peer, "tan", "tan", &moderate, |a, _| a.tan())?;
    row(peer, "pow", "powf", &positive, Quad::powf)?;
    row(peer, "atan", "atan", &moderate, |a, _| a.atan())?;
    row(peer, "asin", "asin", &scattered(3, -5..=-1), |a, _| a.asin())?;
    row(peer, "tanh", "tanh", &moderate, |a, _| a.tanh())
}
