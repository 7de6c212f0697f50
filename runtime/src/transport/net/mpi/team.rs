//! A private communicator, and the exchanges that set a job up.

use std::ffi::c_int;
use std::time::{Duration, Instant};

use super::calls::Status;
use super::library::Constants;
use super::{Handle, Library};
use crate::Result;
use crate::error::error;

const TEXT_BYTES: usize = 256;
const LONGEST_NAP: Duration = Duration::from_millis(5);

/// A number of which any bits are a value.
pub trait Word: Copy {}

impl Word for u32 {}
impl Word for u64 {}

/// The processes of a job, on a communicator that nothing else uses.
pub struct Team {
    pub library: &'static Library,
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

    /// Runs `work` on a team of the ranks that give this `colour`, which is not negative.
    pub fn among<R>(&self, colour: c_int, work: impl FnOnce(&Self) -> Result<R>) -> Result<R> {
        let (library, mut comm, mut rank, mut size) = (self.library, Handle::UNSET, 0, 0);
        // SAFETY: `new` was promised that MPI may be called. The new communicator inherits the error
        // handler, and `work` can't keep it.
        unsafe {
            library.comm_split(self.comm, colour, 0, &mut comm)?;
            library.comm_rank(comm, &mut rank)?;
            library.comm_size(comm, &mut size)?;
            let outcome = work(&Self { library, comm, rank: rank as usize, size: size as usize })?;
            library.comm_free(&mut comm).map(|()| outcome)
        }
    }

    /// Every rank's words, in rank order.
    pub fn gather<W: Word, const N: usize>(&self, words: [W; N]) -> Result<Vec<[W; N]>> {
        let mut all = vec![words; self.size];
        let (bytes, byte) = (size_of_val(&words) as c_int, self.library.constants.byte);
        let (from, to) = (words.as_ptr().cast(), all.as_mut_ptr().cast());
        // SAFETY: `all` has room for `bytes` from each rank, and any bits are a word.
        unsafe { self.library.allgather(from, bytes, byte, to, bytes, byte, self.comm) }?;
        Ok(all)
    }

    /// The least of each number on any rank, unless that takes longer than `patience`. The team is
    /// then of no use but to abort.
    pub fn least_within<const N: usize>(
        &self,
        numbers: [c_int; N],
        patience: Duration,
    ) -> Result<Option<[c_int; N]>> {
        let (library, start) = (self.library, Instant::now());
        let (Constants { int, min, .. }, mut request) = (&library.constants, Handle::UNSET);
        let buffers = Box::into_raw(Box::new([numbers; 2]));
        // SAFETY: each buffer is `N` ints, and they are freed only once the request has finished.
        unsafe {
            let (from, to) = (buffers.cast::<c_int>(), buffers.cast::<c_int>().add(N));
            library.iallreduce(from, to, N as c_int, *int, *min, self.comm, &mut request)?;
            while start.elapsed() < patience {
                let mut finished = 0;
                library.test(&mut request, &mut finished, &mut Status::default())?;
                if finished != 0 {
                    return Ok(Some(Box::from_raw(buffers)[1]));
                }
                std::thread::sleep((start.elapsed() / 16).min(LONGEST_NAP));
            }
        }
        Ok(None)
    }

    /// The `text` of rank `root`, cut to a few lines.
    pub fn broadcast_text(&self, text: &str, root: usize) -> Result<String> {
        let (mut bytes, byte) = ([0; TEXT_BYTES], self.library.constants.byte);
        bytes.iter_mut().zip(text.bytes()).for_each(|(to, from)| *to = from);
        let (start, len) = (bytes.as_mut_ptr(), TEXT_BYTES as c_int);
        // SAFETY: the buffer has this length on every rank.
        unsafe { self.library.bcast(start, len, byte, root as c_int, self.comm) }?;
        Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').into())
    }

    /// The lowest rank that has a remark, and what it says.
    pub fn first_remark(&self, remark: Option<&str>) -> Result<Option<(usize, String)>> {
        let own = [remark.map_or(self.size, |_| self.rank) as c_int];
        let first = self.least_within(own, Duration::MAX)?.unwrap_or(own)[0] as usize;
        let text = || Ok((first, self.broadcast_text(remark.unwrap_or_default(), first)?));
        (first < self.size).then(text).transpose()
    }

    /// Ends every process of the application. It returns only if MPI can't.
    pub fn abort(&self, status: c_int) {
        // SAFETY: `new` was promised that MPI may be called.
        let _ = unsafe { self.library.abort(self.library.world(), status) };
    }
}
