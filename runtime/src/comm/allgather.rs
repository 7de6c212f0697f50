//! Allgather.

use super::declare::{block_len, check_blocks, collectives};
use super::{Comm, check_len};
use crate::buffer::{Slice, SliceMut, filled_vec};
use crate::check::{Call, Signature};
use crate::collective::Blocks::{Even, Uneven};
use crate::collective::allgather;
use crate::{Counts, Reducible, Result};

collectives! {
    impl Comm with operands;

    /// Puts every rank's `send`, all of one length, into every rank's `recv` in rank order.
    ///
    /// ```
    /// # reducible::threads(3, |world| {
    /// let mut all = [0; 6];
    /// world.allgather(&[world.rank(), 7], &mut all)?;
    /// assert_eq!(all, [0, 7, 1, 7, 2, 7]);
    /// # Ok(()) }).unwrap();
    /// ```
    fn allgather, iallgather, allgather_init, allgather_erased
        as "MPI_Allgather", "MPI_Iallgather", "MPI_Allgather_init";
    from(send) into(recv) |comm, call, link|
    check {
        match send.map(|send| send.len()) {
            Some(count) => check_blocks(call, "receive buffer", recv.len(), Even(count), comm.size())
                .map(|()| Signature::count(count)),
            None => block_len(call, "buffer", recv.len(), comm.size()).map(Signature::count),
        }
    }
    run {{
        let count = send.map_or_else(|| recv.len() / comm.size(), |send| send.len());
        allgather(link, comm.hierarchy(), send, recv, Even(count))
    }}

    /// As [`allgather`](Self::allgather), for blocks of any lengths. All ranks give the same counts, but
    /// each may have its own displacements.
    fn allgatherv, iallgatherv, allgatherv_init, allgatherv_erased
        as "MPI_Allgatherv", "MPI_Iallgatherv", "MPI_Allgatherv_init";
    from(send) into(recv, counts: &Counts) |comm, call, link|
    check {
        check_blocks(call, "receive buffer", recv.len(), Uneven(counts), comm.size()).and_then(|()| {
            let own = counts.range(comm.rank()).len();
            check_len(call, "send buffer", send.map_or(own, |send| send.len()), own)?;
            Ok(counts.signature())
        })
    }
    run { allgather(link, comm.hierarchy(), send, recv, Uneven(counts)) }
}

impl Comm {
    /// As [`allgather`](Self::allgather), with this rank's block already at its place in the buffer.
    #[track_caller]
    pub fn allgather_in_place<T: Reducible>(&self, buffer: &mut [T]) -> Result<()> {
        let call = Call::moving::<T>("allgather_in_place");
        self.allgather_erased(&call, None, SliceMut::new(buffer))
    }

    /// As [`allgatherv`](Self::allgatherv), with this rank's block already at its place in the buffer.
    #[track_caller]
    pub fn allgatherv_in_place<T: Reducible>(
        &self,
        buffer: &mut [T],
        counts: &Counts,
    ) -> Result<()> {
        let call = Call::moving::<T>("allgatherv_in_place");
        self.allgatherv_erased(&call, None, SliceMut::new(buffer), counts)
    }

    /// Gives every rank every rank's value.
    #[track_caller]
    pub fn allgather_one<T: Reducible>(&self, value: T) -> Result<Vec<T>> {
        self.allgather_new(&Call::moving::<T>("allgather_one"), &[value])
    }

    /// As [`allgather`](Self::allgather), into a new vector.
    #[track_caller]
    pub fn allgather_vec<T: Reducible>(&self, send: &[T]) -> Result<Vec<T>> {
        self.allgather_new(&Call::moving::<T>("allgather_vec"), send)
    }

    /// As [`allgatherv`](Self::allgatherv), but first gathers the counts. Every rank calls this form.
    #[track_caller]
    pub fn allgatherv_inferred<T: Reducible>(&self, send: &[T]) -> Result<(Vec<T>, Counts)> {
        self.allgatherv_inferred_as("allgatherv_inferred", send)
    }

    #[track_caller]
    pub(super) fn allgatherv_inferred_as<T: Reducible>(
        &self,
        name: &'static str,
        send: &[T],
    ) -> Result<(Vec<T>, Counts)> {
        let counts = Counts::new(self.allgather_new(&Call::moving::<usize>(name), &[send.len()])?);
        let call = Call::moving::<T>(name);
        let all = filled_vec(&call, counts.extent(), |recv| {
            self.allgatherv_erased(&call, Some(Slice::new(send)), recv, &counts)
        })?;
        Ok((all, counts))
    }

    pub(crate) fn allgather_new<T: Reducible>(&self, call: &Call, send: &[T]) -> Result<Vec<T>> {
        filled_vec(call, send.len().saturating_mul(self.size()), |recv| {
            self.allgather_erased(call, Some(Slice::new(send)), recv)
        })
    }
}
