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

    /// Puts every rank's `send`, all of one length, into the root's `recv` in rank order. The other
    /// ranks' `recv` is ignored, and may be empty.
    fn gather, igather, gather_init, gather_erased as "MPI_Gather", "MPI_Igather", "MPI_Gather_init";
    from(send) into(recv, root: usize) |comm, call, link|
    check { comm.check_even(call, GATHER, gathering(send, &recv), root) }
    run {{
        let blocks = Even(comm.rooted_count(gathering(send, &recv), root));
        gather(link, comm.hierarchy(), send, recv, blocks, root)
    }}

    /// As [`gather`](Self::gather), for blocks of any lengths. Only the root's `counts` are read.
    fn gatherv, igatherv, gatherv_init, gatherv_erased
        as "MPI_Gatherv", "MPI_Igatherv", "MPI_Gatherv_init";
    from(send) into(recv, counts: &Counts, root: usize) |comm, call, link|
    check { comm.check_rooted(call, GATHER, gathering(send, &recv), Uneven(counts), root) }
    run { gather(link, comm.hierarchy(), send, recv, Uneven(counts), root) }

    /// Gives each rank its block of the root's `send`, in rank order. The other ranks' `send` is
    /// ignored, and may be empty.
    fn scatter, iscatter, scatter_init, scatter_erased
        as "MPI_Scatter", "MPI_Iscatter", "MPI_Scatter_init";
    from(send) into(recv, root: usize) |comm, call, link|
    check { comm.check_even(call, SCATTER, scattering(send, &recv), root) }
    run { scatter(link, comm.hierarchy(), send, Even(comm.rooted_count(scattering(send, &recv), root)), recv, root) }

    /// As [`scatter`](Self::scatter), for blocks of any lengths. Only the root's `counts` are read.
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
    /// As [`gather`](Self::gather), with one buffer. The root's has room for every block, and holds its
    /// own already. Another rank's is its block.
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

    /// As [`scatter`](Self::scatter), with one buffer. The root's holds every block, and stays as it is.
    /// Another rank's receives its block.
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

    /// Gives the root every rank's value, and the other ranks `None`.
    #[track_caller]
    pub fn gather_one<T: Reducible>(&self, value: T, root: usize) -> Result<Option<Vec<T>>> {
        self.gather_new(&Call::moving::<T>("gather_one"), &[value], root)
    }

    /// As [`gather`](Self::gather), into a new vector on the root.
    #[track_caller]
    pub fn gather_vec<T: Reducible>(&self, send: &[T], root: usize) -> Result<Option<Vec<T>>> {
        self.gather_new(&Call::moving::<T>("gather_vec"), send, root)
    }

    /// As [`gatherv`](Self::gatherv), but first gathers the counts. Every rank calls this form.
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

    /// Gives each rank its one element of the root's `send`.
    #[track_caller]
    pub fn scatter_one<T: Reducible>(&self, send: &[T], root: usize) -> Result<T> {
        self.scatter_value(&Call::moving::<T>("scatter_one"), send, root)
    }

    /// As [`scatterv`](Self::scatterv), but first tells each rank its count. Every rank calls this form.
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
