//! What processes need from Linux to share memory.

use std::io;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

fn checked(outcome: libc::c_int) -> io::Result<libc::c_int> {
    if outcome < 0 { Err(io::Error::last_os_error()) } else { Ok(outcome) }
}

/// Makes and maps a segment that only this user can open. It is marked as removed at once, so it goes
/// with the last process, however that ends. Linux lets others attach it until then (shmop(2)).
pub fn create_segment(len: usize, is_sparse: bool) -> io::Result<(i32, *mut u8)> {
    let flags = 0o600 | if is_sparse { libc::SHM_NORESERVE } else { 0 };
    // SAFETY: the call takes no pointers.
    let id = checked(unsafe { libc::shmget(libc::IPC_PRIVATE, len, flags) })?;
    let attached = attach_segment(id, true);
    // SAFETY: this command ignores the pointer.
    unsafe { libc::shmctl(id, libc::IPC_RMID, std::ptr::null_mut()) };
    Ok((id, attached?.0))
}

/// Maps a whole segment, and gives its start and its length.
pub fn attach_segment(id: i32, writable: bool) -> io::Result<(*mut u8, usize)> {
    // SAFETY: the kernel picks unused addresses, and fills in a record of plain numbers. Only the new
    // mapping is advised or detached.
    unsafe {
        let start = libc::shmat(id, std::ptr::null(), if writable { 0 } else { libc::SHM_RDONLY });
        if start.addr() == usize::MAX {
            return Err(io::Error::last_os_error());
        }
        let mut status: libc::shmid_ds = std::mem::zeroed();
        checked(libc::shmctl(id, libc::IPC_STAT, &mut status)).inspect_err(|_| {
            libc::shmdt(start);
        })?;
        // A core dump would fill in every untouched page.
        libc::madvise(start, status.shm_segsz, libc::MADV_DONTDUMP);
        Ok((start.cast(), status.shm_segsz))
    }
}

/// Gives back the memory of some pages of a segment, which then read as zeros.
///
/// # Safety
///
/// No process uses them.
pub unsafe fn release(start: *mut u8, len: usize) -> io::Result<()> {
    // SAFETY: the caller's promise.
    checked(unsafe { libc::madvise(start.cast(), len, libc::MADV_REMOVE) }).map(drop)
}

/// The most runs that [`read_process`] takes.
pub const MOST_RUNS: usize = 64;

/// Copies `len` bytes from `from` in another process into `runs`, and gives how many it copied. That takes the
/// right to trace the process (process_vm_readv(2)).
///
/// # Safety
///
/// Any bytes may be written to the runs.
pub unsafe fn read_process(
    pid: u32,
    (from, len): (u64, usize),
    runs: &[*mut [u8]],
) -> io::Result<usize> {
    let remote =
        libc::iovec { iov_base: std::ptr::without_provenance_mut(from as usize), iov_len: len };
    let mut local = [remote; MOST_RUNS];
    for (vector, &run) in local[..runs.len()].iter_mut().zip(runs) {
        *vector = libc::iovec { iov_base: run.cast(), iov_len: run.len() };
    }
    // SAFETY: the caller's promise. The kernel checks the other process's addresses.
    let read =
        unsafe { libc::process_vm_readv(pid as _, local.as_ptr(), runs.len() as _, &remote, 1, 0) };
    read.try_into().map_err(|_| io::Error::last_os_error())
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

pub fn host_name() -> io::Result<String> {
    std::fs::read_to_string("/proc/sys/kernel/hostname")
}

/// Text that is equal for the processes of a machine that see the same segments and process numbers.
pub fn neighbourhood() -> String {
    // SAFETY: the call takes no pointers.
    let user = unsafe { libc::geteuid() };
    // A kernel built without a kind of namespace has no link for it.
    let spaces =
        ["ipc", "pid"].map(|kind| std::fs::read_link(format!("/proc/self/ns/{kind}")).ok());
    format!("{user} {spaces:?}")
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
