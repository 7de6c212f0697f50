// ANCHOR: slab
use reducible::{Comm, Max, Result};
use std::ops::Range;

/// The grid has `N` by `N` unknowns, `H` apart.
const N: usize = 100;
const H: f64 = 1.0 / (N + 1) as f64;

/// The rows of the grid that one rank owns, and the ranks that own the rows next to them.
struct Slab {
    rows: Range<usize>,
    above: Option<usize>,
    below: Option<usize>,
}

impl Slab {
    fn new(world: &Comm) -> Slab {
        let (rank, height) = (world.rank(), N.div_ceil(world.size()));
        let rows = N.min(rank * height)..N.min((rank + 1) * height);
        let above = (rank > 0 && !rows.is_empty()).then(|| rank - 1);
        let below = (rows.end < N).then(|| rank + 1);
        Slab { rows, above, below }
    }

    /// The values of `f(x, y)` at this slab's points, row by row.
    fn sample(&self, f: impl Fn(f64, f64) -> f64) -> Vec<f64> {
        let at = |index: usize| (index + 1) as f64 * H;
        (self.rows.start * N..self.rows.end * N).map(|k| f(at(k % N), at(k / N))).collect()
    }
}
// ANCHOR_END: slab

// ANCHOR: apply
/// Sets `out` to this rank's part of the product `A u`.
fn apply(world: &Comm, slab: &Slab, u: &[f64], out: &mut [f64]) -> Result<()> {
    if u.is_empty() {
        return Ok(());
    }
    // The halo exchange. The arguments are: data, destination, tag; buffer, source, tag.
    let (first_row, last_row) = (&u[..N], &u[u.len() - N..]);
    let (mut halo_above, mut halo_below) = ([0.0; N], [0.0; N]);
    world.sendrecv(first_row, slab.above, 0, &mut halo_below, slab.below, 0)?;
    world.sendrecv(last_row, slab.below, 1, &mut halo_above, slab.above, 1)?;

    for k in 0..u.len() {
        let column = k % N;
        let up = if k >= N { u[k - N] } else { halo_above[column] };
        let down = if k + N < u.len() { u[k + N] } else { halo_below[column] };
        let left = if column > 0 { u[k - 1] } else { 0.0 };
        let right = if column + 1 < N { u[k + 1] } else { 0.0 };
        out[k] = (4.0 * u[k] - up - down - left - right) / (H * H);
    }
    Ok(())
}
// ANCHOR_END: apply

// ANCHOR: solve
/// Solves `A u = f` by conjugate gradients. Returns this rank's part of `u`, and the step count.
fn solve(world: &Comm, slab: &Slab, f: &[f64]) -> Result<(Vec<f64>, usize)> {
    let mut u = vec![0.0; f.len()];
    let mut r = f.to_vec(); // the residual, f - A u
    let mut p = f.to_vec(); // the direction of the next step
    let mut ap = vec![0.0; f.len()];

    let mut rr = world.dot(&r, &r)?;
    let enough = 1e-20 * rr;
    let mut steps = 0;
    while rr > enough {
        apply(world, slab, &p, &mut ap)?;
        let alpha = rr / world.dot(&p, &ap)?;
        for k in 0..u.len() {
            u[k] += alpha * p[k];
            r[k] -= alpha * ap[k];
        }
        let next_rr = world.dot(&r, &r)?;
        for k in 0..u.len() {
            p[k] = r[k] + next_rr / rr * p[k];
        }
        rr = next_rr;
        steps += 1;
    }
    Ok((u, steps))
}
// ANCHOR_END: solve

// ANCHOR: main
/// Solves a problem whose answer is known, and says how close it came.
fn poisson(world: &Comm) -> Result<String> {
    let slab = Slab::new(world);
    let exact = slab.sample(|x, y| x * (1.0 - x) * y * (1.0 - y));
    let f = slab.sample(|x, y| 2.0 * (x * (1.0 - x) + y * (1.0 - y)));

    let (u, steps) = solve(world, &slab, &f)?;

    let mine = u.iter().zip(&exact).map(|(u, exact)| (u - exact).abs()).fold(0.0, f64::max);
    let error = world.allreduce_one(mine, Max)?;
    assert!(error < 1e-10);
    Ok(format!("{steps} steps, largest error {error:e}"))
}

fn main() -> Result<()> {
    reducible::run(|world| {
        let report = poisson(world)?;
        if world.rank() == 0 {
            println!("{report}");
        }
        Ok(())
    })
}
// ANCHOR_END: main
