//! Oracles that are written in C.

use std::process::Command;

use libloading::Library;

/// Compiles `name.c` from this folder, and loads it.
pub fn load(name: &str, library: &str) -> Library {
    let source = format!("{}/tests/quad/{name}.c", env!("CARGO_MANIFEST_DIR"));
    let path = format!("{}/quad-{name}-{}.so", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    let flags = ["-O1", "-shared", "-fPIC", &source, library, "-o", &path];
    let status = Command::new("cc").args(flags).status().expect("a C compiler");
    assert!(status.success(), "can't build {source}, which needs {library}");
    // SAFETY: the oracles and their libraries need nothing of their loader.
    let library = unsafe { Library::new(&path) }.unwrap();
    std::fs::remove_file(path).unwrap();
    library
}
