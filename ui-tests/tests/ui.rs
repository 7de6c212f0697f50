//! Each program in a folder beside this file must fail to compile, with the errors in its
//! `.stderr`; those in `pass` must compile and run. `TRYBUILD=overwrite` rewrites the snapshots,
//! and `cargo test --test ui -- ui trybuild=pass/ trybuild=TEXT` runs only the cases whose path holds
//! `TEXT`, and the passing ones.

use std::{fs, path::Path};

#[test]
fn ui() -> std::io::Result<()> {
    let cases = trybuild::TestCases::new();
    // With a passing case trybuild builds, not only checks, and so sees errors in generic constants.
    cases.pass("tests/pass/*.rs");
    for entry in fs::read_dir("tests")? {
        let folder = entry?.path();
        if folder.is_dir() && folder != Path::new("tests/pass") {
            cases.compile_fail(folder.join("*.rs"));
        }
    }
    Ok(())
}
