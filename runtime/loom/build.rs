//! Turns on loom's atomics for this crate alone, so that no other has to be built twice.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-cfg=loom");
}
