//! Stands in for `linux.rs` on other systems, where each process is a host of its own.

use std::fs::File;
use std::io::{self, ErrorKind::Unsupported};
use std::ops::Range;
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

pub fn wait(_word: *const u32, _value: u32, _timeout: Duration) {}

pub fn wake(_word: *const u32) {}

pub fn machine() -> io::Result<String> {
    Err(Unsupported.into())
}

pub fn neighbourhood() -> io::Result<String> {
    Err(Unsupported.into())
}

pub fn affinity(_cores: &mut [u64]) -> io::Result<()> {
    Err(Unsupported.into())
}
