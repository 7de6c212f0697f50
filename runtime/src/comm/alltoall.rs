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

    /// Divides `send` into equal blocks, and gives block `j` to rank `j`. Block `i` of `recv`, which is
    /// as long as `send`, comes from rank `i`.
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

    /// As [`alltoall`](Self::alltoall), for blocks of any lengths. Both ends of a block give the same
    /// count for it. A request that works in place ignores `send_counts`.
    fn alltoallv, ialltoallv, alltoallv_init, alltoallv_erased
        as "MPI_Alltoallv", "MPI_Ialltoallv", "MPI_Alltoallv_init";
    from(send, send_counts: &Counts) into(recv, recv_counts: &Counts) |comm, call, link|
    check { comm.check_alltoallv(call, send, send_counts, recv.len(), recv_counts) }
    run { alltoall(link, comm.hierarchy(), send.map(|send| (send, Uneven(send_counts))), recv, Uneven(recv_counts)) }

    /// As [`alltoallv`](Self::alltoallv), with a [`Selection`] of each buffer for each rank. The two ends
    /// of a block select equally many places, in any shapes. If a place of `recv` is selected twice, it
    /// keeps one of its values. A request that works in place ignores `send_places`.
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

    /// As [`alltoallw`](Self::alltoallw), where the block from a rank replaces the block for it. The
    /// blocks should not share places. One that is indexed, or repeats places, is copied whole.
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

    /// As [`alltoallv`](Self::alltoallv), but first exchanges the counts. Every rank calls this form.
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
