//! Hints that move a cache line between cores before it is needed. They never fault.

/// Asks for a copy of the line at `address`.
#[inline(always)]
pub fn to_read(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing, and every x86-64 CPU has this one.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast())
    };
    let _ = address;
}

/// Asks for sole ownership of the line at `address`.
#[inline(always)]
pub fn to_write(address: *const u8) {
    // The intrinsic would need a target feature that a plain build lacks.
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch changes nothing. The x86-64 CPUs that lack this one, bar the first Xeons of
    // 2004, run it as a no-op.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags))
    };
    let _ = address;
}
