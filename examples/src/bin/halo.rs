//! A halo exchange on a Cartesian grid of ranks, hidden behind work.
//!
//! A wave crosses a periodic square, by leapfrog steps. Each rank holds a tile with a rim of ghost
//! cells. While its edges travel to its neighbours, it steps the cells that need no ghost. The scheme
//! carries a plane wave exactly, which gives the check.

use std::f64::consts::TAU;
use std::ops::Range;

use clap::Parser;
use reducible::{Cartesian, Counts, Error, Max, Op, Result, Selection, dims_create};
use reducible_examples::{Progress, check, count, say, share, timed};

/// Steps the wave equation on a grid of ranks, and checks it against the exact wave.
#[derive(Parser)]
struct Options {
    /// Cells along each side of the square
    #[arg(long, default_value = "1000", value_parser = count(4..=50_000))]
    side: usize,

    /// Time steps
    #[arg(long, default_value = "2000", value_parser = count(1..=1_000_000))]
    steps: usize,
}

/// The square of the cells that the wave crosses in a step. Up to a half is stable.
const COURANT2: f64 = 0.25;

/// A plane wave with one crest down the square and three across, at the scheme's own frequency.
fn wave(side: usize, [row, column]: [usize; 2], step: f64) -> f64 {
    let [down, across] = [1.0, 3.0].map(|crests| TAU * crests / side as f64);
    let frequency = 2.0 * (COURANT2.sqrt() * (down / 2.0).sin().hypot((across / 2.0).sin())).asin();
    (down * row as f64 + across * column as f64 - frequency * step).cos()
}

/// A rank's rows and columns of the square. In memory, a rim of ghost cells surrounds them.
struct Tile([Range<usize>; 2]);

impl Tile {
    fn shape(&self) -> [usize; 2] {
        self.0.each_ref().map(|range| range.len() + 2)
    }

    /// Each cell's place in memory, and in the square.
    fn cells(&self) -> impl Iterator<Item = (usize, [usize; 2])> {
        let ([rows, columns], [_, width]) = (&self.0, self.shape());
        rows.clone().flat_map(move |row| {
            columns.clone().map(move |column| {
                ((row - rows.start + 1) * width + column - columns.start + 1, [row, column])
            })
        })
    }

    /// The four lines at some depth, in the order of the neighbours. The rim has depth 0.
    fn lines(&self, depth: usize) -> [[Range<usize>; 2]; 4] {
        let [height, width] = self.shape();
        let at = |index: usize| index..index + 1;
        [
            [at(depth), 1..width - 1],
            [at(height - 1 - depth), 1..width - 1],
            [1..height - 1, at(depth)],
            [1..height - 1, at(width - 1 - depth)],
        ]
    }

    /// The places of those lines, one after another, and their lengths.
    fn places(&self, depth: usize) -> Result<(Vec<usize>, Counts)> {
        let lines =
            self.lines(depth).into_iter().map(|line| Selection::subarray(&self.shape(), &line));
        let lines = lines.collect::<Result<Vec<_>>>()?;
        Ok((
            lines.iter().flat_map(Selection::places).collect(),
            Counts::new(lines.iter().map(Selection::len)),
        ))
    }

    fn step(
        &self,
        [rows, columns]: [Range<usize>; 2],
        [before, now]: [&[f64]; 2],
        next: &mut [f64],
    ) {
        let [_, width] = self.shape();
        for first in rows.map(|row| row * width + columns.start) {
            let len = columns.len();
            let [up, down, left, right, here] =
                [first - width, first + width, first - 1, first + 1, first]
                    .map(|at| &now[at..][..len]);
            let (before, next) = (&before[first..][..len], &mut next[first..][..len]);
            for i in 0..len {
                let curvature = up[i] + down[i] + left[i] + right[i] - 4.0 * here[i];
                next[i] = 2.0 * here[i] - before[i] + COURANT2 * curvature;
            }
        }
    }
}

fn simulate(grid: &Cartesian, tile: &Tile, Options { side, steps }: &Options) -> Result<Vec<f64>> {
    let [height, width] = tile.shape();
    let [mut before, mut now, mut next] = [(); 3].map(|()| vec![0.0; height * width]);
    for (at, cell) in tile.cells() {
        (before[at], now[at]) = (wave(*side, cell, -1.0), wave(*side, cell, 0.0));
    }
    let ((edges, counts), (ghosts, _)) = (tile.places(1)?, tile.places(0)?);
    let mut progress = Progress::new(grid);
    // ANCHOR: exchange
    let buffers = (vec![0.0; edges.len()], vec![0.0; ghosts.len()]);
    let mut exchange = grid.neighbor_alltoallv_init(buffers, &counts, &counts)?;
    for step in 0..*steps {
        let (outgoing, _) = exchange.buffer()?;
        outgoing.iter_mut().zip(&edges).for_each(|(value, &at)| *value = now[at]);
        let started = exchange.start()?;
        tile.step([2..height - 2, 2..width - 2], [&before, &now], &mut next);
        started.wait()?;

        let (_, incoming) = exchange.buffer()?;
        incoming.iter().zip(&ghosts).for_each(|(&value, &at)| now[at] = value);
        for edge in tile.lines(1) {
            tile.step(edge, [&before, &now], &mut next);
        }
        (before, now, next) = (now, next, before);
        progress.report(|| format!("step {step} of {steps}"));
    }
    // ANCHOR_END: exchange
    Ok(now)
}

fn main() -> Result<()> {
    let options = Options::parse();
    reducible::run(|world| {
        let (Options { side, steps }, dims) = (&options, dims_create(world.size(), [0; 2])?);
        if dims.iter().any(|parts| parts > side) {
            return Err(Error::user(format!(
                "--side {side} is too small for a {dims:?} grid of ranks"
            )));
        }
        let grid = world.cartesian(&dims, &[true; 2])?.expect("the grid has room for every rank");
        let tile = Tile([0, 1].map(|axis| share(*side, grid.coords()[axis], dims[axis])));
        say!(world, "{side} x {side} cells, {steps} steps. Ranks: {} x {}.", dims[0], dims[1]);

        let (field, seconds) = timed(world, || simulate(&grid, &tile, &options))?;
        let errors =
            tile.cells().map(|(at, cell)| (field[at] - wave(*side, cell, *steps as f64)).abs());
        let error = world.allreduce_one(errors.fold(0.0, |a, b| Max.combine(a, b)), Max)?;
        let rate = (side * side * steps) as f64 / seconds / 1e6;
        say!(world, "{seconds:.2} s, {rate:.0} million cells a second; largest error {error:.1e}");
        // A rounding error acts as a kick, whose effect grows with each later step.
        check(
            world,
            error <= 1e-15 * ((steps + 10) as f64).powi(2),
            "the wave is the exact one, to rounding",
        )
    })
}
