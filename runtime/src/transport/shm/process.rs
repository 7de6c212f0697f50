//! How a rank finds the process of another, to read its private memory through the kernel.

use std::hash::{BuildHasher, RandomState};
use std::ptr::slice_from_raw_parts_mut;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::*};

use crate::transport::os;

/// One system call fills this many runs of this length at most, which keeps it under its limit of 2 GiB.
const RUNS: usize = os::MOST_RUNS;
const RUN_BYTES: usize = (1 << 30) / RUNS;

/// A random number that only this process holds.
static NONCE: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(()));

/// A process's number, the address of its nonce, and that nonce.
#[repr(C)]
pub struct ProcessName([AtomicU64; 3]);

/// A process that this one may read, and that is known to be the one that was meant.
#[derive(Clone, Copy)]
pub struct Process(u32);

impl ProcessName {
    /// For the owner, before its first frame.
    pub fn publish(&self) {
        let words =
            [std::process::id().into(), (&raw const *NONCE).expose_provenance() as u64, *NONCE];
        self.0.iter().zip(words).for_each(|(to, word)| to.store(word, Relaxed));
    }

    /// Gives `None` if the system forbids the reading, or if the number names another process here.
    pub fn open(&self) -> Option<Process> {
        let [pid, address, nonce] = self.0.each_ref().map(|word| word.load(Relaxed));
        let (process, mut found) = (Process(pid as u32), [0; size_of::<u64>()]);
        // SAFETY: the array has room, and admits any bytes.
        let is_read = unsafe { process.read(address, &raw mut found) };
        (is_read && u64::from_ne_bytes(found) == nonce).then_some(process)
    }
}

/// Consecutive bytes of a process, on their way into runs of this one.
pub struct Reading {
    process: Process,
    from: u64,
    runs: [*mut [u8]; RUNS],
    count: usize,
    has_failed: bool,
}

impl Process {
    /// Fills `to` from its address `from`, and returns whether all could be read.
    ///
    /// # Safety
    ///
    /// Any bytes may be written there.
    pub unsafe fn read(self, from: u64, to: *mut [u8]) -> bool {
        let mut reading = self.reading(from);
        // SAFETY: the same contract.
        unsafe { reading.add(to) };
        reading.finish()
    }

    pub fn reading(self, from: u64) -> Reading {
        let runs = [slice_from_raw_parts_mut(std::ptr::null_mut(), 0); RUNS];
        Reading { process: self, from, runs, count: 0, has_failed: false }
    }
}

impl Reading {
    /// Has the next bytes go to `run`.
    ///
    /// # Safety
    ///
    /// Any bytes may be written there, until the reading has finished.
    pub unsafe fn add(&mut self, run: *mut [u8]) {
        for first in (0..run.len()).step_by(RUN_BYTES) {
            if self.count == RUNS {
                self.finish();
            }
            let (start, len) =
                (run.cast::<u8>().wrapping_add(first), RUN_BYTES.min(run.len() - first));
            self.runs[self.count] = slice_from_raw_parts_mut(start, len);
            self.count += 1;
        }
    }

    /// Fills the runs that are left, and returns whether all could be.
    pub fn finish(&mut self) -> bool {
        let runs = &self.runs[..std::mem::take(&mut self.count)];
        let len: usize = runs.iter().map(|run| run.len()).sum();
        // SAFETY: `add` was promised that the runs may be written.
        let read = unsafe { os::read_process(self.process.0, (self.from, len), runs) };
        self.has_failed |= read.ok() != Some(len);
        self.from = self.from.wrapping_add(len as u64);
        !self.has_failed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_that_lacks_the_nonce_is_refused() {
        let name = ProcessName(Default::default());
        name.publish();
        name.0[2].fetch_xor(1, Relaxed);
        assert!(name.open().is_none());
    }
}
