//! Alltoall.

use super::declare::{RECV, SEND, block_len, check_blocks, check_places, collectives};
use super::{Comm, Members, check_len};
use crate::buffer::{Slice, SliceMut, filled_vec};
use crate::check::{Call, Signature};
use crate::collective::Blocks::{Even, Uneven};
use crate::collective::{alltoall, alltoallw};
use crate::{Counts, Reducible, Result, Selection};

const OWN_BLOCK: &str = "room for this rank's own block";

collectives! {
    impl Comm with operands;

    /// Divides `send` into one equal block for each rank, and sends block `j` to rank `j`. Block
    /// `i` of `recv` comes from rank `i`.
    ///
    /// ```
    /// reducible::threads(3, |world| {
    ///     let rank = world.rank();
    ///     let mut recv = [0; 3];
    ///     world.alltoall(&[10 * rank, 10 * rank + 1, 10 * rank + 2], &mut recv)?;
    ///     assert_eq!(recv, [rank, 10 + rank, 20 + rank]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) unless the buffers have the same length,
    /// which is a multiple of [`size`](Self::size). Also [those of any collective](Comm#errors).
    fn alltoall, ialltoall, alltoall_init, alltoall_erased
        as "MPI_Alltoall", "MPI_Ialltoall", "MPI_Alltoall_init";
    from(send) into(recv) |comm, call, link|
    check {{
        let len = send.unwrap_or(recv.shared()).len();
        check_len(call, "receive buffer", recv.len(), len)
            .and_then(|()| block_len(call, "send buffer", len, comm.size()))
            .map(Signature::count)
    }}
    run {{
        let blocks = Even(recv.len() / comm.size());
        alltoall(link, comm.hierarchy(), send.map(|send| (send, blocks)), recv, blocks)
    }}

    /// As [`alltoall`](Self::alltoall), but each block has its own length, which its sender and its
    /// receiver both give. The nonblocking and persistent forms ignore `send_counts` when they work
    /// in place.
    ///
    /// ```
    /// use reducible::Counts;
    ///
    /// reducible::threads(2, |world| {
    ///     // Each rank sends one element to rank 0, and two to rank 1.
    ///     let (send, send_counts) = ([world.rank(); 3], Counts::new([1, 2]));
    ///     let recv_counts = Counts::new([world.rank() + 1; 2]);
    ///     let mut recv = vec![0; recv_counts.extent()];
    ///     world.alltoallv(&send, &send_counts, &mut recv, &recv_counts)?;
    ///     assert_eq!(recv, if world.rank() == 0 { vec![0, 1] } else { vec![0, 0, 1, 1] });
    ///
    ///     // If the receivers don't know the counts:
    ///     assert_eq!(world.alltoallv_inferred(&send, &send_counts)?.0, recv);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) unless both `Counts` have a block for
    /// each rank, every block lies inside its buffer, and this rank's block for itself has the same
    /// length in both. [`Mismatch`](crate::Error::Mismatch) if a sender and its receiver give
    /// different counts. Also [those of any collective](Comm#errors).
    fn alltoallv, ialltoallv, alltoallv_init, alltoallv_erased
        as "MPI_Alltoallv", "MPI_Ialltoallv", "MPI_Alltoallv_init";
    from(send, send_counts: &Counts) into(recv, recv_counts: &Counts) |comm, call, link|
    check { comm.check_alltoallv(call, send, send_counts, recv.len(), recv_counts) }
    run { alltoall(link, comm.hierarchy(), send.map(|send| (send, Uneven(send_counts))), recv, Uneven(recv_counts)) }

    /// As [`alltoallv`](Self::alltoallv), but each block is a [`Selection`] of its buffer, which
    /// takes the place of MPI's derived datatype.
    ///
    /// A block's sender and receiver select the same number of elements, in any shapes. An element
    /// of `recv` that is selected twice keeps one of its two values. The nonblocking and persistent
    /// forms ignore `send_places` when they work in place.
    ///
    /// ```
    /// use reducible::Selection;
    ///
    /// reducible::threads(2, |world| {
    ///     // Each rank has a 2 x 2 matrix, and sends column j to rank j, which stores it as a row.
    ///     let matrix = [1, 2, 3, 4].map(|entry| 10 * world.rank() + entry);
    ///     let columns = [Selection::strided(0, 2, 2)?, Selection::strided(1, 2, 2)?];
    ///     let rows = [Selection::contiguous(0, 2)?, Selection::contiguous(2, 2)?];
    ///     let mut recv = [0; 4];
    ///     world.alltoallw(&matrix, &columns, &mut recv, &rows)?;
    ///     assert_eq!(recv, if world.rank() == 0 { [1, 3, 11, 13] } else { [2, 4, 12, 14] });
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`alltoallv`](Self::alltoallv), with selections for counts.
    fn alltoallw, ialltoallw, alltoallw_init, alltoallw_erased
        as "MPI_Alltoallw", "MPI_Ialltoallw", "MPI_Alltoallw_init";
    from(send, send_places: &[Selection]) into(recv, recv_places: &[Selection]) |comm, call, link|
    check { comm.check_alltoallw(call, send, send_places, recv.shared(), recv_places) }
    run { alltoallw(link, comm.hierarchy(), send.map(|send| (send, send_places)), recv, recv_places) }
}

impl Comm {
    /// As [`alltoall`](Self::alltoall), where the block from a rank replaces the block for it.
    #[track_caller]
    pub fn alltoall_in_place<T: Reducible>(&self, buffer: &mut [T]) -> Result<()> {
        let call = Call::moving::<T>("alltoall_in_place");
        self.alltoall_erased(&call, None, SliceMut::new(buffer))
    }

    /// As [`alltoallv`](Self::alltoallv), where the block from a rank replaces the block for it.
    #[track_caller]
    pub fn alltoallv_in_place<T: Reducible>(
        &self,
        buffer: &mut [T],
        counts: &Counts,
    ) -> Result<()> {
        let call = Call::moving::<T>("alltoallv_in_place");
        self.alltoallv_erased(&call, None, counts, SliceMut::new(buffer), counts)
    }

    /// As [`alltoallw`](Self::alltoallw), where the block from a rank replaces the block for it.
    /// The blocks should not overlap. A block that is an indexed selection, or that repeats an
    /// element, needs a temporary copy of its whole length.
    #[track_caller]
    pub fn alltoallw_in_place<T: Reducible>(
        &self,
        buffer: &mut [T],
        places: &[Selection],
    ) -> Result<()> {
        let call = Call::moving::<T>("alltoallw_in_place");
        self.alltoallw_erased(&call, None, places, SliceMut::new(buffer), places)
    }

    /// As [`alltoall`](Self::alltoall), into a new vector.
    #[track_caller]
    pub fn alltoall_vec<T: Reducible>(&self, send: &[T]) -> Result<Vec<T>> {
        self.alltoall_new(&Call::moving::<T>("alltoall_vec"), send)
    }

    /// As [`alltoallv`](Self::alltoallv), but first exchanges the counts, and returns the receive
    /// counts with the data. If one rank calls this form, all must.
    #[track_caller]
    pub fn alltoallv_inferred<T: Reducible>(
        &self,
        send: &[T],
        send_counts: &Counts,
    ) -> Result<(Vec<T>, Counts)> {
        self.alltoallv_inferred_as("alltoallv_inferred", send, send_counts)
    }

    #[track_caller]
    pub(super) fn alltoallv_inferred_as<T: Reducible>(
        &self,
        name: &'static str,
        send: &[T],
        send_counts: &Counts,
    ) -> Result<(Vec<T>, Counts)> {
        let call = Call::moving::<T>(name);
        check_blocks(&call, "send buffer", send.len(), Uneven(send_counts), self.size())?;
        let lens = Vec::from_iter(send_counts.ranges().map(|range| range.len()));
        let counts = Counts::new(self.alltoall_new(&Call::moving::<usize>(name), &lens)?);
        let all = filled_vec(&call, counts.extent(), |recv| {
            self.alltoallv_erased(&call, Some(Slice::new(send)), send_counts, recv, &counts)
        })?;
        Ok((all, counts))
    }

    fn alltoall_new<T: Reducible>(&self, call: &Call, send: &[T]) -> Result<Vec<T>> {
        filled_vec(call, send.len(), |recv| {
            self.alltoall_erased(call, Some(Slice::new(send)), recv)
        })
    }
}

impl Members {
    #[inline(always)]
    fn check_alltoallv(
        &self,
        call: &Call,
        send: Option<Slice<'_>>,
        send_counts: &Counts,
        recv: usize,
        recv_counts: &Counts,
    ) -> Result<Signature> {
        check_blocks(call, "receive buffer", recv, Uneven(recv_counts), self.size())?;
        let Some(send) = send else { return Ok(Signature::NONE) };
        check_blocks(call, "send buffer", send.len(), Uneven(send_counts), self.size())?;
        let [sent, room] = [send_counts, recv_counts].map(|counts| counts.range(self.rank()).len());
        check_len(call, OWN_BLOCK, room, sent).map(|()| Signature::NONE)
    }

    fn check_alltoallw(
        &self,
        call: &Call,
        send: Option<Slice<'_>>,
        send_places: &[Selection],
        recv: Slice<'_>,
        recv_places: &[Selection],
    ) -> Result<Signature> {
        check_places(call, RECV, recv, recv_places, self.size())?;
        let Some(send) = send else { return Ok(Signature::NONE) };
        check_places(call, SEND, send, send_places, self.size())?;
        let [sent, room] = [send_places, recv_places].map(|places| places[self.rank()].len());
        check_len(call, OWN_BLOCK, room, sent).map(|()| Signature::NONE)
    }
}
