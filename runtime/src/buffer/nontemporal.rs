//! A copy that bypasses the caches, for an output too long to stay in them. An ordinary store would
//! first fetch each line from memory, only to overwrite it.

/// Buffers this long, two on each of two ranks, overflow the last-level cache of a current CPU.
pub(crate) const STREAMED_BYTES: usize = 8 << 20;

/// Call [`finish`] before the copy is read, or announced to another thread.
///
/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`], and the bytes are initialised.
#[inline]
pub(crate) unsafe fn copy(from: *const u8, to: *mut u8, len: usize) {
    #[cfg(not(target_arch = "x86_64"))]
    let streamed = 0..0;
    #[cfg(target_arch = "x86_64")]
    let streamed = {
        use std::arch::x86_64::{_mm_loadu_si128, _mm_stream_si128};
        let head = to.align_offset(16).min(len);
        let streamed = head..head + (len - head) / 16 * 16;
        for at in streamed.clone().step_by(16) {
            // SAFETY: 16 bytes inside both runs, aligned in `to`.
            unsafe { _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast())) };
        }
        streamed
    };
    for rest in [0..streamed.start, streamed.end..len].into_iter().filter(|rest| !rest.is_empty()) {
        // SAFETY: the bytes of both runs that are left.
        unsafe { to.add(rest.start).copy_from_nonoverlapping(from.add(rest.start), rest.len()) };
    }
}

/// Orders the copies before every later store.
pub(crate) fn finish() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has this instruction.
    unsafe {
        std::arch::x86_64::_mm_sfence()
    };
}
