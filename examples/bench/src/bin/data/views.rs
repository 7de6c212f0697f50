//! An exchange of one face of a cube, as an ndarray view and as a `Selection`.

use anyhow::Result;
use ndarray::{Array3, Axis};
use reducible::Selection;
use reducible_bench::median;

use crate::time;

const TURNS: usize = 31;

/// The median times of the selection and of the view, for the face across `axis`.
fn race(side: usize, axis: usize) -> reducible::Result<[f64; 2]> {
    let times = reducible::threads(2, |world| {
        let (other, shape) = (1 - world.rank(), [side + 2; 3]);
        let (mine, mut ghosts) =
            (Array3::from_elem(shape, 1.0 + world.rank() as f64), Array3::zeros(shape));
        let ranges = [0, 1, 2].map(|it| if it == axis { 0..1 } else { 1..side + 1 });
        let places = Selection::subarray(&shape, &ranges)?;
        let (calls, mut turns) = ((100_000 / side.pow(2)).clamp(2, 2000), [Vec::new(), Vec::new()]);
        for _ in 0..TURNS {
            let sent = places.of(mine.as_slice().expect("it is in standard order"));
            let mut room = places.of(ghosts.as_slice_mut().expect("it is in standard order"));
            turns[0].push(time(world, calls, || {
                world.sendrecv(&sent, other, 0, &mut room, other, 0).map(drop)
            })?);

            let face = |it: ndarray::AxisDescription| ranges[it.axis.index()].clone().into();
            let sent = mine.slice_each_axis(face).remove_axis(Axis(axis));
            let mut room = ghosts.slice_each_axis_mut(face).remove_axis(Axis(axis));
            room.fill(0.0);
            turns[1].push(time(world, calls, || {
                world.sendrecv(&sent, other, 0, &mut room, other, 0).map(drop)
            })?);
            assert!(room.iter().all(|&value| value == 1.0 + other as f64));
        }
        Ok(turns.map(|turns| median(turns).expect("there are turns")))
    })?;
    Ok(times[0])
}

pub fn compare() -> Result<()> {
    println!("\nA `sendrecv` of a face, on two threads:\n");
    println!("| Face | Elements | `Selection` | View | Ratio |\n|---|---|---|---|---|");
    for (axis, face) in [(1, "Rows"), (2, "Single elements")] {
        for side in [4, 30, 250] {
            let [selection, view] = race(side, axis)?;
            println!("| {face} | {side}² | {selection:.2} | {view:.2} | {:.2} |", view / selection);
        }
    }
    Ok(())
}
