//! How a rank finds the process of another, to read its private memory through the kernel.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::*};

use crate::transport::os;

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
        let is_read = unsafe { process.read(address, found.as_mut_ptr(), found.len()) };
        (is_read && u64::from_ne_bytes(found) == nonce).then_some(process)
    }
}

impl Process {
    /// Copies `len` bytes from its address `from`, and returns whether all could be read.
    ///
    /// # Safety
    ///
    /// `to` has room for them, and any bytes may be written there.
    pub unsafe fn read(self, from: u64, to: *mut u8, len: usize) -> bool {
        // SAFETY: the same contract.
        unsafe { os::read_process(self.0, from, to, len) }.is_ok()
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
