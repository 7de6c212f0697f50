//! Grids of ranks.

use std::rc::Rc;

use super::neighborhood::Side;
use super::{Neighborhood, topology};
use crate::check::{Call, Signature};
use crate::comm::check_len;
use crate::error::error;
use crate::{Comm, Result};

/// A communicator whose ranks form a grid, numbered in row-major order. [`Comm::cartesian`] makes
/// one. It derefs to a [`Neighborhood`], and through that to a [`Comm`].
///
/// In the neighbourhood collectives each dimension has two blocks: first the neighbour on the
/// negative side, then the one on the positive side. A block sent towards one side arrives from the
/// opposite side, even if both neighbours are the same rank.
///
/// ```
/// reducible::threads(6, |world| {
///     let grid = world.cartesian(&[2, 3], &[false, true])?.expect("every rank is in the grid");
///     let mut around = [usize::MAX; 4];
///     grid.neighbor_allgather(&[grid.rank()], &mut around)?;
///     if grid.coords() == [0, 0] {
///         assert_eq!(around, [usize::MAX, 3, 2, 1]);
///     }
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Cartesian {
    neighborhood: Neighborhood,
    grid: Rc<Grid>,
}

topology!(Cartesian);

#[derive(Debug)]
struct Grid {
    dims: Vec<usize>,
    periodic: Vec<bool>,
    /// This rank's.
    coords: Vec<usize>,
}

fn coords_in(dims: &[usize], mut rank: usize) -> Vec<usize> {
    let mut coords = vec![0; dims.len()];
    for (coord, len) in coords.iter_mut().zip(dims).rev() {
        (*coord, rank) = (rank % len, rank / len);
    }
    coords
}

impl Grid {
    /// The rank whose coordinate in each dimension is `coord(dimension)`, unless that is off an edge.
    fn rank_at(&self, coord: impl Fn(usize) -> i128) -> Option<usize> {
        self.dims.iter().enumerate().try_fold(0, |rank, (dimension, &len)| {
            let wrapped = coord(dimension).rem_euclid(len as i128);
            (self.periodic[dimension] || wrapped == coord(dimension))
                .then_some(rank * len + wrapped as usize)
        })
    }

    fn neighbor(&self, along: usize, distance: i128) -> Option<usize> {
        let step = |dimension| if dimension == along { distance } else { 0 };
        self.rank_at(|dimension| self.coords[dimension] as i128 + step(dimension))
    }

    /// The neighbours, taking each dimension's two sides in the order of `sides`.
    fn side(&self, sides: [usize; 2]) -> Side {
        let route =
            |along, side: usize| Some((2 * along + side, self.neighbor(along, [-1, 1][side])?));
        let routes = (0..self.dims.len()).flat_map(|along| sides.map(|side| route(along, side)));
        Side { blocks: 2 * self.dims.len(), routes: routes.flatten().collect() }
    }
}

impl Comm {
    /// Makes a [`Cartesian`] grid with the lengths `dims`, which wraps round in the `periodic`
    /// dimensions. It is a collective. [`dims_create`](crate::dims_create) chooses balanced
    /// lengths.
    ///
    /// Ranks are never reordered. If the grid is smaller than the communicator, the highest ranks
    /// get `None`.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument), on every rank, if `dims` and `periodic`
    /// differ in length, or if the grid is empty or larger than the communicator.
    /// [`Mismatch`](crate::Error::Mismatch) if the ranks pass different grids. Also those of
    /// [`dup`](Self::dup).
    #[doc(alias = "MPI_Cart_create")]
    #[track_caller]
    pub fn cartesian(&self, dims: &[usize], periodic: &[bool]) -> Result<Option<Cartesian>> {
        let call = Call::bare("cartesian");
        let size = dims.iter().fold(1, |size: usize, &len| size.saturating_mul(len));
        let check = || {
            check_len(&call, "list of periodic dimensions", periodic.len(), dims.len())?;
            if (1..=self.size()).contains(&size) {
                return Ok(());
            }
            let most = self.size();
            Err(error!(
                InvalidArgument,
                "{call}: a grid {dims:?} has {size} ranks, but needs 1 to {most}"
            ))
        };
        self.check_on_all(call, check())?;
        let arguments = Vec::from_iter(dims.iter().copied().chain(as_numbers(periodic)));
        let context = self.agree_on_context(call, Signature::NONE.counts(&arguments))?;
        let comm = || {
            if size == self.size() {
                self.in_context(context)
            } else {
                self.of_ranks(0..size, context)
            }
        };
        let member = || Cartesian::new(comm(), dims.into(), periodic.into());
        Ok((self.rank() < size).then(member))
    }
}

fn as_numbers(flags: &[bool]) -> impl Iterator<Item = usize> {
    flags.iter().map(|&flag| flag.into())
}

impl Cartesian {
    fn new(comm: Comm, dims: Vec<usize>, periodic: Vec<bool>) -> Self {
        let grid = Grid { coords: coords_in(&dims, comm.rank()), dims, periodic };
        // The first message along a dimension goes the negative way, so it comes from the positive side.
        let neighborhood = Neighborhood::new(comm, grid.side([1, 0]), grid.side([0, 1]));
        Self { neighborhood, grid: Rc::new(grid) }
    }

    /// The length of each dimension.
    #[doc(alias = "MPI_Cart_get", alias = "MPI_Cartdim_get")]
    pub fn dims(&self) -> &[usize] {
        &self.grid.dims
    }

    /// Whether each dimension wraps round.
    pub fn periodic(&self) -> &[bool] {
        &self.grid.periodic
    }

    /// This rank's coordinates.
    pub fn coords(&self) -> &[usize] {
        &self.grid.coords
    }

    /// The coordinates of a rank.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if `rank` is not in the grid.
    #[doc(alias = "MPI_Cart_coords")]
    #[track_caller]
    pub fn coords_of(&self, rank: usize) -> Result<Vec<usize>> {
        self.world_rank(&Call::bare("coords_of"), rank).map(|_| coords_in(self.dims(), rank))
    }

    /// The rank at these coordinates, which wrap round in periodic dimensions. Past the edge of any
    /// other dimension it is `None`, the null rank.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) unless there is one coordinate for each
    /// dimension.
    #[doc(alias = "MPI_Cart_rank")]
    #[track_caller]
    pub fn rank_at(&self, coords: &[isize]) -> Result<Option<usize>> {
        check_len(&Call::bare("rank_at"), "list of coordinates", coords.len(), self.dims().len())?;
        Ok(self.grid.rank_at(|dimension| coords[dimension] as i128))
    }

    /// The `(source, destination)` for moving data by `distance` along a dimension. Past the edge
    /// of the grid they are `None`, which point-to-point calls take as the null rank.
    ///
    /// ```
    /// reducible::threads(3, |world| {
    ///     let line = world.cartesian(&[3], &[false])?.expect("every rank is in the grid");
    ///     let (left, right) = line.shift(0, 1)?;
    ///     let mut ghost = [-1];
    ///     line.sendrecv(&[line.rank() as i32], right, 0, &mut ghost, left, 0)?;
    ///     assert_eq!(ghost, [line.rank() as i32 - 1]); // Rank 0 receives nothing.
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if the grid has no such dimension.
    #[doc(alias = "MPI_Cart_shift")]
    #[track_caller]
    pub fn shift(
        &self,
        dimension: usize,
        distance: isize,
    ) -> Result<(Option<usize>, Option<usize>)> {
        let (call, count, distance) = (Call::bare("shift"), self.dims().len(), distance as i128);
        if dimension >= count {
            return Err(error!(
                InvalidArgument,
                "{call}: dimension {dimension} is not among the {count}"
            ));
        }
        Ok((self.grid.neighbor(dimension, -distance), self.grid.neighbor(dimension, distance)))
    }

    /// Splits the grid into subgrids that have only the `kept` dimensions, and returns this rank's.
    /// It is a collective.
    ///
    /// ```
    /// reducible::threads(6, |world| {
    ///     let grid = world.cartesian(&[2, 3], &[false; 2])?.expect("every rank is in the grid");
    ///     let row = grid.sub(&[false, true])?;
    ///     assert_eq!((row.size(), row.rank()), (3, grid.coords()[1]));
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) unless `kept` has one entry for each
    /// dimension, and those of [`Comm::dup`].
    #[doc(alias = "MPI_Cart_sub")]
    #[track_caller]
    pub fn sub(&self, kept: &[bool]) -> Result<Cartesian> {
        let (call, Grid { dims, periodic, coords }) = (Call::bare("sub"), &*self.grid);
        check_len(&call, "list of kept dimensions", kept.len(), dims.len())?;
        let signature = Signature::NONE.counts(&Vec::from_iter(as_numbers(kept)));
        let context = self.agree_on_context(call, signature)?;
        let ranks = (0..dims.len()).fold(vec![0], |ranks, along| {
            let range = if kept[along] { 0..dims[along] } else { coords[along]..coords[along] + 1 };
            let refine = |rank| range.clone().map(move |coord| rank * dims[along] + coord);
            ranks.into_iter().flat_map(refine).collect()
        });
        let (dims, periodic) =
            (0..dims.len()).filter(|&along| kept[along]).map(|at| (dims[at], periodic[at])).unzip();
        Ok(Self::new(self.of_ranks(ranks, context), dims, periodic))
    }
}
