//! Stands in for `linux.rs` on other systems, where each process is a host of its own.

use std::fs::File;
use std::io::{self, ErrorKind::Unsupported};
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

pub const DIRECTORY: &str = "shared memory";

pub fn create_file() -> io::Result<(File, [u64; 2])> {
    Err(Unsupported.into())
}

pub fn open_file(_name: [u64; 2]) -> io::Result<File> {
    Err(Unsupported.into())
}

pub fn commit(_file: &File, _bytes: Range<usize>) -> io::Result<()> {
    Err(Unsupported.into())
}

pub fn release(_file: &File, _bytes: Range<usize>) -> io::Result<()> {
    Err(Unsupported.into())
}

pub fn hide_from_core_dumps(_memory: &memmap2::MmapRaw) -> io::Result<()> {
    Err(Unsupported.into())
}

/// Threads that wait on one word share one of these.
fn sleepers_of(word: &AtomicU32) -> &'static (Mutex<()>, Condvar) {
    static SLEEPERS: [(Mutex<()>, Condvar); 61] = [const { (Mutex::new(()), Condvar::new()) }; 61];
    &SLEEPERS[word.as_ptr().addr() % SLEEPERS.len()]
}

pub fn wait(word: &AtomicU32, value: u32, timeout: Duration) {
    let (mutex, sleepers) = sleepers_of(word);
    let locked = crate::transport::lock(mutex);
    if word.load(Ordering::SeqCst) == value {
        drop(sleepers.wait_timeout(locked, timeout));
    }
}

pub fn wake(word: &AtomicU32) {
    let (mutex, sleepers) = sleepers_of(word);
    drop(crate::transport::lock(mutex));
    sleepers.notify_all();
}

pub fn machine() -> io::Result<String> {
    Err(Unsupported.into())
}

pub fn neighbourhood() -> io::Result<String> {
    Err(Unsupported.into())
}

pub fn affinity(_cores: &mut [u64]) -> io::Result<()> {
    Err(Unsupported.into())
}

pub fn current_cpu() -> Option<u32> {
    None
}

pub fn set_affinity(_cores: &[u64]) -> io::Result<()> {
    Err(Unsupported.into())
}
