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

    /// Concatenates all ranks' `send` buffers, in rank order, into every rank's `recv`. The send
    /// buffers have the same length.
    ///
    /// ```
    /// reducible::threads(3, |world| {
    ///     let mut all = [0; 6];
    ///     world.allgather(&[world.rank(), 7], &mut all)?;
    ///     assert_eq!(all, [0, 7, 1, 7, 2, 7]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) unless `recv` is [`size`](Self::size)
    /// times as long as `send`, and [those of any collective](Comm#errors).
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

    /// As [`allgather`](Self::allgather), but each rank's block has its own length. All ranks pass
    /// the same counts; the displacements may differ.
    ///
    /// ```
    /// use reducible::Counts;
    ///
    /// reducible::threads(3, |world| {
    ///     let mine = vec![world.rank(); world.rank()];
    ///     let mut all = [0; 3];
    ///     world.allgatherv(&mine, &mut all, &Counts::new([0, 1, 2]))?;
    ///     assert_eq!(all, [1, 2, 2]);
    ///
    ///     // If no rank knows the others' counts:
    ///     let (all, counts) = world.allgatherv_inferred(&mine)?;
    ///     assert_eq!(all[counts.range(2)], [2, 2]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) unless `counts` has a block for each
    /// rank, every block lies inside `recv`, and `send` is as long as this rank's block. Also
    /// [those of any collective](Comm#errors).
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

    /// As [`allgather`](Self::allgather), for one value from each rank. It returns them in rank
    /// order.
    #[track_caller]
    pub fn allgather_one<T: Reducible>(&self, value: T) -> Result<Vec<T>> {
        self.allgather_new(&Call::moving::<T>("allgather_one"), &[value])
    }

    /// As [`allgather`](Self::allgather), into a new vector.
    #[track_caller]
    pub fn allgather_vec<T: Reducible>(&self, send: &[T]) -> Result<Vec<T>> {
        self.allgather_new(&Call::moving::<T>("allgather_vec"), send)
    }

    /// As [`allgatherv`](Self::allgatherv), but first gathers the counts, and returns them with the
    /// data. If one rank calls this form, all must.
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
