//! `fold` and `dot` against a C loop in quad precision, and against Rust's iterators otherwise.

use std::hint::black_box;

use anyhow::{Result, ensure};
use libloading::Library;
use reducible::__private::Level;
use reducible::{Quad, Sum, dot, fold};

use crate::{COUNT, race, scattered};

type Side<'a, T> = &'a dyn Fn(&[T], &[T]) -> T;

/// Each side takes `length` elements at a call, until it has taken `COUNT`.
fn row<T: Copy + Into<Quad>>(
    name: &str,
    length: usize,
    [a, b]: [&[T]; 2],
    sides: [Side<'_, T>; 2],
) -> Result<()> {
    let mut results = [a[0]; 2];
    let times = race(2, COUNT, |side| {
        for (a, b) in a.chunks(length).zip(b.chunks(length)) {
            results[side] = black_box(sides[side])(a, b);
        }
    });
    let [ours, peer] = results.map(T::into);
    ensure!(
        ((ours - peer) / peer).abs().to_f64() < 1e-2,
        "{name} gives {ours:e}, and the loop {peer:e}"
    );
    let (level, ours, peer) = (format!("{:?}", Level::current()), times[0], times[1]);
    println!("{name:20} {level:9} {length:6} {ours:8.3} {peer:8.3} {:6.1}x", peer / ours);
    Ok(())
}

pub fn run(peer: &Library) -> Result<()> {
    type Loop = unsafe extern "C" fn(&mut Quad, *const Quad, *const Quad, usize);
    let in_c = |name: &str| -> Result<_> {
        // SAFETY: both loops have this signature.
        let function = *unsafe { peer.get::<Loop>(name.as_bytes()) }?;
        Ok(move |a: &[Quad], b: &[Quad]| {
            let mut total = Quad::ZERO;
            // SAFETY: it reads that many of each.
            unsafe { function(&mut total, a.as_ptr(), b.as_ptr(), a.len().min(b.len())) };
            total
        })
    };
    let (c_sum, c_dot) = (in_c("peer_sum")?, in_c("peer_dot")?);
    let (a, b) = (scattered(1, -40..=40), scattered(2, -40..=40));
    // Terms of one sign and size are the easiest for C, whose branches then all go one way.
    let alike: Vec<Quad> = scattered(1, -1..=0).into_iter().map(Quad::abs).collect();
    let doubles: Vec<f64> = alike.iter().map(|x| x.to_f64()).collect();
    let singles: Vec<f32> = alike.iter().map(|x| x.to_f32()).collect();

    println!("fold                 level     length  ours ns  loop ns   ratio");
    for level in Level::supported() {
        level.select();
        let lengths: &[usize] = if Level::supported().last() == Some(level) {
            &[4, 16, 128, 1024, COUNT]
        } else {
            &[COUNT]
        };
        for &length in lengths {
            for (kind, data) in [("scattered", [&a[..], &b]), ("alike", [&alike, &alike])] {
                row(
                    &format!("Quad sum, {kind}"),
                    length,
                    data,
                    [&|a, _| fold(a, Sum).unwrap(), &c_sum],
                )?;
                row(
                    &format!("Quad dot, {kind}"),
                    length,
                    data,
                    [&|a, b| dot(a, b).unwrap(), &c_dot],
                )?;
            }
            row(
                "f64 sum",
                length,
                [&doubles; 2],
                [&|a, _| fold(a, Sum).unwrap(), &|a, _| a.iter().sum()],
            )?;
            let by_iterator = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum();
            row("f64 dot", length, [&doubles; 2], [&|a, b| dot(a, b).unwrap(), &by_iterator])?;
            row(
                "f32 sum",
                length,
                [&singles; 2],
                [&|a, _| fold(a, Sum).unwrap(), &|a, _| a.iter().sum()],
            )?;
        }
    }
    Ok(())
}
