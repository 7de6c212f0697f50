//! The stack of a rank that is a thread. It is as deep as a process would get, so that the two agree.

/// A main thread's stack by default on Linux.
const LEAST_BYTES: usize = 8 << 20;
/// Stands for `ulimit -s unlimited`. Only the pages that a thread touches take memory.
const MOST_BYTES: usize = 1 << (usize::BITS / 2 + 4);

pub(super) fn bytes(ranks: usize) -> usize {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the call fills in the record, or leaves it as it is.
    unsafe { libc::getrlimit(libc::RLIMIT_STACK, &mut limit) };
    let of_threads = std::env::var("RUST_MIN_STACK").ok().and_then(|text| text.parse().ok());
    let mut bytes = usize::try_from(limit.rlim_cur).unwrap_or(usize::MAX).min(MOST_BYTES);
    bytes = bytes.max(of_threads.unwrap_or(0));
    // Under `ulimit -v` or strict overcommit, the stacks may take at most half of the available
    // memory.
    let fits = |bytes: usize| {
        let both = bytes.checked_mul(2 * ranks);
        both.is_some_and(|len| {
            memmap2::MmapOptions::new().len(len).no_reserve_swap().map_anon().is_ok()
        }) && memmap2::MmapMut::map_anon(bytes).is_ok()
    };
    while bytes > LEAST_BYTES && !fits(bytes) {
        bytes /= 2;
    }
    bytes.max(LEAST_BYTES)
}
