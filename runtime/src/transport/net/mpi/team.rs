//! A private communicator, and the exchanges that set a job up.

use std::ffi::c_int;

use super::{Handle, Library};
use crate::Result;
use crate::error::error;

/// The processes of a job, on a communicator that nothing else uses.
pub struct Team {
    pub(super) library: &'static Library,
    pub(super) comm: Handle,
    pub rank: usize,
    pub size: usize,
}

impl Team {
    /// Duplicates `comm`, which is collective.
    ///
    /// # Safety
    ///
    /// MPI is started, and stays so while the team is used. `comm` is a communicator's handle. This
    /// thread may call MPI whenever it uses the team.
    pub unsafe fn new(library: &'static Library, comm: Handle) -> Result<Self> {
        if [0, library.raw(library.constants.null_comm)].contains(&library.raw(comm)) {
            return Err(error!(InvalidArgument, "adopt: the communicator is null"));
        }
        let (mut is_inter, mut copy, mut rank, mut size) = (0, Handle::UNSET, 0, 0);
        // SAFETY: the caller's promise.
        unsafe {
            library.comm_test_inter(comm, &mut is_inter)?;
            if is_inter != 0 {
                return Err(error!(
                    InvalidArgument,
                    "adopt: this is an intercommunicator; merge it first"
                ));
            }
            library.comm_dup(comm, &mut copy)?;
            library.comm_set_errhandler(copy, library.constants.errors_return)?;
            library.comm_rank(copy, &mut rank)?;
            library.comm_size(copy, &mut size)?;
        }
        Ok(Self { library, comm: copy, rank: rank as usize, size: size as usize })
    }

    /// Every rank's words, in rank order.
    pub fn gather<const N: usize>(&self, words: [u64; N]) -> Result<Vec<[u64; N]>> {
        let mut all = vec![[0; N]; self.size];
        let (bytes, byte) = (size_of_val(&words) as c_int, self.library.constants.byte);
        let (from, to) = (words.as_ptr().cast(), all.as_mut_ptr().cast());
        // SAFETY: `all` has room for `bytes` from each rank.
        unsafe { self.library.allgather(from, bytes, byte, to, bytes, byte, self.comm) }?;
        Ok(all)
    }

    /// If a step failed on any rank, the lowest such rank and its message.
    pub fn first_error<T>(&self, outcome: &Result<T>) -> Result<Option<(usize, String)>> {
        let mut text =
            outcome.as_ref().err().map(|error| error.to_string().into_bytes()).unwrap_or_default();
        let lengths = self.gather([text.len() as u64])?;
        let Some(root) = lengths.iter().position(|&[len]| len > 0) else { return Ok(None) };
        text.resize(lengths[root][0] as usize, 0);
        let (len, byte) = (text.len() as c_int, self.library.constants.byte);
        // SAFETY: the text has this length on every rank.
        unsafe { self.library.bcast(text.as_mut_ptr(), len, byte, root as c_int, self.comm) }?;
        Ok(Some((root, String::from_utf8_lossy(&text).into_owned())))
    }

    /// Ends every process of the application.
    pub fn abort(&self) -> ! {
        // SAFETY: `new` was promised that MPI may be called.
        let _ = unsafe { self.library.end_all(self.comm) };
        std::process::exit(1)
    }
}
