//! Making windows.

use super::Comm;
use crate::buffer::SliceMut;
use crate::check::{Call, Signature};
use crate::window::{Contents, Team};
use crate::{Reducible, Result, Window, collective};

impl Comm {
    /// Opens `values` to the one-sided calls of all ranks. Every rank calls it, with the same element
    /// type and any length, even none: memory can be [attached](Window::attach) later.
    ///
    /// Between threads the window takes over the buffer of a vector longer than 1 MiB. Otherwise it copies
    /// the values to aligned memory that the ranks share.
    #[doc(alias = "MPI_Win_create", alias = "MPI_Win_create_dynamic")]
    #[track_caller]
    pub fn window<T: Reducible>(&self, values: Vec<T>) -> Result<Window<T>> {
        self.window_of(Call::moving::<T>("window"), Contents::Adopted(values))
    }

    /// As [`window`](Self::window), for `len` copies of `fill` in memory that the window allocates. That
    /// saves a copy between processes, and starts on a cache line.
    #[doc(alias = "MPI_Win_allocate", alias = "MPI_Win_allocate_shared")]
    #[track_caller]
    pub fn allocate_window<T: Reducible>(&self, len: usize, fill: T) -> Result<Window<T>> {
        self.window_of(Call::moving::<T>("allocate_window"), Contents::Filled(len, fill))
    }

    pub(crate) fn window_of<T: Reducible>(
        &self,
        call: Call,
        contents: Contents<T>,
    ) -> Result<Window<T>> {
        Window::new(
            call,
            (&self.engine, Box::new(self.clone())),
            (&self.peers, self.rank),
            contents,
        )
    }
}

impl Team for Comm {
    fn barrier(&self, call: Call, window: u64) -> Result<()> {
        let signature = Signature::window(window);
        self.meet(call, signature)
    }

    fn broadcast(&self, call: Call, words: &mut [u64]) -> Result<()> {
        self.run(call, Signature::NONE, async |link| {
            collective::broadcast(link, self.tiers(), SliceMut::new(words), 0).await
        })
    }

    fn allgather(&self, call: Call, words: &[u64]) -> Result<Vec<u64>> {
        self.allgather_new(&call, words)
    }
}
