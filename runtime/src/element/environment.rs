//! The float environment: the rounding mode, flushing of subnormals, and traps.
//!
//! A host program may change it for any thread, and a new thread inherits it. Compiled Rust assumes
//! the default. So the library checks the environment before its arithmetic, and switches to the
//! default meanwhile if it differs.

use std::hint::black_box;

cfg_select! {
    all(target_arch = "x86_64", not(miri)) => {
        /// MXCSR. Every exception is masked, and the low six bits only record exceptions.
        type Control = u32;
        const DEFAULT: Control = 0x1f80;
        const STATUS: Control = 0x3f;

        #[inline(always)]
        fn read() -> Control {
            let mut control = std::mem::MaybeUninit::uninit();
            // SAFETY: it writes the four bytes, and does nothing else.
            unsafe {
                std::arch::asm!("stmxcsr [{}]", in(reg) control.as_mut_ptr(), options(nostack, preserves_flags));
                control.assume_init()
            }
        }

        fn write(control: Control) {
            // SAFETY: it is the default or what the thread had before, so no reserved bit is set.
            unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &control, options(nostack)) }
        }
    }
    all(target_arch = "aarch64", not(miri)) => {
        /// FPCR. The record of exceptions is in another register.
        type Control = u64;
        const DEFAULT: Control = 0;
        const STATUS: Control = 0;

        #[inline(always)]
        fn read() -> Control {
            let control;
            // SAFETY: it only reads the register.
            unsafe { std::arch::asm!("mrs {}, fpcr", out(reg) control, options(nostack, preserves_flags)) };
            control
        }

        fn write(control: Control) {
            // SAFETY: it is the default or what the thread had before, so no reserved bit is set.
            unsafe { std::arch::asm!("msr fpcr, {}", in(reg) control, options(nostack)) }
        }
    }
    _ => {
        type Control = u32;
        const DEFAULT: Control = 0;
        const STATUS: Control = 0;

        fn read() -> Control {
            DEFAULT
        }

        fn write(_: Control) {}
    }
}

/// Runs `work` with rounding to nearest, subnormals kept and no traps. The thread then has its own
/// environment back.
#[inline(always)]
pub(crate) fn in_default_environment<R>(work: impl FnOnce() -> R) -> R {
    let host = read();
    if host & !STATUS == DEFAULT { work() } else { switched(host, work) }
}

#[cold]
#[inline(never)]
fn switched<R, F: FnOnce() -> R>(host: Control, work: F) -> R {
    struct Restore(Control);

    impl Drop for Restore {
        fn drop(&mut self) {
            write(self.0);
        }
    }

    let _restore = Restore(host);
    write(DEFAULT);
    // The compiler may move arithmetic across a switch, but not out of a function it can't see.
    black_box::<fn(F) -> R>(|work| work())(work)
}
