//! Finds an op by its fingerprint.
//!
//! Each call that accumulates leaves an entry for its op and element type in a section of the binary, so
//! a target knows every op that the program can send, instances of generic ones too, before it has used
//! any. That costs no instruction and puts no `unsafe` in a user's crate.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::element::{ElementType, Reducible};
use crate::op::{Op, Reduction};

type Entry = Option<fn() -> &'static Reduction>;

cfg_select! {
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)) => {
        macro_rules! add_entry {
            ($entry:literal $(, $($operand:tt)*)?) => {
                // SAFETY: it adds one word to the section, and no instruction. The flag R keeps the word
                // from the linker's garbage collection.
                unsafe {
                    std::arch::asm!(
                        ".pushsection reducible_ops, \"awR\"",
                        ".balign 8",
                        $entry,
                        ".popsection",
                        $($($operand)*,)?
                        options(nomem, nostack, preserves_flags),
                    )
                }
            };
        }

        #[inline(always)]
        fn list<T: Reducible, O: Op<T>>() {
            add_entry!(".quad {}", sym Reduction::of::<T, O>);
        }

        fn entries() -> &'static [Entry] {
            unsafe extern "Rust" {
                static __start_reducible_ops: [Entry; 0];
                static __stop_reducible_ops: [Entry; 0];
            }
            // The section must exist even if nothing accumulates.
            add_entry!(".quad 0");
            let start = (&raw const __start_reducible_ops).expose_provenance();
            let len = ((&raw const __stop_reducible_ops).addr() - start) / size_of::<Entry>();
            // SAFETY: an ELF linker puts these symbols around the section, which holds only entries.
            unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(start), len) }
        }
    }
    _ => {
        fn list<T: Reducible, O: Op<T>>() {}

        fn entries() -> &'static [Entry] {
            &[]
        }
    }
}

/// The table of an op, which [`find`] will find in any process of this program.
#[inline(always)]
pub fn listed<T: Reducible, O: Op<T>>() -> &'static Reduction {
    list::<T, O>();
    Reduction::of::<T, O>()
}

/// The op with this fingerprint, if this program has it for `element`.
pub fn find(fingerprint: u64, element: &ElementType) -> Option<&'static Reduction> {
    static OPS: LazyLock<FxHashMap<u64, &'static Reduction>> = LazyLock::new(|| {
        let ops = entries().iter().flatten().map(|entry| entry());
        // The crate's own tests stand in for a rank that runs another program.
        let ops = ops.filter(|op| !(cfg!(test) && (op.name)().contains("Unlisted")));
        ops.map(|op| (op.fingerprint.0, op)).collect()
    });
    OPS.get(&fingerprint).copied().filter(|op| {
        op.element.shape.fingerprint == element.shape.fingerprint
            && op.element.align == element.align
    })
}
