//! What processes need from Linux to share memory.

use std::fs::{File, OpenOptions};
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::sync::atomic::AtomicU32;
use std::time::Duration;

pub const DIRECTORY: &str = "/dev/shm";

/// A file that never has a name, so that it goes with the last process, however that ends. Also the
/// numbers by which [`open_file`] finds it.
pub fn create_file() -> io::Result<(File, [u64; 2])> {
    let file = OpenOptions::new()
        .read(true)
        .write(true)
        .mode(0o600)
        .custom_flags(libc::O_TMPFILE | libc::O_EXCL)
        .open(DIRECTORY)?;
    let name = [std::process::id().into(), file.as_raw_fd() as u64];
    Ok((file, name))
}

/// Opens a file of another process with the same [`neighbourhood`].
pub fn open_file([process, descriptor]: [u64; 2]) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).open(format!("/proc/{process}/fd/{descriptor}"))
}

fn fallocate(file: &File, mode: libc::c_int, bytes: Range<usize>) -> io::Result<()> {
    loop {
        // SAFETY: the call takes no pointers.
        if unsafe { libc::fallocate(file.as_raw_fd(), mode, bytes.start as _, bytes.len() as _) }
            == 0
        {
            return Ok(());
        }
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
}

/// Backs some bytes with memory now. Otherwise a full file system would raise SIGBUS when they are
/// first touched.
pub fn commit(file: &File, bytes: Range<usize>) -> io::Result<()> {
    fallocate(file, 0, bytes)
}

/// Gives back the memory of some bytes, which then read as zeros.
pub fn release(file: &File, bytes: Range<usize>) -> io::Result<()> {
    fallocate(file, libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE, bytes)
}

/// Keeps a sparse mapping out of core dumps, which would fill in all of it.
pub fn hide_from_core_dumps(memory: &memmap2::MmapRaw) -> io::Result<()> {
    memory.advise(memmap2::Advice::DontDump)
}

/// Blocks while `word` holds `value`, for `timeout` at most. It may return early.
pub fn wait(word: &AtomicU32, value: u32, timeout: Duration) {
    let seconds = timeout.as_secs().min(i32::MAX as u64);
    let timeout = libc::timespec { tv_sec: seconds as _, tv_nsec: timeout.subsec_nanos() as _ };
    // SAFETY: the kernel only reads through the pointers, and checks them.
    unsafe {
        libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAIT, value, &raw const timeout)
    };
}

/// Wakes every thread that waits on `word`.
pub fn wake(word: &AtomicU32) {
    // SAFETY: the kernel uses the pointer only as a key.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAKE, i32::MAX) };
}

/// Text that is equal for the processes of one running kernel.
pub fn machine() -> io::Result<String> {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id")
}

/// Text that is equal for the processes of a machine that are one host, and can open each other's
/// files. Containers with their own process or user numbers can't, and so are hosts of their own.
pub fn neighbourhood() -> io::Result<String> {
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname")?;
    let user = std::fs::metadata("/proc/self")?.uid();
    // A kernel built without a kind of namespace has no link for it.
    let spaces =
        ["pid", "user"].map(|kind| std::fs::read_link(format!("/proc/self/ns/{kind}")).ok());
    Ok(format!("{name} {user} {spaces:?}"))
}

/// The cores that this thread may run on, one bit each.
pub fn affinity(cores: &mut [u64]) -> io::Result<()> {
    // SAFETY: the kernel writes no more than the size that it is given.
    match unsafe { libc::sched_getaffinity(0, size_of_val(cores), cores.as_mut_ptr().cast()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// The CPU that this thread runs on.
#[inline]
pub fn current_cpu() -> Option<u32> {
    // SAFETY: the call takes no arguments.
    unsafe { libc::sched_getcpu() }.try_into().ok()
}

/// Lets this thread run on those of `cores` that its control group allows.
pub fn set_affinity(cores: &[u64]) -> io::Result<()> {
    // SAFETY: the kernel reads no more than the size that it is given.
    match unsafe { libc::sched_setaffinity(0, size_of_val(cores), cores.as_ptr().cast()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
