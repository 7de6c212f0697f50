//! Finds an op by its fingerprint.
//!
//! Each call that accumulates leaves an entry for its op and element type in a section of the binary, so
//! a target knows every op that the program can send, instances of generic ones too, before it has used
//! any. That costs no instruction and puts no `unsafe` in a user's crate.

use std::borrow::Cow;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::element::{ElementType, Fingerprint, Reducible};
use crate::op::{Op, OpType, Reduction};

type Entry = Option<fn() -> &'static OpType>;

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
            add_entry!(".quad {}", sym OpType::of::<T, O>);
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

/// An op, whose type [`find`] will find in any process of this program.
#[inline(always)]
pub fn listed<T: Reducible, O: Op<T>>(op: &O) -> Cow<'static, Reduction> {
    list::<T, O>();
    Reduction::new(op)
}

/// The op with this fingerprint, if this program has it for `element`, and no other that shares it.
pub fn find(fingerprint: u64, element: &ElementType) -> Option<&'static OpType> {
    static OPS: LazyLock<FxHashMap<u64, Option<&'static OpType>>> = LazyLock::new(|| {
        let mut ops = FxHashMap::default();
        for op in entries().iter().flatten().map(|entry| entry()) {
            // The crate's own tests stand in for a rank that runs another program.
            if !(cfg!(test) && (op.name)().contains("Unlisted")) {
                let sole = ops.entry(op.fingerprint.0).or_insert(Some(op));
                sole.take_if(|other| witness(other) != witness(op));
            }
        }
        ops
    });
    OPS.get(&fingerprint).copied().flatten().filter(|op| op.element.is(element))
}

/// A second identity of an op, which owes nothing to its fingerprint: the hash of its full path and
/// its element's. A target runs an op only if both agree, and otherwise leaves it to the origin.
pub fn witness(op: &OpType) -> u64 {
    Fingerprint::of((op.name)()).text((op.element.name)()).0
}
