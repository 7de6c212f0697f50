//! Copying bytes, often into memory whose cache lines another core holds.
//!
//! `memcpy` then gains several times from the x86 string instruction, which need not fetch the lines that
//! it fills. So this keeps to the copies for which glibc and the CPU use that.

use std::mem::MaybeUninit;

/// glibc gives up the instruction at the size of the L2 cache.
const PIECE_BYTES: usize = 256 << 10;
const PAGE_BYTES: usize = 4 << 10;
/// The instruction is slow if the target lies less than a line after the source, counted within a page.
/// Two vectors that were allocated in turn often do.
const SLOW_DISTANCES: std::ops::Range<usize> = 1..64;
/// glibc does not use the instruction up to this size.
const SHORT_BYTES: usize = 2 << 10;
/// A copy at a slow distance takes a detour through the stack, this much at a time.
const DETOUR_BYTES: usize = 16 << 10;

/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline(always)]
pub(crate) unsafe fn copy_bytes(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller's promise. Both words lie inside the `len` bytes.
    unsafe {
        // One or two numbers are the commonest message, and a call to `memcpy` would double its cost.
        if (8..=16).contains(&len) {
            to.copy_from_nonoverlapping(from, 8);
            to.add(len - 8).copy_from_nonoverlapping(from.add(len - 8), 8);
        } else if len <= SHORT_BYTES {
            to.copy_from_nonoverlapping(from, len)
        } else {
            copy_in_pieces(from, to, len)
        }
    }
}

fn pieces(len: usize, step: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..len).step_by(step).map(move |at| (at, step.min(len - at)))
}

fn distance(from: *const u8, to: *const u8) -> usize {
    to.addr().wrapping_sub(from.addr()) % PAGE_BYTES
}

/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline(never)]
unsafe fn copy_in_pieces(from: *const u8, to: *mut u8, len: usize) {
    if cfg!(target_arch = "x86_64") && SLOW_DISTANCES.contains(&distance(from, to)) {
        // SAFETY: the same contract.
        return unsafe { copy_by_detour(from, to, len) };
    }
    for (at, len) in pieces(len, PIECE_BYTES) {
        // SAFETY: each piece lies inside both runs.
        unsafe { to.add(at).copy_from_nonoverlapping(from.add(at), len) }
    }
}

/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline(never)]
unsafe fn copy_by_detour(from: *const u8, to: *mut u8, len: usize) {
    let mut room = [MaybeUninit::<u8>::uninit(); DETOUR_BYTES + PAGE_BYTES];
    let start = room.as_mut_ptr().cast::<u8>();
    let detour = start.wrapping_add((distance(start, to) + PAGE_BYTES / 2) % PAGE_BYTES);
    for (at, len) in pieces(len, DETOUR_BYTES) {
        // SAFETY: each piece lies inside both runs, and the detour starts in the room's first page.
        unsafe {
            detour.copy_from_nonoverlapping(from.add(at), len);
            // The compiler would merge the two copies.
            to.add(at).copy_from_nonoverlapping(std::hint::black_box(detour), len);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_distance_and_length_is_copied_exactly() {
        let source: Vec<u8> = (0..=250).cycle().take(2 * PIECE_BYTES + 1).collect();
        for len in [
            SHORT_BYTES,
            SHORT_BYTES + 1,
            DETOUR_BYTES,
            DETOUR_BYTES + 1,
            3 * DETOUR_BYTES + 5,
            source.len(),
        ] {
            for distance in [0, 1, 16, 63, 64, PAGE_BYTES - 1] {
                let mut target = vec![255u8; len + PAGE_BYTES];
                let at = (source.as_ptr().addr() + distance).wrapping_sub(target.as_ptr().addr())
                    % PAGE_BYTES;
                let mut expected = target.clone();
                expected[at..at + len].copy_from_slice(&source[..len]);
                // SAFETY: both runs lie inside their own vectors.
                unsafe { copy_bytes(source.as_ptr(), target.as_mut_ptr().add(at), len) };
                assert!(target == expected, "{len} bytes at distance {distance}");
            }
        }
    }
}
