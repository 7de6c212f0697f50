//! Finite-element assembly on an unstructured mesh, with star forests.
//!
//! Solves `-Δu = f` on the unit square with linear triangles, where `u = sin(πx) sin(πy)`. Each rank
//! holds some triangles and owns some nodes, and the two need not agree. Three forests do all the
//! communication but the sums: from corners to nodes, from corners to places in their nodes' rows, and
//! from ghost columns to nodes. A forest reduces in a fixed order, so the assembled system has the same
//! bits on any number of ranks.

use std::collections::HashMap;
use std::f64::consts::PI;
use std::ops::Range;

use clap::Parser;
use reducible::{Comm, Error, Fieldwise, Max, Op, Reducible, Replace, Result, StarForest, Sum};
use reducible_examples::{Progress, check, count, random_at, say, share, timed};

/// Assembles and solves Poisson's equation on an unstructured mesh, and checks the solution.
#[derive(Parser)]
struct Options {
    /// Cells along each side of the square; each is two triangles
    #[arg(long, default_value = "300", value_parser = count(4..=20_000))]
    cells: usize,

    /// Chooses the mesh
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

/// The solver stops when the residual has fallen by this factor.
const TOLERANCE: f64 = 1e-10;
/// Linear elements err by a constant times the square of the cell's side. Here it is below this.
const ERROR_CONSTANT: f64 = 6.0;

fn exact([x, y]: [f64; 2]) -> f64 {
    (PI * x).sin() * (PI * y).sin()
}

/// A grid whose nodes are moved at random, and whose cells are cut along their shorter diagonals, so
/// that a node has 4 to 8 neighbours. Any rank can make any part of it.
struct Mesh {
    cells: usize,
    seed: u64,
}

impl Mesh {
    fn nodes(&self) -> usize {
        (self.cells + 1).pow(2)
    }

    fn grid_point(&self, node: usize) -> [usize; 2] {
        [node % (self.cells + 1), node / (self.cells + 1)]
    }

    fn is_on_boundary(&self, node: usize) -> bool {
        self.grid_point(node).iter().any(|step| step % self.cells == 0)
    }

    fn point(&self, node: usize) -> [f64; 2] {
        let mut random = random_at(self.seed, node);
        self.grid_point(node).map(|step| {
            let shift = if step % self.cells == 0 { 0.0 } else { 0.45 * (random.f64() - 0.5) };
            (step as f64 + shift) / self.cells as f64
        })
    }

    /// The corners of each triangle go anticlockwise.
    fn triangles(&self, cell: usize) -> [[usize; 3]; 2] {
        let a = cell + cell / self.cells;
        let [b, c, d] = [a + 1, a + self.cells + 2, a + self.cells + 1];
        let distance = |from, to| {
            let ([x0, y0], [x1, y1]) = (self.point(from), self.point(to));
            (x1 - x0).hypot(y1 - y0)
        };
        if distance(a, c) < distance(b, d) {
            [[a, b, c], [a, c, d]]
        } else {
            [[a, b, d], [b, c, d]]
        }
    }
}

/// `count` items dealt to the ranks in runs.
#[derive(Clone, Copy)]
struct Shares {
    count: usize,
    ranks: usize,
}

impl Shares {
    fn of(self, rank: usize) -> Range<usize> {
        share(self.count, rank, self.ranks)
    }

    /// An item's owner, and its index there.
    fn home(self, item: usize) -> (usize, usize) {
        let owner = ((item + 1) * self.ranks - 1) / self.count;
        (owner, item - self.of(owner).start)
    }
}

/// What a corner of a triangle gives to its node.
#[derive(Clone, Copy, Default, Reducible)]
struct NodeShare {
    #[reduce(sum)]
    load: f64,
    #[reduce(sum)]
    area: f64,
    #[reduce(sum)]
    corners: usize,
}

/// What a corner of a triangle gives to its node's row of the matrix.
#[derive(Clone, Copy, Default, Reducible)]
struct RowShare {
    nodes: [usize; 3],
    stiffness: [f64; 3],
}

fn element(mesh: &Mesh, nodes: [usize; 3]) -> [(NodeShare, RowShare); 3] {
    let points = nodes.map(|node| mesh.point(node));
    let opposite =
        [0, 1, 2].map(|i| [0, 1].map(|k| points[(i + 2) % 3][k] - points[(i + 1) % 3][k]));
    let area = (opposite[0][0] * opposite[1][1] - opposite[0][1] * opposite[1][0]) / 2.0;
    let force = points.map(|point| 2.0 * PI * PI * exact(point));
    [0, 1, 2].map(|i| {
        let load = area * (force[i] + force.iter().sum::<f64>()) / 12.0;
        let stiffness = opposite.map(|edge| dot(&edge, &opposite[i]) / (4.0 * area));
        (NodeShare { load, area: area / 3.0, corners: 1 }, RowShare { nodes, stiffness })
    })
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// A rank's rows. A vector has its own nodes first, and then its ghosts.
struct System {
    /// Columns and values, row after row.
    entries: Vec<(usize, f64)>,
    rows: Vec<Range<usize>>,
    diagonal: Vec<f64>,
    /// The rows that read no ghost, and those that do.
    interior: Vec<usize>,
    border: Vec<usize>,
    nodes: Vec<NodeShare>,
    ghosts: StarForest,
}

fn assemble(world: &Comm, mesh: &Mesh, owners: Shares) -> Result<System> {
    let own = owners.of(world.rank());
    let cells = Shares { count: mesh.cells.pow(2), ..owners }.of(world.rank());
    let triangles: Vec<_> = cells.flat_map(|cell| mesh.triangles(cell)).collect();
    let (node_shares, row_shares): (Vec<_>, Vec<_>) =
        triangles.iter().flat_map(|&nodes| element(mesh, nodes)).unzip();
    let homes = || triangles.iter().flatten().map(|&node| owners.home(node));

    let corners = StarForest::new(world, own.len(), homes())?;
    let mut nodes = vec![NodeShare::default(); own.len()];
    corners.reduce(&node_shares, &mut nodes, Fieldwise)?;

    // Each corner draws a place among those that its node's owner keeps for the row.
    let mut total = 0;
    let mut cursors: Vec<usize> = nodes
        .iter()
        .map(|node| {
            total += node.corners;
            total - node.corners
        })
        .collect();
    let mut places = vec![0; corners.leaf_count()];
    corners.fetch_and_op(&vec![1; places.len()], &mut cursors, &mut places, Sum)?;
    let delivery = StarForest::new(
        world,
        total,
        homes().zip(places).map(|((owner, _), place)| (owner, place)),
    )?;
    let mut delivered = vec![RowShare::default(); total];
    delivery.reduce(&row_shares, &mut delivered, Replace)?;

    let (mut entries, mut rows, mut diagonal) =
        (Vec::<(usize, f64)>::new(), Vec::new(), Vec::new());
    let (mut ghost_columns, mut leaves) = (HashMap::new(), vec![None; own.len()]);
    for ((row, node), end) in nodes.iter_mut().enumerate().zip(cursors) {
        let start = entries.len();
        let shares = delivered[end - node.corners..end].iter();
        let terms = shares.flat_map(|share| share.nodes.into_iter().zip(share.stiffness));
        if mesh.is_on_boundary(own.start + row) {
            entries.push((row, 1.0));
            node.load = 0.0;
        } else {
            for (other, value) in terms.filter(|&(other, _)| !mesh.is_on_boundary(other)) {
                let column = if own.contains(&other) {
                    other - own.start
                } else {
                    *ghost_columns.entry(other).or_insert_with(|| {
                        leaves.push(Some(owners.home(other)));
                        leaves.len() - 1
                    })
                };
                match entries[start..].iter_mut().find(|entry| entry.0 == column) {
                    Some(entry) => entry.1 += value,
                    None => entries.push((column, value)),
                }
            }
        }
        diagonal
            .extend(entries[start..].iter().filter(|entry| entry.0 == row).map(|entry| entry.1));
        rows.push(start..entries.len());
    }
    let is_interior =
        |&row: &usize| entries[rows[row].clone()].iter().all(|entry| entry.0 < own.len());
    let (interior, border) = (0..own.len()).partition(is_interior);
    let ghosts = StarForest::new(world, own.len(), leaves)?;
    Ok(System { entries, rows, diagonal, interior, border, nodes, ghosts })
}

impl System {
    /// Updates the ghosts of `x` while it multiplies the rows that need none.
    fn multiply(&self, x: &mut [f64], product: &mut [f64]) -> Result<()> {
        let mut multiply_rows = |rows: &[usize], x: &[f64]| {
            for &row in rows {
                let entries = self.entries[self.rows[row].clone()].iter();
                product[row] = entries.map(|&(column, value)| value * x[column]).sum();
            }
        };
        let update = self.ghosts.broadcast_begin(&x[..self.rows.len()], Replace)?;
        multiply_rows(&self.interior, x);
        update.end(x)?;
        multiply_rows(&self.border, x);
        Ok(())
    }

    /// Conjugate gradients, scaled by the diagonal. Gives the solution and the number of steps.
    fn solve(&self, world: &Comm, most_steps: usize) -> Result<(Vec<f64>, usize)> {
        let len = self.rows.len();
        let mut residual: Vec<f64> = self.nodes.iter().map(|node| node.load).collect();
        let (mut solution, mut product) = (vec![0.0; len], vec![0.0; len]);
        let mut direction = vec![0.0; self.ghosts.leaf_count()];
        let scaled_norm = |residual: &[f64]| {
            world.allreduce_one(
                residual.iter().zip(&self.diagonal).map(|(r, d)| r * r / d).sum::<f64>(),
                Sum,
            )
        };
        let first = scaled_norm(&residual)?;
        let (mut norm, mut kept, mut progress) = (first, 0.0, Progress::new(world));
        for step in 0..most_steps {
            let fall = (norm / first).sqrt();
            if fall <= TOLERANCE {
                return Ok((solution, step));
            }
            progress.report(|| {
                format!("step {step}: residual {fall:.1e}, on its way to {TOLERANCE:e}")
            });
            for i in 0..len {
                direction[i] = residual[i] / self.diagonal[i] + kept * direction[i];
            }
            self.multiply(&mut direction, &mut product)?;
            let length = norm / world.allreduce_one(dot(&direction, &product), Sum)?;
            for i in 0..len {
                solution[i] += length * direction[i];
                residual[i] -= length * product[i];
            }
            let next = scaled_norm(&residual)?;
            (kept, norm) = (next / norm, next);
        }
        Err(Error::user(format!("the solver did not converge in {most_steps} steps")))
    }
}

#[derive(Clone, Copy, Reducible)]
struct Summary {
    #[reduce(sum)]
    area: f64,
    #[reduce(max)]
    error: f64,
    /// The wrapping sum of the bits of the matrix and the load.
    #[reduce(sum)]
    checksum: u64,
}

fn main() -> Result<()> {
    let Options { cells, seed } = Options::parse();
    let mesh = Mesh { cells, seed };
    reducible::run(|world| {
        let owners = Shares { count: mesh.nodes(), ranks: world.size() };
        say!(
            world,
            "{} triangles, {} nodes. Ranks: {}.",
            2 * cells * cells,
            owners.count,
            owners.ranks
        );
        let (system, seconds) = timed(world, || assemble(world, &mesh, owners))?;
        say!(world, "Assembled in {seconds:.2} s.");
        let ((solution, steps), seconds) = timed(world, || system.solve(world, 20 * cells))?;
        say!(world, "Solved in {steps} steps and {seconds:.2} s.");

        let errors = owners
            .of(world.rank())
            .zip(solution)
            .map(|(node, u)| (u - exact(mesh.point(node))).abs());
        let values = system
            .entries
            .iter()
            .map(|entry| entry.1)
            .chain(system.nodes.iter().map(|node| node.load));
        let mine = Summary {
            area: system.nodes.iter().map(|node| node.area).sum(),
            error: errors.fold(0.0, |worst, error| Max.combine(worst, error)),
            checksum: values.map(f64::to_bits).fold(0, u64::wrapping_add),
        };
        let Summary { area, error, checksum } = world.allreduce_one(mine, Fieldwise)?;
        let allowed = ERROR_CONSTANT / mesh.cells.pow(2) as f64;
        say!(world, "Checksum of the system: {checksum:016x}.");
        check(world, (area - 1.0).abs() < 1e-7, "the nodes' shares of the area add up to 1")?;
        check(
            world,
            error < allowed,
            &format!("the largest error, {error:.2e}, is below {allowed:.2e}"),
        )
    })
}
