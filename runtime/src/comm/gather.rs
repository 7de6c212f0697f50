//! Gather and scatter.

use super::declare::{block_len, check_blocks, collectives};
use super::{Comm, Members, check_len};
use crate::buffer::{Slice, SliceMut, filled_one, filled_vec};
use crate::check::{Call, Signature};
use crate::collective::Blocks::{self, Even, Uneven};
use crate::collective::{gather, scatter};
use crate::{Counts, Reducible, Result};

/// The names of the buffer with one block, and of the root's with all of them.
type Names = [&'static str; 2];
const GATHER: Names = ["send buffer", "receive buffer"];
const SCATTER: Names = ["receive buffer", "send buffer"];

collectives! {
    impl Comm with operands;

    /// Concatenates all ranks' `send` buffers, in rank order, into the root's `recv`. The send
    /// buffers have the same length. On other ranks `recv` is ignored, and may be empty.
    ///
    /// ```
    /// reducible::threads(3, |world| {
    ///     let is_root = world.rank() == 0;
    ///     let mut all = vec![0; if is_root { 6 } else { 0 }];
    ///     world.gather(&[world.rank(), 7], &mut all, 0)?;
    ///     if is_root {
    ///         assert_eq!(all, [0, 7, 1, 7, 2, 7]);
    ///     }
    ///
    ///     assert_eq!(world.gather_one(world.rank(), 0)?, is_root.then(|| vec![0, 1, 2]));
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if `root` is not a rank, or if the root's
    /// `recv` is not [`size`](Self::size) times as long as its `send`. Also
    /// [those of any collective](Comm#errors).
    fn gather, igather, gather_init, gather_erased as "MPI_Gather", "MPI_Igather", "MPI_Gather_init";
    from(send) into(recv, root: usize) |comm, call, link|
    check { comm.check_even(call, GATHER, gathering(send, &recv), root) }
    run {{
        let blocks = Even(comm.rooted_count(gathering(send, &recv), root));
        gather(link, comm.hierarchy(), send, recv, blocks, root)
    }}

    /// As [`gather`](Self::gather), but each rank's block has its own length. Only the root reads
    /// `counts`.
    ///
    /// ```
    /// use reducible::Counts;
    ///
    /// reducible::threads(3, |world| {
    ///     let mine = vec![world.rank(); world.rank()];
    ///     let mut all = [0; 3];
    ///     world.gatherv(&mine, &mut all, &Counts::new([0, 1, 2]), 0)?;
    ///     if world.rank() == 0 {
    ///         assert_eq!(all, [1, 2, 2]);
    ///     }
    ///
    ///     // If the root doesn't know the counts:
    ///     if let Some((all, counts)) = world.gatherv_inferred(&mine, 0)? {
    ///         assert_eq!(all[counts.range(2)], [2, 2]);
    ///     }
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if `root` is not a rank. On the root,
    /// also unless `counts` has a block for each rank, every block lies inside `recv`, and `send`
    /// is as long as its own block. [`Mismatch`](crate::Error::Mismatch) if another rank's `send`
    /// differs from its count. Also [those of any collective](Comm#errors).
    fn gatherv, igatherv, gatherv_init, gatherv_erased
        as "MPI_Gatherv", "MPI_Igatherv", "MPI_Gatherv_init";
    from(send) into(recv, counts: &Counts, root: usize) |comm, call, link|
    check { comm.check_rooted(call, GATHER, gathering(send, &recv), Uneven(counts), root) }
    run { gather(link, comm.hierarchy(), send, recv, Uneven(counts), root) }

    /// Divides the root's `send` into one equal block for each rank, and copies block `r` into the
    /// `recv` of rank `r`. On other ranks `send` is ignored, and may be empty.
    ///
    /// ```
    /// reducible::threads(3, |world| {
    ///     let all = if world.rank() == 0 { vec![0, 1, 10, 11, 20, 21] } else { vec![] };
    ///     let mut mine = [0; 2];
    ///     world.scatter(&all, &mut mine, 0)?;
    ///     assert_eq!(mine, [10 * world.rank(), 10 * world.rank() + 1]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if `root` is not a rank, or if the root's
    /// `send` is not [`size`](Self::size) times as long as its `recv`. Also
    /// [those of any collective](Comm#errors).
    fn scatter, iscatter, scatter_init, scatter_erased
        as "MPI_Scatter", "MPI_Iscatter", "MPI_Scatter_init";
    from(send) into(recv, root: usize) |comm, call, link|
    check { comm.check_even(call, SCATTER, scattering(send, &recv), root) }
    run { scatter(link, comm.hierarchy(), send, Even(comm.rooted_count(scattering(send, &recv), root)), recv, root) }

    /// As [`scatter`](Self::scatter), but each rank's block has its own length. Only the root reads
    /// `counts`.
    ///
    /// ```
    /// use reducible::Counts;
    ///
    /// reducible::threads(3, |world| {
    ///     let (all, counts) = ([1, 2, 2], Counts::new([0, 1, 2]));
    ///     let mut mine = vec![0; world.rank()];
    ///     world.scatterv(&all, &counts, &mut mine, 0)?;
    ///     assert_eq!(mine, vec![world.rank(); world.rank()]);
    ///
    ///     // If only the root knows the counts:
    ///     assert_eq!(world.scatterv_inferred(&all, &counts, 0)?, mine);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`gatherv`](Self::gatherv), with `send` and `recv` exchanged.
    fn scatterv, iscatterv, scatterv_init, scatterv_erased
        as "MPI_Scatterv", "MPI_Iscatterv", "MPI_Scatterv_init";
    from(send, counts: &Counts) into(recv, root: usize) |comm, call, link|
    check { comm.check_rooted(call, SCATTER, scattering(send, &recv), Uneven(counts), root) }
    run { scatter(link, comm.hierarchy(), send, Uneven(counts), recv, root) }
}

/// The lengths of a rank's buffers.
#[derive(Clone, Copy)]
struct Lengths {
    /// Of its own block, unless the call is in place.
    one: Option<usize>,
    /// Of the root's buffer of all blocks, or of the one buffer of a call in place.
    all: usize,
}

#[inline(always)]
fn gathering(send: Option<Slice<'_>>, recv: &SliceMut<'_>) -> Lengths {
    Lengths { one: send.map(|send| send.len()), all: recv.len() }
}

#[inline(always)]
fn scattering(send: Option<Slice<'_>>, recv: &SliceMut<'_>) -> Lengths {
    Lengths { one: send.map(|_| recv.len()), all: send.unwrap_or(recv.shared()).len() }
}

impl Comm {
    /// As [`gather`](Self::gather), with one buffer. On the root it has room for every block, and
    /// already holds the root's own. On any other rank it is that rank's block.
    #[track_caller]
    pub fn gather_in_place<T: Reducible>(&self, buffer: &mut [T], root: usize) -> Result<()> {
        let call = Call::moving::<T>("gather_in_place");
        self.gather_erased(&call, None, SliceMut::new(buffer), root)
    }

    /// As [`gatherv`](Self::gatherv), with the buffer of [`gather_in_place`](Self::gather_in_place).
    #[track_caller]
    pub fn gatherv_in_place<T: Reducible>(
        &self,
        buffer: &mut [T],
        counts: &Counts,
        root: usize,
    ) -> Result<()> {
        let call = Call::moving::<T>("gatherv_in_place");
        self.gatherv_erased(&call, None, SliceMut::new(buffer), counts, root)
    }

    /// As [`scatter`](Self::scatter), with one buffer. On the root it holds every block, and is not
    /// changed. On any other rank it receives that rank's block.
    #[track_caller]
    pub fn scatter_in_place<T: Reducible>(&self, buffer: &mut [T], root: usize) -> Result<()> {
        let call = Call::moving::<T>("scatter_in_place");
        self.scatter_erased(&call, None, SliceMut::new(buffer), root)
    }

    /// As [`scatterv`](Self::scatterv), with the buffer of [`scatter_in_place`](Self::scatter_in_place).
    #[track_caller]
    pub fn scatterv_in_place<T: Reducible>(
        &self,
        buffer: &mut [T],
        counts: &Counts,
        root: usize,
    ) -> Result<()> {
        let call = Call::moving::<T>("scatterv_in_place");
        self.scatterv_erased(&call, None, counts, SliceMut::new(buffer), root)
    }

    /// As [`gather`](Self::gather), for one value from each rank. Only the root gets `Some`.
    #[track_caller]
    pub fn gather_one<T: Reducible>(&self, value: T, root: usize) -> Result<Option<Vec<T>>> {
        self.gather_new(&Call::moving::<T>("gather_one"), &[value], root)
    }

    /// As [`gather`](Self::gather), into a new vector on the root.
    #[track_caller]
    pub fn gather_vec<T: Reducible>(&self, send: &[T], root: usize) -> Result<Option<Vec<T>>> {
        self.gather_new(&Call::moving::<T>("gather_vec"), send, root)
    }

    /// As [`gatherv`](Self::gatherv), but first gathers the counts. The root gets them with the
    /// data, and other ranks get `None`. If one rank calls this form, all must.
    #[track_caller]
    pub fn gatherv_inferred<T: Reducible>(
        &self,
        send: &[T],
        root: usize,
    ) -> Result<Option<(Vec<T>, Counts)>> {
        self.gatherv_inferred_as("gatherv_inferred", send, root)
    }

    #[track_caller]
    pub(super) fn gatherv_inferred_as<T: Reducible>(
        &self,
        name: &'static str,
        send: &[T],
        root: usize,
    ) -> Result<Option<(Vec<T>, Counts)>> {
        let counts = self.gather_new(&Call::moving::<usize>(name), &[send.len()], root)?;
        let (call, counts) = (Call::moving::<T>(name), Counts::new(counts.unwrap_or_default()));
        let all = filled_vec(&call, counts.extent(), |recv| {
            self.gatherv_erased(&call, Some(Slice::new(send)), recv, &counts, root)
        })?;
        Ok((self.rank() == root).then_some((all, counts)))
    }

    /// As [`scatter`](Self::scatter), where the root's `send` has one element for each rank. It
    /// returns this rank's.
    #[track_caller]
    pub fn scatter_one<T: Reducible>(&self, send: &[T], root: usize) -> Result<T> {
        self.scatter_value(&Call::moving::<T>("scatter_one"), send, root)
    }

    /// As [`scatterv`](Self::scatterv), but first tells each rank its count, and returns its block.
    /// If one rank calls this form, all must.
    #[track_caller]
    pub fn scatterv_inferred<T: Reducible>(
        &self,
        send: &[T],
        counts: &Counts,
        root: usize,
    ) -> Result<Vec<T>> {
        self.scatterv_inferred_as("scatterv_inferred", send, counts, root)
    }

    #[track_caller]
    pub(super) fn scatterv_inferred_as<T: Reducible>(
        &self,
        name: &'static str,
        send: &[T],
        counts: &Counts,
        root: usize,
    ) -> Result<Vec<T>> {
        let call = Call::moving::<T>(name);
        self.members().check_rooted(
            &call,
            SCATTER,
            Lengths { one: None, all: send.len() },
            Uneven(counts),
            root,
        )?;
        let lens = Vec::from_iter(counts.ranges().map(|range| range.len()));
        let len = self.scatter_value(&Call::moving::<usize>(name), &lens, root)?;
        filled_vec(&call, len, |recv| {
            self.scatterv_erased(&call, Some(Slice::new(send)), counts, recv, root)
        })
    }

    fn gather_new<T: Reducible>(
        &self,
        call: &Call,
        send: &[T],
        root: usize,
    ) -> Result<Option<Vec<T>>> {
        let is_root = self.rank() == root;
        let len = if is_root { send.len().saturating_mul(self.size()) } else { 0 };
        let fill =
            |recv: SliceMut<'_>| self.gather_erased(call, Some(Slice::new(send)), recv, root);
        Ok(is_root.then_some(filled_vec(call, len, fill)?))
    }

    fn scatter_value<T: Reducible>(&self, call: &Call, send: &[T], root: usize) -> Result<T> {
        let value = filled_one(|recv| {
            self.scatter_erased(call, Some(Slice::new(send)), recv, root).map(|()| 1)
        })?;
        Ok(value.expect("the scatter wrote one element"))
    }
}

impl Members {
    /// Only the root has anything to check its lengths against.
    #[inline(always)]
    fn check_rooted(
        &self,
        call: &Call,
        [one_name, all_name]: Names,
        Lengths { one, all }: Lengths,
        blocks: Blocks<'_>,
        root: usize,
    ) -> Result<Signature> {
        self.check_root(call, root)?;
        if self.rank() == root {
            check_blocks(call, all_name, all, blocks, self.size())?;
            one.map_or(Ok(()), |one| check_len(call, one_name, one, blocks.range(root).len()))?;
        }
        Ok(match blocks {
            Even(count) => Signature::count(count).root(root),
            Uneven(_) => Signature::NONE.root(root),
        })
    }

    #[inline(always)]
    fn check_even(
        &self,
        call: &Call,
        names: Names,
        lengths: Lengths,
        root: usize,
    ) -> Result<Signature> {
        if lengths.one.is_none() && self.rank() == root {
            block_len(call, "buffer", lengths.all, self.size())?;
        }
        self.check_rooted(call, names, lengths, Even(self.rooted_count(lengths, root)), root)
    }

    /// The length of each block.
    #[inline(always)]
    fn rooted_count(&self, Lengths { one, all }: Lengths, root: usize) -> usize {
        one.unwrap_or_else(|| if self.rank() == root { all / self.size() } else { all })
    }
}
