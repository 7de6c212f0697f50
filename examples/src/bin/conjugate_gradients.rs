//! Pipelined conjugate gradients, written once for `f64` and `Quad`.
//!
//! The method of Ghysels and Vanroose computes both dot products of an iteration while the matrix is
//! applied. It pays with longer recurrences, whose rounding errors stall the true residual well above
//! the precision's limit. The system is Poisson's equation on a square, with a known solution.
//!
//! The dot products do not depend on the split, so any number of ranks prints the same digits.

use std::fmt::LowerExp;

use clap::Parser;
use num_traits::{AsPrimitive, Num};
use reducible::{Comm, Error, Max, Number, Quad, Result};
use reducible_examples::{Progress, check, count, random_at, say, share, timed};

/// Solves Poisson's equation by pipelined conjugate gradients, in f64 and then in quad.
#[derive(Parser)]
struct Options {
    /// Unknowns along each side of the square
    #[arg(long, default_value = "128", value_parser = count(2..=10_000))]
    side: usize,

    /// The true residual must fall by this many powers of ten
    #[arg(long, default_value = "14", value_parser = count(1..=24))]
    digits: usize,
}

trait Float: Number + Num + From<f64> + AsPrimitive<f64> + LowerExp {}
impl<T: Number + Num + From<f64> + AsPrimitive<f64> + LowerExp> Float for T {}

/// The five-point Laplacian, of which each rank holds some rows of the grid.
struct Laplacian<'a> {
    world: &'a Comm,
    side: usize,
}

impl Laplacian<'_> {
    fn apply<T: Float>(&self, x: &[T], product: &mut [T]) -> Result<()> {
        let Self { world, side } = *self;
        let (up, down) = (
            world.rank().checked_sub(1),
            Some(world.rank() + 1).filter(|&rank| rank < world.size()),
        );
        // Beyond the boundary there is no rank, and the row stays zero.
        let (mut above, mut below) = (vec![T::ZERO; side], vec![T::ZERO; side]);
        world.sendrecv(&x[..side], up, 0, &mut below, down, 0)?;
        world.sendrecv(&x[x.len() - side..], down, 0, &mut above, up, 0)?;
        let rows: Vec<&[T]> =
            [&above[..]].into_iter().chain(x.chunks(side)).chain([&below[..]]).collect();
        let four = T::from(4.0);
        for (&[above, row, below], product) in rows.array_windows().zip(product.chunks_mut(side)) {
            for (i, product) in product.iter_mut().enumerate() {
                let beside = |i: usize| row.get(i).copied().unwrap_or(T::ZERO);
                *product = four * row[i]
                    - (above[i] + below[i])
                    - (beside(i.wrapping_sub(1)) + beside(i + 1));
            }
        }
        Ok(())
    }

    /// The norm of `b - Ax`.
    fn residual<T: Float>(&self, x: &[T], b: &[T]) -> Result<f64> {
        let mut residual = vec![T::ZERO; x.len()];
        self.apply(x, &mut residual)?;
        residual.iter_mut().zip(b).for_each(|(product, &b)| *product = b - *product);
        Ok(self.world.dot(&residual, &residual)?.as_().sqrt())
    }
}

/// The iterate with the least true residual.
struct Best<T> {
    x: Vec<T>,
    residual: f64,
    iteration: usize,
}

/// Iterations between looks at the true residual.
const LOOK: usize = 10;

fn solve<T: Float>(matrix: &Laplacian<'_>, b: &[T], tolerance: f64) -> Result<Best<T>> {
    let (world, mut progress) = (matrix.world, Progress::new(matrix.world));
    // Beside x, r and p it keeps w = Ar, s = Ap, z = As and q = Aw.
    let [mut x, mut p, mut w, mut s, mut z, mut q] = [(); 6].map(|()| vec![T::ZERO; b.len()]);
    let mut r = b.to_vec();
    matrix.apply(&r, &mut w)?;
    let initial = matrix.residual(&x, b)?;
    let mut best = Best { x: x.clone(), residual: 1.0, iteration: 0 };
    let mut previous = None;
    for iteration in 1.. {
        // ANCHOR: overlap
        let (gamma, delta) = world.scope(|scope| {
            let gamma = world.idot(scope.lend(&r), scope.lend(&r))?;
            let delta = world.idot(scope.lend(&w), scope.lend(&r))?;
            matrix.apply(&w, &mut q)?;
            Ok((gamma.wait()?.1, delta.wait()?.1))
        })?;
        // ANCHOR_END: overlap
        let (alpha, beta) =
            previous.map_or((gamma / delta, T::ZERO), |(last_gamma, last_alpha)| {
                let beta = gamma / last_gamma;
                (gamma / (delta - beta * gamma / last_alpha), beta)
            });
        previous = Some((gamma, alpha));
        let has_broken_down = !alpha.as_().is_finite();
        if !has_broken_down {
            for i in 0..b.len() {
                z[i] = q[i] + beta * z[i];
                s[i] = w[i] + beta * s[i];
                p[i] = r[i] + beta * p[i];
                x[i] += alpha * p[i];
                r[i] -= alpha * s[i];
                w[i] -= alpha * z[i];
            }
        }
        // The recurrence's own residual drifts from the true one, so it only prompts a look.
        if iteration % LOOK == 0 || has_broken_down || gamma.as_().sqrt() < tolerance * initial {
            let residual = matrix.residual(&x, b)? / initial;
            progress.report(|| format!("iteration {iteration}: residual {residual:.1e}"));
            if residual < best.residual {
                best = Best { x: x.clone(), residual, iteration };
            }
            let has_stalled = iteration > best.iteration + matrix.side + 2 * LOOK;
            if residual <= tolerance || has_stalled || has_broken_down {
                break;
            }
        }
    }
    Ok(best)
}

/// Prints how far one precision gets, and returns its largest error.
fn attempt<T: Float>(matrix: &Laplacian<'_>, name: &str, tolerance: f64) -> Result<f64> {
    let Laplacian { world, side } = *matrix;
    let rows = share(side, world.rank(), world.size());
    // Whole numbers, so that the right-hand side is exact.
    let value = |index| T::from(random_at(1, index).u8(1..).into());
    let solution: Vec<T> = (rows.start * side..rows.end * side).map(value).collect();
    let mut b = solution.clone();
    matrix.apply(&solution, &mut b)?;

    let (Best { x, residual, iteration }, seconds) = timed(world, || solve(matrix, &b, tolerance))?;
    let errors = x.iter().zip(&solution).map(|(&x, &right)| (x - right).as_().abs() / 255.0);
    let error = world.allreduce_one(errors.fold(0.0, f64::max), Max)?;
    let verdict = if residual <= tolerance { "converges" } else { "stalls" };
    say!(
        world,
        "{name:4} {verdict} at residual {residual:.1e}, iteration {iteration}; error {error:.1e}; {seconds:.2} s"
    );
    let square = world.dot(&x, &x)?;
    say!(world, "{name:4} x·x = {square:e}");
    Ok(error)
}

fn main() -> Result<()> {
    let Options { side, digits } = Options::parse();
    reducible::run(|world| {
        if side < world.size() {
            return Err(Error::user(format!(
                "--side {side} leaves some of the {} ranks no row",
                world.size()
            )));
        }
        let (matrix, tolerance) = (Laplacian { world, side }, 0.1_f64.powi(digits as i32));
        say!(
            world,
            "{} unknowns, to a residual of {tolerance:.0e}. Ranks: {}.",
            side * side,
            world.size()
        );
        attempt::<f64>(&matrix, "f64", tolerance)?;
        let error = attempt::<Quad>(&matrix, "quad", tolerance)?;
        let condition = ((side + 1) as f64).powi(2) / 2.0;
        check(
            world,
            error <= condition * tolerance,
            "the quad solution is right, to the tolerance times the condition number",
        )
    })
}
