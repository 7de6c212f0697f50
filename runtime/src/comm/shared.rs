//! Allocating buffers in shared memory.

use super::Comm;
use crate::{Reducible, Result, SharedVec};

impl Comm {
    /// Allocates a buffer of `len` copies of `value` in memory that the host's other processes can
    /// map. Long messages in such buffers move between processes as fast as between threads. The
    /// buffer still belongs to this rank alone, and the call is not a collective.
    ///
    /// ```
    /// reducible::threads(2, |world| {
    ///     let mut field = world.shared_vec(100_000, 1.5)?;
    ///     world.allreduce_in_place(&mut field, reducible::Sum)?;
    ///     assert_eq!(field[0], 3.0);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Limit`](crate::Error::Limit) if the memory can't be allocated.
    #[doc(alias = "MPI_Alloc_mem")]
    pub fn shared_vec<T: Reducible>(&self, len: usize, value: T) -> Result<SharedVec<T>> {
        SharedVec::new(self.engine.host(), len, |_| value)
    }

    /// As [`shared_vec`](Self::shared_vec), with a copy of `values`.
    pub fn shared_copy<T: Reducible>(&self, values: &[T]) -> Result<SharedVec<T>> {
        SharedVec::new(self.engine.host(), values.len(), |index| values[index])
    }
}
