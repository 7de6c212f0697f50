//! Stands in for `linux.rs` on other systems, where each process is a host of its own.

use std::io::{self, ErrorKind::Unsupported};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

pub fn create_segment(_len: usize, _is_sparse: bool) -> io::Result<(i32, *mut u8)> {
    Err(Unsupported.into())
}

pub fn attach_segment(_id: i32, _writable: bool) -> io::Result<(*mut u8, usize)> {
    Err(Unsupported.into())
}

/// # Safety
///
/// As on Linux.
pub unsafe fn release(_start: *mut u8, _len: usize) -> io::Result<()> {
    Err(Unsupported.into())
}

pub const MOST_RUNS: usize = 1;

/// # Safety
///
/// As on Linux.
pub unsafe fn read_process(
    _pid: u32,
    _from: (u64, usize),
    _runs: &[*mut [u8]],
) -> io::Result<usize> {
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

pub fn host_name() -> io::Result<String> {
    Err(Unsupported.into())
}

pub fn neighbourhood() -> String {
    String::new()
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
